//! The segments of a JPEG file.

pub const DHT: u8 = 0xc4;
pub const DAC: u8 = 0xcc;
pub const SOI: u8 = 0xd8;
pub const EOI: u8 = 0xd9;
pub const SOS: u8 = 0xda;
pub const DQT: u8 = 0xdb;
pub const DRI: u8 = 0xdd;
pub const APP0: u8 = 0xe0;
pub const APP1: u8 = 0xe1;
pub const APP14: u8 = 0xee;

pub fn is_frame(marker: u8) -> bool {
    matches!(marker, 0xc0..=0xcf) && !matches!(marker, DHT | 0xc8 | DAC)
}

/// Whether decoders refuse a file that has this marker.
pub fn is_reserved(marker: u8) -> bool {
    matches!(marker, 0x02..=0xbf | 0xc8 | 0xde | 0xdf | 0xf0..=0xfd)
}

#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub marker: u8,
    pub body: &'a [u8],
}

impl Segment<'_> {
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend([0xff, self.marker]);
        out.extend((self.body.len() as u16 + 2).to_be_bytes());
        out.extend(self.body);
    }
}

/// The segments of the first image in a file, up to its end marker or to where it is cut.
pub struct Segments<'a> {
    rest: &'a [u8],
    /// Whether the end marker has been reached.
    pub ended: bool,
}

impl<'a> Segments<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { rest: file.get(2..).unwrap_or(&[]), ended: false }
    }

    /// Takes the bytes before the next marker: after a scan's header, its coded data.
    pub fn take_data(&mut self) -> &'a [u8] {
        let is_marker =
            |&at: &usize| !matches!(self.rest.get(at + 1), Some(0x00 | 0x01 | 0xd0..=0xd7 | 0xff));
        let end = memchr::memchr_iter(0xff, self.rest).find(is_marker);
        let data;
        (data, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        data
    }
}

impl<'a> Iterator for Segments<'a> {
    type Item = Segment<'a>;

    fn next(&mut self) -> Option<Segment<'a>> {
        self.take_data();
        match *std::mem::take(&mut self.rest) {
            [_, EOI, ..] => {
                self.ended = true;
                None
            }
            [_, marker, high, low, ref rest @ ..] if marker != SOI => {
                let len = u16::from_be_bytes([high, low]).saturating_sub(2);
                let body;
                (body, self.rest) = rest.split_at_checked(len.into())?;
                Some(Segment { marker, body })
            }
            _ => None,
        }
    }
}

/// A frame header.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub marker: u8,
    pub precision: u8,
    pub height: u16,
    pub width: u16,
    /// Each component's id, sampling factors and quantisation table.
    pub components: &'a [[u8; 3]],
}

impl<'a> Frame<'a> {
    pub fn parse(Segment { marker, body }: Segment<'a>) -> Option<Self> {
        let (&[precision, h1, h0, w1, w0, count], rest) = body.split_first_chunk()?;
        Some(Self {
            marker,
            precision,
            height: u16::from_be_bytes([h1, h0]),
            width: u16::from_be_bytes([w1, w0]),
            components: rest.as_chunks().0.get(..count.into())?,
        })
    }

    pub fn is_arithmetic(&self) -> bool {
        self.marker & 8 != 0
    }

    pub fn is_progressive(&self) -> bool {
        self.marker & 3 == 2
    }

    pub fn is_lossless(&self) -> bool {
        self.marker & 3 == 3
    }

    /// Each component's horizontal and vertical sampling factor.
    pub fn sampling(&self) -> impl Iterator<Item = [u8; 2]> + Clone {
        self.components.iter().map(|&[_, factors, _]| [factors >> 4, factors & 15])
    }
}
