//! Dockerfiles: each `RUN` is a step, and each stage a unit.

use std::collections::BTreeMap;
use std::ops::Range;

use parse_dockerfile::{Command, HealthcheckArguments, Instruction, RunInstruction, Stage};
use rustc_hash::FxHashMap;

use super::image::{self, Image};
use super::{OTHER_SHELL, Reader, Site};
use crate::input::doc::excerpt::Excerpt;
use crate::input::doc::outline::{indentation, lines};
use crate::input::error::{Fault, Result};
use crate::input::script;
use crate::model::value::{self, UNKNOWN_TEXT};
use crate::model::{Build, BuildFile, Lines, Provided, Shell, Span, Step, TextMap, path};
use crate::syntax;

/// A longer value of a variable or of `WORKDIR` counts as unknown.
const LONGEST_VALUE: usize = 4096;

type Variables = BTreeMap<String, String>;

/// What a stage has set so far. One that is built on it starts from the same.
#[derive(Clone)]
struct State {
    image: Image,
    /// `None` is not a POSIX shell.
    shell: Option<Shell>,
    directory: Option<String>,
    variables: Variables,
}

/// The here-documents of one `RUN`.
struct Documents {
    /// From the first line of the first to the end line of the last.
    span: Span,
    end_line: Span,
}

struct Dockerfile<'r, 't> {
    reader: &'r mut Reader<'t>,
    /// By the start of their instruction.
    documents: FxHashMap<usize, Documents>,
    globals: Variables,
    build: Build,
    /// The file makes `/bin/sh` another shell.
    replaces_sh: bool,
}

fn span(range: &Range<usize>) -> Span {
    Span::new(range.start, range.end)
}

pub fn read(reader: &mut Reader<'_>) -> Result<()> {
    let text = reader.text;
    let (plain, documents) = without_documents(text);
    let parsed = parse_dockerfile::parse(&plain).map_err(|error| {
        let (cause, at) = (error.to_string(), Lines::new(text).line(error.line()).start);
        Fault::new(at, format!("invalid Dockerfile: {}", cause.split(" at line ").next().unwrap_or_default()))
    })?;
    let is_windows = parsed.parser_directives.escape.as_ref().is_some_and(|escape| escape.value.value == '`');
    let names_drive = text.contains(" C:\\");
    let build = Build {
        is_disposable: true,
        confirms_installs: image::confirms_installs(text),
        is_stock: !image::adds_tools(text),
        ..Build::of(BuildFile::Dockerfile)
    };
    let replaces_sh = text.contains("dash/sh")
        || text.lines().any(|line| line.contains("ln ") && line.contains("bash") && line.contains("/bin/sh"));
    let mut file = Dockerfile { reader, documents, globals: Variables::new(), build, replaces_sh };
    for argument in parsed.global_args() {
        let declared = arguments(&argument.arguments.value, &file.globals, &Variables::new());
        file.reader.spend(size(&declared), argument.arg.span.start)?;
        file.globals.extend(declared);
    }
    let mut named = FxHashMap::<String, State>::default();
    for stage in parsed.stages() {
        let reference = expand(&stage.from.image.value, &file.globals);
        let mut state = named.get(&reference.to_lowercase()).cloned().unwrap_or_else(|| {
            let image = Image::named(&reference);
            let has_drives = image.target.is_none() && names_drive;
            let shell = (!image.is_windows && !is_windows && !has_drives).then(|| file.sh(&image));
            State { directory: image.is_bare.then(|| "/".to_owned()), image, shell, variables: Variables::new() }
        });
        file.reader.spend(size(&state.variables), stage.from.from.span.start)?;
        file.stage(&stage, &mut state)?;
        named.extend(stage.from.as_.as_ref().map(|(_, name)| (name.value.to_lowercase(), state)));
    }
    Ok(())
}

impl Dockerfile<'_, '_> {
    fn sh(&self, image: &Image) -> Shell {
        if self.replaces_sh { Shell::Bash } else { image.sh() }
    }

