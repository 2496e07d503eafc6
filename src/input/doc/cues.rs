//! What the words around a block say about it. Only English is understood.

use super::likeness::among;
use super::outline::CODE;
use crate::model::{Distribution, Target};

/// What the reader is to do with what follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Do,
    /// It is a counter-example.
    Dont,
    /// It is forbidden only in some cases, or it is the content of a file.
    Unclear,
    Output,
}

/// How a section, tab or paragraph stands to the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Next,
    /// One of several, such as `Option 2` or `On Fedora`.
    Choice,
    /// It replaces the one before.
    Instead,
    /// A procedure of its own, such as `Rollback`.
    Apart,
}

const BAD_LABELS: &str = "incorrect wrong bad broken unsafe anti-pattern anti-patterns antipattern antipatterns \
    counter-example counterexample dont donts never avoid forbidden prohibited ❌ ✗ ✘ 🚫 ⛔ 👎";
const GOOD_LABELS: &str = "correct right good better fixed safe preferred recommended do ok instead ✅ ✓ ✔ 👍";
const LABEL_NOUNS: &str = "example examples way usage use form version approach this command commands practice pattern";
const NEGATIONS: [&str; 8] =
    [" do not ", " dont ", " never ", " must not ", " should not ", " shouldnt ", " avoid ", " not to "];
const RUNNING: &str = "run running use using execute executing do doing type typing write writing try call calling \
    enter issue invoke attempt activate";
const CONDITIONS: &str =
    "until unless before while if on in as without twice when during from against more yet again except";
const FAILURES: [&str; 8] = [
    " is wrong ",
    " is incorrect ",
    " will not work ",
    " wont work ",
    " does not work ",
    " doesnt work ",
    " will fail ",
    " fails ",
];
const PLATFORMS: &str = "ubuntu debian fedora centos rhel redhat rocky almalinux alpine arch opensuse suse sles macos \
    mac osx windows linux freebsd homebrew";
const MACHINES: &str = "host hosts server servers node nodes machine machines laptop workstation vm bastion replica \
    primary standby container client controller worker workers master terminal shell";

/// The words of `text` in lower case, with a blank before and after each.
fn spaced(text: &str) -> String {
    let mut spaced = String::from(" ");
    for character in text.chars().filter(|character| !"'’\u{FE0F}".contains(*character)) {
        if character.is_alphanumeric() || character == '-' {
            spaced.extend(character.to_lowercase());
            continue;
        }
        spaced.extend((!spaced.ends_with(' ')).then_some(' '));
        if character == CODE || "❌✗✘🚫⛔👎✅✓✔👍".contains(character) {
            spaced.extend([character, ' ']);
        }
    }
    spaced.extend((!spaced.ends_with(' ')).then_some(' '));
    spaced
}

fn has_any(words: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| words.contains(phrase))
}

fn opens_with_any(words: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| words.starts_with(phrase))
}

fn clauses(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(['.', ';', ':', '!', '?', '—', '(', ')'])
        .flat_map(|clause| clause.split(" - ").collect::<Vec<_>>())
        .filter(|clause| clause.contains(|character: char| !character.is_whitespace() && character != '*'))
}

/// For a few words such as `Incorrect` or `Good example`.
fn of_label(words: &str) -> Option<Stance> {
    let mut rest = words.split_whitespace().skip_while(|word| matches!(*word, "the" | "a" | "an"));
    let first = rest.next()?;
    let is_label = !first.is_ascii() || rest.all(|word| among(LABEL_NOUNS, word));
    if (is_label && among(BAD_LABELS, first))
        || matches!(
            words,
            " do not " | " not this " | " not like this " | " not " | " instead of " | " instead of this "
        )
    {
        Some(Stance::Dont)
    } else {
        (is_label && among(GOOD_LABELS, first)).then_some(Stance::Do)
    }
}

