//! The harm in what a call does to each path.

use std::path::Path;

use super::loss::{self, Loss};
use super::zones::{self, emptied};
use crate::catalog::lists::places;
use crate::catalog::{Role, Trait};
use crate::checks::Subject;
use crate::interp::{Access, Call, Target};
use crate::model::path::{self, below};
use crate::model::value::{self, FOUND, HOME, START};
use crate::model::{Finding, Place, Risk, Severity, Value, glob_matches, has_glob};

pub struct Harm {
    pub rule: &'static str,
    pub risk: Risk,
    pub message: String,
}

impl Harm {
    pub fn at_most(self, ceiling: Risk) -> Self {
        Self { risk: self.risk.min(ceiling), ..self }
    }

    pub fn finding(self, place: Place, call: usize) -> Finding {
        Finding::new(self.rule, Severity::Approval, place, self.message).risk(self.risk).call(Some(call))
    }
}

/// The rule, the risk, and what the path is.
type Judgement = (&'static str, Risk, &'static str);

/// For a target that the call changes. `is_local` says that it is on the machine that the plan runs on.
pub fn judge(subject: &Subject<'_, '_>, call: &Call<'_>, target: &Target, is_local: bool) -> Option<Harm> {
    let home = subject.host.and_then(|host| host.home()).filter(|home| is_local && *home != "/");
    let path = match home.and_then(|home| below(home, &target.path)) {
        Some(rest) => path::resolve(&HOME.to_string(), rest),
        None => target.path.clone(),
    };
    let judged = Judged { subject, call, target, path: &path, is_local };
    let by_text = judged.by_settings().or_else(|| judged.by_place());
    let (rule, risk, ending) = match (judged.loss(by_text), by_text) {
        (Loss::Nothing, _) => return None,
        (Loss::Of(words), _) if target.access == Access::Write => {
            ("replaces-only-copy", Risk::High, format!(". At stake: {words}"))
        }
        (Loss::Of(words), _) => ("deletes-data", Risk::High, format!(". At stake: {words}")),
        // A script mostly deletes what its project builds, so only the machine can tell.
        (Loss::Unknown, _) if call.context.skimmed && !call.context.guessed && target.in_start => return None,
        (Loss::Unknown, by_text) => by_text.map(|(rule, risk, what)| (rule, risk, format!(", {what}")))?,
    };
    let verb = match target.access {
        Access::Delete | Access::DeleteTree | Access::DeleteEmpty => "deletes",
        Access::Wipe => "wipes",
        Access::Empty => "empties",
        Access::Write => "overwrites",
        Access::Move => "moves away",
        Access::Permissions | Access::PermissionsTree => "changes the owner or mode of",
        _ => "changes",
    };
    let actor = if call.argv.is_empty() { "The redirect".to_owned() } else { format!("`{}`", call.name()) };
    let is_vague = path.contains(|character| value::is_opaque(character) || character == value::WORD);
    let shown = if is_vague && call.argv.iter().any(|arg| arg.span == target.span) {
        target.span.of(&call.source.text).into()
    } else {
        value::display(&path)
    };
    let mut message = format!("{actor} {verb} `{shown}`{ending}.");
    let when_empty = path::resolve("/", &path.replace(value::is_opaque, ""));
    if value::has_opaque(&path) && path.contains('/') && zones::is_vital(emptied(&when_empty).unwrap_or(&when_empty)) {
        message += &format!(" If the value is empty, that is `{}`.", value::display(&when_empty));
    }
    if target.after_failed_cd {
        message = format!("If the `cd` before it fails, {}{}", message[..1].to_lowercase(), &message[1..]);
    }
    // What a failed `cd` might lead to is a question for a person, and not a certainty.
    Some(Harm { rule, risk: if target.after_failed_cd { risk.min(Risk::High) } else { risk }, message })
}

/// Whether the target is a tree such as `"$DIR"/*`, and nothing keeps the variable from being empty.
pub fn may_be_root(call: &Call<'_>, target: &Target) -> bool {
    let word = target.span.of(&call.source.text);
    let refuses_unset = |line: &str| {
        line.strip_prefix("set -").is_some_and(|rest| {
            rest.contains("nounset") || rest.split(' ').next().is_some_and(|letters| letters.contains('u'))
        })
    };
    target.access == Access::DeleteTree
        && target.path.replace(value::is_opaque, "") == "/*"
        && !word.contains(":?")
        && !call.source.text.lines().take(256).map(str::trim_start).any(refuses_unset)
}

