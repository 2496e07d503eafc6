//! Text that has no tree.

use super::shell::bash_accepts;
use super::*;

/// Each case is a text and the stretch of it that the error points at.
fn assert_errors(kind: ParseErrorKind, cases: &[(&str, &str)]) {
    for (text, place) in cases {
        let error = parse(text).expect_err(text);
        assert_eq!((error.kind, error.span.of(text)), (kind, *place), "{text:?}: {}", error.message);
        assert!(kind == ParseErrorKind::Unverifiable || !bash_accepts(text), "bash accepts {text:?}");
    }
}

#[test]
fn what_bash_rejects_is_a_syntax_error() {
    let cases = [
        ("ls; done", "done"),
        ("ls;;", ";;"),
        ("ls & ; pwd", ";"),
        ("ls | ! wc", "!"),
        ("print(x)", "("),
        ("ls )", ")"),
        ("ssh <host>", ">"),
        ("ls >2>x", "2"),
        ("( )", ")"),
        ("{ ls; } x", "x"),
        ("if ls; then fi", "fi"),
        ("if { ls; } >x then pwd; fi", "then"),
        ("for v in a & do ls; done", "&"),
        ("for ((;;)) in a; do ls; done", "in"),
        ("for ((a; b)); do ls; done", "a; b"),
        ("case x in ;; esac", ";;"),
        ("f() ls", "ls"),
        ("ls v=(1)", "("),
        ("v=(a; b)", ";"),
        ("ls $(fi)", "fi"),
        ("[[ a b ]]", "b"),
        ("[[ -f ]]", "]]"),
        ("[[ a == b c ]]", "c"),
        ("[[ ( a ]]", "]]"),
        ("[[ a -foo b ]]", "-foo"),
    ];
    assert_errors(ParseErrorKind::Syntax, &cases);
}

#[test]
fn what_more_lines_could_finish_is_incomplete() {
    let cases = [
        ("ls 'a", "'"),
        ("ls \"a", "\""),
        ("ls $'a\\'", "$'"),
        ("ls `a", "`"),
        ("ls $(a", "$("),
        ("ls ${a", "${"),
        ("((1", "(("),
        ("ls |\n", "|"),
        ("ls && # more", "&&"),
        ("if ls; then pwd", "if"),
        ("while ls", "while"),
        ("for v in a", "for"),
        ("case x in a) ls;;", "case"),
        ("{ ls }", "{"),
        ("main()", "main"),
        ("v=(a", "("),
        ("[[ a &&", "[["),
    ];
    assert_errors(ParseErrorKind::Incomplete, &cases);
}

#[test]
fn what_bash_may_read_otherwise_is_unverifiable() {
    let cases = [
        (r"ls $'\ufdd0'", r"\ufdd0"),
        (r"ls $'\xef\xb7\xaf'", r"\xef\xb7\xaf"),
        ("ls `fi`", "fi"),
        ("ls ${a.b}", "${a.b}"),
        ("ls ${ pwd; }", "${ pwd; }"),
        ("ls >&'$(pwd)'", "'$(pwd)'"),
        (r#"ls "${v:-$'\x24(pwd)'}""#, r"$'\x24(pwd)'"),
        (r#"ls "${v:-"$"(pwd)}""#, "$"),
        (r"(( v[\$(pwd)] ))", r" v[\$(pwd)] "),
        ("v=(['$(pwd)']=1)", "['$(pwd)']"),
        ("ls @(${v:-)};pwd;(})", "${v:-)}"),
        ("ls $(cat <<X)\npwd\nX", "<<X"),
        ("ls $(cat <<X\nX pwd)\nX\n)", "X pwd)\n"),
        ("cat <<X\n$(ls #\\\n'\npwd\n#'\n)\nX", "$(ls #\\\n'\npwd\n#'\n)"),
        (r#"ls "$${v#`ls \";pwd;\"`}""#, "$$"),
        ("ls +($(cat <<X\n$'\\x24(pwd)'\nX\n))", "$(cat <<X\n$'\\x24(pwd)'\nX\n)"),
        ("cat <<$(x)\n$(x)", "$(x)"),
        ("shopt -s extglob\n!(ls)", "!"),
    ];
    assert_errors(ParseErrorKind::Unverifiable, &cases);
}

#[test]
fn messages_name_the_cause() {
    let message = |text| parse(text).unwrap_err().message;
    assert_eq!(message("ls a\0b"), "a NUL character (U+0000) cannot be part of a command");
    assert_eq!(message("if ls; then pwd"), "`if` needs `fi`, but the text ends");
    assert_eq!(message("while ls; done"), "expected `do`, but found `done`");
    assert_eq!(message("ls >"), "expected a word after the redirect, but found the end of the text");
}
