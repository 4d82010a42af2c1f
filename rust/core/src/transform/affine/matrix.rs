//! Affine maps of the plane. Sines come from `libm`, so that every system gets the same pixels.

use crate::image::{Region, Size};

/// The arguments of torchvision's `affine`. Angles are in degrees, clockwise; pairs are `[x, y]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine {
    pub angle: f64,
    pub translate: [f64; 2],
    pub scale: f64,
    pub shear: [f64; 2],
    /// `None` is the middle of the image.
    pub center: Option<[f64; 2]>,
}

impl Affine {
    pub const IDENTITY: Self =
        Self { angle: 0.0, translate: [0.0; 2], scale: 1.0, shear: [0.0; 2], center: None };

    /// The map from the output back to an image of `size`.
    pub(in crate::transform) fn matrix(&self, size: Size) -> Matrix {
        let (angle, [shear_x, shear_y]) =
            (self.angle.to_radians(), self.shear.map(f64::to_radians));
        let a = libm::cos(angle - shear_y) / libm::cos(shear_y);
        let c = libm::sin(angle - shear_y) / libm::cos(shear_y);
        let b = -(a * libm::tan(shear_x) + libm::sin(angle));
        let d = libm::cos(angle) - c * libm::tan(shear_x);
        let [xx, xy, yx, yy] = [d, -b, -c, a].map(|factor| factor / self.scale);
        let Region { width, height, .. } = size.region();
        let [x, y] = self.center.unwrap_or([width / 2.0, height / 2.0]);
        Matrix([[xx, xy, x], [yx, yy, y]])
            .after_shift([-x - self.translate[0], -y - self.translate[1]])
    }
}

/// The rows give x and y, each from x, y and 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matrix(pub [[f64; 3]; 2]);

impl Matrix {
    pub const IDENTITY: Self = Self([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);

    /// The map of Pillow's `rotate` back to an image of `size`, and the size of the result.
    pub fn rotation(
        size: Size,
        degrees: f64,
        expand: bool,
        center: Option<[f64; 2]>,
    ) -> (Self, Size) {
        let (sin, cos) = libm::sincos((degrees % 360.0).to_radians());
        // Rounding makes a quarter turn exact.
        let [sin, cos] = [sin, cos].map(|value| (value * 1e15).round() / 1e15);
        let Region { width, height, .. } = size.region();
        let [x, y] = center.unwrap_or([width / 2.0, height / 2.0]);
        let matrix = Self([[cos, -sin, x], [sin, cos, y]]).after_shift([-x, -y]);
        if !expand {
            return (matrix, size);
        }
        let [x0, y0, x1, y1] = matrix.hull([0.0, 0.0, width, height]);
        let [across, down] = match center {
            None if cos == 0.0 => [height, width],
            _ => [x1.ceil() - x0.floor(), y1.ceil() - y0.floor()].map(|side| side.max(1.0)),
        };
        let matrix = matrix.after_shift([(width - across) / 2.0, (height - down) / 2.0]);
        (matrix, Size::new(across as u32, down as u32))
    }

    /// Whether it only shifts, by whole pixels, so that every filter gives the same result.
    pub fn is_whole_shift(&self) -> bool {
        *self == Self::IDENTITY.after_shift(self.map([0.0; 2]).map(f64::round))
    }

    pub fn map(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        self.0.map(|[by_x, by_y, offset]| by_x * x + by_y * y + offset)
    }

    /// The map that first adds `shift` to a point.
    pub fn after_shift(&self, shift: [f64; 2]) -> Self {
        let ([[xx, xy, _], [yx, yy, _]], [x, y]) = (self.0, self.map(shift));
        Self([[xx, xy, x], [yx, yy, y]])
    }

    /// This map, followed by `next`.
    pub fn then(&self, next: &Self) -> Self {
        let [x, y] = self.0;
        let row = |[by_x, by_y, offset]: [f64; 3]| {
            let [a, b, c] = std::array::from_fn(|at| by_x * x[at] + by_y * y[at]);
            [a, b, c + offset]
        };
        Self(next.0.map(row))
    }

    pub fn inverse(&self) -> Self {
        let [[xx, xy, x], [yx, yy, y]] = self.0;
        let [xx, xy, yx, yy] = [yy, -xy, -yx, xx].map(|factor| factor / (xx * yy - xy * yx));
        Self([[xx, xy, 0.0], [yx, yy, 0.0]]).after_shift([-x, -y])
    }

    /// The box around the four mapped corners of `[xmin, ymin, xmax, ymax]`.
    pub fn hull(&self, [x0, y0, x1, y1]: [f64; 4]) -> [f64; 4] {
        let points = [[x0, y0], [x1, y0], [x1, y1], [x0, y1]].map(|corner| self.map(corner));
        let nothing = [f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY];
        points
            .iter()
            .fold(nothing, |[x0, y0, x1, y1], &[x, y]| [x0.min(x), y0.min(y), x1.max(x), y1.max(y)])
    }
}
