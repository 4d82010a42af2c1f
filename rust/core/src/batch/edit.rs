//! What happens to one image on its way into a batch, as geometry.

use crate::image::{Filter, Rect, Region, Size};

pub fn whole(size: Size) -> Rect {
    Rect { x: 0, y: 0, width: size.width, height: size.height }
}

pub(super) fn size_of_rect(rect: Rect) -> Size {
    Size::new(rect.width, rect.height)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub struct Resampling {
    pub filter: Filter,
    pub antialias: bool,
    /// Decode every pixel of a JPEG, rather than decoding it at a reduced scale.
    pub exact: bool,
}

/// Crop, resize, crop again and flip: as much as one pass of a decoder can do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Warp {
    pub crop: Rect,
    pub scaled: Size,
    pub resampling: Resampling,
    /// The part of the resized crop that is kept.
    pub window: Rect,
    pub flip: bool,
}

impl Warp {
    fn identity(size: Size) -> Self {
        let resampling = Resampling { filter: Filter::Bilinear, antialias: true, exact: true };
        Self { crop: whole(size), scaled: size, resampling, window: whole(size), flip: false }
    }

    pub fn resizes(&self) -> bool {
        self.scaled != size_of_rect(self.crop)
    }

    /// The window, in the pixels of the input.
    pub fn region(&self) -> Region {
        let across =
            |at: u32| f64::from(at) * f64::from(self.crop.width) / f64::from(self.scaled.width);
        let down =
            |at: u32| f64::from(at) * f64::from(self.crop.height) / f64::from(self.scaled.height);
        Region {
            x: f64::from(self.crop.x) + across(self.window.x),
            y: f64::from(self.crop.y) + down(self.window.y),
            width: across(self.window.width),
            height: down(self.window.height),
        }
    }

    /// The window in the pixels of the input, of a warp that does not resize.
    pub fn cut(&self) -> Rect {
        Rect { x: self.crop.x + self.window.x, y: self.crop.y + self.window.y, ..self.window }
    }
}

/// What lies beyond an image's edge, under torchvision's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Border {
    Constant([u8; 3]),
    Edge,
    Reflect,
    Symmetric,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
pub struct Margins {
    pub left: u32,
    pub top: u32,
    pub right: u32,
    pub bottom: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    Warp(Warp),
    Pad(Margins, Border),
}

impl Step {
    pub fn output(&self, input: Size) -> Size {
        match self {
            Self::Warp(warp) => size_of_rect(warp.window),
            Self::Pad(by, _) => Size {
                height: input.height.saturating_add(by.top).saturating_add(by.bottom),
                width: input.width.saturating_add(by.left).saturating_add(by.right),
            },
        }
    }
}

/// A chain of crops, resizes, flips and paddings, merged into the fewest passes that give the same
/// pixels.
#[derive(Clone, Debug)]
pub struct Edit {
    pub(super) input: Size,
    /// Fused with decoding.
    pub(super) first: Warp,
    pub(super) later: Vec<Step>,
    size: Size,
}

impl Edit {
    pub fn new(input: Size) -> Self {
        Self { input, first: Warp::identity(input), later: Vec::new(), size: input }
    }

    /// The size of the result so far.
    pub fn size(&self) -> Size {
        self.size
    }

    pub fn flip(&mut self) {
        self.last_warp().flip ^= true;
    }

    /// `to` must lie within the result so far.
    pub fn crop(&mut self, to: Rect) {
        let warp = self.last_warp();
        let x = if warp.flip { warp.window.width - to.x - to.width } else { to.x };
        warp.window = Rect { x: warp.window.x + x, y: warp.window.y + to.y, ..to };
        self.size = size_of_rect(to);
    }

    pub fn resize(&mut self, to: Size, resampling: Resampling) {
        if to == self.size {
            return;
        }
        // Two resizes are not one: the first may lose detail.
        if self.last_warp().resizes() {
            self.later.push(Step::Warp(Warp::identity(self.size)));
        }
        let warp = self.last_warp();
        *warp = Warp { crop: warp.cut(), scaled: to, resampling, window: whole(to), ..*warp };
        self.size = to;
    }

    pub fn pad(&mut self, by: Margins, border: Border) {
        if by != Margins::default() {
            let step = Step::Pad(by, border);
            self.size = step.output(self.size);
            self.later.push(step);
        }
    }

    fn last_warp(&mut self) -> &mut Warp {
        if let Some(Step::Pad(..)) = self.later.last() {
            self.later.push(Step::Warp(Warp::identity(self.size)));
        }
        match self.later.last_mut() {
            Some(Step::Warp(warp)) => warp,
            _ => &mut self.first,
        }
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = Step> {
        [Step::Warp(self.first)].into_iter().chain(self.later.iter().copied())
    }

    pub(super) fn changes_nothing(&self) -> bool {
        self.later.is_empty() && self.first == Warp::identity(self.input)
    }

    /// Where `[xmin, ymin, xmax, ymax]` ends up, unless it is cropped away.
    pub(super) fn move_box(&self, corners: [f32; 4]) -> Option<[f32; 4]> {
        if self.changes_nothing() {
            return Some(corners);
        }
        let moved = self.steps().try_fold(corners.map(f64::from), |[x0, y0, x1, y1], step| {
            let warp = match step {
                Step::Warp(warp) => warp,
                Step::Pad(by, _) => {
                    let (left, top) = (f64::from(by.left), f64::from(by.top));
                    return Some([x0 + left, y0 + top, x1 + left, y1 + top]);
                }
            };
            let region = warp.region();
            let (width, height) = (f64::from(warp.window.width), f64::from(warp.window.height));
            let [x0, x1] =
                [x0, x1].map(|x| ((x - region.x) * width / region.width).clamp(0.0, width));
            let [y0, y1] =
                [y0, y1].map(|y| ((y - region.y) * height / region.height).clamp(0.0, height));
            let (x0, x1) = if warp.flip { (width - x1, width - x0) } else { (x0, x1) };
            (x0 < x1 && y0 < y1).then_some([x0, y0, x1, y1])
        })?;
        Some(moved.map(|at| at as f32))
    }
}

/// Chooses the edit of each image.
pub trait Editor: Send + Sync {
    /// The edit for the record at `position` of the epoch, or why there is none.
    fn edit(&self, input: Size, position: u64) -> Result<Edit, String>;

    fn finish(&self) -> &super::Finish;
}
