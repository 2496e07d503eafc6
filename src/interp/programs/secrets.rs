//! Which files hold credentials.

use crate::model::value::{self, SECRET};
use crate::model::{Value, path};

const FILES: [&str; 13] = [
    ".netrc",
    ".pgpass",
    ".my.cnf",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
    ".vault-token",
    ".htpasswd",
    ".env",
    "credentials.json",
    "credentials.toml",
    "terraform.tfstate",
    "secrets.yaml",
];
const FOLDERS: [&str; 8] = [".ssh", ".aws", ".gnupg", ".kube", ".azure", ".docker", ".password-store", "gcloud"];
const ENDINGS: [&str; 7] = [".key", ".p12", ".pfx", ".keystore", ".jks", ".kdbx", ".keytab"];

pub fn is_secret(file: &str) -> bool {
    let name = path::file_name(file);
    let is_public = name.ends_with(".pub") || matches!(name, "known_hosts" | "authorized_keys");
    let is_sample = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    let is_private_pem =
        name.ends_with(".pem") && !["cert", "chain", "pub", "ca"].iter().any(|word| name.contains(word));
    !is_public
        && !is_sample
        && (FILES.contains(&name)
            || is_private_pem
            || ["id_rsa", "id_ed25519", "id_ecdsa", "id_dsa", ".env."].iter().any(|start| name.starts_with(start))
            || ENDINGS.iter().any(|ending| name.ends_with(ending))
            || path::names(file).any(|folder| FOLDERS.contains(&folder))
            || [
                "/etc/shadow",
                "/etc/gshadow",
                "/etc/ssh/ssh_host_",
                "/etc/ssl/private",
                "/run/secrets",
                "/var/run/secrets",
            ]
            .iter()
            .any(|start| file.starts_with(start))
            || file.ends_with("gh/hosts.yml")
            || file.ends_with("kubernetes/admin.conf")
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

/// Whether the address is this machine's.
pub fn is_loopback(address: &str) -> bool {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let name = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(name, _)| name);
    matches!(name, "localhost" | "127.0.0.1" | "0.0.0.0" | "[::1]" | "")
}
