//! What Codex leaves out of its payloads and writes to its transcript: a call's own arguments, and its exit status.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};

use serde_json::Value;

/// A call that is under way is near the end.
const TAIL_BYTES: u64 = 2 << 20;

pub struct Transcript<'a> {
    pub path: &'a str,
    pub call: &'a str,
}

impl Transcript<'_> {
    pub fn arguments(&self) -> Option<Value> {
        self.latest(|record| {
            let is_call = record["call_id"] == self.call && record["type"] == "function_call";
            serde_json::from_str(record["arguments"].as_str().filter(|_| is_call)?).ok()
        })
    }

    pub fn exit_status(&self) -> Option<i64> {
        self.latest(|record| {
            let is_own = |entry: &&Value| entry["id"] == self.call || entry["call_id"] == self.call;
            [record, &record["item"]].into_iter().find(is_own)?["exit_code"].as_i64()
        })
    }

    fn latest<T>(&self, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let length = fs::metadata(self.path).ok().filter(fs::Metadata::is_file)?.len();
        let (mut file, mut tail) = (File::open(self.path).ok()?, Vec::new());
        file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES))).ok()?;
        file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
        let tail = String::from_utf8_lossy(&tail);
        let mut lines = tail.lines().rev().filter(|line| line.contains(self.call));
        lines.find_map(|line| read(&serde_json::from_str::<Value>(line).ok()?["payload"]))
    }
}
