//! What lies at a path on the machine, for weighing what a command would lose.

use super::Value;

/// Which files at a path to look at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Look {
    /// Without what is in folders.
    Files,
    /// Folders too, with all that is in them. Folders of build output are left out if the path is `in_project`.
    Trees { in_project: bool },
    /// What git does not track, and with `ignored` also what it ignores.
    Untracked { ignored: bool },
    /// Tracked files that differ from the index, and with `staged` also from the latest commit.
    Changes { staged: bool },
}

#[derive(Debug, Default)]
pub struct Holdings {
    /// Whether anything is at the path.
    pub exists: bool,
    /// Regular files. Links are not followed, and hold nothing themselves.
    pub files: Vec<HeldFile>,
    /// Repositories from before the conversation, whose history would go too.
    pub repositories: usize,
    /// File systems that are mounted there. None is entered.
    pub local_mounts: usize,
    pub remote_mounts: usize,
    /// There is more than may be looked at, or some of it could not be read.
    pub is_partial: bool,
}

#[derive(Debug)]
pub struct HeldFile {
    pub path: Value,
    pub bytes: u64,
    pub standing: Standing,
    pub age: Age,
    /// It is machine code, which a build made.
    pub is_compiled: bool,
}

/// What git knows of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// git has every byte of it.
    Stored,
    Changed,
    Untracked,
    Ignored,
    /// It is in no repository.
    Unversioned,
}

/// How a file stands to the start of the conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    Older,
    /// It is older, and has been written since.
    Edited,
    New,
}
