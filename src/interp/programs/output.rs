//! What programs print, as far as a later command's safety can depend on it.

use crate::catalog::{Role, Trait};
use crate::interp::interpreter::Interpreter;
use crate::interp::limits;
use crate::interp::trace::call::{Access, Arg, Call};
use crate::model::value::{self, DECODED, DOWNLOADED, FOUND, FRESH, PROCESS, SECRET, SETUP, WORD};
use crate::model::{Effect, Value, has_glob, path};
use crate::syntax::decode_escapes;

/// Escapes can spell a marker, which must not pass for a real one.
fn decoded(text: &str) -> Value {
    let result = decode_escapes(text);
    let markers = |text: &str| text.matches(value::is_marker).count();
    if markers(&result) == markers(text) { Value::assembled(result) } else { value::derived_from([text]) }
}

pub fn echo(args: &[Arg]) -> Value {
    let is_option = |arg: &&Arg| {
        arg.value
            .strip_prefix('-')
            .is_some_and(|letters| !letters.is_empty() && letters.chars().all(|letter| "neE".contains(letter)))
    };
    let (options, words) = args.split_at(args.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.value.contains(letter));
    let text = words.iter().map(|word| word.value.as_str()).collect::<Vec<_>>().join(" ");
    let text = if has('e') { decoded(&text) } else { Value::assembled(text) };
    if has('n') { text } else { text.line() }
}

/// Stops soon after the output has passed the limit on a value.
fn printf(args: &[Arg]) -> Value {
    let args = if args.first().is_some_and(|arg| arg.value == "--") { &args[1..] } else { args };
    let Some((format, values)) = args.split_first() else { return Value::default() };
    let format = decoded(&format.value);
    let mut values = values.iter().map(|arg| arg.value.as_str());
    let mut output = Value::default();
    loop {
        let before = values.len();
        let mut rest = format.as_str();
        while let Some((text, directive)) = rest.split_once('%') {
            output.push(text);
            let end = directive
                .find(|letter: char| letter.is_ascii_alphabetic() || letter == '%')
                .map_or(directive.len(), |at| at + 1);
            match &directive[..end] {
                "%" => output.push("%"),
                "s" | "d" => output.push(values.next().unwrap_or_default()),
                "b" => output.push(&decoded(values.next().unwrap_or_default())),
                _ => output.push(&value::derived_from(values.next())),
            }
            rest = &directive[end..];
        }
        output.push(rest);
        if output.len() > limits::VALUE_BYTES || values.len() == 0 || values.len() == before {
            return output;
        }
    }
}

/// The lines of a filter's input that name found files or the plan's processes, which its output may repeat.
fn filtered(input: &str) -> Value {
    let is_listing =
        !input.is_empty() && input.lines().all(|line| line.contains([FOUND, PROCESS]) || line.contains('*'));
    if !is_listing {
        return value::derived_from([input]);
    }
    // A part of everything is no longer everything.
    let narrowed = |line: &str| {
        line.strip_suffix("/*")
            .map_or_else(|| line.to_owned(), |folder| format!("{}/{FOUND}", folder.trim_end_matches([FOUND, '/'])))
    };
    Value::concat(input.lines().map(|line| narrowed(line) + "\n"))
}

fn listed_paths(call: &Call<'_>) -> Value {
    let globs = Value::concat(call.operands().filter(|operand| has_glob(operand)).flat_map(|glob| [glob, "\n"]));
    match globs {
        _ if call.has_option(&["-l"]) => value::unknown(),
        globs if globs.is_empty() => Value::assembled("*\n"),
        globs => globs,
    }
}

impl Interpreter<'_, '_> {
    pub fn printf(&mut self, args: &[Arg]) -> Value {
        // The format is read again for each group of arguments, even where it prints nothing.
        let format = args.iter().find(|arg| arg.value != "--").map_or("", |arg| arg.value.as_str());
        let rounds = args.len() / (1 + format.replace("%%", "").matches('%').count());
        let output = if self.budget.spend_bytes(format.len() * rounds) { printf(args) } else { Value::default() };
        if self.budget.admits_value(output.len()) { output } else { Value::default() }
    }

