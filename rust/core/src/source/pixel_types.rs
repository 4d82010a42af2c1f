//! Judging what a dataset's pixels are from the headers of its first files.

use std::collections::BinaryHeap;

use super::{Files, Table};
use crate::Result;
use crate::image::{Dtype, Info, JPEG, Omitted};
use crate::runtime::Context;
use crate::sample::names::IMAGE;
use crate::sample::{PictureType, PixelTypes, SampleOptions};

const JUDGED: usize = 64;

/// The types for all of `tables`. With `is_uint8`, the image has 8 bits unless its type is given.
pub fn find_pixel_types(
    tables: &[&Table],
    options: &SampleOptions,
    is_uint8: bool,
    context: &Context,
) -> Result<PixelTypes> {
    let names = Vec::from_iter(tables.iter().take(1).flat_map(|it| it.pictures()).map(|it| it.0));
    let scaled = (is_uint8 || options.value_range.is_some()).then_some(Dtype::Uint8);
    let given = options.dtype.or(scaled);
    if given.is_some() && names.is_empty() {
        return Ok(PixelTypes { dtype: given, ..PixelTypes::default() });
    }
    let first = first_by_path(tables);
    let files_of = |name: &str| {
        let files = |table: usize| tables[table].files().find(|it| it.0 == name).map(|it| it.1);
        Vec::from_iter(first.iter().filter_map(|&(table, row)| Some((files(table)?, row))))
    };
    // Photographs are the usual case, and are known for what they are without reading any.
    let images = files_of(IMAGE);
    let own = if images.iter().any(is_named_jpeg) {
        Dtype::Uint8
    } else {
        common_type(&headers(&images, |info| info.dtype == Dtype::Uint8, context)?)
    };
    let dtype = given.unwrap_or(own);
    let mut types = PixelTypes { dtype: Some(dtype), ..PixelTypes::default() };
    for name in names {
        let infos = headers(&files_of(name), |_| false, context)?;
        let (found, bands) = (common_type(&infos), infos.first().map_or(3, |it| it.bands));
        let has_own_bands = (bands != 3 && infos.iter().all(|it| it.bands == bands))
            || infos.iter().any(|it| matches!(it.omitted, Omitted::Bands | Omitted::Pages));
        let picture = PictureType {
            color: options.color.filter(|_| !has_own_bands),
            dtype: if found == own { dtype } else { found },
            is_like_image: found == own,
        };
        types.images.insert(name.into(), picture);
    }
    Ok(types)
}

/// The number of the table and the row of each image that is judged.
fn first_by_path(tables: &[&Table]) -> Vec<(usize, usize)> {
    let mut first = BinaryHeap::new();
    for (number, table) in tables.iter().enumerate() {
        for (row, file) in table.images.iter().enumerate() {
            let image = (file.path.0, number, row);
            if first.len() < JUDGED {
                first.push(image);
            } else if let Some(mut last) = first.peek_mut().filter(|last| image < **last) {
                *last = image;
            }
        }
    }
    first.into_sorted_vec().into_iter().map(|(_, table, row)| (table, row)).collect()
}

fn is_named_jpeg(&(files, row): &(&Files, usize)) -> bool {
    let extension = files.get(row).path.0.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
    JPEG.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known.as_bytes()))
}

/// The headers of the files that can be read, up to the first that `settles` the question.
fn headers(
    all: &[(&Files, usize)],
    settles: impl Fn(&Info) -> bool,
    context: &Context,
) -> Result<Vec<Info>> {
    let (mut infos, mut buffers) = (Vec::new(), Vec::new());
    // The first file mostly settles it, so it is read alone.
    let (first, rest) = all.split_at(all.len().min(1));
    for run in [first].into_iter().chain(rest.chunk_by(|a, b| std::ptr::eq(a.0, b.0))) {
        let Some(&(files, _)) = run.first() else { continue };
        for part in run.chunks(files.source.access().files_at_once()) {
            context.check()?;
            let rows = Vec::from_iter(part.iter().map(|it| it.1));
            let len = rows.iter().map(|&row| files.get(row).size.min(u32::MAX.into()) as usize);
            let _reservation = context.reserve_for_reading(len.sum())?;
            for (read, file) in files.read(&rows, &mut buffers, context)?.into_iter().zip(&buffers)
            {
                infos.extend(read.and_then(|()| file.image().probe()));
                if infos.last().is_some_and(&settles) {
                    return Ok(infos);
                }
            }
        }
    }
    Ok(infos)
}

fn common_type(infos: &[Info]) -> Dtype {
    let types = infos.iter().map(|info| info.dtype);
    types.clone().max().filter(|_| types.min() != Some(Dtype::Uint8)).unwrap_or(Dtype::Uint8)
}
