//! Many JPEGs in, small pixels out.

mod job;

pub use job::{Color, Filter, Job, Options, Rect, Region};

/// One worker's reusable buffers.
#[derive(Default)]
pub struct Decoder {}

impl Decoder {
    /// Fills the output of each job it can. `false` hands that job to a general decoder.
    pub fn decode_group(&mut self, jobs: &mut [Job<'_>], _options: &Options) -> Vec<bool> {
        vec![false; jobs.len()]
    }

    /// Whether each file is known to decode whole. `false` leaves the verdict to a general decoder.
    pub fn check_group(&mut self, files: &[&[u8]]) -> Vec<bool> {
        vec![false; files.len()]
    }
}
