//! Where a call lands: on which host, cluster, account, workspace, database or branch.

use std::rc::Rc;

use super::credentials::{host_of, is_loopback};
use crate::catalog::lists::variables;
use crate::catalog::{Answer, ArgRef, ClueTest, Role, Topic, Trait};
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::trace::call::{Call, Machine};
use crate::model::{Dimension, Effect, Step, Value, value};

/// A dimension with more values than this is unknown.
const MOST_SPOTS: usize = 64;
const LONGEST_NAME: usize = 1024;

#[derive(Clone, Debug, Default)]
pub struct Destination {
    /// A dimension that stands more than once may be any of its values, or all of them.
    pub spots: Vec<Spot>,
    /// It comes from variables that were given to a program which may not use them.
    pub is_guess: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    pub dimension: Dimension,
    /// It may hold markers and globs.
    pub name: Value,
    /// It is an address or a group, which may stand for hosts of other names.
    pub is_indirect: bool,
}

impl Destination {
    pub fn values(&self, dimension: Dimension) -> impl Iterator<Item = &Value> {
        self.spots.iter().filter(move |spot| spot.dimension == dimension).map(|spot| &spot.name)
    }

    /// With no `spots`, the dimension stays as it was.
    fn set(&mut self, dimension: Dimension, mut spots: Vec<Spot>) {
        spots.dedup();
        if spots.len() > MOST_SPOTS || spots.iter().any(|spot| spot.name.len() > LONGEST_NAME) {
            spots = plain(dimension, vec![value::unknown()]);
        }
        if !spots.is_empty() {
            self.spots.retain(|spot| spot.dimension != dimension);
            self.spots.extend(spots.into_iter().map(|spot| Spot { dimension, ..spot }));
        }
    }
}

fn plain(dimension: Dimension, names: Vec<Value>) -> Vec<Spot> {
    names.into_iter().map(|name| Spot { dimension, name, is_indirect: false }).collect()
}

/// The hosts in such as `deploy@db-1:22`, `ssh://db-1`, `HostName=db-1`, `web-[1-3],db-1` or `web:!web-1`.
fn hosts(text: &str, may_be_group: bool) -> Vec<Spot> {
    let mut pieces = text.split(['[', ']']);
    let is_range = |inside: &str| !inside.contains("::");
    let mut flat = pieces.next().unwrap_or_default().to_owned();
    while let (Some(inside), after) = (pieces.next(), pieces.next().unwrap_or_default()) {
        flat += &if is_range(inside) { format!("*{after}") } else { format!("[{inside}]{after}") };
    }
    let items = flat.split(|mark: char| mark == ',' || mark.is_whitespace() || (may_be_group && mark == ':'));
    let named =
        items.filter(|item| !item.is_empty() && !item.starts_with('!') && !item.eq_ignore_ascii_case("hostname"));
    let spot = |item: &str| {
        let item = if item.contains("://") { item } else { item.rsplit('=').next().unwrap_or(item) };
        let is_list = may_be_group && (item == "all" || item.starts_with(['~', '@'])) || item.starts_with('^');
        let name = host_of(item.trim_start_matches('&')).trim_end_matches('.').to_lowercase();
        let is_address = name.starts_with('[') || name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let is_group = may_be_group && !name.contains(|mark: char| mark.is_ascii_digit() || ".-".contains(mark));
        let (name, is_indirect) = match name {
            _ if is_list => (value::unknown(), false),
            _ if is_loopback(item) || item.starts_with("unix:") => (Value::assembled("localhost"), false),
            name => (Value::assembled(name), is_address || is_group),
        };
        Spot { dimension: Dimension::Host, name, is_indirect }
    };
    named.take(MOST_SPOTS + 1).map(spot).collect()
}

/// The hosts that a call names by the roles of its arguments.
fn hosts_by_role(call: &Call<'_>) -> Vec<Spot> {
    let texts = |role| call.captured(role).map(|piece| call.text(piece));
    let copies = texts(&Role::To).chain(texts(&Role::MoveFrom)).filter(|_| !call.is(Trait::LocalPaths));
    let remote = copies.filter_map(|operand| match operand.split_once(':') {
        Some(("scp" | "sftp" | "rsync", _)) => Some(host_of(operand)),
        Some((host, rest)) => (!host.contains('/') && !rest.starts_with("//")).then_some(host),
        None => None,
    });
    let requests = texts(&Role::Url).filter(|_| call.has_effect(Effect::Send)).map(host_of);
    texts(&Role::Host).chain(remote).chain(requests).flat_map(|text| hosts(text, false)).collect()
}

