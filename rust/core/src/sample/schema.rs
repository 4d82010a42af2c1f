//! What is known of a source's samples before any is read.

use std::collections::BTreeMap;

use crate::proto::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    Image,
    /// With `wide`, some of these masks need 16 bits, so all are given with as many.
    Plane {
        wide: bool,
    },
    Objects,
    /// A value for each of the objects, or one that comes with their annotation.
    Attribute,
}

/// It is empty for other people's records, each of which says for itself what it holds.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub own: BTreeMap<String, FieldKind>,
    pub extra: BTreeMap<String, Kind>,
}

impl Schema {
    pub fn has(&self, name: &str) -> bool {
        self.own.contains_key(name)
    }

    pub fn has_wide_masks(&self) -> bool {
        self.own.values().any(|&kind| kind == FieldKind::Plane { wide: true })
    }
}
