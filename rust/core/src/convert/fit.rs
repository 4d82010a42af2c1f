//! Where an image lands in its record. Sides and offsets are rounded as in Pillow's `ImageOps`.

use super::options::{Fit, WriteOptions};
use crate::image::{Color, Filter, Region, Size, convert_color};
use crate::transform::{Fill, Matrix, PaddingMode, Plan, Resampling};

/// The plan that the pixels, the mask and the boxes of an image of this size all follow.
pub fn plan_for(image: Size, options: &WriteOptions) -> Plan {
    let wanted = options.size.map_or(image, |[height, width]| Size::new(width, height));
    let &WriteOptions { fit, filter, antialias, exact, .. } = options;
    let mut fill = Fill { image: [0; 3], mask: options.mask_fill };
    let color = options.sample.color.unwrap_or(Color::Rgb);
    let background = &mut fill.image[..color.channels()];
    convert_color(&options.sample.background, Color::Rgb, background, color);
    fitting(image, wanted, fit, Resampling { filter, antialias, exact }, fill)
}

/// Takes a point of a record's image back to the `source` that it was made from.
pub fn source_matrix(source: Size, wanted: Size, fit: Fit) -> Matrix {
    let any_filter = Resampling { filter: Filter::Nearest, antialias: false, exact: true };
    fitting(source, wanted, fit, any_filter, Fill { image: [0; 3], mask: 0 }).matrix().inverse()
}

fn fitting(image: Size, wanted: Size, fit: Fit, resampling: Resampling, fill: Fill) -> Plan {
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
    let content = match fit {
        Fit::Stretch | Fit::Crop => wanted,
        Fit::Pad | Fit::Longer => scaled(is_wider),
        Fit::Shorter => scaled(!is_wider),
    };
    let region = if fit == Fit::Crop { centre(image, wanted) } else { image.region() };
    let mut plan = Plan::stretching(image, region, content, resampling);
    if fit == Fit::Pad {
        let (across, down) = (wanted.width - content.width, wanted.height - content.height);
        let [left, top] =
            [across, down].map(|spare| (f64::from(spare) / 2.0).round_ties_even() as u32);
        plan.pad([left, top, across - left, down - top], PaddingMode::Constant, fill);
    }
    plan
}

/// The largest part of an image that has the shape of `wanted`, from its middle.
fn centre(image: Size, wanted: Size) -> Region {
    let (whole, shape) = (image.region(), wanted.region());
    let width = whole.width.min(whole.height * shape.width / shape.height);
    let height = whole.height.min(whole.width * shape.height / shape.width);
    Region { x: (whole.width - width) / 2.0, y: (whole.height - height) / 2.0, width, height }
}
