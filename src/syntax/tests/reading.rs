//! Valid text, and what it means.

use super::shell::bash_accepts;
use super::*;

fn read(text: &str) -> Script {
    assert!(bash_accepts(text), "bash rejects {text:?}");
    parse(text).unwrap_or_else(|error| panic!("{text:?}: {error:?}"))
}

/// Each case is a text and its simple commands, with `,` between words and ` / ` between commands.
fn assert_commands(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let found: Vec<_> = commands(&read(text)).iter().map(|words| words.join(",")).collect();
        assert_eq!(found.join(" / "), *expected, "{text:?}");
    }
}

fn first_command(text: &str) -> Command {
    read(text).items.remove(0).pipelines.remove(0).stages.remove(0)
}

fn last_word(text: &str) -> Word {
    let CommandKind::Simple { mut words, .. } = first_command(text).kind else { panic!("{text:?} is not simple") };
    words.pop().unwrap()
}

#[test]
fn a_new_line_is_a_new_command() {
    assert_commands(&[
        ("ps | grep x | wc\nmake && ls", "ps / grep,x / wc / make / ls"),
        ("ls\n\\cp a b", "ls / cp,a,b"),
        ("[ -d x ]\ndate >log\n[ y ]", "[,-d,x,] / date / [,y,]"),
        ("print ==\nls", "print,== / ls"),
        ("x=1 y=2\nls", "ls"),
        ("ls \\\r\npwd", "ls,\r / pwd"),
    ]);
}

#[test]
fn a_comment_starts_only_where_a_token_may() {
    assert_commands(&[
        ("ls # ; pwd", "ls"),
        ("ls # \\\npwd", "ls / pwd"),
        ("ls x\\\n#y; pwd", "ls,x#y / pwd"),
        ("ls \\ #; pwd", "ls, # / pwd"),
        ("v=(1)#; pwd", "pwd"),
        ("ls x\r#; pwd", "ls,x\r# / pwd"),
        ("ls >&-#'\npwd\n#'", "ls / pwd"),
    ]);
}

#[test]
fn words_are_split_and_unquoted() {
    assert_commands(&[
        ("'l'\\s \"a b\"c\\ d '' {} { }", "ls,a bc d,,{},{,}"),
        ("l\\\ns -\\\nl &\\\n& pwd", "ls,-l / pwd"),
        ("ls $d/$e.txt $ a$ $\"t\" \"\\a\\$\"", "ls,<d>/<e>.txt,$,a$,t,\\a$"),
        (r"ls $'\x41\101\u00e9\xc3\xa9\cA\'\\' $'a\0b'c $'\xff\q'", "ls,AAéé\u{1}'\\,ac,\u{fffd}\\q"),
        ("ls >out -l 0<in {fd}>x - -2>y 99999999999>z", "ls,-l,-,-2,99999999999"),
        ("2x=1 ls", "2x=1,ls"),
        ("ls @(a b|c)d \u{fdd0} {\u{10ffff}", "ls,@(a b|c)d,\u{fdd0},{\u{10ffff}"),
        ("row[a; b] x", "row[a; b],x"),
        ("local -a v=(1 2) w=3", "local,-a,v=<array>,w=3"),
        ("loc\\\nal v=\\\n(1)", "local,v=<array>"),
        ("ls x\\", "ls,x\\"),
    ]);
}

#[test]
fn every_substitution_is_found() {
    let inner = [
        "ls ${v:-`pwd`}",
        "ls ${v%$(pwd)}",
        "ls \"${v:-'$(pwd)'}\"",
        "ls ${v:-<(pwd)}",
        "ls \"${v#<(pwd)}\"",
        "ls ${v:'$(pwd)'}",
        "ls \"$\\\n(pwd)\"",
        "ls `id \\`pwd\\``",
        "ls `id \\$(pwd)`",
        "ls $((pwd) )",
        "ls $(case x in x) pwd;; esac)",
        "ls @(a|$(pwd))",
        "v['$(pwd)']=1",
        "v=(1 # one\n $(pwd))",
        "(( '$(pwd)' ))",
        "((pwd); id)",
        "[[ x =~ (a|`pwd`) ]]",
        "for ((i = $(pwd); ; )) { id; }",
        "ls <<E\n  `pwd`\nE",
        "ls <<E\n'$(pwd)'\nE",
    ];
    for text in inner {
        assert!(commands(&read(text)).contains(&vec!["pwd".into()]), "{text:?}");
    }
    for text in ["ls '$(pwd)'", "ls ${v:-'$(pwd)'}", "ls \"${v#'$(pwd)'}\"", "ls \"\\$(pwd)\"", "ls <<\\E\n$(pwd)\nE"] {
        assert_eq!(commands(&read(text)).len(), 1, "{text:?}");
    }
}

#[test]
fn reserved_words_count_only_in_their_places() {
    assert_commands(&[
        ("time -p { ls; } | time wc", "ls / time,wc"),
        ("! ! ls if fi", "ls,if,fi"),
        ("if (ls) then { pwd; } fi", "ls / pwd"),
        ("coproc job { ls; }; coproc pwd -P", "ls / pwd,-P"),
        ("for do in do done; do ls; done; for v do pwd; done", "ls / pwd"),
        ("case in in (esac|in) ls;& *) pwd;;& x) esac", "ls / pwd"),
        ("f() while ls; do pwd; done; function g { id; }", "ls / pwd / id"),
        ("select v in a; { ls; }; { !; }", "ls"),
        ("v=1 if x; 'fi'", "if,x / fi"),
    ]);
}

