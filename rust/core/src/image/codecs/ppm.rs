//! PPM and PGM, binary and plain.
//!
//! The `image` crate reads them too, but scales their samples, which would change a mask's ids.

use super::codec::{Codec, Info, Omitted};
use super::errors::corrupt;
use crate::image::memory::{collected, joined, reserve};
use crate::image::{Dtype, Raster, Reason, Samples, Size};

const NAME: &str = "PPM";
pub const PPM: &Codec = &Codec {
    name: NAME,
    extensions: &["ppm", "pgm", "pnm"],
    sniff,
    probe,
    decode: read,
    decode_planes: None,
    is_sound_and_opaque: |_| false,
    tensorflow_reads: |_| false,
};

/// Text can begin with "P5" too, so the header must follow, unless a long comment hides it.
fn sniff(head: &[u8]) -> bool {
    let [b'P', b'2' | b'3' | b'5' | b'6', space, ..] = head else { return false };
    let has_comment = || head.windows(2).take(16).any(|pair| pair == b"\n#");
    space.is_ascii_whitespace() && (Header::parse(head).is_ok() || has_comment())
}

struct Header<'a> {
    size: Size,
    channels: usize,
    white: u16,
    /// Whether the samples are written as decimal numbers.
    is_plain: bool,
    body: &'a [u8],
}

impl<'a> Header<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self, Reason> {
        let mut rest = &bytes[2..];
        let (width, height) = (number(&mut rest)?, number(&mut rest)?);
        let white = u16::try_from(number(&mut rest)?).ok().filter(|&white| white > 0);
        Ok(Self {
            size: Size::new(width, height),
            channels: if matches!(bytes[1], b'3' | b'6') { 3 } else { 1 },
            white: white
                .ok_or_else(|| corrupt(NAME, "its largest value is not from 1 to 65535"))?,
            is_plain: bytes[1] <= b'3',
            // One byte of white space ends the header.
            body: rest.get(1..).unwrap_or(&[]),
        })
    }

    fn sample_count(&self) -> usize {
        self.size.pixels() * self.channels
    }

    /// The bytes that binary samples take.
    fn binary_len(&self) -> usize {
        self.sample_count() * if self.white > 255 { 2 } else { 1 }
    }
}

/// Takes the next decimal number, after any white space and comments.
fn number(rest: &mut &[u8]) -> Result<u32, Reason> {
    *rest = rest.trim_ascii_start();
    while rest.starts_with(b"#") {
        *rest =
            rest[memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())..].trim_ascii_start();
    }
    if rest.is_empty() {
        return Err(Reason::Truncated(NAME));
    }
    let digits;
    (digits, *rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let value = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
    value.ok_or_else(|| corrupt(NAME, "it has something else where a number belongs"))
}

fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    let header = Header::parse(bytes)?;
    let (size, count) = (header.size.check()?, header.sample_count());
    let least_len = if header.is_plain { 2 * count - 1 } else { header.binary_len() };
    let after = header.body.get(least_len..).ok_or(Reason::Truncated(NAME))?;
    // A line end of two bytes would move every sample by one.
    if !header.is_plain && after.len() == 1 && bytes[..bytes.len() - least_len].ends_with(b"\r\n") {
        return Err(corrupt(
            NAME,
            "its header has Windows line ends, so its samples may be shifted",
        ));
    }
    Ok(Info {
        omitted: Omitted::frames_if(!header.is_plain && sniff(after.trim_ascii_start())),
        working_memory: if header.is_plain || header.white > 255 { 2 * count } else { 0 },
        dtype: if header.white > 255 { Dtype::Uint16 } else { Dtype::Uint8 },
        ..Info::new(size, header.channels)
    })
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    let header @ Header { size, channels, white, .. } = Header::parse(bytes)?;
    let binary = || &header.body[..header.binary_len()];
    let samples = match (header.is_plain, white > 255) {
        (false, false) => Samples::U8(joined(&[binary()])?),
        (false, true) => Samples::U16(collected(
            binary().as_chunks().0.iter().map(|&it| u16::from_be_bytes(it)),
        )?),
        (true, false) => Samples::U8(plain_samples(&header)?),
        (true, true) => Samples::U16(plain_samples(&header)?),
    };
    let largest = match &samples {
        Samples::U8(values) if white < 255 => values.iter().copied().max().map(u16::from),
        Samples::U16(values) => values.iter().copied().max(),
        _ => None,
    };
    if largest > Some(white) {
        return Err(too_bright(white));
    }
    Ok(Raster { white, ..Raster::new(samples, size, channels) })
}

fn plain_samples<T: TryFrom<u32>>(header: &Header<'_>) -> Result<Vec<T>, Reason> {
    let (mut rest, mut values) = (header.body, Vec::new());
    reserve(&mut values, header.sample_count())?;
    for _ in 0..header.sample_count() {
        values.push(number(&mut rest)?.try_into().map_err(|_| too_bright(header.white))?);
    }
    Ok(values)
}

fn too_bright(white: u16) -> Reason {
    corrupt(NAME, format_args!("a sample is above {white}, which its header gives as the largest"))
}
