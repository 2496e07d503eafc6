"""Each adapter in its real framework, with the scripted model of its example."""

import asyncio
import os
import pty
import runpy
import select
import subprocess
import sys

import pytest
import with_langchain
import with_mini_swe_agent
import with_openai_agents
import with_smolagents
from agents import Agent, Runner
from conftest import ASKS, CHECKOUT, DENIED, VENV_PLAN, calls
from langchain.agents import create_agent
from langchain.agents.middleware import ShellToolMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from minisweagent.agents.default import DefaultAgent
from minisweagent.environments import get_environment
from planlint import openai_agents, smolagents
from planlint.langchain import PlanlintMiddleware
from smolagents import ToolCallingAgent

THREAD = {"configurable": {"thread_id": "1"}}
START = {"messages": [{"role": "user", "content": "go"}]}

# Each of these has the model send `commands`, gives `answers` for the person, and returns what the model was told.


def through_smolagents(commands, answers):
    shell = smolagents.ShellTool(approve=lambda report: answers.pop(0))
    agent = ToolCallingAgent(tools=[shell], model=with_smolagents.ScriptedModel(commands), verbosity_level=-1)
    assert agent.run("go") == "Done."
    return [step.observations for step in agent.memory.steps[1:-1]]


def through_mini(commands, answers):
    settings = {"environment_class": "planlint.minisweagent.GuardedEnvironment", "timeout": 200}
    environment = get_environment({**settings, "approve": lambda report: answers.pop(0)})
    model = with_mini_swe_agent.scripted_model(commands)
    agent = DefaultAgent(model, environment, system_template="", instance_template="go")
    assert agent.run()["exit_status"] == "Submitted"
    return [message["content"] for message in agent.messages[3:-1:2]]


def through_openai(commands, answers):
    shell, model = openai_agents.ShellTool(), with_openai_agents.scripted_model(*([it] for it in commands))
    agent = Agent(name="test", model=model, tools=[shell])

    async def converse():
        result = await Runner.run(agent, "go", max_turns=50)
        while result.interruptions:
            [item], state = result.interruptions, result.to_state()
            assert ASKS in shell.report_for(item).question
            (state.approve if answers.pop(0) else state.reject)(item)
            result = await Runner.run(agent, state)

    asyncio.run(converse())
    outputs = [item["output"] for item in model.last_call.input if item.get("type") == "shell_call_output"]
    return ["".join(part["stdout"] + part["stderr"] for part in output) for output in outputs]


def langchain_agent(model, checkpointer=None, **options):
    middleware = [ShellToolMiddleware(os.getcwd(), env=dict(os.environ)), PlanlintMiddleware(**options)]
    return create_agent(model, middleware=middleware, checkpointer=checkpointer or InMemorySaver())


def decision(approved):
    return Command(resume={"decisions": [{"type": "approve" if approved else "reject"}]})


def told(state):
    return [message.content for message in state["messages"] if message.type == "tool"]


def through_langchain(commands, answers, is_async=False):
    agent = langchain_agent(with_langchain.scripted_model([{"command": it} for it in commands]))

    def invoke(given):
        return asyncio.run(agent.ainvoke(given, THREAD)) if is_async else agent.invoke(given, THREAD)

    state = invoke(START)
    while "__interrupt__" in state:
        assert ASKS in state["__interrupt__"][0].value["action_requests"][0]["description"]
        state = invoke(decision(answers.pop(0)))
    return told(state)


def through_async_langchain(commands, answers):
    return through_langchain(commands, answers, is_async=True)


