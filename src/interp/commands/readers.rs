//! How much of its input a command reads, which decides whether an endless writer before it ever ends.

use std::cell::LazyCell;

use super::control::literal;
use crate::catalog::{Catalog, Trait};
use crate::interp::trace::call::Sink;
use crate::model::path;
use crate::syntax::{self, Command, CommandKind, Script, Visitor};

/// Where each stage of a pipeline writes, given where the last one does.
pub fn sinks(catalog: &Catalog, stages: &[Command], last: Sink) -> Vec<Sink> {
    let mut sinks = vec![last];
    let mut pipe = if matches!(last, Sink::Pipe | Sink::ShortPipe) { Sink::Pipe } else { Sink::FullPipe };
    for reader in stages.iter().skip(1).rev() {
        let words: Vec<&str> = match &reader.kind {
            CommandKind::Simple { words, .. } => words.iter().filter_map(literal).collect(),
            _ => Vec::new(),
        };
        if let CommandKind::While { body, .. } = &reader.kind {
            if pipe == Sink::FullPipe && can_leave(body) {
                pipe = Sink::Pipe;
            }
            sinks.push(pipe);
            continue;
        }
        let (name, args) = words.split_first().unwrap_or((&"", &[]));
        let name = path::file_name(name);
        let (program, reading) = (catalog.program(name), LazyCell::new(|| catalog.read(name, args)));
        let is = |wanted| {
            let by_arguments = || reading.as_ref().is_some_and(|reading| reading.is(wanted));
            program.is_some_and(|program| program.always_is(wanted).unwrap_or_else(by_arguments))
        };
        if is(Trait::StopsEarly) {
            pipe = Sink::ShortPipe;
        } else if pipe == Sink::FullPipe && !is(Trait::ReadsToEnd) {
            pipe = Sink::Pipe;
        }
        sinks.push(pipe);
    }
    sinks.reverse();
    sinks
}

/// Whether a command in the body of a loop can end it.
fn can_leave(body: &Script) -> bool {
    struct Search(bool);
    impl Visitor for Search {
        fn command(&mut self, command: &Command) {
            if let CommandKind::Simple { words, .. } = &command.kind {
                let name = words.first().and_then(literal);
                self.0 |= matches!(name, Some("break" | "exit" | "return" | "exec" | "kill" | "pkill" | "killall"));
            }
        }
    }
    let mut search = Search(false);
    syntax::walk(body, &mut search);
    search.0
}
