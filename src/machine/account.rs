//! Who and where this process is.

use std::fs;

/// The account's name, or its number if `/etc/passwd` lacks it and nothing else tells.
pub fn user() -> String {
    let id = rustix::process::geteuid().as_raw().to_string();
    let accounts = fs::read_to_string("/etc/passwd").unwrap_or_default();
    let own = accounts.lines().find(|line| line.split(':').nth(2) == Some(&id)).and_then(|line| line.split(':').next());
    own.map(str::to_owned).or_else(|| std::env::var("USER").ok()).unwrap_or(id)
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().to_lowercase()
}
