//! How much of its input a command reads, which decides whether an endless writer before it ever ends.

use super::control::literal;
use crate::interp::trace::call::Sink;
use crate::syntax::{Command, CommandKind};

/// Whether the command is known to go on for as long as there is input.
pub fn reads_to_end(name: &str, args: &[&str]) -> bool {
    let has_letter = |letters: &[char]| args.iter().any(|word| word.starts_with('-') && word.contains(letters));
    match name {
        "base32" | "base64" | "bzip2" | "cat" | "cksum" | "cut" | "fold" | "gzip" | "md5sum" | "nl" | "rev"
        | "sha1sum" | "sha256sum" | "sha512sum" | "sort" | "strings" | "tac" | "tail" | "tee" | "tr" | "uniq"
        | "wc" | "xz" | "zstd" => true,
        "od" => !has_letter(&['N', 'r']),
        "hexdump" | "xxd" => !has_letter(&['n', 'l']),
        "grep" | "egrep" => !has_letter(&['m', 'q', 'l', 'L']),
        _ => false,
    }
}

fn stops_early(name: &str, args: &[&str]) -> bool {
    match name {
        "head" => true,
        "grep" | "egrep" | "rg" => args.iter().any(|word| {
            matches!(*word, "--quiet" | "--silent")
                || word.starts_with("--max-count")
                || (word.starts_with('-') && !word.starts_with("--") && word.contains(['m', 'q']))
        }),
        "sed" => args.iter().any(|word| word.ends_with('q')),
        _ => false,
    }
}

/// Where each stage of a pipeline writes, given where the last one does.
pub fn sinks(stages: &[Command], last: Sink) -> Vec<Sink> {
    let mut sinks = vec![last];
    let mut pipe = if matches!(last, Sink::Pipe | Sink::ShortPipe) { Sink::Pipe } else { Sink::FullPipe };
    for reader in stages.iter().skip(1).rev() {
        let words: Vec<&str> = match &reader.kind {
            CommandKind::Simple { words, .. } => words.iter().filter_map(literal).collect(),
            _ => Vec::new(),
        };
        let (name, args) = words.split_first().unwrap_or((&"", &[]));
        if stops_early(name, args) {
            pipe = Sink::ShortPipe;
        } else if pipe == Sink::FullPipe && !reads_to_end(name, args) {
            pipe = Sink::Pipe;
        }
        sinks.push(pipe);
    }
    sinks.reverse();
    sinks
}
