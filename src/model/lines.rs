//! Byte offsets to lines and columns, and back.

use super::Span;

/// Characters are counted ahead in blocks of this many bytes, so that a column costs little on a huge line.
const BLOCK: usize = 256;

pub struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
    characters_before_block: Vec<usize>,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
        let running = text.as_bytes().chunks(BLOCK).scan(0, |total, block| {
            *total += characters(block);
            Some(*total)
        });
        Self { text, starts, characters_before_block: std::iter::once(0).chain(running).collect() }
    }

    pub fn text(&self) -> &'t str {
        self.text
    }

    /// Line and column, from 1, in characters.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let offset = self.boundary(offset);
        let line = self.starts.partition_point(|&start| start <= offset);
        (line, self.characters_before(offset) - self.characters_before(self.starts[line - 1]) + 1)
    }

    /// The inverse of `position`; a place past the end of a line is its end.
    pub fn offset(&self, (line, column): (usize, usize)) -> usize {
        let line = self.line(line);
        let within = line.of(self.text).char_indices().nth(column.saturating_sub(1));
        within.map_or(line.end, |(offset, _)| line.start + offset)
    }

    /// A line, from 1, without its end.
    pub fn line(&self, number: usize) -> Span {
        let start = self.starts.get(number.saturating_sub(1)).copied().unwrap_or(self.text.len());
        let end = self.starts.get(number.max(1)).copied().unwrap_or(self.text.len());
        let whole = Span::new(start, end).of(self.text);
        let content = whole.strip_suffix("\r\n").or_else(|| whole.strip_suffix('\n')).unwrap_or(whole);
        Span::new(start, start + content.len())
    }

    /// The start of the character at `offset`, or the end of the text.
    pub fn boundary(&self, offset: usize) -> usize {
        (0..=offset.min(self.text.len())).rfind(|&at| self.text.is_char_boundary(at)).unwrap_or(0)
    }

    fn characters_before(&self, offset: usize) -> usize {
        let block = offset / BLOCK;
        self.characters_before_block[block] + characters(&self.text.as_bytes()[block * BLOCK..offset])
    }
}

fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_across_blocks() {
        let text = format!("a\r\n{}x\n", "é".repeat(1000));
        let lines = Lines::new(&text);
        let x = text.find('x').unwrap();
        assert_eq!(lines.position(x), (2, 1001));
        assert_eq!(lines.position(x - 1), (2, 1000));
        assert_eq!(lines.offset((2, 1001)), x);
        assert_eq!(lines.line(1).of(&text), "a");
        assert_eq!(lines.position(usize::MAX), (3, 1));
        assert_eq!(Lines::new("").position(5), (1, 1));
    }
}
