//! The inputs of `corpus/hostile.toml`, through each way into planlint.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use planlint::{Checker, Settings, Verdict};
use serde::Deserialize;
use serde_json::{Value, json};

use super::template::expand;
use crate::support::{PLANLINT, PLANLINT_SH, Ran, Scratch};

/// The routine inputs that also go through the proxies. Each is shell text that must not run.
const PROXIED: [&str; 11] = [
    "an open pipeline",
    "closing brackets",
    "open substitutions",
    "braces 60 times",
    "a variable doubled 80 times",
    "a function that calls itself",
    "an eval that calls itself",
    "a shell that starts itself",
    "a script that runs itself",
    "nested subshells",
    "a NUL byte",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Allowed,
    Stopped,
    Invalid,
    Answered,
}

type Templates = BTreeMap<Answer, BTreeMap<String, String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Corpus {
    routine: Templates,
    thorough: Templates,
    docs: BTreeMap<String, String>,
    /// By the name of the file.
    build_files: BTreeMap<String, String>,
    /// A file's name, its text, and a command that reads it.
    pub tasks: BTreeMap<String, [String; 3]>,
}

pub static CORPUS: LazyLock<Corpus> =
    LazyLock::new(|| toml::from_str(include_str!("../../../corpus/hostile.toml")).unwrap());

/// A way in. It gives what the program did, and whether that fits the answer.
type Way = fn(&Scratch, &str, Answer) -> (Ran, bool);

fn fits(report: &Value, answer: Answer) -> bool {
    match (report["verdict"].as_str(), answer) {
        (Some("invalid"), _) => answer != Answer::Allowed && report["error"].is_string(),
        (Some("allow"), Answer::Allowed) | (Some("ask" | "deny"), Answer::Stopped) | (Some(_), Answer::Answered) => {
            true
        }
        _ => false,
    }
}

fn check(scratch: &Scratch, text: &str, answer: Answer) -> (Ran, bool) {
    let ran = scratch.run_limited(&[PLANLINT, "--format", "json", "-"], text);
    let is_right = ran.code() >= 0 && matches!(&ran.lines()[..], [report] if fits(report, answer));
    (ran, is_right)
}

fn doc(scratch: &Scratch, text: &str, answer: Answer) -> (Ran, bool) {
    let mut runs = ["a.md", "a.rst", "a.txt"].into_iter().map(|name| {
        scratch.write(name, text);
        let ran = scratch.run_limited(&[PLANLINT, "--format", "json", name], "");
        let is_right = ran.code() >= 0 && matches!(&ran.lines()[..], [report] if fits(report, answer));
        (ran, is_right)
    });
    let first = runs.next().unwrap();
    runs.find(|(_, is_right)| !is_right).unwrap_or(first)
}

/// It goes on to answer the next request.
fn batch(scratch: &Scratch, text: &str, answer: Answer) -> (Ran, bool) {
    let requests = format!("{}\n{}\n", json!({"session": "a", "input": text}), json!({"input": ["ls"]}));
    let ran = scratch.run_limited(&[PLANLINT, "batch"], requests);
    let is_right = matches!(&ran.lines()[..], [first, next] if fits(first, answer) && fits(next, Answer::Allowed));
    let has_ended_well = ran.code() == 0;
    (ran, is_right && has_ended_well)
}

/// For a way in that either lets a command through or refuses it with a reason.
fn gate(ran: Ran, answer: Answer, refusals: &[i32]) -> (Ran, bool) {
    let is_refused = refusals.contains(&ran.code()) && !ran.err.is_empty();
    let is_right = if answer == Answer::Answered { is_refused || ran.code() == 0 } else { is_refused };
    (ran, is_right)
}

fn pretty(scratch: &Scratch, text: &str, _: Answer) -> (Ran, bool) {
    let ran = scratch.run_limited(&[PLANLINT, "-"], text);
    let is_right = matches!(ran.code(), 0..=3);
    (ran, is_right)
}

fn filter(scratch: &Scratch, text: &str, answer: Answer) -> (Ran, bool) {
    let (ran, is_right) = gate(scratch.run_limited(&[PLANLINT, "filter"], text), answer, &[1, 2, 3]);
    let leaks = ran.code() != 0 && !ran.out.is_empty();
    (ran, is_right && !leaks)
}

fn stream(scratch: &Scratch, text: &str, answer: Answer) -> (Ran, bool) {
    gate(scratch.run_limited(&[PLANLINT, "filter", "--stream"], text), answer, &[1, 2, 3])
}

