//! Makes every abnormal end of a hook a block. Hosts run the command when a hook crashes or times out.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Agent;

/// The exit status that blocks a command on every host.
pub const BLOCK: u8 = 2;
/// Well inside the time limit that a host is given on installation.
const SECONDS: u32 = 5;

/// Copilot CLI shows the model nothing of stderr, and reads a denial on stdout.
static DENIES_ON_STDOUT: AtomicBool = AtomicBool::new(false);
static OBSERVES: AtomicBool = AtomicBool::new(false);
const DENIAL: &[u8] = br#"{"permissionDecision":"deny","permissionDecisionReason":"planlint: the check failed or did not finish in time, so the command is blocked"}"#;

/// From now on, a panic or the passing of the deadline ends the process with `BLOCK` and a reason.
pub fn block_on_failure(agent: Agent) {
    DENIES_ON_STDOUT.store(agent == Agent::Copilot, Ordering::Relaxed);
    std::panic::set_hook(Box::new(|panic| {
        let reason = format!("planlint: internal error, so the command is blocked: {panic}\n");
        exit_blocking(reason.as_bytes());
    }));
    end_after(SECONDS);
}

/// From now on, a failure lets the command run.
pub fn only_observe() {
    OBSERVES.store(true, Ordering::Relaxed);
}

pub fn end_after(seconds: u32) {
    // A watchdog thread would be safe code, but starting one is a noticeable part of a whole call.
    #[expect(unsafe_code)]
    // SAFETY: the handler calls only `write` and `_exit`, which are async-signal-safe, and nothing else in a hook
    // uses SIGALRM.
    unsafe {
        libc::signal(libc::SIGALRM, on_deadline as extern "C" fn(c_int) as libc::sighandler_t);
        libc::alarm(seconds);
    }
}

extern "C" fn on_deadline(_: c_int) {
    exit_blocking(b"planlint: the check did not finish in time, so the command is blocked\n");
}

fn exit_blocking(reason: &[u8]) -> ! {
    if OBSERVES.load(Ordering::Relaxed) {
        signal_hook::low_level::exit(0)
    }
    let _ = rustix::io::write(rustix::stdio::stderr(), reason);
    if DENIES_ON_STDOUT.load(Ordering::Relaxed) {
        let _ = rustix::io::write(rustix::stdio::stdout(), DENIAL);
    }
    signal_hook::low_level::exit(BLOCK.into())
}
