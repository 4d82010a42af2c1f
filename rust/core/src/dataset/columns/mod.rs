//! Columns: one value for each record, kept beside the records so that a query reads none of them.

mod builder;
mod file;
mod locate;
mod names;
mod page;
mod read;

pub use builder::ColumnWriter;
pub(super) use file::check;
pub use names::SOURCE_SIZE;
pub use page::{Page, PageValues, Texts, text_hash};
pub use read::{Column, OnRefusal};
