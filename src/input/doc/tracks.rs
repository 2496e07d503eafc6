//! Which commands' state reaches which: along a procedure, but not between alternatives or onto another host.

use rustc_hash::FxHashMap;

use super::cues::Turn;
use super::likeness::among;

/// The track after which the state is what it is; `None` is a new shell.
type Point = Option<usize>;

/// What kind of part a doc is in. A part ends where one of the same or a lower rank starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Section(usize),
    /// What a tab or a paragraph such as `On Fedora:` heads.
    Labelled,
    Block,
}

#[derive(Clone, Default)]
struct Position {
    point: Point,
    host: String,
}

struct Part {
    rank: Rank,
    is_choice: bool,
    before: Position,
    /// Set from the second alternative on. What follows them all goes on from the first that had commands.
    after_first: Option<Position>,
}

#[derive(Default)]
pub struct Tracks {
    /// For each track, the one that it goes on from.
    pub origins: Vec<Point>,
    at: Position,
    parts: Vec<Part>,
    /// Where each other host was left.
    hosts: FxHashMap<String, Point>,
    /// Where `exit` leads back to, from the shells that commands opened.
    outer_shells: Vec<Position>,
    /// The last command opened a shell, so the next host that is named is that shell's.
    has_just_entered: bool,
}

impl Tracks {
    /// The track for the next step, and whether it is cut off from the step before.
    pub fn next(&mut self) -> (usize, bool) {
        self.origins.push(self.at.point);
        let track = self.origins.len() - 1;
        (track, self.at.point.replace(track).is_none_or(|origin| origin + 1 != track))
    }

    pub fn open(&mut self, rank: Rank, turn: Turn) {
        self.close(|part| part.rank > rank);
        let sibling = self.parts.last_mut().filter(|part| part.rank == rank);
        if let Some(part) = sibling.filter(|part| turn == Turn::Instead || (turn == Turn::Choice && part.is_choice)) {
            let ended = std::mem::replace(&mut self.at, part.before.clone());
            if ended.point != part.before.point {
                part.after_first.get_or_insert(ended);
            }
            return;
        }
        self.close(|part| part.rank == rank);
        if turn == Turn::Apart {
            (self.at, self.hosts, self.outer_shells) = Default::default();
        }
        self.parts.push(Part { rank, is_choice: turn == Turn::Choice, before: self.at.clone(), after_first: None });
    }

    /// Ends a run of labelled alternatives, if the second has begun.
    pub fn end_labels(&mut self) {
        if self.parts.iter().any(|part| part.rank == Rank::Labelled && part.after_first.is_some()) {
            self.close(|part| part.rank >= Rank::Labelled);
        }
    }

    fn close(&mut self, ends: impl Fn(&Part) -> bool) {
        while let Some(part) = self.parts.pop_if(|part| ends(part)) {
            self.at = part.after_first.unwrap_or_else(|| self.at.clone());
        }
    }

    /// Starts a new shell, and gives the point to `resume` from.
    pub fn set_aside(&mut self) -> Point {
        self.at.point.take()
    }

    pub fn resume(&mut self, point: Point) {
        self.at.point = point;
    }

    pub fn move_to(&mut self, host: &str) {
        let is_home = host.split(' ').any(|word| among("local laptop workstation first original", word));
        let host = if is_home { "" } else { host };
        if std::mem::take(&mut self.has_just_entered) {
            self.at.host = host.to_owned();
        } else if host != self.at.host {
            let next = Position { point: self.hosts.get(host).copied().flatten(), host: host.to_owned() };
            let left = std::mem::replace(&mut self.at, next);
            self.hosts.insert(left.host, left.point);
        }
    }

    /// Follows `command` into the shell that it opens, or out of the one that it closes.
    pub fn follow(&mut self, command: &str) {
        self.has_just_entered = opens_shell_elsewhere(command);
        if self.has_just_entered {
            let inner = Position { point: None, host: command.to_owned() };
            let outer = std::mem::replace(&mut self.at, inner);
            self.hosts.insert(outer.host.clone(), outer.point);
            self.outer_shells.push(outer);
        } else if matches!(command, "exit" | "logout") {
            self.at = self.outer_shells.pop().unwrap_or_default();
        }
    }
}

/// Whether `command` leaves the reader in a shell on another machine or in a container.
fn opens_shell_elsewhere(command: &str) -> bool {
    let words = shell_words::split(command).unwrap_or_default();
    let words: Vec<&str> = words.iter().map(String::as_str).skip_while(|word| *word == "sudo").collect();
    let operands = |with_value: &str| {
        let is_value = |option: &str| option.len() == 2 && option.starts_with('-') && with_value.contains(&option[1..]);
        words.windows(2).filter(|pair| !pair[1].starts_with('-') && !is_value(pair[0])).count()
    };
    let ends_in_shell =
        words.last().and_then(|last| last.rsplit('/').next()).is_some_and(|last| among("bash sh ash zsh", last));
    let has = |word: &str| words.contains(&word);
    match words.first().copied().unwrap_or_default() {
        _ if command.contains(['|', '<']) => false,
        "ssh" | "mosh" => {
            operands("bcDEeFIiJLlmOopRSWw") == 1 && !words.iter().any(|word| among("-N -f -fN -Nf -T", word))
        }
        "chroot" => words.len() == 2 || ends_in_shell,
        "oc" if has("rsh") || has("debug") => ends_in_shell || (!has("--") && operands("nc") <= 2),
        "oc" | "kubectl" | "docker" | "podman" | "nerdctl" | "lxc" | "nsenter" => {
            ends_in_shell && (has("exec") || has("run") || has("debug"))
        }
        "vagrant" | "minikube" | "gcloud" => has("ssh") && !has("-c") && !has("--") && !command.contains("--command"),
        _ => false,
    }
}
