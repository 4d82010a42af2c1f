//! Groups of files to pixels: the fused JPEG path where it applies, libraries for the rest.

use super::codecs::{self, guard, jpeg};
use super::raster::{resized, zeroed};
use super::resize::{Resizer, Window};
use super::{Color, Filter, Format, Info, Job, Orientation, Picture, Pixels, Reason, Size, probe};

/// What the jobs of one group share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub filter: Filter,
    pub antialias: bool,
    /// Decode every pixel before resizing, rather than decoding at a reduced scale.
    pub exact: bool,
    pub color: Color,
    /// Red, green and blue behind transparency.
    pub background: [u8; 3],
    /// Turn images upright first. Regions and bounds then refer to the upright image.
    pub orient: bool,
}

impl Default for Options {
    /// How an image in a record is read: as stored, in full.
    fn default() -> Self {
        Self {
            filter: Filter::Bilinear,
            antialias: true,
            exact: true,
            color: Color::Rgb,
            background: [255; 3],
            orient: false,
        }
    }
}

impl Options {
    fn fused(&self) -> fastrec_jpeg::Options {
        let &Self { filter, antialias, exact, color, .. } = self;
        fastrec_jpeg::Options { filter, antialias, exact, color }
    }
}

/// What it takes for TensorFlow to show a sound file as we do, orientation aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Portability {
    AsItIs,
    /// These bytes must be added to its end.
    Append(&'static [u8]),
    Reencode,
}

/// One worker's reusable buffers.
#[derive(Default)]
pub struct Decoder {
    fused: fastrec_jpeg::Decoder,
    resizer: Resizer,
    /// The latest image that was decoded at its own size.
    whole: Picture,
    /// For each job of a group, its output before it is turned upright.
    unturned: Vec<Vec<u8>>,
}

/// A job whose file has been probed and whose geometry holds.
#[derive(Clone, Copy)]
struct Plan {
    info: Info,
    turn: Orientation,
    window: Window,
}

impl Plan {
    fn of(job: &Job<'_>, options: &Options) -> Result<Self, Reason> {
        let info = probe(job.bytes)?;
        let turn = if options.orient { info.orientation } else { Orientation::UPRIGHT };
        let window = Window::of(job, turn.size(info.stored), options.color.channels())?;
        Ok(Self { info, turn, window })
    }

    fn suits_fused_path(&self, bytes: &[u8], filter: Filter) -> bool {
        // These two filters meet ties between pixels, so turning does not commute with them.
        let has_ties = matches!(filter, Filter::Nearest | Filter::Area) && !self.window.is_copy();
        is_plain_jpeg(bytes) && !(has_ties && self.turn != Orientation::UPRIGHT)
    }

    /// The job as it applies to the stored image, writing to `unturned` if it needs turning.
    fn stored_job<'a>(&self, job: &'a mut Job<'_>, unturned: &'a mut Vec<u8>) -> Job<'a> {
        let (back, upright) = (self.turn.inverse(), self.turn.size(self.info.stored));
        let out = if self.turn == Orientation::UPRIGHT {
            &mut *job.out
        } else {
            unturned.resize(job.out.len(), 0);
            unturned
        };
        let size = back.size(self.window.out);
        Job {
            bytes: job.bytes,
            region: job.region.map(|region| back.region(region, upright)),
            bounds: job.bounds.map(|bounds| back.rect(bounds, upright)),
            width: size.width,
            height: size.height,
            out,
        }
    }
}

