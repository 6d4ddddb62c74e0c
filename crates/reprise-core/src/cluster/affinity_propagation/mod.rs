//! Affinity propagation: rows exchange messages until a stable set of exemplars emerges.
//!
//! The similarity of two rows is their negative squared distance. Equal rows are one weighted
//! point. Memory, and the time of an iteration, are O(n²).

mod messages;

use rand::RngExt;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::distinct::group_duplicate_rows;
use super::prototypes::find_argmin;
use super::{Clusterer, Clustering, Input};
use crate::distance::Distance;
use crate::method::{Info, Method, MethodError, Seed, memory};
use crate::progress::Step;
use messages::Messages;

/// Each preference is perturbed by up to this fraction, because messages oscillate between equally
/// good exemplars.
const PREFERENCE_JITTER: f64 = 1e-5;
/// The maximum magnitude of a preference in the unit of [`Similarities`], so that no sum overflows.
const MAX_PREFERENCE: f64 = 1e20;

/// The parameters of affinity propagation.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AffinityPropagation {
    /// The similarity of a row to itself, as a negative squared distance. Lower values give fewer
    /// clusters. Default: the median similarity of the distinct rows.
    #[schemars(range(max = 0))]
    pub preference: Option<f64>,
    /// The weight of a message's previous value in each update. Higher values prevent oscillation.
    #[schemars(range(min = 0.5, max = 0.999))]
    pub damping: f64,
    /// The maximum number of iterations.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub max_iterations: usize,
    /// Iteration stops when the exemplars are the same in this many consecutive iterations.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub convergence_iterations: usize,
}

impl Default for AffinityPropagation {
    fn default() -> Self {
        Self {
            preference: None,
            damping: 0.9,
            max_iterations: 1000,
            convergence_iterations: 100,
        }
    }
}

impl Method for AffinityPropagation {
    const INFO: Info = Info {
        name: "affinity-propagation",
        summary: "Selects exemplar rows, and so k, by passing messages between all pairs",
        source: "Frey and Dueck 2007",
        reconstruction: false,
    };
}

impl Clusterer for AffinityPropagation {
    fn cluster(&self, input: &Input, _seed: Seed) -> Result<Clustering, MethodError> {
        let duplicates = group_duplicate_rows(input);
        let count = duplicates.first_rows.len();
        if count == 1 {
            let mut clustering = Clustering::from_labels(duplicates.groups);
            clustering.centres = vec![0];
            return Ok(clustering);
        }
        memory::require::<[f32; 3]>(count, count, "the similarity and message matrices")?;
        let mut similarities = Similarities::new(&*input.distance()?, &duplicates.first_rows);
        let preference = (self.preference).unwrap_or_else(|| similarities.compute_median());
        similarities.apply_weights(&duplicates.groups, preference);

        let (exemplars, iteration_count, has_converged) = self.find_exemplars(&similarities);
        let exemplars = similarities.refine_exemplars(&exemplars);
        let labels = similarities.assign_points(&exemplars);
        let groups = duplicates.groups.iter();
        let mut clustering = Clustering::from_labels(groups.map(|&group| labels[group as usize]));
        let get_row = |&point: &usize| duplicates.first_rows[point];
        clustering.centres = exemplars.iter().map(get_row).collect();
        if !has_converged {
            clustering.details.notes.push(format!(
                "the exemplars did not converge in {iteration_count} iterations; \
                 raise `damping` or `max_iterations`"
            ));
        }
        Ok(clustering
            .with_value("preference", preference)
            .with_value("iterations", iteration_count as f64))
    }
}

impl AffinityPropagation {
    /// Returns at least one exemplar, the number of iterations, and whether they converged.
    fn find_exemplars(&self, similarities: &Similarities) -> (Vec<usize>, usize, bool) {
        let mut messages = Messages::new(similarities, self.damping as f32);
        let (mut exemplars, mut evidence, mut stable_count) = (Vec::new(), Vec::new(), 0);
        let step = Step::new("message passing", None);
        for iteration in 1..=self.max_iterations {
            evidence = messages.run_iteration();
            step.advance(1);
            let current = (0..evidence.len()).filter(|&point| evidence[point] > 0.0);
            let previous = std::mem::replace(&mut exemplars, current.collect());
            stable_count = 1 + if previous == exemplars {
                stable_count
            } else {
                0
            };
            if stable_count >= self.convergence_iterations && !exemplars.is_empty() {
                return (exemplars, iteration, true);
            }
        }
        if exemplars.is_empty() {
            exemplars.push(find_argmin(evidence.iter().map(|&value| (-value).into())));
        }
        (exemplars, self.max_iterations, false)
    }
}

