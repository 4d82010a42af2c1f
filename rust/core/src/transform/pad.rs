//! The step that adds margins.

use serde::Deserialize;

use crate::image::{Pixels, Rect, Size};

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
pub struct Padding {
    pub(super) input: Size,
    /// The left and the top margin.
    pub(super) offset: [u32; 2],
    pub(super) mode: PaddingMode,
    pub(super) fill: Fill,
    /// The part of the padded image that is drawn.
    pub(super) window: Rect,
}

impl Padding {
    pub(super) fn new(input: Size, margins: Margins, mode: PaddingMode, fill: Fill) -> Self {
        let [left, top, right, bottom] = margins;
        let width = input.width.saturating_add(left).saturating_add(right);
        let height = input.height.saturating_add(top).saturating_add(bottom);
        Self { input, offset: [left, top], mode, fill, window: Rect::new(0, 0, width, height) }
    }

    pub(super) fn is_constant(&self) -> bool {
        self.mode == PaddingMode::Constant
    }

    /// Where the window starts, in the pixels of the input.
    pub(super) fn corner(&self) -> [i64; 2] {
        let Rect { x, y, .. } = self.window;
        [i64::from(x) - i64::from(self.offset[0]), i64::from(y) - i64::from(self.offset[1])]
    }

    pub fn apply(&self, pixels: Pixels<'_>, out: &mut [u8]) {
        if pixels.color.channels() == 1 {
            self.pick(pixels.data, self.fill.image[0], out);
        } else {
            self.pick(pixels.data.as_chunks().0, self.fill.image, out.as_chunks_mut().0);
        }
    }

    pub(super) fn pick<T: Copy>(&self, input: &[T], fill: T, out: &mut [T]) {
        let ([left, top], Size { width, height }) = (self.corner(), self.input);
        let len = self.window.width as usize;
        // These columns of the window show the input itself.
        let [start, end] = [0, width].map(|x| (i64::from(x) - left).clamp(0, len as i64) as usize);
        for (out, y) in out.chunks_exact_mut(len).zip(top..) {
            let Some(y) = self.mode.source(y, height) else {
                out.fill(fill);
                continue;
            };
            let row = &input[y * width as usize..][..width as usize];
            if start < end {
                out[start..end].copy_from_slice(&row[left.max(0) as usize..][..end - start]);
            }
            for margin in [0..start, end..len] {
                if self.mode == PaddingMode::Constant {
                    out[margin].fill(fill);
                } else {
                    margin.for_each(|x| {
                        out[x] = self.mode.source(left + x as i64, width).map_or(fill, |x| row[x])
                    });
                }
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
