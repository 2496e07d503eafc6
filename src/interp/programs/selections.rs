//! What is selected when a call does not say where it goes: the current context, workspace, project or branch.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::kubeconfig::Kubeconfig;
use crate::catalog::Role;
use crate::interp::interpreter::Interpreter;
use crate::interp::limits;
use crate::interp::state::modes::Mode;
use crate::interp::state::shell::Binding;
use crate::interp::trace::call::Call;
use crate::model::value::{self, HOME};
use crate::model::{Dimension, Effect, Host, Value, path};

/// A selection that may be any of more values is unknown.
const MOST_VALUES: usize = 8;

/// What the plan has selected, by machine, dimension, and the file or folder that holds the choice.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Selections {
    made: BTreeMap<(String, Dimension, Value), Selection>,
    /// Stands in for the machine's own answers when a logged decision is made again.
    pub assumed: BTreeMap<Dimension, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Selection {
    values: Vec<Value>,
    /// The switch may have failed, or not have run.
    is_doubtful: bool,
    /// An earlier command of the session made it, so the machine may know better.
    is_remembered: bool,
    /// The call that made it, or 0 for an earlier command.
    call: usize,
}

impl Selections {
    pub fn remember(&mut self) {
        if self.made.len() > limits::REMEMBERED {
            self.made.clear();
        }
        self.made.values_mut().for_each(|selection| (selection.is_remembered, selection.call) = (true, 0));
    }

    /// Whether this input, and no earlier one, has switched it.
    pub fn has_switched(&self, wanted: Dimension) -> bool {
        self.made.iter().any(|((_, dimension, _), selection)| *dimension == wanted && !selection.is_remembered)
    }

    pub fn doubt_changes_since(&mut self, before: &Self) {
        for (key, selection) in self.made.iter_mut().filter(|(key, now)| before.made.get(key) != Some(now)) {
            let earlier = before.made.get(key);
            selection.is_doubtful = earlier.is_none_or(|earlier| earlier.is_doubtful);
            selection.values.extend(earlier.into_iter().flat_map(|earlier| earlier.values.clone()).take(MOST_VALUES));
        }
    }
}

fn machine_of(call: &Call<'_>) -> String {
    let hosts = call.site.iter().flat_map(|site| site.values(Dimension::Host));
    format!("{:?}{}", call.context.machine, Value::concat(hosts))
}

fn directory_of(call: &Call<'_>) -> Value {
    let folders = call.captured(&Role::Directory).map(|piece| call.text(piece));
    folders.fold(call.directory.clone(), |directory, folder| path::resolve(&directory, folder))
}

impl Interpreter<'_, '_> {
    /// The machine, if the call runs on it as the user whose settings planlint can see.
    fn own_machine(&self, call: &Call<'_>) -> Option<&dyn Host> {
        let is_here = call.is_local() && !call.context.elevated && self.facts.site.is_none();
        let is_replayed = !self.world.selections.assumed.is_empty();
        self.setup.host.filter(|_| self.setup.resolves_targets && is_here && !is_replayed)
    }

    /// The values of a variable in the call's environment. `None` if nothing is known to set it.
    pub fn inherited_values(&self, name: &str, call: &Call<'_>) -> Option<Vec<Value>> {
        let is_loaded = self.shell.modes.iter().any(|(mode, _)| matches!(mode, Mode::Sourced(_)));
        let values = match self.shell.variables.get(name) {
            Some(variable) if variable.value == Binding::Unset => return None,
            Some(variable) if variable.exported => variable.value.texts().to_vec(),
            // It reaches the program only if the environment had it before.
            Some(_) => vec![value::unknown()],
            None if is_loaded => vec![value::unknown()],
            None => vec![self.own_machine(call)?.variable(name)?],
        };
        values.iter().any(|text| !text.is_empty()).then_some(values)
    }

