//! Files that no codec reads go to an external decoder. The bindings install Pillow as one.

use once_cell::race::OnceRef;

use super::Info;
use super::errors::{foreign_format, why_unknown};
use super::ifd::exif_orientation;
use crate::image::memory::ensure_room;
use crate::image::{Raster, Reason, Size};

/// The second argument of each function is the name of the file's format, where that is known.
pub struct ExternalDecoder {
    /// Gives `None` if nothing that is installed recognises the file.
    pub probe: fn(&[u8], Option<&str>) -> Result<Option<Header>, Reason>,
    pub decode: fn(&[u8], Option<&str>) -> Result<Raster, Reason>,
}

pub struct Header {
    pub size: Size,
    pub channels: usize,
    pub exif: Vec<u8>,
    pub has_more_pictures: bool,
}

/// Its decoders' planes, its own image, a converted copy and the samples that it hands over.
const WORKING_BYTES_PER_PIXEL: usize = 24;

static INSTALLED: OnceRef<'static, ExternalDecoder> = OnceRef::new();

pub fn install(decoder: &'static ExternalDecoder) {
    INSTALLED.get_or_init(|| decoder);
}

/// Gives `None` if nothing that is installed recognises the file.
pub(super) fn probe(bytes: &[u8], format: Option<&str>) -> Result<Option<Info>, Reason> {
    let Some(decoder) = INSTALLED.get() else { return Ok(None) };
    let describe = |Header { size, channels, exif, has_more_pictures }| {
        let working_memory = size.check()?.pixels() * WORKING_BYTES_PER_PIXEL;
        let orientation = exif_orientation(&exif);
        Ok(Info { stored: size, orientation, channels, has_more_pictures, working_memory })
    };
    (decoder.probe)(bytes, format)?.map(describe).transpose()
}

pub(super) fn decode(bytes: &[u8], format: Option<&str>) -> Result<Raster, Reason> {
    let (decoder, info) =
        INSTALLED.get().zip(probe(bytes, format)?).ok_or_else(|| why_unknown(bytes))?;
    // Some of Pillow's plugins abort when they run out of memory.
    ensure_room(info.working_memory)?;
    (decoder.decode)(bytes, format)
}

/// Probes a file that no codec recognises.
pub(super) fn probe_unknown(bytes: &[u8]) -> Result<Info, Reason> {
    let format = format_name(bytes);
    // Of a raw file Pillow would read the thumbnail.
    let is_hopeless = bytes.is_empty() || format == Some("camera raw");
    let info = if is_hopeless { None } else { probe(bytes, format)? };
    info.ok_or_else(|| why_unknown(bytes))
}

pub(super) fn decode_unknown(bytes: &[u8]) -> Result<Raster, Reason> {
    decode(bytes, format_name(bytes))
}

/// The two bytes that begin a bare JPEG XL stream are too few for a listing to go by.
fn format_name(bytes: &[u8]) -> Option<&'static str> {
    if bytes.starts_with(&[0xff, 0x0a]) { Some("JPEG XL") } else { foreign_format(bytes) }
}
