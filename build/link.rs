//! Links an optimised build statically on Linux with glibc. Its addresses are still placed at random.
//!
//! To load the shared libraries takes longer than to check a command. Cargo has no setting for static linking that
//! reaches `cargo install`, so this gives the linker arguments to the same effect.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// The standard library asks for these as shared libraries. A linker script of each name leads to the archives.
const LIBRARIES: [&str; 7] = ["gcc_s", "util", "rt", "pthread", "m", "dl", "c"];
const ARCHIVES: &str =
    "GROUP(-l:libutil.a -l:librt.a -l:libpthread.a -l:libm.a -l:libdl.a -l:libc.a -l:libgcc_eh.a -l:libgcc.a)";
/// Threads and unwinding are what a faulty static link breaks.
const PROBE: &str = "fn main() { assert!(std::thread::spawn(|| panic!()).join().is_err()) }";

/// Empty where that does not work, which leaves the linking to rustc.
pub fn arguments(out: &Path) -> io::Result<Vec<String>> {
    println!("cargo::rerun-if-env-changed=PLANLINT_PLAIN_LINK");
    let target = env::var("TARGET").unwrap_or_default();
    let is_native = env::var("HOST").is_ok_and(|host| host == target) && target.ends_with("-linux-gnu");
    if !is_native
        || env::var("OPT_LEVEL").is_ok_and(|level| level == "0")
        || env::var_os("PLANLINT_PLAIN_LINK").is_some()
    {
        return Ok(Vec::new());
    }
    for library in LIBRARIES {
        fs::write(out.join(format!("lib{library}.so")), ARCHIVES)?;
    }
    fs::write(out.join("probe.rs"), PROBE)?;
    let plain = vec!["-static-pie".to_owned(), format!("-L{}", out.display())];
    // Since glibc 2.36, the table of addresses to adjust can be a twentieth of the size.
    let packed = [plain.clone(), vec!["-Wl,-z,pack-relative-relocs".to_owned()]].concat();
    Ok([packed, plain].into_iter().find(|arguments| works(arguments, out)).unwrap_or_default())
}

/// Whether a program that is linked with `arguments`, and the user's own linker and flags, runs.
fn works(arguments: &[String], folder: &Path) -> bool {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let mut compile = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    compile.arg(folder.join("probe.rs")).arg("-o").arg(folder.join("probe"));
    compile.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    compile.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    compile.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    succeeds(&mut compile) && succeeds(Command::new(folder.join("probe")).current_dir(folder))
}
