//! Goodall's similarity of two rows in one attribute, as a χ² score.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use pulp::Arch;
use rayon::prelude::*;

use super::intervals::{ROUNDING_BIAS, get_row_offset, rank_intervals};
use crate::cluster::encode::RankedColumn;
use crate::linalg::add_scaled;
use crate::method::MethodError;
use crate::progress::check_cancellation;
use crate::simd::run_vectorised;
use crate::table::Levels;

/// The number of consecutive values whose ranks are read from the triangle together.
const BLOCK_SIZE: usize = 32;
/// The number of the triangle's rows that are transposed together.
const TILE_HEIGHT: usize = 128;

/// Adds the score of each row `a` with each preceding row `b` to `sums[a][b]`. A missing value adds
/// 0. `buffer` is scratch memory that calls can share.
pub(super) fn add_scores(
    column: &RankedColumn,
    sums: &mut [&mut [f64]],
    buffer: &mut Vec<u32>,
) -> Result<(), MethodError> {
    let RankedColumn {
        codes,
        counts,
        numbers,
    } = column;
    // Each group holds the rows with one value.
    let mut groups = Vec::from_iter(counts.iter().map(|&count| Vec::with_capacity(count)));
    for (sums, &code) in sums.iter_mut().zip(codes) {
        if code != Levels::MISSING {
            groups[code as usize].push(&mut **sums);
        }
    }
    let value_count = counts.len();
    // A missing value indexes an additional score of 0.
    let indices = Vec::from_iter(codes.iter().map(|&code| code.min(value_count as u32)));
    let add_to_group = |group: &mut Vec<&mut [f64]>, scores: &[f64]| {
        group
            .par_iter_mut()
            .with_min_len(BLOCK_SIZE)
            .for_each(|sums| {
                check_cancellation();
                for (sum, &index) in sums.iter_mut().zip(&indices) {
                    *sum += scores[index as usize];
                }
            });
    };
    let Some(numbers) = numbers else {
        let (matches, mismatch) = compute_lancaster_scores(counts);
        groups
            .par_iter_mut()
            .enumerate()
            .for_each(|(level, group)| {
                let mut scores = vec![mismatch; value_count + 1];
                (scores[level], scores[value_count]) = (matches[level], 0.0);
                add_to_group(group, &scores);
            });
        return Ok(());
    };
    // Fisher's score is −2 ln D, where D is the fraction of pairs that are at least as similar.
    rank_intervals(numbers, counts, buffer)?;
    let total_pairs = (count_pairs(counts.iter().sum()) / 2) as u32;
    let create_buffers = || {
        (
            vec![vec![total_pairs; value_count + 1]; BLOCK_SIZE],
            Vec::new(),
        )
    };
    let blocks = groups.par_chunks_mut(BLOCK_SIZE).enumerate();
    blocks.for_each_init(create_buffers, |(block, scores), (index, groups)| {
        let first = index * BLOCK_SIZE;
        // The rows of a tile are copied before it is transposed, so that their cache misses overlap.
        let mut tile = [[0; BLOCK_SIZE]; TILE_HEIGHT];
        for start in (first..value_count).step_by(TILE_HEIGHT) {
            for (high, lows) in (start..value_count).zip(&mut tile) {
                let source = &buffer[get_row_offset(high)..][first..=high];
                match source.first_chunk() {
                    Some(source) => *lows = *source,
                    None => lows[..source.len()].copy_from_slice(source),
                }
            }
            for (offset, ranks) in (0..BLOCK_SIZE).zip(&mut *block) {
                (ranks[start..value_count].iter_mut().zip(&tile))
                    .for_each(|(rank, lows)| *rank = lows[offset]);
            }
        }
        for (value, (ranks, group)) in (first..).zip(block.iter_mut().zip(groups)) {
            ranks[..value].copy_from_slice(&buffer[get_row_offset(value)..][..value]);
            // Ranks are converted before or after they are gathered, whichever converts fewer.
            if group.iter().map(|sums| sums.len()).sum::<usize>() > value_count {
                convert_ranks(ranks, total_pairs, scores);
                add_to_group(group, scores);
                continue;
            }
            check_cancellation();
            for sums in group {
                let row_ranks = indices[..sums.len()]
                    .iter()
                    .map(|&index| ranks[index as usize]);
                convert_ranks(&Vec::from_iter(row_ranks), total_pairs, scores);
                add_scaled(sums, 1.0, scores);
            }
        }
    });
    Ok(())
}

/// Overwrites `scores` with Fisher's score of each of `ranks`.
fn convert_ranks(ranks: &[u32], total_pairs: u32, scores: &mut Vec<f64>) {
    scores.resize(ranks.len(), 0.0);
    run_vectorised(
        Arch::new(),
        #[inline(always)]
        || {
            let total_pairs = f64::from(total_pairs);
            for (score, &rank) in scores.iter_mut().zip(ranks) {
                *score = -2.0 * compute_logarithm(f64::from(rank) / total_pairs);
            }
        },
    );
}

