"""A guarded shell tool for smolagents.

agent = ToolCallingAgent(tools=[ShellTool()], model=model)
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from smolagents import Tool

from ._process import Options
from ._session import RUN_SECONDS, Session

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._session import Approve, Directory


class ShellTool(Tool):
    """smolagents cannot pause for a person, so `approve` is called. With none, such a command is refused."""

    name = "shell"
    description = "Runs one shell command with no input, and returns its output and exit code."
    inputs = {"command": {"type": "string", "description": "The command to run."}}
    output_type = "string"

    def __init__(
        self,
        directory: Directory = None,
        *,
        env: Mapping[str, str] | None = None,
        approve: Approve | None = None,
        timeout: float = RUN_SECONDS,
        **options: Unpack[Options],
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.session = Session(directory, env=env, **options)
        self._approve, self._timeout = approve, timeout

    def forward(self, command: str) -> str:
        return self.session.run(command, approve=self._approve, timeout=self._timeout).text