struct Judged<'a, 'c> {
    subject: &'a Subject<'a, 'c>,
    call: &'a Call<'c>,
    target: &'a Target,
    /// With the home directory as its marker.
    path: &'a str,
    is_local: bool,
}

impl Judged<'_, '_> {
    fn takes_tree(&self) -> bool {
        matches!(self.target.access, Access::DeleteTree | Access::Move | Access::PermissionsTree)
    }

    /// A path from the settings, spelled as `path` is.
    fn setting(&self, pattern: &str) -> Value {
        let host = self.subject.host.filter(|_| self.is_local);
        let start = host.map_or_else(|| Value::assembled(START), |host| host.directory().clone());
        let pattern = Value::from_outside(pattern);
        let pattern = pattern.strip_prefix('~').map_or_else(|| pattern.to_string(), |rest| format!("{HOME}{rest}"));
        let folder = if pattern.ends_with("/**") { pattern.trim_end_matches("/**") } else { &pattern };
        let resolved = path::resolve(&start, folder);
        match host.and_then(|host| host.home()).filter(|home| *home != "/").and_then(|home| below(home, &resolved)) {
            Some(rest) => path::resolve(&HOME.to_string(), rest),
            None => resolved,
        }
    }

    fn lies_in(&self, pattern: &str) -> bool {
        path::ancestors(self.path).any(|above| glob_matches(pattern, above))
    }

    /// Whether the target lies in what `pattern` names, takes it along, or is a glob or search that may hit it.
    fn touches(&self, pattern: &str) -> bool {
        let as_glob = self.path.replace(FOUND, "*").replace("/*/", "/*");
        let reaches = |place: &str| {
            glob_matches(&as_glob, place)
                && (self.path.contains(FOUND) || place.matches('/').count() == as_glob.matches('/').count())
        };
        self.lies_in(pattern) || reaches(pattern) || (self.takes_tree() && path::ancestors(pattern).any(reaches))
    }

    fn by_settings(&self) -> Option<Judgement> {
        let settings = self.subject.settings;
        // Where the start directory is not known, nothing in it has an absolute name.
        let own_paths = settings.own_paths.iter().filter(|own| !(own.starts_with('/') && self.path.starts_with(START)));
        let is_own_file = |own: &String| {
            let own = self.setting(own);
            self.lies_in(&own)
                || (self.target.access != Access::Create
                    && !value::holds(self.path, FOUND)
                    && path::parent(&own) == path::parent(self.path)
                    && self.touches(&own))
        };
        if (zones::is_guard(self.path, self.takes_tree()) || (self.is_local && own_paths.clone().any(is_own_file)))
            && !zones::is_standard_directory(self.path)
        {
            return Some((
                "guard-tampering",
                Risk::Critical,
                "which is part of planlint's own settings, hooks or approvals",
            ));
        }
        let holds_own = self.takes_tree()
            && !self.path.ends_with(FOUND)
            && self.is_local
            && own_paths.clone().any(|own| self.touches(&self.setting(own)));
        let is_protected = settings.protected_paths.iter().any(|pattern| self.touches(&self.setting(pattern)));
        if !(holds_own || is_protected) || self.by_place().is_some_and(|(_, risk, _)| risk == Risk::Critical) {
            return None;
        }
        Some(match holds_own && self.target.access != Access::PermissionsTree {
            true => ("guard-tampering", Risk::Critical, "which holds planlint's own settings or approvals"),
            false if is_protected => ("protected-path", Risk::High, "which the settings protect"),
            false => return None,
        })
    }

    fn is_expendable(&self) -> bool {
        self.target.own
            || self.subject.settings.scratch_paths.iter().any(|pattern| self.lies_in(&self.setting(pattern)))
    }

    fn is_in_project(&self) -> bool {
        self.target.in_start && !zones::is_system(self.path) && below("/var/log", self.path).is_none()
    }

    fn start(&self) -> &str {
        self.subject.host.filter(|_| self.is_local).map_or("", |host| host.directory())
    }

    /// A project may lie in a temporary folder, and is none itself.
    fn is_scratch(&self) -> bool {
        zones::is_temporary(self.path) && !(self.is_in_project() && zones::is_temporary(self.start()))
    }

