//! The server ends of sftp, scp and rsync, whose stdin is a protocol that names the files.

use std::borrow::Cow;
use std::path::Path;

/// Where distributions keep OpenSSH's sftp server.
const SFTP_SERVERS: [&str; 6] = [
    "/usr/lib/openssh/sftp-server",
    "/usr/libexec/openssh/sftp-server",
    "/usr/lib/ssh/sftp-server",
    "/usr/libexec/ssh/sftp-server",
    "/usr/libexec/sftp-server",
    "/usr/lib/sftp-server",
];

/// Whether a call with these words serves a file transfer.
pub fn is_server(words: &[impl AsRef<str>]) -> bool {
    let mut words = words.iter().map(AsRef::as_ref);
    match words.next().and_then(|program| program.rsplit('/').next()) {
        Some("sftp-server" | "internal-sftp") => true,
        Some("scp") => words
            .take_while(|word| word.starts_with('-'))
            .any(|option| option.ends_with(['t', 'f']) && option.chars().all(|letter| "-dfpqrtv".contains(letter))),
        Some("rsync") => words.next() == Some("--server"),
        _ => false,
    }
}

/// If `command` starts one of the system's transfer servers and can do nothing else, the shell that does so.
pub fn lone_server(command: &str) -> Option<Cow<'_, str>> {
    let (program, arguments) = command.split_once(' ').unwrap_or((command, ""));
    let trusted = ["internal-sftp", "scp", "rsync"].contains(&program) || SFTP_SERVERS.contains(&program);
    if !trusted || command.contains([';', '&', '|', '$', '`', '<', '>', '(', ')', '\n']) {
        return None;
    }
    if !is_server(&shell_words::split(command).ok()?) {
        return None;
    }
    // `internal-sftp` is a keyword of sshd, not a program.
    match SFTP_SERVERS.iter().find(|server| program == "internal-sftp" && Path::new(server).exists()) {
        Some(server) => Some(format!("{server} {arguments}").into()),
        None => Some(command.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_transfer_and_nothing_more_is_a_lone_server() {
        for command in ["scp -t dir", "scp -r -p -f *.log", "internal-sftp -R", "rsync --server -e.Ls . dir"] {
            assert!(lone_server(command).is_some(), "{command}");
        }
        for command in ["scp -t a; ls", "scp -t $(ls)", "scp -t a\nls", "./sftp-server", "scp a host:b", "rsync a b"] {
            assert!(lone_server(command).is_none(), "{command}");
        }
    }
}
