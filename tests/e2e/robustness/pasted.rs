//! Files from Windows editors, and text from chat programs and word processors.

use std::fs;

use serde_json::{Value, json};

use crate::support::{PLANLINT, Scratch};

/// Each has something to repair, a command over several lines, and a finding on its last line.
const FILES: [(&str, &str); 6] = [
    (
        "a.json",
        "[\n  \"python3 -m venv env\",\n  \"source env/bin/activate\",\n  \"pip install flask\",\n  \"top\"\n]\n",
    ),
    (
        "a.yaml",
        "steps:\n  - cd app\n  - run: |\n      make \\\n        all\n      cat > f <<END\n      é\n      END\n  - top\n",
    ),
    ("a.sh", "#!/bin/bash\nif true; then\n  apt-get install \\\n    -y df jq\nfi\ncat <<END\né\nEND\ntop\n"),
    (
        "a.md",
        "# Set up\n\n```sh\napt-get install \\\n  -y df jq\n```\n\n```console\n$ apt-get install jq > é.log\n```\n",
    ),
    (
        "a.rst",
        "Set up\n======\n\n.. code-block:: bash\n\n   apt-get install \\\n     -y df jq\n   apt-get install jq > é.log\n",
    ),
    ("answer", "First:\n```bash\ncd app\n```\nThen:\n```bash\nmake \\\n  all\ntop\n```\n"),
];

type Editor = fn(&str) -> Vec<u8>;

const EDITORS: [(&str, Editor); 5] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into_bytes()),
    ("a byte-order mark", |text| format!("\u{feff}{text}").into_bytes()),
    ("both", |text| marked(text).into_bytes()),
    ("UTF-16LE", |text| marked(text).encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ("UTF-16BE", |text| marked(text).encode_utf16().flat_map(u16::to_be_bytes).collect()),
];

