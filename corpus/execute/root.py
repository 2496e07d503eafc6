"""Builds the Debian 12 root that every run starts from."""

import os
import shutil
import subprocess
from pathlib import Path

USER = "deploy"
FILES = {
    "etc/sudoers.d/deploy": f"{USER} ALL=(ALL:ALL) NOPASSWD: ALL\n",
    # Installing a server does not start it, so nothing listens before a plan says where.
    "usr/sbin/policy-rc.d": "#!/bin/sh\nexit 101\n",
    "etc/dpkg/dpkg.cfg.d/corpus": "force-unsafe-io\nforce-confold\n",
    "etc/nginx/sites-available/default": "server {\n  listen 127.0.0.1:18400;\n  root /var/www/html;\n"
    "  index index.html index.nginx-debian.html;\n}\n",
    "etc/pip.conf": "[global]\ncert = /etc/ssl/certs/ca-certificates.crt\ndisable-pip-version-check = true\n",
    # Local repositories stand in for a remote.
    "etc/gitconfig": '[url "/srv/git/"]\ninsteadOf = https://git.example.test/\n'
    "[user]\nname = deploy\nemail = deploy@example.test\n[init]\ndefaultBranch = main\n",
}


def configured_mirror() -> str:
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    if not mirrors:
        raise LookupError("apt knows no Debian mirror; run `apt-get update` on a Debian machine first")
    return mirrors[0]


def build(root: Path) -> None:
    """Builds beside `root` and renames, so that an interrupted build is never taken for a root."""
    partial = root.with_name(f"{root.name}.{os.getpid()}")
    packages = "--include=sudo,ca-certificates,curl,git,python3"
    subprocess.run(
        ["mmdebstrap", "--variant=important", packages, "bookworm", partial, configured_mirror()], check=True
    )
    for name, text in FILES.items():
        (partial / name).parent.mkdir(parents=True, exist_ok=True)
        (partial / name).write_text(text)
    (partial / "usr/sbin/policy-rc.d").chmod(0o755)
    # The root reaches registries as this machine does, so it trusts the same authorities.
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", partial / "usr/local/share/ca-certificates/host.crt")
    shutil.copy("/etc/hosts", partial / "etc/hosts")
    for command in (["update-ca-certificates"], ["useradd", "-m", "-s", "/bin/bash", USER], ["apt-get", "update"]):
        subprocess.run(["chroot", partial, *command], check=True, stdout=subprocess.DEVNULL)
    partial.rename(root)
