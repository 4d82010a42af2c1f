//! A batch that is being read: cut into parts that any thread may fill, then joined.

use std::collections::BTreeMap;
use std::iter::zip;
use std::mem::take;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::buffer::no_memory;
use super::column::Joiner;
use super::mixing::Mixing;
use super::reader::Reader;
use super::request::Request;
use super::stack::{Slot, Stack};
use super::value::{Array, Form, Value};
use crate::os::memory_size;
use crate::runtime::has_room;
use crate::{Error, Result};

/// A part reports the memory of its values once they have this much, and when it is done.
const REPORTED_FROM: usize = 256 << 10;
/// The memory that is left is looked up whenever a batch has grown by this much.
const WEIGHED_EVERY: usize = 8 << 20;
/// About what one value takes besides its content: in two lists here, and as the caller's object.
const VALUE_OVERHEAD: usize = 2 * size_of::<Value>() + 128;

/// Each feature that any record has, by name: one stacked array, or a list with an item per record.
pub type Batch = Vec<(String, Value)>;

pub struct Assembly {
    pub(super) reader: Arc<Reader>,
    pub(super) request: Request,
    part_len: usize,
    /// For each view of each field. The first array to arrive sets the form; `None` if that is too large.
    stacks: Vec<OnceLock<Option<Stack>>>,
    /// The memory of the values that are in no stack, and how many those are.
    listed_bytes: AtomicUsize,
    listed_values: AtomicUsize,
}

/// Where in a batch a value goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub field: usize,
    pub row: usize,
    /// One step of a feature list is returned to the caller, and never stacked in the batch.
    pub is_step: bool,
}

/// The values of one part that are in no stack. A column is empty until it gets one.
#[derive(Debug, Default)]
pub struct Cells {
    rows: Range<usize>,
    fields: Vec<Vec<Value>>,
    rest: BTreeMap<String, Vec<Value>>,
    /// The rows that are left out, each with its error until that is taken.
    skipped: Vec<(usize, Option<Error>)>,
    /// The memory and the number of the values that the assembly has not been told of.
    new_bytes: usize,
    new_values: usize,
}

impl Cells {
    pub(super) fn skip(&mut self, row: usize, error: Error) {
        self.skipped.push((row, Some(error)));
    }

    /// Takes the error of each row that is left out, in any order.
    pub fn take_errors(&mut self) -> impl Iterator<Item = (usize, Error)> {
        self.skipped.iter_mut().filter_map(|(row, error)| Some((*row, error.take()?)))
    }

    #[inline]
    pub(super) fn set(&mut self, field: usize, row: usize, value: Value) {
        if !value.is_absent() {
            self.count(&value);
            set(&mut self.fields[field], &self.rows, row, value);
        }
    }

    fn count(&mut self, value: &Value) {
        self.new_values += 1;
        self.new_bytes += VALUE_OVERHEAD;
        match value {
            Value::Absent | Value::Int(_) => {}
            Value::Text(bytes) | Value::Bytes(bytes) => self.new_bytes += bytes.len(),
            Value::Array(array) => self.new_bytes += array.data.len(),
            Value::List(items) | Value::Views(items) => items.iter().for_each(|it| self.count(it)),
        }
    }

    pub(super) fn set_rest(&mut self, key: &str, row: usize, value: Value) {
        self.count(&value);
        match self.rest.get_mut(key) {
            Some(column) => set(column, &self.rows, row, value),
            None => set(self.rest.entry(key.into()).or_default(), &self.rows, row, value),
        }
    }
}

fn set(column: &mut Vec<Value>, rows: &Range<usize>, row: usize, value: Value) {
    column.resize_with(rows.len(), Value::default);
    column[row - rows.start] = value;
}

/// Puts a part's column, which starts at row `start`, in its place in the batch's.
fn join(column: &mut Vec<Value>, start: usize, part: Vec<Value>) {
    if column.is_empty() && start == 0 {
        *column = part;
    } else if !part.is_empty() {
        column.resize_with(start, Value::default);
        column.extend(part);
    }
}

impl Assembly {
    pub fn new(reader: Arc<Reader>, request: Request, part_len: usize) -> Self {
        request.pool.iter().for_each(|pool| pool.set_views(request.views()));
        let stacks =
            (0..reader.selection.fields.len() * request.views()).map(|_| OnceLock::new()).collect();
        let (listed_bytes, listed_values) = Default::default();
        Self { reader, request, part_len, stacks, listed_bytes, listed_values }
    }

