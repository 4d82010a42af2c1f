//! Lossy WebP's frames without their loop filter, which smooths less than shrinking does.
//!
//! With AVX2, a decoder of our own gives the same planes as libwebp does in less time.

// The headers are read on every CPU, but only their filter's level is used without AVX2.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]

mod bits;
#[cfg(target_arch = "x86_64")]
mod frame;
mod header;
#[cfg(target_arch = "x86_64")]
mod modes;
#[cfg(target_arch = "x86_64")]
mod prediction;
#[cfg(target_arch = "x86_64")]
mod residuals;
mod tables;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;
#[cfg(target_arch = "x86_64")]
mod tokens;

pub use self::header::Header;
use crate::image::Reason;
use crate::image::planes::Planes;
use crate::vector::return_with_avx2;

/// Fills `planes`. `false` leaves the frame to libwebp, as it does whenever that may be damaged.
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn decode_unfiltered(header: Header<'_>, planes: &mut Planes) -> Result<bool, Reason> {
    return_with_avx2!(frame::decode(header, planes));
    Ok(false)
}
