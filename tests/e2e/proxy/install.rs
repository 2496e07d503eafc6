//! `planlint hook install`, `hook uninstall` and `doctor`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;

use super::*;

const CLAUDE: &str = "~/.claude/settings.json";
/// Each host's user file, its project file, and the place of the command in them.
const HOSTS: [(&str, &str, &str, &str); 5] = [
    ("claude", ".claude/settings.json", ".claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"),
    ("codex", ".codex/hooks.json", ".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command"),
    ("gemini", ".gemini/settings.json", ".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
    ("cursor", ".cursor/hooks.json", ".cursor/hooks.json", "/hooks/beforeShellExecution/0/command"),
    ("copilot", ".copilot/hooks/planlint.json", ".github/hooks/planlint.json", "/hooks/preToolUse/0/bash"),
];

fn command_at(scratch: &Scratch, file: &str, place: &str) -> String {
    let settings: Value = serde_json::from_str(&scratch.read(file)).unwrap();
    settings.pointer(place).unwrap().as_str().unwrap().to_owned()
}

#[test]
fn each_hook_installs_works_and_uninstalls() {
    let scratch = Scratch::with_stand_ins();
    for (host, user_file, project_file, place) in HOSTS {
        for (file, scope) in [(format!("~/{user_file}"), None), (project_file.to_owned(), Some("--project"))] {
            let change = |verb| scratch.planlint(&["hook", verb, host].into_iter().chain(scope).collect::<Vec<_>>());
            change("install").exits(0);
            assert!(command_at(&scratch, &file, place).contains(&format!("planlint hook {host} ")));
            change("install").exits(0).prints("already");
            let (status, verdict) = match (host, scope) {
                ("codex", None) => (1, "Codex has not trusted"),
                ("codex", _) => (1, "Codex does not trust"),
                ("gemini", _) => (1, "Gemini CLI does not trust"),
                ("copilot", Some(_)) => (1, "Copilot CLI does not trust"),
                _ => (0, "works"),
            };
            scratch
                .planlint(&["doctor"])
                .exits(status)
                .prints(&format!("{}: {verdict}", scratch.path(&file).display()));
            change("uninstall").exits(0);
            assert!(!scratch.read(&file).contains("hooks"), "{}", scratch.read(&file));
            change("uninstall").exits(0).prints("no planlint hook");
        }
    }
}

#[test]
fn existing_settings_survive_byte_for_byte() {
    let scratch = Scratch::with_stand_ins();
    let own_hook = "{\n\t// mine\n\t\"z\": 1.50,\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t\
                    {\"matcher\": \"Bash\", \"hooks\": [{\"command\": \"other hook claude\"}]}\n\t\t]\n\t},\n\t\
                    \"a\": 123456789012345678901234567890\n}\n";
    fs::create_dir(scratch.path("~/.claude")).unwrap();
    symlink(scratch.path("~/dotfiles.json"), scratch.path(CLAUDE)).unwrap();
    for text in [own_hook, &own_hook.replace('\n', "\r\n"), "{\n  \"model\": \"\\u00e9\"\n}"] {
        let real = scratch.write("~/dotfiles.json", text);
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        scratch.planlint(&["hook", "install", "claude"]).exits(0);
        assert!(scratch.read("~/dotfiles.json").contains("planlint hook claude"));
        scratch.planlint(&["hook", "uninstall", "claude"]).exits(0);
        assert_eq!(scratch.read("~/dotfiles.json"), text);
        assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn settings_that_cannot_be_merged_are_left_alone() {
    let scratch = Scratch::with_stand_ins();
    for text in
        ["{\"a\": ", "[]", "{\"hooks\": []}", "{\"hooks\": {\"PreToolUse\": 1}}", "{\"hooks\": {}, \"hooks\": {}}"]
    {
        scratch.write(CLAUDE, text);
        scratch.planlint(&["hook", "install", "claude"]).exits(2).says("is left as it was");
        assert_eq!(scratch.read(CLAUDE), text);
    }
}

#[test]
fn an_installed_hook_keeps_its_options() {
    let scratch = Scratch::with_stand_ins();
    scratch.planlint(&["hook", "install", "claude", "--policy", "production", "--audit-log", "it's a log"]).exits(0);
    scratch.planlint(&["hook", "install", "claude"]).exits(0).prints("already");
    scratch.planlint(&["doctor"]).exits(0).prints("--policy production");
    assert_eq!(scratch.read("it's a log").lines().count(), 2);
}

#[test]
fn any_abnormal_end_blocks() {
    let scratch = Scratch::with_stand_ins();
    for (host, ..) in HOSTS {
        scratch.planlint(&["hook", "install", host]).exits(0);
    }
    // The hooks name this link. It is removed first, so that nothing is written through it.
    fs::remove_file(scratch.path("../bin/planlint")).unwrap();
    for body in [None, Some("kill -s KILL $$"), Some("exit 1")] {
        if let Some(body) = body {
            scratch.program("../bin/planlint", body);
        }
        for (_, file, _, place) in HOSTS {
            let command = command_at(&scratch, &format!("~/{file}"), place);
            feed(&mut scratch.command("/bin/sh", &["-c", &command]), "{}").exits(2).says("blocked");
        }
        scratch.planlint(&["doctor"]).exits(1).prints("5 problems");
    }
    scratch.program("../bin/planlint", "exit 0");
    scratch.planlint(&["doctor"]).exits(1).prints("lets through a command that must be denied");
}

#[test]
fn doctor_finds_hooks_that_would_not_protect() {
    let scratch = Scratch::with_stand_ins();
    let hook = |matcher: &str, command: &str| {
        format!(r#"{{"hooks": {{"PreToolUse": [{{"matcher": "{matcher}", "hooks": [{{"command": "{command}"}}]}}]}}}}"#)
    };
    for (settings, problem) in [
        (hook("Edit", "planlint hook claude || exit 2"), "matcher"),
        (hook("Bash", "planlint hook claude ; touch canary"), "not a plain call"),
        (hook("Bash", "planlint hook claude"), "a crash would let the command run"),
    ] {
        scratch.write(CLAUDE, &settings);
        scratch.planlint(&["doctor"]).exits(1).prints(problem);
    }
    assert!(!scratch.path("canary").exists());
    scratch.planlint(&["hook", "install", "claude"]).exits(0);
    scratch.planlint(&["doctor"]).exits(0);
    scratch.write(".claude/settings.local.json", "{\"disableAllHooks\": true}");
    scratch.planlint(&["doctor"]).exits(1).prints("switched off");
}

#[test]
fn doctor_tells_which_settings_are_in_force() {
    let scratch = Scratch::with_stand_ins();
    scratch.configure("policy = 'production'");
    scratch.write("planlint.toml", "policy = 'default'\n[proxy]\nfile-transfers = true\nstep-timeout = 30");
    let ran = scratch.planlint(&["doctor"]).exits(0).prints("ignored there: policy, proxy.file-transfers");
    let words = ran.out.split_whitespace().collect::<Vec<_>>().join(" ");
    for row in ["policy production", "file-transfers false", "step-timeout 30s", "claude not installed"] {
        assert!(words.contains(row), "no {row:?} in {}", ran.out);
    }
    scratch.configure("polcy = 'production'");
    scratch.planlint(&["doctor"]).exits(1).prints("polcy");
}
