//! Every option that shapes a record.

use serde::{Deserialize, Serialize};

use crate::image::{Color, Dtype, Filter, MAX_JPEG_SIDE, MAX_PIXELS, PixelFormat, Size};
use crate::layout::Layout;
use crate::sample::SampleOptions;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fit {
    Stretch,
    Crop,
    Pad,
    Shorter,
    Longer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Raw,
    Jpeg,
    Png,
    Keep,
}

/// The fields are `write_dir`'s arguments, whose defaults are declared there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WriteOptions {
    /// Height, then width.
    pub size: Option<[u32; 2]>,
    pub fit: Fit,
    pub filter: Filter,
    pub antialias: bool,
    pub exact: bool,
    pub encoding: Option<Encoding>,
    pub quality: u8,
    #[serde(flatten)]
    pub sample: SampleOptions,
    pub mask_fill: u16,
    pub layout: Layout,
}

impl WriteOptions {
    /// Refuses options that conflict and spells out defaults, so that equal options compare equal.
    pub fn resolve(mut self) -> Result<Self> {
        let conflict = self.size_conflict().or_else(|| self.storage_conflict());
        if let Some(conflict) = conflict.or_else(|| self.sample.conflict()) {
            return Err(Error::Value(conflict));
        }
        self.encoding = Some(self.encoding());
        Ok(self)
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding.unwrap_or(match self.size {
            None => Encoding::Keep,
            Some(_) if self.fixed_size().is_some() && self.layout == Layout::Default => {
                Encoding::Raw
            }
            Some(_) if self.sample.dtype() != Dtype::Uint8 || self.sample.color.is_none() => {
                Encoding::Png
            }
            Some(_) => Encoding::Jpeg,
        })
    }

    /// Whether the layout or the encoding that was asked for holds only 8 bits.
    pub fn needs_uint8(&self) -> bool {
        self.layout != Layout::Default || self.encoding == Some(Encoding::Jpeg)
    }

    /// The size of every stored image, if they all have one.
    pub fn fixed_size(&self) -> Option<Size> {
        let [height, width] = self.size?;
        (!matches!(self.fit, Fit::Shorter | Fit::Longer)).then_some(Size::new(width, height))
    }

    /// A guess at a record's size for planning: from the options and the file's size alone.
    pub fn estimate_record_len(&self, file_len: u64) -> u64 {
        const OTHER_FEATURES: u64 = 200;
        // A photograph takes about 2 bits a pixel as a file, and has sides of 4 to 3.
        let pixels = match (self.size.map(|size| size.map(u64::from)), self.fit) {
            (None, _) => file_len.saturating_mul(4).min(MAX_PIXELS),
            (Some([side, _]), Fit::Shorter) => side * side * 4 / 3,
            (Some([side, _]), Fit::Longer) => side * side * 3 / 4,
            (Some([height, width]), _) => height * width,
        };
        let raw = pixels * self.least_format().bytes(Size::new(1, 1)) as u64;
        OTHER_FEATURES
            + match self.encoding() {
                Encoding::Raw => raw,
                Encoding::Png => raw * 6 / 10,
                Encoding::Jpeg if self.size.is_some() => {
                    raw * 3 / (125 - u64::from(self.quality.min(100))).min(60) * 3 / 2
                }
                Encoding::Jpeg | Encoding::Keep => file_len,
            }
    }

    /// The fewest bytes that any record takes, for refusing what cannot fit a disk.
    pub fn least_record_len(&self) -> u64 {
        let size = self.fixed_size().filter(|_| self.encoding() == Encoding::Raw);
        size.map_or(0, |size| self.least_format().bytes(size) as u64)
    }

    /// The format of the stored pixels, with one band where each image has its own number.
    fn least_format(&self) -> PixelFormat {
        match (self.sample.dtype(), self.sample.color) {
            (Dtype::Uint8, Some(color)) => PixelFormat::uint8(color),
            (dtype, _) => PixelFormat::of_bands(dtype, 1),
        }
    }

    fn size_conflict(&self) -> Option<String> {
        let fit = name(self.fit);
        let Some([height, width]) = self.size else {
            return (self.fit != Fit::Stretch).then(|| format!("fit={fit} needs a size"));
        };
        Some(if Size::new(width, height).check().is_err() {
            let limit = MAX_PIXELS / 1_000_000;
            format!("size must be from 1 pixel to {limit} megapixels, not ({height}, {width})")
        } else if self.fixed_size().is_none() && height != width {
            format!("fit={fit} sets one side, so size must be one number, not ({height}, {width})")
        } else if self.encoding() == Encoding::Keep {
            "encoding=\"keep\" cannot resize; leave out size, or choose \"raw\", \"jpeg\" or \"png\""
                .into()
        } else if self.encoding() == Encoding::Jpeg && height.max(width) > MAX_JPEG_SIDE {
            format!("a JPEG's side is at most {MAX_JPEG_SIDE} pixels; choose encoding=\"png\"")
        } else {
            return None;
        })
    }

    fn storage_conflict(&self) -> Option<String> {
        let (layout, is_standard) = (name(self.layout), self.layout != Layout::Default);
        Some(if !(1..=100).contains(&self.quality) {
            format!("quality must be from 1 to 100, not {}", self.quality)
        } else if is_standard && self.encoding() == Encoding::Raw {
            format!("layout={layout} holds encoded images; choose \"jpeg\", \"png\" or \"keep\"")
        } else if is_standard && matches!(self.sample.color, None | Some(Color::Bgr)) {
            format!("pipelines read layout={layout} as RGB; choose color=\"rgb\" or \"gray\"")
        } else if self.needs_uint8() && self.sample.dtype() != Dtype::Uint8 {
            let dtype = name(self.sample.dtype());
            format!("dtype={dtype} needs the default layout, and an encoding other than \"jpeg\"")
        } else {
            return None;
        })
    }
}

/// An option's value as the caller spells it, in quotes.
fn name(value: impl std::fmt::Debug) -> String {
    format!("\"{value:?}\"").to_lowercase()
}