    fn stage(&mut self, stage: &Stage<'_, '_>, state: &mut State) -> Result<()> {
        let build = Build { is_stock: self.build.is_stock && state.image.is_bare, ..self.build };
        self.reader.open(build, state.image.target.clone());
        let variables = state.variables.clone().into_iter().collect();
        let mut provided = Provided { directory: state.directory.clone(), variables };
        let (mut later, pinned) =
            (Vec::new(), pinned(stage.instructions, state.directory.as_ref().is_some_and(|it| it != "/")));
        for (instruction, pins_directory) in stage.instructions.iter().zip(pinned) {
            let mut declared = Variables::new();
            match instruction {
                Instruction::Run(run) => {
                    let site = Site { pins_directory, is_bare: run.options.is_empty(), ..Site::default() };
                    self.command(&run.run.span, &run.arguments, state.shell, &mut provided, site)?;
                }
                Instruction::Env(env) => declared = settings(&env.arguments.value, &state.variables),
                Instruction::Arg(arg) => {
                    declared = arguments(&arg.arguments.value, &state.variables, &self.globals);
                    declared.retain(|name, _| !state.variables.contains_key(name));
                }
                Instruction::Workdir(workdir) => {
                    let next = expand(workdir.arguments.value.trim_matches(['"', '\'']), &state.variables);
                    let whole = match state.directory.as_ref().filter(|_| !next.starts_with('/')) {
                        Some(directory) => limited(format!("{directory}/{next}")),
                        None => next,
                    };
                    (state.directory, provided.directory) = (Some(whole.clone()), Some(whole));
                }
                Instruction::Shell(shell) => {
                    let words = shell.arguments.iter().map(|word| &*word.value).filter(|word| !word.starts_with('-'));
                    state.shell = match script::interpreter(&words.clone().collect::<Vec<_>>().join(" ")) {
                        Ok(Shell::Sh) => Some(self.sh(&state.image)),
                        // As behind `conda run`.
                        own => own.ok().or(words.clone().any(|word| word.ends_with("bash")).then_some(Shell::Bash)),
                    };
                }
                Instruction::Cmd(cmd) => later.push((&cmd.cmd.span, &cmd.arguments)),
                Instruction::Entrypoint(entry) => later.push((&entry.entrypoint.span, &entry.arguments)),
                Instruction::Healthcheck(check) => {
                    if let HealthcheckArguments::Cmd { cmd, arguments, .. } = &check.arguments {
                        later.push((&cmd.span, arguments));
                    }
                }
                Instruction::Onbuild(trigger) => {
                    if let Instruction::Run(RunInstruction { arguments, .. }) = &*trigger.instruction {
                        later.push((&trigger.onbuild.span, arguments));
                    }
                }
                _ => {}
            }
            self.reader.spend(size(&declared), stage.from.from.span.start)?;
            provided.variables.extend(declared.clone());
            state.variables.extend(declared);
        }
        // These run in a container, each by itself.
        for (keyword, command) in later {
            self.reader.open(Build { may_wait: true, is_stock: false, ..build }, state.image.target.clone());
            let variables = state.variables.clone().into_iter().collect();
            let mut provided = Provided { directory: state.directory.clone(), variables };
            self.command(keyword, command, state.shell, &mut provided, Site::default())?;
        }
        Ok(())
    }

