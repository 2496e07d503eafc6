//! The user's own rules in a host, as far as it takes to see which commands they are about.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Agent;
use super::install::read_json;
use super::surroundings::Surroundings;

#[derive(Debug)]
pub struct Rule {
    /// As the user wrote it.
    pub text: String,
    /// The literal words that it starts with. With none, it is a pattern that is not understood.
    pub words: Vec<String>,
    /// Any words may follow those.
    pub is_prefix: bool,
    /// It denies or asks.
    pub restricts: bool,
}

#[derive(Debug, Default)]
pub struct Permissions {
    pub rules: Vec<Rule>,
    /// There may be rules that were not read.
    pub is_partial: bool,
    /// A rule denies or asks about every command.
    pub restricts_all: bool,
    /// Patterns of files whose reading a rule denies or asks about.
    pub unreadable: Vec<String>,
    allows_all: bool,
}

impl Permissions {
    pub fn read(agent: Agent, project: &Path, surroundings: &Surroundings, mode: Option<&str>) -> Self {
        let allows_all = surroundings.allows_all() || (agent == Agent::Claude && mode == Some("bypassPermissions"));
        let mut found = Self { allows_all, ..Self::default() };
        let home = agent.folder().unwrap_or_default();
        let in_projects = |folder: &'static str| project.ancestors().map(move |above| above.join(folder));
        match agent {
            Agent::Claude => {
                let folders = in_projects(".claude").chain([home]);
                let files =
                    folders.flat_map(|folder| ["settings.json", "settings.local.json"].map(|it| folder.join(it)));
                for file in files.chain(["/etc/claude-code/managed-settings.json".into()]) {
                    let settings = found.json(&file);
                    for (list, restricts) in [("allow", false), ("ask", true), ("deny", true)] {
                        found.add_patterns(&settings["permissions"][list], "Bash", restricts);
                    }
                }
                found.add_options(surroundings, "Bash");
            }
            Agent::Codex => {
                let folders: Vec<_> = in_projects(".codex").chain([home, "/etc/codex".into()]).collect();
                for file in folders.iter().flat_map(|folder| files_in(&folder.join("rules"), "rules")) {
                    let text = found.text(&file);
                    text.split("prefix_rule").skip(1).for_each(|call| found.add_prefix_rule(call, &text));
                }
                let managed = ["requirements.toml", "cloud-config-bundle-cache.json"];
                for file in folders.iter().flat_map(|folder| managed.map(|name| folder.join(name))) {
                    found.is_partial |= found.text(&file).contains("prefix_rule");
                }
            }
            Agent::Gemini => {
                let extensions = fs::read_dir(home.join("extensions")).into_iter().flatten().flatten();
                let folders = [project.join(".gemini"), home.clone(), "/etc/gemini-cli".into()];
                for folder in folders.into_iter().chain(extensions.map(|entry| entry.path())) {
                    let settings = found.json(&folder.join("settings.json"));
                    let lists =
                        [("allowed", false), ("core", false), ("exclude", true), ("confirmationRequired", true)];
                    for ((list, restricts), tool) in
                        lists.into_iter().flat_map(|list| [(list, "run_shell_command"), (list, "ShellTool")])
                    {
                        found.add_patterns(&settings["tools"][list], tool, restricts);
                    }
                    found.add_patterns(&excluded_by_extension(&folder), "run_shell_command", true);
                    found.is_partial |=
                        ["policyPaths", "adminPolicyPaths"].iter().any(|key| settings.get(key).is_some());
                    files_in(&folder.join("policies"), "toml").for_each(|file| found.add_policy(&file));
                }
                found.add_options(surroundings, "run_shell_command");
                found.is_partial |=
                    surroundings.arguments().is_none() || surroundings.has_option(&["--policy", "--admin-policy"]);
            }
            Agent::Copilot => {
                let saved = found.text(&home.join("permissions-config.json"));
                found.rules.extend((!saved.is_empty()).then(|| Rule::unread(saved, false)));
                found.add_options(surroundings, "shell");
                found.is_partial |=
                    surroundings.arguments().is_none() || surroundings.has_option(&["--acp", "--server", "--headless"]);
            }
            // Its plug-in sends them.
            Agent::OpenCode => {}
            // Its lists are in the editor's own database.
            Agent::Cursor => found.is_partial = true,
        }
        let allows_all = found.allows_all;
        found.rules.retain(|rule| rule.restricts || !allows_all);
        found
    }

    /// Adds OpenCode's `permission` tables, each of which may map patterns to `allow`, `ask` or `deny`.
    pub fn with(mut self, tables: &[Value]) -> Self {
        for (pattern, action) in tables.iter().filter_map(|table| table["bash"].as_object()).flatten() {
            // `git push*` is about the same commands as `git push *`, and some more.
            let head = pattern.strip_suffix('*').filter(|head| !head.is_empty()).map(str::trim_end);
            let written: Vec<&str> = head.unwrap_or(pattern).split_whitespace().collect();
            let words: Vec<_> =
                written.iter().take_while(|word| !word.contains(['*', '?'])).map(|&it| it.to_owned()).collect();
            let is_prefix = head.is_some() && words.len() == written.len();
            self.rules.extend((pattern != "*").then(|| Rule {
                text: pattern.clone(),
                words,
                is_prefix,
                restricts: action != "allow",
            }));
        }
        self
    }

    /// Empty if there is no such file.
    fn text(&mut self, path: &Path) -> String {
        let text = path.is_file().then(|| fs::read_to_string(path)).transpose();
        self.is_partial |= text.is_err();
        text.ok().flatten().unwrap_or_default()
    }

