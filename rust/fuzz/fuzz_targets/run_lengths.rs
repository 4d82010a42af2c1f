//! COCO's compressed run lengths, and the packed shapes of records. What is accepted must be drawn
//! as a plain reading of the lengths draws it.

#![no_main]

use fastrec_core::image::Size;
use fastrec_core::sample::{Edges, Runs, Shape};

fn check(runs: &Runs) {
    let Size { width, height } = runs.size();
    let mut drawn = vec![0; runs.size().pixels()];
    runs.edges().fill(width, |_| 0..width, &mut drawn);
    let lengths = runs.lengths().iter().enumerate();
    let by_column = lengths.flat_map(|(number, &len)| (0..len).map(move |_| number as u8 % 2));
    let places = (0..width).flat_map(|x| (0..height).map(move |y| (y * width + x) as usize));
    assert!(by_column.eq(places.map(|at| drawn[at])));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[width, height], rest)) = bytes.split_first_chunk() else { return };
    let size = Size::new((width % 32).into(), (height % 32).into());
    if let Ok(runs) = Runs::from_text(size, rest) {
        check(&runs);
    }
    // The target for PNG files covers those.
    match rest.first().filter(|&&kind| kind < 3).map(|_| Shape::unpack(rest)) {
        Some(Ok(Some(Shape::Runs(runs)))) if runs.size().pixels() < 1 << 16 => check(&runs),
        Some(Ok(Some(Shape::Polygons(polygons)))) => {
            for corners in polygons.corners() {
                let edges = Edges::of_polygon(corners.into_iter(), size);
                edges.fill(size.width, |_| 0..size.width, &mut vec![0; size.pixels()]);
            }
        }
        _ => {}
    }
});
