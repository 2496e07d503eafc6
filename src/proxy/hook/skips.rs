//! The settings under which a host does not call a hook that is installed.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Agent;
use super::install::{Installed, read_json};
use crate::proxy::audit::sha256;

/// Whether `agent` refuses the whole of a settings file that holds `text`.
pub fn rejects(agent: Agent, text: &str) -> Option<String> {
    let is_strict = serde_json::from_str::<Value>(text.trim_start_matches('\u{FEFF}')).is_ok();
    (!is_strict && !text.trim().is_empty() && matches!(agent, Agent::Claude | Agent::Codex))
        .then(|| format!("it has a comment or a trailing comma, so {} ignores the whole file", agent.name()))
}

/// Why `agent`, started in `directory`, would not call `hook`, which `file` holds.
pub fn cause(agent: Agent, file: &Path, hook: &Installed, directory: &Path) -> Option<String> {
    let home = agent.folder().ok()?;
    let is_projects = agent.user_file().is_ok_and(|users| users != file);
    match agent {
        Agent::Codex => codex(&home, file, hook, directory, is_projects),
        Agent::Gemini => gemini(&home, hook, directory),
        Agent::Copilot => copilot(&home, directory, is_projects),
        Agent::Claude => {
            let managed = Path::new("/etc/claude-code/managed-settings.json");
            let settings = json_at(managed);
            let key = ["disableAllHooks", "allowManagedHooksOnly"].into_iter().find(|key| settings[key] == true)?;
            Some(format!("{} sets {key}", managed.display()))
        }
        Agent::OpenCode => {
            let is_on = |name: &&str| std::env::var(name).is_ok_and(|it| it == "1" || it.eq_ignore_ascii_case("true"));
            let switches =
                ["OPENCODE_PURE"].into_iter().chain(is_projects.then_some("OPENCODE_DISABLE_PROJECT_CONFIG"));
            switches.into_iter().find(is_on).map(|name| format!("{name} is set, so OpenCode does not load the plug-in"))
        }
        Agent::Cursor => None,
    }
}

fn json_at(path: &Path) -> Value {
    fs::read_to_string(path).ok().and_then(|text| read_json(&text)).unwrap_or_default()
}

fn toml_at(path: &Path) -> Value {
    fs::read_to_string(path).ok().and_then(|text| toml::from_str(&text).ok()).unwrap_or_default()
}

fn real(path: impl AsRef<Path>) -> PathBuf {
    path.as_ref().canonicalize().unwrap_or_else(|_| path.as_ref().to_owned())
}

fn codex(home: &Path, file: &Path, hook: &Installed, directory: &Path, is_projects: bool) -> Option<String> {
    let path = home.join("config.toml");
    let config = toml_at(&path);
    let root = directory.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(directory);
    let trust = [directory, root]
        .into_iter()
        .find_map(|folder| config["projects"][&*folder.to_string_lossy()]["trust_level"].as_str());
    let is_trusted = trust == Some("trusted");
    // The strongest layer comes first.
    let layers = is_trusted.then(|| directory.join(".codex/config.toml")).into_iter();
    let switch = layers.chain([path.clone(), "/etc/codex/config.toml".into()]).find_map(|layer| {
        let features = toml_at(&layer)["features"].clone();
        Some((features["hooks"].as_bool().or(features["codex_hooks"].as_bool())?, layer))
    });
    if let Some((false, layer)) = switch {
        return Some(format!("hooks are switched off under [features] in {}", layer.display()));
    }
    if is_projects && !is_trusted {
        return Some("Codex does not trust this folder, so it does not read the project's hooks".to_owned());
    }
    let event = if hook.event == "PreToolUse" { "pre_tool_use" } else { "post_tool_use" };
    let key = |file: &Path| format!("{}:{event}:{}:{}", file.display(), hook.position.0, hook.position.1);
    let states = &config["hooks"]["state"];
    let state = states.get(key(file)).unwrap_or(&states[key(&real(file))]);
    match state["trusted_hash"].as_str() {
        _ if state["enabled"] == false => {
            Some(format!("its {} hook is switched off; enable it with /hooks in Codex", hook.event))
        }
        None => Some(format!("Codex has not trusted its {} hook; trust it with /hooks", hook.event)),
        Some(hash) if hash != codex_hash(event, hook) => {
            Some(format!("its {} hook has changed since Codex trusted it; trust it again with /hooks", hook.event))
        }
        Some(_) => None,
    }
}

