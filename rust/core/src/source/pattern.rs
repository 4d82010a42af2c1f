//! The glob that picks some of a folder's files.

use glob::Pattern;

use crate::{Error, Result};

/// One pattern for each level of folders. `None` is `**`, which stands for any number of levels.
#[derive(Default)]
pub struct Glob(Vec<Option<Pattern>>);

impl Glob {
    /// An empty pattern picks everything.
    pub fn new(pattern: &str) -> Result<Self> {
        let level = |part: &str| match part {
            "**" => Ok(None),
            _ => Pattern::new(&part.replace("**", "*")).map(Some).map_err(|error| {
                Error::Value(format!("src is no path, and {pattern:?} is no glob: {}", error.msg))
            }),
        };
        pattern
            .split('/')
            .filter(|part| !part.is_empty())
            .map(level)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn picks_everything(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it matches `path` or a folder above it.
    pub fn picks(&self, path: &[u8]) -> bool {
        self.picks_everything() || self.levels_reached(path).contains(&self.0.len())
    }

    /// Whether it can pick anything under `folder`.
    pub fn may_pick_under(&self, folder: &[u8]) -> bool {
        self.picks_everything() || !self.levels_reached(folder).is_empty()
    }

    /// The numbers of levels that `path` can have used up.
    fn levels_reached(&self, path: &[u8]) -> Vec<usize> {
        let mut reached = self.with_skips(vec![0]);
        for name in String::from_utf8_lossy(path).split('/').filter(|name| !name.is_empty()) {
            let step = |&level: &usize| match self.0.get(level) {
                Some(Some(pattern)) => pattern.matches(name).then_some(level + 1),
                _ => Some(level),
            };
            reached = self.with_skips(reached.iter().filter_map(step).collect());
        }
        reached
    }

    /// `**` may also match nothing.
    fn with_skips(&self, mut reached: Vec<usize>) -> Vec<usize> {
        for (level, pattern) in self.0.iter().enumerate() {
            if pattern.is_none() && reached.contains(&level) {
                reached.push(level + 1);
            }
        }
        reached.sort_unstable();
        reached.dedup();
        reached
    }
}
