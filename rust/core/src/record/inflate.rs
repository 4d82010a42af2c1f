//! zlib's inflate, with the calls that starting in the middle of a stream needs.

use libz_rs_sys as z;

use super::Compression;

/// How far back deflated data may refer.
pub const WINDOW_LEN: usize = 32 << 10;

/// Why [`Inflater::inflate`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The input is used up, or the output is full.
    Starved,
    /// The next block starts `bits` bits before the end of the input consumed.
    Boundary {
        bits: u8,
    },
    End,
    /// Every block inflated, but not to what the trailer describes.
    BadTrailer,
    Invalid,
}

pub struct Inflater {
    /// Boxed, because zlib may hold on to its address.
    stream: Box<z::z_stream>,
    at_trailer: bool,
}

// SAFETY: the stream owns its state, and points at the caller's buffers only during a call.
unsafe impl Send for Inflater {}

impl Inflater {
    /// Expects the header and trailer of `wrapper`; with `Compression::None`, bare deflate blocks.
    pub fn new(wrapper: Compression) -> Self {
        let window_bits = match wrapper {
            Compression::None => -15,
            Compression::Zlib => 15,
            Compression::Gzip => 15 + 16,
        };
        let mut stream = Box::<z::z_stream>::default();
        let size = size_of::<z::z_stream>() as i32;
        // SAFETY: the stream is new, and the version and size are the library's own.
        let status = unsafe { z::inflateInit2_(&mut *stream, window_bits, z::zlibVersion(), size) };
        assert_eq!(status, z::Z_OK, "out of memory for an inflate stream");
        Self { stream, at_trailer: false }
    }

    /// Starts at a block that begins with the top `bits` (below 8) of `byte`, after `window`.
    pub fn resume(window: &[u8], bits: u8, byte: u8) -> Self {
        let mut inflater = Self::new(Compression::None);
        let (stream, bits) = (&mut *inflater.stream, i32::from(bits));
        // SAFETY: the stream is initialised, and the pointer and length are those of one slice.
        unsafe {
            z::inflatePrime(stream, bits, i32::from(byte) >> (8 - bits));
            z::inflateSetDictionary(stream, window.as_ptr(), window.len() as u32);
        }
        inflater
    }

    /// Appends at most `limit` bytes of one block to `out`, and moves `input` past what it used.
    pub fn inflate(&mut self, input: &mut &[u8], out: &mut Vec<u8>, limit: usize) -> Stop {
        let (offered, room) = (input.len().min(1 << 30), limit.min(1 << 30));
        out.reserve(room);
        let stream = &mut *self.stream;
        (stream.next_in, stream.avail_in) = (input.as_ptr(), offered as u32);
        (stream.next_out, stream.avail_out) =
            (out.spare_capacity_mut().as_mut_ptr().cast(), room as u32);
        // SAFETY: both buffers are as long as stated, and zlib initialises the bytes that it counts
        // as written.
        let status = unsafe {
            let status = z::inflate(stream, z::Z_BLOCK);
            out.set_len(out.len() + room - stream.avail_out as usize);
            status
        };
        *input = &input[offered - stream.avail_in as usize..];
        let (between_blocks, in_last_block) = (stream.data_type & 128, stream.data_type & 64);
        match status {
            z::Z_STREAM_END => Stop::End,
            z::Z_OK | z::Z_BUF_ERROR if between_blocks == 0 => Stop::Starved,
            z::Z_OK | z::Z_BUF_ERROR if in_last_block != 0 => {
                self.at_trailer = true;
                self.inflate(input, out, 0)
            }
            z::Z_OK | z::Z_BUF_ERROR => Stop::Boundary { bits: (stream.data_type & 7) as u8 },
            _ if self.at_trailer => Stop::BadTrailer,
            _ => Stop::Invalid,
        }
    }

    /// Inflates across blocks until `out` holds `len` bytes, or the data gives no more.
    pub fn fill(&mut self, mut input: &[u8], out: &mut Vec<u8>, len: usize) {
        // In steps, so that memory follows the data and not the length that was asked for.
        const STEP: usize = 4 << 20;
        while out.len() < len {
            let before = out.len();
            match self.inflate(&mut input, out, STEP.min(len - before)) {
                Stop::Boundary { .. } => {}
                Stop::Starved if out.len() > before => {}
                _ => return,
            }
        }
    }

    /// The most recent output, which later blocks may refer to.
    pub fn window(&self) -> Vec<u8> {
        let (mut window, mut len) = (vec![0; WINDOW_LEN], 0);
        // SAFETY: the stream is initialised, and the buffer holds the largest window.
        unsafe { z::inflateGetDictionary(&*self.stream, window.as_mut_ptr(), &mut len) };
        window.truncate(len as usize);
        window
    }
}

impl Drop for Inflater {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised and is not used again.
        unsafe { z::inflateEnd(&mut *self.stream) };
    }
}
