//! Masks and boxes, carried from the frame they were drawn in to the record's.

use super::{Annotation, Fit, Layout, Note, Object, Recipe};
use crate::image::{self, Info, JPEG, Mask, Orientation, Reason, Region, Size};
use crate::transform::Plan;

/// A box in pixels of the stored image.
#[derive(Clone, Copy, Debug)]
pub struct PlacedBox<'a> {
    pub corners: [f32; 4],
    pub object: &'a Object,
}

/// Moves the annotations of one image.
pub struct Annotator<'a> {
    pub recipe: &'a Recipe,
    pub image: Info,
    pub plan: &'a Plan,
    pub notes: Vec<Note>,
}

impl Annotator<'_> {
    /// The mask as the PNG to store.
    pub fn mask(&mut self, file: &[u8]) -> Result<Vec<u8>, Reason> {
        let recipe = self.recipe;
        let mask = self.read_mask(file)?;
        let pads = recipe.fit == Fit::Pad;
        if pads && recipe.mask_fill == 255 && mask.ids.iter().all(|&id| id == 0 || id == 255) {
            self.notes.push(Note::BinaryMask);
        }
        let mut mask = self.plan.move_mask(mask)?;
        mask.wide = match recipe.layout {
            // It has one type for all masks, and would scale 8-bit ids up to 16 bits.
            Layout::Tfds => true,
            // Its reader takes only the high byte of 16 bits.
            Layout::Deeplab => mask.ids.iter().any(|&id| id > 255),
            _ => mask.wide || (pads && recipe.mask_fill > 255),
        };
        self.notes.extend(mask.wide.then_some(Note::WideMask));
        let mut png = Vec::new();
        mask.encode(&mut png)?;
        Ok(png)
    }

    /// The mask's ids, in the frame that the plan starts from.
    fn read_mask(&mut self, file: &[u8]) -> Result<Mask, Reason> {
        let info = image::probe(file)?;
        let mapping = self.recipe.mask_values.as_deref().unwrap_or(&[]);
        if (JPEG.sniff)(file) && mapping.is_empty() {
            return Err("the mask is a JPEG, whose compression invents class ids along edges; \
                        use a PNG, or map every value with mask_values"
                .into());
        }
        let size = info.size(true);
        // A mask with an orientation of its own says how it lies.
        let turn = if info.orientation == Orientation::UPRIGHT {
            self.turn_from(size)
        } else {
            (size == self.image.size(true)).then(|| self.turn_from_upright())
        };
        let turn = turn.ok_or_else(|| format!("the mask is {size} but {}", self.image_size()))?;
        Ok(Mask::decode_mapped(file, mapping)?.turn(info.orientation).turn(turn))
    }

    pub fn boxes<'a>(&mut self, annotation: &'a Annotation) -> Result<Vec<PlacedBox<'a>>, Reason> {
        let frame = annotation.size.unwrap_or(self.image.stored);
        let turn = self.turn_from(frame).ok_or_else(|| {
            format!("the annotation is for an image of {frame} but {}", self.image_size())
        })?;
        if frame.width.min(frame.height) > 2 && look_normalised(&annotation.objects) {
            return Err("every box lies within the first pixel, so the corners look like \
                        fractions of the sides; give them in pixels"
                .into());
        }
        let (mut boxes, mut clipped) = (Vec::new(), 0);
        for object in &annotation.objects {
            match self.place(object.corners, frame, turn) {
                Ok(corners) => {
                    clipped += usize::from(clip(object.corners, frame) != object.corners);
                    boxes.push(PlacedBox { corners, object });
                }
                Err(fault) => {
                    let Object { name, corners, .. } = object;
                    self.notes
                        .push(Note::DroppedBox(format!("the box {name:?} {corners:?} {fault}")));
                }
            }
        }
        self.notes.extend((clipped > 0).then_some(Note::ClippedBoxes(clipped)));
        Ok(boxes)
    }

    fn place(
        &self,
        corners: [f64; 4],
        frame: Size,
        turn: Orientation,
    ) -> Result<[f32; 4], &'static str> {
        let [xmin, ymin, xmax, ymax] = corners;
        if corners.iter().any(|corner| !corner.is_finite()) {
            return Err("has a corner that is not a number");
        } else if xmin > xmax || ymin > ymax {
            return Err("is inverted");
        } else if xmin == xmax || ymin == ymax {
            return Err("is empty");
        }
        let [x, y, right, bottom] = clip(corners, frame);
        if x == right || y == bottom {
            return Err("lies outside the image");
        }
        let area = Region { x, y, width: right - x, height: bottom - y };
        let Region { x, y, width, height } = turn.region(area, frame);
        self.plan.move_box([x, y, x + width, y + height]).ok_or("lies outside the crop")
    }

    /// How to turn what was drawn on an image of `size`. It is taken to be drawn on the stored pixels,
    /// unless only the upright photograph has that size.
    fn turn_from(&mut self, size: Size) -> Option<Orientation> {
        if size == self.image.stored {
            return Some(if self.recipe.orient {
                self.image.orientation
            } else {
                Orientation::UPRIGHT
            });
        }
        if size != self.image.size(true) {
            return None;
        }
        if !self.notes.contains(&Note::UprightAnnotation) {
            self.notes.push(Note::UprightAnnotation);
        }
        Some(self.turn_from_upright())
    }

    fn turn_from_upright(&self) -> Orientation {
        if self.recipe.orient { Orientation::UPRIGHT } else { self.image.orientation.inverse() }
    }

    fn image_size(&self) -> String {
        format!("the size of its image is {} (height x width)", self.image.stored)
    }
}

fn look_normalised(objects: &[Object]) -> bool {
    let corners = || objects.iter().flat_map(|object| object.corners);
    // Exporters round, so a fraction may end a little past an edge.
    corners().all(|corner| (-0.1..=1.1).contains(&corner))
        && corners().any(|corner| corner.fract() != 0.0)
}

fn clip([xmin, ymin, xmax, ymax]: [f64; 4], frame: Size) -> [f64; 4] {
    let Region { width, height, .. } = frame.region();
    [
        xmin.clamp(0.0, width),
        ymin.clamp(0.0, height),
        xmax.clamp(0.0, width),
        ymax.clamp(0.0, height),
    ]
}
