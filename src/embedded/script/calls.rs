//! What each kind of library function does with its arguments.

use super::Reader;
use super::operand::{Arguments, Operand, expand_tilde, fill_braces, fill_format, join_paths};
use crate::catalog::Language;
use crate::embedded::{Action, sql};
use crate::model::value::{HOME, UNKNOWN};

const PATH_NAMES: &str = "path file name src";
const COMMAND_NAMES: &str = "args cmd command";

#[derive(Clone, Copy)]
pub enum Function {
    /// Deletes the file, or each of the list, that is its first argument.
    Delete,
    DeleteTree,
    /// Deletes all its arguments.
    DeleteEach,
    DeleteEachTree,
    /// Deletes a tree if its options say `recursive`.
    Remove,
    /// Writes the file that is its argument at this position.
    Write(usize),
    /// Takes a path and a mode such as `w`.
    Open,
    /// Like `Open`, but only on a path object.
    OpenPath,
    /// Takes a handle, then a mode and a path, apart or together.
    PerlOpen,
    /// Moves its first argument to its second.
    Move,
    ChangeDirectory,

    /// Its first argument is shell text.
    Shell,
    /// One string is shell text; a list, or several arguments, are a program and its arguments.
    ShellOrProgram,
    /// Like `ShellOrProgram`, but later arguments are options.
    Subprocess,
    /// Takes a program and a list of arguments.
    ProgramAndList,
    /// Takes a program, then its arguments starting with its own name.
    Exec,
    Evaluate,
    RunsComputed,
    /// A method whose argument after the receiver is SQL.
    Query,
    /// A client's method that deletes stored things.
    DeleteRemote,
    /// A method `delete`, which does so if it is given an address, or in Python nothing.
    DeleteByAddress,
    /// Takes an address, and options with the HTTP method.
    Fetch,
    NeverEnds,
    /// Serves requests, whatever its handlers return or raise.
    Serves,
    /// Gives an object whose methods are listed under this name.
    Make(&'static str),

    Import,
    /// Takes an object and the name of its member.
    Member,
    /// Gives the value of an environment variable.
    Variable,
    Home,
    /// The home directory as a path object.
    HomePath,
    WorkingDirectory,
    Temporary,
    /// Joins its arguments into a path object.
    MakePath,
    /// Joins its arguments, and lets an absolute one start afresh.
    ResolvePath,
    JoinPath,
    ExpandTilde,
    Parent,
    Identity,
    AsText,
    SplitWords,
    /// Makes a list of its arguments.
    List,
    /// `separator.join(list)`
    JoinList,
    Printf,
    FormatBraces,
}

impl Reader {
    pub(super) fn call(&mut self, function: Function, arguments: &Arguments) -> Operand {
        let path = || arguments.get(0, PATH_NAMES).unwrap_or(&Operand::Unknown).texts();
        let all = || Some(arguments.texts()).filter(|paths| !paths.is_empty()).unwrap_or_else(path);
        match function {
            Function::Delete => self.on_paths(Action::DeleteFile, path()),
            Function::DeleteTree => self.on_paths(Action::DeleteTree, path()),
            Function::DeleteEach => self.on_paths(Action::DeleteFile, all()),
            Function::DeleteEachTree => {
                let paths = arguments.positional.iter().filter(|value| !matches!(value, Operand::Table(_)));
                self.on_paths(Action::DeleteTree, paths.flat_map(Operand::texts).collect());
            }
            Function::Remove => {
                let options_unknown = matches!(arguments.positional.get(1), Some(Operand::Unknown | Operand::Name(_)));
                let is_tree = arguments.option("recursive").map_or(options_unknown, |value| value != "false");
                self.on_paths(if is_tree { Action::DeleteTree } else { Action::DeleteFile }, path());
            }
            Function::Write(position) => self.write(&arguments.text(position, "path file dst")),
            Function::Open => self.open_file(arguments),
            Function::OpenPath if matches!(arguments.positional.first(), Some(Operand::Path(_))) => {
                self.open_file(arguments)
            }
            Function::PerlOpen => self.perl_open(arguments),
            Function::Move => self.spawn(vec!["mv".into(), arguments.text(0, "src"), arguments.text(1, "dst")], None),
            Function::ChangeDirectory => {
                self.directory = Some(Operand::Text(self.resolve(arguments.text(0, PATH_NAMES))).bounded().text());
            }
            Function::Shell
            | Function::ShellOrProgram
            | Function::Subprocess
            | Function::ProgramAndList
            | Function::Exec => self.start(function, arguments),
            Function::Evaluate => match arguments.text(0, "source") {
                code if code.contains(UNKNOWN) => self.actions.push(Action::RunComputed),
                code => self.program(&code),
            },
            Function::RunsComputed => self.actions.push(Action::RunComputed),
            Function::Query => {
                // Many methods are called `execute` or `query`, so what is not recognised as SQL is no concern.
                let is_data =
                    |action: &Action| matches!(action, Action::ChangeData { .. } | Action::DestroyData { .. });
                self.actions.extend(sql::read(&arguments.text(1, "sql")).into_iter().filter(is_data));
            }
            Function::DeleteRemote | Function::DeleteByAddress | Function::Fetch => {
                let deletes = match (function, arguments.positional.get(1)) {
                    (Function::Fetch, _) => {
                        arguments.option("method").is_some_and(|method| method.eq_ignore_ascii_case("delete"))
                    }
                    (Function::DeleteByAddress, None) => self.library.language == Language::Python,
                    (Function::DeleteByAddress, Some(address)) => address.text().starts_with("http"),
                    _ => true,
                };
                self.actions.extend(deletes.then_some(Action::DeleteRemote));
            }
            Function::NeverEnds => self.runs_for_ever = true,
            Function::Serves => self.serves = true,
            Function::Make(object) => return Operand::Name(object.to_owned()),
            _ => return result(function, arguments).bounded(),
        }
        Operand::Unknown
    }

