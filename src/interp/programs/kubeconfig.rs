//! The contexts in a kubeconfig file.

use saphyr_parser::{Event, Parser};

#[derive(Debug, Default, PartialEq)]
pub struct Kubeconfig {
    pub current: Option<String>,
    /// Each name, with its namespace.
    pub contexts: Vec<(String, Option<String>)>,
}

/// A list, or a map with the key whose value comes next.
enum Level {
    List,
    Map(Option<String>),
}

impl Kubeconfig {
    /// `None` if the text is not YAML, or uses aliases.
    pub fn read(text: &str) -> Option<Self> {
        let (mut found, mut levels) = (Self::default(), Vec::new());
        for event in Parser::new_from_str(text.trim_start_matches('\u{FEFF}')) {
            match event.ok()?.0 {
                Event::Alias(_) => return None,
                Event::SequenceStart(..) => levels.push(Level::List),
                Event::MappingStart(..) => {
                    if matches!(levels.as_slice(), [Level::Map(Some(key)), Level::List] if key == "contexts") {
                        found.contexts.push(Default::default());
                    }
                    levels.push(Level::Map(None));
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    levels.pop();
                    end_value(&mut levels);
                }
                Event::Scalar(text, ..) => match levels.last_mut() {
                    Some(Level::Map(key @ None)) => *key = Some(text.into_owned()),
                    _ => {
                        found.take(&levels, &text);
                        end_value(&mut levels);
                    }
                },
                _ => {}
            }
        }
        Some(found)
    }

    fn take(&mut self, levels: &[Level], text: &str) {
        let keys =
            levels.iter().take(5).filter_map(|level| if let Level::Map(key) = level { key.as_deref() } else { None });
        let text = Some(text.to_owned()).filter(|text| !matches!(text.as_str(), "" | "~" | "null"));
        match (keys.collect::<Vec<_>>().as_slice(), self.contexts.last_mut()) {
            (["current-context"], _) => self.current = text,
            (["contexts", "name"], Some((name, _))) => *name = text.unwrap_or_default(),
            (["contexts", "context", "namespace"], Some((_, namespace))) => *namespace = text,
            _ => {}
        }
    }
}

fn end_value(levels: &mut [Level]) {
    if let Some(Level::Map(key)) = levels.last_mut() {
        *key = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kubeconfig_reads_the_same_however_it_was_saved() {
        let yaml = "clusters:\n- name: c\ncontexts:\n- context:\n    namespace: shop\n  name: live\n- name: test\n\
                    current-context: \"live\" # now";
        let json = r#"{"current-context": "live", "contexts": [{"name": "live", "context": {"namespace": "shop"}}, {"name": "test"}]}"#;
        let contexts = vec![("live".to_owned(), Some("shop".to_owned())), ("test".to_owned(), None)];
        let wanted = Some(Kubeconfig { current: Some("live".to_owned()), contexts });
        for text in [yaml, json, &format!("\u{FEFF}{}\r\n", yaml.replace('\n', "\r\n"))] {
            assert_eq!(Kubeconfig::read(text), wanted, "{text}");
        }
        assert_eq!(Kubeconfig::read("a: [b"), None);
        assert_eq!(Kubeconfig::read("a: &x live\ncurrent-context: *x"), None);
    }
}
