//! A source with what to read of its samples, and how to share out a batch of them.

use std::sync::Arc;

use once_cell::race::OnceBool;

use super::fault::Fault;
use super::selection::{Selected, Selection};
use crate::Result;
use crate::image::Color;
use crate::layout::is_returned;
use crate::runtime::Context;
use crate::sample::names::{MASK, Name, RECOGNISED};
use crate::source::{ReadBuffers, SampleSource, Wanted};

/// A part is about this much of the file: long enough to hide its overhead, short enough to share.
const PART_BYTES: usize = 1 << 20;
/// Less than this is not worth waking a second thread for, even where images may be decoded.
const SHARED_FROM: usize = 128 << 10;
/// An object store answers slowly, so its speed is the number of records asked for at once.
const REQUESTS_IN_FLIGHT: usize = 256;
const MOST_WAITING_THREADS: usize = 12;

pub struct Reader {
    pub source: Arc<dyn SampleSource>,
    pub(super) selection: Selection,
    pub(super) wanted: Wanted,
    /// Return 8-bit masks with 16 bits too, because some of the source's need them.
    pub(super) wide_masks: bool,
    /// Whether any field may be an image or a mask, which takes far longer than reading it.
    has_pictures: bool,
    /// Whether several of the fields are pictures that may differ in size.
    pub(super) has_several_pictures: bool,
    /// Whether the first colour image that was read is stored as BGR.
    is_bgr: OnceBool,
}

/// How to share out a batch.
#[derive(Clone, Copy, Debug)]
pub struct Division {
    pub part_len: usize,
    /// How many parts are worth working on at once.
    pub threads: usize,
    /// About how much there is to read.
    pub bytes: usize,
}

impl Reader {
    pub fn new(source: Arc<dyn SampleSource>, selection: Selection) -> Arc<Self> {
        let (wanted, wide_masks) = (selection.wanted(), source.schema().has_wide_masks());
        let has_pictures = selection.fields.iter().any(Selected::is_picture);
        let sized = selection.fields.iter().filter(|it| it.is_picture() && it.name != MASK);
        let has_several_pictures = sized.count() > 1;
        Arc::new(Self {
            has_several_pictures,
            source,
            selection,
            wanted,
            wide_masks,
            has_pictures,
            is_bgr: OnceBool::new(),
        })
    }

    /// Whether an image of `color` has its channels in the order of those read before it.
    pub(super) fn has_channel_order(&self, color: Option<Color>) -> bool {
        let is_bgr = color == Some(Color::Bgr);
        matches!(color, None | Some(Color::Gray)) || self.is_bgr.get_or_init(|| is_bgr) == is_bgr
    }

    pub fn divide(&self, records: &[u64], cores: usize, context: &Context) -> Division {
        let division @ Division { part_len, bytes, .. } =
            self.divide_at_hand(records, cores, context);
        if !self.source.is_remote() {
            return division;
        }
        // A few threads must keep all the requests in flight, so each takes more records.
        let affordable = (8 * PART_BYTES).saturating_mul(records.len()) / bytes.max(1);
        let wanted = REQUESTS_IN_FLIGHT.div_ceil(MOST_WAITING_THREADS);
        let part_len = part_len.max(wanted.min(affordable).min(records.len()));
        let waiting = REQUESTS_IN_FLIGHT.div_ceil(part_len).min(MOST_WAITING_THREADS);
        Division { part_len, threads: cores.max(waiting), bytes }
    }

    /// For records that no thread has to wait for a network to read.
    pub fn divide_at_hand(&self, records: &[u64], cores: usize, context: &Context) -> Division {
        let probes = records.iter().step_by(records.len().div_ceil(4).max(1));
        // A record that cannot be located fails when it is read, at its own batch.
        let len_of = |&record: &u64| self.source.stored_len(record, context);
        let record_len = (probes.clone().map(len_of).sum::<usize>() / probes.len().max(1)).max(1);
        let bytes = record_len.saturating_mul(records.len());
        // A part has a fixed cost, so it gets a few records unless they are very large.
        let fewest = (8 * PART_BYTES / record_len).clamp(1, 4);
        let most = (PART_BYTES / record_len).clamp(fewest, 2048);
        let mut parts = records.len().div_ceil(most).max(1);
        if self.has_pictures && bytes >= SHARED_FROM {
            parts = parts.max(cores.min(records.len() / fewest));
        }
        Division { part_len: records.len().div_ceil(parts).max(1), threads: cores, bytes }
    }

    /// The names that a field can have to be found in `record`, with nothing decoded.
    pub fn names_in(&self, record: u64, context: &Context) -> Result<Vec<String>> {
        let (mut names, buffers) = (Vec::new(), &mut ReadBuffers::default());
        self.source.read(&[record], &Wanted::Everything, buffers, context, &mut |_, sample| {
            let sample = sample.map_err(|why| Fault::unreadable(why, &*self.source, record))?;
            let has = |name: &&str| {
                sample.get(name).is_some() || sample.values().any(|it| it.0 == Name::Own(name))
            };
            let features = sample.example.features.iter().map(|(key, _)| *key);
            let others = sample.values().map(|(name, _)| name);
            let others = others.filter(|it| matches!(it, Name::Extra(_)) || is_returned(it.text()));
            let all = RECOGNISED
                .into_iter()
                .filter(has)
                .chain(sample.pictures().map(|it| it.0))
                .chain(features)
                .chain(others.map(Name::text));
            names.extend(all.map(String::from));
            Ok(())
        })?;
        Ok(names)
    }
}
