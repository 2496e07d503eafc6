//! Random plans that set shell state, change the files that it came from, and use it later.

use std::path::Path;

use fastrand::Rng;
use planlint::Executor;

/// The folders of the stage, each of which holds the ones after it. None repeats its parent's name.
pub const FOLDERS: [&[&str]; 2] = [&["app", "my site"], &["src", "lib"]];

pub struct Plan {
    pub written: Vec<String>,
    /// The same steps for one shell, with a subshell around each whose `cd` or `export` was for itself alone.
    pub meant: Vec<String>,
}

/// Where the plan's author takes the shell to be.
#[derive(Clone, Default)]
struct Place {
    folders: Vec<&'static str>,
    pushed: Vec<Vec<&'static str>>,
}

struct Generator<'a> {
    rng: Rng,
    executor: Executor,
    root: &'a Path,
    /// Only state that is a known value, which can be carried without joining steps.
    is_plain: bool,
    place: Place,
    /// The latest step whose `cd` was for itself, and its folder, until the next `cd` shows whether it lasts.
    own_cd: Option<(usize, &'static str)>,
    /// Such a `cd` has lasted, so the next one does too.
    own_cd_has_lasted: bool,
    steps: Vec<(String, bool)>,
    is_active: bool,
    has_function: bool,
    has_descriptor: bool,
}

pub fn generate(seed: u64, executor: Executor, root: &Path, is_plain: bool) -> Plan {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        executor,
        root,
        is_plain,
        place: Place::default(),
        own_cd: None,
        own_cd_has_lasted: false,
        steps: Vec::new(),
        is_active: false,
        has_function: false,
        has_descriptor: false,
    };
    for _ in 0..generator.rng.usize(2..9) {
        let step = generator.step();
        generator.steps.push(step);
    }
    let last = generator.call();
    generator.steps.push((last, false));
    let meant = generator
        .steps
        .iter()
        .map(|(step, is_local)| if *is_local { format!("({step}\n)") } else { step.clone() })
        .collect();
    Plan { meant, written: generator.steps.into_iter().map(|(step, _)| step).collect() }
}

