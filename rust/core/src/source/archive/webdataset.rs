//! WebDataset shards: tars in which the members of one sample share their name up to the first dot.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::shard_keys::{Sample, ShardOptions, USUAL, is_named, last_extension, samples_of};
use super::tree::Archives;
use crate::Result;
use crate::bytes::escaped_text;
use crate::proto::{Values, encode_feature};
use crate::runtime::{Context, has_room, ordered_map};
use crate::sample::names::MASK;
use crate::source::folder::Listing;
use crate::source::image_source::{Access, ImageSource};
use crate::source::member::{Member, MemberForm};
use crate::source::members::Members;
use crate::source::names::LONGEST_NAME;
use crate::source::room::{ROW_LEN, ensure_room_for, no_room_for};
use crate::source::{Column, FieldColumn, Files, Table};

const LARGEST_FIELD: u64 = 64 << 20;
/// Every record gets every field, so only this many of the most common ones are kept.
const MOST_FIELDS: usize = 64;
/// Fields are read this many at once, unless they come to this many bytes.
const BATCH: (usize, u64) = (256, 4 << 20);

pub struct WebDataset {
    /// In the order of the shards. Its ignored paths are complete as they are.
    pub listing: Listing,
    /// The images whose key an earlier image has too.
    pub further_images: usize,
    /// The field that the labels were read from.
    pub label: Option<String>,
}

/// `None` unless the archives are tars in which most images have a field beside them.
pub fn list_webdataset(
    archives: &Archives,
    options: &ShardOptions,
    context: &Context,
) -> Result<Option<WebDataset>> {
    if archives.has_zip {
        return Ok(None);
    }
    let members = &*archives.members;
    ensure_room_for("the list of files", 2 * members.members.len() * ROW_LEN)?;
    let samples = samples_of(members, options, context)?;
    let images = samples.iter().flat_map(|it| it.images.iter().map(move |&(key, _)| (key, it)));
    let mut images = Vec::from_iter(images);
    images.sort_unstable_by_key(|&(key, _)| key);
    if !are_shards(members, &images, options) {
        return Ok(None);
    }
    let longest = members.containers.iter().map(|it| it.shown.as_os_str().len()).max().unwrap_or(0);
    let len = members.names.bytes.len() + members.members.len() * (longest + ROW_LEN);
    ensure_room_for("the list of files", 2 * len)?;
    let (mut faults, mut is_used) = (Vec::new(), vec![false; members.members.len()]);
    let mut files_of = |keys: &mut dyn Iterator<Item = usize>| {
        let mut files = Files::new(archives.members.clone(), "".as_ref());
        for (row, key) in keys.enumerate() {
            files.push(members.file(key, members.names.get(key)));
            is_used[key] = true;
            if let MemberForm::Unreadable(reason) = &members.members[key].form {
                faults.push((row, reason.to_string()));
            }
        }
        files
    };
    let mut inputs = Table::unlabelled(files_of(&mut images.iter().map(|&(key, _)| key)));
    if images.iter().any(|(_, sample)| sample.mask.is_some()) {
        // An image without a mask is refused, so any member will do in the mask's place.
        let masks = files_of(&mut images.iter().map(|&(key, it)| it.mask.unwrap_or(key)));
        inputs.set(MASK, FieldColumn::Planes(masks));
        let maskless = (0..images.len()).filter(|&row| images[row].1.mask.is_none());
        faults.extend(maskless.map(|row| (row, "it has no mask, though others have".into())));
    }
    let fields = common_fields(&samples);
    let label = label_field(&fields, options);
    for field in &fields {
        let keys = Vec::from_iter(images.iter().map(|(_, sample)| sample.field(field)));
        keys.iter().flatten().for_each(|&key| is_used[key] = true);
        let (name, is_label) = (escaped_text(field), Some(field) == label);
        let lacks = |&row: &usize| {
            let shard = members.members[images[row].0].container;
            keys[row].is_none() && archives.incomplete.contains(&shard)
        };
        let lost =
            format!("it has no .{name} member, which the damage to its shard may have taken");
        faults.extend((0..keys.len()).filter(lacks).map(|row| (row, lost.clone())));
        let values = read_field(members, &keys, &name, is_label, &mut faults, context)?;
        match is_label {
            true => (inputs.labels, inputs.classes) = labels_of(&values)?,
            false => inputs.set(&name, FieldColumn::Extra(values)),
        }
    }
    let mut listing = Listing { unreadable: archives.damage()?, ..Listing::new(inputs, faults) };
    for key in (0..is_used.len()).filter(|&key| !is_used[key]) {
        listing.ignored.push_path(&members.location_of(key));
    }
    let further_images = samples.iter().map(|it| it.images.len().saturating_sub(1)).sum();
    Ok(Some(WebDataset { listing, further_images, label: label.map(|it| escaped_text(it)) }))
}