    fn resolve(&self, path: String) -> String {
        join_paths(self.directory.iter().cloned().chain([path]))
    }

    fn on_paths(&mut self, action: fn(String) -> Action, paths: Vec<String>) {
        for path in paths {
            self.actions.push(action(self.resolve(path)));
        }
    }

    fn write(&mut self, path: &str) {
        if Action::write(path).is_some() {
            self.on_paths(Action::WriteFile, vec![path.to_owned()]);
        }
    }

    fn open_file(&mut self, arguments: &Arguments) {
        let path = arguments.text(0, PATH_NAMES);
        let is_writing = |mode: &str| mode.len() <= 4 && mode.contains(['w', 'a', 'x', 'c', '+', UNKNOWN]);
        match path.strip_prefix('|').filter(|_| self.library.language == Language::Ruby) {
            Some(command) => self.run_shell(command.to_owned(), None),
            None if arguments.get(1, "mode").is_some_and(|mode| is_writing(&mode.text())) => self.write(&path),
            None => {}
        }
    }

    fn perl_open(&mut self, arguments: &Arguments) {
        // The handle is often a declaration, so count from the first string.
        let after_handle = arguments.positional.iter().skip_while(|value| !matches!(value, Operand::Text(_)));
        let words: Vec<_> = after_handle.flat_map(Operand::texts).collect();
        let Some((mode, rest)) = words.split_first() else { return };
        let mode = mode.trim();
        match (mode, rest) {
            ("-|" | "|-", [_, _, ..]) => self.spawn(rest.to_vec(), None),
            ("-|", [command]) => self.run_shell(command.clone(), None),
            ("|-", [command]) => self.actions.push(Action::pipe_into(command)),
            (_, [path, ..]) if mode.starts_with(['>', '+']) && !mode.contains('&') => self.write(path),
            (_, []) if mode.starts_with(['>', '+']) && !mode.contains('&') => {
                self.write(mode.trim_start_matches(['>', '<', '+', ' ']));
            }
            _ => match (mode.strip_prefix('|'), mode.strip_suffix('|')) {
                (Some(command), _) => self.actions.push(Action::pipe_into(command)),
                (None, Some(command)) => self.run_shell(command.to_owned(), None),
                (None, None) => {}
            },
        }
    }

    fn start(&mut self, function: Function, arguments: &Arguments) {
        let directory = arguments.option("cwd").or_else(|| arguments.option("chdir"));
        let in_shell = arguments.option("shell").is_some_and(|shell| shell != "false");
        let first = arguments.get(0, COMMAND_NAMES).unwrap_or(&Operand::Unknown);
        let plain = arguments.positional.iter().filter(|value| !matches!(value, Operand::Table(_)));
        let mut words: Vec<String> = match function {
            Function::ShellOrProgram | Function::Exec => plain.flat_map(Operand::texts).collect(),
            Function::ProgramAndList => plain.take(2).flat_map(Operand::texts).collect(),
            _ => first.texts(),
        };
        if matches!(function, Function::Exec) && words.len() > 1 {
            words.remove(1);
        }
        if !in_shell && (matches!(first, Operand::List(_)) || words.len() > 1) {
            self.spawn(words, directory);
        } else if words.is_empty() {
            self.run_shell(UNKNOWN.to_string(), directory);
        } else {
            self.run_shell(words.join(" "), directory);
        }
    }

