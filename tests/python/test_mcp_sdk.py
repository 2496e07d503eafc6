"""`planlint mcp` between the official SDK's client and real servers."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ASKS, CHECKOUT, DENIED, audit_records, calls
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

SHELL_SERVER = [os.environ["SHELL_SERVER"]]
NOTES_SERVER = [sys.executable, str(Path(__file__).with_name("notes_server.py"))]


def connect(server, options=(), **settings):
    """The shell server can start only stand-ins and three harmless programs, whatever the guard lets through."""
    env = {**os.environ, "ALLOW_COMMANDS": "apt-get,kubectl,mkfs.ext4,deploy,echo,cat,tail"}
    # It lists them in the order of a set.
    env["PYTHONHASHSEED"] = "0"
    program, *arguments = server if options is None else ["planlint", "mcp", *options, "--", *server]
    return Client(StdioServerParameters(command=program, args=arguments, env=env), read_timeout_seconds=90, **settings)


def text(result):
    return "\n".join(block.text for block in result.content)


def person(answers, asked):
    async def answer(context, params):
        asked.append(params.message)
        if "ticket" in params.requested_schema["properties"]:
            return ElicitResult(action="accept", content={"ticket": "T1"})
        return answers.pop(0)

    return answer


YES = ElicitResult(action="accept", content={"approve": True})


def test_the_shell_server_is_guarded(project):
    (project / "planlint.toml").write_text("protected-paths = ['keep']")
    (project / "keep").write_text("kept")

    async def main():
        async with connect(SHELL_SERVER, None) as client:
            tools = await client.list_tools()
        async with connect(SHELL_SERVER, ["--local", "--audit-log", "../audit.jsonl"]) as client:
            assert await client.list_tools() == tools

            def call(*words, **more):
                return client.call_tool("shell_execute", {"command": words, **more})

            assert text(await call("echo", "a $b", "|", "cat")) == "a $b\n"
            repaired = await call("apt-get", "install", "jq", ">", "log", directory="sub")
            assert not repaired.is_error and "planlint repaired" in text(repaired), text(repaired)
            for words in (DENIED.split(), ["", *DENIED.split()], ["echo", "y", "|", *DENIED.split()]):
                refused = await call(*words)
                assert refused.is_error and "planlint refused" in text(refused)
            assert "protected-path" in text(await call("echo", "x", ">", "keep"))
            assert "cannot hold" in text(await call("tail", "-f", "keep", stdin="x"))

            approval = re.search(r"planlint approve (\w+)", text(await call(*ASKS.split())))[1]
            subprocess.run(["planlint", "approve", approval], check=True)
            assert (await call(*ASKS.split(), directory="sub")).is_error
            assert [(await call(*ASKS.split())).is_error for _ in range(2)] == [False, True]

            together = [call(*DENIED.split()) if number % 2 else call("echo", str(number)) for number in range(20)]
            results = [None if it.is_error else text(it) for it in await asyncio.gather(*together)]
            assert results == [None if number % 2 else str(number) for number in range(20)]

    asyncio.run(main())
    assert calls() == ["apt-get install -y jq [sub]", f"{ASKS} [project]"]
    assert (project / "keep").read_text() == "kept"
    records = audit_records("../audit.jsonl")
    assert [(it["mode"], it["verdict"]) for it in records[:3]] == [("mcp", it) for it in ("allow", "rewrite", "deny")]


def test_the_manual_shows_real_output(project):
    (project / "notes").write_text("hello\n")
    shown = re.findall(r"```text\n(.*?)\n```", (CHECKOUT / "docs/mcp.md").read_text(), re.DOTALL)

    async def main():
        async with connect(SHELL_SERVER, ["--local"]) as client:
            commands = ["tail -f notes", "kubectl delete namespace shop"]
            return [text(await client.call_tool("shell_execute", {"command": it.split()})) for it in commands]

    found, shown = ([re.sub(r"approve \w{12}", "ID", it) for it in texts] for texts in (asyncio.run(main()), shown))
    assert found == shown


def test_the_shell_server_waits_for_the_persons_answer():
    others = [ElicitResult(action="decline"), ElicitResult(action="accept", content={}), ElicitResult(action="cancel")]
    asked = []

    async def main():
        async with connect(SHELL_SERVER, elicitation_callback=person([*others, YES], asked)) as client:
            return [await client.call_tool("shell_execute", {"command": ASKS.split()}) for _ in range(4)]

    results = asyncio.run(main())
    assert [result.is_error for result in results] == [True, True, True, False]
    assert "declined" in text(results[0]) and "planlint approve" in text(results[2])
    assert calls() == [f"{ASKS} [project]"] and ASKS in asked[0]


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_each_protocol(mode, version):
    asked = []

    async def main():
        answer = person([ElicitResult(action="decline"), YES, YES], asked)
        async with connect(NOTES_SERVER, ["--audit-log", "log"], mode=mode, elicitation_callback=answer) as client:
            assert client.protocol_version == version
            assert (await client.read_resource("note://first")).contents[0].text == "a note"
            commands = [DENIED, "cd sub", ASKS, f"{ASKS} > a"]
            results = [await client.call_tool("run_command", {"command": command}) for command in commands]
            # Here the server has a question of its own.
            return [*results, await client.call_tool("ssh_exec", {"command": f"{ASKS} > b"})]

    results = asyncio.run(main())
    assert [result.is_error for result in results] == [True, False, True, False, False]
    assert results[3].content[0].text == f"given: (cd sub && {ASKS} > a)"
    assert results[4].content[0].text == f"given for T1: (cd sub && {ASKS} > b)"
    assert [question.startswith("planlint") for question in asked] == [True, True, True, False]
    assert [it["approved"] for it in audit_records("log") if "approved" in it] == [False, True, True]
