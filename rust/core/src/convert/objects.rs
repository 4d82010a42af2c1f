//! The masks of a sample's objects, in the form that its layout stores.

use crate::image::{Mask, Reason, zeroed};
use crate::layout::Layout;
use crate::sample::Objects;
use crate::transform::Plan;

/// A packed shape or a PNG file for each of the objects that `plan` keeps.
pub fn stored_masks(
    objects: &Objects<'_>,
    plan: &Plan,
    layout: Layout,
) -> Result<Vec<Vec<u8>>, Reason> {
    let (masks, size) = (plan.masks_of(objects), plan.size());
    if !layout.draws_shapes() {
        return (0..masks.count()).map(|index| masks.packed(index)).collect();
    }
    let mut plane = zeroed(size.pixels())?;
    let file = |index| {
        plane.fill(0);
        masks.draw(index, &mut plane)?;
        let mut png = Vec::new();
        Mask::encode_binary(&plane, size, &mut png).map(|()| png)
    };
    (0..masks.count()).map(file).collect()
}
