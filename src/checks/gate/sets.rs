//! Which sets of targets a call lands in, and so which policy it gets.

use super::Fit;
use crate::catalog::Role;
use crate::checks::{Subject, harm};
use crate::interp::{Call, Destination, Spot};
use crate::model::{Dimension, Effect, Policy, TargetSet, value};

/// `kubectl get pods > pods.txt` changes only the machine that it runs on.
fn destination<'a>(subject: &Subject<'_, '_>, call: &'a Call<'_>) -> Option<&'a Destination> {
    let only_saves = call.destination.is_some()
        && call.effects.contains(&Effect::Write)
        && call.targets.iter().any(|target| target.access.effect() == Effect::Write)
        && call.effects.iter().all(|effect| matches!(effect, Effect::Read | Effect::Download | Effect::Write))
        && call.reading.as_ref().is_some_and(|reading| {
            let has_code = reading
                .stdin
                .into_iter()
                .chain(reading.captures.iter().map(|it| it.role))
                .any(|role| matches!(role, Role::Code(_)));
            !has_code && !reading.effects.contains(&Effect::Write)
        })
        && harm::proof::doubt(subject, call).is_none();
    if only_saves { call.site.as_deref() } else { call.destination.as_deref() }
}

fn fit_of_host(subject: &Subject<'_, '_>, name: &str, globs: &[String]) -> Fit {
    let assumed = subject.trace.world.selections.assumed.get(&Dimension::Host).map(|name| name.as_str());
    let own = assumed.or(subject.settings.gate.host_name.as_deref()).filter(|_| name == "localhost");
    let globs: Vec<String> = globs.iter().map(|glob| glob.to_lowercase()).collect();
    // `db-1.example.com` is also `db-1`.
    let names = [name].into_iter().chain(own).flat_map(|name| [name, name.split('.').next().unwrap_or(name)]);
    names.map(|name| Fit::of_name(name, &globs)).max().unwrap_or(Fit::No)
}

/// An address or a group stands for itself only if the settings know it by that name.
fn is_unresolved(subject: &Subject<'_, '_>, spot: &Spot) -> bool {
    let places = subject.settings.gate.sets.iter().filter(|set| !set.tighten_only).flat_map(|set| &set.places);
    let mut hosts = places.filter(|(dimension, _)| dimension.is_host());
    spot.is_indirect && !hosts.any(|(_, globs)| fit_of_host(subject, &spot.name, globs) == Fit::Sure)
}

/// `None` if the call has no such dimension.
pub fn fit_of_place(subject: &Subject<'_, '_>, call: &Call<'_>, dimension: Dimension, globs: &[String]) -> Option<Fit> {
    let destination = destination(subject, call);
    let spots = destination.iter().flat_map(|it| &it.spots).filter(|spot| spot.dimension == dimension);
    let fits = spots.map(|spot| match dimension.is_host() {
        true if is_unresolved(subject, spot) => fit_of_host(subject, &spot.name, globs).max(Fit::Maybe),
        true => fit_of_host(subject, &spot.name, globs),
        false => Fit::of_name(&spot.name, globs),
    });
    let ceiling = if destination.is_some_and(|it| it.is_guess) { Fit::Maybe } else { Fit::Sure };
    let here = || (dimension == Dimension::Host).then(|| fit_of_host(subject, "localhost", globs));
    Fit::of_each(fits).map(|fit| fit.min(ceiling)).or_else(here)
}

/// With the dimension that decides it.
fn fit_of_set(subject: &Subject<'_, '_>, call: &Call<'_>, set: &TargetSet) -> (Fit, Dimension) {
    let is_kube = |dimension| matches!(dimension, Dimension::KubeContext | Dimension::KubeNamespace);
    let fits = set.places.iter().map(|(dimension, globs)| (fit_of_place(subject, call, *dimension, globs), *dimension));
    let (kube, others): (Vec<_>, Vec<_>) = fits.partition(|(_, dimension)| is_kube(*dimension));
    // A tool that names a context and no namespace may reach any.
    let lacking = if kube.iter().any(|(fit, _)| fit.is_some()) { Fit::Maybe } else { Fit::No };
    let kube = kube.into_iter().map(|(fit, dimension)| (fit.unwrap_or(lacking), dimension)).min();
    let others = others.into_iter().map(|(fit, dimension)| (fit.unwrap_or(Fit::No), dimension));
    others.chain(kube).max().unwrap_or((Fit::No, Dimension::Host))
}

pub fn possible_sets<'a>(subject: &Subject<'a, '_>, call: &Call<'_>) -> Vec<(&'a TargetSet, Fit)> {
    let fits = subject.settings.gate.sets.iter().map(|set| (set, fit_of_set(subject, call, set).0));
    fits.filter(|(_, fit)| *fit > Fit::No).collect()
}

/// Whether `set` may loosen anything for the call: it is sure to land there, and in no set that is stricter.
pub fn is_only_in(sets: &[(&TargetSet, Fit)], set: &TargetSet) -> bool {
    !set.tighten_only
        && sets.iter().any(|(other, fit)| std::ptr::eq(*other, set) && *fit == Fit::Sure)
        && sets.iter().all(|(other, _)| other.policy.unwrap_or_default() <= set.policy.unwrap_or_default())
}

/// The strictest that the call might have.
pub fn policy_for(subject: &Subject<'_, '_>, call: Option<&Call<'_>>) -> Policy {
    let settings = subject.settings;
    let sets = call.map(|call| possible_sets(subject, call)).unwrap_or_default();
    let has_own = sets.iter().any(|(set, _)| set.policy.is_some() && is_only_in(&sets, set));
    let general = if has_own { settings.gate.minimum_policy } else { settings.policy };
    sets.iter().filter_map(|(set, _)| set.policy).fold(general, Policy::max)
}

/// Says that the call lands in `set`, and by what.
pub fn describe(subject: &Subject<'_, '_>, call: &Call<'_>, set: &TargetSet, fit: Fit) -> String {
    let (key, dimension) = (&set.name, fit_of_set(subject, call, set).1);
    let names = destination(subject, call).into_iter().flat_map(|it| it.values(dimension));
    let names: Vec<_> = names.map(|name| value::display(name)).collect();
    let place = match names.join(", ").as_str() {
        "" => "this machine".to_owned(),
        "…" => format!("its {} is not known", dimension.name()),
        names => format!("{} {names}", dimension.name()),
    };
    format!("it {} on `{key}` ({place})", if fit == Fit::Sure { "lands" } else { "may land" })
}
