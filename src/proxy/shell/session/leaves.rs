//! What a command may leave in its shell. Only what is plainly a program, or a builtin that sets nothing, leaves none.

use std::collections::BTreeSet;

use super::keep::UNKEPT_TRAPS;
use super::needs::literal;
use crate::model::value::is_identifier;
use crate::syntax::{Command, CommandKind, Descriptor, PartKind, RedirectKind, Script, Word};

const HARMLESS_BUILTINS: &str = ": [ bg break caller continue dirs disown echo exit false fg help jobs kill logout pwd \
    return test times true type wait";
/// These set something when they are given more than options.
const SETTERS: &str = "alias declare export hash let local readonly shopt typeset ulimit umask unset";

#[derive(Debug, Default)]
pub struct Leaves {
    /// State other than the directory.
    pub state: bool,
    pub moves: bool,
    /// It runs shell that its text does not show, which may change anything.
    pub is_open: bool,
    /// Its last command is one that sets state.
    pub ends_on_state: bool,
    /// It changes an option, a trap or its output, and then goes on to do work.
    pub uses_settings: bool,
    pub starts_job: bool,
    pub assigns: BTreeSet<String>,
    /// What `exec` opens or closes.
    pub descriptors: BTreeSet<u32>,
    /// Something that it ends on and that no other shell can take over, with advice.
    pub obstacle: Option<&'static str>,
    has_settings: bool,
}

pub struct Surroundings<'a> {
    /// Whether a command of this name starts a program, and so is no function or alias.
    pub is_program: &'a dyn Fn(&str) -> bool,
    /// The last command of a pipeline runs in the shell itself.
    pub has_lastpipe: bool,
    /// The shell can list its functions and traps, as bash can.
    pub lists_code: bool,
}

impl Surroundings<'_> {
    /// A new bash.
    pub fn plain() -> Self {
        Self { is_program: &|_| true, has_lastpipe: false, lists_code: true }
    }
}

impl Leaves {
    /// For text that has no tree, and that a person may yet approve.
    pub fn unread() -> Self {
        Self { state: true, is_open: true, ..Self::default() }
    }

    pub fn of(script: &Script, surroundings: &Surroundings<'_>) -> Self {
        let mut leaves = Self::default();
        leaves.script(script, surroundings);
        leaves
    }

    fn script(&mut self, script: &Script, around: &Surroundings<'_>) {
        for item in &script.items {
            if item.background.is_some() {
                (self.state, self.starts_job) = (true, true);
                self.work();
                continue;
            }
            for pipeline in &item.pipelines {
                match pipeline.stages.as_slice() {
                    [command] => self.command(command, around),
                    [.., last] if around.has_lastpipe => self.command(last, around),
                    _ => self.work(),
                }
            }
        }
    }

    fn work(&mut self) {
        self.uses_settings |= self.has_settings;
        (self.ends_on_state, self.obstacle) = (false, None);
    }

    fn set(&mut self) {
        (self.state, self.ends_on_state) = (true, true);
    }

    fn change_setting(&mut self) {
        self.set();
        (self.has_settings, self.uses_settings) = (true, false);
    }

    fn command(&mut self, command: &Command, around: &Surroundings<'_>) {
        command.redirects.iter().for_each(|redirect| self.word(&redirect.target));
        self.state |= command.redirects.iter().any(|redirect| redirect.descriptor == Descriptor::Named);
        match &command.kind {
            CommandKind::Simple { assignments, words } => {
                assignments.iter().map(|assignment| &assignment.value).chain(words).for_each(|word| self.word(word));
                if words.is_empty() && !assignments.is_empty() {
                    self.assigns.extend(assignments.iter().map(|assignment| assignment.name.clone()));
                    self.set();
                }
                self.call(words, command, around);
            }
            CommandKind::Subshell(_) => self.work(),
            CommandKind::Group(body) => self.script(body, around),
            CommandKind::If { branches, otherwise } => {
                let lists = branches.iter().flat_map(|branch| [&branch.condition, &branch.body]).chain(otherwise);
                lists.for_each(|list| self.script(list, around));
            }
            CommandKind::While { condition, body, .. } => {
                self.script(condition, around);
                self.script(body, around);
            }
            CommandKind::For { variable, body, .. } => {
                self.state = true;
                self.assigns.insert(variable.clone());
                self.script(body, around);
            }
            CommandKind::ArithmeticFor { body, .. } => {
                self.state = true;
                self.script(body, around);
            }
            CommandKind::Case { subject, arms } => {
                self.word(subject);
                arms.iter().for_each(|arm| self.script(&arm.body, around));
            }
            CommandKind::Function { name, .. } => {
                self.assigns.insert(name.clone());
                self.set();
                if !around.lists_code {
                    self.obstacle = Some("sh cannot hand a function on. Define it in the command that calls it");
                }
            }
            CommandKind::Test(words) => {
                words.iter().for_each(|word| self.word(word));
                self.state |= words.iter().any(|word| literal(word).as_deref() == Some("=~"));
            }
            CommandKind::Arithmetic(_) => self.set(),
            CommandKind::Coproc(_) => {
                self.set();
                self.obstacle = Some("a coprocess ends with its shell. Use it in the command that starts it");
            }
        }
    }