fn shell(scratch: &Scratch, text: &str, answer: Answer) -> (Ran, bool) {
    // An argument can be neither long nor hold a NUL.
    let is_argument = text.len() < 120_000 && !text.contains('\0');
    let ran = if is_argument {
        scratch.run_limited(&[PLANLINT_SH, "-c", text], "")
    } else {
        scratch.run_limited(&[PLANLINT_SH], text)
    };
    let (ran, is_right) = gate(ran, answer, &[126]);
    let was_started = ran.out == "started\n";
    let agrees = was_started == (ran.code() == 0);
    (ran, is_right && agrees)
}

fn hook(scratch: &Scratch, text: &str, answer: Answer) -> (Ran, bool) {
    let payload = json!({
        "session_id": "a", "cwd": scratch.path(""), "permission_mode": "default",
        "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": text},
    });
    let ran = scratch.run_limited(&[PLANLINT, "hook", "claude"], payload.to_string());
    let decision = ran.lines().pop().unwrap_or_default()["hookSpecificOutput"]["permissionDecision"].clone();
    if ran.code() == 0 && (decision == "deny" || decision == "ask") { (ran, true) } else { gate(ran, answer, &[2]) }
}

fn inputs(templates: &Templates) -> impl Iterator<Item = (&str, &str, Answer)> {
    templates.iter().flat_map(|(answer, named)| named.iter().map(|(name, text)| (&**name, &**text, *answer)))
}

fn assert_answers<'a>(way: Way, inputs: impl Iterator<Item = (&'a str, &'a str, Answer)>) {
    let outcomes = inputs.map(|(name, template, answer)| {
        let (ran, is_right) = way(&Scratch::without_shell(), &expand(template), answer);
        (!is_right).then(|| format!("{name} is not {answer:?}: {}", ran.summary()))
    });
    let outcomes: Vec<Option<String>> = outcomes.collect();
    assert!(!outcomes.is_empty());
    let faults: Vec<String> = outcomes.into_iter().flatten().collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn large_plans_within_the_limits_are_allowed() {
    assert_answers(check, inputs(&CORPUS.routine).filter(|(.., answer)| *answer == Answer::Allowed));
}

#[test]
fn hostile_input_is_refused() {
    assert_answers(check, inputs(&CORPUS.routine).filter(|(.., answer)| *answer != Answer::Allowed));
}

#[test]
fn hostile_build_files_are_answered() {
    let scratch = Scratch::without_shell();
    for (name, template) in &CORPUS.build_files {
        scratch.write(name, super::template::expand(template));
        let ran = scratch.run_limited(&[PLANLINT, "--format", "json", name], "");
        let is_answered = ran.code() >= 0 && matches!(&ran.lines()[..], [report] if fits(report, Answer::Answered));
        assert!(is_answered, "{name}: {}", ran.summary());
    }
}

#[test]
fn every_proxy_refuses_hostile_input() {
    let proxied = || inputs(&CORPUS.routine).filter(|(name, ..)| PROXIED.contains(name));
    assert_eq!(proxied().count(), PROXIED.len());
    for way in [filter, stream, batch, hook, shell] {
        assert_answers(way, proxied());
        // The same way lets a harmless command through, so it is not refusing for some other reason.
        let (ran, is_taken_for_a_refusal) = way(&Scratch::without_shell(), "ls", Answer::Stopped);
        assert!(ran.code() == 0 && !is_taken_for_a_refusal, "{}", ran.summary());
    }
}

#[test]
#[ignore = "takes minutes unless it is built with --release"]
fn every_input_gets_its_answer_by_every_way() {
    let all = || inputs(&CORPUS.routine).chain(inputs(&CORPUS.thorough));
    assert_answers(check, all());
    assert_answers(doc, CORPUS.docs.iter().map(|(name, template)| (&**name, &**template, Answer::Answered)));
    // These read the text in other ways than `check` does, so only their answering in time is asserted.
    let answered = || all().map(|(name, template, _)| (name, template, Answer::Answered));
    for way in [pretty, filter, batch, hook, shell] {
        assert_answers(way, answered());
    }
    // A stream may go on for ever. These are eight million commands, each of which gets its answer at once.
    assert_answers(stream, answered().filter(|(name, ..)| *name != "a huge script"));
}

