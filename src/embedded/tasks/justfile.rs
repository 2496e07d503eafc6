//! Recipes, their dependencies and parameters, aliases and variables that are plain strings.

use rustc_hash::FxHashMap;

use super::{Line, MOST_BYTES, TooLarge, in_order};
use crate::model::value::UNKNOWN_TEXT;

#[derive(Default)]
struct Recipe<'t> {
    /// As written, such as `env="dev"` or `+files`.
    parameters: Vec<&'t str>,
    needs: Vec<&'t str>,
    body: Vec<&'t str>,
}

fn plain(expression: &str) -> &str {
    let inside =
        |quote| expression.trim().strip_prefix(quote)?.strip_suffix(quote).filter(|text| !text.contains(quote));
    inside('"').or_else(|| inside('\'')).unwrap_or(UNKNOWN_TEXT)
}

/// `words` are the recipes of the command line, each followed by its arguments.
pub fn lines(text: &str, words: &[&str]) -> Result<Vec<Line>, TooLarge> {
    let (mut recipes, mut aliases) = (FxHashMap::<&str, Recipe<'_>>::default(), FxHashMap::default());
    let (mut variables, mut first, mut current) = (FxHashMap::default(), None, None);
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with(['#', '['])) {
        if line.starts_with([' ', '\t']) {
            current.and_then(|name| recipes.get_mut(name)).into_iter().for_each(|recipe| recipe.body.push(line));
            continue;
        }
        current = None;
        if let Some((head, expression)) = line.split_once(":=") {
            let name = head.split_whitespace().last().unwrap_or_default();
            match head.starts_with("alias ") {
                true => aliases.insert(name, expression.trim()),
                false => variables.insert(name, plain(expression)),
            };
        } else if let Some((head, needs)) = line.split(" #").next().and_then(|line| line.rsplit_once(':')) {
            let mut head = head.trim_start_matches('@').split_whitespace();
            let Some(name) = head.next() else { continue };
            let needs = needs.split_whitespace().map(|need| need.trim_matches(['(', ')'])).collect();
            recipes.insert(name, Recipe { parameters: head.collect(), needs, body: Vec::new() });
            (first, current) = (first.or(Some(name)), Some(name));
        }
    }
    let overrides = words.iter().take_while(|word| word.contains('=')).count();
    variables.extend(words[..overrides].iter().filter_map(|word| word.split_once('=')));
    let (mut goals, mut arguments, mut rest) = (Vec::new(), FxHashMap::default(), &words[overrides..]);
    while let [word, after @ ..] = rest {
        let name = aliases.get(word).unwrap_or(word);
        let parameters = recipes.get(name).map_or(&[][..], |recipe| &recipe.parameters);
        let takes_all = parameters.last().is_some_and(|last| last.starts_with(['+', '*']));
        let given;
        (given, rest) = after.split_at(if takes_all { after.len() } else { parameters.len().min(after.len()) });
        arguments.insert(*name, given);
        goals.push((*name).to_owned());
    }
    if goals.is_empty() {
        goals.extend(first.map(str::to_owned));
    }
    let needs_of =
        |name: &str| recipes.get(name).iter().flat_map(|it| &it.needs).map(|need| (*need).to_owned()).collect();
    let (mut lines, mut room) = (Vec::new(), MOST_BYTES);
    for name in in_order(goals, needs_of) {
        let Some(recipe) = recipes.get(name.as_str()) else { continue };
        let own = bound(&recipe.parameters, arguments.get(name.as_str()).copied());
        let mut body = String::new();
        for piece in recipe.body.iter().map(|line| line.trim_start().trim_start_matches(['@', '-'])) {
            let mut pieces = piece.split("{{");
            body.push_str(pieces.next().unwrap_or_default());
            for (name, after) in pieces.map(|piece| piece.split_once("}}").unwrap_or(("", piece))) {
                let text = own.get(name.trim()).map(String::as_str).or(variables.get(name.trim()).copied());
                let text = text.unwrap_or(UNKNOWN_TEXT);
                room = room.checked_sub(text.len()).ok_or(TooLarge)?;
                body.extend([text, after]);
            }
            body.push('\n');
        }
        let line = |text: &str| Line { text: text.to_owned(), is_optional: false };
        match body.strip_prefix("#!").and_then(|script| script.split_once('\n')) {
            Some((shell, script)) if shell.contains("sh") => lines.push(line(script)),
            Some((interpreter, script)) => lines.push(line(&format!("{interpreter} - <<'RECIPE'\n{script}RECIPE"))),
            None => lines.extend(body.replace("\\\n", " ").lines().map(line)),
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
