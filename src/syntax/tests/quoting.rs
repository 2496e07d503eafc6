//! Values written into shell text must read back unchanged.

use super::shell::run;
use super::*;

/// Harmless even if quoting fails: no value names a program or a path.
fn values() -> Vec<String> {
    let signs: Vec<char> = "ab1 \t\n\r'\"\\$`!#~*?[]{}(),;&|<>=+%@:-é\u{a0}".chars().collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mut random_value = |_| (0..random.usize(1..7)).map(|_| signs[random.usize(..signs.len())]).collect();
    let chosen = ["", "a=b", "a+=b", "~", "#", "!", "{a,b}", "if", "time", "[[", "''"];
    chosen.into_iter().map(String::from).chain((0..500).map(&mut random_value)).collect()
}

fn printed(shell: &str, script: &str) -> Vec<String> {
    let output = run(shell, script, tempfile::tempdir().unwrap().path());
    String::from_utf8(output.stdout).unwrap().split_terminator('\0').map(String::from).collect()
}

#[test]
fn a_quoted_value_reads_back_in_both_shells() {
    let values = values();
    let script: String = values.iter().map(|value| format!("printf '%s\\0' {}\n", quote(value))).collect();
    assert_eq!(printed("bash", &script), values);
    assert_eq!(printed("sh", &script), values);
}

#[test]
fn a_quoted_value_is_a_command_name() {
    // bash takes a first word that starts with `%` for a job, however it is quoted.
    let values: Vec<_> =
        values().into_iter().filter(|value| !value.starts_with('%') && !["[", ":"].contains(&&**value)).collect();
    let calls: String = values.iter().map(|value| format!("{}\n", quote(value))).collect();
    let script = format!("command_not_found_handle() {{ printf '%s\\0' \"$1\"; }}\n{calls}");
    assert_eq!(printed("bash", &script), values);
    assert_eq!(commands(&parse(&calls).unwrap()).concat(), values);
}

#[test]
fn plain_words_stay_bare() {
    for value in ["env/bin/pip", "a@b:c", "--x=1", "1.2,3%", "café"] {
        assert_eq!(quote(value), value);
    }
    assert_eq!(quote("it's"), r"'it'\''s'");
}

#[test]
fn spliced_text_reads_back_in_each_context() {
    let print = "printf '%s\\0'";
    let document = |opener| (format!("IFS= read -r v {opener}\nx"), format!("x\nEND\n{print} \"$v\""));
    let string = |open, close| (format!("{print} {open}x"), format!("x{close}"));
    for (quoting, (before, after)) in [
        (Quoting::None, string("", "")),
        (Quoting::Single, string("'", "'")),
        (Quoting::Double, string("\"", "\"")),
        (Quoting::AnsiC, string("$'", "'")),
        (Quoting::Document, document("<<END")),
        (Quoting::QuotedDocument, document("<<'END'")),
    ] {
        let splice =
            |value: String| Some((format!("{before}{}{after}\n", escape_in(&value, quoting)?), format!("x{value}x")));
        let (script, expected): (String, Vec<_>) = values().into_iter().filter_map(splice).unzip();
        assert!(expected.len() > 400);
        assert_eq!(printed("bash", &script), expected, "{quoting:?}");
    }
    assert_eq!(escape_in("a\nEND", Quoting::QuotedDocument), None);
    assert_eq!(escape_in("\0", Quoting::Single), None);
}

#[test]
fn escapes_decode_as_printf_and_echo_print_them() {
    assert_eq!(decode_escapes(r"a\tb\n\x41\101\0101\u00e9\xc3\xa9\\\q\cz\"), "a\tb\nAAAéé\\\\q\\cz\\");
    assert_eq!(decode_escapes("\\ufdd0\\xef\\xb7\\x90\\xff\u{fdd1}"), "\u{fffd}\u{fffd}\u{fffd}\u{fdd1}");
}
