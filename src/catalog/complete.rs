//! What an entry lacks, if its `complete` key says that its lists are whole.

use super::entry::Program;
use super::pattern::{Glob, Instruction, Pattern};
use super::reading::has_name;
use super::vocabulary::Complete;

impl Program {
    fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let forms = self.forms.iter().map(|form| &form.pattern);
        forms.chain(&self.dry_run).chain(self.when.iter().map(|(_, pattern)| pattern))
    }

    /// Every option that it declares or that one of its patterns names.
    pub fn option_spellings(&self) -> impl Iterator<Item = &str> {
        let of_forms = self.forms.iter().filter_map(|form| form.options.as_ref()).flat_map(|options| options.iter());
        let declared = self.options.iter().chain(of_forms).flat_map(|option| &option.spellings);
        declared.map(String::as_str).chain(self.patterns().flat_map(Pattern::options))
    }

    /// `name` is without its dashes.
    pub fn lacks_option(&self, name: &str) -> bool {
        self.complete.contains(&Complete::Options) && !self.option_spellings().any(|it| has_name(it, name))
    }

    fn leading_words(&self) -> impl Iterator<Item = &Glob> {
        self.patterns().flat_map(|pattern| pattern.instructions.iter()).flat_map(|instruction| match instruction {
            Instruction::Word { any_of, leading: true } => any_of.as_slice(),
            _ => &[],
        })
    }

    pub fn subcommands(&self) -> impl Iterator<Item = &str> {
        self.leading_words().filter_map(|glob| match glob {
            Glob::Exact(word) => Some(word.as_str()),
            Glob::Parts(_) => None,
        })
    }

    pub fn lacks_subcommand(&self, word: &str) -> bool {
        self.complete.contains(&Complete::Subcommands) && !self.leading_words().any(|glob| glob.matches(word, false))
    }
}
