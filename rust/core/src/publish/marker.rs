//! The object that stands for an unfinished upload, since a store has neither rename nor lock.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};

use super::sidecar;
use crate::error::none_if;
use crate::os::InMessage;
use crate::runtime::Context;
use crate::storage::Storage;
use crate::{Error, IoContext, Result, os};

const FORMAT: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Marker {
    format: u32,
    /// Drawn afresh by each run. A writer that finds another's has lost the destination.
    pub writer: u64,
    pub machine: u64,
    pub plan: String,
    /// Goes into shard names, so that they replace no object that somebody may be reading.
    pub tag: String,
    /// Objects that are ours although no manifest may list them.
    #[serde(serialize_with = "with_slashes")]
    pub claimed: BTreeSet<PathBuf>,
    /// Set once the dataset is ready to be published together with others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub awaits: Option<Ticket>,
}

fn with_slashes<S: Serializer>(
    names: &BTreeSet<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(names.iter().map(|name| os::StoredPath::text(name)))
}

/// How a marker refers to a decision.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub first_member: String,
    pub id: u64,
}

impl Marker {
    pub fn load(storage: &dyn Storage, folder: &Path, context: &Context) -> Result<Option<Self>> {
        let path = sidecar::unfinished(folder);
        let text = none_if(storage.read_file(&path, context), Error::is_not_found)?;
        let Some(text) = text else { return Ok(None) };
        let refuse = |why| Error::Data(format!("{}: {why}", path.in_message()));
        let value: serde_json::Value = serde_json::from_slice(&text).unwrap_or_default();
        if value["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
            return Err(refuse("a newer fastrec began this upload; upgrade to finish it"));
        }
        serde_json::from_value(value).map_err(|_| refuse("is damaged; delete it and run again"))
    }

    /// Takes over for `plan`. `live` are the files of the dataset that it will replace.
    pub fn take_over(&mut self, plan: &str, machine: u64, live: BTreeSet<PathBuf>) {
        self.claimed.extend(live);
        if self.plan != plan {
            let in_use = |tag: &String| {
                self.claimed.iter().any(|name| name.to_string_lossy().contains(tag.as_str()))
            };
            let tags = [String::new()].into_iter().chain((2..).map(|number| format!("-v{number}")));
            self.tag = tags.into_iter().find(|tag| !in_use(tag)).unwrap_or_default();
        }
        self.awaits = None;
        self.format = FORMAT;
        self.writer = os::unique_number();
        self.machine = machine;
        self.plan = plan.into();
    }

    pub fn save(&self, storage: &dyn Storage, folder: &Path, context: &Context) -> Result<()> {
        let path = sidecar::unfinished(folder);
        storage.put_file(&path, &serde_json::to_vec(self).at(&path)?, context)
    }

    /// Fails if a writer on another machine has taken over since [`Self::save`].
    pub fn confirm(&self, storage: &dyn Storage, folder: &Path, context: &Context) -> Result<()> {
        match Self::load(storage, folder, context)? {
            Some(stored) if stored.writer == self.writer => Ok(()),
            _ => Err(super::lock::busy(folder)),
        }
    }
}