/// The row-major matrix of each point's similarity to each candidate exemplar.
struct Similarities {
    count: usize,
    values: Vec<f32>,
    /// The squared distance that a value of −1 represents.
    unit: f64,
}

impl Similarities {
    /// Computes the similarities among `rows`, in a unit that keeps them within single precision.
    fn new(distance: &dyn Distance, rows: &[usize]) -> Self {
        let create_buffer = || vec![0.0; distance.rows()];
        let mut first_distances = create_buffer();
        distance.fill(0, 0..distance.rows(), &mut first_distances);
        let max_distance = first_distances.into_iter().fold(0.0, f32::max);
        let scale = if max_distance > 0.0 {
            max_distance
        } else {
            1.0
        };
        let mut values = vec![0.0; rows.len() * rows.len()];
        let step = Step::new("similarities", rows.len());
        let matrix_rows = values.par_chunks_mut(rows.len()).zip(rows);
        matrix_rows.for_each_init(create_buffer, |distances, (values, &row)| {
            distance.fill(row, 0..distance.rows(), distances);
            for (value, &other) in values.iter_mut().zip(rows) {
                let ratio = distances[other] / scale;
                *value = -(ratio * ratio).min(MAX_PREFERENCE as f32);
            }
            step.advance(1);
        });
        Self {
            count: rows.len(),
            values,
            unit: f64::from(scale) * f64::from(scale),
        }
    }

    /// Computes the median of all entries, the zero diagonal included, as scikit-learn does.
    fn compute_median(&self) -> f64 {
        // Each entry below the diagonal stands for two entries of the symmetric matrix.
        let lower_triangle = (0..self.count).flat_map(|point| &self.get_row(point)[..point]);
        let mut magnitudes: Vec<u32> = lower_triangle.map(|value| value.abs().to_bits()).collect();
        let select_magnitude = |rank: usize| match rank.checked_sub(self.count) {
            Some(rank) => f32::from_bits(*magnitudes.select_nth_unstable(rank / 2).1).into(),
            None => 0.0,
        };
        let length = self.values.len();
        let [low, high]: [f64; 2] = [(length - 1) / 2, length / 2].map(select_magnitude);
        -(low + high) / 2.0 * self.unit
    }

    /// Multiplies each point's similarities by its number of rows in `groups`, and sets the
    /// diagonal to `preference`.
    fn apply_weights(&mut self, groups: &[u32], preference: f64) {
        let mut weights = vec![0_u32; self.count];
        (groups.iter()).for_each(|&group| weights[group as usize] += 1);
        let preference = (preference / self.unit).max(-MAX_PREFERENCE);
        let mut random = Seed(0).random("preferences");
        for (point, values) in self.values.chunks_mut(self.count).enumerate() {
            let weight = weights[point] as f32;
            values.iter_mut().for_each(|value| *value *= weight);
            let jitter = PREFERENCE_JITTER * random.random::<f64>();
            values[point] = (preference * (1.0 + jitter)) as f32;
        }
    }

    fn get_row(&self, point: usize) -> &[f32] {
        &self.values[point * self.count..][..self.count]
    }

    /// Returns, for each point, the index of its most similar entry in the sorted `exemplars`.
    fn assign_points(&self, exemplars: &[usize]) -> Vec<u32> {
        let assign_point = |point: usize| {
            let row = self.get_row(point);
            let costs = exemplars.iter().map(|&other| f64::from(-row[other]));
            let own_index = exemplars.binary_search(&point);
            own_index.unwrap_or_else(|_| find_argmin(costs)) as u32
        };
        (0..self.count).map(assign_point).collect()
    }

    /// Replaces each exemplar with the member of its cluster that has the maximum total similarity.
    fn refine_exemplars(&self, exemplars: &[usize]) -> Vec<usize> {
        let mut clusters = vec![Vec::new(); exemplars.len()];
        for (point, label) in self.assign_points(exemplars).into_iter().enumerate() {
            clusters[label as usize].push(point);
        }
        let find_medoid = |members: &Vec<usize>| {
            let mut costs = vec![0.0; members.len()];
            for row in members.iter().map(|&point| self.get_row(point)) {
                for (cost, &candidate) in costs.iter_mut().zip(members) {
                    *cost -= f64::from(row[candidate]);
                }
            }
            members[find_argmin(costs)]
        };
        let mut medoids: Vec<usize> = clusters.iter().map(find_medoid).collect();
        medoids.sort_unstable();
        medoids
    }
}
