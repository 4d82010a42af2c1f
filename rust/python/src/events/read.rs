use std::ffi::OsString;
use std::path::PathBuf;

use fastrec_core::Error;
use fastrec_core::events::{self, Attribute, Graph, Node, Series, Tag, Wanted};
use fastrec_core::image::Picture;
use numpy::{IntoPyArray, PyArray3, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::errors::to_py;
use crate::interrupt::interruptible;

type Object<'py> = Bound<'py, PyAny>;
/// Path, offset, reason and number of places.
type Damage = (OsString, u64, String, u64);

/// Returns `(tags, graph, damage)`, as the stub describes them.
#[pyfunction]
pub fn read_run(
    py: Python<'_>,
    files: Vec<PathBuf>,
    scalars_only: bool,
) -> PyResult<(Vec<Object<'_>>, Option<Object<'_>>, Vec<Damage>)> {
    let wanted = if scalars_only { Wanted::Scalars } else { Wanted::Everything };
    let (run, damage) =
        interruptible(py, None, |context| events::read_run(&files, wanted, context))?;
    let tags = run.tags.into_iter().map(|tag| tag_to_py(py, tag)).collect::<PyResult<_>>()?;
    let graph = run.graph.or(run.meta_graph).map(|graph| graph_to_py(py, graph)).transpose()?;
    let damage = damage.into_iter().map(|d| (d.path.into(), d.offset, d.reason, d.places));
    Ok((tags, graph, damage.collect()))
}

#[pyfunction]
pub fn decode_image<'py>(py: Python<'py>, file: &[u8]) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let Picture { data, size, channels } =
        py.detach(|| Picture::decode(file)).map_err(|reason| to_py(Error::Data(reason.into())))?;
    data.into_pyarray(py).reshape([size.height as usize, size.width as usize, channels])
}

fn tag_to_py(py: Python<'_>, tag: Tag) -> PyResult<Object<'_>> {
    let (name, description) = (tag.name(), tag.description());
    let scalars = series_to_py(py, tag.scalars, |values| Ok(values.into_pyarray(py)))?;
    let images = series_to_py(py, tag.images, Ok)?;
    let histograms = series_to_py(py, tag.histograms, |points| {
        let arrays = points.into_iter().map(|rows| {
            let shape = [rows.len(), 3];
            rows.into_flattened().into_pyarray(py).reshape(shape)
        });
        arrays.collect::<PyResult<Vec<_>>>()
    })?;
    let texts = series_to_py(py, tag.texts, |points| {
        PyList::new(py, points.into_iter().map(|text| (text.shape, text.strings)))
    })?;
    let trace = tag.trace.map(|graph| graph_to_py(py, graph)).transpose()?;
    (name, description, scalars, images, histograms, texts, trace, tag.unread).into_bound_py_any(py)
}

fn series_to_py<'py, T, Values: IntoPyObject<'py>>(
    py: Python<'py>,
    series: Series<T>,
    convert: impl FnOnce(Vec<T>) -> PyResult<Values>,
) -> PyResult<Option<Object<'py>>> {
    if series.step.is_empty() {
        return Ok(None);
    }
    let (step, wall_time) = (series.step.into_pyarray(py), series.wall_time.into_pyarray(py));
    (step, convert(series.value)?, wall_time).into_bound_py_any(py).map(Some)
}

fn graph_to_py(py: Python<'_>, graph: Graph) -> PyResult<Object<'_>> {
    let nodes = graph.nodes.into_iter().map(|node| node_to_py(py, node));
    nodes.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
}

fn node_to_py(py: Python<'_>, node: Node) -> PyResult<Object<'_>> {
    let attributes = PyDict::new(py);
    for (key, attribute) in node.attributes {
        match attribute {
            Attribute::Text(value) => attributes.set_item(key, value),
            Attribute::Integer(value) => attributes.set_item(key, value),
            Attribute::Float(value) => attributes.set_item(key, value),
            Attribute::Flag(value) => attributes.set_item(key, value),
        }?;
    }
    let Node { name, op, inputs, control_inputs, colocated_with, device, .. } = node;
    (name, op, inputs, control_inputs, colocated_with, device, attributes).into_bound_py_any(py)
}
