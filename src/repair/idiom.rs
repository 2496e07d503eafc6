//! Makes state last in a build file's own way: `WORKDIR` and `ENV`, `working-directory` and `GITHUB_ENV`, or one line.

use crate::input::{Site, Unit, line_before, line_end};
use crate::interp::{Setter, Topic, Trace};
use crate::model::{BuildFile, Edit, Span, path, value};
use crate::syntax::{self, CommandKind, Joiner, PartKind, Quoting, Word};

/// A variable with one of these in its name is not to be stored in an image, or given to every later action.
const SECRET_WORDS: [&str; 5] = ["TOKEN", "SECRET", "PASSW", "KEY", "CREDENTIAL"];

/// Past it, some of the steps after a `cd` were likely written for the directory that they really get.
const MOST_MOVED_STEPS: usize = 3;

pub struct Idiom {
    /// What the file gains.
    pub shown: String,
    /// Edits of the file. `None` where the repair is not sure.
    pub edits: Option<Vec<Edit>>,
}

/// State that one step of `unit` sets and later ones miss.
pub struct Lost<'a, 'c> {
    /// The whole file.
    pub text: &'a str,
    pub unit: &'a Unit,
    pub trace: &'a Trace<'c>,
    pub setter: &'a Setter,
    pub step: usize,
    /// Ascending.
    pub readers: &'a [usize],
}

impl Lost<'_, '_> {
    pub fn idiom(&self, file: BuildFile) -> Option<Idiom> {
        match file {
            BuildFile::Dockerfile => self.instruction(),
            BuildFile::Workflow if self.setter.topic == Topic::Directory => self.working_directory(),
            BuildFile::Workflow => self.environment_file(),
            BuildFile::Makefile | BuildFile::Justfile => self.joined_lines(),
        }
    }

    fn site(&self) -> Option<Site> {
        self.unit.sites.get(self.step).copied()
    }

    /// A range of the setter's step, in the file.
    fn in_file(&self, span: Span) -> Option<Span> {
        Some(self.unit.plan.steps.get(self.step)?.map.span(span))
    }

    /// What takes the setter off the end of its step, with the operator before it. It is empty if nothing else is there.
    fn trailing(&self) -> Option<Span> {
        let source = self.trace.source(self.step)?;
        let mut pipelines = source.script.items.iter().flat_map(|item| &item.pipelines).rev();
        let last =
            pipelines.next().filter(|last| last.span == self.setter.span && self.setter.pure && !self.setter.used)?;
        let start = pipelines.next().map_or(last.span.end, |previous| previous.span.end);
        let removed = Span::new(start, last.span.end);
        let is_alone = !source.text.contains("<<") && !source.text[start..].contains('#');
        self.in_file(removed).filter(|span| is_alone && !span.of(self.text).contains('#'))
    }

    /// The name and the value of a setter such as `export NAME=value`, if the value holds no more than text and
    /// variables.
    fn assignment(&self) -> Option<(String, Option<String>)> {
        let script = syntax::parse(&self.setter.text).ok()?;
        let CommandKind::Simple { assignments, words } = &script.items.first()?.pipelines.first()?.stages.first()?.kind
        else {
            return None;
        };
        match (&assignments[..], &words[..]) {
            ([only], []) if !only.append && only.subscript.is_none() => {
                Some((only.name.clone(), template(&only.value)))
            }
            ([], [export, word]) if export.span.of(&self.setter.text) == "export" => {
                let (name, _) = word.span.of(&self.setter.text).split_once('=')?;
                let text = template(word).and_then(|text| Some(text.split_once('=')?.1.to_owned()));
                value::is_identifier(name).then(|| (name.to_owned(), text))
            }
            _ => None,
        }
    }

    fn instruction(&self) -> Option<Idiom> {
        let site = self.site()?;
        let (shown, is_sure) = match self.setter.topic {
            Topic::Directory => {
                let folder = self.setter.text.strip_prefix("cd ")?.trim().trim_matches('"');
                let is_known =
                    self.setter.destination().is_some_and(|it| value::is_known(it.trim_start_matches(value::START)));
                (
                    format!("WORKDIR {folder}"),
                    is_known && !site.pins_directory && !folder.contains(['\'', '\\', '*', '`']),
                )
            }
            Topic::Activation => {
                let venv = self.setter.destination()?.replacen(value::START, "<the image's WORKDIR>", 1);
                (format!("ENV VIRTUAL_ENV={venv} PATH=\"{venv}/bin:$PATH\""), is_plain_path(&venv))
            }
            Topic::Variable => {
                let (name, text) = self.assignment()?;
                let text = text?;
                // The builder fills in only the variables that the file or its image has set.
                let is_sure = !text.replace("${PATH}", "").contains('$') && !is_secret(&name) && !has_login(&text);
                (
                    if is_plain_path(&text) { format!("ENV {name}={text}") } else { format!("ENV {name}=\"{text}\"") },
                    is_sure,
                )
            }
            _ => return None,
        };
        let edits = self.trailing().filter(|_| is_sure && site.is_plain).and_then(|removed| match removed.is_empty() {
            true => site.is_bare.then(|| vec![Edit::replace(site.whole, &shown)]),
            false => Some(vec![Edit::replace(removed.to(site.whole), [line_end(self.text), &shown].concat())]),
        });
        Some(Idiom { shown, edits })
    }

