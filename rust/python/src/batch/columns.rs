//! Columns as numpy arrays.

use std::collections::HashMap;

use fastrec_core::Error;
use fastrec_core::dataset::columns::{Column, OnRefusal, Page, PageValues, text_hash};
use fastrec_core::proto::Kind;
use fastrec_core::runtime::Context;
use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::source::Source;
use crate::interrupt::interruptible;
use crate::text::decode_text;

/// Up to this many different texts are shared by the rows that hold them, which saves memory.
const MAX_SHARED_TEXTS: usize = 4096;

/// `(name, values, missing)`. `values` is `None` if no record has the feature.
type PyColumn<'py> = (String, Option<Bound<'py, PyAny>>, Bound<'py, PyArray1<i64>>);

/// The names of the columns that need no pass over the records.
#[pyfunction]
pub fn indexed_columns(py: Python<'_>, source: Source) -> PyResult<Vec<String>> {
    match source {
        Source::Records(it) => {
            interruptible(py, None, |context| it.get().set.indexed_columns(context))
        }
        Source::Listed(it) => Ok(it.get().0.column_names()),
    }
}

/// A column that has been found: in files, or in memory already.
enum Found<'a> {
    Stored(Column<'a>),
    Listed(Vec<Page>),
}

impl<'a> Found<'a> {
    /// Each with its name and its kind.
    fn in_source(
        source: &'a Source,
        names: &[&str],
        on_refusal: OnRefusal,
        context: &Context,
    ) -> Result<Vec<(String, Option<Kind>, Self)>, Error> {
        match source {
            Source::Records(it) => {
                let columns = it.get().set.columns(names, on_refusal, context)?.into_iter();
                Ok(columns.map(|it| (it.name.clone(), it.kind, Self::Stored(it))).collect())
            }
            Source::Listed(it) => {
                let read = |&name: &&str| {
                    let pages = it.get().0.column(name, context)?;
                    Ok((name.into(), pages.iter().find_map(Page::kind), Self::Listed(pages)))
                };
                let is_left_out = |it: &Result<_, _>| {
                    on_refusal == OnRefusal::LeaveOut && matches!(it, Err(Error::Mismatch(_)))
                };
                names.iter().map(read).filter(|it| !is_left_out(it)).collect()
            }
        }
    }
}

/// Reads columns, with a value for every record and the numbers of the records that lack one.
///
/// Text comes as objects, for the records `text_rows` alone if that is given. With `hash_text` it
/// comes as hashes instead: the first halves of all records, then the second halves.
#[pyfunction]
#[pyo3(signature = (source, names, *, text_rows=None, hash_text=false, skip_refused=false))]
pub fn read_columns<'py>(
    py: Python<'py>,
    source: Source,
    names: Vec<String>,
    text_rows: Option<PyReadonlyArray1<'py, i64>>,
    hash_text: bool,
    skip_refused: bool,
) -> PyResult<Vec<PyColumn<'py>>> {
    let (names, len) =
        (Vec::from_iter(names.iter().map(String::as_str)), source.samples().len() as usize);
    let on_refusal = if skip_refused { OnRefusal::LeaveOut } else { OnRefusal::Raise };
    let columns =
        interruptible(py, None, |context| Found::in_source(&source, &names, on_refusal, context))?;
    let text_rows = text_rows.as_ref().map(|rows| rows.as_slice()).transpose()?;
    let read = |(name, kind, column)| {
        let mut reader = Reader { py, column, missing: Vec::new() };
        let values = match kind {
            None => None,
            Some(Kind::Int64) => {
                Some(reader.numbers(len, |part: &mut [i64], page| match &page.values {
                    PageValues::Int64(values) => part.copy_from_slice(values),
                    _ => part.fill(-1),
                })?)
            }
            Some(Kind::Float) => {
                Some(reader.numbers(len, |part: &mut [f32], page| match &page.values {
                    PageValues::Float(values) => part.copy_from_slice(values),
                    _ => part.fill(f32::NAN),
                })?)
            }
            Some(Kind::Bytes) if hash_text => Some(reader.hashes(len)?),
            Some(Kind::Bytes) => Some(reader.texts(len, text_rows)?),
        };
        let missing = reader.missing.into_pyarray(py);
        Ok((name, values, missing))
    };
    columns.into_iter().map(read).collect()
}

