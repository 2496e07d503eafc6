//! Characters that only look like those of a command or a data format.

/// The name of a character that editors and chat programs put in, and what was meant.
pub fn lookalike(character: char) -> Option<(&'static str, &'static str)> {
    Some(match character {
        '“' | '”' | '„' | '‟' => ("a typographic double quote", "\""),
        '‘' | '’' | '‚' | '‛' => ("a typographic single quote", "'"),
        '–' | '‒' => ("an en dash", "-"),
        '—' | '―' => ("an em dash", "--"),
        '−' | '‐' | '‑' => ("a typographic hyphen", "-"),
        '\u{A0}' | '\u{202F}' | '\u{2007}' => ("a non-breaking space", " "),
        '\u{2000}'..='\u{200A}' | '\u{3000}' => ("a typographic space", " "),
        '\u{200B}' | '\u{2060}' | '\u{FEFF}' | '\u{AD}' | '\u{200E}' | '\u{200F}' => ("an invisible character", ""),
        '\r' => ("a carriage return", ""),
        _ => return None,
    })
}

/// The name and code of the first such character in `text`.
pub fn name_first(text: &str) -> Option<String> {
    text.chars().find_map(|character| Some(format!("{} (U+{:04X})", lookalike(character)?.0, u32::from(character))))
}
