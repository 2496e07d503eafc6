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


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 corpus/execute", description=__doc__)
    parser.add_argument("planlint", help="the planlint binary")
    parser.add_argument("plans", nargs="*", help="names from corpus/outcomes.toml (default: all)")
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
        if verdict not in ("allow", "rewrite"):
            found["after"] = f"stopped: {verdict}"
        else:
            found["after"] = found["before"] if found and commands == written else execute("after", commands)
    return found


def summary(title: str, results: list[dict[str, str]]) -> str:
    counts = (f"{sum(not result[side] for result in results)} {side}" for side in results[0])
    return f"{title}: of {len(results)}, {' and '.join(counts)} repair pass"


def main() -> int:
    options = arguments()
    outcomes = tomllib.loads((CORPUS / "outcomes.toml").read_text())
    if unknown := set(options.plans) - set(outcomes):
        sys.exit(f"error: corpus/outcomes.toml has no {', '.join(sorted(unknown))}")
    if os.geteuid() != 0:
        sys.exit("error: mounting the throwaway root needs root")
    options.root = options.root.resolve()
    if not options.root.exists():
        root.build(options.root)
    if options.logs:
        options.logs.mkdir(parents=True, exist_ok=True)
    results = {}
    for name in options.plans or outcomes:
        results[name] = faults(name, outcomes[name], options)
        sides = (f"{side}: {fault or 'passes':<18}" for side, fault in results[name].items())
        print(f"{name:<24}", *sides, flush=True)
    if classic := [result for name, result in results.items() if outcomes[name].get("classic")]:
        print(summary("Classic tasks", classic))
    print(summary("All plans", list(results.values())))
    broken = [name for name, result in results.items() if result.get("after") and "beyond_repair" not in outcomes[name]]
    return 1 if broken else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, LookupError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
