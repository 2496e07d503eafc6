//! `planlint doctor`.

use std::fmt::{Display, Write};
use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::ExitCode;

use clap::ValueEnum;
use humantime::format_duration;

use super::{Failure, hook, print};
use crate::config::{Configuration, Flags};
use crate::machine::{Machine, real_shell};
use crate::model::{Executor, Host};
use crate::proxy::guard::{Guard, Post};
use crate::proxy::hook::install::{HookFile, Installed};
use crate::proxy::hook::probe::probe;
use crate::proxy::hook::{Agent, install, skips};
use crate::proxy::state::Store;
use crate::report::printable;

#[derive(Default)]
struct Findings {
    text: String,
    problems: usize,
}

/// Exits 1 if something is wrong. A host with no hook is not wrong.
pub fn run(flags: &Flags) -> Result<ExitCode, Failure> {
    let machine = Machine::here()?;
    let directory = machine.directory();
    let mut found = Findings::default();
    found.heading(format_args!("planlint {}", env!("CARGO_PKG_VERSION")));
    found.heading("\nSettings files, from the weakest to the strongest");
    match Guard::load(flags, &Post { mode: "doctor", directory, executor: Executor::Stateless, on_this_machine: true })
    {
        Ok(guard) => {
            found.files(&guard.configuration);
            found.heading("\nIn force here for run, planlint-sh and the hooks");
            found.settings(&guard);
            found.examples(flags);
            found.heading("\nThis machine");
            found.machine(&guard, &machine);
        }
        Err(error) => found.problem("settings", format_args!("{error}; every command is blocked")),
    }
    found.heading("\nHooks");
    let store = Store::open(std::time::Duration::MAX).ok();
    for agent in Agent::ALL {
        found.hooks(agent, Path::new(directory), store.as_ref());
    }
    match found.problems {
        0 => found.heading("\nNo problems found."),
        1 => found.heading("\n1 problem found."),
        problems => found.heading(format_args!("\n{problems} problems found.")),
    }
    print(&found.text)?;
    Ok(if found.problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Findings {
    fn heading(&mut self, text: impl Display) {
        writeln!(self.text, "{text}").ok();
    }

    fn row(&mut self, label: &str, value: impl Display) {
        writeln!(self.text, "  {label:<19}{}", printable(&value.to_string())).ok();
    }

    fn problem(&mut self, label: &str, cause: impl Display) {
        self.problems += 1;
        self.row(label, format_args!("PROBLEM: {cause}"));
    }

    fn outcome(&mut self, label: &str, outcome: Result<impl Display, String>) {
        match outcome {
            Ok(value) => self.row(label, value),
            Err(cause) => self.problem(label, cause),
        }
    }

    fn files(&mut self, configuration: &Configuration) {
        if configuration.layers.is_empty() {
            self.row("none", "the defaults apply");
        }
        for layer in &configuration.layers {
            self.row(if layer.tighten_only { "can only tighten" } else { "trusted" }, layer.path.display());
            if !layer.ignored.is_empty() {
                self.row("", format_args!("ignored there: {}", layer.ignored.join(", ")));
            }
        }
    }

    fn settings(&mut self, guard: &Guard) {
        let Configuration { settings, proxy, .. } = &guard.configuration;
        if guard.configuration.observes {
            self.row("observe", "on: nothing is stopped or changed");
        }
        self.row("policy", name(settings.policy));
        self.gate(&guard.configuration);
        self.row("fixes", name(settings.fixes));
        self.row("fail-on", name(guard.configuration.fail_on));
        self.row("shell", name(settings.shell));
        self.row("target", settings.target.as_ref().map_or("unknown".to_owned(), ToString::to_string));
        self.row("rule set", guard.configuration.version(&guard.checker));
        for file in &settings.rule_files {
            self.row("rules", file.path.display());
        }
        for (rule, level) in &settings.levels {
            self.row("level", format_args!("{rule} is {}", format!("{level:?}").to_lowercase()));
        }
        for (rule, level) in &settings.minimum_levels {
            self.row("level", format_args!("{rule} is at least {}", format!("{level:?}").to_lowercase()));
        }
        for exception in &settings.exceptions {
            let scope: Vec<_> = exception.rule.iter().chain(&exception.command).map(String::as_str).collect();
            let expired = exception.expired.as_ref().map(|day| format!(" (expired {day})")).unwrap_or_default();
            self.row("exception", format_args!("{}: {}{expired}", scope.join(", "), exception.reason));
        }
        for (label, paths) in
            [("protected-paths", &settings.protected_paths), ("scratch-paths", &settings.scratch_paths)]
        {
            if !paths.is_empty() {
                self.row(label, paths.join(", "));
            }
        }
        self.row("interactive-logins", proxy.interactive_logins);
        self.row("file-transfers", proxy.file_transfers);
        self.row("step-timeout", format_duration(proxy.step_timeout));
        self.row("approval-lifetime", format_duration(proxy.approval_lifetime));
        self.row("session-lifetime", format_duration(proxy.session_lifetime));
    }

    fn gate(&mut self, Configuration { settings, proxy, .. }: &Configuration) {
        let gate = &settings.gate;
        gate.role.iter().for_each(|role| self.row("role", role));
        gate.grant.iter().for_each(|grant| self.row("grant", name(*grant)));
        gate.allow_lists.iter().for_each(|list| self.row("allow-programs", list.join(", ")));
        for set in &gate.sets {
            let places =
                set.places.iter().map(|(dimension, globs)| format!("{} {}", dimension.name(), globs.join(" ")));
            let windows = set.windows.iter().map(|hours| format!("window {}", hours.text));
            let freezes = set.freezes.iter().map(|hours| format!("freeze {}", hours.text));
            let facts: Vec<_> = places
                .chain(set.policy.map(|it| format!("policy {}", name(it))))
                .chain(windows)
                .chain(freezes)
                .collect();
            self.row("targets", format_args!("{}: {}", set.name, facts.join("; ")));
        }
        if let Some(program) = proxy.approver.as_ref().map(|approver| &approver.program) {
            let usable = rustix::fs::access(program, rustix::fs::Access::EXEC_OK).map(|()| program.display());
            self.outcome("approver", usable.map_err(|error| format!("{}: {error}", program.display())));
        }
    }

    fn examples(&mut self, flags: &Flags) {
        match super::rules::test::run(flags) {
            Ok(results) if results.count == 0 => {}
            Ok(results) if results.failures.is_empty() => {
                self.row("examples", format_args!("all {} pass", results.count))
            }
            Ok(results) => results.failures.iter().for_each(|failure| self.problem("examples", failure)),
            Err(error) => self.problem("examples", error),
        }
    }

    fn machine(&mut self, guard: &Guard, machine: &Machine) {
        let Configuration { settings, proxy, audit_log, .. } = &guard.configuration;
        let shell = real_shell::find(settings.shell, proxy.real_shell.as_deref());
        self.outcome("real shell", shell.map(|path| path.display().to_string()));
        self.outcome(
            "state folder",
            guard.store().and_then(|_| Store::location()).map(|path| path.display().to_string()),
        );
        let writable = |path: &Path| match OpenOptions::new().append(true).create(true).mode(0o600).open(path) {
            Ok(_) => Ok(path.display().to_string()),
            Err(error) => Err(format!("{}: {error}; every command is blocked", path.display())),
        };
        self.outcome(
            "audit log",
            audit_log
                .clone()
                .or_else(|| crate::proxy::audit::usual_path().ok().filter(|_| guard.configuration.observes))
                .as_deref()
                .map_or(Ok("off".to_owned()), writable),
        );
        self.row("pip", if machine.pip_is_managed() { "externally managed" } else { "not externally managed" });
    }

    fn hooks(&mut self, agent: Agent, directory: &Path, store: Option<&Store>) {
        let mut paths: Vec<_> = agent.user_file().into_iter().chain([agent.project_file(directory)]).collect();
        paths.extend((agent == Agent::Claude).then(|| directory.join(".claude/settings.local.json")));
        paths.dedup();
        let before = self.text.len();
        let mut files = Vec::new();
        for path in &paths {
            match hook::read(path).and_then(|text| HookFile::parse(agent, &text)) {
                Ok(file) => files.push((path, file)),
                Err(error) => self.problem(agent.name(), format_args!("{}: {error}", path.display())),
            }
        }
        let disabled = files.iter().find(|(_, file)| file.disables_hooks()).map(|(path, _)| path.display());
        for (path, file) in &files {
            let installed = file.installed();
            let skipped = (disabled.as_ref().map(|culprit| format!("hooks are switched off in {culprit}")))
                .or_else(|| skips::rejects(agent, &file.text()))
                .or_else(|| installed.iter().find_map(|hook| skips::cause(agent, path, hook, directory)));
            // Cursor has a second hook, for its file tools.
            let has_shell_event = installed.iter().any(|hook| hook.event == "beforeShellExecution");
            for hook in
                installed.iter().filter(|hook| hook.guards() && (!has_shell_event || hook.event != "preToolUse"))
            {
                self.hook(
                    agent,
                    path,
                    hook,
                    probe(agent, hook, directory, observes(hook)).and(skipped.clone().map_or(Ok(()), Err)),
                );
            }
            let is_served = |(event, tools): &(&str, String)| {
                installed.iter().any(|hook| {
                    hook.event == *event && tools.split('|').all(|tool| tool.is_empty() || !hook.misses(tool))
                })
            };
            if !installed.is_empty() && !install::events(agent).iter().all(is_served) {
                self.row("", "it does not see every file tool, or how calls end; install it again to add that");
            }
        }
        if self.text.len() == before {
            self.unread_hook(agent);
        }
        let last_call = store.and_then(|store| store.last_call(agent.name()));
        match last_call.map(humantime::format_rfc3339_seconds) {
            _ if self.text.len() == before => self.row(agent.name(), "not installed"),
            Some(time) => self.row("", format_args!("last called by {} at {time}", agent.name())),
            None => self.row("", format_args!("never yet called by {}", agent.name())),
        }
    }

    /// A hook in the usual place, which a variable has made the wrong one.
    fn unread_hook(&mut self, agent: Agent) {
        let (Some(variable), Some(folder)) = (agent.folder_variable(), agent.usual_folder()) else { return };
        let path = folder.join(agent.hook_file());
        let file = hook::read(&path).and_then(|text| HookFile::parse(agent, &text));
        if file.is_ok_and(|file| !file.installed().is_empty()) {
            let path = path.display();
            self.problem(
                agent.name(),
                format_args!("{path} is not read while {variable} is set; install the hook again"),
            );
        }
    }

    fn hook(&mut self, agent: Agent, path: &Path, hook: &Installed, tested: Result<(), String>) {
        let path = path.display();
        let tested = tested
            .map(|()| format!("{path}: {}", if observes(hook) { "only observes, and stops nothing" } else { "works" }))
            .map_err(|cause| format!("{path}: {cause}"));
        self.outcome(agent.name(), tested);
        self.row("", hook.words.as_ref().map_or(hook.command.clone(), shell_words::join));
    }
}

fn observes(hook: &Installed) -> bool {
    let words = hook.words.iter().flatten().map(Into::into).collect();
    super::args::Cli::read(words).is_ok_and(|cli| Configuration::is_observing(&cli.flags))
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
