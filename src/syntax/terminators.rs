//! Spares readers that go line by line from parsing a command again for each line of its here-document.

/// The lines on which here-documents were opened.
#[derive(Default)]
pub struct Terminators(String);

impl Terminators {
    /// Takes in a line that lies outside any here-document.
    pub fn note(&mut self, line: &str) {
        if line.contains("<<") {
            self.0.push_str(&unquoted(line));
        }
    }

    /// False only for a line that cannot end any of the here-documents.
    pub fn may_include(&self, line: &str) -> bool {
        self.0.contains(&unquoted(line.trim()))
    }
}

fn unquoted(text: &str) -> String {
    text.replace(['\'', '"', '\\'], "")
}
