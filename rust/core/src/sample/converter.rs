//! Sources to Example payloads.

use super::annotations::Annotator;
use super::features::Sample;
use super::placement::Placement;
use super::{Encoding, Failure, Fit, Note, Part, Recipe, Source};
use crate::image::{self, Color, Decoder, Format, Info, Job, Orientation, Portability};
use crate::image::{Reason, Verdict};

/// Room for a record's small features, so that its pixels are allocated once.
const SMALL_FEATURES_LEN: usize = 1024;

/// One worker's reusable buffers.
pub struct Converter {
    recipe: Recipe,
    decoder: Decoder,
    /// For each source of a group, pixels that are yet to be padded or encoded.
    pixels: Vec<Vec<u8>>,
    encoded: Vec<u8>,
}

/// A source on its way to a record.
struct Task<'a> {
    sample: Sample<'a>,
    info: Info,
    placement: Placement,
    /// `Keep` until it turns out that the file cannot be kept.
    encoding: Encoding,
    notes: Vec<Note>,
}

type Slot<'a> = Result<Task<'a>, Failure>;

impl Task<'_> {
    fn decodes_into_record(&self) -> bool {
        self.encoding == Encoding::Raw && !self.placement.is_padded()
    }

    /// Lossless where the file was.
    fn reencode(&mut self, recipe: &Recipe) {
        let is_lossy = self.info.format == Format::Jpeg || !recipe.layout.accepts(Format::Png);
        self.encoding = if is_lossy { Encoding::Jpeg } else { Encoding::Png };
        self.notes.push(Note::Reencoded);
    }
}

impl Converter {
    /// `recipe` comes from [`Recipe::resolve`].
    pub fn new(recipe: &Recipe) -> Self {
        let decoder = Decoder::default();
        Self { recipe: recipe.clone(), decoder, pixels: Vec::new(), encoded: Vec::new() }
    }

    /// Appends each source's Example to its buffer. A source that fails leaves its buffer as it was.
    pub fn convert_group(
        &mut self,
        sources: &[Source<'_>],
        records: &mut [Vec<u8>],
    ) -> Vec<Result<Vec<Note>, Failure>> {
        let starts: Vec<_> = records.iter().map(Vec::len).collect();
        let mut slots: Vec<_> = sources.iter().map(|&source| self.prepare(source)).collect();
        self.keep_files(&mut slots, records);
        self.decode(&mut slots, records);
        let finish = |(index, (slot, record)): (usize, (Slot<'_>, &mut Vec<u8>))| {
            slot.and_then(|task| {
                self.store_pixels(&task, index, record).map_err(blame(Part::Image))?;
                Ok(task.notes)
            })
            .inspect_err(|_| record.truncate(starts[index]))
        };
        slots.into_iter().zip(records).enumerate().map(finish).collect()
    }

    /// Settles all that the image's headers allow: geometry, mask and boxes.
    fn prepare<'a>(&self, source: Source<'a>) -> Slot<'a> {
        let recipe = &self.recipe;
        // Only its name tells some camera raw files from a TIFF of their preview.
        if let Verdict::Unreadable(reason) = image::classify(source.path, source.bytes) {
            return Err(blame(Part::Image)(reason));
        }
        let info = image::probe(source.bytes).map_err(blame(Part::Image))?;
        let placement = Placement::of(info.size(recipe.orient), recipe);
        let size = placement.canvas.check().map_err(blame(Part::Image))?;
        let mut annotator = Annotator { recipe, image: info, placement, notes: Vec::new() };
        let mask = source.mask.map(|file| annotator.mask(file)).transpose();
        let boxes = source.annotation.map(|annotation| annotator.boxes(annotation)).transpose();
        let sample = Sample {
            source,
            size,
            color: recipe.color,
            mask: mask.map_err(blame(Part::Mask))?,
            boxes: boxes.map_err(blame(Part::Boxes))?,
        };
        let (encoding, notes) = (recipe.encoding(), annotator.notes);
        let mut task = Task { sample, info, placement, encoding, notes };
        if encoding == Encoding::Keep && !self.shows_as_wanted(&info) {
            task.reencode(recipe);
        }
        Ok(task)
    }

    /// Whether plainly decoding the file gives the pixels that the recipe asks for.
    fn shows_as_wanted(&self, info: &Info) -> bool {
        let is_gray = info.channels < 3;
        self.recipe.layout.accepts(info.format)
            && (!self.recipe.orient || info.orientation == Orientation::UPRIGHT)
            && (self.recipe.color == Color::Rgb || is_gray)
    }

