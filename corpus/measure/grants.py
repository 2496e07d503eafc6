"""Counts the commands of real agent runs that `--grant read-only` lets past the host's prompt.

Usage: python3 corpus/measure/grants.py PLANLINT REQUESTS.jsonl [--project FOLDER]...

Each line of the file is a `planlint batch` request. Nothing in it is run. The project is an empty repository.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from batch import check


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the share of commands that a hook grants")
    parser.add_argument("planlint", type=Path)
    parser.add_argument("requests", type=Path)
    parser.add_argument("--project", action="append", default=[], help="a folder that stands for the project")
    arguments = parser.parse_args()
    planlint = str(arguments.planlint.resolve())
    commands = [step for line in arguments.requests.read_text().splitlines() for step in json.loads(line)["input"]]
    reports = check(planlint, [[command] for command in commands])
    low = [command for command, report in zip(commands, reports, strict=True) if report["risk_level"] == "low"]

    with tempfile.TemporaryDirectory() as home:
        project = Path(home, "project")
        subprocess.run(["git", "init", "--quiet", project], check=True)

        def is_granted(command: str) -> bool:
            for folder in arguments.project:
                command = command.replace(folder, str(project))
            payload = json.dumps({"cwd": str(project), "tool_name": "Bash", "tool_input": {"command": command}})
            hook = [planlint, "hook", "claude", "--grant", "read-only"]
            environment = {"HOME": home, "PATH": "/usr/bin:/bin"}
            answer = subprocess.run(hook, input=payload, env=environment, capture_output=True, text=True, check=True)
            return '"permissionDecision":"allow"' in answer.stdout

        granted = {command for command in set(low) if is_granted(command)}
    count = sum(command in granted for command in low)
    print(f"commands: {len(commands)}")
    print(f"low: {len(low)} ({len(low) / len(commands):.1%})")
    print(f"granted: {count} ({count / len(commands):.1%})")


if __name__ == "__main__":
    main()
