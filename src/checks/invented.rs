//! Options and subcommands that a program does not have. Versions differ, so these only warn.

use std::rc::Rc;

use super::{MOST_FINDINGS, Subject};
use crate::catalog::{GivenOption, Reading, Style};
use crate::interp::Call;
use crate::model::{Finding, Severity, has_glob, value};
use crate::packages::{Spellings, Takes, is_slip, nearest};

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    for call in subject.trace.calls.iter().filter(|call| !call.context.skimmed && !call.args().is_empty()) {
        let Some(reading) = call.reading.as_ref().filter(|_| out.len() <= MOST_FINDINGS) else { continue };
        let found = if reading.program.complete.is_empty() {
            listed(subject, call).and_then(|real| against_real(subject, call, reading, real))
        } else {
            against_entry(call, reading)
        };
        out.extend(found.map(|finding| finding.call(Some(call.index))));
    }
}

/// An alias in the catalogue may be only a relative, so the name must be the program's own, or that with a version.
fn listed(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<Rc<Spellings>> {
    // A script of the project may only share the name.
    call.folder().is_none_or(|folder| folder.ends_with("bin")).then_some(())?;
    let versioned = || {
        let unversioned = call.name().trim_end_matches(|end: char| end.is_ascii_digit() || end == '.');
        (unversioned != call.name()).then(|| Spellings::of(unversioned))?.filter(|real| real.is("+versioned"))
    };
    Spellings::of(call.name()).or_else(versioned).filter(|_| !subject.catalog.is_users(call.name()))
}

fn word<'a>(call: &'a Call<'_>, index: usize) -> &'a str {
    call.args().get(index).map_or("", |arg| &arg.value)
}

fn is_literal(word: &str) -> bool {
    !word.is_empty() && value::is_known(word) && !has_glob(word) && !word.contains(['{', '<'])
}

fn finding(rule: &'static str, call: &Call<'_>, index: usize, message: String, near: Option<&str>) -> Finding {
    let place = call.source.place(call.args().get(index).map_or(call.command, |arg| arg.span));
    let help = near.map(|near| format!("The nearest real one is `{near}`.")).unwrap_or_default();
    Finding::new(rule, Severity::Warning, place, message).help(help).call(Some(call.index))
}

fn no_option(call: &Call<'_>, index: usize, of: &str, written: &str, near: Option<&str>) -> Finding {
    finding("unknown-option", call, index, format!("`{of}` is not known to have an option `{written}`"), near)
}

fn no_subcommand(call: &Call<'_>, index: usize, of: &str, near: Option<&str>) -> Finding {
    let message = format!("`{of}` is not known to have a subcommand `{}`", word(call, index));
    finding("unknown-subcommand", call, index, message, near)
}

/// For a catalogue entry that calls its own lists complete.
fn against_entry(call: &Call<'_>, reading: &Reading<'_>) -> Option<Finding> {
    let program = reading.program;
    let is_invented = |option: &&GivenOption<'_>| {
        let name = option.written(call.args());
        program.lacks_option(name) && option.spellings.is_empty() && is_literal(name) && !reading.help
    };
    if let Some(option) = reading.options.iter().find(is_invented) {
        let name = option.written(call.args());
        let dashes = if word(call, option.index).starts_with("--") { "--" } else { "-" };
        let near = nearest(name, program.option_spellings());
        return Some(no_option(call, option.index, call.name(), &format!("{dashes}{name}"), near));
    }
    let first = *reading.operands.first()?;
    let written = Some(word(call, first)).filter(|word| is_literal(word) && program.lacks_subcommand(word))?;
    Some(no_subcommand(call, first, call.name(), nearest(written, program.subcommands())))
}

fn against_real(
    subject: &Subject<'_, '_>,
    call: &Call<'_>,
    reading: &Reading<'_>,
    mut real: Rc<Spellings>,
) -> Option<Finding> {
    for &index in &reading.operands {
        let written = word(call, index);
        if real.subcommands().next().is_none() {
            break;
        } else if real.has_subcommand(written) {
            real = real.of_subcommand(written)?;
        } else if !may_be_value(call, reading, &real, index) {
            let is_alias = subject.trace.carried_by(call.index).is_some_and(|inner| inner.context.skimmed);
            let is_invented = is_literal(written) && !is_alias && !is_added(subject, &real, written);
            let is_sure = !real.is_open() || written.len() > 3 && real.subcommands().any(|it| is_slip(written, it));
            let near = || nearest(written, real.subcommands());
            return (is_invented && is_sure).then(|| no_subcommand(call, index, &real.name(), near()));
        }
    }
    // The catalogue may have taken the subcommand for the start of other words, whose options are then not known.
    let lacks_subcommand = real.subcommands().next().is_some() && reading.operands.is_empty();
    if real.is("+any-option") || lacks_subcommand && call.args().iter().any(|arg| !arg.value.starts_with('-')) {
        return None;
    }
    unknown_option(call, reading, &real)
}

/// Whether the operand follows an option that the catalogue does not declare, and that may take it.
fn may_be_value(call: &Call<'_>, reading: &Reading<'_>, real: &Spellings, index: usize) -> bool {
    let before = reading.options.partition_point(|option| option.index < index).checked_sub(1);
    before.and_then(|at| reading.options.get(at)).is_some_and(|option| {
        let written = word(call, option.index);
        option.index + 1 == index
            && option.spellings.is_empty()
            && !written.contains('=')
            && real.option(written) != Some(Takes::Nothing)
    })
}

