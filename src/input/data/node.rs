//! One tree for JSON and YAML, in which every value knows where it was written.

use std::borrow::Cow;

use crate::input::error::{Fault, Result, cite};
use crate::model::{Span, TextMap};

/// The names of an object of variables.
pub const ENV_KEYS: &[&str] = &["env", "environment", "env_vars", "environment_variables", "envs"];

#[derive(Clone, Debug)]
pub struct Node<'a> {
    /// With quotes and brackets. For a YAML block scalar, its content alone.
    pub span: Span,
    pub value: Content<'a>,
}

#[derive(Clone, Debug)]
pub enum Content<'a> {
    Scalar { text: Cow<'a, str>, kind: Kind, style: Style },
    List(Vec<Node<'a>>),
    Map(Vec<Entry<'a>>),
}

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub key: Cow<'a, str>,
    pub key_span: Span,
    pub node: Node<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
}

/// How a scalar is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Json,
    /// Text that stands as it is, outside any data format.
    Raw,
    Plain {
        in_flow: bool,
    },
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
    /// A YAML alias, whose text is written elsewhere.
    Alias,
}

/// Whether `written` spells `name`, whatever its case and word separators: `toolCalls` is `tool_calls`.
pub fn spells(written: &str, name: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().filter(|byte| !matches!(byte, b'_' | b'-')).map(|byte| byte.to_ascii_lowercase())
    }
    written.bytes().next().map(|byte| byte.to_ascii_lowercase()) == name.bytes().next().map(|b| b.to_ascii_lowercase())
        && letters(written).eq(letters(name))
}

pub fn spells_any(written: &str, names: &[&str]) -> bool {
    names.iter().any(|name| spells(written, name))
}

impl<'a> Node<'a> {
    /// Text that stands outside any data format.
    pub fn raw(text: impl Into<Cow<'a, str>>, span: Span) -> Self {
        Self { span, value: Content::Scalar { text: text.into(), kind: Kind::String, style: Style::Raw } }
    }

    pub fn entries(&self) -> &[Entry<'a>] {
        match &self.value {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Node<'a>] {
        match &self.value {
            Content::List(items) => items,
            _ => &[],
        }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Content::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Content::List(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Content::Scalar { kind: Kind::Null, .. })
    }

    pub fn string(&self) -> Option<&str> {
        match &self.value {
            Content::Scalar { text, kind: Kind::String, .. } => Some(text),
            _ => None,
        }
    }

    /// A string, number or boolean, as it was written.
    pub fn scalar(&self) -> Option<&str> {
        match &self.value {
            Content::Scalar { text, kind, .. } if *kind != Kind::Null => Some(text),
            _ => None,
        }
    }

    pub fn boolean(&self) -> Option<bool> {
        match &self.value {
            Content::Scalar { text, kind: Kind::Bool, .. } => Some(text.eq_ignore_ascii_case("true")),
            _ => None,
        }
    }

    pub fn style(&self) -> Option<Style> {
        match self.value {
            Content::Scalar { style, .. } => Some(style),
            _ => None,
        }
    }

    /// What it is, for a message.
    pub fn type_name(&self) -> &'static str {
        match self.value {
            Content::Scalar { kind: Kind::Null, .. } => "null",
            Content::Scalar { kind: Kind::Bool, .. } => "a boolean",
            Content::Scalar { kind: Kind::Number, .. } => "a number",
            Content::Scalar { kind: Kind::String, .. } => "a string",
            Content::List(_) => "a list",
            Content::Map(_) => "an object",
        }
    }

