//! `docs/production.md` is followed as written, with stand-ins, and must print what it shows.

use regex::Regex;

use super::*;

#[test]
fn the_page_shows_real_output() {
    let (scratch, page) =
        (Scratch::with_stand_ins(), std::fs::read_to_string(format!("{PROJECT}/docs/production.md")).unwrap());
    std::os::unix::fs::symlink(PLANLINT_SH, scratch.path("../bin/planlint-sh")).unwrap();
    scratch.program("../bin/kubectl", "true");
    let varying = Regex::new(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|\b[0-9a-f]{12}\b|\d+s ago|Directory: .*").unwrap();
    let (mut commands, mut id) = (0, String::new());
    for block in Regex::new(r"(?s)```(toml|console)\n(.*?)```").unwrap().captures_iter(&page) {
        if &block[1] == "toml" {
            let name = block[2].lines().next().unwrap().trim_start_matches("# ");
            scratch.write(name, &block[2]);
            continue;
        }
        for entry in format!("\n{}", &block[2]).split("\n$ ").skip(1) {
            let (command, shown) = entry.split_once('\n').unwrap_or((entry, ""));
            let ran = feed(
                &mut scratch.command("sh", &["-c", &format!("{} 2>&1", varying.replace(command, id.as_str()))]),
                "",
            );
            assert_eq!(
                varying.replace_all(ran.out.trim(), ""),
                varying.replace_all(shown.trim(), ""),
                "{command}\n{}",
                ran.out
            );
            id = if ran.out.contains("planlint approve ") { ran.approval_id() } else { id };
            commands += 1;
        }
    }
    assert!(commands > 8);
}
