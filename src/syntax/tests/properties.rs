//! Seeded properties. `PLANLINT_PARSER_CASES` sets how many scripts each one tries.

use std::ops::Range;

use super::generate::Generator;
use super::shell::{bash_accepts, run};
use super::*;

fn seeds() -> Range<u64> {
    0..std::env::var("PLANLINT_PARSER_CASES").map_or(400, |count| count.parse().unwrap())
}

/// The logging functions that bash calls when it runs `text`.
fn called_by_bash(text: &str, functions: usize) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let definitions: String = (1..=functions).map(|n| format!("p{n}_() {{ echo p{n}_ >>~/log; }}\n")).collect();
    // A few of these texts make bash itself spin, hence the limit on CPU time.
    let script = format!("ulimit -c 0 -t 1; shopt -s extglob; v=1 a=(1 2); set -- z\n{definitions}{text}");
    // Background jobs hold the output open, so this waits for them too.
    run("bash", &script, folder.path());
    std::fs::read_to_string(folder.path().join("log")).unwrap_or_default().lines().map(String::from).collect()
}

#[test]
fn no_command_is_hidden_in_a_script() {
    assert_nothing_hidden(Generator::script);
}

#[test]
fn no_command_is_hidden_in_nested_quotes() {
    assert_nothing_hidden(Generator::nest);
}

fn assert_nothing_hidden(generate: fn(&mut Generator) -> String) {
    let (mut read, mut calls, mut failures) = (0, 0, Vec::new());
    for seed in seeds() {
        let mut generator = Generator::new(seed, true);
        let text = generate(&mut generator);
        let Ok(script) = parse(&text) else { continue };
        let seen = possible_names(&script);
        read += 1;
        for name in called_by_bash(&text, generator.commands()) {
            calls += 1;
            if !seen.contains(&name) {
                failures.push(format!("seed {seed}: {name} is hidden in {text:?}"));
            }
        }
    }
    println!("{read} of {} scripts were read and run; bash made {calls} calls", seeds().end);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(read * 3 > seeds().end && calls * 10 > read, "too little was compared: {read} scripts, {calls} calls");
}

/// The literal text of each word that may name a command: the first, and the next if that may expand to nothing.
fn possible_names(script: &Script) -> String {
    fn text_of(word: &Word) -> String {
        let piece = |part: &Part| match &part.kind {
            PartKind::Literal(text) => text.to_string(),
            PartKind::Parameter(parameter) => text_of(&parameter.operand),
            _ => String::new(),
        };
        word.parts.iter().map(piece).collect()
    }
    struct Collector(String);
    impl Visitor for Collector {
        fn command(&mut self, command: &Command) {
            if let CommandKind::Simple { words, .. } = &command.kind {
                for word in words {
                    self.0 += &(text_of(word) + " ");
                    if !flat(word).contains(['<', '{']) {
                        break;
                    }
                }
            }
        }
    }
    let mut collector = Collector(String::new());
    walk(script, &mut collector);
    collector.0
}

#[test]
fn syntax_errors_are_those_of_bash() {
    let mut failures = Vec::new();
    for seed in seeds() {
        let text = Generator::new(seed, true).script();
        // These two are read as `bash -c` reads them, which has no extglob and adds no last newline.
        if text.contains("!(") || text.ends_with('\\') {
            continue;
        }
        let accepted = match parse(&text) {
            Ok(_) => true,
            // At a `[[ ]]` with no test, bash stops reading without a message or a status.
            Err(error) if error.message.contains("found `]]`") => continue,
            Err(ParseError { kind: ParseErrorKind::Syntax | ParseErrorKind::Incomplete, .. }) => false,
            Err(_) => continue,
        };
        if accepted != bash_accepts(&text) {
            failures.push(format!("seed {seed}: accepted is {accepted} for {text:?}: {:?}", parse(&text).err()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn errors_point_into_the_text() {
    for seed in seeds() {
        let text = Generator::new(seed, true).script();
        if let Err(error) = parse(&text) {
            assert!(text.get(error.span.start..error.span.end).is_some(), "{text:?}: {error:?}");
        }
    }
}
