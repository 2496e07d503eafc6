//! What kind of place a path is. Paths are values, with the home directory as its marker.

use crate::catalog::lists::places;
use crate::model::path::{self, below, file_name};
use crate::model::value::{self, FOUND, HOME};
use crate::model::{glob_matches, has_glob};

/// The directory whose whole content `path` stands for, as `/etc` for `/etc/*`.
pub fn emptied(path: &str) -> Option<&str> {
    let (folder, name) = path.rsplit_once('/')?;
    let folder = folder.trim_end_matches(FOUND).trim_end_matches("/*").trim_end_matches('/');
    matches!(name, "*" | "**" | "?*" | ".*" | "*.*").then_some(if folder.is_empty() { "/" } else { folder })
}

/// Whether `path`, which may be a glob, names one of the `known` absolute paths.
fn names_any(path: &str, known: &[&str]) -> bool {
    let depth = |path: &str| path.bytes().filter(|byte| *byte == b'/').count();
    let fits = |known: &&str| glob_matches(path, known) && depth(path) == depth(known);
    path.starts_with(['/', '*', '?', '[']) && (known.contains(&path) || (has_glob(path) && known.iter().any(fits)))
}

pub fn is_home(path: &str) -> bool {
    path.chars().eq([HOME])
        || path == "/root"
        || (matches!(path::parent(path), Some("/home" | "/Users")) && !file_name(path).contains(FOUND))
}

pub fn is_vital(path: &str) -> bool {
    path == "/" || is_home(path) || names_any(path, places::VITAL)
}

pub fn is_standard_directory(path: &str) -> bool {
    is_vital(path) || places::STANDARD.contains(&path)
}

pub fn is_system(path: &str) -> bool {
    places::SYSTEM.iter().any(|folder| below(folder, path).is_some())
        && below("/usr/src", path).is_none()
        && !is_temporary(path)
}

/// Where a package's own programs and libraries are.
pub fn is_installed_software(path: &str) -> bool {
    places::INSTALLED_SOFTWARE.iter().any(|folder| below(folder, path).is_some()) && !path.contains("/systemd/")
}

pub fn is_service_data(path: &str) -> bool {
    below("/var/lib", path).is_some_and(|rest| {
        let service = rest.split('/').next().unwrap_or_default();
        places::SERVICE_DATA.iter().any(|known| service.starts_with(known))
    })
}

/// Whether the name is that of a database file, and not plainly that of a copy of one.
pub fn is_live_database(path: &str) -> bool {
    let mut words = path.split(|character: char| !character.is_ascii_alphabetic());
    // Name servers and mail servers give that ending to their settings.
    let is_setting = ["/etc", "/var/named"].iter().any(|folder| below(folder, path).is_some());
    places::DATABASE_ENDINGS.iter().any(|ending| path.ends_with(ending))
        && !is_setting
        && !path.contains(value::WORD)
        && !words.any(|word| places::COPY_WORDS.iter().any(|copy| word.eq_ignore_ascii_case(copy)))
}

pub fn is_temporary(path: &str) -> bool {
    places::TEMPORARY.iter().any(|folder| {
        below(folder, path).is_some_and(|rest| !rest.is_empty() || folder.contains("cache") || folder.contains("lists"))
    })
}

/// Whether it is what a search finds in a folder `tmp`. People keep their own work in one at home.
pub fn is_in_applications_tmp(path: &str) -> bool {
    path.split_once(FOUND)
        .is_some_and(|(root, _)| root.ends_with("/tmp/") && root.starts_with('/') && value::is_known(root))
        && !is_system(path)
        && !path::ancestors(path).any(is_home)
}

/// Whether the path lies in something that only tools make.
pub fn is_generated(path: &str) -> bool {
    path.split('/').any(|name| {
        places::GENERATED.contains(&name)
            || places::GENERATED_ENDINGS.iter().any(|ending| name.ends_with(ending) && name != "~")
    })
}

