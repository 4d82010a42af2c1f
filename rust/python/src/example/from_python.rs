//! Python values as Features. The common types are read here; `fastrec._values.flatten` turns any
//! other into one of them, or says why it cannot.

use std::ops::Range;

use fastrec_core::Result;
use fastrec_core::proto::{Values, encode_example, encode_feature, encode_sequence_example};
use fastrec_core::record::{check_len, make_room};
use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};

use crate::errors::to_py;

/// Appends `value` as one Feature message. An error names `key`.
pub fn append_feature(key: &str, value: &Bound<'_, PyAny>, out: &mut Vec<u8>) -> PyResult<()> {
    static FLATTEN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let name_key = |error| PyValueError::new_err(format!("feature {key:?}: {error}"));
    if let Some(appended) = append_common(value, out) {
        return appended.map_err(name_key);
    }
    let flat = FLATTEN.import(value.py(), "fastrec._values", "flatten")?.call1((key, value))?;
    append_common(&flat, out)
        .ok_or_else(|| PyTypeError::new_err(format!("feature {key:?} cannot be stored")))?
        .map_err(name_key)
}

/// Refuses a value that no record can hold before copying it.
fn append_values(values: Values<'_>, out: &mut Vec<u8>) -> Result<()> {
    make_room(out, values.large_len())?;
    encode_feature(values, out);
    Ok(())
}

/// Gives `None` for a value of another type. Appends nothing unless it succeeds.
fn append_common(value: &Bound<'_, PyAny>, out: &mut Vec<u8>) -> Option<Result<()>> {
    if let Ok(list) = value.cast_exact::<PyList>() {
        append_items(&list.iter().collect::<Vec<_>>(), out)
    } else {
        append_items(std::slice::from_ref(value), out)
            .or_else(|| append_array(value, |array| Values::Int64s(array), out))
            .or_else(|| append_array(value, |array| Values::Floats(array), out))
    }
}

fn append_items(items: &[Bound<'_, PyAny>], out: &mut Vec<u8>) -> Option<Result<()>> {
    Some(if items.is_empty() {
        // An empty list has no type. Stored with no kind, it reads as empty under any type.
        Ok(())
    } else if let Some(integers) = items.iter().map(as_int64).collect::<Option<Vec<_>>>() {
        append_values(Values::Int64s(&integers), out)
    } else if let Some(floats) = items.iter().map(as_float).collect::<Option<Vec<_>>>() {
        append_values(Values::Floats(&floats), out)
    } else {
        let strings = items.iter().map(as_bytes).collect::<Option<Vec<_>>>()?;
        append_values(Values::ByteStrings(&strings), out)
    })
}

fn as_int64(item: &Bound<'_, PyAny>) -> Option<i64> {
    item.cast::<PyInt>().ok()?.extract().ok()
}

fn as_float(item: &Bound<'_, PyAny>) -> Option<f32> {
    let wide = item.cast::<PyFloat>().ok()?.value();
    Some(wide as f32).filter(|narrow| narrow.is_finite() == wide.is_finite())
}

fn as_bytes<'a>(item: &'a Bound<'_, PyAny>) -> Option<&'a [u8]> {
    match item.cast::<PyBytes>() {
        Ok(bytes) => Some(bytes.as_bytes()),
        Err(_) => item.cast::<PyString>().ok()?.to_str().ok().map(str::as_bytes),
    }
}

fn append_array<T: Element>(
    value: &Bound<'_, PyAny>,
    values: impl Fn(&[T]) -> Values<'_>,
    out: &mut Vec<u8>,
) -> Option<Result<()>> {
    // Exactly an ndarray: a subclass may mask some of its values.
    let array = value.cast_exact::<PyArrayDyn<T>>().ok()?;
    let array = array.is_c_contiguous().then(|| array.try_readonly().ok())??;
    Some(append_values(values(array.as_slice().ok()?), out))
}

/// Encodes dicts, keeping its buffer from one to the next.
#[derive(Default)]
pub struct Encoder {
    features: Vec<u8>,
}

impl Encoder {
    /// Appends an Example, or nothing if a value is refused.
    pub fn example(&mut self, features: &Bound<'_, PyDict>, out: &mut Vec<u8>) -> PyResult<()> {
        self.features.clear();
        let entries = entries(features, |key, value| self.push(key, value))?;
        make_room(out, self.features.len()).map_err(to_py)?;
        encode_example(&mut self.named_values(&entries), out);
        Ok(())
    }

    /// Appends a SequenceExample. Each value of `lists` is a list of steps.
    pub fn sequence_example(
        &mut self,
        context: &Bound<'_, PyDict>,
        lists: &Bound<'_, PyDict>,
        out: &mut Vec<u8>,
    ) -> PyResult<()> {
        self.features.clear();
        let context = entries(context, |key, value| self.push(key, value))?;
        let lists = entries(lists, |key, steps| {
            steps.try_iter()?.map(|step| self.push(key, &step?)).collect::<PyResult<Vec<_>>>()
        })?;
        let steps: Vec<Vec<_>> = lists
            .iter()
            .map(|(_, steps)| steps.iter().map(|at| self.values(at)).collect())
            .collect();
        let mut lists: Vec<_> =
            lists.iter().zip(&steps).map(|((key, _), steps)| (&**key, &steps[..])).collect();
        make_room(out, self.features.len()).map_err(to_py)?;
        encode_sequence_example(&mut self.named_values(&context), &mut lists, out);
        Ok(())
    }

    fn push(&mut self, key: &str, value: &Bound<'_, PyAny>) -> PyResult<Range<usize>> {
        let start = self.features.len();
        append_feature(key, value, &mut self.features)?;
        check_len(self.features.len()).map_err(to_py)?;
        Ok(start..self.features.len())
    }

    fn values(&self, at: &Range<usize>) -> Values<'_> {
        Values::Encoded(&self.features[at.clone()])
    }

    fn named_values<'a>(
        &'a self,
        entries: &'a [(PyBackedStr, Range<usize>)],
    ) -> Vec<(&'a str, Values<'a>)> {
        entries.iter().map(|(key, at)| (&**key, self.values(at))).collect()
    }
}

fn entries<T>(
    dict: &Bound<'_, PyDict>,
    mut convert: impl FnMut(&str, &Bound<'_, PyAny>) -> PyResult<T>,
) -> PyResult<Vec<(PyBackedStr, T)>> {
    // A snapshot, since converting a value can run Python code that changes the dict.
    let items: Vec<_> = dict.iter().collect();
    let entry = |(key, value): (Bound<'_, PyAny>, _)| {
        let name: PyBackedStr = key.extract().map_err(|_| {
            PyTypeError::new_err(format!("a feature's key must be a UTF-8 str, not {key:?}"))
        })?;
        let converted = convert(&name, &value)?;
        Ok((name, converted))
    };
    items.into_iter().map(entry).collect()
}
