//! One feature of all the records of a batch.

use std::iter::zip;

use super::fault::Fault;
use super::request::Request;
use super::selection::{FieldSource, Selected};
use super::stack::Stack;
use super::value::{Array, Form, Value, by_view, put};
use crate::image::Dtype;
use crate::sample::names::{IMAGE_ID, LABEL};
use crate::source::SampleSource;
use crate::{Error, Result};

/// Makes a batch's columns of what its parts have read.
pub(super) struct Joiner<'a> {
    pub request: &'a Request,
    pub source: &'a dyn SampleSource,
    /// For each row, whether it is in the batch. At least one is.
    pub is_kept: Vec<bool>,
}

impl Joiner<'_> {
    /// `stacks` has an item for each view. `cells` are the rows' values that are in none of them.
    pub fn column(
        &self,
        (name, field): (&str, Option<&Selected>),
        mut stacks: impl Iterator<Item = Option<Stack>>,
        mut cells: Vec<Value>,
    ) -> Result<Value> {
        if !cells.is_empty() {
            cells.resize_with(self.is_kept.len(), Value::default);
        }
        let mut view = |cells| match (field, stacks.next().flatten()) {
            (Some(field), Some(stack)) => self.stacked(field, stack, cells),
            _ => self.listed(name, field, cells),
        };
        if self.request.collate && cells.iter().any(|cell| matches!(cell, Value::Views(_))) {
            let views = by_view(cells, self.request.views()).into_iter().map(view);
            return views.collect::<Result<_>>().map(Value::Views);
        }
        view(cells)
    }

    fn listed(&self, name: &str, field: Option<&Selected>, mut cells: Vec<Value>) -> Result<Value> {
        let mut is_kept = self.is_kept.iter();
        cells.retain(|_| is_kept.next() == Some(&true));
        if cells.iter().all(Value::is_absent) {
            return Ok(Value::Absent);
        }
        let label = |cell: &Value| match *cell {
            Value::Int(label) => Some(label),
            Value::Absent if name == LABEL => Some(-1),
            _ => None,
        };
        let is_label =
            |field: &Selected| matches!(field.source, FieldSource::Named) && field.name == LABEL;
        if self.request.collate
            && (field.is_some_and(is_label) || name == IMAGE_ID)
            && let Some(labels) = cells.iter().map(label).collect::<Option<Vec<i64>>>()
        {
            let form = Form::new(Dtype::Int64, &[labels.len()]);
            let mut column = self.request.column(form)?;
            put(&mut column.data, labels.into_iter().map(i64::to_le_bytes));
            return Ok(Value::Array(column));
        }
        Ok(Value::List(cells))
    }

    /// If a row is skipped, the others are copied together. They may lie outside the stack, since
    /// the skipped one may have set its form.
    fn stacked(&self, field: &Selected, stack: Stack, cells: Vec<Value>) -> Result<Value> {
        if stack.is_full() && !self.is_kept.contains(&false) {
            return Ok(Value::Array(stack.into_array()));
        }
        let is_claimed: Vec<bool> =
            (0..self.is_kept.len()).map(|row| stack.is_claimed(row)).collect();
        let (row_form, whole) = (stack.row_form.clone(), stack.into_array());
        let array = |row: usize| match cells.get(row) {
            Some(Value::Array(Array { form, data })) => Some((form, &data[..])),
            _ if is_claimed[row] => {
                Some((&row_form, &whole.data[row * row_form.bytes()..][..row_form.bytes()]))
            }
            _ => None,
        };
        let rows: Vec<usize> = (0..self.is_kept.len()).filter(|&row| self.is_kept[row]).collect();
        let form = |row| array(row).map(|(form, _)| form);
        if let Some(&odd) = rows.iter().find(|&&row| form(row) != form(rows[0])) {
            return Err(self.cannot_stack(field, [rows[0], odd].map(|row| (row, form(row)))));
        }
        let Some(form) = form(rows[0]) else { return Ok(Value::Absent) };
        let mut joined = self.request.column(form.times(rows.len()))?;
        let places = joined.data.chunks_exact_mut(form.bytes().max(1));
        for (place, (_, bytes)) in zip(places, rows.into_iter().filter_map(array)) {
            place.copy_from_slice(bytes);
        }
        Ok(Value::Array(joined))
    }

    #[cold]
    fn cannot_stack(&self, field: &Selected, [first, odd]: [(usize, Option<&Form>); 2]) -> Error {
        let advice = match (first.1, odd.1) {
            (Some(a), Some(b)) if a.dtype == b.dtype => {
                "give the images one size with transform=[fastrec.transforms.Resize((height, \
                 width))] or a crop, write the dataset with size=, or pass a collate_fn"
            }
            _ => "read such records one at a time, or with a collate_fn",
        };
        let [there, here] =
            [first.1, odd.1].map(|form| form.map_or("absent".into(), Form::to_string));
        let reason = format!(
            "'{}' is {here} here but {there} in record {}, so the batch cannot be stacked; {advice}",
            field.name, self.request.records[first.0]
        );
        Fault::Mismatch(reason).in_record(self.source, self.request.records[odd.0], &field.name)
    }
}
