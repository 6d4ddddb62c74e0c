//! OCIL: rows move one at a time to the cluster that they are most similar to.
//!
//! The similarity has one term for each categorical attribute and one for all numeric attributes
//! together. A pass takes O(nkm) time.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::Encoded;
use super::prototypes::{
    ClusterTotals, MAX_ITERATIONS, Prototypes, default_usize, find_argmin, run_best_start,
    sample_distinct_rows, squared_distance,
};
use super::{Clusterer, Clustering, Input};
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Seed};
use crate::progress::check_cancellation;

/// The parameters of OCIL.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ocil {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The number of runs from different random rows; the run with the highest similarity is
    /// returned.
    #[serde(default = "default_usize::<1>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
}

impl Method for Ocil {
    const INFO: Info = Info {
        name: "ocil",
        summary: "Moves each row to its most similar cluster, with no weight to tune between types",
        source: "Cheung and Jia 2013",
        reconstruction: true,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for Ocil {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::for_clusters(input, self.k)?;
        let run_random_start =
            |random: &mut _| run_start(&data, &sample_distinct_rows(&data, self.k, random));
        let (labels, similarity) =
            run_best_start(self.starts, seed, run_random_start, |fit| -fit.1);
        Ok(Clustering::from_renumbered_labels(&labels).with_value("similarity", similarity))
    }
}

/// Runs one start from `seed_rows`. Returns the labels and the total similarity in the last pass.
fn run_start(data: &Encoded, seed_rows: &[usize]) -> (Vec<u32>, f64) {
    let mut state = ClusterState {
        data,
        attribute_weights: compute_attribute_weights(data),
        totals: ClusterTotals::empty(data, seed_rows.len()),
        means: Prototypes::from_rows(data, seed_rows).means,
    };
    let mut labels = vec![None; data.rows()];
    for (cluster, &row) in seed_rows.iter().enumerate() {
        state.assign_row(row, &mut labels[row], cluster);
    }
    let (mut similarities, mut total) = (vec![0.0; seed_rows.len()], 0.0);
    for _ in 0..MAX_ITERATIONS {
        let mut has_changed = false;
        total = 0.0;
        for (row, label) in labels.iter_mut().enumerate() {
            check_cancellation();
            state.compute_similarities(row, &mut similarities);
            let best = find_argmin(similarities.iter().map(|similarity| -similarity));
            total += similarities[best];
            let should_stay = |current: usize| {
                similarities[current] >= similarities[best] || state.totals.sizes[current] == 1.0
            };
            if !label.is_some_and(should_stay) {
                state.assign_row(row, label, best);
                has_changed = true;
            }
        }
        if !has_changed {
            break;
        }
    }
    (
        labels
            .into_iter()
            .flatten()
            .map(|label| label as u32)
            .collect(),
        total,
    )
}

/// Returns each categorical attribute's observed levels and its weight, which is proportional to
/// its entropy per level.
fn compute_attribute_weights(data: &Encoded) -> Vec<(Range<usize>, f64)> {
    let counts = data.count_levels();
    let compute_entropy = |levels: Range<usize>| {
        let counts = &counts[levels];
        let row_count = counts.iter().sum::<usize>() as f64;
        let frequencies = counts.iter().map(|&count| count as f64 / row_count);
        frequencies
            .map(|frequency| -frequency * libm::log(frequency))
            .sum::<f64>()
            / counts.len() as f64
    };
    let entropies: Vec<f64> = data.observed_levels().map(compute_entropy).collect();
    let total = entropies.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let attribute_weights = entropies
        .iter()
        .map(|entropy| entropy / total * entropies.len() as f64);
    data.observed_levels().zip(attribute_weights).collect()
}

struct ClusterState<'a> {
    data: &'a Encoded,
    attribute_weights: Vec<(Range<usize>, f64)>,
    totals: ClusterTotals,
    means: Matrix,
}

impl ClusterState<'_> {
    fn assign_row(&mut self, row: usize, label: &mut Option<usize>, cluster: usize) {
        let removal = label.replace(cluster).map(|old| (old, -1.0));
        for (cluster, weight) in removal.into_iter().chain([(cluster, 1.0)]) {
            self.totals.add(self.data, row, cluster, weight);
            for (mean, sum) in self
                .means
                .row_mut(cluster)
                .iter_mut()
                .zip(self.totals.sums.row(cluster))
            {
                *mean = sum / self.totals.sizes[cluster].max(1.0);
            }
        }
    }

    /// Writes the similarity of `row` to each cluster into `similarities`.
    fn compute_similarities(&self, row: usize, similarities: &mut [f64]) {
        for (distance, means) in similarities.iter_mut().zip(self.means.iter_rows()) {
            *distance = squared_distance(self.data.numbers.row(row), means).sqrt();
        }
        let total = similarities.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        for (cluster, similarity) in similarities.iter_mut().enumerate() {
            let (size, counts) = (self.totals.sizes[cluster], self.totals.counts.row(cluster));
            let mut sum = libm::exp(-*similarity / total);
            let attributes = self.attribute_weights.iter().zip(&self.data.attributes);
            for (((observed, weight), levels), &level) in attributes.zip(self.data.codes(row)) {
                if (level as usize) < observed.end {
                    let missing_count = if observed.end < levels.end {
                        counts[observed.end]
                    } else {
                        0.0
                    };
                    sum += weight * counts[level as usize] / (size - missing_count).max(1.0);
                }
            }
            *similarity = sum / (self.attribute_weights.len() + 1) as f64;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::cluster::Scaling;
    use crate::table::{Levels, Table, Values};

    #[test]
    fn equals_sequential_k_means_on_numeric_data() {
        let mut random = Seed(3).random("points");
        let points = Matrix::from_fn(60, 2, |_, _| random.random());
        let mut labels: Vec<Option<u32>> = (0..60).map(|row| (row < 4).then_some(row)).collect();
        for row in (0..60).cycle().take(60 * 15) {
            let distance = |cluster| {
                let members: Vec<usize> = (0..60)
                    .filter(|&other| labels[other] == Some(cluster))
                    .collect();
                let members = points.select_rows(&members);
                let mean =
                    [0, 1].map(|index| members.column(index).sum::<f64>() / members.rows() as f64);
                squared_distance(points.row(row), &mean)
            };
            labels[row] = Some(find_argmin((0..4).map(distance)) as u32);
        }
        let expected: Vec<u32> = labels.into_iter().flatten().collect();
        assert_eq!(
            run_start(&Encoded::from_numbers(points), &[0, 1, 2, 3]).0,
            expected
        );
    }

    #[test]
    fn missing_categories_do_not_affect_similarity() {
        let column = Values::Categorical(Levels::from_codes(&[0, 1, 0, Levels::MISSING]));
        let data = Encoded::new(&Table::from_unnamed_columns([column]), Scaling::MinMax).unwrap();
        // Three rows have similarity 1; the fourth has only the numeric term, 0.5.
        assert_eq!(run_start(&data, &[0, 1]), (vec![0, 1, 0, 0], 3.5));
    }
}
