//! Images of class ids, which must never be blended or rescaled.

use serde::{Deserialize, Serialize};

use super::memory::{collected, reserve};
use super::raster::{Raster, Samples};
use super::{JPEG, Reason, Size, codecs, probe};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mask {
    /// Row-major.
    pub ids: Vec<u16>,
    pub size: Size,
    /// Whether it is stored with 16 bits. If not, every id fits a byte.
    pub wide: bool,
}

/// What a mask file holds at one pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum MaskValue {
    /// A grey value or a palette index.
    Stored(u16),
    Color([u8; 3]),
}

impl Mask {
    /// Decodes a file as stored: grey values and palette indices are the ids.
    pub fn decode(bytes: &[u8]) -> Result<Self, Reason> {
        Self::decode_mapped(bytes, &[])
    }

    /// Decodes a file as stored, through a sorted mapping to ids.
    pub fn decode_mapped(bytes: &[u8], mapping: &[(MaskValue, u16)]) -> Result<Self, Reason> {
        let info = probe(bytes)?;
        let Raster { samples, size, channels, palette, .. } =
            codecs::decode(bytes, &info)?.into_direct()?;
        let (values, wide) = match samples {
            Samples::U8(values) => (collected(values.into_iter().map(u16::from))?, false),
            Samples::U16(values) => (values, true),
            Samples::F32(values) | Samples::Integer(values) => (whole_numbers(&values)?, true),
        };
        let has_colors = matches!(mapping.last(), Some((MaskValue::Color(_), _)));
        let has_values = matches!(mapping.first(), Some((MaskValue::Stored(_), _)));
        let is_colored = channels >= 3 || palette.is_some();
        // With `{255: 1}` the zeros are meant to stay. But a table of colours is meant to list them
        // all, and a JPEG's unlisted values are compression noise.
        let must_map_all =
            (has_colors && (is_colored || !has_values)) || (has_values && (JPEG.sniff)(bytes));
        let table = Table { mapping, palette: palette.as_deref(), wide, must_map_all };
        let ids = table.apply(values, channels, size)?;
        Ok(Self { ids, size, wide: wide || mapping.iter().any(|&(_, id)| id > 255) })
    }

    /// Whether it holds only 0 and 255, so that 255 may be an object and not "ignore".
    pub fn is_binary(&self) -> bool {
        self.ids.iter().all(|&id| id == 0 || id == 255)
    }
}

fn whole_numbers(values: &[f32]) -> Result<Vec<u16>, Reason> {
    let id = |&value: &f32| match value as u16 {
        id if f32::from(id) == value => Ok(id),
        _ => Err(format!("the mask holds {value}, but a class id is a whole number up to 65535")),
    };
    let mut ids = Vec::new();
    reserve(&mut ids, values.len())?;
    for value in values {
        ids.push(id(value)?);
    }
    Ok(ids)
}

/// Maps one file's pixels to class ids.
struct Table<'a> {
    mapping: &'a [(MaskValue, u16)],
    palette: Option<&'a [[u8; 4]]>,
    wide: bool,
    /// Whether a value that the mapping lacks is an error, rather than its own id.
    must_map_all: bool,
}

impl Table<'_> {
    fn apply(&self, values: Vec<u16>, channels: usize, size: Size) -> Result<Vec<u16>, Reason> {
        if channels == 1 && self.mapping.is_empty() {
            return Ok(values);
        }
        let color_len = if channels < 3 { 1 } else { 3 };
        let pixels = || values.chunks_exact(channels).map(|pixel| pixel.split_at(color_len));
        let (mut color, first_alpha) = values[..channels].split_at(color_len);
        if pixels().all(|pixel| pixel.0 == color) && pixels().any(|pixel| pixel.1 != first_alpha) {
            return Err("the mask is drawn in its alpha channel alone; save it as grey".into());
        }
        // Masks are long runs of one class, so a look-up is rare.
        let mut ids = Vec::new();
        reserve(&mut ids, size.pixels())?;
        let mut id = self.id_of(color);
        for (next, _) in pixels() {
            if next[0] != color[0] || (color_len == 3 && next[1..] != color[1..]) {
                (color, id) = (next, self.id_of(next));
            }
            ids.push(id.ok_or_else(|| self.unmapped(color, ids.len(), size))?);
        }
        Ok(ids)
    }

    fn id_of(&self, pixel: &[u16]) -> Option<u16> {
        let find = |value| {
            let at = self.mapping.binary_search_by_key(&value, |&(value, _)| value).ok()?;
            Some(self.mapping[at].1)
        };
        let stored = gray_level(pixel);
        stored
            .and_then(|value| find(MaskValue::Stored(value)))
            .or_else(|| find(MaskValue::Color(self.color_of(pixel)?)))
            .or(stored.filter(|_| !self.must_map_all))
    }

    fn color_of(&self, pixel: &[u16]) -> Option<[u8; 3]> {
        let narrow = |level: u16| if self.wide { level >> 8 } else { level } as u8;
        match (self.palette, pixel) {
            (Some(palette), &[index]) => palette.get(usize::from(index))?.first_chunk().copied(),
            (_, &[r, g, b]) => Some([r, g, b].map(narrow)),
            _ => (!self.wide).then_some([narrow(pixel[0]); 3]),
        }
    }

    fn unmapped(&self, pixel: &[u16], index: usize, size: Size) -> Reason {
        let what = match self.color_of(pixel) {
            Some([r, g, b]) if pixel.len() == 3 || self.palette.is_some() => {
                format!("colour ({r}, {g}, {b})")
            }
            _ => format!("value {}", pixel[0]),
        };
        let (x, y) = (index % size.width as usize, index / size.width as usize);
        format!("the mask's {what} at x={x}, y={y} has no class id; give it one in mask_values")
            .into()
    }
}

/// The one value of a pixel that has one channel, or three equal ones.
fn gray_level(pixel: &[u16]) -> Option<u16> {
    pixel.iter().all(|&level| level == pixel[0]).then_some(pixel[0])
}
