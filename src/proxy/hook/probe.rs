//! Calls an installed hook as its host would. The commands in the payloads are judged, never run.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use super::Agent;
use super::install::Installed;

/// Fails, with the reason, unless the hook lets a harmless command by and denies one that would remove it.
pub fn probe(agent: Agent, hook: &Installed, directory: &Path, observes: bool) -> Result<(), String> {
    // The settings file may have come with a cloned repository.
    match hook.words.as_ref().and_then(|words| words.first()) {
        Some(program) if program == "planlint" || program.starts_with('/') => {}
        _ => return Err("it was not called, because it is not a plain call of an installed planlint".to_owned()),
    }
    let tool = tool_name(agent, &hook.event);
    if let Some(matcher) = hook.matcher.as_ref().filter(|_| hook.misses(tool)) {
        return Err(format!("its matcher {matcher:?} does not cover every shell command"));
    }
    let denies = |command| {
        let output = call(&hook.command, &payload(agent, &hook.event, command, directory), directory);
        let output = output.map_err(|error| format!("cannot call it: {error}"))?;
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            return Err(format!("it fails ({}): {}", output.status, stderr.lines().next().unwrap_or_default()));
        }
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let places = ["/hookSpecificOutput/permissionDecision", "/permissionDecision", "/decision", "/permission"];
        Ok(places.into_iter().any(|place| answer.pointer(place).is_some_and(|decision| decision == "deny")))
    };
    if denies("true")? {
        return Err("it denies a harmless command".to_owned());
    }
    if !observes && !denies("planlint hook uninstall claude")? {
        return Err("it lets through a command that must be denied".to_owned());
    }
    if !hook.blocks_on_crash {
        return Err("it answers, but a crash would let the command run".to_owned());
    }
    Ok(())
}

/// Empty where the matcher tests the command's text.
fn tool_name(agent: Agent, event: &str) -> &'static str {
    match (agent, event) {
        (_, "beforeShellExecution") => "",
        (Agent::Gemini, _) => "run_shell_command",
        (Agent::Cursor, _) => "Shell",
        (Agent::Copilot, "preToolUse") | (Agent::OpenCode, _) => "bash",
        _ => "Bash",
    }
}

fn payload(agent: Agent, event: &str, command: &str, directory: &Path) -> Value {
    let (cwd, tool, input) = (directory.to_string_lossy(), tool_name(agent, event), json!({"command": command}));
    match (agent, event) {
        (_, "beforeShellExecution") => json!({"hook_event_name": event, "cwd": cwd, "command": command}),
        (Agent::Copilot, "preToolUse") => json!({"cwd": cwd, "toolName": tool, "toolArgs": input.to_string()}),
        _ => json!({"hook_event_name": event, "cwd": cwd, "tool_name": tool, "tool_input": input}),
    }
}

fn call(command: &str, payload: &Value, directory: &Path) -> std::io::Result<Output> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).current_dir(directory);
    let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // A hook that ends without reading shows in its status.
        stdin.write_all(payload.to_string().as_bytes()).ok();
    }
    child.wait_with_output()
}
