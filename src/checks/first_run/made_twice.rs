//! A user, a group or a clone that the plan makes a second time.

use rustc_hash::FxHashSet;

use crate::catalog::Role;
use crate::checks::Subject;
use crate::interp::Call;
use crate::model::{Effect, Finding, Severity, value};

/// Things of other kinds may end by themselves, as a container or a session does.
const LASTING_KINDS: [&str; 2] = ["user", "group"];

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let mut made = FxHashSet::default();
    for call in subject.trace.calls.iter().filter(|call| call.is_local() && !call.context.skimmed) {
        match thing(call).filter(|(_, name)| value::is_known(name)) {
            Some(_) if !call.context.must_succeed || call.context.skippable || call.context.looped => {}
            Some((kind, name))
                if !made.insert((kind, name, if kind == "clone of" { &*call.directory } else { "" })) =>
            {
                let message = format!("The plan has made the {kind} `{name}` already, so this fails.");
                out.push(Finding::new("made-twice", Severity::Error, call.place(), message).call(Some(call.index)));
            }
            Some(_) => {}
            None if made.is_empty() => {}
            None => made.retain(|(kind, name, _)| !may_remove(call, kind, name)),
        }
    }
}

/// Its kind and its name. The check of files speaks for a clone whose folder is named.
fn thing<'a>(call: &'a Call<'_>) -> Option<(&'a str, &'a str)> {
    if call.canonical_name() == "git" && call.args().len() == 2 && call.operands().next() == Some("clone") {
        return Some(("clone of", call.operands().nth(1)?));
    }
    call.reading.as_ref()?.captures.iter().find_map(|capture| match capture.role {
        Role::New(kind)
            if LASTING_KINDS.contains(&kind.as_str())
                && !call.has_option(&["--force", "--system", "--root", "--prefix"]) =>
        {
            Some((kind.as_str(), call.text(capture.arg)))
        }
        _ => None,
    })
}

fn may_remove(call: &Call<'_>, kind: &str, name: &str) -> bool {
    [Effect::Delete, Effect::Uninstall, Effect::Execute].iter().any(|effect| call.has_effect(*effect))
        || (kind == "clone of" && call.has_effect(Effect::Write))
        || (call.has_option(&["--login", "--new-name"]) && call.args().iter().any(|arg| arg.value == name))
}
