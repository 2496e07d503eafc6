//! Whether a host may be handed a repaired command. It matches the user's rules against the new text.

use super::Agent;
use super::permissions::{Permissions, Rule};
use crate::interp::commands::control::literal;
use crate::model::Span;
use crate::syntax::{self, Command, CommandKind, Joiner, PartKind, Visitor, Word};

/// The commands that carry state, which a repair may put in front of the model's own.
const SETTERS: [&str; 9] = ["cd", "source", ".", "export", "unset", "umask", "ulimit", "set", "shopt"];

#[derive(Debug, PartialEq, Eq)]
pub enum Safety {
    Sure,
    /// A rule that allows the command might not allow the repair, or there may be rules that cannot be seen.
    Unsure,
    /// This rule, which denies or asks, might not hold for the repair.
    Evades(String),
}

/// A command line as a host's matcher sees it.
#[derive(Default)]
struct Outline<'t> {
    text: &'t str,
    commands: Vec<Simple>,
    groups: usize,
    other_compounds: usize,
}

struct Simple {
    /// With its assignments, and with the words inside quotes, which a nested shell may run.
    words: Vec<String>,
    /// It is nothing but literal words. Codex matches no rule against a line that holds any other command.
    is_literal: bool,
}

impl Visitor for Outline<'_> {
    fn command(&mut self, command: &Command) {
        match &command.kind {
            CommandKind::Simple { assignments, words } => {
                let spans = assignments.iter().map(|it| it.span).chain(words.iter().map(|word| word.span));
                let texts = spans.map(|span| span.of(self.text).replace(['\'', '"'], ""));
                let is_literal = |word: &Word| word.parts.iter().all(|part| matches!(part.kind, PartKind::Literal(_)));
                self.commands.push(Simple {
                    words: texts
                        .flat_map(|text| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>())
                        .collect(),
                    is_literal: assignments.is_empty()
                        && command.redirects.is_empty()
                        && words.iter().all(is_literal)
                        && !words.iter().any(|word| word.span.of(self.text).contains(['\\', '~', '*', '?', '{', '[']))
                        && !matches!(words.first().and_then(literal), Some("export" | "unset")),
                });
            }
            CommandKind::Group(_) => self.groups += 1,
            _ => self.other_compounds += 1,
        }
    }
}

impl<'t> Outline<'t> {
    fn of(text: &'t str) -> Option<Self> {
        let mut outline = Self { text, ..Self::default() };
        syntax::walk(&syntax::parse(text).ok()?, &mut outline);
        Some(outline)
    }

    fn is_literal(&self) -> bool {
        self.groups + self.other_compounds == 0 && self.commands.iter().all(|command| command.is_literal)
    }
}

pub fn safety(agent: Agent, permissions: &Permissions, original: &str, repaired: &str) -> Safety {
    let (Some(old), Some(new)) = (Outline::of(original), Outline::of(repaired)) else { return Safety::Unsure };
    let (added, kept) = new.commands.split_at(new.commands.len().saturating_sub(old.commands.len()));
    let adds = |names: &[&str]| {
        added.iter().filter(|it| it.words.first().is_some_and(|name| names.contains(&&**name))).count()
    };
    // The host splits it into the model's own commands, and setters such as it has let run before.
    let is_plain = kept.len() == old.commands.len()
        && adds(&SETTERS) == added.len()
        && new.other_compounds == old.other_compounds
        && (agent != Agent::Codex || new.is_literal() || !old.is_literal());
    let is_allowed = |setter: &Simple| {
        let mut allowing = permissions.rules.iter().filter(|rule| !rule.restricts);
        allowing.any(|rule| rule.reach(&setter.words).is_some()) || (agent == Agent::Codex && setter.words[0] == "cd")
    };
    let stays_allowed = match agent {
        // It asks about these whatever the rules allow, and about no other setter.
        Agent::Claude => new.groups == old.groups && adds(&["source", "."]) == 0,
        _ => is_plain && added.iter().all(is_allowed),
    };
    // For each of the model's commands, how many of its words stand as they were.
    let unchanged = |index: usize| {
        let pairs = old.commands[index].words.iter().zip(kept.get(index).map_or(&[][..], |it| &it.words));
        if is_plain { pairs.take_while(|(old, new)| old == new).count() } else { 0 }
    };
    let is_disturbed = |rule: &&Rule| {
        old.commands.iter().enumerate().any(|(index, command)| {
            let Some(end) = rule.reach(&command.words) else { return false };
            let is_same = kept.get(index).is_some_and(|new| new.words == command.words);
            !is_plain || !(rule.restricts || stays_allowed) || !(is_same || (rule.is_prefix && unchanged(index) >= end))
        })
    };
    if let Some(rule) = permissions.rules.iter().filter(is_disturbed).max_by_key(|rule| rule.restricts) {
        return if rule.restricts { Safety::Evades(rule.text.clone()) } else { Safety::Unsure };
    }
    // A rule that cannot be seen is taken to name a program, or a program and its subcommand.
    let has_unseen =
        permissions.is_partial || permissions.rules.iter().any(|rule| rule.words.is_empty() && rule.restricts);
    let keeps_heads = (0..old.commands.len()).all(|index| unchanged(index) >= old.commands[index].words.len().min(2));
    if !has_unseen || (is_plain && keeps_heads) { Safety::Sure } else { Safety::Unsure }
}

