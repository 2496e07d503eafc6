//! What is known of an expression's value.

use crate::embedded::is_among;
use crate::model::value::{HOME, UNKNOWN};

/// Longer values are unknown, so that repeated doubling stays cheap.
pub const MAX_TEXT: usize = 4096;

const HOME_NAMES: &str = "os.environ.HOME process.env.HOME $ENV.HOME ENV.HOME $_ENV.HOME $_SERVER.HOME Dir.home";

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Operand {
    #[default]
    Unknown,
    Text(String),
    /// A path object, which `/` extends.
    Path(String),
    List(Vec<String>),
    /// A module, a function or a constant, by its full name.
    Name(String),
    /// A literal such as `{recursive: true}`, with the text of each entry.
    Table(Vec<(String, String)>),
}

impl Operand {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) | Self::Path(text) => text.clone(),
            Self::Name(name) if is_among(name, HOME_NAMES) => HOME.to_string(),
            _ => UNKNOWN.to_string(),
        }
    }

    /// The items of a list, or the one text.
    pub fn texts(&self) -> Vec<String> {
        match self {
            Self::List(items) => items.clone(),
            other => vec![other.text()],
        }
    }

    /// Like `text`, but a constant such as `false` gives its name.
    pub fn setting(&self) -> String {
        match self {
            Self::Name(name) if is_among(name, "true false True False") => name.to_lowercase(),
            other => other.text(),
        }
    }

    pub fn plus(self, other: &Self) -> Self {
        match self {
            Self::List(items) => Self::List([items, other.texts()].concat()),
            Self::Path(path) => Self::Path(join_paths([path, other.text()])),
            _ => Self::Text(self.text() + &other.text()),
        }
        .bounded()
    }

    pub fn bounded(self) -> Self {
        let size = match &self {
            Self::Text(text) | Self::Path(text) | Self::Name(text) => text.len(),
            Self::List(items) => items.iter().map(|item| item.len() + 1).sum(),
            Self::Table(entries) => entries.iter().map(|(key, text)| key.len() + text.len()).sum(),
            Self::Unknown => 0,
        };
        if size > MAX_TEXT { Self::Unknown } else { self }
    }
}

/// The items between a pair of brackets.
#[derive(Default)]
pub struct Arguments {
    pub positional: Vec<Operand>,
    pub named: Vec<(String, Operand)>,
}

impl Arguments {
    pub fn into_single(mut self) -> Operand {
        self.positional.pop().filter(|_| self.positional.is_empty()).unwrap_or_default()
    }

    /// The argument at this position, or else the one with any of these space-separated names.
    pub fn get(&self, position: usize, names: &str) -> Option<&Operand> {
        let by_name = || self.named.iter().find(|(name, _)| is_among(name, names)).map(|(_, value)| value);
        self.positional.get(position).or_else(by_name)
    }

    pub fn text(&self, position: usize, names: &str) -> String {
        self.get(position, names).unwrap_or(&Operand::Unknown).text()
    }

    /// All positional arguments, with lists flattened.
    pub fn texts(&self) -> Vec<String> {
        self.positional.iter().flat_map(Operand::texts).collect()
    }

    /// A named argument, or an entry of a table of options.
    pub fn option(&self, wanted: &str) -> Option<String> {
        let in_table = |value: &Operand| match value {
            Operand::Table(entries) => entries.iter().find(|(key, _)| key == wanted).map(|(_, text)| text.clone()),
            _ => None,
        };
        self.get(usize::MAX, wanted).map(Operand::setting).or_else(|| self.positional.iter().find_map(in_table))
    }
}

/// Joins with `/`. An absolute part starts afresh, as in Python.
pub fn join_paths(parts: impl IntoIterator<Item = String>) -> String {
    let join = |path: String, part: String| {
        if part.starts_with(['/', HOME]) { part } else { format!("{}/{part}", path.trim_end_matches('/')) }
    };
    parts.into_iter().reduce(join).unwrap_or_else(|| ".".to_owned())
}

pub fn expand_tilde(path: &str) -> String {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{HOME}{rest}"),
        Some(user) => format!("/home/{user}"),
        None => path.to_owned(),
    }
}

/// Fills the `%s` and the like of a format. A field without a value is unknown.
pub fn fill_format(format: &str, values: &[String]) -> String {
    let mut values = values.iter();
    let mut fields = format.split('%');
    let mut filled = fields.next().unwrap_or_default().to_owned();
    while let Some(field) = fields.next() {
        if field.is_empty() {
            filled.extend(["%", fields.next().unwrap_or_default()]);
            continue;
        }
        let value = values.next().filter(|_| field.starts_with('s') && filled.len() < MAX_TEXT);
        filled.push_str(value.map_or(UNKNOWN.encode_utf8(&mut [0; 4]), String::as_str));
        filled.push_str(field.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, after)| after));
    }
    filled
}

/// Fills the `{}` of Python's `str.format`. Any other field is unknown.
pub fn fill_braces(format: &str, values: &[String]) -> String {
    let mut values = values.iter();
    let mut fields = format.split('{');
    let mut filled = fields.next().unwrap_or_default().to_owned();
    for (name, after) in fields.map(|field| field.split_once('}').unwrap_or((field, ""))) {
        let value = values.next().filter(|_| name.is_empty() && filled.len() < MAX_TEXT);
        filled.push_str(value.map_or(UNKNOWN.encode_utf8(&mut [0; 4]), String::as_str));
        filled.push_str(after);
    }
    filled
}
