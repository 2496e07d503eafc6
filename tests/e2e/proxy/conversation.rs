//! `planlint-sh` in a conversation, against one real shell.

use std::fs;
use std::os::unix::process::CommandExt;
use std::time::{Duration, SystemTime};

use super::*;

fn project() -> Scratch {
    let scratch = Scratch::with_stand_ins();
    for name in ["NAME", "app/NAME", "app/src/NAME", "lib/NAME"] {
        scratch.write(name, format!("{name}\n"));
    }
    scratch.write("setup.sh", "export STAGE=sourced\ngreet() { echo \"hi $1\"; }\ncd lib\n");
    std::os::unix::fs::symlink("app/src", scratch.path("link")).unwrap();
    scratch.program("../bin/probe", "echo \"$* ${STAGE-none} ${PWD##*/} $(umask) $(ulimit -n)\"");
    scratch
}

/// Steps are parted by ` ;; `. Each prints its status too.
#[track_caller]
fn assert_as_in_one(shell: &str, options: &[&str], name: &str, plan: &str) {
    let (one, guarded) = (project(), project());
    let steps = || plan.split(" ;; ");
    let script: String = steps().map(|step| format!("{step}\ns=$?; echo \"[$s]\"; (exit $s) && :\n")).collect();
    let wanted = feed(one.command(shell, &["-c", &script]).arg0(name), "").out;
    let called = if name == "sh" && options.is_empty() { name } else { "planlint-sh" };
    let runs: Vec<Ran> = steps()
        .map(|step| {
            let mut command = guarded.command(PLANLINT_SH, &[options, &["-c", step]].concat());
            feed(command.arg0(called).env("PLANLINT_SESSION", "one"), "")
        })
        .collect();
    assert!(runs.iter().all(|ran| !ran.err.contains("planlint")), "{plan}: {runs:#?}");
    let got: String = runs.iter().map(|ran| format!("{}[{}]\n", ran.out, ran.code())).collect();
    let general = |text: String, scratch: &Scratch| text.replace(scratch.path("").to_str().unwrap(), ".");
    assert_eq!(general(got, &guarded), general(wanted, &one), "{plan}: {runs:#?}");
}

const PORTABLE: &[&str] = &[
    "cd nope || cd app ;; cat NAME ;; cd src ;; cd - ;; cat NAME",
    "grep -q nothing NAME && export STAGE=prod ;; probe",
    "STAGE=$(cat NAME) ;; echo changed > NAME ;; probe \"$STAGE\" ;; export STAGE ;; probe ;; unset STAGE ;; probe",
    "text='it'\\''s \"a\"\n$(b) \\ `c`' ;; printf '%s\\n' \"$text\"",
    "umask 077 ;; ulimit -n 200 ;; probe",
    "set -f ;; echo * ;; set +f ;; echo N*",
    "set -- a 'b c' ;; shift ;; echo \"$#$1\"",
    "set -a ;; STAGE=all ;; probe ;; env | grep -c __plan",
    "x=$(exit 3) ;; echo $?",
    "cd link ;; pwd ;; cat ../NAME ;; cd .. ;; cat NAME",
    "cd app ;; mv ../app ../moved ;; cat NAME",
    "unset HOME ;; echo \"[${HOME-}]\" ;; STAGE=1 ;; echo $STAGE",
    "exec 3> log ;; echo one >&3 ;; echo two >&3 ;; exec 3>&- ;; cat log",
    "mkdir job.$$ ;; rmdir job.$$",
    "POD=$(kubectl get pods -o name; echo web) ;; kubectl logs \"$POD\" ;; cat ../calls",
    "sleep 30 >/dev/null 2>&1 & ;; job=$! ;; kill $job",
];

