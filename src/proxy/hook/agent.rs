//! The coding agents whose hooks planlint answers.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Agent {
    /// Claude Code
    Claude,
    /// OpenAI Codex
    Codex,
    /// Gemini CLI
    Gemini,
    /// Cursor
    Cursor,
    /// GitHub Copilot CLI
    Copilot,
}

impl Agent {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor, Self::Copilot];

    /// As on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|agent| agent.name() == name)
    }

    /// The file that holds the user's hooks, for every project.
    pub fn user_file(self) -> Result<PathBuf, String> {
        let (variable, folder, file) = match self {
            Self::Claude => (Some("CLAUDE_CONFIG_DIR"), ".claude", "settings.json"),
            Self::Codex => (Some("CODEX_HOME"), ".codex", "hooks.json"),
            Self::Gemini => (None, ".gemini", "settings.json"),
            Self::Cursor => (None, ".cursor", "hooks.json"),
            Self::Copilot => (Some("COPILOT_HOME"), ".copilot", "hooks/planlint.json"),
        };
        let moved = variable.and_then(std::env::var_os).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let folder = moved.or_else(|| Some(std::env::home_dir()?.join(folder)));
        Ok(folder.ok_or("there is no home directory: set HOME")?.join(file))
    }

    /// The file that holds the hooks of the project at `root`.
    pub fn project_file(self, root: &Path) -> PathBuf {
        root.join(match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Copilot => ".github/hooks/planlint.json",
        })
    }
}
