//! Groups of files to pixels: the fused JPEG path where it applies, libraries for the rest.

use super::{Color, Filter, Job, Pixels, Reason};

/// What the jobs of one group share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub filter: Filter,
    pub antialias: bool,
    /// Decode every pixel before resizing, rather than decoding at a reduced scale.
    pub exact: bool,
    pub color: Color,
    /// Red, green and blue behind transparency.
    pub background: [u8; 3],
    /// Turn images upright first. Regions and bounds then refer to the upright image.
    pub orient: bool,
}

impl Default for Options {
    /// How an image in a record is read: as stored, in full.
    fn default() -> Self {
        Self {
            filter: Filter::Bilinear,
            antialias: true,
            exact: true,
            color: Color::Rgb,
            background: [255; 3],
            orient: false,
        }
    }
}

/// One worker's reusable buffers.
#[derive(Default)]
pub struct Decoder {}

impl Decoder {
    /// Fills each job's output. A job that fails, fails alone.
    pub fn decode_group(&mut self, jobs: &mut [Job<'_>], _: &Options) -> Vec<Result<(), Reason>> {
        jobs.iter().map(|_| Err("not built yet".into())).collect()
    }

    /// Does a job whose image is `pixels`, converting their colour; `job.bytes` is not read.
    pub fn resize(&mut self, _: Pixels<'_>, _: &mut Job<'_>, _: &Options) -> Result<(), Reason> {
        Err("not built yet".into())
    }
}
