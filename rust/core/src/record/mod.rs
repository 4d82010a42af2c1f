//! The TFRecord container: framing, compression, scanning and recovery.

mod frame;

pub use frame::{FOOTER_LEN, FRAME_LEN, HEADER_LEN, MAX_RECORD_LEN, MaskedCrc};
pub use frame::{append_record, header, parse_header};
