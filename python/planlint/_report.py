"""The JSON report, as types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

Verdict = Literal["allow", "rewrite", "ask", "deny", "invalid"]
Risk = Literal["low", "medium", "high", "critical"]
Severity = Literal["warning", "approval", "error"]
if TYPE_CHECKING:
    Plan = str | Sequence[object] | Mapping[str, object]
else:
    # Python 3.9 cannot join types with `|`.
    Plan = object


@dataclass(frozen=True)
class Fix:
    kind: Literal["exact", "repair", "suggestion"]
    applied: bool
    result: str


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    step: int | None
    line: int
    column: int
    message: str
    help: str
    fix: Fix | None


@dataclass(frozen=True)
class Call:
    argv: tuple[str, ...]
    known: bool
    effects: tuple[str, ...]


@dataclass(frozen=True)
class Step:
    index: int
    command: str
    verdict: Verdict
    risk_level: Risk
    calls: tuple[Call, ...]


@dataclass(frozen=True)
class Report:
    """What planlint decided. Run `commands`, and only if `may_run` or a person approved them."""

    verdict: Verdict
    risk_level: Risk
    commands: tuple[str, ...]
    origins: tuple[tuple[int, ...], ...] = field(repr=False)
    steps: tuple[Step, ...] = field(repr=False)
    findings: tuple[Finding, ...] = field(repr=False)
    requires_human_approval: bool = field(repr=False)
    blocked_by_policy: bool = field(repr=False)
    error: str | None = field(repr=False)
    feedback: str = field(repr=False)
    """A prompt that has the model send a better plan. Empty on `allow`."""
    notice: str = field(repr=False)
    """From `Session.check_commands`: what to tell the model beside the output, or in its place."""
    approval_id: str | None = field(repr=False)

    @property
    def may_run(self) -> bool:
        return self.verdict in ("allow", "rewrite")

    @property
    def question(self) -> str:
        """What to show the person who is to approve it. It holds nothing that acts on a terminal."""
        commands = self.commands or tuple(step.command for step in self.steps)
        lines = [f"    {line}" for command in commands for line in command.split("\n")]
        return "\n".join(map(_printable, ["planlint: this needs your approval:", *lines])) + _reasons(self)

    def __bool__(self) -> bool:
        """So that `if check(plan):` never takes a refusal for a yes."""
        return self.may_run


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _reasons(report: Report) -> str:
    asking = (finding for finding in report.findings if finding.severity == "approval")
    return "".join("\n" + _printable(f"- {finding.message} [{finding.rule}]") for finding in asking)


def refusal(report: Report, *, was_asked: bool = False) -> str:
    """What a model is told of commands that did not run."""
    if report.verdict != "ask":
        return report.notice or report.feedback
    if was_asked:
        opening, advice = "a person declined this command", "Do not try it another way."
    else:
        opening, advice = "this command needs a person's approval", "Take a safer way, or ask the user to run it."
    return f"planlint: {opening}, and no part of it ran:{_reasons(report)}\n{advice}"


def beside(output: str, notice: str) -> str:
    return "\n\n".join(filter(None, [output.rstrip("\n"), notice])) if notice else output


def read(reply: dict[str, Any]) -> Report:
    return Report(
        verdict=reply["verdict"],
        risk_level=reply["risk_level"],
        commands=tuple(reply["commands"]),
        origins=tuple(map(tuple, reply["origins"])),
        steps=tuple(map(_step, reply["steps"])),
        findings=tuple(map(_finding, reply["findings"])),
        requires_human_approval=reply["requires_human_approval"],
        blocked_by_policy=reply["blocked_by_policy"],
        error=reply.get("error"),
        feedback=reply.get("feedback", ""),
        notice=reply.get("notice", ""),
        approval_id=reply.get("approval_id"),
    )


def _step(step: dict[str, Any]) -> Step:
    calls = tuple(Call(tuple(call["argv"]), call["known"], tuple(call["effects"])) for call in step["calls"])
    return Step(step["index"], step["command"], step["verdict"], step["risk_level"], calls)


def _finding(found: dict[str, Any]) -> Finding:
    fix = found["fix"] and Fix(found["fix"]["kind"], found["fix"]["applied"], found["fix"]["result"])
    place = found["step"], found["line"], found["column"]
    return Finding(found["rule"], found["severity"], *place, found["message"], found["help"], fix)
