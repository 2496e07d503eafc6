//! Which files hold credentials.

use crate::catalog::lists::secrets;
use crate::model::value::{self, SECRET};
use crate::model::{Value, path};

pub fn is_secret(file: &str) -> bool {
    let name = path::file_name(file);
    let is_public = name.ends_with(".pub") || secrets::PUBLIC_FILES.contains(&name);
    let is_sample = secrets::SAMPLE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    let is_private_pem = name.ends_with(".pem") && !secrets::PUBLIC_PEM_WORDS.iter().any(|word| name.contains(word));
    !is_public
        && !is_sample
        && (secrets::FILES.contains(&name)
            || is_private_pem
            || secrets::NAME_STARTS.iter().any(|start| name.starts_with(start))
            || secrets::ENDINGS.iter().any(|ending| name.ends_with(ending))
            || path::names(file).any(|folder| secrets::FOLDERS.contains(&folder))
            || secrets::PATH_STARTS.iter().any(|start| file.starts_with(start))
            || secrets::PATH_ENDINGS.iter().any(|ending| file.ends_with(ending))
            || (file.starts_with("/proc/") && name == "environ"))
}

/// The text of a file that the plan did not write.
pub fn unknown_content(file: &str) -> Value {
    let mut content = value::unknown();
    if is_secret(file) {
        content.mark(SECRET);
    }
    content
}

/// The name of the machine in an address.
pub fn host_of(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(name, _)| name)
}

/// Whether the address is this machine's.
pub fn is_loopback(address: &str) -> bool {
    matches!(host_of(address), "localhost" | "127.0.0.1" | "0.0.0.0" | "[::1]" | "")
}
