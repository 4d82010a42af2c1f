//! The ways to give a box as four numbers.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BoxFormat {
    Xyxy,
    Xywh,
    Cxcywh,
    Yxyx,
}

impl BoxFormat {
    /// The box as `[xmin, ymin, xmax, ymax]`.
    pub fn to_corners(self, numbers: [f64; 4]) -> [f64; 4] {
        match (self, numbers) {
            (Self::Xyxy, _) => numbers,
            (Self::Xywh, [x, y, width, height]) => [x, y, x + width, y + height],
            (Self::Cxcywh, [x, y, width, height]) => {
                [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
            }
            (Self::Yxyx, [top, left, bottom, right]) => [left, top, right, bottom],
        }
    }

    pub fn of_corners(self, corners @ [left, top, right, bottom]: [f64; 4]) -> [f64; 4] {
        let (width, height) = (right - left, bottom - top);
        match self {
            Self::Xyxy | Self::Yxyx => self.to_corners(corners),
            Self::Xywh => [left, top, width, height],
            Self::Cxcywh => [(left + right) / 2.0, (top + bottom) / 2.0, width, height],
        }
    }
}
