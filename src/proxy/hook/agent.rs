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
    /// OpenCode
    #[value(name = "opencode")]
    OpenCode,
}

impl Agent {
    pub const ALL: [Self; 6] = [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor, Self::Copilot, Self::OpenCode];

    /// As on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
            Self::OpenCode => "opencode",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|agent| agent.name() == name)
    }

    /// Whether an `allow` from its hook skips its prompt.
    pub fn takes_grants(self) -> bool {
        matches!(self, Self::Claude | Self::Copilot)
    }

    /// The variable that moves its folder of settings.
    pub fn folder_variable(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("CLAUDE_CONFIG_DIR"),
            Self::Codex => Some("CODEX_HOME"),
            Self::Gemini => Some("GEMINI_CLI_HOME"),
            Self::Cursor => None,
            Self::Copilot => Some("COPILOT_HOME"),
            Self::OpenCode => Some("XDG_CONFIG_HOME"),
        }
    }

    /// Where the user's settings are if no variable moves them.
    pub fn usual_folder(self) -> Option<PathBuf> {
        let prefix = if self == Self::OpenCode { ".config/" } else { "." };
        Some(std::env::home_dir()?.join(format!("{prefix}{}", self.name())))
    }

    /// Where the user's settings are.
    pub fn folder(self) -> Result<PathBuf, String> {
        let moved = self.folder_variable().and_then(std::env::var_os).filter(|folder| !folder.is_empty());
        let moved = moved.map(|path| match self {
            // Gemini CLI's variable names another home.
            Self::Gemini => Path::new(&path).join(".gemini"),
            Self::OpenCode => Path::new(&path).join("opencode"),
            _ => path.into(),
        });
        moved.or_else(|| self.usual_folder()).ok_or_else(|| "there is no home directory: set HOME".to_owned())
    }

    /// The file in that folder that holds the user's hooks.
    pub fn hook_file(self) -> &'static str {
        match self {
            Self::Claude | Self::Gemini => "settings.json",
            Self::Codex | Self::Cursor => "hooks.json",
            Self::Copilot => "hooks/planlint.json",
            Self::OpenCode => "plugins/planlint.ts",
        }
    }

    pub fn user_file(self) -> Result<PathBuf, String> {
        Ok(self.folder()?.join(self.hook_file()))
    }

    /// The user's files that hold the hook or can switch it off.
    pub fn guarded_files(self) -> impl Iterator<Item = PathBuf> {
        let switches: &[&str] = match self {
            Self::Claude | Self::Cursor | Self::OpenCode => &[],
            Self::Codex => &["config.toml"],
            Self::Gemini => &["trustedFolders.json"],
            Self::Copilot => &["settings.json", "config.json"],
        };
        let folder = self.folder().ok();
        switches.iter().copied().chain([self.hook_file()]).filter_map(move |name| Some(folder.as_ref()?.join(name)))
    }

    /// The tools that change files, as a hook's matcher lists them.
    pub fn file_tools(self) -> &'static str {
        match self {
            Self::Claude => "Write|Edit|MultiEdit|NotebookEdit",
            Self::Codex => "apply_patch",
            Self::Gemini => "write_file|replace",
            Self::Cursor => "Write|Delete",
            Self::Copilot => "create|edit|apply_patch|str_replace_editor",
            Self::OpenCode => "write|edit|multiedit|apply_patch",
        }
    }

    /// The file that holds the hooks of the project at `root`.
    pub fn project_file(self, root: &Path) -> PathBuf {
        root.join(match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Copilot => ".github/hooks/planlint.json",
            Self::OpenCode => ".opencode/plugins/planlint.ts",
        })
    }
}
