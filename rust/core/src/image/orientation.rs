//! The eight EXIF orientations, applied to sizes, regions and pixels.

use super::{Rect, Region, Size};

/// What turns a stored image upright: first the mirrorings, then the transposition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Orientation {
    mirror_x: bool,
    mirror_y: bool,
    transpose: bool,
}

impl Orientation {
    pub const UPRIGHT: Self = Self { mirror_x: false, mirror_y: false, transpose: false };

    /// Values outside 1 to 8 leave the image as it is, as viewers do.
    pub fn from_exif(value: u64) -> Self {
        Self {
            mirror_x: matches!(value, 2 | 3 | 7 | 8),
            mirror_y: matches!(value, 3 | 4 | 6 | 7),
            transpose: matches!(value, 5..=8),
        }
    }

    pub fn inverse(self) -> Self {
        if self.transpose {
            Self { mirror_x: self.mirror_y, mirror_y: self.mirror_x, ..self }
        } else {
            self
        }
    }

    /// This turn, followed by `next`.
    pub fn then(self, next: Self) -> Self {
        let [x, y] = [next.mirror_x, next.mirror_y];
        let [x, y] = if self.transpose { [y, x] } else { [x, y] };
        let transpose = self.transpose ^ next.transpose;
        Self { mirror_x: self.mirror_x ^ x, mirror_y: self.mirror_y ^ y, transpose }
    }

    /// The rows that give a turned point's x and y, each from x, y and 1.
    pub fn matrix(self, size: Size) -> [[f64; 3]; 2] {
        let x = if self.mirror_x { [-1.0, 0.0, size.width.into()] } else { [1.0, 0.0, 0.0] };
        let y = if self.mirror_y { [0.0, -1.0, size.height.into()] } else { [0.0, 1.0, 0.0] };
        if self.transpose { [y, x] } else { [x, y] }
    }

    pub fn size(self, size: Size) -> Size {
        if self.transpose { Size::new(size.height, size.width) } else { size }
    }

    /// Where a region of an image of `size` lies once the image is turned.
    pub fn region(self, region: Region, size: Size) -> Region {
        let Region { mut x, mut y, width, height } = region;
        if self.mirror_x {
            x = f64::from(size.width) - (x + width);
        }
        if self.mirror_y {
            y = f64::from(size.height) - (y + height);
        }
        if self.transpose {
            Region { x: y, y: x, width: height, height: width }
        } else {
            Region { x, y, width, height }
        }
    }

    /// [`Self::region`] for a rectangle that lies inside the image.
    pub fn rect(self, rect: Rect, size: Size) -> Rect {
        let Region { x, y, width, height } = self.region(rect.region(), size);
        Rect { x: x as u32, y: y as u32, width: width as u32, height: height as u32 }
    }

    /// Turns an image of `size`, one element a pixel.
    pub fn turn<T: Copy>(self, pixels: &[T], size: Size, out: &mut [T]) {
        // Tiles keep the columns that a transposition reads in the cache.
        const TILE: usize = 64;
        let (width, height) = (size.width as isize, size.height as isize);
        let (left, step_x) = if self.mirror_x { (width - 1, -1) } else { (0, 1) };
        let (top, step_y) = if self.mirror_y { (height - 1, -width) } else { (0, width) };
        let (across, down) = if self.transpose { (step_y, step_x) } else { (step_x, step_y) };
        let out_width = self.size(size).width as usize;
        for (band, rows) in out.chunks_mut(out_width * TILE).enumerate() {
            for first in (0..out_width).step_by(TILE) {
                for (y, row) in (band * TILE..).zip(rows.chunks_exact_mut(out_width)) {
                    let mut at = top * width + left + y as isize * down + first as isize * across;
                    for pixel in row[first..].iter_mut().take(TILE) {
                        *pixel = pixels[at as usize];
                        at += across;
                    }
                }
            }
        }
    }

    /// [`Self::turn`] for pixels of one or three bytes.
    pub fn turn_bytes(self, pixels: &[u8], size: Size, out: &mut [u8]) {
        if pixels.len() == size.pixels() {
            self.turn(pixels, size, out);
        } else {
            self.turn::<[u8; 3]>(pixels.as_chunks().0, size, out.as_chunks_mut().0);
        }
    }
}
