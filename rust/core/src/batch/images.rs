//! Carrying out edits on images and masks.

use super::edit::{Border, Edit, Resampling, Step, Warp, size_of_rect};
use super::fault::{Fault, Outcome};
use super::pixels::{Finish, Grid, flip};
use super::value::{Dtype, Form};
use crate::image::{Color, Decoder, Mask, Options, Pixels, Size, Target};

/// The class id of a mask's padding, which losses are commonly told to ignore.
const MASK_FILL: u16 = 255;

/// A file to decode, and what to make of it.
pub(super) struct Task<'a> {
    pub file: &'a [u8],
    pub edit: &'a Edit,
    pub out: &'a mut [u8],
}

/// One worker's decoder and intermediate pixels.
#[derive(Default)]
pub(super) struct Studio {
    decoder: Decoder,
    /// For each task of a group, the result of its first pass.
    firsts: Vec<Vec<u8>>,
    spare: Vec<u8>,
}

impl Studio {
    /// Decodes a group whose first passes resample alike. An error comes with its task's position.
    pub fn decode(
        &mut self,
        tasks: &mut [Task<'_>],
        color: Color,
        finish: &Finish,
    ) -> Result<(), (usize, Fault)> {
        let Some(options) = tasks.first().map(|task| options(task.edit.first.resampling, color))
        else {
            return Ok(());
        };
        self.firsts.resize_with(self.firsts.len().max(tasks.len()), Vec::new);
        for (at, task) in tasks.iter_mut().enumerate() {
            let out = first_output(task.edit, color, finish, &mut self.firsts[at], task.out);
            let decoded = self.decoder.decode(task.file, target(&task.edit.first, out), &options);
            let decoded = decoded.map_err(Fault::Image);
            let completed =
                decoded.and_then(|()| self.complete(at, task.edit, color, finish, task.out));
            completed.map_err(|fault| (at, fault))?;
        }
        Ok(())
    }

    pub fn edit_raw(
        &mut self,
        pixels: Pixels<'_>,
        edit: &Edit,
        finish: &Finish,
        out: &mut [u8],
    ) -> Outcome {
        if edit.changes_nothing() {
            finish.apply(grid(pixels), out);
            return Ok(());
        }
        self.firsts.resize_with(self.firsts.len().max(1), Vec::new);
        let first = first_output(edit, pixels.color, finish, &mut self.firsts[0], out);
        resample(&mut self.decoder, pixels, &edit.first, first)?;
        self.complete(0, edit, pixels.color, finish, out)
    }

    /// Does all that follows the cutting and resizing of the first pass.
    fn complete(
        &mut self,
        task: usize,
        edit: &Edit,
        color: Color,
        finish: &Finish,
        out: &mut [u8],
    ) -> Outcome {
        let (pixels, spare) = (&mut self.firsts[task], &mut self.spare);
        let mut size = size_of_rect(edit.first.window);
        let direct = is_direct(edit, finish);
        if edit.first.flip {
            flip(if direct { out } else { pixels }, size.width, color.channels());
        }
        for step in &edit.later {
            let input = Pixels { data: pixels, size, color };
            size = step.output(size);
            spare.resize(size.pixels() * color.channels(), 0);
            match step {
                Step::Pad(_, Border::Constant(fill)) => grid(input).pick(step, fill, spare),
                Step::Pad(..) => grid(input).pick(step, &[], spare),
                Step::Warp(warp) => {
                    resample(&mut self.decoder, input, warp, spare)?;
                    if warp.flip {
                        flip(spare, size.width, color.channels());
                    }
                }
            }
            std::mem::swap(pixels, spare);
        }
        if !direct {
            finish.apply(grid(Pixels { data: pixels, size, color }), out);
        }
        Ok(())
    }
}

/// Whether the first pass can write straight into the result.
fn is_direct(edit: &Edit, finish: &Finish) -> bool {
    edit.later.is_empty() && finish.changes_nothing()
}

fn first_output<'a>(
    edit: &Edit,
    color: Color,
    finish: &Finish,
    intermediate: &'a mut Vec<u8>,
    out: &'a mut [u8],
) -> &'a mut [u8] {
    if is_direct(edit, finish) {
        return out;
    }
    intermediate.resize(size_of_rect(edit.first.window).pixels() * color.channels(), 0);
    intermediate
}

fn grid(pixels: Pixels<'_>) -> Grid<'_> {
    Grid { data: pixels.data, size: pixels.size, depth: pixels.color.channels() }
}

fn options(Resampling { filter, antialias, exact }: Resampling, color: Color) -> Options {
    Options { filter, antialias, exact, color, ..Options::default() }
}

fn target<'a>(warp: &Warp, out: &'a mut [u8]) -> Target<'a> {
    let bounds = if warp.resizes() { warp.crop } else { warp.cut() };
    Target { region: Some(warp.region()), bounds: Some(bounds), size: warp.window.size(), out }
}

/// All of a warp but its flip.
fn resample(decoder: &mut Decoder, pixels: Pixels<'_>, warp: &Warp, out: &mut [u8]) -> Outcome {
    if !warp.resizes() {
        grid(pixels).cut(warp.cut(), out);
        return Ok(());
    }
    let options = options(warp.resampling, pixels.color);
    decoder.resize(pixels, target(warp, out), &options).map_err(Fault::Image)
}

pub(super) fn mask_form(size: Size, wide: bool) -> Form {
    let dtype = if wide { Dtype::Uint16 } else { Dtype::Uint8 };
    Form::new(dtype, &[size.height as usize, size.width as usize])
}

pub(super) fn edit_mask(mask: &Mask, edit: &Edit, out: &mut [u8]) {
    let mut ids: Vec<u8> = if mask.wide {
        mask.ids.iter().flat_map(|id| id.to_le_bytes()).collect()
    } else {
        mask.ids.iter().map(|&id| id as u8).collect()
    };
    let (mut size, depth) = (mask.size, if mask.wide { 2 } else { 1 });
    for step in edit.steps().filter(|_| !edit.changes_nothing()) {
        let mut picked = vec![0; step.output(size).pixels() * depth];
        Grid { data: &ids, size, depth }.pick(&step, &MASK_FILL.to_le_bytes(), &mut picked);
        (ids, size) = (picked, step.output(size));
    }
    out.copy_from_slice(&ids);
}
