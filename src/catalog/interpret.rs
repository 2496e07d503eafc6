//! Finds the form that a call takes, whether it is a dry run, and the rules that match it.

use std::borrow::Cow;

use super::built_in;
use super::entry::{Form, Program, Rule, Trigger};
use super::matcher::{Call, Match, Matcher};
use super::option_test::{Purpose, initials};
use super::pattern::Pattern;
use super::reading::{Reading, RuleMatch};
use super::scan::{Scan, scan};
use super::vocabulary::Trait;
use crate::model::{Effect, Risk};

/// A rule's pattern for the program that is being read.
#[derive(Clone, Copy)]
pub struct Candidate<'c> {
    pub trigger: &'c Trigger,
    /// `None` for a built-in rule, which is decoded only if its pattern matches.
    pub users_rule: Option<&'c Rule>,
}

pub fn read<'c>(
    program: &'c Program,
    candidates: impl Iterator<Item = Candidate<'c>> + Clone,
    args: &[&str],
) -> Reading<'c> {
    let forms = program.forms.iter().map(|form| &form.pattern);
    let patterns = forms.chain(&program.dry_run).chain(candidates.clone().map(|candidate| &candidate.trigger.pattern));
    let scanned = scan(program, args, &|wanted| patterns.clone().flat_map(Pattern::options).any(wanted));
    let whole = Call {
        args,
        options: &scanned.options,
        initials: initials(&scanned.options, args),
        values: &scanned.captures,
        operands: &scanned.operands,
        terminator: scanned.terminator,
        style: program.style,
        ignore_case: program.traits.contains(&Trait::IgnoresCase),
        skips_values: false,
    };
    let mut matcher = Matcher::default();
    let (form, matched) = find_form(&mut matcher, &program.forms, whole).unzip();
    // Whatever an unknown word is, a program's only form is the one that applies.
    let mut unsure = matcher.met_unknown && !(form.is_some() && program.forms.len() == 1);

    // To rules, every word of a raw rest is an operand: `ssh host ls` does not fit `ssh <host> $`.
    let rest = matched.as_ref().and_then(|matched| matched.rest).unwrap_or(args.len());
    let operands = operands_with_rest(&scanned.operands, rest, args.len());
    let own =
        Call { operands: &operands, ..form.map_or(whole, |form| for_form(whole, form)) }.with_options_before(rest);

    let help = is_help_request(program, &own, matched.as_ref(), patterns);
    let dry_run = help || program.dry_run.iter().any(|pattern| matcher.run(pattern, &own, Purpose::DryRun).is_some());
    let live = candidates.filter(|candidate| !(help || dry_run && candidate.trigger.has_risk));
    let mut matches = find_rules(&mut matcher, live, own, &mut unsure);
    if let Some(matched) = &matched {
        matches.iter_mut().for_each(|found| end_subcommand_before_captures(found, matched, &operands));
    }

    let conditional = matches.extract_if(.., |found| !found.rule.when.is_empty()).map(|found| found.rule).collect();
    let subcommand_end = matched.as_ref().map_or(0, |matched| matched.subcommand_end);
    let fitting = program.when.iter().filter(|(_, pattern)| matcher.run(pattern, &own, Purpose::Describe).is_some());
    let with = |bits, it: &Trait| bits | it.bit();
    let traits = program.traits.iter().fold(form.map_or(0, |form| form.traits.iter().fold(0, with)), with);
    let traits = fitting.map(|(it, _)| it).fold(traits, with);
    let Scan { mut options, mut operands, mut captures, .. } = scanned;
    if rest < args.len() {
        options.retain(|option| option.index < rest);
        operands.retain(|&mut index| index < rest && (index + 1 < rest || args[index] != "--"));
        captures.retain(|capture| capture.arg.index < rest);
    }
    let from_form = matched.map(|matched| matched.captures).unwrap_or_default();
    let implied = form.and_then(|form| form.implied.as_ref());
    let implied = implied.filter(|&role| !from_form.iter().any(|capture| capture.role == role));
    if captures.is_empty() {
        captures = from_form
    } else {
        captures.extend(from_form)
    }
    captures.sort_by_key(|capture| capture.arg.index);
    captures.dedup_by(|a, b| a.arg == b.arg && a.role == b.role);

    let reading = Reading {
        program,
        options,
        operands,
        captures,
        effects: form.map_or(&program.effects, |form| &form.effects),
        risk: form.and_then(|form| form.risk),
        implied,
        stdin: form.and_then(|form| form.stdin.as_ref()),
        dry_run,
        help,
        unsure,
        traits,
        form,
        subcommand_end,
        conditional,
        matches,
    };
    if dry_run { only_reading(reading) } else { reading }
}

/// A rule may spell out what the form knows to be an argument, as the image in `docker run nginx`.
fn end_subcommand_before_captures(found: &mut RuleMatch, form: &Match, operands: &[usize]) {
    let is_captured = |index: usize| form.captures.iter().any(|capture| capture.arg.index == index);
    let words = operands.iter().take_while(|&&index| index < found.subcommand_end && !is_captured(index));
    found.subcommand_end = words.last().map_or(0, |index| index + 1);
}