/// The servers in a database client's URLs and connection strings.
fn hosts_in_connection(call: &Call<'_>) -> Vec<Spot> {
    let captures = call.reading.iter().flat_map(|reading| &reading.captures);
    let code: Vec<usize> = captures.filter(|it| matches!(it.role, Role::Code(_))).map(|it| it.arg.index).collect();
    let words = call.args().iter().enumerate().filter(|(index, _)| code.binary_search(index).is_err());
    let mut found = Vec::new();
    for word in words.map(|(_, arg)| arg.value.as_str()) {
        if let Some((_, rest)) = word.split_once("://") {
            let authority = rest.split(['/', '?']).next().unwrap_or_default();
            found.extend(hosts(authority.rsplit('@').next().unwrap_or_default(), false));
        }
        let word = word.strip_prefix("--dbname=").unwrap_or(word);
        for pair in word.split([' ', '?', '&']) {
            match pair.split_once('=') {
                Some(("host" | "hostaddr", host)) => found.extend(hosts(host.trim_matches('\''), false)),
                Some(("service", _)) => found.extend(hosts(value::UNKNOWN_TEXT, false)),
                _ if word.starts_with(value::is_opaque) => found.extend(hosts(value::UNKNOWN_TEXT, false)),
                _ => {}
            }
        }
    }
    found
}

/// Of an option that is given twice, the last counts. Hosts may add up instead.
fn given(call: &Call<'_>, dimension: Dimension, mut pieces: Vec<ArgRef>) -> Vec<Value> {
    let is_operand = |piece: &ArgRef| call.reading.as_ref().is_some_and(|it| it.operands.contains(&piece.index));
    if dimension != Dimension::Host && !pieces.first().is_some_and(is_operand) {
        pieces.drain(..pieces.len().saturating_sub(1));
    }
    pieces.into_iter().map(|piece| Value::assembled(call.text(piece))).collect()
}

impl Interpreter<'_, '_> {
    pub fn site_of_step(&self, step: &Step) -> Option<Rc<Destination>> {
        let mut site = Destination::default();
        site.set(Dimension::Host, hosts(&Value::from_outside(step.host.as_ref()?), false));
        site.spots.iter().any(|spot| spot.name != "localhost").then(|| site.into())
    }

    /// Where a call that starts in this frame runs.
    pub fn site_of(&self, frame: &Frame) -> Option<Rc<Destination>> {
        let Some(parent) = frame.parent.and_then(|parent| self.recorder.calls.get(parent)) else {
            return self.facts.site.clone();
        };
        parent.destination.as_ref()?;
        let carries = parent.effects.is_empty() || parent.is(Trait::Remote) || parent.is(Trait::Container);
        let is_guess = parent.destination.as_ref().is_some_and(|destination| destination.is_guess);
        if carries && !is_guess { parent.destination.clone() } else { parent.site.clone() }
    }

