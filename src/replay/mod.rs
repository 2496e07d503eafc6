//! Scores a file of model outputs, and decides whether the model may be promoted.

mod baseline;
mod gates;
mod record;
mod scorecard;
mod tally;
mod text;

use std::io::{self, BufRead, ErrorKind};

pub use baseline::saved_score;
pub use gates::Gates;
use record::Record;
pub use scorecard::Scorecard;
use tally::Tally;

use crate::engine::Checker;
use crate::machine::files::append_line;

/// Checks each line of `records` in turn. `progress` is told how many records and bytes have been read.
pub fn score(
    checker: &Checker,
    mut records: impl BufRead,
    mut progress: impl FnMut(u64, u64),
) -> io::Result<Scorecard> {
    let (mut tally, mut line, mut bytes) = (Tally::default(), Vec::new(), 0);
    for number in 1.. {
        line.clear();
        let record = match append_line(&mut records, &mut line) {
            Ok(false) => break,
            Ok(true) if is_audit_record(&line) => {
                let advice =
                    "it is an audit log, which holds decisions and no outputs of a model; `planlint log` reads it";
                return Err(io::Error::new(ErrorKind::InvalidData, advice));
            }
            Ok(true) => Record::read(checker, &line),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                bytes += records.skip_until(b'\n')? as u64;
                Some(Record::unreadable(format!("cannot read the line: {error}")))
            }
            Err(error) => return Err(error),
        };
        bytes += line.len() as u64;
        if let Some(record) = record {
            tally.add(number, record);
            progress(tally.card.records, bytes);
        }
    }
    Ok(tally.finish())
}

fn is_audit_record(line: &[u8]) -> bool {
    let has_keys =
        |record: serde_json::Value| ["rule_set", "input_sha256", "verdict"].iter().all(|key| record.get(key).is_some());
    str::from_utf8(line)
        .is_ok_and(|text| text.contains("\"rule_set\"") && serde_json::from_str(text).is_ok_and(has_keys))
}
