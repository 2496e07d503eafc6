"""Finds options and subcommands in help or a manual. In doubt, a word counts as real and as taking a value."""

import re

# By spelling, whether it may take a value.
Options = dict[str, bool]

SPELLING = re.compile(r"(?:^|(?<=[\s,|\[{(/]))(--?(?:\[no-?\])?[A-Za-z0-9?@#][\w.-]*(?:\[[a-z-]+\])?)", re.ASCII)
BRACKETED = re.compile(r"(?<=[\[{|]) ?(--?[A-Za-z0-9][\w-]*)( ?[^\s\]|}])?")
MENTIONED = re.compile(r"(?<![\w-])--[a-z][a-z0-9]*(?:-[a-z0-9]+)*")
HEADING = re.compile(r"[A-Za-z ()/&-]*commands(?: are| \(.*\))?:?", re.IGNORECASE)
ENTRY = re.compile(r"\s{1,4}([a-z][\w-]*(?:, [a-z][\w-]*)*)[*:]?(?:\s|$)")
NAME = re.compile(r"[a-z][a-z0-9_-]*")


def add(options: Options, spelling: str, takes_value: bool) -> None:
    options[spelling] = options.get(spelling, False) or takes_value


def variants(written: str) -> list[str]:
    """`--[no-]color` and `--col[or]` each stand for two spellings."""
    return [re.sub(r"\[(.*?)\]", inner, written).rstrip(".") for inner in ("", r"\1")]


def options_in(text: str, whole_words: bool) -> Options:
    """`whole_words` says that `-name` is one option, and not four."""
    found: Options = {}
    for line in map(str.strip, text.splitlines()):
        if line.startswith("-"):
            # Two spaces part the spellings from their description, unless another spelling follows.
            head = re.split(r"\t|\s{2,}(?![\s-])", line)[0]
            # kubectl shows a flag with its default, as `--all=false:`.
            takes_value = bool(SPELLING.sub("", re.sub(r"=(true|false):.*", "", head)).strip(" ,|:"))
            for written in SPELLING.findall(head):
                for spelling in variants(written):
                    add(found, spelling, takes_value)
                    if not whole_words and re.fullmatch(r"-[A-Za-z]\w+", spelling) and line.startswith(spelling):
                        add(found, spelling[:2], True)
        for spelling, value in BRACKETED.findall(line):
            is_cluster = not whole_words and not spelling.startswith("--") and not value
            for one in [f"-{letter}" for letter in spelling[1:] if letter != "-"] if is_cluster else [spelling]:
                add(found, one, bool(value))
    return {spelling: value for spelling, value in found.items() if spelling.strip("-")}


def mentions_in(text: str) -> list[str]:
    """Long options that stand anywhere in the text. Some are explained only in passing."""
    return MENTIONED.findall(text)


def commands_in(text: str, pattern: str | None) -> set[str]:
    if pattern is not None:
        groups = (group for match in re.finditer(pattern, text, re.MULTILINE) for group in match.groups() if group)
        return {name for group in groups for name in NAME.findall(group)}
    found: set[str] = set()
    is_listing = False
    for line in text.splitlines():
        if line[:1].strip():
            is_listing = bool(HEADING.fullmatch(line.strip()))
        elif is_listing and (entry := ENTRY.match(line)):
            found.update(entry[1].split(", "))
    return found


def aliases_in(text: str) -> list[list[str]]:
    """The other names of the command whose help this is, each as its words."""
    section = re.search(r"^aliases:?\n((?:.+\n)+)", text, re.IGNORECASE | re.MULTILINE)
    return [alias.split() for alias in re.split(r"[,\n]", section[1]) if alias.strip()] if section else []
