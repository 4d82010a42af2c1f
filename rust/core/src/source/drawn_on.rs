//! Whether a mask or a box was drawn before or after EXIF turned its photograph.

use serde::{Deserialize, Serialize};

use super::{Annotation, ImageBuffer, Table};
use crate::Result;
use crate::image::{self, Info, Orientation, Size};
use crate::runtime::{Context, parallel_map};
use crate::sample::DrawnOn;

impl DrawnOn {
    pub fn size(self, image: &Info) -> Size {
        image.size(self == Self::Upright)
    }

    /// What turns these pixels into the record's, which are upright if `orient` is set.
    pub fn turn(self, image: &Info, orient: bool) -> Orientation {
        match (self, orient) {
            (Self::Stored, true) => image.orientation,
            (Self::Upright, false) => image.orientation.inverse(),
            _ => Orientation::UPRIGHT,
        }
    }
}

/// What one image's mask or boxes show about the pixels that they were drawn on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// Nothing hangs on it: the photograph is not turned, or there is no box.
    Irrelevant,
    Only(DrawnOn),
    /// Both fit, as they do after a half turn.
    Either,
    /// The stated size fits one, and the boxes fit only the other.
    Contradictory,
    /// The size is that of neither.
    Neither,
}

impl Evidence {
    pub fn of_mask(mask: &Info, image: &Info) -> Self {
        // A mask with an orientation of its own says how it lies, and nothing about the others.
        match mask.orientation {
            Orientation::UPRIGHT => Self::of_size(mask.stored, image),
            _ if mask.size(true) == image.size(true) => Self::Irrelevant,
            _ => Self::Neither,
        }
    }

    pub fn of_boxes(annotation: &Annotation<'_>, image: &Info) -> Self {
        let by_size = annotation.size.map_or(Self::Either, |size| Self::of_size(size, image));
        if by_size == Self::Neither {
            return by_size;
        } else if image.orientation == Orientation::UPRIGHT || annotation.objects.boxes.is_empty() {
            return Self::Irrelevant;
        } else if annotation.is_in_fractions {
            // YOLO's tools show the upright photograph.
            return Self::Only(DrawnOn::Upright);
        }
        let by_boxes = Self::of_fit(image, |size| {
            // Annotators often pass an edge by a pixel or two.
            let [right, bottom] = [size.width, size.height].map(|side| f64::from(side) + 2.0);
            annotation.objects.boxes.iter().all(|it| it[2] <= right && it[3] <= bottom)
        });
        match (by_size, by_boxes) {
            (Self::Only(one), Self::Only(other)) if one != other => Self::Contradictory,
            (Self::Either, Self::Only(_)) => by_boxes,
            _ => by_size,
        }
    }

    fn of_size(size: Size, image: &Info) -> Self {
        match Self::of_fit(image, |frame| frame == size) {
            Self::Either if image.orientation == Orientation::UPRIGHT => Self::Irrelevant,
            evidence => evidence,
        }
    }

    fn of_fit(image: &Info, fits: impl Fn(Size) -> bool) -> Self {
        match (fits(image.stored), fits(image.size(true))) {
            (true, true) => Self::Either,
            (true, false) => Self::Only(DrawnOn::Stored),
            (false, true) => Self::Only(DrawnOn::Upright),
            (false, false) => Self::Neither,
        }
    }

    /// What the images of two groups show together.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Only(one), Self::Only(other)) if one != other => Self::Contradictory,
            (Self::Contradictory, _) | (_, Self::Contradictory) => Self::Contradictory,
            (Self::Only(_), _) => self,
            _ => other,
        }
    }

    pub fn verdict(self) -> Option<DrawnOn> {
        if let Self::Only(drawn_on) = self { Some(drawn_on) } else { None }
    }
}

/// What all the images of a source agree on, for those that cannot tell by themselves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consensus {
    pub masks: Option<DrawnOn>,
    pub boxes: Option<DrawnOn>,
}

impl Consensus {
    /// Reads every image, and the masks of those that EXIF turns. A bad file is passed over.
    pub fn of(table: &Table, context: &Context) -> Result<Self> {
        let rows = Vec::from_iter(0..table.len());
        let batches = Vec::from_iter(rows.chunks(table.images.source.access().files_at_once()));
        let ask = |(images, masks): &mut (Vec<ImageBuffer>, Vec<ImageBuffer>), batch: usize| {
            let mut found = [Evidence::Irrelevant; 2];
            let outcomes = table.images.read(batches[batch], images, context)?;
            for ((&row, file), outcome) in batches[batch].iter().zip(&*images).zip(outcomes) {
                let info = outcome.and_then(|()| file.image().probe()).ok();
                let Some(info) = info.filter(|it| it.orientation != Orientation::UPRIGHT) else {
                    continue;
                };
                if let Some(files) = table.masks()
                    && files.read(&[row], masks, context)?[0].is_ok()
                    && let Ok(mask) = image::probe(&masks[0].bytes)
                {
                    found[0] = found[0].and(Evidence::of_mask(&mask, &info));
                }
                if let Some(boxes) = table.boxes() {
                    found[1] = found[1].and(Evidence::of_boxes(&boxes.get(row), &info));
                }
            }
            Ok(found)
        };
        let found = parallel_map(batches.len(), context.threads(), context, ask)?;
        let [masks, boxes] = [0, 1].map(|part| {
            found.iter().fold(Evidence::Irrelevant, |all, one| all.and(one[part])).verdict()
        });
        Ok(Self { masks, boxes })
    }
}
