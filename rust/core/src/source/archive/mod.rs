//! Zip and tar archives, opened as one read-only folder.

mod compression;
mod entry;
mod tar;
mod tree;
mod webdataset;
mod zip;

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

pub use tree::Archives;
pub use webdataset::{WebDataset, list_webdataset};

use self::entry::Directory;
use super::Column;
use super::container::Container;
use super::members::Members;
use super::spool::Spool;
use crate::Result;
use crate::os::StoredPath;
use crate::runtime::{Context, ordered_map};

impl Archives {
    /// Lists each container, which stands for the folder under `root` that `folders` gives it.
    /// `context` counts the members found.
    pub fn open(
        root: PathBuf,
        containers: Vec<Container>,
        folders: &[Vec<u8>],
        spool: Arc<Spool>,
        context: &Context,
    ) -> Result<Self> {
        let (mut names, mut members) = (Column::default(), Vec::new());
        let (mut paths, mut keys) = (Column::default(), Vec::new());
        let (mut damage, mut has_zip) = (Vec::new(), false);
        let list_one = |(): &mut (), number: usize| {
            Ok(((number, list(&containers[number], number as u32, &spool, context)?), 0))
        };
        let add = |(number, (directory, is_zip)): (usize, (Directory, bool))| {
            let folder = &folders[number][..];
            let lead = if folder.is_empty() { Vec::new() } else { [folder, b"/"].concat() };
            paths.push(&lead);
            keys.push(None);
            for (name, member) in directory.resolve(number as u32) {
                paths.push(&[&lead[..], name, if member.is_some() { b"" } else { b"/" }].concat());
                keys.push(member.map(|member| {
                    names.push(name);
                    members.push(member);
                    members.len() - 1
                }));
            }
            if let Some((name, reason)) = directory.damage {
                let mut path = containers[number].shown.clone();
                path.extend(StoredPath(&name).to_native().iter());
                damage.push((path, reason));
            }
            has_zip |= is_zip;
            Ok(())
        };
        ordered_map(containers.len(), context.threads(), context, || (), list_one, add)?;
        let order = paths.sorted_rows(context)?;
        let keys = order.iter().map(|&row| keys[row]).collect();
        let members = Arc::new(Members { containers, spool, names, members });
        Ok(Self { root, paths: paths.take(order.into_iter()), keys, members, damage, has_zip })
    }
}

/// The content says what kind of archive this is, since downloads are often misnamed. Also returns
/// whether it is a zip.
fn list(
    container: &Container,
    number: u32,
    spool: &Spool,
    context: &Context,
) -> Result<(Directory, bool)> {
    let (mut head, mut reader) = (Vec::new(), container.reader(512..=512, context));
    // Only the storage can fail this read, and `finish` reports that.
    _ = (&mut reader).take(512).read_to_end(&mut head);
    reader.finish()?;
    // Something may come before a zip's first member, such as a program that extracts it.
    let is_named_zip = container.path.extension().is_some_and(|it| it.eq_ignore_ascii_case("zip"));
    let is_tar = compression::is_plain_tar(&head) || head.starts_with(b"\x1f\x8b");
    if (head.starts_with(b"PK") || is_named_zip) && !is_tar {
        return Ok((zip::list(container, number, context)?, true));
    }
    Ok((tar::list(container, number, &head, spool, context)?, false))
}