/// Computes ln `x` for a positive normal `x`. Unlike `libm::log` it has no branch, so a loop over it
/// vectorises.
#[inline(always)]
fn compute_logarithm(x: f64) -> f64 {
    // x = m·2ᵉ with m in [√½, √2), and ln m = 2·artanh((m − 1)/(m + 1)).
    let biased_exponent = (x.to_bits() + 1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let mantissa = f64::from_bits(x.to_bits() + 1.0_f64.to_bits() - (biased_exponent << 52));
    let exponent =
        f64::from_bits(ROUNDING_BIAS.to_bits() | biased_exponent) - (ROUNDING_BIAS + 1023.0);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let (mut even_terms, mut odd_terms) = (2.0 / 17.0, 2.0 / 19.0);
    for order in [13.0, 9.0, 5.0, 1.0] {
        even_terms = even_terms * (square * square) + 2.0 / order;
        odd_terms = odd_terms * (square * square) + 2.0 / (order + 2.0);
    }
    exponent * LN_2 + ratio * (even_terms + square * odd_terms)
}

/// Counts the ordered pairs among `row_count` rows.
fn count_pairs(row_count: usize) -> usize {
    row_count * (row_count - 1)
}

/// Computes Lancaster's mean of −2 ln D over each step of the discrete distribution of D. A match
/// on a rarer level is more similar, and all mismatches are least similar. Returns the score of a match
/// on each level, and that of a mismatch.
fn compute_lancaster_scores(counts: &[usize]) -> (Vec<f64>, f64) {
    let total_pairs = count_pairs(counts.iter().sum()) as f64;
    let compute_score = |from: usize, to: usize| {
        let [from, to] = [from, to].map(|pairs| pairs as f64 / total_pairs);
        let entropy_term = |probability: f64| {
            if probability > 0.0 {
                probability * libm::log(probability)
            } else {
                0.0
            }
        };
        2.0 * (1.0 - (entropy_term(to) - entropy_term(from)) / (to - from))
    };
    let mut levels: Vec<usize> = (0..counts.len())
        .filter(|&level| counts[level] > 1)
        .collect();
    levels.sort_by_key(|&level| counts[level]);
    let (mut matches, mut rarer_pairs) = (vec![0.0; counts.len()], 0);
    for tied in levels.chunk_by(|&a, &b| counts[a] == counts[b]) {
        let pairs_including_ties = rarer_pairs + tied.len() * count_pairs(counts[tied[0]]);
        tied.iter()
            .for_each(|&level| matches[level] = compute_score(rarer_pairs, pairs_including_ties));
        rarer_pairs = pairs_including_ties;
    }
    (matches, compute_score(rarer_pairs, total_pairs as usize))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::method::Seed;
    use crate::table::Values;

    /// Returns the scores of the row pairs (1, 0), (2, 0), (2, 1), (3, 0), ….
    fn compute_pair_scores(values: Values) -> Vec<f64> {
        let mut sums = Vec::from_iter((0..values.rows()).map(|row| vec![0.0; row]));
        let mut rows = Vec::from_iter(sums.iter_mut().map(Vec::as_mut_slice));
        add_scores(
            &RankedColumn::from_values(&values),
            &mut rows,
            &mut Vec::new(),
        )
        .unwrap();
        sums.concat()
    }

    #[test]
    fn a_match_on_the_rarer_level_scores_highest() {
        let scores = compute_pair_scores(Values::Categorical(Levels::from_codes(&[0, 0, 1, 1, 1])));
        for (pair, expected) in [(0, 6.6052), (9, 2.9084), (1, 0.7783)] {
            assert!((scores[pair] - expected).abs() < 1e-4, "{scores:?}");
        }
    }

    #[test]
    fn the_logarithm_is_accurate_to_rounding() {
        for x in (0..3000).map(|step| 0.99_f64.powi(step)) {
            assert!(
                (compute_logarithm(x) - libm::log(x)).abs() <= -1e-15 * libm::log(x),
                "{x}"
            );
        }
    }

    #[test]
    fn categorical_scores_average_two() {
        let codes = [0, 0, 1, 1, 2, 3, 3, 3, 4, 5, 5, 5, 5, 5];
        let scores = compute_pair_scores(Values::Categorical(Levels::from_codes(&codes)));
        assert!((scores.iter().sum::<f64>() / scores.len() as f64 - 2.0).abs() < 1e-12);
    }

    #[test]
    fn numeric_scores_match_brute_force_pair_counts() {
        let mut random = Seed(0).random("values");
        // Few values with many ties, several bands with and without ties, and a distant outlier.
        for (row_count, limit, outlier) in [
            (10, 6, 1),
            (180, 150, 0),
            (130, 1 << 30, 0),
            (130, 400, 1 << 44),
        ] {
            let mut tenths: Vec<i64> = (1..row_count)
                .map(|_| random.random_range(-limit..limit))
                .collect();
            tenths.push(outlier);
            let mut sorted = tenths.clone();
            sorted.sort_unstable();
            let get_similarity_key = |(a, b): (i64, i64)| {
                let start = sorted.partition_point(|&x| x < a.min(b));
                (
                    (a - b).abs(),
                    sorted.partition_point(|&x| x <= a.max(b)) - start,
                )
            };
            let pairs = (0..row_count).flat_map(|a| (0..a).map(move |b| (a, b)));
            let keys =
                Vec::from_iter(pairs.map(|(a, b)| get_similarity_key((tenths[a], tenths[b]))));
            let mut sorted_keys = keys.clone();
            sorted_keys.sort_unstable();
            let mut numbers = Vec::from_iter(tenths.iter().map(|&x| x as f64 / 10.0));
            numbers.push(f64::NAN);
            let scores = compute_pair_scores(Values::Numeric(numbers));
            for (key, score) in keys.iter().zip(&scores) {
                let probability =
                    sorted_keys.partition_point(|other| other <= key) as f64 / keys.len() as f64;
                assert!(
                    (score + 2.0 * probability.ln()).abs() < 1e-12,
                    "limit {limit}"
                );
            }
            assert_eq!(scores[keys.len()..], vec![0.0; row_count]);
        }
    }
}