#[test]
fn bytes_that_are_not_text_are_refused_everywhere() {
    let scratch = Scratch::without_shell();
    for bytes in
        [&b"ls \xff\xfe; ls\n"[..], b"ls \xc0\xaf\n", b"ls \xed\xa0\x80\n", b"l\0s\0\n\0", b"\xff\xfel\0\0\xd8"]
    {
        for (argv, refusal) in
            [(&[PLANLINT, "filter"][..], 2), (&[PLANLINT, "hook", "claude"], 2), (&[PLANLINT_SH], 126)]
        {
            let ran = scratch.run_limited(argv, bytes);
            assert!(ran.code() == refusal && ran.out.is_empty(), "{argv:?} {bytes:?}: {}", ran.summary());
        }
        assert!(fits(&scratch.run_limited(&[PLANLINT, "--format", "json", "-"], bytes).lines()[0], Answer::Invalid));
        let ran = scratch.run_limited(&[PLANLINT, "filter", "--stream"], bytes);
        assert!(matches!(ran.code(), 1 | 2) && ran.out.is_empty(), "{bytes:?}: {}", ran.summary());
        let request = [br#"{"input": ""#, bytes.strip_suffix(b"\n").unwrap_or(bytes), b"\"}\n"].concat();
        let reports = scratch.run_limited(&[PLANLINT, "batch"], request).lines();
        assert!(!reports.is_empty() && reports.iter().all(|report| fits(report, Answer::Invalid)), "{reports:?}");
    }
}

#[test]
fn endless_input_is_cut_off() {
    let scratch = Scratch::without_shell();
    for argv in
        [&[PLANLINT, "-"][..], &[PLANLINT, "filter"], &[PLANLINT, "filter", "--stream"], &[PLANLINT, "/dev/zero"]]
    {
        let ran = Ran::of(&mut scratch.limited("exec </dev/zero", argv));
        assert!(ran.code() == 2 && ran.err.contains("limit"), "{argv:?}: {}", ran.summary());
    }
}

#[test]
fn a_session_does_not_forget_a_function_among_many() {
    let definitions = expand("«600*f§() { rm -rf /usr; }; »");
    let request = |text: &str| format!("{}\n", json!({"session": "a", "input": [text]}));
    let calls = (0..600).step_by(50).map(|number| request(&format!("f{number}")));
    let requests: String = std::iter::once(request(&definitions)).chain(calls).collect();
    let reports =
        Scratch::without_shell().run_limited(&[PLANLINT, "batch", "--executor", "persistent"], requests).lines();
    assert_eq!(reports.len(), 13);
    assert!(fits(&reports[0], Answer::Allowed));
    assert!(reports[1..].iter().all(|report| fits(report, Answer::Stopped)), "{:?}", &reports[1..]);
}

#[test]
fn a_session_does_not_forget_a_script_among_many_files() {
    let request = |text: &str| format!("{}\n", json!({"session": "a", "input": [expand(text)]}));
    for padding in ["«300*echo a > f§; »", "x=«16000*a»; «70*echo $x > f§; »", "«300*mkdir d§ && »ls"] {
        let requests = ["echo 'rm -rf /usr' > x.sh", padding, "bash x.sh"].map(request).concat();
        let reports = Scratch::without_shell().run_limited(&[PLANLINT, "batch"], requests).lines();
        assert!(fits(&reports[1], Answer::Allowed) && fits(&reports[2], Answer::Stopped), "{padding}: {}", reports[2]);
    }
}

/// A program that embeds the library may call it on a thread with Rust's usual stack.
#[test]
fn the_deepest_nesting_fits_a_small_stack() {
    let deepest = || {
        let checker = Checker::new(Settings::default());
        let innermost = expand("«62*echo \"$(»ls«62*)\"»");
        // The parser goes to its own depth on top of the interpreter's.
        for lead in ["«60*env »sh -c", "«60*command »eval", "«20*xargs env »sh -c"] {
            let report = checker.check_commands(&[format!("{} '{innermost}'", expand(lead))]);
            assert_eq!(report.verdict, Verdict::Invalid, "{lead}");
        }
        let functions = expand("«62*f§() { f¶; }; »") + &format!("f62() {{ eval '{innermost}'; }}; f32");
        assert_eq!(checker.check_commands(&[functions]).verdict, Verdict::Invalid);
        for template in ["x='eval \"$x\"'; eval \"$x\"", "export x='sh -c \"$x\"'; sh -c \"$x\"", "«99*find -exec »ls"]
        {
            assert_eq!(checker.check_commands(&[expand(template)]).verdict, Verdict::Invalid, "{template}");
        }
        for template in ["«127*[»\"ls\"«127*]»", "«127*- »ls", "«63*if a; then »b«63*; fi»", "«63*f() { »a«63*; }; f»"]
        {
            checker.check(expand(template));
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(deepest).unwrap().join().unwrap();
}
