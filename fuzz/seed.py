#!/usr/bin/env python3
"""Fills fuzz/corpus/TARGET/ with starting inputs, made from corpus/, the rules' examples and the docs."""

import hashlib
import json
import random
import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# As in src/fuzzing/mod.rs.
SEPARATOR = "\n%%\n"
# Rules of one file look alike, and a large corpus makes the fuzzer slow to start.
RULES_PER_FILE = 6

MIXED_PLANS = 5000
# Places for one or two commands, in which a repair needs other brackets, quotes or line ends.
FRAMES = [
    "{0} && {1}",
    "{0} || {1}",
    "{0}; {1}",
    "{0} | {1}",
    "{0} & {1}",
    "{0}\n{1}",
    "{0} # note",
    "{0} &&\n  {1};",
    "! {0} >out 2>&1",
    "({0})",
    "{{ {0}; }} <in",
    "if {0}; then {1}; fi",
    "for x in a b; do {0}; done",
    "case $x in a) {0};; esac",
    "f() {{ {0}; }}; f",
    "x=$({0})",
    "echo `{0}`",
    "sudo {0}",
    "A=1 {0}",
    "bash -c '{0}'",
    'ssh host "{0}"',
    "eval {0}",
    "bash <<END\n{0}\nEND",
    "{0} <<END\ntext\nEND",
    "{0} \\\n  -v",
]

Steps = list[str]


def cases() -> Iterator[object]:
    for path in sorted((ROOT / "corpus/cases").glob("*.jsonl")):
        for line in path.read_text().splitlines():
            case = json.loads(line)
            yield case.get("input", case.get("steps"))
    for path in sorted((ROOT / "corpus/plans").glob("*.json")):
        yield json.loads(path.read_text())


def steps_of(plan: object) -> Steps:
    steps = plan.get("plan", plan.get("steps")) if isinstance(plan, dict) else plan
    if not isinstance(steps, list):
        return []
    commands = [step.get("command") if isinstance(step, dict) else step for step in steps]
    return [command for command in commands if isinstance(command, str)]


def rule_examples() -> Iterator[Steps]:
    for path in sorted((ROOT / "rules").rglob("*.toml")):
        rules = tomllib.loads(path.read_text()).get("rule", [])
        for rule in rules if path.parent.name == "analyses" else rules[:RULES_PER_FILE]:
            for example in rule.get("fires", [])[:2]:
                yield [example] if isinstance(example, str) else steps_of(example)


def rule_files() -> Iterator[str]:
    """One entry of a built-in file at a time, with the commands that it names."""
    for path in sorted((ROOT / "rules").glob("*.toml")):
        entries = re.split(r"(?m)^(?=\[\[(?:rule|program)\]\])", path.read_text())[1:]
        for entry in entries[:RULES_PER_FILE] + entries[-RULES_PER_FILE:]:
            parsed = tomllib.loads(entry)
            commands = [text for rule in parsed.get("rule", []) for text in rule.get("fires", [])]
            commands += [f"{program['name']} -f a b" for program in parsed.get("program", [])]
            yield entry.replace('\nid = "', '\nid = "my-') + SEPARATOR + "\n".join(map(str, commands))


def indented(text: str, margin: str) -> str:
    return "".join(f"{margin}{line}\n" for line in text.splitlines())


def as_yaml(steps: Steps) -> list[str]:
    return [
        "".join(f"- {step}\n" for step in steps),
        "steps:\n" + "".join(f"  - run: |\n{indented(step, '      ')}" for step in steps),
        "env: {A: b}\nplan:\n" + "".join(f"- command: &a {json.dumps(step)} # c\n  cwd: x\n" for step in steps),
    ]


def as_model_output(steps: Steps) -> list[str]:
    calls = [json.dumps({"name": "bash", "arguments": {"command": step}}) for step in steps]
    return [
        "<think>x</think>\n" + "".join(f"<tool_call>\n{call}\n</tool_call>\n" for call in calls),
        "".join(f"<function=bash>\n<parameter=command>\n{step}\n</parameter>\n</function>\n" for step in steps),
        "".join(f"Then:\n```bash\n{step}\n```\n" for step in steps),
        f"Here it is:\n```json\n{json.dumps({'plan': steps})}\n```\n",
    ]


def as_doc(steps: Steps) -> list[str]:
    script = "\n".join(steps)
    return [
        f"# Title\n\n```sh\n{script}\n```\n",
        "".join(f"1. Run `{step}`:\n\n   ```console\n{indented('$ ' + step, '   ')}   ok\n   ```\n" for step in steps),
        f"Title\n=====\n\n.. code-block:: bash\n\n{indented(script, '   ')}\nThen::\n\n  $ ls <name>\n",
        f"Run this:\n\n{indented(script, '    $ ')}",
    ]


