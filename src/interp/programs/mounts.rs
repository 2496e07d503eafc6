//! Bind mounts: folders of the host that a container sees under another name.

use crate::interp::interpreter::Interpreter;
use crate::interp::trace::call::{Access, Call, Machine, Target};
use crate::model::{Value, glob_matches, path};

/// Each target is compared with each mount, so further ones count as the container's own folders.
const MOST_MOUNTS: usize = 64;

#[derive(Debug)]
pub struct Mount {
    /// The machine that the folder is on.
    pub host: Machine,
    outside: Value,
    inside: Value,
    own: bool,
    in_start: bool,
}

impl Mount {
    /// What a target in the container is on the host, if it lies in this mount or takes the mount along.
    pub fn on_host(&self, target: &Target) -> Option<Target> {
        let takes_tree = matches!(target.access, Access::DeleteTree | Access::PermissionsTree);
        let holds_mount = || path::ancestors(&self.inside).any(|above| glob_matches(&target.path, above));
        let rest = path::below(&self.inside, &target.path).or_else(|| (takes_tree && holds_mount()).then_some(""))?;
        let path = path::resolve("/", &format!("{}/{rest}", self.outside));
        Some(Target { path, own: target.own || self.own, in_start: self.in_start, ..target.clone() })
    }

    pub fn holds(&self, file: &str) -> bool {
        path::below(&self.inside, file).is_some()
    }
}

/// The source and the destination in `-v SOURCE:DESTINATION[:OPTIONS]`, if it is a folder that can be written to.
fn volume(text: &str) -> Option<(&str, &str)> {
    let mut parts = text.split(':');
    let (source, destination) = (parts.next()?, parts.next()?);
    let is_named_volume = path::is_relative(source) && !source.starts_with('.');
    let is_read_only = parts.next().is_some_and(|options| options.split(',').any(|option| option == "ro"));
    (!is_named_volume && !is_read_only).then_some((source, destination))
}

/// The same for `--mount type=bind,source=SOURCE,target=DESTINATION`.
fn bind(text: &str) -> Option<(&str, &str)> {
    let field = |names: &[&str]| {
        let mut fields = text.split(',').map(|field| field.split_once('=').unwrap_or((field, "true")));
        fields.find(|(name, _)| names.contains(name)).map(|(_, given)| given)
    };
    let is_writable = field(&["readonly", "ro"]).is_none_or(|given| matches!(given, "false" | "0"));
    let ends = field(&["source", "src"]).zip(field(&["target", "destination", "dst"]));
    ends.filter(|_| is_writable && field(&["type"]) == Some("bind"))
}

fn option_values<'a>(call: &'a Call<'_>, spelling: &'a str) -> impl Iterator<Item = &'a str> {
    let given = call.reading.iter().flat_map(move |reading| reading.options_named(spelling, call.args()));
    given.filter_map(|option| Some(call.text(option.value?)))
}

impl Interpreter<'_, '_> {
    /// The mounts through which the container that `call` starts can change its host.
    pub fn mounts_of(&self, call: &Call<'_>) -> Vec<Mount> {
        let host = &call.context.machine;
        let ends =
            option_values(call, "--volume").filter_map(volume).chain(option_values(call, "--mount").filter_map(bind));
        ends.filter(|(_, inside)| inside.starts_with('/'))
            .take(MOST_MOUNTS)
            .map(|(source, inside)| {
                let outside = path::resolve(&call.directory, source);
                Mount {
                    host: host.clone(),
                    inside: path::resolve("/", inside),
                    own: self.world.owns(host, &outside),
                    in_start: path::below(&self.start, &outside).is_some(),
                    outside,
                }
            })
            .collect()
    }
}
