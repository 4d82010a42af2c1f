//! Changing the values of pixels.

mod finish;

pub use finish::Finish;
