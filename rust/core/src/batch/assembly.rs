//! A batch that is being read: cut into parts that any thread may fill, then joined.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::fault::Fault;
use super::spec::{Field, LayoutField, Origin};
use super::stack::{Slot, Stack};
use super::value::{Array, Dtype, Form, Value};
use super::{Pool, Reader};
use crate::rng::Epoch;
use crate::transform::Pipeline;
use crate::{Error, Result};

/// The records of one batch, and how to treat them.
#[derive(Default)]
pub struct Request {
    pub records: Vec<u64>,
    /// `false` keeps each record's values apart, for separate samples.
    pub collate: bool,
    pub pipeline: Option<Arc<Pipeline>>,
    /// With the first record's position in it, this seeds the pipeline.
    pub epoch: Epoch,
    pub position: u64,
    pub pool: Option<Arc<Pool>>,
}

/// Each feature that any record has, by name: one stacked array, or a list with an item per record.
pub type Batch = Vec<(String, Value)>;

pub struct Assembly {
    pub(super) reader: Arc<Reader>,
    pub(super) request: Request,
    part_len: usize,
    /// For each field. The first array to arrive sets the form; `None` if that is too large.
    stacks: Vec<OnceLock<Option<Stack>>>,
}

/// Where a value goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub field: usize,
    pub row: usize,
    /// One step of a feature list is returned to the caller, and never stacked in the batch.
    pub is_step: bool,
}

/// The values of one part that are in no stack. A column is empty until it gets one.
#[derive(Debug)]
pub struct Cells {
    rows: Range<usize>,
    fields: Vec<Vec<Value>>,
    rest: BTreeMap<String, Vec<Value>>,
}

impl Cells {
    #[inline]
    pub(super) fn set(&mut self, field: usize, row: usize, value: Value) {
        if !value.is_absent() {
            set(&mut self.fields[field], &self.rows, row, value);
        }
    }

    pub(super) fn set_rest(&mut self, key: &str, row: usize, value: Value) {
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
        let stacks = reader.schema.fields.iter().map(|_| OnceLock::new()).collect();
        Self { reader, request, part_len, stacks }
    }

    pub fn parts(&self) -> usize {
        self.request.records.len().div_ceil(self.part_len)
    }

    pub(super) fn start_part(&self, part: usize) -> (Range<usize>, Cells) {
        let start = part * self.part_len;
        let rows = start..self.request.records.len().min(start + self.part_len);
        let fields = self.stacks.iter().map(|_| Vec::new()).collect();
        (rows.clone(), Cells { rows, fields, rest: BTreeMap::new() })
    }

    #[inline]
    pub(super) fn slot(&self, place: Place, form: &Form) -> Result<Slot<'_>> {
        let Place { field, row, is_step } = place;
        if !is_step && self.request.collate && self.reader.schema.fields[field].stack {
            let Request { records, pool, .. } = &self.request;
            let new = || Stack::new(form, records.len(), pool.as_ref()).ok();
            let stack = self.stacks[field].get_or_init(new).as_ref();
            if let Some(row) =
                stack.filter(|stack| stack.row_form == *form).and_then(|stack| stack.claim(row))
            {
                return Ok(Slot::Row(row));
            }
        }
        Ok(Slot::Own(Array::zeroed(form.clone())?))
    }

    /// `parts` are what `fill` returned for each part, in order.
    pub fn finish(mut self, parts: impl IntoIterator<Item = Cells>) -> Result<Batch> {
        let mut columns: Vec<Vec<Value>> = self.stacks.iter().map(|_| Vec::new()).collect();
        let mut rest = BTreeMap::<String, Vec<Value>>::new();
        for part in parts {
            for (column, cells) in columns.iter_mut().zip(part.fields) {
                join(column, part.rows.start, cells);
            }
            for (key, cells) in part.rest {
                join(rest.entry(key).or_default(), part.rows.start, cells);
            }
        }
        let stacks = std::mem::take(&mut self.stacks).into_iter();
        let mut batch = Batch::new();
        for ((field, stack), cells) in self.reader.schema.fields.iter().zip(stacks).zip(columns) {
            match stack.into_inner() {
                Some(Some(stack)) if stack.is_full() => {
                    batch.push((field.name.clone(), Value::Array(stack.into_array())));
                }
                Some(stack) => return Err(self.cannot_stack(field, stack.as_ref(), &cells)),
                None if cells.is_empty() => {}
                None => batch.push((field.name.clone(), self.column(Some(field), cells)?)),
            }
        }
        for (key, cells) in rest {
            batch.push((key, self.column(None, cells)?));
        }
        Ok(batch)
    }

    fn column(&self, field: Option<&Field>, mut cells: Vec<Value>) -> Result<Value> {
        cells.resize_with(self.request.records.len(), Value::default);
        let label = |cell: &Value| match *cell {
            Value::Int(label) => Some(label),
            Value::Absent => Some(-1),
            _ => None,
        };
        let is_label =
            field.is_some_and(|field| matches!(field.source, Origin::Part(LayoutField::Label)));
        if self.request.collate
            && is_label
            && let Some(labels) = cells.iter().map(label).collect::<Option<Vec<i64>>>()
        {
            let form = Form::new(Dtype::Int64, &[labels.len()]);
            return Array::of(form, labels.into_iter().map(i64::to_le_bytes)).map(Value::Array);
        }
        Ok(Value::List(cells))
    }

    #[cold]
    fn cannot_stack(&self, field: &Field, stack: Option<&Stack>, cells: &[Value]) -> Error {
        let records = &self.request.records;
        let form = |row: usize| match (stack.filter(|stack| stack.is_claimed(row)), cells.get(row))
        {
            (Some(Stack { row_form: form, .. }), _)
            | (_, Some(Value::Array(Array { form, .. }))) => Some(form),
            _ => None,
        };
        let Some(row) = (1..records.len()).find(|&row| form(row) != form(0)) else {
            let (name, rows) = (&field.name, records.len());
            return Error::Value(format!("'{name}' of {rows} records does not fit in memory"));
        };
        let advice = match (form(0), form(row)) {
            (Some(a), Some(b)) if a.dtype == b.dtype => {
                "give the images one size with transform=[fastrec.transforms.Resize((height, \
                 width))] or a crop, write the dataset with size=, or pass a collate_fn"
            }
            _ => "read such records one at a time, or with a collate_fn",
        };
        let describe = |row| form(row).map_or("absent".into(), Form::to_string);
        let (here, first) = (describe(row), describe(0));
        let reason = format!(
            "'{}' is {here} here but {first} in record {}, so the batch cannot be stacked; {advice}",
            field.name, records[0]
        );
        Fault::Mismatch(reason).in_record(&self.reader.records, records[row])
    }
}
