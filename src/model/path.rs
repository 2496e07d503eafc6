//! Paths as values: resolved by their text, from `/` or from a marker.

use super::Value;
use super::value::{self, HOME, START};

pub fn is_relative(path: &str) -> bool {
    !path.starts_with(|first| matches!(first, '/' | HOME | START) || value::is_opaque(first))
}

/// `path` as seen from `directory`, without `.`, `..` or doubled slashes.
pub fn resolve(directory: &str, path: &str) -> Value {
    let base = if is_relative(path) { directory } else { "" };
    let mut resolved = String::with_capacity(base.len() + path.len() + 1);
    let absolute = if base.is_empty() { path } else { base }.starts_with('/');
    for name in names(base).chain(names(path)) {
        match name {
            "" | "." => {}
            ".." => climb(&mut resolved, absolute),
            _ => {
                // Climbing out of a home directory leaves a lone slash.
                if (absolute || !resolved.is_empty()) && !resolved.ends_with('/') {
                    resolved.push('/');
                }
                resolved.push_str(name);
            }
        }
    }
    if resolved.is_empty() {
        resolved.push('/');
    }
    Value::assembled(resolved)
}

/// `split('/')`, whose search takes longer to set up than a name takes to read.
pub fn names(path: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(path);
    std::iter::from_fn(move || {
        let path = rest?;
        let slash = path.bytes().position(|byte| byte == b'/');
        rest = slash.map(|slash| &path[slash + 1..]);
        Some(&path[..slash.unwrap_or(path.len())])
    })
}

fn climb(path: &mut String, absolute: bool) {
    let last = file_name(path);
    if last.starts_with(HOME) {
        *path = "/home".to_owned();
    } else if path == "/home" && !absolute {
        *path = "/".to_owned();
    } else if last == ".." || last.contains(|character| character == START || value::is_opaque(character)) {
        path.push_str("/..");
    } else if path != "/" {
        path.truncate(path.rfind('/').unwrap_or(0));
    }
}

/// `rsplit_once('/')`, for the same reason as `names`.
fn split_last(path: &str) -> Option<(&str, &str)> {
    let slash = path.bytes().rposition(|byte| byte == b'/')?;
    Some((&path[..slash], &path[slash + 1..]))
}

pub fn file_name(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    split_last(path).map_or(path, |(_, name)| name)
}

pub fn parent(path: &str) -> Option<&str> {
    match split_last(path)? {
        ("", "") => None,
        ("", _) => Some("/"),
        (parent, _) => Some(parent),
    }
}

/// `path` and every directory above it.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path))
}

/// What follows `directory` in `path`: empty when they are the same, `None` when `path` is elsewhere.
pub fn below<'a>(directory: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory.trim_end_matches('/'))?;
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix('/')? };
    (rest != ".." && !rest.starts_with("../")).then_some(rest)
}

/// How to name a path from a directory.
#[derive(Debug, PartialEq, Eq)]
pub enum Route {
    Absolute(String),
    FromHome(String),
    Relative { up: usize, down: String },
}

impl Route {
    /// `None` when the text of the plan does not show a way from `directory` to `path`.
    pub fn between(directory: &str, path: &str) -> Option<Self> {
        let route = if let Some(down) = below(directory, path).filter(|_| directory.starts_with(START)) {
            Self::Relative { up: 0, down: down.to_owned() }
        } else if path.starts_with('/') {
            Self::Absolute(path.to_owned())
        } else if let Some(rest) = path.strip_prefix(HOME) {
            Self::FromHome(rest.to_owned())
        } else {
            let shared = directory.split('/').zip(path.split('/')).take_while(|(from, to)| from == to).count();
            let left: Vec<&str> = directory.split('/').skip(shared).collect();
            if shared == 0 || left.iter().any(|name| *name == ".." || value::has_opaque(name)) {
                return None;
            }
            Self::Relative { up: left.len(), down: path.split('/').skip(shared).collect::<Vec<_>>().join("/") }
        };
        let (Self::Absolute(text) | Self::FromHome(text) | Self::Relative { down: text, .. }) = &route;
        value::is_known(text).then_some(route)
    }

    /// Like `between`, but relative wherever `path` lies below `directory`.
    pub fn shortest(directory: &str, path: &str) -> Option<Self> {
        match below(directory, path) {
            Some(down) if directory != "/" && value::is_known(down) => {
                Some(Self::Relative { up: 0, down: down.to_owned() })
            }
            _ => Self::between(directory, path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(path: &str) -> String {
        path.replace('~', &HOME.to_string()).replace('@', &START.to_string())
    }

    #[test]
    fn resolves_by_text() {
        for (directory, path, expected) in [
            ("/tmp", "../usr//lib/.", "/usr/lib"),
            ("/", "../..", "/"),
            ("@", "a/../..", "@/.."),
            ("@/a", "~/x/", "~/x"),
            ("~", "..", "/home"),
            ("~", "../../etc", "/etc"),
            ("~", "../..", "/"),
        ] {
            assert_eq!(*resolve(&marked(directory), &marked(path)), marked(expected), "{directory} {path}");
        }
    }
}
