//! FPC-MDACC: density peaks on one of three distances, with the cutoff found by a particle swarm.
//!
//! It stores all distances, and each cutoff that the swarm tries takes O(n²) time.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cooccurrence::{Cooccurrence, DEFAULT_INTERVALS};
use super::encode::Encoded;
use super::fdca::graph::Graph;
use super::fdca::search::PERCENT_RANGE;
use super::fdca::{Kernel, centres};
use super::{Clusterer, Clustering, Input};
use crate::distance::tree::Tree;
use crate::distance::{Dense, Distance, Minkowski, Norm, Quantiles};
use crate::method::{Info, Method, MethodError, Random, Seed};
use crate::progress::Step;

/// An attribute type is dominant if at least this fraction of the attributes have it.
const DOMINANT_TYPE_FRACTION: f64 = 0.75;
const INERTIA: f64 = 0.73;
const ACCELERATION: f64 = 1.5;

/// The parameters of FPC-MDACC.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FpcMdacc {
    /// The number of particles.
    #[schemars(range(min = 1, max = 1000))]
    pub particles: usize,
    /// The number of iterations of the particle swarm.
    #[schemars(range(min = 1, max = 10_000))]
    pub rounds: usize,
}

impl Default for FpcMdacc {
    fn default() -> Self {
        Self {
            particles: 10,
            rounds: 20,
        }
    }
}

impl Method for FpcMdacc {
    const INFO: Info = Info {
        name: "fpc-mdacc",
        summary: "Density peaks with centres by regression and the cutoff by a particle swarm",
        source: "Chen and He 2015",
        reconstruction: true,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for FpcMdacc {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let space = input
            .stages
            .get("fpc-mdacc", || SearchSpace::from_input(input))?;
        let (cost, dc) = self.optimise_cutoff(&space, &mut seed.random("swarm"));
        let graph = space
            .build_graphs(&[dc as f32])
            .next()
            .expect("one graph per cutoff");
        let centres = centres::select_fit_outliers(&graph, f32::MAX);
        let labels = graph.assign_labels(&space.tree, &centres);
        let clustering = graph.to_clustering(&space.tree, &centres, &labels);
        Ok((clustering.with_value("dc", graph.dc.into())).with_value("cost", cost))
    }
}

struct Particle {
    position: f64,
    velocity: f64,
    /// The particle's minimum cost so far, and its position.
    best: (f64, f64),
}

impl FpcMdacc {
    /// Runs particle swarm optimisation and returns the minimum cost with its cutoff.
    fn optimise_cutoff(&self, space: &SearchSpace, random: &mut Random) -> (f64, f64) {
        let (low, high) = space.cutoffs;
        let mut best = (f64::INFINITY, low);
        let create_particle = |_| Particle {
            position: low + (high - low) * random.random::<f64>(),
            velocity: 0.0,
            best,
        };
        let mut swarm: Vec<Particle> = (0..self.particles).map(create_particle).collect();
        let mut costs = HashMap::new();
        let step = Step::new("particle swarm", self.rounds);
        for _ in 0..self.rounds {
            let mut new_cutoffs: Vec<f32> = swarm
                .iter()
                .map(|particle| particle.position as f32)
                .collect();
            new_cutoffs.sort_by(f32::total_cmp);
            new_cutoffs.dedup();
            new_cutoffs.retain(|dc| !costs.contains_key(&dc.to_bits()));
            costs.extend(
                new_cutoffs
                    .iter()
                    .map(|dc| dc.to_bits())
                    .zip(space.compute_costs(&new_cutoffs)),
            );
            for particle in &mut swarm {
                let current = (
                    costs[&(particle.position as f32).to_bits()],
                    particle.position,
                );
                for record in [&mut particle.best, &mut best] {
                    if current.0 < record.0 {
                        *record = current;
                    }
                }
            }
            for particle in &mut swarm {
                let mut accelerate_towards = |target: f64| {
                    ACCELERATION * random.random::<f64>() * (target - particle.position)
                };
                particle.velocity = INERTIA * particle.velocity
                    + accelerate_towards(particle.best.1)
                    + accelerate_towards(best.1);
                particle.position = (particle.position + particle.velocity).clamp(low, high);
            }
            step.advance(1);
        }
        best
    }
}

/// The rows, indexed under the distance for their attribute types, and the cutoff range to search.
struct SearchSpace {
    tree: Tree<'static>,
    cutoffs: (f64, f64),
}

impl SearchSpace {
    fn from_input(input: &Input) -> Result<Self, MethodError> {
        let data = Encoded::from_input(input)?;
        let (numeric_count, categorical_count) =
            (data.numbers.columns() as f64, data.attributes.len() as f64);
        let build_distances = |norm| {
            let numbers = Minkowski::new(&data.numbers, norm);
            Dense::from_distance(&MismatchDistance(numbers, &data))
        };
        let distances = if numeric_count
            >= DOMINANT_TYPE_FRACTION * (numeric_count + categorical_count)
        {
            build_distances(Norm::L2)?
        } else if categorical_count >= DOMINANT_TYPE_FRACTION * (numeric_count + categorical_count)
        {
            build_distances(Norm::L1)?
        } else {
            Dense::from_distance(&Cooccurrence::new(&data, DEFAULT_INTERVALS))?
        };
        let quantiles = Quantiles::from_distance(&distances);
        let get_cutoff = |percent| f64::from(quantiles.get_quantile(percent).0);
        Ok(Self {
            cutoffs: (get_cutoff(PERCENT_RANGE.0), get_cutoff(PERCENT_RANGE.1)),
            tree: Tree::new(Arc::new(distances)),
        })
    }

