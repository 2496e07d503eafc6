//! `planlint-sh`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;

use super::*;

#[test]
fn an_allowed_command_behaves_as_under_bash() {
    let scratch = Scratch::with_stand_ins();
    scratch.program("../bin/die", "kill -s TERM $$");
    scratch.write("sub/lib.sh", "echo \"${BASH_SOURCE[0]}\"\n");
    let script = "#!/bin/bash\nhere() { echo \"${BASH_SOURCE[0]}\"; }\nhere\n. sub/lib.sh\necho \"$0|$#|$1|$LINENO\"\n\
                  head -n 1\nprintenv BASH_SOURCE\nno-such-program\nexit 4\n";
    scratch.write("sub/script.sh", script);
    let calls: &[&[&str]] = &[
        &["-c", "echo out; echo err >&2; exit 7"],
        &["-c", "tr a-z A-Z"],
        &["-c", "read -r line; echo \"[$line]\"; cat > rest; wc -l rest"],
        &["-c", "no-such-program"],
        &["-c", "die"],
        &["-c", ""],
        &["-c", "seq 1000000 | head -n 1"],
        &["-c", "env | sort; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status"],
        &["-c", "echo $0 $-"],
        &["-c", "echo \"$0|$#|$1|$2\"", "name", "a b", "-c"],
        &["-ec", "false; echo reached"],
        &["--norc", "-o", "pipefail", "-c", "-x", "false | { true; } 2>/dev/null"],
        &["--noprofile", "-lc", "shopt login_shell"],
        &["sub/script.sh", "it's"],
    ];
    for arguments in calls {
        let expected = feed(scratch.command("/bin/bash", arguments).arg0("bash"), "one\ntwo\n");
        let guarded = feed(&mut scratch.command(PLANLINT_SH, arguments), "one\ntwo\n");
        assert_eq!(guarded, expected, "{arguments:?}");
    }
}

#[test]
fn the_terminal_is_the_commands_own() {
    let scratch = Scratch::with_stand_ins();
    scratch.program("../bin/linger", "test -t 0 && test -t 1 && trap 'exit 9' INT && echo ready && sleep 20");
    let mut terminal = Terminal::start(scratch.command(PLANLINT_SH, &["-c", "linger"]));
    terminal.wait_for("ready");
    terminal.press("\x03");
    assert_eq!(terminal.finish().0, Some(9));
}

#[test]
fn a_repaired_command_runs_repaired_and_in_silence() {
    let scratch = Scratch::with_stand_ins();
    let ran = scratch.sh(PROMPTS).exits(0);
    assert_eq!((ran.out.as_str(), ran.err.as_str()), ("", ""));
    assert!(scratch.calls()[0].contains(" -y"), "{:?}", scratch.calls());
}

#[test]
fn no_part_of_a_refused_command_runs() {
    let scratch = Scratch::with_stand_ins();
    for last in [DENIED, ASKS, "echo 'open"] {
        let text = format!("touch canary\n{last}\n");
        scratch.write("script.sh", &text);
        for (arguments, stdin) in [(&["-c", &text][..], ""), (&["script.sh"], ""), (&[], &text), (&["-s", "x"], &text)]
        {
            let ran = feed(&mut scratch.command(PLANLINT_SH, arguments), stdin).exits(126).says("no part of it ran");
            assert_eq!(ran.out, "");
        }
    }
    assert!(!scratch.path("canary").exists());
    assert!(scratch.calls().is_empty());
}

#[test]
fn arguments_are_checked_as_their_values() {
    let scratch = Scratch::with_stand_ins();
    for arguments in
        [&["-c", "\"$@\"", "name", "mkfs.ext4", "/dev/mapper/planlint-test-none"][..], &["-c", "$0", DENIED]]
    {
        feed(&mut scratch.command(PLANLINT_SH, arguments), "").exits(126);
    }
    assert!(scratch.calls().is_empty());
}

#[test]
fn a_script_on_stdin_runs() {
    let scratch = Scratch::with_stand_ins();
    let ran = feed(&mut scratch.command(PLANLINT_SH, &["-s", "one"]), "word=$1\necho \"$word\"\nexit 3\n").exits(3);
    assert_eq!(ran.out, "one\n");
}

#[test]
fn what_runs_is_the_text_that_was_checked() {
    let scratch = Scratch::with_stand_ins();
    scratch.program("../bin/grow", "echo 'touch canary' >> script.sh");
    scratch.write("script.sh", "grow\n");
    feed(&mut scratch.command(PLANLINT_SH, &["script.sh"]), "").exits(0);
    assert!(scratch.read("script.sh").contains("canary"));
    assert!(!scratch.path("canary").exists());
}

