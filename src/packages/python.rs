//! What a name given to pip really is.

use super::table::{PYTHON_MODULES, PYTHON_NAMES};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    Fine,
    /// A standard module, of which no usable project exists.
    Standard,
    /// A standard module, and also a project that installs.
    Backport,
    /// Python 3.`last` was the last to have it.
    Removed {
        last: u32,
        successor: Option<&'static str>,
    },
    /// The import name of this project.
    ImportName(&'static str),
    /// Likewise, but another project has the name and installs.
    Ambiguous(&'static str),
}

/// `python_minor` is N when the plan is known to run Python 3.N.
pub fn judge(name: &str, python_minor: Option<u32>) -> Judgement {
    let module = name.to_ascii_lowercase();
    let normal = module.replace(['_', '.'], "-");
    let mut row = PYTHON_NAMES.words(&normal);
    match (row.next(), row.next()) {
        (Some("project"), _) => Judgement::Fine,
        (Some("backport"), _) => Judgement::Backport,
        (Some("standard"), _) => Judgement::Standard,
        (Some("import"), Some(project)) => Judgement::ImportName(project),
        (Some("ambiguous"), Some(project)) => Judgement::Ambiguous(project),
        (_, successor) => match PYTHON_MODULES.get(&module).map(str::parse) {
            None => Judgement::Fine,
            Some(Ok(last)) if python_minor.is_none_or(|minor| minor > last) => Judgement::Removed { last, successor },
            Some(_) => Judgement::Standard,
        },
    }
}

/// One spelling for all the names of a project, and of its other builds such as `opencv-python-headless`.
pub fn project(name: &str) -> String {
    let name = name.to_ascii_lowercase().replace(['_', '.'], "-");
    let is_opencv = name.starts_with("opencv-") && name.contains("python") && !name.contains(['=', '<', '>']);
    if is_opencv { "opencv-python".to_owned() } else { name }
}

pub(super) fn is_current_module(name: &str) -> bool {
    PYTHON_MODULES.get(name) == Some("")
}

/// Splits a requirement into its project and its extras and versions. `None` for a path, a URL or an option.
pub fn split_requirement(requirement: &str) -> Option<(&str, &str)> {
    let is_name = |character: char| character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | '-');
    let (name, rest) = requirement.split_at(requirement.find(|c| !is_name(c)).unwrap_or(requirement.len()));
    // Poetry and uv write a version as `name@^1.2`, and pip a location as `name@URL`.
    let is_version = rest.starts_with('@') && !rest.contains([':', '/']);
    let constrains = is_version || rest.trim_start().chars().next().is_none_or(|next| "[=<>!~;#".contains(next));
    (name.starts_with(|first: char| first.is_ascii_alphanumeric()) && constrains).then_some((name, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_modules_from_projects() {
        for name in ["json", "http.server", "Tkinter", "os.path", "xml.etree.ElementTree", "tomllib", "urllib2"] {
            assert_eq!(judge(name, None), Judgement::Standard, "{name}");
        }
        for name in ["httpx", "typing_extensions", "importlib.metadata", "html-parser", "urllib3", "mock", "pip"] {
            assert_eq!(judge(name, None), Judgement::Fine, "{name}");
        }
        assert_eq!(judge("argparse", None), Judgement::Backport);
        assert_eq!(judge("PIL", None), Judgement::ImportName("Pillow"));
    }

    #[test]
    fn a_removed_module_is_standard_only_where_it_still_is() {
        assert_eq!(judge("cgi", Some(12)), Judgement::Standard);
        assert_eq!(judge("cgi", Some(13)), Judgement::Removed { last: 12, successor: Some("legacy-cgi") });
    }

    #[test]
    fn paths_and_urls_are_not_names() {
        assert_eq!(split_requirement("yaml[x]>=6"), Some(("yaml", "[x]>=6")));
        for requirement in ["./json", "json/", "json @ https://example.test/j.zip", "git+https://example.test/j", "-e"]
        {
            assert_eq!(split_requirement(requirement), None, "{requirement}");
        }
    }
}
