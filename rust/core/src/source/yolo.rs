//! The objects of one YOLO text file.

use super::{Item, Object};
use crate::sample::names::{BOX_KEYPOINTS, BOX_MASKS};
use crate::sample::{Polygons, Shape, pack_points};

/// A dataset's `kpt_shape`: how many key points an object has, and 2 or 3 values for each.
pub type PointsShape = Option<[usize; 2]>;

#[derive(Debug, Default)]
pub struct YoloFile {
    /// Each object's label is the file's class number, and its corners are fractions of the sides.
    pub objects: Vec<Object<'static>>,
    /// Some line has one value more than its box needs: a track id or a confidence.
    pub has_spare_value: bool,
}

/// A line is a class number, and then a centre and a size, or the points of a polygon or of a
/// turned box. With a `points_shape`, key points follow the size.
pub fn read_yolo(text: &str, points_shape: PointsShape) -> Result<YoloFile, String> {
    let mut file = YoloFile::default();
    let text = text.trim_end_matches('\x1a');
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut values = Vec::new();
    for (number, line) in (1..).zip(lines) {
        let fail = |reason: String| format!("line {number}: {reason}");
        // Files that were joined have a byte order mark in the middle.
        let mut words = line.trim_start_matches('\u{feff}').split_whitespace();
        let Some(class) = words.next().filter(|word| !word.starts_with('#')) else { continue };
        let label = class_number(class).map_err(fail)?;
        values.clear();
        for word in words {
            values.push(parse(word).map_err(fail)?);
        }
        let used = used_values(values.len(), points_shape).map_err(fail)?;
        file.has_spare_value |= used < values.len();
        let (outline, points) = values[..used].split_at(points_shape.map_or(used, |_| 4));
        let (corners, mut attributes) = (corners(outline).map_err(fail)?, Vec::new());
        if outline.len() > 4 {
            let shape = Shape::Polygons(Polygons::new(&[outline.into()], true));
            attributes.push((BOX_MASKS, Item::bytes(shape.pack())));
        }
        if let Some([_, width]) = points_shape {
            let points = Vec::from_iter(points.chunks_exact(width).flat_map(with_visibility));
            let mut seen =
                points.as_chunks::<3>().0.iter().filter(|[.., visibility]| *visibility > 0.0);
            seen.try_for_each(|[x, y, _]| check_fractions(&[*x, *y], "")).map_err(fail)?;
            attributes.push((BOX_KEYPOINTS, Item::bytes(pack_points(&points))));
        }
        file.objects.push(Object { corners, label, attributes, ..Object::default() });
    }
    Ok(file)
}

/// Without a flag, a point that is not known is given as zeros, or as negative.
fn with_visibility(point: &[f64]) -> [f64; 3] {
    let (x, y) = (point[0], point[1]);
    let is_known = x >= 0.0 && y >= 0.0 && x + y > 0.0;
    [x, y, point.get(2).copied().unwrap_or(if is_known { 2.0 } else { 0.0 })]
}

fn parse(word: &str) -> Result<f64, String> {
    let number = word.parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| {
        format!(
            "{word:?} is not a plain number; put spaces between the values, and points in decimals"
        )
    })
}

fn class_number(word: &str) -> Result<i64, String> {
    match parse(word)? {
        number if (0.0..1e15).contains(&number) && number.fract() == 0.0 => Ok(number as i64),
        _ => Err(format!("{word} is not a class number, which is a whole number from 0")),
    }
}

/// How many of the values after the class number describe the object.
fn used_values(count: usize, points_shape: PointsShape) -> Result<usize, String> {
    match count {
        ..4 => Err(format!(
            "it has {} values, but a box needs 5: class, x, y, width, height",
            count + 1
        )),
        4 | 5 => Ok(4),
        _ if points_shape.is_some() => {
            let [points, width] = points_shape.unwrap_or_default();
            let wanted = 4 + points * width;
            (wanted..wanted + 2).contains(&count).then_some(wanted).ok_or_else(|| {
                format!(
                    "it has {} values, but a box with the key points of kpt_shape [{points}, \
                     {width}] needs {}",
                    count + 1,
                    wanted + 1
                )
            })
        }
        9 => Ok(8),
        _ if count.is_multiple_of(2) => Ok(count),
        _ => Err(format!("its {} values are neither a box nor a polygon{KEY_POINTS}", count + 1)),
    }
}

const KEY_POINTS: &str = "; key points need a data.yaml with kpt_shape";

/// A box may reach past the edge, but pixels, and a key point's flag of 2, are no fractions.
fn check_fractions(values: &[f64], hint: &str) -> Result<(), String> {
    let wrong = values.iter().find(|&&value| value <= -1.0 || value >= 2.0);
    wrong.map_or(Ok(()), |it| Err(format!("{it} is not a fraction of the image's side{hint}")))
}

fn corners(values: &[f64]) -> Result<[f64; 4], String> {
    check_fractions(values, if values.len() > 4 { KEY_POINTS } else { "" })?;
    if let &[x, y, width, height] = values {
        return Ok([x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]);
    }
    let around = |[left, top, right, bottom]: [f64; 4], &[x, y]: &[f64; 2]| {
        [left.min(x), top.min(y), right.max(x), bottom.max(y)]
    };
    Ok(values.as_chunks().0.iter().fold([f64::MAX, f64::MAX, f64::MIN, f64::MIN], around))
}
