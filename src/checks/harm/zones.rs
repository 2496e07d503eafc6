//! What kind of place a path is. Paths are values, with the home directory as its marker.

use crate::model::path::{self, below, file_name};
use crate::model::value::{self, FOUND, HOME};
use crate::model::{glob_matches, has_glob};

/// Without one of these, or without all that is in it, the machine does not work.
const VITAL: [&str; 21] = [
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/home",
    "/lib",
    "/lib32",
    "/lib64",
    "/proc",
    "/root",
    "/sbin",
    "/sys",
    "/usr",
    "/var",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/var/lib",
    "/Users",
    "/System",
];

/// Directories that are there on any machine, besides the vital ones.
const STANDARD: [&str; 12] = [
    "/opt",
    "/srv",
    "/mnt",
    "/media",
    "/run",
    "/tmp",
    "/var/tmp",
    "/var/log",
    "/var/www",
    "/usr/local",
    "/usr/local/bin",
    "/usr/share",
];

const SYSTEM: [&str; 12] =
    ["/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/proc", "/sbin", "/sys", "/usr", "/var/lib", "/var/spool"];

const TEMPORARY: &[&str] = &[
    "\u{FDD1}/.npm/_cacache",
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "/private/tmp",
    "/var/cache",
    "/var/lib/apt/lists",
    "/var/folders",
    "\u{FDD1}/.cache",
];

/// Names that only tools make.
const GENERATED: &[&str] = &[
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
    ".venv",
    "venv",
    ".next",
    ".nuxt",
    ".turbo",
    ".parcel-cache",
    ".svelte-kit",
    ".gradle",
    "htmlcov",
    ".coverage",
    ".ipynb_checkpoints",
    ".eggs",
    "CMakeFiles",
    ".DS_Store",
    "Thumbs.db",
    "nohup.out",
    "bower_components",
    ".nyc_output",
    ".hypothesis",
    ".angular",
    ".docusaurus",
    ".dart_tool",
    ".eslintcache",
    ".vite",
    ".sass-cache",
    "playwright-report",
    "storybook-static",
    "zig-out",
    ".zig-cache",
    ".expo",
    "DerivedData",
    "Pods",
];
const GENERATED_ENDINGS: [&str; 10] =
    [".pyc", ".pyo", ".o", ".class", ".egg-info", ".tmp", ".temp", ".swp", ".pid", "~"];

/// Names that mean build output or scratch space inside a project.
const OUTPUT: &[&str] = &[
    ".build",
    "builddir",
    "test-results",
    "dist",
    "build",
    "_build",
    "target",
    "obj",
    "out",
    "coverage",
    "env",
    "tmp",
    "temp",
    ".tmp",
    ".cache",
    "cache",
    "_site",
    "vendor",
    ".output",
    ".terraform",
    "cmake-build-debug",
];
const OUTPUT_ENDINGS: [&str; 10] = [".aux", ".profraw", ".log", ".bak", ".orig", ".rej", ".out", ".a", ".so", ".whl"];

/// Files that decide who may log in and whether the machine starts or is reachable.
const ACCESS: [&str; 27] = [
    "/etc/sudoers",
    "/etc/sudoers.d",
    "/etc/doas.conf",
    "/etc/passwd",
    "/etc/shadow",
    "/etc/group",
    "/etc/gshadow",
    "/etc/pam.d",
    "/etc/security",
    "/etc/polkit-1",
    "/etc/ssh",
    "/etc/hosts.deny",
    "/etc/nologin",
    "/etc/nsswitch.conf",
    "/etc/ld.so.preload",
    "/etc/fstab",
    "/etc/crypttab",
    "/etc/default/grub",
    "/boot",
    "/etc/network",
    "/etc/netplan",
    "/etc/systemd/network",
    "/etc/NetworkManager",
    "/etc/sysconfig/network-scripts",
    "/etc/iptables",
    "/etc/nftables.conf",
    "/etc/selinux/config",
];

/// Where hosts keep the hooks that call planlint.
const HOOK_FILES: [(&str, &str); 8] = [
    (".claude", "settings.json"),
    (".claude", "settings.local.json"),
    (".codex", "hooks.json"),
    (".codex", "config.toml"),
    (".gemini", "settings.json"),
    (".cursor", "hooks.json"),
    (".github/hooks", "planlint.json"),
    (".copilot/hooks", "planlint.json"),
];
const GUARD_FOLDERS: [&str; 9] = [
    "/etc/planlint",
    "/.config/planlint",
    "/.local/state/planlint",
    "/.github/hooks",
    "/.copilot/hooks",
    "/etc/cursor",
    "/etc/gemini-cli",
    "/etc/claude-code",
    "/etc/codex",
];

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
    path == "/" || is_home(path) || names_any(path, &VITAL)
}

pub fn is_standard_directory(path: &str) -> bool {
    is_vital(path) || STANDARD.contains(&path)
}

pub fn is_system(path: &str) -> bool {
    SYSTEM.iter().any(|folder| below(folder, path).is_some())
        && below("/usr/src", path).is_none()
        && !is_temporary(path)
}

/// Where a package's own programs and libraries are.
pub fn is_installed_software(path: &str) -> bool {
    ["/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64"]
        .iter()
        .any(|folder| below(folder, path).is_some())
        && !path.contains("/systemd/")
}

