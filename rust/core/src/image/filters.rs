//! The shape of each resampling filter: Pillow's with antialiasing, and OpenCV's without.

use std::f64::consts::PI;

use fast_image_resize::{self as fir, FilterType, ResizeAlg};

use super::{Filter, Options};

#[derive(Clone, Copy)]
pub struct Kernel {
    /// The weight of a pixel at this distance from the centre.
    pub weight: fn(f64) -> f64,
    pub radius: f64,
    /// Whether it widens as an image shrinks.
    pub antialias: bool,
}

impl Kernel {
    pub fn of(&Options { filter, antialias, .. }: &Options) -> Self {
        let (radius, weight): (f64, fn(f64) -> f64) = match (filter, antialias) {
            (Filter::Area | Filter::Nearest, _) => (0.5, |x| f64::from(x > -0.5 && x <= 0.5)),
            (Filter::Bilinear, _) => (1.0, |x| (1.0 - x.abs()).max(0.0)),
            (Filter::Bicubic, true) => (2.0, |x| cubic(x, -0.5)),
            (Filter::Bicubic, false) => (2.0, |x| cubic(x, -0.75)),
            (Filter::Lanczos, true) => (3.0, |x| lanczos(x, 3.0)),
            (Filter::Lanczos, false) => (4.0, |x| lanczos(x, 4.0)),
        };
        Self { weight, radius, antialias }
    }

    /// The same, as the resizing library takes it.
    pub fn algorithm(self) -> Result<ResizeAlg, String> {
        let filter = fir::Filter::new("", self.weight, self.radius).map_err(|it| it.to_string())?;
        let kind = if self.antialias { ResizeAlg::Convolution } else { ResizeAlg::Interpolation };
        Ok(kind(FilterType::Custom(filter)))
    }
}

/// Keys' cubic.
fn cubic(x: f64, a: f64) -> f64 {
    match x.abs() {
        x @ ..1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        x @ ..2.0 => a * (((x - 5.0) * x + 8.0) * x - 4.0),
        _ => 0.0,
    }
}

fn lanczos(x: f64, radius: f64) -> f64 {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    if x.abs() < radius { sinc(x) * sinc(x / radius) } else { 0.0 }
}
