//! The CSV file that lists the exported images with their other features.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use csv::{ByteRecord, QuoteStyle, ReaderBuilder, WriterBuilder};
use serde_json::Value;

use crate::proto::{Feature, Kind, Malformed};

/// The characters that make a spreadsheet run a cell, with their full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Text that no spreadsheet takes for a formula.
pub fn text_cell(text: &str) -> String {
    let is_formula =
        text.trim_start().starts_with(FORMULA_STARTS) || text.starts_with(['\t', '\r']);
    if is_formula { format!("'{text}") } else { text.into() }
}

/// A relative path that is no formula and still names its file.
pub fn path_cell(path: &str) -> String {
    if text_cell(path) == path { path.into() } else { format!("./{path}") }
}

/// One value as it is, and several as a JSON list.
pub fn feature_cell(feature: Feature<'_>) -> Result<String, Malformed> {
    let mut items: Vec<String> = match feature.kind() {
        None => Vec::new(),
        Some(Kind::Int64) => feature.int64s()?.iter().map(i64::to_string).collect(),
        Some(Kind::Float) => feature.floats()?.into_iter().map(float_text).collect(),
        Some(Kind::Bytes) => {
            let strings = feature.bytes()?;
            if let [one] = strings[..] {
                return Ok(text_cell(&bytes_text(one)));
            }
            strings.iter().map(|it| Value::from(bytes_text(it)).to_string()).collect()
        }
    };
    Ok(if items.len() == 1 { items.remove(0) } else { format!("[{}]", items.join(", ")) })
}

/// Minus infinity is spelt as a number, since a spreadsheet would run `-inf`.
fn float_text(value: f32) -> String {
    match value {
        f32::INFINITY => "1e999".into(),
        f32::NEG_INFINITY => "-1e999".into(),
        _ => format!("{value:?}"),
    }
}

fn bytes_text(bytes: &[u8]) -> Cow<'_, str> {
    let encode = |_| format!("base64:{}", STANDARD.encode(bytes)).into();
    str::from_utf8(bytes).map_or_else(encode, Cow::from)
}

/// Any record may bring a new column, so the rows wait in a temporary file for their header.
pub struct TableWriter {
    columns: HashMap<String, usize>,
    rows: csv::Writer<File>,
}

impl TableWriter {
    pub fn new(folder: &Path, first_column: &str) -> io::Result<Self> {
        let rows = WriterBuilder::new().flexible(true).from_writer(tempfile::tempfile_in(folder)?);
        Ok(Self { columns: [(first_column.into(), 0)].into(), rows })
    }

    /// Each cell comes with the name of its column.
    pub fn push(&mut self, cells: Vec<(String, String)>) -> io::Result<()> {
        let mut row = Vec::new();
        for (name, cell) in cells {
            let next = self.columns.len();
            let at = *self.columns.entry(name).or_insert(next);
            row.resize(self.columns.len(), String::new());
            row[at] = cell;
        }
        Ok(self.rows.write_record(row)?)
    }

    pub fn finish(self, path: &Path) -> io::Result<()> {
        let mut header = vec![String::new(); self.columns.len()];
        self.columns.iter().for_each(|(name, &at)| header[at] = text_cell(name));
        let mut rows = self.rows.into_inner().map_err(|error| error.into_error())?;
        rows.rewind()?;
        let mut rows = ReaderBuilder::new().has_headers(false).flexible(true).from_reader(rows);
        let mut table = WriterBuilder::new()
            .quote_style(QuoteStyle::NonNumeric)
            .from_writer(File::create_new(path)?);
        table.write_record(&header)?;
        let mut row = ByteRecord::new();
        while rows.read_byte_record(&mut row)? {
            (row.len()..header.len()).for_each(|_| row.push_field(b""));
            table.write_byte_record(&row)?;
        }
        table.flush()
    }
}
