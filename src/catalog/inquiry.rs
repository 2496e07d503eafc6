//! Questions about a reading that few calls are asked, and so are answered only on demand.

use super::entry::{Clue, ClueTest, Harmless, Program, Topic};
use super::matcher::{Call, Matcher, Words};
use super::option_test::{Purpose, initials};
use super::pattern::Pattern;
use super::reading::{ArgRef, GivenOption, Reading, has_name, without_dashes};
use super::scan::abbreviates;
use super::vocabulary::{Role, Style, Trait};
use crate::model::{Effect, glob_matches};

impl Program {
    pub fn clues(&self) -> &[Clue] {
        &self.clues
    }

    /// Whether every call has the trait or none does; `None` if that depends on the arguments.
    pub fn always_is(&self, wanted: Trait) -> Option<bool> {
        let mut of_some = self.when.iter().map(|(it, _)| it).chain(self.forms.iter().flat_map(|form| &form.traits));
        let of_all = self.traits.contains(&wanted);
        (of_all || !of_some.any(|it| *it == wanted)).then_some(of_all)
    }

    /// Whether it only reads, whatever its arguments are.
    pub fn always_reads(&self) -> bool {
        let reads = |effects: &[Effect]| effects == [Effect::Read];
        let roles = self.options.iter().flat_map(|option| &option.values);
        self.harmless.is_any()
            && self.unproven.is_empty()
            && reads(&self.effects)
            && self.forms.iter().all(|form| reads(&form.effects))
            && roles.into_iter().all(Role::only_reads)
    }
}

impl Clue {
    /// Whether an option can decide it.
    pub fn looks_at_options(&self) -> bool {
        matches!(&self.test, ClueTest::Fits(pattern) if pattern.options().next().is_some())
    }
}

impl<'c> Reading<'c> {
    /// What `<it>` captures, if the call fits the pattern.
    fn fit<A: AsRef<str>>(&self, pattern: &Pattern, args: &[A], ignore_case: bool) -> Option<Vec<ArgRef>> {
        let args: Words = args.iter().map(AsRef::as_ref).collect();
        let call = Call {
            args: &args,
            options: &self.options,
            initials: initials(&self.options, &args),
            values: &self.captures,
            operands: &self.operands,
            terminator: args.iter().position(|arg| *arg == "--"),
            style: self.program.style,
            ignore_case: ignore_case || self.is(Trait::IgnoresCase),
            skips_values: false,
        };
        let captures = Matcher::default().run(pattern, &call, Purpose::Describe)?.captures;
        let wanted = captures.iter().filter(|capture| matches!(capture.role, Role::Named(name) if name == "it"));
        Some(wanted.map(|capture| capture.arg).collect())
    }

    /// The clues about `topic` that fit the call's words, each with what it captures.
    pub fn clues<'a, A: AsRef<str>>(
        &'a self,
        topic: Topic,
        args: &'a [A],
    ) -> impl Iterator<Item = (&'c Clue, Vec<ArgRef>)> + 'a {
        self.program.clues.iter().filter(move |clue| clue.topic == topic).filter_map(|clue| match &clue.test {
            ClueTest::Fits(pattern) => Some((clue, self.fit(pattern, args, false)?)),
            ClueTest::Always | ClueTest::Variable(_) => Some((clue, Vec::new())),
        })
    }

    /// Whether one of the entry's forms fits, or it has none.
    pub fn is_recognised(&self) -> bool {
        self.form.is_some() || self.program.forms.is_empty()
    }

    pub fn is_unproven<A: AsRef<str>>(&self, args: &[A]) -> bool {
        self.program.unproven.iter().any(|pattern| self.fit(pattern, args, true).is_some())
    }

    /// The first argument with an option that the entry does not know to be harmless.
    pub fn doubtful_option<A: AsRef<str>>(&self, args: &[A]) -> Option<usize> {
        let program = self.program;
        let Harmless { words, globs } = &program.harmless;
        let is_listed = |spelled: &str| {
            words.contains(spelled) || globs.split_ascii_whitespace().any(|glob| glob_matches(glob, spelled))
        };
        if program.style == Style::Plain {
            let is_carried =
                |index: &usize| self.captures.binary_search_by_key(index, |capture| capture.arg.index).is_ok();
            let word = |index: usize| ArgRef::whole(index).of(args);
            let is_doubtful = |index: &usize| word(*index).starts_with('-') && !is_listed(word(*index));
            // The words from `-exec` to `;` are a call of their own.
            let mut is_inside = false;
            let is_own = |index: &usize| {
                let was_inside = is_inside;
                is_inside = if was_inside {
                    !matches!(word(*index), ";" | "+")
                } else {
                    self.is(Trait::RunsPerInput) && word(*index).starts_with("-exec")
                };
                !was_inside
            };
            return self.operands.iter().copied().filter(is_own).filter(is_doubtful).find(|index| !is_carried(index));
        }
        let is_harmless = |option: &&GivenOption<'_>| {
            let name = option.written(args);
            let is_long = option.name.start == 2 && ArgRef::whole(option.index).of(args).starts_with("--");
            let own = || self.form.map(|form| &form.pattern).into_iter().chain(&program.dry_run);
            // `sort --co=x` is `--compress-program`.
            let is_short_for_another = || {
                let mut named = program.option_spellings().chain(program.unproven.iter().flat_map(Pattern::options));
                is_long && program.style != Style::SingleDash && named.any(|it| abbreviates(name, without_dashes(it)))
            };
            !option.spellings.is_empty()
                || (program.harmless.is_any() && (program.always_reads() || !is_short_for_another()))
                || (!program.harmless.is_any() && is_listed(&format!("{}{name}", if is_long { "--" } else { "-" })))
                || own().flat_map(Pattern::options).any(|spelling| has_name(spelling, name))
        };
        self.options.iter().find(|option| !is_harmless(option)).map(|option| option.index)
    }
}
