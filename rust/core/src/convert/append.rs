//! Telling the inputs that a dataset lacks from those that it holds.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use super::plan::Options;
use super::provenance::{self, Origin, Stamp};
use super::summary::{Labels, Summary};
use crate::os::InMessage;
use crate::publish::Destination;
use crate::publish::Manifest;
use crate::runtime::{Context, parallel_map};
use crate::source::{Files, ImageBuffer, Inputs};
use crate::{Error, Result};

const READ_TOGETHER: usize = 32;
const CHANGED: &str = "has changed since it was added; the dataset keeps the earlier version";

pub struct Difference {
    pub new: Inputs,
    /// Files that are in the dataset in another state, each with a reason.
    pub changed: Vec<(PathBuf, String)>,
    pub summary: Summary,
}

/// One record of the dataset, sorted by the hash of its path.
struct Known {
    path: u128,
    origin: Origin,
}

/// A file of the size that the dataset knows, but of another date: only its content can tell.
struct Suspect {
    row: usize,
    stamp: Stamp,
}

pub fn compare(
    destination: &Destination,
    previous: &Manifest,
    inputs: &Inputs,
    options: &Options,
    context: &Context,
) -> Result<Difference> {
    let dataset = destination.path().in_message();
    let summary = stored_summary(previous, &dataset)?;
    let summary = summary.extended_by(&Summary::new(options, inputs), &dataset)?;
    let (classes, box_classes) = (&previous.description.classes, &previous.description.box_classes);
    if options.classes_given && !inputs.classes.iter().zip(classes).all(|(new, old)| new == old) {
        return Err(Error::Value(format!(
            "cannot append to {dataset}: classes would change the ids of its classes; list those \
             first, in their order, or leave classes out"
        )));
    }
    let fitted =
        summary.multi_label.map(|width| fit_multi_labels(inputs, previous, width, &dataset));
    let fitted = fitted.transpose()?;
    let inputs = fitted.as_ref().unwrap_or(inputs);
    let known = load_known(destination, previous, context)?;
    let (mut rows, mut changed, mut suspects) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
    // Only repeated paths are in these, since any other has just one record to compare with.
    let repeated = || known.chunk_by(|a, b| a.path == b.path).filter(|it| it.len() > 1).flatten();
    let labels: HashSet<_> =
        repeated().map(|it| (it.path, label_of(it.origin.label, classes))).collect();
    let all_details: HashSet<_> = repeated().map(|it| (it.path, it.origin.details)).collect();
    // How many records of each path have been paired off, since a sequence may repeat one.
    let mut paired = vec![0u32; known.len()];
    for row in 0..inputs.len() {
        context.check()?;
        let path = xxh3_128(inputs.images.get(row).path.0);
        let first = known.partition_point(|record| record.path < path);
        let next = paired.get(first).and_then(|&taken| known.get(first + taken as usize));
        let Some(record) = next.filter(|record| record.path == path) else {
            rows.push(row);
            continue;
        };
        paired[first] += 1;
        let label = label_of(inputs.labels[row], &inputs.classes);
        let relabelled = summary.labels != Labels::Index
            && !has_label(label, record.origin.label, classes)
            && !labels.contains(&(path, label));
        let details = provenance::details(inputs, row);
        if relabelled || record.origin.details != details && !all_details.contains(&(path, details))
        {
            let what = if relabelled { "another label" } else { "other boxes or extra values" };
            let why = format!("has {what} than when it was added; the dataset keeps what it had");
            changed.push((inputs.images.location(row), why));
            continue;
        }
        let stamps = [record.origin.image, record.origin.mask];
        for ((files, stamp), suspects) in inputs.images_and_masks().zip(stamps).zip(&mut suspects) {
            if files.source.knows_sizes() && files.get(row).size != stamp.size {
                changed.push((files.location(row), CHANGED.into()));
            } else if files.get(row).modified != stamp.modified {
                suspects.push(Suspect { row, stamp });
            }
        }
    }
    for (files, suspects) in inputs.images_and_masks().zip(&suspects) {
        changed.append(&mut examine(suspects, files, context)?);
    }
    let mut new = inputs.take(rows.into_iter());
    new.extend_classes(classes, box_classes);
    new.boxes.iter_mut().for_each(|boxes| boxes.has_crowds = summary.box_crowd);
    if summary.labels == Labels::Index {
        new.labels = (summary.inputs as i64..).take(new.len()).collect();
    }
    Ok(Difference { new, changed, summary })
}

