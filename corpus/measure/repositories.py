"""Runs planlint on whole repositories: what fails, what `--fix` changes, and a sample of findings to read.

Usage: python3 corpus/measure/repositories.py PLANLINT PROJECT... [--all-docs] [--sample N] [--seed N]

Each project is copied to a temporary folder first. None of its commands is run.
"""

import argparse
import hashlib
import json
import random
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

KINDS = {
    "Dockerfile": r"(?i)(docker|container)file[^/]*$",
    "workflow": r"\.github/workflows/[^/]*\.ya?ml$|(^|/)action\.ya?ml$",
    "Makefile": r"(?i)(makefile|justfile|\.mk|\.just)$",
    "instructions": r"(^|/)(AGENTS|CLAUDE|GEMINI|SKILL|copilot-instructions)\.md$|\.mdc$",
    "doc": r"(?i)\.(md|markdown|mdx|rst|txt)$",
    "script": r"\.(sh|bash)$",
}
SAMPLED = {"Dockerfile", "workflow", "Makefile", "instructions"}


@dataclass
class Tally:
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    findings: dict[str, list[str]] = field(default_factory=lambda: {"error": [], "warning": []})
    faults: list[str] = field(default_factory=list)


def kind_of(name: str) -> str:
    """Whatever is none of the kinds is JSON or YAML."""
    return next((kind for kind, pattern in KINDS.items() if re.search(pattern, name)), "data")


def digests(tree: Path) -> dict[str, bytes]:
    files = (file for file in tree.rglob("*") if file.is_file())
    return {str(file.relative_to(tree)): hashlib.sha256(file.read_bytes()).digest() for file in files}


def run(planlint: Path, tree: Path, *options: str) -> list[bytes]:
    command = [str(planlint), "--format", "json", "--build-files", "error", *options]
    return subprocess.run(command, cwd=tree, env={"HOME": str(tree.parent)}, capture_output=True).stdout.splitlines()


def measure(planlint: Path, project: Path, sampled: set[str], tally: Tally) -> None:
    with tempfile.TemporaryDirectory() as root:
        tree = Path(shutil.copytree(project, Path(root, "tree"), symlinks=True, copy_function=shutil.copyfile))
        before, fixable = digests(tree), []
        for report in map(json.loads, run(planlint, tree, "--fix", ".")):
            name, kind = report["path"], kind_of(report["path"])
            tally.counts.update({(kind, "files"): 1, (kind, "commands"): len(report["steps"])})
            if report["verdict"] == "invalid" or (kind == "data" and report["verdict"] != "allow"):
                tally.faults.append(f"{report['verdict']}: {project.name}/{name}: {report.get('error', '')}")
            for finding in report["findings"]:
                tally.counts[kind, finding["severity"]] += 1
                if kind in sampled and finding["severity"] in tally.findings:
                    line = (project / name).read_text(errors="replace").split("\n")[finding["line"] - 1].strip()
                    place = f"{project.name}/{name}:{finding['line']}"
                    tally.findings[finding["severity"]].append(f"{place} [{finding['rule']}] {line[:160]}")
            if any(finding["fix"] and finding["fix"]["applied"] for finding in report["findings"]):
                fixable.append(name)
        first = digests(tree)
        changed = [name for name in first if first[name] != before.get(name)]
        tally.counts.update((kind_of(name), "changed") for name in changed)
        unasked = (name for name in changed if kind_of(name) == "data" or name not in fixable)
        tally.faults.extend(f"changed unasked: {project.name}/{name}" for name in unasked)
        if changed:
            run(planlint, tree, "--fix", "--", *changed)
        again = (name for name, digest in digests(tree).items() if digest != first.get(name))
        tally.faults.extend(f"changed again: {project.name}/{name}" for name in again)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure planlint on whole repositories")
    parser.add_argument("planlint", type=Path)
    parser.add_argument("projects", type=Path, nargs="+")
    parser.add_argument("--all-docs", action="store_true", help="sample every doc, not only instruction files")
    parser.add_argument("--sample", type=int, default=50, help="findings to print, of each severity")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    tally, sampled = Tally(), SAMPLED | ({"doc"} if arguments.all_docs else set())
    for project in arguments.projects:
        measure(arguments.planlint.resolve(), project, sampled, tally)
    columns = ["files", "commands", "error", "warning", "approval", "changed"]
    print(f"{'':14}", *(f"{column:>9}" for column in columns))
    for kind in [*KINDS, "data"]:
        print(f"{kind:14}", *(f"{tally.counts[kind, column]:9}" for column in columns))
    print(f"\n{len(tally.faults)} files unreadable, or wrongly failed or changed", *tally.faults, sep="\n")
    for severity, findings in tally.findings.items():
        sample = random.Random(arguments.seed).sample(findings, min(arguments.sample, len(findings)))
        print(f"\n{len(sample)} of {len(findings)} {severity}s", *sorted(sample), sep="\n")


if __name__ == "__main__":
    main()
