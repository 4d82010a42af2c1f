//! What the layouts put into an Example.

use crate::proto::Values;

/// The content of a feature, which may have to be made.
pub(super) enum Made<'a> {
    Borrowed(Values<'a>),
    Integer(i64),
    Text(String),
    Message(Vec<u8>),
}