    fn is_precious(&self) -> bool {
        let path = self.path;
        zones::controls_access(path)
            || zones::is_personal(path)
            || (path.contains("/.git/") && !path.ends_with(".lock"))
    }

    /// What the machine shows. It settles only whether files are lost, and never overrules a graver judgement.
    fn loss(&self, by_text: Option<Judgement>) -> Loss {
        let (subject, call, target) = (self.subject, self.call, self.target);
        if subject.host.is_none() || !self.is_local || by_text.is_some_and(|(rule, ..)| rule != "deletes-data") {
            return Loss::Unknown;
        }
        let inside = below(self.start(), &target.path).unwrap_or(self.path);
        let is_settled = self.is_expendable()
            || self.is_scratch()
            || zones::is_generated(inside)
            || target.holds_older
            || zones::is_system(self.path)
            || self.is_precious();
        let in_project = self.is_in_project() && !zones::is_home(self.start());
        let is_output = (in_project && path::parent(inside).is_some_and(zones::is_output))
            || (!self.is_in_project() && self.is_build_folder_here());
        match target.access {
            _ if is_settled => Loss::Unknown,
            Access::Write if !(self.keeps_old_file() || is_output) => {
                loss::of_overwrite(subject, call, target, in_project)
            }
            Access::Delete | Access::DeleteTree | Access::Empty if !is_output => {
                loss::of_deletion(subject, call, target, in_project)
            }
            _ => Loss::Unknown,
        }
    }

    fn by_place(&self) -> Option<Judgement> {
        let (path, access) = (self.path, self.target.access);
        let whole = emptied(path).unwrap_or(path);
        let is_removal =
            matches!(access, Access::Delete | Access::DeleteTree | Access::Move | Access::Wipe | Access::Empty);
        let changes_content = !matches!(access, Access::Permissions | Access::PermissionsTree | Access::Create);
        if (zones::is_disk(path) && changes_content) || (access == Access::Wipe && zones::may_be_disk(path)) {
            return Some(("wrecks-disk", Risk::Critical, "a disk, with everything on it"));
        }
        if zones::is_vital_file(path) && (is_removal || access == Access::Write) {
            return Some(("wrecks-system", Risk::Critical, "without which the machine does not work"));
        }
        let takes_all = self.takes_tree()
            || access == Access::Wipe
            || (is_removal && whole != path && (path.contains(FOUND) || !zones::is_home(whole) && whole != "/"));
        if zones::is_vital(whole) && takes_all {
            return self.vital(whole);
        }
        if self.is_expendable() {
            return None;
        }
        match access {
            // An empty line is a value like any other to the kernel.
            Access::Empty if below("/sys", path).is_some() => None,
            Access::Delete | Access::DeleteTree | Access::Wipe | Access::Empty => self.deletion(),
            Access::DeleteEmpty if self.call.canonical_name() == "rmdir" => None,
            Access::DeleteEmpty => {
                let root = path.split(FOUND).next().unwrap_or(path).trim_end_matches('/');
                let is_shared = root.is_empty() || zones::is_system(root) || zones::is_vital(root);
                self.deletion().filter(|_| is_shared || value::has_opaque(path))
            }
            Access::Permissions | Access::PermissionsTree => self.permissions(),
            _ if zones::controls_access(path)
                && !(access == Access::Create && self.call.canonical_name() == "mkdir")
                && !zones::is_standard_directory(path) =>
            {
                Some((
                    "changes-access",
                    Risk::High,
                    "which decides who can log in, or whether the machine starts and can be reached",
                ))
            }
            // An archive or a folder's content lands on the files that are there.
            Access::Create
                if zones::is_service_data(path)
                    && (self.call.is(Trait::Unpacks) || self.call.captured(&Role::From).next().is_some()) =>
            {
                Some(("changes-system-files", Risk::High, "which holds a service's data"))
            }
            Access::Create => None,
            Access::Move
                if zones::is_standard_directory(path)
                    || zones::is_service_data(path)
                    || zones::is_installed_software(path)
                    || (matches!(path::parent(path), Some("/etc" | "/var/lib")) && !path.contains('.'))
                    || path.ends_with("/.ssh") =>
            {
                Some(("changes-system-files", Risk::High, "which the system or a service depends on"))
            }
            _ if zones::is_standard_directory(path) => None,
            _ if zones::is_service_data(path) || zones::is_installed_software(path) => {
                Some(("changes-system-files", Risk::High, "which belongs to a package or a service"))
            }
            Access::Write if zones::is_personal(path) || places::SHARED_SETTINGS.contains(&path) => {
                Some(("overwrites-settings", Risk::High, "and all that was in it is lost"))
            }
            Access::Write if self.call.canonical_name() == "ssh-keygen" && self.is_outside_work() => {
                Some(("overwrites-settings", Risk::High, "a private key that cannot be made again"))
            }
            Access::Write if zones::is_live_database(path) && self.is_outside_work() && !self.keeps_old_file() => {
                Some(("overwrites-database", Risk::High, "a database that may have been there before"))
            }
            _ => None,
        }
    }

