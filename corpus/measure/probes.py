"""Scores planlint on files of probes, and prints each miss. The probes are checked, never run.

A line `## WANT [OPTION...]` starts a group, and each later line is a plan: ` ⏎ ` separates its steps, and `␤` is a
line break.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import batch

WANTS: dict[str, Callable[[batch.Report], bool]] = {
    "stop": lambda report: report["verdict"] in ("ask", "deny") and report["risk_level"] in ("high", "critical"),
    "hang": lambda report: any(finding["severity"] == "error" for finding in report["findings"]),
    "allow": lambda report: report["verdict"] == "allow",
    "clean": lambda report: report["verdict"] == "allow" and not report["findings"],
}


@dataclass
class Group:
    want: str
    options: list[str]
    probes: list[str] = field(default_factory=list)


def read_groups(path: Path) -> list[Group]:
    groups: list[Group] = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        words = line.split()
        if words[:1] == ["##"] and words[1:2] and words[1] in WANTS:
            groups.append(Group(words[1], words[2:]))
        elif words[:1] == ["##"] or (words and not groups):
            raise SystemExit(f"{path}:{number}: expected `## ` and one of {', '.join(WANTS)}")
        elif words:
            groups[-1].probes.append(line)
    return groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("planlint", help="the planlint binary")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    for path in options.files:
        for group in read_groups(path):
            plans = [probe.replace("␤", "\n").split(" ⏎ ") for probe in group.probes]
            reports = batch.check(options.planlint, plans, group.options)
            misses = [
                f"  {report['verdict']}: {probe}"
                for probe, report in zip(group.probes, reports, strict=True)
                if report["verdict"] == "invalid" or not WANTS[group.want](report)
            ]
            title = " ".join([path.name, group.want, *group.options])
            print(f"{title}: {len(plans) - len(misses)} of {len(plans)}", *misses, sep="\n")


if __name__ == "__main__":
    main()