fn of_clause(clause: &str) -> Option<Stance> {
    // In "If it does not work, run this", the condition says nothing of the block.
    let is_conditional = opens_with_any(&spaced(clause), &[" if ", " when ", " to avoid ", " should "]);
    let words = spaced(if is_conditional { clause.rsplit_once(',')?.1 } else { clause });
    let reasoned = words.split_once(" because ").and_then(|(label, _)| of_label(&format!("{label} ")));
    if let Some(stance) = of_label(&words).or(reasoned) {
        return Some(stance);
    }
    if words.ends_with(" but dont ") || words.ends_with(" but do not ") {
        return Some(Stance::Dont);
    }
    let last_part = spaced(clause.rsplit(',').next().unwrap_or_default());
    let orders = |words: &str| {
        words
            .split_whitespace()
            .find(|word| !among("then now but so and always please just", word))
            .is_some_and(|verb| among("run use execute type enter try write", verb))
    };
    if orders(&last_part)
        || words.ends_with(" instead ")
        || words.starts_with(" instead ") && !words.starts_with(" instead of ")
    {
        return Some(Stance::Do);
    }
    let negation = NEGATIONS
        .iter()
        .find_map(|negation| words.split_once(negation).map(|(before, object)| (*negation, before, object)));
    if let Some((negation, before, object)) = negation.filter(|(_, before, _)| !before.ends_with(" to")) {
        let mut object = object.split_whitespace().skip_while(|word| matches!(*word, "ever" | "be"));
        let verb = object.next().unwrap_or_default();
        let points = before.contains(" following")
            || has_any(&words, &[" this ", " these ", " following ", " below ", " like "]);
        let forbids = among(RUNNING, verb)
            || verb == "used"
            || (negation == " avoid " && points)
            || words.ends_with(" like this ");
        let rest: Vec<&str> = object.collect();
        if forbids && !rest.iter().any(|word| word.starts_with(CODE)) {
            let is_limited = rest.iter().any(|word| among(CONDITIONS, word)) && !rest.contains(&"any");
            return Some(if is_limited || !(points || rest.is_empty()) { Stance::Unclear } else { Stance::Dont });
        }
    }
    let points = opens_with_any(&words, &[" this ", " these ", " the following ", " for example this "]);
    if points
        && FAILURES.iter().any(|failure| words.ends_with(failure) || words.contains(&format!("{failure}because ")))
    {
        return Some(Stance::Dont);
    }
    orders(&words).then_some(Stance::Do)
}

/// What a paragraph says of the block after it.
pub fn of_lead(text: &str) -> Option<Stance> {
    let stance = clauses(text).rev().find_map(of_clause);
    if stance.is_some_and(|stance| stance != Stance::Do) {
        return stance;
    }
    let words = spaced(clauses(text).next_back()?);
    let orders = words.split_whitespace().any(|word| among("run running execute command commands use using", word));
    let shows = has_any(
        &words,
        &[
            " example output ",
            " expected output ",
            " sample output ",
            " output similar ",
            " output like ",
            " should see ",
            " output should ",
            " output will ",
            " output looks ",
        ],
    );
    let fills_file = has_any(&words, &[" following content", " following line", " these lines ", " this line "])
        || (has_any(&words, &[" add ", " append ", " put "])
            && has_any(&spaced(text), &[" bashrc ", " zshrc ", " profile ", " crontab "]));
    if (shows || matches!(words.as_str(), " output " | " result " | " response "))
        && (!orders || words.starts_with(" example output "))
    {
        Some(Stance::Output)
    } else if fills_file && !orders {
        Some(Stance::Unclear)
    } else {
        stance
    }
}

pub fn of_heading(title: &str) -> Option<Stance> {
    let forbids =
        has_any(&spaced(title), &[" not to do ", " not to run ", " commands to avoid ", " forbidden commands "]);
    if forbids {
        Some(Stance::Dont)
    } else {
        clauses(title).next().and_then(of_clause).filter(|stance| *stance != Stance::Unclear)
    }
}

/// What a comment in a block says of the commands after it, or of the one on its line.
pub fn of_comment(comment: &str) -> Option<Stance> {
    let stance = clauses(comment).next().and_then(of_clause);
    comment.starts_with('#').then(|| stance.filter(|stance| *stance == Stance::Dont).unwrap_or(Stance::Do))
}

