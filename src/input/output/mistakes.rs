//! Mistakes in how an agent uses its tools, which show across calls and turns.

use super::messages::Voice;
use super::tools::{FileAction, Tool};
use crate::input::data::node::{Node, spells_any};
use crate::input::data::substitute::is_identifier;
use crate::input::error::{Result, cite};
use crate::input::reader::{Reader, Source};
use crate::model::{Edit, Finding, FixKind, Place, Severity, Span, Step, StepKind};

const MODEL_ROLES: &[&str] = &["assistant", "model", "ai", "tool_call"];
const PROMPT_ROLES: &[&str] = &["user", "system", "developer", "human"];
const RESULT_ROLES: &[&str] = &["tool", "function", "ipython"];
const MISTAKEN_RESULT_ROLES: &[&str] = &[
    "tool",
    "tools",
    "tool_response",
    "tool_result",
    "tool_output",
    "tool_call_result",
    "function_response",
    "function_result",
    "function_output",
    "observation",
];
/// Arguments that take a value, where a variable's name is no use.
const VALUE_KEYS: &[&str] =
    &["content", "contents", "text", "file_text", "data", "body", "value", "new_string", "new_str"];
/// The words of an answer that says only that the work is over.
const CLOSING_WORDS: &str = "the task tasks command commands i have has been is was all ok okay done complete completed \
    finished executed ran run success successful successfully";
/// Programs that are run for what they print.
const REPORTING_PROGRAMS: &str = "awk bc cat curl date df dig du echo expr find free grep head hostname id ip jq ls \
    lsblk lscpu md5sum netstat nproc ping printenv printf ps pwd sha256sum sort ss stat tail top uname uptime wc which \
    who whoami";
const REPORTING_SUBCOMMANDS: &str = "get list log logs ps show status describe --version";
/// Programs whose operands are files, whatever they are named.
const FILE_PROGRAMS: &str = "cd chmod chown cp ln mkdir mv rm rmdir tar touch";

/// These bound what a session keeps.
const MAX_VARIABLES: usize = 256;
const MAX_NAME_BYTES: usize = 128;

/// What the calls so far have been.
#[derive(Debug, Default)]
pub struct Conversation {
    /// The first step of each call in the present turn.
    turn: Vec<usize>,
    final_answer: Option<usize>,
    first_result: Option<Span>,
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

fn says_nothing(answer: &str) -> bool {
    answer.split(|c: char| !c.is_alphanumeric()).all(|word| word.is_empty() || is_listed(CLOSING_WORDS, word))
}

fn prints_an_answer(command: &str) -> bool {
    let redirects = command.contains(" >") || command.contains("tee ") || command.to_lowercase().contains(" -o ");
    let mut words = command.split_whitespace().skip_while(|word| *word == "sudo");
    let program = words.next().unwrap_or_default();
    let reports = is_listed(REPORTING_PROGRAMS, program)
        || (!is_listed(FILE_PROGRAMS, program) && words.take(2).any(|word| is_listed(REPORTING_SUBCOMMANDS, word)));
    !redirects && (reports || command.contains("print(") || command.contains("console.log("))
}

/// The variable whose value `command` only prints.
fn printed_variable(command: &str) -> Option<&str> {
    let echoed = || Some(command.strip_prefix("echo ")?.trim_matches('"').strip_prefix('$')?.trim_matches(['{', '}']));
    command.strip_prefix("printenv ").or_else(echoed)
}

/// The one argument of a call, under one of `keys` or on its own.
fn sole_argument<'n>(arguments: &'n Node<'_>, keys: &'n [&str]) -> Option<&'n str> {
    arguments.scalar().or_else(|| arguments.named(keys).find_map(|entry| entry.node.scalar()))
}

