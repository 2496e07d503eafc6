use super::makefile::Folder;
use super::{Line, Unread, justfile, makefile};
use crate::model::value;

struct Project;

impl Folder for Project {
    fn path(&self) -> &str {
        "/shop"
    }

    fn read(&self, name: &str) -> Option<String> {
        (name == "more.mk").then(|| "include more.mk\nOUT = site\n".to_owned())
    }

    fn has(&self, name: &str) -> bool {
        [".env", "app"].contains(&name)
    }
}

/// With a `?` before each optional line.
fn shown(lines: Result<Vec<Line>, Unread>) -> String {
    let show = |line: &Line| format!("{}{}", if line.is_optional { "?" } else { "" }, value::display(&line.text));
    lines.unwrap().iter().map(show).collect::<Vec<_>>().join("; ")
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[test]
fn make_runs_prerequisites_first_with_their_variables() {
    for (text, line, expected) in [
        ("all: b c\n\t@echo $@ $^\nb: c\n\t-two\nc:\n\tone\nd:\n\tnever\n", "", "one; two; echo all b c"),
        ("D ?= a\nD ?= b\nD += c\nx:\n\t$(RM) ${D} $$HOME $(NONE)\n", "x", "rm -f a c $HOME …"),
        ("D = a\nx:\n\trm $(D)\n", "4 D=/srv", "rm /srv"),
        ("A = 1\nB := $(A)\nC = $(A)\nA = 2\nx: ; echo $(B) $(C)\n", "", "echo 1 2"),
        ("include more.mk\nx:\n\trm -r \\\n\t  $(CURDIR)/$(OUT)\n", "x", "rm -r  /shop/site"),
        ("ifeq ($(A),1)\nD = a\nelse\nD = b\nendif\nx:\nifdef B\n\trm $(D)\nendif\n", "x", "?rm …"),
        ("x: .env app\n.env:\n\tcp a .env\napp: a.c\n\tcc $<\n", "x", "?cc a.c"),
        (".PHONY: app\napp:\n\trun\n", "app", "run"),
        ("define T\na:\n\tnever\nendef\n.DEFAULT_GOAL := c\nb:\n\tno\nc: c\n\t$(shell echo $(A)) yes\n", "", "… yes"),
        (".ONESHELL:\nx:\n\tcd a\n\tls\n", "", "cd a\nls"),
    ] {
        assert_eq!(shown(makefile::lines(text, &words(line), &Project)), expected, "{text}");
    }
}

#[test]
fn variables_that_multiply_end_at_the_limit() {
    let text = "A = $(A) $(A) $(A) $(A)\nx:\n\techo $(A)\n";
    assert_eq!(makefile::lines(text, &[], &Project), Err(Unread::TooLarge));
}

#[test]
fn just_binds_parameters_and_runs_dependencies_first() {
    let text = "out := 'site'\nalias d := deploy\n\n# Builds\nbuild:\n  @make {{out}}\n\n[private]\n\
                deploy env=\"dev\" *rest: build\n  ship {{ env }} {{rest}} {{now()}}\nlong:\n  #!/bin/sh\n  cd a\n  ls\n";
    for (line, expected) in [
        ("", "make site"),
        ("d", "make site; ship dev  …"),
        ("out=x deploy prod a b", "make x; ship prod a b …"),
        ("build long", "make site; cd a\nls\n"),
        ("missing", ""),
    ] {
        assert_eq!(shown(justfile::lines(text, &words(line))), expected, "{line}");
    }
}
