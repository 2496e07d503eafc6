//! A bash command line, read as bash reads it.

use std::ffi::OsString;

/// Single-letter options that leave the meaning of the checked text alone.
const LETTERS: &str = "abefhilmnprtuvxBCEPT";
const LONG_OPTIONS: [&str; 7] = ["login", "noediting", "noprofile", "norc", "posix", "restricted", "verbose"];
/// Names for `-o` and `-O` under which bash would run something other than what was checked.
const MISLEADING_NAMES: [&str; 7] =
    ["autocd", "cdable_vars", "histexpand", "history", "interactive-comments", "interactive_comments", "keyword"];

#[derive(Debug, PartialEq, Eq)]
pub struct Invocation {
    /// Options to pass on to bash, without `-c` and `-s`.
    pub options: Vec<String>,
    pub interactive: bool,
    pub source: Source,
    /// The words after the command or script. After `-c`, the first is `$0`.
    pub arguments: Vec<String>,
}

/// Where the commands come from.
#[derive(Debug, PartialEq, Eq)]
pub enum Source {
    Command(String),
    File(String),
    Stdin,
}

impl Invocation {
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Result<Self, String> {
        let words = words.into_iter().map(|word| word.into_string().map_err(|word| format!("{word:?} is not UTF-8")));
        let mut words = words.collect::<Result<Vec<_>, _>>()?.into_iter().peekable();
        let unsupported = |option: &str| format!("the option {option:?} is not supported; leave it out");
        let mut options = Vec::new();
        let (mut command, mut stdin, mut interactive) = (false, false, false);
        while let Some(word) = words.next_if(|word| word.starts_with(['-', '+'])) {
            if word == "-" || word == "--" {
                break;
            }
            if let Some(name) = word.strip_prefix("--") {
                if !LONG_OPTIONS.contains(&name) {
                    return Err(unsupported(&word));
                }
                options.push(word);
                continue;
            }
            let sign = if word.starts_with('-') { '-' } else { '+' };
            for letter in word.chars().skip(1) {
                let option = format!("{sign}{letter}");
                match letter {
                    'c' => command = true,
                    's' => stdin = true,
                    'o' | 'O' => {
                        let name = words.next().ok_or_else(|| format!("{option} needs a name"))?;
                        if MISLEADING_NAMES.contains(&name.as_str()) {
                            return Err(unsupported(&format!("{option} {name}")));
                        }
                        options.extend([option, name]);
                    }
                    _ if LETTERS.contains(letter) => {
                        interactive |= option == "-i";
                        options.push(option);
                    }
                    _ => return Err(unsupported(&option)),
                }
            }
        }
        let source = match (command, stdin) {
            (true, _) => Source::Command(words.next().ok_or("-c needs a command")?),
            (false, true) => Source::Stdin,
            (false, false) => words.next().map_or(Source::Stdin, Source::File),
        };
        Ok(Self { options, interactive, source, arguments: words.collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Invocation, String> {
        Invocation::parse(line.split_whitespace().map(OsString::from))
    }

    #[test]
    fn the_command_is_the_first_word_that_is_no_option() {
        for (line, options, source, arguments) in [
            ("-c ls", "", Source::Command("ls".into()), ""),
            ("-lc ls name -x", "-l", Source::Command("ls".into()), "name -x"),
            ("--norc -c -euo pipefail +x ls", "--norc -e -u -o pipefail +x", Source::Command("ls".into()), ""),
            ("-c -- -ls", "", Source::Command("-ls".into()), ""),
            ("-sc ls", "", Source::Command("ls".into()), ""),
            ("-e run.sh -c ls", "-e", Source::File("run.sh".into()), "-c ls"),
            ("-s one two", "", Source::Stdin, "one two"),
            ("-", "", Source::Stdin, ""),
        ] {
            let parsed = parse(line).unwrap();
            assert_eq!(parsed.source, source, "{line}");
            assert_eq!((parsed.options.join(" "), parsed.arguments.join(" ")), (options.into(), arguments.into()));
        }
    }

    #[test]
    fn options_that_would_run_unchecked_text_are_refused() {
        for line in ["--rcfile x -ic ls", "-kc ls", "-o keyword -c ls", "+O interactive_comments -ic ls", "-c", "-o"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
