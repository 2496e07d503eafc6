"""An sshd on loopback whose keys, settings, home and programs are all in one scratch folder."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import paramiko

BINARIES = Path(os.environ["PLANLINT_BINARIES"])
LOOPBACK = "127.0.0.1"
PATIENCE = 120
# These come first on PATH and only note the call, so a broken guard harms nothing.
STAND_INS = ("pip", "kubectl", "mkfs.ext4", "apt-get")


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Server:
    root: Path
    port: int

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def client_config(self) -> Path:
        """For OpenSSH's clients, in which the host is `box`."""
        return self.root / "ssh_config"

    def calls(self) -> list[str]:
        """What the stand-in programs were asked to do."""
        return (self.root / "calls").read_text().splitlines()

    def add_program(self, name: str, body: str) -> None:
        path = self.root / "bin" / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def connect(self) -> paramiko.SSHClient:
        client = paramiko.SSHClient()
        client.load_host_keys(str(self.root / "known_hosts"))
        client.connect(
            LOOPBACK,
            self.port,
            username=getpass.getuser(),
            key_filename=str(self.root / "client_key"),
            allow_agent=False,
            look_for_keys=False,
        )
        return client


def execute(client: paramiko.SSHClient, command: str, *, stdin: str | None = None, pty: bool = False) -> Result:
    """Runs one step on an exec channel of its own. Without `stdin`, that stays open, as executors leave it."""
    writer, stdout, stderr = client.exec_command(command, get_pty=pty, timeout=PATIENCE)
    if stdin is not None:
        # A refusal may have closed the channel already.
        with suppress(OSError):
            writer.channel.sendall(stdin.encode())
            writer.channel.shutdown_write()
    output, errors = stdout.read().decode(), stderr.read().decode()
    return Result(stdout.channel.recv_exit_status(), output, errors)


def eventually(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError("it never happened")
        time.sleep(0.02)


@contextmanager
def serve(root: Path, *, guarded: bool) -> Iterator[Server]:
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if sshd is None:
        raise FileNotFoundError("sshd is not installed")
    server = Server(root, _free_port())
    _lay_out(server)
    _write_configs(server, guarded=guarded)
    log = root / "sshd.log"
    log.touch()
    with subprocess.Popen([sshd, "-D", "-f", root / "sshd_config", "-E", log]) as process:
        try:
            eventually(lambda: "Server listening" in log.read_text() or process.poll() is not None)
            if process.poll() is not None:
                raise RuntimeError(f"sshd did not start: {log.read_text()}")
            yield server
        finally:
            process.terminate()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _lay_out(server: Server) -> None:
    root = server.root
    server.home.mkdir(parents=True)
    (root / "bin").mkdir()
    (root / "bin/python3").symlink_to(Path(sys.executable).resolve())
    (root / "calls").touch()
    for name in STAND_INS:
        server.add_program(name, f'echo {name} "$@" >> {shlex.quote(str(root / "calls"))}')
    for key in ("host_key", "client_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", root / key], check=True)
    (root / "known_hosts").write_text(f"[{LOOPBACK}]:{server.port} {(root / 'host_key.pub').read_text()}")


def _write_configs(server: Server, *, guarded: bool) -> None:
    root = server.root
    # sshd starts in the account's real home, whatever HOME is.
    shell = shlex.quote(str(BINARIES / "planlint-sh")) if guarded else 'bash -c "$SSH_ORIGINAL_COMMAND"'
    (root / "sshd_config").write_text(f"""
        ListenAddress {LOOPBACK}:{server.port}
        HostKey {root}/host_key
        PidFile none
        AuthorizedKeysFile {root}/client_key.pub
        AuthenticationMethods publickey
        StrictModes no
        UsePAM no
        PrintLastLog no
        PrintMotd no
        DisableForwarding yes
        Subsystem sftp internal-sftp
        SetEnv HOME={server.home} PATH={root}/bin:/usr/bin:/bin PIP_NO_INDEX=1 PIP_REQUIRE_VIRTUALENV=1
        ForceCommand cd && exec {shell}
    """)
    server.client_config.write_text(f"""
        Host box
        HostName {LOOPBACK}
        Port {server.port}
        IdentityFile {root}/client_key
        IdentitiesOnly yes
        IdentityAgent none
        UserKnownHostsFile {root}/known_hosts
        GlobalKnownHostsFile none
        BatchMode yes
    """)