    /// The files that hold the kube contexts, with colons between them.
    fn kubeconfigs(&self, call: &Call<'_>) -> Value {
        let listed = match (call.option_value("--kubeconfig"), self.inherited_values("KUBECONFIG", call).as_deref()) {
            (Some(file), _) => Value::assembled(file),
            (None, Some([files])) => files.clone(),
            (None, Some(_)) => value::unknown(),
            (None, None) => Value::assembled(format!("{HOME}/.kube/config")),
        };
        let home = self.setup.host.and_then(Host::home).filter(|_| call.is_local());
        let whole = |file: &str| match file.strip_prefix(HOME).zip(home) {
            Some((rest, home)) => format!("{home}{rest}"),
            None => path::resolve(&call.directory, file).to_string(),
        };
        Value::assembled(listed.split(':').filter(|file| !file.is_empty()).map(whole).collect::<Vec<_>>().join(":"))
    }

    /// What holds the choice. A namespace is chosen for one `context`.
    fn scope(&self, dimension: Dimension, call: &Call<'_>, context: &str) -> Value {
        match dimension {
            Dimension::KubeContext => self.kubeconfigs(call),
            Dimension::KubeNamespace => Value::concat([&*self.kubeconfigs(call), " ", context]),
            Dimension::TerraformWorkspace | Dimension::GitBranch => directory_of(call),
            _ => Value::default(),
        }
    }

    /// Never empty.
    pub fn current(&mut self, dimension: Dimension, call: &Call<'_>, context: &str) -> Vec<Value> {
        // An unknown wrapper may be there to choose just that.
        if call.context.guessed {
            return vec![value::unknown()];
        }
        let (scope, machine) = (self.scope(dimension, call, context), machine_of(call));
        let made = |scope: &str| self.world.selections.made.get(&(machine.clone(), dimension, Value::assembled(scope)));
        let selection = match dimension {
            _ if self.world.selections.made.is_empty() => None,
            Dimension::GitBranch => path::ancestors(&scope).take(limits::DEPTH).find_map(made),
            _ => made(&scope),
        };
        let Some(Selection { mut values, is_doubtful, is_remembered, call: since }) = selection.cloned() else {
            return vec![self.on_machine(dimension, call, context).unwrap_or_else(value::unknown)];
        };
        if dimension == Dimension::KubeContext && self.setup.resolves_targets {
            self.budget.spend(self.recorder.calls.len().saturating_sub(since) / 8);
            values.extend(
                scope.split(':').take(MOST_VALUES).any(|file| self.has_changed(file, since)).then(value::unknown),
            );
        }
        if is_doubtful || is_remembered {
            values.extend(self.on_machine(dimension, call, context).or_else(|| is_doubtful.then(value::unknown)));
        }
        values
    }

    /// A client talks to its own machine, unless it was switched to another, as by `docker context use`.
    pub fn selected_host(&self, dimension: Dimension, call: &Call<'_>) -> Vec<Value> {
        let Selections { made, assumed } = &self.world.selections;
        let assumed = assumed.get(&dimension).filter(|_| call.is_local() && dimension == Dimension::DatabaseHost);
        let usual = assumed.cloned().unwrap_or_else(|| Value::assembled("localhost"));
        match made.get(&(machine_of(call), dimension, Value::default())) {
            Some(selection) => selection.values.iter().cloned().chain(selection.is_doubtful.then_some(usual)).collect(),
            None => vec![usual],
        }
    }

    pub fn select(
        &mut self,
        dimension: Dimension,
        call: &Call<'_>,
        context: &str,
        mut values: Vec<Value>,
        is_sure: bool,
    ) {
        if dimension == Dimension::KubeContext {
            // A namespace that was chosen for an unknown context was for the one that is now left.
            let left = self.scope(Dimension::KubeNamespace, call, value::UNKNOWN_TEXT);
            self.world.selections.made.remove(&(machine_of(call), Dimension::KubeNamespace, left));
        }
        let key = (machine_of(call), dimension, self.scope(dimension, call, context));
        let earlier = self.world.selections.made.remove(&key).filter(|_| !is_sure);
        let is_doubtful = !is_sure && earlier.as_ref().is_none_or(|earlier| earlier.is_doubtful);
        values.extend(earlier.into_iter().flat_map(|earlier| earlier.values));
        if values.len() > MOST_VALUES {
            values = vec![value::unknown()];
        }
        self.world
            .selections
            .made
            .insert(key, Selection { values, is_doubtful, is_remembered: false, call: call.index });
    }

