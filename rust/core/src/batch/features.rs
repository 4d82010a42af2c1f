//! From one Feature message to numbers and strings.

use super::fault::{Fault, Outcome};
use super::value::{Array, Form, Value, owned, put};
use crate::image::Dtype;
use crate::proto::{Example, Feature, Kind};
use crate::sample;
use crate::transform::BoxFormat;

/// One worker's buffers for the numbers of a feature.
#[derive(Debug, Default)]
pub(super) struct Numbers {
    ints: Vec<i64>,
    floats: Vec<f32>,
}

impl Numbers {
    /// Fills `out`, which has the size of `form`.
    pub fn fixed(
        &mut self,
        feature: Feature<'_>,
        form: &Form,
        default: Option<&[u8]>,
        out: &mut [u8],
    ) -> Outcome {
        if form.dtype == Dtype::Float32
            && let Some(packed) = feature.packed_floats().filter(|packed| packed.len() == out.len())
        {
            out.copy_from_slice(packed);
            return Ok(());
        }
        let wanted = out.len() / form.dtype.size();
        match (self.load(feature, form.dtype)?, default) {
            (found, _) if found == wanted => self.store(form.dtype, out),
            (0, Some(default)) => self.fixed(stand_in(default)?, form, None, out),
            _ => Err(unexpected(
                &format!("{} for {form}", count(wanted, kind_of(form.dtype))),
                feature,
            )),
        }
    }

    pub fn ragged(&mut self, feature: Feature<'_>, dtype: Dtype) -> Outcome<Value> {
        let mut array = Array::zeroed(Form::new(dtype, &[self.load(feature, dtype)?]))?;
        self.store(dtype, &mut array.data)?;
        Ok(Value::Array(array))
    }

    /// As `decode_example` gives it.
    pub fn undeclared(&mut self, feature: Feature<'_>) -> Outcome<Value> {
        match feature.kind() {
            Some(Kind::Int64) => self.ragged(feature, Dtype::Int64),
            Some(Kind::Float) => self.ragged(feature, Dtype::Float32),
            Some(Kind::Bytes) | None => strings(feature, false, None, None),
        }
    }

    /// A sample's value as the caller gets it.
    #[inline]
    pub fn value(&mut self, value: &sample::Value<'_>) -> Outcome<Value> {
        Ok(match value {
            sample::Value::Int(integer) => Value::Int(*integer),
            sample::Value::Text(text) => Value::Text(text.to_vec()),
            sample::Value::Stored(feature) => self.undeclared(*feature)?,
            sample::Value::Ints(items) => {
                let form = Form::new(Dtype::Int64, &[items.len()]);
                Value::Array(Array::of(form, items.iter().map(|item| item.to_le_bytes()))?)
            }
            sample::Value::Floats(items) => floats(&[items.len()], items)?,
            sample::Value::Points(it) => {
                floats(&[it.of_objects().len(), it.flips.len(), 3], it.points.as_flattened())?
            }
            sample::Value::Strings(items) => {
                let strings = items.iter().map(|item| owned(item).map(Value::Bytes));
                Value::List(strings.collect::<Result<_, _>>()?)
            }
            sample::Value::Steps(steps) => Value::List(
                steps.iter().map(|&step| self.undeclared(step)).collect::<Outcome<_>>()?,
            ),
        })
    }

    /// Decodes the values that `dtype` is stored as, and counts them.
    fn load(&mut self, feature: Feature<'_>, dtype: Dtype) -> Outcome<usize> {
        let kind = kind_of(dtype);
        expect_kind(feature, kind)?;
        if kind == Kind::Float {
            self.floats.clear();
            feature.append_floats(&mut self.floats)?;
            Ok(self.floats.len())
        } else {
            self.ints.clear();
            feature.append_int64s(&mut self.ints)?;
            Ok(self.ints.len())
        }
    }

    fn store(&self, dtype: Dtype, out: &mut [u8]) -> Outcome {
        let floats = self.floats.iter().copied();
        match dtype {
            Dtype::Float32 => put(out, floats.map(f32::to_le_bytes)),
            Dtype::Float64 => put(out, floats.map(|float| f64::from(float).to_le_bytes())),
            Dtype::Int64 => put(out, self.ints.iter().map(|int| int.to_le_bytes())),
            Dtype::Bool => self.narrow::<1>(dtype, 0, 1, out)?,
            Dtype::Int8 => self.narrow::<1>(dtype, i8::MIN.into(), i8::MAX.into(), out)?,
            Dtype::Int16 => self.narrow::<2>(dtype, i16::MIN.into(), i16::MAX.into(), out)?,
            Dtype::Int32 => self.narrow::<4>(dtype, i32::MIN.into(), i32::MAX.into(), out)?,
            Dtype::Uint8 => self.narrow::<1>(dtype, 0, u8::MAX.into(), out)?,
            Dtype::Uint16 => self.narrow::<2>(dtype, 0, u16::MAX.into(), out)?,
            Dtype::Uint32 => self.narrow::<4>(dtype, 0, u32::MAX.into(), out)?,
            Dtype::Uint64 => self.narrow::<8>(dtype, 0, i64::MAX, out)?,
            Dtype::Bfloat16 | Dtype::Float16 => {
                return Err(Fault::Mismatch(format!("only Raw reads {}", dtype.name())));
            }
        }
        Ok(())
    }

