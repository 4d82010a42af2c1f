//! Sorts the events of one run into columns, by tag.

use std::collections::HashMap;

use super::graph::Graph;
use super::histogram::Bucket;
use super::message::{repeated, single};
use super::summary::{self, Payload, Text, Value};
use super::tensor::Tensor;
use crate::bytes::escaped_text;
use crate::proto::Malformed;
use crate::proto::wire::{Field, Fields};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wanted {
    #[default]
    Everything,
    Scalars,
}

#[derive(Debug, Default)]
pub struct Run {
    /// In the order of their first appearance.
    pub tags: Vec<Tag>,
    /// The last one logged.
    pub graph: Option<Graph>,
    /// The graph inside the last `MetaGraphDef`, if that came before any other graph.
    pub meta_graph: Option<Graph>,
    wanted: Wanted,
    positions: HashMap<Vec<u8>, usize>,
    /// The position of the tag that follows the latest one.
    next: usize,
}

/// Everything logged under one name, which may be of several kinds.
#[derive(Debug, Default)]
pub struct Tag {
    name: Vec<u8>,
    plugin: Vec<u8>,
    description: Vec<u8>,
    pub scalars: Series<f64>,
    /// Each point has any number of encoded images.
    pub images: Series<Vec<Vec<u8>>>,
    pub histograms: Series<Vec<Bucket>>,
    pub texts: Series<Text>,
    /// The last trace exported.
    pub trace: Option<Graph>,
    /// The plugin of values that are none of the above.
    pub unread: Option<String>,
}

/// Three columns of equal length.
#[derive(Debug)]
pub struct Series<T> {
    pub step: Vec<i64>,
    pub wall_time: Vec<f64>,
    pub value: Vec<T>,
}

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self { step: Vec::new(), wall_time: Vec::new(), value: Vec::new() }
    }
}

impl<T> Series<T> {
    fn push(&mut self, event: &Event<'_>, value: T) {
        self.step.push(event.step);
        self.wall_time.push(event.wall_time);
        self.value.push(value);
    }
}

#[derive(Debug, Default)]
pub(super) struct Event<'a> {
    pub wall_time: f64,
    step: i64,
    /// A field's number and bytes.
    content: (u32, &'a [u8]),
}

impl<'a> Event<'a> {
    pub fn parse(message: &'a [u8]) -> Result<Self, Malformed> {
        let mut event = Self::default();
        for field in Fields::new(message) {
            match field? {
                (1, Field::Fixed64(bits)) => event.wall_time = f64::from_bits(bits),
                (1, _) => return Err(Malformed("a record is not an event")),
                (2, Field::Varint(step)) => event.step = step as i64,
                (number @ 3..=9, Field::Bytes(bytes)) => event.content = (number, bytes),
                _ => {}
            }
        }
        Ok(event)
    }
}

impl Run {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, ..Self::default() }
    }

    /// Takes in a serialized `Event`. One bad value does not cost the event's other values.
    pub fn add_event(&mut self, message: &[u8]) -> Result<(), Malformed> {
        let event = Event::parse(message)?;
        match event.content {
            (5, summary) => {
                let mut outcome = Ok(());
                for value in repeated(summary, 1) {
                    outcome = outcome.and(value.and_then(|value| self.add_value(&event, value)));
                }
                return outcome;
            }
            _ if self.wanted == Wanted::Scalars => {}
            (4, graph) => self.graph = Some(Graph::parse(graph)?),
            (9, meta_graph) if self.graph.is_none() => {
                self.meta_graph = Some(Graph::parse(single(meta_graph, 2)?)?);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_value(&mut self, event: &Event<'_>, message: &[u8]) -> Result<(), Malformed> {
        let value = Value::parse(message)?;
        let wanted = self.wanted;
        let tag = self.tag(value.tag);
        for (kept, given) in
            [(&mut tag.plugin, value.plugin), (&mut tag.description, value.description)]
        {
            if !given.is_empty() && kept != given {
                given.clone_into(kept);
            }
        }
        tag.add(event, value.payload, wanted)
    }

    fn tag(&mut self, name: &[u8]) -> &mut Tag {
        // Tags mostly come in the same order at every step, which saves hashing them.
        let expected =
            Some(self.next).filter(|&at| self.tags.get(at).is_some_and(|it| it.name == name));
        let position =
            expected.or_else(|| self.positions.get(name).copied()).unwrap_or_else(|| {
                self.positions.insert(name.into(), self.tags.len());
                self.tags.push(Tag { name: name.into(), ..Tag::default() });
                self.tags.len() - 1
            });
        self.next = if position + 1 < self.tags.len() { position + 1 } else { 0 };
        &mut self.tags[position]
    }
}

impl Tag {
    pub fn name(&self) -> String {
        escaped_text(&self.name)
    }

    pub fn description(&self) -> String {
        escaped_text(&self.description)
    }

    fn add(
        &mut self,
        event: &Event<'_>,
        payload: Option<Payload<'_>>,
        wanted: Wanted,
    ) -> Result<(), Malformed> {
        match payload {
            Some(Payload::Simple(value)) => self.scalars.push(event, value.into()),
            Some(Payload::Tensor(tensor)) if self.plugin == b"scalars" => {
                self.scalars.push(event, Tensor::parse(tensor)?.number()?);
            }
            _ if wanted == Wanted::Scalars => {}
            Some(Payload::Tensor(tensor)) => self.add_tensor(event, Tensor::parse(tensor)?)?,
            Some(Payload::Image(image)) => self.images.push(event, vec![single(image, 4)?.into()]),
            Some(Payload::Histogram(histogram)) => {
                self.histograms.push(event, summary::proto_buckets(histogram)?);
            }
            Some(Payload::Audio) => self.unread = Some("audio".into()),
            None => self.unread = Some(escaped_text(&self.plugin)),
        }
        Ok(())
    }

    fn add_tensor(&mut self, event: &Event<'_>, tensor: Tensor<'_>) -> Result<(), Malformed> {
        match self.plugin.as_slice() {
            b"images" => self.images.push(event, summary::tensor_images(&tensor)?),
            b"histograms" => self.histograms.push(event, summary::tensor_buckets(&tensor)?),
            b"text" => self.texts.push(event, summary::tensor_text(tensor)?),
            b"graph_run_metadata" | b"graph_run_metadata_graph" => {
                let run_metadata = tensor.strings()?.pop().unwrap_or_default();
                self.trace = Some(Graph::from_run_metadata(run_metadata)?);
            }
            _ => self.unread = Some(escaped_text(&self.plugin)),
        }
        Ok(())
    }
}
