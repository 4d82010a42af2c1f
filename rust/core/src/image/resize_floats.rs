//! Resizing one band of floats, which serves pixels of every type and any number of bands.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::F32;
use fast_image_resize::{self as fir, CpuExtensions, ResizeOptions};

use super::filters::Kernel;
use super::memory::{ensure_room, no_memory, zeroed};
use super::resize::shares;
use super::target::Window;
use super::{Filter, Options, Reason, Rect, Region, Size};
use crate::os::memory_size;

/// Stretches a region of one band after another.
pub struct FloatResizer {
    library: fir::Resizer,
    region: Region,
    sizes: [Size; 2],
    options: Options,
}

impl FloatResizer {
    /// Each band will hold the pixels of `bounds`, in which `region` lies.
    pub fn new(region: Region, bounds: Rect, out: Size, options: Options) -> Result<Self, Reason> {
        const TABLE_BYTES_PER_PIXEL: usize = 100;
        let sides = bounds.width.max(out.width) as usize + bounds.height.max(out.height) as usize;
        let halfway = Size::new(out.width, bounds.height).pixels().saturating_mul(size_of::<f32>());
        let len = halfway.saturating_add(sides * TABLE_BYTES_PER_PIXEL);
        if len > memory_size() / 2 {
            return Err(no_memory(len));
        }
        ensure_room(len)?;
        let mut library = fir::Resizer::new();
        // The library's vector kernels add floats in other orders, and so round differently.
        // SAFETY: every CPU can do without extensions.
        unsafe { library.set_cpu_extensions(CpuExtensions::None) };
        let region = Window { region, bounds, out }.inner_region();
        Ok(Self { library, region, sizes: [bounds.size(), out], options })
    }

    pub fn resize(&mut self, band: &[f32], out: &mut [f32]) -> Result<(), Reason> {
        if (self.options.filter, self.options.antialias) == (Filter::Area, false) {
            return self.average(band, out);
        }
        self.convolve(band, out).map_err(|error| format!("cannot be resized: {error}").into())
    }

    fn convolve(
        &mut self,
        band: &[f32],
        out: &mut [f32],
    ) -> Result<(), Box<dyn std::error::Error>> {
        let ([from, to], Region { x, y, width, height }) = (self.sizes, self.region);
        let (band, out) = (bytemuck::cast_slice(band), bytemuck::cast_slice_mut(out));
        let band = TypedImageRef::<F32>::from_buffer(from.width, from.height, band)?;
        let mut out = TypedImage::<F32>::from_buffer(to.width, to.height, out)?;
        let options = ResizeOptions::new().resize_alg(Kernel::of(&self.options).algorithm()?);
        let options = options.crop(x, y, width, height).use_alpha(false);
        Ok(self.library.resize_typed(&band, &mut out, &options)?)
    }

    /// Gives each output pixel the mean of what it covers, counting a part of a pixel as that part.
    fn average(&self, band: &[f32], out: &mut [f32]) -> Result<(), Reason> {
        let ([from, to], region) = (self.sizes, self.region);
        let columns = shares(region.x, region.width, to.width, from.width);
        let rows = shares(region.y, region.height, to.height, from.height);
        let mut sums = zeroed::<f64>(from.width as usize)?;
        for (out, row_shares) in out.chunks_exact_mut(columns.len()).zip(rows) {
            sums.fill(0.0);
            for (y, share) in row_shares {
                let row = &band[y * sums.len()..];
                sums.iter_mut().zip(row).for_each(|(sum, &it)| *sum += f64::from(share * it));
            }
            for (out, shares) in out.iter_mut().zip(&columns) {
                *out = shares.iter().map(|&(x, it)| f64::from(it) * sums[x]).sum::<f64>() as f32;
            }
        }
        Ok(())
    }
}
