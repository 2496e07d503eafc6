"""`import planlint`, as installed from the wheel."""

import asyncio
import importlib.metadata
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import planlint
import pytest
from conftest import ASKS, CHECKOUT, DENIED, audit_records, calls


def fake_checker(folder, body):
    path = folder / "fake"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_the_wheel_is_typed_and_needs_nothing():
    assert CHECKOUT not in Path(planlint.__file__).parents
    assert Path(planlint.__file__).with_name("py.typed").exists()
    assert all("extra ==" in requirement for requirement in importlib.metadata.requires("planlint"))


@pytest.mark.parametrize(
    "plan",
    [
        ["cd app", "make"],
        ("cd app", "make"),
        {"plan": [{"command": "cd app"}, {"command": "make"}]},
        'Here is the plan: {"plan": ["cd app", "make"]}',
    ],
)
def test_a_plan_of_any_form_gets_a_typed_report(plan):
    report = planlint.check(plan)
    assert (report.verdict, report.commands, bool(report)) == ("rewrite", ("(cd app && make)",), True)
    assert [(it.rule, it.fix.applied) for it in report.findings] == [("lost-directory", True)]
    assert report.steps[1].calls[0].argv == ("make",)
    assert "(cd app && make)" in report.feedback


@pytest.mark.parametrize(
    ("plan", "verdict"),
    [([ASKS], "ask"), ([DENIED], "deny"), ('{"plan": [', "invalid"), ("\ud800", "invalid"), (None, "invalid")],
)
def test_what_may_not_run_is_false_and_has_feedback(plan, verdict):
    report = planlint.check(plan)
    assert (report.verdict, bool(report), bool(report.feedback)) == (verdict, False, True)


def test_options_are_settings_and_mistakes_are_named(project):
    assert planlint.check(["touch a"], policy="production").verdict == "ask"
    with pytest.raises(TypeError, match="polcy"):
        planlint.check(["ls"], polcy="production")
    with pytest.raises(planlint.CheckerError, match="invalid value 'lax'"):
        planlint.check(["ls"], policy="lax")
    (project / "sub/planlint.toml").write_text("polcy = 1")
    with pytest.raises(planlint.CheckerError, match="polcy"):
        planlint.run("deploy", "sub")
    assert calls() == []


def test_a_session_carries_only_what_succeeded():
    with planlint.Session(local=False) as session:
        session.record(session.check(["cd nope"]), 1)
        assert session.check(["make"]).commands == ("make",)
        session.check_commands("cd other", preview=True)
        session.record(session.check(["grep -q x f && cd app"]), 0)
        assert session.check(["make"]).commands == ("(cd app && make)",)


def test_a_session_takes_approvals_and_logs_them():
    with planlint.Session(audit_log="audit.jsonl") as session:
        session.decline(session.check([f"{ASKS}; export A=1"]))
        report = session.check([f"{ASKS}; export B=2"])
        session.approve(report)
        session.record(report, 0)
        assert session.run('echo "a$A b$B"').stdout == "a b2\n"
        with pytest.raises(planlint.CheckerError, match="no report waits"):
            session.approve(report)
    assert [record.get("approved") for record in audit_records("audit.jsonl")][:4] == [None, False, None, True]


def test_run_repairs_refuses_and_asks():
    repaired = planlint.run("apt-get install jq")
    assert repaired and "planlint repaired" in repaired.text
    asked = []
    results = [
        planlint.run(f"deploy; {DENIED}", approve=lambda report: True),
        planlint.run(ASKS),
        planlint.run(ASKS, approve=lambda report: False),
        planlint.run(ASKS, approve=lambda report: asked.append(report.question) is None),
    ]
    assert [(result.ran, result.exit_code) for result in results] == [(False, 126)] * 3 + [(True, 0)]
    assert ["refused" in results[0].text, "approval" in results[1].text, "declined" in results[2].text] == [True] * 3
    assert ASKS in asked[0]
    with pytest.raises(TypeError, match="True or False"):
        planlint.run(ASKS, approve=lambda report: "no")
    assert calls() == ["apt-get install -y jq [project]", f"{ASKS} [project]"]


