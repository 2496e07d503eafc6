"""One `planlint batch` process, and the exchange of lines with it."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import json
import os
import select
import subprocess
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._report import Report, read

CHECK_SECONDS = 10.0


class CheckerError(RuntimeError):
    """planlint gave no verdict, so nothing may run."""


class CheckerTimeout(CheckerError):
    """planlint gave no verdict within `check_timeout`."""


class Options(TypedDict, total=False):
    """The command line's settings. Those that are left out come from `planlint.toml`."""

    executor: Literal["stateless", "aoss", "cwd", "persistent", "human"]
    shell: Literal["bash", "sh"]
    policy: Literal["default", "production", "read-only"]
    target: str
    fixes: Literal["none", "exact", "repair"]
    config: str | os.PathLike[str]
    rules: str | os.PathLike[str]
    audit_log: str | os.PathLike[str]
    require_contract: bool
    arguments: Sequence[str]
    """More options for `planlint batch`."""
    check_timeout: float
    """Seconds for one check."""
    program: str | os.PathLike[str]
    """A planlint other than the one in this package's wheel."""


@functools.cache
def _own_program() -> str:
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("planlint") or []:
            if file.name == "planlint":
                return os.path.abspath(str(file.locate()))
    raise CheckerError("this package was not installed from planlint's wheel; pass `program=`")


def command_line(options: Options) -> list[str]:
    """Paths are made absolute, since a session's process starts in another directory."""
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"planlint has no option {unknown[0]!r}")
    program = os.fspath(options.get("program") or _own_program())
    words = [os.path.abspath(program) if os.sep in program else program, "batch", *options.get("arguments", ())]
    for name, value in options.items():
        if name in ("arguments", "check_timeout", "program"):
            continue
        text = str(value).lower() if isinstance(value, bool) else str(value)
        is_path = name in ("config", "rules", "audit_log") or (name == "target" and os.path.isfile(text))
        words.append(f"--{name.replace('_', '-')}={os.path.abspath(text) if is_path else text}")
    return [*words, "--format=feedback"]


def _stop(child: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        child.kill()
        child.wait()
    for pipe in filter(None, (child.stdin, child.stdout, child.stderr)):
        pipe.close()


def _plain(value: object) -> object:
    """An API client's response is a pydantic model."""
    if callable(dump := getattr(value, "model_dump", None)):
        return dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a plan is text or JSON data, not {type(value).__name__}")


class Process:
    """After any failure it is ended, so that a late reply is never taken for the answer to another request."""

    def __init__(
        self, words: list[str], seconds: float, directory: str | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        pipe = subprocess.PIPE
        try:
            # A session of its own keeps Ctrl-C from it.
            self._child = subprocess.Popen(
                words, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, cwd=directory, env=env, start_new_session=True
            )
        except OSError as error:
            raise CheckerError(f"cannot start planlint: {error}") from error
        pipes = filter(None, (self._child.stdin, self._child.stdout, self._child.stderr))
        self._requests, self._replies, self._complaints = (pipe.fileno() for pipe in pipes)
        os.set_blocking(self._requests, False)
        self._seconds, self._owner, self._lock = seconds, os.getpid(), threading.Lock()
        self._said = b""
        self._failure = "the checker is closed"
        self._stop = weakref.finalize(self, _stop, self._child, self._owner)

    @property
    def is_usable(self) -> bool:
        return self._stop.alive and os.getpid() == self._owner

    def close(self) -> None:
        with self._lock if os.getpid() == self._owner else contextlib.nullcontext():
            self._stop()

    def ask(self, request: dict[str, Any]) -> Report:
        line = json.dumps(request, default=_plain).encode() + b"\n"
        if os.getpid() != self._owner:
            raise CheckerError("a session cannot be used after a fork; make a new one")
        with self._lock:
            if not self._stop.alive:
                raise CheckerError(self._failure)
            try:
                reply = self._exchange(line)
                try:
                    return read(json.loads(reply))
                except (ValueError, KeyError, TypeError) as error:
                    raise CheckerError(f"planlint's reply is not a report: {reply[:200]!r}") from error
            except BaseException as error:
                self._failure = str(error) if isinstance(error, CheckerError) else "an earlier check was interrupted"
                self._stop()
                raise

    def _exchange(self, line: bytes) -> bytes:
        deadline, unsent, reply = time.monotonic() + self._seconds, memoryview(line), bytearray()
        poll = select.poll()
        poll.register(self._requests, select.POLLOUT)
        poll.register(self._replies, select.POLLIN)
        poll.register(self._complaints, select.POLLIN)
        while not reply.endswith(b"\n"):
            left = deadline - time.monotonic()
            if left <= 0:
                raise CheckerTimeout(f"planlint gave no verdict in {self._seconds:g} seconds, so nothing may run")
            for ready, _ in poll.poll(min(left, 3600) * 1000):
                if ready == self._requests:
                    try:
                        unsent = unsent[os.write(ready, unsent) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        poll.unregister(ready)
                elif ready == self._replies:
                    if not (piece := os.read(ready, 1 << 16)):
                        raise self._ending()
                    reply += piece
                elif said := os.read(ready, 1 << 16):
                    self._said = (self._said + said)[-4096:]
                else:
                    poll.unregister(ready)
        return bytes(reply)

    def _ending(self) -> CheckerError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(1)
        os.set_blocking(self._complaints, False)
        with contextlib.suppress(BlockingIOError):
            self._said += os.read(self._complaints, 4096)
        said = self._said.decode(errors="replace").strip()
        ending = f"planlint ended with status {self._child.returncode} and no verdict, so nothing may run"
        return CheckerError(f"{ending}:\n{said}" if said else ending)
