//! One sample to one record: the plan that fits it, applied, and then its layout.

use std::slice;

use super::fit::plan_for;
use super::objects::stored_masks;
use super::options::{Encoding, Fit, WriteOptions};
use super::storing::{Stored, Storer};
use crate::image::{self, ImageData, Mask, Omitted, Reason, Size};
use crate::layout::Layout;
use crate::record::MAX_RECORD_LEN;
use crate::runtime::Context;
use crate::sample::coordinates::would_stay_behind;
use crate::sample::names::{BOX_MASKS, BOXES, IMAGE, IMAGE_ID, Name, SOURCE_ID};
use crate::sample::{
    Failure, Field, Image, Note, Objects, Plane, Sample, SampleOptions, Schema, Value,
};
use crate::transform::{Drawing, Moved, Plan};

/// Room for a record's small features, so that its pixels are allocated once.
const SMALL_FEATURES_LEN: usize = 1024;
const FIRST_FRAME: &str = "it has several frames, of which only the first was written";

/// One worker's reusable buffers.
pub struct Converter<'a> {
    options: &'a WriteOptions,
    schema: &'a Schema,
    stores_source_id: bool,
    storer: Storer,
}

impl<'a> Converter<'a> {
    /// `options` come from [`WriteOptions::resolve`].
    pub fn new(options: &'a WriteOptions, schema: &'a Schema) -> Self {
        let stores_source_id = options.layout.stores(SOURCE_ID);
        Self { options, schema, stores_source_id, storer: Storer::default() }
    }

    /// Appends the Example to `record`, and returns what the report should know. No other record of
    /// the dataset has this `number`, nor has it as its annotation's id.
    ///
    /// A large image waits for memory. Cancelling that wait is a failure too, so check `context`
    /// after one.
    pub fn convert(
        &mut self,
        sample: &Sample<'_>,
        number: u64,
        record: &mut Vec<u8>,
        context: &Context,
    ) -> Result<Vec<Note>, Failure> {
        let (mut notes, blame) = (sample.notes.clone(), Failure::of(IMAGE));
        let image = sample.image().ok_or_else(|| blame("there is no image".into()))?;
        let info = image.info().map_err(&blame)?;
        let boxes = Vec::from_iter(sample.objects().into_iter().flat_map(Plan::boxes_of));
        let plan = plan_for(image.turn.size(info.stored), self.options).with_boxes(&boxes);
        // The background is a colour of 8 bits, which means nothing to other samples.
        let plan = if image.format.uint8_color().is_some() { plan } else { plan.moves_only() };
        let size = plan.size().check().map_err(&blame)?;
        let further = self.plan_further(sample, &plan)?;
        refuse_unmoved(sample, &plan)?;
        // A mask has its image's size, and is done with before the image is decoded.
        let shaped = sample.objects().filter(|_| self.schema.has(BOX_MASKS));
        let has_mask = sample.mask_file().is_some() || shaped.is_some();
        let for_mask = if has_mask { 10 * info.stored.pixels() + 8 * size.pixels() } else { 0 };
        let mut needed = for_mask.max(self.memory(image, &plan).map_err(&blame)?);
        for (name, picture, plan) in &further {
            let own = self.memory(picture, plan).map_err(Failure::of(name))?;
            needed = needed.saturating_add(own + picture.format.bytes(plan.size()));
        }
        let _reservation = context.reserve(needed).map_err(|it| blame(it.to_string().into()))?;

        let shapes = shaped.map(|objects| stored_masks(objects, &plan, self.options.layout));
        let shapes = shapes.transpose().map_err(Failure::of(BOXES))?;
        let (mut fields, mut masks, mut drawing) = (Vec::with_capacity(8), Vec::new(), None);
        for &(name, ref field) in &sample.fields {
            let blame = Failure::of(name.text());
            match Plan::apply(slice::from_ref(&plan), field).map_err(&blame)? {
                Moved::Pixels(pixels) if name == Name::Own(IMAGE) => drawing = Some(pixels),
                Moved::Pixels(_) => {}
                Moved::Masks(mut views) => {
                    masks.push((
                        name,
                        self.encode_mask(views.remove(0), &mut notes).map_err(blame)?,
                    ));
                }
                Moved::Objects(mut views) => {
                    let mut objects = views.remove(0);
                    if let Some(shapes) = &shapes {
                        let shapes = shapes.iter().map(Vec::as_slice).collect();
                        objects.set(BOX_MASKS, Value::Strings(shapes));
                    }
                    fields.push((name, Field::Objects(objects)));
                }
                Moved::Value(value) => fields.push((name, Field::Value(value.clone()))),
            }
        }
        fields.extend(masks.iter().map(|(name, png)| (*name, Field::Plane(Plane::stored(png)))));
        sample.objects().into_iter().for_each(|objects| note_losses(objects, &plan, &mut notes));
        // Model Garden and EfficientDet parse this text as a number.
        let id = self.stores_source_id.then(|| {
            let own = sample.text(IMAGE_ID).and_then(|id| str::from_utf8(id).ok()?.parse().ok());
            let own = own.or(sample.integer(IMAGE_ID).and_then(|id| id.try_into().ok()));
            own.unwrap_or(number).to_string()
        });
        fields.extend(
            id.iter().map(|id| (Name::Own(SOURCE_ID), Field::Value(Value::Text(id.as_bytes())))),
        );

        let mut contents = Vec::with_capacity(further.len());
        for (name, picture, plan) in &further {
            contents.push(self.further_content(picture, plan).map_err(Failure::of(name))?);
        }
        for ((name, picture, plan), (is_raw, data)) in further.iter().zip(&contents) {
            let stored = match is_raw {
                true => Image::raw(data, plan.size(), picture.format).map_err(Failure::of(name))?,
                false => Image::of_format(ImageData::Encoded(data), picture.format),
            };
            fields.push((Name::Own(name), Field::Image(stored)));
        }

        let drawing = drawing.expect("the image is among the fields");
        let stored = self.store(Sample::new(fields), image, &drawing, size, &mut notes, record);
        self.storer.release_large_buffers();
        stored.map_err(blame)?;
        let SampleOptions { color, dtype, .. } = &self.options.sample;
        notes.extend(
            (color.is_none() || dtype.is_some()).then_some(Note::Channels(image.format.channels)),
        );
        notes.extend((info.omitted == Omitted::Frames).then(|| Note::Remark(FIRST_FRAME.into())));
        Ok(notes)
    }

