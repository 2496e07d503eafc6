//! Seeded damage to every shape.

use super::model::SHAPES;
use super::*;

const YAML: &[&str] =
    &["env: {A: é}\nsteps:\n  - &a run: du -sh /\n  - *a\n  - |\n    é\n  - >-\n    a\n    b\n  - [\"x\", 'y']\n"];
const PIECES: &[&str] = &[
    "\"",
    "\\",
    "'",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\n",
    "\r",
    " ",
    "é",
    "😀",
    "```",
    "<tool_call>",
    "</think>",
    "- ",
    "#",
    "&a ",
    "*a",
    "|",
    "? ",
    "\\u",
    "<function=",
    "<code>\n",
    "---\n",
    "\t",
];

#[test]
fn damaged_input_never_panics() {
    let mut random = fastrand::Rng::with_seed(5);
    let (mut read, mut refused) = (0, 0);
    for shape in SHAPES.iter().chain(YAML.iter().cycle().take(10)).cycle().take(5_000) {
        let mut text = (*shape).to_owned();
        for _ in 0..random.usize(1..4) {
            let edges: Vec<_> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
            let start = random.usize(..edges.len());
            let end = (start + random.usize(..3)).min(edges.len() - 1);
            text.replace_range(edges[start]..edges[end], random.choice(PIECES).unwrap());
        }
        let Ok(input) = Input::read(text.as_bytes(), "-", &Settings::default()) else {
            refused += 1;
            continue;
        };
        read += 1;
        for step in &input.plan.steps {
            assert!(step.map.offset(0) <= input.text.len(), "{text}");
        }
        for (old, new) in [("du", "x\n'y'"), ("du -sh /", "")] {
            input.edits(&replacing(&input, old, new)).map(|edits| input.rewritten(&edits)).ok();
        }
    }
    assert!(read > 500 && refused > 500, "{read} read, {refused} refused");
}

#[test]
fn json_that_is_cut_anywhere_is_invalid() {
    for shape in SHAPES.iter().filter(|shape| serde_json::from_str::<serde_json::Value>(shape).is_ok()) {
        for (end, _) in shape.char_indices() {
            assert!(Input::read(&shape.as_bytes()[..end], "-", &Settings::default()).is_err(), "{}", &shape[..end]);
        }
    }
}
