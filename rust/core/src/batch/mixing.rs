//! MixUp and CutMix, on a batch whose records have all been read.

use std::iter::zip;
use std::sync::Mutex;

use half::{bf16, f16};

use super::fault::Fault;
use super::reader::Reader;
use super::request::Request;
use super::value::{Array, Form, Value, put};
use crate::image::Dtype;
use crate::image::Size;
use crate::rng::Stream;
use crate::runtime::{lock, parallel_for};
use crate::transform::{Element, MemoryLayout, Mix, Mixer};
use crate::{Error, Result};

/// Mixing fewer bytes than this is not worth starting a thread for.
const BYTES_PER_THREAD: usize = 8 << 20;

pub(super) struct Mixing<'a> {
    pub mixer: &'a Mixer,
    pub reader: &'a Reader,
    pub request: &'a Request,
    /// The record in each row of the batch.
    pub records: Vec<u64>,
}

impl Mixing<'_> {
    pub fn apply(&self, batch: &mut [(String, Value)]) -> Result<()> {
        let (mut labels, mut images, mut size) = (None, Vec::new(), None);
        for (name, column) in batch {
            let field = self.reader.selection.fields.iter().find(|field| field.name == *name);
            if *name == self.mixer.label {
                labels = Some(column);
            } else if let Some(field) = field.filter(|field| field.is_picture()) {
                let (layout, rows) = self.images(name, column, field.is_image())?;
                if *size.get_or_insert(layout.size) != layout.size {
                    return Err(
                        self.refuse(0, format!("'{name}' has another size than the first image"))
                    );
                }
                images.push((layout, rows));
            }
        }
        let size = size.ok_or_else(|| self.refuse(0, "there is no image".into()))?;
        let labels = labels.ok_or_else(|| self.refuse(0, "there is no label".into()))?;
        *labels = self.class_weights(labels)?;
        let mut labels =
            self.rows(labels).into_iter().flatten().map(|(_, row)| row).collect::<Vec<_>>();

        let rng = self.request.epoch.rng(Stream::Mixing, self.request.position);
        let mixes = self.mixer.draw(size, rng).map_err(|reason| Error::Value(reason.into()))?;
        mixes.iter().for_each(|mix| mix.blend(&mut labels, Element::F32));
        images.into_iter().try_for_each(|(layout, rows)| self.mix_images(&mixes, layout, rows))
    }

    /// Each thread takes the same band of every image.
    fn mix_images(
        &self,
        mixes: &[Mix],
        layout: MemoryLayout,
        images: Vec<&mut [u8]>,
    ) -> Result<()> {
        let len = images[0].len();
        let worthwhile = len * images.len() * mixes.len() / BYTES_PER_THREAD;
        let threads = self.request.mixing_threads.min(worthwhile).max(1);
        let band_len = len.div_ceil(threads).next_multiple_of(64);
        let mut bands: Vec<Vec<&mut [u8]>> =
            (0..len.div_ceil(band_len)).map(|_| Vec::new()).collect();
        for image in images {
            zip(&mut bands, image.chunks_mut(band_len)).for_each(|(band, part)| band.push(part));
        }
        let bands: Vec<_> = bands.into_iter().map(Mutex::new).collect();
        parallel_for(bands.len(), threads, &mut (), |(), at| {
            let mut band = lock(&bands[at]);
            mixes.iter().for_each(|mix| mix.mix_images(&mut band, at * band_len, layout));
            Ok(())
        })
    }

    /// The form and the bytes of each row of a column, where it has an array.
    fn rows<'v>(&self, column: &'v mut Value) -> Vec<Option<(Form, &'v mut [u8])>> {
        let own = |cell: &'v mut Value| match cell {
            Value::Array(Array { form, data }) => Some((form.clone(), &mut data[..])),
            _ => None,
        };
        match column {
            Value::Array(Array { form, data }) if form.bytes() > 0 => {
                let form = Form::new(form.dtype, &form.shape[1..]);
                data.chunks_exact_mut(form.bytes()).map(|row| Some((form.clone(), row))).collect()
            }
            Value::List(cells) => cells.iter_mut().map(own).collect(),
            _ => self.records.iter().map(|_| None).collect(),
        }
    }

    fn images<'v>(
        &self,
        name: &str,
        column: &'v mut Value,
        is_image: bool,
    ) -> Result<(MemoryLayout, Vec<&'v mut [u8]>)> {
        let (output_format, rows) = (&self.request.output(0).output_format, self.rows(column));
        let form = |row: usize| rows[row].as_ref().map(|(form, _)| form);
        let Some(first) = form(0).filter(|form| is_image && form.shape.len() == 3) else {
            return Err(self.refuse(0, format!("'{name}' is not a single image; leave it out")));
        };
        if let Some(odd) = (0..rows.len()).find(|&row| form(row) != Some(first)) {
            let here = form(odd).map_or("absent".into(), Form::to_string);
            let reason = format!(
                "'{name}' is {here} here but {first} in record {}; resize or crop the images to one size",
                self.records[0]
            );
            return Err(self.refuse(odd, reason));
        }
        let is_listed_first = output_format.channels_first || output_format.is_permuted;
        let axes = if is_listed_first { [1, 2, 0] } else { [0, 1, 2] };
        let [height, width, channels] = axes.map(|axis| first.shape[axis]);
        let layout = MemoryLayout {
            size: Size { height: height as u32, width: width as u32 },
            channels,
            channels_first: output_format.channels_first,
            element: match first.dtype {
                Dtype::Uint8 => Element::U8,
                Dtype::Bfloat16 => Element::Bf16,
                Dtype::Float16 => Element::F16,
                Dtype::Float32 => Element::F32,
                _ => {
                    return Err(self.refuse(0, format!("'{name}' is {first}; put Normalize first")));
                }
            },
        };
        Ok((layout, rows.into_iter().flatten().map(|(_, bytes)| bytes).collect()))
    }

    /// The labels as a float32 for each class.
    fn class_weights(&self, labels: &mut Value) -> Result<Value> {
        let (count, classes) = (self.records.len(), self.mixer.num_classes);
        let form = Form::new(Dtype::Float32, &[classes]);
        let mut weights = if self.request.collate {
            let mut weights = self.request.column(form.times(count))?;
            weights.data.fill(0);
            Value::Array(weights)
        } else {
            let row = |_| Array::zeroed(form.clone()).map(Value::Array);
            Value::List((0..count).map(row).collect::<Result<_>>()?)
        };
        let numbers = |(form, bytes): (Form, &mut [u8])| {
            bytes.chunks_exact(form.dtype.size()).map(|bytes| number(form.dtype, bytes)).collect()
        };
        let mut given: Vec<Vec<f64>> =
            self.rows(labels).into_iter().map(|row| row.map(numbers).unwrap_or_default()).collect();
        if let Value::List(cells) = labels {
            for (given, cell) in zip(&mut given, cells) {
                if let Value::Int(class) = *cell {
                    given.push(class as f64);
                }
            }
        }
        for (row, (given, (_, out))) in
            zip(given, self.rows(&mut weights).into_iter().flatten()).enumerate()
        {
            write_weights(&given, out).map_err(|reason| self.refuse(row, reason))?;
        }
        Ok(weights)
    }

    #[cold]
    fn refuse(&self, row: usize, reason: String) -> Error {
        Fault::Mismatch(format!("MixUp and CutMix cannot mix this batch: {reason}")).in_record(
            &*self.reader.source,
            self.records[row],
            "",
        )
    }
}

