use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Arc;

use fastrec_core::Error;
use fastrec_core::os::StoredPath;
use fastrec_core::proto::Feature;
use fastrec_core::runtime::Context;
use fastrec_core::sample::names::{BOX_LABELS, BOXES, MASK};
use fastrec_core::source::{
    Column, FieldColumn, Footprint, KindConflict, MultiLabel, ROW_LEN, Table, Traits,
    ensure_room_for, unify_kinds,
};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

use super::boxes::PyBoxes;
use super::listing::FILES;
use crate::errors::to_py;
use crate::example::append_feature;
use crate::interrupt::interruptible;
use crate::storage::storage_for;
use crate::text::{copy_bytes, ensure_room_for_texts};

/// The table of a source's images. Every column that is set has one value for each row.
#[pyclass(name = "Table", module = "fastrec._native.inputs")]
pub struct PyTable {
    pub table: Arc<Table>,
}

impl From<Table> for PyTable {
    fn from(inputs: Table) -> Self {
        Self { table: Arc::new(inputs) }
    }
}

#[pymethods]
impl PyTable {
    fn __len__(&self) -> usize {
        self.table.len()
    }

    #[getter]
    fn classes(&self) -> PyResult<&[String]> {
        class_list(&self.table.classes)
    }

    #[getter]
    fn box_classes(&self) -> PyResult<&[String]> {
        class_list(self.table.box_classes())
    }

    /// Whether any image has a label.
    #[getter]
    fn is_labelled(&self) -> bool {
        self.table.multi_label.is_some_and(|it| it.width > 0)
            || self.table.labels.iter().any(|&label| label != -1)
    }

    /// Gives its records whatever those of `other` say of their objects, as splits must agree.
    fn share_objects(&mut self, other: &Self) {
        let Some(theirs) = other.table.boxes() else { return };
        if let Some(boxes) = Arc::make_mut(&mut self.table).boxes_mut() {
            boxes.settle(&(&boxes.optional() | &theirs.optional()), &theirs.skeleton);
        }
    }

    #[getter]
    fn has_masks(&self) -> bool {
        self.table.masks().is_some()
    }

    /// The boxes, and the labels that occur among them.
    fn boxes(&self, py: Python<'_>) -> Option<(PyBoxes, BTreeSet<i64>)> {
        let boxes = self.table.boxes()?;
        let labels = |row| boxes.get(row).objects.integers(BOX_LABELS).to_vec();
        Some(py.detach(|| (PyBoxes(boxes.clone()), (0..boxes.len()).flat_map(labels).collect())))
    }

