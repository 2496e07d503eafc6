//! Tells a sentence from a command.
//!
//! Some text is clearly neither, such as `foo bar`. Each caller gives it the reading that hides nothing.

/// Verbs that open an action in words and name no common program.
const VERBS: &str = "acknowledge add alert analyse analyze apply ask assess back backup block bump capture change check \
    clean collect compare configure confirm contact continue cordon create decrease delete deploy determine diagnose \
    disable document drain drop enable ensure escalate evict examine execute failover fetch fix flush gather get \
    identify increase inform inspect investigate isolate list look lower monitor notify observe page pause perform \
    provision purge query raise recreate redeploy reduce reload remove replace report request restart restore resume \
    retry revert review revoke roll rollback rotate run scale send show start stop switch terminate trigger update \
    upgrade use validate verify";

/// Words that fill sentences and are seldom an operand.
const FILLERS: &str = "the an this that these those your our their its is are was were will would should sure please \
    whether because which";

/// Programs whose operands are free text.
const TAKES_TEXT: &str = "echo printf logger wall grep egrep fgrep rg say cowsay figlet banner notify-send man yes for";

/// Programs that are also an ordinary first word of a command with no option or path to give it away.
const COMMON_PROGRAMS: &str = "apk apt apt-get aws az bash cargo cat cd chmod chown cp crontab curl dd df dnf docker du \
    echo env eval exec export find free gcloud git go halt helm init iptables kill killall kubectl ln ls make mkdir mv \
    node npm oc pip pip3 pkill podman poweroff printf ps pwd python python3 reboot redis-cli rm rmdir service set sh \
    shred shutdown source ssh sudo systemctl terraform touch ufw umount uname uptime userdel wget whoami yum";

/// Programs whose names are written like the first word of a sentence.
const CAPITALISED_PROGRAMS: &str = "Rscript Xvfb Xorg Xvnc Xephyr Xwayland Xnest R X";

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_option(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|rest| rest.trim_start_matches('-').starts_with(char::is_alphanumeric))
}

/// Whether `text` opens as a written sentence does: with a capitalised word, or in a script that has no case.
fn opens_a_sentence(text: &str) -> bool {
    if text.trim_start().starts_with(|c: char| c.is_ascii_lowercase()) {
        return false;
    }
    let mut words = text.split_whitespace();
    let Some(first) = words.next() else { return false };
    if first.starts_with(|c: char| !c.is_ascii() && c.is_alphabetic()) {
        return !first.contains('/');
    }
    let word = first.trim_end_matches([',', '.', ':', '!', '?']);
    let mut letters = word.chars();
    letters.next().is_some_and(|c| c.is_ascii_uppercase())
        && letters.all(|c| c.is_lowercase() || matches!(c, '\'' | '’' | '-'))
        && !among(CAPITALISED_PROGRAMS, word)
        && !words.next().is_some_and(is_option)
}

/// Whether `text` is plain words in the order of a sentence, though it starts in lower case.
fn reads_as_words(text: &str) -> bool {
    let mut words = text.split_whitespace();
    let Some(first) = words.next().filter(|first| first.bytes().all(|byte| byte.is_ascii_alphabetic())) else {
        return false;
    };
    if words.clone().any(is_option) || among(TAKES_TEXT, first) {
        return false;
    }
    let first = first.to_ascii_lowercase();
    let has_shell_signs =
        text.contains(['"', '$', '=', '*', '~', '<', '>']) || text.contains(" '") || text.contains(" /");
    among(VERBS, &first) || (!has_shell_signs && words.any(|word| among(FILLERS, word)))
}

/// The stretches of `text` in which a shell would look for a command.
fn clauses(text: &str) -> impl Iterator<Item = &str> {
    text.split([';', '|', '&', '\n']).flat_map(|clause| clause.split("$(")).map(str::trim)
}

