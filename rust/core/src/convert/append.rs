//! Telling the inputs that a dataset lacks from those that it holds.

use std::path::PathBuf;

use super::known::{Known, Pairing};
use super::plan::Options;
use super::summary::{Labels, Summary};
use super::written::{for_each_origin, tables};
use crate::os::InMessage;
use crate::publish::{Destination, Manifest};
use crate::runtime::Context;
use crate::sample::names::{BOX_KEYPOINTS, BOX_MASKS, CROWD};
use crate::source::Table;
use crate::{Error, Result};

const KEEPS_EARLIER: &str = "an append replaces nothing, so give it another path, or write the \
                             dataset again with if_exists=\"overwrite\"";
const HAS_CROWD: &str = "has a crowd region, which the dataset cannot tell from a box since it was \
                         written without any; write it again with if_exists=\"overwrite\"";

pub struct Difference {
    pub new: Table,
    /// Files that cannot be appended, each with a reason. Only `skip_errors` lets there be any.
    pub refused: Vec<(PathBuf, String)>,
    pub summary: Summary,
}

pub fn compare(
    destination: &Destination,
    previous: &Manifest,
    inputs: &Table,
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
    let has_crowds = inputs.schema().has(CROWD);
    let settled = settle_objects(inputs, previous, &summary, &dataset)?;
    let inputs = settled.as_ref().unwrap_or(inputs);
    let (storage, folder) = (&**destination.storage(), destination.path());
    let known = Known::new(|visit| for_each_origin(storage, folder, previous, context, visit))?;
    let labelled_by = (summary.labels != Labels::Index).then_some(&classes[..]);
    let Pairing { new: mut rows, changed } = known.pair(inputs, labelled_by, context)?;
    let advised = |(path, why)| (path, format!("{why}; {KEEPS_EARLIER}"));
    let mut refused = Vec::from_iter(changed.into_iter().map(advised));
    let flags_crowds = summary.flags_crowds || options.records.layout.stores(CROWD);
    if let Some(boxes) = inputs.boxes().filter(|_| has_crowds && !flags_crowds) {
        let has_crowd =
            |row: &mut usize| boxes.get(*row).objects.integers(CROWD).iter().any(|&it| it != 0);
        let crowded = rows.extract_if(.., has_crowd);
        refused.extend(crowded.map(|row| (inputs.images.location(row), HAS_CROWD.into())));
    }
    refused.sort();
    if !options.skip_errors && !refused.is_empty() {
        let (path, reason) = refused.swap_remove(0);
        return Err(Error::Image { path, reason });
    }
    let mut new = inputs.take(rows.into_iter());
    new.extend_classes(classes, box_classes);
    if summary.labels == Labels::Index {
        new.labels = (summary.inputs as i64..).take(new.len()).collect();
    }
    Ok(Difference { new, refused, summary })
}

/// The inputs with just the attributes that the dataset's records have, if they have boxes. A
/// dataset from before shapes and key points were stored goes on without them.
fn settle_objects(
    inputs: &Table,
    previous: &Manifest,
    summary: &Summary,
    dataset: &str,
) -> Result<Option<Table>> {
    let Some(boxes) = inputs.boxes() else { return Ok(None) };
    let (own, skeleton) = (boxes.optional(), &previous.description.keypoints);
    if let Some(stored) = &summary.box_details {
        let conflict = if own.contains(BOX_MASKS) && !stored.contains(BOX_MASKS) {
            Some("these objects have masks, and its own have none")
        } else {
            let differs = own.contains(BOX_KEYPOINTS) && boxes.skeleton != *skeleton;
            differs.then_some("the key points of these objects are not those of its own")
        };
        if let Some(conflict) = conflict {
            return Err(Error::Value(format!(
                "cannot append to {dataset}: {conflict}; write a new dataset, or write it again \
                 with if_exists=\"overwrite\""
            )));
        }
    }
    let mut names = summary.box_details.clone().unwrap_or_default();
    names.extend(summary.flags_crowds.then(|| CROWD.into()));
    let mut inputs = inputs.clone();
    inputs.boxes_mut().into_iter().for_each(|boxes| boxes.settle(&names, skeleton));
    Ok(Some(inputs))
}

/// Gives the labels the dataset's ids and width, which cannot grow without rewriting its records.
fn fit_multi_labels(
    inputs: &Table,
    previous: &Manifest,
    width: usize,
    dataset: &str,
) -> Result<Table> {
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
            "cannot append to {dataset}: it does not say which images it holds, as only \
             write_dir makes a dataset do; write a new dataset, and open the two as a list"
        ))
    })
}