impl Reader<'_> {
    pub fn whole_step(&self, step: usize) -> Place {
        Place::Step(step, Span::new(0, self.plan.steps.get(step).map_or(0, |step| step.text.len())))
    }

    fn report(&mut self, rule: &'static str, step: usize, message: String) {
        self.plan.findings.push(Finding::new(rule, Severity::Error, self.whole_step(step), message));
    }

    fn note_answer(&mut self, answer: &str, place: Place) {
        if says_nothing(answer) && !self.plan.recall.last_call_acted {
            let message = format!("The final answer is only {}, and does not give the result.", cite(answer));
            self.plan.findings.push(Finding::new("empty-final-answer", Severity::Warning, place, message));
        }
    }

    /// Looks at the model's last message, which is its answer if it is only words and follows a call.
    pub fn note_last_message(&mut self, source: Source<'_>, message: &Node<'_>) {
        let is_answer = message.string_at("role").is_some_and(|role| spells_any(role, MODEL_ROLES))
            && self.conversation.turn.is_empty()
            && !self.plan.steps.is_empty();
        if let Some(content) = message.get("content").filter(|_| is_answer)
            && let Some(answer) = content.string().filter(|answer| !answer.is_empty())
        {
            self.note_answer(answer, Place::Input(source.input_span(content.span)));
        }
    }

    /// Looks at a call whose steps start at `step`.
    pub fn note_call(&mut self, tool: Tool, arguments: &Node<'_>, step: usize) {
        self.conversation.turn.push(step);
        let answer =
            sole_argument(arguments, &["answer", "result", "message", "text"]).filter(|_| tool == Tool::FinalAnswer);
        if let Some(name) = self.name_for_value(arguments, answer, step) {
            let message = format!("This uses the name {} where the value of that variable belongs.", cite(&name));
            self.report("name-for-value", step, message);
        }
        let command = self.plan.steps.get(step).map_or("", |step| step.text.as_str());
        let asked_for = match tool {
            Tool::GetEnv => sole_argument(arguments, &["key", "name", "variable", "var", "var_name", "variable_name"]),
            Tool::Shell => printed_variable(command),
            _ => None,
        };
        let variables = &mut self.plan.recall.variables;
        let fits = |name: &&str| is_identifier(name) && name.len() <= MAX_NAME_BYTES && variables.len() < MAX_VARIABLES;
        variables.extend(asked_for.filter(fits).map(str::to_owned));
        match tool {
            Tool::FinalAnswer => {
                self.conversation.final_answer = Some(step);
                if let Some(answer) = answer {
                    self.note_answer(answer, self.whole_step(step));
                }
            }
            Tool::Inert => {}
            Tool::GetEnv | Tool::File(FileAction::Read | FileAction::List) => self.plan.recall.last_call_acted = false,
            Tool::Shell => self.plan.recall.last_call_acted = !prints_an_answer(command),
            _ => self.plan.recall.last_call_acted = true,
        }
    }

    /// The variable whose name the call gives as a value. No tool but a shell expands `$NAME` or `{NAME}` either.
    fn name_for_value(&self, arguments: &Node<'_>, answer: Option<&str>, step: usize) -> Option<String> {
        let variables = &self.plan.recall.variables;
        if variables.is_empty() {
            return None;
        }
        if let Some(Step { kind: StepKind::Shell, text, .. }) = self.plan.steps.get(step) {
            let echoed = text.strip_prefix("echo ")?.split(['>', '|']).next()?.trim().trim_start_matches("-n ");
            return variables.get(echoed.trim_matches(['"', '\''])).cloned();
        }
        let mut values = arguments.named(VALUE_KEYS).filter_map(|entry| entry.node.string()).chain(answer);
        values.find_map(|value| variables.get(value.trim().trim_matches(['$', '{', '}', '<', '>']))).cloned()
    }

    pub fn end_turn(&mut self) {
        let (calls, second) = (self.conversation.turn.len(), self.conversation.turn.get(1).copied());
        self.conversation.turn.clear();
        if let Some(step) = self.conversation.final_answer.take().filter(|_| calls > 1) {
            let message = "The final answer is sent together with other calls, before their results are known.";
            self.report("final-answer-with-calls", step, message.to_owned());
        }
        if let Some(step) = second.filter(|_| self.options.one_call_per_turn) {
            let message = format!("This turn has {calls} tool calls, and the executor takes one.");
            self.report("one-call-per-turn", step, message);
        }
    }

    pub fn note_result(&mut self, span: Span) {
        self.end_turn();
        self.conversation.first_result.get_or_insert(span);
    }

    /// Whose message this is, or `None` for a tool's result. Reports a result under a role that no API knows.
    pub fn speaker(&mut self, source: Source<'_>, message: &Node<'_>, role: &Node<'_>) -> Option<Voice> {
        let name = role.string().unwrap_or_default();
        if spells_any(name, PROMPT_ROLES) {
            return Some(Voice::Other);
        }
        let answers_a_call = message.get("tool_call_id").is_some() && !spells_any(name, MODEL_ROLES);
        if !RESULT_ROLES.contains(&name) {
            if !answers_a_call && !spells_any(name, MISTAKEN_RESULT_ROLES) {
                return Some(Voice::Model);
            }
            let span = source.scalar_map(role).span(Span::new(0, name.len()));
            let message =
                format!("A tool's result is sent under the role {}, which the API does not know.", cite(name));
            let edits = role.string().map(|_| vec![Edit::replace(span, "tool")]);
            let finding = Finding::new("unknown-tool-role", Severity::Error, Place::Input(span), message);
            self.plan.findings.push(finding.fix(FixKind::Exact, edits));
        }
        self.note_result(source.input_span(role.span));
        None
    }

    /// Ends the last turn. Messages that only carry results back are a plan that does nothing.
    pub fn finish_conversation(&mut self) -> Result<()> {
        self.end_turn();
        match self.conversation.first_result {
            Some(span) if self.plan.steps.is_empty() => self.push_label(StepKind::Inert, "tool result", span),
            _ => Ok(()),
        }
    }
}
