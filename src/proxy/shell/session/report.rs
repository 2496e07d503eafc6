//! Reads what `report.sh` prints. Only values are taken from it, never text to run.

use std::collections::BTreeMap;

use super::state::{Bytes, Content, Name, Piece};
use crate::model::value::is_identifier;

/// Starts the names that `report.sh` uses.
pub const OWN_PREFIX: &str = "__planlint_";
/// The options that are off while a report is made, by their letters in `$-`.
pub const FLAGS: [(char, &str); 5] =
    [('a', "allexport"), ('e', "errexit"), ('u', "nounset"), ('v', "verbose"), ('x', "xtrace")];
/// Variables that the shell itself keeps.
const AUTOMATIC: &str = "_ BASHOPTS BASHPID BASH_ALIASES BASH_ARGC BASH_ARGV BASH_ARGV0 BASH_CMDS BASH_COMMAND \
    BASH_EXECUTION_STRING BASH_LINENO BASH_MONOSECONDS BASH_SOURCE BASH_SUBSHELL BASH_TRAPSIG DIRSTACK EPOCHREALTIME \
    EPOCHSECONDS FUNCNAME GROUPS HISTCMD LINENO PIPESTATUS PWD RANDOM SECONDS SHELLOPTS SHLVL SRANDOM";

/// One shell at one time.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub pieces: BTreeMap<Name, Piece>,
    pub directory: Bytes,
    pub previous_directory: Option<Bytes>,
    /// Without the working directory.
    pub stack: Vec<Bytes>,
    /// The latest is last.
    pub jobs: Vec<u32>,
    pub seconds: Option<u64>,
    /// The shell is ending inside a function, whose own variables and arguments are then in sight.
    pub is_in_function: bool,
}

/// The snapshots that are whole.
pub fn read(report: &[u8], ticket: &str) -> Vec<Snapshot> {
    let (mut snapshots, mut current) = (Vec::new(), Snapshot::default());
    let (mut flags, mut arguments) = (String::new(), Vec::new());
    for section in split(report, format!("\n{ticket} ").as_bytes()).into_iter().skip(1) {
        let mut cursor = Cursor(section);
        let heading = lossy(cursor.line());
        match heading.split_once(' ').unwrap_or((&heading, "")) {
            ("flags", letters) => letters.clone_into(&mut flags),
            ("argument", _) => arguments.push(cursor.0.to_vec()),
            ("end", _) => {
                for (letter, option) in FLAGS {
                    current.pieces.insert(Name::Option(option.to_owned()), Piece::Switch(flags.contains(letter)));
                }
                current.pieces.insert(Name::Arguments, Piece::Words(std::mem::take(&mut arguments)));
                snapshots.push(std::mem::take(&mut current).tidied());
            }
            (kind, detail) => current.add(kind, detail, cursor),
        }
    }
    snapshots
}

impl Snapshot {
    fn add(&mut self, kind: &str, detail: &str, mut body: Cursor<'_>) {
        let is_plain = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        let whole = body.0.strip_suffix(b"\n").unwrap_or(body.0);
        let lines = || whole.split(|byte| *byte == b'\n');
        match kind {
            "options" | "shopt" => {
                for line in lines().map(lossy) {
                    let (name, switch) = match line.split(' ').collect::<Vec<_>>()[..] {
                        ["set", switch, name] if is_plain(name) => (Name::Option(name.to_owned()), switch),
                        ["shopt", switch, name] if is_plain(name) => (Name::Shopt(name.to_owned()), switch),
                        _ => continue,
                    };
                    self.pieces.insert(name, Piece::Switch(matches!(switch, "-o" | "-s")));
                }
            }
            "aliases" | "declarations" | "assignments" | "attribute" | "traps" => {
                while !body.0.is_empty() {
                    self.add_statement(kind, detail, &mut body);
                    body.line();
                }
            }
            "function" => {
                let (flags, name) = detail.split_once(' ').unwrap_or_default();
                let function = Piece::Function { attributes: letters(flags, "rtx"), definition: whole.to_vec() };
                self.pieces.insert(Name::Function(name.to_owned()), function);
            }
            "limit" => {
                if let (Some(letter), Some((soft, hard))) =
                    (detail.chars().next().filter(char::is_ascii_lowercase), lossy(whole).split_once('\n'))
                    && is_plain(soft)
                    && is_plain(hard)
                {
                    self.pieces.insert(Name::Limit(letter), Piece::Limit { soft: soft.into(), hard: hard.into() });
                }
            }
            "umask" => drop(self.pieces.insert(Name::Umask, Piece::Text(whole.to_vec()))),
            "directory" => self.directory = whole.to_vec(),
            "stack" => self.stack = lines().skip(1).map(<[u8]>::to_vec).collect(),
            "callers" => {
                self.is_in_function = detail.split(' ').any(|name| !name.starts_with(OWN_PREFIX) && name != "source")
            }
            "seconds" => self.seconds = detail.parse().ok(),
            "jobs" => self.jobs.extend(lines().filter_map(|line| lossy(line).parse::<u32>().ok())),
            "job" => self.jobs.extend(detail.parse::<u32>()),
            _ => {}
        }
    }