    fn working_directory(&self) -> Option<Idiom> {
        let destination = self.setter.destination()?;
        let folder = path::below(&value::START.to_string(), destination).unwrap_or(destination);
        let shown = format!("working-directory: {}", Some(folder).filter(|it| is_plain_path(it))?);
        let add_key = |reader: &usize| {
            let site = self.unit.sites.get(*reader).filter(|site| !site.pins_directory)?;
            let indent = " ".repeat(line_before(self.text, site.key?).len());
            Some(Edit::insert(site.key?, [&shown, line_end(self.text), &indent].concat()))
        };
        let removal = self
            .site()
            .filter(|site| site.is_plain && self.readers.len() <= MOST_MOVED_STEPS)
            .zip(self.trailing())
            .and_then(|(site, removed)| {
                if !removed.is_empty() {
                    return Some(Edit::delete(removed));
                }
                let before = line_before(self.text, site.whole.start);
                let after = self.text.get(site.whole.end..)?;
                let blank = after[..after.len() - after.trim_start().len()].rfind('\n')? + 1;
                let item = Span::new(site.whole.start - before.len(), site.whole.end + blank);
                (site.is_bare && before.trim() == "-").then(|| Edit::delete(item))
            });
        let edits = std::iter::once(removal).chain(self.readers.iter().map(add_key)).collect();
        Some(Idiom { shown, edits })
    }

    /// The setter stays, since its own step may need it.
    fn environment_file(&self) -> Option<Idiom> {
        let (shown, is_sure) = match self.setter.topic {
            Topic::Activation
                if self.setter.text.starts_with(['s', '.']) && self.setter.text.contains("bin/activate") =>
            {
                ("echo \"$VIRTUAL_ENV/bin\" >> \"$GITHUB_PATH\"".to_owned(), true)
            }
            Topic::Variable => {
                let (name, text) = self.assignment()?;
                match text.as_ref().and_then(|text| text.strip_suffix(":${PATH}")).filter(|_| name == "PATH") {
                    Some(folder) => (format!("echo \"{folder}\" >> \"$GITHUB_PATH\""), !folder.contains(':')),
                    // A program's output may have several lines, which the file would take for more variables.
                    None => {
                        (format!("echo \"{name}=${name}\" >> \"$GITHUB_ENV\""), text.is_some() && !is_secret(&name))
                    }
                }
            }
            _ => return None,
        };
        let (site, setter) = (self.site()?, self.in_file(self.setter.span)?);
        let before = line_before(self.text, setter.start);
        let is_own_line = before.trim().is_empty()
            && self.text[setter.end..].lines().next().is_none_or(|rest| rest.trim().is_empty())
            && Span::new(site.key.unwrap_or_default(), setter.start)
                .of(self.text)
                .lines()
                .next()
                .is_some_and(|it| it.contains('|'));
        let lead = if is_own_line { [line_end(self.text), before].concat() } else { " && ".to_owned() };
        let is_sure = is_sure && site.is_plain && (is_own_line || self.setter.can_be_copied());
        let edits = is_sure.then(|| vec![Edit::insert(setter.end, lead + &shown)]);
        Some(Idiom { shown, edits })
    }

    fn joined_lines(&self) -> Option<Idiom> {
        let lines = self.step..=*self.readers.last()?;
        let (steps, sites) = (self.unit.plan.steps.get(lines.clone())?, self.unit.sites.get(lines.clone())?);
        let shown = steps.iter().take(8).map(|step| step.text.trim()).collect::<Vec<_>>().join(" && ");
        let is_chain = |step: usize| {
            self.trace.source(step).is_some_and(|source| match &source.script.items[..] {
                [only] => {
                    only.background.is_none()
                        && only.span.end == source.text.trim_end().len()
                        && only.pipelines.iter().all(|pipeline| pipeline.joiner != Some(Joiner::Or))
                }
                _ => false,
            })
        };
        // What a line set for itself would reach the lines below.
        let keeps_to_itself = |step: usize| step == *lines.end() || self.trace.setters_of(step).all(|(_, it)| !it.used);
        let is_sure = self.setter.topic != Topic::Result
            && sites.iter().all(|site| site.is_plain)
            && lines.clone().all(|step| is_chain(step) && keeps_to_itself(step));
        let join = |pair: &[Site]| {
            let (end, next) = (pair[0].whole.start + pair[0].whole.of(self.text).trim_end().len(), pair[1].whole);
            let gap = Span::new(pair[0].whole.end, next.start).of(self.text);
            let prefix = next.len() - next.of(self.text).trim_start_matches('@').len();
            let is_next_line = gap.trim().is_empty() && gap.matches('\n').count() == 1;
            is_next_line.then(|| Edit::replace(Span::new(end, next.start + prefix), format!(" && \\{gap}")))
        };
        let edits = sites.windows(2).map(join).collect::<Option<_>>().filter(|_| is_sure);
        Some(Idiom { shown, edits })
    }
}

/// The word as text for double quotes, if it holds no more than text and variables.
fn template(word: &Word) -> Option<String> {
    let piece = |part: &syntax::Part| match &part.kind {
        PartKind::Literal(text) => {
            let is_expanded = part.quoting == Quoting::None && text.contains('~');
            (value::is_known(text) && !is_expanded && !text.contains(['$', '`', '"', '\\', '\n']))
                .then(|| text.to_string())
        }
        PartKind::Parameter(it) if it.operator.is_empty() && it.prefix.is_none() && it.subscript.is_none() => {
            value::is_identifier(&it.name).then(|| format!("${{{}}}", it.name))
        }
        _ => None,
    };
    word.parts.iter().map(piece).collect()
}

/// Whether it needs no quotes, in a Dockerfile or in YAML.
fn is_plain_path(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "/._-".contains(it))
}

/// As `http://user:password@proxy` has.
fn has_login(text: &str) -> bool {
    text.split_once("://").and_then(|(_, rest)| rest.split('/').next()).is_some_and(|server| server.contains('@'))
}

fn is_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word))
}
