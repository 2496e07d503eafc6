//! JSON Lines that are safe to show.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::text::{RUNNER_COMMAND, is_unsafe};
use super::{CallReport, FindingReport, Report, Risk, StepReport, Verdict};
use crate::catalog::Effect;

/// Writes `value` and a line end. What would act on a terminal or a CI runner is written as `\uXXXX`.
pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    write_value(out, value)?;
    out.write_all(b"\n")
}

pub fn write_value(out: &mut impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, Inert))?)
}

/// What `write_value` writes between a report's braces. Through serde, that was an eighth of the work of `batch`.
pub fn write_report_fields(out: &mut Vec<u8>, report: &Report) -> io::Result<()> {
    let Report {
        schema,
        path,
        verdict,
        risk_level,
        requires_human_approval,
        blocked_by_policy,
        commands,
        origins,
        steps,
        findings,
        error,
    } = report;
    write_value(after(out, r#""schema":"#), schema)?;
    write_text(after(out, r#","path":"#), path)?;
    write_word(after(out, r#","verdict":"#), verdict_word(*verdict))?;
    write_word(after(out, r#","risk_level":"#), risk_word(*risk_level))?;
    write_value(after(out, r#","requires_human_approval":"#), requires_human_approval)?;
    write_value(after(out, r#","blocked_by_policy":"#), blocked_by_policy)?;
    write_list(after(out, r#","commands":"#), commands, |out, command| write_text(out, command))?;
    write_value(after(out, r#","origins":"#), origins)?;
    write_list(after(out, r#","steps":"#), steps, write_step)?;
    write_list(after(out, r#","findings":"#), findings, write_finding)?;
    error.iter().try_for_each(|error| write_text(after(out, r#","error":"#), error))
}

fn write_step(out: &mut Vec<u8>, step: &StepReport) -> io::Result<()> {
    let StepReport { index, command, verdict, risk_level, calls } = step;
    write_value(after(out, r#"{"index":"#), index)?;
    write_text(after(out, r#","command":"#), command)?;
    write_word(after(out, r#","verdict":"#), verdict_word(*verdict))?;
    write_word(after(out, r#","risk_level":"#), risk_word(*risk_level))?;
    write_list(after(out, r#","calls":"#), calls, write_call)?;
    out.write_all(b"}")
}

fn write_finding(out: &mut Vec<u8>, finding: &FindingReport) -> io::Result<()> {
    let FindingReport { rule, severity, step, line, column, message, help, fix, span: _ } = finding;
    write_text(after(out, r#"{"rule":"#), rule)?;
    write_value(after(out, r#","severity":"#), severity)?;
    write_value(after(out, r#","step":"#), step)?;
    write_value(after(out, r#","line":"#), line)?;
    write_value(after(out, r#","column":"#), column)?;
    write_text(after(out, r#","message":"#), message)?;
    write_text(after(out, r#","help":"#), help)?;
    write_value(after(out, r#","fix":"#), fix)?;
    out.write_all(b"}")
}

fn write_call(out: &mut Vec<u8>, CallReport { argv, known, effects }: &CallReport) -> io::Result<()> {
    write_list(after(out, r#"{"argv":"#), argv, |out, word| write_text(out, word))?;
    write_value(after(out, r#","known":"#), known)?;
    write_list(after(out, r#","effects":"#), effects, |out, effect| match effect {
        Effect::Read => write_word(out, "read"),
        other => write_value(out, other),
    })?;
    out.write_all(b"}")
}

fn verdict_word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Allow => "allow",
        Verdict::Rewrite => "rewrite",
        Verdict::Ask => "ask",
        Verdict::Deny => "deny",
        Verdict::Invalid => "invalid",
    }
}

fn risk_word(risk: Risk) -> &'static str {
    match risk {
        Risk::Low => "low",
        Risk::Medium => "medium",
        Risk::High => "high",
        Risk::Critical => "critical",
    }
}

/// For text that needs no escapes.
fn write_word(out: &mut Vec<u8>, word: &str) -> io::Result<()> {
    after(after(out, "\""), word).write_all(b"\"")
}

fn after<'o>(out: &'o mut Vec<u8>, syntax: &str) -> &'o mut Vec<u8> {
    out.extend_from_slice(syntax.as_bytes());
    out
}

fn write_list<T>(out: &mut Vec<u8>, items: &[T], write: impl Fn(&mut Vec<u8>, &T) -> io::Result<()>) -> io::Result<()> {
    out.push(b'[');
    for (index, item) in items.iter().enumerate() {
        write(if index == 0 { out } else { after(out, ",") }, item)?;
    }
    out.write_all(b"]")
}

/// Printable ASCII, which nearly all commands are, needs only its quotes and backslashes escaped.
fn write_text(out: &mut Vec<u8>, text: &str) -> io::Result<()> {
    let (start, mut rest) = (out.len(), text.as_bytes());
    out.push(b'"');
    while let Some(at) = rest.iter().position(|&byte| !IS_PLAIN[usize::from(byte)]) {
        if !matches!(rest[at], b'"' | b'\\') {
            out.truncate(start);
            return write_value(out, text);
        }
        out.extend_from_slice(&rest[..at]);
        out.extend_from_slice(&[b'\\', rest[at]]);
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
    out.write_all(b"\"")
}

static IS_PLAIN: [bool; 256] = {
    let (mut is_plain, mut byte) = ([false; 256], b' ');
    while byte < 0x7F {
        is_plain[byte as usize] = !matches!(byte, b'"' | b'\\' | b'#');
        byte += 1;
    }
    is_plain
};

struct Inert;

impl Formatter for Inert {
    #[inline]
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| byte < 0x7F && byte != b'#') {
            return out.write_all(fragment.as_bytes());
        }
        write_escaped(out, fragment)
    }

    fn write_raw_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        // In valid JSON these stand only between tokens, and every other unsafe character only in a string.
        fragment.split(['\t', '\r', '\n']).try_for_each(|piece| self.write_string_fragment(out, piece))
    }
}

#[cold]
fn write_escaped<W: ?Sized + Write>(out: &mut W, fragment: &str) -> io::Result<()> {
    let mut written = 0;
    for (offset, character) in fragment.char_indices() {
        if is_unsafe(character) || fragment[offset..].starts_with(RUNNER_COMMAND) {
            out.write_all(&fragment.as_bytes()[written..offset])?;
            character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
            written = offset + character.len_utf8();
        }
    }
    out.write_all(&fragment.as_bytes()[written..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Checker, Settings};

    #[test]
    fn a_report_is_written_as_serde_writes_it() {
        let checker = Checker::new(Settings::default());
        let words = ('\u{1}'..='\u{a0}').map(|odd| format!("echo 'a{odd}b' \"\\\\{odd}\" | sort -u"));
        let plans =
            ["", "cd app\nmake", "rm -rf / ##[error]", "reboot", r#"["apt install df jq", "é"]"#].map(String::from);
        for report in words.chain(plans).map(|input| checker.check(input)) {
            let (mut direct, mut by_serde) = (b"{".to_vec(), Vec::new());
            write_report_fields(&mut direct, &report).unwrap();
            write_value(&mut by_serde, &report).unwrap();
            assert_eq!(String::from_utf8(direct).unwrap() + "}", String::from_utf8(by_serde).unwrap());
        }
    }

    #[test]
    fn escaped_text_reads_back_unchanged() {
        let text = "é \x1b[2J \x7f \u{9b} \u{202e} \u{e0041} ###[error] # x";
        let mut line = Vec::new();
        write_line(&mut line, &text).unwrap();
        let line = String::from_utf8(line).unwrap();
        assert!(!line.trim_end().contains(is_unsafe) && !line.contains(RUNNER_COMMAND), "{line}");
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), text);
    }
}
