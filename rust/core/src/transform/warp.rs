//! The step that crops, resizes and flips: as much as one pass of a decoder can do.

use crate::image::{Filter, Rect, Region, Size, centres};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub struct Resampling {
    #[serde(rename = "interpolation")]
    pub filter: Filter,
    pub antialias: bool,
    /// Decode every pixel of a JPEG, rather than decoding it at a reduced scale.
    pub exact: bool,
}

/// Stretches `source` over `scaled`, keeps `window` of that, and flips it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Warp {
    pub source: Region,
    /// The input pixels that a filter may read.
    pub bounds: Rect,
    pub scaled: Size,
    pub resampling: Resampling,
    pub window: Rect,
    pub flip: bool,
}

impl Warp {
    pub fn identity(size: Size) -> Self {
        let resampling = Resampling { filter: Filter::Bilinear, antialias: true, exact: true };
        let (source, whole) = (size.region(), size.rect());
        Self { source, bounds: whole, scaled: size, resampling, window: whole, flip: false }
    }

    pub fn resizes(&self) -> bool {
        self.source != self.bounds.region() || self.scaled != self.bounds.size()
    }

    /// The window, in the pixels of the input.
    pub fn region(&self) -> Region {
        if self.window == self.scaled.rect() {
            return self.source;
        }
        let across = |at: u32| f64::from(at) * self.source.width / f64::from(self.scaled.width);
        let down = |at: u32| f64::from(at) * self.source.height / f64::from(self.scaled.height);
        Region {
            x: self.source.x + across(self.window.x),
            y: self.source.y + down(self.window.y),
            width: across(self.window.width),
            height: down(self.window.height),
        }
    }

    /// The input pixels that the result depends on.
    pub fn reach(&self) -> Rect {
        if self.resizes() {
            return self.bounds;
        }
        Rect { x: self.bounds.x + self.window.x, y: self.bounds.y + self.window.y, ..self.window }
    }

    /// Moves and clips `[xmin, ymin, xmax, ymax]`.
    pub fn move_box(&self, [x0, y0, x1, y1]: [f64; 4]) -> [f64; 4] {
        let (region, Region { width, height, .. }) = (self.region(), self.window.region());
        let [x0, x1] = [x0, x1].map(|x| ((x - region.x) * width / region.width).clamp(0.0, width));
        let [y0, y1] =
            [y0, y1].map(|y| ((y - region.y) * height / region.height).clamp(0.0, height));
        if self.flip { [width - x1, y0, width - x0, y1] } else { [x0, y0, x1, y1] }
    }

    /// Carries the step out by nearest neighbour, on rows of `width` pixels.
    pub fn pick<T: Copy>(&self, input: &[T], width: u32, out: &mut [T]) {
        let Self { source, bounds, scaled, window, .. } = *self;
        let columns = nearest(source.x, source.width, scaled.width, bounds.x, bounds.width);
        let mut columns: Vec<_> =
            columns.skip(window.x as usize).take(window.width as usize).collect();
        if self.flip {
            columns.reverse();
        }
        let rows = nearest(source.y, source.height, scaled.height, bounds.y, bounds.height);
        for (out, y) in out.chunks_exact_mut(columns.len()).zip(rows.skip(window.y as usize)) {
            let row = &input[y * width as usize..][..width as usize];
            out.iter_mut().zip(&columns).for_each(|(out, &x)| *out = row[x]);
        }
    }
}

/// [`centres`] of a span that lies within the `side` pixels from `low` on.
fn nearest(start: f64, len: f64, count: u32, low: u32, side: u32) -> impl Iterator<Item = usize> {
    centres(start - f64::from(low), len, count, side).map(move |at| low as usize + at)
}
