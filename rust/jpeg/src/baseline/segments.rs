//! Decoding only the window, each of its rows from the seek point before it.

use std::collections::VecDeque;
use std::iter::successors;

use super::interleave::{WATCH_RECORDS, advance};
use super::lane::{Cursor, Lane};
use super::points::{Place, SeekPoints};
use super::{Job, PIECE_VALUES};
use crate::layout::{Sink, deliver};
use crate::simd::Simd;
use crate::syntax::require;

/// Consecutive MCUs of one row and one restart interval.
struct Segment {
    first: Place,
    count: usize,
}

pub fn decode<S: Simd>(
    simd: S,
    job: &Job<'_>,
    lanes: &mut [Lane],
    points: &SeekPoints,
    sink: Sink<'_>,
) -> Option<()> {
    let (machine, bytes, bits) = (job.machine, job.stream.bytes(), job.stream.bit_count());
    let is_done = |lane: &Lane| lane.cursor.record >= lane.record_limit;
    let mut segments = job.layout.window[1].clone().flat_map(|row| segments_of(job, points, row));
    let (mut free, mut busy) = (Vec::from_iter(lanes), VecDeque::new());
    loop {
        while !free.is_empty()
            && let Some(segment) = segments.next()
        {
            let (segment, lane) = (segment?, free.pop()?);
            (lane.cursor, lane.limit) = (Cursor::at(segment.first.bit), bits);
            lane.record_limit = segment.count * job.layout.record_len;
            busy.push_back((segment, lane));
        }
        let unfinished = busy.iter_mut().map(|(_, lane)| &mut **lane).filter(|it| !is_done(it));
        if !advance::<S, WATCH_RECORDS>(simd, machine, bytes, unfinished) {
            // The fast loop leaves the last bits of the scan.
            let Some((_, lane)) = busy.front_mut() else { return Some(()) };
            while !is_done(lane) {
                lane.cursor.decode_mcu(machine, bytes, &mut lane.records);
                require(lane.cursor.bit <= bits)?;
            }
        }
        while busy.front().is_some_and(|(_, lane)| is_done(lane)) {
            let (Segment { mut first, count }, lane) = busy.pop_front()?;
            job.add_predictions(&mut lane.records, count, &mut first.predictions);
            deliver(job.frame, job.layout, first.mcu..first.mcu + count, &lane.records, sink);
            lane.clear(machine);
            free.push(lane);
        }
    }
}

/// What covers the window in one row. An item is `None` if the points cannot be this scan's.
fn segments_of(
    job: &Job<'_>,
    points: &SeekPoints,
    row: usize,
) -> impl Iterator<Item = Option<Segment>> {
    let (columns, interval_mcus) = (&job.layout.window[0], job.interval_mcus);
    let left = row * job.frame.mcus[0];
    let end = left + columns.end;
    // A restart marker serves as a seek point too.
    let place_before = move |mcu: usize| {
        let (point, interval) = (points.before(job.frame, mcu - left, row)?, mcu / interval_mcus);
        let bit = job.stream.interval(interval)?.start;
        let restart = Place { mcu: interval * interval_mcus, bit, predictions: [0; 3] };
        Some(if restart.mcu >= point.mcu { restart } else { point })
    };
    let segment_at = move |mcu: usize| {
        let first = place_before(mcu)?;
        let mut last = end.min((first.mcu + 1).next_multiple_of(interval_mcus));
        let far = first.mcu + PIECE_VALUES / job.layout.record_len;
        if far < last
            && let Some(cut) = place_before(far).filter(|cut| cut.mcu > mcu)
        {
            last = cut.mcu;
        }
        Some(Segment { first, count: last - first.mcu })
    };
    successors(Some(segment_at(left + columns.start)), move |last| {
        let next = last.as_ref().map(|it| it.first.mcu + it.count).filter(|&next| next < end)?;
        Some(segment_at(next))
    })
}
