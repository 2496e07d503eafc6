"""A conversation's commands, checked one after another and with what the earlier ones left behind."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._process import CHECK_SECONDS, CheckerError, Options, Process, command_line
from ._report import Plan, Report, refusal
from ._run import Output, Result, execute
from ._threads import in_thread

if TYPE_CHECKING:
    from typing import Self

    from typing_extensions import Unpack

    Approve = Callable[[Report], bool]
    AsyncApprove = Callable[[Report], bool | Awaitable[bool]]
    Commands = str | Sequence[str]
    Directory = str | os.PathLike[str] | None

RUN_SECONDS = 600.0


class Session:
    """Carries a `cd`, a variable or an activation from one command to those that count on it.

    Commands start in `directory`, with `env` added to this process's environment. `local=False` says that they run
    elsewhere, so this machine's files and programs tell nothing about them.

    A session's state is in its checker. If that dies, every call raises `CheckerError` until `reset`.
    """

    def __init__(
        self,
        directory: Directory = None,
        *,
        env: Mapping[str, str] | None = None,
        local: bool = True,
        **options: Unpack[Options],
    ) -> None:
        self._directory = os.path.abspath(directory or ".")
        self._env = {**os.environ, "PWD": self._directory, **(env or {})}
        self._shell = options.setdefault("shell", "bash")
        self._can_run = options.setdefault("executor", "stateless") == "stateless" and local
        self._words = command_line(options) + (["--local"] if local else [])
        self._seconds = options.get("check_timeout", CHECK_SECONDS)
        self._lock = threading.RLock()
        self._begin()

    def _begin(self) -> None:
        self._process = Process(self._words, self._seconds, self._directory, self._env)
        self._name = os.urandom(8).hex()
        self._awaited: Report | None = None

    def check(self, plan: Plan, *, retry: bool = False) -> Report:
        """Checks a model's raw output or a JSON plan. If it may run, it is taken to be run next."""
        return self._check({"input": plan, "retry": retry})

    def check_commands(self, commands: Commands, *, preview: bool = False) -> Report:
        """Checks shell, whatever it looks like. A `preview` leaves the session as it was."""
        request = {"commands": [commands] if isinstance(commands, str) else list(commands), "preview": preview}
        return self._check(request)

    def _check(self, request: dict[str, Any]) -> Report:
        with self._lock:
            report = self._process.ask({"session": self._name, **request})
            if not request.get("preview"):
                self._awaited = report if report.may_run else None
            return report

    def approve(self, report: Report) -> None:
        """Says that a person let the commands of an `ask` run."""
        with self._lock:
            self._tell({"approved": _approval_id(report)})
            self._awaited = report

    def decline(self, report: Report) -> None:
        with self._lock:
            self._tell({"declined": _approval_id(report)})

    def record(self, report: Report, exit_code: int) -> None:
        """Says how the commands ended. After a later check it is too late, and only what is sure is carried."""
        with self._lock:
            if report is self._awaited:
                self._awaited = None
                self._tell({"status": exit_code})

    def _tell(self, outcome: dict[str, object]) -> None:
        reply = self._process.ask({"session": self._name, "outcome": outcome})
        if reply.error is not None:
            raise CheckerError(reply.error)

    def clear(self, report: Report, approve: Approve | None) -> bool:
        """Whether the commands may run now. On `ask`, it calls `approve` and takes in the answer."""
        if report.verdict != "ask" or approve is None:
            return report.may_run
        answer = approve(report)
        # "no" and a coroutine are both true.
        if not isinstance(answer, bool):
            raise TypeError(f"`approve` must return True or False, not {type(answer).__name__}")
        (self.approve if answer else self.decline)(report)
        return answer

    def run(self, commands: Commands, *, approve: Approve | None = None, timeout: float = RUN_SECONDS) -> Result:
        """Checks, repairs and runs each command in a new shell, for at most `timeout` seconds each.

        With no `approve`, what needs approval does not run. A session runs one call at a time.
        """
        return self._run(commands, approve, timeout, threading.Event())

    def _run(self, commands: Commands, approve: Approve | None, seconds: float, cancelled: threading.Event) -> Result:
        if not self._can_run:
            raise ValueError("`run` starts a new shell on this machine, so it needs a local, stateless session")
        with self._lock:
            if cancelled.is_set():
                raise InterruptedError
            report = self.check_commands(commands)
            if not self.clear(report, approve):
                return Result(report, (), refusal(report, was_asked=approve is not None))
            outputs: list[Output] = []
            status = 1
            try:
                for command in report.commands:
                    if cancelled.is_set():
                        raise InterruptedError
                    outputs.append(execute(self._shell, command, self._directory, self._env, seconds, cancelled))
                    if outputs[-1].exit_code != 0:
                        break
                else:
                    status = 0
            finally:
                self.record(report, status)
            return Result(report, tuple(outputs), report.notice)

    async def acheck(self, plan: Plan, *, retry: bool = False) -> Report:
        return await in_thread(lambda: self.check(plan, retry=retry))

    async def arun(
        self, commands: Commands, *, approve: AsyncApprove | None = None, timeout: float = RUN_SECONDS
    ) -> Result:
        """`approve` may be a coroutine function. Cancelling the call ends the command."""
        import asyncio

        loop, cancelled = asyncio.get_running_loop(), threading.Event()
        questions = []

        async def wait_for(answer: Awaitable[bool]) -> bool:
            return await answer

        def ask(report: Report) -> bool:
            answer = approve is not None and approve(report)
            if not isinstance(answer, Awaitable):
                return answer
            questions.append(asyncio.run_coroutine_threadsafe(wait_for(answer), loop))
            if cancelled.is_set():
                questions[0].cancel()
            return questions[0].result()

        try:
            return await in_thread(lambda: self._run(commands, ask if approve else None, timeout, cancelled))
        finally:
            cancelled.set()
            for question in questions:
                question.cancel()

    def reset(self) -> None:
        """Forgets all state, as for a new conversation."""
        with self._lock:
            self._process.close()
            self._begin()

    def close(self) -> None:
        self._process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _approval_id(report: Report) -> str:
    if report.approval_id is None:
        raise ValueError(f"only an `ask` can be answered, and this verdict is `{report.verdict}`")
    return report.approval_id


def run(
    commands: Commands,
    directory: Directory = None,
    *,
    env: Mapping[str, str] | None = None,
    approve: Approve | None = None,
    timeout: float = RUN_SECONDS,
    **options: Unpack[Options],
) -> Result:
    """`Session.run`, in a session of its own."""
    with Session(directory, env=env, **options) as session:
        return session.run(commands, approve=approve, timeout=timeout)


async def arun(
    commands: Commands,
    directory: Directory = None,
    *,
    env: Mapping[str, str] | None = None,
    approve: AsyncApprove | None = None,
    timeout: float = RUN_SECONDS,
    **options: Unpack[Options],
) -> Result:
    with Session(directory, env=env, **options) as session:
        return await session.arun(commands, approve=approve, timeout=timeout)


def has_terminal() -> bool:
    return sys.stdin is not None and not sys.stdin.closed and sys.stdin.isatty()


def ask_on_terminal(report: Report) -> bool:
    """An `approve` that asks on stdin. With no terminal there, the answer is no."""
    if not has_terminal():
        return False
    print(f"{report.question}\nRun it? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
