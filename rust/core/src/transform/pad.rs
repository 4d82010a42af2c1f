//! The step that adds margins.

use serde::Deserialize;

use crate::image::{Pixels, Size};

/// What lies beyond an image's edge, under torchvision's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PaddingMode {
    Constant,
    Edge,
    Reflect,
    Symmetric,
}

/// The value of the pixels that do not come from the image. A grey image takes the first channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Fill {
    pub image: [u8; 3],
    pub mask: u16,
}

/// Left, top, right and bottom.
pub type Margins = [u32; 4];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pad {
    pub(super) input: Size,
    pub(super) margins: Margins,
    pub(super) mode: PaddingMode,
    pub(super) fill: Fill,
}

impl Pad {
    pub(super) fn output(&self) -> Size {
        let [left, top, right, bottom] = self.margins;
        Size {
            height: self.input.height.saturating_add(top).saturating_add(bottom),
            width: self.input.width.saturating_add(left).saturating_add(right),
        }
    }

    pub(super) fn move_box(&self, corners: [f64; 4]) -> [f64; 4] {
        std::array::from_fn(|at| corners[at] + f64::from(self.margins[at % 2]))
    }

    pub fn apply(&self, pixels: Pixels<'_>, out: &mut [u8]) {
        if pixels.color.channels() == 1 {
            self.pick(pixels.data, self.fill.image[0], out);
        } else {
            self.pick(pixels.data.as_chunks().0, self.fill.image, out.as_chunks_mut().0);
        }
    }

    pub(super) fn pick<T: Copy>(&self, input: &[T], fill: T, out: &mut [T]) {
        let ([left, top, ..], width) = (self.margins.map(i64::from), self.input.width as usize);
        for (out, y) in out.chunks_exact_mut(self.output().width as usize).zip(-top..) {
            let Some(y) = self.mode.source(y, self.input.height) else {
                out.fill(fill);
                continue;
            };
            let row = &input[y * width..][..width];
            let (before, rest) = out.split_at_mut(left as usize);
            let (inside, after) = rest.split_at_mut(width);
            inside.copy_from_slice(row);
            for (out, x) in
                before.iter_mut().zip(-left..).chain(after.iter_mut().zip(width as i64..))
            {
                *out = self.mode.source(x, self.input.width).map_or(fill, |x| row[x]);
            }
        }
    }
}

impl PaddingMode {
    /// Which of `len` pixels shows at position `at`; `None` for the fill.
    fn source(self, at: i64, len: u32) -> Option<usize> {
        let len = i64::from(len);
        let mirrored = |period: i64, last: i64| {
            let at = at.rem_euclid(period.max(1));
            at.min(last - at)
        };
        Some(match self {
            _ if (0..len).contains(&at) => at,
            Self::Constant => return None,
            Self::Edge => at.clamp(0, len - 1),
            Self::Reflect => mirrored(2 * len - 2, 2 * len - 2),
            Self::Symmetric => mirrored(2 * len, 2 * len - 1),
        } as usize)
    }
}