/// A label is a class's number, or a weight for each class. `out` holds zeros.
fn write_weights(label: &[f64], out: &mut [u8]) -> Result<(), String> {
    let classes = out.len() / size_of::<f32>();
    match *label {
        [class] if class.fract() == 0.0 && (0.0..classes as f64).contains(&class) => {
            out.as_chunks_mut().0[class as usize] = 1f32.to_le_bytes();
        }
        [] | [-1.0] => return Err("the record has no class number as its label".into()),
        [other] => return Err(format!("the label is {other}, but num_classes is {classes}")),
        _ if label.len() == classes && label.iter().all(|weight| (0.0..=1.0).contains(weight)) => {
            put(out, label.iter().map(|&weight| (weight as f32).to_le_bytes()));
        }
        _ => {
            return Err(format!(
                "the label's {} values are not a weight from 0 to 1 for each of {classes} classes",
                label.len()
            ));
        }
    }
    Ok(())
}

fn number(dtype: Dtype, bytes: &[u8]) -> f64 {
    let mut padded = [0; 8];
    padded[..bytes.len()].copy_from_slice(bytes);
    let (bits, unused) = (u64::from_le_bytes(padded), 64 - 8 * bytes.len());
    match dtype {
        Dtype::Bfloat16 => bf16::from_bits(bits as u16).into(),
        Dtype::Float16 => f16::from_bits(bits as u16).into(),
        Dtype::Float32 => f32::from_bits(bits as u32).into(),
        Dtype::Float64 => f64::from_bits(bits),
        Dtype::Int8 | Dtype::Int16 | Dtype::Int32 | Dtype::Int64 => {
            ((bits as i64) << unused >> unused) as f64
        }
        Dtype::Bool | Dtype::Uint8 | Dtype::Uint16 | Dtype::Uint32 | Dtype::Uint64 => bits as f64,
    }
}