    /// Gives the call its destination, and notes what it selects for later ones.
    pub fn resolve_destination(&mut self, call: &mut Call<'_>) {
        let clues = call.reading.as_ref().map_or(&[][..], |reading| reading.program.clues());
        let has_roles = call.reading.as_ref().is_some_and(|reading| {
            reading.is(Trait::Remote)
                || reading
                    .captures
                    .iter()
                    .any(|it| matches!(it.role, Role::Host | Role::Url | Role::To | Role::MoveFrom))
        });
        let has_hints = !self.shell.variables.is_empty() || self.world.selections.has_switched(Dimension::KubeContext);
        if clues.is_empty() && !has_roles && !has_hints {
            return;
        }
        let mut own: Vec<(Dimension, Vec<Spot>)> = Vec::new();
        let mut named = hosts_by_role(call);
        if named.is_empty() && call.is(Trait::Remote) {
            named = hosts(value::UNKNOWN_TEXT, false);
        }
        own.extend((!named.is_empty()).then_some((Dimension::Host, named)));
        let mut topics: Vec<Topic> = clues.iter().map(|clue| clue.topic).collect();
        topics.dedup();
        // A namespace depends on the context, and a switch on neither being made yet.
        topics.sort_by_key(|topic| match topic {
            Topic::Target(dimension) => (0, Some(*dimension)),
            Topic::Switch(dimension) => (1, Some(*dimension)),
            _ => (2, None),
        });
        for topic in topics {
            let context = own.iter().find(|(dimension, _)| *dimension == Dimension::KubeContext);
            let context = context.map(|(_, spots)| spots.iter().map(|spot| spot.name.clone()).collect());
            match topic {
                Topic::Target(dimension) => own.push((dimension, self.spots(dimension, call, context))),
                Topic::Switch(dimension) => self.switch(dimension, call),
                Topic::Thing | Topic::Count | Topic::Secret => {}
            }
        }
        own.retain(|(_, spots)| !spots.is_empty());
        let is_guess = own.is_empty() && call.has_effect(Effect::Execute) && has_hints;
        if is_guess {
            own = self.spots_by_variables(call);
        }
        if own.is_empty() {
            return;
        }
        let mut destination = Destination { is_guess, ..call.site.as_deref().cloned().unwrap_or_default() };
        for (dimension, mut spots) in own {
            let is_local = |spot: &Spot| dimension.is_host() && spot.name == "localhost";
            if spots.iter().all(is_local) {
                let here = destination.spots.iter().filter(|spot| spot.dimension == Dimension::Host);
                let here: Vec<Spot> = here.cloned().collect();
                let is_in_container = matches!(call.context.machine, Machine::Container(_));
                if !here.is_empty() || is_in_container || dimension == Dimension::Host {
                    spots = here;
                }
            } else if dimension == Dimension::DatabaseHost {
                destination.set(Dimension::Host, spots.clone());
            }
            destination.set(dimension, spots);
        }
        self.budget.spend(destination.spots.len());
        call.destination = Some(destination.into());
    }

    /// `AWS_PROFILE=live ./migrate` most likely lands there, and so does a script after `kubectx live`.
    fn spots_by_variables(&mut self, call: &Call<'_>) -> Vec<(Dimension, Vec<Spot>)> {
        let (mut found, context) = (Vec::new(), Dimension::KubeContext);
        if self.world.selections.has_switched(context) {
            found.push((context, plain(context, self.current(context, call, ""))));
        }
        for row in variables::OF_TARGETS {
            let [name, key] = row else { continue };
            let Some(variable) = self.shell.variables.get(name).filter(|variable| variable.exported) else { continue };
            let (values, Ok(dimension)) = (variable.value.texts().to_vec(), Dimension::named(key, "")) else {
                continue;
            };
            found.push(match dimension {
                Dimension::KubeContext => (dimension, plain(dimension, self.current(dimension, call, ""))),
                _ if dimension.is_host() => (dimension, values.iter().flat_map(|text| hosts(text, false)).collect()),
                _ => (dimension, plain(dimension, values)),
            });
        }
        found
    }

