//! WebP through libwebp: lossy, lossless, and the first frame of an animation.
//! A lossy image that is being shrunk goes to [`vp8`] first.

use std::borrow::Cow;
use std::ptr;

use libwebp_sys::{self as webp, VP8StatusCode, WEBP_CSP_MODE, WebPDecoderConfig};

use super::codec::{Codec, Info, Omitted};
use super::errors::{corrupt, unsupported};
use super::ifd::exif_orientation;
use super::vp8::{self, Header};
use crate::image::memory::{collected, ensure_room, joined, no_memory, zeroed};
use crate::image::planes::Planes;
use crate::image::{Raster, Reason, Size};

/// Without a loop filter of this level, a shrunk photograph keeps about 43 dB. Encoders choose
/// stronger ones below a quality of about 40.
const MOST_SKIPPED_FILTER: i32 = 20;

const NAME: &str = "WebP";
pub const WEBP: &Codec = &Codec {
    name: NAME,
    extensions: &["webp"],
    sniff: |head| head.starts_with(b"RIFF") && head.get(8..12) == Some(b"WEBP"),
    probe,
    decode: read,
    decode_planes: Some(read_planes),
    is_sound_and_opaque: |_| false,
    // Only recent versions of TensorFlow read WebP.
    tensorflow_reads: |_| false,
};

fn probe(bytes: &[u8]) -> Result<Info, Reason> {
    // Some writers leave out the byte that pads the last chunk to an even length.
    if stated_len(bytes) > bytes.len().next_multiple_of(2) {
        return Err(Reason::Truncated(NAME));
    }
    let features = configure(bytes)?.input;
    let stored = Size::new(features.width as u32, features.height as u32).check()?;
    let is_extended = bytes.get(12..16) == Some(b"VP8X");
    let exif = chunks(bytes).find(|(name, _)| is_extended && *name == b"EXIF");
    // This is what the planes and the library's canvases take.
    let bytes_per_pixel = chunks(bytes).map(|(name, _)| match name {
        b"ANMF" => 12,
        b"VP8L" | b"ALPH" => 5,
        b"VP8 " => 2,
        _ => 0,
    });
    Ok(Info {
        orientation: exif.map(|(_, body)| exif_orientation(body)).unwrap_or_default(),
        omitted: Omitted::frames_if(chunks(bytes).filter(|(name, _)| *name == b"ANMF").count() > 1),
        working_memory: stored.pixels() * bytes_per_pixel.max().unwrap_or(0),
        ..Info::new(stored, if features.has_alpha == 0 { 3 } else { 4 })
    })
}

fn stated_len(bytes: &[u8]) -> usize {
    bytes[4..].first_chunk().map_or(0, |&len| u32::from_le_bytes(len)) as usize + 8
}