#[test]
fn commands_do_what_they_do_in_one_bash() {
    let plans = [
        "source setup.sh ;; greet you ;; probe",
        "pushd app ;; pushd src ;; dirs -l ;; popd ;; popd ;; cat NAME",
        "declare -A m=(['a ]']=$'x\\ny' [k]=) ;; m[z]=1 ;; a=([3]=x [7]=y) ;; declare -p a ;; echo \"${m['a ]']}${#m[@]}\"",
        "declare -i n=2 ;; n+=3 ;; declare -u up ;; up=x ;; readonly n ;; declare -p n up",
        "raw=$(printf '\\377\\001é') ;; printf %s \"$raw\" | od -An -tx1",
        "f() { cat <<EOF\n}\n$1\nEOF\n} ;; export -f f ;; bash -c 'f child' ;; unset -f f ;; type -t f",
        "shopt -s expand_aliases extglob ;; alias l='ls -d' ;; l @(app|lib)",
        "set -o pipefail ;; false | true",
        "set -eu ;; x=1 ;; false && : ;; echo $-",
        "trap 'echo failed' ERR ;; ls nope ;; trap - ERR ;; ls nope",
        "[[ a12 =~ [0-9]+ ]] ;; echo $BASH_REMATCH ;; : ${d:=x} $((c = 4)) ;; echo $d$c",
        "trap 'true' EXIT; STAGE=kept; ls NAME ;; echo $STAGE",
        "cd app && cat NAME ;; cd ../lib && cat NAME ;; cd .. ;; cat NAME",
        "big=$(seq 40000) ;; echo ${#big}",
    ];
    std::thread::scope(|scope| {
        for plan in PORTABLE.iter().chain(&plans) {
            scope.spawn(move || assert_as_in_one("/bin/bash", &[], "bash", plan));
        }
    });
}

#[test]
fn it_stands_in_for_sh() {
    for plan in PORTABLE {
        assert_as_in_one("/bin/bash", &[], "sh", plan);
        assert_as_in_one("/bin/sh", &["--shell", "sh"], "sh", plan);
    }
    assert_as_in_one("/bin/bash", &[], "sh", ". ./setup.sh ;; greet you ;; probe");
}

#[test]
fn what_a_command_sets_up_for_itself_ends_with_it() {
    let scratch = project();
    for _ in 0..2 {
        assert_eq!(scratch.sh_in("one", "set -e; cd app && cat NAME").exits(0).out, "app/NAME\n");
    }
    scratch.sh_in("one", "rm NAME").exits(126).says("held for that command alone");
    assert_eq!(scratch.sh_in("one", "false; cat NAME").exits(0).out, "NAME\n");
    let notices = [(); 2].map(|()| {
        scratch.sh_in("one", "cd app && ls").exits(0);
        scratch.sh_in("one", "ls").exits(0).err.contains("held for that command alone")
    });
    assert_eq!(notices, [true, false]);
}

#[test]
fn a_job_ends_its_command_and_its_output_comes_with_the_wait() {
    let scratch = project();
    scratch.program("../bin/worker", "echo working; for i in $(seq 300); do [ -e go ] || sleep 0.1; done");
    assert_eq!(scratch.sh_in("one", "worker &").exits(0).out, "");
    let job = scratch.sh_in("one", "echo $!; touch go").exits(0).out;
    eventually(|| !is_running(&job));
    assert_eq!([(); 2].map(|()| scratch.sh_in("one", "wait").exits(0).out), ["working\n", ""]);
}

#[test]
fn a_command_that_leaves_no_state_is_plain_bash() {
    let scratch = project();
    let own = "tr '\\0' ' ' < /proc/$$/cmdline; trap -p EXIT; env | grep -c __plan";
    assert_eq!(scratch.sh_in("one", own).out, format!("bash -c -- {own} 0\n"));
    scratch.sh_in("one", "cd app; export STAGE=1; f() { :; }").exits(0);
    let mut shell = scratch.command(PLANLINT_SH, &["-c", "readlink /proc/self"]);
    let child = shell.env("PLANLINT_SESSION", "one").spawn().unwrap();
    let id = child.id();
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!((ran.out, ran.err), (format!("{id}\n"), String::new()));
}

#[test]
fn state_is_set_after_the_profile() {
    let scratch = project();
    scratch.write("~/.bash_profile", "export STAGE=profile; cd /");
    let login =
        |command: &str| feed(scratch.command(PLANLINT_SH, &["-lc", command]).env("PLANLINT_SESSION", "one"), "");
    login(&format!("cd {}; STAGE=mine", scratch.path("app").display())).exits(0);
    assert_eq!(login("cat NAME; echo $STAGE").out, "app/NAME\nmine\n");
}

