//! One input to one Example.

use super::annotations::Annotator;
use super::features::Sample;
use super::placement::place;
use super::{Consensus, Converted, Encoding, Failure, Fit, Input, InputPart, Layout, Note, Recipe};
use crate::image::{self, Codec, Color, Decoder, ImageData, Info, JPEG, Orientation, PNG};
use crate::image::{Omitted, Pixels, Portability, Reason, Size, Target};
use crate::record::MAX_RECORD_LEN;
use crate::runtime::{Context, release_if_large};
use crate::transform::Plan;

/// Room for a record's small features, so that its pixels are allocated once.
const SMALL_FEATURES_LEN: usize = 1024;
const NEARLY_BLACK: &str = "it would come out nearly black, as 12 bits in a 16-bit file do; say \
    which stored samples become 0 and 255 with value_range=(low, high)";
const FIRST_FRAME: &str = "it has several frames, of which only the first was written";

/// One worker's reusable buffers.
pub struct Converter {
    recipe: Recipe,
    consensus: Consensus,
    decoder: Decoder,
    /// Pixels that are yet to be padded or encoded.
    pixels: Vec<u8>,
    encoded: Vec<u8>,
}

/// An input whose geometry, mask and boxes are settled, but whose image is not decoded yet.
struct Prepared<'a> {
    sample: Sample<'a>,
    info: Info,
    plan: Plan,
    notes: Vec<Note>,
}

impl Converter {
    /// `recipe` comes from [`Recipe::resolve`].
    pub fn new(recipe: &Recipe, consensus: Consensus) -> Self {
        let decoder = Decoder::default();
        Self { recipe: recipe.clone(), consensus, decoder, pixels: Vec::new(), encoded: Vec::new() }
    }

    /// Appends the input's Example to `record`, which a failure leaves as it was. A large image
    /// waits for memory. Cancelling that wait is a failure too, so check `context` after one.
    pub fn convert(
        &mut self,
        input: Input<'_>,
        record: &mut Vec<u8>,
        context: &Context,
    ) -> Result<Converted, Failure> {
        let info = match input.image {
            ImageData::Encoded(file) => image::probe_named(input.path, file),
            pixels @ ImageData::Decoded { .. } => pixels.probe(),
        };
        let info = info.map_err(blame(InputPart::Image))?;
        info.omitted.refuse_loss().map_err(blame(InputPart::Image))?;
        let plan = place(info.size(self.recipe.orient), &self.recipe);
        let size = plan.size().check().map_err(blame(InputPart::Image))?;
        let reservation = context.reserve(self.memory_needed(&input, &info, size));
        let _reservation =
            reservation.map_err(|error| blame(InputPart::Image)(error.to_string().into()))?;

        let (start, mut prepared) = (record.len(), self.prepare(input, info, plan)?);
        let mut stored = self.store(&mut prepared, record);
        if stored.is_ok() && self.decoder.was_nearly_black() {
            stored = Err(NEARLY_BLACK.into());
        }
        release_if_large(&mut self.pixels);
        release_if_large(&mut self.encoded);
        stored.inspect_err(|_| record.truncate(start)).map_err(blame(InputPart::Image))?;
        let mut notes = prepared.notes;
        notes.extend((info.omitted == Omitted::Frames).then(|| Note::Remark(FIRST_FRAME.into())));
        Ok(Converted { notes, source_size: info.size(true) })
    }

    /// An estimate of the most bytes that converting an input to `size` takes at once.
    fn memory_needed(&self, input: &Input<'_>, info: &Info, size: Size) -> usize {
        let raw_len = size.pixels() * self.recipe.color.channels();
        // An encoder holds its input, its output and a buffer between them.
        let output = match self.recipe.encoding() {
            Encoding::Raw if self.recipe.fit != Fit::Pad => raw_len,
            Encoding::Keep if matches!(input.image, ImageData::Encoded(_)) => 2 * raw_len,
            _ => 3 * raw_len,
        };
        // A mask has its image's size, and is done with before the image is decoded.
        let mask = input.mask.map_or(0, |_| 10 * info.stored.pixels() + 8 * size.pixels());
        mask.max(info.memory_to_decode() + output)
    }