/// The library refuses a file that lacks its last byte of padding.
fn padded(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Reason> {
    let lacks_padding = stated_len(bytes) > bytes.len();
    Ok(if lacks_padding { joined(&[bytes, &[0]])?.into() } else { bytes.into() })
}

/// The name and body of each whole chunk.
fn chunks(bytes: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = bytes.get(12..);
    std::iter::from_fn(move || {
        let (name, after) = rest?.split_first_chunk()?;
        let (&len, after) = after.split_first_chunk()?;
        let (body, after) = after.split_at_checked(u32::from_le_bytes(len) as usize)?;
        rest = after.get(body.len() % 2..);
        Some((name, body))
    })
}

/// The library's default settings, with what the file's headers say as their `input`.
pub(super) fn configure(bytes: &[u8]) -> Result<WebPDecoderConfig, Reason> {
    let mut config = WebPDecoderConfig::new().expect("the library has its bindings' version");
    // SAFETY: the pointer and the length are those of one slice.
    check(unsafe { webp::WebPGetFeatures(bytes.as_ptr(), bytes.len(), &mut config.input) }, 0)?;
    Ok(config)
}

fn read(bytes: &[u8]) -> Result<Raster, Reason> {
    let Info { stored: size, channels, working_memory, .. } = probe(bytes)?;
    let bytes = padded(bytes)?;
    let mut config = configure(&bytes)?;
    if config.input.has_animation != 0 {
        // The library reports a lack of memory for a canvas as it does damage.
        ensure_room(working_memory)?;
        return Ok(Raster::bytes(first_frame(&bytes, size, channels)?, size, channels));
    }
    let mut pixels: Vec<u8> = zeroed(size.pixels() * channels)?;
    let output = &mut config.output;
    output.colorspace =
        if channels == 3 { WEBP_CSP_MODE::MODE_RGB } else { WEBP_CSP_MODE::MODE_RGBA };
    output.is_external_memory = 1;
    let stride = size.width as i32 * channels as i32;
    output.u.RGBA = webp::WebPRGBABuffer { rgba: pixels.as_mut_ptr(), stride, size: pixels.len() };
    // SAFETY: the input is one slice, and the library checks the image against the output's size.
    check(unsafe { webp::WebPDecode(bytes.as_ptr(), bytes.len(), &mut config) }, working_memory)?;
    Ok(Raster::bytes(pixels, size, channels))
}

/// Takes a still, lossy image with no alpha.
fn read_planes(bytes: &[u8], info: &Info, planes: &mut Planes) -> Result<bool, Reason> {
    const LOSSY: i32 = 1;
    let bytes = &*padded(bytes)?;
    let mut config = configure(bytes)?;
    let features = config.input;
    if features.format != LOSSY || features.has_alpha != 0 || features.has_animation != 0 {
        return Ok(false);
    }
    let searched = if bytes.get(12..16) == Some(b"VP8X") { usize::MAX } else { 1 };
    let Some((_, frame)) = chunks(bytes).take(searched).find(|(name, _)| *name == b"VP8 ") else {
        return Ok(false);
    };
    let header = Header::parse(frame).filter(|header| header.size == info.stored);
    if let Some(header) = header.filter(|header| header.filter_level <= MOST_SKIPPED_FILTER) {
        if vp8::decode_unfiltered(header, planes)? {
            return Ok(true);
        }
        config.options.bypass_filtering = 1;
    }
    planes_by_library(bytes, config, planes)
}

/// `config` is that of `bytes`.
pub(super) fn planes_by_library(
    bytes: &[u8],
    mut config: WebPDecoderConfig,
    planes: &mut Planes,
) -> Result<bool, Reason> {
    let (width, height) = (config.input.width as u32, config.input.height as u32);
    for (plane, step) in planes.iter_mut().zip([1, 2, 2]) {
        plane.reset(Size::new(width.div_ceil(step), height.div_ceil(step)), [0, 0])?;
    }
    let [y_stride, u_stride, v_stride] = planes.each_ref().map(|plane| plane.stride() as i32);
    let [y_size, u_size, v_size] = planes.each_ref().map(|plane| plane.data.len());
    let [y, u, v] = planes.each_mut().map(|plane| plane.data.as_mut_ptr());
    let (a, a_stride, a_size) = (ptr::null_mut(), 0, 0);
    (config.output.colorspace, config.output.is_external_memory) = (WEBP_CSP_MODE::MODE_YUV, 1);
    config.output.u.YUVA = webp::WebPYUVABuffer {
        y,
        u,
        v,
        a,
        y_stride,
        u_stride,
        v_stride,
        a_stride,
        y_size,
        u_size,
        v_size,
        a_size,
    };
    // SAFETY: the input is one slice, and the library checks the image against each plane's size.
    let status = unsafe { webp::WebPDecode(bytes.as_ptr(), bytes.len(), &mut config) };
    // A lack of memory is an error, since the way through pixels gives other bytes.
    if status == VP8StatusCode::VP8_STATUS_OUT_OF_MEMORY {
        return Err(no_memory(y_size));
    }
    Ok(status == VP8StatusCode::VP8_STATUS_OK)
}

/// The canvas of an animation once its first frame is drawn.
fn first_frame(bytes: &[u8], size: Size, channels: usize) -> Result<Vec<u8>, Reason> {
    let data = webp::WebPData { bytes: bytes.as_ptr(), size: bytes.len() };
    let (mut info, mut canvas) = (webp::WebPAnimInfo::default(), ptr::null_mut());
    // SAFETY: `bytes` outlives the decoder, and each call accepts a null one. The canvas has four
    // bytes for each pixel of the size in `info`, and is copied before the decoder frees it.
    unsafe {
        let decoder = webp::WebPAnimDecoderNew(&data, ptr::null());
        let is_drawn = webp::WebPAnimDecoderGetInfo(decoder, &mut info) != 0
            && Size::new(info.canvas_width, info.canvas_height) == size
            && webp::WebPAnimDecoderGetNext(decoder, &mut canvas, &mut 0) != 0;
        let pixels = match is_drawn.then(|| std::slice::from_raw_parts(canvas, 4 * size.pixels())) {
            None => Err(corrupt(NAME, "its first frame is damaged")),
            Some(rgba) if channels == 4 => joined(&[rgba]),
            Some(rgba) => collected(rgba.as_chunks().0.iter().map(|&[r, g, b, _]| [r, g, b]))
                .map(Vec::into_flattened),
        };
        webp::WebPAnimDecoderDelete(decoder);
        pixels
    }
}

fn check(status: VP8StatusCode, working_memory: usize) -> Result<(), Reason> {
    match status {
        VP8StatusCode::VP8_STATUS_OK => Ok(()),
        VP8StatusCode::VP8_STATUS_OUT_OF_MEMORY => Err(no_memory(working_memory)),
        VP8StatusCode::VP8_STATUS_UNSUPPORTED_FEATURE => Err(unsupported(NAME, "a later version")),
        VP8StatusCode::VP8_STATUS_NOT_ENOUGH_DATA => Err(Reason::Truncated(NAME)),
        _ => Err(corrupt(NAME, "its data breaks the format's rules")),
    }
}
