//! Recipes, their dependencies and parameters, aliases and variables that are plain strings.

use rustc_hash::FxHashMap;

use super::{Line, MOST_BYTES, Recipe, Recipes, Unread, Written, in_order, joined, logical_lines};
use crate::model::Span;
use crate::model::value::UNKNOWN_TEXT;

#[derive(Default)]
struct Definition<'t> {
    /// As written, such as `env="dev"` or `+files`.
    parameters: Vec<&'t str>,
    needs: Vec<&'t str>,
    /// Without their indentation.
    body: Vec<Span>,
    /// The lines in brackets above it.
    attributes: Vec<&'t str>,
}

#[derive(Default)]
struct Justfile<'t> {
    definitions: Vec<Definition<'t>>,
    by_name: FxHashMap<&'t str, usize>,
    first: Option<&'t str>,
    aliases: FxHashMap<&'t str, &'t str>,
    variables: FxHashMap<&'t str, &'t str>,
    shell: Option<&'t str>,
}

impl<'t> Justfile<'t> {
    fn of(text: &'t str) -> Self {
        let (mut file, mut in_recipe, mut attributes) = (Self::default(), false, Vec::new());
        for span in logical_lines(text) {
            let line = span.of(text);
            if line.trim().is_empty() || line.starts_with('#') {
                continue;
            }
            if line.starts_with([' ', '\t']) {
                let body = Span::new(span.end - line.trim_start().len(), span.end);
                file.definitions.last_mut().filter(|_| in_recipe).into_iter().for_each(|it| it.body.push(body));
                continue;
            }
            in_recipe = false;
            if line.starts_with('[') {
                attributes.push(line);
                continue;
            }
            let attributes = std::mem::take(&mut attributes);
            if let Some((head, expression)) = line.split_once(":=") {
                match head.split_whitespace().collect::<Vec<_>>()[..] {
                    ["alias", name] => drop(file.aliases.insert(name, expression.trim())),
                    ["set", "shell"] => file.shell = Some(first_string(expression).unwrap_or(UNKNOWN_TEXT)),
                    [.., name] => drop(file.variables.insert(name, plain(expression))),
                    [] => {}
                }
            } else if let Some((head, needs)) = line.split(" #").next().and_then(|line| line.rsplit_once(':')) {
                let mut head = head.trim_start_matches('@').split_whitespace();
                let Some(name) = head.next() else { continue };
                let needs = needs.split_whitespace().map(|need| need.trim_matches(['(', ')'])).collect();
                file.by_name.insert(name, file.definitions.len());
                file.definitions.push(Definition { parameters: head.collect(), needs, body: Vec::new(), attributes });
                (file.first, in_recipe) = (file.first.or(Some(name)), true);
            }
        }
        file
    }

    fn named(&self, name: &str) -> Option<&Definition<'t>> {
        self.definitions.get(*self.by_name.get(name)?)
    }

    /// The line at `span`, with what each `{{ name }}` in it stands for.
    fn written(
        &self,
        text: &str,
        span: Span,
        own: &FxHashMap<&str, String>,
        room: &mut usize,
    ) -> Result<Written, Unread> {
        let (mut references, mut rest) = (Vec::new(), span.of(text));
        while let Some((_, inside)) = rest.split_once("{{") {
            let value;
            (value, rest) = match inside.strip_prefix("{{") {
                Some(after) => ("{{", after),
                None => {
                    let Some((name, after)) = inside.split_once("}}") else { break };
                    let value = own.get(name.trim()).map(String::as_str).or(self.variables.get(name.trim()).copied());
                    (value.unwrap_or(UNKNOWN_TEXT), after)
                }
            };
            *room = room.checked_sub(value.len()).ok_or(Unread::TooLarge)?;
            references.push((Span::new(span.end - inside.len() - 2, span.end - rest.len()), value.to_owned()));
        }
        Ok(Written { span, references })
    }
}

fn first_string(text: &str) -> Option<&str> {
    text.split(['"', '\'']).nth(1)
}