def test_run_knows_the_machine_and_stops_at_a_failure(project):
    (project / "wipe.sh").write_text(DENIED)
    assert not planlint.run("sh wipe.sh").ran
    result = planlint.run(["echo $A; echo oops >&2; exit 3", "deploy"], env={"A": "one"})
    assert (result.exit_code, result.stdout, result.stderr, calls()) == (3, "one\n", "oops\n", [])


def test_a_question_cannot_act_on_the_terminal():
    assert "\x1b" not in planlint.check([f"{ASKS} # \x1b[2K"]).question


def test_a_time_limit_ends_the_whole_command(project):
    result = planlint.run("echo started; (sleep 1; touch late) | sleep 20", timeout=0.3)
    assert (result.exit_code, result.stdout, result.outputs[0].timed_out) == (124, "started\n", True)
    time.sleep(1.2)
    assert not (project / "late").exists()


def test_long_output_keeps_both_ends():
    stdout = planlint.run("seq 1000000").stdout
    assert stdout.startswith("1\n") and stdout.endswith("\n1000000\n") and len(stdout) < 1_100_000


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        ("read line; echo crashed >&2; exit 9", planlint.CheckerError, "status 9(.|\n)*crashed"),
        ("exec sleep 20", planlint.CheckerTimeout, "0.5 seconds"),
        ("read line; echo '{}'; exec sleep 20", planlint.CheckerError, "not a report"),
    ],
)
def test_nothing_runs_without_a_verdict(tmp_path, body, error, words):
    with pytest.raises(error, match=words):
        planlint.run("deploy " + "x" * 100_000, program=fake_checker(tmp_path, body), check_timeout=0.5)
    assert calls() == []


def test_a_checker_starts_again_but_a_session_does_not_forget_in_silence(tmp_path):
    program = fake_checker(tmp_path, f'echo $$ > {tmp_path}/pid; exec planlint "$@"')
    for make in (planlint.Checker, planlint.Session):
        guard = make(program=program)
        assert guard.check(["ls"])
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        for _ in range(1 if make is planlint.Checker else 2):
            with pytest.raises(planlint.CheckerError, match="status -9"):
                guard.check(["ls"])
        if make is planlint.Session:
            guard.reset()
        assert guard.check(["ls"])


def test_each_thread_and_task_gets_its_own_answer():
    commands = [f"echo {number}" for number in range(200)]
    with ThreadPoolExecutor(16) as pool, planlint.Session() as session:
        assert [it.commands[0] for it in pool.map(lambda it: planlint.check([it]), commands)] == commands
        assert [f"echo {it.stdout.strip()}" for it in pool.map(session.run, commands[:40])] == commands[:40]

    async def gathered():
        return await asyncio.gather(*(planlint.acheck([command]) for command in commands))

    assert [report.commands[0] for report in asyncio.run(gathered())] == commands


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_leaves_its_parents_checker_alone():
    assert planlint.check(["ls"])
    child = os.fork()
    if child == 0:
        os._exit(0 if planlint.check(["id"]).commands == ("id",) else 1)
    assert (os.waitpid(child, 0)[1], planlint.check(["pwd"]).commands) == (0, ("pwd",))


def test_cancelling_ends_the_command_or_its_question(project):
    async def approve(report):
        await asyncio.sleep(0.05)
        return True

    async def never(report):
        await asyncio.sleep(60)

    async def main():
        with planlint.Session() as session:
            for call in (session.arun("sleep 1; deploy"), session.arun(ASKS, approve=never)):
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(call, 0.4)
            assert await asyncio.wait_for(session.arun(ASKS, approve=approve), 20)
            await asyncio.sleep(1)

    asyncio.run(main())
    assert calls() == [f"{ASKS} [project]"]


def test_the_benchmark_runs(project):
    (project / "commands").write_text("ls\ncd sub\n")
    result = planlint.run(f"{sys.executable} {CHECKOUT}/benches/python_check.py commands")
    assert result.stdout.count(" ms |\n") == 2, result.text


def test_the_manual_shows_real_output(project, capsys):
    page = (CHECKOUT / "docs/python.md").read_text()
    code, shown = (page.split(f"```{language}\n")[1].split("```")[0] for language in ("python", "text"))
    exec(code, {})
    assert capsys.readouterr().out.replace(str(project), "/srv/shop").strip() == shown.strip()
