//! The TFRecord container: framing, compression, scanning and recovery.

mod block;
mod compression;
mod crc;
mod deflate;
mod frame;
mod inflate;
mod scanner;
mod sniff;

pub use block::{Block, check_len, make_room};
pub use compression::{Compression, GZIP_MAGIC};
pub use deflate::{Deflater, FlushPoint};
pub use frame::{FOOTER_LEN, FRAME_LEN, HEADER_LEN, MAX_RECORD_LEN, MaskedCrc};
pub use frame::{append_record, header, parse_header};
pub use inflate::{Inflater, Stop, WINDOW_LEN};
pub use scanner::{ByteStream, Damage, DamageKind, Frame, Scanner, Step};
pub use sniff::{SNIFF_LEN, looks_like, starts_with_record};
