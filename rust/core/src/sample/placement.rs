//! Where an image lands in its record. Pixels, masks and boxes all follow this one geometry.

use super::{Fit, Recipe};
use crate::image::{Rect, Region, Size};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The part of the image that is kept.
    pub region: Region,
    /// The part of the canvas that it is stretched over; the rest is padding.
    pub target: Rect,
    pub canvas: Size,
}

impl Placement {
    /// Sides and offsets are rounded as Pillow's `ImageOps` rounds them.
    pub fn of(image: Size, recipe: &Recipe) -> Self {
        let wanted = recipe.size.map_or(image, |[height, width]| Size::new(width, height));
        let ratio = |size: Size| f64::from(size.width) / f64::from(size.height);
        let is_wider = ratio(image) > ratio(wanted);
        let scaled = |by_width: bool| {
            let side = |other: u32, from: u32, to: u32| {
                (f64::from(other) / f64::from(from) * f64::from(to)).round_ties_even().max(1.0)
            };
            if by_width {
                Size { height: side(image.height, image.width, wanted.width) as u32, ..wanted }
            } else {
                Size { width: side(image.width, image.height, wanted.height) as u32, ..wanted }
            }
        };
        let content = match recipe.fit {
            Fit::Stretch | Fit::Crop => wanted,
            Fit::Pad | Fit::Longer => scaled(is_wider),
            Fit::Shorter => scaled(!is_wider),
        };
        let canvas = if recipe.fit == Fit::Pad { wanted } else { content };
        let centred = |outer: u32, inner: u32| (f64::from(outer - inner) / 2.0).round_ties_even();
        let target = Rect {
            x: centred(canvas.width, content.width) as u32,
            y: centred(canvas.height, content.height) as u32,
            width: content.width,
            height: content.height,
        };
        let region = if recipe.fit == Fit::Crop { centre(image, wanted) } else { image.region() };
        Self { region, target, canvas }
    }

    pub fn content(&self) -> Size {
        Size::new(self.target.width, self.target.height)
    }

    pub fn is_padded(&self) -> bool {
        self.content() != self.canvas
    }

    /// Puts `content`, of `fill.len()` elements a pixel, on a canvas of `fill`.
    pub fn pad<T: Copy>(&self, content: &[T], fill: &[T]) -> Vec<T> {
        let mut canvas = fill.repeat(self.canvas.pixels());
        let [left, width, stride] =
            [self.target.x, self.target.width, self.canvas.width].map(|x| x as usize * fill.len());
        let rows = canvas.chunks_exact_mut(stride).skip(self.target.y as usize);
        for (row, part) in rows.zip(content.chunks_exact(width)) {
            row[left..][..width].copy_from_slice(part);
        }
        canvas
    }

    /// The corners on the canvas of what is kept of a box, if anything is.
    pub fn corners(&self, area: Region) -> Option<[f32; 4]> {
        let (region, target) = (self.region, self.target);
        let place = |at: f64, start: f64, len: f64, offset: u32, side: u32| {
            let side = f64::from(side);
            (f64::from(offset) + ((at - start) * side / len).clamp(0.0, side)) as f32
        };
        let [xmin, xmax] = [area.x, area.x + area.width]
            .map(|x| place(x, region.x, region.width, target.x, target.width));
        let [ymin, ymax] = [area.y, area.y + area.height]
            .map(|y| place(y, region.y, region.height, target.y, target.height));
        (xmin < xmax && ymin < ymax).then_some([xmin, ymin, xmax, ymax])
    }
}

/// The largest part of an image that has the shape of `wanted`, from its middle.
fn centre(image: Size, wanted: Size) -> Region {
    let (whole, shape) = (image.region(), wanted.region());
    let width = whole.width.min(whole.height * shape.width / shape.height);
    let height = whole.height.min(whole.width * shape.height / shape.width);
    Region { x: (whole.width - width) / 2.0, y: (whole.height - height) / 2.0, width, height }
}
