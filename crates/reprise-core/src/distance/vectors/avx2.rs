//! The operations that are more than one AVX2 instruction for each register.

use std::arch::x86_64::{__m256, __m256d, __m256i, _CMP_LT_OQ};

use pulp::cast;
use pulp::x86::V3;

use super::{Masks, Pairwise, Vector};
use crate::distance::tiles::{LANES, Lanes, Mask};

/// Each lane's own bit of a mask.
const LANE_BITS: Lanes<u32> = {
    let mut bits = [0; LANES];
    let mut lane = 0;
    while lane < LANES {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// The AVX2 backend. A value exists only if the processor supports AVX2.
#[derive(Clone, Copy)]
pub struct Avx2(pub(super) V3);

impl Avx2 {
    /// The lanes that are all ones.
    #[inline(always)]
    fn pack_mask(self, ones: Lanes<u32>) -> Mask {
        let bytes = self.pack_bytes(ones);
        self.0.avx2._mm256_movemask_epi8(bytes).cast_unsigned()
    }

    /// Narrows lanes that are all ones or 0 to bytes.
    #[inline(always)]
    fn pack_bytes(self, ones: Lanes<u32>) -> __m256i {
        let ([a, b, c, d], avx2): ([__m256i; 4], _) = (cast(ones), self.0.avx2);
        let (low, high) = (avx2._mm256_packs_epi32(a, b), avx2._mm256_packs_epi32(c, d));
        // Packing interleaves the 128-bit halves of its operands.
        let order = cast([0_u32, 4, 1, 5, 2, 6, 3, 7]);
        avx2._mm256_permutevar8x32_epi32(avx2._mm256_packs_epi16(low, high), order)
    }

    #[inline(always)]
    fn compare_equal(self, left: Lanes<u32>, right: Lanes<u32>) -> Lanes<u32> {
        let (a, b, avx2): ([__m256i; 4], [__m256i; 4], _) = (cast(left), cast(right), self.0.avx2);
        cast([
            avx2._mm256_cmpeq_epi32(a[0], b[0]),
            avx2._mm256_cmpeq_epi32(a[1], b[1]),
            avx2._mm256_cmpeq_epi32(a[2], b[2]),
            avx2._mm256_cmpeq_epi32(a[3], b[3]),
        ])
    }

    /// Combines all the lanes into one.
    #[inline(always)]
    fn reduce(self, values: Lanes<u32>, join: impl Fn(__m256i, __m256i) -> __m256i) -> u32 {
        let ([a, b, c, d], avx2): ([__m256i; 4], _) = (cast(values), self.0.avx2);
        let eight = join(join(a, b), join(c, d));
        let four = join(eight, avx2._mm256_permute2x128_si256::<1>(eight, eight));
        let two = join(four, avx2._mm256_shuffle_epi32::<0b1110>(four));
        let one = join(two, avx2._mm256_shuffle_epi32::<0b01>(two));
        avx2._mm256_cvtsi256_si32(one) as u32
    }

    #[inline(always)]
    fn narrow_eight(self, low: __m256d, high: __m256d) -> __m256 {
        let avx = self.0.avx;
        avx._mm256_set_m128(avx._mm256_cvtpd_ps(high), avx._mm256_cvtpd_ps(low))
    }
}

impl Vector<LANES> for Avx2 {
    #[inline(always)]
    fn splat_u8(self, value: u8) -> Lanes<u8> {
        cast(self.0.avx._mm256_set1_epi8(value as i8))
    }

    #[inline(always)]
    fn splat_f32(self, value: f32) -> Lanes<f32> {
        let register = self.0.avx._mm256_set1_ps(value);
        cast([register, register, register, register])
    }

    #[inline(always)]
    fn splat_f64(self, value: f64) -> Lanes<f64> {
        let register = self.0.avx._mm256_set1_pd(value);
        cast([
            register, register, register, register, register, register, register, register,
        ])
    }

    #[inline(always)]
    fn sqrt(self, values: Lanes<f64>) -> Lanes<f64> {
        let mut registers: [__m256d; 8] = cast(values);
        for register in &mut registers {
            *register = self.0.avx._mm256_sqrt_pd(*register);
        }
        cast(registers)
    }

    #[inline(always)]
    fn sqrt_f32(self, values: Lanes<f32>) -> Lanes<f32> {
        let mut registers: [__m256; 4] = cast(values);
        for register in &mut registers {
            *register = self.0.avx._mm256_sqrt_ps(*register);
        }
        cast(registers)
    }

    #[inline(always)]
    fn convert_i32(self, values: Lanes<u32>) -> Lanes<f32> {
        let mut registers: [__m256; 4] = cast(values);
        for register in &mut registers {
            *register = self.0.avx._mm256_cvtepi32_ps(cast(*register));
        }
        cast(registers)
    }

    #[inline(always)]
    fn widen_u32(self, values: Lanes<u8>) -> Lanes<u32> {
        let (bytes, avx2, sse2): (__m256i, _, _) = (cast(values), self.0.avx2, self.0.sse2);
        let low = avx2._mm256_extracti128_si256::<0>(bytes);
        let high = avx2._mm256_extracti128_si256::<1>(bytes);
        cast([
            avx2._mm256_cvtepu8_epi32(low),
            avx2._mm256_cvtepu8_epi32(sse2._mm_unpackhi_epi64(low, low)),
            avx2._mm256_cvtepu8_epi32(high),
            avx2._mm256_cvtepu8_epi32(sse2._mm_unpackhi_epi64(high, high)),
        ])
    }

    #[inline(always)]
    fn narrow(self, values: Lanes<f64>) -> Lanes<f32> {
        let wide: [__m256d; 8] = cast(values);
        cast([
            self.narrow_eight(wide[0], wide[1]),
            self.narrow_eight(wide[2], wide[3]),
            self.narrow_eight(wide[4], wide[5]),
            self.narrow_eight(wide[6], wide[7]),
        ])
    }
}

impl Masks for Avx2 {
    #[inline(always)]
    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.vectorize(work)
    }

    #[inline(always)]
    fn splat_u32(self, value: u32) -> Lanes<u32> {
        let register = self.0.avx._mm256_set1_epi32(value as i32);
        cast([register, register, register, register])
    }

    #[inline(always)]
    fn compare_less(self, left: Lanes<f32>, right: Lanes<f32>) -> Lanes<u32> {
        let (a, b, avx): ([__m256; 4], [__m256; 4], _) = (cast(left), cast(right), self.0.avx);
        cast([
            avx._mm256_cmp_ps::<_CMP_LT_OQ>(a[0], b[0]),
            avx._mm256_cmp_ps::<_CMP_LT_OQ>(a[1], b[1]),
            avx._mm256_cmp_ps::<_CMP_LT_OQ>(a[2], b[2]),
            avx._mm256_cmp_ps::<_CMP_LT_OQ>(a[3], b[3]),
        ])
    }

    #[inline(always)]
    fn compare_less_u8(self, left: Lanes<f32>, right: Lanes<f32>) -> (Lanes<u8>, Mask) {
        let ones = self.compare_less(left, right);
        (cast(self.pack_bytes(ones)), self.pack_mask(ones))
    }

    #[inline(always)]
    fn expand_mask(self, selected: Mask) -> Lanes<u32> {
        self.compare_equal(self.and_u32(self.splat_u32(selected), LANE_BITS), LANE_BITS)
    }

    #[inline(always)]
    fn less_f32(self, a: Lanes<f32>, b: Lanes<f32>) -> Mask {
        self.pack_mask(self.compare_less(a, b))
    }

    #[inline(always)]
    fn equal(self, a: Lanes<u32>, b: Lanes<u32>) -> Mask {
        self.pack_mask(self.compare_equal(a, b))
    }

    #[inline(always)]
    fn sum(self, values: Lanes<u32>) -> u32 {
        self.reduce(
            values,
            #[inline(always)]
            |a, b| self.0.avx2._mm256_add_epi32(a, b),
        )
    }

    #[inline(always)]
    fn reduce_min(self, values: Lanes<u32>, selected: Mask) -> u32 {
        // Unselected lanes become `u32::MAX`, so they cannot be the minimum.
        let masked = self.and_u32(values, self.expand_mask(selected));
        self.reduce(
            self.add_u32(masked, self.expand_mask(!selected)),
            #[inline(always)]
            |a, b| self.0.avx2._mm256_min_epu32(a, b),
        )
    }
}
