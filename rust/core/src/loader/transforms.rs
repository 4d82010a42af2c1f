//! torchvision's transforms, as choices of geometry. `batch` moves the pixels.

use serde::Deserialize;

use super::order::{Epoch, Stream};
use crate::batch::{Border, Edit, Editor, Finish, Margins, Resampling, whole};
use crate::image::{MAX_PIXELS, Rect, Size};
use crate::rng::Rng;

/// Sizes are `[height, width]`. The caller has checked that all values are in range.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transform {
    Resize { size: [u32; 2], resampling: Resampling },
    ResizeShorter { shorter: Option<u32>, max_size: Option<u32>, resampling: Resampling },
    CenterCrop { size: [u32; 2] },
    RandomCrop { size: [u32; 2], padding: Margins, pad_if_needed: bool, border: Border },
    RandomResizedCrop { size: [u32; 2], scale: [f64; 2], ratio: [f64; 2], resampling: Resampling },
    RandomHorizontalFlip { p: f64 },
    Normalize { mean: Vec<f32>, std: Vec<f32> },
    ChannelsFirst {},
}

/// A list of transforms, in one epoch.
#[derive(Debug)]
pub struct Transforms {
    list: Vec<Transform>,
    finish: Finish,
    epoch: Epoch,
}

impl Transforms {
    pub fn new(list: Vec<Transform>, epoch: Epoch) -> Self {
        let mut finish = Finish::NONE;
        for transform in &list {
            match transform {
                Transform::Normalize { mean, std } => finish.normalize(mean, std),
                Transform::ChannelsFirst {} => finish.channels_first = true,
                _ => {}
            }
        }
        Self { list, finish, epoch }
    }
}

impl Editor for Transforms {
    fn edit(&self, input: Size, position: u64) -> Result<Edit, String> {
        let mut rng = self.epoch.rng(Stream::Transforms, position);
        let mut edit = Edit::new(input);
        for transform in &self.list {
            transform.apply(&mut edit, &mut rng)?;
            let Size { height, width } = edit.size();
            if u64::from(height) * u64::from(width) > MAX_PIXELS {
                return Err(format!("the transforms make it {height}x{width}, which is too large"));
            }
        }
        Ok(edit)
    }

    fn finish(&self) -> &Finish {
        &self.finish
    }
}

impl Transform {
    fn apply(&self, edit: &mut Edit, rng: &mut Rng) -> Result<(), String> {
        match *self {
            Self::Resize { size, resampling } => edit.resize(sized(size), resampling),
            Self::ResizeShorter { shorter, max_size, resampling } => {
                edit.resize(keep_aspect(edit.size(), shorter, max_size), resampling);
            }
            Self::CenterCrop { size } => center_crop(edit, sized(size)),
            Self::RandomCrop { size, padding, pad_if_needed, border } => {
                edit.pad(padding, border);
                if pad_if_needed {
                    let Size { height: top, width: left } = shortfall(edit.size(), sized(size));
                    edit.pad(Margins { left, top, right: left, bottom: top }, border);
                }
                edit.crop(place(sized(size), edit.size(), rng).ok_or_else(|| {
                    let Size { height, width } = edit.size();
                    format!(
                        "the image is {height}x{width}, smaller than RandomCrop's {}x{}; put \
                         Resize before it, or give pad_if_needed=True",
                        size[0], size[1]
                    )
                })?);
            }
            Self::RandomResizedCrop { size, scale, ratio, resampling } => {
                edit.crop(random_area(edit.size(), scale, ratio, rng));
                edit.resize(sized(size), resampling);
            }
            Self::RandomHorizontalFlip { p } if rng.unit() < p => edit.flip(),
            Self::RandomHorizontalFlip { .. } | Self::Normalize { .. } | Self::ChannelsFirst {} => {
            }
        }
        Ok(())
    }
}

fn sized([height, width]: [u32; 2]) -> Size {
    Size { height, width }
}

fn shortfall(have: Size, need: Size) -> Size {
    sized([need.height.saturating_sub(have.height), need.width.saturating_sub(have.width)])
}

fn keep_aspect(input: Size, shorter: Option<u32>, max_size: Option<u32>) -> Size {
    let scale = |side: u32, by: u32, over: u32| {
        (u64::from(side) * u64::from(by) / u64::from(over)).clamp(1, u32::MAX.into()) as u32
    };
    let (mut short, mut long) = (input.height.min(input.width), input.height.max(input.width));
    if let Some(shorter) = shorter {
        (short, long) = (shorter, scale(long, shorter, short));
    }
    if let Some(max_size) = max_size.filter(|&max_size| long > max_size || shorter.is_none()) {
        (short, long) = (scale(short, max_size, long), max_size);
    }
    sized(if input.width <= input.height { [long, short] } else { [short, long] })
}

fn center_crop(edit: &mut Edit, size: Size) {
    let Size { height, width } = shortfall(edit.size(), size);
    let margins = Margins {
        left: width / 2,
        top: height / 2,
        right: width.div_ceil(2),
        bottom: height.div_ceil(2),
    };
    edit.pad(margins, Border::Constant([0; 3]));
    let half = |spare: u32| (f64::from(spare) / 2.0).round_ties_even() as u32;
    let (x, y) = (half(edit.size().width - size.width), half(edit.size().height - size.height));
    edit.crop(Rect { x, y, ..whole(size) });
}

/// A random place for `size` in `within`, if it fits.
fn place(size: Size, within: Size, rng: &mut Rng) -> Option<Rect> {
    let down = within.height.checked_sub(size.height)?;
    let across = within.width.checked_sub(size.width)?;
    let [y, x] = [down, across].map(|spare| rng.below(u64::from(spare) + 1) as u32);
    Some(Rect { x, y, ..whole(size) })
}

fn random_area(input: Size, scale: [f64; 2], ratio: [f64; 2], rng: &mut Rng) -> Rect {
    const ATTEMPTS: usize = 10;
    let between = |[low, high]: [f64; 2], rng: &mut Rng| low + (high - low) * rng.unit();
    let round = |side: f64| side.round_ties_even() as u32;
    for _ in 0..ATTEMPTS {
        let area = input.pixels() as f64 * between(scale, rng);
        let aspect = between(ratio.map(f64::ln), rng).exp();
        let size = sized([round((area / aspect).sqrt()), round((area * aspect).sqrt())]);
        if let Some(rect) = place(size, input, rng).filter(|_| size.pixels() > 0) {
            return rect;
        }
    }
    // The largest central area of an allowed aspect.
    let width = round(f64::from(input.height) * ratio[1]).clamp(1, input.width);
    let height = round(f64::from(input.width) / ratio[0]).clamp(1, input.height);
    Rect { x: (input.width - width) / 2, y: (input.height - height) / 2, width, height }
}