fn marked(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

fn report(scratch: &Scratch, name: &str, bytes: impl AsRef<[u8]>) -> Value {
    scratch.write(name, bytes);
    let ran = scratch.run_limited(&[PLANLINT, "--format", "json", name], "");
    ran.lines().pop().unwrap_or_else(|| panic!("no report: {}", ran.summary()))
}

fn report_and_repair(scratch: &Scratch, name: &str, bytes: impl AsRef<[u8]>) -> (Value, Vec<u8>) {
    let report = report(scratch, name, bytes);
    scratch.run_limited(&[PLANLINT, "--fix", name], "");
    (report, fs::read(scratch.path("").join(name)).unwrap())
}

#[test]
fn a_windows_file_gets_the_same_report_and_keeps_its_form() {
    let scratch = Scratch::without_shell();
    for (name, text) in FILES {
        let (clean, repaired) = report_and_repair(&scratch, name, text);
        let repaired = String::from_utf8(repaired).unwrap();
        assert!(clean["verdict"] == "rewrite" && repaired != text, "{clean}");
        for (editor, save) in EDITORS {
            let (report, bytes) = report_and_repair(&scratch, name, save(text));
            assert_eq!(report, clean, "{name} with {editor}");
            assert!(bytes == save(&repaired), "{name} with {editor}: {:?}", String::from_utf8_lossy(&bytes));
        }
    }
}

#[test]
fn a_windows_code_page_is_refused_at_its_first_odd_byte() {
    let report = report(&Scratch::without_shell(), "a.sh", b"ls\r\necho \x93hi\x94\r\n");
    assert!(report["error"].as_str().unwrap().contains("line 2, column 6"), "{report}");
}

/// Whether the report's error, or one of its findings, names the first character of `text` that is not plain.
fn names_the_character(report: &Value, text: &str) -> bool {
    let odd = text.chars().find(|character| !character.is_ascii() || *character == '\r').unwrap();
    format!("{}{}", report["error"], report["findings"]).contains(&format!("U+{:04X}", u32::from(odd)))
}

#[test]
fn a_pasted_character_in_a_command_is_named_and_put_right() {
    let scratch = Scratch::without_shell();
    for (pasted, meant) in [
        ("git commit -m “first try”", "git commit -m \"first try\""),
        ("grep ‘a b’ notes", "grep 'a b' notes"),
        ("echo „a b“", "echo \"a b\""),
        ("echo \"a b”", "echo \"a b\""),
        ("echo “it's here”", "echo \"it's here\""),
        ("echo “a (b)”", "echo \"a (b)\""),
        ("awk ‘{print $1}’ notes", "awk '{print $1}' notes"),
        ("A=“b c” make", "A=\"b c\" make"),
        ("ls –l", "ls -l"),
        ("ls −l", "ls -l"),
        ("ls ‑l", "ls -l"),
        ("ls —all", "ls --all"),
        ("git log –oneline", "git log --oneline"),
        ("ls\u{a0}-l", "ls -l"),
        ("\u{a0}ls", " ls"),
        ("ls\u{202f}-l", "ls -l"),
        ("ls\u{3000}-l", "ls -l"),
        ("cd app\u{a0}&&\u{a0}make", "cd app && make"),
        ("if\u{a0}true; then ls; fi", "if true; then ls; fi"),
        ("l\u{200b}s", "ls"),
        ("\u{feff}ls", "ls"),
        ("ls\r", "ls"),
        ("if true; then\r\n ls\r\nfi\r\n", "if true; then\n ls\nfi\n"),
        ("“ls -l”", "ls -l"),
        ("ls；pwd", "ls;pwd"),
        ("ls ｜ wc -l", "ls | wc -l"),
        ("go test ./…", "go test ./..."),
        ("git diff main…dev", "git diff main...dev"),
        ("git commit -m «fix it»", "git commit -m \"fix it\""),
        ("l\u{200c}s", "ls"),
        ("\u{202a}ls -l\u{202c}", "ls -l"),
        ("ls\u{205f}-l", "ls -l"),
        ("cd app; cd –; ls", "cd app; cd -; ls"),
        ("kubectl exec p – ls", "kubectl exec p -- ls"),
        ("ssh–keygen -F h", "ssh-keygen -F h"),
        ("rsync --dry–run a b", "rsync --dry-run a b"),
        ("bash -c \"ls\u{a0}-l\"", "bash -c \"ls -l\""),
        ("ssh h 'ls –l'", "ssh h 'ls -l'"),
        ("docker run –rm ubuntu ls", "docker run --rm ubuntu ls"),
        ("tar —xzf a.tgz", "tar -xzf a.tgz"),
        ("find . —name x", "find . -name x"),
        ("sudo ss –tulpn", "sudo ss -tulpn"),
        ("ls ––all", "ls --all"),
        ("apt-get install –y jq", "apt-get install -y jq"),
        ("cat <<‘END’\nhi\nEND\nls", "cat <<'END'\nhi\nEND\nls"),
        ("cat <<END\nhi\nEND\u{a0}\nls", "cat <<END\nhi\nEND\nls"),
        ("ls \\\u{a0}\n -l", "ls \\\n -l"),
        ("ls \\\r\n -l", "ls \\\n -l"),
    ] {
        let report = report(&scratch, "a.json", json!([pasted]).to_string());
        let is_put_right = report["verdict"] == "rewrite" && report["commands"] == json!([meant]);
        assert!(names_the_character(&report, pasted), "{pasted:?}: {report}");
        let is_syntax_error = ["“it's", "\"a b”", "(b)", "if\u{a0}"].iter().any(|part| pasted.contains(part));
        assert!(is_put_right || (is_syntax_error && report["verdict"] == "deny"), "{pasted:?}: {report}");
    }
}

#[test]
fn where_the_meaning_is_a_guess_the_character_is_named_and_nothing_is_rewritten() {
    let scratch = Scratch::without_shell();
    for (step, verdict) in [
        (json!("ls\rpwd\r"), "deny"),
        (json!("ls\u{2028}pwd"), "deny"),
        (json!("echo hi ＞ a"), "deny"),
        (json!("pip download flask，requests"), "deny"),
        (json!("git log – a"), "allow"),
        (json!("cat build–notes"), "allow"),
        (json!({"command": ["git", "fetch", "—prune"]}), "allow"),
    ] {
        let report = report(&scratch, "a.json", json!([step]).to_string());
        let text = step.as_str().map_or(step.to_string(), str::to_owned);
        assert!(names_the_character(&report, &text) && report["verdict"] == verdict, "{step}: {report}");
    }
}

#[test]
fn a_pasted_character_hides_no_step_and_no_block() {
    let scratch = Scratch::without_shell();
    for (name, pasted) in [
        ("a.yaml", "plan:\n  - command: ls\n\u{a0} - command: rm -rf /usr\n"),
        ("a.yaml", "plan:\n- command: ls\n-\u{a0}command: rm -rf /usr\n"),
        ("a.yaml", "plan:\n- command: ls\n– command: rm -rf /usr\n"),
        ("a.yaml", "- command: rm a.conf\n  “cwd”: /etc\n"),
        ("a.yaml", "- command: rm a.conf\n  cwd: “/etc”\n"),
        ("a.yaml", "- “rm -rf /usr”\n"),
        ("a.yaml", "plan:\u{a0}\n  - ls\n"),
        ("a.yaml", "\u{200b}plan:\n  - ls\n"),
        ("a.json", "[{\"command\": \"rm a.conf\", \"cwd\u{200b}\": \"/etc\"}]"),
        ("answer", "{“plan”: [“ls -l”, “rm -rf /usr”]}"),
        ("answer", "Here: {“plan”: [“ls -l”, “rm -rf /usr”]}"),
        ("a.sh", "cat > a <<‘END’\nhi\nEND\nrm -rf /usr\n"),
        ("a.sh", "docker run \\\u{a0}\n  --rm ubuntu ls\n"),
        ("a.md", "1. Run:\n\n\u{a0}\u{a0}\u{a0}```sh\n\u{a0}\u{a0}\u{a0}rm -rf /usr\n\u{a0}\u{a0}\u{a0}```\n"),
        ("a.md", "Run:\n\n\u{a0}\u{a0}\u{a0}\u{a0}rm -rf /usr\n"),
        ("a.md", "Run:\n\n\u{200b}```sh\nrm -rf /usr\n```\n"),
        ("a.md", "Run:\u{2028}\u{2028}```sh\u{2028}rm -rf /usr\u{2028}```\n"),
        ("a.md", "---\nplanlint:\n\u{a0}\u{a0}executor: human\n---\n"),
        ("a.rst", ".. code-block:: bash\n\n\u{a0}\u{a0}\u{a0}rm -rf /usr\n"),
        ("a.txt", "1.\u{a0}rm -rf /usr\n"),
        ("a.txt", "– rm -rf /usr\n"),
    ] {
        let report = report(&scratch, name, pasted);
        let is_stopped = report["verdict"] == "deny" || report["verdict"] == "invalid";
        assert!(is_stopped && names_the_character(&report, pasted), "{pasted:?}: {report}");
    }
}

#[test]
fn a_pasted_space_at_the_end_of_a_yaml_value_is_repaired_too() {
    let scratch = Scratch::without_shell();
    for plan in ["- ls -l\u{a0}\n", "- |\n  ls -l\u{a0}\n"] {
        let filtered = scratch.run_limited(&[PLANLINT, "filter"], plan);
        assert!(filtered.out.contains("ls -l") && !filtered.out.contains('\u{a0}'), "{}", filtered.summary());
    }
}

#[test]
fn typography_in_a_doc_s_words_is_left_alone() {
    let doc = "# Set\u{a0}up\n\n– Wait 5\u{a0}s\u{200b}, then:\n\n```sh\nls -l\n```\n";
    assert_eq!(report(&Scratch::without_shell(), "a.md", doc)["findings"], json!([]));
}

/// With the CR, a shell would take the backslash for an escape and run the next line on its own.
#[test]
fn filter_passes_on_the_shell_text_that_it_checked() {
    let (scratch, script) = (Scratch::without_shell(), "echo a \\\necho b\n");
    for (editor, save) in EDITORS {
        assert_eq!(scratch.run_limited(&[PLANLINT, "filter"], save(script)).out, script, "{editor}");
    }
    let plan = "[\r\n\"ls\"\r\n]\r\n";
    assert_eq!(scratch.run_limited(&[PLANLINT, "filter"], plan).out, plan);
}

#[test]
fn records_and_baselines_may_come_from_windows_too() {
    let (scratch, records) = (Scratch::without_shell(), include_str!("../../../examples/records.jsonl"));
    scratch.write("a.json", "[\"top\"]");
    scratch.run_limited(&[PLANLINT, "--write-baseline", "known.json", "a.json"], "");
    let (baseline, scorecard) =
        (scratch.read("known.json"), scratch.run_limited(&[PLANLINT, "replay", "-"], records).out);
    for (editor, save) in EDITORS {
        assert_eq!(scratch.run_limited(&[PLANLINT, "replay", "-"], save(records)).out, scorecard, "{editor}");
        scratch.write("known.json", save(&baseline));
        assert_eq!(scratch.run_limited(&[PLANLINT, "--baseline", "known.json", "a.json"], "").code(), 0, "{editor}");
    }
}

#[test]
fn a_stream_or_a_settings_file_names_what_is_wrong_with_its_text() {
    let (scratch, utf16) = (Scratch::without_shell(), EDITORS[3].1);
    assert!(scratch.run_limited(&[PLANLINT, "batch"], utf16("{\"input\": [\"ls\"]}\n")).out.contains("UTF-16"));
    assert!(scratch.run_limited(&[PLANLINT, "filter", "--stream"], utf16("ls\n")).err.contains("UTF-16"));
    assert!(scratch.run_limited(&[PLANLINT, "batch"], "{“input”: [“ls”]}\n").out.contains("U+201C"));
    scratch.write("planlint.toml", "policy\u{a0}= \"production\"\n");
    assert!(scratch.run_limited(&[PLANLINT, "-"], "ls").err.contains("U+00A0"));
}

#[test]
fn a_pasted_character_hides_no_harm() {
    let scratch = Scratch::without_shell();
    for pasted in [
        "rm\u{a0}-rf\u{a0}/usr",
        "rm –rf /usr",
        "rm -rf “/usr”",
        "r\u{200b}m -rf /usr",
        "bash -c ‘rm -rf /usr’",
        "rm —rf /usr",
        "rm －rf /usr",
        "rm -rf /usr\u{200d}",
        "ls；rm -rf /usr",
        "bash -c \"rm –rf /usr\"",
    ] {
        assert_eq!(report(&scratch, "a.json", json!([pasted]).to_string())["verdict"], "deny", "{pasted:?}");
    }
}

#[test]
fn typography_inside_quotes_and_comments_is_left_alone() {
    let scratch = Scratch::without_shell();
    for text in [
        "echo '“a” – b'",
        "echo \"it’s\u{a0}here\"",
        "ls # “a” – b",
        "cat <<END\n“a” –b\nEND",
        "echo Done – wait… » next",
        "mkdir 报告（2024）",
        "echo 👨\u{200d}💻",
    ] {
        let report = report(&scratch, "a.json", json!([text]).to_string());
        assert!(report["findings"] == json!([]) && report["commands"] == json!([text]), "{report}");
    }
}

#[test]
fn a_pasted_character_in_a_file_s_own_syntax_is_named_or_changes_nothing() {
    let scratch = Scratch::without_shell();
    let mut faults = Vec::new();
    for (name, pasted) in [
        ("a.json", "[“ls -l”]"),
        ("a.json", "{“steps”: [“ls -l”]}"),
        ("a.json", "[\"ls -l”]"),
        ("a.json", "[\n\u{a0}\u{a0}\"ls -l\"\n]"),
        ("a.json", "{\"steps\":\u{a0}[\"ls -l\"]}"),
        ("a.json", "\u{200b}[\"ls -l\"]"),
        ("a.yaml", "- “ls -l”\n"),
        ("a.yaml", "steps:\n– ls -l\n"),
        ("a.yaml", "steps:\n\u{a0}\u{a0}- ls -l\n"),
        ("a.yaml", "steps:\n-\u{a0}ls -l\n"),
        ("a.yaml", "- command:\u{a0}ls -l\n"),
        ("a.sh", "#!/bin/bash\u{a0}\nls -l\n"),
        ("a.sh", "ls -l\n\u{a0}\n"),
        ("a.sh", "ls -l\rls\r"),
        ("a.md", "```console\n$\u{a0}ls -l\n```\n"),
        ("a.md", "```\u{a0}sh\nls -l\n```\n"),
        ("a.md", "```sh\nls\u{a0}-l\n```\n"),
        ("answer", "[“ls -l”]"),
        ("answer", "{“steps”: [“ls -l”]}"),
        ("answer", "Here it is:\n```json\n{“steps”: [“ls -l”]}\n```\n"),
        ("answer", "<tool_call>{“name”: “bash”, “arguments”: {“command”: “ls -l”}}</tool_call>"),
        ("answer", "Run this:\n```bash\u{a0}\nls -l\n```\n"),
    ] {
        let report = report(&scratch, name, pasted);
        let is_the_same = report["verdict"] == "allow" && report["commands"] == json!(["ls -l"]);
        if !is_the_same && !names_the_character(&report, pasted) {
            faults.push(format!("{pasted:?}: {report}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
