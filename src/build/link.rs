//! Links the two programs so that they start quickly on Linux with glibc.
//!
//! Loading shared libraries and relocating tables takes longer than checking a command. Cargo has no setting for
//! static linking that reaches `cargo install`, so this gives the linker arguments to the same effect.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// The standard library asks for these as shared libraries. A linker script of each name leads to the archives.
const LIBRARIES: [&str; 7] = ["gcc_s", "util", "rt", "pthread", "m", "dl", "c"];
const ARCHIVES: &str =
    "GROUP(-l:libutil.a -l:librt.a -l:libpthread.a -l:libm.a -l:libdl.a -l:libc.a -l:libgcc_eh.a -l:libgcc.a)";
/// The functions and members of libc.a that ordinary checks run, the most used group first.
/// `benches/hot_functions.py` lists them; a stale name does no harm.
const HOT_FUNCTIONS: &str = include_str!("hot-functions.txt");
/// Threads and unwinding are what a faulty static link breaks.
const PROBE: &str = "fn main() { assert!(std::thread::spawn(|| panic!()).join().is_err()) }";

/// The quickest way of linking that works here; none leaves it to rustc.
pub fn arguments(out: &Path) -> io::Result<Vec<String>> {
    println!("cargo::rerun-if-env-changed=PLANLINT_PLAIN_LINK");
    let target = env::var("TARGET").unwrap_or_default();
    let is_native = env::var("HOST").is_ok_and(|host| host == target);
    if !is_native || !target.ends_with("-linux-gnu") || env::var_os("PLANLINT_PLAIN_LINK").is_some() {
        return Ok(Vec::new());
    }
    let folder = out.join("link");
    fs::create_dir_all(&folder)?;
    for library in LIBRARIES {
        fs::write(folder.join(format!("lib{library}.so")), ARCHIVES)?;
    }
    fs::write(folder.join("probe.rs"), PROBE)?;
    let fixed_address = vec!["-no-pie".to_owned()];
    let all_static = vec!["-no-pie".to_owned(), "-static".to_owned(), format!("-L{}", folder.display())];
    let plain = [all_static, fixed_address].into_iter().find(|arguments| works(arguments, &folder)).unwrap_or_default();
    if env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        return Ok(plain);
    }
    let script = folder.join("order.ld");
    fs::write(&script, order())?;
    let ordered = [plain.clone(), vec![format!("-T{}", script.display())]].concat();
    Ok(if works(&ordered, &folder) { ordered } else { plain })
}

/// A linker script that puts the hot functions together, since the kernel maps the pages around each that is used.
fn order() -> String {
    let group = |entries: &str| {
        let (members, names): (Vec<&str>, Vec<&str>) = entries.lines().partition(|entry| entry.ends_with(".o"));
        let names: String = names.iter().map(|name| format!(".text.{name}* .text.unlikely.{name}* ")).collect();
        let members: String = members.iter().map(|member| format!("*{member}(.text .text.*)\n")).collect();
        format!("*({names})\n{members}")
    };
    let groups: String = HOT_FUNCTIONS.trim().split("\n\n").map(group).collect();
    format!("SECTIONS {{ .text.hot : {{\n{groups}}} }} INSERT BEFORE .text;\n")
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
