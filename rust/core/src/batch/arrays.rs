//! Declared features that hold an array or an image in one string.

use serde::Deserialize;

use super::fault::{Fault, Outcome};
use super::features;
use super::value::Form;
use crate::image::{Color, Dtype, ImageData, MAX_BANDS, PixelFormat, Size};
use crate::layout::stored_picture;
use crate::proto::{Feature, Tensor};
use crate::sample::{Field, Image, Plane, Sample};

#[derive(Clone, Debug, Deserialize)]
pub struct ArraySpec {
    pub dtype: Dtype,
    /// Only a serialised tensor, which states its shape, may go without.
    shape: Option<Vec<Side>>,
    is_tensor: bool,
    pub role: Role,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
enum Side {
    Fixed(usize),
    /// The key of the feature that holds it.
    Named(String),
    Any,
}

/// What transforms do to an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Plain,
    Image,
    /// It starts with a height and a width, and moves as a mask does.
    Spatial,
}

impl ArraySpec {
    /// The form that it has in every record, if there is one.
    pub fn fixed_form(&self) -> Option<Form> {
        let fixed = |side: &Side| if let Side::Fixed(side) = side { Some(*side) } else { None };
        let shape = self.shape.as_ref()?.iter().map(fixed).collect::<Option<_>>()?;
        Some(Form::of(self.dtype, shape))
    }

    /// The form and the elements that `feature` of `sample` holds.
    #[inline]
    pub(super) fn read<'a>(
        &self,
        feature: Feature<'a>,
        sample: &Sample<'_>,
    ) -> Outcome<(Form, &'a [u8])> {
        let side = |side: &Side| match side {
            Side::Fixed(side) => Ok(Some(*side)),
            Side::Any => Ok(None),
            Side::Named(key) => {
                let side = sample.stored(key).and_then(|it| u32::try_from(it.one_integer()?).ok());
                side.filter(|&it| it < 1 << 31).map(|it| Some(it as usize)).ok_or_else(|| {
                    Fault::Mismatch(format!("its shape names {key:?}, which holds no length"))
                })
            }
        };
        let sides = self.shape.iter().flatten().map(side);
        if !self.is_tensor {
            let shape =
                sides.map(|it| it.map(Option::unwrap_or_default)).collect::<Outcome<_>>()?;
            let form = Form::of(self.dtype, shape);
            return features::raw(feature, &form).map(|bytes| (form, bytes));
        }
        let Some(Tensor { dtype, shape, content }) = Tensor::parse(features::one_string(feature)?)
        else {
            let reason = "found no tensor of numbers as tf.io.serialize_tensor writes it";
            return Err(Fault::Mismatch(reason.into()));
        };
        let sides = sides.collect::<Outcome<Vec<_>>>()?;
        let fits = |(side, found): (&Option<usize>, &usize)| side.is_none_or(|it| it == *found);
        let has_shape = sides.len() == shape.len() && sides.iter().zip(&shape).all(fits);
        if dtype != self.dtype.name() || !(has_shape || self.shape.is_none()) {
            let reason =
                format!("found a tensor of {dtype} with the shape {shape:?}, not as declared");
            return Err(Fault::Mismatch(reason));
        }
        Ok((Form::of(self.dtype, shape), content))
    }

    /// The array as the field that transforms take, unless they leave it alone.
    pub(super) fn picture<'a>(&self, form: &Form, data: &'a [u8]) -> Outcome<Option<Field<'a>>> {
        let bands = form.shape.iter().skip(2).product::<usize>();
        let size = match (self.role, &form.shape[..]) {
            (Role::Plain, _) => return Ok(None),
            (Role::Spatial, &[height, width, ..]) if !data.is_empty() => [width, height],
            (_, &([height, width] | [height, width, _]))
                if !data.is_empty() && bands <= MAX_BANDS =>
            {
                [width, height]
            }
            _ => return Err(Fault::Transform(format!("{form} is no picture to transform"))),
        };
        let size = Size::new(size[0] as u32, size[1] as u32);
        let format = PixelFormat::of_bands(form.dtype, bands);
        Ok(Some(if self.role == Role::Spatial {
            Field::Plane(Plane::Array { data, size, format: PixelFormat { color: None, ..format } })
        } else {
            Field::Image(Image::raw(data, size, format).map_err(Fault::image)?)
        }))
    }
}

/// The image under `key`, in `color` or else with all its bands. fastrec's own raw pixels are read
/// as their files would be, and its deep ones stay as they are.
pub(super) fn declared_image<'a>(
    key: &str,
    feature: Feature<'a>,
    color: Option<Color>,
    sample: &Sample<'a>,
) -> Outcome<Image<'a>> {
    let data = match stored_picture(sample.example, key).map_err(Fault::image)? {
        Some(image) if color.is_none() || image.format.uint8_color().is_none() => return Ok(image),
        Some(image) => image.data,
        None => ImageData::Encoded(features::one_string(feature)?),
    };
    match color {
        Some(color) => Ok(Image::stored(data, color).decoded_as(color)),
        None => Image::with_all_bands(data).map_err(Fault::image),
    }
}