/// Gives the labels the dataset's ids and width, which cannot grow without rewriting its records.
fn fit_multi_labels(
    inputs: &Inputs,
    previous: &Manifest,
    width: usize,
    dataset: &str,
) -> Result<Inputs> {
    let mut inputs = inputs.clone();
    inputs.extend_classes(&previous.description.classes, &previous.description.box_classes);
    if let Some(own) = &mut inputs.multi_label {
        if own.width > width {
            let new = inputs
                .classes
                .get(width)
                .map_or((own.width - 1).to_string(), |name| format!("{name:?}"));
            return Err(Error::Value(format!(
                "cannot append to {dataset}: its multi-hot labels have {width} classes, and no room \
                 for {new}; write it again, with every class in classes"
            )));
        }
        own.width = width;
    }
    Ok(inputs)
}

fn stored_summary(previous: &Manifest, dataset: &str) -> Result<Summary> {
    let summary = serde_json::from_value(previous.description.options.clone()).ok();
    summary.filter(|_| tables(previous).next().is_some()).ok_or_else(|| {
        Error::Value(format!(
            "cannot append to {dataset}: it does not say which images it holds, so write_dir did \
             not write it; write a new dataset, and open the two as a list"
        ))
    })
}

fn tables(manifest: &Manifest) -> impl Iterator<Item = &Path> {
    let names = manifest.other_files.iter().map(Path::new);
    names.filter(|name| name.extension().is_some_and(|it| it == provenance::EXTENSION))
}

/// A class goes by its name, because ids may move.
fn label_of(label: i64, classes: &[String]) -> Result<&str, i64> {
    usize::try_from(label).ok().and_then(|id| classes.get(id)).map(String::as_str).ok_or(label)
}

fn has_label(label: Result<&str, i64>, stored: i64, classes: &[String]) -> bool {
    label == label_of(stored, classes) || label == Err(stored)
}

fn load_known(
    destination: &Destination,
    previous: &Manifest,
    context: &Context,
) -> Result<Vec<Known>> {
    let paths: Vec<_> = tables(previous).map(|name| destination.path().join(name)).collect();
    let mut known = Vec::new();
    for batch in paths.chunks(READ_TOGETHER) {
        context.check()?;
        let batch: Vec<_> = batch.iter().map(PathBuf::as_path).collect();
        for (path, content) in batch.iter().zip(destination.storage().read_each(&batch, context)) {
            provenance::decode(&content?, path, |path, origin| {
                known.push(Known { path: xxh3_128(path), origin })
            })?;
        }
    }
    known.sort_unstable_by_key(|record| record.path);
    Ok(known)
}

/// Reads the suspects, and returns those whose content differs.
fn examine(
    suspects: &[Suspect],
    files: &Files,
    context: &Context,
) -> Result<Vec<(PathBuf, String)>> {
    let together = files.source.access().files_at_once();
    let batches: Vec<_> = suspects.chunks(together).collect();
    let differing = |contents: &mut Vec<ImageBuffer>, number: usize| {
        let rows: Vec<_> = batches[number].iter().map(|it| it.row).collect();
        let outcomes = files.read(&rows, contents, context)?;
        let judge =
            |((suspect, content), outcome): ((&Suspect, &ImageBuffer), Result<(), String>)| {
                let differs = || (!suspect.stamp.matches(&content.bytes)).then(|| CHANGED.into());
                outcome.err().or_else(differs).map(|why| (files.location(suspect.row), why))
            };
        let judged = batches[number].iter().zip(&*contents).zip(outcomes).filter_map(judge);
        Ok(Vec::from_iter(judged))
    };
    Ok(parallel_map(batches.len(), context.threads(), context, differing)?.concat())
}
