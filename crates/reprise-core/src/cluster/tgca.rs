//! TGCA: a two-stage genetic search, first for the number of clusters and then for their centres.
//!
//! Fitness is the Calinski–Harabasz index. It takes O(generations · population · nkm) time.

use std::collections::BTreeMap;

use rand::RngExt;
use rand_distr::StandardNormal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::distinct::count_distinct_rows;
use super::encode::Encoded;
use super::prototypes::{
    CategoricalModel, Evolution, Individual, Prototypes, compute_calinski_harabasz, default_usize,
    find_argmin, sample_weighted_index,
};
use super::{Clusterer, Clustering, Input};
use crate::method::{Info, Method, MethodError, Random, Seed, memory};

const CROSSOVER_PROBABILITY: f64 = 0.8;
/// The fraction of the population that must have the same k for the second stage to begin.
const CONSENSUS_THRESHOLD: f64 = 0.8;
/// The second stage's mutation probability per centre, and its standard deviation relative to the
/// range.
const MUTATION_PROBABILITY: f64 = 0.1;
const MUTATION_DEVIATION: f64 = 0.05;
/// The upper limit of the default `max_k`, which keeps the time linear in the row count.
const DEFAULT_MAX_K_LIMIT: usize = 50;

/// The parameters of TGCA.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tgca {
    /// The maximum number of clusters. Default: the square root of the row count, up to 50.
    #[serde(default)]
    #[schemars(range(min = 2))]
    pub max_k: Option<usize>,
    /// The number of individuals (sets of centres) per generation.
    #[serde(default = "default_usize::<40>")]
    #[schemars(range(min = 2, max = 10_000))]
    pub population: usize,
    /// The number of generations.
    #[serde(default = "default_usize::<50>")]
    #[schemars(range(min = 0, max = 100_000))]
    pub generations: usize,
}

impl Method for Tgca {
    const INFO: Info = Info {
        name: "tgca",
        summary: "Genetic search for the number of clusters and their centres, by the Calinski–Harabasz index",
        source: "He and Tan 2012",
        reconstruction: true,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for Tgca {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::from_input(input)?;
        let row_count = data.rows();
        let requested_max_k = self
            .max_k
            .unwrap_or(row_count.isqrt().clamp(2, DEFAULT_MAX_K_LIMIT));
        let max_k = count_distinct_rows(input, requested_max_k);
        if max_k < 2 {
            return Ok(Clustering::from_labels(vec![0; row_count]));
        }
        memory::require::<[f64; 2]>(self.population * max_k, data.width(), "the population")?;
        let scatter = compute_total_scatter(&data);
        let compute_fitness = |within, k| compute_calinski_harabasz(scatter, within, row_count, k);
        let mut operators = GeneticOperators {
            ranges: data.compute_ranges(),
            data: &data,
            max_k,
            random: seed.random("tgca"),
        };
        let evolution = Evolution {
            data: &data,
            categories: CategoricalModel::Frequencies,
            generations: self.generations,
            fitness: &compute_fitness,
        };
        let initial_population = operators.create_initial_population(self.population);
        let (best, history) = evolution.run(initial_population, |population| {
            operators.create_child(population)
        });
        let clustering = Clustering::from_renumbered_labels(&best.labels);
        let fitness = compute_fitness(best.cost, clustering.count_clusters());
        Ok(clustering
            .with_value("fitness", fitness)
            .with_curve("fitness", "generation", history))
    }
}

/// Computes the total squared distance of the rows from their mean, in one-hot space.
fn compute_total_scatter(data: &Encoded) -> f64 {
    let row_count = data.rows() as f64;
    let compute_level_scatter =
        |&count: &usize| count as f64 * (1.0 - count as f64 / row_count) / 2.0;
    row_count * data.compute_variances().iter().sum::<f64>()
        + data
            .count_levels()
            .iter()
            .map(compute_level_scatter)
            .sum::<f64>()
}

struct GeneticOperators<'a> {
    data: &'a Encoded,
    ranges: Vec<f64>,
    /// The maximum number of centres of an individual.
    max_k: usize,
    random: Random,
}

