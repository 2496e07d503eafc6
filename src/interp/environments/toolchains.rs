//! Shell functions that choose the versions of other tools, such as nvm. The catalogue's `environment` key describes them.

use crate::catalog::lists::packages;
use crate::catalog::{Catalog, EnvironmentTool, Role, Trait};
use crate::interp::NoteKind;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::modes::Mode;
use crate::interp::trace::call::Call;
use crate::interp::trace::journal::{Topic, Usage};
use crate::model::{Effect, path};

/// The kind of thing that a command is when the plan installed it with `npm install -g`.
const NODE_TOOL: &str = "node-tool";

fn tools(catalog: &Catalog) -> impl Iterator<Item = (&str, &EnvironmentTool)> {
    packages::SHELL_TOOLS.iter().filter_map(|name| Some((*name, catalog.program(name)?.environment.as_deref()?)))
}

/// Whether sourcing `file` defines one of the tools.
pub fn is_loader(catalog: &Catalog, file: &str) -> bool {
    tools(catalog).any(|(_, tool)| tool.is_loaded_by(file))
}

/// Whether `file` defines a tool's function and chooses nothing for other programs.
pub fn only_defines_tool(catalog: &Catalog, file: &str) -> bool {
    file.ends_with(".sh")
        && tools(catalog).any(|(_, tool)| tool.tools.is_empty() && tool.is_loaded_by(path::file_name(file)))
}

/// Whether `written` expands `variable`, with a default, only to find a tool's `file` again.
pub fn locates(catalog: &Catalog, variable: &str, written: &str, file: &str) -> bool {
    let names_it = |tool: &EnvironmentTool| tool.loaders.iter().any(|(_, loader)| loader.contains(variable));
    written.contains(":-") && tools(catalog).any(|(_, tool)| tool.is_loaded_by(file) && names_it(tool))
}

impl Interpreter<'_, '_> {
    /// Notes what may have defined the tool's function, or that nothing has. `topic` is what the call sets.
    pub fn require_loaded(&mut self, call: &Call<'_>, tool: &EnvironmentTool, topic: Option<Topic>, frame: &Frame) {
        let (catalog, span) = (self.setup.catalog, call.span());
        let may_define_it =
            |mode: &Mode| matches!(mode, Mode::Sourced(file) if tool.is_loaded_by(file) || !is_loader(catalog, file));
        self.read_modes(Usage::Steers, frame, span, may_define_it);
        let is_loaded = self
            .shell
            .modes
            .iter()
            .any(|(mode, _)| may_define_it(mode) && !matches!(mode, Mode::Sourced(file) if super::is_bashrc(file)));
        if let Some((_, loader)) = tool.loaders.iter().find(|(name, _)| name == call.name()).filter(|_| !is_loaded) {
            let setter = topic.and_then(|topic| self.setter(topic));
            self.note(NoteKind::NotLoaded(loader.clone(), setter), frame, span, Some(self.recorder.calls.len()));
        }
    }

    pub fn choose_toolchain(&mut self, call: &Call<'_>, tool: &EnvironmentTool, frame: &Frame) {
        let (chooses, span) = (call.is(Trait::ChangesShell), call.span());
        if chooses || call.is(Trait::OnlyFunction) {
            self.require_loaded(call, tool, chooses.then_some(Topic::Setting), frame);
        }
        if chooses {
            // Choices add up, as modules do.
            let mode = Mode::Toolchain(call.canonical_name().to_owned());
            self.act();
            self.read_modes(Usage::Inherited, frame, span, |set| *set == mode);
            self.set_mode(mode, Topic::Setting, "", span);
        }
    }

    /// Notes the choices that the program of call `index` may depend on.
    pub fn use_toolchains(&mut self, index: usize, uses_environment: bool, frame: &Frame) {
        let is_loaded = |(mode, _): &(Mode, _)| matches!(mode, Mode::Sourced(_) | Mode::Toolchain(_));
        let Some(call) = self.recorder.calls.get(index).filter(|_| self.shell.modes.iter().any(is_loaded)) else {
            return;
        };
        let (name, span, runs_anything) = (call.name(), call.span(), call.has_effect(Effect::Execute));
        let mut variables = call.reading.iter().flat_map(|reading| &reading.program.variables);
        let is_node_tool = variables.any(|pattern| pattern.starts_with("NODE_"))
            || self.world.owns_thing(&call.context.machine, NODE_TOOL, name);
        let name = if is_node_tool { "node" } else { name };
        let catalog = self.setup.catalog;
        let owners: Vec<_> = tools(catalog)
            .filter(|(own, tool)| *own == call.canonical_name() || tool.tools.iter().any(|tool| tool == name))
            .collect();
        // A tool with no loader is one of the site's own, and may bring any program.
        let brings_anything =
            |chooser: &str| tools(catalog).any(|(own, tool)| own == chooser && tool.loaders.is_empty());
        self.read_modes(Usage::Inherited, frame, span, |mode| matches!(mode, Mode::Toolchain(chooser) if runs_anything || (uses_environment && brings_anything(chooser))));
        self.read_modes(Usage::Steers, frame, span, |mode| match mode {
            Mode::Sourced(file) => {
                !only_defines_tool(catalog, file) && owners.iter().any(|(_, tool)| tool.is_loaded_by(file))
            }
            Mode::Toolchain(chooser) => owners.iter().any(|(own, _)| own == chooser),
            _ => false,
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