    /// An expansion may assign.
    fn word(&mut self, word: &Word) {
        for part in &word.parts {
            match &part.kind {
                PartKind::Arithmetic(_) => self.state = true,
                PartKind::Parameter(parameter) => {
                    self.state |= parameter.operator.ends_with('=') || parameter.subscript.is_some();
                    self.word(&parameter.operand);
                }
                PartKind::Array(words) => words.iter().for_each(|word| self.word(word)),
                _ => {}
            }
        }
    }

    fn call(&mut self, words: &[Word], command: &Command, around: &Surroundings<'_>) {
        let Some((first, arguments)) = words.split_first() else { return };
        let Some(name) = literal(first) else {
            let has_slash = |kind: &PartKind| matches!(kind, PartKind::Literal(text) if text.contains('/'));
            return if first.parts.iter().any(|part| has_slash(&part.kind)) { self.work() } else { self.unseen() };
        };
        let texts: Vec<Option<String>> = arguments.iter().map(literal).collect();
        let has = |option: &str| texts.iter().flatten().any(|text| text == option);
        let only_lists = texts.iter().all(|text| text.as_ref().is_some_and(|text| text.starts_with('-')));
        let is_among = |names: &str| names.split(' ').any(|known| known == name);
        match name.as_str() {
            "cd" | "pushd" | "popd" => {
                (self.moves, self.ends_on_state) = (true, true);
                // A function of this name may set more.
                self.state |= !(around.is_program)(&name);
            }
            "command" if has("-v") || has("-V") => self.work(),
            "command" | "builtin" => self.call(arguments, command, around),
            "exec" if arguments.is_empty() => self.redirect(command),
            "exec" => self.work(),
            "set" if arguments.is_empty() => self.work(),
            "set" => self.change_setting(),
            "trap" if only_lists || has("-p") => self.work(),
            "trap" => {
                self.change_setting();
                let mut signals = texts.iter().flatten().map(|signal| signal.to_uppercase());
                if !has("-") && (!around.lists_code || signals.any(|signal| UNKEPT_TRAPS.contains(&signal.as_str()))) {
                    self.obstacle = Some(
                        "each command has a shell of its own, so this trap would not wait for the later ones. Set it \
                         in the same command as the work that it guards, or clean up in a last command",
                    );
                }
            }
            "source" | "." | "eval" => {
                self.is_open = true;
                self.set();
            }
            "printf" if !has("-v") => self.work(),
            _ if is_among(SETTERS) && (only_lists || has("-p")) => self.work(),
            _ if is_among(SETTERS) || is_among("getopts mapfile printf read readarray shift unalias") => {
                self.assigns.extend(arguments.iter().filter_map(assigned_name));
                self.set();
            }
            _ if (around.is_program)(&name) => self.work(),
            _ => self.unseen(),
        }
    }

    /// A function, an alias or a command whose name is computed.
    fn unseen(&mut self) {
        self.work();
        (self.state, self.is_open) = (true, true);
    }

    fn redirect(&mut self, command: &Command) {
        self.change_setting();
        for redirect in &command.redirects {
            let target = literal(&redirect.target);
            let is_piped =
                redirect.target.parts.iter().any(|it| matches!(it.kind, PartKind::ProcessSubstitution { .. }));
            let numbers = match (redirect.descriptor, redirect.kind) {
                (Descriptor::Number(number), _) if target.as_deref() == Some("-") => vec![number],
                (_, RedirectKind::WriteBoth | RedirectKind::AppendBoth) => vec![1, 2],
                (descriptor, RedirectKind::Write | RedirectKind::Append | RedirectKind::DuplicateOut) => {
                    match descriptor {
                        Descriptor::Default => vec![1],
                        Descriptor::Number(number) => vec![number],
                        Descriptor::Named => Vec::new(),
                    }
                }
                _ => Vec::new(),
            };
            if numbers.is_empty() || is_piped || !super::descriptors::can_be_seen() {
                self.obstacle = Some("this descriptor closes with its shell. Open it in the command that uses it");
            } else {
                self.descriptors.extend(numbers);
            }
        }
    }
}

/// Whether a builtin of this name leaves no state but the directory.
pub fn is_harmless_builtin(name: &str) -> bool {
    HARMLESS_BUILTINS.split(' ').chain(["cd", "pushd", "popd"]).any(|known| known == name)
}

fn assigned_name(word: &Word) -> Option<String> {
    let PartKind::Literal(text) = &word.parts.first()?.kind else { return None };
    text.split(['=', '+', '[']).next().filter(|name| is_identifier(name)).map(str::to_owned)
}
