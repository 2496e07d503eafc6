"""What a warm check adds in Python. `docs/speed.md` has the method.

Usage, with planlint's wheel installed: python benches/python_check.py COMMANDS

The commands, one a line, are checked and never run.
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import planlint

WARMING = 50


def measure(subject: str, check: Callable[[str], planlint.Report], commands: list[str]) -> None:
    times = []
    for command in commands[:WARMING] + commands:
        start = time.perf_counter()
        check(command)
        times.append((time.perf_counter() - start) * 1e3)
    percentiles = statistics.quantiles(times[-len(commands) :], n=100)
    print(f"| {subject} | {percentiles[49]:.2f} ms | {percentiles[94]:.2f} ms |")


def main() -> None:
    commands = [line for line in Path(sys.argv[1]).read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    print("| Call | Median | 95th percentile |\n|---|---|---|")
    measure("`planlint.check`", lambda command: planlint.check([command]), commands)
    with planlint.Session() as session:
        measure("`Session.check_commands`", lambda it: session.check_commands(it, preview=True), commands)


if __name__ == "__main__":
    main()
