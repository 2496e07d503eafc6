"""Fetches programs and their manuals into a folder, without installing them, and has them print their help."""

import hashlib
import re
import subprocess
import tempfile
from pathlib import Path

from archive import fetch, output

SUITES = ["bookworm", "trixie"]
PROGRAM_FOLDERS = ["usr/bin", "bin", "usr/sbin", "sbin", "usr/lib/postgresql/15/bin"]
MANUAL_FOLDERS = ["usr/share/man/man[18]", "usr/share/postgresql/*/man/man1"]


class Shelf:
    """What is already in the folder is used again."""

    def __init__(self, folder: Path, debian: set[str], conda: set[str]) -> None:
        self.folder = folder
        for suite in SUITES:
            self.unpack(suite, debian | {"mandoc"})
        if not (folder / "conda").exists():
            output("micromamba", "create", "-qy", "-p", str(folder / "conda"), "-c", "conda-forge", *sorted(conda))

    def unpack(self, suite: str, packages: set[str]) -> None:
        root = self.folder / suite
        root.mkdir(parents=True, exist_ok=True)
        wanted = {name for name in packages if not (root / f"{name}.done").exists()}
        if not wanted:
            return
        with tempfile.TemporaryDirectory() as state:
            apt_get = [*fetch(suite, Path(state), with_commands=False), "-oDir::State::status=/dev/null"]
            offered = set(output("apt-cache", *apt_get[1:], "pkgnames").split())
            subprocess.run([*apt_get, "-qq", "download", *sorted(wanted & offered)], check=True, cwd=state)
            for archive in Path(state).glob("*.deb"):
                output("dpkg-deb", "--extract", str(archive), str(root))
        for name in wanted:
            (root / f"{name}.done").touch()

    def programs(self, name: str, debian: bool, conda: bool) -> list[Path]:
        paths = [self.folder / SUITES[0] / folder / name for folder in PROGRAM_FOLDERS if debian]
        paths += [self.folder / "conda" / "bin" / name] if conda else []
        return [path for path in paths if path.is_file() and path.resolve().is_relative_to(self.folder)]

    def binaries(self, name: str) -> list[bytes]:
        """As Debian 12 and 13 build it."""
        paths = [self.folder / suite / folder / name for suite in SUITES for folder in PROGRAM_FOLDERS]
        return [path.read_bytes() for path in paths if path.is_file() and path.resolve().is_relative_to(self.folder)]

    def manuals(self, page: str) -> list[str]:
        mandoc = self.folder / SUITES[0] / "usr/bin/mandoc"
        patterns = [f"{suite}/{folder}/{page}.[18]*" for suite in SUITES for folder in MANUAL_FOLDERS]
        files = [file for pattern in patterns for file in sorted(self.folder.glob(pattern)) if file.exists()]
        return [self.printed(mandoc, ["-Tascii", "-Owidth=1000,indent=7", str(file)]) for file in files]

    def printed(self, program: Path, arguments: list[str]) -> str:
        """Its output, from an empty folder, with no input and an empty environment."""
        kept = self.folder / "printed" / hashlib.sha256(repr((program, arguments)).encode()).hexdigest()
        if not kept.exists():
            with tempfile.TemporaryDirectory() as scratch:
                ran = subprocess.run(
                    [program, *arguments],
                    cwd=scratch,
                    env={},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    timeout=120,
                    start_new_session=True,
                )
            kept.parent.mkdir(exist_ok=True)
            kept.write_bytes(ran.stdout)
        return re.sub(r".\x08|\x1b\[[0-9;]*m", "", kept.read_text(errors="replace"))
