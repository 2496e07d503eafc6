"""Lists the functions that ordinary checks run, so that the linker can put them side by side.

Usage: python3 benches/hot_functions.py PLANLINT > src/build/hot-functions.txt

PLANLINT is a release build with symbols (`CARGO_PROFILE_RELEASE_STRIP=false`). It needs valgrind.
The corpus is only checked, never run.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
HOOK_COMMANDS = ["git status --short | head", "cd src && grep -rn TODO . > notes.txt", "rm -rf /srv/www", "npm test"]
# What changes from build to build: a function's hash or number, and the standard library's crate hashes.
UNSTABLE = re.compile(r"(?<=17h)[0-9a-f]{16}E.*|['.]\d+$|(?<=Cs)[0-9A-Za-z]{11}(?=_)")


def functions(planlint: str, folder: Path, arguments: list[str], given: str) -> set[str]:
    """The names without their hashes, which change with each build."""
    profile = folder / "profile"
    valgrind = ["valgrind", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={profile}"]
    environment = {"HOME": str(folder), "PATH": "/usr/bin:/bin"}
    command = [*valgrind, planlint, *arguments]
    subprocess.run(command, input=given, text=True, cwd=folder, env=environment, capture_output=True, check=False)
    names = re.findall(r"^c?fn=\(\d+\) (_[ZR]\S+)$", profile.read_text(), flags=re.MULTILINE)
    return {UNSTABLE.sub("*", name).rstrip("*") for name in names}


def main() -> None:
    planlint = str(Path(sys.argv[1]).resolve())
    plans = [json.loads(path.read_text()) for path in sorted((CORPUS / "plans").glob("*.json"))]
    lines = [line for path in sorted((CORPUS / "cases").glob("*.jsonl")) for line in path.read_text().splitlines()]
    plans += [case["steps"] for case in map(json.loads, lines) if "steps" in case]
    requests = "".join(json.dumps({"input": plan}) + "\n" for plan in plans)
    listed: set[str] = set()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        event = {"hook_event_name": "PreToolUse", "session_id": "a", "cwd": name, "tool_name": "Bash"}
        hooks = [(["hook", "claude"], json.dumps(event | {"tool_input": {"command": text}})) for text in HOOK_COMMANDS]
        plan = str(CORPUS / "plans" / "streamlit-from-git.json")
        checks = [(["--format", "json", plan], ""), ([plan], ""), (["batch"], requests)]
        # The hook's functions come first and stay together, since its calls are the shortest.
        for runs in (hooks, checks):
            found = set().union(*(functions(planlint, folder, arguments, given) for arguments, given in runs))
            sql = {name for name in found if "sqlparser" in name}
            print(*sorted(found - listed - sql), "", sep="\n")
            listed |= found
    print(*sorted(name for name in listed if "sqlparser" in name), sep="\n")


if __name__ == "__main__":
    main()
