//! Filling in images, and the masks and boxes that move with them.

use std::ops::Range;

use super::edit::Edit;
use super::fault::{Fault, Outcome};
use super::fill::{Filler, Place, ambiguous};
use super::images::{Task, edit_mask, mask_form};
use super::pixels::Finish;
use super::spec::Part;
use super::stack::Slot;
use super::value::{Array, Dtype, Form, Value};
use crate::Result;
use crate::image::{Color, Mask, Pixels, Size, probe};
use crate::proto::Example;
use crate::runtime::Context;
use crate::runtime::trace::{Stage, span};
use crate::sample::{Boxes, StoredImage, View};

/// As many images as the JPEG decoder gains from seeing at once.
const GROUP_LEN: usize = 12;

static AS_DECODED: Finish = Finish::NONE;

/// An encoded image that has its slot and waits to be decoded.
pub(super) struct Pending<'a> {
    place: Place,
    file: Range<usize>,
    edit: Edit,
    color: Color,
    slot: Slot<'a>,
}

impl<'a> Filler<'a> {
    /// That part of the record's layout, or else the feature called `name`.
    pub fn part(
        &mut self,
        place: Place,
        part: Part,
        name: &str,
        view: Option<&View<'_>>,
        example: &Example<'_>,
    ) -> Outcome<Value> {
        let Some(view) = view else { return self.undeclared(name, example) };
        let size = || view.image.size().map_err(Fault::Image);
        let text = |bytes: &[u8]| Ok(Value::Text(bytes.to_vec()));
        let labelled = |boxes: &&Boxes| boxes.labels.len() == boxes.corners.len();
        let value = match part {
            Part::Image => Some(self.stored_image(place, view.image)),
            Part::Label => view.label.map(|label| Ok(Value::Int(label))),
            Part::Path => view.path.map(text),
            Part::ClassName => view.class_name.map(text),
            Part::Mask => view.mask.map(|file| self.mask(place, file, Some(size()?))),
            Part::Boxes => {
                view.boxes.as_ref().map(|boxes| corners(boxes, &self.edit(place, size()?)?))
            }
            Part::BoxLabels => (view.boxes.as_ref().filter(labelled))
                .map(|boxes| box_labels(boxes, &self.edit(place, size()?)?)),
            Part::IsBgr => Some(Ok(Value::Int((view.image.color() == Color::Bgr).into()))),
        };
        let shadows =
            || view.others.iter().any(|(key, _)| *key == name) || example.get_list(name).is_some();
        match value {
            None => self.undeclared(name, example),
            Some(_) if shadows() => {
                Err(ambiguous("a part of the image layout and another feature"))
            }
            Some(value) => value,
        }
    }

    fn stored_image(&mut self, place: Place, image: StoredImage<'_>) -> Outcome<Value> {
        match image {
            StoredImage::Raw(pixels) => self.pixels(place, pixels),
            StoredImage::Encoded { bytes, color: Color::Gray } => {
                self.encoded_image(place, bytes, Color::Gray)
            }
            // Decoding as RGB keeps the channels in their stored order.
            StoredImage::Encoded { bytes, .. } => self.encoded_image(place, bytes, Color::Rgb),
        }
    }

    /// `data` has the `form` of height, width and 1 or 3 channels.
    pub fn raw_image(&mut self, place: Place, form: &Form, data: &[u8]) -> Outcome<Value> {
        let size = Size::new(form.shape[1] as u32, form.shape[0] as u32);
        let color = if form.shape[2] == 1 { Color::Gray } else { Color::Rgb };
        self.pixels(place, Pixels { data, size, color })
    }

    fn pixels(&mut self, place: Place, pixels: Pixels<'_>) -> Outcome<Value> {
        let (edit, mut slot) = self.prepare(place, pixels.size, pixels.color)?;
        let finish = self.finish();
        if edit.changes_nothing() && finish.changes_nothing() {
            slot.fill(pixels.data);
        } else {
            self.tools.studio.edit_raw(pixels, &edit, finish, slot.bytes())?;
        }
        Ok(slot.into_value())
    }

    pub fn encoded_image(&mut self, place: Place, file: &[u8], color: Color) -> Outcome<Value> {
        let size = probe(file).map_err(Fault::Image)?.stored;
        let (edit, mut slot) = self.prepare(place, size, color)?;
        if place.is_step {
            let (finish, task) = (self.finish(), Task { file, edit: &edit, out: slot.bytes() });
            self.tools.studio.decode(&mut [task], color, finish).map_err(|(_, fault)| fault)?;
            return Ok(slot.into_value());
        }
        let start = self.tools.files.len();
        self.tools.files.extend_from_slice(file);
        self.pending.push(Pending { place, file: start..start + file.len(), edit, color, slot });
        Ok(Value::Absent)
    }

