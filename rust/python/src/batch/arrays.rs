//! The engine's arrays as numpy's, without a copy.

use std::any::Any;
use std::ptr::null_mut;

use fastrec_core::batch::{Array, Buffer};
use fastrec_core::image::Dtype;
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NPY_TYPES, NpyTypes, PY_ARRAY_API, npy_intp};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;

use super::lending::PyLoan;

/// Keeps an array's memory until the last view of it is gone.
#[pyclass(frozen, module = "fastrec._native.batch")]
struct Memory {
    _buffer: Buffer,
}

pub fn to_numpy(py: Python<'_>, array: Array) -> PyResult<Bound<'_, PyAny>> {
    let Array { form, mut data } = array;
    assert_eq!(form.bytes(), data.len());
    let signed = |sizes: &[usize]| Vec::from_iter(sizes.iter().map(|&size| size as npy_intp));
    let (mut shape, mut strides) = (signed(&form.shape), form.strides().as_deref().map(signed));
    let start = data.as_mut_ptr();
    // The lender's array becomes the base, so that Python can find whose memory this is.
    let memory = match data.loan().and_then(|loan| (loan as &dyn Any).downcast_ref::<PyLoan>()) {
        Some(loan) => loan.array.bind(py).clone(),
        None => Bound::new(py, Memory { _buffer: data })?.into_any(),
    };
    let descriptor = descriptor(py, form.dtype)?;
    // SAFETY: `start` points to as many aligned bytes as the shape and type need, and the strides
    // only reorder them. They do not move with the buffer, no Rust code touches them again, and the
    // array's base keeps them alive. numpy takes over the references to the descriptor and the base.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            descriptor.into_dtype_ptr(),
            shape.len() as _,
            shape.as_mut_ptr(),
            strides.as_mut().map_or(null_mut(), Vec::as_mut_ptr),
            start.cast(),
            NPY_ARRAY_WRITEABLE,
            null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), memory.into_ptr()) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

fn descriptor(py: Python<'_>, dtype: Dtype) -> PyResult<Bound<'_, PyArrayDescr>> {
    // numpy's int64 is `long` where that has 64 bits, which on Windows it has not.
    let is_long = size_of::<std::ffi::c_long>() == 8;
    let number = match dtype {
        // numpy has no such type. `fastrec._tensors` knows this one, which allows no arithmetic.
        Dtype::Bfloat16 => return PyArrayDescr::new(py, vec![("bfloat16", "<u2")]),
        Dtype::Bool => NPY_TYPES::NPY_BOOL,
        Dtype::Int8 => NPY_TYPES::NPY_BYTE,
        Dtype::Int16 => NPY_TYPES::NPY_SHORT,
        Dtype::Int32 => NPY_TYPES::NPY_INT,
        Dtype::Int64 if is_long => NPY_TYPES::NPY_LONG,
        Dtype::Int64 => NPY_TYPES::NPY_LONGLONG,
        Dtype::Uint8 => NPY_TYPES::NPY_UBYTE,
        Dtype::Uint16 => NPY_TYPES::NPY_USHORT,
        Dtype::Uint32 => NPY_TYPES::NPY_UINT,
        Dtype::Uint64 if is_long => NPY_TYPES::NPY_ULONG,
        Dtype::Uint64 => NPY_TYPES::NPY_ULONGLONG,
        Dtype::Float16 => NPY_TYPES::NPY_HALF,
        Dtype::Float32 => NPY_TYPES::NPY_FLOAT,
        Dtype::Float64 => NPY_TYPES::NPY_DOUBLE,
    };
    // SAFETY: for a built-in type's number, numpy gives a new reference to its descriptor.
    unsafe {
        let descriptor = PY_ARRAY_API.PyArray_DescrFromType(py, number as _);
        Ok(Bound::from_owned_ptr_or_err(py, descriptor.cast())?.cast_into_unchecked())
    }
}