/// Whether a rule that denies or asks may be about any command in `text`.
pub fn may_be_restricted(permissions: &Permissions, text: &str) -> bool {
    let Some(outline) = Outline::of(text) else { return true };
    // Options may stand between a rule's words, as in `git -C . log`.
    let is_about = |rule: &Rule, command: &Simple| match rule.words.as_slice() {
        [] => {
            rule.text.split(['(', ')', '*', ':']).skip(1).all(|part| text.contains(part.trim()))
                || rule.reach(&command.words).is_some()
        }
        words => words.iter().all(|word| command.words.contains(word)),
    };
    let mut rules = permissions.rules.iter().filter(|rule| rule.restricts);
    permissions.is_partial
        || permissions.restricts_all
        || rules.any(|rule| outline.commands.iter().any(|it| is_about(rule, it)))
}

impl Rule {
    /// Where the rule's words end among `words`, if it may be about them. Hosts look behind some wrappers.
    fn reach(&self, words: &[String]) -> Option<usize> {
        let name = |word: &'_ String| word.rsplit('/').next().unwrap_or_default().to_owned();
        let Some((program, rest)) = self.words.split_first() else {
            let is_named = |word: &String| word.len() > 1 && !word.starts_with('-') && self.text.contains(&name(word));
            return words.iter().take(2).any(is_named).then_some(words.len());
        };
        let mut runs = words.windows(self.words.len());
        runs.position(|run| name(&run[0]) == name(program) && run[1..] == *rest).map(|start| start + self.words.len())
    }
}

/// The directory and the rest of `cd DIR && REST`, where the repair has put that `cd` in front.
pub fn carried_directory(original: &str, repaired: &str) -> Option<(String, String)> {
    let script = syntax::parse(repaired).ok()?;
    let [item] = script.items.as_slice() else { return None };
    let [cd, next, ..] = item.pipelines.as_slice() else { return None };
    let CommandKind::Simple { words, .. } = &cd.stages.first()?.kind else { return None };
    let [name, target] = words.as_slice() else { return None };
    let is_own = original.trim_start().starts_with(cd.span.of(repaired));
    let is_expanded = target.span.of(repaired).contains(['~', '*', '?', '[', '{']);
    let has_alternative = item.pipelines.iter().any(|pipeline| pipeline.joiner == Some(Joiner::Or));
    // The way back is the shell's to know.
    let goes_back = original.contains("cd ") || original.contains("OLDPWD");
    if literal(name) != Some("cd") || is_own || is_expanded || has_alternative || goes_back {
        return None;
    }
    Some((literal(target)?.to_owned(), Span::new(next.span.start, repaired.len()).of(repaired).to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(agent: Agent, rule: Option<(&str, bool, bool)>, original: &str, repaired: &str) -> Safety {
        let mut permissions = Permissions::default();
        permissions.is_partial = rule.is_none();
        permissions.rules.extend(rule.map(|(text, is_prefix, restricts)| Rule {
            text: text.to_owned(),
            words: text.split(' ').map(str::to_owned).collect(),
            is_prefix,
            restricts,
        }));
        safety(agent, &permissions, original, repaired)
    }

    #[test]
    fn a_repair_is_sure_only_in_a_form_that_the_host_still_matches() {
        for (repaired, sure_in) in [
            ("git push -q", "claude codex gemini"),
            ("cd sub && git push", "claude codex gemini"),
            ("export A=1 && git push", "claude gemini"),
            ("cd $HOME && git push", "claude gemini"),
            ("cd sub && { git push; }", "claude gemini"),
            ("(cd sub && git push)", ""),
            ("A=1 git push", ""),
            ("env/bin/git push", ""),
            ("git --no-pager push", ""),
            ("timeout 60 git push", ""),
        ] {
            for agent in [Agent::Claude, Agent::Codex, Agent::Gemini] {
                let wanted = |otherwise| if sure_in.contains(agent.name()) { Safety::Sure } else { otherwise };
                assert_eq!(judged(agent, None, "git push", repaired), wanted(Safety::Unsure), "{repaired}");
                let denied = judged(agent, Some(("git push", true, true)), "git push", repaired);
                assert_eq!(denied, wanted(Safety::Evades("git push".to_owned())), "{agent:?} {repaired}");
                assert_eq!(judged(agent, Some(("git pull", true, true)), "git push", repaired), Safety::Sure);
            }
        }
    }

    #[test]
    fn a_setter_needs_an_allow_rule_of_its_own() {
        let repaired = "source env/bin/activate && pip list";
        assert_eq!(judged(Agent::Gemini, Some(("pip list", true, false)), "pip list", repaired), Safety::Unsure);
    }

    #[test]
    fn an_allow_rule_is_kept() {
        for (rule, is_prefix, repaired, wanted) in [
            ("pip list", true, "pip list -q", Safety::Sure),
            ("pip list", false, "pip list -q", Safety::Unsure),
            ("pip list", false, "cd app && pip list", Safety::Sure),
            ("pip", true, "env/bin/pip list", Safety::Unsure),
            ("pip", true, "source env/bin/activate && pip list", Safety::Unsure),
        ] {
            assert_eq!(
                judged(Agent::Claude, Some((rule, is_prefix, false)), "pip list", repaired),
                wanted,
                "{repaired}"
            );
        }
    }
}
