//! The table as bytes, to send to another process of the same version or to fingerprint.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use xxhash_rust::xxh3::Xxh3;

use super::{Boxes, Column, Files, Inputs};
use crate::{Error, Result, VERSION};

impl Inputs {
    /// Changes when any path, size, date, label or annotation does, but not when the root moves.
    pub fn fingerprint(&self) -> u128 {
        let mut hasher = Xxh3::new();
        Out(&mut |bytes| hasher.update(bytes)).content(self);
        hasher.digest128()
    }

    /// The folders that paths are relative to, which a process elsewhere needs to be absolute.
    pub fn roots_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let masks = self.masks.as_mut().map(|masks| &mut masks.root);
        let boxes = self.boxes.as_mut().map(|boxes| &mut boxes.root);
        [Some(&mut self.images.root), masks, boxes].into_iter().flatten()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut out = Out(&mut |more| bytes.extend_from_slice(more));
        out.bytes(VERSION.as_bytes());
        out.content(self);
        let masks = self.masks.as_ref().map(|masks| &masks.root);
        let boxes = self.boxes.as_ref().map(|boxes| &boxes.root);
        for root in [Some(&self.images.root), masks, boxes].into_iter().flatten() {
            out.bytes(root.as_os_str().as_bytes());
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = || Error::Data("the list of inputs was damaged on its way".into());
        let mut input = In(bytes);
        let version = input.string().ok_or_else(damaged)?;
        if version != VERSION {
            return Err(Error::Data(format!(
                "fastrec {version} listed the inputs, but this process runs {VERSION}; \
                 install the same version everywhere"
            )));
        }
        input.inputs().filter(|_| input.0.is_empty()).ok_or_else(damaged)
    }
}

pub(super) struct Out<'a>(pub &'a mut dyn FnMut(&[u8]));

impl Out<'_> {
    fn content(&mut self, inputs: &Inputs) {
        self.number(inputs.len());
        self.files(&inputs.images);
        self.words(&inputs.labels, i64::to_le_bytes);
        self.strings(&inputs.classes);
        self.number(inputs.masks.is_some().into());
        inputs.masks.iter().for_each(|masks| self.files(masks));
        self.number(inputs.boxes.is_some().into());
        inputs.boxes.iter().for_each(|boxes| self.boxes(boxes));
        self.number(inputs.extra.len());
        for (key, features) in &inputs.extra {
            self.bytes(key.as_bytes());
            self.column(features);
        }
    }

    fn files(&mut self, files: &Files) {
        self.column(&files.paths);
        self.words(&files.sizes, u64::to_le_bytes);
        self.words(&files.modified, i64::to_le_bytes);
    }

    fn boxes(&mut self, boxes: &Boxes) {
        self.column(&boxes.files);
        self.column(&boxes.packed);
        self.strings(&boxes.classes);
        self.number(boxes.labels.len());
        self.words(&boxes.labels, i64::to_le_bytes);
    }

    fn column(&mut self, column: &Column) {
        self.words(&column.ends, u64::to_le_bytes);
        self.bytes(&column.bytes);
    }

    pub fn strings(&mut self, strings: &[String]) {
        self.number(strings.len());
        strings.iter().for_each(|string| self.bytes(string.as_bytes()));
    }

    pub fn words<T: Copy>(&mut self, values: &[T], to_bytes: impl Fn(T) -> [u8; 8]) {
        for chunk in values.chunks(1024) {
            let words: Vec<_> = chunk.iter().map(|&value| to_bytes(value)).collect();
            self.0(words.as_flattened());
        }
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.0(bytes);
    }

    pub fn number(&mut self, number: usize) {
        self.0(&(number as u64).to_le_bytes());
    }
}

pub(super) struct In<'a>(pub &'a [u8]);

impl<'a> In<'a> {
    fn inputs(&mut self) -> Option<Inputs> {
        let rows = self.number()?;
        let mut inputs = Inputs {
            images: self.files(rows)?,
            labels: self.words(rows, i64::from_le_bytes)?,
            classes: self.many(Self::string)?,
            masks: self.many(|input| input.files(rows))?.pop(),
            boxes: self.many(|input| input.boxes(rows))?.pop(),
            extra: self.many(|input| Some((input.string()?, input.column(rows)?)))?,
        };
        for root in inputs.roots_mut() {
            *root = OsStr::from_bytes(self.bytes()?).into();
        }
        Some(inputs)
    }

    fn files(&mut self, rows: usize) -> Option<Files> {
        Some(Files {
            paths: self.column(rows)?,
            sizes: self.words(rows, u64::from_le_bytes)?,
            modified: self.words(rows, i64::from_le_bytes)?,
            ..Files::default()
        })
    }

    fn boxes(&mut self, rows: usize) -> Option<Boxes> {
        Some(Boxes {
            files: self.column(rows)?,
            packed: self.column(rows)?,
            classes: self.many(Self::string)?,
            labels: self.number().and_then(|count| self.words(count, i64::from_le_bytes))?,
            ..Boxes::default()
        })
    }

    fn column(&mut self, rows: usize) -> Option<Column> {
        let (ends, bytes) = (self.words(rows, u64::from_le_bytes)?, self.bytes()?);
        let sound = ends.is_sorted() && ends.last().map_or(0, |&end| end) == bytes.len() as u64;
        sound.then(|| Column { bytes: bytes.to_vec(), ends })
    }

    pub fn many<T>(&mut self, one: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| one(self)).collect()
    }

    pub fn words<T>(&mut self, count: usize, from_bytes: impl Fn([u8; 8]) -> T) -> Option<Vec<T>> {
        let (words, _) = self.0.split_off(..count.checked_mul(8)?)?.as_chunks();
        Some(words.iter().map(|&word| from_bytes(word)).collect())
    }

    pub fn string(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?.to_vec()).ok()
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.number()?;
        self.0.split_off(..len)
    }

    pub fn number(&mut self) -> Option<usize> {
        self.words(1, u64::from_le_bytes)?.pop()?.try_into().ok()
    }
}
