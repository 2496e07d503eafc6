//! The hosts' file tools, which are judged only for planlint's own files, for `protected-paths`, and where no change is
//! allowed at all.

use super::Call;
use super::reply::{Decision, Reply};
use crate::interp::Machine;
use crate::model::{Severity, Verdict, path};
use crate::proxy::audit::sha256;
use crate::proxy::guard::{Attempt, Ruling};
use crate::proxy::state::Session;
use crate::proxy::wording;
use crate::syntax::quote;

const RULES: [&str; 5] =
    ["guard-tampering", "protected-path", "not-read-only", "change-freeze", "outside-change-window"];

/// `files` are paths, each with whether it is removed.
pub fn judge(
    call: &Call<'_>,
    files: &[(String, bool)],
    mut session: Option<&mut Session<'_>>,
) -> Result<Reply, String> {
    let directory = path::resolve(call.start(), call.own_directory.as_deref().unwrap_or("."));
    let home = std::env::var("HOME").unwrap_or_default();
    let whole = |file: &str| {
        path::resolve(&directory, &file.strip_prefix("~/").map_or(file.to_owned(), |rest| format!("{home}/{rest}")))
    };
    let lines = files.iter().map(|(file, is_removed)| {
        format!("{} {}", if *is_removed { "rm --" } else { "tee -a --" }, quote(&whole(file)))
    });
    let command = lines.collect::<Vec<_>>().join("\n");
    // An approval is for this change, and not for any change of the file.
    let change = serde_json::to_vec(&call.payload.input).unwrap_or_default();
    let state = [format!("a file tool makes the change, whose digest is {}", &sha256(&change)[..16])];
    let mut attempt = Attempt { state: &state, own_directory: None, ..call.attempt(&command) };
    attempt.circumstances.is_file_tool = true;

    let mut judged = call.guard.check(&attempt, None);
    judged.command.clone_from(&command);
    let report = &mut judged.checked.outcome.report;
    if report.verdict != Verdict::Invalid {
        report.findings.retain(|finding| RULES.contains(&finding.rule.as_str()));
        let has = |severity| report.findings.iter().any(|finding| finding.severity == severity);
        report.requires_human_approval = has(Severity::Approval);
        report.verdict = match (has(Severity::Error), has(Severity::Approval)) {
            (true, _) => Verdict::Deny,
            (_, true) => Verdict::Ask,
            _ => Verdict::Allow,
        };
        report.commands.clear();
    }
    let decision = match call.guard.rule(&attempt, judged, session.as_deref_mut())? {
        Ruling::Refuse(reason) => return Ok(Reply::deny(reason)),
        Ruling::Ask(cleared) => Decision::Ask(wording::question(&cleared.report)),
        Ruling::Run(_) => Decision::NoObjection,
    };
    // What an earlier command wrote there is no longer what the file holds.
    if let Some(session) = session {
        files.iter().for_each(|(file, _)| session.memory_mut().world.forget_text(&Machine::Local, &whole(file)));
    }
    Ok(Reply { decision, ..Reply::default() })
}
