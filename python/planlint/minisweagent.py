"""A guarded local environment for mini-swe-agent.

mini --environment-class planlint.minisweagent.GuardedEnvironment
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from minisweagent.environments.local import LocalEnvironment

from ._process import Options
from ._report import Report, beside, refusal
from ._run import REFUSED
from ._session import Session, has_terminal

if TYPE_CHECKING:
    from ._session import Approve


class GuardedEnvironment(LocalEnvironment):
    """Takes `LocalEnvironment`'s settings, and planlint's under `planlint`.

    With no `approve`, it asks at mini's own prompt if there is a terminal, also in yolo mode.
    """

    def __init__(self, *, approve: Approve | None = None, planlint: Options | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self._approve = approve
        self._options: Options = {**(planlint or {})}
        # Each action is given to a new `/bin/sh`, whatever the prompt says of bash.
        self._options.update({"executor": "stateless", "shell": "sh"})
        self._sessions: dict[str, Session] = {}

    def execute(self, action: dict[str, Any], cwd: str = "", *, timeout: int | None = None) -> dict[str, Any]:
        cwd = os.path.abspath(cwd or self.config.cwd)
        if cwd not in self._sessions:
            self._sessions[cwd] = Session(cwd, env=self.config.env, **self._options)
        session, approve = self._sessions[cwd], self._approve or (_ask if has_terminal() else None)
        report = session.check_commands([action.get("command", "")])
        if not session.clear(report, approve):
            told = refusal(report, was_asked=approve is not None)
            return {"output": told, "returncode": REFUSED, "exception_info": ""}
        output = super().execute({**action, "command": "\n".join(report.commands)}, cwd, timeout=timeout)
        session.record(report, output["returncode"])
        return {**output, "output": beside(output["output"], report.notice)}


def _ask(report: Report) -> bool:
    # Importing it takes hold of the terminal.
    from minisweagent.agents.utils.prompt_user import prompt_session

    print(report.question)
    try:
        return str(prompt_session.prompt("Run it? [y/N] ")).strip().lower() in ("y", "yes")
    except EOFError:
        return False
