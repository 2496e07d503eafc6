//! Random plans that set shell state and use it later.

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

struct Generator<'a> {
    rng: Rng,
    executor: Executor,
    root: &'a Path,
    depth: usize,
    pushed: Vec<usize>,
    is_active: bool,
    has_function: bool,
    has_local_cd: bool,
}

pub fn generate(seed: u64, executor: Executor, root: &Path) -> Plan {
    let rng = Rng::with_seed(seed);
    let mut generator = Generator {
        rng,
        executor,
        root,
        depth: 0,
        pushed: Vec::new(),
        is_active: false,
        has_function: false,
        has_local_cd: false,
    };
    let mut plan = Plan { written: Vec::new(), meant: Vec::new() };
    for _ in 0..generator.rng.usize(2..9) {
        let (step, is_local) = generator.step();
        plan.meant.push(if is_local { format!("({step}\n)") } else { step.clone() });
        plan.written.push(step);
    }
    let last = generator.call();
    plan.written.push(last.clone());
    plan.meant.push(last);
    plan
}

impl Generator<'_> {
    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.rng.usize(..choices.len())].to_owned()
    }

    fn step(&mut self) -> (String, bool) {
        match self.rng.u8(..20) {
            0..=7 => (self.setter(), false),
            8 => (format!("{} && {}", self.call(), self.setter()), false),
            // A program after a `cd` would make that `cd` one for this step alone.
            9 => (format!("{} && {}", self.setter(), self.setter().replace("$(counter)", "plain")), false),
            10 if self.depth < FOLDERS.len() => {
                let folder = self.pick(FOLDERS[self.depth]);
                self.depth += usize::from(self.executor == Executor::Cwd);
                self.has_local_cd = true;
                (format!("cd '{folder}' && probe here"), self.executor != Executor::Cwd)
            }
            11 => ("export LOCAL=1 && probe once".to_owned(), true),
            12 if self.depth < FOLDERS.len() => {
                let folder = self.pick(FOLDERS[self.depth]);
                self.pushed.push(self.depth);
                self.depth += 1;
                (format!("pushd '{folder}'"), false)
            }
            13..=15 => (self.compound(), false),
            _ => (self.call(), false),
        }
    }

    fn variable(&mut self) -> String {
        self.pick(&["A", "B", "C"])
    }

    fn value(&mut self) -> String {
        let other = self.variable();
        let values =
            ["one", "'two words'", "\"it's\"", "'$x;#'", "''", "\"$PWD\"", "$(counter)", &format!("\"${other}-x\"")];
        self.pick(&values)
    }

    fn setter(&mut self) -> String {
        let up = "../".repeat(self.depth);
        match self.rng.u8(..27) {
            0..=5 => self.change_directory(),
            6..=8 => format!("export {}={}", self.variable(), self.value()),
            9..=11 => format!("{}={}", self.variable(), self.value()),
            12 => format!("export {}", self.variable()),
            13 => format!("unset {}", self.variable()),
            14 => format!("umask {}", self.pick(&["077", "027"])),
            15 => format!("{} ./{up}settings.sh", self.pick(&["source", "."])),
            16 => {
                self.has_function = true;
                format!("helper() {{ probe {} \"$@\" \"$A\"; }}", self.pick(&["f", "g"]))
            }
            17 => format!("export PATH=\"$PATH:$PWD/{up}extra\""),
            18 => self.pick(&["set -o pipefail", "ulimit -n 200", "set -f", "set +f", "shopt -s nullglob"]),
            19 => format!("{}+=-more", self.variable()),
            20 => format!("declare -x {}={}", self.variable(), self.value()),
            21 => format!("read -r {} <<<typed", self.variable()),
            22 => format!("LIST=(first {})", self.value()),
            23 => format!("eval 'export {}=evaluated'", self.variable()),
            _ if self.is_active => {
                self.is_active = false;
                "deactivate".to_owned()
            }
            _ => {
                self.is_active = true;
                format!("source {up}env/bin/activate")
            }
        }
    }

    fn change_directory(&mut self) -> String {
        let can_descend = self.depth < FOLDERS.len();
        match self.rng.u8(..10) {
            0 | 5..=8 if !self.pushed.is_empty() => {
                self.depth = self.pushed.pop().unwrap();
                "popd".to_owned()
            }
            1 => {
                self.depth = 1;
                format!("cd {}/app", self.root.display())
            }
            2 | 3 if self.depth > 0 => self.go_up(),
            kind if can_descend => {
                let folder = self.pick(FOLDERS[self.depth]);
                let folder = if folder.contains(' ') { format!("\"{folder}\"") } else { folder };
                self.pushed.extend((kind == 4).then_some(self.depth));
                self.depth += 1;
                if kind == 4 { format!("pushd {folder}") } else { format!("cd {folder}") }
            }
            _ => self.go_up(),
        }
    }

    /// A plain `cd ..` would say that a `cd` which was for its own step alone is to last.
    fn go_up(&mut self) -> String {
        self.depth -= 1;
        if self.has_local_cd { "cd ./.." } else { "cd .." }.to_owned()
    }

    fn call(&mut self) -> String {
        let variable = self.variable();
        let argument = self.pick(&[
            "plain",
            "'a b'",
            "*.sh",
            "\"${LIST[@]}\"",
            "\"$(pwd)\"",
            &format!("\"${variable}\""),
            &format!("${variable}"),
            &format!("\"${{{variable}:-none}}\""),
        ]);
        match self.rng.u8(..12) {
            0 | 1 => format!("python -m probe {argument}"),
            2 => format!("pip list {argument}"),
            3 if self.has_function => format!("helper {argument}"),
            4 => format!("bash -c 'probe nested \"${variable}\"'"),
            5 => format!("{variable}=mine probe {argument}"),
            6 => format!("timeout 9 probe {argument}"),
            _ => format!("probe {argument}"),
        }
    }

    fn compound(&mut self) -> String {
        let (first, second) = (self.call(), self.call());
        match self.rng.u8(..11) {
            0 => format!("{first}; {second}"),
            1 => format!("fail || {second}"),
            2 => format!("{first} && {second} # done"),
            3 => format!("if fail; then {first}; else {second}; fi"),
            4 => format!("for item in 1 2; do {first}; done"),
            5 => format!("{first} <<END\n$A\nEND"),
            6 => format!("{first}\n{second}\n"),
            7 => format!("fail | {{ cat; {second}; }}"),
            8 => format!("({first})"),
            9 => format!("fail | true || {first}"),
            _ => format!("{first} || {second}"),
        }
    }
}
