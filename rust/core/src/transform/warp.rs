//! The step that crops, resizes and flips: as much as one pass of a decoder can do.

use super::affine::Matrix;
use crate::image::{Decoder, Filter, Options, Pixels, Reason, Rect, Region, Size, Target};
use crate::image::{centres, gather, zeroed};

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
    /// Horizontally, and vertically.
    pub flip: [bool; 2],
}

impl Warp {
    pub fn identity(size: Size) -> Self {
        let resampling = Resampling { filter: Filter::Bilinear, antialias: true, exact: true };
        let (source, whole) = (size.region(), size.rect());
        Self { source, bounds: whole, scaled: size, resampling, window: whole, flip: [false; 2] }
    }

    pub fn resizes(&self) -> bool {
        self.source != self.bounds.region() || self.scaled != self.bounds.size()
    }

    /// Whether it gives all of an `input` of this size, at most flipped.
    pub fn keeps_all(&self, input: Size) -> bool {
        !self.resizes() && self.window.size() == input
    }

    /// Stretches the window of a warp that does not resize yet.
    pub fn resize(&mut self, to: Size, resampling: Resampling) {
        let (bounds, window) = (self.reach(), to.rect());
        *self = Self { source: bounds.region(), bounds, scaled: to, resampling, window, ..*self };
    }

    /// The same warp, for an input that has been cut down to [`Self::reach`].
    pub fn within_reach(&self) -> Self {
        let reach = self.reach();
        if !self.resizes() {
            return Self { flip: self.flip, ..Self::identity(reach.size()) };
        }
        let (x, y) = (self.source.x - f64::from(reach.x), self.source.y - f64::from(reach.y));
        Self { source: Region { x, y, ..self.source }, bounds: reach.size().rect(), ..*self }
    }

    /// The same warp, for an input that has been resized `from` one size `to` another.
    pub fn rescaled(&self, from: Size, to: Size) -> Self {
        if from == to {
            return *self;
        }
        let (from, to) = (from.region(), to.region());
        let scale = |Region { x, y, width, height }| {
            let [x, width] = [x, width].map(|at| at * to.width / from.width);
            let [y, height] = [y, height].map(|at| at * to.height / from.height);
            Region { x, y, width, height }
        };
        let Region { x, y, width, height } = scale(self.bounds.region());
        let right = (x + width).ceil().min(to.width) as u32;
        let bottom = (y + height).ceil().min(to.height) as u32;
        let bounds = Rect::new(x as u32, y as u32, right - x as u32, bottom - y as u32);
        Self { source: scale(self.source), bounds, ..*self }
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

    pub fn matrix(&self) -> Matrix {
        let (region, Region { width, height, .. }) = (self.region(), self.window.region());
        let axis = |start: f64, len: f64, out: f64, flip: bool| match out / len {
            scale if flip => [-scale, out + start * scale],
            scale => [scale, -start * scale],
        };
        let [xx, x] = axis(region.x, region.width, width, self.flip[0]);
        let [yy, y] = axis(region.y, region.height, height, self.flip[1]);
        Matrix([[xx, 0.0, x], [0.0, yy, y]])
    }

    /// Moves and clips `[xmin, ymin, xmax, ymax]`. Unlike the matrix it divides last, so a corner
    /// that should land on a whole number does.
    pub fn move_box(&self, [x0, y0, x1, y1]: [f64; 4]) -> [f64; 4] {
        let (region, Region { width, height, .. }) = (self.region(), self.window.region());
        let [x0, x1] = [x0, x1].map(|x| ((x - region.x) * width / region.width).clamp(0.0, width));
        let [y0, y1] =
            [y0, y1].map(|y| ((y - region.y) * height / region.height).clamp(0.0, height));
        let [x0, x1] = if self.flip[0] { [width - x1, width - x0] } else { [x0, x1] };
        let [y0, y1] = if self.flip[1] { [height - y1, height - y0] } else { [y0, y1] };
        [x0, y0, x1, y1]
    }

    /// `decoding`, with this warp's way of resampling.
    pub fn options(&self, decoding: Options) -> Options {
        let Resampling { filter, antialias, exact } = self.resampling;
        Options { filter, antialias, exact, ..decoding }
    }

    pub fn target<'a>(&self, out: &'a mut [u8]) -> Target<'a> {
        let (region, bounds) = (Some(self.region()), Some(self.reach()));
        Target { region, bounds, size: self.window.size(), out }
    }

    /// Does all of the step but its flips.
    pub fn resample(
        &self,
        decoder: &mut Decoder,
        pixels: Pixels<'_>,
        out: &mut [u8],
    ) -> Result<(), Reason> {
        if self.resizes() {
            let options = self.options(Options { color: pixels.color, ..Options::default() });
            return decoder.resize(pixels, self.target(out), &options);
        }
        let Rect { x, y, width, .. } = self.reach();
        let [start, len, stride] =
            [x, width, pixels.size.width].map(|at| at as usize * pixels.color.channels());
        let rows = pixels.data[y as usize * stride..].chunks_exact(stride);
        for (out, row) in out.chunks_exact_mut(len).zip(rows) {
            out.copy_from_slice(&row[start..][..len]);
        }
        Ok(())
    }

    /// Carries the step out by nearest neighbour, on rows of `width` pixels.
    pub fn pick<T: bytemuck::Pod>(
        &self,
        input: &[T],
        width: u32,
        out: &mut [T],
    ) -> Result<(), Reason> {
        let Self { source, bounds, scaled, window, flip, .. } = *self;
        let columns = nearest(source.x, source.width, scaled.width, bounds.x, bounds.width);
        let columns = listed(columns, window.x, window.width, flip[0])?;
        let rows = nearest(source.y, source.height, scaled.height, bounds.y, bounds.height);
        let rows = listed(rows, window.y, window.height, flip[1])?;
        gather(input, width as usize, &columns, rows.into_iter().map(|y| y as usize), out)
    }
}

fn listed(
    all: impl Iterator<Item = u32>,
    skip: u32,
    count: u32,
    flip: bool,
) -> Result<Vec<u32>, Reason> {
    let mut list = zeroed(count as usize)?;
    list.iter_mut().zip(all.skip(skip as usize)).for_each(|(item, at)| *item = at);
    if flip {
        list.reverse();
    }
    Ok(list)
}

/// [`centres`] of a span that lies within the `side` pixels from `low` on.
fn nearest(start: f64, len: f64, count: u32, low: u32, side: u32) -> impl Iterator<Item = u32> {
    centres(start - f64::from(low), len, count, side).map(move |at| low + at as u32)
}
