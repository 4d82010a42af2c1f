//! The markers of a file: its frame, tables and scans. Anything irregular gives `None`.

mod frame;
mod huffman;
mod stream;

pub use frame::{Component, Frame};
pub use huffman::{Code, Huffman, HuffmanSpec, extend};
pub use stream::{Stream, peek};

use crate::simd::Simd;

/// For each position in coding order, the coefficient's place in a row-major block.
pub const ZIGZAG: [u8; 64] = [
    0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20,
    13, 6, 7, 14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51, 58, 59,
    52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63,
];

/// Encoders write about ten. Each costs a pass over the image, however few bytes it has.
const MAX_SCANS: usize = 64;

pub mod marker {
    pub const BASELINE: u8 = 0xC0;
    pub const EXTENDED: u8 = 0xC1;
    pub const PROGRESSIVE: u8 = 0xC2;
    pub const HUFFMAN_TABLES: u8 = 0xC4;
    pub const FIRST_RESTART: u8 = 0xD0;
    pub const LAST_RESTART: u8 = 0xD7;
    pub const START: u8 = 0xD8;
    pub const END: u8 = 0xD9;
    pub const SCAN: u8 = 0xDA;
    pub const QUANT_TABLES: u8 = 0xDB;
    pub const RESTART_INTERVAL: u8 = 0xDD;
    pub const FIRST_APPLICATION: u8 = 0xE0;
    pub const ADOBE: u8 = 0xEE;
    pub const LAST_APPLICATION: u8 = 0xEF;
    pub const COMMENT: u8 = 0xFE;
}

/// A file whose scans cover every bit of every coefficient and are followed by an end marker.
pub struct Jpeg<'a> {
    pub frame: Frame,
    pub scans: Vec<Scan<'a>>,
}

pub struct Scan<'a> {
    pub members: Vec<Member<'a>>,
    /// The first and last coefficient, in coding order.
    pub first: usize,
    pub last: usize,
    /// Whether it adds one bit to coefficients that an earlier scan began.
    pub refines: bool,
    /// The lowest bit that it carries.
    pub low_bit: u8,
    /// MCUs between restart markers; 0 for none.
    pub restart_interval: usize,
    /// Entropy-coded bytes, with their stuffing and restart markers.
    pub data: &'a [u8],
}

/// A component's part in a scan.
pub struct Member<'a> {
    pub component: usize,
    pub dc: Option<HuffmanSpec<'a>>,
    pub ac: Option<HuffmanSpec<'a>>,
}

/// A sequential file's only scan is put into `stream`, which finds its end in the same pass.
pub fn parse<'a, S: Simd>(simd: S, bytes: &'a [u8], stream: &mut Stream) -> Option<Jpeg<'a>> {
    let mut rest = bytes.strip_prefix(&[0xFF, marker::START])?;
    let mut parser = Parser::default();
    loop {
        let fill = rest.iter().position(|&byte| byte != 0xFF).filter(|&fill| fill > 0)?;
        let kind = rest[fill];
        if kind == marker::END {
            return parser.finish();
        }
        let (length, after) = rest[fill + 1..].split_first_chunk()?;
        let length = usize::from(u16::from_be_bytes(*length)).checked_sub(2)?;
        let (body, after) = after.split_at_checked(length)?;
        rest = after;
        if kind == marker::SCAN {
            let length = if parser.frame.as_ref()?.progressive {
                stream::scan_length(simd, rest)?
            } else {
                require(parser.scans.is_empty())?;
                // The stream makes room for all that it is given, and a video may follow the image.
                let is_last = rest.ends_with(&[0xFF, marker::END]);
                let most = if is_last { rest.len() } else { stream::scan_length(simd, rest)? };
                stream.fill_to_marker(simd, &rest[..most])?
            };
            let (data, after) = rest.split_at(length);
            parser.scan(body, data)?;
            rest = after;
        } else {
            parser.segment(kind, body)?;
        }
    }
}

