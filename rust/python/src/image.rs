//! What Python needs to know about image formats, and Pillow as the decoder of the rare ones.

use fastrec_core::image::external::{ExternalDecoder, Header};
use fastrec_core::image::{Dtype, Raster, Reason, Samples, Size, collected};
use numpy::{Element, PyReadonlyArray1};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

static PILLOW: ExternalDecoder = ExternalDecoder { probe, decode };

#[pymodule]
pub mod image {
    use fastrec_core::image::{CODECS, Codec, NPY, external, probe};
    use fastrec_core::proto::Tensor;
    use pyo3::prelude::*;

    #[pyfunction]
    fn format_names() -> Vec<&'static str> {
        CODECS.iter().filter(|&&codec| codec != NPY).map(|codec| codec.name).collect()
    }

    /// The format, the type and the shape of an image file or a serialised tensor.
    #[pyfunction]
    fn identify(bytes: &[u8]) -> Option<(&'static str, String, Vec<usize>)> {
        let Some(codec) = Codec::of(bytes) else {
            return Tensor::parse(bytes).map(|it| ("tensor", it.dtype.into(), it.shape));
        };
        let info = probe(bytes).ok()?;
        let shape = vec![info.stored.height as usize, info.stored.width as usize, info.bands];
        Some((codec.name, info.dtype.name(), shape))
    }

    /// Every process that converts imports this module, an executor's workers too.
    #[pymodule_init]
    fn install_pillow(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        external::install(&super::PILLOW);
        Ok(())
    }
}

fn probe(file: &[u8], format: Option<&str>) -> Result<Option<Header>, Reason> {
    call_pillow("probe", file, format, |found| {
        let header =
            |(width, height, channels, dtype, exif, has_more_pictures): (_, _, _, String, _, _)| {
                Header {
                    dtype: Dtype::of_pixels(dtype.as_bytes()).unwrap_or(Dtype::Uint8),
                    size: Size::new(width, height),
                    channels,
                    exif,
                    has_more_pictures,
                }
            };
        Ok(found.extract::<Option<_>>()?.map(header))
    })
}

fn decode(file: &[u8], format: Option<&str>) -> Result<Option<Raster>, Reason> {
    call_pillow("decode", file, format, |decoded| {
        if decoded.is_none() {
            return Ok(None);
        }
        let (width, height, channels, flat, white, palette): (_, _, _, Bound<'_, PyAny>, _, _) =
            decoded.extract()?;
        let samples = if let Ok(values) = flat.extract() {
            Samples::U8(copy(values, |value: u8| value)?)
        } else if let Ok(values) = flat.extract() {
            Samples::U16(copy(values, |value: u16| value)?)
        } else if let Ok(values) = flat.extract() {
            Samples::F32(copy(values, |value: f32| value)?)
        } else {
            Samples::Integer(copy(flat.extract()?, |value: i32| value as f32)?)
        };
        Ok(Some(Raster {
            white,
            palette,
            ..Raster::new(samples, Size::new(width, height), channels)
        }))
    })
}

fn copy<T: Element + Copy, U>(
    values: PyReadonlyArray1<'_, T>,
    convert: impl Fn(T) -> U,
) -> PyResult<Vec<U>> {
    collected(values.as_slice()?.iter().map(|&value| convert(value)))
        .map_err(|why| PyMemoryError::new_err(why.to_string()))
}

/// Calls a function of `fastrec._pillow`. Whatever it raises becomes the file's error.
fn call_pillow<T>(
    function: &str,
    file: &[u8],
    format: Option<&str>,
    read: impl FnOnce(Bound<'_, PyAny>) -> PyResult<T>,
) -> Result<T, Reason> {
    let call = |py: Python<'_>| {
        let file = PyBytes::new_with(py, file.len(), |copy| {
            copy.copy_from_slice(file);
            Ok(())
        })?;
        read(py.import("fastrec._pillow")?.call_method1(function, (file, format))?)
    };
    let explain = |py: Python<'_>, error: PyErr| {
        if error.is_instance_of::<PyKeyboardInterrupt>(py) {
            // SAFETY: it has no precondition. It makes Python raise the interrupt once more.
            unsafe { pyo3::ffi::PyErr_SetInterrupt() };
        }
        if error.is_instance_of::<PyMemoryError>(py) {
            return Reason::TooLarge("there is no memory for it".into());
        }
        let (format, cause) = (format.unwrap_or("image"), error.value(py).to_string());
        Reason::Unsupported(format!("or corrupt {format}: Pillow says {:?}", cause.trim()))
    };
    Python::try_attach(|py| call(py).map_err(|error| explain(py, error)))
        .unwrap_or_else(|| Err("cannot be read while Python is shutting down".into()))
}
