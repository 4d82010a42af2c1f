//! Events, encoded as `tf.summary` encodes them.

use super::graph::Graph;
use super::histogram::Bucket;
use super::message::{put_bytes, put_integer, put_message, repeated};
use super::summary::Value;
use super::tensor::{FLOAT32, FLOAT64, STRING};
use crate::proto::Malformed;
use crate::proto::wire::{Field, Fields, put_field};

/// What one event holds.
#[derive(Clone, Copy, Debug)]
pub enum EventContent<'a> {
    /// The first event of a file.
    Version,
    Summary(&'a [SummaryValue<'a>]),
    Serialized(Message, &'a [u8]),
    /// A serialized `RunMetadata` under a tag, as TensorFlow 1 logs it.
    RunMetadata(&'a str, &'a [u8]),
    /// A whole serialized `Event`, which has a time and a step of its own.
    Event(&'a [u8]),
}

/// A message that an event can hold, numbered as its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    Graph = 4,
    Summary = 5,
    SessionLog = 7,
    MetaGraph = 9,
}

/// One value of a summary.
#[derive(Clone, Copy, Debug)]
pub struct SummaryValue<'a> {
    pub tag: &'a str,
    pub description: &'a str,
    pub data: Data<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Data<'a> {
    Scalar(f32),
    Histogram(&'a [Bucket]),
    Images {
        width: usize,
        height: usize,
        pngs: &'a [Vec<u8>],
    },
    Text {
        shape: &'a [usize],
        strings: &'a [&'a [u8]],
    },
    /// TensorBoard shows the timings in `run_metadata` only if it is marked as `profiled`.
    Trace {
        run_metadata: &'a [u8],
        profiled: bool,
    },
}

impl EventContent<'_> {
    /// Checks bytes that came from elsewhere: one bad event stops TensorBoard's reader for good.
    pub(super) fn check(&self) -> Result<(), Malformed> {
        match *self {
            Self::Version | Self::Summary(_) => Ok(()),
            Self::Serialized(Message::Graph, graph) => Graph::parse(graph).map(drop),
            Self::Serialized(Message::Summary, summary) => {
                repeated(summary, 1).try_for_each(|value| Value::parse(value?).map(drop))
            }
            Self::Serialized(_, bytes) | Self::RunMetadata(_, bytes) | Self::Event(bytes) => {
                Fields::new(bytes).try_for_each(|field| field.map(drop))
            }
        }
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>, wall_time: f64, step: i64) {
        // Of a repeated field the last counts, so a whole event's own time prevails.
        put_field(out, 1, Field::Fixed64(wall_time.to_bits()));
        if step != 0 {
            put_integer(out, 2, step as u64);
        }
        match *self {
            Self::Version => {
                put_bytes(out, 3, "brain.Event:2");
                put_message(out, 10, |source| put_bytes(source, 1, "fastrec.summary"));
            }
            Self::Summary(entries) => put_message(out, Message::Summary as u32, |summary| {
                for entry in entries {
                    put_message(summary, 1, |value| entry.encode(value));
                }
            }),
            Self::Serialized(message, bytes) => put_bytes(out, message as u32, bytes),
            Self::RunMetadata(tag, bytes) => put_message(out, 8, |tagged| {
                put_bytes(tagged, 1, tag);
                put_bytes(tagged, 2, bytes);
            }),
            Self::Event(bytes) => out.extend_from_slice(bytes),
        }
    }
}

impl SummaryValue<'_> {
    fn encode(&self, out: &mut Vec<u8>) {
        put_bytes(out, 1, self.tag);
        put_message(out, 8, |tensor| self.data.encode_tensor(tensor));
        put_message(out, 9, |metadata| {
            put_message(metadata, 1, |plugin| self.data.encode_plugin(plugin));
            if !self.description.is_empty() {
                put_bytes(metadata, 3, self.description);
            }
        });
    }
}

impl Data<'_> {
    fn encode_plugin(&self, out: &mut Vec<u8>) {
        let name = match self {
            Self::Scalar(_) => "scalars",
            Self::Histogram(_) => "histograms",
            Self::Images { .. } => "images",
            Self::Text { .. } => "text",
            Self::Trace { profiled: true, .. } => "graph_run_metadata",
            Self::Trace { profiled: false, .. } => "graph_run_metadata_graph",
        };
        put_bytes(out, 1, name);
        if matches!(self, Self::Trace { .. }) {
            put_bytes(out, 2, "1"); // The version of the plugin's format.
        }
    }

    fn encode_tensor(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Scalar(value) => {
                put_type(out, FLOAT32, &[]);
                put_bytes(out, 4, value.to_le_bytes());
            }
            Self::Histogram(buckets) => {
                put_type(out, FLOAT64, &[buckets.len(), 3]);
                let numbers = buckets.as_flattened().iter().flat_map(|number| number.to_le_bytes());
                put_message(out, 4, |content| content.extend(numbers));
            }
            Self::Images { width, height, pngs } => {
                put_type(out, STRING, &[2 + pngs.len()]);
                put_bytes(out, 8, width.to_string());
                put_bytes(out, 8, height.to_string());
                pngs.iter().for_each(|png| put_bytes(out, 8, png));
            }
            Self::Text { shape, strings } => {
                put_type(out, STRING, shape);
                strings.iter().for_each(|string| put_bytes(out, 8, string));
            }
            Self::Trace { run_metadata, .. } => {
                put_type(out, STRING, &[]);
                put_bytes(out, 8, run_metadata);
            }
        }
    }
}

fn put_type(tensor: &mut Vec<u8>, dtype: u64, shape: &[usize]) {
    put_integer(tensor, 1, dtype);
    put_message(tensor, 2, |dims| {
        for &size in shape {
            put_message(dims, 2, |dim| put_integer(dim, 1, size as u64));
        }
    });
}
