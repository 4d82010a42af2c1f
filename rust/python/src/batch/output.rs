//! Batches and samples as Python's dicts and tuples.

use fastrec_core::batch::{Batch, Selection, Value};
use fastrec_core::image::Dtype;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};

use super::arrays::to_numpy;
use crate::text::decode_text;

/// How many items of a long list are converted between two looks for Ctrl-C.
const SIGNAL_STRIDE: usize = 1 << 14;

type Object<'py> = Bound<'py, PyAny>;

pub enum Output {
    /// With the keys that are known in advance, made once.
    Dict(Vec<(String, Py<PyString>)>),
    Tuple,
    Value,
}

impl Output {
    pub fn new(py: Python<'_>, selection: &Selection, container: &str) -> PyResult<Self> {
        let names = selection.fields.iter().map(|field| &field.name);
        match container {
            "dict" => Ok(Self::Dict(
                names.map(|name| (name.clone(), PyString::intern(py, name).unbind())).collect(),
            )),
            "tuple" => Ok(Self::Tuple),
            "value" => Ok(Self::Value),
            _ => Err(PyValueError::new_err(format!("unknown container {container:?}"))),
        }
    }

    pub fn batch<'py>(&self, py: Python<'py>, batch: Batch) -> PyResult<Object<'py>> {
        let keys = self.keys(py, &batch);
        self.contain(py, &keys, batch.into_iter().map(|(_, column)| column))
    }

    /// The `count` records of a batch that was not collated.
    pub fn samples<'py>(
        &self,
        py: Python<'py>,
        batch: Batch,
        count: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        let keys = self.keys(py, &batch);
        let cells = |(_, column)| match column {
            Value::List(cells) => cells.into_iter(),
            _ => Vec::new().into_iter(),
        };
        let mut columns: Vec<_> = batch.into_iter().map(cells).collect();
        let sample = |_| {
            self.contain(
                py,
                &keys,
                columns.iter_mut().map(|cells| cells.next().unwrap_or_default()),
            )
        };
        to_list(py, (0..count).map(sample))
    }

    fn keys<'py>(&self, py: Python<'py>, batch: &Batch) -> Vec<Bound<'py, PyString>> {
        let Self::Dict(known) = self else { return Vec::new() };
        let key = |name: &String| match known.iter().find(|(known, _)| known == name) {
            Some((_, key)) => key.bind(py).clone(),
            None => PyString::new(py, name),
        };
        batch.iter().map(|(name, _)| key(name)).collect()
    }

    fn contain<'py>(
        &self,
        py: Python<'py>,
        keys: &[Bound<'py, PyString>],
        mut values: impl Iterator<Item = Value>,
    ) -> PyResult<Object<'py>> {
        match self {
            Self::Dict(_) => {
                let dict = PyDict::new(py);
                for (key, value) in keys.iter().zip(values).filter(|(_, value)| !value.is_absent())
                {
                    dict.set_item(key, to_python(py, value)?)?;
                }
                Ok(dict.into_any())
            }
            Self::Tuple => {
                let items =
                    values.map(|value| to_python(py, value)).collect::<PyResult<Vec<_>>>()?;
                PyTuple::new(py, items).map(Bound::into_any)
            }
            Self::Value => to_python(py, values.next().unwrap_or_default()),
        }
    }
}

fn to_python(py: Python<'_>, value: Value) -> PyResult<Object<'_>> {
    match value {
        Value::Absent => Ok(py.None().into_bound(py)),
        Value::Int(int) => int.into_bound_py_any(py),
        Value::Text(bytes) => decode_text(py, &bytes),
        Value::Bytes(bytes) => Ok(PyBytes::new(py, &bytes).into_any()),
        Value::Array(array) if array.form.shape.is_empty() => match array.data.first_chunk() {
            Some(&bytes) if array.form.dtype == Dtype::Int64 => {
                i64::from_le_bytes(bytes).into_bound_py_any(py)
            }
            _ => to_numpy(py, array)?.get_item(()),
        },
        Value::Array(array) => to_numpy(py, array),
        Value::List(values) | Value::Views(values) => {
            to_list(py, values.into_iter().map(|value| to_python(py, value))).map(Bound::into_any)
        }
    }
}

fn to_list<'py>(
    py: Python<'py>,
    items: impl Iterator<Item = PyResult<Object<'py>>>,
) -> PyResult<Bound<'py, PyList>> {
    let list = PyList::empty(py);
    for (item, count) in items.zip(1..) {
        list.append(item?)?;
        if count % SIGNAL_STRIDE == 0 {
            py.check_signals()?;
        }
    }
    Ok(list)
}
