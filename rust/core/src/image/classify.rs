//! Telling what a file is from its first bytes and, where they say nothing, its name.

use super::codecs::{TIFF, foreign_format, unsupported_format, why_unknown};
use super::{CODECS, Codec, Info, Reason, probe};

/// How many of a file's first bytes [`classify`] looks at.
pub const SNIFF_LEN: usize = 128;

/// Whether a conversion takes a file for an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Image,
    /// Its name or content says that it is an image, but no codec reads it. The reason is for
    /// when the external decoder does not either.
    Foreign(Reason),
    Other,
}

/// Judges a file by its name and at least its first [`SNIFF_LEN`] bytes.
pub fn classify(name: &[u8], head: &[u8]) -> Verdict {
    let is_raw = has_extension(name, RAW_EXTENSIONS);
    match Codec::of(head) {
        // The first picture in a TIFF-based raw file is a thumbnail.
        codec if is_raw && codec.is_none_or(|codec| codec == TIFF) => {
            Verdict::Foreign(unsupported_format("camera raw"))
        }
        Some(_) => Verdict::Image,
        None if foreign_format(head).is_some() => Verdict::Foreign(why_unknown(head)),
        None if has_extension(name, FOREIGN_EXTENSIONS) && !head.is_empty() => {
            let extension = String::from_utf8_lossy(extension(name)).to_uppercase();
            Verdict::Foreign(unsupported_format(&extension))
        }
        None if has_image_extension(name) => Verdict::Foreign(why_unknown(head)),
        None => Verdict::Other,
    }
}

/// Probes a file, whose name may say more than its content does.
pub fn probe_named(name: &[u8], bytes: &[u8]) -> Result<Info, Reason> {
    match classify(name, bytes) {
        Verdict::Image | Verdict::Other => probe(bytes),
        // Only its name tells some camera raw files from a TIFF of their preview.
        Verdict::Foreign(reason) if has_extension(name, RAW_EXTENSIONS) => Err(reason),
        Verdict::Foreign(reason) => {
            probe(bytes).map_err(|error| if error == why_unknown(bytes) { reason } else { error })
        }
    }
}

/// Whether the name alone rules out [`Verdict::Other`], so that a listing need not open the file.
pub fn has_image_extension(name: &[u8]) -> bool {
    let lists = CODECS.iter().map(|codec| codec.extensions);
    lists.chain([FOREIGN_EXTENSIONS, RAW_EXTENSIONS]).any(|list| has_extension(name, list))
}

const FOREIGN_EXTENSIONS: &[&str] = &[
    "heic", "heif", "hif", "avif", "jxl", "jp2", "j2k", "jpx", "jpf", "jxr", "psd", "exr", "pbm",
    "pfm", "tga", "pcx", "qoi", "dds", "dcm",
];
const RAW_EXTENSIONS: &[&str] = &[
    "3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "iiq", "kdc", "mef", "mrw", "nef",
    "nrw", "orf", "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw", "x3f",
];

fn extension(name: &[u8]) -> &[u8] {
    name.iter().rposition(|&byte| byte == b'.').map_or(&[], |dot| &name[dot + 1..])
}

fn has_extension(name: &[u8], list: &[&str]) -> bool {
    let extension = extension(name);
    list.iter().any(|known| extension.eq_ignore_ascii_case(known.as_bytes()))
}
