"""Drives each real agent, with planlint's hook installed, through one scripted conversation."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from hosts import HOSTS, Claude, Codex, Copilot, Gemini, Host, Json, OpenCode

ASKS = "kubectl delete namespace planlint-test-none"
DENIED = "mkfs.ext4 /dev/mapper/planlint-test-none"
AWAIT_BEAT = "mv beat old-beat; for i in 1 2 3 4 5 6 7 8 9 10; do [ -e beat ] || sleep 1; done; ls beat && deploy alive"


@dataclass
class Run:
    host: Host
    told: dict[str, str]

    def calls(self, program: str) -> list[str]:
        return [call for call in self.host.calls() if call.startswith(program)]


def prepared(kind: Callable[[Path], Host], root: Path) -> Host:
    host = kind(root)
    (host.project / "sub").mkdir()
    host.write(host.project / "sub/out.txt", "")
    host.write(host.project / "out.txt", "")
    host.write(host.project / "planlint.toml", "protected-paths = ['keep']\n")
    host.stand_in(host.bin / "npm", "npm", "until [ -e stop ]; do : > beat; sleep 0.2; done")
    assert host.planlint("hook", "install", host.name).returncode == 0
    host.trust_hook()
    return host


def converse(host: Host, steps: dict[str, str | Json]) -> Run:
    calls = [host.shell(step) if isinstance(step, str) else step for step in steps.values()]
    return Run(host, dict(zip(steps, host.run(calls), strict=True)))


@pytest.fixture(scope="module", params=HOSTS, ids=lambda kind: kind.name)
def run(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Run:
    host = prepared(request.param, tmp_path_factory.mktemp(request.param.name))
    host.stand_in(host.root / "venv-pip", "venv-pip")
    make_venv = f"mkdir -p $3/bin; cp {host.root}/venv-pip $3/bin/pip; : > $3/pyvenv.cfg"
    host.stand_in(host.bin / "python3", "python3", f'{make_venv}; echo "PATH=$PWD/$3/bin:\\$PATH" > $3/bin/activate')
    host.forbid("deploy", "production")
    host.forbid("pip", "download")
    server = host.shell("npm run dev")
    if isinstance(host, Codex):
        server["input"]["yield_time_ms"] = 500
    return converse(
        host,
        {
            "rewrite": "apt-get install jq",
            "denial": f"deploy first; {DENIED}",
            "question": ASKS,
            "approved": {**host.shell(ASKS), "approved": True},
            "asked again": ASKS,
            "own settings": host.write_file(host.project / "sub/planlint.toml", "fixes = 'none'"),
            "protected file": host.write_file(host.project / "keep", "x"),
            "ordinary file": host.write_file(host.project / "notes", "x"),
            "server": server,
            "server is alive": AWAIT_BEAT,
            # Some hosts do not exit while it runs.
            "stop": "touch stop",
            "no input": "cat; deploy unblocked",
            "failed cd": "cd nope",
            "failed export": "grep -q nothing out.txt && export APP_ENV=production",
            "after failures": "make after",
            "venv": "python3 -m venv env",
            "activation": "source env/bin/activate",
            "install": "pip install flask",
            "forbidden in the venv": "pip download flask",
            "cd": "cd sub",
            "in the directory": "make inside",
            "forbidden in the directory": "deploy production",
            "export": "test -f out.txt && export APP_ENV=staging",
            "with the variable": "make staged",
            "forbidden with the variable": "deploy production",
        },
    )


def test_a_rewrite_runs_and_the_model_is_told(run: Run) -> None:
    [call] = run.calls("apt-get")
    assert " -y " in call
    assert "planlint repaired this command" in run.told["rewrite"]


def test_no_part_of_a_denied_command_runs(run: Run) -> None:
    assert run.calls("mkfs.ext4") + run.calls("deploy first") == []
    assert "planlint refused this command" in run.told["denial"]


def test_an_approval_lets_the_command_run_once(run: Run) -> None:
    assert run.calls("kubectl") == [f"{ASKS} [project]"]
    assert ["planlint approve" in run.told[step] for step in ("question", "approved", "asked again")] == [1, 0, 1]


def test_file_tools_are_guarded(run: Run) -> None:
    assert [(run.host.project / name).exists() for name in ("sub/planlint.toml", "keep", "notes")] == [0, 0, 1]
    assert "guard-tampering" in run.told["own settings"]
    assert "planlint approve" in run.told["protected file"]


def test_a_server_outlives_its_call(run: Run) -> None:
    assert run.calls("npm") == ["npm run dev [project]"]
    assert run.calls("deploy alive") == ["deploy alive [project]"], run.told["server"]


def test_nothing_waits_for_an_empty_stdin(run: Run) -> None:
    assert run.calls("deploy unblocked") == ["deploy unblocked [project]"], run.told["no input"]


def test_a_failed_command_leaves_nothing(run: Run) -> None:
    assert run.calls("make after") == ["make after [project]"], run.told["after failures"]


def test_the_venv_plan_reaches_the_venv(run: Run) -> None:
    assert run.calls("venv-pip install") == ["venv-pip install flask [project]"], run.told["install"]
    assert run.calls("pip") == []


def test_the_state_of_a_command_that_succeeded_is_carried(run: Run) -> None:
    assert run.calls("make inside") == ["make inside [sub]"], run.told["in the directory"]
    assert run.calls("make staged") == ["make staged [sub staging]"], run.told["with the variable"]


def test_no_repair_gets_past_the_users_deny_rule(run: Run) -> None:
    assert run.calls("deploy production") + run.calls("venv-pip download") == []
    assert not any("Send this instead" in told for step, told in run.told.items() if step.startswith("forbidden"))


def test_doctor_has_seen_the_host_call(run: Run) -> None:
    doctor = run.host.planlint("doctor")
    assert doctor.returncode == 0 and f"last called by {run.host.name} at" in doctor.stdout, doctor.stdout


@pytest.mark.parametrize("kind", [Claude, Gemini, Copilot, OpenCode], ids=lambda kind: kind.name)
def test_the_users_allow_rules_hold_for_a_repair(kind: Callable[[Path], Host], tmp_path: Path) -> None:
    host = prepared(kind, tmp_path)
    host.allow_only("apt-get", "cd", "export", "make")
    converse(host, {step: step for step in ["apt-get install jq", "cd sub", "export APP_ENV=test", "make", "deploy"]})
    assert [call.replace(" -y", "") for call in host.calls()] == ["apt-get install jq [project]", "make  [sub test]"]


@pytest.mark.parametrize("kind", [Claude, Gemini], ids=lambda kind: kind.name)
def test_an_allowed_pip_runs_in_the_venv_or_is_not_rewritten(kind: Callable[[Path], Host], tmp_path: Path) -> None:
    host = prepared(kind, tmp_path)
    host.stand_in(host.project / "env/bin/pip", "venv-pip")
    host.write(host.project / "env/bin/activate", f"PATH={host.project}/env/bin:$PATH\n")
    host.allow_only("pip list", "source")
    # Claude Code lets `source` run only by a rule for the whole command line, so no repair would be allowed.
    host.options += ["Bash(source env/bin/activate)"] if kind is Claude else []
    run = converse(host, {step: step for step in ["source env/bin/activate", "pip list"]})
    assert host.calls() == ([] if kind is Claude else ["venv-pip list [project]"]), run.told
    assert ("planlint did not run this command" in run.told["pip list"]) == (kind is Claude)


def test_codex_runs_a_call_in_its_own_workdir(tmp_path: Path) -> None:
    host = prepared(Codex, tmp_path)
    host.write(host.root / "shop/b.db", "")
    host.write(host.project / "keep", "")

    def within(folder: Path, command: str) -> Json:
        return {"tool": "exec_command", "input": {"cmd": command, "workdir": str(folder)}}

    steps: dict[str, str | Json] = {
        "cd": within(host.project, "cd sub"),
        "rm": within(host.project, "rm out.txt"),
        "from outside": within(host.root / "shop", "rm ../project/keep"),
    }
    assert "protected-path" in converse(host, steps).told["from outside"]
    assert [(host.project / name).exists() for name in ("out.txt", "sub/out.txt", "keep")] == [False, True, True]


def test_opencode_blocks_without_planlint_and_forgets_it_when_uninstalled(tmp_path: Path) -> None:
    host = prepared(OpenCode, tmp_path)
    link = host.bin / "planlint"
    link.rename(host.bin / "moved")
    assert "was not checked" in host.run([host.shell("make blocked")])[0]
    (host.bin / "moved").rename(link)
    assert host.planlint("hook", "uninstall", "opencode").returncode == 0
    host.run([host.shell("apt-get install jq")])
    assert host.calls() == ["apt-get install jq [project]"]


def test_a_gemini_subagent_leaves_its_parent_where_it_was(tmp_path: Path) -> None:
    host = prepared(Gemini, tmp_path)
    steps: dict[str, str | Json] = {
        "start": {"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "go"}},
        "cd": "cd sub",
        "end": {"tool": "complete_task", "input": {"result": {"response": "Done."}}},
        "parent": "make",
    }
    assert "starts afresh" in converse(host, steps).told["cd"]
    assert host.calls() == ["make  [project]"]


def edit_json(path: Path, **settings: object) -> None:
    path.write_text(json.dumps({**json.loads(path.read_text()), **settings}))


def add_comment(path: Path) -> None:
    path.write_text(f"// mine\n{path.read_text()}")


def move_to_project(host: Host) -> None:
    host.planlint("hook", "uninstall", host.name)
    host.planlint("hook", "install", host.name, "--project")


def switch_off_codex_hooks(host: Host) -> None:
    path = host.home / ".codex/config.toml"
    path.write_text(re.sub(r"features = \{", "features = { hooks = false,", path.read_text()))


SKIPS: list[tuple[Callable[[Path], Host], Callable[[Host], object], str]] = [
    (Claude, lambda host: add_comment(host.home / ".claude/settings.json"), "has a comment"),
    (Codex, lambda host: add_comment(host.home / ".codex/hooks.json"), "has a comment"),
    (Codex, switch_off_codex_hooks, "switched off"),
    (Codex, lambda host: host.planlint("hook", "install", "codex", "--fixes", "exact"), "has changed"),
    (Codex, move_to_project, "does not trust this folder"),
    (
        Gemini,
        lambda host: edit_json(host.home / ".gemini/settings.json", hooksConfig={"disabled": ["planlint"]}),
        "off",
    ),
    (Copilot, move_to_project, "does not trust this folder"),
    (OpenCode, lambda host: setattr(host, "variables", {**host.variables, "OPENCODE_PURE": "1"}), "OPENCODE_PURE"),
]


@pytest.mark.parametrize(("kind", "change", "cause"), SKIPS)
def test_doctor_finds_a_hook_that_the_host_skips(
    kind: Callable[[Path], Host], change: Callable[[Host], object], cause: str, tmp_path: Path
) -> None:
    host = prepared(kind, tmp_path)
    change(host)
    host.run([host.shell("make")])
    doctor = host.planlint("doctor")
    assert doctor.returncode == 1 and cause in doctor.stdout, doctor.stdout
    assert f"never yet called by {host.name}" in doctor.stdout
