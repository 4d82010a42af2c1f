//! Walking the records of a stream, and finding the next one after damage.

use std::fmt;
use std::ops::Range;

use super::{FOOTER_LEN, FRAME_LEN, HEADER_LEN, MAX_RECORD_LEN, MaskedCrc, parse_header};
use crate::Result;

const SEARCH_LEN: usize = 64 << 10;

/// Bytes that are read from front to back.
pub trait ByteStream {
    /// The bytes from `offset` on: at least `len`, unless the stream ends first. Bytes before
    /// `offset` are not asked for again.
    fn fetch(&mut self, offset: u64, len: usize) -> Result<&[u8]>;

    /// The length of the stream, where it is known without reading it.
    fn known_len(&self) -> Option<u64>;
}

impl ByteStream for &[u8] {
    fn fetch(&mut self, offset: u64, _len: usize) -> Result<&[u8]> {
        Ok(self.get(offset as usize..).unwrap_or_default())
    }

    fn known_len(&self) -> Option<u64> {
        Some(self.len() as u64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DamageKind {
    /// The stream ends inside a record, as when it is still being written.
    Cut,
    Header,
    Payload,
    /// A valid header states a length that cannot be.
    Length(u64),
}

impl fmt::Display for DamageKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Cut => write!(f, "the file is cut short inside a record"),
            Self::Header => write!(f, "a record's length fails its checksum"),
            Self::Payload => write!(f, "a record's data fails its checksum"),
            Self::Length(len) if len > MAX_RECORD_LEN => {
                write!(f, "a record claims {len} bytes, over the limit of 2 GiB")
            }
            Self::Length(len) => write!(f, "a record claims {len} bytes, more than the file holds"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// Up to the next record, or the end of the stream.
    pub range: Range<u64>,
    pub kind: DamageKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame<'a> {
    Record { offset: u64, payload: &'a [u8], crc: MaskedCrc },
    Damage(Damage),
}

/// What lies at the scanner's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Record { len: u64, crc: MaskedCrc },
    Damage(DamageKind),
    End,
}

pub struct Scanner<S> {
    stream: S,
    position: u64,
}

impl<S: ByteStream> Scanner<S> {
    pub fn new(stream: S) -> Self {
        Self::at(stream, 0)
    }

    pub fn at(stream: S, position: u64) -> Self {
        Self { stream, position }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn into_stream(self) -> S {
        self.stream
    }

    /// The next intact record or stretch of damage. Together they cover every byte.
    #[inline]
    pub fn next_frame(&mut self) -> Result<Option<Frame<'_>>> {
        let offset = self.position;
        Ok(match self.step(true)? {
            Step::End => None,
            Step::Damage(kind) => Some(Frame::Damage(self.recover(kind)?)),
            Step::Record { len, crc } => {
                let end = HEADER_LEN + len as usize;
                let payload = &self.stream.fetch(offset, end)?[HEADER_LEN..end];
                Some(Frame::Record { offset, payload, crc })
            }
        })
    }

    /// Moves past one record, or stays at damage. Without `check_payload` only the frame is read,
    /// and [`Self::recover`] must not follow.
    #[inline]
    pub fn step(&mut self, check_payload: bool) -> Result<Step> {
        let start = self.position;
        let len = match self.stream.fetch(start, HEADER_LEN)? {
            [] => return Ok(Step::End),
            head => match head.first_chunk().map(parse_header) {
                None => return Ok(Step::Damage(DamageKind::Cut)),
                Some(None) => return Ok(Step::Damage(DamageKind::Header)),
                Some(Some(len)) if len > MAX_RECORD_LEN => {
                    return Ok(Step::Damage(DamageKind::Length(len)));
                }
                Some(Some(len)) => len,
            },
        };
        let end = start + len + FRAME_LEN as u64;
        if self.stream.known_len().is_some_and(|total| end > total) {
            return Ok(Step::Damage(DamageKind::Cut));
        }
        let from = if check_payload { start } else { end - FOOTER_LEN as u64 };
        let wanted = (end - from) as usize;
        let frame = self.stream.fetch(from, wanted)?.get(..wanted);
        let Some((body, &footer)) = frame.and_then(|frame| frame.split_last_chunk()) else {
            return Ok(Step::Damage(DamageKind::Cut));
        };
        let crc = MaskedCrc::from_bytes(footer);
        if check_payload && MaskedCrc::of(&body[HEADER_LEN..]) != crc {
            return Ok(Step::Damage(DamageKind::Payload));
        }
        self.position = end;
        Ok(Step::Record { len, crc })
    }

    /// Moves past the damage that [`Self::step`] stopped at.
    ///
    /// A payload may itself hold framed records, which must not pass for the file's own. So the
    /// true end of the damaged record is used wherever it can be told, and a search comes last.
    pub fn recover(&mut self, mut kind: DamageKind) -> Result<Damage> {
        let start = self.position;
        let head = self.stream.fetch(start, HEADER_LEN)?.first_chunk().copied();
        let stated = head.as_ref().and_then(parse_header);
        let known_len = match (kind, head, stated) {
            (DamageKind::Header, Some(head), _) => self.len_despite_header(head)?,
            (DamageKind::Payload, _, Some(len)) => self.len_if_followed(len)?,
            (DamageKind::Cut, _, Some(len)) => {
                let (lost, records_follow) = self.len_of_cut(len)?;
                kind = if records_follow { DamageKind::Length(len) } else { kind };
                Some(lost)
            }
            _ => None,
        };
        match known_len {
            Some(len) => self.position += len,
            None => self.seek_header(start + 1, u64::MAX)?,
        }
        Ok(Damage { range: start..self.position, kind })
    }

    /// Moves to the first valid header from `from` on, or else to `limit` or the end of the stream.
    pub fn seek_header(&mut self, from: u64, limit: u64) -> Result<()> {
        self.position = from;
        while self.position < limit {
            let bytes = self.stream.fetch(self.position, SEARCH_LEN)?;
            let found = find_header(bytes).or((bytes.len() < SEARCH_LEN).then_some(bytes.len()));
            self.position += found.unwrap_or_else(|| bytes.len() - (HEADER_LEN - 1)) as u64;
            if found.is_some() {
                break;
            }
        }
        self.position = self.position.min(limit);
        Ok(())
    }

    /// Tries the length that one changed byte would make valid, then the length as it stands.
    fn len_despite_header(&mut self, head: [u8; HEADER_LEN]) -> Result<Option<u64>> {
        let changed = (0..8).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte)));
        let corrected = changed.into_iter().find_map(|(at, byte)| {
            let mut head = head;
            head[at] = byte;
            parse_header(&head)
        });
        let stated = head.first_chunk().map(|&length| u64::from_le_bytes(length));
        let room = self.stream.known_len().map_or(u64::MAX, |total| total - self.position);
        // A damaged length may be any number, so a large one is not tried.
        let Some(len) = corrected.or(stated.filter(|&len| len <= 16 << 20)) else {
            return Ok(None);
        };
        if len > MAX_RECORD_LEN || len + FRAME_LEN as u64 > room {
            return Ok(None);
        }
        let whole = len as usize + FRAME_LEN;
        let body = self.stream.fetch(self.position, whole)?.get(HEADER_LEN..whole);
        let holds = |(payload, &crc)| MaskedCrc::of(payload) == MaskedCrc::from_bytes(crc);
        Ok(body.and_then(|body| body.split_last_chunk()).is_some_and(holds).then_some(whole as u64))
    }

