//! Deep and long input. Nothing is timed: at these sizes, a quadratic reading would not finish.

use super::*;

const NESTS: [(&str, &str); 12] = [
    ("( ", " )"),
    ("{ ", "; }"),
    ("if ", "; then b; fi"),
    ("case a in a) ", ";; esac"),
    ("for v in a; do ", "; done"),
    ("a $( ", " )"),
    ("v=\"$( ", " )\""),
    ("a >\"$( ", " )\""),
    ("a @($( ", " ))"),
    ("a <( ", " )"),
    ("${v:-", "}"),
    ("$((", "))"),
];

#[test]
fn the_deepest_trees_fit_a_small_stack() {
    let read_all = || {
        for (open, close) in NESTS {
            let nest = |depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
            let script = parse(&nest(MAX_DEPTH)).unwrap_or_else(|error| panic!("{open}: {error:?}"));
            assert_eq!(script.clone(), script);
            assert_eq!(parse(&nest(MAX_DEPTH + 1)).unwrap_err().kind, ParseErrorKind::Limit, "{open}");
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(read_all).unwrap().join().unwrap();
}

#[test]
fn a_here_document_is_as_deep_as_its_redirect() {
    let half = MAX_DEPTH / 2 + 1;
    let text =
        format!("{}a <<X{}\n{}{}\nX", "( ".repeat(half), " )".repeat(half), "$( ".repeat(half), ")".repeat(half));
    assert_eq!(parse(&text).unwrap_err().kind, ParseErrorKind::Limit);
}

#[test]
fn floods_are_refused() {
    use ParseErrorKind::{Incomplete, Limit, Syntax};
    let floods = [
        ("a|", Incomplete),
        (")", Syntax),
        ("$(", Limit),
        ("((", Incomplete),
        ("( ", Limit),
        ("${", Limit),
        ("$[", Limit),
        ("a[", Incomplete),
        ("\"$(", Limit),
        ("case a in a) ", Limit),
        ("f() { ", Limit),
    ];
    for (piece, kind) in floods {
        let text = piece.repeat(100_000 / piece.len());
        let found = parse(&text).map(drop).map_err(|error| error.kind);
        assert_eq!(found, Err(kind), "{piece}");
    }
    assert_eq!(parse(&format!("[[ {}", "( ".repeat(50_000))).unwrap_err().kind, Limit);
}

#[test]
fn ambiguous_brackets_are_not_read_again_without_end() {
    let nest = |inside: &str| format!("{}{inside}{}", "$((a ".repeat(25), ") )".repeat(25));
    assert_eq!(commands(&parse(&nest("b")).unwrap()).len(), 26);
    assert_eq!(parse(&nest(&"b ".repeat(50_000))).unwrap_err().kind, ParseErrorKind::Limit);
}

#[test]
fn long_input_is_read() {
    let count = |text: String| commands(&parse(&text).unwrap()).len();
    assert_eq!(count("a|".repeat(50_000) + "a"), 50_001);
    assert_eq!(count(format!("if {}a; then b; fi", "a|".repeat(50_000))), 50_002);
    assert_eq!(count(format!("if a; then b; {}fi", "elif a; then b; ".repeat(5_000))), 10_002);
    assert_eq!(count(format!("case a in {}esac", "a) b;; ".repeat(10_000))), 10_000);
    assert_eq!(count(format!("a <<X\n{}\nX", "a $x ".repeat(200_000))), 1);
    assert_eq!(count("a <<X\nb\nX\n".repeat(10_000)), 10_000);
    assert_eq!(count("! ".repeat(50_000) + "a"), 1);
    assert_eq!(count(format!("a {}b", "\\\n".repeat(50_000))), 1);
    assert_eq!(count(format!("a {}", "$".repeat(100_000))), 1);
}
