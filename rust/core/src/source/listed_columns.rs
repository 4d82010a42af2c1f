//! What takes a pass over the samples of a table: its columns, and the depth of its masks.

use super::{ListedSamples, ReadBuffers, SampleSource, Wanted};
use crate::dataset::columns::{Page, SOURCE_SIZE};
use crate::image::Mask;
use crate::layout::is_returned;
use crate::os::InMessage;
use crate::proto::Scalar;
use crate::runtime::{Context, parallel_map};
use crate::sample::names::{IMAGE, LABEL, Name, PATH};
use crate::sample::{Field, Sample, Value};
use crate::{Error, Result};

/// The rows of one task, which may have to read a file for each.
const PAGE_ROWS: u64 = 256;
/// So many masks are asked whether they have 16 bits.
const PROBED_MASKS: usize = 64;

impl ListedSamples {
    /// The columns that need no file to be read.
    pub fn column_names(&self) -> Vec<String> {
        let extra = self.table.schema().extra.into_keys();
        [PATH, LABEL].map(String::from).into_iter().chain(extra).collect()
    }

    /// One value of each sample. A sample that cannot be read has none.
    pub fn column(&self, name: &str, context: &Context) -> Result<Vec<Page>> {
        let is_extra = self.table.extra().any(|(key, _)| key == name);
        let side = SOURCE_SIZE.iter().position(|&own| own == name).filter(|_| !is_extra);
        let wanted = Wanted::named([side.map_or(name, |_| IMAGE)]);
        let read_page = |buffers: &mut ReadBuffers, number: usize| {
            let (start, mut page) = (number as u64 * PAGE_ROWS, Page::default());
            let rows = Vec::from_iter(start..self.len().min(start + PAGE_ROWS));
            self.read(&rows, &wanted, buffers, context, &mut |at, sample| {
                let value = match (sample, side) {
                    (Err(_), _) => None,
                    (Ok(sample), Some(side)) => source_side(&sample, side),
                    (Ok(sample), None) => {
                        scalar(&sample, name).ok_or_else(|| self.refuse(rows[at], name))?
                    }
                };
                page.push(value);
                context.check()
            })?;
            Ok(page)
        };
        parallel_map(self.len().div_ceil(PAGE_ROWS) as usize, context.threads(), context, read_page)
    }

    fn refuse(&self, row: u64, name: &str) -> Error {
        Error::Mismatch(format!(
            "{}: record {row}: feature {name:?} is not one number or text, as a column holds for \
             each record; read it with Dataset.column",
            self.table.images.location(row as usize).in_message()
        ))
    }

    /// Whether any of a few masks, spread over the table, has 16 bits.
    pub fn has_wide_masks(&self, context: &Context) -> Result<bool> {
        let Some(masks) = self.table.masks() else { return Ok(false) };
        let step = masks.len().div_ceil(PROBED_MASKS).max(1);
        let (rows, mut files) = (Vec::from_iter((0..masks.len()).step_by(step)), Vec::new());
        for rows in rows.chunks(masks.source.access().files_at_once()) {
            for (read, file) in masks.read(rows, &mut files, context)?.into_iter().zip(&files) {
                context.check()?;
                let mask = read
                    .and_then(|()| Mask::decode_mapped(&file.bytes, self.options.mask_mapping()));
                if mask.is_ok_and(|mask| mask.wide) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

fn source_side(sample: &Sample<'_>, side: usize) -> Option<Scalar<'static>> {
    let size = sample.image()?.info().ok()?.size(true);
    Some(Scalar::Int64([size.height, size.width][side].into()))
}

/// The inner `None` is for a sample that lacks the value, and the outer for one that is no scalar.
fn scalar<'a>(sample: &Sample<'a>, name: &str) -> Option<Option<Scalar<'a>>> {
    let is_own = is_returned(name) && !sample.has_extra(name);
    let is_meant = |own: Name<'_>| own == Name::Extra(name) || own == Name::Own(name) && is_own;
    match sample.values().find(|(own, _)| is_meant(*own)).map(|(_, value)| value) {
        None => sample.get(name).is_none_or(|it| matches!(it, Field::Value(_))).then_some(None),
        Some(Value::Int(integer)) => Some(Some(Scalar::Int64(*integer))),
        Some(Value::Text(text)) => Some(Some(Scalar::Bytes(text))),
        Some(Value::Stored(feature)) => match feature.first_value().ok()? {
            (Some(Scalar::Bytes(bytes)), _) if str::from_utf8(bytes).is_err() => None,
            (value, count) => (count < 2).then_some(value),
        },
        Some(_) => None,
    }
}
