//! Genetic search over sets of prototypes, in which each child takes one step of Lloyd's method.

use rayon::prelude::*;

use super::{
    CategoricalModel, ClusterTotals, Encoded, Lloyd, MAX_ITERATIONS, Partition, PrototypeIndex,
    Prototypes, Targets,
};
use crate::linalg::dot;
use crate::matrix::Matrix;
use crate::progress::Step;

/// A set of prototypes with its fitness.
#[derive(Clone, Debug)]
pub struct Individual {
    /// The genotype.
    pub prototypes: Prototypes,
    /// Higher is better.
    pub fitness: f64,
}

/// The parameters of a genetic search.
pub struct Evolution<'a> {
    /// The encoded table.
    pub data: &'a Encoded,
    /// How categorical attributes are summarised, and the cost of a mismatch.
    pub categories: CategoricalModel,
    /// The number of generations.
    pub generations: usize,
    /// Computes a partition's fitness from its cost and its number of non-empty clusters.
    pub fitness: &'a (dyn Fn(f64, usize) -> f64 + Sync),
}

impl Evolution<'_> {
    /// Returns the fittest partition, refined to convergence, and each generation's best fitness.
    ///
    /// `breed` creates one child from a population sorted by descending fitness. The fittest
    /// individual is always retained (elitism).
    pub fn run(
        &self,
        initial_population: Vec<Prototypes>,
        mut breed: impl FnMut(&[Individual]) -> Prototypes,
    ) -> (Partition, Vec<f64>) {
        let data = self.data;
        let sum_of_squares = dot(data.numbers.values(), data.numbers.values());
        let evaluate_generation = |children: Vec<Prototypes>, elite: Option<Individual>| {
            let offspring: Vec<_> = children
                .into_par_iter()
                .map(|child| self.evaluate_child(child, sum_of_squares))
                .collect();
            let mut population: Vec<Individual> = elite.into_iter().chain(offspring).collect();
            population.sort_by(|a, b| b.fitness.total_cmp(&a.fitness));
            population
        };
        let mut population = evaluate_generation(initial_population, None);
        let mut history = vec![population[0].fitness];
        let step = Step::new("generations", self.generations);
        for _ in 0..self.generations {
            let children = (1..population.len()).map(|_| breed(&population)).collect();
            population = evaluate_generation(children, Some(population.swap_remove(0)));
            history.push(population[0].fitness);
            step.advance(1);
        }
        let lloyd = Lloyd {
            categories: self.categories,
            iterations: MAX_ITERATIONS,
            tolerance: 0.0,
        };
        (
            lloyd.run(data, population.swap_remove(0).prototypes),
            history,
        )
    }

    /// Applies one Lloyd step and evaluates the fitness. The cost is derived from the cluster
    /// totals and the table's `sum_of_squares`, which avoids a second pass over the rows.
    fn evaluate_child(&self, mut prototypes: Prototypes, sum_of_squares: f64) -> Individual {
        let data = self.data;
        let level_costs = &self.categories.compute_level_costs(data, &prototypes);
        let targets = Targets {
            means: &prototypes.means,
            level_costs,
        };
        let mut labels = PrototypeIndex::new(data, targets).assign_all_rows();
        let mut totals = ClusterTotals::from_labels(data, &labels, prototypes.count());
        totals.fill_empty_clusters(data, &mut labels, |row, cluster| {
            targets.compute_distance(data, row, cluster)
        });
        self.categories.update(data, &totals, &mut prototypes);
        let inner_product = |a: &Matrix, b: &Matrix| dot(a.values(), b.values());
        let numeric = (sum_of_squares - inner_product(&totals.sums, &prototypes.means)).max(0.0);
        let categorical = inner_product(
            &totals.counts,
            &self.categories.compute_level_costs(data, &prototypes),
        );
        let nonempty_count = totals.sizes.iter().filter(|&&size| size > 0.0).count();
        Individual {
            prototypes,
            fitness: (self.fitness)(numeric + categorical, nonempty_count),
        }
    }
}
