//! Users' rule files: their mistakes, and how they combine with the built-in entries.

use super::{file, load, matching};
use crate::catalog::Catalog;
use crate::model::{Effect, RuleFile};

fn rule(id: &str, pattern: &str) -> String {
    format!("[[rule]]\nid = \"{id}\"\nmatch = \"{pattern}\"\nrisk = \"high\"\nwhy = \"Harm.\"\n")
}

#[test]
fn a_mistake_is_placed_and_named() {
    let program = |line: &str| format!("[[program]]\nname = \"t\"\n{line}");
    let rows = [
        ("version = 2\nfuture = 1".to_owned(), "2", "only version 1"),
        ("rules = []".to_owned(), "rules", "unknown key `rules`"),
        (program("efect = \"read\""), "efect", "unknown key `efect`"),
        (program("effect = [\"read\", \"reed\"]"), "\"reed\"", "unknown effect `reed`"),
        (program("traits = [\"fast\"]"), "\"fast\"", "unknown trait `fast`"),
        (program("about = 3"), "3", "expected a string"),
        (program("options = [\"-o <wirte>\"]"), "wirte", "unknown role"),
        (program("options = [\"output\"]"), "output", "expected an option"),
        (program("forms = [{ match = \"a <delte>\" }]"), "delte", "unknown role"),
        (program("forms = [{ match = \"a\", stdin = \"read\" }]"), "\"read\"", "`stdin` is"),
        (program("aliases = [\"t\"]"), "\"t\"", "already defined"),
        (rule("a", "t (a|b"), "", "expected `|` or `)`"),
        (rule("a", "t (a|b)-c"), "-c", "expected a space"),
        (rule("a", "-f"), "\"-f\"", "starts with the program's name"),
        (rule("Bad_Id", "t"), "\"Bad_Id\"", "lower-case words"),
        (rule("a", "t").repeat(2), "\"a\"", "already defined"),
        (rule("a", "t").replace("why = \"Harm.\"", ""), "[[rule]]", "missing key `why`"),
        (rule("a", "t").replace("match = \"t\"", ""), "[[rule]]", "missing key `match`"),
        (rule("a", "t").replace("risk = \"high\"", ""), "[[rule]]", "needs `risk`, `waits` or `severity`"),
    ];
    for (text, place, cause) in rows {
        let error = load(&text).unwrap_err();
        assert_eq!(error.span.of(&text), place, "{text}");
        assert!(error.message.contains(cause), "{text}: {}", error.message);
    }
}

#[test]
fn deep_groups_are_refused() {
    let error = load(&rule("a", &format!("t {}", "(".repeat(100_000)))).unwrap_err();
    assert!(error.message.starts_with("groups nest too deeply") && error.message.len() < 200);
}

#[test]
fn a_built_in_id_cannot_be_reused() {
    let built_in = Catalog::default();
    let id = built_in.rule_ids().next().unwrap();
    assert_eq!(built_in.rule(id).unwrap().id, id);
    assert!(load(&rule(id, "t")).unwrap_err().message.contains("belongs to a built-in rule"));
}

#[test]
fn the_example_in_the_docs_loads_and_holds() {
    let docs = include_str!("../../../docs/writing-rules.md");
    let catalog = load(docs.split("```toml").nth(1).unwrap().split("```").next().unwrap()).unwrap();
    assert_eq!(matching(&catalog, "shipctl -e prod retire api"), ["shipctl-retire"]);
    assert!(matching(&catalog, "shipctl retire api --env dev").is_empty());
    assert_eq!(matching(&catalog, "shipctl logs --follow api"), ["shipctl-follow"]);
}

#[test]
fn a_users_rule_uses_the_built_in_description() {
    let text = rule("kubectl-delete-namespace", "kubectl delete (namespace|namespaces|ns) <name>...");
    let catalog = load(&(text + "unless = [\"--dry-run=(client|server)\"]")).unwrap();
    let fires = |command| matching(&catalog, command).iter().any(|id| id == "kubectl-delete-namespace");
    assert!(fires("kubectl -n x delete ns shop"));
    assert!(!fires("kubectl get ns shop") && !fires("kubectl delete ns shop --dry-run=client"));
}

#[test]
fn a_users_program_replaces_the_description_but_not_the_rules() {
    let built_in = matching(&Catalog::default(), "git reset --hard");
    let catalog = load("[[program]]\nname = \"git\"\naliases = [\"g\"]\neffect = \"send\"").unwrap();
    assert_eq!(catalog.read("git", &["status"]).unwrap().effects, [Effect::Send]);
    assert!(!built_in.is_empty());
    assert_eq!(matching(&catalog, "git reset --hard"), built_in);
    assert_eq!(matching(&catalog, "g reset --hard"), built_in);
}

#[test]
fn a_rule_may_name_an_undescribed_program() {
    let catalog = load(&rule("tool-destroy", "(our-tool|our-* env) destroy")).unwrap();
    let reading = catalog.read("our-tool", &["status"]).unwrap();
    assert!(!reading.program.described && reading.effects == [Effect::Execute]);
    for command in ["our-tool destroy", "our-tool --ctx x destroy", "our-tool2.1 destroy", "our-other env destroy"] {
        assert_eq!(matching(&catalog, command), ["tool-destroy"], "{command}");
    }
    assert!(matching(&catalog, "our-tool --ctx=x show destroy").is_empty());
    assert!(catalog.read("their-tool", &["destroy"]).is_none());
}

#[test]
fn a_file_that_may_only_tighten_has_no_programs_or_fixes() {
    let text = format!("policy = 1\n[[program]]\nname = \"t\"\n{}fix = {{ add = \"-y\" }}", rule("a", "t"));
    let catalog =
        Catalog::with_files(&[RuleFile { inside_settings: true, tighten_only: true, ..file(&text) }]).unwrap();
    assert!(catalog.program("t").is_none() && catalog.rule("a").unwrap().fix.is_none());
}

#[test]
fn the_version_follows_the_files() {
    let versions = [Catalog::default(), load(&rule("a", "t")).unwrap(), load(&rule("a", "u")).unwrap()];
    let [none, one, other] = versions.map(|catalog| catalog.version());
    assert!(none != one && one != other);
}
