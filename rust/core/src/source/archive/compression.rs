//! The compressions that a tar comes in.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

/// The stream unpacked, or `reader` back if it starts like no compressed one.
pub fn decompress<'a, R: BufRead + 'a>(
    head: &[u8],
    reader: R,
) -> io::Result<Result<Box<dyn Read + 'a>, R>> {
    Ok(Ok(match head {
        _ if is_plain_tar(head) => return Ok(Err(reader)),
        [0x1f, 0x8b, ..] => Box::new(Gzip(Some(GzDecoder::new(reader)))),
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(reader)),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(lzma_rust2::XzReader::new(reader, true)),
        // The second is a skippable frame, with which pzstd begins.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(reader)?)
        }
        _ => return Ok(Err(reader)),
    }))
}

/// A tar begins with a name, which may look like any signature.
pub fn is_plain_tar(head: &[u8]) -> bool {
    head.get(257..262) == Some(b"ustar")
}

/// Any number of gzip streams. Unlike `MultiGzDecoder`, it passes over the zeros with which BSD tar
/// pads its output to a pipe.
struct Gzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Gzip<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = self.0.as_mut().filter(|_| !into.is_empty()) {
            let len = stream.read(into)?;
            if len > 0 {
                return Ok(len);
            }
            let rest = stream.get_mut().fill_buf()?;
            match rest.iter().take_while(|&&byte| byte == 0).count() {
                _ if rest.is_empty() => self.0 = None,
                0 => self.0 = self.0.take().map(|ended| GzDecoder::new(ended.into_inner())),
                zeros => stream.get_mut().consume(zeros),
            }
        }
        Ok(0)
    }
}
