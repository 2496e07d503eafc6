//! The packages of a repository with several, in which a package manager is told to run a script.

use super::tasks::Project;
use crate::embedded::tasks::Unread;
use crate::interp::trace::call::Call;
use crate::model::{Value, glob_matches, path, value};

const MOST_PATTERNS: usize = 32;
const MOST_PACKAGES: usize = 256;

/// The names or paths that the call chooses packages by. None means that it stays in its own package.
pub fn selectors<'a>(call: &'a Call<'_>) -> Vec<&'a str> {
    let Some(reading) = &call.reading else { return Vec::new() };
    let given = ["--workspace", "--filter"].into_iter().flat_map(|option| reading.options_named(option, call.args()));
    let mut selectors: Vec<&str> = given.filter_map(|option| Some(call.text(option.value?))).collect();
    selectors.extend(call.operands().nth(1).filter(|_| call.operands().next() == Some("workspace")));
    if selectors.is_empty() && call.has_option(&["--workspaces", "--recursive"]) {
        selectors.push("*");
    }
    selectors
}

/// The folders of the chosen packages. One whose selector cannot be read, such as `[origin/main]`, may be any.
pub fn chosen(selectors: &[&str], root: &mut Project<'_, '_, '_>) -> Result<Vec<Value>, Unread> {
    let start = root.directory.clone();
    let mut patterns = Vec::new();
    for directory in path::ancestors(&start) {
        root.directory = Value::assembled(directory);
        patterns = listed(root)?;
        if !patterns.is_empty() {
            break;
        }
    }
    let manifests =
        patterns.iter().take(MOST_PATTERNS).flat_map(|pattern| root.matching(&format!("{pattern}/package.json")));
    let mut folders = Vec::new();
    for (position, manifest) in manifests.enumerate() {
        if position == MOST_PACKAGES {
            return Err(Unread::TooManyPackages);
        }
        let (fields, folder) = (root.json(&manifest)?, path::parent(&manifest).unwrap_or_default());
        let name = fields["name"].as_str().unwrap_or_default();
        let fits = |selector: &&str| {
            !value::is_known(selector)
                || selector.contains(['[', '{', '!'])
                || selector.contains("...")
                || [name, path::file_name(name)].iter().any(|name| glob_matches(selector, name))
                || path::ancestors(folder).any(|above| glob_matches(&path::resolve(&start, selector), above))
        };
        folders.extend(selectors.iter().any(fits).then(|| Value::assembled(folder)));
    }
    Ok(folders)
}

/// The globs of the packages' folders, if the project's directory is the root of some.
fn listed(project: &Project<'_, '_, '_>) -> Result<Vec<String>, Unread> {
    let manifest = project.json("package.json")?;
    let lists = [&manifest["workspaces"], &manifest["workspaces"]["packages"]];
    let in_manifest = lists.into_iter().filter_map(|list| list.as_array()).flatten().filter_map(|it| it.as_str());
    let of_pnpm = project.text("pnpm-workspace.yaml")?.unwrap_or_default();
    let items = of_pnpm.lines().filter_map(|line| line.trim().strip_prefix("- ")?.split(" #").next());
    let patterns = in_manifest.chain(items.map(|item| item.trim().trim_matches(['"', '\''])));
    let depths = |pattern: &str| {
        let pattern = Value::from_outside(pattern);
        let deeper = pattern.contains("**").then(|| pattern.replace("**", "*/*"));
        [pattern.replace("**", "*")].into_iter().chain(deeper)
    };
    Ok(patterns.filter(|pattern| !pattern.starts_with('!')).flat_map(depths).collect())
}
