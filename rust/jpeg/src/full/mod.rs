//! Pixels at their own size, byte for byte as libjpeg-turbo gives them by default.

mod idct;
mod plane;

use std::ops::Range;

use plane::Plane;

use crate::layout::{Layout, Run};
use crate::pixels::write_row;
use crate::simd::Broad;
use crate::syntax::Frame;
use crate::target::Color;

pub fn layout(frame: &Frame, crop: &[Range<usize>; 2], color: Color) -> Layout {
    let kept = &[[8, 8]; 3][..color.channels()];
    Layout::new(frame, kept, Layout::window_around(frame, crop.clone()))
}

/// Writes each row of a crop as soon as its MCUs have arrived.
pub struct FullSize<'a> {
    frame: &'a Frame,
    layout: &'a Layout,
    planes: Vec<Plane<'a>>,
    color: Color,
    /// The rows shrink to those still to be written.
    crop: [Range<usize>; 2],
    out: std::slice::ChunksExactMut<'a, u8>,
}

impl<'a> FullSize<'a> {
    pub fn new(
        frame: &'a Frame,
        layout: &'a Layout,
        crop: [Range<usize>; 2],
        color: Color,
        out: &'a mut [u8],
    ) -> Self {
        let parts = frame.components.iter().zip(&layout.components).take(color.channels());
        let planes = parts.map(|(component, &part)| Plane::new(component, part, layout)).collect();
        let out = out.chunks_exact_mut(crop[0].len() * color.channels());
        Self { frame, layout, planes, color, crop, out }
    }

    pub fn put<B: Broad>(&mut self, simd: B, run: &Run<'_>) {
        for plane in &mut self.planes {
            simd.run(
                #[inline(always)]
                || plane.put(simd, run),
            );
        }
        let [columns, rows] = &self.layout.window;
        if run.column + run.count == columns.len() {
            let next = rows.start + run.row + 1;
            // The last row of pixels may need chroma from the next row of MCUs.
            let ready = next * self.frame.mcu_size[1] - usize::from(next < rows.end);
            simd.run(
                #[inline(always)]
                || self.write_rows(simd, ready),
            );
        }
    }

    #[inline(always)]
    fn write_rows<B: Broad>(&mut self, simd: B, end: usize) {
        let left = self.crop[0].start - self.layout.window[0].start * self.frame.mcu_size[0];
        for (y, out) in (self.crop[1].start..end).zip(&mut self.out) {
            self.crop[1].start = y + 1;
            if let [luma, blue, red] = &mut self.planes[..] {
                let (luma, blue, red) =
                    (&luma.row(y)[left..], &blue.row(y)[left..], &red.row(y)[left..]);
                write_row(
                    simd,
                    self.color,
                    out,
                    #[inline(always)]
                    |x| {
                        to_rgb(
                            simd,
                            simd.read_bytes(&luma[x..]),
                            simd.read_bytes(&blue[x..]),
                            simd.read_bytes(&red[x..]),
                        )
                    },
                );
            } else {
                let luma = &self.planes[0].row(y)[left..];
                write_row(
                    simd,
                    self.color,
                    out,
                    #[inline(always)]
                    |x| [simd.read_bytes(&luma[x..]); 3],
                );
            }
        }
    }
}

/// JFIF's conversion with 16-bit fractions; whole multiples are split off to make them fit.
#[inline(always)]
fn to_rgb<B: Broad>(simd: B, luma: B::Vector, blue: B::Vector, red: B::Vector) -> [B::Vector; 3] {
    let (blue, red) = (simd.add(blue, simd.splat(-128)), simd.add(red, simd.splat(-128)));
    let mut channels = [red, simd.mul(red, simd.splat(-1)), simd.add(blue, blue)];
    for (channel, fractions) in channels.iter_mut().zip([[0, 26345], [-22554, 18734], [-14942, 0]])
    {
        let fraction = simd.add_wide(simd.dot(blue, red, fractions), simd.splat_wide(1 << 15));
        *channel = simd.add(simd.add(luma, *channel), simd.narrow::<16>(fraction));
    }
    channels
}
