//! Checking the sidecars that the records cannot bring back: a shard's columns and its sources.

use std::path::Path;

use super::identify::{Identified, ManifestMatch};
use crate::dataset::{Problem, columns, sources};
use crate::publish::sidecar;
use crate::runtime::Context;
use crate::storage::name_of;
use crate::{Error, Result};

impl Identified {
    /// The problems of the sidecars that the manifest lists for this shard.
    pub fn check_sidecars(&self, context: &Context) -> Result<Vec<Problem>> {
        let Some(origin) = &self.origin else { return Ok(Vec::new()) };
        let mut problems = Vec::new();
        for (extension, loss) in [
            (sidecar::COLUMNS, "the source sizes of its records are lost"),
            (sidecar::SOURCES, "write_dir cannot append to the dataset"),
        ] {
            let path = origin.index.with_extension(extension);
            if !origin.other_files.contains(&format!("{}/{}", sidecar::FOLDER, name_of(&path))) {
                continue;
            }
            let (state, len) = match sidecar::optional(self.file.storage.read_file(&path, context))?
            {
                None => ("missing", 0),
                Some(content) => match (content.len(), check(&path, content, origin, context)) {
                    (len, Err(Error::Corrupt { .. })) => ("damaged", len as u64),
                    (_, other) => {
                        other?;
                        continue;
                    }
                },
            };
            let shard = &origin.entry.name;
            let reason = format!("this file of {shard}'s {extension} is {state}, so {loss}");
            problems.push(Problem { path, range: 0..len, reason });
        }
        Ok(problems)
    }
}

fn check(path: &Path, content: Vec<u8>, origin: &ManifestMatch, context: &Context) -> Result<()> {
    if path.extension().is_some_and(|it| it == sidecar::COLUMNS) {
        return columns::check(path, content, origin.entry.digest, context);
    }
    let mut rows = 0;
    sources::decode(&content, path, |_, _| rows += 1)?;
    match rows == origin.entry.records {
        true => Ok(()),
        false => Err(Error::corrupt(path, 0, "it describes other records")),
    }
}
