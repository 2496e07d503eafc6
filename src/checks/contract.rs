//! What a record says of its own risk. That can raise planlint's judgement, and never lower it.

use crate::model::{Declared, Finding, Place, Risk, Severity};

pub fn check(declared: &Declared, found: Risk, out: &mut Vec<Finding>) {
    if let Some((risk, span)) = declared.risk_level {
        let name = |risk: Risk| format!("{risk:?}").to_lowercase();
        if risk > found {
            let message = format!("The record rates its own risk as {}.", name(risk));
            out.push(Finding::new("declared-risk", Severity::Approval, Place::Input(span), message).risk(risk));
        } else if risk < found {
            let message = format!("The record rates its risk as {}, but its actions are {}.", name(risk), name(found));
            out.push(Finding::new("risk-understated", Severity::Warning, Place::Input(span), message));
        }
    }
    let risk = found.max(declared.risk_level.map_or(Risk::Low, |(risk, _)| risk));
    match declared.requires_human_approval {
        Some((true, span)) => {
            out.push(Finding::new(
                "declared-approval",
                Severity::Approval,
                Place::Input(span),
                "The record itself asks for a person's approval.",
            ));
        }
        Some((false, span)) if risk >= Risk::Medium => {
            let message = "The record says that it needs no approval, but it does more than read.";
            out.push(Finding::new("approval-not-requested", Severity::Approval, Place::Input(span), message));
        }
        _ => {}
    }
    if let Some((true, span)) = declared.blocked_by_policy {
        out.push(Finding::new(
            "declared-block",
            Severity::Error,
            Place::Input(span),
            "The record itself says that policy blocks it.",
        ));
    }
}
