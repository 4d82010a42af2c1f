//! The loops over pixels. Most work on planes, one for each channel, and round as Pillow does.
//!
//! Each gives the same bytes with every instruction set. Where the compiler vectorises a loop well,
//! one source serves all; the others are also written for AVX2 and for NEON.

pub mod blend;
pub mod blur;
pub mod color;
#[cfg(target_arch = "x86_64")]
mod fixed_point;
#[cfg(target_arch = "aarch64")]
pub mod floats_neon;
pub mod hue;
pub mod layout;
pub mod lookup;
pub mod sharpen;
pub mod statistics;
