"""mini-swe-agent with a guarded environment. The model is scripted, so this needs no key and no network."""

import tempfile

from minisweagent.agents.default import DefaultAgent
from minisweagent.models.test_models import DeterministicModel, make_output
from planlint.minisweagent import GuardedEnvironment


def scripted_model(commands: list[str]) -> DeterministicModel:
    commands = [*commands, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]
    outputs = [make_output("", [{"command": command}], cost=0) for command in commands]
    return DeterministicModel(outputs=outputs, cost_per_call=0)


if __name__ == "__main__":
    model = scripted_model(["mkdir app", "cd app", "touch notes && ls"])
    with tempfile.TemporaryDirectory() as folder:
        agent = DefaultAgent(model, GuardedEnvironment(cwd=folder), system_template="", instance_template="{{task}}")
        agent.run("Start a project.")
    print(agent.messages[-3]["content"])
