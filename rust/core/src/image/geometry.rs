//! Sizes and rectangles, in pixels from the top left corner.

use super::Reason;

/// The most pixels that one image may have, coming in or going out.
pub const MAX_PIXELS: u64 = 500_000_000;
/// The longest side that libjpeg, and so TensorFlow, reads.
pub const MAX_JPEG_SIDE: u32 = 65_500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    pub fn pixels(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// The rectangle that covers an image of this size.
    pub fn rect(self) -> Rect {
        Rect::new(0, 0, self.width, self.height)
    }

    pub fn region(self) -> Region {
        self.rect().region()
    }

    /// The part of the box `[xmin, ymin, xmax, ymax]` that lies in an image of this size.
    pub fn clip(self, corners: [f64; 4]) -> [f64; 4] {
        let sides = [self.width, self.height];
        std::array::from_fn(|at| corners[at].clamp(0.0, sides[at % 2].into()))
    }

    /// Refuses a size that no image may have, before anything is allocated for it.
    pub fn check(self) -> Result<Self, Reason> {
        match self.pixels() as u64 {
            0 => Err(Reason::Corrupt(None, format!("its header gives a size of {self}"))),
            1..=MAX_PIXELS => Ok(self),
            _ => Err(Reason::TooLarge(format!(
                "{self} is past the limit of {} megapixels",
                MAX_PIXELS / 1_000_000
            ))),
        }
    }
}

/// Height, then width, as in every message and argument.
impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}", self.height, self.width)
    }
}

/// A rectangle of whole pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Rect {
    pub fn new(x: u32, y: u32, width: u32, height: u32) -> Self {
        Self { x, y, width, height }
    }

    pub fn size(self) -> Size {
        Size::new(self.width, self.height)
    }

    pub fn region(self) -> Region {
        let [x, y, width, height] = [self.x, self.y, self.width, self.height].map(f64::from);
        Region { x, y, width, height }
    }
}

/// A rectangle whose edges may lie inside pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}
