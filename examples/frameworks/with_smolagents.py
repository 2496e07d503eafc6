"""smolagents with a guarded shell. The model is scripted, so this needs no key and no network."""

import tempfile
from typing import Any

from planlint.smolagents import ShellTool
from smolagents import ActionStep, ChatMessage, Model, ToolCallingAgent


class ScriptedModel(Model):
    def __init__(self, commands: list[str]) -> None:
        super().__init__()
        self.calls = [{"name": "shell", "arguments": {"command": command}} for command in commands]
        self.calls.append({"name": "final_answer", "arguments": {"answer": "Done."}})

    def generate(self, *_: Any, **__: Any) -> Any:
        call = {"id": f"call{len(self.calls)}", "type": "function", "function": self.calls.pop(0)}
        return ChatMessage.from_dict({"role": "assistant", "tool_calls": [call]})


if __name__ == "__main__":
    model = ScriptedModel(["mkdir app", "cd app", "touch notes && ls"])
    with tempfile.TemporaryDirectory() as folder:
        agent = ToolCallingAgent(tools=[ShellTool(folder)], model=model, verbosity_level=-1)
        agent.run("Start a project.")
    print([step.observations for step in agent.memory.steps if isinstance(step, ActionStep)][-2])
