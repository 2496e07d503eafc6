//! How arguments are read. Each row is a command and a summary of its reading; `¿` stands for an unknown value.

use std::time::{Duration, Instant};

use super::load;
use crate::catalog::Reading;
use crate::model::Effect;
use crate::model::value::UNKNOWN;

const FILE: &str = r#"
program = [
  { name = "box", effect = "write", dry_run = ["--dry-run"], options = [
    "-c|--context <name>", "-o|--output <write>", "-f|--file <read>", "-y|--yes", "--color[=<value>]",
    "--arg <name> <read>", "--ids <word>...", "--force-with-lease",
  ], forms = [
    { match = "logs", options = ["-f|--follow"], effect = "read" },
    { match = "(ls|image ls) [<stat>...]", effect = "read", implied = "stat" },
    { match = "cp <from>... <to>" },
    { match = "exec --root", effect = "permissions" },
    { match = "exec <host> [<command>...]", effect = [] },
    { match = "rm <delete>...", effect = "delete" },
    { match = "halt", effect = "stop" },
    { match = "sync ... ... ... (-a|-b) end", effect = "send" },
  ] },
  { name = "snake", style = "posix", options = ["-m <module>"], forms = [{ match = "<script> [<args>...]" }] },
  { name = "seek", style = "single-dash", effect = "read", options = ["-exec <command>", "-D <value>"] },
  { name = "pack", style = "bundled", effect = "read", options = ["-f <read>", "-C <directory>"] },
  { name = "pour", style = "keys", effect = "read", options = ["--of <wipe>"] },
  { name = "say", aliases = ["say.*"], style = "plain", traits = ["ignores-case"], forms = [
    { match = "get <read>", effect = "read" }, { match = "'\\*'", effect = "delete" },
  ] },
]
rule = [
  { id = "forced", match = "box (rm|exec) --force", unless = "--context=dev", risk = "high", why = "." },
  { id = "both", match = "box push -rq", risk = "high", why = "." },
  { id = "asks", match = "box setup", unless = "-y", waits = "prompt", why = "." },
  { id = "login", match = "box exec <host> $", waits = "input", why = "." },
  { id = "wipes", match = "seek -destroy", risk = "high", why = "." },
]
"#;

fn summary(reading: &Reading, args: &[&str]) -> String {
    let effects = reading.effects.iter().map(|effect| format!("{effect:?}"));
    let captures = reading.captures.iter().map(|capture| format!("{:?}={}", capture.role, capture.arg.of(args)));
    let implied = reading.implied.map(|role| format!("{role:?}=."));
    let states = [(reading.dry_run && !reading.help, "dry"), (reading.help, "help"), (reading.unsure, "unsure")];
    let states = states.into_iter().filter(|(holds, _)| *holds).map(|(_, name)| name.to_owned());
    let rules = reading.matches.iter().map(|found| format!("!{}", found.rule.id));
    let words: Vec<_> = effects.chain(captures).chain(implied).chain(states).chain(rules).collect();
    words.join(" ").replace("Named(\"", "").replace("\")", "").to_lowercase()
}

