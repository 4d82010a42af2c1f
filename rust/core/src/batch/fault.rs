//! Why a record cannot be read, before it is known which record and feature to blame.

use crate::Error;
use crate::dataset::RecordSet;
use crate::image::Reason;
use crate::os::InMessage;
use crate::proto::Malformed;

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
        Self::Mismatch(format!(
            "not an Example ({cause}); fastrec.Records reads any record as bytes"
        ))
    }
}

impl Fault {
    pub fn mismatch(reason: Reason) -> Self {
        Self::Mismatch(reason.into())
    }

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

    pub fn in_record(self, records: &RecordSet, record: u64) -> Error {
        match (self, records.locate(record, crate::runtime::Context::unwatched())) {
            (Self::Other(error), _) | (_, Err(error)) => error,
            (Self::Mismatch(reason) | Self::Transform(reason), Ok(at)) => {
                Error::Mismatch(format!("{}: record {record}: {reason}", at.path.in_message()))
            }
            (Self::Image(reason), Ok(at)) => {
                let reason = format!("record {record}: {reason}");
                Error::Image { path: at.path.to_path_buf(), reason }
            }
        }
    }
}
