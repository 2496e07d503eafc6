"""Lists the code that ordinary checks run, so that the linker can put it side by side.

Usage: python3 benches/hot_functions.py PLANLINT > src/build/hot-functions.txt

PLANLINT is a release build with symbols (`CARGO_PROFILE_RELEASE_STRIP=false`). It needs valgrind, nm and cc.
The corpus is only checked, never run.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
# One conversation, as agents have them: mostly looking around, with some state to remember.
HOOK_COMMANDS = """\
export CI=1
ls -la
git status --short | head
cd src && grep -rn TODO . > notes.txt
find . -name '*.py' -type f | xargs grep -l main
find /var/log -mtime +7 -name "*.gz" -print
find . -name '*.tmp' -exec rm {} \\;
cat README.md
sed -n 1,80p app.py
mkdir -p build && cp a.txt build/
npm test 2>&1 | tail -20
python3 -m pytest -q tests/
COUNT=$(ls | wc -l)
echo "$HOME" | cut -d/ -f2
ps aux | grep node | awk '{print $2}'
du -sh * | sort -h
git diff --stat
chmod +x run.sh
sudo systemctl restart nginx
rm -rf /srv/www
curl -s localhost:8000/health
for file in *.txt; do wc -l "$file"; done
tar -czf backup.tgz data
docker ps -a""".splitlines()
# A group holds what at least this share of the hook calls runs.
SHARES = [0.9, 0.4, 0.1, 0.0]
# What changes from build to build: a function's hash or number, and the standard library's crate hashes.
UNSTABLE = re.compile(
    r"(?<=17h)[0-9a-f]{16}E.*|['.]\d+$|(?<=[a-z])\.(part|isra|constprop).*|(?<=Cs)[0-9A-Za-z]{11}(?=_)"
)


def output(*command: str) -> str:
    return subprocess.run(command, text=True, capture_output=True, check=True).stdout


def c_library() -> dict[str, str]:
    """The member of libc.a that holds each function, since those have no sections of their own."""
    symbols = output("nm", "-A", output("cc", "-print-file-name=libc.a").strip())
    found = re.findall(r"(libc\.a:[^:]+):[0-9a-f]+ [TtWi] (\w+)", symbols)
    return {name: member for member, name in found}


def functions(planlint: str, folder: Path, arguments: list[str], given: str) -> set[str]:
    """The names without their hashes, which change with each build."""
    profile = folder / "profile"
    valgrind = ["valgrind", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={profile}"]
    environment = {"HOME": str(folder), "PATH": "/usr/bin:/bin"}
    command = [*valgrind, planlint, *arguments]
    subprocess.run(command, input=given, text=True, cwd=folder, env=environment, capture_output=True, check=False)
    names = re.findall(r"^c?fn=\(\d+\) ([A-Za-z_]\S+)$", profile.read_text(), flags=re.MULTILINE)
    return {UNSTABLE.sub("*", name).rstrip("*") for name in names}


def main() -> None:
    planlint = str(Path(sys.argv[1]).resolve())
    plans = [json.loads(path.read_text()) for path in sorted((CORPUS / "plans").glob("*.json"))]
    lines = [line for path in sorted((CORPUS / "cases").glob("*.jsonl")) for line in path.read_text().splitlines()]
    plans += [case["steps"] for case in map(json.loads, lines) if "steps" in case]
    requests = "".join(json.dumps({"input": plan}) + "\n" for plan in plans)
    plan = str(CORPUS / "plans" / "streamlit-from-git.json")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        event = {"hook_event_name": "PreToolUse", "session_id": "a", "cwd": name, "tool_name": "Bash"}
        uses: Counter[str] = Counter()
        for command in HOOK_COMMANDS:
            payload = json.dumps(event | {"tool_input": {"command": command}})
            uses.update(functions(planlint, folder, ["hook", "claude"], payload))
        groups = [{name for name in uses if uses[name] >= share * len(HOOK_COMMANDS)} for share in SHARES]
        pretty = functions(planlint, folder, [plan], "")
        groups.append(pretty | functions(planlint, folder, ["--format=json", plan], ""))
        groups.append(functions(planlint, folder, ["batch"], requests))
    sql = {name for name in groups[-1] if "sqlparser" in name}
    groups[-1:] = [groups[-1] - sql, sql]
    library = c_library()
    listed: set[str] = set()
    for group in groups:
        entries = {library.get(name, name) for name in group}
        # A real processor may pick other variants of the string functions than valgrind's does.
        stems = {entry.partition("-avx")[0] for entry in entries if "-avx" in entry}
        entries |= {f"{stem}-{variant}*.o" for stem in stems for variant in ("evex", "avx512")}
        print(*sorted(entries - listed), "", sep="\n")
        listed |= entries


if __name__ == "__main__":
    main()