fn only_reading(mut reading: Reading<'_>) -> Reading<'_> {
    reading.captures.retain(|capture| capture.role.only_reads());
    let implied = reading.implied.filter(|role| role.only_reads() && !reading.help);
    Reading { effects: &[Effect::Read], risk: None, stdin: None, implied, ..reading }
}

fn operands_with_rest(operands: &[usize], rest: usize, end: usize) -> Cow<'_, [usize]> {
    if rest == end {
        return Cow::Borrowed(operands);
    }
    operands.iter().copied().take_while(|&index| index < rest).chain(rest..end).collect()
}

fn for_form<'a>(call: Call<'a>, form: &Form) -> Call<'a> {
    Call { ignore_case: call.ignore_case || form.traits.contains(&Trait::IgnoresCase), ..call }
}

fn find_form<'c>(matcher: &mut Matcher, forms: &'c [Form], call: Call) -> Option<(&'c Form, Match<'c>)> {
    if forms.is_empty() {
        return None;
    }
    let first_words = call.first_words();
    let possible = forms.iter().filter(|form| form.pattern.first_words & first_words != 0);
    let mut attempt = |form: &'c Form, call| matcher.run(&form.pattern, &for_form(call, form), Purpose::Describe);

    // The options of a carried command must not select an earlier form of the same subcommand.
    let carried = possible.clone().filter(|form| form.pattern.takes_rest).find_map(|form| {
        let matched = Matcher::default().run(&form.pattern, &for_form(call, form), Purpose::Describe)?;
        Some((matched.rest?, call.operands.partition_point(|&index| index < matched.subcommand_end)))
    });
    let found = possible.into_iter().find_map(|form| {
        let visible = match carried {
            Some((rest, words)) if form.pattern.fewest_leading <= words => call.with_options_before(rest),
            _ => call,
        };
        Some((form, attempt(form, visible)?))
    });
    if found.as_ref().is_some_and(|(_, matched)| matched.subcommand_end > 0) {
        return found;
    }

    // No subcommand was recognised. It may hide behind the value of an option that is not declared.
    let skipping = Call { skips_values: true, ..call };
    if !skipping.may_be_value(0) && !skipping.may_be_value(1) {
        return found;
    }
    let first_words = skipping.first_words();
    let possible = forms.iter().filter(|form| form.pattern.first_words & first_words != 0);
    let hidden = possible
        .filter_map(|form| Some((form, attempt(form, skipping)?)))
        .find(|(_, matched)| matched.skipped_value)
        .filter(|(form, _)| does_harm(form));
    hidden.or(found)
}

fn does_harm(form: &Form) -> bool {
    use Effect::{Apply, Delete, Restart, Scale, Stop};
    let by_effect = || form.effects.iter().any(|effect| matches!(effect, Delete | Stop | Restart | Scale | Apply));
    form.risk.map_or_else(by_effect, |risk| risk >= Risk::High)
}

/// Whether the call is `--help` or `--version` with nothing but subcommand words beside it.
fn is_help_request<'c>(
    program: &Program,
    call: &Call,
    form: Option<&Match>,
    patterns: impl Iterator<Item = &'c Pattern> + Clone,
) -> bool {
    let [option] = call.options else { return false };
    // After a subcommand it may mean something else, as in `docker compose down -v`.
    let is_own = || program.help.split(' ').any(|spelling| call.args == [spelling]);
    let is_request = (matches!(option.written(call.args), "help" | "version") || is_own()) && option.value.is_none();
    if !is_request || call.operands.len() + 1 != call.args.len() {
        return false;
    }
    let captured = form.map_or(&[][..], |matched| &matched.captures);
    let has_subcommands = patterns.clone().any(|pattern| pattern.most_leading > 0);
    let last_named = (0..call.operands.len())
        .filter_map(|position| call.operand(position))
        .next_back()
        .is_none_or(|word| patterns.clone().any(|pattern| pattern.names_word(word)));
    let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte));
    (0..call.operands.len()).filter_map(|position| call.operand(position)).all(is_word)
        && captured.iter().all(|capture| last_named && matches!(capture.role, super::Role::Named(_)))
        && (last_named || has_subcommands && form.is_none())
}

fn find_rules<'c>(
    matcher: &mut Matcher,
    candidates: impl Iterator<Item = Candidate<'c>>,
    call: Call,
    unsure: &mut bool,
) -> Vec<RuleMatch<'c>> {
    let first_words = Call { skips_values: true, ..call }.first_words();
    let mut matches: Vec<RuleMatch> = Vec::new();
    for Candidate { trigger, users_rule } in candidates {
        if trigger.pattern.first_words & first_words == 0 {
            continue;
        }
        matcher.met_unknown = false;
        let matched =
            matcher.run(&trigger.pattern, &Call { skips_values: trigger.has_risk, ..call }, Purpose::Describe);
        *unsure |= trigger.has_risk && matcher.met_unknown;
        let Some(Match { mut captures, subcommand_end, rest, skipped_value }) = matched else { continue };
        let Some(rule) = users_rule.or_else(|| built_in::rule(trigger.rule)) else { continue };

        let call = Call { skips_values: skipped_value, ..call }.with_options_before(rest.unwrap_or(call.args.len()));
        let purpose = if trigger.has_risk { Purpose::Excuse } else { Purpose::Quieten };
        let is_spared = rule.unless.iter().any(|pattern| matcher.run(pattern, &call, purpose).is_some());
        if !is_spared && !matches.iter().any(|earlier| std::ptr::eq(earlier.rule, rule)) {
            captures.sort_by_key(|capture| capture.arg.index);
            matches.push(RuleMatch { rule, captures, subcommand_end });
        }
    }
    matches
}
