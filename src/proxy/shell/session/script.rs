//! The shell text that restores a state before a command, and reports the state after it.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use super::descriptors::Output;
use super::place::Place;
use super::report::{FLAGS, OWN_PREFIX};
use super::state::{Bytes, Content, Name, Piece, State};
use crate::syntax::quote;

/// Linux limits each variable to 128 KiB.
const CHUNK_BYTES: usize = 100 << 10;
/// Runs when the command is done. Its first part leaves no trace under `set -x`.
const FINISH: &str = concat!(
    r#"{ __planlint_status=$? __planlint_flags=$-; \command set +aeuvx; } 2>/dev/null; "#,
    r#"__planlint_traps=$(\command trap); \__planlint_keep "$@""#
);

/// What a command starts from.
pub struct Start<'a> {
    pub state: &'a State,
    pub place: Option<&'a Place>,
    /// The caller gave `$1` and the rest.
    pub has_arguments: bool,
    pub status: Option<u8>,
    pub seconds: Option<u64>,
    /// The ticket of its report, and the shell that stores one.
    pub reporting: Option<(&'a str, &'a str)>,
}

/// The shell's command, and variables for its environment. Values travel there, where other users cannot see them.
pub fn around(command: &str, start: &Start<'_>, can_be_followed: bool) -> (String, Vec<(String, OsString)>) {
    let setup = setup(start);
    let variables: Vec<_> = (setup.chunks(CHUNK_BYTES).enumerate())
        .map(|(index, chunk)| (format!("{OWN_PREFIX}{index}"), OsString::from_vec(chunk.to_vec())))
        .collect();
    let mut parts = Vec::new();
    if !variables.is_empty() {
        let names: Vec<&str> = variables.iter().map(|(name, _)| name.as_str()).collect();
        parts.push(format!("{{ eval \"unset {}; ${}\"; }} 2>/dev/null", names.join(" "), names.join("$")));
    }
    parts.extend(redirection(start.state, true).map(|exec| format!("\\command {exec}")));
    let flags = late_flags(start.state);
    let mut last = Vec::new();
    last.extend((!flags.is_empty()).then(|| format!("\\command set -{flags}")));
    last.extend(start.status.map(|_| r"\__planlint_fail &&  \command :".to_owned()));
    parts.extend((!last.is_empty()).then(|| format!("{{ {}; }} 2>/dev/null", last.join("; "))));
    // Aliases and options such as `extglob` take effect from the next line on.
    let steers_parser = |name: &Name| matches!(name, Name::Alias(_) | Name::Shopt(_) | Name::Option(_));
    let separator = if start.state.changes.keys().any(steers_parser) { "\n" } else { "; " };
    let mut text = if parts.is_empty() { command.to_owned() } else { [&parts.join("; "), command].join(separator) };
    // The command may put its own trap in place of the one that reports.
    if start.reporting.is_some() && can_be_followed {
        text += &format!("\n{FINISH}; \\command exit \"$__planlint_status\"");
    }
    (text, variables)
}

/// The traps and open files that act during any command, as shell to check in front of it.
pub fn standing(state: &State) -> String {
    let traps = state.pieces().filter_map(|(name, piece)| match (name, piece) {
        (Name::Trap(signal), Piece::Text(action)) => {
            Some(format!("trap -- {} {}", quote(&String::from_utf8_lossy(action)), quote(signal)))
        }
        _ => None,
    });
    traps.chain(redirection(state, false)).map(|command| command + "; ").collect()
}

fn redirection(state: &State, is_whole: bool) -> Option<String> {
    let mut outputs: Vec<(u32, &Output)> = (state.pieces())
        .filter_map(|entry| match entry {
            (Name::Descriptor(number), Piece::Output(output)) => Some((*number, output)),
            _ => None,
        })
        .filter(|(_, output)| is_whole || matches!(output, Output::File(_)))
        .collect();
    // The caller's streams are copied before they are replaced.
    outputs.sort_by_key(|(number, output)| (!matches!(output, Output::Stream(_)), std::cmp::Reverse(*number)));
    let redirects = outputs.iter().map(|(number, output)| match output {
        Output::Closed => format!(" {number}>&-"),
        Output::Stream(stream) => format!(" {number}>&{stream}"),
        Output::File(path) => format!(" {number}>>{}", quote(path)),
    });
    (!outputs.is_empty()).then(|| format!("exec{}", redirects.collect::<String>()))
}

/// The options that would disturb the set-up, and so are switched on after it.
fn late_flags(state: &State) -> String {
    let is_on = |option: &str| state.get(&Name::Option(option.to_owned())) == Some(&Piece::Switch(true));
    FLAGS.iter().filter(|(_, option)| is_on(option)).map(|(letter, _)| letter).collect()
}

