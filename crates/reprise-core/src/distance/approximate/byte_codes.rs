//! Lower bounds on L1 distances, from 8-bit copies of a block of nearby points.
//!
//! The bounds only select the points whose exact distance a search computes.

use pulp::Arch;

use super::PointSet;

/// The number of points that are compared with a query together.
pub const GROUP_SIZE: usize = 16;
/// The number of dimensions in a word.
const WORD_SIZE: usize = 8;
/// The factor on a distance limit that covers single-precision rounding.
const ROUNDING_MARGIN: f32 = 1.001;
/// Adding 2²³ rounds to an integer, which is left in the low bits.
const ROUNDING_OFFSET: f32 = 8_388_608.0;

type Word = [u8; WORD_SIZE];

/// Points that are rounded to a grid of 256 steps over their bounding box.
#[derive(Clone, Debug)]
pub struct ByteCodes {
    /// The corners of the bounding box.
    lows: Vec<f32>,
    highs: Vec<f32>,
    /// The number of grid steps in one unit.
    scale: f32,
    /// By group of points and by word, the codes of each point.
    words: Vec<[Word; GROUP_SIZE]>,
}

/// A query on the grid of one [`ByteCodes`].
#[derive(Default)]
pub struct EncodedQuery {
    /// The codes of the nearest point of the bounding box.
    words: Vec<Word>,
    /// The distance to that point, which adds to the distance to every point in the box.
    box_distance: f32,
}

impl ByteCodes {
    /// Encodes `rows` of `points`; there is at least one.
    pub fn new(points: &PointSet, rows: &[usize]) -> Self {
        let (mut lows, mut highs) = (points.row(rows[0]).to_vec(), points.row(rows[0]).to_vec());
        for &row in rows {
            for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(points.row(row)) {
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
        let ranges = highs.iter().zip(&lows).map(|(high, low)| high - low);
        let word_count = points.dims.div_ceil(WORD_SIZE);
        let mut codes = Self {
            scale: (255.0 / ranges.fold(0.0, f32::max)).min(f32::MAX),
            lows,
            highs,
            words: vec![Default::default(); rows.len().div_ceil(GROUP_SIZE) * word_count],
        };
        let mut encoded = EncodedQuery::default();
        for (position, &row) in rows.iter().enumerate() {
            codes.encode_query(points.row(row), &mut encoded);
            let group = &mut codes.words[position / GROUP_SIZE * word_count..];
            for (words, &word) in group.iter_mut().zip(&encoded.words) {
                words[position % GROUP_SIZE] = word;
            }
        }
        codes
    }

    /// Overwrites `out` with the encoding of `query`.
    #[inline(always)]
    pub fn encode_query(&self, query: &[f32], out: &mut EncodedQuery) {
        out.words
            .resize(query.len().div_ceil(WORD_SIZE), [0; WORD_SIZE]);
        let bounds = self.lows.iter().zip(&self.highs);
        let codes = out.words.as_flattened_mut().iter_mut();
        let clamp = |value: f32, low: f32, high: f32| {
            let value = if value > low { value } else { low };
            if value < high { value } else { high }
        };
        for ((code, &value), (&low, &high)) in codes.zip(query).zip(bounds) {
            *code =
                ((clamp(value, low, high) - low) * self.scale + ROUNDING_OFFSET).to_bits() as u8;
        }
        // Omitting the last, incomplete word can only lower the bound.
        let [values, lows, highs] =
            [query, &self.lows, &self.highs].map(|x| x.as_chunks::<WORD_SIZE>().0);
        let mut sums = [0.0; WORD_SIZE];
        for ((values, lows), highs) in values.iter().zip(lows).zip(highs) {
            for lane in 0..WORD_SIZE {
                sums[lane] += (values[lane] - clamp(values[lane], lows[lane], highs[lane])).abs();
            }
        }
        out.box_distance = sums.iter().sum();
    }

    /// Returns a mask of the points of `group` that includes all within `max_distance` of `query`.
    #[inline(always)]
    pub fn find_candidates(
        &self,
        arch: Arch,
        query: &EncodedQuery,
        group: usize,
        max_distance: f32,
    ) -> u32 {
        let remaining_distance = ROUNDING_MARGIN * max_distance - query.box_distance;
        if remaining_distance < 0.0 {
            return 0;
        }
        // Rounding moves each of two points by up to half a step in each dimension.
        let max_sum = remaining_distance * self.scale + ROUNDING_MARGIN * self.lows.len() as f32;
        let words = &self.words[group * query.words.len()..][..query.words.len()];
        compare_sums(arch, &query.words, words, max_sum as i64)
    }
}

/// Returns the mask of the points of `words` whose absolute differences from `query` add up to at
/// most `max_sum`.
#[inline(always)]
fn compare_sums(arch: Arch, query: &[Word], words: &[[Word; GROUP_SIZE]], max_sum: i64) -> u32 {
    match arch {
        #[cfg(target_arch = "x86_64")]
        Arch::V3(simd) => compare_sums_with_avx2(simd, query, words, max_sum),
        #[cfg(target_arch = "x86_64")]
        Arch::V4(simd) => compare_sums_with_avx2(*simd, query, words, max_sum),
        _ => {
            let mut sums = [0; GROUP_SIZE];
            for (query, words) in query.iter().zip(words) {
                for (sum, word) in sums.iter_mut().zip(words) {
                    let differences = query.iter().zip(word).map(|(x, &y)| x.abs_diff(y));
                    *sum += i64::from(differences.map(u32::from).sum::<u32>());
                }
            }
            (sums.iter().rev()).fold(0, |mask, &sum| mask << 1 | u32::from(sum <= max_sum))
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn compare_sums_with_avx2(
    pulp::x86::V3 { avx, avx2, .. }: pulp::x86::V3,
    query: &[Word],
    words: &[[Word; GROUP_SIZE]],
    max_sum: i64,
) -> u32 {
    let mut sums = [avx._mm256_setzero_si256(); 4];
    for (&query, &words) in query.iter().zip(words) {
        let query = avx._mm256_set1_epi64x(i64::from_ne_bytes(query));
        let registers: [std::arch::x86_64::__m256i; 4] = pulp::cast(words);
        for (sum, register) in sums.iter_mut().zip(registers) {
            *sum = avx2._mm256_add_epi64(*sum, avx2._mm256_sad_epu8(query, register));
        }
    }
    let mut mask = 0;
    for &sum in sums.iter().rev() {
        let is_greater = avx2._mm256_cmpgt_epi64(sum, avx._mm256_set1_epi64x(max_sum));
        mask = mask << 4 | (avx._mm256_movemask_pd(pulp::cast(is_greater)) as u32 ^ 0b1111);
    }
    mask
}