/// Every recipe of `text`, with its parameters unknown.
pub fn recipes(text: &str) -> Result<Recipes, Unread> {
    let (file, mut all, mut room) = (Justfile::of(text), Vec::new(), MOST_BYTES);
    for definition in &file.definitions {
        let attribute = |name: &str| {
            definition.attributes.iter().find(|line| line.split(['[', ']', ',', '(', ':']).any(|it| it.trim() == name))
        };
        let shebang = definition.body.first().and_then(|line| line.of(text).strip_prefix("#!"));
        let script = shebang.or(attribute("script").map(|line| first_string(line).unwrap_or("sh")));
        let is_for_windows = attribute("windows").is_some() && attribute("unix").or(attribute("linux")).is_none();
        let own = bound(&definition.parameters, None);
        let lines = definition.body.iter().map(|span| file.written(text, *span, &own, &mut room));
        all.push(Recipe {
            lines: lines.collect::<Result<_, _>>()?,
            is_one_shell: script.is_some(),
            interpreter: script.or(is_for_windows.then_some("cmd")).map(str::to_owned),
        });
    }
    Ok(Recipes { all, shell: file.shell.map(str::to_owned), strays: Vec::new() })
}

fn plain(expression: &str) -> &str {
    let inside =
        |quote| expression.trim().strip_prefix(quote)?.strip_suffix(quote).filter(|text| !text.contains(quote));
    inside('"').or_else(|| inside('\'')).unwrap_or(UNKNOWN_TEXT)
}

/// `words` are the recipes of the command line, each followed by its arguments.
pub fn lines(text: &str, words: &[&str]) -> Result<Vec<Line>, Unread> {
    let mut file = Justfile::of(text);
    let overrides = words.iter().take_while(|word| word.contains('=')).count();
    file.variables.extend(words[..overrides].iter().filter_map(|word| word.split_once('=')));
    let (mut goals, mut arguments, mut rest) = (Vec::new(), FxHashMap::default(), &words[overrides..]);
    while let [word, after @ ..] = rest {
        let name = file.aliases.get(word).unwrap_or(word);
        let parameters = file.named(name).map_or(&[][..], |recipe| &recipe.parameters);
        let takes_all = parameters.last().is_some_and(|last| last.starts_with(['+', '*']));
        let given;
        (given, rest) = after.split_at(if takes_all { after.len() } else { parameters.len().min(after.len()) });
        arguments.insert(*name, given);
        goals.push((*name).to_owned());
    }
    if goals.is_empty() {
        goals.extend(file.first.map(str::to_owned));
    }
    let needs_of =
        |name: &str| file.named(name).iter().flat_map(|it| &it.needs).map(|need| (*need).to_owned()).collect();
    let (mut lines, mut room) = (Vec::new(), MOST_BYTES);
    for name in in_order(goals, needs_of) {
        let Some(recipe) = file.named(&name) else { continue };
        let own = bound(&recipe.parameters, arguments.get(name.as_str()).copied());
        let mut body = String::new();
        for span in &recipe.body {
            let (mut line, mut copied) = (String::new(), span.start);
            for (reference, value) in file.written(text, *span, &own, &mut room)?.references {
                line.extend([Span::new(copied, reference.start).of(text), &value]);
                copied = reference.end;
            }
            line.push_str(Span::new(copied, span.end).of(text));
            body.extend([joined(&line).trim_start_matches(['@', '-']), "\n"]);
        }
        let line = |text: &str| Line { text: text.to_owned(), is_optional: false };
        match body.strip_prefix("#!").and_then(|script| script.split_once('\n')) {
            Some((shell, script)) if shell.contains("sh") => lines.push(line(script)),
            Some((interpreter, script)) => lines.push(line(&format!("{interpreter} - <<'RECIPE'\n{script}RECIPE"))),
            None => lines.extend(body.lines().map(line)),
        }
    }
    Ok(lines)
}

/// The value of each parameter. A recipe that another depends on has no `given` ones that are known here.
fn bound<'t>(parameters: &[&'t str], given: Option<&[&str]>) -> FxHashMap<&'t str, String> {
    let value = |(position, parameter): (usize, &&'t str)| {
        let (name, default) = parameter.split_once('=').unwrap_or((parameter, "''"));
        let text = match given.map(|given| given.get(position..).unwrap_or_default()) {
            None => UNKNOWN_TEXT.to_owned(),
            Some([]) => plain(default).to_owned(),
            Some(all) if name.starts_with(['+', '*']) => all.join(" "),
            Some([one, ..]) => (*one).to_owned(),
        };
        (name.trim_start_matches(['+', '*', '$']), text)
    };
    parameters.iter().enumerate().map(value).collect()
}
