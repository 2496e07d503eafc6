//! What a `[[tool]]` table says of a tool's calls.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolMapping {
    #[serde(deserialize_with = "one_or_more")]
    pub name: Vec<String>,
    /// The argument that holds the command.
    pub command: Option<String>,
    /// The argument that holds its directory, where that has no usual name.
    pub directory: Option<String>,
    /// The argument that names a shell which lasts from call to call.
    pub session: Option<String>,
    /// The command runs on another machine.
    #[serde(default)]
    pub remote: bool,
    /// The tool leaves the command running.
    #[serde(default)]
    pub background: bool,
    /// The command is a list of words among which `|`, `<`, `>` and `>>` keep their meaning, and there is no shell.
    #[serde(default)]
    pub operators: bool,
    /// A command that does what the call does, with `{argument}` for each value.
    pub runs: Option<Template>,
}

fn one_or_more<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a name or a list of names")]
    enum Names {
        One(String),
        More(Vec<String>),
    }
    Ok(match Names::deserialize(deserializer)? {
        Names::One(name) => vec![name],
        Names::More(names) => names,
    })
}

/// Words, each of which is left out when one of its arguments is missing.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template(pub Vec<Vec<TemplatePart>>);

#[derive(Clone, Debug)]
pub enum TemplatePart {
    Text(String),
    /// `{name}`, or `{name:default}`.
    Value {
        argument: String,
        default: Option<String>,
    },
    /// `{name?text}`: the text, if the argument is given and not false.
    Switch {
        argument: String,
        text: String,
    },
    /// `{name...}`: a list's words, or a command line for `sh -c`.
    Command {
        argument: String,
    },
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty() || text.contains(['\'', '"', '`', '\\', '#']) {
            return Err("`runs` takes plain words with no quotes; planlint quotes each value itself".to_owned());
        }
        text.split_whitespace().map(parts).collect::<Result<_, _>>().map(Self)
    }
}

fn parts(word: &str) -> Result<Vec<TemplatePart>, String> {
    let (mut parts, mut rest) = (Vec::new(), word);
    while let Some((before, after)) = rest.split_once('{') {
        let (inner, after) = after.split_once('}').ok_or_else(|| format!("`{word}` has a `{{` that is not closed"))?;
        let part = match (inner.strip_suffix("..."), inner.split_once('?'), inner.split_once(':')) {
            (Some(argument), ..) => TemplatePart::Command { argument: argument.to_owned() },
            (_, Some((argument, text)), _) => {
                TemplatePart::Switch { argument: argument.to_owned(), text: text.to_owned() }
            }
            (.., Some((argument, default))) => {
                TemplatePart::Value { argument: argument.to_owned(), default: Some(default.to_owned()) }
            }
            _ => TemplatePart::Value { argument: inner.to_owned(), default: None },
        };
        parts.extend([TemplatePart::Text(before.to_owned()), part]);
        rest = after;
    }
    parts.push(TemplatePart::Text(rest.to_owned()));
    Ok(parts)
}
