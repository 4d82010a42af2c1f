//! Images that the caller has found in a file or copied to the spool, as it does those of Parquet.

use std::path::PathBuf;
use std::sync::Arc;

use super::container::{Container, Reach};
use super::folder::Listing;
use super::member::{Member, MemberForm};
use super::members::Members;
use super::spool::Spool;
use super::{Column, Files, Inputs};
use crate::storage::Local;

/// A file of images: its path, that path as messages spell it, whether it is on this machine, its
/// size and its date.
pub type TableFile = (PathBuf, PathBuf, bool, u64, i64);

/// Each of `rows` has the position of its file, its offset, its size, and 1 if the offset is in the
/// spool. Only a file on this machine is read itself. A negative size stands for a null.
pub fn list_placed(
    spool: Arc<Spool>,
    files: Vec<TableFile>,
    paths: Column,
    rows: &[[i64; 4]],
) -> Listing {
    const NULL: &str = "the image is null";
    let container = |(path, shown, is_local, size, modified)| {
        let reach = if is_local { Reach::Local } else { Reach::Never };
        Container { storage: Arc::new(Local), reach, path, shown, size, modified }
    };
    let mut faults = Vec::new();
    let member = |(row, &[file, offset, size, spooled]): (usize, &[i64; 4])| {
        let Ok(size) = u64::try_from(size) else {
            faults.push((row, NULL.into()));
            return Member::unreadable(file as u32, NULL);
        };
        let form = if spooled == 1 { MemberForm::Spooled } else { MemberForm::Plain };
        Member { container: file as u32, offset: offset as u64, size, form }
    };
    let members = rows.iter().enumerate().map(member).collect();
    let containers = files.into_iter().map(container).collect();
    let source = Arc::new(Members { containers, spool, names: paths, members });
    let mut images = Files::new(source.clone(), "".as_ref());
    (0..source.members.len()).for_each(|key| images.push(source.file(key, source.names.get(key))));
    Listing::new(Inputs::unlabelled(images), faults)
}
