//! Where one file lies in a container, and how it is packed there.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use zip::read::{ZipFile, ZipReadOptions, read_zipfile_from_stream_with_options};

use super::zip_format::NameSums;
use crate::image::{Reason, reserve};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// Its position in the list of containers.
    pub container: u32,
    pub offset: u64,
    /// Once unpacked.
    pub size: u64,
    pub form: MemberForm,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum MemberForm {
    Plain,
    /// Plain pixels of this height, width and number of channels.
    Pixels([u32; 3]),
    /// Plain, but at that offset of the spool rather than of the container.
    Spooled,
    /// A zip's local header and data, which lie within `span` bytes.
    Zipped {
        span: u64,
        packed_size: u64,
        crc: u32,
        name_sums: NameSums,
    },
    Unreadable(Box<str>),
}

/// Enough of a packed member to give its first bytes: bzip2 needs a whole block of 900 kB.
const PACKED_HEAD_LEN: u64 = 1 << 20;

impl Member {
    pub fn unreadable(container: u32, reason: impl Into<Box<str>>) -> Self {
        Self { container, offset: 0, size: 0, form: MemberForm::Unreadable(reason.into()) }
    }

    /// The stored bytes that it takes to unpack all of it, or only its first `head` bytes.
    pub fn stored_len(&self, head: Option<u64>) -> u64 {
        match self.form {
            MemberForm::Zipped { span, .. } => head.map_or(span, |_| span.min(PACKED_HEAD_LEN)),
            _ => self.size.min(head.unwrap_or(u64::MAX)),
        }
    }

    /// Unpacks a zipped member from its `stored` bytes. It never grows past its stated size.
    pub fn unzip(
        &self,
        mut stored: &[u8],
        head: Option<u64>,
        into: &mut Vec<u8>,
    ) -> Result<(), Reason> {
        let MemberForm::Zipped { name_sums, .. } = self.form else { return Ok(()) };
        name_sums.compare(stored)?;
        let mut file = self.unzipping(&mut stored)?;
        let wanted = self.size.min(head.unwrap_or(u64::MAX));
        into.clear();
        reserve(into, wanted as usize)?;
        (&mut file).take(wanted).read_to_end(into).map_err(damage)?;
        if into.len() as u64 != wanted || head.is_none() && file.read(&mut [0]).map_err(damage)? > 0
        {
            let size = self.size;
            return Err(format!(
                "damaged in the archive: it does not unpack to its stated size of {size} bytes"
            )
            .into());
        }
        Ok(())
    }

    /// A zipped member's content. The read that finds its end also compares the checksum.
    pub fn unzipping<'a, R: Read>(&self, stored: &'a mut R) -> Result<ZipFile<'a, R>, Reason> {
        let MemberForm::Zipped { packed_size, crc, .. } = self.form else {
            return Err("it is not zipped".into());
        };
        let options = ZipReadOptions::new()
            .override_compressed_size(packed_size)
            .override_uncompressed_size(self.size)
            .override_crc(crc);
        read_zipfile_from_stream_with_options(stored, options)
            .map_err(|error| format!("cannot be unpacked: {error}"))?
            .ok_or("damaged in the archive: its header is missing".into())
    }
}

fn damage(error: io::Error) -> Reason {
    format!("damaged in the archive: {error}").into()
}
