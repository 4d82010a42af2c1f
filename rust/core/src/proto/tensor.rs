//! The TensorProto that `tf.io.serialize_tensor` writes.

use super::wire::{Field, Fields};

/// An array of numbers.
pub struct Tensor<'a> {
    /// As numpy names it.
    pub dtype: &'static str,
    pub shape: Vec<usize>,
    /// The elements in row-major order, little-endian.
    pub content: &'a [u8],
}

/// TensorFlow's number for each type, its name and its size.
const DTYPES: [(u64, &str, usize); 13] = [
    (1, "float32", 4),
    (2, "float64", 8),
    (3, "int32", 4),
    (4, "uint8", 1),
    (5, "int16", 2),
    (6, "int8", 1),
    (9, "int64", 8),
    (10, "bool", 1),
    (14, "bfloat16", 2),
    (17, "uint16", 2),
    (19, "float16", 2),
    (22, "uint32", 4),
    (23, "uint64", 8),
];

impl<'a> Tensor<'a> {
    /// `None` for any other bytes, and for a tensor of strings or one that lists its values.
    pub fn parse(message: &'a [u8]) -> Option<Self> {
        let (mut dtype, mut shape, mut content) = (None, None, &[][..]);
        for field in Fields::new(message) {
            match field.ok()? {
                (1, Field::Varint(number)) => dtype = DTYPES.iter().find(|it| it.0 == number),
                (2, Field::Bytes(sides)) => shape = Some(parse_shape(sides)?),
                (3, Field::Varint(_)) => {}
                (4, Field::Bytes(bytes)) => content = bytes,
                _ => return None,
            }
        }
        let (&(_, dtype, size), shape) = dtype.zip(shape)?;
        let len = shape.iter().try_fold(size, |len, &side| len.checked_mul(side))?;
        (len == content.len()).then_some(Self { dtype, shape, content })
    }
}

fn parse_shape(message: &[u8]) -> Option<Vec<usize>> {
    /// The most that every version of numpy allows, less one for the batch.
    const MOST_SIDES: usize = 31;
    let side = |dim: Result<(u32, Field<'_>), _>| {
        let Ok((2, Field::Bytes(dim))) = dim else { return None };
        match Fields::new(dim).find(|it| !matches!(it, Ok((2, _)))) {
            None => Some(0),
            Some(Ok((1, Field::Varint(side)))) => Some(i32::try_from(side).ok()? as usize),
            _ => None,
        }
    };
    let shape: Vec<_> =
        Fields::new(message).take(MOST_SIDES + 1).map(side).collect::<Option<_>>()?;
    (shape.len() <= MOST_SIDES).then_some(shape)
}
