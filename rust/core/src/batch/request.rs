//! What a caller asks for.

use std::sync::Arc;

use super::buffer::Pool;
use super::fault::Outcome;
use super::value::{Array, Form, Value};
use crate::Result;
use crate::dataset::Fetched;
use crate::rng::Epoch;
use crate::transform::{Output, Pipeline};

static AS_STORED: Output = Output::AS_STORED;

/// The records of one batch, and how to treat them.
#[derive(Default)]
pub struct Request {
    pub records: Vec<u64>,
    /// Where to look for the records first. With `Some`, no threads are added to wait for a store.
    pub fetched: Option<Vec<Arc<Fetched>>>,
    /// `false` keeps each record's values apart, for separate samples.
    pub collate: bool,
    /// Leave out the records that cannot be decoded, rather than fail.
    pub skip: bool,
    pub pipeline: Option<Arc<Pipeline>>,
    /// With the first record's position in it, this seeds the pipeline.
    pub epoch: Epoch,
    pub position: u64,
    pub pool: Option<Arc<Pool>>,
    /// How many threads may share the work of MixUp or CutMix.
    pub mixing_threads: usize,
}

impl Request {
    pub(super) fn views(&self) -> usize {
        self.pipeline.as_ref().map_or(1, |pipeline| pipeline.views())
    }

    /// Whether what the transforms touch comes as a list, with an item for each view.
    pub(super) fn lists_views(&self) -> bool {
        self.pipeline.as_ref().is_some_and(|pipeline| pipeline.listed)
    }

    pub(super) fn output(&self, view: usize) -> &Output {
        self.pipeline.as_ref().map_or(&AS_STORED, |pipeline| pipeline.output(view))
    }

    /// An array for a column of the batch, with arbitrary content.
    pub(super) fn column(&self, form: Form) -> Result<Array> {
        match &self.pool {
            Some(pool) => Ok(Array { data: pool.take(form.bytes())?, form }),
            None => Array::zeroed(form),
        }
    }

    /// Makes one value of the `values` of all views.
    pub(super) fn each_view(
        &self,
        mut values: impl Iterator<Item = Outcome<Value>>,
    ) -> Outcome<Value> {
        if self.lists_views() {
            return values.collect::<Outcome<_>>().map(Value::Views);
        }
        values.next().unwrap_or(Ok(Value::Absent))
    }
}
