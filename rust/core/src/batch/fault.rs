//! Why a record cannot be read, before it is known which record and feature to blame.

use crate::Error;
use crate::image::Reason;
use crate::os::InMessage;
use crate::proto::Malformed;
use crate::source::{SampleSource, Unreadable};

#[derive(Debug)]
pub(super) enum Fault {
    /// The record is not what was asked for.
    Mismatch(String),
    /// An image or mask in it does not decode.
    Image(String),
    /// The transforms, or the other records, do not suit it. That is the caller's mistake, so it
    /// is never skipped.
    Transform(String),
    Other(Error),
}

pub(super) type Outcome<T = ()> = Result<T, Fault>;

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Malformed> for Fault {
    fn from(cause: Malformed) -> Self {
        Self::Mismatch(Unreadable::not_an_example(cause))
    }
}

impl Fault {
    pub fn image(reason: Reason) -> Self {
        Self::Image(reason.into())
    }

    pub fn transform(reason: Reason) -> Self {
        Self::Transform(reason.into())
    }

    /// Whether the record itself is at fault, so that leaving it out helps.
    pub fn is_skippable(&self) -> bool {
        matches!(self, Self::Mismatch(_) | Self::Image(_))
    }

    pub fn in_feature(self, key: &str) -> Self {
        self.within(&format!("feature '{key}'"))
    }

    pub fn within(self, place: &str) -> Self {
        match self {
            Self::Mismatch(reason) => Self::Mismatch(format!("{place}: {reason}")),
            Self::Image(reason) => Self::Image(format!("{place}: {reason}")),
            Self::Transform(reason) => Self::Transform(format!("{place}: {reason}")),
            other => other,
        }
    }

    /// `field` chooses the file to name, where a sample has several.
    pub fn in_record(self, source: &dyn SampleSource, record: u64, field: &str) -> Error {
        match (self, source.location(record, field)) {
            (Self::Other(error), _) | (_, Err(error)) => error,
            (Self::Mismatch(reason) | Self::Transform(reason), Ok(path)) => {
                Error::Mismatch(format!("{}: record {record}: {reason}", path.in_message()))
            }
            (Self::Image(reason), Ok(path)) => {
                Error::Image { path, reason: format!("record {record}: {reason}") }
            }
        }
    }

    /// The error for a record that gives no sample.
    pub fn unreadable(why: Unreadable, source: &dyn SampleSource, record: u64) -> Error {
        match why {
            Unreadable::Field(it) => Self::image(it.reason).in_record(source, record, &it.field),
            Unreadable::Malformed(reason) => Self::Mismatch(reason).in_record(source, record, ""),
            Unreadable::Damaged(error) => error,
        }
    }
}