    fn command(
        &mut self,
        keyword: &Range<usize>,
        command: &Command<'_>,
        mut shell: Option<Shell>,
        provided: &mut Provided,
        mut site: Site,
    ) -> Result<()> {
        let text = self.reader.text;
        let (Excerpt { text, map }, end) = match (command, self.documents.get(&keyword.start)) {
            (Command::Exec(words), _) => {
                let mut excerpt = Excerpt { text: String::new(), map: TextMap::default() };
                for word in &words.value {
                    excerpt.text.extend((!excerpt.text.is_empty()).then_some(' '));
                    excerpt.map.anchor(excerpt.text.len(), word.span.start);
                    excerpt.text.push_str(&syntax::quote(&word.value));
                    excerpt.map.anchor(excerpt.text.len(), word.span.end);
                }
                (excerpt, words.span.end)
            }
            (Command::Shell(line), None) => {
                site.is_plain = true;
                (self.shell_form(span(&line.span)), line.span.end)
            }
            (Command::Shell(line), Some(documents)) => {
                let line = span(&line.span);
                let mut whole = line.to(documents.span);
                // A here-document alone is the script.
                if line.of(text).starts_with("<<") && !line.of(text).contains(char::is_whitespace) {
                    whole = Span::new(documents.span.start, documents.end_line.start);
                    if let Some(shebang) = whole.of(text).lines().next().and_then(|it| it.trim().strip_prefix("#!")) {
                        shell = script::interpreter(shebang)
                            .ok()
                            .map(|own| shell.filter(|_| own == Shell::Sh).unwrap_or(own));
                    }
                }
                (self.reader.excerpt(text, whole, &[]), documents.span.end)
            }
            _ => return Err(Fault::new(keyword.start, "this form of command is not known")),
        };
        site.whole = Span::new(keyword.start, end);
        let step = Step { text, map, shell, provided: Some(Box::new(provided.clone())), ..Step::default() };
        if shell.is_none() {
            self.reader.spend(provided.variables.len(), keyword.start)?;
            self.reader.leave_unread(site.whole, OTHER_SHELL);
        } else if self.reader.push(step, site)? {
            *provided = Provided::default();
        }
        Ok(())
    }

    /// The builder drops comments, empty lines and continuations. These last stay where the shell would drop them too.
    fn shell_form(&mut self, command: Span) -> Excerpt {
        let text = self.reader.text;
        let all: Vec<Span> = lines(text, command).collect();
        let changes = |keeps_breaks: bool| {
            let change = |(index, pair): (usize, &[Span])| {
                let line = pair[0].of(text).trim_end();
                let end = pair[0].start + line.len();
                let dropped = match line.trim_start().chars().next() {
                    None | Some('#') if index > 0 => Span::new(pair[0].start, pair[1].start),
                    _ if keeps_breaks => Span::new(end, pair[0].end),
                    _ => Span::new(end - usize::from(line.ends_with('\\')), pair[1].start),
                };
                (dropped, String::new())
            };
            all.windows(2).enumerate().map(change).collect::<Vec<_>>()
        };
        let kept = self.reader.excerpt(text, command, &changes(true));
        let is_read_alike =
            !kept.text.contains(" #") && !kept.text.split('\'').skip(1).step_by(2).any(|quoted| quoted.contains('\n'));
        if is_read_alike { kept } else { self.reader.excerpt(text, command, &changes(false)) }
    }
}

/// For each instruction, whether a later one counts on the directory that it has.
fn pinned(instructions: &[Instruction<'_>], has_directory: bool) -> Vec<bool> {
    let has_directory = has_directory || instructions.iter().any(|it| matches!(it, Instruction::Workdir(_)));
    let mut is_pinned = false;
    let mut pin = |instruction: &Instruction<'_>| {
        is_pinned = match instruction {
            Instruction::Workdir(workdir) => path::is_relative(&workdir.arguments.value),
            Instruction::Copy(copy) => is_pinned || path::is_relative(&copy.dest.value),
            Instruction::Add(add) => is_pinned || path::is_relative(&add.dest.value),
            Instruction::Cmd(_) | Instruction::Entrypoint(_) => is_pinned || has_directory,
            _ => is_pinned,
        };
        is_pinned
    };
    let mut pinned: Vec<bool> = instructions.iter().rev().map(&mut pin).collect();
    pinned.reverse();
    pinned
}

fn size(variables: &Variables) -> usize {
    variables.iter().map(|(name, text)| name.len() + text.len() + size_of::<[String; 2]>()).sum()
}

fn limited(text: String) -> String {
    if text.len() > LONGEST_VALUE { UNKNOWN_TEXT.to_owned() } else { text }
}

/// `text` with `$NAME` and `${NAME}` filled in. Any other reference is unknown.
fn expand(text: &str, variables: &Variables) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$').filter(|_| expanded.len() <= LONGEST_VALUE) {
        let name;
        (name, rest) = match after.strip_prefix('{') {
            Some(inside) => inside.split_once('}').unwrap_or((inside, "")),
            None => {
                after.split_at(after.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(after.len()))
            }
        };
        expanded.extend([before, variables.get(name).map_or(UNKNOWN_TEXT, String::as_str)]);
    }
    limited(expanded + rest)
}

