//! The bodies of the targets in `fuzz/`. Each panics when a promise is broken, and none runs anything.
//! This module is not part of the supported API.
//!
//! The first byte of an input picks the settings, and the rest is the text.

mod project;
mod promises;
mod shell;

use std::sync::LazyLock;

use clap::ValueEnum;

use self::project::Project;
use crate::engine::{Checked, Checker, Situation};
use crate::interp::Memory;
use crate::machine::facts;
use crate::model::{Executor, Facts, Fixes, Host, InputFormat, Policy, RuleFile, Settings, Shell, Target, Value};
use crate::proxy::log::{self, summary::Summary};
use crate::proxy::mcp::lines::Outline;
use crate::proxy::mcp::message::Object;
use crate::proxy::shell::session;

/// Separates the steps in the input of `fixer`, and a file from the commands that are checked with it in the others.
const SEPARATOR: &str = "\n%%\n";

static TARGETS: LazyLock<[Option<Target>; 2]> = LazyLock::new(|| [None, "ubuntu:24.04".parse().ok()]);

fn settings(choice: u8) -> Settings {
    let is_set = |bit: u8| choice >> bit & 1 == 1;
    Settings {
        executor: Executor::value_variants().get(usize::from(choice & 7)).copied(),
        shell: if is_set(3) { Shell::Sh } else { Shell::Bash },
        target: TARGETS[usize::from(is_set(4))].clone(),
        policy: if is_set(5) && is_set(7) { Policy::Production } else { Policy::Default },
        fixes: if is_set(6) && is_set(7) { Fixes::Exact } else { Fixes::Repair },
        ..Settings::default()
    }
}

fn choice_and_text(data: &[u8]) -> Option<(u8, &str)> {
    let (&choice, rest) = data.split_first()?;
    Some((choice, str::from_utf8(rest).ok()?))
}

fn read_as(data: &[u8], formats: &[InputFormat]) {
    let Some((&choice, bytes)) = data.split_first() else { return };
    for &format in formats {
        promises::hold(&Checker::new(Settings { input_format: Some(format), ..settings(choice) }), bytes);
    }
}

/// The shell parser, and the quoting of values.
pub fn parser(data: &[u8]) {
    let Some((_, text)) = choice_and_text(data) else { return };
    shell::spans_lie_in(text);
    shell::quoted_value_reads_back(text);
}

/// JSON plans and tool calls.
pub fn json(data: &[u8]) {
    read_as(data, &[InputFormat::Json]);
}

/// The search for the id of an MCP message, which must agree with a real reader wherever that succeeds.
pub fn mcp(data: &[u8]) {
    let line = data.get(1..).unwrap_or_default();
    let found = Outline::of(line).id();
    let message = serde_json::from_slice::<Object>(line).ok().filter(|it| it.require_plain(&["id"]).is_ok());
    // It reads no escape in a key, and no id of over 1,024 bytes.
    if let Some(message) = message.filter(|_| line.len() < 1024 && !line.windows(2).any(|pair| pair == b"\\u")) {
        assert_eq!(found, message.id());
    }
}

/// YAML plans.
pub fn yaml(data: &[u8]) {
    read_as(data, &[InputFormat::Yaml]);
}

/// Raw model output, and text whose format has to be told from its content.
pub fn model(data: &[u8]) {
    read_as(data, &[InputFormat::Model, InputFormat::Auto]);
}

/// Shell scripts.
pub fn script(data: &[u8]) {
    read_as(data, &[InputFormat::Shell]);
}

/// Markdown, reStructuredText and plain-text docs.
pub fn docs(data: &[u8]) {
    read_as(data, &[InputFormat::Markdown, InputFormat::Rst, InputFormat::Text]);
}

/// Dockerfiles, workflows, Makefiles and justfiles.
pub fn build_files(data: &[u8]) {
    read_as(data, &[InputFormat::Dockerfile, InputFormat::Workflow, InputFormat::Makefile, InputFormat::Justfile]);
}

/// A user's rule file, and a script that is checked with it.
pub fn rules(data: &[u8]) {
    let Some((choice, text)) = choice_and_text(data) else { return };
    let (rules, script) = text.split_once(SEPARATOR).unwrap_or((text, "true"));
    let file = RuleFile { path: "rules.toml".into(), text: rules.into(), inside_settings: false, tighten_only: false };
    let settings = Settings { rule_files: vec![file], input_format: Some(InputFormat::Shell), ..settings(choice) };
    match Checker::load(settings) {
        Ok(checker) => drop(promises::hold(&checker, script.as_bytes())),
        Err(error) => assert!(rules.get(error.span.start..error.span.end).is_some(), "span of an error: {error:?}"),
    }
}