/// A plugin, or an alias that the plan defines.
fn is_added(subject: &Subject<'_, '_>, real: &Spellings, written: &str) -> bool {
    let plugin = format!("{}-{written}", real.name());
    let marks = [plugin.clone(), format!("alias.{written}"), format!("alias set {written}"), "plugin install".into()];
    let is_in_plan = || subject.steps.iter().take(256).any(|step| marks.iter().any(|it| step.text.contains(it)));
    real.has_plugin(written)
        || subject.host.is_some_and(|host| host.has_program(&plugin))
        || subject.target.and_then(|target| target.facts.as_ref()).is_some_and(|facts| facts.has_program(&plugin))
        || real.is("+plugins") && is_in_plan()
}

fn unknown_option(call: &Call<'_>, reading: &Reading<'_>, real: &Spellings) -> Option<Finding> {
    // In the plain style the catalogue reads no options, so every word is an operand.
    let plain =
        reading.operands.iter().filter(|_| reading.program.style == Style::Plain).map(|index| (*index, &[][..]));
    let given = reading.options.chunk_by(|left, right| left.index == right.index).map(|it| (it[0].index, it));
    let mut next = 0;
    for (index, options) in given.chain(plain) {
        let written = word(call, index);
        // The catalogue takes a prefix for its option, which not every program does.
        let is_whole = |option: &GivenOption<'_>| {
            option.spellings.iter().any(|spelling| spelling.trim_start_matches('-') == option.written(call.args()))
        };
        let is_declared = || !options.is_empty() && options.iter().all(is_whole);
        if index < next || !written.starts_with('-') || is_declared() {
            continue;
        }
        match read_option(call, options, real, written) {
            Ok(Takes::Nothing) => {}
            // Help often leaves it open whether a value follows, and few values look like a long option.
            Ok(Takes::Value) if looks_long(word(call, index + 1), real) => {}
            Ok(Takes::Value) => next = index + 2,
            Ok(Takes::Command) => {
                let ends = |at: &usize| matches!(word(call, *at), ";" | "+");
                next = (index..call.args().len()).find(ends)?;
            }
            Err(_) if follows_command(call, reading, real, index) => return None,
            Err(unknown) => {
                // `-recursive` is more likely a long option with one dash than nine letters.
                let whole = written.split('=').next().filter(|whole| whole.len() > 3);
                let near = whole.and_then(|whole| nearest(whole, real.options().filter(|it| it.len() > 2)));
                let other_case = || real.options().find(|it| it.eq_ignore_ascii_case(&unknown));
                let shown = whole.filter(|_| near.is_some()).unwrap_or(&unknown);
                return Some(no_option(call, index, &real.name(), shown, near.or_else(other_case)));
            }
        }
    }
    None
}

/// As the words after `python -c CODE` do, which are the code's own.
fn follows_command(call: &Call<'_>, reading: &Reading<'_>, real: &Spellings, index: usize) -> bool {
    let mut earlier = reading.options.iter().take_while(|option| option.index < index);
    earlier.any(|option| real.option(&format!("-{}", option.written(call.args()))) == Some(Takes::Command))
}

fn looks_long(word: &str, real: &Spellings) -> bool {
    let name = word.strip_prefix(if real.is("+words") { "-" } else { "--" }).and_then(|it| it.split('=').next());
    name.is_some_and(|name| name.len() > 3 && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'))
}

/// What the word takes from the words after it, or the option in it that is not real.
fn read_option(call: &Call<'_>, given: &[GivenOption<'_>], real: &Spellings, written: &str) -> Result<Takes, String> {
    let equals = written.bytes().position(|byte| byte == b'=');
    let (name, has_value) = equals.map_or((written, false), |at| (&written[..at], true));
    let attached = |takes| if has_value { Takes::Nothing } else { takes };
    let is_number = name.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
    let is_signal = name.len() > 3 && real.is("+signals") && !name.contains(char::is_lowercase);
    if is_number || is_signal || name == "--help" || name.trim_start_matches('-').is_empty() {
        return Ok(Takes::Nothing);
    }
    let as_one = || real.option(name).map(attached);
    if name.starts_with("--") || real.is("+words") {
        return as_one().or_else(|| (!is_literal(name)).then_some(Takes::Value)).ok_or_else(|| name.to_owned());
    }
    read_cluster(call, given, real, written).or_else(|unknown| as_one().ok_or(unknown))
}

fn read_cluster(call: &Call<'_>, given: &[GivenOption<'_>], real: &Spellings, written: &str) -> Result<Takes, String> {
    for (at, letter) in written.char_indices().skip(1).take_while(|(_, letter)| letter.is_ascii_alphabetic()) {
        let declared = given.iter().find(|option| option.name.start == at && !option.spellings.is_empty());
        let undeclared = || real.option(str::from_utf8(&[b'-', letter as u8]).ok()?);
        match (declared, declared.is_none().then(undeclared).flatten()) {
            (Some(option), _) if option.value.is_some() => return Ok(Takes::Nothing),
            (Some(_), _) | (None, Some(Takes::Nothing)) => {}
            (None, Some(takes)) => return Ok(if at + 1 == written.len() { takes } else { Takes::Nothing }),
            (None, None) if letter == 'h' && call.reading.as_ref().is_some_and(|it| it.help) => {}
            (None, None) => return Err(format!("-{letter}")),
        }
    }
    Ok(Takes::Nothing)
}