/// The variables of an `ENV`, in either of its forms.
fn settings(text: &str, known: &Variables) -> Variables {
    match text.split_once(char::is_whitespace).filter(|(name, _)| value::is_identifier(name)) {
        Some((name, text)) => Variables::from([(name.to_owned(), expand(text.trim().trim_matches('"'), known))]),
        None => arguments(text, known, &Variables::new()),
    }
}

/// The variables of an `ARG`. One with no value has that in `outer`.
fn arguments(text: &str, known: &Variables, outer: &Variables) -> Variables {
    let variable = |word: String| match word.split_once('=') {
        // An empty default is there to be replaced.
        Some((name, text)) if !text.is_empty() => (name.to_owned(), expand(text, known)),
        Some((name, _)) => (name.to_owned(), UNKNOWN_TEXT.to_owned()),
        None => (word.clone(), outer.get(&word).map_or(UNKNOWN_TEXT, String::as_str).to_owned()),
    };
    let words = shell_words::split(text).unwrap_or_default();
    words.into_iter().map(variable).filter(|(name, _)| value::is_identifier(name)).collect()
}

/// `text` with the here-documents of each `RUN` blanked out and every offset as it was, since the parser knows only
/// one that opens its command.
fn without_documents(text: &str) -> (String, FxHashMap<usize, Documents>) {
    let (mut plain, mut found) = (text.as_bytes().to_vec(), FxHashMap::default());
    let mut rest = lines(text, Span::new(0, text.len()));
    let is_filler = |line: Span| matches!(line.of(text).trim_start().chars().next(), None | Some('#'));
    while let Some(first) = rest.find(|line| !is_filler(*line)) {
        let mut own = vec![first];
        while own.last().is_some_and(|last| last.of(text).trim_end().ends_with('\\'))
            && let Some(next) = rest.find(|line| !is_filler(*line))
        {
            own.push(next);
        }
        let keyword = first.of(text).split_whitespace().find(|word| !word.eq_ignore_ascii_case("onbuild"));
        let keyword = keyword.unwrap_or_default().to_ascii_lowercase();
        if !matches!(keyword.as_str(), "run" | "copy" | "add") {
            continue;
        }
        let (mut documents, openers) = (None::<Documents>, openers(text, &own));
        for (_, name) in &openers {
            let mut start = None;
            let end_line = rest.find(|line| {
                start.get_or_insert(line.start);
                line.of(text).trim_start_matches('\t') == *name
            });
            // The parser reports it.
            let Some((start, end_line)) = start.zip(end_line) else { return (text.to_owned(), FxHashMap::default()) };
            documents = Some(Documents {
                span: Span::new(documents.map_or(start, |it| it.span.start), end_line.end),
                end_line,
            });
        }
        if let Some(documents) = documents.filter(|_| keyword == "run") {
            openers.iter().for_each(|(at, _)| plain[*at] = b':');
            let body = &mut plain[documents.span.start..documents.span.end];
            body.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            found.insert(first.start + indentation(first.of(text)), documents);
        }
    }
    (String::from_utf8_lossy(&plain).into_owned(), found)
}

/// Each word such as `<<EOF` or `<<-"EOF"` outside quotes, as its offset and its delimiter.
fn openers<'t>(text: &'t str, lines: &[Span]) -> Vec<(usize, &'t str)> {
    let (mut found, mut quote) = (Vec::new(), None);
    for span in lines {
        let (line, mut previous) = (span.of(text), ' ');
        for (at, character) in line.char_indices() {
            if matches!(character, '"' | '\'') && previous != '\\' && quote.is_none_or(|open| open == character) {
                quote = quote.xor(Some(character));
            } else if let Some(after) =
                line[at..].strip_prefix("<<").filter(|_| quote.is_none() && matches!(previous, ' ' | '0'..='9'))
            {
                let word = after.strip_prefix('-').unwrap_or(after).split([' ', '\t', '<']).next().unwrap_or_default();
                let name = word.trim_matches(['"', '\'']);
                found.extend(
                    name.starts_with(|it: char| it.is_alphabetic() || it == '_').then_some((span.start + at, name)),
                );
            }
            previous = character;
        }
    }
    found
}
