//! Each example is run by real bash and dash. All use builtins only, in a scratch folder.

use super::{edits, hand_to_bash};
use crate::checks::bashisms::check;
use crate::model::{Finding, FixKind, Remedy};
use crate::syntax::tests::shell;
use crate::syntax::{self};

fn findings(text: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    check(0, text, &syntax::parse(text).unwrap(), None, &mut findings);
    findings
}

/// `text` with the first finding's fix applied, until there is no finding.
fn fixed(text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..10 {
        let Some(finding) = findings(&text).into_iter().next() else { return text };
        let edits = match finding.remedy.unwrap() {
            (FixKind::Exact | FixKind::Repair, Remedy::Portable(construct)) => edits(&text, &construct),
            (FixKind::Repair, Remedy::HandToBash) => vec![hand_to_bash(&text)],
            other => panic!("{text}: {other:?}"),
        };
        edits.iter().rev().for_each(|edit| text.replace_range(edit.span.start..edit.span.end, &edit.text));
    }
    panic!("the fixes of {text:?} do not settle");
}

/// What `text` prints, and whether it succeeds. `cat` and `bash` are stand-ins, since `PATH` leads nowhere.
fn outcome(name: &str, text: &str) -> (String, bool) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("vars"), "echo read $1\n").unwrap();
    let cat = "cat() { while IFS= read -r line; do echo \"$line\"; done; }";
    let bash = format!("bash() {{ {} \"$@\"; }}", syntax::quote(&shell::path_of("bash").to_string_lossy()));
    let output = shell::run(name, &format!("{cat}; {bash}; export s='a  b' e=\n{text}"), folder.path());
    (String::from_utf8_lossy(&output.stdout).into_owned(), output.status.success())
}

fn assert_repaired(text: &str, expected: &str) {
    assert_eq!(fixed(text), expected);
    let meant = outcome("bash", text);
    assert_eq!(outcome("dash", expected), meant, "{expected}");
    // Newer versions of dash have taken these from POSIX 2024.
    if !text.contains("pipefail") && !text.contains("$'") {
        assert_ne!(outcome("dash", text), meant, "dash reads {text:?} as bash does");
    }
}

#[test]
fn portable_spellings_do_in_dash_what_the_original_does_in_bash() {
    for (text, expected) in [
        ("source ./vars", ". ./vars"),
        ("source 'vars'", ". ./'vars'"),
        ("f=./vars; source $f", "f=./vars; . $f"),
        ("[[ -n $s ]] && echo y", "[ -n \"$s\" ] && echo y"),
        ("if [[ ! $e ]]; then echo y; fi", "if [ ! \"$e\" ]; then echo y; fi"),
        ("[[ $(echo \"$s\") == 'a  b' ]]", "[ \"$(echo \"$s\")\" = 'a  b' ]"),
        ("[[ $# -eq 0 ]]", "[ \"$#\" -eq 0 ]"),
        ("[ a == a -a == = == ]", "[ a = a -a == = == ]"),
        ("test \"$e\" == ''", "test \"$e\" = ''"),
        ("eval 'echo >&2' 1&>out; cat <out", "eval 'echo >&2' 1 >out 2>&1; cat <out"),
        ("(echo 1 >&2) &>> out; cat <out", "(echo 1 >&2) >> out 2>&1; cat <out"),
        ("echo 1 >&out; cat <out", "echo 1 >out 2>&1; cat <out"),
        ("{ echo 1 >&2; }|& cat", "{ echo 1 >&2; } 2>&1 | cat"),
        ("function f { echo 1; }; f", "f() { echo 1; }; f"),
        ("s+=c; echo \"$s\"", "s=${s-}c; echo \"$s\""),
        ("echo src/{a,b}.c vars{,.old}", "echo src/a.c src/b.c vars vars.old"),
        (r"echo $'it\'s' $'\x41'", r"echo 'it'\''s' 'A'"),
        ("echo $\"a\"", "echo \"a\""),
        (r"echo -e 'a\tb'", r"printf '%b\n' 'a\tb'"),
        (r#"echo -ne "a\n""#, r#"printf '%b' "a\n""#),
        ("echo \"$(<vars)\"", "echo \"$(cat <vars)\""),
        ("trap : SIGINT", "trap : INT"),
    ] {
        assert_repaired(text, expected);
    }
}

#[test]
fn the_rest_is_handed_to_bash() {
    for text in [
        "source ./vars x; echo",
        "source <(echo echo 1); echo",
        "[[ $s == a* ]]",
        "p='a*'; [[ $s == $p ]]",
        "[[ $e -eq 0 ]]",
        "[[ $s =~ ^a ]]",
        "[[ -n $s && -z $e ]]",
        "[ -v s ]",
        "read v <<<1; echo $v",
        "v=(1 2); echo ${v[1]}",
        "echo {1..3}",
        "echo {a,{b,c}} {$s,x}",
        r"printf %s $'a\nb'",
        "((2 > 1)) && echo y",
        "for ((i = 0; i < 2; i++)); do echo $i; done",
        "echo ${s//a/b}",
        "echo ${s:1}",
        "echo ${s^^}",
        "v=s; echo ${!v}",
        "echo $((2 ** 3))",
        "echo $[1 + 1]",
        "echo ${#RANDOM} | { read n; [ $n != 0 ]; }",
        r"echo -e '\x41'",
        "echo -e \"$s\"",
        "pushd . >out && echo y",
        "declare -i n=1+1; echo $n",
        "let n=1+1; echo $n",
        "shopt -s nullglob; echo z*",
        "set -euo pipefail; false | true",
        "read -rp x -a v <vars; echo $v",
        "printf -v v %s 1; echo $v",
        "trap 'echo caught' ERR; false",
        "case a in a) echo 1 # one\n;& b) echo 2;; esac",
        "my-f() { echo 1; }; my-f",
        "time { echo 1; }",
        "echo 1 {fd}>out",
        "echo `echo \\`[[ a ]] && echo 1\\``",
        "source ./vars; echo ${s:1}",
    ] {
        assert_repaired(text, &format!("bash -c {}", syntax::quote(text)));
    }
}

#[test]
fn state_that_was_meant_to_last_is_not_hidden_in_another_shell() {
    for text in ["set -o pipefail", "pushd app", "names=(a b)", "source <(tool env)", "export ID=$RANDOM"] {
        let kinds: Vec<_> = findings(text).iter().map(|finding| finding.remedy.as_ref().unwrap().0).collect();
        assert!(!kinds.is_empty() && kinds.iter().all(|kind| *kind == FixKind::Suggestion), "{text}");
    }
}

#[test]
fn portable_text_is_quiet() {
    for text in [
        ". ./vars; echo source '[[' == -e",
        "[ \"$s\" = == ] || echo -n a",
        "echo {} {a} '{a,b}' \\{a,b} {a\\,b} {a..} v={ HEAD@{1}",
        "v={a,b}; echo ${v:-x} ${v%%,*} ${#v} $((1 + 2 * 3)) ${UID:-0}x >out 2>&1 3>&-",
        "echo \\$\"a\" \"$\"\"b\" \"$'c'\"",
        "read -r -p 'Add user' v <vars; set -eu -- -E; export -p >out",
        "f() { local v=1; }; functions() { :; }; case a in a) echo 1;; b) ;; esac",
        "trap 'echo ERR' EXIT; printf '100%%q'",
        "cat <<X\n{a,b} $'c' [[\nX",
    ] {
        assert!(findings(text).is_empty(), "{text}: {:?}", findings(text));
        assert!(outcome("dash", text).1, "{text}");
    }
}
