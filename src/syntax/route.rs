//! Writing a path into shell text.

use super::{Quoting, escape_in, quote};
use crate::model::path::Route;

impl Route {
    /// As one shell word.
    pub fn word(&self) -> String {
        match self {
            Self::Absolute(path) => quote(path).into_owned(),
            Self::FromHome(rest) => match rest.strip_prefix('/') {
                Some(rest) => format!("~/{}", quote(rest)),
                None => "~".to_owned(),
            },
            Self::Relative { up, down } => {
                let path = format!("{}{down}", "../".repeat(*up));
                match path.trim_end_matches('/') {
                    "" => ".".to_owned(),
                    path if path.starts_with(['-', '+']) => quote(&format!("./{path}")).into_owned(),
                    path => quote(path).into_owned(),
                }
            }
        }
    }

    /// As text for the inside of double quotes that expands to an absolute path.
    pub fn absolute_text(&self) -> Option<String> {
        let escaped = |text: &str| escape_in(text, Quoting::Double);
        Some(match self {
            Self::Absolute(path) => escaped(path)?,
            Self::FromHome(rest) => format!("$HOME{}", escaped(rest)?),
            Self::Relative { up, down } => {
                let base = if *up == 0 { "$PWD".to_owned() } else { format!("${{PWD%{}}}", "/*".repeat(*up)) };
                if down.is_empty() { base } else { format!("{base}/{}", escaped(down)?) }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::value::{HOME, START};

    fn marked(path: &str) -> String {
        path.replace('~', &HOME.to_string()).replace('@', &START.to_string())
    }

    #[test]
    fn names_a_path_from_another_directory() {
        let word = |from: &str, to: &str| Route::between(&marked(from), &marked(to)).map(|route| route.word());
        assert_eq!(word("@/app/src", "@/env").as_deref(), Some("../../env"));
        assert_eq!(word("@", "~/my env").as_deref(), Some("~/'my env'"));
        assert_eq!(word("@", "@/../x").as_deref(), Some("../x"));
        assert_eq!(word("/srv", "@/env"), None);
        assert_eq!(word("@/..", "@/env"), None);
    }
}