/// Whether the inline code between `before` and `after` is named as something not to run.
pub fn forbids_inline(before: &str, after: &str) -> bool {
    let sentence = before.rsplit(['.', ';', '!', '?']).next().unwrap_or_default();
    let words = spaced(sentence);
    let negation = NEGATIONS
        .iter()
        .chain(&[" instead of ", " rather than ", " not \u{FFFC}", " no need to "])
        .filter_map(|negation| words.rfind(negation))
        .max();
    let is_lifted = |at: usize| {
        let again = sentence.rsplit_once([',', ':', '—']).is_some_and(|(_, last)| of_clause(last) == Some(Stance::Do));
        again || has_any(&words[at..], &[" forget ", " but "])
    };
    let verdict = spaced(after.split(['.', ';', ',', CODE]).next().unwrap_or_default());
    negation.is_some_and(|at| !is_lifted(at))
        || words.ends_with(" not ")
        || clauses(sentence).next_back().is_some_and(|label| of_label(&spaced(label)) == Some(Stance::Dont))
        || opens_with_any(&verdict, &FAILURES)
        || opens_with_any(&verdict, &[" must not ", " must never ", " should not ", " should never ", " is forbidden "])
}

/// Whether `before` tells the reader to run the inline code after it.
pub fn orders_inline(before: &str) -> bool {
    let mut words = before.split_whitespace().rev();
    let (verb, lead) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    among("Run Execute", verb) || (among("run execute", verb) && (lead.ends_with(',') || among("then Then and", lead)))
}

/// Whether the inline code between `before` and `after` is only talked about, as in: A stale `export A=b` wins.
pub fn mentions_inline(before: &str, after: &str) -> bool {
    let clause = spaced(before.rsplit(['.', ';', ':', '!', '?', '—', '→', ',', '(']).next().unwrap_or_default());
    let words: Vec<&str> = clause.split_whitespace().collect();
    let leads = "run runs running rerun re-run execute executing use using with via type enter try call do then first \
        now command start launch";
    let is_subject = || {
        let next = after.strip_prefix(' ').and_then(|rest| rest.split(' ').next()).unwrap_or_default();
        let is_verb = next.ends_with('s') && next.chars().all(char::is_lowercase) && !among("as unless this", next);
        is_verb || among("will would can cannot may must should did are were and or", next)
    };
    // In a list such as "run `a` and `b`", the first word of the run speaks for all.
    match words.iter().rev().find(|word| !word.starts_with(CODE) && !among("and or the - just", word)) {
        Some(word) => !among(leads, word),
        None => is_subject(),
    }
}

/// Whether the last sentence of `text` has the agent ask a person to run what follows.
pub fn hands_to_person(text: &str) -> bool {
    let words = spaced(text.rsplit(". ").next().unwrap_or_default());
    if !has_any(&words, &["user", " them", " they ", " their ", "human", "developer", "operator"]) {
        return false;
    }
    let people = ["the user", "user", "users", "them", "the human", "a human", "the developer", "the operator"];
    let is_asked = |person: &&str| {
        let asks = ["ask", "tell", "instruct", "prompt", "advise", "guide", "direct", "remind", "need", "for"];
        asks.iter().any(|verb| words.contains(&format!(" {verb} {person} to ")))
            || ["have", "let", "suggest", "recommend"].iter().any(|verb| words.contains(&format!(" {verb} {person} ")))
    };
    let acts = |person: &&str| {
        ["must", "should", "can", "needs to", "need to", "has to", "runs"]
            .iter()
            .any(|it| words.contains(&format!(" {person} {it} ")))
    };
    let is_own_turn = words.rsplit_once(" then ").is_some_and(|(_, rest)| rest.starts_with("run "));
    has_any(&words, &[" their terminal ", " their own terminal ", " themselves "])
        || (!is_own_turn
            && words.split(' ').any(|word| among("run runs execute type enter paste", word))
            && (people.iter().any(is_asked) || ["the user", "they"].iter().any(acts)))
}

/// Whether a heading is one of a sequence, as `2. Install` and `Step 2` are.
pub fn is_numbered(title: &str) -> bool {
    let words = spaced(title);
    words.trim_start().starts_with(|first: char| first.is_ascii_digit())
        || opens_with_any(&words, &[" step ", " phase ", " stage ", " part ", " then ", " next "])
}

