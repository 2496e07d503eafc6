//! What a hook can tell about the agent that called it, besides the payload.

use std::fs;

use super::Agent;
use crate::machine::process::{self, Status};

#[derive(Debug, Default)]
pub struct Surroundings {
    /// The agent's command line, if its process was found.
    pub arguments: Option<Vec<String>>,
    is_at_terminal: bool,
}

impl Surroundings {
    /// The agent is the nearest ancestor that is no shell.
    pub fn of(agent: Agent) -> Self {
        let is_shell = |process: &Status| matches!(process.name.as_str(), "sh" | "bash" | "dash" | "zsh");
        let Some(process) = process::ancestors().find(|process| !is_shell(process)) else { return Self::default() };
        let arguments = process.arguments();
        // Before a script's path stand its interpreter and that one's options.
        let mut paths = arguments.iter().filter(|word| !word.starts_with('-')).take(2);
        if !paths.any(|path| path.contains(agent.name())) {
            return Self::default();
        }
        let is_terminal = |descriptor| {
            let target = fs::read_link(format!("/proc/{}/fd/{descriptor}", process.id));
            target.is_ok_and(|path| ["/dev/pts/", "/dev/tty"].iter().any(|it| path.to_string_lossy().starts_with(it)))
        };
        Self { is_at_terminal: is_terminal(0) && is_terminal(1), arguments: Some(arguments) }
    }

    pub fn has_option(&self, spellings: &[&str]) -> bool {
        self.arguments.iter().flatten().any(|word| spellings.contains(&word.split('=').next().unwrap_or_default()))
    }

    /// Whether it is seen to run in its full-screen mode, with a person at it.
    pub fn is_interactive(&self) -> bool {
        self.is_at_terminal && !self.has_option(&["-p", "--print", "--prompt", "--acp"])
    }

    /// Whether an `ask` is sure to be put to a person, and never to be taken for a yes.
    pub fn can_ask(&self, agent: Agent, permission_mode: Option<&str>) -> bool {
        let variable = |name| std::env::var(name).unwrap_or_default();
        match agent {
            Agent::Claude => {
                matches!(permission_mode, None | Some("default" | "manual" | "acceptEdits" | "plan"))
                    && variable("CLAUDE_CODE_SESSION_ATTENDED") != "0"
                    && !variable("CLAUDE_CODE_ENTRYPOINT").starts_with("sdk")
                    && !self.has_option(&["-p", "--print"])
            }
            Agent::Copilot => self.is_interactive() && !self.has_option(&["--autopilot"]) && !self.allows_all(agent),
            // Codex runs the command on `ask`, and Cursor is said to. In Gemini CLI it would replace the user's denial.
            Agent::Codex | Agent::Gemini | Agent::Cursor => false,
            // A plug-in has no way to ask.
            Agent::OpenCode => false,
        }
    }

    /// Whether the command line lets every command run that no rule denies.
    pub fn allows_all(&self, agent: Agent) -> bool {
        match agent {
            Agent::Gemini => self.has_option(&["--yolo", "-y"]),
            Agent::Copilot => self.has_option(&["--allow-all", "--allow-all-tools", "--yolo"]),
            Agent::Claude | Agent::Codex | Agent::Cursor | Agent::OpenCode => false,
        }
    }
}
