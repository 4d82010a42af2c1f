//! Pairing the inputs of an append with the records that the dataset has of them.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_128;

use super::contents::{digest_each, is_position};
use super::provenance::{self, Content, Origin, Stamp, content_of};
use crate::Result;
use crate::image::Reason;
use crate::runtime::Context;
use crate::source::{Files, ImageBuffer, Table};

const CHANGED: &str = "has changed since it was added";
/// So many files are read although their sizes and dates are the known ones.
const SAMPLES: usize = 8;

/// The records of a dataset, sorted by the hash of their path and then by their image's content.
pub struct Known(Vec<(u128, Origin)>);

#[derive(Default)]
pub struct Pairing {
    /// The rows that the dataset lacks, in order.
    pub new: Vec<usize>,
    /// Files whose path the dataset has for something else, each with the difference.
    pub changed: Vec<(PathBuf, String)>,
}

impl Known {
    /// `visit_all` calls its argument with the path and origin of each record.
    pub fn new(
        visit_all: impl FnOnce(&mut dyn FnMut(&[u8], Origin)) -> Result<()>,
    ) -> Result<Self> {
        let mut records = Vec::new();
        visit_all(&mut |path, origin| records.push((xxh3_128(path), origin)))?;
        records.sort_unstable_by_key(key);
        Ok(Self(records))
    }

    /// `classes` are the dataset's, unless its labels are positions, which an append does not repeat.
    pub fn pair(
        &self,
        inputs: &Table,
        classes: Option<&[String]>,
        context: &Context,
    ) -> Result<Pairing> {
        let (mut pairing, mut same) = self.pair_images(inputs, context)?;
        // Any of the records of one image may be the row's, if a sequence has repeated it.
        let repeated = || {
            let groups = self.0.chunk_by(|a, b| key(a) == key(b));
            groups.filter(|group| group.len() > 1).flatten()
        };
        let known_label = |it: &(u128, Origin)| label_of(it.1.label, classes.unwrap_or_default());
        let labels: HashSet<_> = repeated().map(|it| (key(it), known_label(it))).collect();
        let details: HashSet<_> = repeated().map(|it| (key(it), it.1.details)).collect();
        let masks: HashSet<_> = repeated().map(|it| (key(it), it.1.mask.content())).collect();
        same.retain(|&(row, at)| {
            let (record, label) = (&self.0[at], label_of(inputs.labels[row], &inputs.classes));
            let has_label = classes.is_none()
                || [known_label(record), Err(record.1.label)].contains(&label)
                || labels.contains(&(key(record), label));
            let own = provenance::details(inputs, row);
            let what = match own == record.1.details || details.contains(&(key(record), own)) {
                _ if !has_label => "another label",
                false => "other boxes or extra values",
                true => return true,
            };
            let why = format!("has {what} than when it was added");
            pairing.changed.push((inputs.images.location(row), why));
            false
        });
        if let Some(files) = inputs.masks() {
            let expected =
                Vec::from_iter(same.iter().map(|&(row, at)| (row, Some(self.0[at].1.mask))));
            for (&(row, at), content) in same.iter().zip(contents(files, &expected, context)?) {
                let record = &self.0[at];
                match content {
                    Ok(it)
                        if it == record.1.mask.content() || masks.contains(&(key(record), it)) => {}
                    other => pairing.changed.push((files.location(row), why_changed(other))),
                }
            }
        }
        Ok(pairing)
    }

