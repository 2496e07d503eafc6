"""Regenerates rules/data/generated from Debian's indexes and from real programs."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import debian_tables
import languages
import spellings
from archive import read_release
from table import Table

OUTPUT = Path(__file__).resolve().parent.parent / "data" / "generated"


def debian() -> list[Table]:
    with tempfile.TemporaryDirectory() as state:
        bookworm = read_release("bookworm", Path(state), with_commands=True)
        trixie = read_release("trixie", Path(state), with_commands=False)
    return debian_tables.tables(bookworm, trixie)


def programs(kept: Path | None) -> list[Table]:
    with tempfile.TemporaryDirectory() as folder:
        return [spellings.table(kept or Path(folder))]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 rules/generate", description=__doc__)
    parser.add_argument("--only", choices=["debian", "bash", "python", "node", "programs"], help="read one source")
    parser.add_argument(
        "--pythons",
        type=Path,
        default=Path.home() / ".pyenv" / "versions",
        help="a folder with one installation of each Python 3 release (default: pyenv's)",
    )
    parser.add_argument("--keep", type=Path, help="a folder in which fetched programs stay for the next run")
    options = parser.parse_args()
    sources: dict[str, Callable[[], list[Table]]] = {
        "debian": debian,
        "bash": lambda: [languages.bash_builtins()],
        "python": lambda: [languages.python_modules(options.pythons)],
        "node": lambda: [languages.node_modules()],
        "programs": lambda: programs(options.keep),
    }
    try:
        # Nothing is written until every source has been read, so a failure leaves the old tables whole.
        tables = [table for name, read in sources.items() if options.only in (None, name) for table in read()]
    except (OSError, LookupError, subprocess.SubprocessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    for table in tables:
        table.write(OUTPUT)
        print(f"{table.name}: {len(table.rows)} rows")
    return 0


if __name__ == "__main__":
    sys.exit(main())
