//! Bytes to text and back.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::error::{Fault, InputError, MAX_INPUT_BYTES};

/// The encoding that the input's byte-order mark named, or `None` for plain UTF-8.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark(Option<&'static Encoding>);

pub fn decode(bytes: &[u8]) -> Result<(String, Mark), InputError> {
    check_size(bytes.len())?;
    let mut decoder = UTF_8.new_decoder();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    if result != DecoderResult::InputEmpty {
        let message = format!("the input is not valid {}", decoder.encoding().name());
        return Err(Fault::unrelated(text.len(), message).placed_in(&text));
    }
    reject_nul(&text)?;
    Ok((text, Mark(Encoding::for_bom(bytes).map(|(encoding, _)| encoding))))
}

/// The checks of `decode`, for input that is text already.
pub fn check_text(text: &str) -> Result<(), InputError> {
    check_size(text.len()).and_then(|()| reject_nul(text))
}

fn check_size(bytes: usize) -> Result<(), InputError> {
    if bytes > MAX_INPUT_BYTES {
        return Err(InputError::new(format!("the input is larger than the limit of {} MB", MAX_INPUT_BYTES >> 20)));
    }
    Ok(())
}

fn reject_nul(text: &str) -> Result<(), InputError> {
    let message = "the input holds a NUL byte: it is binary, or UTF-16 without a byte-order mark";
    memchr::memchr(0, text.as_bytes()).map_or(Ok(()), |at| Err(Fault::unrelated(at, message).placed_in(text)))
}

pub fn encode(text: String, mark: Mark) -> Vec<u8> {
    let Some(encoding) = mark.0 else { return text.into_bytes() };
    let marked = format!("\u{feff}{text}");
    if encoding == UTF_16LE {
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        marked.into_bytes()
    }
}
