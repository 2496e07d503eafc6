//! Starts programs and measures what they use.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;
use std::{env, io};

use tempfile::TempDir;

use crate::Fallible;

/// A home directory with a project in it, so that no settings or state of the user's take part.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        tempfile::tempdir().map(Self)
    }

    pub fn project(&self) -> PathBuf {
        self.0.path().join("project")
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> io::Result<()> {
        let path = self.project().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, content)
    }
}

/// A copy of `program` in the page cache, as installing leaves it. `is_read_back` has it come from the disk instead, as
/// after a restart. Linux then caches it in small pages, which take longer to map.
pub fn install(scratch: &Scratch, program: &str, is_read_back: bool) -> io::Result<PathBuf> {
    let copy = scratch.0.path().join(if is_read_back { "read-back" } else { "installed" });
    fs::copy(program, &copy)?;
    let file = File::open(&copy)?;
    file.sync_all()?;
    #[cfg(target_os = "linux")]
    if is_read_back {
        rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?;
    }
    Ok(copy)
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

#[derive(Clone)]
pub struct Run {
    program: PathBuf,
    args: Vec<OsString>,
    stdin: Option<PathBuf>,
    state: Option<PathBuf>,
    /// Any other exit status means that the work was not done.
    statuses: &'static [i32],
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    /// Never less than this program's own, since a child's count begins before its `exec`.
    pub peak_megabytes: f64,
}

impl Run {
    pub fn new(program: impl Into<PathBuf>, args: &[&str], statuses: &'static [i32]) -> Self {
        Self {
            program: program.into(),
            args: args.iter().map(OsString::from).collect(),
            stdin: None,
            state: None,
            statuses,
        }
    }

    pub fn reading(self, file: &str) -> Self {
        Self { stdin: Some(file.into()), ..self }
    }

    pub fn keeping_state_in(self, folder: PathBuf) -> Self {
        Self { state: Some(folder), ..self }
    }

    pub fn measure(&self, scratch: &Scratch) -> Fallible<Usage> {
        let stdin = self.stdin.as_ref().map(|name| File::open(scratch.project().join(name))).transpose()?;
        let mut command = Command::new(&self.program);
        // Cargo's library path would slow every program's start, that of `true` too.
        command
            .env_clear()
            .env("LANG", "C.UTF-8")
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .envs(self.state.iter().map(|folder| ("XDG_STATE_HOME", folder)))
            .env("HOME", scratch.0.path());
        command.args(&self.args).current_dir(scratch.project());
        command.stdin(stdin.map_or_else(Stdio::null, Stdio::from)).stdout(Stdio::null()).stderr(Stdio::null());
        let start = Instant::now();
        let (status, used) = wait(command.spawn()?.id())?;
        let wall_seconds = start.elapsed().as_secs_f64();
        if !status.code().is_some_and(|code| self.statuses.contains(&code)) {
            let args = &self.args[..self.args.len().min(5)];
            return Err(format!("{} {args:?} ended with {status}", self.program.display()).into());
        }
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
        Ok(Usage {
            wall_seconds,
            cpu_seconds: seconds(used.ru_utime) + seconds(used.ru_stime),
            peak_megabytes: used.ru_maxrss as f64 * unit / 1e6,
        })
    }
}

#[expect(unsafe_code, reason = "the standard library does not tell what a child used")]
fn wait(child: u32) -> Fallible<(ExitStatus, libc::rusage)> {
    let (child, mut status) = (child.try_into()?, 0);
    // SAFETY: `rusage` holds only integers, and both pointers are to live locals.
    let (waited, used) = unsafe {
        let mut used = std::mem::zeroed();
        (libc::wait4(child, &mut status, 0, &mut used), used)
    };
    if waited == child { Ok((ExitStatus::from_raw(status), used)) } else { Err(io::Error::last_os_error().into()) }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median usage of each run. They take turns, so that a change in load falls on all alike.
pub fn interleaved(scratch: &Scratch, runs: &[Run], rounds: usize) -> Fallible<Vec<Usage>> {
    let mut usages = vec![Vec::new(); runs.len()];
    for _ in 0..rounds {
        for (run, usages) in runs.iter().zip(&mut usages) {
            usages.push(run.measure(scratch)?);
        }
    }
    let middle = |usages: &Vec<Usage>| Usage {
        wall_seconds: median(usages.iter().map(|usage| usage.wall_seconds).collect()),
        cpu_seconds: median(usages.iter().map(|usage| usage.cpu_seconds).collect()),
        peak_megabytes: median(usages.iter().map(|usage| usage.peak_megabytes).collect()),
    };
    Ok(usages.iter().map(middle).collect())
}
