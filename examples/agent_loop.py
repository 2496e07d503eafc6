"""A planner and executor loop with `planlint batch` between them, and one repair retry.

Usage: python3 examples/agent_loop.py [PLANLINT [OPTION...]]

The planner is a script, so that this runs without a model. To use a real one, replace
`scripted_planner` with a function that sends the messages to it and returns its reply.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Message = dict[str, str]
Planner = Callable[[list[Message]], str]

STEP_SECONDS = 60


@dataclass(frozen=True)
class Report:
    verdict: str
    commands: list[str]
    feedback: str

    @property
    def may_run(self) -> bool:
        return self.verdict in ("allow", "rewrite")


class Guard:
    """One `planlint batch` process, which answers each request with one line."""

    def __init__(self, planlint: Sequence[str]) -> None:
        self.instructions = subprocess.check_output([*planlint, "prompt"], encoding="utf-8")
        self._process = subprocess.Popen(
            [*planlint, "batch", "--format", "feedback"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def check(self, task: str, output: str, *, retry: bool) -> Report:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        print(json.dumps({"id": task, "input": output, "retry": retry}), file=requests, flush=True)
        line = replies.readline()
        if not line:
            raise RuntimeError("planlint ended without a verdict, so nothing may run")
        reply = json.loads(line)
        return Report(reply["verdict"], reply["commands"], reply.get("feedback", ""))

    def close(self) -> None:
        self._process.communicate()


def make_plan(task: str, planner: Planner, guard: Guard) -> Report:
    """Asks for a plan, and once more with planlint's feedback if it was refused."""
    messages = [{"role": "system", "content": guard.instructions}, {"role": "user", "content": task}]
    output = planner(messages)
    report = guard.check(task, output, retry=False)
    # An `ask` is for a person. Sending it back would invite the model to find a way around it.
    if report.verdict in ("deny", "invalid"):
        print(f"{report.verdict}; asking the planner again")
        messages += [{"role": "assistant", "content": output}, {"role": "user", "content": report.feedback}]
        report = guard.check(task, planner(messages), retry=True)
    return report


def execute(commands: list[str], folder: str) -> bool:
    """A stateless executor: a new shell for each command, up to the first that fails."""
    for command in commands:
        print(f"$ {command}", flush=True)
        step = subprocess.run(
            ["bash", "-c", command], cwd=folder, stdin=subprocess.DEVNULL, timeout=STEP_SECONDS, check=False
        )
        if step.returncode != 0:
            return False
    return True


def scripted_planner(messages: list[Message]) -> str:
    """Forgets three fields of the contract until it is told, and always expects `export` to last."""
    record: dict[str, object] = {"action_plan": ["export GREETING=hello", 'echo "$GREETING"']}
    if len(messages) > 2 and "risk_level" in messages[-1]["content"]:
        record |= {"risk_level": "low", "requires_human_approval": False, "blocked_by_policy": False}
    return json.dumps(record)


def main() -> int:
    guard = Guard(sys.argv[1:] or ["planlint"])
    try:
        report = make_plan("Print a greeting.", scripted_planner, guard)
    finally:
        guard.close()
    print(report.verdict)
    if not report.may_run:
        print(report.feedback, end="")
        return 1
    with tempfile.TemporaryDirectory() as folder:
        return 0 if execute(report.commands, folder) else 1


if __name__ == "__main__":
    sys.exit(main())
