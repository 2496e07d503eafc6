//! Variables that can make a program that only reads do something else.

use crate::catalog::lists::{places, variables};
use crate::catalog::{Answer, ClueTest, Trait, parts_match};
use crate::interp::interpreter::Interpreter;
use crate::interp::trace::call::Call;
use crate::model::value::{self, HOME};
use crate::model::{Effect, Host, path};

/// With more exported variables than this, none is looked at and nothing is proved.
const MOST_VARIABLES: usize = 64;

/// Whether a file of settings lies where the operator keeps those, and not where a repository or a step puts files.
pub fn is_operators_file(file: &str, host: Option<&dyn Host>) -> bool {
    let home = || file.strip_prefix(host?.home()?.as_str());
    let in_home = file.strip_prefix(HOME).or_else(home).is_some_and(|rest| rest.starts_with("/."));
    let is_plain = !value::has_opaque(file) && !file.contains("..");
    is_plain && (in_home || file.starts_with("/etc/") || file == "/dev/null")
}

fn is_among<S: AsRef<str>>(name: &str, patterns: &[S]) -> bool {
    patterns.iter().any(|pattern| parts_match(pattern.as_ref().split('*'), name))
}

impl Interpreter<'_, '_> {
    pub fn redirecting_variable(&self, call: &Call<'_>) -> Option<String> {
        self.shell.variables.has_exported().then_some(())?;
        let only_reads = call.effects.iter().all(|effect| matches!(effect, Effect::Read | Effect::Download));
        let reading = call.reading.as_ref().filter(|reading| only_reads || reading.risk.is_some())?;
        // What a wrapper carries gets the same variables, and is judged for them itself.
        let is_plain = call.is(Trait::IgnoresEnvironment) || call.effects.is_empty();
        let is_meant_for_it = |name: &str| {
            let written =
                call.command.of(&call.source.text).get(..call.span().start.saturating_sub(call.command.start));
            !is_plain && written.is_some_and(|front| front.split([' ', '=']).take(MOST_VARIABLES).any(|it| it == name))
        };
        let reaches = |name: &str| {
            is_among(name, variables::REDIRECT_EVERY_PROGRAM)
                || is_among(name, &reading.program.variables)
                || name.split('_').next().is_some_and(|start| start.eq_ignore_ascii_case(call.canonical_name()))
                || ((!is_plain || call.is_shell()) && is_among(name, variables::REDIRECTING))
                || is_meant_for_it(name)
        };
        let names_target = |name: &str| {
            let mut clues = reading.program.clues().iter().filter(|clue| clue.answer == Answer::Given);
            clues.any(|clue| matches!(&clue.test, ClueTest::Variable(own) if own == name))
        };
        let exported = self.shell.variables.exported();
        if self.shell.variables.len() > MOST_VARIABLES && self.shell.variables.exported().nth(MOST_VARIABLES).is_some()
        {
            return Some("…".to_owned());
        }
        let found = exported.filter(|(name, variable)| {
            reaches(name)
                && !names_target(name)
                && !variable.value.texts().iter().all(|text| self.is_harmless_value(name, text))
        });
        found.map(|(name, _)| name).min().map(str::to_owned)
    }

    fn is_harmless_value(&self, name: &str, text: &str) -> bool {
        let host = self.setup.host;
        let inherited = || host.and_then(|host| host.variable("PATH")).unwrap_or_default();
        let is_usual_folder = |folder: &str| {
            folder == value::UNKNOWN_TEXT
                || places::INSTALLED_PROGRAMS.contains(&folder.trim_end_matches('/'))
                || (!path::is_relative(folder) && inherited().split(':').any(|known| known == folder))
        };
        match name {
            // Folders after the inherited ones are reached only by a program that is not installed.
            "PATH" => text.starts_with(&format!("{}:", value::UNKNOWN)) || text.split(':').all(is_usual_folder),
            _ if is_among(name, variables::HARMLESS) => true,
            _ if name.ends_with("PAGER") || name.ends_with("EDITOR") => matches!(text, "" | "cat" | "less" | "true"),
            _ if is_among(name, variables::OF_SETTINGS_FILES) => text.split(':').all(|it| is_operators_file(it, host)),
            _ => false,
        }
    }
}
