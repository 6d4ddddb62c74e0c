//! SBAC: average linkage on Goodall's similarity, which weights a match on a rare value more
//! heavily.
//!
//! It takes about O(u²) time for a numeric attribute of u distinct values, then O(n²m) time and
//! O(n²) memory.

mod goodall;
mod intervals;

use pulp::Arch;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::{RankedColumn, get_attribute_table};
use super::linkage::{AverageLinkage, TriangularMatrix, agglomerate};
use super::{Clusterer, Clustering, Input, require_distinct_rows};
use crate::method::{Info, Method, MethodError, Seed};
use crate::progress::Step;
use crate::simd::run_vectorised;
use crate::table::{Levels, Table};

/// The number of pairs whose tail probabilities are computed together.
const LANES: usize = 32;

/// The parameters of SBAC.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sbac {
    /// The number of clusters at which the dendrogram is cut.
    #[schemars(range(min = 1))]
    pub k: usize,
}

impl Method for Sbac {
    const INFO: Info = Info {
        name: "sbac",
        summary: "Average linkage on Goodall's similarity, which favours rare shared values",
        source: "Li and Biswas 2002",
        reconstruction: true,
    };
}

impl Clusterer for Sbac {
    fn cluster(&self, input: &Input, _: Seed) -> Result<Clustering, MethodError> {
        let table = get_attribute_table(input)?;
        require_distinct_rows(input, self.k)?;
        let mut linkage =
            AverageLinkage::new(compute_dissimilarities(table)?, vec![1.0; table.rows()]);
        Ok(Clustering::from_labels(agglomerate(
            &mut linkage,
            table.rows(),
            self.k,
        )))
    }
}

/// Computes, for each pair of rows, the probability that a random pair is at least as similar on
/// the attributes that both rows have.
fn compute_dissimilarities(table: &Table) -> Result<TriangularMatrix<f64>, MethodError> {
    let mut sums = TriangularMatrix::filled(table.rows(), 0.0, "the dissimilarity matrix")?;
    let mut rows = sums.rows_mut();
    let (mut complete_count, mut incomplete_columns) = (0, Vec::new());
    let (step, mut buffer) = (
        Step::new("Goodall scores", table.columns().len()),
        Vec::new(),
    );
    for column in table.columns() {
        let column = RankedColumn::from_values(&column.values);
        if column.counts.len() > 1 {
            goodall::add_scores(&column, &mut rows, &mut buffer)?;
            if column.codes.contains(&Levels::MISSING) {
                incomplete_columns.push(column.codes);
            } else {
                complete_count += 1;
            }
        }
        step.advance(1);
    }
    drop((step, buffer));
    let (step, arch) = (Step::new("dissimilarities", rows.len()), Arch::new());
    rows.into_par_iter().enumerate().for_each(|(row, sums)| {
        let mut shared_counts = vec![complete_count; row];
        run_vectorised(
            arch,
            #[inline(always)]
            || {
                for codes in &incomplete_columns {
                    if codes[row] != Levels::MISSING {
                        for (count, &code) in shared_counts.iter_mut().zip(codes) {
                            *count += u32::from(code != Levels::MISSING);
                        }
                    }
                }
                for (sums, counts) in sums.chunks_mut(LANES).zip(shared_counts.chunks(LANES)) {
                    apply_chi_square_tail(sums, counts);
                }
            },
        );
        step.advance(1);
    });
    Ok(sums)
}

/// Replaces each of up to [`LANES`] `scores` with P(χ² > score), with twice its entry in
/// `attribute_counts` degrees of freedom. The result is 1 if both are 0.
#[inline(always)]
fn apply_chi_square_tail(scores: &mut [f64], attribute_counts: &[u32]) {
    const RESCALE_THRESHOLD: f64 = 1e200;
    let (mut halves, mut counts) = ([0.0; LANES], [0.0; LANES]);
    for lane in 0..scores.len() {
        (halves[lane], counts[lane]) = (scores[lane] / 2.0, attribute_counts[lane].into());
    }
    let (mut terms, mut sums, mut exponents) =
        ([1.0_f64; LANES], [1.0; LANES], halves.map(|half| -half));
    // A sum is below exp(half).
    let can_overflow = halves.iter().any(|&half| half > 400.0);
    for order in (1..attribute_counts.iter().copied().max().unwrap_or(0)).map(f64::from) {
        let inverse_order = order.recip();
        for lane in 0..LANES {
            let is_included = u64::from(order < counts[lane]).wrapping_neg();
            terms[lane] = f64::from_bits(
                (terms[lane] * (halves[lane] * inverse_order)).to_bits() & is_included,
            );
            sums[lane] += terms[lane];
        }
        // With many attributes the series would overflow and the exponential underflow, so both are
        // rescaled.
        if can_overflow {
            for lane in 0..LANES {
                if sums[lane] > RESCALE_THRESHOLD {
                    terms[lane] /= RESCALE_THRESHOLD;
                    sums[lane] /= RESCALE_THRESHOLD;
                    exponents[lane] += libm::log(RESCALE_THRESHOLD);
                }
            }
        }
    }
    for (lane, score) in scores.iter_mut().enumerate() {
        let root = libm::exp(exponents[lane] / 2.0);
        *score = sums[lane] * root * root;
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    #[test]
    fn tail_probability_matches_statrs() {
        let (scores, attribute_counts) = ([0.5, 30.0, 3.0, 4100.0, 1700.0], [1, 13, 13, 2000, 784]);
        let mut actual = scores;
        super::apply_chi_square_tail(&mut actual, &attribute_counts);
        for ((score, attribute_count), actual) in
            scores.into_iter().zip(attribute_counts).zip(actual)
        {
            let distribution = ChiSquared::new(f64::from(2 * attribute_count)).unwrap();
            assert!((actual / distribution.sf(score) - 1.0).abs() < 1e-9);
        }
    }
}