    /// Each further picture with its name, and the `plan` of the image at its own scale.
    fn plan_further<'s>(
        &self,
        sample: &'s Sample<'s>,
        plan: &Plan,
    ) -> Result<Vec<(&'s str, &'s Image<'s>, Plan)>, Failure> {
        let planned = |(name, picture): (&'s str, &'s Image<'s>)| {
            let own =
                picture.size().and_then(|size| plan.for_size(size)).map_err(Failure::of(name))?;
            let has_color = picture.options.is_some_and(|it| it.color.is_some());
            let has_background = has_color && picture.format.uint8_color().is_some();
            Ok((name, picture, if has_background { own } else { own.moves_only() }))
        };
        sample.pictures().map(planned).collect()
    }

    /// Whether a further picture is stored raw, and its bytes.
    fn further_content(
        &mut self,
        picture: &Image<'_>,
        plan: &Plan,
    ) -> Result<(bool, Vec<u8>), Reason> {
        let field = Field::Image(picture.clone());
        let Moved::Pixels(drawing) = Plan::apply(slice::from_ref(plan), &field)? else {
            unreachable!("it is an image")
        };
        // A picture with bands of its own may hold labels or measurements, which a JPEG would blur.
        let has_color = picture.options.is_some_and(|it| it.color.is_some());
        let encoding = match self.options.encoding() {
            Encoding::Jpeg if !has_color => Encoding::Png,
            encoding => encoding,
        };
        match self.storer.prepare(picture, &drawing, plan.size(), encoding, self.options)? {
            Stored::File(file) | Stored::Reencoded(file) => Ok((false, image::joined(&[file])?)),
            Stored::Raw => {
                let mut pixels = image::zeroed(picture.format.bytes(plan.size()))?;
                self.storer.draw(&drawing, &mut pixels).map(|()| (true, pixels))
            }
        }
    }

    /// An encoder holds its input, its output and a buffer between them.
    fn memory(&self, image: &Image<'_>, plan: &Plan) -> Result<usize, Reason> {
        let copies = match self.options.encoding() {
            Encoding::Raw if self.options.fit != Fit::Pad => 1,
            Encoding::Keep if matches!(image.data, ImageData::Encoded(_)) => 2,
            _ => 3,
        };
        let drawing = match image.needs_bands() {
            true => Plan::memory_to_apply(slice::from_ref(plan), &Field::Image(image.clone()))?,
            false => image.info()?.memory_to_decode(),
        };
        Ok(drawing.saturating_add(copies * image.format.bytes(plan.size())))
    }

    /// The mask as the PNG to store.
    fn encode_mask(&self, mut mask: Mask, notes: &mut Vec<Note>) -> Result<Vec<u8>, Reason> {
        let &WriteOptions { layout, fit, mask_fill, .. } = self.options;
        notes.extend(mask.is_binary().then_some(Note::BinaryMask));
        mask.wide = match layout {
            // TFDS has one type for all masks, and would scale 8-bit ids up to 16 bits.
            Layout::Tfds => true,
            // DeepLab's reader takes only the high byte of 16 bits.
            Layout::Deeplab => mask.ids.iter().any(|&id| id > 255),
            _ => mask.wide || (fit == Fit::Pad && mask_fill > 255),
        };
        notes.extend(mask.wide.then_some(Note::WideMask));
        let mut png = Vec::new();
        mask.encode(&mut png).map(|()| png)
    }

    /// Writes the record of `others` and the image. Raw pixels are drawn straight into it.
    fn store(
        &mut self,
        others: Sample<'_>,
        image: &Image<'_>,
        drawing: &Drawing<'_, '_>,
        size: Size,
        notes: &mut Vec<Note>,
        record: &mut Vec<u8>,
    ) -> Result<(), Reason> {
        let (options, schema) = (self.options, self.schema);
        let write = |data: ImageData<'_>, len: usize, record: &mut Vec<u8>| {
            let mut sample: Sample<'_> = others;
            make_room(&sample, len, record)?;
            sample
                .fields
                .push((Name::Own(IMAGE), Field::Image(Image::of_format(data, image.format))));
            Ok::<_, Reason>(options.layout.write(&sample, size, schema, record))
        };
        let stored = self.storer.prepare(image, drawing, size, options.encoding(), options)?;
        notes.extend(matches!(stored, Stored::Reencoded(_)).then_some(Note::Reencoded));
        if let Stored::File(file) | Stored::Reencoded(file) = stored {
            return write(ImageData::Encoded(file), file.len(), record).map(drop);
        }
        let blank =
            ImageData::Decoded { data: &[], size, channels: image.format.channels as usize };
        let place = write(blank, image.format.bytes(size), record)?;
        self.storer.draw(drawing, &mut record[place])
    }
}

