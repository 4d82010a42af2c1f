use fastrec_jpeg::{Color, Decoder, Options, Rect, SeekPoints, Seeking};
use proptest::prelude::*;
use proptest::test_runner::Config;

use crate::original::{ALL_SAMPLINGS, Original, Random};
use crate::{Request, crop_within, seeded, writer};

const CORNER: Rect = Rect { x: 0, y: 0, width: 16, height: 16 };

/// Large enough to have seek points.
fn large_originals() -> impl Strategy<Value = Original> {
    let sampling = prop::option::weighted(0.8, prop::sample::select(ALL_SAMPLINGS));
    (380..440_usize, 300..340_usize, sampling, any::<u64>())
        .prop_map(|(width, height, sampling, seed)| Original::new(width, height, sampling, 1, seed))
}

fn restart_intervals() -> impl Strategy<Value = u16> {
    prop_oneof![Just(0), 1..9_u16, 9..200_u16]
}

fn learn(request: Request, decoder: &mut Decoder, bytes: &[u8]) -> Option<SeekPoints> {
    let mut points = None;
    let pixels = request.run_seeking(decoder, bytes, Seeking::Learn(&mut points));
    assert!(pixels == request.run(decoder, bytes), "learning changed the result");
    points
}

fn any_request(original: &Original, random: &mut Random) -> Request {
    let crop = crop_within(original, random.below(1 << 30) as u64);
    let size = [(crop.width as usize, crop.height as usize), (3 + random.below(90), 40)];
    let (width, height) = size[random.below(2)];
    Request::new(width, height).cropping(crop)
}

fn in_grey(request: Request) -> Request {
    Request { options: Options { color: Color::Gray, ..request.options }, ..request }
}

#[test]
fn damage_below_a_crop_gives_its_pixels_and_no_points() {
    let bytes = writer::baseline(&Original::new(400, 320, Some((1, 1)), 1, 0), 0);
    let holed = [&bytes[..bytes.len() * 3 / 4], &bytes[bytes.len() * 7 / 8..]].concat();
    let (request, mut decoder) = (Request::new(8, 8).cropping(CORNER), Decoder::default());
    assert!(request.run(&mut decoder, &holed) == Some(request.decode(&bytes).unwrap()));
    assert_eq!(learn(request, &mut decoder, &holed), None);
}

#[test]
fn with_points_the_scan_outside_a_crop_is_not_decoded() {
    let mut bytes = writer::baseline(&Original::new(400, 320, Some((2, 2)), 1, 0), 0);
    let request = Request::new(8, 8).cropping(Rect { x: 300, y: 280, ..CORNER });
    let (mut decoder, expected) = (Decoder::default(), request.decode(&bytes).unwrap());
    let points = learn(request, &mut decoder, &bytes).unwrap();
    // Stuffed bytes stay, so that everything after them keeps its place.
    let half = bytes.len() / 2;
    bytes[2000..half].iter_mut().filter(|byte| **byte != 0xFF).for_each(|byte| *byte = 0);
    assert_eq!(request.run(&mut decoder, &bytes), None);
    assert!(request.run_seeking(&mut decoder, &bytes, Seeking::Use(&points)) == Some(expected));
}

#[test]
fn a_row_too_long_for_one_lane_is_cut_at_points() {
    let original = Original::new(6000, 24, Some((1, 1)), 1, 0);
    let request = Request::new(5800, 10).cropping(Rect { x: 150, y: 9, width: 5800, height: 10 });
    for interval in [0, 400] {
        let (bytes, mut decoder) = (writer::baseline(&original, interval), Decoder::default());
        let points = learn(request, &mut decoder, &bytes).unwrap();
        let expected = request.decode(&writer::progressive(&original, &original.script(0), 0));
        assert!(
            request.run_seeking(&mut decoder, &bytes, Seeking::Use(&points))
                == Some(expected.unwrap())
        );
    }
}

#[test]
fn small_and_progressive_files_and_those_read_as_grey_give_no_points() {
    let original = Original::new(400, 320, Some((1, 1)), 1, 0);
    let (request, mut decoder) = (Request::new(8, 8).cropping(CORNER), Decoder::default());
    let small = writer::baseline(&Original::new(64, 64, Some((1, 1)), 1, 0), 0);
    assert_eq!(learn(request, &mut decoder, &small), None);
    let progressive = writer::progressive(&original, &original.script(0), 0);
    assert_eq!(learn(request, &mut decoder, &progressive), None);
    assert_eq!(learn(in_grey(request), &mut decoder, &writer::baseline(&original, 0)), None);
}

proptest! {
    #![proptest_config(Config { cases: 20, ..seeded() })]

    #[test]
    fn points_change_no_pixel(original in large_originals(), interval in restart_intervals(), seed: u64) {
        let (bytes, mut random) = (writer::baseline(&original, interval), Random(seed));
        let points = learn(any_request(&original, &mut random), &mut Decoder::default(), &bytes).unwrap();
        prop_assert!(points.bytes() * 40 <= bytes.len());
        for mut decoder in Decoder::of_each_kind() {
            let request = any_request(&original, &mut random);
            prop_assert!(learn(request, &mut decoder, &bytes).as_ref() == Some(&points));
            let whole = Request::new(original.width, original.height);
            for request in [request, in_grey(any_request(&original, &mut random)), whole] {
                let expected = request.run(&mut decoder, &bytes).unwrap();
                prop_assert!(request.run_seeking(&mut decoder, &bytes, Seeking::Use(&points)) == Some(expected));
            }
        }
    }

    #[test]
    fn the_points_of_another_file_neither_panic_nor_linger(
        originals in [large_originals(), large_originals()], interval in restart_intervals(), seed: u64,
    ) {
        let (mut decoder, mut random) = (Decoder::default(), Random(seed));
        let points = learn(Request::new(8, 8), &mut decoder, &writer::baseline(&originals[0], 0)).unwrap();
        let (bytes, request) = (writer::baseline(&originals[1], interval), any_request(&originals[1], &mut random));
        request.run_seeking(&mut decoder, &bytes, Seeking::Use(&points));
        prop_assert!(request.run(&mut decoder, &bytes) == request.run(&mut Decoder::default(), &bytes));
    }
}
