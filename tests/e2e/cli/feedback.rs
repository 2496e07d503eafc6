//! What `--format feedback` offers a model must itself be right.

use serde_json::json;

use crate::support::{PLANLINT, Scratch, feed};

fn feedback(step: &str) -> String {
    let ran = feed(
        &mut Scratch::new().command(PLANLINT, &["--format", "feedback", "-"]),
        json!([step, "vi notes"]).to_string(),
    );
    ran.exits(1).out
}

#[test]
fn an_offered_command_has_all_its_faults_repaired() {
    assert!(
        feedback("apt-get install jq && tail -f app.log")
            .contains("Send instead: `apt-get install -y jq && tail app.log`")
    );
    assert!(!feedback("apt-get install jq && vi app.conf").contains("Send instead"));
}
