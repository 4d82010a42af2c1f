//! WebDataset shards: tars in which the members of one sample share their name up to the first dot.

use std::collections::{BTreeSet, HashMap};

use super::tree::Archives;
use crate::Result;
use crate::bytes::escaped_text;
use crate::image::has_image_extension;
use crate::proto::{Values, encode_feature};
use crate::runtime::{Context, ordered_map};
use crate::source::folder::{Listing, label_by_folder};
use crate::source::image_source::{Access, ImageSource};
use crate::source::member::{Member, MemberForm};
use crate::source::members::Members;
use crate::source::names::is_clutter;
use crate::source::{Column, Files, Inputs};

/// The extensions that are read beside an image. The first holds the label.
const FIELDS: [&str; 3] = ["cls", "txt", "json"];
const LARGEST_FIELD: u64 = 64 << 20;

pub struct WebDataset {
    /// In the order of the shards. Its ignored paths are complete as they are.
    pub listing: Listing,
    /// The images whose key an earlier image has too.
    pub further_images: usize,
}

/// The member that holds each field of a sample.
type Fields = [Option<usize>; FIELDS.len()];

/// `None` unless the archives are tars in which most images have a field beside them.
pub fn list_webdataset(archives: &Archives, context: &Context) -> Result<Option<WebDataset>> {
    if archives.has_zip {
        return Ok(None);
    }
    let members = &*archives.members;
    let (mut images, mut samples) = (Vec::new(), HashMap::<_, (Fields, usize)>::new());
    for key in 0..members.members.len() {
        context.check()?;
        let name = members.names.get(key);
        let (stem, extension) = split(name);
        let sample = (members.members[key].container, stem);
        if name.split(|&byte| byte == b'/').any(is_clutter) {
        } else if let Some(field) =
            FIELDS.iter().position(|it| extension.eq_ignore_ascii_case(it.as_bytes()))
        {
            samples.entry(sample).or_default().0[field] = Some(key);
        } else if has_image_extension(name) {
            samples.entry(sample).or_default().1 += 1;
            images.push((key, sample));
        }
    }
    let fields: Vec<Fields> = images.iter().map(|(_, sample)| samples[sample].0).collect();
    if 2 * fields.iter().filter(|it| it.iter().any(Option::is_some)).count() <= images.len() {
        return Ok(None);
    }
    let mut files = Files::new(archives.members.clone(), "".as_ref());
    let (mut faults, mut is_used) = (Vec::new(), vec![false; members.members.len()]);
    for (row, &(key, _)) in images.iter().enumerate() {
        files.push(members.file(key, members.names.get(key)));
        fields[row].into_iter().flatten().chain([key]).for_each(|key| is_used[key] = true);
        if let MemberForm::Unreadable(reason) = &members.members[key].form {
            faults.push((row, reason.to_string()));
        }
    }
    let mut inputs = label_by_folder(files, &BTreeSet::new(), &BTreeSet::new());
    if inputs.classes.len() < 2 {
        inputs = Inputs::unlabelled(inputs.images);
    }
    for (field, name) in FIELDS.into_iter().enumerate() {
        let keys: Vec<_> = fields.iter().map(|it| it[field]).collect();
        if keys.iter().any(Option::is_some) {
            let values = read_field(members, &keys, name, &mut faults, context)?;
            match field {
                0 => (inputs.labels, inputs.classes) = labels_of(&values),
                _ => inputs.extra.push((name.into(), values)),
            }
        }
    }
    let mut listing =
        Listing { unreadable: archives.damage.clone(), ..Listing::new(inputs, faults) };
    for key in (0..is_used.len()).filter(|&key| !is_used[key]) {
        listing.ignored.push_path(&members.location_of(key));
    }
    let further_images = samples.values().map(|(_, images)| images.saturating_sub(1)).sum();
    Ok(Some(WebDataset { listing, further_images }))
}

/// A name up to the first dot of its last part, and what follows that dot.
fn split(name: &[u8]) -> (&[u8], &[u8]) {
    let start = memchr::memrchr(b'/', name).unwrap_or(0);
    memchr::memchr(b'.', &name[start..])
        .map_or((name, b""), |dot| (&name[..start + dot], &name[start + dot + 1..]))
}

/// A label's text or any other field's Feature message, for each image. A missing field is empty.
fn read_field(
    members: &Members,
    keys: &[Option<usize>],
    name: &str,
    faults: &mut Vec<(usize, String)>,
    context: &Context,
) -> Result<Column> {
    let absent = Member { container: 0, offset: 0, size: 0, form: MemberForm::Plain };
    let too_large = Member::unreadable(0, "too large");
    let member = |key: &Option<usize>| match key.map(|key| &members.members[key]) {
        Some(Member { size: LARGEST_FIELD.., .. }) => &too_large,
        found => found.unwrap_or(&absent),
    };
    let batches: Vec<_> = keys.chunks(256).collect();
    let read = |(): &mut (), batch: usize| {
        let wanted: Vec<_> = batches[batch].iter().map(member).collect();
        let mut contents = vec![Vec::new(); wanted.len()];
        let outcomes =
            members.read_members(&wanted, None, &mut Vec::from_iter(&mut contents), context)?;
        let len = contents.iter().map(Vec::len).sum();
        Ok(((contents, outcomes), len))
    };
    let mut values = Column::default();
    let threads = context.threads() * if members.access() == Access::Batched { 2 } else { 1 };
    ordered_map(
        batches.len(),
        threads,
        context,
        || (),
        read,
        |(contents, outcomes)| {
            for (content, outcome) in contents.into_iter().zip(outcomes) {
                faults.extend(
                    outcome.err().map(|why| (values.len(), format!("its .{name} member: {why}"))),
                );
                match name == FIELDS[0] {
                    true => values.push(content.trim_ascii()),
                    false => values.push_with(|out| encode_feature(Values::Bytes(&content), out)),
                }
            }
            Ok(())
        },
    )?;
    Ok(values)
}

/// Integers as they are if all are integers, and otherwise class names. An empty text gives -1.
fn labels_of(texts: &Column) -> (Vec<i64>, Vec<String>) {
    let texts = || (0..texts.len()).map(|row| texts.get(row));
    let integer = |text: &[u8]| {
        if text.is_empty() { Some(-1) } else { str::from_utf8(text).ok()?.parse().ok() }
    };
    if let Some(labels) = texts().map(integer).collect() {
        return (labels, Vec::new());
    }
    let names = Vec::from_iter(texts().filter(|text| !text.is_empty()).collect::<BTreeSet<_>>());
    let labels = texts().map(|text| names.binary_search(&text).map_or(-1, |id| id as i64));
    (labels.collect(), names.iter().map(|name| escaped_text(name)).collect())
}
