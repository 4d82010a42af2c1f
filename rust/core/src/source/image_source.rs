//! The seam between a conversion and the places that its images come from.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::image::{ImageData, Reason, Size};
use crate::os::StoredPath;
use crate::runtime::Context;
use crate::storage::Storage;

/// Larger than any image within the limit on pixels, even uncompressed with 16 bits and alpha.
pub const LARGEST_FILE: u64 = 4 << 30;

/// One row of a source's listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct File<'a> {
    /// The path that a record stores: relative to the listed folder, or as the user gave it.
    pub path: StoredPath<'a>,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
    /// The source's own number for the file, where it does not go by the path.
    pub key: u64,
}

/// A reusable buffer for what a source reads: an image file, or pixels.
#[derive(Clone, Debug, Default)]
pub struct ImageBuffer {
    pub bytes: Vec<u8>,
    /// The height, width and channels, if the bytes are pixels.
    pub shape: Option<[u32; 3]>,
}

impl ImageBuffer {
    pub fn image(&self) -> ImageData<'_> {
        let data = &self.bytes;
        self.shape.map_or(ImageData::Encoded(data), |[height, width, channels]| {
            ImageData::Decoded { data, size: Size { width, height }, channels: channels as usize }
        })
    }
}

/// The order in which a source reads best. One that can only be read from start to end copies its
/// images to a [`Spool`](super::Spool) as it is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Any order, one file at a time.
    Random,
    /// Any order, but a few files at once, because each call takes a lock.
    Grouped,
    /// Any order, but many files at once, because each request waits for the network.
    Batched,
}

impl Access {
    pub fn of(storage: &dyn Storage) -> Self {
        if storage.profile().high_latency { Self::Batched } else { Self::Random }
    }

    pub fn files_at_once(self) -> usize {
        match self {
            Self::Random => 1,
            Self::Grouped => 16,
            Self::Batched => 64,
        }
    }
}

/// Whether each file was read, or why it cannot be.
pub type Outcomes = Vec<Result<(), Reason>>;

/// A source on its way to another process. `kind` chooses the function that opens it there.
#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub kind: String,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// Reads the rows that a listing has found. Each source's module has the function that lists them.
pub trait ImageSource: Send + Sync {
    fn access(&self) -> Access;

    /// Fills one buffer for each file. The outer error is no file's own, and ends the conversion.
    fn read(
        &self,
        files: &[File<'_>],
        into: &mut [ImageBuffer],
        context: &Context,
    ) -> Result<Outcomes>;

    /// What tells this source from another whose rows look the same, so that a run resumes only its
    /// own shards.
    fn identity(&self) -> Vec<u8>;

    /// What another process needs to read `files`, whose keys there are their positions. With `None`,
    /// the files are copied to where that process can see them.
    fn pack(&self, _files: &[File<'_>]) -> Option<Parcel> {
        None
    }

    /// Whether the listed sizes are those of what [`Self::read`] gives, and not estimates.
    fn knows_sizes(&self) -> bool {
        true
    }

    /// How a message names a file. `root` is the listed folder as the user spelled it.
    fn location(&self, root: &Path, file: File<'_>) -> PathBuf {
        root.join(file.path.to_native())
    }

    /// The file on this machine that holds the row, if there is one.
    fn local_path(&self, _file: File<'_>) -> Option<PathBuf> {
        None
    }
}

impl Parcel {
    pub fn new(kind: &str, value: &impl Serialize) -> Self {
        Self { kind: kind.into(), bytes: postcard::to_stdvec(value).expect("it is plain data") }
    }

    pub fn open<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        postcard::from_bytes(&self.bytes).map_err(damaged_in_transit)
    }
}

pub(super) fn damaged_in_transit(_: postcard::Error) -> crate::Error {
    crate::Error::Data("the list of inputs was damaged on its way".into())
}