fn check(rows: &[(&str, &str)]) {
    let catalog = load(FILE).unwrap();
    let mut faults = Vec::new();
    for (command, wanted) in rows {
        let command = command.replace('¿', &UNKNOWN.to_string());
        let words: Vec<_> = command.split(' ').collect();
        let found = summary(&catalog.read(words[0], &words[1..]).unwrap(), &words[1..]).replace(UNKNOWN, "¿");
        if found != *wanted {
            faults.push(format!("{command}: wanted {wanted:?}, found {found:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn options_and_their_values() {
    check(&[
        ("box -c rm logs", "read name=rm"),
        ("box logs -yoa --out=b --output c", "read write=a write=b write=c"),
        ("box -f a logs -f b", "read read=a"),
        ("box --color ls --color=no a", "read value=no stat=a"),
        ("box --arg a b --ids c d -y ls", "read name=a read=b word=c word=d stat=."),
        ("box rm - -- --force", "delete delete=- delete=--force"),
        ("box rm a --forc", "delete delete=a !forced"),
        ("box rm a --force-with-lease", "delete delete=a"),
        ("box push -q -xr", "write !both"),
        ("box push -r", "write"),
        ("box cp a b c", "write from=a from=b to=c"),
        ("box image ls", "read stat=."),
    ]);
}

#[test]
fn styles() {
    check(&[
        ("snake3.12 a.py -m b", "execute script=a.py args=-m args=b"),
        ("snake -m pip -m b", "execute module=pip args=-m args=b"),
        ("seek -Dk=v --destroy", "read value=k=v !wipes"),
        ("seek . -exec echo -destroy", "read command=echo command=-destroy"),
        ("pack xCf a b", "read directory=a read=b"),
        ("pour if=a of=/dev/b", "read wipe=/dev/b"),
        ("say.x GET -a", "read read=-a"),
        ("say *", "delete"),
        ("say x", "execute"),
    ]);
}

#[test]
fn a_carried_command_keeps_its_options() {
    check(&[
        (
            "box exec h rm --force --root --dry-run -o x",
            "host=h command=rm command=--force command=--root \
          command=--dry-run command=-o command=x",
        ),
        ("box exec --force h -- ls", "host=h command=ls !forced"),
        ("box exec --root h ls", "permissions"),
        ("box exec h", "host=h !login"),
        ("snake a.py -- b", "execute script=a.py args=b"),
    ]);
}

#[test]
fn a_doubtful_excuse_does_not_count() {
    check(&[
        ("box rm a -f b --force --dry-run", "read read=b dry"),
        ("box setup --dry-run", "read dry !asks"),
        ("box halt --dry-run=false", "stop"),
        ("box halt --dry-run=none", "stop"),
        ("box halt --dry-run=¿", "stop"),
        ("box halt --dry-run --dry-run=false", "stop"),
        ("box halt --dry-run --no-dry-run", "stop"),
        ("box halt -c --dry-run", "stop name=--dry-run"),
        ("box setup --yes", "write"),
        ("box setup --yes=false", "write !asks"),
        ("box rm --force -c dev", "write name=dev"),
        ("box rm --force -c dev -c prod", "write name=dev name=prod !forced"),
        ("box rm --force -c ¿", "write name=¿ !forced"),
    ]);
}

#[test]
fn help_requests() {
    check(&[
        ("box --version", "read help"),
        ("box halt --help", "read help"),
        ("box setup --help", "read help"),
        ("box rm a --help", "delete delete=a"),
        ("box halt -y --help", "stop"),
        ("box halt -c --help", "stop name=--help"),
        ("box halt -- --help", "stop"),
        ("snake a.py --help", "execute script=a.py args=--help"),
    ]);
}

#[test]
fn hidden_and_unknown_subcommands() {
    check(&[
        ("box --zone a halt", "stop"),
        ("box --zone a logs", "write"),
        ("box -y a halt", "write"),
        ("box --zone a rm --force", "write !forced"),
        ("box ¿", "write unsure"),
        ("box ha¿", "write unsure"),
        ("box x¿", "write"),
        ("box rm ¿", "delete delete=¿"),
    ]);
}

#[test]
fn long_calls_are_read_in_full_and_quickly() {
    let catalog = load(FILE).unwrap();
    let long = |first: &'static str, last: &[&'static str]| [&[first], &["a", "-x"].repeat(50_000)[..], last].concat();
    let start = Instant::now();
    assert_eq!(catalog.read("box", &long("cp", &[])).unwrap().captures.len(), 50_000);
    assert_eq!(catalog.read("box", &long("rm", &["--force"])).unwrap().matches.len(), 1);
    assert_eq!(catalog.read("box", &long("sync", &["-b"])).unwrap().effects, [Effect::Write]);
    assert_eq!(catalog.read("box", &long("sync", &["-b", "end"])).unwrap().effects, [Effect::Send]);
    assert!(start.elapsed() < Duration::from_secs(30));
}
