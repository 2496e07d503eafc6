//! Findings as checks and readers make them, before policy and before they are placed in a file.

use std::borrow::Cow;

use super::{Edit, FixKind, Remedy, Risk, Severity, Span};

#[derive(Clone, Debug)]
pub struct Finding {
    /// The id of an entry in `rules/` or in a user's rule file.
    pub rule: Cow<'static, str>,
    pub severity: Severity,
    pub place: Place,
    /// One sentence on what is wrong here. It may hold value markers.
    pub message: String,
    /// What to do instead. When empty, the rule's `safer` text is used.
    pub help: String,
    /// Set when the finding is about harm; policy then decides the severity from it.
    pub risk: Option<Risk>,
    /// From a check.
    pub remedy: Option<(FixKind, Remedy)>,
    /// From a reader, for a fault in the text around the steps.
    pub fix: Option<Fix>,
    /// The call that it is about, as an index into the trace.
    pub call: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A range of one step's text.
    Step(usize, Span),
    /// A range of the input's text that is in no step.
    Input(Span),
}

#[derive(Clone, Debug)]
pub struct Fix {
    pub kind: FixKind,
    /// Edits of the input's text, applied together or not at all.
    pub edits: Vec<Edit>,
}

impl Finding {
    pub fn new(
        rule: impl Into<Cow<'static, str>>,
        severity: Severity,
        place: Place,
        message: impl Into<String>,
    ) -> Self {
        Self {
            rule: rule.into(),
            severity,
            place,
            message: message.into(),
            help: String::new(),
            risk: None,
            remedy: None,
            fix: None,
            call: None,
        }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    pub fn risk(mut self, risk: Risk) -> Self {
        self.risk = Some(risk);
        self
    }

    pub fn call(mut self, call: Option<usize>) -> Self {
        self.call = call;
        self
    }

    /// Offers a fix, unless its edits could not be written (`None`).
    pub fn fix(mut self, kind: FixKind, edits: Option<Vec<Edit>>) -> Self {
        self.fix = edits.map(|edits| Fix { kind, edits });
        self
    }

    pub fn remedy(mut self, kind: FixKind, remedy: impl Into<Option<Remedy>>) -> Self {
        self.remedy = remedy.into().map(|remedy| (kind, remedy));
        self
    }

    pub fn step(&self) -> Option<usize> {
        match self.place {
            Place::Step(step, _) => Some(step),
            Place::Input(_) => None,
        }
    }
}
