//! Samples as a file stores them. Images take them for colours, and masks for class ids.

use super::{Picture, Reason, Size};

#[derive(Clone, Debug, PartialEq)]
pub enum Samples {
    /// Samples of 8 bits or fewer, one to a byte and not scaled.
    U8(Vec<u8>),
    U16(Vec<u16>),
    F32(Vec<f32>),
    /// Signed or long integers, for which no standard says which value is white.
    Integer(Vec<f32>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Raster {
    pub samples: Samples,
    pub size: Size,
    pub channels: usize,
    pub bits: u8,
    /// RGBA colours, if the one channel holds indices.
    pub palette: Option<Vec<[u8; 4]>>,
    /// The samples of the one colour that stands for transparency.
    pub transparent: Option<Vec<u16>>,
}

impl Raster {
    pub fn bytes(values: Vec<u8>, size: Size, channels: usize) -> Self {
        let samples = Samples::U8(values);
        Self { samples, size, channels, bits: 8, palette: None, transparent: None }
    }

    pub fn into_picture(self) -> Result<Picture, Reason> {
        let Self { size, mut channels, .. } = self;
        let alphas = self.transparent.as_deref().map(|key| match &self.samples {
            Samples::U8(values) => alphas_from_key(values, key),
            Samples::U16(values) => alphas_from_key(values, key),
            Samples::F32(_) | Samples::Integer(_) => vec![255; size.pixels()],
        });
        let mut data = match (self.samples, self.palette) {
            (Samples::U8(indices), Some(palette)) => return Ok(paint(&indices, palette, size)),
            (Samples::U8(values), None) if self.bits == 8 => values,
            (Samples::U8(values), None) => {
                let step = 255 / (255 >> (8 - self.bits));
                values.into_iter().map(|value| value * step).collect()
            }
            // The high byte, as TensorFlow, OpenCV and Pillow take it.
            (Samples::U16(values), _) => values.iter().map(|value| (value >> 8) as u8).collect(),
            (Samples::F32(values), _) => from_unit_range(&values)?,
            (Samples::Integer(_), _) => return Err(needs_scaling("signed or 32-bit integers")),
        };
        if let Some(alphas) = alphas {
            let pixels = data.chunks_exact(channels).zip(&alphas);
            data = pixels.flat_map(|(color, alpha)| color.iter().chain([alpha])).copied().collect();
            channels += 1;
        }
        Ok(Picture { data, size, channels })
    }
}

fn alphas_from_key<T: Copy + Into<u16>>(values: &[T], key: &[u16]) -> Vec<u8> {
    let is_key = |pixel: &[T]| pixel.iter().map(|&value| value.into()).eq(key.iter().copied());
    values.chunks_exact(key.len()).map(|pixel| if is_key(pixel) { 0 } else { 255 }).collect()
}

fn paint(indices: &[u8], mut palette: Vec<[u8; 4]>, size: Size) -> Picture {
    palette.resize(256, [0, 0, 0, 255]);
    let colors = indices.iter().map(|&index| palette[usize::from(index)]);
    if palette.iter().all(|color| color[3] == 255) {
        let colors: Vec<_> = colors.map(|[r, g, b, _]| [r, g, b]).collect();
        Picture { data: colors.into_flattened(), size, channels: 3 }
    } else {
        Picture { data: colors.collect::<Vec<_>>().into_flattened(), size, channels: 4 }
    }
}

fn from_unit_range(values: &[f32]) -> Result<Vec<u8>, Reason> {
    // Filters overshoot a little.
    match values.iter().find(|value| !(-0.05..=1.05).contains(*value)) {
        Some(value) => Err(needs_scaling(&format!("floats outside 0 to 1, such as {value}"))),
        None => Ok(values.iter().map(|value| (value * 255.0 + 0.5) as u8).collect()),
    }
}

fn needs_scaling(samples: &str) -> Reason {
    format!("unsupported samples ({samples}); scale them to 8 or 16 bits first")
}

/// Spreads rows of one channel, packed from the high bits of each byte, to one sample a byte.
pub fn unpack_rows(rows: Vec<u8>, width: usize, bits: u8) -> Vec<u8> {
    if bits >= 8 {
        return rows;
    }
    let bits = usize::from(bits);
    let mut values = Vec::with_capacity(rows.len() * 8 / bits);
    for row in rows.chunks_exact((width * bits).div_ceil(8)) {
        let places = (0..width).map(|x| x * bits);
        values.extend(places.map(|at| (row[at / 8] << (at % 8)) >> (8 - bits)));
    }
    values
}

/// Allocates a buffer whose size comes from a file, so that a lack of memory fails only that file.
pub fn zeroed(len: usize) -> Result<Vec<u8>, Reason> {
    let mut buffer = Vec::new();
    resized(&mut buffer, len)?;
    Ok(buffer)
}

/// [`zeroed`] for any element.
pub fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>, Reason> {
    let (mut buffer, megabytes) = (Vec::new(), len.saturating_mul(size_of::<T>()) / 1_000_000);
    let no_memory = |_| format!("too large: there is no memory for its {megabytes} MB");
    buffer.try_reserve_exact(len).map_err(no_memory)?;
    buffer.resize(len, value);
    Ok(buffer)
}

/// Gives a reused buffer `len` bytes of any value, if memory allows.
pub fn resized(buffer: &mut Vec<u8>, len: usize) -> Result<&mut [u8], Reason> {
    reserve(buffer, len.saturating_sub(buffer.len()))?;
    buffer.resize(len, 0);
    Ok(buffer)
}

/// Makes room for `len` more bytes, if memory allows.
pub fn reserve(buffer: &mut Vec<u8>, len: usize) -> Result<(), Reason> {
    let no_memory = |_| format!("too large: there is no memory for its {} MB", len / 1_000_000);
    buffer.try_reserve_exact(len).map_err(no_memory)
}