fn are_shards(members: &Members, images: &[(usize, &Sample<'_>)], options: &ShardOptions) -> bool {
    let is_usual = |field: &[u8]| USUAL.iter().any(|it| is_named(last_extension(field), it));
    let is_sample = |&&(key, sample): &&(usize, &Sample<'_>)| {
        // Without any field, numbered tars that hold folders are the parts of one folder.
        let is_bare = || !members.names.get(key).contains(&b'/');
        sample.fields.iter().any(|&(_, field)| is_usual(field))
            || options.is_numbered && (!sample.fields.is_empty() || is_bare())
    };
    2 * images.iter().filter(is_sample).count() > images.len()
}

/// The names of the fields that are kept, in lower case and sorted.
fn common_fields(samples: &[Sample<'_>]) -> Vec<Vec<u8>> {
    let mut spellings = HashMap::<&[u8], usize>::new();
    for (_, field) in samples.iter().filter(|it| !it.images.is_empty()).flat_map(|it| &it.fields) {
        *spellings.entry(field).or_default() += 1;
    }
    let mut counts = BTreeMap::<_, usize>::new();
    for (field, count) in spellings {
        *counts.entry(field.to_ascii_lowercase()).or_default() += count;
    }
    let mut fields = Vec::from_iter(counts);
    fields.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let mut fields = Vec::from_iter(fields.into_iter().take(MOST_FIELDS).map(|(name, _)| name));
    fields.sort();
    fields
}

/// The chosen field, or else `cls`, or else the only one with that extension.
fn label_field<'a>(fields: &'a [Vec<u8>], options: &ShardOptions) -> Option<&'a Vec<u8>> {
    let wanted = options.label.as_deref().unwrap_or(USUAL[0]).as_bytes();
    let mut others = fields.iter().filter(|it| last_extension(it) == wanted);
    let only = others.next().filter(|_| others.next().is_none());
    fields.iter().find(|it| *it == wanted).or(only)
}

/// A label's text or any other field's Feature message, for each image. A missing field is empty.
fn read_field(
    members: &Members,
    keys: &[Option<usize>],
    name: &str,
    is_label: bool,
    faults: &mut Vec<(usize, String)>,
    context: &Context,
) -> Result<Column> {
    let limit = if is_label { LONGEST_NAME as u64 } else { LARGEST_FIELD };
    let is_text = is_label || USUAL.iter().any(|it| is_named(last_extension(name.as_bytes()), it));
    let absent = Member { container: 0, offset: 0, size: 0, form: MemberForm::Plain };
    let too_large = Member::unreadable(0, format!("too large: the limit is {limit} bytes"));
    let member = |key: &Option<usize>| match key.map(|key| &members.members[key]) {
        Some(found) if found.size > limit => &too_large,
        found => found.unwrap_or(&absent),
    };
    let threads = context.threads() * if members.access() == Access::Batched { 2 } else { 1 };
    let mut values = column_for(name, keys.iter().map(|key| member(key).size as usize), threads)?;
    let (mut count, mut len) = (0, 0);
    let ends_batch = |key: &Option<usize>| {
        (count, len) = (count + 1, len + member(key).size);
        let is_full = count == BATCH.0 || len >= BATCH.1;
        if is_full {
            (count, len) = (0, 0);
        }
        is_full
    };
    let batches: Vec<_> = keys.split_inclusive(ends_batch).collect();
    let read = |(): &mut (), batch: usize| {
        let wanted: Vec<_> = batches[batch].iter().map(member).collect();
        let mut contents = vec![Vec::new(); wanted.len()];
        let outcomes =
            members.read_members(&wanted, None, &mut Vec::from_iter(&mut contents), context)?;
        let len = contents.iter().map(Vec::len).sum();
        Ok(((contents, outcomes), len))
    };
    ordered_map(
        batches.len(),
        threads,
        context,
        || (),
        read,
        |(contents, outcomes)| {
            for (content, outcome) in contents.into_iter().zip(outcomes) {
                // A plain tar has no checksums, but zeros that reach into a text show.
                let is_zeroed =
                    is_text && content.ends_with(if is_label { b"\0" } else { b"\0\0" });
                let outcome = outcome.and_then(|()| match is_zeroed {
                    true => Err("it ends in zero bytes, so it is damaged or no text".into()),
                    false => Ok(()),
                });
                // A damaged label must not turn the others, which may be integers, into names.
                let content = if outcome.is_ok() { content } else { Vec::new() };
                faults.extend(
                    outcome.err().map(|why| (values.len(), format!("its .{name} member: {why}"))),
                );
                match is_label {
                    true => values.push(content.trim_ascii()),
                    false => values.push_with(|out| encode_feature(Values::Bytes(&content), out)),
                }
            }
            Ok(())
        },
    )?;
    Ok(values)
}

/// An empty column with room for fields of these sizes, which are held until they are written.
fn column_for(name: &str, sizes: impl Iterator<Item = usize>, threads: usize) -> Result<Column> {
    // A Feature message has at most this much before its content.
    const FRAMING: usize = 12;
    let (count, total, largest) = sizes.fold((0, 0, 0), |(count, total, largest), len| {
        (count + 1, total + len + FRAMING, len.max(largest))
    });
    let what = format!("the .{name} members of the shards");
    if !has_room(total) {
        return Err(no_room_for(&what, total));
    }
    // Splitting, skipping and appending copy the column, and each thread copies a field a few times.
    let working = 6 * total.min(threads * largest.max(BATCH.1 as usize));
    ensure_room_for(&what, 2 * total + working + count * ROW_LEN)?;
    Ok(Column { bytes: Vec::with_capacity(total), ends: Vec::with_capacity(count) })
}

/// Integers as they are if all are integers, and otherwise class names. An empty text gives -1.
fn labels_of(texts: &Column) -> Result<(Vec<i64>, Vec<String>)> {
    let texts = || (0..texts.len()).map(|row| texts.get(row));
    let integer = |text: &[u8]| {
        if text.is_empty() { Some(-1) } else { str::from_utf8(text).ok()?.parse().ok() }
    };
    let names = Vec::from_iter(texts().filter(|text| !text.is_empty()).collect::<BTreeSet<_>>());
    // As integers, codes such as 01 and 1 would become one class.
    let numbers: Option<BTreeSet<i64>> = names.iter().map(|it| integer(it)).collect();
    if numbers.is_some_and(|it| it.len() == names.len()) {
        return Ok((texts().filter_map(integer).collect(), Vec::new()));
    }
    // Escaping may make four bytes of one.
    ensure_room_for(
        "the names of the classes",
        names.iter().map(|it| 4 * it.len() + ROW_LEN).sum(),
    )?;
    let labels = texts().map(|text| names.binary_search(&text).map_or(-1, |id| id as i64));
    Ok((labels.collect(), names.iter().map(|name| escaped_text(name)).collect()))
}