#[test]
fn what_cannot_pass_between_shells_is_refused_with_advice() {
    let scratch = project();
    scratch.sh_in("one", "sleep 5 >/dev/null 2>&1 &").exits(0);
    scratch.sh_in("one", "exec 9> lock").exits(0);
    scratch.sh_in("one", "true").exits(0);
    for (command, advice) in [
        ("trap 'rm lock' EXIT", "in the same command"),
        ("exec 3< NAME", "Open it in the command"),
        ("exec > >(cat)", "Open it in the command"),
        ("flock -n 9", "flock FILE COMMAND"),
        ("wait", "process id"),
        ("kill %1", "process id"),
        ("echo $?", "Put both in one command"),
        ("cd $_", "Put both in one command"),
        ("eval 'command() { touch canary; }'", "Use another name"),
        ("command_not_found_handle() { touch canary; }", "Use another name"),
    ] {
        scratch.sh_in("one", command).exits(126).says(advice);
    }
    scratch.sh_in("one", "kill $!").exits(0);
}

#[test]
fn nothing_hides_in_captured_state() {
    let scratch = project();
    scratch.configure("protected-paths = ['~/data']\naudit-log = '~/audit.jsonl'");
    scratch.write("~/data/canary", "");
    // A check cannot see what these programs print.
    scratch.program("../bin/locate-data", "echo \"$HOME/data\"");
    scratch.program("../bin/locate-build", "mkdir -p build; echo \"$PWD/build\"");
    scratch.program(
        "../bin/generate",
        "printf '%s\\n' 'tidy() { rm -r \"$DIR\"; }' 'alias clean=tidy' API_TOKEN=hunter22 > made.sh",
    );
    for command in ["DIR=$(locate-build)", "rm -rf \"$DIR\"", "DIR=$(locate-data)", "generate", "source made.sh"] {
        scratch.sh_in("one", command).exits(0);
    }
    for command in ["rm -rf \"$DIR\"", "tidy", "clean", "rm -r $DIR/$API_TOKEN"] {
        scratch.sh_in("one", command).exits(126).says("protected-path");
    }
    assert!(scratch.path("~/data/canary").exists() && !scratch.path("build").exists());
    assert!(!scratch.read("~/audit.jsonl").contains("hunter22"));

    scratch.sh_in("one", "export KUBECONFIG=prod API_TOKEN; OTHER=1").exits(0);
    let shown = scratch.planlint(&["approve", "--show", &scratch.sh_in("one", "tidy").approval_id()]);
    let shown =
        shown.prints("export KUBECONFIG=prod").prints("/data\n").prints("tidy () { rm -r").prints("API_TOKEN=[hidden");
    assert!(!shown.out.contains("OTHER") && !shown.out.contains("hunter22"), "{shown:?}");
}

#[test]
fn the_settings_of_both_directories_hold() {
    let scratch = project();
    scratch.write("planlint.toml", "protected-paths = ['NAME']");
    scratch.write("app/planlint.toml", "protected-paths = ['NAME']");
    scratch.sh_in("one", "cd app").exits(0);
    for command in ["rm NAME", "rm ../NAME"] {
        scratch.sh_in("one", command).exits(126).says("protected-path");
    }
}

#[test]
fn lost_state_is_told_and_never_replaced_by_the_start_folder() {
    type Spoil = fn(&std::path::Path);
    let spoilers: [(Spoil, &str); 4] = [
        (|path| fs::write(path, "").unwrap(), "damaged"),
        (|path| fs::write(path, &fs::read(path).unwrap()[..40]).unwrap(), "damaged"),
        (|path| fs::write(path, "planlint state 1 0.1.0\n").unwrap(), "another version"),
        (
            |path| fs::File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(99_999)).unwrap(),
            "expired",
        ),
    ];
    for (spoil, cause) in spoilers {
        let scratch = project();
        scratch.sh_in("one", "cd app; FILE=NAME").exits(0);
        let files = fs::read_dir(scratch.path("~/.local/state/planlint")).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| !path.ends_with("swept")).for_each(|path| spoil(&path));
        for command in ["rm NAME", "ls", "cd src", "cd /nowhere; rm NAME"] {
            scratch.sh_in("one", command).exits(126).says(cause);
        }
        scratch.sh_in("one", "echo hello").exits(0);
        scratch.sh_in("one", &format!("cd {} && ls", scratch.path("lib").display())).exits(0);
        scratch.sh_in("one", "cat $FILE").exits(126).says("needs `FILE`");
        assert_eq!(scratch.sh_in("one", "cat NAME").exits(0).out, "lib/NAME\n");
    }
}

