//! Where each record of one file lies, with its checksum and label.

mod layout;
mod table;

pub use layout::Header;
pub use table::Table;
