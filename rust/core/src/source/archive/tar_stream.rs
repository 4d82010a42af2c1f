//! A tar's bytes as the library wants them, whether they lie in the file or are being unpacked.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};

use crate::runtime::Context;
use crate::source::container::ContainerReader;

pub const BLOCK: u64 = 512;
/// The library holds a member's long names and pax records in memory, so they need a limit.
const LONGEST_HEADERS: u64 = 4 << 20;

pub enum Bytes<'a, 'b> {
    Plain(&'a mut ContainerReader<'b>),
    Unpacked(BufReader<Box<dyn Read + 'a>>),
}

/// How far the tar has been read, and where the headers of its next member should begin.
#[derive(Default)]
pub struct Meter {
    pub position: Cell<u64>,
    pub next_member: Cell<u64>,
}

pub struct TarStream<'a, 'b> {
    pub bytes: Bytes<'a, 'b>,
    pub meter: &'a Meter,
    pub context: &'a Context,
    /// Where the library began to read, which is what it counts from.
    pub origin: u64,
}

impl TarStream<'_, '_> {
    /// Passes over zeros, and returns whether anything follows them.
    pub fn skip_zeros(&mut self) -> io::Result<bool> {
        loop {
            let held = self.fill()?;
            let (len, zeros) = (held.len(), held.iter().take_while(|&&byte| byte == 0).count());
            self.consume(zeros);
            if zeros < len || len == 0 {
                self.origin = self.meter.position.get();
                return Ok(len > 0);
            }
        }
    }

    fn inner(&mut self) -> io::Result<&mut dyn BufRead> {
        self.context.check().map_err(io::Error::other)?;
        Ok(match &mut self.bytes {
            Bytes::Plain(reader) => reader,
            Bytes::Unpacked(reader) => reader,
        })
    }

    fn fill(&mut self) -> io::Result<&[u8]> {
        self.inner()?.fill_buf()
    }

    fn consume(&mut self, len: usize) {
        match &mut self.bytes {
            Bytes::Plain(reader) => reader.consume(len),
            Bytes::Unpacked(reader) => reader.consume(len),
        }
        self.meter.position.update(|position| position + len as u64);
    }
}

impl Read for TarStream<'_, '_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let Meter { position, next_member } = self.meter;
        if position.get().saturating_sub(next_member.get()) > LONGEST_HEADERS {
            let reason = "too large: the headers of a member take more than 4 MiB";
            return Err(io::Error::new(ErrorKind::FileTooLarge, reason));
        }
        let len = self.inner()?.read(into)?;
        position.update(|position| position + len as u64);
        // An end after the marker is found by `skip_zeros`, so one that is found here is early.
        if len == 0 && !into.is_empty() { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(len) }
    }
}

/// The library only ever moves forward, past what it has not read of a member.
impl Seek for TarStream<'_, '_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Current(by @ 0..) = to else { return Err(ErrorKind::Unsupported.into()) };
        let mut left = by as usize;
        while left > 0 {
            let len = match self.bytes {
                Bytes::Plain(_) => left,
                Bytes::Unpacked(_) => self.fill()?.len().min(left),
            };
            if len == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            self.consume(len);
            left -= len;
        }
        Ok(self.meter.position.get() - self.origin)
    }
}
