//! Reads the nodes of a `GraphDef`.

use super::message::{repeated, single};
use crate::bytes::escaped_text;
use crate::proto::Malformed;
use crate::proto::wire::{Field, Fields};

#[derive(Debug, Default, PartialEq)]
pub struct Graph {
    pub nodes: Vec<Node>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Node {
    pub name: String,
    pub op: String,
    pub device: String,
    /// `node`, or `node:1` for another output than its first.
    pub inputs: Vec<String>,
    pub control_inputs: Vec<String>,
    pub colocated_with: Vec<String>,
    /// Those that are a single number, string or flag.
    pub attributes: Vec<(String, Attribute)>,
}

#[derive(Debug, PartialEq)]
pub enum Attribute {
    Text(String),
    Integer(i64),
    Float(f32),
    Flag(bool),
}

impl Graph {
    pub fn parse(message: &[u8]) -> Result<Self, Malformed> {
        let nodes = repeated(message, 1).map(|node| Node::parse(node?));
        Ok(Self { nodes: nodes.collect::<Result<_, _>>()? })
    }

    /// The traced functions of a `RunMetadata` as one graph, named as TensorBoard names them.
    pub fn from_run_metadata(message: &[u8]) -> Result<Self, Malformed> {
        let functions = repeated(message, 4).collect::<Result<Vec<_>, _>>()?;
        let mut merged = Self::default();
        for (index, function) in functions.iter().enumerate() {
            let mut nodes = Self::parse(single(function, 2)?)?.nodes;
            if functions.len() > 1 {
                let scope = format!("graph_{}/", index + 1);
                nodes.iter_mut().for_each(|node| node.move_into(&scope));
            }
            merged.nodes.append(&mut nodes);
        }
        Ok(merged)
    }
}

impl Node {
    fn parse(message: &[u8]) -> Result<Self, Malformed> {
        let mut node = Self::default();
        for field in Fields::new(message) {
            match field? {
                (1, Field::Bytes(name)) => node.name = escaped_text(name),
                (2, Field::Bytes(op)) => node.op = escaped_text(op),
                (3, Field::Bytes([b'^', input @ ..])) => {
                    node.control_inputs.push(escaped_text(input))
                }
                (3, Field::Bytes(input)) => node.inputs.push(escaped_text(input)),
                (4, Field::Bytes(device)) => node.device = escaped_text(device),
                (5, Field::Bytes(entry)) => node.add(single(entry, 1)?, single(entry, 2)?)?,
                _ => {}
            }
        }
        Ok(node)
    }

    fn add(&mut self, key: &[u8], value: &[u8]) -> Result<(), Malformed> {
        let attribute = match Fields::new(value).last().transpose()? {
            Some((1, Field::Bytes(list))) if key == b"_class" => {
                for class in repeated(list, 2) {
                    self.colocated_with.extend(class?.strip_prefix(b"loc:@").map(escaped_text));
                }
                return Ok(());
            }
            Some((2, Field::Bytes(bytes))) => Attribute::Text(escaped_text(bytes)),
            Some((3, Field::Varint(bits))) => Attribute::Integer(bits as i64),
            Some((4, Field::Fixed32(bits))) => Attribute::Float(f32::from_bits(bits)),
            Some((5, Field::Varint(bits))) => Attribute::Flag(bits != 0),
            _ => return Ok(()),
        };
        self.attributes.push((escaped_text(key), attribute));
        Ok(())
    }

    fn move_into(&mut self, scope: &str) {
        let lists = [&mut self.inputs, &mut self.control_inputs, &mut self.colocated_with];
        for name in lists.into_iter().flatten().chain([&mut self.name]) {
            name.insert_str(0, scope);
        }
    }
}