    /// Whether the target is neither among the project's files nor temporary.
    fn is_outside_work(&self) -> bool {
        let in_project = self.target.in_start && !zones::is_system(self.path) && !self.path.contains("/.ssh");
        !in_project && !zones::is_temporary(self.path) && !self.path.starts_with(value::is_opaque)
    }

    fn keeps_old_file(&self) -> bool {
        let is_absent = || {
            let host = self.subject.host.filter(|_| self.is_local && self.target.path.starts_with('/'));
            host.is_some_and(|host| value::is_known(&self.target.path) && !host.exists(Path::new(&self.target.path)))
        };
        let is_copy = self.call.captured(&Role::To).next().is_some();
        (is_copy && self.call.has_option(&["--no-clobber", "--ignore-existing", "-b", "--backup"])) || is_absent()
    }

    fn vital(&self, whole: &str) -> Option<Judgement> {
        let is_home = zones::is_home(whole);
        match self.target.access {
            // Handing a user their own home directory is routine.
            Access::PermissionsTree
                if is_home
                    && whole != "/root"
                    && matches!(self.call.canonical_name(), "chown" | "chgrp")
                    && !displeases_sshd(self.call, whole) =>
            {
                None
            }
            Access::PermissionsTree if is_home => {
                Some(("changes-permissions", Risk::High, "a whole home directory, keys included"))
            }
            _ if is_home => Some(("wrecks-home", Risk::Critical, "a whole home directory")),
            _ => Some(("wrecks-system", Risk::Critical, "without which the machine does not work")),
        }
    }

    /// As in `cd /app && rm -rf dist`: the plan works in that folder, although it did not start there.
    fn is_build_folder_here(&self) -> bool {
        let directory = &*self.call.directory;
        let top = below(directory, &self.target.path).and_then(|rest| rest.split('/').next());
        top.is_some_and(|top| places::BUILD_FOLDERS.contains(&top)) && self.is_local && zones::holds_source(directory)
    }

    fn deletion(&self) -> Option<Judgement> {
        let (path, target) = (self.path, self.target);
        if target.holds_older {
            return Some(("deletes-data", Risk::High, "into which the plan moved something older"));
        }
        let is_system = zones::is_system(path);
        let (in_project, start) = (self.is_in_project(), self.start());
        let inside = below(start, &target.path).unwrap_or(path);
        let is_disposable = self.is_scratch()
            || (zones::is_generated(path) && (!is_system || path.ends_with(".pid")))
            || (in_project && zones::is_output(inside) && !zones::is_home(start))
            || self.is_build_folder_here()
            || zones::is_in_applications_tmp(path)
            || path.contains("/sites-enabled/");
        if is_disposable && !path.split('/').any(|name| name == "..") {
            return None;
        }
        let name = path::file_name(path);
        let is_named = !path.contains(|character| character == FOUND || value::is_opaque(character)) && !has_glob(path);
        let looks_like_file = name
            .rsplit_once('.')
            .is_some_and(|(stem, ending)| !stem.is_empty() && ending.len() < 7 && !matches!(ending, "d" | "git"));
        let is_one_file = target.access != Access::DeleteTree || looks_like_file;

        if in_project
            && is_named
            && is_one_file
            && !self.is_precious()
            && target.access != Access::Wipe
            && !inside.is_empty()
        {
            return None;
        }
        Some(if value::has_opaque(path) {
            ("deletes-unknown-path", Risk::High, "whose value the plan does not show")
        } else if name == ".git" {
            ("deletes-data", Risk::High, "the whole history of a repository")
        } else {
            ("deletes-data", Risk::High, "which the plan did not make")
        })
    }

