//! The TFRecord container: framing, compression, scanning and recovery.

mod block;
mod block_pool;
mod compression;
mod crc;
mod deflate;
mod frame;
mod huffman;
mod inflate;
mod quick_deflate;
mod scanner;
mod sniff;

pub use block::{Block, check_len, make_room};
pub use block_pool::{BlockPool, LentBlock};
pub use compression::{Compression, GZIP_MAGIC};
pub use deflate::{BlockStart, Deflater, Effort};
pub use frame::{FOOTER_LEN, FRAME_LEN, HEADER_LEN, MAX_RECORD_LEN, MaskedCrc};
pub use frame::{append_record, header, parse_header};
pub use inflate::{Inflater, Stop, WINDOW_LEN};
pub use scanner::{ByteStream, Damage, DamageKind, Frame, Scanner, Step};
pub use sniff::{SNIFF_LEN, looks_like, starts_with_record};