impl GeneticOperators<'_> {
    /// Creates `count` individuals. Each splits one attribute's range into a random number k of
    /// segments and samples a row from each.
    fn create_initial_population(&mut self, count: usize) -> Vec<Prototypes> {
        let data = self.data;
        // The attribute with the largest variance is split, because min-max scaling equalises the
        // ranges.
        let split_attribute =
            find_argmin(data.compute_variances().iter().map(|variance| -variance));
        let get_position = |row: usize| {
            self.ranges
                .get(split_attribute)
                .map_or(0.0, |range| data.numbers[(row, split_attribute)] / range)
        };
        let mut order: Vec<usize> = (0..data.rows()).collect();
        order.sort_by(|&a, &b| get_position(a).total_cmp(&get_position(b)));
        let create_individual = |_| {
            let k = self.random.random_range(2..=self.max_k);
            let count_rows_below = |segment| {
                order.partition_point(|&row| {
                    ((get_position(row) * k as f64) as usize).min(k - 1) < segment
                })
            };
            let sample_row = |segment| {
                let rows = &order[count_rows_below(segment)..count_rows_below(segment + 1)];
                let rows = if rows.is_empty() { &order } else { rows };
                rows[self.random.random_range(0..rows.len())]
            };
            Prototypes::from_rows(data, &(0..k).map(sample_row).collect::<Vec<_>>())
        };
        (0..count).map(create_individual).collect()
    }

    fn create_child(&mut self, population: &[Individual]) -> Prototypes {
        let mut counts_by_k = BTreeMap::new();
        for individual in population {
            *counts_by_k
                .entry(individual.prototypes.count())
                .or_insert(0) += 1;
        }
        let agreement =
            counts_by_k.into_values().fold(0, usize::max) as f64 / population.len() as f64;
        let is_first_stage = agreement < CONSENSUS_THRESHOLD;
        let compute_weight = |(rank, individual): (usize, &Individual)| {
            if is_first_stage {
                (population.len() - rank) as f64
            } else {
                individual.fitness
            }
        };
        let mut weights: Vec<f64> = population.iter().enumerate().map(compute_weight).collect();
        let mut child = population[sample_weighted_index(&weights, &mut self.random)]
            .prototypes
            .clone();
        if self.random.random_bool(CROSSOVER_PROBABILITY) {
            let k = child.count();
            for (weight, individual) in weights.iter_mut().zip(population) {
                *weight *= f64::from(individual.prototypes.count() == k);
            }
            let mate = &population[sample_weighted_index(&weights, &mut self.random)].prototypes;
            if mate.count() == k {
                let crossover_point = self.random.random_range(1..k);
                let genes: Vec<usize> = (0..crossover_point)
                    .chain(k + crossover_point..2 * k)
                    .collect();
                child = child.concatenate(mate).select(&genes);
            }
        }
        if !is_first_stage {
            self.mutate_centres(&mut child);
        } else if self.random.random_bool(1.0 - agreement) {
            child = self.mutate_centre_count(child);
        }
        child
    }

    fn mutate_centre_count(&mut self, child: Prototypes) -> Prototypes {
        let (k, should_add) = (child.count(), self.random.random_bool(0.5));
        if should_add && k < self.max_k {
            let row = self.random.random_range(0..self.data.rows());
            child.concatenate(&Prototypes::from_rows(self.data, &[row]))
        } else if !should_add && k > 2 {
            let dropped = self.random.random_range(0..k);
            child.select(
                &(0..k)
                    .filter(|&centre| centre != dropped)
                    .collect::<Vec<_>>(),
            )
        } else {
            child
        }
    }

    fn mutate_centres(&mut self, child: &mut Prototypes) {
        for centre in 0..child.count() {
            if self.random.random_bool(MUTATION_PROBABILITY) {
                let means = child.means.row_mut(centre).iter_mut().zip(&self.ranges);
                let frequencies = child
                    .frequencies
                    .row_mut(centre)
                    .iter_mut()
                    .zip(std::iter::repeat(&1.0));
                for (value, range) in means.chain(frequencies) {
                    *value +=
                        MUTATION_DEVIATION * range * self.random.sample::<f64, _>(StandardNormal);
                }
            }
        }
    }
}
