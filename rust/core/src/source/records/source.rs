//! Reading the images, the masks or the further pictures of a dataset's records.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::samples::visit_record;
use crate::Result;
use crate::dataset::{RecordSet, Scratch};
use crate::image::{Color, ImageData, Picture, Reason, Size, bgr_to_rgb};
use crate::runtime::Context;
use crate::sample::names::MASK;
use crate::sample::{Failure, Field, Image, Sample};
use crate::source::image_source::{Access, File, ImageBuffer, ImageSource, Outcomes};
use crate::source::spool::Spool;
use crate::source::{SampleSource, Wanted};

/// The offset and length in the spool of each record, by its number.
pub type Copies = (Arc<Spool>, HashMap<u64, (u64, usize)>);

/// A file's key is the number of its record.
pub struct RecordSource {
    pub set: Arc<RecordSet>,
    /// Compressed files are slow to read out of order, so their records were copied while listed.
    pub copies: Option<Arc<Copies>>,
    /// The name of the field that it reads.
    pub field: String,
}

impl ImageSource for RecordSource {
    fn access(&self) -> Access {
        if self.set.profile().high_latency && self.copies.is_none() {
            Access::Batched
        } else {
            Access::Random
        }
    }

    fn read(
        &self,
        files: &[File<'_>],
        into: &mut [ImageBuffer],
        context: &Context,
    ) -> Result<Outcomes> {
        let mut outcomes = vec![Ok(()); files.len()];
        let mut visit = |at: usize, record: &[u8]| {
            outcomes[at] = visit_record(record, &Wanted::Everything, self.set.author(), |sample| {
                self.extract(&sample.map_err(|why| Failure::from(why).reason)?, &mut into[at])
            });
            Ok(())
        };
        let indices: Vec<_> = files.iter().map(|file| file.key).collect();
        if let Some((spool, places)) = self.copies.as_deref() {
            for (at, index) in indices.iter().enumerate() {
                let (offset, len) = places[index];
                let mut record = vec![0; len];
                spool.read_at(offset, &mut record)?;
                visit(at, &record)?;
            }
        } else {
            self.set.read_batch(&indices, &mut Scratch::default(), context, visit)?;
        }
        Ok(outcomes)
    }

    /// A file in BGR order is read as pixels.
    fn knows_sizes(&self) -> bool {
        false
    }

    fn identity(&self) -> Vec<u8> {
        self.set.id().to_string().into()
    }

    fn location(&self, _: &Path, file: File<'_>) -> PathBuf {
        let shard = self.set.locate(file.key, Context::unwatched()).map(|found| found.path);
        let path = file.path.to_native();
        shard.unwrap_or(Path::new("")).join(path.strip_prefix("/").unwrap_or(&path))
    }
}

impl RecordSource {
    fn extract(&self, sample: &Sample<'_>, content: &mut ImageBuffer) -> Result<(), Reason> {
        let image = match sample.get(&self.field) {
            Some(Field::Image(image)) => image,
            _ if self.field == MASK => image_of(sample)?,
            _ => {
                return Err(format!("it has no {:?}, though other records have", self.field).into());
            }
        };
        let (bytes, shape) = (&mut content.bytes, &mut content.shape);
        let is_bgr = image.format.color == Some(Color::Bgr);
        let shape_of =
            |size: Size, channels: usize| Some([size.height, size.width, channels as u32]);
        bytes.clear();
        *shape = None;
        match image.data {
            _ if self.field == MASK => {
                bytes.extend_from_slice(sample.mask_file().unwrap_or_default())
            }
            _ if image.needs_bands() => *bytes = image.to_file(false)?.into_owned(),
            ImageData::Decoded { data, size, channels } => {
                bytes.extend_from_slice(data);
                *shape = shape_of(size, channels);
            }
            ImageData::Encoded(file) if is_bgr => {
                let Picture { data, size, channels } = Picture::decode(file)?;
                (*bytes, *shape) = (data, shape_of(size, channels));
            }
            ImageData::Encoded(file) => bytes.extend_from_slice(file),
        }
        if let (true, Some([_, _, channels])) = (is_bgr, *shape) {
            bgr_to_rgb(bytes, channels as usize);
        }
        Ok(())
    }
}

pub fn image_of<'s, 'a>(sample: &'s Sample<'a>) -> Result<&'s Image<'a>, Reason> {
    sample.image().ok_or_else(|| {
        "the record has no image under a known key; name it when opening the dataset, as in \
         features={\"image\": fastrec.features.Image(key=...)}"
            .into()
    })
}
