//! The one error type that leaves the engine.

use std::io;
use std::path::{Path, PathBuf};

use crate::os::InMessage;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An input image, or its mask or boxes, cannot be used.
    #[error("{}: {reason}", path.in_message())]
    Image { path: PathBuf, reason: String },
    /// A record file is damaged, or is not what its index or manifest describes.
    #[error("{}: at byte {offset}: {reason}", path.in_message())]
    Corrupt { path: PathBuf, offset: u64, reason: String },
    /// The kind of `source` chooses the Python exception, such as `FileExistsError`.
    #[error("{}: {source}", path.in_message())]
    Io { path: PathBuf, source: io::Error },
    /// Stored data that is intact but unusable, such as a newer format.
    #[error("{0}")]
    Data(String),
    /// A record that is not what the caller said it holds.
    #[error("{0}")]
    Mismatch(String),
    /// An argument with a wrong value.
    #[error("{0}")]
    Value(String),
    #[error("index {index} is out of range for {len} records")]
    Index { index: i64, len: u64 },
    /// A conversion stops with this until it has asked all images which way their annotations lie.
    #[error("the other images must decide how this one was annotated")]
    NeedsConsensus,
    #[error("cancelled")]
    Cancelled,
    /// An error of the caller's own, on its way back to the caller.
    #[error(transparent)]
    Caller(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub fn corrupt(path: &Path, offset: u64, reason: impl ToString) -> Self {
        Self::Corrupt { path: path.into(), offset, reason: reason.to_string() }
    }

    /// An I/O error with a message of our own.
    pub fn io(path: &Path, kind: io::ErrorKind, message: impl Into<String>) -> Self {
        Self::Io { path: path.into(), source: io::Error::new(kind, message.into()) }
    }

    pub fn is_denied(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::PermissionDenied)
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::NotFound)
    }
}

/// Gives `None` in place of an error that `is_expected`.
#[inline]
pub(crate) fn none_if<T>(result: Result<T>, is_expected: fn(&Error) -> bool) -> Result<Option<T>> {
    match result {
        Err(error) if is_expected(&error) => Ok(None),
        other => other.map(Some),
    }
}

/// Names the file that an I/O error is about.
pub trait IoContext<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.into(), source: source.into() })
    }
}
