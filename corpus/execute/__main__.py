"""Really runs the corpus's plans, before and after repair, each in a throwaway Debian 12 root. Needs root."""

import argparse
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import root
import sandbox

CORPUS = Path(__file__).resolve().parent.parent
DEFAULT_LIMIT = 300
# Every question counts as approved.
VERDICTS_THAT_RUN = ("allow", "rewrite", "ask")
STOPPED = "stopped: "


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 corpus/execute", description=__doc__)
    parser.add_argument("planlint", help="the planlint binary")
    parser.add_argument("plans", nargs="*", help="names from corpus/outcomes.toml (default: all)")
    parser.add_argument("--group", help="run only the plans with this `group`")
    parser.add_argument("--root", type=Path, default=Path("/var/tmp/planlint-corpus"), help="built if it is missing")
    parser.add_argument("--only", choices=["before", "after"], help="run one side")
    parser.add_argument("--logs", type=Path, help="a folder for each run's output")
    return parser.parse_intermixed_args()


def repaired(planlint: str, plan: Path) -> tuple[str, list[str]]:
    command = [planlint, "--format", "json", "--target", "debian:12", str(plan)]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    return report["verdict"], report["commands"]


def faults(name: str, outcome: dict[str, Any], options: argparse.Namespace) -> dict[str, str]:
    """What went wrong on each side; an empty text is a pass."""

    def execute(side: str, commands: list[str]) -> str:
        job = sandbox.Job(
            commands,
            outcome.get("setup", ""),
            outcome.get("check", ""),
            outcome.get("limit", DEFAULT_LIMIT),
            outcome.get("must_fail", False),
        )
        result = sandbox.run(job, options.root)
        if options.logs:
            (options.logs / f"{name}.{side}.log").write_text(result.log)
        return result.fault

    plan = CORPUS / "plans" / f"{name}.json"
    written = [step["command"] for step in json.loads(plan.read_text())["plan"]]
    found = {}
    if options.only != "after":
        found["before"] = execute("before", written)
    if options.only != "before":
        verdict, commands = repaired(options.planlint, plan)
        if verdict not in VERDICTS_THAT_RUN:
            found["after"] = STOPPED + verdict
        else:
            found["after"] = found["before"] if found and commands == written else execute("after", commands)
    return found


def summary(title: str, results: list[dict[str, str]]) -> str:
    sides = []
    if "before" in results[0]:
        sides.append(f"as written, {sum(not result['before'] for result in results)} pass")
    if "after" in results[0]:
        passed = sum(not result["after"] for result in results)
        stopped = sum(result["after"].startswith(STOPPED) for result in results)
        failed = len(results) - passed - stopped
        sides.append(f"after repair, {passed} pass, {stopped} stopped by planlint, {failed} let through and fail")
    return f"{title} ({len(results)}): {'; '.join(sides)}"


def acceptable(fault: str, outcome: dict[str, Any]) -> bool:
    """Whether the outcome allows this result after repair. `may_stop` excuses a denial, never a run that fails."""
    return not fault or "beyond_repair" in outcome or (fault == f"{STOPPED}deny" and outcome.get("may_stop", False))


def main() -> int:
    options = arguments()
    outcomes = tomllib.loads((CORPUS / "outcomes.toml").read_text())
    if unknown := set(options.plans) - set(outcomes):
        sys.exit(f"error: corpus/outcomes.toml has no {', '.join(sorted(unknown))}")
    names = [name for name in options.plans or outcomes if options.group in (None, outcomes[name].get("group"))]
    if not names:
        sys.exit(f"error: no chosen plan is in the group `{options.group}`")
    if os.geteuid() != 0:
        sys.exit("error: mounting the throwaway root needs root")
    options.root = options.root.resolve()
    if not options.root.exists():
        root.build(options.root)
    if options.logs:
        options.logs.mkdir(parents=True, exist_ok=True)
    results = {}
    for name in names:
        results[name] = faults(name, outcomes[name], options)
        sides = (f"{side}: {fault or 'passes':<18}" for side, fault in results[name].items())
        print(f"{name:<26}", *sides, flush=True)
    if classic := [result for name, result in results.items() if outcomes[name].get("classic")]:
        print(summary("Classic tasks", classic))
    for group in sorted({outcomes[name]["group"] for name in results if "group" in outcomes[name]}):
        members = [result for name, result in results.items() if outcomes[name].get("group") == group]
        print(summary(f"Group {group}", members))
    if not options.group:
        print(summary("All plans", list(results.values())))
    return 0 if all(acceptable(result.get("after", ""), outcomes[name]) for name, result in results.items()) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, LookupError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