    pub fn decode_pending(&mut self, context: &Context) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let _span = span(Stage::LoadDecode);
        let (assembly, finish) = (self.assembly, self.finish());
        let way = |image: &Pending<'_>| (image.color, image.edit.first.resampling);
        // An image that happens to need no resizing would otherwise cut its group in two.
        self.pending.sort_by_key(|image| (image.place.field, image.edit.first.resizes()));
        for alike in self.pending.chunk_by_mut(|a, b| way(a) == way(b)) {
            let group_len = alike.len().div_ceil(alike.len().div_ceil(GROUP_LEN));
            for group in alike.chunks_mut(group_len) {
                context.check()?;
                let color = group[0].color;
                let tasks = group.iter_mut().map(|Pending { file, edit, slot, .. }| Task {
                    file: &self.tools.files[file.clone()],
                    edit,
                    out: slot.bytes(),
                });
                let decoded =
                    self.tools.studio.decode(&mut tasks.collect::<Vec<_>>(), color, finish);
                decoded.map_err(|(at, fault)| {
                    let Place { field, row, .. } = group[at].place;
                    assembly
                        .blame(row, fault.in_feature(&assembly.reader.schema.fields[field].name))
                })?;
            }
        }
        for Pending { place, slot, .. } in self.pending.drain(..) {
            self.cells.set(place.field, place.row, slot.into_value());
        }
        Ok(())
    }

    /// `image_size` is that of the image that the mask belongs to, if that is known.
    pub fn mask(&mut self, place: Place, file: &[u8], image_size: Option<Size>) -> Outcome<Value> {
        let mut mask = Mask::decode(file).map_err(Fault::Image)?;
        mask.wide |= self.assembly.reader.schema.wide_masks;
        let edit = self.edit(place, mask.size)?;
        self.tools.mask_sizes.push(mask.size);
        self.tools.image_sizes.extend(image_size);
        let mut slot = self.slot(place, &mask_form(edit.size(), mask.wide))?;
        edit_mask(&mask, &edit, slot.bytes());
        Ok(slot.into_value())
    }

    /// Random edits depend on the size, so a mask of another size would get another crop.
    pub fn check_mask_sizes(&self) -> Outcome {
        let (images, masks) = (&self.tools.image_sizes, &self.tools.mask_sizes);
        let stray = masks.iter().find(|size| !images.contains(size));
        match (&self.assembly.request.editor, stray, images.first()) {
            (Some(_), Some(mask), Some(image)) => Err(Fault::Mismatch(format!(
                "the mask is {mask} but the image is {image}, so they cannot be transformed together"
            ))),
            _ => Ok(()),
        }
    }

    fn prepare(&mut self, place: Place, size: Size, color: Color) -> Outcome<(Edit, Slot<'a>)> {
        self.tools.image_sizes.push(size);
        let edit = self.edit(place, size)?;
        self.finish().check(color.channels()).map_err(Fault::Mismatch)?;
        let slot = self.slot(place, &self.finish().form(edit.size(), color.channels()))?;
        Ok((edit, slot))
    }

    /// The same for every feature of one record that has this size.
    fn edit(&self, place: Place, size: Size) -> Outcome<Edit> {
        let request = &self.assembly.request;
        match &request.editor {
            Some(editor) => {
                editor.edit(size, request.position + place.row as u64).map_err(Fault::Mismatch)
            }
            None => Ok(Edit::new(size)),
        }
    }

    fn finish(&self) -> &'a Finish {
        self.assembly.request.editor.as_ref().map_or(&AS_DECODED, |editor| editor.finish())
    }
}

fn corners(boxes: &Boxes, edit: &Edit) -> Outcome<Value> {
    let moved: Vec<[f32; 4]> = boxes.corners.iter().filter_map(|&at| edit.move_box(at)).collect();
    let form = Form::new(Dtype::Float32, &[moved.len(), 4]);
    Ok(Value::Array(Array::of(form, moved.as_flattened().iter().map(|at| at.to_le_bytes()))?))
}

fn box_labels(boxes: &Boxes, edit: &Edit) -> Outcome<Value> {
    let kept =
        boxes.corners.iter().zip(&boxes.labels).filter(|(at, _)| edit.move_box(**at).is_some());
    let labels: Vec<[u8; 8]> = kept.map(|(_, label)| label.to_le_bytes()).collect();
    Ok(Value::Array(Array::of(Form::new(Dtype::Int64, &[labels.len()]), labels)?))
}
