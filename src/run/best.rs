//! `best`: selects one setting of a sweep.

use std::collections::HashMap;

use super::collect::ScoredCell;
use super::plan::Plan;
use super::score::Measurement;
use crate::metrics::NamedMetric;

/// Returns whether each cell stays in `scores.csv`.
///
/// The setting with the best mean noise-adjusted score stays, and so does any cell that failed.
/// If no setting has a score, all stay. Each variant of a swept data set has its own winner.
pub fn select_retained_cells(
    plan: &Plan<'_>,
    scored: &[ScoredCell],
    metrics: &[NamedMetric],
) -> Vec<bool> {
    let cells: Vec<_> = plan.cells.iter().zip(scored).collect();
    let mut is_retained = Vec::with_capacity(cells.len());
    for sweep in cells.chunk_by(|(a, _), (b, _)| (a.dataset, a.method) == (b.dataset, b.method)) {
        let Some(metric) = &plan.experiment.methods[sweep[0].0.method].best else {
            is_retained.extend(sweep.iter().map(|_| true));
            continue;
        };
        let metric_index = metrics.iter().position(|it| it.name == metric.name);
        let settings = sweep.chunk_by(|(a, _), (b, _)| a.id.params == b.id.params);
        let mut winners = HashMap::new();
        for seeds in settings {
            let cell = seeds[0].0;
            if let Some(key) = compute_sort_key(
                metric,
                metric_index,
                seeds.iter().map(|(_, scored)| *scored),
            ) {
                let candidate = (&cell.id.params, key);
                let winner = winners.entry(cell.variant_index).or_insert(candidate);
                if key > winner.1 {
                    *winner = candidate;
                }
            }
        }
        is_retained.extend(sweep.iter().map(|(cell, scored)| {
            (winners.get(&cell.variant_index)).is_none_or(|(params, _)| cell.id.params == **params)
                || scored.scores.iter().any(Measurement::is_failure)
        }));
    }
    is_retained
}

/// Returns the key by which a setting is ranked, the largest first, if all `seeds` have a score.
///
/// The key is the mean adjusted score. Ties go to a setting that has a cluster, and then to the
/// one whose score was adjusted least.
fn compute_sort_key<'a>(
    metric: &NamedMetric,
    metric_index: Option<usize>,
    seeds: impl ExactSizeIterator<Item = &'a ScoredCell>,
) -> Option<(f64, bool, f64)> {
    let (sign, seed_count) = (metric.info.direction.to_sign()?, seeds.len() as f64);
    let (mut sum, mut adjusted_sum, mut has_cluster) = (0.0, 0.0, false);
    for scored in seeds {
        let mut rows = scored.scores.iter();
        let value = rows
            .find(|row| Some(row.metric) == metric_index && row.group.is_empty())?
            .get_value()?;
        let adjustment = scored.noise_adjustment.as_ref();
        sum += value;
        adjusted_sum += adjustment
            .and_then(|it| it.get_score(&metric.name))
            .unwrap_or(value);
        has_cluster |= adjustment.is_none_or(|it| it.noise_fraction < 1.0);
    }
    Some((
        sign * adjusted_sum / seed_count,
        has_cluster,
        sign * (adjusted_sum - sum),
    ))
}
