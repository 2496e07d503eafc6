//! GitHub Actions: each `run` is a step, and each job or composite action a unit.

use std::borrow::Cow;

use super::image::{self, Image};
use super::{OTHER_SHELL, Reader, Site};
use crate::input::data::node::{Node, Style};
use crate::input::data::yaml;
use crate::input::doc::excerpt::Excerpt;
use crate::input::error::{Fault, Result};
use crate::input::{line_before, script};
use crate::model::value::{self, UNKNOWN_TEXT};
use crate::model::{Build, BuildFile, Provided, Shell, Span, Step, Target};
use crate::syntax;

/// Each takes another reading of the file.
const MOST_STRAY_BRACKETS: usize = 8;

/// Whether YAML has the top-level keys of a workflow or of a composite action.
pub fn is_workflow(text: &str) -> bool {
    let has = |key: &str| {
        text.lines().any(|line| line.split_once(':').is_some_and(|it| it.0.trim_matches(['"', '\'']) == key))
    };
    (has("on") && has("jobs")) || (has("runs") && text.contains("composite"))
}

/// The machines that a job may run on.
#[derive(Default)]
struct Runners {
    target: Option<Target>,
    is_hosted: bool,
    has_windows: bool,
    has_others: bool,
}

pub fn read(reader: &mut Reader<'_>) -> Result<()> {
    let text = with_brackets_joined(reader.text);
    let documents = yaml::documents(&text, Span::new(0, text.len()))?;
    let (confirms_installs, adds_tools) = (image::confirms_installs(reader.text), image::adds_tools(reader.text));
    for workflow in documents.iter().filter(|document| !document.is_null()) {
        let jobs: Vec<&Node<'_>> = match (workflow.get("jobs").filter(|jobs| jobs.is_map()), workflow.get("runs")) {
            (Some(jobs), _) => jobs.entries().iter().map(|job| &job.node).collect(),
            (None, Some(action)) => vec![action],
            (None, None) => return Err(Fault::unrelated(workflow.span.start, "the workflow has no `jobs`")),
        };
        for job in jobs {
            let mut runners = Runners::of(job);
            let container = job.get("container").map(|it| it.string().or(it.string_at("image")).unwrap_or_default());
            let image = container.map(Image::named);
            let build = Build {
                // A composite action runs wherever its caller does, and that is mostly such a machine.
                is_disposable: runners.is_hosted || image.is_some() || workflow.get("jobs").is_none(),
                confirms_installs: confirms_installs || image.is_none(),
                is_stock: !adds_tools && image.as_ref().is_some_and(|image| image.is_bare),
                ..Build::of(BuildFile::Workflow)
            };
            reader.open(build, image.map_or(runners.target.take(), |image| image.target));
            steps(reader, [job, workflow], &runners)?;
        }
    }
    Ok(())
}

/// GitHub takes a closing bracket as far left as its key, and YAML does not. Such a bracket is joined to the line
/// above, with every offset as it was.
fn with_brackets_joined(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..MOST_STRAY_BRACKETS {
        let Err(Fault { at, .. }) = yaml::documents(&text, Span::new(0, text.len())) else { break };
        let rest = text.get(at..).unwrap_or_default().trim_start();
        let bracket = text.len() - rest.len();
        let above = text[..bracket].trim_end().len();
        if !rest.starts_with([']', '}'])
            || !text[above..bracket].contains('\n')
            || line_before(&text, above).contains(" #")
        {
            break;
        }
        text.to_mut().replace_range(above..bracket, &" ".repeat(bracket - above));
    }
    text
}

