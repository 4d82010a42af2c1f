//! The beta distribution. A library's samples may change with its version, and these must not.

use libm::{exp, log};

use crate::rng::Rng;

/// A sample of Beta(alpha, alpha), for any positive `alpha`.
pub fn symmetric_beta(alpha: f64, rng: &mut Rng) -> f64 {
    // It is X / (X + Y) for two samples of Gamma(alpha), each of which is one of Gamma(alpha + 1)
    // times U^(1 / alpha). That power underflows for a small alpha, but its logarithm does not.
    let gammas = gamma(alpha + 1.0, rng) / gamma(alpha + 1.0, rng);
    let log_ratio = log(gammas) + log(positive_unit(rng) / positive_unit(rng)) / alpha;
    1.0 / (1.0 + exp(log_ratio))
}

/// Marsaglia and Tsang's method, for a `shape` of at least 1.
fn gamma(shape: f64, rng: &mut Rng) -> f64 {
    let d = shape - 1.0 / 3.0;
    loop {
        let x = rng.normal();
        let root = 1.0 + x / (9.0 * d).sqrt();
        let v = root * root * root;
        if v > 0.0 && log(positive_unit(rng)) < 0.5 * x * x + d * (1.0 - v + log(v)) {
            return d * v;
        }
    }
}

fn positive_unit(rng: &mut Rng) -> f64 {
    1.0 - rng.unit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_have_the_mean_and_variance_of_the_distribution() {
        for alpha in [1e-300, 0.01, 0.2, 1.0, 8.0, 1e6] {
            let mut rng = Rng::new(&[1]);
            let samples: Vec<f64> = (0..40_000).map(|_| symmetric_beta(alpha, &mut rng)).collect();
            let mean = |of: fn(&f64) -> f64| samples.iter().map(of).sum::<f64>() / 40_000.0;
            assert!((mean(|x| *x) - 0.5).abs() < 0.01, "{alpha}");
            let variance = mean(|x| (x - 0.5) * (x - 0.5));
            assert!((variance * (8.0 * alpha + 4.0) - 1.0).abs() < 0.03, "{alpha}");
        }
    }
}
