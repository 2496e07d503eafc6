"""`planlint run --ssh`, against an sshd with the proxy and one without."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from server import BINARIES, PATIENCE, eventually


@pytest.fixture(params=["unguarded", "guarded"])
def server(request):
    return request.getfixturevalue(request.param)


def start(server, steps, *options):
    local = server.root / "local"
    local.mkdir()
    (local / "plan.json").write_text(json.dumps(steps))
    return subprocess.Popen(
        [BINARIES / "planlint", "run", "plan.json", "--ssh", "box", "--ssh-config", server.client_config, *options],
        cwd=local,
        env={"HOME": str(local), "PATH": "/usr/bin:/bin"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    )


def is_running(pid_file):
    try:
        return ") Z " not in Path(f"/proc/{int(pid_file.read_text())}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_the_venv_plan_succeeds_and_a_failure_stops_it(server, venv_plan):
    process = start(server, [*venv_plan, "ls missing", "touch canary"])
    output, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == 2
    assert f"{server.home}/env/lib/" in output
    assert not (server.home / "canary").exists()


@pytest.mark.parametrize(("ending", "status"), [("time limit", 124), ("interrupt", 130)])
def test_a_remote_step_is_ended_whole_and_servers_live_on(server, ending, status):
    server.add_program("launch", "sleep 100 >/dev/null 2>&1 &\necho $! > server")
    server.add_program("stubborn", "(trap '' INT TERM; exec sleep 100) &\necho $! > pid\necho ready\nwait")
    with start(server, ["launch", "stubborn"], "--timeout", "5s" if ending == "time limit" else "2m") as process:
        assert process.stdout.readline() == "ready\n"
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        assert process.wait(timeout=PATIENCE) == status
    eventually(lambda: not is_running(server.home / "pid"))
    assert is_running(server.home / "server")
    os.kill(int((server.home / "server").read_text()), signal.SIGTERM)


def test_facts_are_gathered_without_planlint_on_the_host_and_through_its_guard(server):
    server.add_program("shopctl", "true")
    command = [BINARIES / "planlint", "facts", "--ssh", "box", "--ssh-config", server.client_config]
    environment = {"HOME": str(server.root), "PATH": "/usr/bin:/bin"}
    facts = json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)
    assert "shopctl" in facts["programs"]
    assert "root" in facts["users"]
    assert facts["root"] == (os.geteuid() == 0)