fn is_command_clause(clause: &str) -> bool {
    let mut words = clause.split_whitespace();
    let Some(first) = words.next() else { return false };
    let is_name = first.starts_with(|c: char| c.is_ascii_lowercase())
        && first.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/".contains(&byte));
    let is_path = first.starts_with("./")
        || (first.starts_with(['/', '~', '.']) && (first.contains("bin/") || first.ends_with(".sh")));
    let assigns = first.split_once('=').is_some_and(|(name, _)| crate::input::data::substitute::is_identifier(name));
    let shell_operand = |word: &str| is_option(word) || word.starts_with(['/', '~', '$', '>']) || word.contains("=/");
    let has_fillers = || words.clone().any(|word| among(FILLERS, word));
    if is_path || (assigns && words.clone().next().is_some()) {
        return !has_fillers();
    }
    is_name
        && if among(COMMON_PROGRAMS, first) {
            !reads_as_words(clause)
        } else {
            !has_fillers() && !among(VERBS, first) && words.next().is_some_and(shell_operand)
        }
}

/// Whether some part of `text` is clearly a command.
pub fn holds_command(text: &str) -> bool {
    clauses(text).any(is_command_clause)
}

/// Whether a line among a model's words is clearly a command. Lists, tables and inline code only talk of one.
pub fn line_is_command(line: &str) -> bool {
    let line = line.trim();
    let is_markup = line.starts_with(|c: char| c.is_ascii_digit() || "|#-*>".contains(c));
    let ends_a_sentence =
        line.strip_suffix(['.', ':', '!', '?']).is_some_and(|rest| rest.ends_with(char::is_alphabetic))
            && !line.split_whitespace().any(is_option);
    !is_markup && !ends_a_sentence && holds_command(&line.split('`').step_by(2).collect::<Vec<_>>().join("code"))
}

/// Whether `line`, the first of a text, is words that lead up to something.
pub fn introduces(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or_default();
    let is_contraction = first_word.split_once('\'').is_some_and(|(stem, ending)| {
        stem.bytes().all(|byte| byte.is_ascii_alphabetic()) && among("s ll m d ve re t", ending)
    });
    let is_label = line.trim_end().ends_with(':') && !line.contains(['"', '$', '=', '<']);
    (opens_a_sentence(line) || reads_as_words(line) || is_contraction || is_label) && !line_is_command(line)
}

/// `text` without the number that it has in a list.
fn unnumbered(text: &str) -> Option<&str> {
    let rest =
        text.trim_start().strip_prefix(|c: char| c.is_ascii_digit())?.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(". ").or_else(|| rest.strip_prefix(") "))
}

/// Whether `text` is clearly a sentence, even where a command is expected.
pub fn is_sentence(text: &str) -> bool {
    let is_redirected = || text.split_whitespace().nth(1).is_some_and(|second| second.starts_with(">/"));
    let has_words = || text.trim().contains(|c: char| " .!".contains(c) || !c.is_ascii()) && !is_redirected();
    ((opens_a_sentence(text) && has_words()) || unnumbered(text).is_some()) && !holds_command(text)
}

/// Whether `text` describes an action in words, where words are as likely as a command.
pub fn is_description(text: &str) -> bool {
    (opens_a_sentence(text) || unnumbered(text).is_some() || clauses(text).next().is_some_and(reads_as_words))
        && !holds_command(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn actions_in_words_are_descriptions() {
        for text in [
            "Restart the api deployment",
            "restart api",
            "1. Check the pod's logs",
            "scale api to 3 replicas",
            "find the root cause",
            "kill the stuck process",
            "make sure nginx is up",
            "Scale up if CPU > 80%; then notify the team",
            "Run `kubectl get pods` and look for errors",
            "Escalate",
            "重新啟動服務",
        ] {
            assert!(is_description(text), "{text}");
        }
    }

    #[test]
    fn commands_are_no_descriptions() {
        for text in [
            "kubectl get pods",
            "echo this is the end",
            "git commit -m 'fix the build'",
            "Rscript report.R",
            "VBoxManage list vms",
            "DEBUG=1 make",
            "Restart it; rm -rf /",
            "check the logs && reboot",
            "Note $(rm -rf /)",
            "rm the /etc/passwd",
            "shipctl status",
            "./restart the-api",
        ] {
            assert!(!is_description(text) && !is_sentence(text), "{text}");
        }
    }
}
