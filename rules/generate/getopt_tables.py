"""Reads the tables that a C program hands to `getopt_long`. They also hold the options that no help mentions."""

import re
import struct
from collections.abc import Iterator

from help_text import Options

ELF_64 = b"\x7fELF\x02\x01"
RELOCATIONS, NO_BITS, RELATIVE = 4, 8, 8
OPTION_BYTES = 32
LONG_NAME = re.compile(rb"[a-z][a-z0-9-]+(?=\0)")
LETTERS = re.compile(rb"(?<=\0)[-+:]{0,2}((?:[A-Za-z0-9?@]:{0,2}){3,})(?=\0)")


def long_tables(binary: bytes) -> Iterator[Options]:
    """Each run of `struct option`: a pointer to a name, then 0, 1 or 2 for its value."""
    (start,), (size, count) = struct.unpack_from("<Q", binary, 0x28), struct.unpack_from("<HH", binary, 0x3A)
    sections = [struct.unpack_from("<4xI8xQQQ", binary, start + size * number) for number in range(count)]

    def offset(address: int) -> int:
        loaded = (section for section in sections if section[0] != NO_BITS and section[1])
        return next((at + address - base for _, base, at, length in loaded if 0 <= address - base < length), 0)

    pointers = {
        place: target
        for kind, _, at, length in sections
        if kind == RELOCATIONS
        for place, info, target in struct.iter_unpack("<QQQ", binary[at : at + length])
        if info == RELATIVE
    }
    entries = {}
    for place, target in pointers.items():
        name, (value,) = LONG_NAME.match(binary, offset(target)), struct.unpack_from("<Q", binary, offset(place) + 8)
        if name and value <= 2 and place + 8 not in pointers:
            entries[place] = (f"--{name[0].decode()}", value > 0)
    for first in (place for place in entries if place - OPTION_BYTES not in entries):
        end = first
        while end in entries:
            end += OPTION_BYTES
        yield dict(entries[place] for place in range(first, end, OPTION_BYTES))


def short_tables(binary: bytes) -> Iterator[Options]:
    """Each string such as `ab:c`, in which no letter comes twice and that is not simply a word."""
    for text in LETTERS.findall(binary):
        letters = re.findall(r"(\w)(:*)", text.decode())
        is_word = b":" not in text and text.islower()
        if len(dict(letters)) == len(letters) and not is_word:
            yield {f"-{letter}": bool(colons) for letter, colons in letters}


def hidden_options(binary: bytes, known: Options) -> Options:
    """From the tables that are mostly `known` options, since other data can look the same."""
    found: Options = {}
    if binary.startswith(ELF_64):
        shorts = sum(len(spelling) == 2 for spelling in known)
        for table in long_tables(binary):
            found |= table if 2 * len(table.keys() & known.keys()) > len(table) else {}
        for table in short_tables(binary):
            found |= table if 2 * len(table.keys() & known.keys()) > max(len(table), shorts) else {}
    return {spelling: value for spelling, value in found.items() if spelling not in known}
