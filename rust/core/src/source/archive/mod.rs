//! Zip and tar archives, opened as one read-only folder.

mod compression;
mod entry;
mod shard_keys;
mod tar;
mod tar_stream;
mod tar_zeros;
mod tree;
mod webdataset;
mod zip;

use std::collections::BTreeSet;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

pub use shard_keys::ShardOptions;
pub use tree::Archives;
pub use webdataset::{WebDataset, list_webdataset};

use self::entry::Directory;
use self::zip::DecodeNames;
use super::Column;
use super::container::Container;
use super::members::Members;
use super::room::Footprint;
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
        decode: &DecodeNames<'_>,
        context: &Context,
    ) -> Result<Self> {
        let (mut names, mut members) = (Column::default(), Vec::new());
        let (mut paths, mut keys) = (Column::default(), Vec::new());
        let (mut damage, mut has_zip) = (Vec::new(), false);
        let (mut incomplete, mut footprint) = (BTreeSet::new(), Footprint::default());
        let list_one = |(): &mut (), number: usize| {
            Ok(((number, list(&containers[number], number as u32, &spool, decode, context)?), 0))
        };
        let add = |(number, (directory, is_zip)): (usize, (Directory, bool))| {
            let folder = &folders[number][..];
            let lead = if folder.is_empty() { Vec::new() } else { [folder, b"/"].concat() };
            paths.push(&lead);
            keys.push(None);
            for (name, member) in directory.resolve(number as u32) {
                footprint.add_name(lead.len() + 2 * name.len())?;
                paths.push(&[&lead[..], name, if member.is_some() { b"" } else { b"/" }].concat());
                keys.push(member.map(|member| {
                    names.push(name);
                    members.push(member);
                    members.len() - 1
                }));
            }
            for (name, reason) in directory.damage {
                let mut path = containers[number].shown.clone();
                path.extend(StoredPath(&name).to_native().iter());
                footprint.add_name(path.as_os_str().len() + reason.len())?;
                incomplete.insert(number as u32);
                damage.push((path, reason));
            }
            has_zip |= is_zip;
            Ok(())
        };
        ordered_map(containers.len(), context.threads(), context, || (), list_one, add)?;
        let order = paths.sorted_rows(context)?;
        let keys = order.iter().map(|&row| keys[row]).collect();
        let members = Arc::new(Members { containers, spool, names, members });
        Ok(Self {
            root,
            paths: paths.take(order.into_iter()),
            keys,
            members,
            damage,
            incomplete,
            has_zip,
        })
    }
}

/// The content says what kind of archive this is, since downloads are often misnamed. Also returns
/// whether it is a zip.
fn list(
    container: &Container,
    number: u32,
    spool: &Spool,
    decode: &DecodeNames<'_>,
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
        return Ok((zip::list(container, number, decode, context)?, true));
    }
    Ok((tar::list(container, number, &head, spool, context)?, false))
}
