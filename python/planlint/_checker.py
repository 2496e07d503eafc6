"""Checks of whole plans, with nothing kept from one to the next."""

from __future__ import annotations

import functools
import os
import threading
from typing import TYPE_CHECKING

from ._process import CHECK_SECONDS, Options, Process, command_line
from ._report import Plan, Report
from ._threads import in_thread

if TYPE_CHECKING:
    from typing import Self

    from typing_extensions import Unpack


class Checker:
    """Checks plans under one set of options. After a `CheckerError`, the next check starts planlint again."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._start = functools.partial(
            Process, command_line(options), options.get("check_timeout", CHECK_SECONDS), os.getcwd()
        )
        self._lock = threading.Lock()
        self._process = self._start()

    def check(self, plan: Plan, *, retry: bool = False) -> Report:
        """`plan` is a model's raw output, a list of commands, or any JSON plan or tool call.

        `retry` tells the audit log that the model is answering feedback.
        """
        if not self._process.is_usable:
            with self._lock:
                if not self._process.is_usable:
                    self._process = self._start()
        return self._process.ask({"input": plan, "retry": retry})

    async def acheck(self, plan: Plan, *, retry: bool = False) -> Report:
        return await in_thread(lambda: self.check(plan, retry=retry))

    def close(self) -> None:
        self._process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_MOST_SHARED = 8
_shared: dict[tuple[str, str], Checker] = {}


def check(plan: Plan, **options: Unpack[Options]) -> Report:
    """`Checker(**options).check(plan)`, with a checker that is kept warm for the next call."""
    key = os.getcwd(), repr(options)
    checker = _shared.get(key)
    if checker is None:
        if len(_shared) >= _MOST_SHARED:
            _shared.clear()
        checker = _shared.setdefault(key, Checker(**options))
    return checker.check(plan)


async def acheck(plan: Plan, **options: Unpack[Options]) -> Report:
    return await in_thread(lambda: check(plan, **options))
