"""A guarded shell tool for the OpenAI Agents SDK.

agent = Agent(name="ops", tools=[ShellTool()])
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from agents import (
    RunContextWrapper,
    ShellActionRequest,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellCommandRequest,
    ShellResult,
    ToolApprovalItem,
)
from agents import ShellTool as BaseShellTool

from ._process import Options
from ._report import Report, beside, refusal
from ._run import REFUSED, Output
from ._session import RUN_SECONDS, Session
from ._threads import in_thread

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._session import Directory

_MOST_QUESTIONS = 1024
_CHANGED = "planlint: what this would run has changed since it was approved, so no part of it ran. Send it again."


class ShellTool(BaseShellTool):
    """A call that needs approval interrupts the run, as any tool's does. One tool serves one conversation."""

    def __init__(
        self,
        directory: Directory = None,
        *,
        env: Mapping[str, str] | None = None,
        timeout: float = RUN_SECONDS,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(executor=self._execute, needs_approval=self._needs_approval)
        self.session = Session(directory, env=env, **options)
        self._timeout = timeout
        self._questions: dict[str, Report] = {}

    def report_for(self, interruption: ToolApprovalItem) -> Report:
        """Why the run was interrupted, and what would run. Its `question` is for the person."""
        return self._questions[interruption.call_id or ""]

    async def _needs_approval(self, _: RunContextWrapper[Any], action: ShellActionRequest, call_id: str) -> bool:
        report = await in_thread(lambda: self.session.check_commands(action.commands, preview=True))
        if report.verdict == "ask":
            self._questions[call_id] = report
            if len(self._questions) > _MOST_QUESTIONS:
                del self._questions[next(iter(self._questions))]
        return report.verdict == "ask"

    async def _execute(self, request: ShellCommandRequest) -> ShellResult:
        action, shown = request.data.action, self._questions.pop(request.data.call_id, None)
        is_approved = request.ctx_wrapper.is_tool_approved(self.name, request.data.call_id) is True

        def is_as_shown(report: Report) -> bool:
            return shown is None or shown.question == report.question

        seconds = min(self._timeout, action.timeout_ms / 1000) if action.timeout_ms else self._timeout
        result = await self.session.arun(action.commands, approve=is_as_shown if is_approved else None, timeout=seconds)
        if not result.ran:
            told = _CHANGED if is_approved and result.report.verdict == "ask" else refusal(result.report)
            return ShellResult([ShellCommandOutput(stderr=told, outcome=ShellCallOutcome("exit", REFUSED))])
        outputs = [_converted(output) for output in result.outputs]
        # The SDK cuts long output at its end.
        outputs[0].stdout = beside(result.notice, outputs[0].stdout)
        return ShellResult(outputs)


def _converted(output: Output) -> ShellCommandOutput:
    outcome = ShellCallOutcome("timeout") if output.timed_out else ShellCallOutcome("exit", output.exit_code)
    return ShellCommandOutput(output.stdout, output.stderr, outcome, output.command)