/// Codex trusts a hook by the hash of this JSON, whose keys are sorted.
fn codex_hash(event: &str, hook: &Installed) -> String {
    let mut handler = json!({"async": false, "command": hook.command, "timeout": 600, "type": "command"});
    for key in ["async", "statusMessage", "timeout"] {
        if let Some(value) = hook.settings.get(key) {
            handler[key] = value.clone();
        }
    }
    let mut identity = json!({"event_name": event, "hooks": [handler]});
    if let Some(matcher) = &hook.matcher {
        identity["matcher"] = matcher.as_str().into();
    }
    identity.sort_all_objects();
    format!("sha256:{}", sha256(identity.to_string().as_bytes()))
}

fn gemini(home: &Path, hook: &Installed, directory: &Path) -> Option<String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let system = variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or("/etc/gemini-cli/settings.json".to_owned());
    let paths = [system.into(), home.join("settings.json"), directory.join(".gemini/settings.json")];
    let layers = paths.map(|path: PathBuf| (json_at(&path), path));
    let name = hook.settings["name"].as_str().unwrap_or(&hook.command);
    for (settings, path) in &layers {
        let config = &settings["hooksConfig"];
        if config["enabled"] == false
            || config["disabled"].as_array().is_some_and(|names| names.iter().any(|it| it == name))
        {
            return Some(format!("it is switched off under hooksConfig in {}", path.display()));
        }
    }
    let is_checked =
        layers[..2].iter().find_map(|(settings, _)| settings["security"]["folderTrust"]["enabled"].as_bool());
    let list =
        variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map_or_else(|| home.join("trustedFolders.json"), PathBuf::from);
    let list = json_at(&list);
    let covering = list.as_object().into_iter().flatten().filter(|(folder, trust)| {
        let folder = real(folder);
        directory.starts_with(folder.parent().filter(|_| *trust == "TRUST_PARENT").unwrap_or(&folder))
    });
    let is_listed = covering.max_by_key(|(folder, _)| folder.len()).is_some_and(|(_, trust)| trust != "DO_NOT_TRUST");
    let is_trusted =
        variable("GEMINI_CLI_TRUST_WORKSPACE").map_or(is_checked == Some(false) || is_listed, |it| it == "true");
    (!is_trusted).then(|| "Gemini CLI does not trust this folder, and there it skips even the user's hooks".to_owned())
}

fn copilot(home: &Path, directory: &Path, is_projects: bool) -> Option<String> {
    let own = ["settings.json", "config.json"].map(|name| home.join(name));
    let projects = ["settings.json", "settings.local.json"].map(|name| directory.join(".github/copilot").join(name));
    if let Some(path) = own.iter().chain(&projects).find(|path| json_at(path)["disableAllHooks"] == true) {
        return Some(format!("hooks are switched off in {}", path.display()));
    }
    let lists = own.iter().flat_map(|path| ["trustedFolders", "trusted_folders"].map(|key| json_at(path)[key].clone()));
    let mut folders = lists.filter_map(|list| list.as_array().cloned()).flatten();
    let is_trusted = folders.any(|folder| folder.as_str().is_some_and(|folder| directory.starts_with(real(folder))));
    (is_projects && !is_trusted)
        .then(|| "Copilot CLI does not trust this folder, so it does not read the project's hooks".to_owned())
}
