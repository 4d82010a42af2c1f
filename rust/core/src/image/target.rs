//! What a caller asks of a decoder.

use serde::{Deserialize, Serialize};

use super::{Color, Orientation, Reason, Rect, Region, Size, ValueRange};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    Nearest,
    Bilinear,
    Bicubic,
    Lanczos,
    Area,
}

/// How an image is decoded and resampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub filter: Filter,
    pub antialias: bool,
    /// Decode every pixel before resizing, rather than decoding at a reduced scale.
    pub exact: bool,
    pub color: Color,
    /// Red, green and blue behind transparency.
    pub background: [u8; 3],
    /// How to turn the image first. Regions and bounds refer to the turned image.
    pub turn: Orientation,
    pub value_range: Option<ValueRange>,
}

impl Default for Options {
    /// How an image in a record is read: as stored, in full.
    fn default() -> Self {
        Self {
            filter: Filter::Bilinear,
            antialias: true,
            exact: true,
            color: Color::Rgb,
            background: [255; 3],
            turn: Orientation::UPRIGHT,
            value_range: None,
        }
    }
}

/// Which part of an image is wanted, at what size, and where to write it.
pub struct Target<'a> {
    /// The part that is stretched over the output; `None` is the whole image.
    pub region: Option<Region>,
    /// The pixels that the filter may read; `None` is the whole image. Equal to `region`, it gives
    /// "crop, then resize"; left out, Pillow's `resize(box=region)`.
    pub bounds: Option<Rect>,
    pub size: Size,
    pub out: &'a mut [u8],
}

/// A target's geometry, checked against its image.
#[derive(Clone, Copy)]
pub struct Window {
    pub region: Region,
    pub bounds: Rect,
    pub out: Size,
}

impl Window {
    pub fn of(target: &Target<'_>, image: Size, channels: usize) -> Result<Self, Reason> {
        /// What rounding may add to a region that was computed to touch an edge.
        const SLACK: f64 = 1e-6;
        let (region, bounds) =
            (target.region.unwrap_or(image.region()), target.bounds.unwrap_or(image.rect()));
        let fits = |start: f64, len: f64, low: u32, span: u32, side: u32| {
            let (low, high) = (f64::from(low), f64::from(low) + f64::from(span));
            len > SLACK
                && start >= low - SLACK
                && start + len <= high + SLACK
                && high <= side.into()
        };
        if !fits(region.x, region.width, bounds.x, bounds.width, image.width)
            || !fits(region.y, region.height, bounds.y, bounds.height, image.height)
        {
            return Err(format!("the part asked for lies outside its {image} pixels").into());
        }
        let out = target.size.check()?;
        if target.out.len() != out.pixels() * channels {
            return Err(format!("{} bytes cannot hold it at {out}", target.out.len()).into());
        }
        Ok(Self { region, bounds, out })
    }

    /// Whether each output pixel is exactly one pixel of the image.
    pub fn is_copy(&self) -> bool {
        let Region { x, y, .. } = self.region;
        self.region == Region { x: x.round(), y: y.round(), ..self.out.region() }
    }

    /// The region as seen from the corner of the bounds, and strictly inside them.
    pub fn inner_region(&self) -> Region {
        let x = (self.region.x - f64::from(self.bounds.x)).max(0.0);
        let y = (self.region.y - f64::from(self.bounds.y)).max(0.0);
        let fit = |start: f64, len: f64, side: u32| {
            let room = f64::from(side) - start;
            len.min(if start + room > side.into() { room.next_down() } else { room })
        };
        let width = fit(x, self.region.width, self.bounds.width);
        Region { x, y, width, height: fit(y, self.region.height, self.bounds.height) }
    }
}
