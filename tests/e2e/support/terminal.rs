//! Runs a program with a pseudo-terminal as its controlling terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};

pub struct Terminal {
    keyboard: File,
    child: Child,
    screen: String,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let keyboard = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&keyboard).unwrap();
        pty::unlockpt(&keyboard).unwrap();
        let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
        let device = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
        command.stdin(device.try_clone().unwrap()).stdout(device.try_clone().unwrap()).stderr(device);
        #[expect(unsafe_code)]
        // SAFETY: the closure makes three system calls, and none allocates or takes a lock.
        unsafe {
            command.pre_exec(|| {
                // A test run that was started in the background ignores Ctrl-C, and would pass that on.
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            });
        }
        Self { keyboard: keyboard.into(), child: command.spawn().unwrap(), screen: String::new() }
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn wait_for(&mut self, words: &str) {
        while !self.screen.contains(words) {
            assert!(self.read_more(), "no {words:?} in {:?}", self.screen);
        }
    }

    /// The exit code and all that was shown.
    pub fn finish(mut self) -> (Option<i32>, String) {
        while self.read_more() {}
        (self.child.wait().unwrap().code(), std::mem::take(&mut self.screen))
    }

    fn read_more(&mut self) -> bool {
        let patience = Timespec { tv_sec: 30, tv_nsec: 0 };
        let ready = poll(&mut [PollFd::new(&self.keyboard, PollFlags::IN)], Some(&patience)).unwrap();
        assert_eq!(ready, 1, "nothing follows {:?}", self.screen);
        let mut bytes = [0; 4096];
        // Linux reports a terminal that nobody holds open as an error.
        let length = self.keyboard.read(&mut bytes).unwrap_or(0);
        self.screen += &String::from_utf8_lossy(&bytes[..length]);
        length > 0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
    }
}
