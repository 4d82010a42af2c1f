//! Checking a mask or boxes against their image, and finding which way they lie.

use super::Annotation;
use super::drawn_on::{Consensus, Evidence};
use crate::image::{self, Info, JPEG, Orientation, Reason, Size};
use crate::sample::{DrawnOn, Image, Note, Objects, Plane, SampleOptions, Value};

pub struct Aligner<'a> {
    pub options: &'a SampleOptions,
    pub consensus: Consensus,
    pub image: Info,
}

impl<'a> Aligner<'a> {
    pub fn mask(&self, file: &'a [u8]) -> Result<Plane<'a>, Reason> {
        let (info, mapping) = (image::probe(file)?, self.options.mask_mapping());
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
        let turn = info.orientation.then(drawn_on.turn(&self.image, self.options.orient));
        Ok(Plane::Ids { file, mapping, turn })
    }

    /// A further picture turns with its image, unless its own EXIF or its sides say how it lies.
    pub fn picture(&self, mut picture: Image<'a>) -> Result<Image<'a>, Reason> {
        let info = *picture.info()?;
        let is_wide = |size: Size| size.width.cmp(&size.height);
        let is_upright = info.orientation != Orientation::UPRIGHT
            || self.options.drawn_on.map_or_else(
                || is_wide(info.stored) != is_wide(self.image.stored),
                |drawn_on| drawn_on == DrawnOn::Upright,
            );
        let lies = if is_upright { DrawnOn::Upright } else { DrawnOn::Stored };
        picture.turn = info.orientation.then(lies.turn(&self.image, self.options.orient));
        Ok(picture)
    }

    /// The objects whose boxes can be used, in pixels. `notes` gets a line for each of the others.
    pub fn objects(
        &self,
        annotation: Annotation<'a>,
        notes: &mut Vec<Note>,
    ) -> Result<Objects<'a>, Reason> {
        let drawn_on = match Evidence::of_boxes(&annotation, &self.image) {
            Evidence::Neither => {
                let (stated, own) = (annotation.size.unwrap_or_default(), self.image_size());
                return Err(format!("the annotation is for an image of {stated} but {own}").into());
            }
            Evidence::Irrelevant => DrawnOn::Stored,
            evidence => self.decide(evidence, self.consensus.boxes)?,
        };
        let (frame, mut objects) = (drawn_on.size(&self.image), annotation.objects);
        objects.drawn_on = Some((frame, drawn_on.turn(&self.image, self.options.orient)));
        if annotation.is_in_fractions {
            let sides = [frame.width, frame.height].map(f64::from);
            let corners = objects.boxes.as_flattened_mut().iter_mut();
            corners.zip(sides.iter().cycle()).for_each(|(at, side)| *at *= side);
            for (_, value) in &mut objects.attributes {
                let Value::Points(keypoints) = value else { continue };
                for [x, y, _] in &mut keypoints.points {
                    (*x, *y) = (*x * sides[0], *y * sides[1]);
                }
            }
        } else if frame.width.min(frame.height) > 2 && look_normalised(&objects.boxes) {
            return Err("every box lies within the first pixel, so the corners look like \
                        fractions of the sides; give them in pixels"
                .into());
        }
        let check = |(index, &corners)| {
            let fault = fault_of(corners, frame);
            notes.extend(fault.map(|why| objects.remark(index, why)));
            fault.is_none().then_some(corners)
        };
        let usable = Vec::from_iter(objects.boxes.iter().enumerate().map(check));
        Ok(if usable.contains(&None) { objects.with_boxes(&usable) } else { objects })
    }

    /// Some tools state the stored size though they show the upright photograph, so the user's word
    /// counts before any evidence.
    fn decide(&self, evidence: Evidence, others: Option<DrawnOn>) -> Result<DrawnOn, Reason> {
        let others = others.filter(|_| evidence == Evidence::Either);
        self.options.drawn_on.or(evidence.verdict()).or(others).ok_or(Reason::Undecided)
    }

    fn image_size(&self) -> String {
        let (size, which) = match self.options.drawn_on {
            Some(DrawnOn::Upright) => (self.image.size(true), "upright "),
            Some(DrawnOn::Stored) => (self.image.stored, "stored "),
            None => (self.image.stored, ""),
        };
        format!("the size of its {which}image is {size} (height x width)")
    }
}

fn fault_of(corners @ [xmin, ymin, xmax, ymax]: [f64; 4], frame: Size) -> Option<&'static str> {
    // A record holds float32, in which a sliver may have no width.
    let [x, y, right, bottom] = frame.clip(corners).map(|at| at as f32);
    Some(if corners.iter().any(|corner| !corner.is_finite()) {
        "has a corner that is not a number"
    } else if xmin > xmax || ymin > ymax {
        "is inverted"
    } else if xmin == xmax || ymin == ymax {
        "is empty"
    } else if x == right || y == bottom {
        "lies outside the image"
    } else {
        return None;
    })
}

fn look_normalised(boxes: &[[f64; 4]]) -> bool {
    let corners = boxes.as_flattened();
    // Exporters round, so a fraction may end a little past an edge.
    corners.iter().all(|corner| (-0.1..=1.1).contains(corner))
        && corners.iter().any(|corner| corner.fract() != 0.0)
}
