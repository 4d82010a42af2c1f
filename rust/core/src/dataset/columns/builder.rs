//! Building columns from records, as they are written or read.

use std::mem;
use std::ops::Range;

use super::file::{self, EncodedColumn, Refusal};
use super::names::{SOURCE_SIZE, default_names, keys_of};
use super::page::Page;
use crate::proto::{Feature, Kind, Scalar, for_each_feature};
use crate::publish::Digest;
use crate::sample::names::PATH;

/// A longer value is a document or an image, and a column of them would be a copy of the dataset.
const MAX_TEXT_LEN: usize = 64 << 10;

/// One column, encoded page by page.
#[derive(Default)]
pub(super) struct ColumnBuilder {
    encoded: EncodedColumn,
    page: Page,
    rows: u64,
    kind: Option<Kind>,
}

impl ColumnBuilder {
    pub fn new(name: &str) -> Self {
        let mut builder = Self::default();
        builder.encoded.entry.name = name.into();
        builder
    }

    pub fn of_integers(name: &str, values: impl IntoIterator<Item = i64>) -> Self {
        let mut builder = Self::new(name);
        values.into_iter().for_each(|value| builder.push(Some(Scalar::Int64(value))));
        builder
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        self.encoded.entry.refusal.as_ref()
    }

    #[inline]
    fn push(&mut self, value: Option<Scalar<'_>>) {
        if let Some(kind) = value.map(Scalar::kind)
            && *self.kind.get_or_insert(kind) != kind
        {
            self.refuse(0, other_kind(kind));
        }
        if self.refusal().is_none() {
            self.page.push(value);
            self.rows += 1;
            if self.page.is_full() {
                self.end_page();
            }
        }
    }

    #[inline]
    fn push_feature(&mut self, message: &[u8]) {
        match Feature::parse(message).and_then(|feature| feature.first_value()) {
            Err(malformed) => self.refuse(0, format!("is malformed ({malformed})")),
            Ok((_, count @ 2..)) => self.refuse(0, format!("has {count} values")),
            Ok((Some(Scalar::Bytes(bytes)), _)) if !self.is_text(bytes) => {
                let what =
                    if bytes.len() > MAX_TEXT_LEN { "over 64 KiB" } else { "not UTF-8 text" };
                self.refuse(0, format!("holds {} bytes, which are {what}", bytes.len()));
            }
            Ok((value, _)) => self.push(value),
        }
    }

    /// A file's name need not be UTF-8.
    fn is_text(&self, bytes: &[u8]) -> bool {
        bytes.len() <= MAX_TEXT_LEN
            && (self.encoded.entry.name == PATH || str::from_utf8(bytes).is_ok())
    }

    /// Gives the column up because of the row that is `ahead` of the next. The first reason stays.
    #[cold]
    fn refuse(&mut self, ahead: u64, reason: String) {
        let EncodedColumn { entry, bytes } = &mut self.encoded;
        entry.refusal.get_or_insert(Refusal { row: self.rows + ahead, reason });
        (entry.pages, *bytes, self.page) = Default::default();
    }

    fn end_page(&mut self) {
        if self.page.rows > 0 {
            let entry = mem::take(&mut self.page).encode(&mut self.encoded.bytes);
            self.encoded.entry.pages.push(entry);
        }
    }

    /// Adds the rows that another thread has encoded.
    pub fn append(&mut self, later: EncodedColumn) {
        self.end_page();
        if let Some(Refusal { row, reason }) = later.entry.refusal {
            self.refuse(row, reason);
        } else if self.refusal().is_none() {
            self.rows += later.entry.rows();
            self.encoded.entry.pages.extend(later.entry.pages);
            self.encoded.bytes.extend(later.bytes);
        }
    }

    pub fn finish(mut self) -> EncodedColumn {
        self.end_page();
        self.encoded
    }
}

pub(super) fn other_kind(kind: Kind) -> String {
    format!("is {}, but has another type in earlier records", kind.name())
}

/// The columns of one record file, fed a record at a time.
pub struct ColumnWriter {
    columns: Vec<ColumnBuilder>,
    /// Each key with its column and its rank among that column's keys, sorted by length and key.
    keys: Vec<(Box<[u8]>, usize, usize)>,
    /// For each column, the rank of the best key in the current record, and where its feature is.
    found: Vec<Option<(usize, Range<usize>)>>,
    /// For each column, the side of the source size that it takes in place of a feature.
    sides: Vec<Option<usize>>,
}

impl ColumnWriter {
    /// `given` says whether the source's height, and its width, come with each record. Otherwise
    /// a column of that name is a feature like any other.
    pub fn new(names: &[impl AsRef<str>], given: [bool; 2]) -> Self {
        let names = || names.iter().map(AsRef::as_ref);
        let side = |name| (0..2).find(|&side| given[side] && SOURCE_SIZE[side] == name);
        let mut keys = Vec::new();
        for (column, name) in names().enumerate() {
            let ranked = keys_of(name).into_iter().enumerate();
            keys.extend(ranked.map(|(rank, key)| (Box::from(key.as_bytes()), column, rank)));
        }
        keys.sort_by_cached_key(|(key, ..): &(Box<[u8]>, _, _)| (key.len(), key.clone()));
        Self {
            columns: names().map(ColumnBuilder::new).collect(),
            keys,
            found: vec![None; names().count()],
            sides: names().map(side).collect(),
        }
    }

    /// The columns that `write_dir` keeps. An extra feature named like a source size replaces it.
    pub fn for_images(extra: &[&str]) -> Self {
        let names = default_names(extra.iter().copied());
        Self::new(&names, SOURCE_SIZE.map(|name| !extra.contains(&name)))
    }

    /// `source_size` is the height, then the width.
    pub fn push(&mut self, record: &[u8], source_size: [i64; 2]) {
        let Self { columns, keys, found, sides } = self;
        let parsed = for_each_feature(record, |key, message| {
            // Most features are in no column, and their keys' lengths alone show that.
            let first = keys.partition_point(|(own, ..)| own.len() < key.len());
            let as_long = keys[first..].iter().take_while(|(own, ..)| own.len() == key.len());
            for (_, column, rank) in as_long.filter(|(own, ..)| **own == *key) {
                // Of equal keys the last wins, as in protobuf.
                if found[*column].as_ref().is_none_or(|(best, _)| rank <= best) {
                    let start = message.first().map_or(0, |first| {
                        std::ptr::from_ref(first).addr() - record.as_ptr().addr()
                    });
                    found[*column] = Some((*rank, start..start + message.len()));
                }
            }
        });
        for ((column, found), side) in columns.iter_mut().zip(found).zip(sides) {
            match (side, found.take(), parsed) {
                _ if column.refusal().is_some() => {}
                (Some(side), ..) => column.push(Some(Scalar::Int64(source_size[*side]))),
                (_, _, Err(why)) => {
                    column.refuse(0, format!("is in a record that is not an Example ({why})"))
                }
                (_, Some((_, range)), _) => column.push_feature(&record[range]),
                (_, None, _) => column.push(None),
            }
        }
    }

    pub(super) fn into_columns(self) -> Vec<EncodedColumn> {
        self.columns.into_iter().map(ColumnBuilder::finish).collect()
    }

    /// The content of the file that goes beside the records with this digest.
    pub fn finish(self, digest: Digest) -> Vec<u8> {
        file::encode(digest, 0, self.into_columns())
    }
}
