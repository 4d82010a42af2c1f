//! Facts about all of a dataset's records, which no sample of them can settle.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::reader::Reader;
use super::selection::{FieldSource, Spec};
use crate::image::{ImageData, Mask, probe};
use crate::proto::Feature;
use crate::runtime::{Context, ordered_map};
use crate::sample::{Field, Image, Plane, Sample};
use crate::source::{ReadBuffers, Wanted};
use crate::{Error, Result};

/// The most records that one task reads.
const TASK_LEN: usize = 256;

impl Reader {
    /// Whether the masks among the fields hold only 0 and 255 in every one of `records`. The pass
    /// ends at the first other value.
    pub fn masks_are_binary(&self, records: &[u64], context: &Context) -> Result<bool> {
        let has_other_value = AtomicBool::new(false);
        let look = |(): &mut (), _, sample: &Sample<'_>| {
            for mask in self.masks(sample) {
                let Plane::Ids { file, mapping, .. } = mask else { continue };
                let Ok(info) = probe(file) else { continue };
                let ids_len = info.stored.pixels().saturating_mul(size_of::<u16>());
                let _reservation =
                    context.reserve(info.memory_to_decode().saturating_add(ids_len))?;
                if Mask::decode_mapped(file, mapping).is_ok_and(|mask| !mask.is_binary()) {
                    has_other_value.store(true, Relaxed);
                }
            }
            if has_other_value.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
        };
        let passed = self.survey(records, &self.wanted, context, look, |()| ());
        if has_other_value.into_inner() { Ok(false) } else { passed.map(|()| true) }
    }

    /// A few of `records`, ascending, which together show every feature with every type that it
    /// has, and pictures of every format.
    pub fn representatives(&self, records: &[u64], context: &Context) -> Result<Vec<u64>> {
        // For each key, the first record that has it in each of its forms.
        type Firsts = HashMap<String, HashMap<u8, u64>>;
        fn note(firsts: &mut Firsts, key: &str, form: u8, record: u64) {
            let forms = match firsts.get_mut(key) {
                Some(forms) => forms,
                None => firsts.entry(key.into()).or_default(),
            };
            forms.entry(form).and_modify(|first| *first = record.min(*first)).or_insert(record);
        }
        let kind = |feature: &Feature<'_>| feature.kind().map_or(0, |kind| kind as u8 + 1);
        // The tens of a form tell a feature from a feature list, and both from the layout's image.
        let look = |firsts: &mut Firsts, record, sample @ Sample { example, .. }: &Sample<'_>| {
            for (key, feature) in &example.features {
                note(firsts, key, kind(feature), record);
            }
            for (key, steps) in &example.feature_lists {
                note(firsts, key, 10, record);
                steps.iter().for_each(|step| note(firsts, key, 10 + kind(step), record));
            }
            let images = sample.image().map(|it| ("", it)).into_iter().chain(sample.pictures());
            note(firsts, "", 20 + u8::from(sample.image().is_some()), record);
            for (name, Image { format, data, .. }) in images {
                note(firsts, name, 25 + u8::from(matches!(data, ImageData::Encoded(_))), record);
                note(firsts, name, 30 + format.color.map_or(3, |color| color as u8), record);
                note(firsts, name, 40 + format.dtype as u8, record);
                note(firsts, name, 100 + format.channels as u8, record);
            }
            Ok(())
        };
        let mut all = Firsts::new();
        self.survey(records, &Wanted::Everything, context, look, |firsts| {
            for (key, forms) in firsts {
                forms.into_iter().for_each(|(form, record)| note(&mut all, &key, form, record));
            }
        })?;
        let mut chosen: Vec<u64> = all.into_values().flat_map(HashMap::into_values).collect();
        chosen.sort_unstable();
        chosen.dedup();
        Ok(chosen)
    }

    fn masks<'a>(&self, sample: &Sample<'a>) -> Vec<Plane<'a>> {
        let stored = |feature: Feature<'a>| feature.one_string().map(Plane::stored);
        let mut masks = Vec::new();
        for field in &self.selection.fields {
            match (&field.source, sample.get(&field.name)) {
                (FieldSource::Named, Some(Field::Plane(mask))) => masks.push(*mask),
                (FieldSource::Feature { key, spec: Spec::Mask {} }, _) => {
                    masks.extend(sample.stored(key).and_then(stored));
                }
                (FieldSource::FeatureList { key, spec: Spec::Mask {} }, _) => {
                    let steps = sample.example.get_list(key).unwrap_or_default();
                    masks.extend(steps.iter().copied().filter_map(stored));
                }
                _ => {}
            }
        }
        masks
    }

    /// Shows each record to `look`, in parallel, and gives `gather` what each task has noted.
    /// A record that is damaged is passed over, since it fails wherever it is used.
    fn survey<Notes: Default + Send>(
        &self,
        records: &[u64],
        wanted: &Wanted,
        context: &Context,
        look: impl Fn(&mut Notes, u64, &Sample<'_>) -> Result<()> + Sync,
        mut gather: impl FnMut(Notes) + Send,
    ) -> Result<()> {
        let division = self.divide(records, context.threads(), context);
        let tasks: Vec<_> = records.chunks(division.part_len.min(TASK_LEN)).collect();
        let work = |buffers: &mut ReadBuffers, task: usize| {
            let (mut notes, records) = (Notes::default(), tasks[task]);
            self.source.read(records, wanted, buffers, context, &mut |at, sample| {
                context.check()?;
                sample.map_or(Ok(()), |sample| look(&mut notes, records[at], &sample))
            })?;
            Ok((notes, 0))
        };
        ordered_map(tasks.len(), division.threads, context, ReadBuffers::default, work, |notes| {
            gather(notes);
            Ok(())
        })
    }
}
