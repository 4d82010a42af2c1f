//! A trace of fastrec's own stages, in the forms that viewers open.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process;
use std::time::Duration;

use super::message::{put_bytes, put_integer, put_message};
use crate::proto::wire::{Field, put_field};
use crate::runtime::trace::{Stage, Total, Trace};

/// TensorBoard files timings under a device.
const DEVICE: &str = "/job:localhost/replica:0/task:0/device:CPU:0";

/// A `RunMetadata` with a node for each stage that ran, and the time that it took.
pub fn run_metadata(trace: &Trace) -> Vec<u8> {
    let mut out = Vec::new();
    put_message(&mut out, 1, |step_stats| {
        put_message(step_stats, 1, |device| {
            put_bytes(device, 1, DEVICE);
            for (stage, total) in trace.totals() {
                put_message(device, 2, |node| put_timing(node, stage, total.time));
            }
        });
    });
    put_message(&mut out, 4, |function| put_message(function, 2, |graph| put_graph(graph, trace)));
    out
}

fn node_name(stage: Stage) -> String {
    let (pipeline, name) = stage.names();
    format!("{pipeline}/{name}")
}

fn put_timing(node: &mut Vec<u8>, stage: Stage, time: Duration) {
    put_bytes(node, 1, node_name(stage));
    // The start, which TensorBoard does not show, and the length.
    put_integer(node, 2, 1);
    put_integer(node, 5, (time.as_micros() as u64).max(1));
}

fn put_graph(graph: &mut Vec<u8>, trace: &Trace) {
    let mut previous: Option<Stage> = None;
    for (stage, total) in trace.totals() {
        let input = previous.replace(stage).filter(|input| input.names().0 == stage.names().0);
        put_message(graph, 1, |node| {
            put_bytes(node, 1, node_name(stage));
            put_bytes(node, 2, format!("{stage:?}"));
            if let Some(input) = input {
                put_bytes(node, 3, node_name(input));
            }
            put_bytes(node, 4, DEVICE);
            put_attributes(node, total, trace.time);
        });
    }
}

fn put_attributes(node: &mut Vec<u8>, total: Total, whole: Duration) {
    let float = |value: f32| (4, Field::Fixed32(value.to_bits()));
    for (key, (number, field)) in [
        ("seconds", float(total.time.as_secs_f32())),
        ("busy_threads", float(total.time.div_duration_f32(whole))),
        ("spans", (3, Field::Varint(total.spans))),
    ] {
        put_message(node, 5, |entry| {
            put_bytes(entry, 1, key);
            put_message(entry, 2, |value| put_field(value, number, field));
        });
    }
}

/// The spans of each thread as JSON in Chrome's trace event format.
pub fn chrome_trace(trace: &Trace) -> String {
    let pid = process::id();
    let micros = |time: Duration| time.as_nanos() as f64 / 1000.0;
    let is_callers = |stage| matches!(stage, Stage::LoadWait | Stage::LoadCaller);
    let callers: BTreeSet<u32> =
        trace.spans.iter().filter(|span| is_callers(span.stage)).map(|span| span.thread).collect();
    let mut json = format!(
        r#"{{"otherData":{{"dropped_spans":{}}},"traceEvents":[
{{"ph":"M","name":"process_name","pid":{pid},"tid":0,"args":{{"name":"fastrec"}}}}"#,
        trace.dropped_spans()
    );
    // Writing to a string cannot fail.
    for tid in trace.spans.iter().map(|span| span.thread).collect::<BTreeSet<_>>() {
        let name = if callers.contains(&tid) { "caller" } else { "worker" };
        let _ = write!(
            json,
            r#",
{{"ph":"M","name":"thread_name","pid":{pid},"tid":{tid},"args":{{"name":"{name}"}}}}"#
        );
    }
    for span in &trace.spans {
        let ((pipeline, name), tid) = (span.stage.names(), span.thread);
        let (start, time) = (micros(span.start), micros(span.time));
        let _ = write!(
            json,
            r#",
{{"ph":"X","cat":"{pipeline}","name":"{name}","pid":{pid},"tid":{tid},"ts":{start},"dur":{time}}}"#
        );
    }
    json + "\n]}\n"
}
