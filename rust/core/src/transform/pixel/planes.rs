//! An image as one plane for each channel, with changes of tone held back so that they merge.

use super::kernels::color::stretch_some;
use super::kernels::layout::{mirror, split};
use super::kernels::lookup::{Table, look_up};
use crate::image::{Color, Pixels, Reason, Size, try_set_len};

#[derive(Clone, Copy)]
pub struct Tone {
    pub table: Table,
    /// The pivot and the factor, if the table is one stretch and nothing else.
    pub stretch: Option<(u8, f32)>,
}

impl From<Table> for Tone {
    fn from(table: Table) -> Self {
        Self { table, stretch: None }
    }
}

#[derive(Default)]
pub struct Plane {
    pub levels: Vec<u8>,
    /// What has yet to be done to `levels`.
    pub tone: Option<Tone>,
}

impl Plane {
    pub fn add_tone(&mut self, next: Tone) {
        let merged = |tone: Tone| tone.table.map(|level| next.table[usize::from(level)]).into();
        self.tone = Some(self.tone.map_or(next, merged));
    }

    /// The levels, with the tone applied.
    pub fn current(&mut self) -> &mut Vec<u8> {
        if let Some(Tone { table, stretch }) = self.tone.take() {
            let done =
                stretch.map_or(0, |(pivot, factor)| stretch_some(&mut self.levels, pivot, factor));
            look_up(&mut self.levels[done..], &table);
        }
        &mut self.levels
    }
}

pub struct Planes {
    pub size: Size,
    pub color: Color,
    /// All channels are alike, and only the first plane is kept.
    pub is_gray: bool,
    pub planes: [Plane; 3],
    spare: Vec<u8>,
}

impl Default for Planes {
    fn default() -> Self {
        let (size, planes) = (Size::new(0, 0), Default::default());
        Self { size, color: Color::Gray, is_gray: true, planes, spare: Vec::new() }
    }
}

impl Planes {
    pub fn load(&mut self, pixels: Pixels<'_>, flip: bool) -> Result<(), Reason> {
        (self.size, self.color) = (pixels.size, pixels.color);
        self.is_gray = pixels.color == Color::Gray;
        for plane in self.distinct() {
            try_set_len(&mut plane.levels, pixels.size.pixels())?;
            plane.tone = None;
        }
        let [a, b, c] = self.planes.each_mut().map(|plane| &mut plane.levels);
        if self.is_gray {
            a.copy_from_slice(pixels.data);
        } else {
            split(pixels.data.as_chunks().0, a, b, c);
        }
        if flip { self.replace(mirror) } else { Ok(()) }
    }

    /// The planes that are kept.
    pub fn distinct(&mut self) -> &mut [Plane] {
        &mut self.planes[..if self.is_gray { 1 } else { 3 }]
    }

    pub fn channel(&self, channel: usize) -> &Plane {
        &self.planes[if self.is_gray { 0 } else { channel }]
    }

    /// The current red, green and blue, unless the image is grey.
    pub fn rgb(&mut self) -> Option<[&mut Vec<u8>; 3]> {
        if self.is_gray {
            return None;
        }
        let [a, b, c] = self.planes.each_mut().map(Plane::current);
        Some(if self.color == Color::Bgr { [c, b, a] } else { [a, b, c] })
    }

    /// Gives each channel a plane of its own.
    pub fn separate(&mut self) -> Result<(), Reason> {
        if self.is_gray && self.color != Color::Gray {
            let [gray, others @ ..] = &mut self.planes;
            for plane in others {
                try_set_len(&mut plane.levels, gray.levels.len())?.copy_from_slice(&gray.levels);
                plane.tone = gray.tone;
            }
            self.is_gray = false;
        }
        Ok(())
    }

    /// Replaces each plane by what `kernel` writes, given the plane and its width.
    pub fn replace(&mut self, kernel: impl Fn(&[u8], usize, &mut [u8])) -> Result<(), Reason> {
        let (mut spare, size) = (std::mem::take(&mut self.spare), self.size);
        for plane in self.distinct() {
            try_set_len(&mut spare, size.pixels())?;
            kernel(plane.current(), size.width as usize, &mut spare);
            std::mem::swap(&mut plane.levels, &mut spare);
        }
        self.spare = spare;
        Ok(())
    }
}
