//! Histograms with the buckets that `tf.summary.histogram` chooses.

/// Left edge, right edge, count.
pub type Bucket = [f64; 3];

/// Counts the finite `values` in `buckets` of equal width. Also returns how many were not finite.
pub fn histogram<T: Copy + Into<f64>>(values: &[T], buckets: usize) -> (Vec<Bucket>, usize) {
    let finite = || values.iter().map(|&value| value.into()).filter(|value| value.is_finite());
    let (mut count, mut min, mut max) = (0, f64::INFINITY, f64::NEG_INFINITY);
    for value in finite() {
        count += 1;
        // `f64::min` would also handle NaN, at several times the cost.
        min = if value < min { value } else { min };
        max = if value > max { value } else { max };
    }
    let rows = if count == 0 || buckets == 0 {
        vec![[0.0; 3]; buckets]
    } else if min == max {
        let mut rows = vec![[max, max, 0.0]; buckets];
        rows[buckets - 1][2] = count as f64;
        rows
    } else {
        spread(finite(), min, max, buckets)
    };
    (rows, values.len() - count)
}

fn spread(values: impl Iterator<Item = f64>, min: f64, max: f64, buckets: usize) -> Vec<Bucket> {
    // Halved, even the widest range is finite.
    let scale = if (max - min).is_finite() { 1.0 } else { 0.5 };
    let (low, width) = (min * scale, (max * scale - min * scale) / buckets as f64);
    let mut counts = vec![0_u64; buckets];
    for value in values {
        counts[(((value * scale - low) / width) as usize).min(buckets - 1)] += 1;
    }
    let edge = |at: usize| if at == buckets { max } else { (low + width * at as f64) / scale };
    (0..buckets).map(|at| [edge(at), edge(at + 1), counts[at] as f64]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_widest_range_has_finite_edges() {
        let (rows, _) = histogram(&[f64::MIN, f64::MAX, 1.0], 2);
        assert_eq!(rows, [[f64::MIN, 0.0, 1.0], [0.0, f64::MAX, 2.0]]);
    }

    proptest! {
        #[test]
        fn every_value_is_counted_or_reported(
            values in prop::collection::vec(prop::num::f64::ANY, 0..20),
            buckets in 1..40_usize,
        ) {
            let (rows, left_out) = histogram(&values, buckets);
            let counted: f64 = rows.iter().map(|row| row[2]).sum();
            prop_assert_eq!(left_out, values.iter().filter(|value| !value.is_finite()).count());
            prop_assert_eq!(counted as usize + left_out, values.len());
            prop_assert!(rows.as_flattened().iter().all(|number| number.is_finite()));
        }
    }
}
