//! Any bytes to the fused JPEG path. It must not panic, its instruction sets must agree, seek
//! points must change nothing, and a file that it calls sound must decode.

#![no_main]

use fastrec_jpeg::{Color, Decoder, Filter, Options, Rect, Region, Seeking, Target};

const MAX_PIXELS: u32 = 1 << 18;

/// The size in what looks like the first frame header.
fn declared_size(bytes: &[u8]) -> Option<(u32, u32)> {
    let header =
        bytes.windows(9).find(|header| matches!(header, [0xFF, 0xC0..=0xC2, _, _, 8, ..]))?;
    let side = |at: usize| u32::from(u16::from_be_bytes([header[at], header[at + 1]]));
    Some((side(7), side(5))).filter(|&(width, height)| (1..=MAX_PIXELS).contains(&(width * height)))
}

fn decode(
    decoder: &mut Decoder,
    bytes: &[u8],
    crop: Option<Rect>,
    (width, height): (u32, u32),
    options: &Options,
    seeking: Seeking<'_>,
) -> Option<Vec<u8>> {
    let mut out = vec![0; (width * height) as usize * options.color.channels()];
    let region = crop.map(|r| Region {
        x: r.x.into(),
        y: r.y.into(),
        width: r.width.into(),
        height: r.height.into(),
    });
    let target = Target { region, bounds: crop, width, height, out: &mut out };
    decoder.decode_seeking(bytes, target, options, seeking).then_some(out)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Bytes after the end marker are ignored, so the last ones are free to choose the target.
    let Some(&[kind, a, b, c]) = bytes.last_chunk() else { return };
    let [kind, a, b, c] = [kind, a, b, c].map(u32::from);
    let filter =
        [Filter::Bilinear, Filter::Bicubic, Filter::Lanczos, Filter::Area][kind as usize % 4];
    let color = [Color::Rgb, Color::Bgr, Color::Gray][kind as usize / 4 % 3];
    let options = Options { filter, antialias: true, exact: false, color };

    let mut decoder = Decoder::default();
    // The tables that a similar file left behind must make no difference.
    let mut similar = bytes.to_vec();
    similar[(a as usize * 256 + b as usize) % bytes.len().min(700)] ^= c as u8;
    decoder.check(&similar);
    let is_sound = decoder.check(bytes);
    let (width, height) = declared_size(bytes).unwrap_or((1, 1));
    let (x, y) = (a % width, b % height);
    let crop = Rect { x, y, width: 1 + c % (width - x), height: 1 + c % (height - y) };
    let (crop, size) = match kind / 64 {
        0 => (None, (1 + a % 64, 1 + b % 64)),
        1 => (Some(crop), (1 + b % 64, 1 + a % 64)),
        2 => (Some(crop), (crop.width, crop.height)),
        _ => (None, (width, height)),
    };
    let pixels = decode(&mut decoder, bytes, crop, size, &options, Seeking::Off);
    for mut other in Decoder::of_each_kind() {
        assert!(pixels == decode(&mut other, bytes, crop, size, &options, Seeking::Off));
    }
    let mut points = None;
    assert!(
        pixels == decode(&mut decoder, bytes, crop, size, &options, Seeking::Learn(&mut points))
    );
    if let Some(points) = &points {
        assert!(is_sound);
        assert!(pixels == decode(&mut decoder, bytes, crop, size, &options, Seeking::Use(points)));
        // The points of another file must do no harm, whether its headers or its scan differ.
        similar[bytes.len() * (1 + a as usize) / 257] ^= b as u8;
        decode(&mut decoder, &similar, crop, size, &options, Seeking::Use(points));
    }
    if is_sound {
        let corner = Rect { x: 0, y: 0, width: 1, height: 1 };
        assert!(
            decode(&mut decoder, bytes, Some(corner), (1, 1), &options, Seeking::Off).is_some()
        );
    }
});
