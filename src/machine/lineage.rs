//! What a process can tell about where it came from.

/// Marks this process, and everything that it starts, as a checked command.
///
/// The mark is a limit on file locks, which Linux inherits and no longer enforces. Unlike a variable it
/// does not show in a command's environment, and it survives `env -i` and daemonizing.
pub fn mark_as_checked() {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, Rlimit, setrlimit};
        // Where the limit is already lower there is no mark, and the rules alone stop self-approval.
        let _ = setrlimit(Resource::Locks, Rlimit { current: Some(MARK), maximum: Some(MARK) });
    }
}

/// Whether this process was started, however indirectly, by a command that planlint checked and ran.
pub fn is_inside_checked_command() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::Locks).maximum == Some(MARK);
    #[cfg(not(target_os = "linux"))]
    false
}

#[cfg(target_os = "linux")]
const MARK: u64 = 2_147_454_868;

/// Names the SSH connection that this process serves.
pub fn ssh_connection() -> Option<String> {
    let addresses = std::env::var("SSH_CONNECTION").ok().filter(|addresses| !addresses.is_empty())?;
    // Client ports are soon used again, but each connection has an sshd process of its own.
    Some(format!("{addresses} {}", nearest_sshd().unwrap_or_default()))
}

/// The id and start time of the closest ancestor that is an sshd.
fn nearest_sshd() -> Option<String> {
    let sshd = super::process::ancestors().find(|process| process.name.starts_with("sshd"))?;
    Some(format!("{} {}", sshd.id, sshd.started))
}