    fn json(&mut self, path: &Path) -> Value {
        let settings = read_json(&self.text(path));
        self.is_partial |= settings.is_none();
        settings.unwrap_or_default()
    }

    /// A list of such as `Bash(git push:*)`.
    fn add_patterns(&mut self, list: &Value, tool: &str, restricts: bool) {
        list.as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .for_each(|it| self.add_pattern(it, tool, restricts));
    }

    fn add_pattern(&mut self, text: &str, tool: &str, restricts: bool) {
        let is_bare = text.split([',', ' ']).any(|word| word == tool || word == format!("{tool}(*)"));
        self.allows_all |= is_bare && !restricts;
        if restricts {
            self.restricts_all |= is_bare || text.split([',', ' ']).any(|word| matches!(word, "*" | "Read" | "read"));
            let patterns = text.split("Read(").skip(1).chain(text.split("read(").skip(1));
            self.unreadable.extend(patterns.map(|rest| rest.split(')').next().unwrap_or(rest).to_owned()));
        }
        for rest in text.split(&format!("{tool}(")).skip(1) {
            let pattern = rest.split(')').next().unwrap_or_default();
            let head = pattern.strip_suffix(":*").or_else(|| pattern.strip_suffix(" *"));
            let written: Vec<&str> = head.unwrap_or(pattern).split_whitespace().collect();
            let words: Vec<_> =
                written.iter().take_while(|word| !word.contains('*')).map(|&word| word.to_owned()).collect();
            // Only Claude Code has rules for a whole command line.
            let is_prefix = words.len() == written.len() && (head.is_some() || tool != "Bash");
            self.rules.extend((pattern != "*").then(|| Rule {
                text: format!("{tool}({pattern})"),
                words,
                is_prefix,
                restricts,
            }));
        }
    }

    fn add_options(&mut self, surroundings: &Surroundings, tool: &str) {
        let mut option = "";
        for word in surroundings.arguments().into_iter().flatten() {
            let mut value = word.as_str();
            if word.starts_with('-') {
                (option, value) = word.split_once('=').unwrap_or((word, ""));
            }
            match option {
                "--allowedTools" | "--allowed-tools" | "--allow-tool" => self.add_pattern(value, tool, false),
                "--disallowedTools" | "--disallowed-tools" | "--deny-tool" => self.add_pattern(value, tool, true),
                "--settings" => self.is_partial = true,
                _ => {}
            }
        }
    }

    /// What follows `prefix_rule` in a file of Codex's, which is Starlark.
    fn add_prefix_rule(&mut self, call: &str, file: &str) {
        let restricts = call.contains("forbidden") || call.contains("prompt");
        let list =
            call.split_once("pattern").and_then(|(_, rest)| rest.trim_start_matches([' ', '=']).strip_prefix('['));
        let (mut words, mut rest) = (Vec::new(), list.unwrap_or_default().trim_start());
        while let Some(quote) = rest.chars().next().filter(|mark| "\"'".contains(*mark))
            && let Some((word, after)) = rest[1..].split_once(quote)
        {
            words.push(word.to_owned());
            rest = after.trim_start_matches(|mark: char| mark == ',' || mark.is_whitespace());
        }
        // The last word may be a list of alternatives.
        let last = rest
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
            .filter(|(_, after)| after.trim_start_matches([',', ' ', '\n']).starts_with(']'));
        let choices = last
            .and_then(|(list, _)| serde_json::from_str::<Vec<String>>(&format!("[{}]", list.replace('\'', "\""))).ok());
        let rule = |words: Vec<String>, is_prefix| Rule { text: words.join(" "), words, is_prefix, restricts };
        match choices {
            Some(choices) => {
                self.rules.extend(choices.into_iter().map(|last| rule([&words[..], &[last]].concat(), true)))
            }
            None if words.is_empty() => self.rules.push(Rule::unread(file.to_owned(), restricts)),
            None => self.rules.push(rule(words, rest.starts_with(']'))),
        }
    }

    fn add_policy(&mut self, path: &Path) {
        let Ok(policy) = toml::from_str::<Value>(&self.text(path)) else { return self.is_partial = true };
        for rule in policy["rule"].as_array().into_iter().flatten() {
            let restricts = rule["decision"] != "allow";
            let prefixes =
                rule["commandPrefix"].as_array().map_or(std::slice::from_ref(&rule["commandPrefix"]), Vec::as_slice);
            for prefix in prefixes.iter().filter_map(Value::as_str) {
                let words = prefix.split_whitespace().map(str::to_owned).collect();
                self.rules.push(Rule { text: prefix.to_owned(), words, is_prefix: true, restricts });
            }
            let patterns = ["commandRegex", "argsPattern"].into_iter().filter_map(|key| rule[key].as_str());
            self.rules.extend(patterns.map(|pattern| Rule::unread(pattern.to_owned(), restricts)));
        }
    }
}

impl Rule {
    fn unread(text: String, restricts: bool) -> Self {
        Self { text, words: Vec::new(), is_prefix: false, restricts }
    }
}

/// The tools that an extension of Gemini CLI excludes.
fn excluded_by_extension(folder: &Path) -> Value {
    let manifest = fs::read_to_string(folder.join("gemini-extension.json")).ok().and_then(|text| read_json(&text));
    manifest.unwrap_or_default()["excludeTools"].clone()
}

fn files_in(folder: &Path, extension: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alternatives_in_a_rule_of_codex_are_a_rule_each() {
        let mut found = Permissions::default();
        found.add_prefix_rule(r#"(pattern = ["git", ["push", 'fetch']], decision = "forbidden")"#, "");
        assert_eq!(found.rules.iter().map(|rule| &rule.text).collect::<Vec<_>>(), ["git push", "git fetch"]);
    }
}
