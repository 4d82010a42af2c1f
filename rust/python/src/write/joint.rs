use std::path::PathBuf;

use fastrec_core::publish::JointCommit;
use pyo3::prelude::*;

use super::conversion::PyConversion;
use crate::interrupt::interruptible;
use crate::storage::storage_for;

/// The one commit of the datasets called `names` in the folder `dst`.
#[pyclass(name = "JointCommit", module = "fastrec._native.write", frozen)]
pub struct PyJointCommit(JointCommit);

#[pymethods]
impl PyJointCommit {
    #[new]
    fn new(
        py: Python<'_>,
        dst: PathBuf,
        store: Option<Py<PyAny>>,
        names: Vec<String>,
    ) -> PyResult<Self> {
        let storage = storage_for(store);
        interruptible(py, None, |context| JointCommit::open(storage, &dst, names, context))
            .map(Self)
    }

    /// The datasets that an earlier call committed without living to say so.
    #[getter]
    fn interrupted(&self) -> &[String] {
        &self.0.interrupted
    }

    /// Takes a finished conversion for each name, and the name and text of each file beside them.
    fn commit(
        &self,
        py: Python<'_>,
        mut conversions: Vec<PyRefMut<'_, PyConversion>>,
        files: Vec<(String, String)>,
    ) -> PyResult<()> {
        let publications = conversions.iter_mut().map(|it| it.take_publication());
        let publications = publications.collect::<PyResult<_>>()?;
        interruptible(py, None, |context| self.0.commit(publications, files, context))
    }
}
