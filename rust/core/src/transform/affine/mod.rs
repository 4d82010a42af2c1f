//! The step that rotates, shears, scales and shifts, as Pillow's `transform` does.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod line;
mod matrix;
#[cfg(target_arch = "aarch64")]
mod neon;
mod sampling;

use self::line::{Line, ONE, pixel};
pub use self::matrix::Affine;
pub(super) use self::matrix::Matrix;
use self::sampling::{Image, bicubic, bilinear};
use super::pad::Fill;
use crate::image::{Filter, Pixels, Rect, Size};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct AffineMap {
    pub input: Size,
    /// From a point of the output to a point of the input.
    pub matrix: Matrix,
    /// The part of the output that is drawn.
    pub window: Rect,
    pub filter: Filter,
    pub fill: Fill,
}

impl AffineMap {
    /// The box around the moved corners of `[xmin, ymin, xmax, ymax]`, clipped to the window.
    pub fn move_box(&self, corners: [f64; 4]) -> [f64; 4] {
        let [x0, y0, x1, y1] = self.matrix.inverse().hull(corners);
        let window = self.window.region();
        let [x0, x1] = [x0, x1].map(|x| (x - window.x).clamp(0.0, window.width));
        let [y0, y1] = [y0, y1].map(|y| (y - window.y).clamp(0.0, window.height));
        [x0, y0, x1, y1]
    }

    /// With `mirrored`, `pixels` are read as if they had been flipped left to right.
    pub fn apply(&self, pixels: Pixels<'_>, mirrored: bool, out: &mut [u8]) {
        let (size, fill) = (self.input, self.fill.image);
        if pixels.color.channels() == 1 {
            let image = Image { pixels: pixels.data.as_chunks().0, size };
            self.sample(image, mirrored, [fill[0]], out, bilinear);
        } else {
            let image = Image { pixels: pixels.data.as_chunks().0, size };
            self.sample(image, mirrored, fill, out, bilinear_rgb);
        }
    }

    /// Carries the step out by nearest neighbour.
    pub fn pick<T: Copy>(&self, input: &[T], mirrored: bool, fill: T, out: &mut [T]) {
        let width = self.input.width as usize;
        self.draw(mirrored, fill, out, |line, out| {
            for (out, [x, y]) in out.iter_mut().zip(line.points()) {
                *out = input[pixel(y) as usize * width + pixel(x) as usize];
            }
        });
    }

    fn sample<const N: usize>(
        &self,
        image: Image<'_, N>,
        mirrored: bool,
        fill: [u8; N],
        out: &mut [u8],
        bilinear: impl Fn(Image<'_, N>, Line, &mut [[u8; N]]),
    ) {
        let out = out.as_chunks_mut().0;
        match self.filter {
            Filter::Nearest => self.pick(image.pixels, mirrored, fill, out),
            Filter::Bilinear | Filter::Area => {
                self.draw(mirrored, fill, out, |line, out| bilinear(image, line, out));
            }
            Filter::Bicubic | Filter::Lanczos => {
                self.draw(mirrored, fill, out, |line, out| bicubic(image, line, out));
            }
        }
    }

    /// Calls `sample` for the part of each row that lies within the input, and fills the rest.
    fn draw<T: Copy>(
        &self,
        mirrored: bool,
        fill: T,
        out: &mut [T],
        sample: impl Fn(Line, &mut [T]),
    ) {
        let Rect { x, y, width, .. } = self.window;
        let far = [self.input.width, self.input.height].map(|side| i64::from(side) * ONE);
        for (row, y) in out.chunks_exact_mut(width as usize).zip(y..) {
            let mut line = Line::of_row(&self.matrix, x, y);
            if mirrored {
                line = line.mirrored(far[0]);
            }
            let inside = line.within([0, 0], far, row.len());
            row[..inside.start].fill(fill);
            row[inside.end..].fill(fill);
            sample(line.from(inside.start), &mut row[inside]);
        }
    }
}

fn bilinear_rgb(image: Image<'_, 3>, line: Line, out: &mut [[u8; 3]]) {
    #[cfg(target_arch = "x86_64")]
    if crate::vector::has_avx2() {
        // SAFETY: this branch runs only on CPUs with AVX2.
        return unsafe { avx2::bilinear(image, line, out) };
    }
    crate::vector::return_with_neon!(neon::bilinear(image, line, out));
    bilinear(image, line, out);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Color;
    use crate::rng::Rng;

    #[test]
    fn the_vector_kernel_gives_the_portable_kernels_bytes() {
        let mut rng = Rng::new(&[0]);
        for _ in 0..500 {
            let size = Size::new(1 + rng.below(70) as u32, 1 + rng.below(40) as u32);
            let data: Vec<u8> = (0..size.pixels() * 3).map(|_| rng.next_u64() as u8).collect();
            let affine = Affine {
                angle: rng.between([-180.0, 180.0]) * rng.below(2) as f64,
                scale: rng.between([0.3, 3.0]),
                shear: [rng.between([-40.0, 40.0]), 0.0],
                ..Affine::IDENTITY
            };
            let map = AffineMap {
                input: size,
                matrix: affine.matrix(size),
                window: size.rect(),
                filter: Filter::Bilinear,
                fill: Fill { image: [1, 2, 3], mask: 0 },
            };
            let (mut fast, mut portable) = (vec![0; data.len()], vec![9; data.len()]);
            let mirrored = rng.chance(0.5);
            map.apply(Pixels { data: &data, size, color: Color::Rgb }, mirrored, &mut fast);
            let image = Image { pixels: data.as_chunks().0, size };
            map.sample(image, mirrored, [1, 2, 3], &mut portable, bilinear);
            assert!(fast == portable, "{affine:?} on {size}");
        }
    }
}
