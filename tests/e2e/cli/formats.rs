use serde_json::{Value, json};

use super::*;

#[test]
fn pretty_underlines_the_word_through_escapes_and_shows_the_repair() {
    let project = Scratch::with(&[("a.json", r#"["echo \"\u00e9\" && apt-get install -y htop df"]"#)]);
    let out = project.run("a.json").out;
    let lines: Vec<&str> = out.lines().collect();
    let source = lines.iter().position(|line| line.starts_with(" 1 │")).unwrap();
    let marked = lines[source].chars().zip(lines[source + 1].chars()).filter(|(_, mark)| *mark == '─');
    assert_eq!(marked.map(|(letter, _)| letter).collect::<String>(), "df");
    assert!(out.contains("[a.json:1:46]") && out.contains("fix: echo \"é\" && apt-get install -y htop\n"), "{out}");
    assert!(project.pipe("", REPAIRABLE).out.contains("env/bin/pip install flask"));
}

#[test]
fn pretty_stays_short_on_a_huge_line_with_thousands_of_findings() {
    let plan = json!(vec!["apt-get install -y htop df"; 2000]).to_string();
    let out = Scratch::with(&[]).pipe("", plan).out;
    assert!(out.contains("and 1900 more findings") && out.contains("Checked 2000 commands"));
    assert!(out.lines().count() < 1200 && out.lines().all(|line| line.len() < 600));
}

#[test]
fn unreadable_input_is_shown_at_its_place() {
    let project = Scratch::with(&[("a.json", "[\n \"ls\" \"pwd\"]")]);
    assert!(project.run("a.json").err.contains("[a.json:2:7]"));
    assert!(project.run("a.json --format concise").err.starts_with("a.json:2:7: error[invalid-input]: "));
    assert!(project.run("a.json --format github").out.starts_with("::error file=a.json,line=2,col=7,"));
    let run = &project.run("a.json --format sarif").json()["runs"][0];
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"], 2);
}

#[test]
fn concise_and_github_give_a_line_for_each_finding() {
    let project = Scratch::with(&[("a,b:%.plan.json", "[\n\"apt-get install -y htop df\"]")]);
    let out = project.run("--format concise .").out;
    assert!(out.starts_with("a,b:%.plan.json:2:26: error[") && out.ends_with(" [fixable]\n"), "{out}");
    let out = project.run("--format github .").out;
    assert!(out.starts_with("::error file=a%2Cb%3A%25.plan.json,line=2,endLine=2,col=26,endColumn=28,title="), "{out}");
    assert_eq!(out.lines().count(), 1);
}

#[test]
fn no_format_lets_a_plan_or_its_name_act() {
    let hostile = "\u{1b}[2J\u{9b}\u{202e}\r::notice::a\n::notice::b ##[error]c";
    let plan = json!([format!("rm -rf '/srv/{hostile}'"), format!("apt-get install -y df; echo '{hostile}'")]);
    let project = Scratch::with(&[
        (&format!("::notice::{hostile}.json"), &plan.to_string()),
        ("b.sh", &format!("rm -rf '/srv/{hostile}'\n")),
        ("c.plan.json", &format!("{{\"plan\": {hostile}")),
    ]);
    for format in ["pretty", "concise", "json", "sarif", "github", "feedback"] {
        let run = project.run(&format!("--format {format} ."));
        let text = run.out + &run.err;
        assert!(text.contains("notice"), "{format} shows the text");
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']) && !text.contains("##["), "{format}: {text}");
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::notice")), "{format}: {text}");
    }
}

fn apply(text: &str, mut replacements: Vec<&Value>) -> String {
    let offset = |region: &Value, line: &str, column: &str| {
        let lines = text.split_inclusive('\n').take(region[line].as_u64().unwrap() as usize - 1);
        lines.map(|line| line.chars().count()).sum::<usize>() + region[column].as_u64().unwrap() as usize - 1
    };
    let range = |replacement: &Value| {
        let region = &replacement["deletedRegion"];
        offset(region, "startLine", "startColumn")..offset(region, "endLine", "endColumn")
    };
    replacements.sort_by_key(|replacement| (range(replacement).start, range(replacement).end));
    let mut letters: Vec<char> = text.chars().collect();
    for replacement in replacements.into_iter().rev() {
        letters.splice(range(replacement), replacement["insertedContent"]["text"].as_str().unwrap().chars());
    }
    letters.into_iter().collect()
}

#[test]
fn sarif_fixes_stand_alone_and_add_up_to_what_fix_writes() {
    let plan = REPAIRABLE.replace("  \"pip", "  \"echo é && apt-get install -y htop df\",\n  \"pip");
    let project = Scratch::with(&[("my own.plan.json", &plan)]);
    let log = project.run("--format sarif .").json();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let changes: Vec<_> = results.iter().filter_map(|result| result.pointer("/fixes/0/artifactChanges/0")).collect();
    assert_eq!(changes.len(), 2);
    assert_eq!(changes[0]["artifactLocation"]["uri"], "my%20own.plan.json");
    let fixes: Vec<Vec<_>> =
        changes.iter().map(|change| change["replacements"].as_array().unwrap().iter().collect()).collect();
    for fix in &fixes {
        let alone = apply(&plan, fix.clone());
        assert_ne!(alone.contains("htop df"), alone.contains("activate"), "{alone}");
        assert_ne!(alone.contains("env/bin/pip"), alone.contains("activate"), "{alone}");
    }
    project.run("--fix .");
    assert_eq!(apply(&plan, fixes.concat()), project.read("my own.plan.json"));
}

#[test]
fn feedback_says_what_to_send_and_its_examples_pass() {
    let project = Scratch::with(&[]);
    for broken in [REPAIRABLE, r#"{"action_plan": ["ls"]}"#, "[\"ls\""] {
        let feedback = project.pipe("--format feedback", broken).out;
        let example = feedback.lines().last().unwrap();
        assert_eq!(project.pipe("--format json", example).json()["verdict"], "allow", "{feedback}");
        assert_eq!(example.contains("blocked_by_policy"), broken.contains("action_plan"));
    }
}

#[test]
fn the_prompt_follows_the_settings_and_its_example_meets_the_contract() {
    let project = Scratch::with(&[]);
    let prompt = project.run("prompt --target alpine").out;
    assert!(prompt.contains("new shell") && prompt.contains("alpine"));
    assert!(!project.run("prompt --executor persistent").out.contains("new shell"));
    let example = prompt.lines().find(|line| line.starts_with('{')).unwrap();
    assert_eq!(project.pipe("--require-contract --fail-on warning", example).code(), 0);
}