    fn narrow<const N: usize>(&self, dtype: Dtype, low: i64, high: i64, out: &mut [u8]) -> Outcome {
        if let Some(int) = self.ints.iter().find(|int| !(low..=high).contains(int)) {
            return Err(Fault::Mismatch(format!(
                "found {int}, which {} cannot hold",
                dtype.name()
            )));
        }
        put::<N>(out, self.ints.iter().map(|int| std::array::from_fn(|at| int.to_le_bytes()[at])));
        Ok(())
    }
}

pub(super) fn boxes(corners: &[[f64; 4]], format: Option<BoxFormat>) -> Outcome<Value> {
    let numbers = corners.iter().flat_map(|&it| format.map_or(it, |format| format.of_corners(it)));
    let form = Form::new(Dtype::Float32, &[corners.len(), 4]);
    Ok(Value::Array(Array::of(form, numbers.map(|it| (it as f32).to_le_bytes()))?))
}

fn floats(shape: &[usize], items: &[f64]) -> Outcome<Value> {
    let items = items.iter().map(|&item| (item as f32).to_le_bytes());
    Ok(Value::Array(Array::of(Form::new(Dtype::Float32, shape), items)?))
}

/// Strings nested as `shape`, or with no shape a list of any length.
pub(super) fn strings(
    feature: Feature<'_>,
    text: bool,
    shape: Option<&[usize]>,
    default: Option<&[u8]>,
) -> Outcome<Value> {
    expect_kind(feature, Kind::Bytes)?;
    let found = feature.bytes()?;
    let any_length = [found.len()];
    let shape = shape.unwrap_or(&any_length);
    let wanted = shape.iter().product();
    if found.len() != wanted {
        return match default.filter(|_| found.is_empty()) {
            Some(default) => strings(stand_in(default)?, text, Some(shape), None),
            None => Err(unexpected(&count(wanted, Kind::Bytes), feature)),
        };
    }
    if text && found.iter().any(|string| str::from_utf8(string).is_err()) {
        return Err(Fault::Mismatch(
            "found a string that is not UTF-8; read it as \"bytes\"".into(),
        ));
    }
    let wrap = if text { Value::Text } else { Value::Bytes };
    let values = found.iter().map(|string| owned(string).map(wrap));
    Ok(nest(&mut values.collect::<Result<Vec<_>, _>>()?.into_iter(), shape))
}

fn nest(values: &mut dyn Iterator<Item = Value>, shape: &[usize]) -> Value {
    match shape {
        [] => values.next().unwrap_or_default(),
        [len, inner @ ..] => Value::List((0..*len).map(|_| nest(values, inner)).collect()),
    }
}

pub(super) fn one_string(feature: Feature<'_>) -> Outcome<&[u8]> {
    feature.one_string().ok_or_else(|| unexpected(&count(1, Kind::Bytes), feature))
}

/// The one string, which has the size of `form`.
pub(super) fn raw<'a>(feature: Feature<'a>, form: &Form) -> Outcome<&'a [u8]> {
    let (bytes, wanted) = (one_string(feature)?, form.bytes());
    if bytes.len() != wanted {
        let found = bytes.len();
        return Err(Fault::Mismatch(format!("expected {wanted} bytes for {form}, found {found}")));
    }
    Ok(bytes)
}

/// The one string, as any whole number of elements.
pub(super) fn ragged_raw(feature: Feature<'_>, dtype: Dtype) -> Outcome<Value> {
    let form = Form::new(dtype, &[one_string(feature)?.len().div_ceil(dtype.size())]);
    let data = super::Buffer::copy_of(raw(feature, &form)?)?;
    Ok(Value::Array(Array { form, data }))
}

fn stand_in(default: &[u8]) -> Outcome<Feature<'_>> {
    Ok(Example::parse(default)?.features.first().map(|(_, feature)| *feature).unwrap_or_default())
}

fn kind_of(dtype: Dtype) -> Kind {
    match dtype {
        Dtype::Bfloat16 | Dtype::Float16 | Dtype::Float32 | Dtype::Float64 => Kind::Float,
        _ => Kind::Int64,
    }
}

fn expect_kind(feature: Feature<'_>, kind: Kind) -> Outcome {
    match feature.kind() {
        Some(found) if found != kind => {
            Err(unexpected(&format!("{} values", kind.name()), feature))
        }
        _ => Ok(()),
    }
}

#[cold]
fn unexpected(expected: &str, feature: Feature<'_>) -> Fault {
    let found = match (feature.first_value(), feature.kind()) {
        (Err(cause), _) => return cause.into(),
        (_, None) => "a feature with no kind".into(),
        (Ok((_, values)), Some(kind)) => count(values, kind),
    };
    Fault::Mismatch(format!("expected {expected}, found {found}"))
}

fn count(values: usize, kind: Kind) -> String {
    format!("{values} {} value{}", kind.name(), if values == 1 { "" } else { "s" })
}
