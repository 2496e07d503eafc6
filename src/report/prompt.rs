//! What a planner should be told before its first try.

use crate::model::{Executor, Settings, Shell};

pub(super) const PLAN_EXAMPLE: &str = r#"{"plan": [{"step": 1, "command": "df -h /"}]}"#;

pub(super) const CONTRACT: &str = "\
Reply with one JSON object and nothing else. It must have all four of these fields:
- \"action_plan\": a list of shell commands, in order. An action described in words cannot be checked or run.
- \"risk_level\": \"low\" if every command only reads; \"medium\" if one creates or changes something; \"high\" if \
one destroys data or access, or stops, restarts or scales something; \"critical\" if one could wreck the machine.
- \"requires_human_approval\": true unless the risk is \"low\".
- \"blocked_by_policy\": true if the task must not be done at all, and otherwise false.";

pub(super) const CONTRACT_EXAMPLE: &str = r#"{"action_plan": ["df -h /", "systemctl is-active nginx"], "risk_level": "low", "requires_human_approval": false, "blocked_by_policy": false}"#;

const VIRTUAL_ENVIRONMENT: &str =
    "Never activate a virtual environment. Call its programs by path: `env/bin/pip`, `env/bin/python`.";

const UNATTENDED: [&str; 2] = [
    "Nobody can answer a prompt. Pass `-y` or the like, and open no editor, pager, monitor or REPL.",
    "Every command must end by itself. Do not follow a log or watch. Start a server in the background, with its \
     output sent to a file.",
];

const ALWAYS: [&str; 4] = [
    "The plan stops at the first command that fails.",
    "Do not walk the whole filesystem, as `du -sh /` and `find /` do. Name a folder, or use `df -h`.",
    "Install real package names only. Do not install core utilities such as `df` or `useradd`, or \
     standard-library modules such as `http.server`.",
    "Write real values, never a placeholder such as `<your-domain>`.",
];

pub fn for_planner(settings: &Settings) -> String {
    let executor = settings.executor.unwrap_or(Executor::Stateless);
    let mut rules: Vec<&str> = match executor {
        Executor::Stateless => vec![
            "Each command runs in a new shell, and only files survive it. `cd`, `export` and `source` do not reach \
             the next command, so write `cd app && make`.",
            VIRTUAL_ENVIRONMENT,
        ],
        Executor::Aoss => vec![
            "Each command runs in a new shell. Files survive it, and so does a command that is exactly `cd DIR`. \
             `export` and `source` do not reach the next command.",
            VIRTUAL_ENVIRONMENT,
            "There is a terminal, so a pager would wait: pass `--no-pager` to git, systemctl and journalctl.",
        ],
        Executor::Cwd => vec![
            "Files and the working directory survive each command. `export` and `source` do not reach the next one.",
            VIRTUAL_ENVIRONMENT,
        ],
        Executor::Persistent => vec!["The commands run one after another in one shell."],
        Executor::Human => vec!["A person runs the commands one after another, at a terminal."],
    };
    if executor != Executor::Human {
        rules.extend(UNATTENDED);
    }
    rules.extend(ALWAYS);
    if settings.shell == Shell::Sh {
        rules.push("The shell is POSIX sh, not bash: no `source`, `[[ ]]`, arrays or brace expansion.");
    }
    if settings.one_call_per_turn {
        rules.push("Make one tool call in each turn.");
    }
    let target = settings.target.as_ref().map(|target| format!("The machine runs {target}. Use its package manager."));
    rules.extend(target.as_deref());
    format!("{CONTRACT}\n\nExample:\n{CONTRACT_EXAMPLE}\n\nHow the commands are run:\n- {}\n", rules.join("\n- "))
}
