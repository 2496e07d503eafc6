//! What a command that only reads would look at, if that can be told in full. A hook grants nothing else.

use crate::catalog::lists::reading as lists;
use crate::catalog::{Language, Role, Trait};
use crate::checks::Subject;
use crate::interp::{Access, Call, CallKind};
use crate::model::value::{self, FOUND};
use crate::model::{Depth, Reach, Value, glob_matches, has_glob, path};
use crate::syntax::{self, Command, CommandKind, PartKind, SecondReading, Visitor, Word};

const BUILTINS: [&str; 9] = ["cd", "pwd", "echo", "printf", "true", "false", ":", "test", "["];
const MOST_PATHS: usize = 512;

/// Finds anything but plain words in plain commands.
struct Plain(bool);

impl Visitor for Plain {
    fn command(&mut self, command: &Command) {
        self.0 &= match &command.kind {
            CommandKind::Simple { assignments, .. } => assignments.is_empty(),
            CommandKind::Subshell(script) | CommandKind::Group(script) => {
                script.items.iter().all(|it| it.background.is_none())
            }
            _ => false,
        };
    }

    fn word(&mut self, word: &Word) {
        self.0 &= word.parts.iter().all(|part| matches!(part.kind, PartKind::Literal(_)));
    }
}

pub fn reach(subject: &Subject<'_, '_>) -> Option<Vec<Reach>> {
    for step in &subject.trace.steps {
        let source = step.source.as_ref().ok()?;
        let mut plain = Plain(source.script.items.iter().all(|item| item.background.is_none()));
        syntax::walk(&source.script, &mut plain);
        (plain.0 && syntax::second_reading(&source.text, &source.script) == SecondReading::Agrees).then_some(())?;
    }
    let mut found = Vec::new();
    for call in &subject.trace.calls {
        let is_plain = |text: &str| text.chars().all(|mark| mark == FOUND || !value::is_marker(mark));
        (call.is_local() && is_confined(subject, call) && call.argv.iter().all(|arg| is_plain(&arg.value)))
            .then_some(())?;
        add_paths(call, &mut found);
        (found.len() <= MOST_PATHS && found.iter().all(|reach| is_plain(&reach.path))).then_some(())?;
    }
    (!found.is_empty()).then_some(found)
}

/// Whether one of a row's items is an option of the call, or fits one of its words.
fn has_any(call: &Call<'_>, items: &[&str]) -> bool {
    let is_given = |item: &&str| {
        let is_short_for = |word: &str| {
            word.len() > 2 && word.starts_with("--") && item.starts_with(word.split('=').next().unwrap_or(word))
        };
        call.reading.iter().flat_map(|it| &it.options).any(|it| item.strip_prefix('-') == Some(it.written(call.args())))
            || call.args().iter().any(|arg| glob_matches(item, &arg.value) || is_short_for(&arg.value))
    };
    items.iter().any(is_given)
}

fn row<'l>(rows: &'l [&'l [&'l str]], call: &Call<'_>) -> Option<&'l [&'l str]> {
    rows.iter().find_map(|row| row.split_first().filter(|(name, _)| **name == call.name())).map(|(_, rest)| rest)
}

/// Whether the call reads nothing but what its words name, and uses no network.
fn is_confined(subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
    match call.kind {
        CallKind::Builtin if call.name() == "cd" => matches!(call.args(), [folder] if !folder.value.starts_with('-')),
        CallKind::Builtin => BUILTINS.contains(&call.program()) && call.args().iter().all(|arg| arg.value != "-v"),
        CallKind::Program => {
            let is_listed = |subcommands: &[&str]| call.operands().next().is_some_and(|it| subcommands.contains(&it));
            call.program() == call.name()
                && !subject.catalog.is_users(call.name())
                && row(lists::CONFINED, call).is_some_and(|escapes| !has_any(call, escapes))
                && row(lists::CONFINED_SUBCOMMANDS, call).is_none_or(is_listed)
                && call.captured(&Role::Code(Language::Sed)).all(|piece| reads_no_file(call.text(piece)))
        }
        CallKind::Redirect => true,
        CallKind::Function | CallKind::Computed => false,
    }
}

/// Whether a sed script plainly has no `r` or `R` command.
fn reads_no_file(script: &str) -> bool {
    let parts: Vec<&str> = script.split('/').collect();
    let is_only = |part: &&str, letters: &str| part.chars().all(|mark| mark.is_ascii_digit() || letters.contains(mark));
    let is_simple = match parts.as_slice() {
        _ if script.contains(['\n', '[']) || script.contains("\\/") => false,
        ["s", _, _, flags] => is_only(flags, "gpiI"),
        parts => parts.iter().step_by(2).all(|part| is_only(part, "$,;! pdq=")),
    };
    is_simple || !script.contains(['r', 'R'])
}

fn add_paths(call: &Call<'_>, found: &mut Vec<Reach>) {
    let mut add = |directory: &Value, path: &str, depth| {
        found.push(Reach { directory: directory.clone(), path: Value::assembled(path), depth });
    };
    let folders = call.captured(&Role::Directory).map(|piece| call.text(piece));
    let directory = folders.fold(call.directory.clone(), |directory, folder| path::resolve(&directory, folder));
    let shows_files = row(lists::SHOW_TRACKED_FILES, call).is_some_and(|words| has_any(call, words));
    add(&directory, ".", if call.name() == "git" { Depth::Repository { shows_files } } else { Depth::Name });
    let skips_ignored = row(lists::SKIP_IGNORED, call).is_some_and(|options| !has_any(call, options));
    for target in call.targets.iter().filter(|target| target.path != "/dev/null") {
        let depth = match target.access {
            Access::Read => Depth::Content,
            Access::Walk if call.is(Trait::ShowsInput) => Depth::Tree { skips_ignored },
            _ => Depth::Name,
        };
        add(&call.directory, &target.path, depth);
        // As written, since `link/..` is not `.` to the kernel.
        add(&call.directory, &target.span.of(&call.source.text).replace(['\'', '"', '\\'], ""), Depth::Word);
    }
    // An entry may lack the role of an argument, so any word that could be a path is taken for one.
    let prints_words = matches!(call.name(), "echo" | "printf" | "tr");
    for arg in call.args().iter().take(MOST_PATHS + 1) {
        let is_expanded = has_glob(&arg.value) && !arg.span.of(&call.source.text).ends_with(['\'', '"']);
        let word = arg.value.as_str();
        let attached = (2..word.len().min(8))
            .filter(|_| word.starts_with('-') && !word.starts_with("--"))
            .filter_map(|at| word.get(at..));
        let values = attached
            .chain(word.split_once('=').map(|(_, text)| text))
            .chain(word.split_once(':').map(|(_, text)| text));
        if is_expanded {
            add(&call.directory, word, Depth::Name);
        } else if !prints_words {
            [word].into_iter().chain(values).for_each(|word| add(&directory, word, Depth::Word));
        }
    }
}
