"""The format that src/packages/table.rs searches: comment lines, then rows sorted by their first word."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    rows: dict[str, str]

    def __post_init__(self) -> None:
        if not self.rows:
            raise LookupError(f"the source of {self.name} is empty")

    def write(self, folder: Path) -> None:
        lines = ["# Written by rules/generate. Do not edit.", *(f"# {line}" for line in self.about.splitlines())]
        lines += [f"{key} {self.rows[key]}".rstrip() for key in sorted(self.rows)]
        (folder / f"{self.name}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
