"""Reads one Debian release's indexes, fetched by apt from the mirror that this machine already uses."""

import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
COMPONENTS = "main contrib non-free non-free-firmware"
COMMAND = re.compile(r"(?:usr/)?(?:s?bin|games)/([A-Za-z0-9][\w.+-]*)\s+(\S+)$", re.ASCII)
# The index that apt-file asks apt for.
CONTENTS = {
    "MetaKey": "$(COMPONENT)/Contents-$(ARCHITECTURE)",
    "ShortDescription": "Contents",
    "Description": "Contents",
}


@dataclass(frozen=True)
class Package:
    section: str
    priority: str
    essential: bool
    provides: list[str]
    # Each relation is a list of alternatives.
    depends: list[list[str]]
    recommends: list[list[str]]


@dataclass(frozen=True)
class Release:
    packages: dict[str, Package]
    providers: dict[str, list[str]]
    # The packages that ship each command.
    owners: dict[str, set[str]]


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def configured_mirror() -> str:
    mirrors = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise LookupError("apt knows no Debian mirror; run `apt-get update` on a Debian machine first")
    return mirrors[0]


def fetch(suite: str, state: Path, with_commands: bool) -> list[str]:
    """Downloads the indexes into `state`, leaving the machine's own alone. Returns the apt-get command for them."""
    lists = state / suite
    (lists / "partial").mkdir(parents=True)
    state.chmod(0o755)  # apt downloads as an unprivileged user
    sources = state / f"{suite}.list"
    sources.write_text(f"deb [arch=amd64 signed-by={KEYRING}] {configured_mirror()} {suite} {COMPONENTS}\n")
    settings = {
        "Dir::Etc::SourceList": str(sources),
        "Dir::Etc::SourceParts": "/dev/null",
        "Dir::State::Lists": str(lists),
        "Dir::Cache::pkgcache": "",
        "Dir::Cache::srcpkgcache": "",
        "APT::Update::Error-Mode": "any",
        "Acquire::Languages": "none",
        "Acquire::IndexTargets::deb::Contents-deb::DefaultEnabled": str(with_commands).lower(),
        **{f"Acquire::IndexTargets::deb::Contents-deb::{key}": value for key, value in CONTENTS.items()},
    }
    apt_get = ["apt-get", *(f"-o{key}={value}" for key, value in settings.items())]
    output(*apt_get, "update")
    return apt_get


def index_lines(apt_get: list[str], kind: str) -> Iterator[str]:
    files = output(*apt_get, "indextargets", "--format", "$(FILENAME)", f"Identifier: {kind}").split()
    for file in files:
        command = ["/usr/lib/apt/apt-helper", "cat-file", file]
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", errors="replace") as reader:
            yield from reader.stdout or ()
        if reader.returncode:
            raise subprocess.CalledProcessError(reader.returncode, command)
        yield "\n"


def paragraphs(lines: Iterator[str]) -> Iterator[dict[str, str]]:
    fields: dict[str, str] = {}
    for line in lines:
        if line == "\n" and fields:
            yield fields
            fields = {}
        elif not line[0].isspace():
            name, _, value = line.partition(":")
            fields[name] = value.strip()


def relations(*fields: str) -> list[list[str]]:
    """`a (>= 1) | b:any, c` is `[[a, b], [c]]`."""
    groups = (group for field in fields for group in field.split(",") if group)
    return [[re.split(r"[ :(]", choice.strip())[0] for choice in group.split("|")] for group in groups]


def read_release(suite: str, state: Path, with_commands: bool) -> Release:
    apt_get = fetch(suite, state, with_commands)
    packages = {
        fields["Package"]: Package(
            section=fields.get("Section", "").rpartition("/")[2],
            priority=fields.get("Priority", "optional"),
            essential=fields.get("Essential") == "yes",
            provides=[name for (name,) in relations(fields.get("Provides", ""))],
            depends=relations(fields.get("Pre-Depends", ""), fields.get("Depends", "")),
            recommends=relations(fields.get("Recommends", "")),
        )
        for fields in paragraphs(index_lines(apt_get, "Packages"))
    }
    providers = defaultdict(list)
    for name, package in sorted(packages.items()):
        for provided in set(package.provides):
            providers[provided].append(name)
    owners: dict[str, set[str]] = defaultdict(set)
    for line in index_lines(apt_get, "Contents-deb"):
        if found := COMMAND.match(line):
            names = (place.rpartition("/")[2] for place in found[2].split(","))
            owners[found[1]].update(name for name in names if name in packages)
    return Release(packages, dict(providers), {command: names for command, names in owners.items() if names})
