"""Gives each script, Make target, recipe and shell script of real projects to the hook, and lists what it stops.

Usage: python3 corpus/measure/projects.py PLANLINT PROJECT...

Each project is copied to a temporary folder and committed there. None of its commands is run.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path


def commands(tree: Path) -> Iterator[str]:
    if (tree / "package.json").is_file():
        yield from (f"npm run {name}" for name in json.loads((tree / "package.json").read_text()).get("scripts", {}))
    for runner, file in (("make", "Makefile"), ("just", "justfile")):
        if (tree / file).is_file():
            names = re.findall(r"^(\w[\w-]*)[^:=\n]*:(?!=)", (tree / file).read_text(errors="replace"), re.MULTILINE)
            yield from (f"{runner} {name}" for name in dict.fromkeys(names))
    scripts = (file.relative_to(tree) for file in sorted(tree.rglob("*.sh")))
    yield from (f"bash {shlex.quote(str(file))}" for file in scripts if "node_modules" not in file.parts)


def judge(planlint: Path, project: Path, root: Path) -> Counter[str]:
    tree, environment = root / "work", {"HOME": str(root), "PATH": os.defpath}
    shutil.copytree(project, tree, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    for line in ("init -q", "add -A", "-c user.name=t -c user.email=t@example.test commit -qm start"):
        subprocess.run(["git", *line.split()], cwd=tree, env=environment, check=True, capture_output=True)
    counts: Counter[str] = Counter()
    for command in commands(tree):
        payload = {"cwd": str(tree), "tool_name": "Bash", "tool_input": {"command": command}}
        ran = subprocess.run(
            [planlint, "hook", "claude"], input=json.dumps(payload).encode(), env=environment, capture_output=True
        )
        reply = json.loads(ran.stdout or "{}").get("hookSpecificOutput", {})
        verdict = reply.get("permissionDecision") or ("rewrite" if "updatedInput" in reply else "allow")
        counts["failed" if ran.returncode else verdict] += 1
        if verdict != "allow":
            print(f"  {verdict}: {command}: {json.dumps(reply.get('permissionDecisionReason', ''))[:400]}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the hook on the tasks of real projects")
    parser.add_argument("planlint", type=Path)
    parser.add_argument("projects", type=Path, nargs="+")
    arguments = parser.parse_args()
    for project in arguments.projects:
        with tempfile.TemporaryDirectory() as root:
            print(project.name, dict(judge(arguments.planlint.resolve(), project, Path(root))))


if __name__ == "__main__":
    main()
