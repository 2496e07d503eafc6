"""The OpenAI Agents SDK with a guarded shell. The model is scripted, so this needs no key and no network."""

import tempfile

from agents import Agent, Runner, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message
from openai.types.responses import ResponseFunctionShellToolCall
from planlint import ask_on_terminal
from planlint.openai_agents import ShellTool


def scripted_model(*calls: list[str]) -> ScriptedModel:
    def call(number: int, commands: list[str]) -> ResponseFunctionShellToolCall:
        names = {"id": f"item{number}", "call_id": f"call{number}"}
        return ResponseFunctionShellToolCall.model_validate(
            {"type": "shell_call", "status": "completed", "action": {"commands": commands}, **names}
        )

    return ScriptedModel([*([call(*numbered)] for numbered in enumerate(calls)), [assistant_message("Done.")]])


if __name__ == "__main__":
    set_tracing_disabled(True)
    model = scripted_model(["mkdir app", "cd app"], ["touch notes && ls"])
    with tempfile.TemporaryDirectory() as folder:
        shell = ShellTool(folder)
        agent = Agent(name="developer", model=model, tools=[shell])
        result = Runner.run_sync(agent, "Start a project.")
        while result.interruptions:
            state = result.to_state()
            for item in result.interruptions:
                if ask_on_terminal(shell.report_for(item)):
                    state.approve(item)
                else:
                    state.reject(item)
            result = Runner.run_sync(agent, state)
    print([item.output for item in result.new_items if item.type == "tool_call_output_item"][-1])
