//! The bisection for dc.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::graph::Graph;
use super::{Centres, Fdca, Kernel};
use crate::cluster::Input;
use crate::method::{Curve, MethodError};

/// The bounds of the search, as percentages of the pairs of rows.
pub const PERCENT_RANGE: (f64, f64) = (1.0, 20.0);
/// The number of steps between those bounds; three bisections leave one.
const STEP_COUNT: usize = 8;
/// Two centre counts support each other until their log ratio reaches this.
const COUNT_TOLERANCE: f64 = 0.3;

/// The weight of a stable count that does not lower the dispersion, as on interleaved curves.
const BASE_WEIGHT: f64 = 0.4;

/// The outcome at one cutoff.
struct Trial {
    graph: Arc<Graph>,
    centre_count: usize,
    /// The mean distance of rows to their centre, which is the paper's equation 9.
    dispersion: f64,
    /// The fraction by which the centres lower `dispersion`, relative to a single centre.
    dispersion_reduction: f64,
}

struct CutoffSearch<'a> {
    method: &'a Fdca,
    input: &'a Input,
    /// The cutoff at each step.
    cutoffs: Vec<f32>,
    /// The trials so far, by step.
    trials: BTreeMap<usize, Trial>,
}

/// Returns the decision graph at the selected dc, and the centre count at each dc that was tried.
pub fn search_cutoff(method: &Fdca, input: &Input) -> Result<(Arc<Graph>, Curve), MethodError> {
    input.tree()?.cache_neighbour_lists();
    let quantiles = input.quantiles()?;
    let low = f64::from(quantiles.get_quantile(PERCENT_RANGE.0).0);
    let high = f64::from(quantiles.get_quantile(PERCENT_RANGE.1).0);
    let uses_prominence = method.k.is_none() && method.centres == Centres::Prominence;
    let get_cutoff = |step: usize| match step as f64 / STEP_COUNT as f64 {
        fraction if uses_prominence => (low * libm::pow(high / low, fraction)) as f32,
        fraction => (low * (1.0 - fraction) + high * fraction) as f32,
    };
    let mut search = CutoffSearch {
        method,
        input,
        cutoffs: (0..=STEP_COUNT).map(get_cutoff).collect(),
        trials: BTreeMap::new(),
    };
    // The first two bisections are done together: a stable interval may be under half the range.
    let quarters: Vec<usize> = (0..=STEP_COUNT).step_by(2).collect();
    search.evaluate_steps(&quarters)?;
    let step = match uses_prominence {
        true => search.select_by_support(&quarters)?,
        false => search.select_by_change(&quarters)?,
    };
    let to_point = |trial: &Trial| (trial.graph.dc.into(), trial.centre_count as f64);
    let mut points: Vec<(f64, f64)> = search.trials.values().map(to_point).collect();
    points.dedup();
    let axis = "dc".into();
    Ok((
        Arc::clone(&search.trials[&step].graph),
        Curve { axis, points },
    ))
}

