//! Masks and boxes, carried from the frame they were drawn in to the record's.

use super::boxes::PlacedBox;
use super::drawn_on::{Consensus, Evidence};
use super::{Annotation, DrawnOn, Fit, Layout, Note, Object, Recipe};
use crate::image::{self, Info, JPEG, Mask, Orientation, Reason, Region, Size};
use crate::transform::Plan;

/// Moves the annotations of one image.
pub struct Annotator<'a> {
    pub recipe: &'a Recipe,
    pub consensus: Consensus,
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
        let mut mask = self.plan.move_mask(mask)?;
        self.notes.extend(mask.is_binary().then_some(Note::BinaryMask));
        mask.wide = match recipe.layout {
            // TFDS has one type for all masks, and would scale 8-bit ids up to 16 bits.
            Layout::Tfds => true,
            // DeepLab's reader takes only the high byte of 16 bits.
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
        info.omitted.refuse_loss()?;
        let (size, evidence) = (info.size(true), Evidence::of_mask(&info, &self.image));
        let drawn_on = match evidence {
            Evidence::Irrelevant | Evidence::Neither => DrawnOn::Upright,
            _ => self.decide(evidence, self.consensus.masks)?,
        };
        if size != drawn_on.size(&self.image) {
            return Err(format!("the mask is {size} but {}", self.image_size()).into());
        }
        let turn = drawn_on.turn(&self.image, self.recipe.orient);
        Mask::decode_mapped(file, mapping)?.turn(info.orientation)?.turn(turn)
    }

    pub fn boxes<'a>(&mut self, annotation: &'a Annotation) -> Result<Vec<PlacedBox<'a>>, Reason> {
        let drawn_on = match Evidence::of_boxes(annotation, &self.image) {
            Evidence::Neither => {
                let (stated, own) = (annotation.size.unwrap_or_default(), self.image_size());
                return Err(format!("the annotation is for an image of {stated} but {own}").into());
            }
            Evidence::Irrelevant => DrawnOn::Stored,
            evidence => self.decide(evidence, self.consensus.boxes)?,
        };
        let (frame, turn) =
            (drawn_on.size(&self.image), drawn_on.turn(&self.image, self.recipe.orient));
        let is_in_pixels = !annotation.is_in_fractions;
        if is_in_pixels && frame.width.min(frame.height) > 2 && look_normalised(&annotation.objects)
        {
            return Err("every box lies within the first pixel, so the corners look like \
                        fractions of the sides; give them in pixels"
                .into());
        }
        let (mut boxes, mut clipped) = (Vec::new(), 0);
        let scale =
            [frame.width, frame.height].map(|side| if is_in_pixels { 1.0 } else { side.into() });
        for (index, object) in annotation.objects.iter().enumerate() {
            let drawn = std::array::from_fn(|at| object.corners[at] * scale[at % 2]);
            match self.place(drawn, frame, turn) {
                Ok(corners) => {
                    let inside = clip(drawn, frame);
                    clipped += usize::from(inside != drawn);
                    let area = area_of(corners);
                    let ratio = f64::from(area / area_of(inside.map(|corner| corner as f32)));
                    let area = object
                        .area
                        .filter(|_| ratio.is_finite())
                        .map_or(area, |own| (own * ratio) as f32);
                    boxes.push(PlacedBox { corners, object, index, area });
                }
                Err(fault) => self.warn(format!("the box {:?} {drawn:?} {fault}", object.name)),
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

    /// Some tools state the stored size though they show the upright photograph, so the user's word
    /// counts before any evidence.
    fn decide(&self, evidence: Evidence, others: Option<DrawnOn>) -> Result<DrawnOn, Reason> {
        let others = others.filter(|_| evidence == Evidence::Either);
        self.recipe.drawn_on.or(evidence.verdict()).or(others).ok_or(Reason::Undecided)
    }

    fn warn(&mut self, text: String) {
        self.notes.push(Note::Remark(text));
    }

    fn image_size(&self) -> String {
        let (size, which) = match self.recipe.drawn_on {
            Some(DrawnOn::Upright) => (self.image.size(true), "upright "),
            Some(DrawnOn::Stored) => (self.image.stored, "stored "),
            None => (self.image.stored, ""),
        };
        format!("the size of its {which}image is {size} (height x width)")
    }
}

fn area_of([xmin, ymin, xmax, ymax]: [f32; 4]) -> f32 {
    (xmax - xmin) * (ymax - ymin)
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