    /// Also returns each row whose image is known, with the first record of that path and content.
    fn pair_images(
        &self,
        Table { images, traits, .. }: &Table,
        context: &Context,
    ) -> Result<(Pairing, Vec<(usize, usize)>)> {
        let of_path = |row| {
            let path = xxh3_128(images.get(row).path.0);
            self.equal_range(0..self.0.len(), |record| record.0.cmp(&path))
        };
        let (mut pairing, mut named) = (Pairing::default(), Vec::new());
        for row in 0..images.len() {
            context.check()?;
            match &self.0[of_path(row)] {
                [] => pairing.new.push(row),
                records @ [first, ..] => {
                    let is_one_image = key(first) == key(&records[records.len() - 1]);
                    named.push((row, is_one_image.then_some(first.1.image)));
                }
            }
        }
        // How many rows have been paired off, at the first record of each content and of each path.
        let (mut by_content, mut by_path) = (vec![0u32; self.0.len()], vec![0u32; self.0.len()]);
        let take = |taken: &mut [u32], records: &Range<usize>| {
            taken[records.start] += 1;
            taken[records.start] as usize <= records.len()
        };
        let (mut same, mut others) = (Vec::new(), Vec::new());
        for (&(row, _), content) in named.iter().zip(contents(images, &named, context)?) {
            context.check()?;
            let records = of_path(row);
            let twins = content.as_ref().map_or(0..0, |content| {
                self.equal_range(records.clone(), |record| record.1.image.content().cmp(content))
            });
            if twins.is_empty() && !traits.names_repeat && !is_position(images, row) {
                others.push((row, content));
            } else if !twins.is_empty() && take(&mut by_content, &twins) {
                take(&mut by_path, &records);
                same.push((row, twins.start));
            } else {
                pairing.new.push(row);
            }
        }
        // A path is new once more if the inputs account for every record that has it.
        for (row, content) in others {
            match take(&mut by_path, &of_path(row)) {
                true => pairing.changed.push((images.location(row), why_changed(content))),
                false => pairing.new.push(row),
            }
        }
        pairing.new.sort_unstable();
        Ok((pairing, same))
    }

    fn equal_range(
        &self,
        within: Range<usize>,
        compare: impl Fn(&(u128, Origin)) -> std::cmp::Ordering,
    ) -> Range<usize> {
        let (start, records) = (within.start, &self.0[within]);
        start + records.partition_point(|it| compare(it).is_lt())
            ..start + records.partition_point(|it| compare(it).is_le())
    }
}

fn key((path, origin): &(u128, Origin)) -> (u128, Content) {
    (*path, origin.image.content())
}

/// A class goes by its name, because ids may move.
fn label_of(label: i64, classes: &[String]) -> Result<&str, i64> {
    usize::try_from(label).ok().and_then(|id| classes.get(id)).map(String::as_str).ok_or(label)
}

fn why_changed(content: Result<Content, Reason>) -> String {
    content.err().unwrap_or_else(|| CHANGED.into()).into()
}

/// The content of each row. A file with the size and date of its stamp is taken to be the same, if
/// that holds for a few of them: some archives and builds give all files one date.
fn contents(
    files: &Files,
    rows: &[(usize, Option<Stamp>)],
    context: &Context,
) -> Result<Vec<Result<Content, Reason>>> {
    let read = |rows: Vec<usize>| {
        digest_each(files, &rows, context, |it: &ImageBuffer| content_of(&it.bytes))
    };
    let presumed = |&(row, stamp): &(usize, Option<Stamp>)| {
        let (file, stamp) = (files.get(row), stamp?);
        let has_size = file.size == stamp.size || !files.source.knows_sizes();
        (has_size && file.modified == stamp.modified).then(|| (row, stamp.content()))
    };
    let step = rows.iter().filter_map(presumed).count().div_ceil(SAMPLES).max(1);
    let (samples, expected): (_, Vec<_>) =
        rows.iter().filter_map(presumed).step_by(step).map(|(row, it)| (row, Ok(it))).unzip();
    let dates_tell = read(samples)? == expected;
    let presumed = |row| presumed(row).filter(|_| dates_tell).map(|(_, content)| Ok(content));
    let unknown = rows.iter().filter(|it| presumed(it).is_none()).map(|&(row, _)| row);
    let mut found = read(unknown.collect())?.into_iter();
    Ok(rows.iter().filter_map(|row| presumed(row).or_else(|| found.next())).collect())
}
