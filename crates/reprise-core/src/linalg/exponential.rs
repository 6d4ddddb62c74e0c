//! The exponential of many numbers at once, with the same bits at every SIMD level.

use std::f64::consts::LOG2_E;

use pulp::{Arch, Simd, WithSimd};

/// ln 2 in two parts, the first short enough for its multiples to be exact.
const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
/// Adding this rounds a number to an integer, and leaves that integer in the low bits.
const ROUNDING_BIAS: f64 = 1.5 * (1_u64 << 52) as f64;
/// Beyond this, exp(−x) − 1 rounds to −1.
const MAX_EXPONENT: f64 = 40.0;
/// 1/n! from n = 12 down to 2.
const TAYLOR: [f64; 11] = {
    let mut terms = [0.5; 11];
    let mut n = 3;
    while n <= 12 {
        terms[12 - n] = terms[13 - n] / n as f64;
        n += 1;
    }
    terms
};

/// Replaces each x with exp(−x) − 1, counting a negative x as 0.
///
/// Subtracting 1 preserves the precision of a Gaussian kernel whose values are all close to 1.
pub fn apply_negative_expm1(values: &mut [f64]) {
    Arch::new().dispatch(NegativeExpm1(values));
}

struct NegativeExpm1<'a>(&'a mut [f64]);

impl WithSimd for NegativeExpm1<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for value in self.0 {
            let x = -value.clamp(0.0, MAX_EXPONENT);
            let rounded = x * LOG2_E + ROUNDING_BIAS;
            let exponent = rounded - ROUNDING_BIAS;
            let remainder = x - exponent * LN_2[0] - exponent * LN_2[1];
            let mut series = 0.0;
            for term in TAYLOR {
                series = series * remainder + term;
            }
            let power = f64::from_bits((rounded.to_bits() + 1023) << 52);
            *value = power * (remainder + remainder * remainder * series) + (power - 1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_error_is_below_1e_15() {
        let xs: Vec<f64> = (-900..200).map(|step| 1.05_f64.powi(step)).collect();
        let mut actual = xs.clone();
        apply_negative_expm1(&mut actual);
        for (x, actual) in xs.iter().zip(actual) {
            assert!((actual / libm::expm1(-x) - 1.0).abs() < 1e-15, "{x}");
        }
    }

    #[test]
    fn limits_are_exact() {
        let mut values = [-1e-17, 0.0, f64::INFINITY];
        apply_negative_expm1(&mut values);
        assert_eq!(values, [0.0, 0.0, -1.0]);
    }
}
