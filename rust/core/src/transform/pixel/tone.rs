//! Changes of tone, as tables with Pillow's rounding.

use super::kernels::blend::blend;
use super::kernels::lookup::Table;
use super::planes::Tone;

pub fn table(entry: impl Fn(u8) -> u8) -> Table {
    std::array::from_fn(|level| entry(level as u8))
}

/// Moves each level away from `pivot` by `factor`: brightness about 0, contrast about the mean.
pub fn stretch(pivot: u8, factor: f32) -> Tone {
    Tone { table: table(|level| blend(pivot, level, factor)), stretch: Some((pivot, factor)) }
}

pub fn solarize(threshold: f64) -> Table {
    table(|level| if f64::from(level) < threshold { level } else { !level })
}

pub fn posterize(bits: u8) -> Table {
    table(|level| level & (0xff00u16 >> bits.min(8)) as u8)
}

/// Makes `low` black and `high` white.
pub fn autocontrast((low, high): (u8, u8)) -> Table {
    if high <= low {
        return table(|level| level);
    }
    let gain = 255.0 / f64::from(high - low);
    table(|level| (f64::from(level) * gain - f64::from(low) * gain) as u8)
}

/// Spreads the levels so that the histogram is as flat as it can be.
pub fn equalize(histogram: &[u64; 256]) -> Table {
    let brightest = histogram.iter().rfind(|&&count| count > 0).unwrap_or(&0);
    let step = (histogram.iter().sum::<u64>() - brightest) / 255;
    if step == 0 {
        return table(|level| level);
    }
    let mut darker = step / 2;
    histogram.map(|count| {
        let level = (darker / step).min(255) as u8;
        darker += count;
        level
    })
}
