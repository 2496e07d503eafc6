//! `planlint approve`.

use std::time::Duration;

use super::*;

#[test]
fn an_approval_allows_that_command_once_in_that_directory() {
    let scratch = Scratch::with_stand_ins();
    scratch.configure("audit-log = '~/audit.jsonl'");
    let id = scratch.sh(ASKS).exits(126).approval_id();
    scratch.planlint(&["approve", "--show", &id]).exits(0).prints(ASKS);
    scratch.sh(ASKS).exits(126);
    scratch.planlint(&["approve", &id]).exits(0).prints(ASKS).prints(scratch.path("").to_str().unwrap());
    scratch.planlint(&["approve", &id]).exits(2).says("nothing waits");

    scratch.sh(&format!("{ASKS}-other")).exits(126);
    feed(scratch.command(PLANLINT_SH, &["-c", ASKS]).current_dir(scratch.path("~")), "").exits(126);
    scratch.sh(ASKS).exits(0);
    scratch.sh(ASKS).exits(126);
    assert_eq!(scratch.calls(), [ASKS]);
    assert_eq!(scratch.audit_records().iter().filter(|record| record["approved"] == true).count(), 1);
}

#[test]
fn concurrent_calls_share_one_approval() {
    let scratch = &Scratch::with_stand_ins();
    scratch.planlint(&["approve", &scratch.sh(ASKS).approval_id()]).exits(0);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| scratch.sh(ASKS));
        }
    });
    assert_eq!(scratch.calls(), [ASKS]);
}

#[test]
fn an_approval_expires() {
    let scratch = Scratch::with_stand_ins();
    scratch.configure("[proxy]\napproval-lifetime = '20ms'");
    scratch.write("planlint.toml", "[proxy]\napproval-lifetime = '1h'");
    scratch.planlint(&["approve", &scratch.sh(ASKS).approval_id()]).exits(0);
    std::thread::sleep(Duration::from_millis(50));
    scratch.sh(ASKS).exits(126);
}

#[test]
fn an_approval_can_last_for_one_conversation() {
    let scratch = Scratch::with_stand_ins();
    let id = scratch.sh_in("one", ASKS).approval_id();
    scratch.planlint(&["approve", "--conversation", &id]).exits(0);
    scratch.sh_in("one", ASKS).exits(0);
    scratch.sh_in("one", ASKS).exits(0);
    scratch.sh_in("two", ASKS).exits(126);
    scratch.planlint(&["approve", "--conversation", &scratch.sh(ASKS).approval_id()]).exits(2).says("no conversation");
}

#[test]
fn an_approval_does_not_follow_a_change_of_carried_state() {
    let scratch = Scratch::with_stand_ins();
    scratch.planlint(&["approve", &scratch.sh_in("one", ASKS).approval_id()]).exits(0);
    scratch.sh_in("one", "export KUBECONFIG=other").exits(0);
    scratch.sh_in("one", ASKS).exits(126);
}

#[test]
fn a_denied_command_has_no_id() {
    let scratch = Scratch::with_stand_ins();
    let ran = scratch.sh(&format!("{ASKS}; {DENIED}")).exits(126);
    assert!(!ran.err.contains("planlint approve"), "{ran:?}");
    for id in ["0123456789ab", "../../calls"] {
        scratch.planlint(&["approve", id]).exits(2);
    }
}

#[test]
fn a_checked_command_cannot_approve_itself() {
    let scratch = Scratch::with_stand_ins();
    let id = scratch.sh(ASKS).approval_id();
    scratch.sh(&format!("planlint approve {id}")).exits(126);
    scratch.sh("touch ~/.local/state/planlint/grant-x").exits(126);
    // The rules cannot see into this program.
    scratch.program("../bin/helper", &format!("env -i HOME=\"$HOME\" PATH=\"$PATH\" planlint approve {id}"));
    scratch.sh("helper").exits(2).says("a checked command cannot");
    scratch.sh(ASKS).exits(126);
}

#[test]
fn the_command_is_shown_as_text() {
    let scratch = Scratch::with_stand_ins();
    let refused = scratch.sh(&format!("{ASKS} --context '\x1b[2K\rls'"));
    let shown = scratch.planlint(&["approve", "--show", &refused.approval_id()]).prints("\\u{1b}[2K\\rls");
    assert!(!format!("{}{}", shown.out, refused.err).contains(['\x1b', '\r']));
}
