//! Which members of a shard make one sample.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use crate::Result;
use crate::image::has_image_extension;
use crate::runtime::Context;
use crate::source::members::Members;
use crate::source::names::is_clutter;

/// The fields that are read whatever the options. The first holds the label.
pub const USUAL: [&str; 3] = ["cls", "txt", "json"];

#[derive(Deserialize)]
pub struct ShardOptions {
    /// Read every field, and not only the usual ones.
    pub all_fields: bool,
    /// The tars are named like shards, so they need none of the usual fields.
    pub is_numbered: bool,
    /// The field of the labels, if the user has chosen one.
    pub label: Option<String>,
    /// The fields that may be the mask.
    pub masks: Vec<String>,
}

/// A member's number, and what follows the key and its dot in its name.
type Named<'a> = (usize, &'a [u8]);

#[derive(Default)]
pub struct Sample<'a> {
    /// There are several only if nothing shows which is the sample's own.
    pub images: Vec<Named<'a>>,
    pub mask: Option<usize>,
    pub fields: Vec<Named<'a>>,
}

impl Sample<'_> {
    pub fn field(&self, name: &[u8]) -> Option<usize> {
        self.fields.iter().rfind(|(_, own)| own.eq_ignore_ascii_case(name)).map(|&(key, _)| key)
    }
}

pub fn samples_of<'a>(
    members: &'a Members,
    options: &ShardOptions,
    context: &Context,
) -> Result<Vec<Sample<'a>>> {
    let at_last_dot = options.all_fields && keys_hold_dots(members);
    let (mut samples, mut numbers) = (Vec::<Sample<'_>>::new(), HashMap::new());
    let always_read = Vec::from_iter(USUAL.into_iter().chain(options.label.as_deref()));
    for (key, shard, name) in named(members) {
        context.check()?;
        let (stem, field) = split(name, at_last_dot);
        let number = *numbers.entry((shard, stem)).or_insert(samples.len());
        samples.resize_with(numbers.len(), Sample::default);
        let (sample, is) = (&mut samples[number], |it: &str| is_named(field, it));
        if options.masks.iter().any(|it| is(it)) && sample.mask.is_none() {
            sample.mask = Some(key);
        } else if is_image(name) {
            sample.images.push((key, field));
        } else if !field.is_empty() && (options.all_fields || always_read.iter().any(|it| is(it))) {
            sample.fields.push((key, field));
        }
    }
    for sample in samples.iter_mut().filter(|it| options.all_fields && it.images.len() > 1) {
        // Beside `0.jpg`, `0.depth.png` is a field like any other.
        let has_name = |(_, field): &Named<'_>| field.contains(&b'.');
        if sample.images.iter().filter(|it| !has_name(it)).count() == 1 {
            sample.fields.extend(sample.images.extract_if(.., |it| has_name(it)));
        }
    }
    Ok(samples)
}

pub fn is_named(field: &[u8], name: &str) -> bool {
    field.eq_ignore_ascii_case(name.as_bytes())
}

pub fn last_extension(field: &[u8]) -> &[u8] {
    &field[memchr::memrchr(b'.', field).map_or(0, |dot| dot + 1)..]
}

/// Each member that is no clutter, with its shard and its name.
fn named(members: &Members) -> impl Iterator<Item = (usize, u32, &[u8])> {
    let all = members.members.iter().enumerate();
    all.map(|(key, member)| (key, member.container, members.names.get(key)))
        .filter(|(.., name)| !name.split(|&byte| byte == b'/').any(is_clutter))
}

fn is_image(name: &[u8]) -> bool {
    has_image_extension(name) || ["img", "image"].iter().any(|it| is_named(split(name, true).1, it))
}

/// Whether the names are like `3.14.jpg` and `3.14.cls`, `9.30.jpg` and `9.30.cls`: what lies
/// between the dots changes from image to image, and so is no field's name.
fn keys_hold_dots(members: &Members) -> bool {
    let between = |name| {
        let field = split(name, false).1;
        &field[..field.len() - last_extension(field).len()]
    };
    if named(members).all(|(.., name)| between(name).is_empty()) {
        return false;
    }
    let stem = |shard, name| (shard, split(name, true).0);
    let fields = named(members).filter(|(.., name)| !is_image(name));
    let stems: HashSet<_> = fields.map(|(_, shard, name)| stem(shard, name)).collect();
    let mut found = named(members)
        .filter(|&(_, shard, name)| is_image(name) && stems.contains(&stem(shard, name)))
        .map(|(.., name)| between(name));
    found.next().is_some_and(|first| found.any(|other| other != first))
}

/// A name up to the first or the last dot of its last part, and what follows that dot.
fn split(name: &[u8], at_last_dot: bool) -> (&[u8], &[u8]) {
    let start = memchr::memrchr(b'/', name).unwrap_or(0);
    let find = if at_last_dot { memchr::memrchr } else { memchr::memchr };
    find(b'.', &name[start..])
        .map_or((name, b""), |dot| (&name[..start + dot], &name[start + dot + 1..]))
}
