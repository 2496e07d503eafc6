//! `planlint filter`: passes on what may run, repaired and in the shape that it came in.

use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::ops::ControlFlow;

use super::audit::{AuditLog, Circumstances};
use super::carried::Carried;
use super::filter_pieces::{Kind, Piece, Pieces};
use crate::engine::{Checked, Checker, Situation};
use crate::input::Input;
use crate::machine::files::{MAX_INPUT_BYTES, read_at_most};
use crate::model::{FailOn, Report};
use crate::report::Printer;

const PATH: &str = "-";

pub struct Filter<'a, Out> {
    pub checker: &'a Checker,
    pub log: AuditLog,
    pub fail_on: FailOn,
    pub printer: Printer,
    pub out: Out,
}

/// It breaks with the report of a refusal, or with none when nobody is reading any more.
type Progress = ControlFlow<Option<Report>>;

impl<Out: Write> Filter<'_, Out> {
    /// Gives the report if the plan was refused.
    pub fn whole(&mut self, input: impl Read) -> io::Result<Option<Report>> {
        let raw = match read_at_most(input, MAX_INPUT_BYTES) {
            Ok(raw) => raw,
            Err(error) => return self.refuse_unread(&error),
        };
        let mut checked = Checked::from_bytes(self.checker, &raw, PATH, Situation::default());
        let repaired = if checked.report().may_run() { checked.repaired() } else { None };
        let output = repaired.as_deref().unwrap_or(&raw);
        let for_a_shell = checked.input.as_ref().and_then(|input| input.for_a_shell(output));
        Ok(self.decide(checked, &raw, for_a_shell.as_deref().unwrap_or(output))?.break_value().flatten())
    }

    /// Gives the report of the first command that was refused.
    pub fn stream(&mut self, input: impl BufRead) -> io::Result<Option<Report>> {
        let mut carried = Carried::default();
        for piece in Pieces::new(input, self.checker.settings().input_format) {
            let progress = match piece {
                Ok(piece) if piece.kind == Kind::Blank => self.pass_on(piece.text.as_bytes())?,
                Ok(piece) => {
                    let (mut checked, repaired) = self.check_piece(&piece, &carried);
                    carried.take_in(&mut checked);
                    let raw = piece.text.as_bytes();
                    self.decide(checked, raw, repaired.as_deref().unwrap_or(raw))?
                }
                Err(error) => return self.refuse_unread(&error),
            };
            if let ControlFlow::Break(refusal) = progress {
                return Ok(refusal);
            }
        }
        Ok(None)
    }

    fn check_piece(&self, piece: &Piece, carried: &Carried) -> (Checked, Option<Vec<u8>>) {
        let situation = carried.situation();
        let path = format!("<stdin, from line {}>", piece.line);
        let mut checked = match piece.kind {
            Kind::Data => {
                let read = || Input::read_piece(&piece.text, self.checker.settings(), &carried.recall);
                Checked::reading(self.checker, read, &path, situation)
            }
            _ => {
                let command = piece.text.strip_suffix('\n').unwrap_or(&piece.text);
                let mut checked = Checked::from_commands(self.checker, &[command], &path, situation);
                checked.input.iter_mut().for_each(|input| input.plan.recall = carried.recall.clone());
                checked
            }
        };
        let repaired = if checked.report().may_run() { checked.repaired() } else { None };
        (checked, repaired)
    }

    fn refuse_unread(&mut self, error: &io::Error) -> io::Result<Option<Report>> {
        let checked = Checked::invalid(PATH, format_args!("cannot read the input: {error}"));
        Ok(self.decide(checked, &[], &[])?.break_value().flatten())
    }

    /// Records the decision and tells of it, and only then lets `output` through.
    fn decide(&mut self, mut checked: Checked, raw: &[u8], output: &[u8]) -> io::Result<Progress> {
        self.log.record_or_refuse(&mut checked, Circumstances { raw, ..Circumstances::default() });
        // With no text, it is past a limit or cut short, and there is nothing to pass on.
        if self.log.observes && !raw.is_empty() {
            return self.pass_on(raw);
        }
        let passes = checked.report().may_run() && !checked.report().fails_on_warning(self.fail_on);
        self.printer.print(self.printer.style().repairing(passes).render(&checked, raw, self.checker)?)?;
        if passes { self.pass_on(output) } else { Ok(ControlFlow::Break(Some(checked.outcome.report))) }
    }

    fn pass_on(&mut self, output: &[u8]) -> io::Result<Progress> {
        match self.out.write_all(output).and_then(|()| self.out.flush()) {
            Ok(()) => Ok(ControlFlow::Continue(())),
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(ControlFlow::Break(None)),
            Err(error) => Err(io::Error::new(error.kind(), format!("cannot write the plan: {error}"))),
        }
    }
}
