//! What reading an archive's directory finds, in terms that zip and tar share.

use std::collections::HashMap;

use crate::Result;
use crate::source::member::Member;
use crate::source::names::LONGEST_NAME;
use crate::source::room::Footprint;

/// Past this many links in a row, they are taken for a loop.
const MOST_LINKS: usize = 40;

pub enum Entry {
    File(Member),
    Folder,
    /// The name of its target, or `None` if that lies outside the archive.
    Link(Option<Vec<u8>>),
}

#[derive(Default)]
pub struct Directory {
    entries: Vec<(Vec<u8>, Entry)>,
    /// What is wrong with the archive, each with the member at which that showed, if any.
    pub damage: Vec<(Vec<u8>, String)>,
    footprint: Footprint,
}

impl Directory {
    /// An archive of which nothing can be trusted.
    pub fn unusable(member: Vec<u8>, reason: String) -> Self {
        Self { damage: vec![(member, reason)], ..Self::default() }
    }

    pub fn push(&mut self, name: &[u8], entry: Entry) -> Result<()> {
        let target_len = if let Entry::Link(Some(target)) = &entry { target.len() } else { 0 };
        self.footprint.add_name(name.len() + target_len)?;
        let name = tidy(name);
        if !name.is_empty() {
            self.entries.push((name, entry));
        }
        Ok(())
    }

    pub fn report(&mut self, member: &[u8], reason: String) -> Result<()> {
        let member = tidy(&member[..member.len().min(LONGEST_NAME)]);
        self.footprint.add_name(member.len() + reason.len())?;
        self.damage.push((member, reason));
        Ok(())
    }

    pub fn last(&self) -> Option<&(Vec<u8>, Entry)> {
        self.entries.last()
    }

    /// Removes the last entry, and returns its name.
    pub fn pop(&mut self) -> Vec<u8> {
        self.entries.pop().map(|(name, _)| name).unwrap_or_default()
    }

    /// Each name once, in the archive's order, with links followed. A folder has no member.
    pub fn resolve(&self, container: u32) -> Vec<(&[u8], Option<Member>)> {
        let mut by_name: HashMap<&[u8], (usize, usize)> =
            HashMap::with_capacity(self.entries.len());
        for (at, (name, _)) in self.entries.iter().enumerate() {
            by_name.entry(name).or_insert((at, 0)).1 += 1;
        }
        let unreadable = |reason: &str| Some(Member::unreadable(container, reason));
        let follow = |first: usize| {
            let mut name = &self.entries[first].0;
            for _ in 0..MOST_LINKS {
                let Some(&(at, count)) = by_name.get(&name[..]) else { break };
                match &self.entries[at].1 {
                    Entry::Folder if at == first => return None,
                    _ if count > 1 && !matches!(self.entries[at].1, Entry::Folder) => {
                        return unreadable(&format!(
                            "the archive has {count} members of this name"
                        ));
                    }
                    Entry::File(member) => return Some(member.clone()),
                    Entry::Link(Some(target)) => name = target,
                    Entry::Folder | Entry::Link(None) => break,
                }
            }
            unreadable("unreadable: it is a link to no file in the archive")
        };
        let firsts =
            self.entries.iter().enumerate().filter(|(at, (name, _))| by_name[&name[..]].0 == *at);
        firsts.map(|(at, (name, _))| (&name[..], follow(at))).collect()
    }
}

fn parts(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.split(|&byte| byte == b'/').filter(|part| !matches!(*part, b"" | b"."))
}

/// A name without a leading slash, `.` or `..`, as `unzip` would extract it.
pub fn tidy(name: &[u8]) -> Vec<u8> {
    let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
    Vec::from_iter(parts(name).filter(|part| *part != b"..")).join(&b'/')
}

/// The entry of a symbolic link, whose target is relative to the link's folder.
pub fn symbolic_link(name: &[u8], target: &[u8]) -> Entry {
    let name = tidy(name);
    let mut path: Vec<_> = parts(&name).collect();
    path.pop();
    let stays_inside = parts(target).all(|part| match part {
        b".." => path.pop().is_some(),
        _ => {
            path.push(part);
            true
        }
    });
    Entry::Link((stays_inside && !target.starts_with(b"/")).then(|| path.join(&b'/')))
}
