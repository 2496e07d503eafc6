//! Shell functions that choose the versions of other tools: nvm, rvm, SDKMAN! and environment modules.

use crate::catalog::Role;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::shell::Mode;
use crate::interp::trace::call::Call;
use crate::interp::trace::journal::{Topic, Usage};
use crate::model::{Effect, Span};

/// The kind of thing that a command is when the plan installed it with `npm install -g`.
const NODE_TOOL: &str = "node-tool";

struct Manager {
    name: &'static str,
    /// Shell that defines the function, and what the path of any file that does so holds.
    loader: Option<(&'static str, &'static str)>,
    /// The programs that are known to depend on its choice.
    tools: &'static [&'static str],
}

const MANAGERS: [Manager; 4] = [
    Manager {
        name: "nvm",
        loader: Some((r#". "${NVM_DIR:-$HOME/.nvm}/nvm.sh""#, "nvm.sh")),
        tools: &[
            "node",
            "npm",
            "npx",
            "yarn",
            "pnpm",
            "corepack",
            "tsc",
            "ts-node",
            "tsx",
            "eslint",
            "prettier",
            "jest",
            "vitest",
            "vite",
            "next",
            "ng",
            "nest",
            "vue",
            "nodemon",
            "gulp",
            "grunt",
            "cdk",
            "firebase",
            "netlify",
            "vercel",
            "wrangler",
            "serverless",
        ],
    },
    Manager {
        name: "rvm",
        loader: Some((r#". "${rvm_path:-$HOME/.rvm}/scripts/rvm""#, "rvm")),
        tools: &["ruby", "gem", "bundle", "bundler", "rake", "rails", "irb", "rspec", "rubocop", "jekyll", "pod"],
    },
    Manager {
        name: "sdk",
        loader: Some((r#". "${SDKMAN_DIR:-$HOME/.sdkman}/bin/sdkman-init.sh""#, "sdkman-init.sh")),
        tools: &[
            "java", "javac", "jar", "keytool", "mvn", "mvnw", "gradle", "gradlew", "ant", "kotlin", "kotlinc", "scala",
            "sbt", "groovy", "spring",
        ],
    },
    // Sites export this function, and each keeps its file somewhere else.
    Manager {
        name: "module",
        loader: None,
        tools: &[
            "gcc", "g++", "gfortran", "cc", "clang", "nvcc", "mpicc", "mpirun", "cmake", "make", "python", "python3",
        ],
    },
];

impl Manager {
    fn mode(&self) -> Mode {
        if self.name == "nvm" { Mode::Node } else { Mode::Toolchain(self.name.to_owned()) }
    }
}

/// Whether `written` expands `variable`, with a default, only to find a manager's `file` again.
pub fn locates(variable: &str, written: &str, file: &str) -> bool {
    let mut loaders = MANAGERS.iter().filter_map(|manager| manager.loader);
    loaders.any(|(loader, mark)| file.contains(mark) && loader.contains(variable) && written.contains(":-"))
}

impl Interpreter<'_, '_> {
    /// Follows a call that chooses a version, and says whether it is one. `words` are its arguments but long options.
    pub fn choose_toolchain(&mut self, call: &Call<'_>, action: &str, frame: &Frame) -> bool {
        let Some(manager) = MANAGERS.iter().find(|manager| manager.name == call.program()) else { return false };
        let span = call.span();
        let (chooses, needs_function) = match (manager.name, action) {
            ("nvm", "use" | "install") | ("rvm" | "sdk", "use") => (true, true),
            ("nvm", _) | ("sdk", "install" | "default" | "list" | "current" | "version") => (false, true),
            ("module", "load" | "add" | "unload" | "rm" | "swap" | "switch" | "purge" | "use") => (true, false),
            _ => return false,
        };
        let loader = manager.loader.filter(|_| needs_function).map(|(loader, _)| loader);
        let missing = loader.filter(|loader| !self.require_loaded(loader, frame, span));
        if !chooses {
            return false;
        }
        // Modules add up, and so do the choices for SDKMAN!'s several tools.
        let (mode, adds_up) = (manager.mode(), matches!(manager.name, "module" | "sdk"));
        self.read_modes(Usage::Named, frame, span, |set| matches!(set, Mode::Sourced(_)) || (adds_up && *set == mode));
        let after_action = call.args().first().map_or(span.end, |action| action.span.end);
        let choice = Span::new(after_action, span.end).of(&call.source.text);
        if matches!(choice.trim(), "" | ".") || (action == "use" && manager.name == "module") {
            self.read_directory(frame, span);
        }
        self.set_mode(mode, Topic::Setting);
        if loader.is_some() {
            let load = missing.map(|loader| format!("{loader} && ")).unwrap_or_default();
            let for_this_shell = choice.replace(" --default", "");
            self.recorder.statement.replay = Some(format!("{load}{} use{for_this_shell} >/dev/null", manager.name));
            // What lasts must stay where it is, and only its choice of version is carried.
            self.recorder.statement.stays = action == "install" || for_this_shell != choice;
        }
        true
    }

    /// Notes the choices that the program of call `index` may depend on.
    pub fn use_toolchains(&mut self, index: usize, uses_environment: bool, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index).filter(|_| !self.shell.modes.is_empty()) else { return };
        let (name, span, runs_anything) = (call.name(), call.span(), call.has_effect(Effect::Execute));
        let mut variables = call.reading.iter().flat_map(|reading| &reading.program.variables);
        let is_node_tool = variables.any(|pattern| pattern.starts_with("NODE_"))
            || self.world.owns_thing(&call.context.machine, NODE_TOOL, name);
        let is_function = MANAGERS.iter().any(|manager| manager.name == name);
        let owner = MANAGERS.iter().find(|manager| {
            manager.name == name || manager.tools.contains(&name) || (is_node_tool && manager.name == "nvm")
        });
        self.read_modes(Usage::Inherited, frame, span, |mode| match mode {
            Mode::Toolchain(manager) if manager == "module" => uses_environment,
            Mode::Node | Mode::Toolchain(_) => runs_anything,
            _ => false,
        });
        let Some(owner) = owner else { return };
        let chosen = owner.mode();
        self.read_modes(Usage::Steers, frame, span, |mode| match mode {
            Mode::Sourced(file) => is_function || owner.loader.is_some_and(|(_, mark)| file.contains(mark)),
            _ => *mode == chosen,
        });
    }

    /// Records the commands that a global install of Node packages is likely to bring.
    pub fn note_node_tools(&mut self, index: usize) {
        let Some(call) = self.recorder.calls.get(index).filter(|call| matches!(call.name(), "npm" | "pnpm" | "yarn"))
        else {
            return;
        };
        if !call.has_option(&["-g", "--global"]) && call.operands().next() != Some("global") {
            return;
        }
        for package in call.captured(&Role::Package).map(|piece| call.text(piece)) {
            // `@scope/tool-cli@2` brings `tool-cli`, `tool` or `scope`.
            let unversioned = package.trim_start_matches('@').split('@').next().unwrap_or_default();
            for name in unversioned.split('/').flat_map(|name| [name, name.trim_end_matches("-cli")]) {
                self.world.note_thing(&call.context.machine, NODE_TOOL, name);
            }
        }
    }
}