#[derive(Default)]
struct Parser<'a> {
    frame: Option<Frame>,
    quant: [Option<[u8; 64]>; 4],
    /// DC tables, then AC tables.
    huffman: [[Option<HuffmanSpec<'a>>; 4]; 2],
    restart_interval: usize,
    adobe_transform: Option<u8>,
    scans: Vec<Scan<'a>>,
}

impl<'a> Parser<'a> {
    fn segment(&mut self, kind: u8, body: &'a [u8]) -> Option<()> {
        match kind {
            marker::BASELINE | marker::EXTENDED | marker::PROGRESSIVE if self.frame.is_none() => {
                self.frame = Some(Frame::parse(body, kind == marker::PROGRESSIVE)?);
            }
            marker::HUFFMAN_TABLES => self.huffman_tables(body)?,
            marker::QUANT_TABLES if self.scans.is_empty() => self.quant_tables(body)?,
            marker::RESTART_INTERVAL => {
                self.restart_interval = u16::from_be_bytes(body.try_into().ok()?).into();
            }
            marker::ADOBE if body.starts_with(b"Adobe") => {
                self.adobe_transform = Some(*body.get(11)?);
            }
            marker::FIRST_APPLICATION..=marker::LAST_APPLICATION | marker::COMMENT => {}
            _ => return None,
        }
        Some(())
    }

    fn huffman_tables(&mut self, mut body: &'a [u8]) -> Option<()> {
        while let Some((&id, rest)) = body.split_first() {
            let (class, index) = nibbles(id);
            let (spec, rest) = HuffmanSpec::parse(rest, class == 0)?;
            *self.huffman.get_mut(class)?.get_mut(index)? = Some(spec);
            body = rest;
        }
        Some(())
    }

    fn quant_tables(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some((&id, rest)) = body.split_first() {
            // The id of a 16-bit table is out of range here.
            let table = self.quant.get_mut(usize::from(id))?.insert([0; 64]);
            let (steps, rest) = rest.split_first_chunk::<64>()?;
            for (place, &step) in ZIGZAG.into_iter().zip(steps) {
                table[usize::from(place)] = step;
            }
            body = rest;
        }
        Some(())
    }

    fn scan(&mut self, header: &[u8], data: &'a [u8]) -> Option<()> {
        let frame = self.frame.as_ref()?;
        let &[count, ref members @ .., first, last, bits] = header else { return None };
        require(count > 0 && members.len() == 2 * usize::from(count))?;
        let member = |&[id, tables]: &[u8; 2]| {
            let (dc, ac) = nibbles(tables);
            let component = frame.components.iter().position(|c| c.id == id)?;
            Some(Member { component, dc: *self.huffman[0].get(dc)?, ac: *self.huffman[1].get(ac)? })
        };
        let members: Vec<_> = members.as_chunks().0.iter().map(member).collect::<Option<_>>()?;
        require(members.is_sorted_by(|a, b| a.component < b.component))?;

        let (high_bit, low_bit) = nibbles(bits);
        require(if frame.progressive {
            let band_is_valid = (first, last) == (0, 0) || (count == 1 && first > 0);
            let bits_are_valid = low_bit <= 13 && (high_bit == 0 || high_bit == low_bit + 1);
            band_is_valid && bits_are_valid && first <= last && last < 64
        } else {
            (first, last, bits) == (0, 63, 0) && members.len() == frame.components.len()
        })?;
        // A DC scan spends at least a bit per block, which bounds the work that a header can claim.
        require(first > 0 || data.len() * 8 >= frame.mcu_count())?;
        require(self.scans.len() < MAX_SCANS)?;
        self.scans.push(Scan {
            members,
            first: first.into(),
            last: last.into(),
            refines: high_bit > 0,
            low_bit: low_bit as u8,
            restart_interval: self.restart_interval,
            data,
        });
        Some(())
    }

    fn finish(self) -> Option<Jpeg<'a>> {
        let mut frame = self.frame?;
        for (index, component) in frame.components.iter_mut().enumerate() {
            component.quant = (*self.quant.get(component.quant_index)?)?;
            require(is_complete(&self.scans, index))?;
        }
        let is_rgb = self.adobe_transform.is_some_and(|transform| transform != 1)
            || frame.components.iter().map(|component| component.id).eq(*b"RGB");
        require(frame.components.len() == 1 || !is_rgb)?;
        Some(Jpeg { frame, scans: self.scans })
    }
}

/// Whether the scans give each bit of a component's coefficients once, from the top down.
fn is_complete(scans: &[Scan<'_>], component: usize) -> bool {
    let mut lowest_bit = [None; 64];
    for scan in scans.iter().filter(|scan| scan.members.iter().any(|m| m.component == component)) {
        let expected = scan.refines.then_some(scan.low_bit + 1);
        let is_before_dc = scan.first > 0 && lowest_bit[0].is_none();
        let band = &mut lowest_bit[scan.first..=scan.last];
        if is_before_dc || band.iter().any(|&bit| bit != expected) {
            return false;
        }
        band.fill(Some(scan.low_bit));
    }
    lowest_bit == [Some(0); 64]
}

/// Declines the file unless `condition` holds.
#[inline(always)]
pub fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

#[inline(always)]
pub fn nibbles(byte: u8) -> (usize, usize) {
    (usize::from(byte >> 4), usize::from(byte & 15))
}
