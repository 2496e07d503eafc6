//! A call of a package manager.

use std::rc::Rc;

use crate::catalog::{ArgRef, Packages, Role};
use crate::interp::Call;
use crate::model::{Effect, Place};
use crate::packages::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    System(Family),
    Python,
    Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Install,
    Remove,
    /// Fetches the package lists.
    Refresh,
    Upgrade,
    /// Drops downloads.
    Tidy,
    /// Removes unused dependencies.
    Prune,
    Other,
}

pub struct Request<'a> {
    /// Of the call, in `Trace::calls`.
    pub index: usize,
    pub call: &'a Call<'a>,
    pub manager: Manager,
    pub action: Action,
    /// The same text gives other calls too, since a variable in it has one of several values.
    pub has_variants: bool,
}

/// A word that names a package to install.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub arg: ArgRef,
    pub text: &'a str,
}

impl<'a> Request<'a> {
    pub fn all(calls: &'a [Call<'a>]) -> Vec<Self> {
        let mut requests: Vec<_> = calls.iter().enumerate().filter_map(|(index, call)| Self::of(index, call)).collect();
        for variants in requests.chunk_by_mut(Self::has_same_text).filter(|group| group.len() > 1) {
            variants.iter_mut().for_each(|request| request.has_variants = true);
        }
        requests
    }

    pub fn of(index: usize, call: &'a Call<'a>) -> Option<Self> {
        let manager = match call.packages()? {
            Packages::Python => Manager::Python,
            Packages::Node => Manager::Node,
            system => Manager::System(Family::of(system)?),
        };
        let action = match manager {
            Manager::System(family) => system_action(family, call),
            _ if call.has_effect(Effect::Install) => Action::Install,
            _ => Action::Other,
        };
        Some(Self { index, call, manager, action, has_variants: false })
    }

    pub fn has_same_text(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.call.source, &other.call.source) && self.call.command == other.call.command
    }

    pub fn family(&self) -> Option<Family> {
        match self.manager {
            Manager::System(family) => Some(family),
            Manager::Python | Manager::Node => None,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = Name<'a>> + use<'a> {
        let call = self.call;
        call.captured(&Role::Package).map(move |arg| Name { arg, text: call.text(arg) })
    }

    pub fn place(&self, name: Name<'_>) -> Place {
        self.call.source.place(self.call.span_of(name.arg))
    }

    /// Whether the call has work to do even with no package named.
    pub fn has_other_work(&self) -> bool {
        match self.manager {
            Manager::System(Family::Arch) => self.call.has_option(&["-u", "-y"]),
            Manager::System(Family::Debian) => self.call.has_option(&["--fix-broken"]),
            Manager::System(Family::Alpine) => self.call.has_option(&["--virtual"]),
            Manager::Python => {
                // For `add`, a group is only where the names go.
                let installs_group = self.call.has_option(&["--group"]) && self.call.operands().next() != Some("add");
                installs_group || self.call.has_option(&["-r", "--editable"]) || self.installs_location()
            }
            _ => false,
        }
    }

    /// A path or a URL is an operand, but not among the names.
    fn installs_location(&self) -> bool {
        let is_location = |operand: &str| {
            operand.starts_with('.')
                || operand.contains('/')
                || [".whl", ".tar.gz", ".zip"].iter().any(|ending| operand.ends_with(ending))
        };
        self.call.operands().any(is_location)
    }
}

fn system_action(family: Family, call: &Call<'_>) -> Action {
    if call.reading.as_ref().is_some_and(|reading| reading.dry_run) {
        return Action::Other;
    }
    if call.captured(&Role::Package).next().is_some() {
        return Action::Install;
    }
    match (family, call.operands().next()) {
        (Family::Arch, _) if call.has_option(&["-R"]) => Action::Remove,
        (Family::Arch, None) if call.has_effect(Effect::Install) && call.has_option(&["-u"]) => Action::Upgrade,
        (Family::Arch, None) if call.has_effect(Effect::Install) && call.has_option(&["-y"]) => Action::Refresh,
        (Family::Arch, _) => Action::Other,
        (Family::Debian | Family::Alpine, Some("update")) | (_, Some("makecache" | "refresh" | "ref")) => {
            Action::Refresh
        }
        (_, Some("update" | "upgrade" | "up" | "dist-upgrade" | "full-upgrade")) => Action::Upgrade,
        (_, Some("remove" | "purge" | "erase" | "del" | "rm")) => Action::Remove,
        (_, Some("clean" | "autoclean")) => Action::Tidy,
        (_, Some("autoremove")) => Action::Prune,
        _ => Action::Other,
    }
}