/// The two halves of the hash that [`read_columns`] gives for this text.
#[pyfunction]
pub fn hash_of_text(text: &[u8]) -> (u64, u64) {
    text_hash(text)
}

struct Reader<'a, 'py> {
    py: Python<'py>,
    column: Found<'a>,
    missing: Vec<i64>,
}

impl<'py> Reader<'_, 'py> {
    /// Calls `visit` with each page and the number of its first record.
    fn visit(&mut self, mut visit: impl FnMut(usize, Page) + Send) -> PyResult<()> {
        let Self { py, column, missing } = self;
        let mut start = 0;
        let mut visit = |page: Page| {
            missing.extend(page.missing.iter().map(|row| row + start as i64));
            start += page.rows;
            visit(start - page.rows, page);
        };
        match column {
            Found::Stored(column) => {
                interruptible(*py, None, |it| column.for_each_page(it, |_, page| visit(page)))
            }
            Found::Listed(pages) => {
                py.detach(|| pages.drain(..).for_each(&mut visit));
                Ok(())
            }
        }
    }

    /// numpy allocates the array, since it asks the system for huge pages.
    fn array<T: Element>(
        &mut self,
        len: usize,
        fill: impl FnOnce(&mut Self, &mut [T]) -> PyResult<()>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let array =
            self.py.import("numpy")?.call_method1("zeros", (len, numpy::dtype::<T>(self.py)))?;
        fill(self, array.cast::<PyArray1<T>>()?.readwrite().as_slice_mut()?)?;
        Ok(array)
    }

    fn numbers<T: Element>(
        &mut self,
        len: usize,
        fill: impl Fn(&mut [T], &Page) + Send + Sync,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.array(len, |reader, all| {
            let Found::Stored(column) = &reader.column else {
                return reader.visit(|at, page| fill(&mut all[at..][..page.rows], &page));
            };
            reader.missing =
                interruptible(reader.py, None, |context| column.fill(all, context, fill))?;
            Ok(())
        })
    }

    fn hashes(&mut self, len: usize) -> PyResult<Bound<'py, PyAny>> {
        self.array(2 * len, |reader, all: &mut [u64]| {
            reader.visit(|at, page| {
                let PageValues::Text(texts) = page.values else { return };
                for (row, text) in (at..).zip(texts.iter()) {
                    (all[row], all[len + row]) = text_hash(text);
                }
            })
        })
    }

    fn texts(&mut self, len: usize, rows: Option<&[i64]>) -> PyResult<Bound<'py, PyAny>> {
        let (mut bytes, mut bounds) = (Vec::new(), Vec::with_capacity(len + 1));
        bounds.push(0);
        self.visit(|at, page| {
            if let PageValues::Text(texts) = &page.values {
                for text in texts.iter() {
                    bytes.extend_from_slice(text);
                    bounds.push(bytes.len());
                }
            }
            bounds.resize(at + page.rows + 1, bytes.len());
        })?;
        let (py, count) = (self.py, rows.map_or(len, <[_]>::len));
        let (mut objects, mut shared) = (Vec::with_capacity(count), HashMap::new());
        for at in 0..count {
            if at % 65_536 == 0 {
                py.check_signals()?;
            }
            let row = rows.map_or(at, |rows| rows[at] as usize);
            let text = &bytes[bounds[row]..bounds[row + 1]];
            let is_sharing = shared.len() < MAX_SHARED_TEXTS;
            let known = is_sharing.then(|| shared.get(text).cloned()).flatten();
            let object = known.map_or_else(|| decode_text(py, text), Ok)?;
            if is_sharing {
                shared.entry(text).or_insert_with(|| object.clone());
            }
            objects.push(object.unbind());
        }
        Ok(objects.into_pyarray(py).into_any())
    }
}