    /// The first clue that fits, with the values that it gives.
    fn answer<'c>(&self, topic: Topic, dimension: Dimension, call: &Call<'c>) -> Option<(&'c Answer, Vec<Value>)> {
        call.reading.as_ref()?.clues(topic, call.args()).find_map(|(clue, pieces)| {
            let values = match &clue.test {
                ClueTest::Variable(name) => self.inherited_values(name, call)?,
                ClueTest::Always | ClueTest::Fits(_) => given(call, dimension, pieces),
            };
            // `--context ""` is the same as leaving it out.
            let is_blank = clue.answer == Answer::Given && values.iter().all(|text| text.is_empty());
            (!is_blank).then_some((&clue.answer, values))
        })
    }

    /// The one context that the call uses, which is unknown if there may be several.
    fn context(&mut self, call: &Call<'_>, known: Option<Vec<Value>>) -> Value {
        let mut contexts = known.unwrap_or_else(|| self.current(Dimension::KubeContext, call, ""));
        contexts.dedup();
        if contexts.len() == 1 { contexts.swap_remove(0) } else { value::unknown() }
    }

    fn spots(&mut self, dimension: Dimension, call: &Call<'_>, context: Option<Vec<Value>>) -> Vec<Spot> {
        let topic = Topic::Target(dimension);
        let connected = if dimension == Dimension::DatabaseHost { hosts_in_connection(call) } else { Vec::new() };
        let answer = self.answer(topic, dimension, call);
        let clues = call.reading.iter().flat_map(|reading| reading.program.clues());
        let is_open = || {
            call.possible_option().is_some() && clues.into_iter().any(|it| it.topic == topic && it.looks_at_options())
        };
        let is_inherited = call.is_local() && call.site.iter().any(|site| site.values(dimension).next().is_some());
        let values = match answer {
            Some((Answer::None, _)) => return Vec::new(),
            None if dimension == Dimension::GitBranch => return Vec::new(),
            _ if is_open() => vec![value::unknown()],
            Some((Answer::Current, _)) | None if !connected.is_empty() => return connected,
            None => return Vec::new(),
            Some((Answer::Current, _)) if is_inherited && !dimension.is_host() => return Vec::new(),
            Some((Answer::Current, _)) if dimension.is_host() => {
                let selected = self.selected_host(dimension, call);
                return selected.iter().flat_map(|text| hosts(text, dimension == Dimension::Host)).collect();
            }
            Some((Answer::Current, _)) if dimension == Dimension::KubeNamespace => {
                let context = self.context(call, context);
                self.current(dimension, call, &context)
            }
            Some((Answer::Current, _)) => self.current(dimension, call, ""),
            Some((Answer::Unknown, _)) => vec![value::unknown()],
            Some((Answer::Fixed(name), _)) => vec![Value::assembled(name.as_str())],
            Some((Answer::Group, values)) => return values.iter().flat_map(|text| hosts(text, true)).collect(),
            Some((Answer::Given, values)) => values,
        };
        match dimension {
            _ if dimension.is_host() => values.iter().flat_map(|text| hosts(text, false)).chain(connected).collect(),
            Dimension::GitBranch => {
                plain(dimension, values.iter().flat_map(|text| self.branches(text, call)).collect())
            }
            _ => plain(dimension, values),
        }
    }

    /// Where a refspec such as `+HEAD:refs/heads/main` ends up.
    fn branches(&mut self, refspec: &str, call: &Call<'_>) -> Vec<Value> {
        let name = refspec.rsplit(':').next().unwrap_or(refspec).trim_start_matches('+');
        match name.trim_start_matches("refs/").trim_start_matches("heads/") {
            "HEAD" | "@" => self.current(Dimension::GitBranch, call, ""),
            "" => vec![value::unknown()],
            name => vec![Value::assembled(name)],
        }
    }

    fn switch(&mut self, dimension: Dimension, call: &Call<'_>) {
        let is_dry = call.reading.as_ref().is_some_and(|reading| reading.dry_run);
        let values = match self.answer(Topic::Switch(dimension), dimension, call).filter(|_| !is_dry) {
            None | Some((Answer::None | Answer::Current, _)) => return,
            Some((Answer::Fixed(name), _)) => vec![Value::assembled(name.as_str())],
            // `-` goes back to the one before, and `a=b` renames.
            Some((Answer::Given | Answer::Group, values)) if !values.iter().any(|it| it == "-" || it.contains('=')) => {
                values
            }
            Some(_) => vec![value::unknown()],
        };
        // `git checkout notes.txt` stays on the branch.
        let is_file = |name: &Value| {
            let file = crate::model::path::resolve(&call.directory, name);
            let host = self.setup.host.filter(|_| self.setup.resolves_targets);
            host.map_or(name.contains('.'), |host| host.exists(file.as_str().as_ref()))
        };
        let is_sure = call.context.must_succeed && !(dimension == Dimension::GitBranch && values.iter().any(is_file));
        let context = if dimension == Dimension::KubeNamespace { self.context(call, None) } else { Value::default() };
        self.select(dimension, call, &context, values, is_sure);
    }
}