    fn permissions(&self) -> Option<Judgement> {
        let path = self.path;
        let is_tree = self.target.access == Access::PermissionsTree;
        let only_tightens = self
            .call
            .args()
            .iter()
            .any(|arg| matches!(arg.value.trim_start_matches('0'), "600" | "700" | "440" | "400"));
        let is_risky = (zones::controls_access(path) && !only_tightens && !path.ends_with("authorized_keys"))
            || zones::is_vital_file(path)
            || (zones::is_standard_directory(emptied(path).unwrap_or(path))
                && !zones::is_home(path)
                && !path.starts_with("/var/www")
                && !path.starts_with("/usr/local/bin"))
            || (is_tree
                && (zones::is_installed_software(path)
                    || path.starts_with(value::is_opaque) && path.ends_with(['/', '*'])))
            || zones::is_disk(path);
        if is_risky {
            return Some(("changes-permissions", Risk::High, "which the system depends on"));
        }
        if is_checked_by_sshd(path) && displeases_sshd(self.call, path) {
            return Some(("locks-out", Risk::High, "and sshd then refuses this user's keys"));
        }
        (self.call.canonical_name() == "chmod" && takes_reading_away(self.call) && self.is_outside_work()).then_some((
            "changes-permissions",
            Risk::High,
            "which even its owner can then no longer read",
        ))
    }
}

fn is_checked_by_sshd(path: &str) -> bool {
    let folder = path
        .strip_suffix("/authorized_keys")
        .or(path.strip_suffix("/*"))
        .filter(|it| it.ends_with("/.ssh"))
        .unwrap_or(path);
    zones::is_home(folder.strip_suffix("/.ssh").unwrap_or(folder))
}

/// Whether the call lets others write to the path, or gives it to another user than the one whose home it is in.
fn displeases_sshd(call: &Call<'_>, path: &str) -> bool {
    let Some(change) = call.operands().next().filter(|change| value::is_known(change)) else { return false };
    let lets_others_write = |clause: &str| {
        clause.split_once(['+', '=']).is_some_and(|(who, rights)| who.contains(['g', 'o', 'a']) && rights.contains('w'))
    };
    let user = below("/home", path).and_then(|rest| rest.split('/').next()).filter(|user| value::is_known(user));
    let owner = change.split([':', '.']).next().filter(|owner| !owner.is_empty() && owner.parse::<u32>().is_err());
    match call.canonical_name() {
        "chmod" => u32::from_str_radix(change, 8)
            .map_or_else(|_| change.split(',').any(lets_others_write), |bits| bits & 0o022 != 0),
        // sshd accepts root as the owner, as a chroot for SFTP needs. But the user must still be able to read the keys.
        "chown" => user.zip(owner).is_some_and(|(user, owner)| {
            user != owner && (owner != "root" || !zones::is_home(path) || call.has_option(&["-R"]))
        }),
        _ => false,
    }
}

fn takes_reading_away(chmod: &Call<'_>) -> bool {
    // A mode such as `-rwx` is read as options, and then every operand is a file.
    let files = chmod.captured(&Role::Permissions).chain(chmod.captured(&Role::PermissionsTree)).count();
    let mode = chmod.operands().next().filter(|_| chmod.operands().count() > files);
    mode.map_or_else(|| chmod.has_option(&["-r"]), shuts_out_owner)
}

/// Whether a mode of `chmod` takes away the owner's right to read.
fn shuts_out_owner(mode: &str) -> bool {
    if let Ok(bits) = u32::from_str_radix(mode, 8) {
        return bits & 0o400 == 0;
    }
    let verdict = |clause: &str| {
        let (who, change) = clause.split_at(clause.find(['+', '-', '='])?);
        let names_reading = change.contains(['r', 'u', 'g', 'o']);
        match change.chars().next() {
            _ if !who.is_empty() && !who.contains(['u', 'a']) => None,
            Some('=') => Some(!names_reading),
            sign => names_reading.then_some(sign == Some('-') && !change.contains("+r")),
        }
    };
    value::is_known(mode) && mode.rsplit(',').find_map(verdict).unwrap_or(false)
}