    fn build_graphs(&self, cutoffs: &[f32]) -> impl Iterator<Item = Graph> {
        let densities = Kernel::Count
            .compute_densities(&self.tree, cutoffs)
            .into_iter();
        (densities.zip(cutoffs)).map(|(densities, &dc)| Graph::new(&self.tree, dc, &densities))
    }

    /// Computes the mean distance from rows to their centre for each of `cutoffs`.
    fn compute_costs(&self, cutoffs: &[f32]) -> Vec<f64> {
        let compute_cost = |graph: Graph| {
            graph.compute_dispersion(&self.tree, &centres::select_fit_outliers(&graph, f32::MAX))
        };
        self.build_graphs(cutoffs).map(compute_cost).collect()
    }
}

/// The distance on the numeric attributes plus the number of mismatched categories.
struct MismatchDistance<'a>(Minkowski, &'a Encoded);

impl Distance for MismatchDistance<'_> {
    fn rows(&self) -> usize {
        self.1.rows()
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        self.0.fill(row, others.clone(), out);
        for (out, other) in out.iter_mut().zip(others) {
            let pairs = self.1.codes(row).iter().zip(self.1.codes(other));
            *out += pairs.map(|(a, b)| u32::from(a != b)).sum::<u32>() as f32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::DistanceKind;
    use crate::distance::tests::build_tied_table;
    use crate::table::{Levels, Table, Values};

    #[test]
    fn swarm_cost_is_within_the_best_decile_of_a_grid_search() {
        let input = Input::from_table(build_tied_table(60, 0.0, 4), DistanceKind::Mixed);
        let space = SearchSpace::from_input(&input).unwrap();
        let (low, high) = space.cutoffs;
        let grid = (0..=100).map(|step| (low + (high - low) * f64::from(step) / 100.0) as f32);
        let mut costs = space.compute_costs(&grid.collect::<Vec<_>>());
        costs.sort_by(f64::total_cmp);
        let clustering = FpcMdacc::default().fit(&input, Seed(0)).unwrap();
        assert!(clustering.details.values["cost"] <= costs[10] && costs[10] < costs[100]);
    }

    #[test]
    fn numeric_column_fraction_selects_the_distance() {
        let compute_distance = |numeric_count: usize, categorical_count: usize| {
            let numbers = vec![Values::Numeric(vec![0.0, 7.0]); numeric_count];
            let categories =
                vec![Values::Categorical(Levels::from_codes(&[0, 1])); categorical_count];
            let table = Table::from_unnamed_columns([numbers, categories].concat());
            let space =
                SearchSpace::from_input(&Input::from_table(table, DistanceKind::Mixed)).unwrap();
            space.tree.between(0, 1)
        };
        assert_eq!(
            [
                compute_distance(4, 1),
                compute_distance(2, 6),
                compute_distance(2, 2)
            ],
            [3.0, 8.0, 2.0]
        );
    }
}
