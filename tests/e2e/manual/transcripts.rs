//! Runs each page's `console` blocks, in order, in a scratch folder of that page's own.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::difference;
use super::page::{Block, Page};
use crate::support::{PLANLINT, PLANLINT_SH, PROJECT, Scratch, feed};

const MOST_NOT_RUN: usize = 2;

static APPROVAL_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b[0-9a-f]{12}\b").unwrap());
static TIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?|"duration_ms":\d+"#).unwrap());
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^# ([\w~./-]+\.\w+)\n").unwrap());

/// Somebody who types a page's commands into one terminal.
struct Reader {
    scratch: Scratch,
    /// Each approval id of the page, and the one that was really given in its place.
    ids: Vec<(String, String)>,
}

impl Reader {
    fn new(setup: &str) -> Self {
        let scratch = Scratch::with_stand_ins();
        for program in ["apt", "docker", "helm", "make", "systemctl", "terraform"] {
            scratch.stand_in(&format!("../bin/{program}"), program);
        }
        symlink(PLANLINT_SH, scratch.path("../bin/planlint-sh")).unwrap();
        scratch.write("../exports", "");
        let reader = Self { scratch, ids: Vec::new() };
        let output = reader.enter(&format!("(set -e; PROJECT='{PROJECT}'\n{setup}\n); echo \"status $?\""));
        assert_eq!(output, "status 0\n", "in the set-up:\n{setup}");
        reader
    }

    /// Both streams as one, with the paths that the manual uses. The directory, variables and functions last.
    fn enter(&self, command: &str) -> String {
        let script = format!(
            "exec 2>&1; . ~/../exports; cd \"$PWD\"; set -a\n{command}\n(export -p; declare -f) > ~/../exports"
        );
        let output = feed(&mut self.scratch.command("/bin/bash", &["-c", &script]), "").out;
        let place = |name| self.scratch.path(name).display().to_string();
        let output = output.replace(&place(""), "/srv/shop").replace(&place("~"), "/home/me");
        output.replace(&place("../bin"), "/usr/local/bin").replace(PLANLINT, "/usr/local/bin/planlint")
    }

    /// The command's output. Ids and times differ from run to run, so those in `shown` stand for the real ones.
    fn answer(&mut self, command: &str, shown: &str) -> String {
        let command = self.ids.iter().fold(command.to_owned(), |text, (shown, real)| text.replace(shown, real));
        let output = self.enter(&command);
        for (shown, real) in APPROVAL_ID.find_iter(shown).zip(APPROVAL_ID.find_iter(&output)) {
            if !self.ids.iter().any(|known| known.0 == shown.as_str() || known.1 == real.as_str()) {
                self.ids.push((shown.as_str().to_owned(), real.as_str().to_owned()));
            }
        }
        let output = self.ids.iter().fold(output, |text, (shown, real)| text.replace(real, shown));
        let output: String = output.lines().map(|line| format!("{}\n", line.trim_end())).collect();
        if TIME.replace_all(&output, "") == TIME.replace_all(shown, "") { shown.to_owned() } else { output }
    }

    fn transcript(&mut self, shown: &str) -> String {
        assert!(shown.starts_with("$ "), "a console block opens with a prompt:\n{shown}");
        let (mut lines, mut found) = (shown.split_inclusive('\n').peekable(), String::new());
        while let Some(first) = lines.next() {
            let mut command = first.to_owned();
            while command.ends_with("\\\n") || command.ends_with("|\n") {
                command += lines.next().unwrap();
            }
            let output: String = std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("$ "))).collect();
            found += &command;
            found += &self.answer(&command[2..], &output);
        }
        found
    }
}

fn is_run(block: &Block) -> bool {
    block.language == "console" && !block.mark.starts_with("not run: ")
}

/// The page, with the output that its commands really give.
fn as_it_runs(page: &Page) -> String {
    let setup = Path::new(PROJECT).join(format!("tests/e2e/manual/setup/{}.sh", page.name()));
    let mut reader = Reader::new(&fs::read_to_string(setup).unwrap_or_default());
    let (mut found, mut copied) = (String::new(), 0);
    for block in page.blocks() {
        let body = &page.text[block.body.clone()];
        if is_run(&block) {
            found += &page.text[copied..block.body.start];
            found += &reader.transcript(body);
            copied = block.body.end;
        } else if let Some(name) = FILE_NAME.captures(body).filter(|name| !name[1].starts_with('/')) {
            reader.scratch.write(&name[1], body);
        }
    }
    found + &page.text[copied..]
}

#[test]
fn every_command_gives_the_output_that_is_shown() {
    let pages: Vec<_> = Page::all().into_iter().filter(|page| page.blocks().iter().any(is_run)).collect();
    assert!(pages.len() >= 10);
    let stale: Vec<_> = pages.iter().filter_map(|page| difference(&page.path, &as_it_runs(page))).collect();
    assert!(stale.is_empty(), "{}", stale.join("\n"));
}

#[test]
fn few_examples_are_not_run() {
    let blocks: Vec<_> = Page::all().iter().flat_map(Page::blocks).collect();
    let marks: Vec<_> =
        blocks.iter().filter(|block| block.language == "console" && !is_run(block)).map(|block| &block.mark).collect();
    assert!(marks.len() <= MOST_NOT_RUN, "{marks:?}");
}

#[test]
fn wrong_output_is_noticed_and_only_ids_and_times_are_excused() {
    let mut reader = Reader::new("");
    assert_eq!(reader.transcript("$ echo one >&2\ntwo\n$ true\nthree\n"), "$ echo one >&2\none\n$ true\n");
    let excused = "$ echo 0123456789ab 2001-01-01 01:01:01\nba9876543210 2002-02-02 02:02:02\n";
    assert_eq!(reader.transcript(excused), excused);
    assert_eq!(reader.answer("echo ba9876543210 | cut -c1-4", ""), "0123\n");
}
