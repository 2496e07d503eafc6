"""Turns Debian 12 and 13 into the tables that planlint searches."""

from collections import Counter
from collections.abc import Callable, Iterable

from archive import Release
from table import Table

PRIORITIES = ["required", "important", "standard"]
# Names that only packaging tools write. They are most of the virtual names, and planlint never judges them.
MACHINE_MADE = ("librust-", "libghc-")
# Sections whose packages no server plan installs for the commands that their dependencies have.
LIBRARY_SECTIONS = {"debug", "doc", "fonts", "haskell", "introspection", "libdevel", "libs", "localization", "rust"}
# These sections also hold the likes of `golang` and `ruby-full`, so their libraries are told by name.
LANGUAGE_SECTIONS = {"gnu-r", "golang", "javascript", "ocaml", "perl", "python", "ruby"}
LIBRARY_NAMES = ("golang-git", "lib", "r-bioc-", "r-cran-")
DESKTOP_SECTIONS = {"education", "games", "gnome", "gnustep", "hamradio", "kde", "science", "sound", "x11", "xfce"}


def ranking(release: Release) -> Callable[[str], tuple[int, int, int, str]]:
    """Orders rival packages: by priority, then by how many others name them as their first choice."""
    wanted = Counter(
        choices[0] for package in release.packages.values() for choices in package.depends + package.recommends
    )

    def rank(name: str) -> tuple[int, int, int, str]:
        priority = release.packages[name].priority
        return (
            PRIORITIES.index(priority) if priority in PRIORITIES else len(PRIORITIES),
            -wanted[name],
            len(name),
            name,
        )

    return rank


def needs(release: Release, name: str, recommended: bool) -> list[str]:
    """What apt installs directly with a package when none of the alternatives is there yet."""
    package = release.packages[name]
    firsts = (choices[0] for choices in package.depends + (package.recommends if recommended else []))
    return [
        real
        for first in firsts
        for real in ([first] if first in release.packages else release.providers.get(first, [])[:1])
    ]


def closure(start: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(start)
    waiting = list(found)
    while waiting:
        new = set(following(waiting.pop())) - found
        found |= new
        waiting += new
    return found


def core(release: Release) -> set[str]:
    return {name for name, package in release.packages.items() if package.essential or package.priority == "required"}


def standard(release: Release) -> set[str]:
    chosen = core(release) | {name for name, package in release.packages.items() if package.priority in PRIORITIES}
    return closure(chosen, lambda name: needs(release, name, recommended=False))


def installable(release: Release) -> set[str]:
    """apt takes a virtual name as it is when only one package provides it."""
    names = set(release.packages) | {name for name, providers in release.providers.items() if len(providers) == 1}
    return {name for name in names if not name.startswith(MACHINE_MADE)}


def names(old: Release, new: Release) -> Table:
    in_old, in_new = installable(old), installable(new)
    rows = dict.fromkeys(in_old, "12") | dict.fromkeys(in_new, "13") | dict.fromkeys(in_old & in_new, "")
    about = "A name that apt installs, then its release if only one of 12 and 13 has it."
    return Table("debian-packages", about, rows, packed=True)


def virtual(old: Release, new: Release) -> Table:
    rows = {}
    for release in (new, old):
        rank = ranking(release)
        for name, providers in release.providers.items():
            if len(providers) > 1 and name not in release.packages and not name.startswith(MACHINE_MADE):
                rows[name] = " ".join(sorted(providers, key=rank)[:4])
    about = "A name with several providers, then up to four of them, the most used first."
    return Table("debian-virtual", about, rows, packed=True)


def commands(release: Release) -> Table:
    rank = ranking(release)
    rows = {command: " ".join(sorted(owners, key=rank)) for command, owners in release.owners.items()}
    about = "A command, then the packages of Debian 12 that ship it, the most used first."
    return Table("debian-commands", about, rows, packed=True)


def base(old: Release, new: Release) -> Table:
    rows = dict.fromkeys(standard(old), "standard") | dict.fromkeys(core(old) & core(new), "core")
    about = "A package, then `core` if it is Essential or required in 12 and 13, or `standard` if 12 has it by default."
    return Table("debian-base", about, rows)


def brought(release: Release) -> Table:
    desktop = {name for name, package in release.packages.items() if package.section in DESKTOP_SECTIONS}
    skipped = standard(release) | desktop
    with_commands = set().union(*release.owners.values())
    direct = {name: set(needs(release, name, recommended=True)) - skipped for name in release.packages}
    rows = {}
    for name, package in release.packages.items():
        is_library = package.section in LIBRARY_SECTIONS or (
            package.section in LANGUAGE_SECTIONS and name.startswith(LIBRARY_NAMES)
        )
        if name not in desktop and (name in with_commands or not is_library):
            reached = closure(direct[name], lambda other: () if other in with_commands else direct[other])
            if nearest := reached & with_commands - {name}:
                rows[name] = " ".join(sorted(nearest))
    about = "A package, then the nearest packages with commands that it depends on or recommends in Debian 12."
    return Table("debian-brings", about, rows, packed=True)


def tables(old: Release, new: Release) -> list[Table]:
    return [names(old, new), virtual(old, new), commands(old), base(old, new), brought(old)]