    /// A valid header misleads if bytes were lost or added after it: then no record follows.
    fn len_if_followed(&mut self, len: u64) -> Result<Option<u64>> {
        let whole = len as usize + FRAME_LEN;
        let rest = &self.stream.fetch(self.position, whole + HEADER_LEN)?[whole..];
        let followed = rest.first_chunk().is_none_or(|next| parse_header(next).is_some());
        Ok(followed.then_some(whole as u64))
    }

    /// A cut record takes the rest of the stream, unless whole records were appended to it.
    fn len_of_cut(&mut self, stated: u64) -> Result<(u64, bool)> {
        let rest = self.stream.fetch(self.position, stated as usize + FRAME_LEN)?;
        let appended = find_header(&rest[1..])
            .map(|at| at + 1)
            .filter(|&at| at != HEADER_LEN && is_whole_records(&rest[at..]));
        Ok((appended.unwrap_or(rest.len()) as u64, appended.is_some()))
    }
}

fn find_header(bytes: &[u8]) -> Option<usize> {
    // No length within the limit has a bit in its upper half, and no header is all zeros.
    bytes.windows(HEADER_LEN).position(|window| {
        window[4..8] == [0; 4]
            && window != [0; HEADER_LEN]
            && window.first_chunk().and_then(parse_header).is_some()
    })
}

