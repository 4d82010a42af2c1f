//! The shape of each resampling filter: Pillow's with antialiasing, and OpenCV's without.

use std::f64::consts::PI;

use fast_image_resize::{self as fir, FilterType, ResizeAlg};

use super::{Filter, Options};

#[derive(Clone, Copy)]
pub struct Kernel {
    /// The weight of a pixel at this distance from the centre.
    pub weight: fn(f64) -> f64,
    /// The same for many distances, in place.
    #[cfg(target_arch = "x86_64")]
    pub weigh: fn(&mut [f64]),
    pub radius: f64,
    /// Whether it widens as an image shrinks.
    pub antialias: bool,
}

impl Kernel {
    pub fn of(&Options { filter, antialias, .. }: &Options) -> Self {
        macro_rules! kernel {
            ($radius:expr, |$x:ident| $weight:expr) => {{
                #[cfg(target_arch = "x86_64")]
                crate::vector::vectorized! {
                    fn weigh(distances: &mut [f64]) {
                        for distance in distances {
                            let $x = *distance;
                            *distance = $weight;
                        }
                    }
                }
                Self {
                    weight: |$x| $weight,
                    #[cfg(target_arch = "x86_64")]
                    weigh,
                    radius: $radius,
                    antialias,
                }
            }};
        }
        match (filter, antialias) {
            (Filter::Area | Filter::Nearest, _) => {
                kernel!(0.5, |x| f64::from(x > -0.5 && x <= 0.5))
            }
            (Filter::Bilinear, _) => kernel!(1.0, |x| (1.0 - x.abs()).max(0.0)),
            (Filter::Bicubic, true) => kernel!(2.0, |x| cubic(x, -0.5)),
            (Filter::Bicubic, false) => kernel!(2.0, |x| cubic(x, -0.75)),
            (Filter::Lanczos, true) => kernel!(3.0, |x| lanczos(x, 3.0)),
            (Filter::Lanczos, false) => kernel!(4.0, |x| lanczos(x, 4.0)),
        }
    }

    /// The same, as the resizing library takes it.
    pub fn algorithm(self) -> Result<ResizeAlg, String> {
        let filter = fir::Filter::new("", self.weight, self.radius).map_err(|it| it.to_string())?;
        let kind = if self.antialias { ResizeAlg::Convolution } else { ResizeAlg::Interpolation };
        Ok(kind(FilterType::Custom(filter)))
    }
}

/// Keys' cubic.
#[inline(always)]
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
