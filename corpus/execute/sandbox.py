"""Runs one plan in an overlay of the root. Mounts and processes end with the namespaces that `run` makes."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from root import USER

REPOSITORIES = Path(__file__).resolve().parent.parent / "repositories"
ENVIRONMENT = {
    "HOME": f"/home/{USER}",
    "USER": USER,
    "LANG": "C.UTF-8",
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
}
PUBLISH_REPOSITORIES = f"""set -e; sudo chown -R {USER} /srv/git
for folder in /srv/git/*; do (cd "$folder"; git init -q; git add .; git commit -qm Start); done"""


@dataclass(frozen=True)
class Job:
    commands: list[str]
    setup: str
    check: str
    # Seconds for each step.
    limit: int
    must_fail: bool


@dataclass(frozen=True)
class Result:
    # Empty when the plan passed.
    fault: str
    log: str


def run(job: Job, root: Path) -> Result:
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        # The shell stays as process 1 to reap orphans; a dead server would otherwise look alive.
        # The IPC namespace takes a killed database's shared memory with it.
        namespaces = ["unshare", "-impf", "--kill-child", "sh", "-c", '"$@"; exit', "sh"]
        command = [*namespaces, sys.executable, __file__, str(root), scratch]
        done = subprocess.run(command, input=json.dumps(asdict(job)), stdout=subprocess.PIPE, text=True, check=True)
    return Result(**json.loads(done.stdout))


def enter(root: str, scratch: Path) -> None:
    upper, work, merged = (scratch / name for name in ("upper", "work", "merged"))
    for folder in (upper, work, merged):
        folder.mkdir()
    layers = f"lowerdir={root},upperdir={upper},workdir={work}"
    subprocess.run(["mount", "-t", "overlay", "-o", layers, "overlay", merged], check=True)
    subprocess.run(["mount", "-t", "proc", "proc", merged / "proc"], check=True)
    for device in ("null", "zero", "random", "urandom", "tty"):
        subprocess.run(["mount", "--bind", f"/dev/{device}", merged / "dev" / device], check=True)
    shutil.copytree(REPOSITORIES, merged / "srv/git")
    os.chroot(merged)
    os.chdir(ENVIRONMENT["HOME"])


def step(command: str, limit: int, log: list[str]) -> str:
    """A step is over when it has exited and its output is closed. Its input stays open, with nobody writing."""
    silent_input, _held_open = os.pipe()
    as_user = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--init-groups"]
    try:
        done = subprocess.run(
            [*as_user, "bash", "-c", command],
            stdin=silent_input,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=ENVIRONMENT,
            timeout=limit,
            start_new_session=True,
            check=False,
        )
        output, fault = done.stdout, f"exits {done.returncode}" if done.returncode else ""
    except subprocess.TimeoutExpired as expired:
        output, fault = expired.stdout or b"", "hangs"
    log.append(f"$ {command}\n{output.decode(errors='replace')}")
    return fault


def first_fault(job: Job, log: list[str]) -> str:
    if step(f"{PUBLISH_REPOSITORIES}\n{job.setup}", 300, log):
        raise RuntimeError(f"the set-up failed:\n{log[-1]}")
    for number, command in enumerate(job.commands, 1):
        if fault := step(command, job.limit, log):
            return "" if job.must_fail and fault != "hangs" else f"step {number} {fault}"
    if job.must_fail:
        return "no step fails"
    return "wrong outcome" if step(f"set -e -o pipefail\n{job.check}", 60, log) else ""


if __name__ == "__main__":
    given, lines = Job(**json.load(sys.stdin)), list[str]()
    enter(sys.argv[1], Path(sys.argv[2]))
    print(json.dumps(asdict(Result(first_fault(given, lines), "\n".join(lines)))))
