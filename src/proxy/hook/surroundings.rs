//! What a hook can tell about the agent that called it, besides the payload.

use std::cell::OnceCell;
use std::fs;

use super::Agent;
use crate::machine::process::{self, Status};

/// The agent's process is looked for on first use, since most commands need nothing of it.
pub struct Surroundings {
    agent: Agent,
    process: OnceCell<Option<AgentProcess>>,
}

struct AgentProcess {
    arguments: Vec<String>,
    is_at_terminal: bool,
}

impl AgentProcess {
    /// The agent is the nearest ancestor that is no shell.
    fn find(agent: Agent) -> Option<Self> {
        let is_shell = |process: &Status| matches!(process.name.as_str(), "sh" | "bash" | "dash" | "zsh");
        let process = process::ancestors().find(|process| !is_shell(process))?;
        let arguments = process.arguments();
        // Before a script's path stand its interpreter and that one's options.
        let mut paths = arguments.iter().filter(|word| !word.starts_with('-')).take(2);
        if !paths.any(|path| path.contains(agent.name())) {
            return None;
        }
        let is_terminal = |descriptor| {
            let target = fs::read_link(format!("/proc/{}/fd/{descriptor}", process.id));
            target.is_ok_and(|path| ["/dev/pts/", "/dev/tty"].iter().any(|it| path.to_string_lossy().starts_with(it)))
        };
        Some(Self { is_at_terminal: is_terminal(0) && is_terminal(1), arguments })
    }
}

impl Surroundings {
    pub fn of(agent: Agent) -> Self {
        Self { agent, process: OnceCell::new() }
    }

    fn process(&self) -> Option<&AgentProcess> {
        self.process.get_or_init(|| AgentProcess::find(self.agent)).as_ref()
    }

    /// The agent's command line, if its process is found.
    pub fn arguments(&self) -> Option<&[String]> {
        self.process().map(|process| process.arguments.as_slice())
    }

    pub fn has_option(&self, spellings: &[&str]) -> bool {
        self.arguments()
            .into_iter()
            .flatten()
            .any(|word| spellings.contains(&word.split('=').next().unwrap_or_default()))
    }

    /// Whether it is seen to run in its full-screen mode, with a person at it.
    pub fn is_interactive(&self) -> bool {
        self.process().is_some_and(|process| process.is_at_terminal)
            && !self.has_option(&["-p", "--print", "--prompt", "--acp"])
    }

    /// Whether an `ask` is sure to be put to a person, and never to be taken for a yes.
    pub fn can_ask(&self, permission_mode: Option<&str>) -> bool {
        let variable = |name| std::env::var(name).unwrap_or_default();
        match self.agent {
            Agent::Claude => {
                matches!(permission_mode, None | Some("default" | "manual" | "acceptEdits" | "plan"))
                    && variable("CLAUDE_CODE_SESSION_ATTENDED") != "0"
                    && !variable("CLAUDE_CODE_ENTRYPOINT").starts_with("sdk")
                    && !self.has_option(&["-p", "--print"])
            }
            Agent::Copilot => self.is_interactive() && !self.has_option(&["--autopilot"]) && !self.allows_all(),
            // Codex runs the command on `ask`, and Cursor is said to. In Gemini CLI it would replace the user's denial.
            Agent::Codex | Agent::Gemini | Agent::Cursor => false,
            // A plug-in has no way to ask.
            Agent::OpenCode => false,
        }
    }

    /// Whether the command line lets every command run that no rule denies.
    pub fn allows_all(&self) -> bool {
        match self.agent {
            Agent::Gemini => self.has_option(&["--yolo", "-y"]),
            Agent::Copilot => self.has_option(&["--allow-all", "--allow-all-tools", "--yolo"]),
            Agent::Claude | Agent::Codex | Agent::Cursor | Agent::OpenCode => false,
        }
    }
}
