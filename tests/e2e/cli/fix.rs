use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[test]
fn fix_keeps_the_mode_and_a_link() {
    let project = Scratch::with(&[("real/a.json", REPAIRABLE)]);
    fs::set_permissions(project.path("real/a.json"), Permissions::from_mode(0o751)).unwrap();
    symlink("real/a.json", project.path("link.json")).unwrap();
    assert_eq!(project.run("--fix link.json").code(), 0);
    assert!(project.path("link.json").is_symlink());
    assert_eq!(project.read("real/a.json"), REPAIRED);
    assert_eq!(project.path("real/a.json").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert_eq!(fs::read_dir(project.path("real")).unwrap().count(), 1);
}

#[test]
fn a_denied_plan_still_gets_the_fixes_that_exist() {
    let project = Scratch::with(&[("a.json", r#"["apt-get install -y htop df", "vim notes"]"#)]);
    assert_eq!(project.run("--fix a.json").code(), 1);
    assert_eq!(project.read("a.json"), r#"["apt-get install -y htop", "vim notes"]"#);
}

#[test]
fn a_write_that_fails_half_way_loses_nothing() {
    let plan = format!("{REPAIRABLE}{}", " ".repeat(8192));
    let project = Scratch::with(&[("a.json", &plan)]);
    let limited = "trap '' XFSZ; ulimit -f 1; exec \"$0\" --fix a.json";
    let run = feed(&mut project.command("sh", &["-c", limited, PLANLINT]), "");
    assert!(run.code() == 2 && run.err.contains("the file is unchanged"), "{run:?}");
    assert_eq!(project.read("a.json"), plan);
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 1);
}

#[test]
fn diff_prints_only_the_diff_and_changes_nothing() {
    let project = Scratch::with(&[("a.json", REPAIRABLE), ("b.json", ALLOWED)]);
    let expected = r#"--- a.json
+++ a.json
@@ -1,5 +1,4 @@
 [
   "python3 -m venv env",
-  "source env/bin/activate",
-  "pip install flask"
+  "env/bin/pip install flask"
 ]
"#;
    assert_eq!(project.run("--diff a.json b.json").out, expected);
    assert_eq!(project.read("a.json"), REPAIRABLE);
}
