use fastrec_jpeg::{Filter, Rect, Region};
use proptest::prelude::*;

use crate::original::{ALL_SAMPLINGS, Original, originals};
use crate::{Request, crop_within, psnr, seeded, writer};

/// A tent filter's weights over `bounds`, widened when shrinking.
fn tent(start: f64, length: f64, outputs: usize, bounds: (u32, u32)) -> Vec<Vec<(usize, f64)>> {
    let step = length / outputs as f64;
    let weights = |output: usize| {
        let centre = start + (output as f64 + 0.5) * step;
        let weight =
            |x: u32| (x as usize, 1.0 - (f64::from(x) + 0.5 - centre).abs() / step.max(1.0));
        let weights: Vec<_> =
            (bounds.0..bounds.0 + bounds.1).map(weight).filter(|w| w.1 > 0.0).collect();
        let total: f64 = weights.iter().map(|w| w.1).sum();
        weights.into_iter().map(|(x, weight)| (x, weight / total)).collect()
    };
    (0..outputs).map(weights).collect()
}

/// What `request` should give, from the pixels at full size.
fn resample(original: &Original, bytes: &[u8], request: Request) -> Vec<u8> {
    let pixels = Request::new(original.width, original.height).decode(bytes).unwrap();
    let all = Rect { x: 0, y: 0, width: original.width as u32, height: original.height as u32 };
    let region = request.region.or(request.cropping(all).region).unwrap();
    let bounds = request.bounds.unwrap_or(all);
    let columns = tent(region.x, region.width, request.size.0, (bounds.x, bounds.width));
    let mut out = Vec::new();
    for rows in tent(region.y, region.height, request.size.1, (bounds.y, bounds.height)) {
        let blend = |i: usize| {
            rows.iter().map(|(y, w)| w * f64::from(pixels[y * original.width * 3 + i])).sum()
        };
        let row: Vec<f64> = (0..original.width * 3).map(blend).collect();
        for (column, channel) in columns.iter().flat_map(|column| (0..3).map(move |c| (column, c)))
        {
            out.push(
                column.iter().map(|(x, w)| w * row[3 * x + channel]).sum::<f64>().round() as u8
            );
        }
    }
    out
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn resizing_matches_resampling_the_pixels(
        original in originals(ALL_SAMPLINGS), size in (8..150_usize, 8..150_usize), seed: u64, framing in 0..3,
    ) {
        let bytes = writer::baseline(&original, 0);
        let mut request = Request::new(size.0, size.1);
        if framing > 0 {
            request = request.cropping(crop_within(&original, seed));
        }
        if framing > 1 {
            request.region = request.region.map(|r| Region { x: r.x + 0.3, width: r.width - 0.55, ..r });
            request.bounds = None;
        }
        let quality = psnr(&request.decode(&bytes).unwrap(), &resample(&original, &bytes, request));
        prop_assert!(quality > 40.0, "{quality} dB");
    }

    #[test]
    fn skipping_scans_does_not_show(
        original in originals(ALL_SAMPLINGS), size in (8..100_usize, 8..100_usize), seed: u64, restart in 0..9_u16,
    ) {
        let request = Request::new(size.0, size.1);
        let progressive = request.decode(&writer::progressive(&original, &original.script(seed), restart));
        let quality = psnr(&progressive.unwrap(), &request.decode(&writer::baseline(&original, 0)).unwrap());
        prop_assert!(quality > 44.0, "{quality} dB");
    }
}

#[test]
fn a_flat_image_keeps_its_level_at_every_scale() {
    for (dc, level) in [(-1024, 0), (-376, 81), (1016, 255)] {
        let mut original = Original::new(1000, 700, None, 1, 0);
        original.blocks[0].fill(std::array::from_fn(|k| if k == 0 { dc } else { 0 }));
        let bytes = writer::baseline(&original, 0);
        for filter in [Filter::Bilinear, Filter::Bicubic, Filter::Lanczos, Filter::Area] {
            for side in (4..40).chain([99, 227, 1001]) {
                let mut request = Request::new(side, side.min(64));
                request.options.filter = filter;
                let pixels = request.decode(&bytes).unwrap();
                // Each weight is rounded, and a thirtyfold shrink has enough of them to add up.
                let error = pixels.iter().map(|pixel| pixel.abs_diff(level)).max();
                assert!(error <= Some(u8::from(side < 34)), "{request:?}: {error:?}");
            }
        }
    }
}

#[test]
fn resizes_that_need_every_pixel_are_declined() {
    let bytes = writer::baseline(&Original::new(40, 40, None, 1, 0), 0);
    let mut requests = [Request::new(20, 20); 3];
    requests[0].options.exact = true;
    requests[1].options.antialias = false;
    requests[2].options.filter = Filter::Nearest;
    for request in requests {
        assert_eq!(request.decode(&bytes), None);
        assert!(Request { size: (40, 40), ..request }.decode(&bytes).is_some());
    }
}

#[test]
fn impossible_regions_are_declined() {
    let bytes = writer::baseline(&Original::new(40, 40, None, 1, 0), 0);
    let inside = Region { x: 0.0, y: 0.0, width: 40.0, height: 40.0 };
    for (x, width) in [
        (30.0, 40.0),
        (-20.0, 40.0),
        (0.0, 0.0),
        (9.0, -5.0),
        (f64::NAN, 9.0),
        (0.0, f64::INFINITY),
        (1e30, 9.0),
    ] {
        let request = Request { region: Some(Region { x, width, ..inside }), ..Request::new(9, 9) };
        assert_eq!(request.decode(&bytes), None, "{x}, {width}");
    }
}
