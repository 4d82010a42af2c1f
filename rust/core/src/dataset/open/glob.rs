//! Shell patterns over any storage.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ::glob::{MatchOptions, Pattern};

use super::folders::Folders;
use super::names;
use crate::Result;
use crate::publish::sidecar;

const LIKE_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

pub fn is_pattern(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
}

/// The matches in order. They include the shards that a manifest lists, there or not, so that a
/// missing one is noticed.
pub fn expand(folders: &mut Folders, pattern: &Path) -> Result<Vec<PathBuf>> {
    let base = pattern.ancestors().find(|base| !is_pattern(base)).unwrap_or(Path::new(""));
    let parts: Vec<_> =
        pattern.strip_prefix(base).unwrap_or(pattern).iter().map(Path::new).collect();
    let mut matches = BTreeSet::from([base.to_owned()]);
    for (at, &part) in parts.iter().enumerate() {
        let is_last = at + 1 == parts.len();
        let mut next = BTreeSet::new();
        for folder in &matches {
            folders.context.check()?;
            if part == "**" && !is_last {
                descend(folders, folder, &mut Vec::new(), &mut next)?;
            } else {
                next.extend(matching(folders, folder, part, is_last)?);
            }
        }
        matches = next;
    }
    Ok(matches.into_iter().collect())
}

fn matching(
    folders: &mut Folders,
    folder: &Path,
    part: &Path,
    is_last: bool,
) -> Result<Vec<PathBuf>> {
    let (listing, literal) = (folders.listing(folder)?, folder.join(part));
    if listing.contains_key(&literal) || part == ".." {
        return Ok(vec![literal]);
    }
    let Ok(pattern) = Pattern::new(&part.to_string_lossy().replace("**", "*")) else {
        return Ok(Vec::new());
    };
    let fits = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default();
        name != sidecar::FOLDER && pattern.matches_with(&name.to_string_lossy(), LIKE_A_SHELL)
    };
    let mut paths: Vec<_> = listing.keys().filter(|path| fits(path)).cloned().collect();
    if is_last && listing.contains_key(&folder.join(sidecar::FOLDER)) {
        let sidecars = folders.sidecars(folder)?;
        paths.retain(|path| !sidecars.is_stray(path));
        let listed = sidecars.shards.iter().flatten().map(|shard| folder.join(&shard.name));
        paths.extend(listed.filter(fits));
    }
    Ok(paths)
}

/// Adds `folder` and every folder under it. `above` holds the inodes on the way, to end link loops.
fn descend(
    folders: &mut Folders,
    folder: &Path,
    above: &mut Vec<u64>,
    found: &mut BTreeSet<PathBuf>,
) -> Result<()> {
    folders.context.check()?;
    let Folders { storage, context, .. } = *folders;
    let inode = storage.profile().has_links.then(|| storage.stat(&folder.join("."), context).ok());
    let inode = inode.flatten().map(|metadata| metadata.identity);
    if inode.is_some_and(|inode| above.contains(&inode)) {
        return Ok(());
    }
    let depth = above.len();
    above.extend(inode);
    found.insert(folder.into());
    for (path, metadata) in &*folders.listing(folder)? {
        if metadata.is_folder && !names::is_hidden(path) && !path.ends_with(sidecar::FOLDER) {
            descend(folders, path, above, found)?;
        }
    }
    above.truncate(depth);
    Ok(())
}
