//! Samples to arrays. One path serves a single sample, a batch, a column and the loader.
//!
//! A [`Reader`] cuts a [`Request`] into the parts of an [`Assembly`]. A [`Worker`] fills each part,
//! writing arrays straight into the batch's memory where they are to be stacked.

mod arrays;
mod assembly;
mod blocking;
mod buffer;
mod column;
mod copy;
mod declared;
mod declared_boxes;
mod fault;
mod features;
mod fill;
mod in_memory;
mod leader;
mod left_behind;
mod lending;
mod mixing;
mod pictures;
mod reader;
mod record_plans;
mod request;
mod selection;
mod stack;
mod survey;
mod value;

pub use assembly::{Assembly, Batch, Cells};
pub use buffer::{Buffer, Pool};
pub use fill::Worker;
pub use in_memory::transform_pixels;
pub use lending::{Lender, Loan};
pub use reader::{Division, Reader};
pub use request::Request;
pub use selection::Selection;
pub use value::{Array, Form, Value};