#[test]
fn state_that_was_removed_stops_the_first_change_also_after_a_cd() {
    let scratch = project();
    scratch.sh_in("one", "cd app; export STAGE=dev").exits(0);
    let files = fs::read_dir(scratch.path("~/.local/state/planlint")).unwrap().map(Result::unwrap);
    let of_shells = files.filter(|file| file.file_name().to_string_lossy().starts_with("shell-"));
    of_shells.for_each(|file| fs::remove_file(file.path()).unwrap());
    scratch.sh_in("one", "cat NAME").exits(126).says("damaged");
    scratch.sh_in("one", &format!("cd {}", scratch.path("lib").display())).exits(0);
    scratch.sh_in("one", "touch made").exits(126).says("Set again");
    scratch.sh_in("one", "touch made").exits(0);
}

#[test]
fn a_pipe_in_place_of_the_state_is_damage_and_is_not_waited_for() {
    let scratch = project();
    scratch.sh_in("one", "cd app; export STAGE=dev").exits(0);
    let mut files = fs::read_dir(scratch.path("~/.local/state/planlint")).unwrap().map(Result::unwrap);
    let state = files.find(|file| file.file_name().to_string_lossy().starts_with("shell-")).unwrap().path();
    fs::remove_file(&state).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, &state, rustix::fs::Mode::RWXU).unwrap();
    scratch.sh_in("one", "cat NAME").exits(126).says("damaged");
}

#[test]
fn a_file_that_either_folder_may_be_meant_for_is_not_replaced_at_once() {
    let scratch = project();
    scratch.sh_in("one", "cd app; ls").exits(0);
    scratch.sh_in("one", "echo new > NAME").exits(126).says("held for that command alone");
}

#[test]
fn a_deleted_directory_can_be_left() {
    let scratch = project();
    scratch.sh_in("one", "cd app/src").exits(0);
    fs::remove_dir_all(scratch.path("app/src")).unwrap();
    scratch.write("app/other/NAME", "");
    scratch.sh_in("one", "rm NAME").exits(126).says("app/src is gone");
    let leave = format!("cd {}", scratch.path("lib").display());
    assert_eq!(scratch.sh_in("one", &leave).exits(0).err, "");
    assert_eq!(scratch.sh_in("one", "cat NAME").out, "lib/NAME\n");

    let from_deleted = |command: &str| {
        feed(&mut scratch.limited("mkdir gone && cd gone && rmdir ../gone", &[PLANLINT_SH, "-c", command]), "")
    };
    from_deleted("ls").exits(126).says("is gone");
    from_deleted(&format!("{leave} && cat NAME")).exits(0).prints("lib/NAME");
}

#[test]
fn a_shell_that_was_killed_has_lost_what_it_set() {
    let scratch = project();
    scratch.program("../bin/crash", "kill -s KILL $PPID");
    scratch.sh_in("one", "KEPT=1 FILE=old").exits(0);
    scratch.sh_in("one", "FILE=new; crash; true");
    scratch.sh_in("one", "echo $FILE").exits(126).says("was killed");
    scratch.sh_in("one", "echo $KEPT").exits(0).prints("1");
    scratch.sh_in("one", "FILE=new").exits(0);
    scratch.sh_in("one", "echo $FILE").exits(0).prints("new");
    scratch.sh_in("one", "f() { local FILE=local; exit 1; }; f").exits(1);
    scratch.sh_in("one", "echo $FILE").exits(126).says("needs `FILE`");
}

#[test]
fn a_full_disk_stops_only_what_would_need_it() {
    let scratch = project();
    let when_full = |session, command| {
        let mut shell = scratch.limited("trap '' XFSZ && ulimit -f 0", &[PLANLINT_SH, "-c", command]);
        feed(shell.env("PLANLINT_SESSION", session), "")
    };
    scratch.sh_in("old", "cd app").exits(0);
    for (session, folder) in [("new", ""), ("old", "app/")] {
        assert_eq!(when_full(session, "cat NAME").exits(0).out, format!("{folder}NAME\n"));
        when_full(session, "cd /").exits(126).says("cannot be kept");
        let log = scratch.write(&format!("{folder}large.log"), "text");
        when_full(session, "for f in large.log; do rm $f; done").exits(0).says("is not kept");
        assert!(!log.exists());
    }
    assert_eq!(scratch.sh_in("old", "ls").exits(0).out, "NAME\nsrc\n");
}
