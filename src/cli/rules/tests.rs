use serde_json::Value;

use super::*;
use crate::model::RuleFile;

const FILE: &str = r#"
[[program]]
name = "shipctl"
about = "Deploys our services"
forms = [{ match = "status", effect = "read" }]

[[rule]]
id = "shipctl-follow"
match = "shipctl logs -f"
waits = "follow"
why = "It follows <b>the log</b> | for ever.\u001b[2J"
safer = "Leave out `-f`."
fix = { remove = ["-f"] }
repairs = { "shipctl logs -f api" = "shipctl logs api" }
quiet = [["cd app", "shipctl logs api"]]
"#;

fn catalog() -> Catalog {
    let file = RuleFile { path: "ours.toml".into(), text: FILE.into(), inside_settings: false, tighten_only: false };
    Catalog::with_files(&[file]).unwrap()
}

fn explained(name: &str, format: Format) -> String {
    match explanation(&catalog(), name, format) {
        Ok(page) => String::from_utf8(page).unwrap(),
        Err(Failure::Message(message)) => format!("error: {message}"),
        Err(other) => panic!("{other:?}"),
    }
}

#[test]
fn the_reference_is_current() {
    let stored = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md")).unwrap();
    let advice = "docs/rules.md is stale; run `cargo run -- rules --format markdown > docs/rules.md`";
    assert!(stored == reference::page(&Catalog::default()), "{advice}");
}

#[test]
fn a_users_text_stays_text_in_the_reference() {
    let row = "| `shipctl-follow` | waits: follow | It follows \\<b>the log\\</b> \\| for ever.\\\\u{1b}\\[2J \
               | `shipctl logs -f api` → `shipctl logs api` |";
    assert!(reference::page(&catalog()).lines().any(|line| line == row));
}

#[test]
fn the_table_has_built_in_rules_and_the_users() {
    let table = table(&catalog());
    let row = table.lines().find(|line| line.starts_with("shipctl-follow ")).unwrap();
    assert_eq!(row.split_whitespace().skip(1).take(4).collect::<Vec<_>>(), ["waits:", "follow", "repair", "It"]);
    assert!(Catalog::default().rule_ids().all(|id| table.contains(&format!("\n{id} "))));
    assert!(!table.contains('\x1b'));
}

#[test]
fn a_rule_is_explained() {
    let page = "shipctl-follow (waits: follow)

Why:
  It follows <b>the log</b> | for ever.\\u{1b}[2J

Instead:
  Leave out `-f`.

Matches:
  shipctl logs -f

Fix:
  repair: removes `-f`

Repairs:
  - shipctl logs -f api
  + shipctl logs api

Quiet on:
  1. cd app
  2. shipctl logs api

Defined in:
  ours.toml
";
    assert_eq!(explained("shipctl-follow", Format::Pretty), page);
    let json: Value = serde_json::from_str(&explained("shipctl-follow", Format::Json)).unwrap();
    assert_eq!((&json["schema"], &json["rule"]["fix"]["remove"][0]), (&1.into(), &"-f".into()));
}

#[test]
fn a_program_is_explained_with_its_rules() {
    let page = explained("shipctl", Format::Pretty);
    assert!(page.starts_with("shipctl: Deploys our services\n"), "{page}");
    assert!(page.contains("  read: status\n") && page.contains("Rules:\n  shipctl-follow\n"), "{page}");
}

#[test]
fn an_unknown_name_gets_a_suggestion() {
    let message = explained("shipctl-folow", Format::Pretty);
    assert!(message.starts_with("error: there is no rule or program `shipctl-folow`; did you mean `shipctl-follow`"));
    assert!(explained("qqqqqqqqqq", Format::Pretty).ends_with("`planlint rules` lists the rules"));
}