    /// For another process, which opens the same files.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let why = "another process cannot read images in an archive within an archive; unpack the \
                   outer one, or convert them with write_dir";
        let bytes = py.detach(|| self.table.to_bytes(|_| Err(Error::Value(why.into()))));
        copy_bytes(py, &bytes.map_err(to_py)?)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8], store: Option<Py<PyAny>>) -> PyResult<Self> {
        let store = storage_for(store);
        let open = |context: &Context| Table::from_bytes(bytes, &store, &store, context);
        interruptible(py, None, open).map(Self::from)
    }

    #[getter]
    fn multi_label_width(&self) -> Option<usize> {
        self.table.multi_label.map(|it| it.width)
    }

    #[getter]
    fn has_label_names(&self) -> bool {
        self.table.multi_label.is_some_and(|it| it.has_names)
    }

    /// Marks the extra feature `labels` as lists of ids below `width`.
    fn set_multi_label(&mut self, width: usize, has_names: bool) {
        Arc::make_mut(&mut self.table).multi_label = Some(MultiLabel { width, has_names });
    }

    fn extend_classes(&mut self, known: Vec<String>, known_for_boxes: Vec<String>) {
        Arc::make_mut(&mut self.table).extend_classes(&known, &known_for_boxes);
    }

    #[getter]
    fn extra_names(&self) -> Vec<&str> {
        self.table.extra().map(|(name, _)| name).collect()
    }

    fn remove_extra(&mut self, name: &str) {
        let fields = &mut Arc::make_mut(&mut self.table).fields;
        fields.retain(|(own, column)| own != name || !matches!(column, FieldColumn::Extra(_)));
    }

    fn rename_extra(&mut self, name: &str, new: &str) {
        for (own, column) in &mut Arc::make_mut(&mut self.table).fields {
            if own == name && matches!(column, FieldColumn::Extra(_)) {
                *own = new.into();
            }
        }
    }

    /// The first string that each row has of an extra feature, or else an empty one.
    fn extra_strings<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyList>> {
        let columns = self.table.extra().filter(|(own, _)| *own == name);
        let messages = columns.flat_map(|(_, it)| (0..it.len()).map(|row| it.get(row)));
        let first = |message| Feature::parse(message).ok()?.bytes().ok()?.first().copied();
        let strings = Vec::from_iter(messages.map(|it| first(it).unwrap_or_default()));
        ensure_room_for_texts(name, &strings).map_err(to_py)?;
        PyList::new(py, strings.into_iter().map(|it| PyBytes::new(py, it)))
    }

    /// The fields of [`Traits`].
    #[getter]
    fn traits(&self) -> (bool, bool, bool) {
        let Traits { has_captions, has_own_annotations, names_repeat } = self.table.traits;
        (has_captions, has_own_annotations, names_repeat)
    }

    fn set_traits(&mut self, has_captions: bool, has_own_annotations: bool, names_repeat: bool) {
        Arc::make_mut(&mut self.table).traits =
            Traits { has_captions, has_own_annotations, names_repeat };
    }

    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        ensure_room_for("the labels", size_of_val(&*self.table.labels)).map_err(to_py)?;
        Ok(PyArray1::from_slice(py, &self.table.labels))
    }

    /// The paths that records store.
    fn paths<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let images = &self.table.images;
        ensure_room_for_texts(FILES, images.iter().map(|file| file.path.0)).map_err(to_py)?;
        PyList::new(
            py,
            (0..images.len())
                .map(|row| images.get(row).path.to_native().into_owned().into_os_string()),
        )
    }

    /// Where one image is read.
    fn location(&self, row: usize) -> PyResult<OsString> {
        check_rows(&[row], self.table.len())?;
        let path = self.table.images.location(row);
        Ok(StoredPath(&StoredPath::encode(&path)).to_native().as_os_str().into())
    }

    fn take(&self, py: Python<'_>, rows: PyReadonlyArray1<'_, usize>) -> PyResult<Self> {
        let rows = check_rows(rows.as_slice()?, self.table.len())?;
        self.table.ensure_room_to_copy().map_err(to_py)?;
        Ok(py.detach(|| self.table.take(rows.iter().copied()).into()))
    }

    fn set_labels(
        &mut self,
        labels: PyReadonlyArray1<'_, i64>,
        classes: Vec<String>,
    ) -> PyResult<()> {
        ensure_room_for("the labels", size_of_val(labels.as_slice()?)).map_err(to_py)?;
        let labels = labels.as_slice()?.to_vec();
        let table = self.with_column(labels.len())?;
        (table.labels, table.classes) = (labels, classes);
        Ok(())
    }

    /// Takes the files that `masks` lists for the masks.
    fn set_masks(&mut self, masks: &Self) -> PyResult<()> {
        self.set_files(MASK, masks)
    }

    /// The table that lists its masks.
    fn masks(&self) -> Option<Self> {
        self.table.masks().map(|masks| Table::unlabelled(masks.clone()).into())
    }

    /// Takes the files that `files` lists for the further picture of that name.
    fn set_files(&mut self, name: &str, files: &Self) -> PyResult<()> {
        files.table.ensure_room_to_copy().map_err(to_py)?;
        self.with_column(files.table.len())?
            .set(name, FieldColumn::Planes(files.table.images.clone()));
        Ok(())
    }

    /// The rows whose paths end in `.npy`.
    fn array_rows(&self) -> BTreeSet<usize> {
        let files = self.table.images.iter().enumerate();
        files.filter(|(_, file)| file.path.0.ends_with(b".npy")).map(|(row, _)| row).collect()
    }

    /// Gives each image its row of `boxes`. `labels` holds the label of each class number there.
    fn set_boxes(
        &mut self,
        boxes: &PyBoxes,
        rows: PyReadonlyArray1<'_, usize>,
        labels: Vec<i64>,
        classes: Vec<String>,
    ) -> PyResult<()> {
        let rows = check_rows(rows.as_slice()?, boxes.0.len())?;
        ensure_room_for("the boxes", rows.len() * ROW_LEN).map_err(to_py)?;
        let mut taken = boxes.0.take(rows.iter().copied());
        taken.renumber(labels, classes);
        taken.ensure_room_to_convert(Context::default().threads()).map_err(to_py)?;
        self.with_column(rows.len())?.set(BOXES, FieldColumn::Objects(taken));
        Ok(())
    }

    fn add_extra(&mut self, key: String, values: &Bound<'_, PyAny>) -> PyResult<()> {
        let (mut features, mut footprint) = (Column::default(), Footprint::default());
        let what = format!("the values of {key:?}");
        for value in values.try_iter()? {
            values.py().check_signals()?;
            let (value, before) = (value?, features.size());
            // A value is copied on its way, and a number in a list may take ten bytes.
            let is_text = value.is_instance_of::<PyBytes>() || value.is_instance_of::<PyString>();
            let len = value.len().unwrap_or(0).saturating_mul(if is_text { 4 } else { 24 });
            ensure_room_for(&what, len).map_err(to_py)?;
            features.push_with(|out| append_feature(&key, &value, out))?;
            footprint.grow(&what, features.size() - before).map_err(to_py)?;
        }
        let table = self.with_column(features.len())?;
        let path = |row| table.images.get(row).path.to_native();
        let features = unify_kinds(features).map_err(|conflict| match conflict {
            KindConflict::StringsAndNumbers(strings, numbers) => {
                let [strings, numbers] = [strings, numbers].map(path);
                PyTypeError::new_err(format!(
                    "extra {key:?} must have one type, but is text for {strings:?} and numeric for {numbers:?}"
                ))
            }
            KindConflict::InexactInteger(row, integer) => PyValueError::new_err(format!(
                "extra {key:?} has floats, so it is stored as float32, which would change the \
                 {integer} of {:?}; make all its values integers, such as -1 for a gap",
                path(row)
            )),
        })?;
        table.set(&key, FieldColumn::Extra(features));
        Ok(())
    }
}

impl PyTable {
    /// The table, to be given a column of `len` values.
    fn with_column(&mut self, len: usize) -> PyResult<&mut Table> {
        let rows = self.table.len();
        if len != rows {
            return Err(PyValueError::new_err(format!(
                "{len} values were given for {rows} images"
            )));
        }
        Ok(Arc::make_mut(&mut self.table))
    }
}

fn class_list(classes: &[String]) -> PyResult<&[String]> {
    ensure_room_for_texts("the names of the classes", classes).map(|()| classes).map_err(to_py)
}

fn check_rows(rows: &[usize], len: usize) -> PyResult<&[usize]> {
    match rows.iter().find(|&&row| row >= len) {
        Some(row) => Err(PyIndexError::new_err(format!("there is no row {row} among {len}"))),
        None => Ok(rows),
    }
}
