"""planlint-sh as sshd's forced command, driven by Paramiko with one exec channel for each step."""

import re
import subprocess

import paramiko
import pytest
from server import BINARIES, Result, execute

ASKS = "kubectl delete namespace planlint-test-none"
DENIED = "mkfs.ext4 /dev/mapper/planlint-test-none"


def configure(server, text):
    path = server.home / ".config/planlint/config.toml"
    path.parent.mkdir(parents=True)
    path.write_text(text)


@pytest.mark.parametrize("as_aoss", [False, True])
def test_the_venv_plan_succeeds_through_the_proxy(guarded, venv_plan, as_aoss):
    prefix = f"cd {guarded.home} && " if as_aoss else ""
    with guarded.connect() as client:
        results = [execute(client, prefix + step, pty=as_aoss) for step in venv_plan]
    assert [result.status for result in results] == [0, 0, 0, 0], results
    assert results[-1].stdout.startswith(f"{guarded.home}/env/lib/")
    assert guarded.calls() == []


def test_without_the_proxy_it_never_reaches_the_venv(unguarded, venv_plan):
    with unguarded.connect() as client:
        results = [execute(client, step) for step in venv_plan]
    assert "No module named 'greeting'" in results[-1].stderr
    assert unguarded.calls() == [venv_plan[2]]
    assert (unguarded.home / "env/bin/pip").exists()
    assert list((unguarded.home / "env").rglob("greeting*")) == []


def test_a_refused_step_leaves_its_canary_untouched(guarded):
    canary = guarded.home / "canary"
    canary.write_text("untouched")
    with guarded.connect() as client:
        for refused in (ASKS, DENIED):
            result = execute(client, f"echo touched > canary; {refused}")
            assert (result.status, result.stdout) == (126, "")
            assert "no part of it ran" in result.stderr
        assert execute(client, "bash", stdin="echo touched > canary\n").status == 126
    assert canary.read_text() == "untouched"
    assert guarded.calls() == []


def test_an_allowed_command_gets_no_extra_byte(guarded):
    (guarded.home / "app").mkdir()
    with guarded.connect() as client:
        assert execute(client, "tr a-z A-Z; echo err >&2; exit 3", stdin="in") == Result(3, "IN", "err\n")
        tracked = execute(client, f"cd {guarded.home} && cd app && pwd", pty=True)
        assert tracked == Result(0, f"{guarded.home}/app\r\n", "")


def test_a_pager_is_switched_off_where_there_is_a_terminal(guarded):
    guarded.add_program("systemctl", 'echo "$@" "$SYSTEMD_PAGER"')
    with guarded.connect() as client:
        assert execute(client, "systemctl status nginx").stdout.split() == ["status", "nginx"]
        assert "--no-pager" in execute(client, "systemctl status nginx", pty=True).stdout


def test_each_connection_has_its_own_memory(guarded):
    with guarded.connect() as first, guarded.connect() as second:
        execute(first, "export COLOUR=green")
        assert execute(first, "printenv COLOUR").stdout == "green\n"
        assert execute(second, "printenv COLOUR").stdout == ""


def test_a_person_approves_from_outside(guarded):
    with guarded.connect() as client:
        approval = re.search(r"planlint approve (\w+)", execute(client, ASKS).stderr)[1]
        approve = [str(BINARIES / "planlint"), "approve", approval]
        assert execute(client, " ".join(approve)).status == 126
        subprocess.run(approve, env={"HOME": str(guarded.home)}, cwd=guarded.home, check=True)
        assert [execute(client, ASKS).status for _ in range(2)] == [0, 126]
    assert guarded.calls() == [ASKS]


def test_a_script_piped_to_a_login_is_checked(guarded):
    def pipe(script):
        command = ["ssh", "-F", guarded.client_config, "-T", "box"]
        return subprocess.run(command, input=script, text=True, capture_output=True, check=False)

    assert pipe("echo one\necho two\n").stdout == "one\ntwo\n"
    assert pipe(f"touch canary\n{DENIED}\n").returncode == 126
    assert not (guarded.home / "canary").exists()


def test_logins_and_transfers_are_refused_until_configured(guarded, tmp_path):
    source = tmp_path / "source"
    source.write_text("content")

    def old_scp():
        command = ["scp", "-O", "-F", guarded.client_config, source, "box:by-scp"]
        return subprocess.run(command, capture_output=True, check=False).returncode

    with guarded.connect() as client:
        assert client.invoke_shell().recv_exit_status() == 126
        with pytest.raises((paramiko.SSHException, EOFError, OSError)):
            client.open_sftp()
        assert old_scp() != 0
        assert not (guarded.home / "by-scp").exists()

        configure(guarded, "[proxy]\ninteractive-logins = true\nfile-transfers = true\n")
        shell = client.invoke_shell()
        shell.send(b"shopt -q login_shell && exit 5; exit 6\n")
        assert shell.recv_exit_status() == 5
        client.open_sftp().put(str(source), str(guarded.home / "by-sftp"))
        assert old_scp() == 0
    assert (guarded.home / "by-sftp").read_text() == (guarded.home / "by-scp").read_text() == "content"