    /// Writes the records of the files that can be stored as they are.
    fn keep_files(&mut self, slots: &mut [Slot<'_>], records: &mut [Vec<u8>]) {
        let files: Vec<_> = slots.iter().filter_map(file_to_keep).collect();
        let kept = slots.iter_mut().zip(records).filter(|(slot, _)| file_to_keep(slot).is_some());
        for ((slot, record), verdict) in kept.zip(self.decoder.check_group(&files)) {
            let Ok(task) = slot else { continue };
            let (layout, file) = (self.recipe.layout, task.sample.source.bytes);
            match verdict {
                Ok(Portability::AsItIs) => task.sample.write_encoded(layout, file, record),
                Ok(Portability::Append(end)) => {
                    task.sample.write_encoded(layout, &[file, end].concat(), record);
                }
                Ok(Portability::Reencode) => task.reencode(&self.recipe),
                Err(reason) => *slot = Err(blame(Part::Image)(reason)),
            }
        }
    }

    /// Decodes all the other images together, straight into their records where they can.
    fn decode(&mut self, slots: &mut [Slot<'_>], records: &mut [Vec<u8>]) {
        self.pixels.resize_with(self.pixels.len().max(slots.len()), Vec::new);
        let (mut jobs, mut owners) = (Vec::new(), Vec::new());
        for ((slot, record), pixels) in slots.iter_mut().zip(records).zip(&mut self.pixels) {
            let Ok(task) = slot else { continue };
            if task.encoding == Encoding::Keep {
                continue;
            }
            match output(task, record, pixels) {
                Ok(out) => {
                    let Placement { region, target, .. } = task.placement;
                    jobs.push(Job {
                        bytes: task.sample.source.bytes,
                        region: (self.recipe.fit == Fit::Crop).then_some(region),
                        bounds: None,
                        width: target.width,
                        height: target.height,
                        out,
                    });
                    owners.push(slot);
                }
                Err(reason) => *slot = Err(blame(Part::Image)(reason)),
            }
        }
        let results = self.decoder.decode_group(&mut jobs, &self.recipe.decode_options());
        for (slot, result) in owners.into_iter().zip(results) {
            if let Err(reason) = result {
                *slot = Err(blame(Part::Image)(reason));
            }
        }
    }

    /// Pads and encodes the pixels that are not in their record yet, and writes it.
    fn store_pixels(
        &mut self,
        task: &Task<'_>,
        index: usize,
        record: &mut Vec<u8>,
    ) -> Result<(), Reason> {
        if task.encoding == Encoding::Keep || task.decodes_into_record() {
            return Ok(());
        }
        let (recipe, sample) = (&self.recipe, &task.sample);
        let channels = recipe.color.channels();
        let padded = task.placement.is_padded().then(|| {
            let fill = &mut [0; 3][..channels];
            image::convert_color(&recipe.background, Color::Rgb, fill, recipe.color);
            task.placement.pad(&self.pixels[index], fill)
        });
        let pixels = padded.as_ref().unwrap_or(&self.pixels[index]);
        self.encoded.clear();
        match task.encoding {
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

fn file_to_keep<'a>(slot: &Slot<'a>) -> Option<&'a [u8]> {
    let task = slot.as_ref().ok().filter(|task| task.encoding == Encoding::Keep)?;
    Some(task.sample.source.bytes)
}

/// Where a task's pixels are decoded to.
fn output<'a>(
    task: &Task<'_>,
    record: &'a mut Vec<u8>,
    pixels: &'a mut Vec<u8>,
) -> Result<&'a mut [u8], Reason> {
    if task.decodes_into_record() {
        return raw_record(&task.sample, record);
    }
    let len = task.placement.content().pixels() * task.sample.color.channels();
    image::resized(pixels, len)
}

/// Writes a raw record, and lends the place of its pixels.
fn raw_record<'a>(sample: &Sample<'_>, record: &'a mut Vec<u8>) -> Result<&'a mut [u8], Reason> {
    image::reserve(record, sample.raw_len() + SMALL_FEATURES_LEN)?;
    let place = sample.write_raw(record);
    Ok(&mut record[place])
}

fn blame(part: Part) -> impl Fn(Reason) -> Failure {
    move |reason| Failure { part, reason }
}