/// A file of the machine, and a command that may read it: package scripts, Makefiles, justfiles, git's aliases,
/// kubeconfigs and scripts.
pub fn tasks(data: &[u8]) {
    let Some((choice, text)) = choice_and_text(data) else { return };
    let (file, command) = text.rsplit_once(SEPARATOR).unwrap_or((text, "make"));
    let (mut settings, project) = (settings(choice), Project::of(file));
    settings.gate.needs_targets = true;
    let situation = Situation { memory: None, host: Some(&project as &dyn Host) };
    promises::report_is_sound(&Checked::from_commands(&Checker::new(settings), &[command], "-", situation));
}

/// What a shell reports of its state, and a command that is checked in that state.
pub fn captured(data: &[u8]) {
    let Some((&choice, bytes)) = data.split_first() else { return };
    let end = bytes.windows(SEPARATOR.len()).rposition(|window| window == SEPARATOR.as_bytes());
    let (report, command) = bytes.split_at(end.unwrap_or(bytes.len()));
    let command = String::from_utf8_lossy(command.get(SEPARATOR.len()..).unwrap_or(b"ls"));
    let Some((captured, standing)) = session::read_back(report, "T") else { return };
    let memory = captured.into_memory(&Memory::default(), &Value::from_outside("/home/a"));
    let situation = Situation { memory: Some(&memory), host: None };
    let text = standing + &command;
    promises::report_is_sound(&Checked::from_commands(&Checker::new(settings(choice)), &[text], "-", situation));
}

/// An audit log, the answer of a server that is asked for its facts, and a file of facts.
pub fn records(data: &[u8]) {
    let Some((&choice, bytes)) = data.split_first() else { return };
    let (checker, mut summary) = (Checker::new(settings(choice)), Summary::default());
    let read = log::read(bytes, |record| {
        let Ok((entry, _)) = record else { return Ok(()) };
        assert!(!(entry.excerpt() + &entry.short_time()).contains(['\x1b', '\r']), "a record can steer a terminal");
        summary.add(&entry);
        if let Some(input) = log::again::input_of(&entry) {
            promises::report_is_sound(&Checked::from_input(&checker, input, "-", Situation::default()));
        }
        Ok(())
    });
    assert!(read.is_ok(), "a log is given up");

    let text = String::from_utf8_lossy(bytes);
    let (answer, script) = text.rsplit_once(SEPARATOR).unwrap_or((&text, "ls"));
    let Some(facts) = facts::read_sections(answer).or_else(|| Facts::from_json(answer).ok()) else { return };
    let stored = serde_json::to_string(&facts).unwrap_or_default();
    assert_eq!(Facts::from_json(&stored).as_ref(), Ok(&facts), "stored facts do not read back");
    if let Ok(target) = Target::of_facts(facts) {
        let settings = Settings { target: Some(target), input_format: Some(InputFormat::Shell), ..settings(choice) };
        promises::hold(&Checker::new(settings), script.as_bytes());
    }
}

/// The checks and repairs of a list of steps, as a whole and then one at a time.
pub fn fixer(data: &[u8]) {
    let Some((choice, text)) = choice_and_text(data) else { return };
    let (checker, steps) = (Checker::new(settings(choice)), text.split(SEPARATOR).collect::<Vec<_>>());
    let plan = serde_json::json!({ "steps": steps }).to_string();
    if let Some(repair) = promises::hold(&checker, plan.as_bytes()) {
        promises::what_is_applied_verifies(&checker, &repair);
    }
    let mut memory = Memory::default();
    for step in steps {
        let situation = Situation { memory: Some(&memory), ..Situation::default() };
        let mut checked = Checked::from_commands(&checker, &[step], "-", situation);
        promises::report_is_sound(&checked);
        memory = checked.outcome.take_memory().unwrap_or(memory);
    }
}

/// Replays the inputs in `corpus/regressions/TARGET/`, each of which once broke a promise.
#[cfg(test)]
mod tests {
    use std::fs;
    use std::panic::catch_unwind;
    use std::path::Path;

    #[test]
    fn inputs_that_fuzzing_found_keep_the_promises() {
        let mut inputs = Vec::new();
        for folder in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus/regressions")).unwrap() {
            let folder = folder.unwrap();
            let target: fn(&[u8]) = match folder.file_name().to_str().unwrap() {
                "parser" => super::parser,
                "json" => super::json,
                "yaml" => super::yaml,
                "model" => super::model,
                "script" => super::script,
                "docs" => super::docs,
                "build_files" => super::build_files,
                "mcp" => super::mcp,
                "tasks" => super::tasks,
                "captured" => super::captured,
                "records" => super::records,
                "rules" => super::rules,
                "fixer" => super::fixer,
                other => panic!("`{other}` is not a target"),
            };
            inputs.extend(fs::read_dir(folder.path()).unwrap().map(|file| (file.unwrap().path(), target)));
        }
        assert!(!inputs.is_empty());
        inputs.retain(|(path, target)| catch_unwind(|| target(&fs::read(path).unwrap())).is_err());
        assert!(inputs.is_empty(), "{:#?}", inputs.iter().map(|(path, _)| path).collect::<Vec<_>>());
    }
}
