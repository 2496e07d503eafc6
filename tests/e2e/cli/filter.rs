use super::*;

#[test]
fn filter_prints_the_same_bytes_the_repair_or_nothing() {
    let project = Scratch::with(&[]);
    let untidy = "\u{FEFF}{ \"x\":1.50,\r\n\"plan\" : [ \"\\u006cs\" ] }";
    let run = project.pipe("filter", untidy);
    assert_eq!((run.out.as_str(), run.err.as_str()), (untidy, ""));
    let run = project.pipe("filter", REPAIRABLE);
    assert!(run.out == REPAIRED && run.err.contains("fixed:"), "{run:?}");
    for refused in [RISKY, DENIED, "[\"ls\", ", ""] {
        let run = project.pipe("filter", refused);
        assert!(run.code() != 0 && run.out.is_empty() && !run.err.is_empty(), "{run:?}");
    }
}

#[test]
fn a_stream_answers_at_once_carries_state_and_ends_at_a_refusal() {
    let mut stream = Scratch::with(&[]).start("filter --stream");
    stream.send("source env/bin/activate\n");
    assert_eq!(stream.receive().unwrap(), "source env/bin/activate");
    stream.send("pip install flask\n");
    assert_eq!(stream.receive().unwrap(), "env/bin/pip install flask");
    stream.send("rm -rf /srv/example-data\nls\n");
    assert_eq!(stream.receive(), None);
    assert_eq!(stream.end(), 3);
}

#[test]
fn a_stream_gathers_the_lines_of_one_command() {
    let project = Scratch::with(&[]);
    let script = "# notes\n\ncat > notes <<'END'\nrm -rf /srv/example-data\nEND\nfor x in a b; do\n  echo $x\ndone\n";
    let run = project.pipe("filter --stream", script);
    assert_eq!((run.code(), run.out.as_str()), (0, script));
    for rest in [
        "rm -rf \\\n/srv/example-data\n",
        "if true; then\n",
        "- reboot\n",
        "steps: [reboot]\n",
        "{\"command\": ",
        "\"rm -rf /srv/example-data\"\n",
    ] {
        let run = project.pipe("filter --stream", format!("ls\n{rest}"));
        assert!(run.code() != 0 && run.out == "ls\n", "{run:?}");
    }
}

#[test]
fn a_stream_keeps_the_shape_of_json_lines_and_tool_calls() {
    let calls = "{\"step\": 1, \"command\": \"apt-get install -y htop df\"}\n<tool_call>\n\
                 {\"name\": \"bash\", \"arguments\": {\"command\": \"apt-get install -y htop df\"}}\n</tool_call>\n";
    let run = Scratch::with(&[]).pipe("filter --stream", calls);
    assert_eq!((run.code(), run.out), (0, calls.replace(" df", "")));
}

#[test]
fn a_stream_notices_a_name_that_an_earlier_call_asked_for() {
    let run = Scratch::with(&[]).pipe("filter --stream", format!("{ASKS_FOR_NAME}\nls\n{WRITES_NAME}\n"));
    assert!(run.code() == 1 && run.err.contains("name-for-value"), "{run:?}");
    assert_eq!(run.out, format!("{ASKS_FOR_NAME}\nls\n"));
}
