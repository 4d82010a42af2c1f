//! The step that rotates, shears, scales and shifts, as Pillow's `transform` does.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod bicubic_avx2;
mod line;
mod matrix;
#[cfg(target_arch = "aarch64")]
mod neon;
mod sampling;

use bytemuck::Pod;

use self::line::{Line, ONE};
pub use self::matrix::{Affine, Matrix};
use self::sampling::Image;
use super::pad::Fill;
use crate::image::{Filter, Pixels, Rect, Size};
use crate::vector::{return_with_avx2, return_with_neon};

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
    /// With `mirrored`, `pixels` are read as if they had been flipped left to right.
    pub fn apply(&self, pixels: Pixels<'_>, mirrored: bool, out: &mut [u8]) {
        let (size, fill) = (self.input, self.fill.image);
        if pixels.color.channels() == 1 {
            let image = Image { pixels: pixels.data.as_chunks().0, size };
            self.sample(image, mirrored, [fill[0]], out, bilinear, bicubic);
        } else {
            let image = Image { pixels: pixels.data.as_chunks().0, size };
            self.sample(image, mirrored, fill, out, bilinear_rgb, bicubic_rgb);
        }
    }

    /// Interpolates one band of any type.
    pub fn apply_to_floats(&self, band: &[f32], fill: f32, out: &mut [f32]) {
        let is_cubic = matches!(self.filter, Filter::Bicubic | Filter::Lanczos);
        self.draw(false, fill, out, |line, out| {
            sampling::floats(band, self.input, is_cubic, line, out)
        });
    }

    /// Carries the step out by nearest neighbour.
    pub fn pick<T: Pod>(&self, input: &[T], mirrored: bool, fill: T, out: &mut [T]) {
        self.draw(mirrored, fill, out, |line, out| nearest(input, self.input, line, out));
    }

    fn sample<const N: usize>(
        &self,
        image: Image<'_, N>,
        mirrored: bool,
        fill: [u8; N],
        out: &mut [u8],
        bilinear: impl Fn(Image<'_, N>, Line, &mut [[u8; N]]),
        bicubic: impl Fn(Image<'_, N>, Line, &mut [[u8; N]]),
    ) where
        [u8; N]: Pod,
    {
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

fn nearest<T: Pod>(pixels: &[T], size: Size, line: Line, out: &mut [T]) {
    return_with_neon!(neon::nearest(pixels, size, line, out));
    sampling::nearest(pixels, size, line, out);
}

fn bilinear<const N: usize>(image: Image<'_, N>, line: Line, out: &mut [[u8; N]])
where
    [u8; N]: Pod,
{
    return_with_neon!(neon::bilinear(image, line, out));
    sampling::bilinear(image, line, out);
}

fn bilinear_rgb(image: Image<'_, 3>, line: Line, out: &mut [[u8; 3]]) {
    return_with_avx2!(avx2::bilinear(image, line, out));
    bilinear(image, line, out);
}

fn bicubic_rgb(image: Image<'_, 3>, line: Line, out: &mut [[u8; 3]]) {
    return_with_avx2!(bicubic_avx2::bicubic(image, line, out));
    bicubic(image, line, out);
}

fn bicubic<const N: usize>(image: Image<'_, N>, line: Line, out: &mut [[u8; N]])
where
    [u8; N]: Pod,
{
    return_with_neon!(neon::bicubic(image, line, out));
    sampling::bicubic(image, line, out);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Color;
    use crate::rng::Rng;
    use crate::vector::portably;

    fn assert_kernels_agree(size: Size, affine: Affine, rng: &mut Rng) {
        let noise: Vec<u32> = (0..size.pixels()).map(|_| rng.next_u64() as u32).collect();
        let (matrix, window, mirrored) = (affine.matrix(size), size.rect(), rng.chance(0.5));
        let fill = Fill { image: [1, 2, 3], mask: 0 };
        let map = |filter| AffineMap { input: size, matrix, window, filter, fill };
        let warps = |blank: u8| {
            let mut images = Vec::new();
            for filter in [Filter::Nearest, Filter::Bilinear, Filter::Bicubic] {
                for color in [Color::Rgb, Color::Gray] {
                    let data = &bytemuck::cast_slice(&noise)[..size.pixels() * color.channels()];
                    let mut out = vec![blank; data.len()];
                    map(filter).apply(Pixels { data, size, color }, mirrored, &mut out);
                    images.push(out);
                }
            }
            let mut ids = vec![u16::from(blank); noise.len()];
            let mut numbers = vec![u32::from(blank); noise.len()];
            let mask = &bytemuck::cast_slice(&noise)[..noise.len()];
            map(Filter::Nearest).pick(mask, mirrored, 7, &mut ids);
            map(Filter::Nearest).pick(&noise, mirrored, 7, &mut numbers);
            (images, ids, numbers)
        };
        // The outputs start out different, so that a pixel which neither kernel writes shows too.
        assert!(warps(0) == portably(|| warps(9)), "{affine:?} on {size}");
    }

    #[test]
    fn the_vector_kernels_give_the_portable_kernels_bytes() {
        let mut rng = Rng::new(&[0]);
        for _ in 0..500 {
            let size = Size::new(1 + rng.below(70) as u32, 1 + rng.below(40) as u32);
            let affine = Affine {
                angle: rng.between([-180.0, 180.0]) * rng.below(2) as f64,
                scale: rng.between([0.3, 3.0]),
                shear: [rng.between([-40.0, 40.0]), 0.0],
                ..Affine::IDENTITY
            };
            assert_kernels_agree(size, affine, &mut rng);
        }
    }

    #[test]
    fn they_agree_where_a_shift_keeps_one_direction_on_the_centres() {
        let mut rng = Rng::new(&[2]);
        for translate in [[2.3, 0.0], [0.0, -1.7], [-3.0, 0.4], [1.0, 2.0]] {
            assert_kernels_agree(
                Size::new(45, 20),
                Affine { translate, ..Affine::IDENTITY },
                &mut rng,
            );
        }
    }

    #[test]
    fn they_agree_where_coordinates_outgrow_32_bits() {
        let mut rng = Rng::new(&[1]);
        for (width, height) in [(32_768, 4), (32_769, 4), (70_000, 4), (8, 32_768)] {
            let affine = Affine { scale: 1.01, ..Affine::IDENTITY };
            assert_kernels_agree(Size::new(width, height), affine, &mut rng);
        }
        for scale in [1e-9, 1e-5, 1.3e-4] {
            let affine = Affine { scale, ..Affine::IDENTITY };
            assert_kernels_agree(Size::new(32_767, 5), affine, &mut rng);
        }
    }
}