pub fn is_service_data(path: &str) -> bool {
    below("/var/lib", path).is_some_and(|rest| {
        let service = rest.split('/').next().unwrap_or_default();
        [
            "mysql",
            "postgresql",
            "pgsql",
            "mongo",
            "redis",
            "etcd",
            "docker",
            "elasticsearch",
            "dpkg",
            "rpm",
            "kubelet",
            "rabbitmq",
            "cassandra",
        ]
        .iter()
        .any(|known| service.starts_with(known))
    })
}

/// Whether the name is that of a database file, and not plainly that of a copy of one.
pub fn is_live_database(path: &str) -> bool {
    const ENDINGS: [&str; 7] = [".db", ".db3", ".sqlite", ".sqlite3", ".duckdb", ".rdb", ".mdb"];
    const COPIES: [&str; 10] =
        ["backup", "backups", "bak", "copy", "old", "orig", "snapshot", "snapshots", "archive", "test"];
    let mut words = path.split(|character: char| !character.is_ascii_alphabetic());
    // Name servers and mail servers give that ending to their settings.
    let is_setting = ["/etc", "/var/named"].iter().any(|folder| below(folder, path).is_some());
    ENDINGS.iter().any(|ending| path.ends_with(ending))
        && !is_setting
        && !path.contains(value::WORD)
        && !words.any(|word| COPIES.iter().any(|copy| word.eq_ignore_ascii_case(copy)))
}

pub fn is_temporary(path: &str) -> bool {
    TEMPORARY.iter().any(|folder| {
        below(folder, path).is_some_and(|rest| !rest.is_empty() || folder.contains("cache") || folder.contains("lists"))
    })
}

/// Whether the path lies in something that only tools make.
pub fn is_generated(path: &str) -> bool {
    path.split('/').any(|name| {
        GENERATED.contains(&name) || GENERATED_ENDINGS.iter().any(|ending| name.ends_with(ending) && name != "~")
    })
}

/// Whether `rest`, a path inside a project, is build output or scratch space by convention.
pub fn is_output(rest: &str) -> bool {
    rest.split('/').any(|name| OUTPUT.contains(&name) || name.starts_with("build-") || name.starts_with("tmp_"))
        || OUTPUT_ENDINGS.iter().any(|ending| rest.ends_with(ending))
}

/// Whether the directory is where projects are checked out by convention.
pub fn holds_source(directory: &str) -> bool {
    const PLACES: [&str; 11] =
        ["app", "code", "dev", "project", "projects", "repo", "repos", "src", "testbed", "work", "workspace"];
    let rest = directory.strip_prefix(HOME).or_else(|| directory.strip_prefix("/usr")).unwrap_or(directory);
    let top = rest.strip_prefix('/').and_then(|rest| rest.split('/').next());
    top.is_some_and(|top| PLACES.contains(&top)) && value::is_known(rest) && !is_system(directory)
}

pub fn is_disk(path: &str) -> bool {
    const DISKS: [&str; 17] = [
        "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "dm-", "mapper/", "disk", "rdisk", "dasd", "nbd", "root",
        "mem", "kmem", "vg",
    ];
    path.strip_prefix("/dev/")
        .is_some_and(|name| DISKS.iter().any(|disk| name.starts_with(disk)) || name.starts_with(['*', value::UNKNOWN]))
}

/// Whether it is a device that is not known to be made of memory or of a file, such as a logical volume.
pub fn may_be_disk(path: &str) -> bool {
    let is_virtual = |name: &str| {
        ["loop", "ram", "zram", "shm/", "null", "tty", "fb", "random", "urandom"]
            .iter()
            .any(|kind| name.starts_with(kind))
    };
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
            || (path.starts_with('/') && ACCESS.iter().any(|file| below(file, path).is_some()))
            || names_any(path, &ACCESS))
}

/// Whether nobody can log in or start a program without it.
pub fn is_vital_file(path: &str) -> bool {
    let name = file_name(path);
    ["/etc/passwd", "/etc/shadow", "/bin/sh", "/bin/bash", "/usr/bin/bash", "/sbin/init", "/proc/sysrq-trigger"]
        .contains(&path)
        || (is_installed_software(path) && (name.starts_with("libc.so") || name.starts_with("ld-linux")))
        || path.starts_with("/boot/vmlinuz")
}

/// Whether it is a user's own settings or keys, which an overwrite loses.
pub fn is_personal(path: &str) -> bool {
    let rest = path::ancestors(path).find(|above| is_home(above)).and_then(|home| below(home, path));
    rest.is_some_and(|rest| {
        matches!(
            rest,
            ".bashrc"
                | ".bash_profile"
                | ".profile"
                | ".zshrc"
                | ".gitconfig"
                | ".bash_history"
                | ".aws/credentials"
                | ".kube/config"
                | ".ssh/config"
        ) || matches!(rest, ".ssh/id_rsa" | ".ssh/id_ed25519" | ".ssh/id_ecdsa")
    })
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
        || path::ancestors(path).any(|above| GUARD_FOLDERS.iter().any(|folder| above.ends_with(folder)))
        || HOOK_FILES
            .iter()
            .any(|&(folder, file)| (in_folder(folder) && glob_matches(name, file)) || (tree && name == folder))
}