def as_tasks(steps: Steps) -> list[str]:
    """A file that holds the steps, and a command that runs it."""
    script, line = "\n".join(steps), " && ".join(steps)
    scripts = {"prea": steps[0], "a": f"npm run b -- {steps[-1]}", "b": line, "c": "run-s a b"}
    config = "current-context: a\ncontexts:\n- name: a\n  context: {namespace: b}\n"
    forms = [
        (json.dumps({"scripts": scripts, "workspaces": ["p/*"]}), "npm run a; yarn c; npm -w p run b"),
        (
            f"V ?= x\n.PHONY: a\na: b $(V)\n{indented(script, chr(9))}b:\n\t@echo $(V) $@\n%.o: %.c\n\t-$(MAKE) a\n",
            "make a V=1",
        ),
        (f'v := "x"\na p="1": b\n{indented(script, "  ")}b:\n  @echo {{{{v}}}}\n', "just a 2"),
        (f"[alias]\n\ta = {json.dumps('!' + line)}\n\tb = reset --hard\n", "git a x; git b"),
        (f"#!/bin/sh\ncase $1 in a) {line};; esac\n", "./x.sh a"),
        (f"import os\nos.system({json.dumps(line)})\n", "python3 x.py"),
        (config, f"kubectl delete pod a; {line}"),
    ]
    return [file + SEPARATOR + command for file, command in forms]


def as_shell_report(steps: Steps) -> str:
    """What src/proxy/shell/session/report.sh prints."""
    first = shlex.quote(steps[0])
    sections = {
        "flags hBe": "",
        "options": "set +o errexit\nset -o pipefail",
        "aliases": f"alias a={first}",
        "declarations": f'declare -x V={first}\ndeclare -a L=([0]="/" [1]=$\'a\\n\\377\')\ndeclare -A M=([k]="v" )',
        "traps": f"trap -- {first} SIGINT",
        "function -f f": f"f () \n{{ \n    {steps[-1]}\n}}",
        "limit n": "1024\n4096",
        "argument": "x",
        "end": "",
    }
    return "".join(f"\nT {name}\n{body}\n" for name, body in sections.items()) + SEPARATOR + 'a; f "${L[@]}" $V $1'


def as_records(steps: Steps) -> list[str]:
    finding = {"rule": "a", "severity": "error", "fixed": None}
    record = {"schema": 1, "time": "2026-01-01T00:00:00Z", "mode": "hook", "verdict": "ask", "original": steps}
    step = {"cwd": "/srv", "host": "a", "env": {"A": "b"}}
    answer = (
        "== planlint facts\n== os-release\nID=debian\nVERSION_ID=12\n== uid\n0\n== sudo\nmissing\n== programs\nls\n"
        "apt-get\nservice\n== services\nssh.service x\n== apt\nPackage: jq\nProvides: awk, b (= 1)\n== end\n"
    )
    return [
        json.dumps({**record, "findings": [finding], "steps": [step]}) + "\n",
        answer + SEPARATOR + "\n".join(steps),
    ]


def mixed(plans: list[Steps]) -> Iterator[Steps]:
    """Plans with commands of other plans, inside shell syntax: what changing bytes would seldom give."""
    chance = random.Random(0)
    commands = [command for steps in plans for command in steps]
    for _ in range(MIXED_PLANS):
        steps = list(chance.choice(plans))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(steps))
            if chance.random() < 0.3:
                steps.insert(at, chance.choice(commands))
            else:
                pair = [steps[at], chance.choice([*steps, chance.choice(commands)])]
                steps[at] = chance.choice(FRAMES).format(*pair)
        yield steps


def seeds() -> Iterator[tuple[str, str]]:
    plans = list(cases())
    for plan in plans:
        yield ("model", plan) if isinstance(plan, str) else ("json", json.dumps(plan, indent=1))
    examples = [steps for steps in [*map(steps_of, plans), *rule_examples()] if steps]
    for index, steps in enumerate([*examples, *mixed(examples)]):
        yield "parser", "\n".join(steps)
        yield "json", json.dumps({"plan": [{"command": step} for step in steps]}, indent=index % 2 or None)
        yield "script", "\n".join(steps) + "\n"
        yield "fixer", SEPARATOR.join(steps)
        for target, forms in [("yaml", as_yaml(steps)), ("model", as_model_output(steps)), ("docs", as_doc(steps))]:
            yield target, forms[index % len(forms)]
        if index % 3 == 0:
            yield "captured", as_shell_report(steps)
            yield "mcp", json.dumps({"params": {"id": steps}, "id": steps[0] if index % 2 else index})
            for target, forms in [("tasks", as_tasks(steps)), ("records", as_records(steps))]:
                yield target, forms[index // 3 % len(forms)]
    yield from (("rules", text) for text in rule_files())
    for name in ("dockerfile", "workflow", "makefile", "justfile"):
        files = tomllib.loads((ROOT / f"tests/e2e/docs/cases/{name}.toml").read_text())
        yield from (("build_files", case["doc"]) for case in files.values())
    for path in sorted((ROOT / "docs").glob("*.md")):
        yield from (("docs", section[:2000]) for section in path.read_text().split("\n## ")[:8])


def write(target: str, data: bytes) -> None:
    folder = ROOT / "fuzz/corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)


def main() -> None:
    chance = random.Random(0)
    for target, text in seeds():
        # The first byte picks the settings. 7 leaves them all at their defaults.
        settings = chance.randrange(256) if chance.random() < 0.5 else 7
        write(target, bytes([settings]) + (text.replace("\n", "\r\n") if chance.random() < 0.05 else text).encode())
    for path in (ROOT / "corpus/regressions").glob("*/*"):
        write(path.parent.name, path.read_bytes())


if __name__ == "__main__":
    main()
