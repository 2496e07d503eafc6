//! Makes the README's picture from what planlint prints on a terminal.

use std::path::Path;

use super::difference;
use crate::support::{PROJECT, Scratch, Terminal};

const PLAN: &str = "examples/deploy.plan.json";

#[test]
fn the_picture_shows_real_output() {
    let scratch = Scratch::with(&[(PLAN, include_str!("../../../examples/deploy.plan.json"))]);
    let mut command = scratch.prepare(PLAN);
    command.env("TERM", "xterm-256color").env("LANG", "C.UTF-8");
    let (_, screen) = Terminal::start(command).finish();
    assert!(screen.contains('\x1b'), "no colour in {screen:?}");
    let screen = format!("$ planlint {PLAN}\n{}", screen.replace("\r\n", "\n"));
    let picture = anstyle_svg::Term::new().render_svg(&screen);
    if let Some(difference) = difference(&Path::new(PROJECT).join("docs/demo.svg"), &picture) {
        panic!("{difference}");
    }
}