/// That is how bash runs it by default. With extglob on, it would be a pattern that names a file to run.
#[test]
fn a_bang_before_a_bracket_negates_a_subshell() {
    let pipeline = read("!(ls)").items.remove(0).pipelines.remove(0);
    assert!(pipeline.negated && matches!(pipeline.stages[0].kind, CommandKind::Subshell(_)));
}

#[test]
fn here_documents_end_where_bash_ends_them() {
    assert_commands(&[
        ("cat <<END\n END\nEND \nEND2\nid\nEND\npwd", "cat / pwd"),
        ("cat <<X && wc <<'Y'\n$(id)\nY\nX\n$(date)\nY\npwd", "cat / id / wc / pwd"),
        ("cat <<X |\nid\nX\nwc", "cat / wc"),
        ("cat <<X'Y' -n >out; wc\nX\n$(id)\nXY\npwd", "cat,-n / wc / pwd"),
        ("cat <<XY\nX\\\nY\npwd", "cat / pwd"),
        ("cat <<'X'\na\\\nX\npwd", "cat / pwd"),
        ("cat <<\"\"\nid\n\npwd", "cat / pwd"),
        ("cat <<$X\nid\n$X\npwd", "cat / pwd"),
        ("ls \"$(cat <<'X'\nit's (\"\nX\n)\"; pwd", "ls,<output> / cat / pwd"),
        ("ls $(cat <<X\nid\nX); pwd", "ls,<output> / cat / pwd"),
        ("cat <<X $(id\nwc)\ndate\nX", "cat,<output> / id / wc"),
    ]);
}

#[test]
fn a_here_document_is_the_target_of_its_redirect() {
    let text = "f() { cat <<-X; }\n\ta \\$ $v\n\t\tb\n\tX\n";
    let CommandKind::Function { body, .. } = first_command(text).kind else { panic!() };
    let CommandKind::Group(group) = &body.kind else { panic!() };
    let redirect = &group.items[0].pipelines[0].stages[0].redirects[0];
    assert_eq!(redirect.kind, RedirectKind::HereDocument { terminated: true });
    assert_eq!(redirect.span.of(text), "<<-X");
    assert_eq!(redirect.target.span.of(text), "\ta \\$ $v\n\t\tb\n");
    assert_eq!(flat(&redirect.target), "a $ <v>\nb\n");

    let open = first_command("cat <<'X'\n$a").redirects.remove(0);
    assert_eq!((open.kind, flat(&open.target)), (RedirectKind::HereDocument { terminated: false }, "$a".into()));
}

#[test]
fn pipes_bind_tighter_than_lists_and_redirects_tighter_still() {
    let text = "a && ! b 2>x |& c | d || e >y & f";
    let script = read(text);
    let item = &script.items[0];
    let shape: Vec<_> = item.pipelines.iter().map(|p| (p.joiner, p.negated, p.stages.len(), p.span.of(text))).collect();
    let (and, or) = (Some(Joiner::And), Some(Joiner::Or));
    assert_eq!(shape, [(None, false, 1, "a"), (and, true, 3, "! b 2>x |& c | d"), (or, false, 1, "e >y")]);
    let redirects: Vec<_> = item.pipelines[1].stages[0].redirects.iter().map(|r| r.span.of(text)).collect();
    assert_eq!(redirects, ["2>x", "|&"]);
    assert_eq!(item.background.map(|span| span.of(text)), Some("&"));
    assert_eq!(script.items[1].span.of(text), "f");
}

#[test]
fn parts_keep_their_quoting_and_their_place() {
    let text = r#"ls a$/'b'\c"d\"$e"$'f\n'"#;
    let parts: Vec<_> = last_word(text).parts.iter().map(|part| (part.quoting, part.span.of(text))).collect();
    use Quoting::{AnsiC, Double, Escaped, Single};
    let expected = [(Single, "b"), (Escaped, r"\c"), (Double, "d"), (Double, r#"\""#), (Double, "$e"), (AnsiC, "f")];
    assert_eq!(parts, [&[(Quoting::None, "a$/")], &expected[..], &[(AnsiC, r"\n")]].concat());
}

#[test]
fn parameters_are_taken_apart() {
    for (text, expected) in [
        ("$10", (None, "1", "", "")),
        ("${10}", (None, "10", "", "")),
        ("${#}", (None, "#", "", "")),
        ("${#v[@]}", (Some('#'), "v", "", "")),
        ("${#:-1}", (None, "#", ":-", "1")),
        ("${!v}", (Some('!'), "v", "", "")),
        ("${!v*}", (Some('!'), "v", "*", "")),
        ("${v:-a; b}", (None, "v", ":-", "a; b")),
        ("${v: -1:$n}", (None, "v", ":", " -1:<n>")),
        ("${v//a/b}", (None, "v", "//", "a/b")),
        ("${v@Q}", (None, "v", "@", "Q")),
    ] {
        let PartKind::Parameter(found) = last_word(text).parts.remove(0).kind else { panic!("{text}") };
        assert_eq!((found.prefix, &*found.name, found.operator, &*flat(&found.operand)), expected, "{text}");
    }
}

#[test]
fn a_test_keeps_its_operators_as_words() {
    let CommandKind::Test(words) = first_command("[[ ! (-f a||b<c) &&\n $d =~ ^(e f|g)$ ]]").kind else { panic!() };
    assert_eq!(words.iter().map(flat).collect::<Vec<_>>().join(","), "!,(,-f,a,||,b,<,c,),&&,<d>,=~,^(e f|g)$");
}
