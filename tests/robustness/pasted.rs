//! Files from Windows editors, and text from chat programs and word processors.

use std::fs;

use serde_json::{Value, json};

use crate::scratch::{PLANLINT, Scratch};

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
    ("a.md", "# Set up\n\n```sh\napt-get install \\\n  -y df jq\n```\n\n```console\n$ tail -f é.log\n```\n"),
    ("a.rst", "Set up\n======\n\n.. code-block:: bash\n\n   apt-get install \\\n     -y df jq\n   tail -f é.log\n"),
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
    scratch.write(&format!("work/{name}"), bytes);
    let ran = scratch.run(&[PLANLINT, "--format", "json", name], "");
    ran.reports().pop().unwrap_or_else(|| panic!("no report: {}", ran.summary()))
}

fn report_and_repair(scratch: &Scratch, name: &str, bytes: impl AsRef<[u8]>) -> (Value, Vec<u8>) {
    let report = report(scratch, name, bytes);
    scratch.run(&[PLANLINT, "--fix", name], "");
    (report, fs::read(scratch.path("work").join(name)).unwrap())
}

#[test]
fn a_windows_file_gets_the_same_report_and_keeps_its_form() {
    let scratch = Scratch::new();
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
    let report = report(&Scratch::new(), "a.sh", b"ls\r\necho \x93hi\x94\r\n");
    assert!(report["error"].as_str().unwrap().contains("line 2, column 6"), "{report}");
}

/// Whether the report's error, or one of its findings, names the first character of `text` that is not plain.
fn names_the_character(report: &Value, text: &str) -> bool {
    let odd = text.chars().find(|character| !character.is_ascii() || *character == '\r').unwrap();
    format!("{}{}", report["error"], report["findings"]).contains(&format!("U+{:04X}", u32::from(odd)))
}

#[test]
fn a_pasted_character_in_a_command_is_named_and_put_right() {
    let scratch = Scratch::new();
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
        ("ls \\\r\n -l", "ls \\\n -l"),
    ] {
        let report = report(&scratch, "a.json", json!([pasted]).to_string());
        let is_put_right = report["verdict"] == "rewrite" && report["commands"] == json!([meant]);
        assert!(names_the_character(&report, pasted), "{pasted:?}: {report}");
        assert!(is_put_right || report["verdict"] == "deny", "{pasted:?}: {report}");
    }
}

#[test]
fn a_pasted_character_hides_no_harm() {
    let scratch = Scratch::new();
    for pasted in
        ["rm\u{a0}-rf\u{a0}/usr", "rm –rf /usr", "rm -rf “/usr”", "r\u{200b}m -rf /usr", "bash -c ‘rm -rf /usr’"]
    {
        assert_eq!(report(&scratch, "a.json", json!([pasted]).to_string())["verdict"], "deny", "{pasted:?}");
    }
}

#[test]
fn typography_inside_quotes_and_comments_is_left_alone() {
    let scratch = Scratch::new();
    for text in ["echo '“a” – b'", "echo \"it’s\u{a0}here\"", "ls # “a” – b", "cat <<END\n“a” –b\nEND"]
    {
        let report = report(&scratch, "a.json", json!([text]).to_string());
        assert!(report["findings"] == json!([]) && report["commands"] == json!([text]), "{report}");
    }
}

#[test]
fn a_pasted_character_in_a_file_s_own_syntax_is_named_or_changes_nothing() {
    let scratch = Scratch::new();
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