fn setup(start: &Start<'_>) -> Bytes {
    let mut lines = Lines::default();
    if let Some((ticket, keep)) = start.reporting {
        lines.plain(&include_str!("report.sh").replace("@TICKET@", ticket).replace("@KEEP@", keep));
    }
    if let Some(status) = start.status {
        lines.plain(&format!("__planlint_fail() {{ \\command unset -f __planlint_fail; \\command return {status}; }}"));
    }
    if let Some(place) = start.place {
        // A profile may have left the directory.
        lines.plain(&format!("\\command cd -- {} || \\command exit 126", quote(&place.path)));
        for saved in place.stack.iter().rev() {
            lines.plain(&format!("\\command pushd -n -- {} >/dev/null", quote(saved)));
        }
        lines.plain(&place.previous.as_ref().map_or("unset OLDPWD".into(), |path| format!("OLDPWD={}", quote(path))));
    }
    if let Some(seconds) = start.seconds {
        lines.plain(&format!("SECONDS={seconds}"));
    }
    for (name, piece) in &start.state.changes {
        if *name != Name::Arguments || !start.has_arguments {
            lines.restore(name, piece.as_ref());
        }
    }
    if start.reporting.is_some() {
        lines.plain(&format!("__planlint_flags=${{-}}{}", late_flags(start.state)));
        // A function does not see a trap on `ERR`.
        lines.plain(r#"__planlint_traps=$(\command trap); __planlint_before=$(\__planlint_report "$@")"#);
        lines.builtin("trap", [FINISH.as_bytes(), b"EXIT"]);
    }
    lines.0
}

#[derive(Default)]
struct Lines(Bytes);

fn quoted(text: &[u8]) -> Bytes {
    let pieces: Vec<&[u8]> = text.split(|byte| *byte == b'\'').collect();
    [b"'", pieces.join(&br"'\''"[..]).as_slice(), b"'"].concat()
}

impl Lines {
    fn plain(&mut self, line: &str) {
        self.bytes(&[line.as_bytes()]);
    }

    fn bytes(&mut self, parts: &[&[u8]]) {
        self.0.extend(parts.concat());
        self.0.push(b'\n');
    }

    fn builtin<'a>(&mut self, command: &str, words: impl IntoIterator<Item = &'a [u8]>) {
        let words: Vec<Bytes> = words.into_iter().map(quoted).collect();
        self.bytes(&[br"\command ", command.as_bytes(), b" ", &words.join(&b' ')]);
    }

    fn restore(&mut self, name: &Name, piece: Option<&Piece>) {
        match (name, piece) {
            (Name::Variable(name), piece) => {
                self.builtin("unset -v", [name.as_bytes()]);
                if let Some(Piece::Variable { attributes, content }) = piece {
                    self.variable(name, attributes, content);
                }
            }
            (Name::Function(name), Some(Piece::Function { attributes, definition })) => {
                // It may have been read while `extglob` was on.
                self.plain(r"\command shopt -q extglob && __planlint_flag=-s || __planlint_flag=-u");
                self.plain(r"\command shopt -s extglob");
                self.bytes(&[definition]);
                self.plain(r#"\command shopt "$__planlint_flag" extglob; \command unset __planlint_flag"#);
                if !attributes.is_empty() {
                    self.builtin(&format!("declare -f{attributes} --"), [name.as_bytes()]);
                }
            }
            (Name::Function(name), _) => self.builtin("unset -f --", [name.as_bytes()]),
            (Name::Alias(name), Some(Piece::Text(text))) => {
                self.builtin("alias", [[name.as_bytes(), b"=", text].concat().as_slice()]);
            }
            (Name::Alias(name), _) => self.builtin("unalias", [name.as_bytes()]),
            (Name::Trap(signal), Some(Piece::Text(action))) => self.builtin("trap --", [action, signal.as_bytes()]),
            (Name::Trap(signal), _) => self.builtin("trap -", [signal.as_bytes()]),
            (Name::Arguments, Some(Piece::Words(words))) => self.builtin("set --", words.iter().map(Vec::as_slice)),
            (Name::Umask, Some(Piece::Text(mask))) => self.builtin("umask", [mask.as_slice()]),
            (Name::Limit(letter), Some(Piece::Limit { soft, hard })) => {
                self.builtin(&format!("ulimit -{letter}"), [hard.as_bytes()]);
                self.builtin(&format!("ulimit -S -{letter}"), [soft.as_bytes()]);
            }
            (Name::Option(name), Some(Piece::Switch(true))) if FLAGS.iter().any(|(_, late)| late == name) => {}
            (Name::Option(name), Some(Piece::Switch(on))) => {
                self.builtin(if *on { "set -o" } else { "set +o" }, [name.as_bytes()]);
            }
            (Name::Shopt(name), Some(Piece::Switch(on))) => {
                self.builtin(if *on { "shopt -s" } else { "shopt -u" }, [name.as_bytes()]);
            }
            _ => {}
        }
    }

    /// Attributes come after the value, so that `-i` does not evaluate it.
    fn variable(&mut self, name: &str, attributes: &str, content: &Content) {
        if let Some(kind) = attributes.chars().find(|letter| "aA".contains(*letter)) {
            self.plain(&format!("\\command declare -{kind} {name}"));
        }
        match content {
            Content::Nothing => {}
            Content::Text(text) => self.bytes(&[name.as_bytes(), b"=", &quoted(text)]),
            Content::Array(items) => {
                let item = |(key, text): &(Bytes, Bytes)| {
                    let key = if attributes.contains('A') { quoted(key) } else { key.clone() };
                    [b"[", key.as_slice(), b"]=", &quoted(text), b" "].concat()
                };
                self.bytes(&[name.as_bytes(), b"=(", &items.iter().flat_map(item).collect::<Bytes>(), b")"]);
            }
        }
        for letter in "cilntuxr".chars().filter(|letter| attributes.contains(*letter)) {
            self.plain(&match letter {
                'x' => format!("\\command export {name}"),
                'r' => format!("\\command readonly {name}"),
                _ => format!("\\command declare -{letter} {name}"),
            });
        }
    }
}