impl Runners {
    fn of(job: &Node<'_>) -> Self {
        let labels = job.get("runs-on").map(|on| on.get("labels").unwrap_or(on));
        let labels =
            labels.into_iter().flat_map(|labels| labels.items().iter().chain([labels])).filter_map(Node::string);
        let labels: Vec<String> = labels.take(8).flat_map(|label| choices(label, job)).map(str::to_lowercase).collect();
        let is_windows = |label: &String| label.contains("windows");
        let target = |label: &String| {
            let release = label.strip_prefix("ubuntu-")?.split('-').next()?;
            Target::named(&format!("ubuntu:{release}")).ok()
        };
        let common = labels.iter().map(target).reduce(|one, other| match (one?, other?) {
            (one, other) if one == other => Some(one),
            _ => Target::named("ubuntu").ok(),
        });
        let is_own = |label: &String| label == "self-hosted";
        Self {
            target: common.flatten(),
            is_hosted: !labels.is_empty() && !labels.iter().any(is_own),
            has_windows: labels.iter().any(|label| is_windows(label) || label.contains("${{")),
            has_others: match labels.iter().any(is_own) {
                true => !labels.iter().any(is_windows),
                false => labels.is_empty() || !labels.iter().all(is_windows),
            },
        }
    }
}

/// The values that a label such as `${{ matrix.os }}` takes, or else the label.
fn choices<'n>(label: &'n str, job: &'n Node<'_>) -> Vec<&'n str> {
    let name = label.strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}")?.trim().strip_prefix("matrix."));
    let Some((name, matrix)) = name.zip(job.get("strategy").and_then(|strategy| strategy.get("matrix"))) else {
        return vec![label];
    };
    let (first, rest) = name.split_once('.').map_or((name, None), |(first, rest)| (first, Some(rest)));
    let included = matrix.get("include").into_iter().flat_map(Node::items).filter_map(|entry| entry.get(first));
    let values = matrix.get(first).into_iter().flat_map(Node::items).chain(included);
    let values = values.map(|value| rest.map_or(value.string(), |rest| value.string_at(rest)).unwrap_or(label));
    Some(values.collect::<Vec<_>>()).filter(|values| !values.is_empty()).unwrap_or_else(|| vec![label])
}

/// `scopes` are the job and its workflow.
fn steps(reader: &mut Reader<'_>, scopes: [&Node<'_>; 2], runners: &Runners) -> Result<()> {
    let default = |key| scopes.iter().find_map(|scope| scope.get("defaults")?.get("run")?.string_at(key));
    let (usual_shell, usual_directory) = (default("shell"), default("working-directory"));
    let mut provided =
        Provided { directory: None, variables: scopes.iter().rev().flat_map(|it| variables(it)).collect() };
    let mut last_directory = None;
    let list = scopes[0].get("steps");
    if let Some(map) = list.filter(|list| list.is_map()) {
        return Err(Fault::new(map.span.start, "`steps` must be a list; put `- ` before each step"));
    }
    for item in list.into_iter().flat_map(Node::items) {
        reader.spend(provided.variables.len(), item.span.start)?;
        let mut runs = item.entries().iter().filter(|entry| entry.key == "run");
        let Some(entry) = runs.next() else { continue };
        if let Some(second) = runs.find(|other| other.key_span.start > entry.key_span.start) {
            return Err(Fault::new(second.key_span.start, "the step has a second `run`; put `- ` before a new step"));
        }
        let (run, condition) = (&entry.node, item.string_at("if").unwrap_or_default().to_lowercase());
        let Some(script) = run.scalar() else { return Err(Fault::new(entry.key_span.start, "`run` must be text")) };
        let changes: Vec<_> = expressions(script).map(|span| (span, UNKNOWN_TEXT.to_owned())).collect();
        let Excerpt { text, map } = reader.excerpt(script, Span::new(0, script.len()), &changes);
        let may_be_powershell = runners.has_windows
            && (!runners.has_others
                || (condition.contains("windows") && !condition.contains('!'))
                || syntax::parse(&text).is_err());
        let shell = match item.string_at("shell").or(usual_shell) {
            Some(name) if name.contains("${{") || name.starts_with("msys2") => Some(Shell::Bash),
            Some(name) => script::interpreter(name.split(' ').next().unwrap_or(name)).ok(),
            None => (!may_be_powershell).then_some(Shell::Bash),
        };
        if shell.is_none() {
            reader.leave_unread(run.span, OTHER_SHELL);
            continue;
        }
        let own_directory = item.string_at("working-directory");
        let directory = own_directory.or(usual_directory);
        if own_directory.is_some() || directory != last_directory {
            provided.directory = Some(masked(&directory.unwrap_or(".").replace("${{ github.workspace }}", ".")));
        }
        last_directory = directory;
        let is_block = !item.span.of(reader.text).starts_with(['{', '*']);
        let site = Site {
            whole: item.span,
            is_plain: is_block
                && condition.is_empty()
                && matches!(run.style(), Some(Style::Literal | Style::Plain { .. })),
            pins_directory: own_directory.is_some(),
            is_bare: item.entries().iter().all(|entry| matches!(&*entry.key, "run" | "name" | "shell")),
            key: is_block.then_some(entry.key_span.start),
        };
        let (lasting, map) = (lasting(&text), map.through(&run.text_map(reader.text), text.len()));
        let given = Some(Box::new(provided.clone()));
        if reader.push(Step { text, map, shell, env: variables(item), provided: given, ..Step::default() }, site)? {
            provided = Provided::default();
        }
        provided.variables.extend(lasting);
    }
    Ok(())
}

