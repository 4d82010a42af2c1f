//! Sources to Example payloads.

use super::{Failure, Note, Part, Recipe, Source};

/// One worker's reusable buffers.
pub struct Converter {}

impl Converter {
    /// `recipe` comes from [`Recipe::resolve`].
    pub fn new(_recipe: &Recipe) -> Self {
        Self {}
    }

    /// Appends each source's Example to its buffer. A source that fails leaves its buffer as it was.
    pub fn convert_group(
        &mut self,
        sources: &[Source<'_>],
        _records: &mut [Vec<u8>],
    ) -> Vec<Result<Vec<Note>, Failure>> {
        vec![Err(Failure { part: Part::Image, reason: "not built yet".into() }); sources.len()]
    }
}
