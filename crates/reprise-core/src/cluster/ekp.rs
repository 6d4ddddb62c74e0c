//! EKP: a genetic search for the k prototypes that minimise the k-prototypes cost.
//!
//! It takes O(generations · population · nkm) time.

use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::Encoded;
use super::k_prototypes::compute_default_gamma;
use super::prototypes::{
    CategoricalModel, Evolution, Individual, Prototypes, default_usize, sample_distinct_rows,
};
use super::{Clusterer, Clustering, Input};
use crate::method::{Info, Method, MethodError, Random, Seed, memory};

const CROSSOVER_PROBABILITY: f64 = 0.9;
/// The distribution index of crossover and mutation. Higher values keep a child closer to its
/// parent.
const DISTRIBUTION_INDEX: f64 = 20.0;

/// The parameters of EKP.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ekp {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The cost of a mismatched category. Default: as for k-prototypes.
    #[serde(default)]
    #[schemars(range(min = 0.0, max = 1e100))]
    pub gamma: Option<f64>,
    /// The number of individuals (sets of prototypes) per generation.
    #[serde(default = "default_usize::<20>")]
    #[schemars(range(min = 2, max = 10_000))]
    pub population: usize,
    /// The number of generations.
    #[serde(default = "default_usize::<50>")]
    #[schemars(range(min = 0, max = 100_000))]
    pub generations: usize,
}

impl Method for Ekp {
    const INFO: Info = Info {
        name: "ekp",
        summary: "Genetic search for the prototypes of least k-prototypes cost",
        source: "Zheng et al. 2010",
        reconstruction: true,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for Ekp {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::for_clusters(input, self.k)?;
        memory::require::<[f64; 2]>(self.population * self.k, data.width(), "the population")?;
        let gamma = self.gamma.unwrap_or_else(|| compute_default_gamma(&data));
        let mut random = seed.random("ekp");
        let initial_population = (0..self.population)
            .map(|_| {
                Prototypes::from_rows(&data, &sample_distinct_rows(&data, self.k, &mut random))
            })
            .collect();
        let evolution = Evolution {
            data: &data,
            categories: CategoricalModel::Modes { gamma },
            generations: self.generations,
            fitness: &|cost, _| -cost,
        };
        let ranges = data.compute_ranges();
        let (best, history) = evolution.run(initial_population, |population| {
            let mut child = select_by_tournament(population, &mut random).clone();
            if random.random_bool(CROSSOVER_PROBABILITY) {
                apply_crossover(
                    &mut child,
                    select_by_tournament(population, &mut random),
                    &data,
                    &mut random,
                );
            }
            apply_mutation(&mut child, &data, &ranges, &mut random);
            child
        });
        Ok(Clustering::from_renumbered_labels(&best.labels)
            .with_value("cost", best.cost)
            .with_value("gamma", gamma)
            .with_curve("cost", "generation", history.iter().map(|fitness| -fitness)))
    }
}

/// Selects the fitter of two random individuals. `population` is sorted by descending fitness.
fn select_by_tournament<'a>(population: &'a [Individual], random: &mut Random) -> &'a Prototypes {
    let mut sample_index = || random.random_range(0..population.len());
    &population[sample_index().min(sample_index())].prototypes
}

/// Applies simulated binary crossover to numeric genes and one-point crossover to categorical
/// genes.
fn apply_crossover(
    child: &mut Prototypes,
    other: &Prototypes,
    data: &Encoded,
    random: &mut Random,
) {
    for (gene, other) in child
        .means
        .values_mut()
        .iter_mut()
        .zip(other.means.values())
    {
        let variate: f64 = random.random();
        let base = if variate <= 0.5 {
            2.0 * variate
        } else {
            0.5 / (1.0 - variate)
        };
        let spread_factor = libm::pow(base, 1.0 / (DISTRIBUTION_INDEX + 1.0));
        *gene = ((1.0 + spread_factor) * *gene + (1.0 - spread_factor) * other) / 2.0;
    }
    if !data.attributes.is_empty() {
        let cluster = random.random_range(0..child.count());
        let levels = &data.attributes[random.random_range(0..data.attributes.len())];
        let crossover_point = cluster * data.level_count() + levels.start;
        child.frequencies.values_mut()[crossover_point..]
            .copy_from_slice(&other.frequencies.values()[crossover_point..]);
    }
}

/// Mutates one gene on average: a numeric gene by polynomial mutation, a categorical gene to a
/// random level.
fn apply_mutation(child: &mut Prototypes, data: &Encoded, ranges: &[f64], random: &mut Random) {
    let gene_count = child.count() * (ranges.len() + data.attributes.len());
    let rate = 1.0 / gene_count.max(1) as f64;
    for cluster in 0..child.count() {
        for (mean, &range) in child.means.row_mut(cluster).iter_mut().zip(ranges) {
            if random.random_bool(rate) {
                let variate = random.random_range(-1.0..1.0_f64);
                let step = 1.0 - libm::pow(1.0 - variate.abs(), 1.0 / (DISTRIBUTION_INDEX + 1.0));
                *mean = (*mean + step.copysign(variate) * range).clamp(0.0, range);
            }
        }
        for levels in &data.attributes {
            if random.random_bool(rate) {
                let frequencies = &mut child.frequencies.row_mut(cluster)[levels.clone()];
                frequencies.fill(0.0);
                frequencies[random.random_range(0..levels.len())] = 1.0;
            }
        }
    }
}
