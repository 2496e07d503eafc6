"""Runs one command in a new shell, within limits on time and output."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass

from ._report import Report, beside

# As `planlint run` has them.
TIMED_OUT, REFUSED = 124, 126
GRACE_SECONDS = 2.0
# So much is kept from each end of a stream.
KEPT_BYTES = 512 * 1024


@dataclass(frozen=True)
class Output:
    """One command that ran."""

    command: str
    exit_code: int
    stdout: str
    stderr: str
    timed_out: bool = False


@dataclass(frozen=True)
class Result:
    report: Report
    outputs: tuple[Output, ...]
    """Up to the first command that failed. Empty if planlint or a person refused."""
    notice: str
    """What planlint has to tell the model: a repair, a warning, or why nothing ran."""

    @property
    def ran(self) -> bool:
        return bool(self.outputs)

    @property
    def exit_code(self) -> int:
        """Of the last command; 124 if that reached its time limit, and 126 if nothing ran."""
        return self.outputs[-1].exit_code if self.outputs else REFUSED

    @property
    def stdout(self) -> str:
        return "".join(output.stdout for output in self.outputs)

    @property
    def stderr(self) -> str:
        return "".join(output.stderr for output in self.outputs)

    @property
    def text(self) -> str:
        """All that the model should be told."""
        if not self.outputs:
            return self.notice
        ending = "Stopped at its time limit." if self.outputs[-1].timed_out else f"Exit code: {self.exit_code}"
        parts = [self.stdout.rstrip("\n"), self.stderr.rstrip("\n"), ending]
        return beside("\n".join(filter(None, parts)), self.notice)

    def __bool__(self) -> bool:
        return self.exit_code == 0


class _Capture:
    def __init__(self) -> None:
        self.kept, self.left_out = bytearray(), 0

    def add(self, piece: bytes) -> None:
        self.kept += piece
        excess = max(0, len(self.kept) - 2 * KEPT_BYTES)
        del self.kept[KEPT_BYTES : KEPT_BYTES + excess]
        self.left_out += excess

    def text(self) -> str:
        gap = f"\n[{self.left_out} bytes left out]\n".encode() if self.left_out else b""
        return (self.kept[:KEPT_BYTES] + gap + self.kept[KEPT_BYTES:]).decode(errors="replace")


def execute(
    shell: str, command: str, directory: str, env: Mapping[str, str], seconds: float, cancelled: threading.Event
) -> Output:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [shell, "-c", "--", command],
        stdin=subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        cwd=directory,
        env=env,
        start_new_session=True,
    ) as child:
        captures = {stream.fileno(): _Capture() for stream in filter(None, (child.stdout, child.stderr))}
        has_ended = False
        try:
            has_ended = _collect(child, captures, time.monotonic() + seconds, cancelled)
        finally:
            if not has_ended:
                _end_group(child)
    stdout, stderr = (capture.text() for capture in captures.values())
    status = child.returncode if child.returncode >= 0 else 128 - child.returncode
    return Output(command, status if has_ended else TIMED_OUT, stdout, stderr, not has_ended)


def _collect(
    child: subprocess.Popen[bytes], captures: dict[int, _Capture], deadline: float, cancelled: threading.Event
) -> bool:
    """Whether the shell ended in time. A job that it leaves behind may keep the pipes open."""
    poll, open_pipes = select.poll(), len(captures)
    for pipe in captures:
        poll.register(pipe, select.POLLIN)
    while time.monotonic() < deadline and not cancelled.is_set():
        has_ended = child.poll() is not None
        for pipe, _ in poll.poll(50 if open_pipes and not has_ended else 0):
            # One read of this size empties a pipe.
            if piece := os.read(pipe, 1 << 20):
                captures[pipe].add(piece)
            else:
                poll.unregister(pipe)
                open_pipes -= 1
        if has_ended:
            return True
        if not open_pipes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(0.05)
    return False


def _end_group(child: subprocess.Popen[bytes]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