/// Notes the boxes that `plan` crops away, and counts the others that reached past the image's edge.
fn note_losses(objects: &Objects<'_>, plan: &Plan, notes: &mut Vec<Note>) {
    let mut clipped = 0;
    for (index, (&corners, moved)) in objects.boxes.iter().zip(plan.boxes()).enumerate() {
        match (moved, objects.drawn_on) {
            (None, _) => notes.push(objects.remark(index, "lies outside the crop")),
            (_, Some((frame, _))) => clipped += usize::from(frame.clip(corners) != corners),
            _ => {}
        }
    }
    notes.extend((clipped > 0).then_some(Note::ClippedBoxes(clipped)));
}

fn refuse_unmoved(sample: &Sample<'_>, plan: &Plan) -> Result<(), Failure> {
    let stays = |&(key, feature): &(&str, _)| {
        plan.moves() && would_stay_behind(&[key], feature, plan.reframes())
    };
    let Some((key, _)) = sample.extra().find(stays) else { return Ok(()) };
    let why = format!(
        "size moves its pixels, and the extra feature {key:?} would not move with them; give it as \
         boxes, leave it out, or rename it if it is to stay in the source's pixels"
    );
    Err(Failure::of(IMAGE)(why.into()))
}

/// Makes room for a record whose image takes `image_len` bytes, unless that is past the limit.
fn make_room(sample: &Sample<'_>, image_len: usize, record: &mut Vec<u8>) -> Result<(), Reason> {
    let extra_len: usize = sample.extra().map(|(_, feature)| feature.message().len()).sum();
    let shapes = sample.objects().map_or(&[][..], |objects| objects.strings(BOX_MASKS));
    let masks_len: usize = shapes.iter().copied().chain(sample.mask_file()).map(<[u8]>::len).sum();
    let further_len: usize = sample.pictures().map(|(_, it)| it.data.bytes().len()).sum();
    let len = image_len + further_len + masks_len + extra_len;
    if len as u64 > MAX_RECORD_LEN {
        let why = format!("its record of {len} bytes is over the limit of 2 GiB");
        return Err(Reason::TooLarge(why));
    }
    image::reserve(record, len + SMALL_FEATURES_LEN)
}