/// Each `${{ ... }}` in `text`.
fn expressions(text: &str) -> impl Iterator<Item = Span> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].find("${{")?;
        at = start + text[start..].find("}}")? + 2;
        Some(Span::new(start, at))
    })
}

fn masked(text: &str) -> String {
    let (mut masked, mut copied) = (String::new(), 0);
    for span in expressions(text) {
        masked.extend([&text[copied..span.start], UNKNOWN_TEXT]);
        copied = span.end;
    }
    masked + &text[copied..]
}

fn variables(scope: &Node<'_>) -> Vec<(String, String)> {
    let entries = scope.get("env").into_iter().flat_map(Node::entries).filter(|entry| value::is_identifier(&entry.key));
    entries.map(|entry| (entry.key.to_string(), masked(entry.node.scalar().unwrap_or_default()))).collect()
}

/// The variables that a script leaves for later steps, through `GITHUB_ENV` and `GITHUB_PATH`.
fn lasting(script: &str) -> Vec<(String, String)> {
    let mut lasting = Vec::new();
    let is_one_line = |line: &str| line.contains(['=', '<']) && line.contains("echo ") && !line.contains("$(");
    let writes = || script.lines().filter(|line| line.contains("GITHUB_ENV"));
    // A group, a here-document or a program may write any name in the script.
    let is_elsewhere = |line: &str| !line.contains("echo ") && !line.contains("printf ");
    let lines: Vec<&str> = if writes().any(is_elsewhere) { script.lines().collect() } else { writes().collect() };
    for line in lines {
        let words = if is_one_line(line) { shell_words::split(line).unwrap_or_default() } else { Vec::new() };
        let mut rest = line;
        while let Some(at) = rest.find(['=', '<']) {
            let name =
                rest[..at].rsplit(|it: char| !it.is_ascii_alphanumeric() && it != '_').next().unwrap_or_default();
            let text = match &words[..] {
                [echo, setting, ..] if echo == "echo" => setting.strip_prefix(name).and_then(|it| it.strip_prefix('=')),
                _ => None,
            };
            let text = text.filter(|text| !text.contains(['$', '`'])).unwrap_or(UNKNOWN_TEXT);
            lasting.extend(value::is_identifier(name).then(|| (name.to_owned(), text.to_owned())));
            rest = &rest[at + 1..];
        }
    }
    if script.contains("GITHUB_PATH") {
        lasting.push(("PATH".to_owned(), UNKNOWN_TEXT.to_owned()));
    }
    lasting
}
