//! The boxes of one YOLO text file.

use super::Object;

#[derive(Debug, Default)]
pub struct YoloFile {
    /// Each object's label is the file's class number, and its corners are fractions of the sides.
    pub objects: Vec<Object<'static>>,
    /// Some line has one value more than its box needs: a track id or a confidence.
    pub has_spare_value: bool,
}

/// A line is a class number, and then a centre and a size, or the points of a polygon or of a
/// turned box. With `has_key_points`, whatever follows the size is a skeleton.
pub fn read_yolo(text: &str, has_key_points: bool) -> Result<YoloFile, String> {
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
        let used = used_values(values.len(), has_key_points).map_err(fail)?;
        file.has_spare_value |= used < values.len() && !has_key_points;
        let corners = corners(&values[..used]).map_err(fail)?;
        file.objects.push(Object { corners, label, ..Object::default() });
    }
    Ok(file)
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

/// How many of the values after the class number give the box.
fn used_values(count: usize, has_key_points: bool) -> Result<usize, String> {
    match count {
        ..4 => Err(format!(
            "it has {} values, but a box needs 5: class, x, y, width, height",
            count + 1
        )),
        4 | 5 => Ok(4),
        _ if has_key_points => Ok(4),
        9 => Ok(8),
        _ if count.is_multiple_of(2) => Ok(count),
        _ => Err(format!("its {} values are neither a box nor a polygon{KEY_POINTS}", count + 1)),
    }
}

const KEY_POINTS: &str = "; key points need a data.yaml with kpt_shape";

fn corners(values: &[f64]) -> Result<[f64; 4], String> {
    // A box may reach past the edge, but pixels, and a key point's flag of 2, are no fractions.
    if let Some(value) = values.iter().find(|&&value| value <= -1.0 || value >= 2.0) {
        let hint = if values.len() > 4 { KEY_POINTS } else { "" };
        return Err(format!("{value} is not a fraction of the image's side{hint}"));
    }
    if let &[x, y, width, height] = values {
        return Ok([x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]);
    }
    let around = |[left, top, right, bottom]: [f64; 4], &[x, y]: &[f64; 2]| {
        [left.min(x), top.min(y), right.max(x), bottom.max(y)]
    };
    Ok(values.as_chunks().0.iter().fold([f64::MAX, f64::MAX, f64::MIN, f64::MIN], around))
}
