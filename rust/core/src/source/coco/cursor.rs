//! Reading a long JSON text one value at a time. The library parses a slice twice as fast as a
//! reader, so it is given a window on the text, which grows until the next value fits.

use std::fmt::Display;
use std::io::Read;

use serde::de::DeserializeOwned;

use super::strict::StrictJson;
use crate::runtime::Context;
use crate::source::room::ensure_room_for;
use crate::{Error, Result};

const LEAST_WINDOW: usize = 256 << 10;

/// What is wrong with the text is an [`Error::Value`], which has the line and the column.
pub struct JsonCursor<'a> {
    source: StrictJson<&'a mut dyn Read>,
    context: &'a Context,
    window: Vec<u8>,
    at: usize,
    /// The line and column at which the window starts.
    start: (usize, usize),
}

impl<'a> JsonCursor<'a> {
    pub fn new(text: &'a mut dyn Read, context: &'a Context) -> Self {
        Self { source: StrictJson::new(text), context, window: Vec::new(), at: 0, start: (1, 0) }
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.peek()?;
        let mut last_error = None;
        loop {
            let rest = &self.window[self.at..];
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
            let (outcome, len) = (values.next(), values.byte_offset());
            // The window may end within a value, so an error counts only if it stays where it is.
            let is_whole = match &outcome {
                Some(Err(error)) => {
                    let place = (error.line(), error.column());
                    last_error.replace(place) == Some(place)
                }
                _ => len < rest.len(),
            };
            if !is_whole && self.read_more()? {
                continue;
            }
            return match outcome {
                Some(Ok(value)) => {
                    self.at += len;
                    Ok(value)
                }
                Some(Err(error)) => {
                    let text = error.to_string();
                    let what = text.rsplit_once(" at line ").map_or(&*text, |(what, _)| what);
                    Err(self.error(what, (error.line().max(1), error.column())))
                }
                None => Err(self.error("EOF while parsing a value", (1, 0))),
            };
        }
    }

    /// Takes the next character if it is `wanted`.
    pub fn take(&mut self, wanted: u8) -> Result<bool> {
        let is_there = self.peek()? == Some(wanted);
        self.at += usize::from(is_there);
        Ok(is_there)
    }

    /// Calls `read` for each item of the list or object that has been opened, and takes its `end`.
    pub fn each(&mut self, end: u8, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.take(end)? {
            return Ok(());
        }
        loop {
            read(self)?;
            if self.take(end)? {
                return Ok(());
            } else if !self.take(b',')? {
                return Err(self.expected(format!("`,` or `{}`", char::from(end))));
            }
        }
    }

    pub fn key(&mut self) -> Result<String> {
        if self.peek()?.is_some_and(|next| next != b'"') {
            return Err(self.error("key must be a string", (1, 1)));
        }
        let key = self.value()?;
        if self.take(b':')? { Ok(key) } else { Err(self.expected("`:`")) }
    }

    pub fn finish(mut self) -> Result<()> {
        self.peek()?.map_or(Ok(()), |_| Err(self.error("trailing characters", (1, 1))))
    }

    /// The next character after any white space.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            self.at = self.window.len() - self.window[self.at..].trim_ascii_start().len();
            if self.at < self.window.len() || !self.read_more()? {
                return Ok(self.window.get(self.at).copied());
            }
        }
    }

    /// Moves the window on and at least doubles what is left in it. Returns false at the end.
    fn read_more(&mut self) -> Result<bool> {
        self.context.check()?;
        self.start = self.position();
        self.window.drain(..std::mem::take(&mut self.at));
        let len = self.window.len().max(LEAST_WINDOW);
        // The value may all be one string, which is then copied twice.
        ensure_room_for("an item of the COCO file", 5 * len)?;
        self.window.reserve_exact(len);
        let read = (&mut self.source).take(len as u64).read_to_end(&mut self.window);
        read.map(|len| len > 0).map_err(|error| Error::Value(error.to_string()))
    }

    fn position(&self) -> (usize, usize) {
        let passed = &self.window[..self.at];
        let column = passed.len() - memchr::memrchr(b'\n', passed).map_or(0, |at| at + 1);
        moved(self.start, (1 + memchr::memchr_iter(b'\n', passed).count(), column))
    }

    fn expected(&self, what: impl Display) -> Error {
        match self.at < self.window.len() {
            true => self.error(format!("expected {what}"), (1, 1)),
            false => self.error(format!("EOF in place of {what}"), (1, 0)),
        }
    }

    fn error(&self, what: impl Display, from_here: (usize, usize)) -> Error {
        let (line, column) = moved(self.position(), from_here);
        Error::Value(format!("{what} at line {line} column {column}"))
    }
}

/// A line and column in a text that itself starts at `start`, counted as in the whole.
fn moved(start: (usize, usize), (line, column): (usize, usize)) -> (usize, usize) {
    (start.0 + line - 1, column + if line == 1 { start.1 } else { 0 })
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_window_may_end_anywhere() {
        let value = r#"{"a": [-12.5e-3, true, null], "\u00e9": "é\n"}"#;
        let values = format!("{value} {value} 1234.5");
        for shift in 0..values.len() {
            let text = " ".repeat(LEAST_WINDOW - shift) + &values;
            let mut bytes = text.as_bytes();
            let mut json = JsonCursor::new(&mut bytes, Context::unwatched());
            json.value::<IgnoredAny>().unwrap();
            assert_eq!(json.value::<Value>().unwrap(), value.parse::<Value>().unwrap());
            assert_eq!(json.value::<f64>().unwrap(), 1234.5);
            json.finish().unwrap();
        }
    }
}
