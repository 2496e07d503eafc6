"""Sorts tldr's examples of catalogued programs by how planlint rates them, so that each group can be read."""

import argparse
import json
from collections import Counter
from pathlib import Path

import batch

GROUPS = ["low", "medium", "rewrite", "ask", "deny", "invalid", "unknown"]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("planlint", help="the planlint binary")
    parser.add_argument("examples", type=Path, help="JSON Lines, each with a `cmd` and a `desc`")
    parser.add_argument("--list", choices=GROUPS, help="print this group's examples instead of the counts")
    return parser.parse_args()


def group(report: batch.Report) -> str:
    """`unknown` if any call is to a program that the catalogue lacks; an allowed example goes by its risk."""
    if not all(call["known"] for step in report.get("steps", []) for call in step["calls"]):
        return "unknown"
    return str(report["risk_level"] if report["verdict"] == "allow" else report["verdict"])


def main() -> None:
    options = arguments()
    with options.examples.open(encoding="utf-8") as lines:
        examples = [json.loads(line) for line in lines]
    reports = batch.check(options.planlint, [[example["cmd"]] for example in examples])
    if options.list is None:
        counts = Counter(map(group, reports))
        for name in GROUPS:
            print(f"{name}\t{counts[name]}")
        return
    for example, report in zip(examples, reports, strict=True):
        if group(report) == options.list:
            rules = ",".join(finding["rule"] for finding in report["findings"])
            repaired = " ; ".join(report["commands"]) if options.list == "rewrite" else ""
            print(example["cmd"], example["desc"], rules, repaired, sep="\t")


if __name__ == "__main__":
    main()