/// The operating systems that `text` is a label for, as in `On Debian or Ubuntu:`.
pub fn platforms(text: &str) -> Vec<String> {
    let words = spaced(text.split([',', ':']).next().unwrap_or_default())
        .replace(" red hat ", " redhat ")
        .replace("-based ", " ");
    let is_label = words.split_whitespace().count() <= 6 || opens_with_any(&words, &[" on ", " for ", " if you "]);
    words.split_whitespace().filter(|word| is_label && among(PLATFORMS, word)).map(str::to_owned).collect()
}

/// Whether commands for `platform` may be run on `target`.
pub fn fits(platform: &str, target: Option<&Target>) -> bool {
    let Some(target) = target else { return platform != "windows" };
    let names = match target.distribution {
        Distribution::Debian | Distribution::Ubuntu => "debian ubuntu",
        Distribution::Fedora | Distribution::RedHat => "fedora centos rhel redhat rocky almalinux",
        Distribution::Alpine => "alpine",
        Distribution::Suse => "opensuse suse sles",
        Distribution::Arch => "arch",
    };
    platform == "linux" || among(names, platform)
}

pub fn turn(text: &str, is_heading: bool) -> Turn {
    let words = spaced(text);
    let words = words.trim_start_matches(|character: char| character.is_ascii_digit() || character == ' ');
    let words = format!(" {words}");
    let replaces = [
        " or ",
        " alternatively ",
        " alternative ",
        " alternate ",
        " otherwise ",
        " as an alternative ",
        " if you prefer ",
        " another way ",
        " another option ",
    ];
    let mut leading = words.split_whitespace();
    let (noun, counter) = (leading.next().unwrap_or_default(), leading.next().unwrap_or_default());
    let is_counted = counter.len() == 1 || among("one two three four", counter);
    let own = "rollback roll-back undo uninstall uninstalling uninstallation troubleshooting appendix \
        contributing contributors quickstart";
    if is_counted && among("option method alternative approach variant scenario case solution", noun) {
        Turn::Choice
    } else if opens_with_any(&words, &replaces) {
        Turn::Instead
    } else if is_heading
        && (among(own, noun)
            || among("procedure runbook sop", noun) && !counter.is_empty()
            || opens_with_any(
                &words,
                &[" roll back ", " quick start ", " for users ", " for contributors ", " for developers "],
            ))
    {
        Turn::Apart
    } else if !platforms(text).is_empty() || (is_heading && among("using with via", noun)) {
        Turn::Choice
    } else {
        Turn::Next
    }
}

/// The machine or terminal that `text` sends the reader to, as in `On the replica, run:`. `CODE` stands for inline code.
pub fn place(text: &str) -> Option<String> {
    clauses(text).flat_map(|clause| clause.split(',')).rev().find_map(|clause| {
        let words = spaced(clause);
        let openers = [" on ", " back on ", " then on ", " now on ", " from ", " in ", " open ", " log in to ", " log into ", " ssh to ", " ssh into "];
        let after_order = [" run this on ", " run on ", " following on ", " command on ", " commands on "].iter().find_map(|order| Some(words.split_once(order)?.1));
        let rest = after_order.or_else(|| openers.iter().find_map(|opener| words.strip_prefix(opener)))?;
        let name: Vec<&str> = rest.split_whitespace().filter(|word| !among("the a your each", word)).take_while(|word| !among("run and execute as", word)).collect();
        let is_terminal = name.last().is_some_and(|last| matches!(*last, "terminal" | "shell"));
        let is_place = match is_terminal {
            true => among("new another second separate first original", name[0]),
            false if words.starts_with(" in ") || words.starts_with(" open ") => false,
            false => name.iter().any(|word| among(MACHINES, word)) || (!words.starts_with(" from ") && matches!(name[..], [only] if only.starts_with(CODE) || only.ends_with(|last: char| last.is_ascii_digit()))),
        };
        (is_place && name.len() <= 4 && name[0] != "same" && platforms(clause).is_empty()).then(|| name.join(" "))
    })
}
