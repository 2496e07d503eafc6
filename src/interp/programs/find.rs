//! `find`: where it looks, and what it does to what it finds.

use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::limits::BYTES_PER_WORK;
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Access, Arg, Sink};
use crate::model::Value;
use crate::model::value::FOUND;

/// One alternative of the expression, as far as it has been read.
#[derive(Clone, Default)]
struct Selection {
    name: Option<Value>,
    /// Some test other than the name narrows it.
    narrowed: bool,
    /// It takes only empty files and folders.
    empty: bool,
    /// It ended in `-prune` or an action, so later actions do not apply to it.
    spent: bool,
}

/// How many arguments a test or option takes, and whether it narrows what is found.
fn primary(word: &str) -> (usize, bool) {
    match word {
        "-type" | "-xtype" | "-maxdepth" | "-mindepth" | "-regextype" | "-printf" => (1, false),
        "-empty" | "-nouser" | "-nogroup" | "-readable" | "-writable" | "-executable" | "-false" => (0, true),
        "-path" | "-ipath" | "-wholename" | "-iwholename" | "-regex" | "-iregex" | "-lname" | "-ilname" | "-mtime"
        | "-mmin" | "-atime" | "-amin" | "-ctime" | "-cmin" | "-size" | "-user" | "-group" | "-uid" | "-gid"
        | "-perm" | "-inum" | "-links" | "-samefile" | "-fstype" | "-anewer" | "-cnewer" | "-used" => (1, true),
        _ if word.starts_with("-newer") => (1, true),
        _ => (0, false),
    }
}

/// The paths that the selections stand for. `ROOT/FOUND/*` is everything below the root.
fn found(roots: &[Arg], selections: &[Selection], depth: Option<&str>) -> Vec<Value> {
    let live = || selections.iter().filter(|selection| !selection.spent);
    let mut marker = [0; 4];
    let any_found = &*FOUND.encode_utf8(&mut marker);
    let describe = |root: &str, selection: &Selection| match (&selection.name, depth) {
        (_, Some("0")) => root.to_owned(),
        (Some(name), Some("1")) if name != "*" => [root, name].join("/"),
        (Some(name), _) if name != "*" => [root, any_found, name].join("/"),
        (_, Some("1")) if !selection.narrowed => [root, "*"].join("/"),
        _ if selection.narrowed => [root, any_found].join("/"),
        _ => [root, any_found, "*"].join("/"),
    };
    let mut paths: Vec<Value> = roots
        .iter()
        .flat_map(|root| live().map(|selection| Value::assembled(describe(&root.value, selection))))
        .collect();
    paths.dedup();
    paths
}

impl Interpreter<'_, '_> {
    pub fn find(&mut self, index: usize, frame: &Frame) -> Value {
        let Some(call) = self.recorder.calls.get(index) else { return Value::default() };
        let (args, span) = (call.args().to_vec(), call.span());
        let leading = args
            .iter()
            .take_while(|arg| {
                matches!(arg.value.as_str(), "-H" | "-L" | "-P" | "-E" | "--") || arg.value.starts_with("-O")
            })
            .count();
        let count = args
            .iter()
            .skip(leading)
            .take_while(|arg| !arg.value.starts_with('-') && !matches!(arg.value.as_str(), "(" | "!"))
            .count();
        let (roots, mut rest) = args[leading..].split_at(count);
        let here = roots.is_empty().then(|| Arg::implied(Value::assembled("."), span));
        let roots = if roots.is_empty() { here.as_slice() } else { roots };
        let depth = rest.windows(2).find(|pair| pair[0].value == "-maxdepth").map(|pair| pair[1].value.as_str());
        for root in roots {
            self.add_call_targets(
                index,
                if depth.is_some() { Access::Stat } else { Access::Walk },
                &root.value,
                root.span,
                frame,
            );
        }
        let is_conjunction = rest.iter().all(|arg| !matches!(arg.value.as_str(), "(" | "-o" | "-or" | ","));
        let mut selections = vec![Selection::default()];
        let (mut negated, mut output, mut prints_paths) = (false, Value::default(), true);
        let (root_bytes, mut name_bytes) = (roots.iter().map(|root| root.value.len()).sum::<usize>(), 0);
        while let [word, tail @ ..] = rest {
            rest = tail;
            name_bytes += tail.first().map_or(0, |next| next.value.len());
            let paths = roots.len() * selections.len();
            if !self.budget.spend(paths + (root_bytes * selections.len() + name_bytes * roots.len()) / BYTES_PER_WORK) {
                return Value::default();
            }
            let is_negated = std::mem::replace(&mut negated, matches!(word.value.as_str(), "!" | "-not"));
            let Some(current) = selections.last_mut() else { break };
            match word.value.as_str() {
                "-o" | "-or" | "," => selections.push(Selection::default()),
                "-prune" => {
                    current.spent = tail.first().is_some_and(|next| matches!(next.value.as_str(), "-o" | "-or" | ")"))
                }
                "-name" | "-iname" => {
                    if is_negated {
                        current.narrowed = true
                    } else {
                        current.name = tail.first().map(|name| name.value.clone())
                    }
                    rest = tail.get(1..).unwrap_or_default();
                }
                "-delete" => {
                    let takes_only_empty = selections.iter().all(|selection| selection.empty || selection.spent);
                    let access = if takes_only_empty { Access::DeleteEmpty } else { Access::Delete };
                    for path in found(roots, &selections, depth) {
                        self.add_call_targets(index, access, &path, word.span, frame);
                    }
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    tail.iter()
                        .take(1)
                        .for_each(|file| self.add_call_targets(index, Access::Write, &file.value, file.span, frame));
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let end = tail.iter().position(|arg| matches!(arg.value.trim(), ";" | "+")).unwrap_or(tail.len());
                    if word.value.starts_with("-ok") && frame.context.stdin.is_open() {
                        self.note(NoteKind::WaitsForInput, frame, word.span, Some(index));
                    }
                    for path in found(roots, &selections, depth) {
                        let printed = self.run_on_found(&tail[..end], &path, index, frame);
                        self.budget.grow(&mut output, &printed);
                    }
                    prints_paths = false;
                    rest = tail.get(end + 1..).unwrap_or_default();
                }
                other => {
                    let (arguments, narrows) = primary(other);
                    current.narrowed |= narrows;
                    current.empty |= other == "-empty" && !is_negated && is_conjunction;
                    if matches!(other, "-printf" | "-ls") {
                        (prints_paths, output) = (false, crate::model::value::unknown());
                    }
                    rest = tail.get(arguments..).unwrap_or_default();
                }
            }
        }
        // Nothing that is followed reads the step's own output.
        if prints_paths && frame.context.stdout != Sink::Step {
            Value::assembled(found(roots, &selections, depth).join("\n") + "\n")
        } else {
            output
        }
    }

    fn run_on_found(&mut self, words: &[Arg], path: &str, index: usize, frame: &Frame) -> Value {
        let argv = self.fill_args(words, "{}", path);
        let command = self.recorder.calls.get(index).map(|call| call.command).unwrap_or_default();
        let inner = frame.optional().with(|context| context.looped = true);
        let inner = Frame { parent: Some(index), ..inner };
        self.in_subshell(|interp| interp.invoke(argv, command, &inner, false))
    }
}
