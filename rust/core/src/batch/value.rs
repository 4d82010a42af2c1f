//! What a feature is read into.

use serde::Deserialize;

use super::buffer::{Buffer, no_memory};
use crate::Result;
use crate::image::{Dtype, joined};

/// The element type and shape of an array.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Form {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    /// Whether the shape ends in `(channels, height, width)`, while the memory has its channels last.
    #[serde(skip)]
    pub is_permuted: bool,
}

impl Form {
    pub fn new(dtype: Dtype, shape: &[usize]) -> Self {
        Self::of(dtype, shape.to_vec())
    }

    pub fn of(dtype: Dtype, shape: Vec<usize>) -> Self {
        Self { dtype, shape, is_permuted: false }
    }

    /// Saturates, so that an absurd shape fails where it is allocated.
    pub fn bytes(&self) -> usize {
        self.shape.iter().fold(self.dtype.size(), |bytes, &side| bytes.saturating_mul(side))
    }

    /// The form of `count` such arrays, stacked.
    pub fn times(&self, count: usize) -> Self {
        Self { shape: [&[count], &self.shape[..]].concat(), ..*self }
    }

    /// The bytes from one element to the next along each axis, unless the order is row-major.
    pub fn strides(&self) -> Option<Vec<usize>> {
        let mut axes: Vec<usize> = self.is_permuted.then(|| (0..self.shape.len()).collect())?;
        axes.last_chunk_mut::<3>()?.rotate_left(1);
        let (mut strides, mut stride) = (vec![0; axes.len()], self.dtype.size());
        for &axis in axes.iter().rev() {
            strides[axis] = stride;
            stride *= self.shape[axis];
        }
        Some(strides)
    }
}

/// Little-endian elements, in row-major order unless the form is permuted.
#[derive(Debug)]
pub struct Array {
    pub form: Form,
    pub data: Buffer,
}

impl Array {
    pub fn zeroed(form: Form) -> Result<Self> {
        Ok(Self { data: Buffer::zeroed(form.bytes())?, form })
    }

    pub(super) fn of<const N: usize>(
        form: Form,
        elements: impl IntoIterator<Item = [u8; N]>,
    ) -> Result<Self> {
        let mut array = Self::zeroed(form)?;
        put(&mut array.data, elements);
        Ok(array)
    }
}

#[inline]
pub(super) fn put<const N: usize>(out: &mut [u8], elements: impl IntoIterator<Item = [u8; N]>) {
    for (slot, element) in out.as_chunks_mut().0.iter_mut().zip(elements) {
        *slot = element;
    }
}

/// One feature of one record, or of a whole batch.
#[derive(Debug, Default)]
pub enum Value {
    #[default]
    Absent,
    Int(i64),
    /// UTF-8, apart from file names that are not.
    Text(Vec<u8>),
    Bytes(Vec<u8>),
    Array(Array),
    List(Vec<Value>),
    /// One value for each view of the images.
    Views(Vec<Value>),
}

impl Value {
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }
}

/// Turns values that each have `views` into one list for each view.
pub(super) fn by_view(values: Vec<Value>, views: usize) -> Vec<Vec<Value>> {
    let mut lists: Vec<Vec<Value>> = (0..views).map(|_| Vec::new()).collect();
    for value in values {
        let mut items = match value {
            Value::Views(items) => items.into_iter(),
            other => vec![other].into_iter(),
        };
        lists.iter_mut().for_each(|list| list.push(items.next().unwrap_or_default()));
    }
    lists
}

/// A copy of part of a record, which may be too long for the memory that is left.
pub(super) fn owned(bytes: &[u8]) -> Result<Vec<u8>> {
    joined(&[bytes]).map_err(|_| no_memory(bytes.len()))
}

/// As numpy shows it, such as `(227, 227, 3) uint8`.
impl std::fmt::Display for Form {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sides: Vec<String> = self.shape.iter().map(usize::to_string).collect();
        let comma = if sides.len() == 1 { "," } else { "" };
        write!(f, "({}{comma}) {}", sides.join(", "), self.dtype.name())
    }
}
