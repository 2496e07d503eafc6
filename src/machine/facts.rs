//! Gathers the facts of a machine with a shell script, and reads them back from a file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use super::files::{decoding, read_at_most};
use crate::model::{Facts, Init, OsRelease, ParseTargetError, Sudo, Target};

pub const SCRIPT: &str = include_str!("facts.sh");
const MOST_BYTES: u64 = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(120);

/// `command` runs `SCRIPT`, here or elsewhere.
pub fn gather(mut command: Command) -> Result<Facts, String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let failed = |error: io::Error| format!("cannot run {name}: {error}");
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().map_err(failed)?;
    let (stdout, (sender, printed)) = (child.stdout.take(), mpsc::channel());
    let read = move || stdout.map(|stdout| sender.send(read_at_most(stdout, MOST_BYTES)));
    thread::Builder::new().spawn(read).map_err(failed)?;
    let output = match printed.recv_timeout(PATIENCE) {
        Ok(output) => output.map_err(|error| format!("cannot read the answer: {error}")),
        Err(_) => Err(format!("there was no answer within {}", humantime::format_duration(PATIENCE))),
    };
    if output.is_err() {
        child.kill().ok();
    }
    let status = child.wait().map_err(failed)?;
    read_sections(&String::from_utf8_lossy(&output?)).ok_or_else(|| format!("{name} gave no whole answer ({status})"))
}

/// `None` unless the script ran to its end. What a login prints before it is passed over.
pub fn read_sections(output: &str) -> Option<Facts> {
    let mut sections: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut current = "";
    for line in output.lines().skip_while(|line| *line != "== planlint facts") {
        let heading = line.strip_prefix("== ");
        current = heading.unwrap_or(current);
        sections.entry(current).or_default().extend(heading.is_none().then_some(line));
    }
    sections.get("end")?;
    let lines = |section| sections.get(section).map_or(&[][..], Vec::as_slice);
    let names = |section| -> BTreeSet<String> {
        // A line may go on with a version or a state.
        let first_words = lines(section).iter().filter_map(|line| line.split([' ', '\t', '=']).next());
        first_words.filter(|name| !name.is_empty()).map(str::to_owned).collect()
    };
    let programs = names("programs");
    Some(Facts {
        schema: Facts::SCHEMA,
        distribution: OsRelease::read(&lines("os-release").join("\n")),
        root: *lines("uid").first()? == "0",
        sudo: match *lines("sudo").first()? {
            "missing" => Sudo::Missing,
            "free" => Sudo::Free,
            "limited" => Sudo::Limited,
            _ => Sudo::Password,
        },
        init: match lines("init") {
            ["systemd"] => Init::Systemd,
            ["openrc"] => Init::Openrc,
            _ => Init::Other,
        },
        pip_managed: Some(lines("python")).filter(|said| !said.is_empty()).map(|said| said == ["managed"]),
        users: names("users"),
        services: names("services").iter().map(|name| name.trim_end_matches(".service").to_owned()).collect(),
        programs_off_path: &names("standard programs") - &programs,
        programs,
        installed: names("installed"),
        available: names("available").into_iter().chain(installable(lines("apt"))).collect(),
    })
}

/// From the `Package` and `Provides` fields. apt takes a virtual name only if one package alone provides it.
fn installable(fields: &[&str]) -> Vec<String> {
    let mut real = Vec::new();
    let mut providers: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for field in fields {
        real.extend(field.strip_prefix("Package: "));
        let provided = field.strip_prefix("Provides: ").into_iter().flat_map(|list| list.split(','));
        for name in provided.filter_map(|relation| relation.split_whitespace().next()) {
            providers.entry(name).or_default().extend(real.last());
        }
    }
    real.extend(providers.iter().filter(|(_, packages)| packages.len() == 1).map(|(name, _)| name));
    real.into_iter().map(str::to_owned).collect()
}

impl Target {
    /// The value of `--target`: a name, or else a file of facts. A doc's own `target` never names a file.
    pub(crate) fn from_argument(text: &str) -> Result<Self, ParseTargetError> {
        text.parse().or_else(|no_name| {
            let is_file = text.contains('/') || text.ends_with(".json") || Path::new(text).is_file();
            if is_file { read_file(Path::new(text)).map_err(ParseTargetError) } else { Err(no_name) }
        })
    }
}

fn read_file(path: &Path) -> Result<Target, String> {
    let bytes = File::open(path).and_then(|file| read_at_most(decoding(file), MOST_BYTES));
    let bytes = bytes.map_err(|error| format!("cannot read it: {error}"))?;
    let text = String::from_utf8(bytes).map_err(|_| "it is not valid UTF-8".to_owned())?;
    Ok(Target { file: std::path::absolute(path).ok(), ..Target::of_facts(Facts::from_json(&text)?)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANSWER: &str = "Welcome\n== uid\n0\n== planlint facts\n== os-release\nID=ubuntu\nVERSION_ID=\"24.04\"\n\n== uid\n\
        1000\n== sudo\nlimited\n== init\nsystemd\n== services\nssh.service enabled enabled\n== programs\nls\n\
        == standard programs\nls\nuseradd\n== python\nmanaged\n== apt\nPackage: mawk\nProvides: awk, only (= 1)\n\
        Package: gawk\nProvides: awk\n== end\n";

    #[test]
    fn an_answer_is_read_after_what_the_login_prints() {
        let facts = read_sections(ANSWER).unwrap();
        assert_eq!((facts.root, facts.sudo, facts.init), (false, Sudo::Limited, Init::Systemd));
        assert_eq!(facts.pip_managed, Some(true));
        assert_eq!(Vec::from_iter(&facts.services), ["ssh"]);
        assert_eq!(Vec::from_iter(&facts.programs_off_path), ["useradd"]);
        assert_eq!(Vec::from_iter(&facts.available), ["gawk", "mawk", "only"]);
        assert_eq!(Target::of_facts(facts).unwrap().to_string(), "ubuntu:24.04");
    }

    #[test]
    fn an_answer_that_was_cut_short_gives_no_facts() {
        assert_eq!(read_sections(ANSWER.trim_end_matches("== end\n")), None);
    }
}
