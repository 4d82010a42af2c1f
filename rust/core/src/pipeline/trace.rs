//! Spans that show where a conversion or a loader spends its time.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    WriteList,
    WriteRead,
    WriteConvert,
    WriteCompress,
    WriteStore,
    WritePublish,
    LoadRead,
    LoadDecode,
    /// The caller waits for a batch.
    LoadWait,
    /// The caller's own loop, between two batches.
    LoadCaller,
}

/// Times its stage until dropped.
#[must_use]
pub struct Span(());

pub fn span(_stage: Stage) -> Span {
    Span(())
}
