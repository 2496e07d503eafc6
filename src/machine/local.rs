//! The facts of the machine that planlint itself runs on. Each is looked up only when a check asks for it.

use std::cell::OnceCell;
use std::fs::{self};
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use super::survey::Surveyor;
use crate::model::{Holdings, Host, Look, Value};

/// The largest file that a check may read.
const MAX_FILE_BYTES: u64 = 256 * 1024;

#[derive(Clone, Debug)]
pub struct Machine {
    directory: Value,
    home: Option<Value>,
    search_path: Option<std::ffi::OsString>,
    /// How a step's environment differs from this process's.
    variables: Vec<(String, Option<String>)>,
    pip_is_managed: OnceCell<bool>,
    streams: Streams,
    matches_text: bool,
    surveyor: Rc<Surveyor>,
}

/// What a step's stdin and stdout are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streams {
    Unknown,
    /// This process's own, which the command takes over.
    Shared,
    /// Its stdin is at its end from the start.
    NoInput,
    Terminal,
}

impl Machine {
    /// For steps that start in `directory`, which is absolute.
    pub fn at(directory: String) -> Self {
        Self {
            directory: Value::from_outside(&directory),
            home: std::env::var("HOME").ok().filter(|home| home.starts_with('/')).as_deref().map(Value::from_outside),
            search_path: std::env::var_os("PATH"),
            variables: Vec::new(),
            pip_is_managed: OnceCell::new(),
            streams: Streams::Unknown,
            matches_text: false,
            surveyor: Rc::new(Surveyor::new()),
        }
    }

    /// For steps that start where this process did.
    pub fn here() -> Result<Self, String> {
        let directory = std::env::current_dir().map_err(|error| format!("no working directory: {error}"))?;
        match directory.into_os_string().into_string() {
            Ok(directory) => Ok(Self::at(directory)),
            Err(name) => Err(format!("the working directory {name:?} is not UTF-8")),
        }
    }

    pub fn with_streams(self, streams: Streams) -> Self {
        Self { streams, ..self }
    }

    /// For an executor that matches rules of its own against a command's words.
    pub fn matching_text(self, matches_text: bool) -> Self {
        Self { matches_text, ..self }
    }

    /// For a step whose environment differs from this process's in these `variables`.
    pub fn with_variables(self, variables: Vec<(String, Option<String>)>) -> Self {
        let path = variables.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path.clone().map(Into::into));
        Self { search_path: path.unwrap_or(self.search_path), variables, ..self }
    }

    /// The file that a shell would run for `program`.
    pub fn find_program(&self, program: &str) -> Option<PathBuf> {
        std::env::split_paths(self.search_path.as_ref()?)
            .map(|folder| Path::new(&self.directory).join(folder).join(program))
            .find(|path| fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))
    }

    /// The interpreter behind `pip`. `None` for a version manager's shim, which could lead anywhere.
    fn pip_interpreter(&self) -> Option<PathBuf> {
        let Some(pip) = self.find_program("pip").or_else(|| self.find_program("pip3")) else {
            return self.find_program("python3");
        };
        let script = self.read(&pip)?;
        let mut shebang = script.lines().next()?.strip_prefix("#!")?.split_whitespace();
        let python = shebang.find(|word| word.rsplit('/').next().is_some_and(|name| name.starts_with("python")))?;
        if python.starts_with('/') { Some(python.into()) } else { self.find_program(python) }
    }

    /// Whether the user has told pip to install into a managed Python all the same.
    fn pip_ignores_management(&self) -> bool {
        let is_on = |value: &str| ["1", "true", "yes", "on"].iter().any(|on| value.trim().eq_ignore_ascii_case(on));
        if let Some(value) = self.variable("PIP_BREAK_SYSTEM_PACKAGES") {
            return is_on(&value);
        }
        let in_home = |file| self.home.as_ref().map(|home| Path::new(home).join(file));
        [Some("/etc/pip.conf".into()), in_home(".config/pip/pip.conf"), in_home(".pip/pip.conf")]
            .into_iter()
            .filter_map(|path| self.read(&path?))
            .any(|text| {
                let mut entries = text.lines().filter_map(|line| line.split_once(['=', ':']));
                entries.any(|(key, value)| key.trim() == "break-system-packages" && is_on(value))
            })
    }
}

/// PEP 668: the standard library holds a marker file, and the interpreter is not a virtual environment's.
fn is_externally_managed(python: &Path) -> Option<bool> {
    if python.parent()?.parent()?.join("pyvenv.cfg").exists() {
        return Some(false);
    }
    let python = fs::canonicalize(python).ok()?;
    let (prefix, name) = (python.parent()?.parent()?, python.file_name()?);
    Some(["lib", "lib64"].iter().any(|lib| prefix.join(lib).join(name).join("EXTERNALLY-MANAGED").exists()))
}

