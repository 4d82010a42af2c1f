//! Whether 255 is an object or "ignore", which no single mask can tell.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Result;
use crate::image::{self, Mask, MaskValue};
use crate::runtime::{Context, parallel_map};
use crate::source::{Files, ImageBuffer};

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