    /// At least one.
    pub fn parts(&self) -> usize {
        self.request.records.len().div_ceil(self.part_len).max(1)
    }

    pub(super) fn start_part(&self, part: usize) -> (Range<usize>, Cells) {
        let start = part * self.part_len;
        let rows = start..self.request.records.len().min(start + self.part_len);
        let fields = self.reader.selection.fields.iter().map(|_| Vec::new()).collect();
        (rows.clone(), Cells { rows, fields, ..Cells::default() })
    }

    /// Fails while there is still memory to fail with. Each value is too small to be checked as it
    /// is made, and the allocation that finally fails would abort the process.
    #[inline]
    pub(super) fn weigh(&self, cells: &mut Cells, is_done: bool) -> Result<()> {
        if cells.new_bytes < if is_done { 1 } else { REPORTED_FROM } {
            return Ok(());
        }
        let (bytes, values) = (take(&mut cells.new_bytes), take(&mut cells.new_values));
        let total = self.listed_bytes.fetch_add(bytes, Relaxed) + bytes;
        let to_deliver = (self.listed_values.fetch_add(values, Relaxed) + values) * VALUE_OVERHEAD;
        let is_due = total % WEIGHED_EVERY < bytes;
        if is_due && (total > memory_size() || !has_room(to_deliver + WEIGHED_EVERY)) {
            return Err(no_memory(total));
        }
        Ok(())
    }

    /// Where to write the array of one `view` of a value.
    #[inline]
    pub(super) fn slot(&self, at: Address, view: usize, form: &Form) -> Result<Slot<'_>> {
        let (Address { field, row, is_step }, request) = (at, &self.request);
        if !is_step && request.collate && self.reader.selection.fields[field].stack {
            let rows = request.records.len();
            let new = || Stack::new(form, rows, request.pool.as_ref()).ok();
            let Some(stack) = self.stacks[field * request.views() + view].get_or_init(new) else {
                let name = &self.reader.selection.fields[field].name;
                return Err(Error::Value(format!(
                    "'{name}' of {rows} records does not fit in memory"
                )));
            };
            if stack.row_form == *form
                && let Some(row) = stack.claim(row)
            {
                return Ok(Slot::Row(row));
            }
        }
        Ok(Slot::Own(match request.pool.as_ref().filter(|_| !request.collate) {
            Some(pool) => Array { form: form.clone(), data: pool.of_samples().take(form.bytes())? },
            None => Array::zeroed(form.clone())?,
        }))
    }

    /// `parts` are what `fill` returned for each part, in order. If every record was skipped, the
    /// batch has no features.
    pub fn finish(mut self, parts: impl IntoIterator<Item = Cells>) -> Result<Batch> {
        let (fields, views) = (&self.reader.selection.fields, self.request.views());
        let mut columns: Vec<Vec<Value>> = fields.iter().map(|_| Vec::new()).collect();
        let mut rest = BTreeMap::<String, Vec<Value>>::new();
        let mut is_kept = vec![true; self.request.records.len()];
        for part in parts {
            for (column, cells) in columns.iter_mut().zip(part.fields) {
                join(column, part.rows.start, cells);
            }
            for (key, cells) in part.rest {
                join(rest.entry(key).or_default(), part.rows.start, cells);
            }
            part.skipped.iter().for_each(|&(row, _)| is_kept[row] = false);
        }
        let mut batch = Batch::new();
        if !is_kept.contains(&true) {
            return Ok(batch);
        }
        let joiner = Joiner { request: &self.request, source: &*self.reader.source, is_kept };
        for ((field, stacks), cells) in
            fields.iter().zip(self.stacks.chunks_mut(views)).zip(columns)
        {
            let stacks = stacks.iter_mut().map(|stack| stack.take().flatten());
            batch.push((
                field.name.clone(),
                joiner.column((&field.name, Some(field)), stacks, cells)?,
            ));
        }
        for (key, cells) in rest {
            let column = joiner.column((&key, None), std::iter::empty(), cells)?;
            batch.push((key, column));
        }
        batch.retain(|(_, column)| !column.is_absent());
        let (reader, request) = (&*self.reader, &self.request);
        if let Some(mixer) = request.pipeline.as_ref().and_then(|it| it.batch.as_ref()) {
            let rows = zip(&request.records, joiner.is_kept);
            let records = rows.filter_map(|(&record, is_kept)| is_kept.then_some(record)).collect();
            Mixing { mixer, reader, request, records }.apply(&mut batch)?;
        }
        Ok(batch)
    }
}
