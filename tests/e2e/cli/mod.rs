//! The `planlint` program, end to end. No test here runs a checked command, but for the example's `echo`.

mod audit;
mod baseline;
mod batch;
mod check;
mod feedback;
mod filter;
mod fix;
mod formats;

mod settings;
mod tools;
mod walk;

use crate::support::*;

const ALLOWED: &str = r#"["ls -l"]"#;
const REPAIRABLE: &str = "[\n  \"python3 -m venv env\",\n  \"source env/bin/activate\",\n  \"pip install flask\"\n]\n";
const REPAIRED: &str = "[\n  \"python3 -m venv env\",\n  \"env/bin/pip install flask\"\n]\n";
const RISKY: &str = r#"["rm -rf /srv/example-data"]"#;
const DENIED: &str = r#"["echo 'open"]"#;
const WARNED: &str = r#"["pip install flask"]"#;
const ASKS_FOR_NAME: &str = r#"{"name": "get_env", "arguments": {"key": "APP"}}"#;
const WRITES_NAME: &str = r#"{"name": "write_file", "arguments": {"path": "a", "content": "APP"}}"#;