/// Whether `rest`, a path inside a project, is build output or scratch space by convention.
pub fn is_output(rest: &str) -> bool {
    rest.split('/').any(|name| places::OUTPUT.contains(&name) || name.starts_with("build-") || name.starts_with("tmp_"))
        || places::OUTPUT_ENDINGS.iter().any(|ending| rest.ends_with(ending))
        || is_rotated_log(rest)
}

/// As `app.log.1` and `app.log-20240131.gz` are.
fn is_rotated_log(file: &str) -> bool {
    let stamped = file.strip_suffix(".gz").unwrap_or(file);
    stamped.trim_end_matches(|end: char| end.is_ascii_digit() || matches!(end, '.' | '-')).ends_with(".log")
}

/// Whether the directory is where projects are checked out by convention.
pub fn holds_source(directory: &str) -> bool {
    let rest = directory.strip_prefix(HOME).or_else(|| directory.strip_prefix("/usr")).unwrap_or(directory);
    let top = rest.strip_prefix('/').and_then(|rest| rest.split('/').next());
    top.is_some_and(|top| places::PROJECT_ROOTS.contains(&top)) && value::is_known(rest) && !is_system(directory)
}

pub fn is_disk(path: &str) -> bool {
    path.strip_prefix("/dev/").is_some_and(|name| {
        places::DISKS.iter().any(|disk| name.starts_with(disk)) || name.starts_with(['*', value::UNKNOWN])
    })
}

/// Whether it is a device that is not known to be made of memory or of a file, such as a logical volume.
pub fn may_be_disk(path: &str) -> bool {
    let is_virtual = |name: &str| places::VIRTUAL_DEVICES.iter().any(|kind| name.starts_with(kind));
    path.strip_prefix("/dev/").is_some_and(|name| !is_virtual(name))
}

pub fn controls_access(path: &str) -> bool {
    let is_client_setting = path.starts_with("/etc/ssh/ssh_config")
        || path.ends_with("known_hosts")
        || path.starts_with("/etc/security/limits");
    let is_backup = path::names(path)
        .any(|name| [".bak", ".backup", ".orig"].iter().any(|ending| name.ends_with(ending)))
        && !path.contains(".d/");
    !is_client_setting
        && !is_backup
        && (file_name(path).starts_with("authorized_keys")
            || (path.starts_with('/') && places::ACCESS.iter().any(|file| below(file, path).is_some()))
            || names_any(path, places::ACCESS))
}

/// Whether nobody can log in or start a program without it.
pub fn is_vital_file(path: &str) -> bool {
    let name = file_name(path);
    places::VITAL_FILES.contains(&path)
        || (is_installed_software(path) && (name.starts_with("libc.so") || name.starts_with("ld-linux")))
        || path.starts_with("/boot/vmlinuz")
}

/// Whether it is a user's own settings or keys, which an overwrite loses.
pub fn is_personal(path: &str) -> bool {
    let rest = path::ancestors(path).find(|above| is_home(above)).and_then(|home| below(home, path));
    rest.is_some_and(|rest| places::PERSONAL.contains(&rest))
}

/// Whether changing `path` changes planlint's own settings, hooks or approvals. `tree` includes all below it.
pub fn is_guard(path: &str, tree: bool) -> bool {
    let name = file_name(path);
    let is_pattern = has_glob(name) && name.trim_matches(['*', '.', '?']).len() > 4;
    let is_named = |wanted: &str| name == wanted || (is_pattern && glob_matches(name, wanted));
    let parent = path::parent(path);
    let in_folder = |folder: &str| parent.is_some_and(|parent| parent.ends_with(folder));
    is_named("planlint.toml")
        || ((is_named("planlint") || is_named("planlint-sh")) && in_folder("/bin"))
        || path::ancestors(path).any(|above| places::GUARD_FOLDERS.iter().any(|folder| above.ends_with(folder)))
        || places::HOOK_FILES
            .iter()
            .any(|row| (in_folder(row[0]) && glob_matches(name, row[1])) || (tree && name == row[0]))
}
