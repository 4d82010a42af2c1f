//! A record's further pictures. Each lies under its name, and is described under `name/part`.

use super::made::Made;
use crate::image::{Codec, Color, Dtype, ImageData, MAX_BANDS, PixelFormat, Reason, Size};
use crate::proto::{Example, Values};
use crate::sample::Image;

/// The key of the list of their names.
pub(super) const KEY: &str = "further_images";
const PARTS: [&str; 6] = ["height", "width", "channels", "dtype", "color", "format"];
const RAW: &str = "raw";

/// Whether `key` is one of those of the picture called `name`.
pub fn is_key_of_picture(key: &str, name: &str) -> bool {
    let is_part = |rest: &str| rest.strip_prefix('/').is_some_and(|it| PARTS.contains(&it));
    key.strip_prefix(name).is_some_and(|rest| rest.is_empty() || is_part(rest))
}

pub(super) fn names<'a>(example: &Example<'a>) -> Vec<&'a str> {
    let listed = example.get(KEY).and_then(|it| it.bytes().ok()).unwrap_or_default();
    listed.into_iter().filter_map(|name| str::from_utf8(name).ok()).collect()
}

pub(super) fn features<'a>(
    name: &str,
    image: &Image<'a>,
) -> impl Iterator<Item = (String, Made<'a>)> {
    let (Size { height, width }, format) = (image.size().unwrap_or_default(), image.format);
    let codec = if let ImageData::Encoded(file) = image.data { Codec::of(file) } else { None };
    let sides = [height, width, format.channels].map(|side| Made::Integer(side.into()));
    let kind = codec.map_or(RAW, |codec| codec.name).to_lowercase();
    let texts = [format.dtype.name(), format.color_name().into(), kind].map(Made::Text);
    let parts =
        PARTS.map(|part| format!("{name}/{part}")).into_iter().zip(sides.into_iter().chain(texts));
    parts.chain([(name.into(), Made::Borrowed(Values::Bytes(image.data.bytes())))])
}

pub(super) fn read<'a>(example: &Example<'a>, name: &str) -> Result<Image<'a>, Reason> {
    let [height, width, channels, dtype, color, kind] =
        PARTS.map(|part| example.get(&format!("{name}/{part}")));
    let described = || {
        let [height, width, channels] =
            [height, width, channels].map(|it| u32::try_from(it?.one_integer()?).ok());
        let dtype = Dtype::of_pixels(dtype?.one_string()?)?;
        let format = stated_format(dtype, channels?, Color::named(color?.one_string()?))?;
        let is_raw = kind?.one_string()? == RAW.as_bytes();
        Some((example.get(name)?.one_string()?, Size::new(width?, height?), format, is_raw))
    };
    match described() {
        Some((data, size, format, true)) => Image::raw(data, size, format),
        Some((file, _, format, false)) => Ok(Image::of_format(ImageData::Encoded(file), format)),
        None => Err(format!("it does not describe its picture {name:?}").into()),
    }
}

/// A colour says how many channels there are, whatever else is stated.
pub(super) fn stated_format(
    dtype: Dtype,
    channels: u32,
    color: Option<Color>,
) -> Option<PixelFormat> {
    let channels = color.map_or(channels, |color| color.channels() as u32);
    (1..=MAX_BANDS as u32).contains(&channels).then_some(PixelFormat { dtype, channels, color })
}
