//! Questions that no single image can answer, put to all the images of a conversion.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Result;
use crate::image::{self, Mask, MaskValue, Orientation};
use crate::runtime::{Context, parallel_map};
use crate::sample::{Consensus, Evidence};
use crate::source::{Files, ImageBuffer, Inputs};

/// Whether every mask holds only 0 and 255. Reading ends at the first that has another id.
pub fn masks_are_binary(
    masks: &Files,
    mapping: &[(MaskValue, u16)],
    context: &Context,
) -> Result<bool> {
    let rows = Vec::from_iter(0..masks.len());
    let batches = Vec::from_iter(rows.chunks(masks.source.access().files_at_once()));
    let has_other_id = AtomicBool::new(false);
    let look = |files: &mut Vec<ImageBuffer>, batch: usize| {
        if has_other_id.load(Relaxed) {
            return Ok(());
        }
        let outcomes = masks.read(batches[batch], files, context)?;
        for (file, outcome) in files.iter().zip(outcomes) {
            let Ok(info) = outcome.and_then(|()| image::probe(&file.bytes)) else { continue };
            let _reservation = context.reserve(10 * info.stored.pixels())?;
            if Mask::decode_mapped(&file.bytes, mapping).is_ok_and(|mask| !mask.is_binary()) {
                has_other_id.store(true, Relaxed);
            }
        }
        Ok(())
    };
    parallel_map(batches.len(), context.threads(), context, look)?;
    Ok(!has_other_id.into_inner())
}

/// Reads every image, and the masks of those that EXIF turns. A bad file is passed over.
pub fn consensus(inputs: &Inputs, context: &Context) -> Result<Consensus> {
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
