"""The formats that src/packages/table.rs searches: comment lines, then rows sorted by their first word."""

import gzip
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

WARNING = "# Written by rules/generate. Do not edit."
# A look-up inflates one block, so larger blocks would compress better and be slower to search.
BLOCK_BYTES = 16384


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    rows: dict[str, str]
    packed: bool = False
    # A long row is written as several with the same key.
    wrapped: bool = False

    def __post_init__(self) -> None:
        if not self.rows:
            raise LookupError(f"the source of {self.name} is empty")

    def parts(self, key: str) -> list[str]:
        if not self.wrapped:
            return [self.rows[key]]
        return textwrap.wrap(self.rows[key], 119 - len(key), break_long_words=False, break_on_hyphens=False) or [""]

    def write(self, folder: Path) -> None:
        lines = [WARNING, *(f"# {line}" for line in self.about.splitlines())]
        lines += [f"{key} {part}".rstrip() for key in sorted(self.rows) for part in self.parts(key)]
        if not self.packed:
            (folder / f"{self.name}.txt").write_bytes(joined(lines))
            return
        # Each block is a gzip member of its own, so the file is still one that `zgrep` reads.
        members = b""
        index = [WARNING, f"# The last key of each block of {self.name}.txt.gz, the block's number, and its offset."]
        for number, block in enumerate(blocks(lines)):
            index.append(f"{block[-1].split()[0]} {number} {len(members)}")
            members += gzip.compress(joined(block), mtime=0)
        (folder / f"{self.name}.txt.gz").write_bytes(members)
        (folder / f"{self.name}.index").write_bytes(joined(index))


def joined(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def blocks(lines: list[str]) -> Iterator[list[str]]:
    start, size = 0, 0
    for end, line in enumerate(lines, 1):
        size += len(line) + 1
        if size >= BLOCK_BYTES or end == len(lines):
            yield lines[start:end]
            start, size = end, 0
