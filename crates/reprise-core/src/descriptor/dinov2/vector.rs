//! Element-wise functions and reductions on vectors whose length is a multiple of [`LANES`].
//!
//! The order of every operation is fixed, and none is fused or calls the system's maths library, so
//! each SIMD level and platform gives the same bits.

/// The number of partial results in a reduction.
pub const LANES: usize = 16;
/// Adding 1.5 × 2²³ rounds to an integer and leaves it in the low bits; unlike a cast, this vectorises.
pub const ROUNDING_OFFSET: f32 = 12_582_912.0;

/// Unlike `f32::max`, this is one instruction, since it has no rule for NaN.
#[inline(always)]
fn select_max(first: f32, second: f32) -> f32 {
    if first > second { first } else { second }
}

/// Maps each of `values` with `map`, and combines the results and `identity` with `combine`.
#[inline(always)]
fn reduce(
    values: &[f32],
    identity: f32,
    map: impl Fn(f32) -> f32,
    combine: impl Fn(f32, f32) -> f32,
) -> f32 {
    debug_assert!(values.len().is_multiple_of(LANES));
    let mut partials = [identity; LANES];
    for chunk in values.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            partials[lane] = combine(partials[lane], map(chunk[lane]));
        }
    }
    // Without this barrier, the compiler narrows the loop's vectors to suit the final steps.
    let mut partials = std::hint::black_box(partials);
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            partials[lane] = combine(partials[lane], partials[lane + width]);
        }
    }
    partials[0]
}

#[inline(always)]
fn compute_sum(values: &[f32]) -> f32 {
    reduce(values, 0.0, |value| value, |first, second| first + second)
}

/// Computes the squared Euclidean norm of `values`.
#[inline(always)]
pub fn compute_squared_norm(values: &[f32]) -> f32 {
    reduce(values, 0.0, |x| x * x, |first, second| first + second)
}

/// Layer normalisation with a learned gain and bias.
pub struct LayerNorm {
    pub gain: Vec<f32>,
    pub bias: Vec<f32>,
}

impl LayerNorm {
    const EPSILON: f32 = 1e-6;

    /// Writes the normalised `input` to `output`.
    #[inline(always)]
    pub fn apply(&self, input: &[f32], output: &mut [f32]) {
        let length = input.len() as f32;
        let mean = compute_sum(input) / length;
        for (output, input) in output.iter_mut().zip(input) {
            *output = input - mean;
        }
        let scale = (compute_squared_norm(output) / length + Self::EPSILON)
            .sqrt()
            .recip();
        for ((output, gain), bias) in output.iter_mut().zip(&self.gain).zip(&self.bias) {
            *output = *output * scale * gain + bias;
        }
    }
}

/// Evaluates the polynomial with `coefficients`, from the highest degree down, at `x`.
#[inline(always)]
fn evaluate_polynomial<const COUNT: usize>(coefficients: [f32; COUNT], x: f32) -> f32 {
    let mut sum = coefficients[0];
    for coefficient in &coefficients[1..] {
        sum = sum * x + coefficient;
    }
    sum
}

/// Replaces each of `values` by x Φ(x), where Φ is the normal distribution function.
#[inline(always)]
pub fn apply_gelu(values: &mut [f32]) {
    // Abramowitz and Stegun, formula 26.2.19: 1 − Φ(x) is half this polynomial to the power of −16.
    const COEFFICIENTS: [f32; 7] = [
        5.383e-6,
        4.889_06e-5,
        3.800_36e-5,
        3.277_626_3e-3,
        2.114_100_6e-2,
        4.986_734_7e-2,
        1.0,
    ];
    /// The tail is negligible beyond this, and would become subnormal, which is slow.
    const MAX_MAGNITUDE: f32 = 6.0;
    for value in values {
        let magnitude = value.abs().min(MAX_MAGNITUDE);
        let mut power = evaluate_polynomial(COEFFICIENTS, magnitude);
        for _ in 0..4 {
            power *= power;
        }
        *value = select_max(*value, 0.0) - 0.5 * magnitude / power;
    }
}

/// Replaces `scores` by the softmax of `scale` × `scores`, with a relative error below 1e-5. No
/// result is less than 2⁻⁴⁰ of the largest.
#[inline(always)]
pub fn apply_softmax(scores: &mut [f32], scale: f32) {
    // The Taylor series of 2ˣ.
    const COEFFICIENTS: [f32; 6] = [
        1.333_355_8e-3,
        9.618_129e-3,
        5.550_411e-2,
        0.240_226_5,
        std::f32::consts::LN_2,
        1.0,
    ];
    const MIN_EXPONENT: f32 = -40.0;
    let max = reduce(scores, f32::NEG_INFINITY, |score| score, select_max);
    let scale = scale * std::f32::consts::LOG2_E;
    for score in &mut *scores {
        let exponent = select_max((*score - max) * scale, MIN_EXPONENT);
        let rounded = exponent + ROUNDING_OFFSET;
        let mantissa = evaluate_polynomial(COEFFICIENTS, exponent - (rounded - ROUNDING_OFFSET));
        *score = f32::from_bits(mantissa.to_bits().wrapping_add(rounded.to_bits() << 23));
    }
    let inverse_sum = compute_sum(scores).recip();
    for score in scores {
        *score *= inverse_sum;
    }
}