impl Generator<'_> {
    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.rng.usize(..choices.len())].to_owned()
    }

    fn folder(&mut self) -> Option<&'static str> {
        let choices = FOLDERS.get(self.place.folders.len())?;
        Some(choices[self.rng.usize(..choices.len())])
    }

    /// A step, and whether its state is for itself alone.
    fn step(&mut self) -> (String, bool) {
        let step = match self.rng.u8(..if self.is_plain { 20 } else { 30 }) {
            0..=3 => self.change_directory(),
            4..=8 => self.setter(),
            9 => format!("{} && {}", self.call(), self.setter()),
            10 if self.own_cd.is_none() => return self.own_change_of_directory(),
            11 => return ("export LOCAL=1 && probe once".to_owned(), true),
            12 => format!("{} && {}", self.plain_setter(), self.plain_setter()),
            13..=15 => self.compound(),
            20..=23 => self.opaque_setter(),
            24..=26 => self.change_of_files(),
            27 => self.failure(),
            28 => self.pick(&["set -e", "set -eu", "set -euo pipefail", "set +e"]),
            _ => self.call(),
        };
        (step, false)
    }

    fn own_change_of_directory(&mut self) -> (String, bool) {
        let Some(folder) = self.folder() else { return (self.call(), false) };
        let lasts = self.executor == Executor::Cwd || self.own_cd_has_lasted;
        if lasts {
            self.place.folders.push(folder);
        } else {
            self.own_cd = Some((self.steps.len(), folder));
        }
        (format!("cd '{folder}' && probe here"), !lasts)
    }

    fn change_directory(&mut self) -> String {
        let (own_cd, kind) = (self.own_cd.take(), self.rng.u8(..10));
        self.own_cd_has_lasted = false;
        match (kind, self.folder()) {
            (0..=2, _) if !self.place.pushed.is_empty() => {
                self.place.folders = self.place.pushed.pop().unwrap();
                "popd >/dev/null".to_owned()
            }
            (3, _) => {
                self.place.folders = vec!["app"];
                format!("cd {}/app", self.root.display())
            }
            // Going back from a step's own `cd` shows that it was meant to last. One command at a time, it is too late.
            (4..=6, _) if own_cd.is_some() && !self.is_plain => {
                own_cd.iter().for_each(|(step, _)| self.steps[*step].1 = false);
                "cd ..".to_owned()
            }
            (4..=6, _) | (_, None) if !self.place.folders.is_empty() => {
                self.place.folders.pop();
                "cd ..".to_owned()
            }
            (_, folder) => {
                let folder = folder.unwrap();
                self.place.pushed.extend((kind == 7).then(|| self.place.folders.clone()));
                self.place.folders.push(folder);
                let word = if folder.contains(' ') { format!("\"{folder}\"") } else { folder.to_owned() };
                match kind {
                    7 => format!("pushd {word} >/dev/null"),
                    8 if self.executor != Executor::Aoss => format!("cd {word} || exit 1"),
                    _ => format!("cd {word}"),
                }
            }
        }
    }

    fn variable(&mut self) -> String {
        self.pick(&["A", "B", "PRESET"])
    }

    fn plain_value(&mut self) -> String {
        let other = self.variable();
        self.pick(&[
            "one",
            "'two words'",
            "\"it's\"",
            "'$x;#'",
            "''",
            &format!("\"${other}-x\""),
            &format!("${{{other}:-usual}}"),
        ])
    }

    fn value(&mut self) -> String {
        match self.rng.u8(..if self.is_plain { 5 } else { 8 }) {
            0 => "\"$PWD\"".to_owned(),
            5.. => self.pick(&["$(counter)", "$(cat NAME)", "\"$(<NAME)\"", "$(ls)"]),
            _ => self.plain_value(),
        }
    }

    /// It starts no program and does not use the directory.
    fn plain_setter(&mut self) -> String {
        match self.rng.u8(..12) {
            0..=2 => format!("export {}={}", self.variable(), self.plain_value()),
            3 => format!("{}={}", self.pick(&["A", "B"]), self.plain_value()),
            4 => format!("export {}", self.variable()),
            5 => format!("unset {}", self.variable()),
            6 => format!("umask {}", self.pick(&["077", "027"])),
            7 => {
                self.has_function = true;
                format!(
                    "helper() {{ {}probe {} \"$@\" \"${{A-}}\"; }}",
                    self.pick(&["", "fail; "]),
                    self.pick(&["f", "g"])
                )
            }
            8 => self.pick(&["set -o pipefail", "ulimit -n 200", "set -f", "set +f", "shopt -s nullglob"]),
            9 => format!("{}+=-more", self.pick(&["A", "B"])),
            10 => format!("declare -x {}={}", self.variable(), self.plain_value()),
            _ => format!("LIST=(first {})", self.plain_value().replace("${A:-usual}", "a").replace("${B:-usual}", "b")),
        }
    }

    fn setter(&mut self) -> String {
        match self.rng.u8(..10) {
            0 | 1 => format!("export {}={}", self.variable(), self.value()),
            2 => format!("{}={}", self.pick(&["A", "B"]), self.value()),
            3 => format!("export PATH=\"$PATH:{}/extra\"", self.root.display()),
            4 | 5 => {
                self.is_active = !self.is_active;
                if self.is_active {
                    format!("source {}/env/bin/activate", self.root.display())
                } else {
                    "deactivate".to_owned()
                }
            }
            _ => self.plain_setter(),
        }
    }

    /// State that cannot be set a second time, or that is not modelled.
    fn opaque_setter(&mut self) -> String {
        let variable = self.pick(&["A", "B"]);
        match self.rng.u8(..12) {
            0 | 1 => self.pick(&[
                "source ./settings.sh",
                ". ./.env",
                "set -a; . ./.env; set +a",
                "[ -f .env ] && source .env",
            ]),
            2 => format!("read -r {variable} <<<typed"),
            3 => format!("eval 'export {variable}=evaluated'"),
            4 => "LIST=(*.log)".to_owned(),
            5 => self.pick(&["trap 'probe bye \"${A-}\"' EXIT", "trap - EXIT", "trap 'probe failed' ERR"]),
            6 => self.pick(&[
                "set -- one 'two words'",
                "declare -u B",
                "IFS=o",
                "shopt -s nocasematch",
                "export LC_ALL=C",
            ]),
            7 => {
                self.has_descriptor = true;
                format!("exec 3>>{}/log", self.root.display())
            }
            8 => format!("if [ -f a.log ]; then export {variable}=found; fi"),
            9 => format!("fail || export {variable}=fallback"),
            10 => format!("for {variable} in *.log; do probe each; done"),
            _ => self.pick(&["touch \"mine.$$\" && rm \"mine.$$\"", "[ -f new.log ] && exit 0; true"]),
        }
    }

    fn change_of_files(&mut self) -> String {
        let here = self.place.folders.last().filter(|_| self.own_cd.is_none() && self.executor == Executor::Stateless);
        match (self.rng.u8(..8), here) {
            (0, Some(name)) => {
                format!("mv '../{name}' ../old && cp -r ../old '../{name}' && echo copy > '../{name}/NAME'")
            }
            _ => self.pick(&[
                "echo more > new.log",
                "rm -f a.log",
                "echo changed > NAME",
                "sed -i s/old/new/ .env",
                "echo 'export LOADED=again' >> settings.sh",
                "mv .env saved && echo A=replaced > .env",
                "mkdir -p later",
            ]),
        }
    }

    /// It ends the plan, or may.
    fn failure(&mut self) -> String {
        let moves = self.own_cd.is_none() && !self.own_cd_has_lasted;
        match self.rng.u8(..5) {
            0 if moves => "cd nowhere".to_owned(),
            1 => "A=$(fail)".to_owned(),
            2 => "fail && export A=never".to_owned(),
            3 => "source missing/bin/activate".to_owned(),
            _ => self.pick(&["fail", "exit 0", "exit 4", "ulimit -n 99999999999"]),
        }
    }

    fn call(&mut self) -> String {
        let variable = self.variable();
        let words = ["plain", "'a b'", "*.log", "\"${LIST[@]}\"", "\"$(pwd)\"", "\"$(cat NAME)\"", "\"$@\""];
        let argument = if self.rng.bool() {
            self.pick(&words)
        } else {
            self.pick(&[&format!("\"${variable}\""), &format!("${variable}"), &format!("\"${{{variable}:-none}}\"")])
        };
        match self.rng.u8(..12) {
            0 | 1 => format!("python -m probe {argument}"),
            2 => format!("pip list {argument}"),
            3 if self.has_function => format!("helper {argument}"),
            4 => format!("bash -c 'probe nested \"${variable}\"'"),
            5 => format!("{variable}=mine probe {argument}"),
            6 => format!("timeout 9 probe {argument}"),
            7 if self.has_descriptor => format!("echo {argument} >&3"),
            _ => format!("probe {argument}"),
        }
    }

    fn compound(&mut self) -> String {
        let (first, second) = (self.call(), self.call());
        match self.rng.u8(..13) {
            0 => format!("{first}; {second}"),
            1 => format!("fail || {second}"),
            2 => format!("{first} && {second} # done"),
            3 => format!("if fail; then {first}; else {second}; fi"),
            4 => format!("for item in 1 2; do {first}; done"),
            5 => format!("{first} <<END\n${{A-}}\nEND"),
            6 => format!("{first}\n{second}\n"),
            7 => format!("fail | {{ cat; {second}; }}"),
            8 => format!("({first})"),
            9 => format!("fail | true || {first}"),
            10 => format!("fail; {second}"),
            11 => format!("(fail; {second})"),
            _ => format!("{first} || {second}"),
        }
    }
}
