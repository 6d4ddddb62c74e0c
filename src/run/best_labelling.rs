//! `labellings = "best"`: merges a cell's scores against several reference labellings.

use super::collect::ScoredCell;
use super::score::Measurement;
use crate::metrics::NamedMetric;

/// Replaces each score of `cell` that needs classes with that of `other`, the same cell under a
/// later labelling, if that is better. If `other` lacks the score, the best is unknown too.
pub fn merge_labelling(cell: &mut ScoredCell, other: ScoredCell, metrics: &[NamedMetric]) {
    cell.was_cached &= other.was_cached;
    for (row, other_row) in cell.scores.iter_mut().zip(other.scores) {
        let NamedMetric { name, info, .. } = &metrics[row.metric];
        let sign = info.direction.to_sign().filter(|_| info.needs_classes);
        let compute_rank = |row: &Measurement| {
            let oriented_value = sign.zip(row.get_value()).map(|(sign, value)| sign * value);
            let is_missing = sign.is_some() && row.value.is_err();
            (row.is_failure(), is_missing, oriented_value)
        };
        if compute_rank(&other_row) <= compute_rank(row) {
            continue;
        }
        *row = other_row;
        if let Some(adjustment) = &mut cell.noise_adjustment {
            adjustment.scores.retain(|(metric, _)| metric != name);
        }
        if let Some(other_adjustment) = &other.noise_adjustment
            && let Some(value) = other_adjustment.get_score(name)
        {
            let adjustment = cell.noise_adjustment.get_or_insert_with(|| {
                let mut adjustment = other_adjustment.clone();
                adjustment.scores.clear();
                adjustment
            });
            adjustment.scores.push((name.into(), value));
        }
    }
}
