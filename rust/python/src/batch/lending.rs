//! Memory for batches that a Python function allocates.

use std::ptr::NonNull;
use std::sync::Mutex;

use fastrec_core::batch::{Lender, Loan};
use fastrec_core::runtime::lock;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;

/// The size of the largest element type.
const ALIGNMENT: usize = 8;

#[derive(Debug)]
pub struct PyLender {
    /// Takes a length, and gives a uint8 array of that length to which nobody else writes.
    allocate: Py<PyAny>,
    interruption: Mutex<Option<PyErr>>,
}

impl PyLender {
    pub fn new(allocate: Py<PyAny>) -> Self {
        Self { allocate, interruption: Mutex::default() }
    }

    /// Raises the Ctrl-C that struck inside the function, where the caller's own thread called it.
    pub fn check_interruption(&self) -> PyResult<()> {
        lock(&self.interruption).take().map_or(Ok(()), Err)
    }

    fn call(&self, py: Python<'_>, len: usize) -> PyResult<PyLoan> {
        let array = self.allocate.bind(py).call1((len,))?.cast_into::<PyArray1<u8>>()?;
        let bytes = NonNull::from(array.try_readwrite()?.as_slice_mut()?);
        if bytes.len() != len || !bytes.addr().get().is_multiple_of(ALIGNMENT) {
            return Err(PyValueError::new_err("the memory has another length or is not aligned"));
        }
        Ok(PyLoan { array: array.into_any().unbind(), bytes })
    }
}

impl Lender for PyLender {
    /// An ordinary exception is dropped. Python tries again for the finished batch, and raises it then.
    fn lend(&self, len: usize) -> Option<Box<dyn Loan>> {
        Python::try_attach(|py| match self.call(py, len) {
            Ok(loan) => Some(Box::new(loan) as _),
            Err(error) if error.is_instance_of::<PyException>(py) => None,
            Err(error) => {
                let _earlier = lock(&self.interruption).replace(error);
                None
            }
        })?
    }
}

#[derive(Debug)]
pub struct PyLoan {
    /// Owns `bytes`. No Python code has it until the loan has ended.
    pub array: Py<PyAny>,
    bytes: NonNull<[u8]>,
}

// SAFETY: `bytes` is plain memory, which `array` keeps alive on any thread.
unsafe impl Send for PyLoan {}
// SAFETY: shared access only reads that memory.
unsafe impl Sync for PyLoan {}

impl Loan for PyLoan {
    fn bytes(&self) -> &[u8] {
        // SAFETY: `array` keeps the bytes alive, and only this loan writes to them.
        unsafe { self.bytes.as_ref() }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: `array` keeps the bytes alive, and only this loan reaches them.
        unsafe { self.bytes.as_mut() }
    }
}
