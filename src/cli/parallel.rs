//! Work on every core, with results in order.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::{io, thread};

/// As much as the main thread has, so that a file is read alike alone and among others.
const STACK_BYTES: usize = 8 << 20;

/// Hands each item's result to `consume`, in the order of `items`, and stops at its first error.
pub fn map_in_order<Item: Sync, Done: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Done + Sync,
    mut consume: impl FnMut(&Item, Done) -> io::Result<()>,
) -> io::Result<()> {
    if items.len() < 2 {
        return items.iter().try_for_each(|item| consume(item, work(item)));
    }
    let (next, work) = (&AtomicUsize::new(0), &work);
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(items.len()) {
            let sender = sender.clone();
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    if items.get(index).is_none_or(|item| sender.send((index, work(item))).is_err()) {
                        break;
                    }
                }
            })?;
        }
        drop(sender);
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, done) in receiver {
            early.insert(index, done);
            while let Some(done) = early.remove(&due) {
                consume(&items[due], done)?;
                due += 1;
            }
        }
        Ok(())
    })
}
