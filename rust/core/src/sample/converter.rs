//! One input to one Example.

use super::annotations::Annotator;
use super::features::Sample;
use super::placement::place;
use super::{Converted, Encoding, Failure, Fit, Input, InputPart, Note, Recipe};
use crate::image::{self, Codec, Color, Decoder, ImageData, Info, JPEG, Orientation, PNG};
use crate::image::{Pixels, Portability, Reason, Target, Verdict};
use crate::transform::Plan;

/// Room for a record's small features, so that its pixels are allocated once.
const SMALL_FEATURES_LEN: usize = 1024;

/// One worker's reusable buffers.
pub struct Converter {
    recipe: Recipe,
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
    pub fn new(recipe: &Recipe) -> Self {
        let decoder = Decoder::default();
        Self { recipe: recipe.clone(), decoder, pixels: Vec::new(), encoded: Vec::new() }
    }

    /// Appends the input's Example to `record`, which a failure leaves as it was.
    pub fn convert(
        &mut self,
        input: Input<'_>,
        record: &mut Vec<u8>,
    ) -> Result<Converted, Failure> {
        let (start, mut prepared) = (record.len(), self.prepare(input)?);
        let stored = self.store(&mut prepared, record).inspect_err(|_| record.truncate(start));
        stored.map_err(blame(InputPart::Image))?;
        Ok(Converted { notes: prepared.notes, source_size: prepared.info.size(true) })
    }

    fn prepare<'a>(&self, input: Input<'a>) -> Result<Prepared<'a>, Failure> {
        let recipe = &self.recipe;
        // Only its name tells some camera raw files from a TIFF of their preview.
        if let ImageData::Encoded(file) = input.image
            && let Verdict::Unreadable(reason) = image::classify(input.path, file)
        {
            return Err(blame(InputPart::Image)(reason));
        }
        let info = input.image.probe().map_err(blame(InputPart::Image))?;
        let plan = place(info.size(recipe.orient), recipe);
        let size = plan.size().check().map_err(blame(InputPart::Image))?;
        let mut annotator = Annotator { recipe, image: info, plan: &plan, notes: Vec::new() };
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
        let &Recipe { layout, orient, color, .. } = &self.recipe;
        let shows_as_wanted = Codec::of(file).is_some_and(|codec| layout.accepts(codec))
            && (!orient || info.orientation == Orientation::UPRIGHT)
            && (color == Color::Rgb || info.channels < 3);
        match shows_as_wanted.then(|| self.decoder.check(file)).transpose()? {
            Some(Portability::AsItIs) => sample.write_encoded(layout, file, record),
            Some(Portability::Append(end)) => {
                sample.write_encoded(layout, &[file, end].concat(), record)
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
        draw(image::resized(&mut self.pixels, size.pixels() * channels)?)?;
        let mut padded = Vec::new();
        if let Some(pad) = plan.padding() {
            let content = Pixels { data: &self.pixels, size, color: recipe.color };
            pad.apply(content, image::resized(&mut padded, sample.raw_len())?);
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
        sample.write_encoded(recipe.layout, &self.encoded, record);
        Ok(())
    }
}

/// Writes a raw record, and returns the place for its pixels.
fn raw_record<'a>(sample: &Sample<'_>, record: &'a mut Vec<u8>) -> Result<&'a mut [u8], Reason> {
    image::reserve(record, sample.raw_len() + SMALL_FEATURES_LEN)?;
    let place = sample.write_raw(record);
    Ok(&mut record[place])
}

fn blame(part: InputPart) -> impl Fn(Reason) -> Failure {
    move |reason| Failure { part, reason }
}