fn is_whole_records(bytes: &[u8]) -> bool {
    let mut scanner = Scanner::new(bytes);
    while let Ok(Step::Record { .. }) = scanner.step(false) {}
    scanner.position == bytes.len() as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{append_record, header};

    fn framed(payloads: &[&[u8]]) -> Vec<u8> {
        let mut file = Vec::new();
        for payload in payloads {
            append_record(&mut file, payload);
        }
        file
    }

    fn scan(file: &[u8]) -> (Vec<Vec<u8>>, Vec<Damage>) {
        let (mut scanner, mut records, mut damage) = (Scanner::new(file), Vec::new(), Vec::new());
        while let Some(frame) = scanner.next_frame().unwrap() {
            match frame {
                Frame::Record { payload, .. } => records.push(payload.to_vec()),
                Frame::Damage(found) => damage.push(found),
            }
        }
        (records, damage)
    }

    #[test]
    fn a_flipped_bit_loses_its_own_record_alone_even_if_that_holds_records() {
        let nested = framed(&[b"inner", b"records"]);
        let payloads: [&[u8]; 4] = [b"first", &nested, b"", b"last"];
        let file = framed(&payloads);
        for lost in 0..payloads.len() {
            let range = framed(&payloads[..lost]).len()..framed(&payloads[..=lost]).len();
            for bit in range.start * 8..range.end * 8 {
                let mut damaged = file.clone();
                damaged[bit / 8] ^= 1 << (bit % 8);
                let (records, damage) = scan(&damaged);
                assert_eq!(records, [&payloads[..lost], &payloads[lost + 1..]].concat());
                assert_eq!(damage.len(), 1);
                assert_eq!(damage[0].range, range.start as u64..range.end as u64);
            }
        }
    }

    #[test]
    fn a_cut_is_told_from_damage() {
        let nested = framed(&[b"inner", b"records"]);
        let file = framed(&[b"first", &nested]);
        for len in 22..file.len() {
            let cut = Damage { range: 21..len as u64, kind: DamageKind::Cut };
            assert_eq!(scan(&file[..len]), (vec![b"first".to_vec()], vec![cut]));
        }
    }

    #[test]
    fn records_appended_to_a_cut_file_are_found() {
        for appended in [10, 1000] {
            let mut file = framed(&[&[7; 500]])[..100].to_vec();
            append_record(&mut file, &vec![1; appended]);
            let (records, damage) = scan(&file);
            assert_eq!(records, [vec![1; appended]]);
            assert_eq!(damage[0].range, 0..100);
            assert_ne!(damage[0].kind, DamageKind::Cut);
        }
    }

    #[test]
    fn an_impossible_length_and_a_long_hole_are_passed() {
        let file = [&header(1 << 40)[..], &[0; 200_000], &framed(&[b"after"])].concat();
        let damage = Damage { range: 0..200_012, kind: DamageKind::Length(1 << 40) };
        assert_eq!(scan(&file), (vec![b"after".to_vec()], vec![damage]));
    }
}
