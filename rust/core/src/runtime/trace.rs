//! Spans that show where a conversion or a loader spends its time.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::process;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::lock;
use crate::os::PerProcess;

/// Later spans count towards the totals, but are not kept one by one.
pub const MAX_SPANS: usize = 250_000;

/// In the order that data passes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

impl Stage {
    /// The pipeline's name and the stage's own.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::WriteList => ("write_dir", "list"),
            Self::WriteRead => ("write_dir", "read"),
            Self::WriteConvert => ("write_dir", "convert"),
            Self::WriteCompress => ("write_dir", "compress"),
            Self::WriteStore => ("write_dir", "store"),
            Self::WritePublish => ("write_dir", "publish"),
            Self::LoadRead => ("loader", "read"),
            Self::LoadDecode => ("loader", "decode"),
            Self::LoadWait => ("loader", "wait"),
            Self::LoadCaller => ("loader", "caller"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Total {
    pub spans: u64,
    /// Without the spans nested in them, so that no moment of a thread counts twice.
    pub time: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct TimedSpan {
    pub stage: Stage,
    pub thread: u32,
    /// Since the trace began.
    pub start: Duration,
    pub time: Duration,
}

#[derive(Debug)]
pub struct Trace {
    began: Instant,
    totals: BTreeMap<Stage, Total>,
    pub spans: Vec<TimedSpan>,
    /// From [`start`] to [`stop`].
    pub time: Duration,
}

impl Trace {
    fn new() -> Self {
        let totals = BTreeMap::new();
        Self { began: Instant::now(), totals, spans: Vec::new(), time: Duration::ZERO }
    }

    /// The stages that ran, in order, each summed over all threads.
    pub fn totals(&self) -> impl Iterator<Item = (Stage, Total)> {
        self.totals.iter().map(|(&stage, &total)| (stage, total))
    }

    pub fn dropped_spans(&self) -> u64 {
        self.totals().map(|(_, total)| total.spans).sum::<u64>() - self.spans.len() as u64
    }

    fn add(&mut self, stage: Stage, began: Instant, time: Duration, nested: Duration) {
        // A span may outlive the trace in which it began.
        let Some(start) = began.checked_duration_since(self.began) else { return };
        let total = self.totals.entry(stage).or_default();
        total.spans += 1;
        total.time += time.saturating_sub(nested);
        if self.spans.len() < MAX_SPANS {
            self.spans.push(TimedSpan { stage, thread: thread_number(), start, time });
        }
    }
}

/// The process that is tracing, or 0. A forked child is not.
static TRACED_PROCESS: AtomicU32 = AtomicU32::new(0);
static TRACE: PerProcess<Mutex<Option<Trace>>> = PerProcess::new();

fn thread_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    thread_local!(static NUMBER: u32 = NEXT.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

#[inline]
pub fn is_on() -> bool {
    let traced = TRACED_PROCESS.load(Relaxed);
    traced != 0 && traced == process::id()
}

/// Starts recording the spans of every thread, unless that is already going on.
pub fn start() {
    let mut trace = lock(TRACE.get());
    trace.get_or_insert_with(Trace::new);
    TRACED_PROCESS.store(process::id(), Relaxed);
}

/// Ends the recording, if there is one.
pub fn stop() -> Option<Trace> {
    let mut trace = lock(TRACE.get());
    TRACED_PROCESS.store(0, Relaxed);
    trace.take().map(|trace| Trace { time: trace.began.elapsed(), ..trace })
}

/// Times its stage until dropped.
#[must_use]
pub struct Span(Option<Begun>);

struct Begun {
    stage: Stage,
    at: Instant,
    timed_before: Duration,
}

thread_local! {
    /// How much of this thread's time its finished spans cover.
    static TIMED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

#[inline]
pub fn span(stage: Stage) -> Span {
    Span(is_on().then(|| Begun { stage, at: Instant::now(), timed_before: TIMED.get() }))
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if let Some(begun) = &self.0 {
            begun.finish();
        }
    }
}

impl Begun {
    #[cold]
    fn finish(&self) {
        let time = self.at.elapsed();
        let nested = match self.stage {
            // It outlives the call that began it, so it may overlap others, or change threads.
            Stage::LoadCaller => Duration::ZERO,
            _ => TIMED.replace(self.timed_before + time).saturating_sub(self.timed_before),
        };
        if let Some(trace) = lock(TRACE.get()).as_mut() {
            trace.add(self.stage, self.at, time, nested);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_micros(1);

    #[test]
    fn spans_past_the_limit_still_count() {
        let mut trace = Trace::new();
        let count = MAX_SPANS as u32 + 7;
        for _ in 0..count {
            trace.add(Stage::LoadRead, trace.began, TICK, Duration::ZERO);
        }
        assert_eq!((trace.spans.len(), trace.dropped_spans()), (MAX_SPANS, 7));
        let totals: Vec<_> = trace.totals().map(|(stage, total)| (stage, total.time)).collect();
        assert_eq!(totals, [(Stage::LoadRead, TICK * count)]);
    }

    #[test]
    fn a_span_from_an_earlier_trace_is_left_out() {
        let mut trace = Trace::new();
        trace.add(Stage::LoadCaller, trace.began - TICK, TICK, Duration::ZERO);
        assert_eq!(trace.totals().count(), 0);
    }
}