    /// Whether a call from number `since` on has written or removed the file.
    fn has_changed(&self, file: &str, since: usize) -> bool {
        let mut targets = self.recorder.calls.iter().skip(since).flat_map(|earlier| &earlier.targets);
        targets.any(|target| target.access.effect() != Effect::Read && target.path == file)
    }

    fn on_machine(&mut self, dimension: Dimension, call: &Call<'_>, context: &str) -> Option<Value> {
        if let Some(assumed) = self.world.selections.assumed.get(&dimension).filter(|_| call.is_local()) {
            return Some(assumed.clone());
        }
        self.own_machine(call)?;
        // Each look at the machine is bounded, but a plan may ask for very many.
        self.budget.spend(16 + self.recorder.calls.len() / 8).then_some(())?;
        let host = self.own_machine(call)?;
        let is_changed = |file: &str| self.has_changed(file, 0);
        let read = |file: &str| (value::is_known(file) && !is_changed(file)).then(|| host.read(Path::new(file)))?;
        let is_absent = |file: &str| value::is_known(file) && !is_changed(file) && !host.exists(Path::new(file));
        let folder = |variable: &str, usual: &str| match self.inherited_values(variable, call).as_deref() {
            None => Some(format!("{}/{usual}", host.home()?)),
            Some([folder]) => Some(folder.to_string()),
            Some(_) => None,
        };
        let name = match dimension {
            Dimension::KubeContext | Dimension::KubeNamespace => {
                let files = self.kubeconfigs(call);
                let present = files.split(':').filter(|file| !is_absent(file)).take(MOST_VALUES);
                let files: Vec<_> = present.map(|file| Kubeconfig::read(&read(file)?)).collect::<Option<_>>()?;
                if dimension == Dimension::KubeContext {
                    files.into_iter().find_map(|file| file.current)?
                } else {
                    let (_, namespace) = files.into_iter().flat_map(|file| file.contexts).find(|it| it.0 == context)?;
                    namespace.unwrap_or_else(|| "default".to_owned())
                }
            }
            Dimension::AwsProfile => "default".to_owned(),
            Dimension::GcpProject => {
                let folder = folder("CLOUDSDK_CONFIG", ".config/gcloud")?;
                let settings = read(&format!(
                    "{folder}/configurations/config_{}",
                    read(&format!("{folder}/active_config"))?.trim()
                ))?;
                let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
                pairs.find(|(key, _)| key.trim() == "project")?.1.trim().to_owned()
            }
            Dimension::AzureSubscription => {
                let text = read(&format!("{}/azureProfile.json", folder("AZURE_CONFIG_DIR", ".azure")?))?;
                let profile: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{FEFF}')).ok()?;
                let chosen = profile["subscriptions"].as_array()?.iter().find(|it| it["isDefault"] == true)?;
                chosen["name"].as_str()?.to_owned()
            }
            Dimension::TerraformWorkspace if self.inherited_values("TF_DATA_DIR", call).is_none() => {
                let file = format!("{}/.terraform/environment", directory_of(call));
                if is_absent(&file) { "default".to_owned() } else { read(&file)?.trim().to_owned() }
            }
            Dimension::GitBranch => {
                let directory = directory_of(call);
                let root = path::ancestors(&directory).find(|above| !is_absent(&format!("{above}/.git")))?;
                let linked = read(&format!("{root}/.git"));
                let own = linked.as_ref().and_then(|text| text.strip_prefix("gitdir:")).map_or(".git", str::trim);
                read(&format!("{}/HEAD", path::resolve(root, own)))?.trim().strip_prefix("ref: refs/heads/")?.to_owned()
            }
            _ => return None,
        };
        Some(Value::from_outside(&name))
    }
}
