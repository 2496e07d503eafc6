//! sed: the `e`, `w` and `W` commands, and the `e` and `w` flags of `s`.

use super::Action;
use crate::model::value;
use crate::model::value::{UNKNOWN, WORD};

pub fn read(code: &str) -> Vec<Action> {
    let mut script = Script { rest: code, actions: Vec::new(), prints: false };
    if script.commands().is_none() {
        // BSD's `sed -i .bak` takes this word for a suffix.
        if value::is_known(code) && !code.starts_with('.') {
            return vec![Action::Invalid];
        }
        script.actions.push(Action::unreadable("the sed script is computed, or is not valid"));
    }
    script.actions
}

/// Whether the script plainly leaves no text of any input. `is_quiet` is for `-n`.
pub fn prints_nothing(code: &str, is_quiet: bool) -> bool {
    let mut script = Script { rest: code, actions: Vec::new(), prints: false };
    let bare = code.trim_end_matches([';', '\n']).replace(' ', "");
    matches!(bare.as_str(), "d" | "1,$d" | "/^/d" | "/.*/d" | "/./d" | "Q")
        || matches!(code, "s/.*//" | "s/.*//g")
        || (is_quiet && !code.contains(UNKNOWN) && script.commands().is_some() && !script.prints)
}

struct Script<'a> {
    /// It has a command that prints even under `-n`.
    prints: bool,
    rest: &'a str,
    actions: Vec<Action>,
}

impl<'a> Script<'a> {
    fn commands(&mut self) -> Option<()> {
        let mut open_blocks = 0_usize;
        loop {
            self.take_while(|c| c.is_whitespace() || c == ';');
            if self.rest.is_empty() {
                return (open_blocks == 0).then_some(());
            }
            self.addresses()?;
            open_blocks = (open_blocks + usize::from(self.rest.starts_with('{')))
                .checked_sub(usize::from(self.rest.starts_with('}')))?;
            self.command()?;
        }
    }

    fn addresses(&mut self) -> Option<()> {
        loop {
            // The shell often supplies a line number.
            self.take_while(|c| c.is_ascii_digit() || c == UNKNOWN || c == WORD || "$,~+! \t".contains(c));
            if self.rest.starts_with('\\') {
                self.next();
            } else if !self.rest.starts_with('/') {
                return Some(());
            }
            let delimiter = self.next()?;
            self.regex(delimiter)?;
            self.take_while(|c| matches!(c, 'I' | 'M'));
        }
    }

    fn command(&mut self) -> Option<()> {
        let command = self.next()?;
        self.prints |= "pPl=FaicrRe".contains(command);
        match command {
            '{' | '}' | '=' | 'd' | 'D' | 'F' | 'g' | 'G' | 'h' | 'H' | 'n' | 'N' | 'p' | 'P' | 'x' | 'z' => {}
            'l' | 'L' | 'q' | 'Q' => _ = self.take_while(|c| c.is_ascii_digit() || c == ' '),
            ':' | 'b' | 't' | 'T' | 'v' => {
                self.take_while(|c| c == ' ');
                self.take_while(|c| !c.is_whitespace() && c != ';');
            }
            '#' | 'r' | 'R' => _ = self.line(),
            'a' | 'i' | 'c' => _ = self.until('\n'),
            'w' | 'W' => self.write(),
            'e' => {
                let command = self.line();
                self.actions.push(if command.is_empty() { Action::RunComputed } else { Action::Shell(command.into()) });
            }
            'y' => {
                let delimiter = self.next()?;
                self.until(delimiter)?;
                self.until(delimiter)?;
            }
            's' => self.substitution()?,
            _ => return None,
        }
        // These take the rest of their line, or are followed by a command at once.
        let goes_on = self
            .rest
            .trim_start_matches([' ', '\t'])
            .starts_with(|next: char| !";\n\r}#".contains(next) && !value::is_marker(next));
        (!goes_on || "{aic:btTv".contains(command)).then_some(())
    }
    fn substitution(&mut self) -> Option<()> {
        let delimiter = self.next()?;
        self.regex(delimiter)?;
        self.until(delimiter)?;
        let flags = self.take_while(|c| c.is_ascii_digit() || c == UNKNOWN || "gpiImMe ".contains(c));
        self.prints |= flags.contains('p');
        if flags.contains('e') {
            self.actions.push(Action::RunComputed);
        }
        if self.rest.starts_with('w') {
            // In `s/html/var/www/` the last part reads as this flag, with a folder for its file.
            let line = self.rest.lines().next().unwrap_or_default();
            if delimiter == '/' && line.trim_end_matches('g').ends_with('/') && !line.starts_with("w ") {
                return None;
            }
            self.next();
            self.write();
        }
        Some(())
    }

    fn write(&mut self) {
        let path = self.line();
        self.actions.extend(Action::write(path));
    }

    /// Consumes a regular expression and its closing delimiter, which is an ordinary character inside brackets.
    fn regex(&mut self, delimiter: char) -> Option<()> {
        loop {
            match self.next()? {
                closing if closing == delimiter => return Some(()),
                '\\' => _ = self.next(),
                '[' => self.bracket()?,
                _ => {}
            }
        }
    }

    fn bracket(&mut self) -> Option<()> {
        self.rest = self.rest.strip_prefix('^').unwrap_or(self.rest);
        self.rest = self.rest.strip_prefix(']').unwrap_or(self.rest);
        loop {
            match self.next()? {
                ']' => return Some(()),
                '[' if self.rest.starts_with(':') => self.rest = self.rest.split_once(":]")?.1,
                _ => {}
            }
        }
    }

    /// Consumes text up to and including an unescaped `delimiter`.
    fn until(&mut self, delimiter: char) -> Option<()> {
        loop {
            match self.next()? {
                closing if closing == delimiter => return Some(()),
                '\\' => _ = self.next(),
                _ => {}
            }
        }
    }

    fn line(&mut self) -> &'a str {
        self.take_while(|c| c != '\n').trim_start()
    }

    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }
}