impl Host for Machine {
    fn directory(&self) -> &Value {
        &self.directory
    }

    fn home(&self) -> Option<&Value> {
        self.home.as_ref()
    }

    fn variable(&self, name: &str) -> Option<Value> {
        match name {
            "PWD" => Some(self.directory.clone()),
            // A new shell sets these itself, whatever it inherits.
            "OLDPWD" | "SHLVL" | "IFS" | "_" => None,
            _ => {
                let own = self.variables.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone());
                own.unwrap_or_else(|| std::env::var(name).ok()).as_deref().map(Value::from_outside)
            }
        }
    }

    fn exists(&self, path: &Path) -> bool {
        let absent = |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
        !fs::symlink_metadata(path).is_err_and(absent)
    }

    fn real_path(&self, path: &Path) -> Option<Value> {
        fs::canonicalize(path).ok()?.to_str().map(Value::from_outside)
    }

    fn read(&self, path: &Path) -> Option<Value> {
        Some(Value::from_outside(&super::files::read_text(path, MAX_FILE_BYTES)?))
    }

    fn start_of(&self, path: &Path) -> Option<Value> {
        let mut start = Vec::new();
        super::files::open_regular(path, u64::MAX)?.take(256).read_to_end(&mut start).ok()?;
        Some(Value::from_outside(&String::from_utf8_lossy(&start)))
    }

    fn holdings(&self, path: &str, look: Look) -> Option<Rc<Holdings>> {
        self.surveyor.holdings(path, look)
    }

    fn note_conversation(&self, time: SystemTime) {
        self.surveyor.note_conversation(time);
    }

    fn has_program(&self, program: &str) -> bool {
        self.find_program(program).is_some()
    }

    fn pip_is_managed(&self) -> bool {
        *self.pip_is_managed.get_or_init(|| {
            let managed = self.pip_interpreter().and_then(|python| is_externally_managed(&python));
            managed == Some(true) && !self.pip_ignores_management()
        })
    }

    fn is_root(&self) -> bool {
        rustix::process::geteuid().is_root()
    }

    fn feeds_input(&self) -> bool {
        self.streams == Streams::Shared && !io::stdin().is_terminal()
    }

    fn has_no_input(&self) -> bool {
        self.streams == Streams::NoInput
    }

    fn matches_text(&self) -> bool {
        self.matches_text
    }

    fn has_terminal(&self) -> bool {
        self.streams == Streams::Terminal || (self.streams == Streams::Shared && io::stdout().is_terminal())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn write_program(path: &Path, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn machine(root: &Path, search: &str) -> Machine {
        Machine { search_path: Some(root.join(search).into()), ..Machine::at(root.to_str().unwrap().to_owned()) }
    }

    #[test]
    fn pip_is_managed_by_its_own_interpreter() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        write_program(&root.join("usr/bin/python3.12"), "");
        symlink("python3.12", root.join("usr/bin/python3")).unwrap();
        write_program(&root.join("usr/bin/pip"), &format!("#!{}/usr/bin/python3\n", root.display()));
        write_program(&root.join("env/bin/pip"), &format!("#!{}/env/bin/python\n", root.display()));
        symlink(root.join("usr/bin/python3"), root.join("env/bin/python")).unwrap();
        fs::write(root.join("env/pyvenv.cfg"), "").unwrap();
        write_program(&root.join("shims/pip"), "#!/usr/bin/env bash\n");
        let managed = |search| is_externally_managed(&machine(root, search).pip_interpreter()?);

        assert_eq!(managed("usr/bin"), Some(false));
        write_program(&root.join("usr/lib/python3.12/EXTERNALLY-MANAGED"), "");
        assert_eq!(managed("usr/bin"), Some(true));
        assert_eq!(managed("env/bin"), Some(false));
        assert_eq!(managed("shims"), None);
    }

    #[test]
    fn only_small_regular_files_are_read() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        fs::write(root.join("small"), "text").unwrap();
        fs::write(root.join("large"), vec![b'x'; MAX_FILE_BYTES as usize + 1]).unwrap();
        let machine = machine(root, ".");
        assert_eq!(machine.read(&root.join("small")).as_deref(), Some("text"));
        assert_eq!(machine.read(&root.join("large")), None);
        assert_eq!(machine.read(Path::new("/dev/null")), None);
        assert!(!machine.has_program("small"));
    }

    #[test]
    fn a_dangling_link_exists() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        symlink("gone", root.join("link")).unwrap();
        assert!(machine(root, ".").exists(&root.join("link")));
        assert!(!machine(root, ".").exists(&root.join("gone")));
    }
}
