//! A recipe's native steps.

use std::cell::RefCell;
use std::sync::Arc;

use fastrec_core::batch::{Pool, transform_pixels};
use fastrec_core::image::{Color, Pixels, Rect, Size};
use fastrec_core::loader::Epoch;
use fastrec_core::rng::{Rng, Stream};
use fastrec_core::sample::names;
use fastrec_core::transform::{Chain, Mixer, Pipeline, Renderer, Transform};
use numpy::{PyArray1, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::to_numpy;
use crate::errors::bad_json;

thread_local! {
    static RENDERER: RefCell<Renderer> = RefCell::default();
}

/// An image, its masks as flat arrays, each of its boxes that is left, and its key points with
/// whether they are mirrored.
type View<'py> = (
    Bound<'py, PyAny>,
    Vec<Bound<'py, PyArray1<u16>>>,
    Vec<Option<[f32; 4]>>,
    (Vec<[f64; 3]>, bool),
);

#[pyclass(frozen, name = "Pipeline", module = "fastrec._native.batch")]
pub struct PyPipeline {
    pub steps: Arc<Pipeline>,
    /// For the images that it makes as separate samples.
    pub pool: Arc<Pool>,
}

#[pymethods]
impl PyPipeline {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        let steps = Arc::new(serde_json::from_str(json).map_err(bad_json)?);
        Ok(Self { steps, pool: Pool::for_samples() })
    }

    /// Each view of an image of `(height, width, 1 or 3)`. The arrays must be contiguous.
    fn apply<'py>(
        &self,
        image: PyReadonlyArray3<'py, u8>,
        is_bgr: bool,
        masks: Vec<PyReadonlyArray2<'py, u16>>,
        boxes: Vec<[f64; 4]>,
        points: Vec<[f64; 3]>,
        seed: u64,
    ) -> PyResult<Vec<View<'py>>> {
        let (py, shape) = (image.py(), image.shape());
        let color = match shape[2] {
            1 => Color::Gray,
            3 if is_bgr => Color::Bgr,
            3 => Color::Rgb,
            _ => return Err(PyValueError::new_err("an image has 1 or 3 channels")),
        };
        let size = Size::new(shape[1].try_into()?, shape[0].try_into()?);
        let pixels = Pixels { data: image.as_slice()?, size, color };
        let masks = masks.iter().map(|mask| mask.as_slice()).collect::<Result<Vec<_>, _>>()?;
        let transform = |renderer: &mut Renderer| {
            let rng = Rng::new(&[seed]);
            transform_pixels(
                &self.steps,
                pixels,
                &masks,
                (&boxes, &points),
                rng,
                renderer,
                &self.pool,
            )
        };
        let views = py.detach(|| RENDERER.with_borrow_mut(transform));
        let views = views.map_err(|reason| PyValueError::new_err(reason.to_string()))?;
        let arrays = views.into_iter().map(|view| {
            let masks = view.masks.into_iter().map(|ids| PyArray1::from_vec(py, ids)).collect();
            Ok((to_numpy(py, view.image)?, masks, view.boxes, view.points))
        });
        arrays.collect()
    }
}

/// What a list of transforms does. The list and the answer are JSON.
#[pyfunction]
pub fn behavior_of(steps: &str) -> PyResult<String> {
    let steps: Chain = serde_json::from_str(steps).map_err(bad_json)?;
    serde_json::to_string(&steps.behavior()).map_err(bad_json)
}

/// What the engine would draw for the batch at a seed, an epoch and a position. Each mix is the
/// share that an image keeps, and for CutMix the left, top, width and height of the patch.
#[pyfunction]
pub fn draw_mixes(
    mixer: &str,
    height: u32,
    width: u32,
    draw: (u64, u64, u64),
) -> PyResult<Vec<(f64, Option<[u32; 4]>)>> {
    let mixer: Mixer = serde_json::from_str(mixer).map_err(bad_json)?;
    let rng = Epoch { seed: draw.0, number: draw.1 }.rng(Stream::Mixing, draw.2);
    let mixes = mixer.draw(Size::new(width, height), rng);
    let mixes = mixes.map_err(|reason| PyValueError::new_err(reason.to_string()))?;
    let numbers = |Rect { x, y, width, height }| [x, y, width, height];
    Ok(mixes.into_iter().map(|mix| (mix.kept, mix.patch.map(numbers))).collect())
}

/// Whether a feature of this name has an item for each box.
#[pyfunction]
pub fn is_per_box(name: &str) -> bool {
    [names::BOX_LABELS, names::CROWD].contains(&name) || fastrec_core::layout::is_per_box(name)
}
