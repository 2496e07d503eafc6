"""Really runs the harmless commands of corpus/granted.txt, and lists every write and connection that they try.

Usage: python3 corpus/measure/granted_writes.py PLANLINT

Each runs under strace with no network, and with the root, the project and the home directory mounted read-only.
This needs `unshare` and `strace`. It exits 1 if anything is tried but git's refresh of its own index.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SANDBOX = """mount --bind "$HOME" "$HOME" && mount -o remount,bind,ro "$HOME" && mount -o remount,bind,ro / &&
cd "$HOME/project" && exec strace -f -qq -e trace=%file,%network -e signal=none -o /dev/stdout bash -c "$0"
"""
CHANGES = re.compile(
    r"O_WRONLY|O_RDWR|O_CREAT|AF_INET|^\d+ +(creat|mkdir|mknod|unlink|rmdir|rename|link|symlink|f?chmod|"
    r"[fl]?chown|utime|truncate|l?setxattr)"
)
DEVICES = re.compile(r'"/dev/(null|tty)"')
CONTROL = "touch new"


def main() -> None:
    planlint = Path(sys.argv[1]).resolve()
    commands = (Path(__file__).parent.parent / "granted.txt").read_text().splitlines()
    with tempfile.TemporaryDirectory() as home:
        project, environment = Path(home, "project"), {"HOME": home, "PATH": "/usr/bin:/bin"}
        (project / "src").mkdir(parents=True)
        (project / "README.md").write_text("word\n")
        (project / "src/main.rs").write_text("fn main() {}\n")
        git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.test"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
            subprocess.run([*git, *words], cwd=project, env=environment, check=True)

        def attempts(command: str) -> list[str]:
            sandbox = ["unshare", "--map-root-user", "--mount", "--net", "sh", "-c", SANDBOX, command]
            trace = subprocess.run(sandbox, env=environment, capture_output=True, text=True, check=False)
            if "execve(" not in trace.stdout:
                raise SystemExit(f"the sandbox did not start: {trace.stderr}")
            return [line for line in trace.stdout.splitlines() if CHANGES.search(line) and not DEVICES.search(line)]

        if not any("EROFS" in line for line in attempts(CONTROL)):
            raise SystemExit(f"`{CONTROL}` was not seen and stopped")
        refreshing, writing = [], []
        for command in commands:
            payload = json.dumps({"cwd": str(project), "tool_name": "Bash", "tool_input": {"command": command}})
            hook = [str(planlint), "hook", "claude", "--grant", "read-only"]
            answer = subprocess.run(hook, input=payload, env=environment, capture_output=True, text=True, check=True)
            if '"permissionDecision":"allow"' not in answer.stdout:
                raise SystemExit(f"not granted: {command}")
            tried = attempts(command)
            refreshing += [command] if any(".git/index.lock" in line for line in tried) else []
            writing += [f"{command}: {line}" for line in tried if ".git/index.lock" not in line]
    print(
        f"ran: {len(commands)}", f"tried to refresh git's index: {refreshing}", f"other attempts: {writing}", sep="\n"
    )
    sys.exit(bool(writing))


if __name__ == "__main__":
    main()
