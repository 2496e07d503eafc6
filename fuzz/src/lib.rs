//! Lets one run gather many faults, where libFuzzer would start anew after each.

use std::cell::RefCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, panic};

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let folder = PathBuf::from(env::var_os("PLANLINT_FAULTS")?);
    fs::create_dir_all(&folder).expect("PLANLINT_FAULTS names a folder that can be written");
    // libFuzzer's own hook aborts.
    panic::set_hook(Box::new(|panic| FIRST_PANIC.with_borrow_mut(|first| _ = first.get_or_insert(panic.to_string()))));
    Some(folder)
});

thread_local! {
    static FIRST_PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `target`. If `PLANLINT_FAULTS` names a folder, a panic does not end the run: the shortest input of each
/// kind of fault is kept there, with its message beside it.
pub fn run(target: fn(&[u8]), data: &[u8]) {
    let Some(folder) = &*FOLDER else { return target(data) };
    panic::catch_unwind(|| target(data)).ok();
    let Some(message) = FIRST_PANIC.take() else { return };
    // The place of the panic and its first words, before any text of the input.
    let kind: String = message.split(['"', '`', '\'']).next().unwrap_or_default().chars().take(200).collect();
    let kind = kind.split_once('\n').map(|(place, words)| (place, words.replace(|c: char| c.is_ascii_digit(), "")));
    let path = folder.join(format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(kind)));
    if fs::metadata(&path).is_ok_and(|known| known.len() <= data.len() as u64) {
        return;
    }
    fs::write(&path, data).and_then(|()| fs::write(path.with_extension("txt"), message)).expect("a fault is saved");
}