    /// What call `index` prints, given all that it read.
    pub fn output_of(&mut self, index: usize, input: Value) -> Value {
        let Some(call) = self.recorder.calls.get(index) else { return Value::default() };
        let operand = call.operands().next().unwrap_or_default();
        let has_options = call.reading.as_ref().is_some_and(|reading| !reading.options.is_empty());
        let line = |text: &str| Value::assembled(text).line();
        match () {
            _ if !call.is_installed_program() && !call.is_known() => value::derived_from([input.as_str()]),
            _ if call.is(Trait::PrintsInput) && (!has_options || call.has_effect(Effect::Write)) => input,
            // Fed to a client, such a dump replaces the tables that are there.
            _ if call.is(Trait::PrintsDrops) => drops_tables(),
            _ if call.is(Trait::PrintsTemporaryPath) => {
                let template =
                    Some(operand).filter(|template| !template.is_empty() && !call.has_option(&["-t", "--tmpdir"]));
                let folder =
                    call.option_value("-p").or_else(|| template.map(|template| path::parent(template).unwrap_or(".")));
                line(&format!("{}/tmp.{FRESH}{}", folder.unwrap_or("/tmp"), self.recorder.new_name()))
            }
            _ if call.is(Trait::PrintsAnswers) && call.args().len() < 2 => {
                line(call.args().first().map_or("y", |arg| &arg.value))
            }
            _ if call.is(Trait::PrintsCronTable) => line(&Value::assembled(value::CRON_TABLE)),
            _ if call.is(Trait::PrintsProgramPath) => line(&format!("/usr/bin/{operand}")),
            _ if call.is(Trait::PrintsBaseName) && value::is_known(operand) && call.args().len() == 1 => {
                line(path::file_name(operand))
            }
            _ if call.is(Trait::PrintsBaseName) => line(&Value::assembled(WORD)),
            _ if call.is(Trait::PrintsParent) && !operand.ends_with(value::is_marker) => {
                line(path::parent(operand).unwrap_or("."))
            }
            _ if call.is(Trait::PrintsRealPath) && !operand.is_empty() => {
                line(&path::resolve(&call.directory, operand))
            }
            _ if call.is(Trait::PrintsWord) => line(&Value::assembled(WORD)),
            _ if call.is(Trait::PrintsListing) => listed_paths(call),
            _ if call.is(Trait::PrintsMatchingFiles) => {
                let trees = call.targets.iter().filter(|target| matches!(target.access, Access::Walk | Access::Read));
                Value::concat(trees.map(|target| format!("{}/{FOUND}\n", target.path)))
            }
            _ if call.is(Trait::PrintsPids)
                && call.is_local()
                && self.is_own_process(call.operands().last().unwrap_or_default()) =>
            {
                line(&Value::assembled(PROCESS))
            }
            _ if call.is(Trait::PrintsPortOwners) && call.is_local() && self.names_own_port(call) => {
                line(&Value::assembled(PROCESS))
            }
            // The id of a new container, which is the plan's own as a process is.
            _ if call.is(Trait::PrintsContainerId) => line(&Value::assembled(PROCESS)),
            _ if call.is(Trait::PrintsEnvironment) => Value::assembled(format!("{}{SECRET}", value::UNKNOWN)),
            _ if call.is(Trait::PrintsSetup) => Value::assembled(SETUP),
            _ if call.is(Trait::Filter) => filtered(&input),
            _ => {
                let arguments = call.args().iter().map(|arg| arg.value.as_str());
                let mut output = value::derived_from(arguments.chain([input.as_str()]));
                let downloads = call.has_effect(Effect::Download) || call.captured(&Role::Url).next().is_some();
                let taints = [
                    (downloads, DOWNLOADED),
                    (call.is(Trait::Decodes), DECODED),
                    (call.is(Trait::PrintsSecrets), SECRET),
                ];
                taints.into_iter().filter(|(applies, _)| *applies).for_each(|(_, taint)| output.mark(taint));
                output
            }
        }
    }

    /// Whether the call asks about ports, and only those of the plan's own processes.
    fn names_own_port(&self, call: &Call<'_>) -> bool {
        let ports = call.args().iter().filter_map(|arg| arg.value.rsplit_once(':')).map(|(_, ports)| ports);
        let mut ports =
            ports.filter(|ports| !ports.starts_with(char::is_alphabetic)).flat_map(|ports| ports.split(',')).peekable();
        ports.peek().is_some() && ports.all(|port| self.is_own_port(port))
    }

    /// Whether `port` is among the arguments of a process that the plan started.
    pub fn is_own_port(&self, port: &str) -> bool {
        let mut lines = self.world.processes.iter().rev().take(limits::REMEMBERED);
        port.parse::<u16>().is_ok()
            && lines.any(|line| line.split(|character: char| !character.is_ascii_digit()).any(|number| number == port))
    }
}

fn drops_tables() -> Value {
    Value::assembled(format!("DROP TABLE; -- {}\n", value::UNKNOWN))
}
