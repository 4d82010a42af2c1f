use fastrec_jpeg::{Decoder, Rect};
use proptest::prelude::*;

use crate::original::{ALL_SAMPLINGS, Original, Random, originals};
use crate::{Request, seeded, writer};

const END: [u8; 2] = [0xFF, 0xD9];

fn codings(original: &Original, seed: u64) -> [Vec<u8>; 4] {
    let script = original.script(seed);
    [
        writer::baseline(original, 0),
        writer::baseline(original, 7),
        writer::progressive(original, &script, 0),
        writer::progressive(original, &script, 7),
    ]
}

fn is_sound(bytes: &[u8]) -> bool {
    Decoder::default().check(bytes)
}

#[test]
fn a_file_cut_anywhere_is_declined_however_little_of_it_is_needed() {
    let corner = Request::new(2, 2).cropping(Rect { x: 0, y: 0, width: 16, height: 8 });
    let mut decoder = Decoder::default();
    for bytes in codings(&Original::new(40, 56, Some((2, 2)), 8, 0), 0) {
        assert!(corner.run(&mut decoder, &bytes).is_some());
        for cut in 0..bytes.len() {
            assert_eq!(corner.run(&mut decoder, &bytes[..cut]), None, "cut at {cut}");
        }
    }
}

#[test]
fn a_cut_file_that_was_given_an_end_marker_is_declined() {
    let mut decoder = Decoder::default();
    for bytes in codings(&Original::new(40, 56, Some((2, 2)), 8, 0), 0) {
        for cut in 0..bytes.len() - END.len() {
            let patched = [&bytes[..cut], &END].concat();
            assert!(!decoder.check(&patched), "cut at {cut}");
            assert_eq!(Request::new(40, 56).run(&mut decoder, &patched), None, "cut at {cut}");
        }
    }
}

#[test]
fn a_missing_or_repeated_scan_is_declined() {
    let original = Original::new(24, 24, Some((1, 1)), 2, 0);
    let script = original.script(5);
    for index in 0..script.len() {
        let missing = [&script[..index], &script[index + 1..]].concat();
        let repeated = [&script[..=index], &script[index..]].concat();
        assert!(!is_sound(&writer::progressive(&original, &missing, 0)));
        assert!(!is_sound(&writer::progressive(&original, &repeated, 0)));
    }
}

#[test]
fn a_size_that_the_data_cannot_fill_is_declined() {
    for mut bytes in codings(&Original::new(24, 24, None, 2, 0), 0) {
        let frame = bytes.windows(2).position(|pair| matches!(pair, [0xFF, 0xC0 | 0xC2])).unwrap();
        bytes[frame + 5..frame + 9].fill(0xF0);
        assert!(!is_sound(&bytes));
    }
}

#[test]
fn rgb_files_are_declined_rather_than_converted() {
    let bytes = writer::baseline(&Original::new(8, 8, Some((1, 1)), 2, 0), 0);
    for (transform, is_taken) in [(0, false), (1, true)] {
        let adobe =
            [&b"\xFF\xD8\xFF\xEE\0\x0EAdobe\0\x64\0\0\0\0"[..], &[transform], &bytes[2..]].concat();
        assert_eq!(Request::new(8, 8).decode(&adobe).is_some(), is_taken);
    }
}

#[test]
fn a_bad_file_leaves_no_trace_in_the_next() {
    let good = codings(&Original::new(200, 150, Some((2, 1)), 2, 0), 0);
    let holed = |bytes: &[u8]| [&bytes[..bytes.len() / 2], &bytes[bytes.len() * 3 / 4..]].concat();
    let (request, mut decoder) = (Request::new(60, 50), Decoder::default());
    for bytes in &good {
        assert_eq!(request.run(&mut decoder, &holed(bytes)), None);
        assert!(request.run(&mut decoder, bytes) == Some(request.decode(bytes).unwrap()));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damage_neither_panics_nor_lingers(original in originals(ALL_SAMPLINGS), seed: u64, coding in 0..4_usize) {
        let bytes = &codings(&original, seed)[coding];
        let (mut random, mut decoder) = (Random(seed), Decoder::default());
        let requests = [Request::new(original.width, original.height), Request::new(31, 17)];
        for reach in [800, bytes.len(), bytes.len()] {
            let mut damaged = bytes.clone();
            damaged[random.below(reach.min(bytes.len()))] = random.below(256) as u8;
            for request in requests {
                prop_assert!(request.run(&mut decoder, &damaged) == request.decode(&damaged));
            }
        }
        for request in requests {
            prop_assert!(request.run(&mut decoder, bytes) == request.run(&mut Decoder::default(), bytes));
        }
    }
}