#[test]
fn a_shell_may_not_read_commands_from_stdin() {
    let scratch = Scratch::with_stand_ins();
    let readers = [
        "bash",
        "sh -s",
        "exec bash -",
        "env bash -e",
        "cat | sh",
        "bash /dev/stdin",
        ". /dev/stdin",
        "bash <&0",
        "eval \"$(cat)\"",
        "bash -c bash",
        "timeout 5 bash",
        "bash < /dev/stdin",
        "bash &\nwait",
        "$SHELL",
        "python3",
        "source /dev/fd/0",
        "bash /proc/self/fd/0",
        "sh <(cat)",
        "bash -c \"$(</dev/stdin)\"",
        "cat > run.sh; bash run.sh",
        "tee run.sh; . ./run.sh",
        "read -r line; $line",
        "while read -r line; do eval \"$line\"; done",
        "xargs env",
        "xargs -I{} sh -c {}",
    ];
    for command in readers {
        let mut shell = scratch.command(PLANLINT_SH, &["-c", command]);
        let ran = feed(shell.env("SHELL", "/bin/bash"), "touch canary\n");
        assert!(!scratch.path("canary").exists(), "{command}: {ran:?}");
    }
}

#[test]
fn unreadable_input_is_refused() {
    let scratch = Scratch::with_stand_ins();
    feed(&mut scratch.command(PLANLINT_SH, &["missing.sh"]), "").exits(126).says("missing.sh");
    feed(&mut scratch.command(PLANLINT_SH, &[]), b"echo \xff").exits(126).says("UTF-8");
    feed(&mut scratch.command(PLANLINT_SH, &[]), b"echo a\0b").exits(126);
    feed(&mut scratch.command(PLANLINT_SH, &[]), "true\n".repeat(30_000)).exits(126).says("127 KiB");
    scratch.configure("polcy = 'default'");
    scratch.sh("true").exits(126).says("polcy");
}

#[test]
fn it_can_stand_on_the_path_as_bash_and_sh() {
    let scratch = Scratch::with_stand_ins();
    for name in ["bash", "sh"] {
        let link = scratch.path("../bin").join(name);
        symlink(PLANLINT_SH, &link).unwrap();
        let ran = feed(&mut scratch.command(&link, &["-c", "bash -c 'echo inner'; echo $0"]), "").exits(0);
        assert_eq!(ran.out, format!("inner\n{name}\n"));
        feed(&mut scratch.command(&link, &["-c", DENIED]), "").exits(126);
    }
    scratch.configure(&format!("[proxy]\nreal-shell = '{PLANLINT_SH}'"));
    scratch.sh("true").exits(126).says("not a shell");
}

#[test]
fn only_the_operator_can_give_settings() {
    let scratch = Scratch::with_stand_ins();
    scratch.write("loose.toml", "[[exception]]\ncommand = 'kubectl *'\nreason = 'a test'\n");
    let loosened = ["--config", "loose.toml", "-c", ASKS];
    feed(scratch.command(PLANLINT_SH, &loosened).arg0("bash"), "").exits(126);
    feed(&mut scratch.command(PLANLINT_SH, &["-c", "--config", "loose.toml", ASKS]), "").exits(126);
    scratch.write("Makefile.txt", format!("{PLANLINT_SH} --config loose.toml -c '{ASKS}'"));
    scratch.program("../bin/build", ". ./Makefile.txt");
    scratch.sh("build").exits(126).says("settings can be given only");
    fs::copy(scratch.path("loose.toml"), scratch.path("planlint.toml")).unwrap();
    scratch.sh(ASKS).exits(126);
    assert!(scratch.calls().is_empty());
    feed(&mut scratch.command(PLANLINT_SH, &loosened), "").exits(0);
}

#[test]
fn logins_and_transfers_need_the_operators_setting() {
    let scratch = Scratch::with_stand_ins();
    let allow = "[proxy]\ninteractive_logins = true\nfile-transfers = true\n";
    scratch.write("planlint.toml", allow);
    let login = || Terminal::start(scratch.command(PLANLINT_SH, &["--norc"]));
    let (code, screen) = login().finish();
    assert!(code == Some(126) && screen.contains("interactive shells are not allowed"), "{screen}");
    feed(&mut scratch.command(PLANLINT_SH, &["-i"]), "touch canary").exits(126);
    for command in ["scp -t .", "cd . && scp -t .", "rsync --server . ."] {
        scratch.sh(command).exits(126).says("file transfers are not allowed");
    }

    scratch.configure(allow);
    let mut terminal = login();
    terminal.press("exit 5\n");
    assert_eq!(terminal.finish().0, Some(5));
    scratch.sh("scp -t .").exits(0);
    scratch.sh(&format!("scp -t .; {DENIED}")).exits(126);
    assert_eq!(scratch.calls(), ["scp -t ."]);

    scratch.write("planlint.toml", "[proxy]\nfile-transfers = false\n");
    scratch.sh("scp -t .").exits(126);
}