    fn spawn(&mut self, words: Vec<String>, directory: Option<String>) {
        if directory.is_none() && self.directory.is_none() {
            self.actions.push(Action::Spawn(words));
        } else {
            self.run_shell(shell_words::join(words), directory);
        }
    }

    pub(super) fn run_shell(&mut self, command: String, directory: Option<String>) {
        self.actions.push(Action::Shell(match directory.map(|path| self.resolve(path)).or(self.directory.clone()) {
            Some(directory) => format!("cd {} || exit\n{command}", shell_words::quote(&directory)),
            None => command,
        }));
    }
}

/// The value of a function that does nothing but compute one.
fn result(function: Function, arguments: &Arguments) -> Operand {
    let first = arguments.positional.first().unwrap_or(&Operand::Unknown);
    let others = || arguments.positional.iter().skip(1).flat_map(Operand::texts).collect::<Vec<_>>();
    let like_first = |text| if matches!(first, Operand::Path(_)) { Operand::Path(text) } else { Operand::Text(text) };
    match (function, first) {
        (Function::Import, Operand::Text(module)) => Operand::Name(module.clone()),
        (Function::Member, Operand::Name(object)) => Operand::Name(format!("{object}.{}", arguments.text(1, ""))),
        (Function::Variable, Operand::Text(name)) if name == "HOME" => Operand::Text(HOME.to_string()),
        (Function::Home, _) => Operand::Text(HOME.to_string()),
        (Function::HomePath, _) => Operand::Path(HOME.to_string()),
        (Function::WorkingDirectory, _) => Operand::Text(".".to_owned()),
        (Function::Temporary, _) => Operand::Text(format!("/tmp/tmp{UNKNOWN}")),
        (Function::MakePath, _) => Operand::Path(join_paths(arguments.texts())),
        (Function::ResolvePath, _) => Operand::Text(join_paths(arguments.texts())),
        (Function::JoinPath, _) => Operand::Text(arguments.texts().join("/")),
        (Function::ExpandTilde, Operand::List(paths)) => {
            Operand::List(paths.iter().map(|path| expand_tilde(path)).collect())
        }
        (Function::ExpandTilde, _) => like_first(expand_tilde(&first.text())),
        (Function::Parent, _) => Operand::Text(format!("{}/..", first.text())),
        (Function::Identity, _) => first.clone(),
        (Function::AsText, _) => Operand::Text(first.text()),
        (Function::SplitWords, Operand::Text(text)) if others().iter().all(|separator| separator == " ") => {
            shell_words::split(text).map_or(Operand::Unknown, Operand::List)
        }
        (Function::List, _) => Operand::List(arguments.texts()),
        (Function::JoinList, Operand::Text(separator)) if separator.len() < 8 => {
            Operand::Text(others().join(separator))
        }
        (Function::JoinList, Operand::List(items)) if arguments.text(1, "") == " " => Operand::Text(items.join(" ")),
        (Function::Printf, Operand::Text(format)) => Operand::Text(fill_format(format, &others())),
        (Function::FormatBraces, Operand::Text(format)) => Operand::Text(fill_braces(format, &others())),
        _ => Operand::Unknown,
    }
}

/// The methods of common clients that delete stored things, in either spelling: `delete_bucket` or `deleteBucket`.
pub(super) fn of_client(method: &str) -> Option<Function> {
    const NAMES: &str = "deletebucket deleteobject deleteobjects deletetable deletedbinstance deletedbcluster deletestack \
        deletevolume deletesnapshot deletecluster deletesecret deletefunction deletequeue deletenamespace deleteblob \
        deletecontainer deletedataset deletedatabase deletecollection deleteindex deleterepo deleterepository deletemany \
        deleteall destroyall terminateinstances dropdatabase dropcollection dropall flushall flushdb";
    if !method.starts_with(['d', 't', 'f']) {
        return None;
    }
    let name = method.replace('_', "").to_ascii_lowercase();
    let is_listed = crate::embedded::is_among(&name, NAMES) || name.starts_with("deletenamespaced");
    is_listed.then_some(Function::DeleteRemote).or((name == "delete").then_some(Function::DeleteByAddress))
}
