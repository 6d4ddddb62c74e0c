//! Metrics of one query's ranking. A row is relevant if it has the query's class.

use super::{Direction, Metric, MetricInfo, MetricResult, SearchInput, ValueKind};
use crate::method::MethodError;

#[derive(Default)]
pub(super) struct Precision {
    depth: usize,
}

impl Metric for Precision {
    type Input<'a> = SearchInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "precision@N",
        summary: "Fraction of the first N results that have the query's class; the query counts",
        ..MetricInfo::DEFAULT
    };

    fn from_name(name: &str) -> Option<Self> {
        parse_depth::<Self>(name).map(|depth| Self { depth })
    }

    fn compute(&self, input: &SearchInput<'_>) -> MetricResult {
        Ok(compute_precision(input.iter_relevance().take(self.depth)))
    }
}

#[derive(Default)]
pub(super) struct Recall {
    depth: usize,
}

impl Metric for Recall {
    type Input<'a> = SearchInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "recall@N",
        summary: "Fraction of the query's class that is in the first N results",
        ..MetricInfo::DEFAULT
    };

    fn from_name(name: &str) -> Option<Self> {
        parse_depth::<Self>(name).map(|depth| Self { depth })
    }

    fn compute(&self, input: &SearchInput<'_>) -> MetricResult {
        let hits = input
            .iter_relevance()
            .take(self.depth)
            .filter(|&is_hit| is_hit);
        Ok(Some(hits.count() as f64 / input.class_size as f64))
    }
}

#[derive(Default)]
pub(super) struct UnseenPrecision {
    depth: usize,
}

impl Metric for UnseenPrecision {
    type Input<'a> = SearchInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "unseen_precision@N",
        summary: "Precision without the query and the marked images; skipped if no image remains",
        ..MetricInfo::DEFAULT
    };

    fn from_name(name: &str) -> Option<Self> {
        parse_depth::<Self>(name).map(|depth| Self { depth })
    }

    fn compute(&self, input: &SearchInput<'_>) -> MetricResult {
        let mut is_seen = vec![false; input.classes.len()];
        for &row in input.marked.iter().chain([&input.query]) {
            is_seen[row as usize] = true;
        }
        let unseen_rows = input.ranking.iter().filter(|&&row| !is_seen[row as usize]);
        let relevance = unseen_rows
            .take(self.depth)
            .map(|&row| input.is_relevant(row));
        let precision = compute_precision(relevance);
        precision
            .map(Some)
            .ok_or_else(|| MethodError::Unsuited("no unseen image is left".into()))
    }
}

#[derive(Default)]
pub(super) struct MeanAveragePrecision;

impl Metric for MeanAveragePrecision {
    type Input<'a> = SearchInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "map",
        summary: "Mean average precision over the whole ranking",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &SearchInput<'_>) -> MetricResult {
        let hit_ranks = (1_u32..)
            .zip(input.iter_relevance())
            .filter(|&(_, is_hit)| is_hit);
        let precisions = (hit_ranks.zip(1_u32..))
            .map(|((rank, _), hit_count)| f64::from(hit_count) / f64::from(rank));
        Ok(Some(precisions.sum::<f64>() / input.class_size as f64))
    }
}

#[derive(Default)]
pub(super) struct MarkCount;

impl Metric for MarkCount {
    type Input<'a> = SearchInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "marks",
        summary: "Mean number of images that the simulated user marked",
        direction: Direction::Both,
        value_kind: ValueKind::Count,
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &SearchInput<'_>) -> MetricResult {
        Ok(Some(input.marked.len() as f64))
    }
}

/// Returns the N of `name`, if it matches the pattern `STEM@N` of `M` with a canonical N above 0.
fn parse_depth<M: Metric>(name: &str) -> Option<usize> {
    let digits = name.strip_prefix(M::INFO.name.strip_suffix('N')?)?;
    digits
        .parse()
        .ok()
        .filter(|_| !digits.starts_with(['0', '+']))
}

/// Returns the fraction of `relevance` that is true, or `None` if it is empty.
fn compute_precision(relevance: impl Iterator<Item = bool>) -> Option<f64> {
    let (hit_count, total) = relevance.fold((0, 0), |(hit_count, total), is_hit| {
        (hit_count + u32::from(is_hit), total + 1)
    });
    (total > 0).then(|| f64::from(hit_count) / f64::from(total))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::{AnyInput, METRICS, Task, find_metric};

    const SEARCH: SearchInput = SearchInput {
        query: 2,
        ranking: &[2, 1, 0, 3, 5, 4],
        marked: &[1, 0],
        classes: &[7, 8, 7, 8, 8, 7],
        class_size: 3,
    };

    fn compute_score(name: &str) -> f64 {
        let metric = find_metric(METRICS, Task::Retrieval, name).unwrap();
        metric.compute(AnyInput::Search(&SEARCH)).unwrap().unwrap()
    }

    #[test]
    fn the_query_counts_as_a_result() {
        assert_eq!(compute_score("precision@4"), 0.5);
        assert_eq!(compute_score("recall@4"), 2.0 / 3.0);
        assert_eq!(compute_score("map"), (1.0 + 2.0 / 3.0 + 3.0 / 5.0) / 3.0);
    }

    #[test]
    fn unseen_precision_excludes_the_query_and_the_marks() {
        assert_eq!(compute_score("marks"), 2.0);
        assert_eq!(compute_score("unseen_precision@1"), 0.0);
        assert_eq!(compute_score("unseen_precision@2"), 0.5);
    }

    #[test]
    fn unseen_precision_is_skipped_once_all_images_are_seen() {
        let search = SearchInput {
            marked: SEARCH.ranking,
            ..SEARCH
        };
        let result = UnseenPrecision { depth: 5 }.compute(&search);
        assert!(matches!(result, Err(MethodError::Unsuited(_))));
    }

    #[test]
    fn precision_beyond_the_last_rank_uses_the_available_results() {
        assert_eq!(compute_score("precision@30"), 0.5);
        assert_eq!(compute_score("unseen_precision@30"), 1.0 / 3.0);
    }

    #[test]
    fn an_invalid_depth_is_rejected_with_a_valid_name() {
        for name in ["precision", "precision@0", "precision@N", "precision@030"] {
            let message = find_metric(METRICS, Task::Retrieval, name).err().unwrap();
            assert!(message.ends_with("`precision@30`?"), "{message}");
        }
    }
}
