//! The pixels that one object covers, in a form that is small enough to keep for millions.

use serde::{Deserialize, Serialize};

use super::Runs;
use crate::image::{Mask, PNG, Reason};

/// No image is nearly this large, and sums of such numbers stay exact.
const FARTHEST: f64 = 1e9;

/// Records hold it in postcard's format, so the order of its variants and fields must stay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// All of the object's box.
    Box,
    Polygons(Polygons),
    Runs(Runs),
}

impl Shape {
    /// [`Self::Box`], packed.
    pub const BOX: &[u8] = &[0];

    pub fn pack(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("it is plain data")
    }

    /// Reads a packed shape, or a PNG file. No bytes mean that the object has no shape.
    pub fn unpack(bytes: &[u8]) -> Result<Option<Self>, Reason> {
        if bytes.is_empty() {
            return Ok(None);
        } else if (PNG.sniff)(bytes) {
            let Mask { ids, size, .. } = Mask::decode(bytes)?;
            return Ok(Some(Self::Runs(Runs::of_plane(&ids, size))));
        }
        let shape = postcard::from_bytes(bytes).map_err(|_| "an object's shape is damaged")?;
        if let Self::Runs(runs) = &shape {
            runs.check().map_err(|why| format!("an object {why}"))?;
        }
        Ok(Some(shape))
    }
}

/// The object covers what any of them does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Polygons {
    /// Whether they are in fractions of the image's sides, as YOLO gives them, or in pixels.
    pub are_fractions: bool,
    /// How many decimal places the numbers have.
    decimals: u8,
    /// For each polygon, the x and y of each corner, less those of the corner before it.
    steps: Vec<Vec<i64>>,
}

impl Polygons {
    /// Each of `polygons` lists x and y in turn.
    pub fn new(polygons: &[Vec<f64>], are_fractions: bool) -> Self {
        let exactly = Self::rounded(polygons, 2);
        let (decimals, (steps, _)) = match (exactly.1, are_fractions) {
            (true, _) => (2, exactly),
            (_, true) => (8, Self::rounded(polygons, 8)),
            _ => (4, Self::rounded(polygons, 4)),
        };
        Self { are_fractions, decimals, steps }
    }

    /// The steps, and whether nothing was lost by rounding.
    fn rounded(polygons: &[Vec<f64>], decimals: u8) -> (Vec<Vec<i64>>, bool) {
        let (scale, mut is_exact) = (scale_of(decimals), true);
        let steps = polygons.iter().map(|numbers| {
            let mut last = [0; 2];
            let steps = numbers.iter().enumerate().map(|(at, &number)| {
                let scaled = number.clamp(-FARTHEST, FARTHEST) * scale;
                let whole = (scaled + 0.5f64.copysign(scaled)) as i64;
                is_exact &= whole as f64 / scale == number;
                whole - std::mem::replace(&mut last[at % 2], whole)
            });
            steps.collect()
        });
        (steps.collect(), is_exact)
    }

    /// The corners of each polygon.
    pub fn corners(&self) -> Vec<Vec<[f64; 2]>> {
        let scale = scale_of(self.decimals);
        let polygon = |steps: &Vec<i64>| {
            let mut last = [0i64; 2];
            let corners = steps.as_chunks().0.iter().map(|&[x, y]| {
                last = [last[0].wrapping_add(x), last[1].wrapping_add(y)];
                last.map(|whole| whole as f64 / scale)
            });
            corners.collect()
        };
        self.steps.iter().map(polygon).collect()
    }
}

fn scale_of(decimals: u8) -> f64 {
    10u64.saturating_pow(decimals.into()) as f64
}

/// The corners of `[xmin, ymin, xmax, ymax]`, clockwise.
pub fn corners_of([left, top, right, bottom]: [f64; 4]) -> [[f64; 2]; 4] {
    [[left, top], [right, top], [right, bottom], [left, bottom]]
}
