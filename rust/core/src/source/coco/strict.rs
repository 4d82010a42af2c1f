//! Turning JSON as people and Python write it into the standard kind, a part at a time.

use std::io::{self, ErrorKind, Read};

const PART_LEN: u64 = 64 << 10;
/// No word or character that is looked at is longer, so this much of a part waits for the next.
const LOOKAHEAD: usize = 9;
const NOT_FINITE: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Values,
    String,
    LineComment,
    BlockComment,
}

/// Drops comments and trailing commas, and makes `null` of NaN and the infinities. Lines keep their
/// numbers, for the parser's messages. It fails on what is not UTF-8.
pub struct StrictJson<R> {
    source: R,
    within: Within,
    input: Vec<u8>,
    output: io::Cursor<Vec<u8>>,
    /// The last part ended in a comma, and only the next shows whether that is a trailing one.
    owes_comma: bool,
    has_begun: bool,
    has_ended: bool,
}

impl<R: Read> StrictJson<R> {
    pub fn new(source: R) -> Self {
        let (input, output, owes_comma, has_begun, has_ended) = Default::default();
        Self { source, within: Within::Values, input, output, owes_comma, has_begun, has_ended }
    }

    fn translate_part(&mut self) -> io::Result<()> {
        self.has_ended = (&mut self.source).take(PART_LEN).read_to_end(&mut self.input)? == 0;
        let text = match str::from_utf8(&self.input) {
            Ok(text) => text,
            // The part ends within a character.
            Err(error) if error.error_len().is_none() && !self.has_ended => {
                self.input.utf8_chunks().next().map_or("", |chunk| chunk.valid())
            }
            Err(_) => return Err(io::Error::new(ErrorKind::InvalidData, "the text is not UTF-8")),
        };
        let end = if self.has_ended { text.len() } else { text.len().saturating_sub(LOOKAHEAD) };
        let has_mark =
            !std::mem::replace(&mut self.has_begun, true) && text.starts_with('\u{feff}');
        let (mut at, out) = (if has_mark { 3 } else { 0 }, self.output.get_mut());
        out.clear();
        out.extend(self.owes_comma.then_some(b','));
        while at < end {
            at += self.within.translate(&text.as_bytes()[at..], end - at, out);
        }
        // The rest of a character is copied or dropped as its first byte was.
        while !text.is_char_boundary(at) {
            at += self.within.translate(&text.as_bytes()[at..], 1, out);
        }
        let may_trail = self.within != Within::String && !self.has_ended;
        self.owes_comma = may_trail && last_comma(out).map(|at| out.remove(at)).is_some();
        self.input.drain(..at);
        self.output.set_position(0);
        Ok(())
    }
}

impl Within {
    /// Translates the next word, or up to `most` plain bytes. Returns how many bytes it took.
    fn translate(&mut self, rest: &[u8], most: usize, out: &mut Vec<u8>) -> usize {
        let plain = match self {
            Self::Values => first_special(&rest[..most]),
            Self::String => memchr::memchr2(b'"', b'\\', &rest[..most]),
            Self::LineComment | Self::BlockComment => memchr::memchr2(b'\n', b'*', &rest[..most]),
        };
        if let len @ 1.. = plain.unwrap_or(most) {
            if matches!(self, Self::Values | Self::String) {
                out.extend_from_slice(&rest[..len]);
            }
            return len;
        }
        let (within, len, text): (_, _, &[u8]) = match (*self, rest) {
            (Self::Values, [b'"', ..]) => (Self::String, 1, b"\""),
            (Self::Values, [b'/', b'/', ..]) => (Self::LineComment, 2, b" "),
            (Self::Values, [b'/', b'*', ..]) => (Self::BlockComment, 2, b" "),
            (Self::Values, [b']' | b'}', ..]) => {
                last_comma(out).into_iter().for_each(|at| out[at] = b' ');
                (Self::Values, 1, &rest[..1])
            }
            (Self::Values, _) => match NOT_FINITE.iter().find(|word| rest.starts_with(word)) {
                Some(word) => (Self::Values, word.len(), b"null"),
                None => (Self::Values, 1, &rest[..1]),
            },
            (Self::String, [b'\\', _, ..]) => (Self::String, 2, &rest[..2]),
            (Self::String, _) => (Self::Values, 1, &rest[..1]),
            (Self::LineComment, [b'\n', ..]) => (Self::Values, 1, b"\n"),
            (Self::BlockComment, [b'*', b'/', ..]) => (Self::Values, 2, b""),
            (comment, [b'\n', ..]) => (comment, 1, b"\n"),
            (comment, _) => (comment, 1, b""),
        };
        *self = within;
        out.extend_from_slice(text);
        len
    }
}

/// Polygons are long runs of plain bytes. Without a branch for each, 16 are compared at once.
fn first_special(values: &[u8]) -> Option<usize> {
    let is_special = |byte: &u8| b"\"/NI-]}".iter().fold(false, |is, own| is | (own == byte));
    let is_plain = |block: &&[u8; 16]| !block.iter().fold(false, |any, it| any | is_special(it));
    let start = 16 * values.as_chunks().0.iter().take_while(is_plain).count();
    values[start..].iter().position(is_special).map(|at| start + at)
}

/// The position of a comma that only white space follows.
fn last_comma(text: &[u8]) -> Option<usize> {
    text.trim_ascii_end().strip_suffix(b",").map(<[u8]>::len)
}

impl<R: Read> Read for StrictJson<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.output.read(into)? {
                0 if !self.has_ended && !into.is_empty() => self.translate_part()?,
                len => return Ok(len),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_part_may_end_anywhere() {
        let loose = "[1, -Infinity, /* é, */ \"é\\\\\\\",]//NaN\", {\"a\": -2,// ]\n} , NaN , ]";
        for shift in 0..loose.len() + 2 * LOOKAHEAD {
            let text = " ".repeat(PART_LEN as usize - shift) + loose;
            let mut strict = String::new();
            StrictJson::new(text.as_bytes()).read_to_string(&mut strict).unwrap();
            let expected = json!([1, null, "é\\\",]//NaN", {"a": -2}, null]);
            assert_eq!(serde_json::from_str::<Value>(&strict).unwrap(), expected, "{shift}");
        }
    }
}
