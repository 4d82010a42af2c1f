//! WebDataset shards: tars in which the members of one sample share their name up to the first dot.

use std::collections::{BTreeSet, HashMap};

use super::tree::Archives;
use crate::Result;
use crate::bytes::escaped_text;
use crate::image::has_image_extension;
use crate::proto::{Values, encode_feature};
use crate::runtime::{Context, has_room, ordered_map};
use crate::source::folder::{Listing, label_by_folder};
use crate::source::image_source::{Access, ImageSource};
use crate::source::member::{Member, MemberForm};
use crate::source::members::Members;
use crate::source::names::{LONGEST_NAME, is_clutter};
use crate::source::room::{ROW_LEN, ensure_room_for, no_room_for};
use crate::source::{Column, FieldColumn, Files, Table};

/// The extensions that are read beside an image. The first holds the label.
const FIELDS: [&str; 3] = ["cls", "txt", "json"];
/// The most bytes that each may have.
const LIMITS: [u64; FIELDS.len()] = [LONGEST_NAME as u64, 64 << 20, 64 << 20];
/// Fields are read this many at once, unless they come to this many bytes.
const BATCH: (usize, u64) = (256, 4 << 20);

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
    ensure_room_for("the list of files", 2 * members.members.len() * ROW_LEN)?;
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
    let longest = members.containers.iter().map(|it| it.shown.as_os_str().len()).max().unwrap_or(0);
    let len = members.names.bytes.len() + members.members.len() * (longest + ROW_LEN);
    ensure_room_for("the list of files", 2 * len)?;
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
        inputs = Table::unlabelled(inputs.images);
    }
    for (field, name) in FIELDS.into_iter().enumerate() {
        let keys: Vec<_> = fields.iter().map(|it| it[field]).collect();
        if keys.iter().any(Option::is_some) {
            let lacks = |&row: &usize| {
                keys[row].is_none() && archives.incomplete.contains(&images[row].1.0)
            };
            let lost =
                format!("it has no .{name} member, which the damage to its shard may have taken");
            faults.extend((0..keys.len()).filter(lacks).map(|row| (row, lost.clone())));
            let values = read_field(members, &keys, field, &mut faults, context)?;
            match field {
                0 => (inputs.labels, inputs.classes) = labels_of(&values)?,
                _ => inputs.set(name, FieldColumn::Extra(values)),
            }
        }
    }
    let mut listing = Listing { unreadable: archives.damage()?, ..Listing::new(inputs, faults) };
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
    field: usize,
    faults: &mut Vec<(usize, String)>,
    context: &Context,
) -> Result<Column> {
    let (name, limit) = (FIELDS[field], LIMITS[field]);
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
                let is_zeroed = content.ends_with(if field == 0 { b"\0" } else { b"\0\0" });
                let outcome = outcome.and_then(|()| match is_zeroed {
                    true => Err("it ends in zero bytes, so it is damaged or no text".into()),
                    false => Ok(()),
                });
                // A damaged label must not turn the others, which may be integers, into names.
                let content = if outcome.is_ok() { content } else { Vec::new() };
                faults.extend(
                    outcome.err().map(|why| (values.len(), format!("its .{name} member: {why}"))),
                );
                match field == 0 {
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
    if let Some(labels) = texts().map(integer).collect() {
        return Ok((labels, Vec::new()));
    }
    let names = Vec::from_iter(texts().filter(|text| !text.is_empty()).collect::<BTreeSet<_>>());
    // Escaping may make four bytes of one.
    ensure_room_for(
        "the names of the classes",
        names.iter().map(|it| 4 * it.len() + ROW_LEN).sum(),
    )?;
    let labels = texts().map(|text| names.binary_search(&text).map_or(-1, |id| id as i64));
    Ok((labels.collect(), names.iter().map(|name| escaped_text(name)).collect()))
}