    fn add_statement(&mut self, kind: &str, detail: &str, body: &mut Cursor<'_>) {
        if kind == "traps" {
            body.skip(b"trap -- ");
            let action = body.word(b" ");
            body.skip(b" ");
            let signal = lossy(&body.word(b""));
            // In POSIX mode bash also lists the signals that have no trap.
            if action != b"-" && !signal.is_empty() {
                self.pieces.insert(Name::Trap(signal.trim_start_matches("SIG").to_owned()), Piece::Text(action));
            }
            return;
        }
        for keyword in ["alias -- ", "alias ", "declare ", "export ", "readonly "] {
            body.skip(keyword.as_bytes());
        }
        let mut attributes = letters(detail, "rx");
        if kind == "declarations" {
            attributes = letters(&lossy(&body.word(b" ")), "aAcilnrtux");
            body.skip(b" ");
        }
        let name = lossy(&body.word(b"="));
        let content = if !body.skip(b"=") {
            Content::Nothing
        } else if attributes.contains(['a', 'A']) && body.skip(b"(") {
            Content::Array(body.items())
        } else {
            Content::Text(body.word(b""))
        };
        match (kind, content) {
            ("aliases", Content::Text(text)) => drop(self.pieces.insert(Name::Alias(name), Piece::Text(text))),
            ("aliases", _) => {}
            (_, content) => {
                let name = Name::Variable(name);
                if let Some(Piece::Variable { attributes: earlier, .. }) = self.pieces.get(&name) {
                    attributes.push_str(earlier);
                }
                self.pieces.insert(name, Piece::Variable { attributes, content });
            }
        }
    }

    fn tidied(mut self) -> Self {
        if let Some(Piece::Variable { content: Content::Text(path), .. }) =
            self.pieces.remove(&Name::Variable("OLDPWD".to_owned()))
        {
            self.previous_directory = Some(path);
        }
        self.pieces.retain(|name, piece| match name {
            Name::Variable(name) => {
                is_identifier(name) && !name.starts_with(OWN_PREFIX) && !AUTOMATIC.split(' ').any(|it| it == name)
            }
            Name::Function(name) => !name.starts_with(OWN_PREFIX),
            Name::Trap(_) => !matches!(piece, Piece::Text(action) if lossy(action).contains(OWN_PREFIX)),
            _ => true,
        });
        self
    }
}

fn letters(given: &str, known: &str) -> String {
    given.chars().filter(|letter| known.contains(*letter)).collect()
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn split<'a>(mut text: &'a [u8], separator: &[u8]) -> Vec<&'a [u8]> {
    let mut pieces = Vec::new();
    while let Some(at) = text.windows(separator.len()).position(|window| window == separator) {
        pieces.push(&text[..at]);
        text = &text[at + separator.len()..];
    }
    pieces.push(text);
    pieces
}

/// Reads the quoting in which shells print values. `syntax` cannot, since values are bytes.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn next(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn skip(&mut self, prefix: &[u8]) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn line(&mut self) -> &'a [u8] {
        let (line, rest) = self.0.split_at(self.0.iter().position(|byte| *byte == b'\n').unwrap_or(self.0.len()));
        self.0 = rest.get(1..).unwrap_or_default();
        line
    }

    /// Up to the line's end or one of `stops`, outside quotes.
    fn word(&mut self, stops: &[u8]) -> Bytes {
        let mut word = Vec::new();
        while let Some(byte) = self.0.first().copied().filter(|byte| *byte != b'\n' && !stops.contains(byte)) {
            self.next();
            let is_ansi = byte == b'$' && self.skip(b"'");
            if byte == b'\\' {
                word.extend(self.next());
            } else if is_ansi || byte == b'\'' || byte == b'"' {
                let end = if is_ansi { b'\'' } else { byte };
                while let Some(inner) = self.next().filter(|inner| *inner != end) {
                    word.extend(match inner {
                        b'\\' if is_ansi => self.escape(),
                        b'\\' if end == b'"' => self.next(),
                        _ => Some(inner),
                    });
                }
            } else {
                word.push(byte);
            }
        }
        word
    }

    fn escape(&mut self) -> Option<u8> {
        let digits = self.0.iter().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
        if digits > 0 {
            return u8::from_str_radix(&lossy(self.0.split_off(..digits)?), 8).ok();
        }
        let letter = self.next()?;
        let control = b"abtnvfr".iter().zip(7..).find(|(known, _)| **known == letter).map(|(_, code)| code);
        Some(if letter == b'E' { 0x1b } else { control.unwrap_or(letter) })
    }

    fn items(&mut self) -> Vec<(Bytes, Bytes)> {
        let mut items = Vec::new();
        while self.skip(b"[") {
            let key = self.word(b"]");
            self.skip(b"]=");
            items.push((key, self.word(b" )")));
            self.skip(b" ");
        }
        items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &[u8] =
        b"\nT declarations\ndeclare -Ax m=([\"a ]\"]=$'x\\n\\377' [c]=\"\\$\" )\ndeclare -- s=\"a\nb\"\n\nT end\n";

    #[test]
    fn values_are_read_as_bytes() {
        let snapshot = read(REPORT, "T").remove(0);
        let items = vec![(b"a ]".to_vec(), b"x\n\xff".to_vec()), (b"c".to_vec(), b"$".to_vec())];
        for (name, attributes, content) in
            [("m", "Ax", Content::Array(items)), ("s", "", Content::Text(b"a\nb".into()))]
        {
            let wanted = Piece::Variable { attributes: attributes.to_owned(), content };
            assert_eq!(snapshot.pieces[&Name::Variable(name.to_owned())], wanted);
        }
    }

    #[test]
    fn a_report_that_is_cut_short_holds_nothing() {
        assert!((0..REPORT.len() - 1).all(|length| read(&REPORT[..length], "T").is_empty()));
    }
}