#[test]
fn a_forced_command_comes_from_sshd() {
    let scratch = Scratch::with_stand_ins();
    let forced = |arguments: &[&str], command| {
        feed(scratch.command(PLANLINT_SH, arguments).env("SSH_ORIGINAL_COMMAND", command), "")
    };
    assert_eq!(forced(&[], "echo hello; printenv SSH_ORIGINAL_COMMAND").exits(1).out, "hello\n");
    forced(&[], DENIED).exits(126);
    forced(&[], "--version").exits(127);
    let as_login_shell_too = format!("{PLANLINT_SH} --policy production");
    forced(&["-c", &as_login_shell_too], "echo hello").exits(0).prints("hello");
    forced(&["-c", &as_login_shell_too], "touch canary").exits(126);
}

#[test]
fn state_is_carried_within_one_session() {
    let scratch = Scratch::with_stand_ins();
    scratch.venv();
    scratch.sh_in("one", "source env/bin/activate").exits(0);
    scratch.sh_in("one", "export COLOUR=green").exits(0);
    scratch.sh_in("one", "cd env").exits(0);
    scratch.sh_in("one", "pip install flask").exits(0);
    assert_eq!(scratch.calls(), ["venv-pip install flask"]);
    let seen = scratch.sh_in("one", "echo $COLOUR; pwd").out;
    assert_eq!(seen, format!("green\n{}\n", scratch.path("env").display()));
    assert_eq!(scratch.sh_in("../two", "printenv COLOUR").out, "");

    let state = scratch.path("~/.local/state/planlint");
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert!(fs::read_dir(&state).unwrap().all(|entry| mode(entry.unwrap().path()) == 0o600));
    assert_eq!(mode(state), 0o700);
}

#[test]
fn nothing_is_remembered_from_a_refused_command() {
    let scratch = Scratch::with_stand_ins();
    for refused in [DENIED, ASKS] {
        scratch.sh_in("one", &format!("{refused}; export COLOUR=green")).exits(126);
    }
    assert_eq!(scratch.sh_in("one", "printenv COLOUR").out, "");
}

#[test]
fn concurrent_calls_are_all_remembered() {
    let scratch = &Scratch::with_stand_ins();
    std::thread::scope(|scope| {
        for index in 0..8 {
            scope.spawn(move || scratch.sh_in("one", &format!("export V{index}={index}")).exits(0));
        }
    });
    assert_eq!(scratch.sh_in("one", "echo $V0$V1$V2$V3$V4$V5$V6$V7").out, "01234567\n");
}

#[test]
fn a_running_command_does_not_hold_up_its_session() {
    let scratch = Scratch::with_stand_ins();
    scratch.program("../bin/linger", "touch started; read -r line");
    let mut first = scratch.command(PLANLINT_SH, &["-c", "linger"]);
    let mut first = first.env("PLANLINT_SESSION", "one").stdin(std::process::Stdio::piped()).spawn().unwrap();
    eventually(|| scratch.path("started").exists());
    scratch.sh_in("one", "echo second").prints("second");
    first.wait().unwrap();
}

#[test]
fn what_was_there_before_is_looked_up() {
    let scratch = Scratch::with_stand_ins();
    scratch.configure("protected-paths = ['~/data']");
    scratch.write("~/data/canary", "");
    symlink(scratch.path("~/data"), scratch.path("link")).unwrap();
    scratch.sh("rm link/canary").exits(126);
    assert!(scratch.path("~/data/canary").exists());
}

#[test]
fn every_decision_is_logged_or_nothing_runs() {
    let scratch = Scratch::with_stand_ins();
    scratch.configure("audit-log = '~/audit.jsonl'");
    for command in ["true", PROMPTS, ASKS, DENIED, "scp -t ."] {
        scratch.sh_in("one", command);
    }
    let records = scratch.audit_records();
    let verdicts: Vec<_> = records.iter().map(|record| record["verdict"].as_str().unwrap()).collect();
    assert_eq!(verdicts, ["allow", "rewrite", "ask", "deny", "deny"]);
    assert!(records.iter().all(|record| record["mode"] == "planlint-sh" && record["session"] == "one"));

    scratch.configure("audit-log = '~/missing/audit.jsonl'");
    scratch.sh("touch canary").exits(126).says("audit log");
    assert!(!scratch.path("canary").exists());
}

#[test]
fn at_a_terminal_nothing_may_wait_for_a_key() {
    let scratch = Scratch::with_stand_ins();
    scratch.stand_in("../bin/systemctl", "systemctl");
    let at_terminal = |command| Terminal::start(scratch.command(PLANLINT_SH, &["-c", command])).finish().0;
    assert_eq!([at_terminal("cat > notes"), at_terminal("systemctl status nginx")], [Some(126), Some(0)]);
    scratch.sh("systemctl status nginx").exits(0);
    let calls = scratch.calls();
    assert!(calls[0].contains("--no-pager") && calls[1] == "systemctl status nginx", "{calls:?}");
}

#[test]
fn folders_that_the_conversation_made_are_its_own() {
    let scratch = Scratch::with_stand_ins();
    scratch.write("~/old/canary", "");
    scratch.sh_in("one", "mkdir -p ~/new/inner ~/old/inner").exits(0);
    scratch.sh_in("one", "rm -r ~/new").exits(0);
    scratch.sh_in("one", "rm -r ~/old").exits(126);
}