impl Decoder {
    /// Fills each job's output. A job that fails, fails alone.
    pub fn decode_group(
        &mut self,
        jobs: &mut [Job<'_>],
        options: &Options,
    ) -> Vec<Result<(), Reason>> {
        let plans: Vec<_> = jobs.iter().map(|job| Plan::of(job, options)).collect();
        let done = self.offer_to_fused_path(jobs, &plans, options);
        let finish = |(index, (job, plan)): (usize, (&mut Job<'_>, Result<Plan, Reason>))| {
            let plan = plan?;
            if !done[index] {
                return guard(|| self.decode_then_resize(job, plan, options));
            }
            if plan.turn != Orientation::UPRIGHT {
                let size = plan.turn.size(plan.window.out);
                plan.turn.turn_bytes(&self.unturned[index], size, job.out);
            }
            Ok(())
        };
        jobs.iter_mut().zip(plans).enumerate().map(finish).collect()
    }

    /// Does a job whose image is `pixels`, converting their colour; `job.bytes` is not read.
    pub fn resize(
        &mut self,
        pixels: Pixels<'_>,
        job: &mut Job<'_>,
        options: &Options,
    ) -> Result<(), Reason> {
        let window = Window::of(job, pixels.size, options.color.channels())?;
        self.resizer.resize(pixels, window, job.out, options)
    }

    /// Whether each file's bytes can be kept. Those that can have been decoded to their end.
    pub fn check_group(&mut self, files: &[&[u8]]) -> Vec<Result<Portability, Reason>> {
        let jpegs: Vec<_> = files.iter().copied().filter(|bytes| is_plain_jpeg(bytes)).collect();
        let mut verdicts =
            with_fused(&mut self.fused, |fused| fused.check_group(&jpegs)).into_iter();
        let check = |&bytes: &&[u8]| {
            let is_sound = is_plain_jpeg(bytes) && verdicts.next() == Some(true);
            let info = probe(bytes)?;
            if !codecs::is_portable(bytes, info.format) {
                return Ok(Portability::Reencode);
            }
            // TensorFlow drops alpha, and so shows whatever is hidden under it.
            if !is_sound && !codecs::read(bytes, &info)?.into_picture()?.is_opaque() {
                return Ok(Portability::Reencode);
            }
            Ok(if info.format == Format::Jpeg && !jpeg::has_end_marker(bytes) {
                Portability::Append(&jpeg::END_MARKER)
            } else {
                Portability::AsItIs
            })
        };
        files.iter().map(check).collect()
    }

    /// Which jobs the fused path has done.
    fn offer_to_fused_path(
        &mut self,
        jobs: &mut [Job<'_>],
        plans: &[Result<Plan, Reason>],
        options: &Options,
    ) -> Vec<bool> {
        let mut done = vec![false; jobs.len()];
        let mut unturned = std::mem::take(&mut self.unturned);
        unturned.resize_with(unturned.len().max(jobs.len()), Vec::new);
        let (mut indices, mut offered) = (Vec::new(), Vec::new());
        for (index, (job, buffer)) in jobs.iter_mut().zip(&mut unturned).enumerate() {
            if let Ok(plan) = &plans[index]
                && plan.suits_fused_path(job.bytes, options.filter)
            {
                indices.push(index);
                offered.push(plan.stored_job(job, buffer));
            }
        }
        let options = options.fused();
        let verdicts =
            with_fused(&mut self.fused, |fused| fused.decode_group(&mut offered, &options));
        indices.into_iter().zip(verdicts).for_each(|(index, verdict)| done[index] = verdict);
        self.unturned = unturned;
        done
    }

    /// For the filters that the fused path lacks, and the files that it declines.
    fn decode_then_resize(
        &mut self,
        job: &mut Job<'_>,
        Plan { info, turn, window }: Plan,
        options: &Options,
    ) -> Result<(), Reason> {
        self.decode_whole(job.bytes, &info, options.color == Color::Gray)?;
        let stored = self.whole.flatten(options.background);
        if turn == Orientation::UPRIGHT {
            return self.resizer.resize(stored, window, job.out, options);
        }
        let mut data = zeroed(stored.data.len())?;
        turn.turn_bytes(stored.data, stored.size, &mut data);
        let upright = Pixels { data: &data, size: turn.size(stored.size), ..stored };
        self.resizer.resize(upright, window, job.out, options)
    }

    fn decode_whole(&mut self, bytes: &[u8], info: &Info, prefer_gray: bool) -> Result<(), Reason> {
        if is_plain_jpeg(bytes) {
            let color = if prefer_gray || info.channels == 1 { Color::Gray } else { Color::Rgb };
            let (size @ Size { width, height }, channels) = (info.stored, color.channels());
            (self.whole.size, self.whole.channels) = (size, channels);
            let out = resized(&mut self.whole.data, size.pixels() * channels)?;
            let job = Job { bytes, region: None, bounds: None, width, height, out };
            let options = Options { color, ..Options::default() }.fused();
            if with_fused(&mut self.fused, |fused| fused.decode_group(&mut [job], &options))
                == [true]
            {
                return Ok(());
            }
        }
        // Freed first, so that two large pictures are never held at once.
        self.whole = Picture::default();
        self.whole = codecs::read(bytes, info)?.into_picture()?;
        Ok(())
    }
}

/// A panic gives no verdicts, which leaves the whole group to the libraries.
fn with_fused(
    fused: &mut fastrec_jpeg::Decoder,
    run: impl FnOnce(&mut fastrec_jpeg::Decoder) -> Vec<bool>,
) -> Vec<bool> {
    guard(|| Ok(run(fused))).unwrap_or_else(|_| {
        *fused = fastrec_jpeg::Decoder::default();
        Vec::new()
    })
}

fn is_plain_jpeg(bytes: &[u8]) -> bool {
    Format::sniff(bytes) == Some(Format::Jpeg) && !jpeg::may_be_zero_filled(bytes)
}
