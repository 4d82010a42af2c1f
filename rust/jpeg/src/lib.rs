//! A JPEG decoder that crops and resizes as it decodes, and an encoder.
//!
//! An entropy decoder (`baseline` or `progressive`) turns the scans that `syntax` found into
//! records of coefficients (`layout`), and a pixel stage (`scaled` or `full`) turns those into
//! the output. Whatever is unusual or damaged is declined, for a general decoder to judge.
//!
//! A call that runs out of memory unwinds, with a `TryReserveError` as its payload.

mod baseline;
mod decoder;
mod encode;
mod full;
mod layout;
mod memory;
mod pixels;
mod progressive;
mod scaled;
mod simd;
mod syntax;
mod target;

pub use baseline::{SeekPoints, Seeking};
pub use decoder::Decoder;
pub use encode::{Picture, Quality, encode};
pub use target::{Color, Filter, Options, Rect, Region, Target};
