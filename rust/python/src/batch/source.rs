//! What a `Dataset` reads from.

use std::sync::Arc;

use fastrec_core::source::SampleSource;
use pyo3::prelude::*;

use crate::inputs::PyListedSamples;
use crate::records::PyRecordSet;

#[derive(FromPyObject)]
pub enum Source {
    Records(Py<PyRecordSet>),
    Listed(Py<PyListedSamples>),
}

impl Source {
    pub fn samples(&self) -> Arc<dyn SampleSource> {
        match self {
            Self::Records(records) => records.get().set.clone(),
            Self::Listed(listed) => listed.get().0.clone(),
        }
    }
}
