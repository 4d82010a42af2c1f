//! libwebp is the oracle, for the planes and for which frames are damaged.

use libwebp_sys as webp;

use super::{Header, decode_unfiltered};
use crate::image::codecs::webp::{configure, planes_by_library};
use crate::image::noise;
use crate::image::planes::Planes;
use crate::vector::has_avx2;

/// Where the frame starts in a file that has no other chunk.
const FRAME: usize = 20;

/// Flat parts, slopes, edges and noise, so that the encoder finds a use for every mode.
fn picture(width: usize, height: usize) -> Vec<u8> {
    let sample = |(at, noise): (usize, u8)| {
        let (x, y, channel) = (at / 3 % width, at / 3 / width, at % 3);
        match (x / 24 + y / 20) % 5 {
            0 => 60 * channel as u8,
            1 => (x + 2 * y + 70 * channel) as u8,
            2 => 255 * ((x * (1 + y / 20) + 3 * y) / 9 % 2) as u8,
            3 => (5 * x).wrapping_sub(3 * y) as u8 / 2 + noise / 8,
            _ => noise,
        }
    };
    noise(3 * width * height).into_iter().enumerate().map(sample).collect()
}

/// A file whose size and settings all depend on `number`.
fn file(number: usize) -> Vec<u8> {
    let (width, height) = (1 + number * 37 % 130, 1 + number * 53 % 150);
    let mut config = webp::WebPConfig::new().unwrap();
    (config.quality, config.method) = ((number * 17 % 101) as f32, number as i32 % 5);
    (config.segments, config.partitions) = (1 + number as i32 / 2 % 4, number as i32 / 3 % 4);
    let (rgb, mut picture) = (picture(width, height), webp::WebPPicture::new().unwrap());
    (picture.width, picture.height) = (width as i32, height as i32);
    // SAFETY: `rgb` has the picture's size, and the writer's bytes are copied before they are freed.
    unsafe {
        let mut writer = std::mem::zeroed();
        webp::WebPMemoryWriterInit(&mut writer);
        picture.writer = Some(webp::WebPMemoryWrite);
        picture.custom_ptr = (&raw mut writer).cast();
        assert_eq!(webp::WebPPictureImportRGB(&mut picture, rgb.as_ptr(), 3 * width as i32), 1);
        assert_eq!(webp::WebPEncode(&config, &mut picture), 1);
        let file = std::slice::from_raw_parts(writer.mem, writer.size).to_vec();
        webp::WebPPictureFree(&mut picture);
        webp::WebPMemoryWriterClear(&mut writer);
        file
    }
}

/// Whether we take the file. If we do, the library must give the same planes.
fn is_taken(file: &[u8], ours: &mut Planes) -> bool {
    let (Ok(mut config), Some(header)) = (configure(file), Header::parse(&file[FRAME..])) else {
        return false;
    };
    if !decode_unfiltered(header, ours).unwrap() {
        return false;
    }
    let mut expected = Planes::default();
    config.options.bypass_filtering = 1;
    assert!(planes_by_library(file, config, &mut expected).unwrap());
    for (ours, expected) in ours.iter().zip(&expected) {
        let rows = ours.data.chunks(ours.stride()).skip(1);
        for (row, expected) in rows.zip(expected.data.chunks(expected.stride())) {
            assert_eq!(&row[1..=expected.len()], expected);
        }
    }
    true
}

#[test]
fn planes_are_those_of_the_library_without_its_filter() {
    let mut planes = Planes::default();
    for number in 0..120 {
        assert_eq!(is_taken(&file(number), &mut planes), has_avx2(), "file {number}");
    }
}

#[test]
fn a_changed_frame_is_taken_only_as_the_library_takes_it() {
    let (mut planes, mut taken, noise) = (Planes::default(), 0, noise(3 * 30 * 60));
    for (number, changes) in noise.as_chunks::<3>().0.chunks(60).enumerate() {
        let sound = file(number);
        for &[low, high, bits] in changes {
            // Half of the changes fall among the headers and the modes. The size stays.
            let (mut file, start) = (sound.clone(), FRAME + 10);
            let span = (file.len() - start).min(if bits % 2 == 0 { 60 } else { usize::MAX });
            file[start + usize::from(u16::from_le_bytes([low, high])) % span] ^= bits;
            taken += usize::from(is_taken(&file, &mut planes));
        }
    }
    assert!(!has_avx2() || (200..1600).contains(&taken), "{taken} of 1800 were taken");
}

#[test]
fn a_shortened_frame_is_left_to_the_library() {
    for number in 1..30 {
        let (mut file, mut are_taken) = (file(number), Vec::new());
        for _ in 0..6 {
            file.truncate(file.len() - 2);
            for (at, before) in [(4, 8), (16, FRAME)] {
                let len = (file.len() - before) as u32;
                file[at..at + 4].copy_from_slice(&len.to_le_bytes());
            }
            are_taken.push(is_taken(&file, &mut Planes::default()));
        }
        assert_eq!(are_taken.last(), Some(&false), "file {number}");
    }
}
