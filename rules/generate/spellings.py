"""Lists the real options and subcommands of the programs in programs.toml."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from getopt_tables import hidden_options
from help_text import Options, add, aliases_in, commands_in, mentions_in, options_in
from real_programs import Shelf
from table import Table

ABOUT = """\
A program, or `program/subcommand`, then its traits, subcommands and options. Rows with one key form one list.
A subcommand also takes the options of the rows above it. One without a row is not looked into.
  -x=               may take a value; `-x=;` takes words up to `;` or `+`; `-x*` is any option that starts so
  +abbreviations    a long option may be cut short
  +negations        `--no-x` is real where `--x` is, and the reverse
  +words            `-name` is one option, and the same as `--name`
  +signals          `-TERM` names a signal
  +any-option       its options are not all listed
  +shared-options   a subcommand without a row takes the options of this one
  +short-commands   a subcommand may be cut short
  +plugins          a program `NAME-x` adds the subcommand `x`
  +open             it has more subcommands of its own than are listed, so only a slip of one is reported
  +versioned        it is also called with a version, as `pip3.12`"""


@dataclass(frozen=True)
class Source:
    """A table of programs.toml."""

    names: str
    debian: str = ""
    conda: str = ""
    manuals: str | None = None
    help: str | list[str] = "--help"
    depth: int = 0
    commands: str | None = None
    only: str | None = None
    unread: str = ""
    traits: str = ""
    borrows: dict[str, str] = field(default_factory=dict)
    also: dict[str, str] = field(default_factory=dict)


@dataclass
class Command:
    options: Options = field(default_factory=dict)
    subcommands: set[str] = field(default_factory=set)
    # It has subcommands below the listed levels, with options of their own.
    goes_deeper: bool = False


class Reader:
    def __init__(self, shelf: Shelf, source: Source, name: str) -> None:
        self.shelf, self.source, self.name = shelf, source, name
        self.found: dict[tuple[str, ...], Command] = {}

    def helps(self, program: Path, path: tuple[str, ...]) -> list[str]:
        calls = [self.source.help] if isinstance(self.source.help, str) else self.source.help
        lines = [call.replace("{}", " ".join(path)) for call in calls if "{}" in call or not path]
        return [self.shelf.printed(program, line.split()) for line in lines]

    def take(self, path: tuple[str, ...], text: str, lists_commands: bool) -> set[str]:
        """Notes what one text says, and returns the subcommands in it whose help is to be read."""
        source, command = self.source, self.found.setdefault(path, Command())
        for spelling, takes_value in options_in(text, "words" in source.traits.split()).items():
            add(command.options, spelling, takes_value)
        # The manual of a program with subcommands mentions their options too.
        if path or not source.depth or "shared-options" in source.traits:
            for spelling in mentions_in(text):
                command.options.setdefault(spelling, False)
        for alias in aliases_in(text) if path else []:
            self.add_alias(path, alias)
        listed = commands_in(text, source.commands) if lists_commands and len(path) < source.depth else set()
        command.subcommands |= listed
        if path and lists_commands and len(path) == source.depth and commands_in(text, None):
            command.goes_deeper = True
        chosen = listed if source.only is None else set(source.only.split()) if not path else set()
        return {name for name in chosen if "/".join((*path, name)) not in ["help", *source.unread.split()]}

    def add_alias(self, path: tuple[str, ...], alias: list[str]) -> None:
        words = alias[1:] if alias[0] == self.name and len(alias) > 1 else [*path[:-1], *alias]
        for end, word in enumerate(words):
            if (above := self.found.get(tuple(words[:end]))) and above.subcommands:
                above.subcommands.add(word)

    def ask(self, program: Path, path: tuple[str, ...]) -> None:
        for name in sorted(set().union(*(self.take(path, text, True) for text in self.helps(program, path)))):
            self.ask(program, (*path, name))

    def read(self) -> None:
        source = self.source
        for program in self.shelf.programs(self.name, bool(source.debian), bool(source.conda)):
            self.ask(program, ())
        pages = [self.name] if source.manuals is None else source.manuals.split()
        for page in pages if source.debian else []:
            for text in self.shelf.manuals(page):
                self.take((), text, source.commands is not None)
            for path in [path for path in self.found if path]:
                for text in self.shelf.manuals("-".join((page, *path))):
                    self.take(path, text, False)
        own = self.found.setdefault((), Command()).options
        for page in sorted({self.name, *pages}) if "abbreviations" in source.traits.split() and source.debian else []:
            for binary in self.shelf.binaries(page):
                own |= hidden_options(binary, own)
        for borrower, lenders in source.borrows.items():
            for lender in lenders.split():
                for spelling, takes_value in self.found[(lender,)].options.items():
                    add(self.found[(borrower,)].options, spelling, takes_value)

    def rows(self) -> dict[str, str]:
        traits, root = self.source.traits.split(), self.found.get((), Command())
        if not (root.subcommands if self.source.depth else root.options):
            raise LookupError(f"neither the help nor a manual of {self.name} could be read")
        rows = {}
        for path, command in self.found.items():
            options = {} if "any-option" in traits else command.options
            words = {
                spelling + "=" * takes_value
                for spelling, takes_value in options.items()
                if not path or root.options.get(spelling) != takes_value
            }
            words |= command.subcommands | set(self.source.also.get("/".join(path) or ".", "").split())
            words -= {word.rstrip(";")[:-1] for word in words if "=" in word} | {
                word[:-1] for word in words if word.endswith(";")
            }
            if not path:
                words |= {f"+{trait}" for trait in traits}
            if (words or options) and not command.goes_deeper:
                rows["/".join((self.name, *path))] = " ".join(sorted(words))
        return rows


def table(folder: Path) -> Table:
    text = Path(__file__).with_name("programs.toml").read_text()
    sources = [Source(**entry) for entry in tomllib.loads(text)["program"]]
    debian = {name for source in sources for name in source.debian.split()}
    shelf = Shelf(folder.resolve(), debian, {source.conda for source in sources if source.conda})
    rows: dict[str, str] = {}
    for source in sources:
        for name in source.names.split():
            reader = Reader(shelf, source, name)
            reader.read()
            rows |= reader.rows()
    return Table("spellings", ABOUT, rows, wrapped=True)
