//! Files that no codec reads go to an external decoder. The bindings install Pillow as one.

use once_cell::race::OnceRef;

use super::errors::{foreign_format, unsupported_format, why_unknown};
use super::ifd::exif_orientation;
use super::{Info, Omitted};
use crate::image::memory::ensure_room;
use crate::image::{Dtype, Raster, Reason, Size};

/// Takes a file, and the name of its format where that is known. Gives `None` if nothing that is
/// installed recognises the file.
type Call<T> = fn(&[u8], Option<&str>) -> Result<Option<T>, Reason>;

pub struct ExternalDecoder {
    pub probe: Call<Header>,
    pub decode: Call<Raster>,
}

pub struct Header {
    pub size: Size,
    pub channels: usize,
    pub dtype: Dtype,
    pub exif: Vec<u8>,
    pub has_more_pictures: bool,
}

/// Pillow may hold a decoder's planes, its image, a converted copy and the samples for us at once.
const WORKING_BYTES_PER_PIXEL: usize = 24;

static INSTALLED: OnceRef<'static, ExternalDecoder> = OnceRef::new();

pub fn install(decoder: &'static ExternalDecoder) {
    INSTALLED.get_or_init(|| decoder);
}

/// Gives `None` if nothing that is installed recognises the file.
pub(super) fn probe(bytes: &[u8], format: Option<&str>) -> Result<Option<Info>, Reason> {
    let Some(decoder) = INSTALLED.get() else { return Ok(None) };
    (decoder.probe)(bytes, format)?.map(describe).transpose()
}

pub(super) fn decode(bytes: &[u8], format: Option<&str>) -> Result<Raster, Reason> {
    let decoded = INSTALLED.get().map_or(Ok(None), |decoder| (decoder.decode)(bytes, format))?;
    decoded.ok_or_else(|| format.map_or_else(|| why_unknown(bytes), unsupported_format))
}

/// Probes a file that no codec recognises.
pub(super) fn probe_unknown(bytes: &[u8]) -> Result<Info, Reason> {
    let format = format_name(bytes);
    let info = match (format, imagesize::blob_size(bytes)) {
        // Pillow would read only the thumbnail of a camera's raw file.
        (Some("camera raw"), _) => None,
        // Pillow's plugin decodes the pixels as it opens a file, before memory is reserved for
        // them. So the size is read here instead. It is the upright size, as the plugin's is.
        (Some("JPEG XL" | "JXL"), Ok(size)) => {
            let size = Size::new(size.width as u32, size.height as u32);
            Some(describe(Header {
                size,
                channels: 4,
                dtype: Dtype::Uint8,
                exif: Vec::new(),
                has_more_pictures: false,
            })?)
        }
        _ if bytes.is_empty() => None,
        _ => probe(bytes, format)?,
    };
    info.ok_or_else(|| why_unknown(bytes))
}

pub(super) fn decode_unknown(bytes: &[u8], info: &Info) -> Result<Raster, Reason> {
    // Some of Pillow's plugins abort when they run out of memory.
    ensure_room(info.working_memory)?;
    decode(bytes, format_name(bytes))
}

fn describe(header: Header) -> Result<Info, Reason> {
    let Header { size, channels, dtype, exif, has_more_pictures } = header;
    let working_memory = size.check()?.pixels() * WORKING_BYTES_PER_PIXEL;
    let orientation = exif_orientation(&exif);
    let omitted = Omitted::frames_if(has_more_pictures);
    Ok(Info { orientation, dtype, omitted, working_memory, ..Info::new(size, channels) })
}

/// The two bytes that begin a bare JPEG XL stream are too few for a listing to go by.
fn format_name(bytes: &[u8]) -> Option<&'static str> {
    if bytes.starts_with(&[0xff, 0x0a]) { Some("JXL") } else { foreign_format(bytes) }
}
