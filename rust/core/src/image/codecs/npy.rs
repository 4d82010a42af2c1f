//! numpy's file of one array, if that has the sides of an image.

use super::codec::{Codec, Info, MAX_BANDS, Omitted};
use super::errors::{corrupt, unsupported};
use crate::image::memory::{collected, joined, reserve};
use crate::image::{Dtype, PixelFormat, Raster, Reason, Samples, Size};

const NAME: &str = "NPY";
const MAGIC: &[u8] = b"\x93NUMPY";
pub const NPY: &Codec = &Codec {
    name: NAME,
    // Most such files hold something else, such as labels, so only the header can tell.
    extensions: &[],
    sniff: |head| Header::parse(head).is_some(),
    probe,
    decode: read,
    decode_planes: None,
    is_sound_and_opaque: |_| false,
    tensorflow_reads: |_| false,
};

struct Header<'a> {
    /// numpy's letter for the kind of number, and the bytes in one.
    kind: (u8, usize),
    is_big_endian: bool,
    is_column_major: bool,
    /// The height, the width and the bands.
    shape: [usize; 3],
    body: &'a [u8],
}

impl<'a> Header<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (len, rest) = match bytes.strip_prefix(MAGIC)? {
            [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
            [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
            _ => return None,
        };
        let (text, body) = rest.split_at(rest.len().min(len as usize));
        let text = str::from_utf8(text).ok()?;
        let value = |key| Some(text.split_once(key)?.1.trim_start());
        let &[
            b'\'',
            order,
            kind @ (b'u' | b'i' | b'f'),
            len @ (b'1' | b'2' | b'4' | b'8'),
            b'\'',
            ..,
        ] = value("'descr':")?.as_bytes()
        else {
            return None;
        };
        let sides = value("'shape':")?.strip_prefix('(')?.split_once(')')?.0.split(',');
        let sides = sides.map(|side| side.trim().trim_end_matches('L').parse().ok());
        let shape = match sides.take(4).collect::<Option<Vec<usize>>>()?[..] {
            [height, width] => [height, width, 1],
            [height, width, bands] => [height, width, bands],
            _ => return None,
        };
        Some(Self {
            kind: (kind, usize::from(len - b'0')),
            is_big_endian: order == b'>',
            is_column_major: value("'fortran_order':")?.starts_with("True"),
            shape,
            body,
        })
    }

    fn size(&self) -> Size {
        let side = |at: usize| self.shape[at].try_into().unwrap_or(u32::MAX);
        Size::new(side(1), side(0))
    }

    /// The numbers in row-major order.
    fn numbers<const N: usize, T>(&self, from: impl Fn([u8; N]) -> T) -> Result<Vec<T>, Reason> {
        let [height, width, bands] = self.shape;
        let stored = &self.body.as_chunks::<N>().0[..height * width * bands];
        if !self.is_column_major && !self.is_big_endian {
            return collected(stored.iter().map(|&number| from(number)));
        }
        collected((0..stored.len()).map(|at| {
            let (y, x, band) = (at / bands / width, at / bands % width, at % bands);
            let mut number =
                stored[if self.is_column_major { (band * width + x) * height + y } else { at }];
            if self.is_big_endian {
                number.reverse();
            }
            from(number)
        }))
    }
}

fn header(bytes: &[u8]) -> Result<Header<'_>, Reason> {
    Header::parse(bytes).ok_or_else(|| corrupt(NAME, "its header cannot be read"))
}

fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    let header @ Header { shape: [height, width, bands], kind, .. } = header(bytes)?;
    let is_picture_last = width == bands || bands > MAX_BANDS || height <= 4;
    if width.min(bands) > height.max(4) && is_picture_last {
        return Err(Reason::Unsupported(format!(
            "array: its shape {:?} seems to have the bands first; give array.transpose(1, 2, 0)",
            header.shape
        )));
    }
    let (size, count) = (header.size().check()?, Info::check_bands(bands)?);
    let len = size.pixels() * count * kind.1;
    if header.body.len() < len {
        return Err(Reason::Truncated(NAME));
    }
    let dtype = match kind {
        (b'u', 1) => Dtype::Uint8,
        (b'u', 2) => Dtype::Uint16,
        _ => Dtype::Float32,
    };
    // Nothing in an array says that its last band is alpha.
    let omitted = if matches!(bands, 1 | 3) { Omitted::Nothing } else { Omitted::Bands };
    let working_memory = size.pixels() * bands * dtype.size();
    Ok(Info { dtype, bands, omitted, working_memory, ..Info::new(size, bands.min(3)) })
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    probe(bytes)?.omitted.refuse_loss()?;
    read_bands(bytes)
}

pub fn read_bands(bytes: &[u8]) -> Result<Raster, Reason> {
    let header = header(bytes)?;
    macro_rules! floats {
        ($type:ty) => {
            header.numbers(|number| <$type>::from_le_bytes(number) as f32)?
        };
    }
    let samples = match header.kind {
        (b'u', 1) => Samples::U8(header.numbers(u8::from_le_bytes)?),
        (b'u', 2) => Samples::U16(header.numbers(u16::from_le_bytes)?),
        (b'u', 4) => Samples::Integer(floats!(u32)),
        (b'u', 8) => Samples::Integer(floats!(u64)),
        (b'i', 1) => Samples::Integer(floats!(i8)),
        (b'i', 2) => Samples::Integer(floats!(i16)),
        (b'i', 4) => Samples::Integer(floats!(i32)),
        (b'i', 8) => Samples::Integer(floats!(i64)),
        (b'f', 2) => Samples::F32(header.numbers(|it| half::f16::from_le_bytes(it).to_f32())?),
        (b'f', 4) => Samples::F32(header.numbers(f32::from_le_bytes)?),
        (b'f', 8) => Samples::F32(floats!(f64)),
        _ => return Err(unsupported(NAME, "floats of one byte")),
    };
    Ok(Raster::new(samples, header.size(), header.shape[2]))
}

/// The file of little-endian pixels.
pub fn encode_npy(pixels: &[u8], size: Size, format: PixelFormat) -> Result<Vec<u8>, Reason> {
    const TEXT_LEN: usize = 118;
    let kind = if format.dtype == Dtype::Float32 { 'f' } else { 'u' };
    let (len, Size { height, width }, bands) = (format.dtype.size(), size, format.channels);
    let text = format!(
        "{{'descr': '<{kind}{len}', 'fortran_order': False, 'shape': ({height}, {width}, {bands}), }}"
    );
    let text = format!("{text:0$}\n", TEXT_LEN - 1);
    let mut file = joined(&[MAGIC, &[1, 0, TEXT_LEN as u8, 0], text.as_bytes()])?;
    reserve(&mut file, pixels.len())?;
    file.extend_from_slice(pixels);
    Ok(file)
}