    fn prepare<'a>(
        &self,
        input: Input<'a>,
        info: Info,
        plan: Plan,
    ) -> Result<Prepared<'a>, Failure> {
        let (recipe, consensus, size) = (&self.recipe, self.consensus, plan.size());
        let mut annotator =
            Annotator { recipe, consensus, image: info, plan: &plan, notes: Vec::new() };
        let mask = input.mask.map(|file| annotator.mask(file)).transpose();
        let boxes = input.annotation.map(|annotation| annotator.boxes(annotation)).transpose();
        let sample = Sample {
            input,
            size,
            color: recipe.color,
            mask: mask.map_err(blame(InputPart::Mask))?,
            boxes: boxes.map_err(blame(InputPart::Boxes))?,
        };
        Ok(Prepared { sample, info, notes: annotator.notes, plan })
    }

    fn store(&mut self, prepared: &mut Prepared<'_>, record: &mut Vec<u8>) -> Result<(), Reason> {
        if self.recipe.encoding() != Encoding::Keep {
            return self.store_pixels(prepared, self.recipe.encoding(), record);
        }
        let mut is_lossy = !self.recipe.layout.accepts(PNG);
        if let ImageData::Encoded(file) = prepared.sample.input.image {
            if self.keep_file(file, prepared, record)? {
                return Ok(());
            }
            prepared.notes.push(Note::Reencoded);
            is_lossy |= (JPEG.sniff)(file);
        }
        self.store_pixels(prepared, if is_lossy { Encoding::Jpeg } else { Encoding::Png }, record)
    }

    /// Writes a record of the file's own bytes, if plainly decoding them gives the wanted pixels.
    fn keep_file(
        &mut self,
        file: &[u8],
        Prepared { sample, info, .. }: &Prepared<'_>,
        record: &mut Vec<u8>,
    ) -> Result<bool, Reason> {
        let &Recipe { layout, orient, color, value_range, .. } = &self.recipe;
        let shows_as_wanted = Codec::of(file).is_some_and(|codec| layout.accepts(codec))
            && value_range.is_none()
            && (!orient || info.orientation == Orientation::UPRIGHT)
            && (color == Color::Rgb || info.channels < 3);
        match shows_as_wanted.then(|| self.decoder.check(file, info)).transpose()? {
            Some(Portability::AsItIs) => encoded_record(sample, layout, file, record)?,
            Some(Portability::Append(end)) => {
                encoded_record(sample, layout, &image::joined(&[file, end])?, record)?
            }
            Some(Portability::Reencode) | None => return Ok(false),
        }
        Ok(true)
    }

    /// Decodes, pads and encodes. Raw pixels without padding are decoded straight into the record.
    fn store_pixels(
        &mut self,
        Prepared { sample, info, plan, .. }: &Prepared<'_>,
        encoding: Encoding,
        record: &mut Vec<u8>,
    ) -> Result<(), Reason> {
        let recipe = &self.recipe;
        let ((region, size), channels) = (plan.first_stretch(), recipe.color.channels());
        let mut draw = |out| {
            let region = (recipe.fit == Fit::Crop).then_some(region);
            let target = Target { region, bounds: None, size, out };
            self.decoder.draw(sample.input.image, info, target, &recipe.decode_options())
        };
        if encoding == Encoding::Raw && plan.padding().is_none() {
            return draw(raw_record(sample, record)?);
        }
        draw(image::try_set_len(&mut self.pixels, size.pixels() * channels)?)?;
        let mut padded = Vec::new();
        if let Some(pad) = plan.padding() {
            let content = Pixels { data: &self.pixels, size, color: recipe.color };
            pad.apply(content, image::try_set_len(&mut padded, sample.raw_len())?);
        }
        let pixels = if padded.is_empty() { &self.pixels } else { &padded };
        self.encoded.clear();
        match encoding {
            Encoding::Jpeg => {
                image::encode_jpeg(pixels, sample.size, recipe.quality, &mut self.encoded)?
            }
            Encoding::Png => image::encode_png(pixels, sample.size, channels, &mut self.encoded)?,
            Encoding::Raw | Encoding::Keep => {
                raw_record(sample, record)?.copy_from_slice(pixels);
                return Ok(());
            }
        }
        encoded_record(sample, recipe.layout, &self.encoded, record)
    }
}

/// Makes room for a record whose image takes `image_len` bytes, unless that is past the limit.
fn make_room(sample: &Sample<'_>, image_len: usize, record: &mut Vec<u8>) -> Result<(), Reason> {
    let extra_len: usize = sample.input.extra.iter().map(|(_, message)| message.len()).sum();
    let len = image_len + sample.mask.as_ref().map_or(0, Vec::len) + extra_len;
    if len as u64 > MAX_RECORD_LEN {
        return Err(Reason::TooLarge(format!(
            "its record of {len} bytes is over the limit of 2 GiB"
        )));
    }
    image::reserve(record, len + SMALL_FEATURES_LEN)
}

fn encoded_record(
    sample: &Sample<'_>,
    layout: Layout,
    file: &[u8],
    record: &mut Vec<u8>,
) -> Result<(), Reason> {
    make_room(sample, file.len(), record)?;
    sample.write_encoded(layout, file, record);
    Ok(())
}

/// Writes a raw record, and returns the place for its pixels.
fn raw_record<'a>(sample: &Sample<'_>, record: &'a mut Vec<u8>) -> Result<&'a mut [u8], Reason> {
    make_room(sample, sample.raw_len(), record)?;
    let place = sample.write_raw(record);
    Ok(&mut record[place])
}

fn blame(part: InputPart) -> impl Fn(Reason) -> Failure {
    move |reason| Failure { part, reason }
}
