//! Reads the numbers or strings of a `TensorProto`.

use half::{bf16, f16};

use super::message::repeated;
use crate::proto::Malformed;
use crate::proto::wire::{Field, Fields, read_varint};

pub const FLOAT32: u64 = 1;
pub const FLOAT64: u64 = 2;
pub const STRING: u64 = 7;

/// The last value stored fills the rest of a shape, so a few bytes could claim terabytes.
const MAX_FILLED: usize = 4096;
const MAX_RANK: usize = 32;
const WRONG_COUNT: Malformed = Malformed("a tensor's values do not fit its shape");

pub struct Tensor<'a> {
    message: &'a [u8],
    dtype: u64,
    content: &'a [u8],
    pub shape: Vec<usize>,
}

impl<'a> Tensor<'a> {
    pub fn parse(message: &'a [u8]) -> Result<Self, Malformed> {
        let mut tensor = Self { message, dtype: 0, content: &[], shape: Vec::new() };
        for field in Fields::new(message) {
            match field? {
                (1, Field::Varint(dtype)) => tensor.dtype = dtype,
                (2, Field::Bytes(shape)) => tensor.shape = parse_shape(shape)?,
                (4, Field::Bytes(content)) => tensor.content = content,
                _ => {}
            }
        }
        Ok(tensor)
    }

    /// The value of a tensor that has exactly one.
    pub fn number(&self) -> Result<f64, Malformed> {
        let (mut count, mut value) = (0, 0.0);
        self.visit_numbers(|number| (count, value) = (count + 1, number))?;
        if count > 1 || self.shape.iter().any(|&size| size != 1) {
            return Err(Malformed("a scalar is not a single number"));
        }
        Ok(value)
    }

    pub fn numbers(&self) -> Result<Vec<f64>, Malformed> {
        let mut numbers = Vec::new();
        self.visit_numbers(|number| numbers.push(number))?;
        self.filled(numbers)
    }

    pub fn strings(&self) -> Result<Vec<&'a [u8]>, Malformed> {
        if self.dtype != STRING || !self.content.is_empty() {
            return Err(Malformed("a tensor does not hold a list of strings"));
        }
        self.filled(repeated(self.message, 8).collect::<Result<_, _>>()?)
    }

    fn filled<T: Copy + Default>(&self, mut values: Vec<T>) -> Result<Vec<T>, Malformed> {
        // A size of 0 must not hide the others: they still shape the result.
        let extent = self.shape.iter().fold(1_usize, |all, &size| all.saturating_mul(size.max(1)));
        let len = if self.shape.contains(&0) { 0 } else { extent };
        if len < values.len() || extent > values.len().max(MAX_FILLED) {
            return Err(WRONG_COUNT);
        }
        values.resize(len, values.last().copied().unwrap_or_default());
        Ok(values)
    }

    fn visit_numbers(&self, mut visit: impl FnMut(f64)) -> Result<(), Malformed> {
        let (width, number, from_bits) = layout(self.dtype)?;
        let visit = |bits| visit(from_bits(bits));
        if self.content.is_empty() {
            let packed_width = matches!(self.dtype, FLOAT32 | FLOAT64).then_some(width);
            visit_list(self.message, number, packed_width, visit)
        } else {
            visit_fixed(self.content, width, visit)
        }
    }
}

/// A type's width in bytes, the field that lists its values, and how its bits become a number.
type Layout = (usize, u32, fn(u64) -> f64);

fn layout(dtype: u64) -> Result<Layout, Malformed> {
    Ok(match dtype {
        FLOAT32 => (4, 5, |bits| f32::from_bits(bits as u32).into()),
        FLOAT64 => (8, 6, f64::from_bits),
        3 => (4, 7, |bits| (bits as i32).into()),
        4 => (1, 7, |bits| (bits as u8).into()),
        5 => (2, 7, |bits| (bits as i16).into()),
        6 => (1, 7, |bits| (bits as i8).into()),
        9 => (8, 10, |bits| bits as i64 as f64),
        10 => (1, 11, |bits| (bits != 0).into()),
        14 => (2, 13, |bits| bf16::from_bits(bits as u16).into()),
        17 => (2, 7, |bits| (bits as u16).into()),
        19 => (2, 13, |bits| f16::from_bits(bits as u16).into()),
        22 => (4, 16, |bits| (bits as u32).into()),
        23 => (8, 17, |bits| bits as f64),
        _ => return Err(Malformed("a tensor does not hold real numbers")),
    })
}

fn parse_shape(message: &[u8]) -> Result<Vec<usize>, Malformed> {
    let mut shape = Vec::new();
    for dim in repeated(message, 2) {
        let mut size = 0;
        visit_list(dim?, 1, None, |stated| size = stated)?;
        shape.push(usize::try_from(size).map_err(|_| WRONG_COUNT)?);
        if shape.len() > MAX_RANK {
            return Err(Malformed("a tensor has too many dimensions"));
        }
    }
    Ok(shape)
}

/// Visits the bits of each value in a repeated numeric field. Packed values are varints unless
/// they have a `width`.
pub fn visit_list(
    message: &[u8],
    number: u32,
    width: Option<usize>,
    mut visit: impl FnMut(u64),
) -> Result<(), Malformed> {
    for field in Fields::new(message) {
        match (field?, width) {
            ((found, _), _) if found != number => {}
            ((_, Field::Varint(bits) | Field::Fixed64(bits)), _) => visit(bits),
            ((_, Field::Fixed32(bits)), _) => visit(bits.into()),
            ((_, Field::Bytes(packed)), Some(width)) => visit_fixed(packed, width, &mut visit)?,
            ((_, Field::Bytes(mut packed)), None) => {
                while !packed.is_empty() {
                    visit(read_varint(&mut packed)?);
                }
            }
        }
    }
    Ok(())
}

fn visit_fixed(bytes: &[u8], width: usize, visit: impl FnMut(u64)) -> Result<(), Malformed> {
    if !bytes.len().is_multiple_of(width) {
        return Err(WRONG_COUNT);
    }
    let little_endian = |value: &[u8]| value.iter().rfold(0, |bits, &b| bits << 8 | u64::from(b));
    bytes.chunks_exact(width).map(little_endian).for_each(visit);
    Ok(())
}
