//! Typed access to a TOML table that notes every mistake with its place, and carries on.

use std::cell::RefCell;
use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::de::value::{Error as WordError, StrDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Mistake;
use crate::model::Span;

pub struct File<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub mistakes: RefCell<Vec<Mistake>>,
}

impl File<'_> {
    pub fn reject(&self, span: Range<usize>, message: impl Into<String>) {
        self.mistakes.borrow_mut().push(Mistake { span: Span::new(span.start, span.end), message: message.into() });
    }
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    file: &'a File<'a>,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Field<'a> {
    pub fn reject(self, message: impl Into<String>) {
        self.file.reject(self.value.span(), message);
    }

    fn expect<T>(self, found: Option<T>, wanted: &str) -> Option<T> {
        if found.is_none() {
            self.reject(format!("expected {wanted}, found {}", self.value.get_ref().type_str()));
        }
        found
    }

    pub fn text(self) -> Option<&'a str> {
        self.expect(self.value.get_ref().as_str(), "a string")
    }

    pub fn string(self) -> Option<String> {
        self.text().map(str::to_owned)
    }

    pub fn boolean(self) -> Option<bool> {
        self.expect(self.value.get_ref().as_bool(), "true or false")
    }

    pub fn digits(self) -> Option<&'a str> {
        self.expect(self.value.get_ref().as_integer().map(|number| number.as_str()), "a number")
    }

    pub fn table(self) -> Option<Fields<'a>> {
        let table = self.expect(self.value.get_ref().as_table(), "a table")?;
        Some(Fields::new(self.file, table, self.value.span()))
    }

    /// The items of a list; any other value is a list of one.
    pub fn items(self) -> Vec<Self> {
        match self.value.get_ref().as_array() {
            Some(items) => items.iter().map(|value| Self { value, ..self }).collect(),
            None => vec![self],
        }
    }

    /// One of the fixed words of `T`, which is called `kind` in messages.
    pub fn word<T: DeserializeOwned>(self, kind: &str) -> Option<T> {
        self.named(kind, self.text()?)
    }

    /// Like `word`, for the `name` of the key that has this value.
    pub fn named<T: DeserializeOwned>(self, kind: &str, name: &str) -> Option<T> {
        T::deserialize(StrDeserializer::<WordError>::new(name))
            .inspect_err(|error| self.reject(error.to_string().replacen("variant", kind, 1)))
            .ok()
    }

    /// Parses a string, and places the parser's mistake in the file.
    pub fn parse<T>(self, parser: impl FnOnce(&str) -> Result<T, Mistake>) -> Option<T> {
        let text = self.text()?;
        let whole = self.value.span();
        let place = |inner: Span| match self.file.text.get(whole.clone()).and_then(|written| written.find(text)) {
            Some(quote) => whole.start + quote + inner.start..whole.start + quote + inner.end,
            None => whole.clone(), // Escapes have shifted the offsets.
        };
        parser(text).map_err(|mistake| self.file.reject(place(mistake.span), mistake.message)).ok()
    }
}

pub struct Fields<'a> {
    pub file: &'a File<'a>,
    table: &'a DeTable<'a>,
    span: Range<usize>,
}

impl<'a> Fields<'a> {
    pub fn new(file: &'a File<'a>, table: &'a DeTable<'a>, span: Range<usize>) -> Self {
        Self { file, table, span }
    }

    pub fn reject(&self, message: impl Into<String>) {
        self.file.reject(self.span.clone(), message);
    }

    /// Rejects every key that is not among the space-separated `known`.
    pub fn allow_only(&self, known: &str) {
        for key in self.table.keys().filter(|key| !known.split(' ').any(|name| name == key.get_ref())) {
            let message = format!("unknown key `{}`, expected one of {}", key.get_ref(), known.replace(' ', ", "));
            self.file.reject(key.span(), message);
        }
    }

    pub fn get(&self, key: &str) -> Option<Field<'a>> {
        self.table.get(key).map(|value| Field { file: self.file, value })
    }

    pub fn require(&self, key: &str) -> Option<Field<'a>> {
        let value = self.get(key);
        if value.is_none() {
            self.reject(format!("missing key `{key}`"));
        }
        value
    }

    /// In the order of the file.
    pub fn entries(&self) -> Vec<(&'a str, Field<'a>)> {
        let mut entries: Vec<_> = self.table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        entries.into_iter().map(|(key, value)| (key.get_ref().as_ref(), Field { file: self.file, value })).collect()
    }

    /// Reads each item under `key`, leaving out those that are mistaken.
    pub fn list<T>(&self, key: &str, read: impl FnMut(Field<'a>) -> Option<T>) -> Vec<T> {
        self.get(key).map(Field::items).unwrap_or_default().into_iter().filter_map(read).collect()
    }

    pub fn string(&self, key: &str) -> Option<String> {
        self.get(key)?.string()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key).and_then(Field::boolean).unwrap_or(false)
    }

    pub fn strings(&self, key: &str) -> Vec<String> {
        self.list(key, Field::string)
    }

    pub fn word<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.get(key)?.word(key)
    }

    /// Each is a command or a list of steps.
    pub fn examples(&self, key: &str) -> Vec<Vec<String>> {
        self.list(key, |example| example.items().into_iter().map(Field::string).collect())
    }
}
