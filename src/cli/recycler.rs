//! The programs' allocator: the system's, with freed small blocks kept for reuse.
//!
//! A check makes about a hundred small allocations, and `malloc` and `free` were a fifth of its instructions.
//! A whole other allocator would have to be set up in each hook call, which is too short to pay that back.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// Small blocks have this alignment, and a multiple of it as their size.
const GRAIN: usize = 16;
const SIZES: usize = 32;
/// Of each size. It bounds what a thread holds back, and what is lost when the thread ends.
const MOST_KEPT: usize = 128;

/// Freed blocks of one size. Each holds the address of the next.
struct Shelf {
    first: Cell<*mut u8>,
    count: Cell<usize>,
}

thread_local! {
    // With a constant value and no destructor, using it never allocates or fails.
    static SHELVES: [Shelf; SIZES] = const { [const { Shelf { first: Cell::new(ptr::null_mut()), count: Cell::new(0) } }; SIZES] };
}

/// The shelf for a small block, and the layout that all of its blocks have.
#[inline]
fn shelf_for(layout: Layout) -> Option<(usize, Layout)> {
    let index = layout.size().checked_sub(1)? / GRAIN;
    if index >= SIZES || layout.align() > GRAIN {
        return None;
    }
    Some((index, Layout::from_size_align((index + 1) * GRAIN, GRAIN).ok()?))
}

/// Out of line, so that taking a block from a shelf needs no stack frame.
#[inline(never)]
#[expect(unsafe_code, reason = "it has the contract of `GlobalAlloc::alloc`")]
unsafe fn from_system(layout: Layout) -> *mut u8 {
    unsafe { System.alloc(layout) }
}

pub struct Recycler;

// SAFETY: every block comes from `System` and goes back to it with the same layout: its shelf's, or else the
// caller's. A block on a shelf is owned by that shelf alone, which only its own thread reaches, and it is large
// and aligned enough for an address.
#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
unsafe impl GlobalAlloc for Recycler {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some((index, rounded)) = shelf_for(layout) else { return unsafe { from_system(layout) } };
        SHELVES.with(|shelves| {
            let (shelf, block) = (&shelves[index], shelves[index].first.get());
            if block.is_null() {
                return unsafe { from_system(rounded) };
            }
            shelf.first.set(unsafe { block.cast::<*mut u8>().read() });
            shelf.count.set(shelf.count.get() - 1);
            block
        })
    }

    /// The system gives a large block untouched pages, which take no memory until they are used.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc_zeroed(shelf_for(layout).map_or(layout, |(_, rounded)| rounded)) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some((index, rounded)) = shelf_for(layout) else { return unsafe { System.dealloc(block, layout) } };
        SHELVES.with(|shelves| {
            let shelf = &shelves[index];
            if shelf.count.get() == MOST_KEPT {
                return unsafe { System.dealloc(block, rounded) };
            }
            unsafe { block.cast::<*mut u8>().write(shelf.first.replace(block)) };
            shelf.count.set(shelf.count.get() + 1);
        });
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let Ok(wanted) = Layout::from_size_align(size, layout.align()) else { return ptr::null_mut() };
        match (shelf_for(layout), shelf_for(wanted)) {
            (None, None) => unsafe { System.realloc(block, layout, size) },
            (old, new) if old == new => block,
            _ => unsafe {
                let moved = self.alloc(wanted);
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[expect(unsafe_code, reason = "it calls the allocator")]
    fn blocks_are_aligned_and_keep_their_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut live: Vec<(*mut u8, Layout, u8)> = Vec::new();
        for round in 0..30_000 {
            let (size, byte) = (random.usize(1..2 * SIZES * GRAIN), random.u8(..));
            let is_growing = round / 10_000 != 1;
            // SAFETY: a block is used only with the layout that it has, and only until it is freed.
            unsafe {
                let holds = |block: *mut u8, size, byte| std::slice::from_raw_parts(block, size) == vec![byte; size];
                let (block, layout) = if live.is_empty() || (is_growing && random.u8(..10) > 0) {
                    let layout = Layout::from_size_align(size, 1 << random.u8(..6)).unwrap();
                    let is_zeroed = random.u8(..8) == 0;
                    let block = if is_zeroed { Recycler.alloc_zeroed(layout) } else { Recycler.alloc(layout) };
                    assert!(!is_zeroed || holds(block, size, 0));
                    (block, layout)
                } else {
                    let (block, old, old_byte) = live.swap_remove(random.usize(..live.len()));
                    assert!(holds(block, old.size(), old_byte));
                    if random.u8(..4) > 0 {
                        Recycler.dealloc(block, old);
                        continue;
                    }
                    let block = Recycler.realloc(block, old, size);
                    assert!(holds(block, size.min(old.size()), old_byte));
                    (block, Layout::from_size_align(size, old.align()).unwrap())
                };
                assert_eq!(block.addr() % layout.align(), 0);
                block.write_bytes(byte, size);
                live.push((block, layout, byte));
            }
            assert!(SHELVES.with(|shelves| shelves.iter().all(|shelf| shelf.count.get() <= MOST_KEPT)));
        }
    }
}
