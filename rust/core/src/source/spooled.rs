//! Images that the caller has copied to the spool, as it does those of Parquet files.

use std::path::PathBuf;
use std::sync::Arc;

use super::container::{Container, Reach};
use super::folder::Listing;
use super::member::{Form, Member};
use super::members::Members;
use super::spool::Spool;
use super::{Column, Files, Inputs};
use crate::storage::Local;

/// A file that images were copied from: its path, that path as messages spell it, and its date.
pub type SpooledFile = (PathBuf, PathBuf, i64);

/// Each of `rows` has the position of its file, and its offset and size in the spool. A negative
/// size stands for a null.
pub fn list_spooled(
    spool: Arc<Spool>,
    files: Vec<SpooledFile>,
    paths: Column,
    rows: impl Iterator<Item = [i64; 3]>,
) -> Listing {
    const NULL: &str = "the image is null";
    let container = |(path, shown, modified)| Container {
        storage: Arc::new(Local),
        reach: Reach::Never,
        path,
        shown,
        size: 0,
        modified,
    };
    let mut faults = Vec::new();
    let member = |(row, [file, offset, size]): (usize, [i64; 3])| match u64::try_from(size) {
        Ok(size) => {
            Member { container: file as u32, offset: offset as u64, size, form: Form::Spooled }
        }
        Err(_) => {
            faults.push((row, NULL.into()));
            Member::unreadable(file as u32, NULL)
        }
    };
    let members = rows.enumerate().map(member).collect();
    let containers = files.into_iter().map(container).collect();
    let source = Arc::new(Members { containers, spool, names: paths, members });
    let mut images = Files::new(source.clone(), "".as_ref());
    (0..source.members.len()).for_each(|key| images.push(source.file(key, source.names.get(key))));
    Listing::new(Inputs::unlabelled(images), faults)
}
