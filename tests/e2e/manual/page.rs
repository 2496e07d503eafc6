//! A page of the manual, and its fenced blocks.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use crate::support::PROJECT;

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

pub struct Block {
    pub language: String,
    /// The lines between the fences.
    pub body: Range<usize>,
    /// The text of a comment just before it.
    pub mark: String,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let docs = fs::read_dir(Path::new(PROJECT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
        let paths = docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
        paths.chain([Path::new(PROJECT).join("README.md")]).map(Self::read).collect()
    }

    pub fn read(path: PathBuf) -> Self {
        Self { text: fs::read_to_string(&path).unwrap(), path }
    }

    pub fn name(&self) -> &str {
        self.path.file_stem().unwrap().to_str().unwrap()
    }

    pub fn parser(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    pub fn blocks(&self) -> Vec<Block> {
        let block = |(event, range): (Event<'_>, Range<usize>)| {
            let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event else { return None };
            let whole = self.text[range.clone()].trim_end();
            let before = self.text[..range.start].trim_end().lines().last().unwrap_or_default();
            let mark = before.strip_prefix("<!-- ").and_then(|rest| rest.strip_suffix(" -->")).unwrap_or_default();
            let body = range.start + whole.find('\n')? + 1..range.start + whole.rfind('\n')? + 1;
            Some(Block { language: language.to_string(), body, mark: mark.to_owned() })
        };
        self.parser().into_offset_iter().filter_map(block).collect()
    }
}