    /// The entries under any of `names` whose value is not null.
    pub fn named<'n>(&'n self, names: &'n [&str]) -> impl Iterator<Item = &'n Entry<'a>> {
        self.entries().iter().filter(move |entry| spells_any(&entry.key, names) && !entry.node.is_null())
    }

    /// The value under `name`, unless it is null.
    pub fn get(&self, name: &str) -> Option<&Node<'a>> {
        self.entries().iter().find(|entry| spells(&entry.key, name)).map(|entry| &entry.node).filter(|n| !n.is_null())
    }

    pub fn string_at(&self, name: &str) -> Option<&str> {
        self.get(name).and_then(Node::string)
    }

    /// Maps offsets in this scalar's text to offsets in `source`, through quotes, escapes and folded lines.
    pub fn text_map(&self, source: &str) -> TextMap {
        let Content::Scalar { text, kind, style } = &self.value else { return TextMap::starting_at(self.span.start) };
        let quoted = *kind == Kind::String && matches!(style, Style::Json | Style::SingleQuoted | Style::DoubleQuoted);
        let quote = usize::from(quoted);
        let content = Span::new(self.span.start + quote, self.span.end.saturating_sub(quote));
        let mut map = TextMap::starting_at(content.start);
        let mut rest = content.of(source);
        if rest == text {
            return map;
        }
        if *style != Style::Alias {
            let (mut at, mut shift) = (0, content.start);
            while let Some(decoded) = text.get(at..).and_then(|left| left.chars().next()) {
                let plain = plain_length(rest, &text[at..], *style);
                let spelling = if plain > 0 { Some((0, plain)) } else { next_spelling(rest, decoded, *style) };
                let Some((skipped, width)) = spelling else { break };
                let written_at = content.end - rest.len() + skipped;
                if written_at.wrapping_sub(at) != shift {
                    shift = written_at.wrapping_sub(at);
                    map.anchor(at, written_at);
                }
                rest = rest.get(skipped + width..).unwrap_or_default();
                at += plain.max(decoded.len_utf8());
            }
        }
        map.anchor(text.len(), content.end);
        map
    }

    /// Fails on a key that is given twice, since readers differ on which one counts.
    /// Only the names of variables may differ by case alone, as `http_proxy` and `HTTP_PROXY` do.
    pub fn reject_duplicate_keys(&self, holds_variables: bool) -> Result<()> {
        if let Some(entry) = repeated(self.entries(), holds_variables) {
            return Err(Fault::new(entry.key_span.start, format!("duplicate key {}", cite(&entry.key))));
        }
        let is_nested = |node: &Node<'_>| node.style().is_none();
        for entry in self.entries().iter().filter(|entry| is_nested(&entry.node)) {
            entry.node.reject_duplicate_keys(spells_any(&entry.key, ENV_KEYS))?;
        }
        self.items().iter().filter(|item| is_nested(item)).try_for_each(|item| item.reject_duplicate_keys(false))
    }
}

fn repeated<'n, 'a>(entries: &'n [Entry<'a>], exact: bool) -> Option<&'n Entry<'a>> {
    const FEW: usize = 16;
    if entries.len() <= FEW {
        let same = |a: &str, b: &str| if exact { a == b } else { a == b || spells(a, b) };
        let is_repeat = |index, entry: &Entry<'_>| entries.iter().take(index).any(|other| same(&other.key, &entry.key));
        return entries.iter().enumerate().find(|(index, entry)| is_repeat(*index, entry)).map(|(_, entry)| entry);
    }
    let mut seen = std::collections::HashSet::new();
    let fold = |key: &str| {
        let kept = key.char_indices().filter(|&(at, c)| at == 0 || !matches!(c, '_' | '-'));
        kept.map(|(_, c)| c.to_ascii_lowercase()).collect::<String>()
    };
    entries.iter().find(|entry| !seen.insert(if exact { entry.key.to_string() } else { fold(&entry.key) }))
}

/// How many bytes of ASCII at the start of `decoded` stand in `written` as they are.
fn plain_length(written: &str, decoded: &str, style: Style) -> usize {
    let escape = if style == Style::SingleQuoted { b'\'' } else { b'\\' };
    let is_plain = |(written, decoded): &(u8, u8)| written == decoded && written.is_ascii() && *written != escape;
    written.bytes().zip(decoded.bytes()).take_while(is_plain).count()
}

/// Finds where `decoded` is next written in `written`: the bytes before it, and its own width.
fn next_spelling(written: &str, decoded: char, style: Style) -> Option<(usize, usize)> {
    if !matches!(decoded, '\\' | '\'') && written.starts_with(decoded) {
        return Some((0, decoded.len_utf8()));
    }
    let has_escapes = matches!(style, Style::Json | Style::DoubleQuoted);
    written.char_indices().find_map(|(at, c)| {
        let width = match (c, written.as_bytes().get(at + 1..).unwrap_or_default()) {
            ('\\', [b'\n' | b'\r', ..]) if has_escapes => return None,
            ('\\', [b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..]) if has_escapes => 12,
            ('\\', [b'u', ..]) if has_escapes => 6,
            ('\\', [b'U', ..]) if has_escapes => 10,
            ('\\', [b'x', ..]) if has_escapes => 4,
            ('\\', _) if has_escapes => 2,
            ('\'', _) if style == Style::SingleQuoted => 2,
            _ if c == decoded => c.len_utf8(),
            ('\r', [b'\n', ..]) if matches!(decoded, '\n' | ' ') => 2,
            ('\n', _) if decoded == ' ' => 1,
            _ => return None,
        };
        Some((at, width))
    })
}
