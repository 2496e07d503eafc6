//! JSON-RPC messages, read only as deep as it takes, so that the rest passes as it was written.

use std::fmt;

use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const INTERNAL_ERROR: i32 = -32603;

/// An object whose values keep their text.
#[derive(Clone, Debug, Default)]
pub struct Object(Vec<(String, Box<RawValue>)>);

impl Object {
    pub fn raw(&self, key: &str) -> Option<&RawValue> {
        self.0.iter().find(|(own, _)| own == key).map(|(_, value)| &**value).filter(|value| value.get() != "null")
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?.get()).ok()
    }

    /// `None` takes the key out.
    pub fn set(&mut self, key: &str, value: Option<&(impl Serialize + ?Sized)>) {
        let position = self.0.iter().position(|(own, _)| own == key).unwrap_or(self.0.len());
        self.0.retain(|(own, _)| own != key);
        if let Some(Ok(value)) = value.map(to_raw_value) {
            self.0.insert(position, (key.to_owned(), value));
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &RawValue)> {
        self.0.iter().map(|(key, value)| (key.as_str(), &**value))
    }

    /// Fails if a server might find another value under one of `keys`. Readers differ on a key that is given
    /// twice, and Go's also takes `Method` and `paramſ`.
    pub fn require_plain(&self, keys: &[&str]) -> Result<(), String> {
        for key in keys {
            let mut spellings = self.0.iter().filter(|(own, _)| own.to_uppercase() == key.to_uppercase());
            if spellings.next().is_some_and(|(own, _)| own != key) || spellings.next().is_some() {
                return Err(format!("the key `{key}` is given twice, or in another case"));
            }
        }
        Ok(())
    }

    pub fn id(&self) -> Option<Id> {
        Id::read(self.raw("id")?.get().as_bytes())
    }

    pub fn line(&self) -> Vec<u8> {
        line(self)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = Object;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object, A::Error> {
                let mut entries = Vec::new();
                while let Some(entry) = map.next_entry()? {
                    if entries.len() == MAX_KEYS {
                        return Err(serde::de::Error::custom(format_args!("an object has over {MAX_KEYS} keys")));
                    }
                    entries.push(entry);
                }
                Ok(Object(entries))
            }
        }

        deserializer.deserialize_map(Entries)
    }
}

/// For a message, its parameters and their arguments. What lies deeper is not taken apart here.
const MAX_KEYS: usize = 4096;

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.entries())
    }
}

/// A request's id: a string or a number.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Id(Value);

impl Id {
    pub fn read(json: &[u8]) -> Option<Self> {
        json.trim_ascii_start().first().filter(|first| matches!(first, b'"' | b'-' | b'0'..=b'9'))?;
        serde_json::from_slice(json).ok().map(Self)
    }

    pub fn named(name: String) -> Self {
        Self(name.into())
    }

    pub fn name(&self) -> Option<&str> {
        self.0.as_str()
    }
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).unwrap_or_default();
    line.push(b'\n');
    line
}

pub fn error(id: Option<&Id>, code: i32, cause: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": format!("planlint: {cause}")}})
}

pub fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}
