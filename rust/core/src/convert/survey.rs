//! Asking all the images which way their masks and boxes lie, for those that cannot tell.

use crate::Result;
use crate::image::{self, Orientation};
use crate::runtime::{Context, parallel_map};
use crate::sample::{Consensus, Evidence};
use crate::source::{ImageBuffer, Inputs};

/// Reads every image, and the masks of those that EXIF turns. A bad file says nothing.
pub fn survey(inputs: &Inputs, context: &Context) -> Result<Consensus> {
    let rows = Vec::from_iter(0..inputs.len());
    let batches = Vec::from_iter(rows.chunks(inputs.images.source.access().files_at_once()));
    let ask = |(images, masks): &mut (Vec<ImageBuffer>, Vec<ImageBuffer>), batch: usize| {
        let mut found = [Evidence::Irrelevant; 2];
        let outcomes = inputs.images.read(batches[batch], images, context)?;
        for ((&row, file), outcome) in batches[batch].iter().zip(&*images).zip(outcomes) {
            let info = outcome.and_then(|()| file.image().probe()).ok();
            let Some(info) = info.filter(|it| it.orientation != Orientation::UPRIGHT) else {
                continue;
            };
            if let Some(files) = &inputs.masks
                && files.read(&[row], masks, context)?[0].is_ok()
                && let Ok(mask) = image::probe(&masks[0].bytes)
            {
                found[0] = found[0].and(Evidence::of_mask(&mask, &info));
            }
            if let Some(boxes) = &inputs.boxes {
                found[1] = found[1].and(Evidence::of_boxes(&boxes.get(row), &info));
            }
        }
        Ok(found)
    };
    let found = parallel_map(batches.len(), context.threads(), context, ask)?;
    let [masks, boxes] = [0, 1].map(|part| {
        found.iter().fold(Evidence::Irrelevant, |all, one| all.and(one[part])).verdict()
    });
    Ok(Consensus { masks, boxes })
}