@pytest.mark.parametrize(
    "through", [through_smolagents, through_mini, through_openai, through_langchain, through_async_langchain]
)
def test_a_conversation(through):
    answers = [False, True]
    commands = ["apt-get install jq", f"deploy first; {DENIED}", "cd nope", "cd sub", "export STAGE=test"]
    results = through([*commands, f"{ASKS} > out", f"{ASKS} > out", 'deploy "$STAGE"'], answers)
    assert calls() == ["apt-get install -y jq [project]", f"{ASKS} [sub]", "deploy test [sub]"], results
    assert "planlint repaired" in results[0] and "planlint refused" in results[1]
    assert "declined" in results[5] or "not approved" in results[5]
    assert answers == []
    # LangChain's shell keeps its own state.
    assert ("planlint repaired" in results[7]) == ("langchain" not in through.__name__)


@pytest.mark.parametrize("through", [through_smolagents, through_mini])
def test_the_venv_plan_succeeds(through, project, streamlit):
    results = through(VENV_PLAN, [])
    assert f"Streamlit in {project}/env" in results[2], results


@pytest.mark.parametrize("example", sorted((CHECKOUT / "examples/frameworks").glob("*.py")), ids=lambda it: it.stem)
def test_the_example_runs(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    printed = capsys.readouterr().out
    assert "planlint repaired" in printed and "notes" in printed.splitlines()


def test_mini_gets_shell_that_sh_can_run():
    assert "<output>\nyes\n" in through_mini(["[[ -d sub ]] && echo yes"], [])[0]


def test_mini_asks_at_its_own_prompt_and_refuses_with_no_terminal():
    script = (
        "import sys; from planlint.minisweagent import *; print(GuardedEnvironment().execute({'command': sys.argv[1]}))"  # noqa: E501
    )
    argv = [sys.executable, "-c", script, ASKS]
    assert b"needs a person's approval" in subprocess.check_output(argv, stdin=subprocess.DEVNULL)
    assert calls() == []
    terminal, device = pty.openpty()
    with subprocess.Popen(argv, stdin=device, stdout=device, stderr=device) as child:
        shown = b""
        while b"Run it?" not in shown and select.select([terminal], [], [], 60)[0]:
            shown += os.read(terminal, 4096)
        os.write(terminal, b"y\r")
        assert child.wait(60) == 0 and ASKS.encode() in shown
    assert calls() == [f"{ASKS} [project]"]


def test_an_openai_call_is_checked_as_one_plan():
    model = with_openai_agents.scripted_model(["deploy first", DENIED], ["cd sub", "deploy second"])
    asyncio.run(Runner.run(Agent(name="test", model=model, tools=[openai_agents.ShellTool()]), "go"))
    assert calls() == ["deploy second [sub]"]


def test_langchain_checks_other_tools_too():
    ran = []

    @tool
    def ssh_exec(host: str, command: str) -> str:
        """Only notes its call."""
        ran.append(command)
        return "ran"

    model = with_langchain.scripted_model([{"host": "a", "command": it} for it in (DENIED, ASKS, "id")], "ssh_exec")
    agent = create_agent(model, [ssh_exec], middleware=[PlanlintMiddleware(approve=lambda report: False)])
    results = told(agent.invoke(START))
    assert ran == ["id"] and "refused" in results[0] and "declined" in results[1]


def test_langchain_does_not_run_an_approved_command_in_another_shell():
    saver, model = InMemorySaver(), with_langchain.scripted_model([{"command": "cd sub"}, {"command": ASKS}])
    assert "__interrupt__" in langchain_agent(model, saver).invoke(START, THREAD)
    state = langchain_agent(model, saver).invoke(decision(True), THREAD)
    assert calls() == [] and "the shell was replaced" in told(state)[-1]


def test_langchain_checks_parallel_calls_and_follows_a_restart():
    commands = [{"command": it} for it in ("deploy a", DENIED, "deploy b")]
    parallel = AIMessage("", tool_calls=[{"name": "shell", "args": it, "id": str(it)} for it in commands])
    model = with_langchain.scripted_model([{"command": "cd sub"}, {"restart": True}, {"command": "deploy c"}])
    model.responses.insert(0, parallel)
    langchain_agent(model).invoke(START, THREAD)
    assert sorted(calls()) == [f"deploy {name} [project]" for name in "abc"]
