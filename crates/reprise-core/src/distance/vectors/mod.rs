//! Lane-wise operations on a tile, in scalar code and in AVX2, with bit-identical results.
//!
//! They are explicit because the compiler keeps 32 accumulators in scalar registers and does not
//! emit movemask instructions for comparisons.

#[cfg(target_arch = "x86_64")]
mod avx2;

use pulp::Arch;

use super::tiles::{LANES, Lanes, Mask, build_lanes, build_mask, has_lane, iter_lanes};

/// Evaluates `$work` with `$v` bound to the best [`Masks`] that `$arch` allows. Whatever it calls
/// must be `#[inline(always)]`, closures included, to be compiled with those instructions.
macro_rules! with_vectors {
    ($arch:expr, |$v:ident| $work:expr) => {
        match $crate::distance::vectors::select_backend($arch) {
            Some($v) => $crate::distance::vectors::Masks::run(
                $v,
                #[inline(always)]
                || $work,
            ),
            None => {
                let $v = $crate::distance::vectors::Scalar::<{ $crate::distance::tiles::LANES }>;
                $work
            }
        }
    };
}
pub(super) use with_vectors;

/// The vector instructions of `arch`, if it has any that are used here. AVX-512 includes AVX2.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn select_backend(arch: Arch) -> Option<avx2::Avx2> {
    match arch {
        Arch::V3(simd) => Some(avx2::Avx2(simd)),
        Arch::V4(simd) => Some(avx2::Avx2(*simd)),
        _ => None,
    }
}

/// Other architectures rely on auto-vectorisation of the scalar code.
#[cfg(not(target_arch = "x86_64"))]
pub fn select_backend(_arch: Arch) -> Option<Scalar<LANES>> {
    None
}

/// The scalar backend, which loops over `N` lanes.
#[derive(Clone, Copy)]
pub struct Scalar<const N: usize>;

/// Defines each operation on two vectors once for a lane, and once as an instruction.
macro_rules! pairwise {
    ($($name:ident, $kind:ty, |$a:ident, $b:ident| $scalar:expr, $set:ident, $instruction:ident;)*) => {
        /// Operations on two vectors, lane by lane.
        pub trait Pairwise<const N: usize>: Copy {
            $(
                #[inline(always)]
                fn $name(self, left: [$kind; N], right: [$kind; N]) -> [$kind; N] {
                    build_lanes(|lane| {
                        let ($a, $b) = (left[lane], right[lane]);
                        $scalar
                    })
                }
            )*
        }

        #[cfg(target_arch = "x86_64")]
        impl Pairwise<LANES> for avx2::Avx2 {
            $(
                #[inline(always)]
                fn $name(self, left: Lanes<$kind>, right: Lanes<$kind>) -> Lanes<$kind> {
                    use pulp::cast;
                    type Registers = [std::arch::x86_64::__m256i; size_of::<$kind>()];
                    let (mut left, right): (Registers, Registers) = (cast(left), cast(right));
                    let mut index = 0;
                    while index < left.len() {
                        left[index] = cast(self.0.$set.$instruction(cast(left[index]), cast(right[index])));
                        index += 1;
                    }
                    cast(left)
                }
            )*
        }
    };
}

// For floats, `max` and `min` return the second operand if either is NaN. `equal` returns all ones
// or 0.
pairwise! {
    add_f32, f32, |a, b| a + b, avx, _mm256_add_ps;
    sub_f32, f32, |a, b| a - b, avx, _mm256_sub_ps;
    mul_f32, f32, |a, b| a * b, avx, _mm256_mul_ps;
    div_f32, f32, |a, b| a / b, avx, _mm256_div_ps;
    max_f32, f32, |a, b| if a > b { a } else { b }, avx, _mm256_max_ps;
    min_f32, f32, |a, b| if a < b { a } else { b }, avx, _mm256_min_ps;
    andnot_f32, f32, |a, b| f32::from_bits(!a.to_bits() & b.to_bits()), avx, _mm256_andnot_ps;
    add_f64, f64, |a, b| a + b, avx, _mm256_add_pd;
    sub_f64, f64, |a, b| a - b, avx, _mm256_sub_pd;
    mul_f64, f64, |a, b| a * b, avx, _mm256_mul_pd;
    max_f64, f64, |a, b| if a > b { a } else { b }, avx, _mm256_max_pd;
    andnot_f64, f64, |a, b| f64::from_bits(!a.to_bits() & b.to_bits()), avx, _mm256_andnot_pd;
    add_u8, u8, |a, b| a.wrapping_add(b), avx2, _mm256_add_epi8;
    sub_u8, u8, |a, b| a.wrapping_sub(b), avx2, _mm256_sub_epi8;
    max_u8, u8, |a, b| a.max(b), avx2, _mm256_max_epu8;
    min_u8, u8, |a, b| a.min(b), avx2, _mm256_min_epu8;
    equal_u8, u8, |a, b| u8::from(a == b) * u8::MAX, avx2, _mm256_cmpeq_epi8;
    add_u32, u32, |a, b| a.wrapping_add(b), avx2, _mm256_add_epi32;
    and_u32, u32, |a, b| a & b, avx2, _mm256_and_si256;
    min_u32, u32, |a, b| a.min(b), avx2, _mm256_min_epu32;
    shift_right_u32, u32, |a, b| a.unbounded_shr(b), avx2, _mm256_srlv_epi32;
    min_u16_pairs, u32, |a, b| (a & 0xffff).min(b & 0xffff) | (a >> 16).min(b >> 16) << 16, avx2, _mm256_min_epu16;
    dot_i16_pairs, u32, |a, b| multiply_halves(a, b).wrapping_add(multiply_halves(a >> 16, b >> 16)), avx2, _mm256_madd_epi16;
}