impl CutoffSearch<'_> {
    fn evaluate_steps(&mut self, steps: &[usize]) -> Result<(), MethodError> {
        let tree = self.input.tree()?;
        let mut distinct_cutoffs = self.cutoffs.clone();
        distinct_cutoffs.dedup();
        for &step in steps {
            if self.trials.contains_key(&step) {
                continue;
            }
            // A count costs little beside a distance, so one pass counts for every cutoff.
            let batch = match self.method.kernel {
                Kernel::Count => &distinct_cutoffs[..],
                Kernel::Gaussian => &self.cutoffs[step..=step],
            };
            let graph = (self.method.kernel).build_graph(self.input, self.cutoffs[step], batch)?;
            let centres = self.method.select_centres(&tree, &graph);
            let dispersion = graph.compute_dispersion(&tree, &centres);
            let trial = Trial {
                centre_count: centres.len(),
                dispersion,
                dispersion_reduction: (1.0 - dispersion / graph.compute_dispersion(&tree, &[0]))
                    .max(0.0),
                graph,
            };
            self.trials.insert(step, trial);
        }
        Ok(())
    }

    /// Bisects the intervals beside the best-supported of `steps` to select a centre count, and then
    /// those at both ends of the range with that count. Returns the median step of that range,
    /// which is farthest from a change of the count.
    fn select_by_support(&mut self, steps: &[usize]) -> Result<usize, MethodError> {
        let list_adjacent_steps =
            |first: usize, last: usize| [first.saturating_sub(1), (last + 1).min(STEP_COUNT)];
        let best_step = self.find_best_supported(steps);
        let [before, after] = list_adjacent_steps(best_step, best_step);
        self.evaluate_steps(&[before, after])?;
        let best_step = self.find_best_supported(&[before, best_step, after]);
        let stable_steps = self.find_steps_with_count_of(best_step);
        let (first, last) = (stable_steps[0], stable_steps[stable_steps.len() - 1]);
        self.evaluate_steps(&list_adjacent_steps(first, last))?;
        let stable_steps = self.find_steps_with_count_of(best_step);
        Ok(stable_steps[stable_steps.len() / 2])
    }

    /// Returns the evaluated steps that have as many centres as `step`, in ascending order.
    fn find_steps_with_count_of(&self, step: usize) -> Vec<usize> {
        let centre_count = self.trials[&step].centre_count;
        let steps = self.trials.keys().copied();
        steps
            .filter(|step| self.trials[step].centre_count == centre_count)
            .collect()
    }

    /// Returns the first of `steps` with the most trials of a similar centre count, weighted by its
    /// reduction of the dispersion. A single cluster is selected only if there is no other.
    fn find_best_supported(&self, steps: &[usize]) -> usize {
        let compute_score = |step: &usize| {
            let trial = &self.trials[step];
            let compute_similarity = |other: &Trial| {
                let log_ratio = libm::log(trial.centre_count as f64 / other.centre_count as f64);
                (1.0 - log_ratio.abs() / COUNT_TOLERANCE).max(0.0)
            };
            let support: f64 = self.trials.values().map(compute_similarity).sum();
            match trial.centre_count {
                1 => 0.0,
                _ => (BASE_WEIGHT + trial.dispersion_reduction) * support,
            }
        };
        let steps = steps.iter().copied();
        let best_step = steps.min_by(|a, b| compute_score(b).total_cmp(&compute_score(a)));
        best_step.expect("there is a step")
    }

    /// Bisects the interval over which the centre count changes least, and returns the end of the
    /// more stable half that has the lower dispersion.
    fn select_by_change(&mut self, steps: &[usize]) -> Result<usize, MethodError> {
        let [low, high] = self.find_most_stable_interval(steps);
        self.evaluate_steps(&[low + 1])?;
        let [low, high] = self.find_most_stable_interval(&[low, low + 1, high]);
        let is_low_better = self.trials[&low].dispersion <= self.trials[&high].dispersion;
        Ok(if is_low_better { low } else { high })
    }

    /// Returns the adjacent `steps` with the smallest relative change in the centre count. The
    /// lower dispersion breaks a tie.
    fn find_most_stable_interval(&self, steps: &[usize]) -> [usize; 2] {
        let get_sort_key = |interval: &[usize; 2]| {
            let [low, high] = interval.map(|step| &self.trials[&step]);
            let change = low.centre_count.abs_diff(high.centre_count) as f64;
            let relative_change = change / low.centre_count.max(high.centre_count) as f64;
            // Neither is negative, so their bits sort as they do.
            (
                relative_change.to_bits(),
                low.dispersion.min(high.dispersion).to_bits(),
            )
        };
        let intervals = steps.array_windows().copied();
        intervals
            .min_by_key(get_sort_key)
            .expect("there are two steps")
    }
}
