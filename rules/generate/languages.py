"""Asks bash, Python and Node.js what they have built in."""

import json
from collections import defaultdict
from pathlib import Path

from archive import output
from table import Table

# Runs on every Python 3. `sys.stdlib_module_names` starts with 3.10 and omits submodules, so the library is listed too.
LIST_MODULES = """
import json, os, pkgutil, sys
def walk(folders, prefix):
    for finder, name, is_package in pkgutil.iter_modules(folders):
        if not name.startswith(("_", "xx")) and name not in ("test", "tests"):
            yield prefix + name
            if is_package and name not in ("encodings", "idlelib", "lib2to3", "turtledemo"):
                yield from walk([os.path.join(finder.path, name)], prefix + name + ".")
names = {"os.path", *walk(sys.path[1:], ""), *sys.builtin_module_names, *getattr(sys, "stdlib_module_names", ())}
print(json.dumps([sys.version_info[1], [name for name in names if not name.startswith(("_", "xx"))]]))
"""


def bash_builtins() -> Table:
    words = output("bash", "-c", "compgen -b").split()
    return Table("bash-builtins", "A builtin of bash.", {word: "" for word in words if word.isalpha()})


def python_modules(installations: Path) -> Table:
    minors: dict[str, set[int]] = defaultdict(set)
    for python in sorted(installations.glob("3.*/bin/python3")):
        minor, modules = json.loads(output(str(python), "-E", "-S", "-c", LIST_MODULES))
        for module in modules:
            minors[module.lower()].add(minor)
    if not minors:
        raise LookupError(f"{installations} holds no 3.*/bin/python3")
    read = set().union(*minors.values())
    rows = {module: "" if max(seen) == max(read) else str(max(seen)) for module, seen in minors.items()}
    about = f"A module of Python 3.{min(read)} to 3.{max(read)} in lower case, then N if 3.N was the last to have it."
    return Table("python-modules", about, rows)


def node_modules() -> Table:
    version, *modules = output("node", "-p", "[process.version, ...require('module').builtinModules].join(' ')").split()
    rows = {module: "" for module in modules if not module.startswith("_")}
    return Table("node-modules", f"A built-in module of Node.js {version}.", rows)