/// Multiplies the low halves of two words as signed integers.
#[inline(always)]
fn multiply_halves(a: u32, b: u32) -> u32 {
    (i32::from(a as i16) * i32::from(b as i16)).cast_unsigned()
}

/// The other arithmetic operations that distances need.
pub trait Vector<const N: usize>: Pairwise<N> {
    #[inline(always)]
    fn splat_u8(self, value: u8) -> [u8; N] {
        [value; N]
    }

    #[inline(always)]
    fn splat_f32(self, value: f32) -> [f32; N] {
        [value; N]
    }

    #[inline(always)]
    fn splat_f64(self, value: f64) -> [f64; N] {
        [value; N]
    }

    #[inline(always)]
    fn sqrt(self, values: [f64; N]) -> [f64; N] {
        build_lanes(|lane| values[lane].sqrt())
    }

    #[inline(always)]
    fn sqrt_f32(self, values: [f32; N]) -> [f32; N] {
        build_lanes(|lane| values[lane].sqrt())
    }

    /// Converts the bits of signed integers to floats.
    #[inline(always)]
    fn convert_i32(self, values: [u32; N]) -> [f32; N] {
        build_lanes(|lane| values[lane].cast_signed() as f32)
    }

    #[inline(always)]
    fn widen(self, values: [u8; N]) -> [f32; N] {
        self.convert_i32(self.widen_u32(values))
    }

    #[inline(always)]
    fn widen_u32(self, values: [u8; N]) -> [u32; N] {
        build_lanes(|lane| u32::from(values[lane]))
    }

    #[inline(always)]
    fn narrow(self, values: [f64; N]) -> [f32; N] {
        build_lanes(|lane| values[lane] as f32)
    }

    #[inline(always)]
    fn abs_f32(self, values: [f32; N]) -> [f32; N] {
        self.andnot_f32(self.splat_f32(-0.0), values)
    }

    #[inline(always)]
    fn abs_f64(self, values: [f64; N]) -> [f64; N] {
        self.andnot_f64(self.splat_f64(-0.0), values)
    }
}

/// The comparisons and sums across a tile that searches need.
pub trait Masks: Vector<LANES> {
    /// Runs `work` with these instructions enabled.
    #[inline(always)]
    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn splat_u32(self, value: u32) -> Lanes<u32> {
        [value; LANES]
    }

    /// All ones where `a` is less than `b`, and 0 elsewhere.
    #[inline(always)]
    fn compare_less(self, a: Lanes<f32>, b: Lanes<f32>) -> Lanes<u32> {
        build_lanes(|lane| u32::from(a[lane] < b[lane]).wrapping_neg())
    }

    /// Like [`Self::compare_less`], as one byte for each lane and as a mask.
    #[inline(always)]
    fn compare_less_u8(self, a: Lanes<f32>, b: Lanes<f32>) -> (Lanes<u8>, Mask) {
        let bytes = build_lanes(|lane| u8::from(a[lane] < b[lane]).wrapping_neg());
        (bytes, self.less_f32(a, b))
    }

    /// All ones in the `selected` lanes, and 0 elsewhere.
    #[inline(always)]
    fn expand_mask(self, selected: Mask) -> Lanes<u32> {
        build_lanes(|lane| u32::from(has_lane(selected, lane)).wrapping_neg())
    }

    #[inline(always)]
    fn less_f32(self, a: Lanes<f32>, b: Lanes<f32>) -> Mask {
        build_mask(|lane| a[lane] < b[lane])
    }

    #[inline(always)]
    fn equal(self, a: Lanes<u32>, b: Lanes<u32>) -> Mask {
        build_mask(|lane| a[lane] == b[lane])
    }

    #[inline(always)]
    fn less_u32(self, a: Lanes<u32>, b: Lanes<u32>) -> Mask {
        !self.equal(self.min_u32(a, b), b)
    }

    #[inline(always)]
    fn sum(self, values: Lanes<u32>) -> u32 {
        values.iter().sum()
    }

    /// Returns the minimum of the `selected` lanes, or `u32::MAX` if none is selected.
    #[inline(always)]
    fn reduce_min(self, values: Lanes<u32>, selected: Mask) -> u32 {
        iter_lanes(selected).fold(u32::MAX, |minimum, lane| minimum.min(values[lane]))
    }

    /// Returns the minimum of `distances` over the non-empty mask `selected`, and the lanes that
    /// attain it.
    #[inline(always)]
    fn find_min_distance(self, distances: Lanes<f32>, selected: Mask) -> (f32, Mask) {
        let minimum = self.reduce_min(to_bits(distances), selected);
        let ties = self.equal(to_bits(distances), self.splat_u32(minimum));
        (f32::from_bits(minimum), ties & selected)
    }
}

impl<const N: usize> Pairwise<N> for Scalar<N> {}
impl<const N: usize> Vector<N> for Scalar<N> {}
impl Masks for Scalar<LANES> {}

/// The bits of distances, which sort as they do.
#[inline(always)]
pub fn to_bits(distances: Lanes<f32>) -> Lanes<u32> {
    pulp::cast(distances)
}
