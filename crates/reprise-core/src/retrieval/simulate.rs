//! Simulates relevance feedback from class labels.

use rayon::prelude::*;

use super::{Feedback, Index, Mark, Marks, Query, RankingTail, Retrieved, Search};
use crate::method::{MethodError, memory};
use crate::progress::Step;

/// If the rankings have more entries than this in all (64 MB), each is truncated to
/// `TRUNCATED_DEPTH`.
const MAX_RANKING_ENTRIES: usize = 16_000_000;
const TRUNCATED_DEPTH: usize = 1000;

/// Runs each of `queries`, marking results and re-ranking as `feedback` specifies.
///
/// `index` receives `classes` only through the marks. The query appears in its own results and
/// consumes one mark. Rankings with over 16 million entries in all are truncated; see
/// [`Retrieved::restore_ranking`].
pub fn simulate_feedback(
    index: &dyn Index,
    feedback: Option<Feedback>,
    classes: &[u32],
    queries: &[usize],
) -> Result<Retrieved, MethodError> {
    let is_truncated = queries.len().saturating_mul(classes.len()) > MAX_RANKING_ENTRIES;
    let words_per_query = match is_truncated {
        true => TRUNCATED_DEPTH.min(classes.len()) + classes.len() / 32,
        false => classes.len(),
    };
    memory::require::<u32>(queries.len(), words_per_query, "a ranking for each query")?;
    let step = Step::new("queries", queries.len());
    let run_query = |&query: &usize| {
        let mut search = simulate_search(index, feedback, classes, query)?;
        step.advance(1);
        let tail =
            is_truncated.then(|| RankingTail::split_off(&mut search, TRUNCATED_DEPTH, classes));
        Ok((search, tail))
    };
    let results: Result<(Vec<_>, Vec<_>), MethodError> =
        queries.par_iter().map(run_query).collect();
    let (searches, tails) = results?;
    Ok(Retrieved {
        searches,
        tails: tails.into_iter().flatten().collect(),
        details: index.details(),
    })
}

fn simulate_search(
    index: &dyn Index,
    feedback: Option<Feedback>,
    classes: &[u32],
    row: usize,
) -> Result<Search, MethodError> {
    let query = Query::Member(row);
    let mut ranking = index.rank(query, &[]).order;
    let mut marks: Vec<Mark> = Vec::new();
    let mut is_seen = vec![false; classes.len()];
    let rounds =
        (feedback.iter()).flat_map(|feedback| std::iter::repeat_n(feedback.marks, feedback.rounds));
    for round in rounds {
        let (candidates, max_marks) = match round {
            Marks::First(count) => (ranking.clone(), count),
            Marks::Cluster(_) => (
                index
                    .cluster_of(query)
                    .ok_or_else(build_no_clusters_error)?,
                usize::MAX,
            ),
        };
        let previous_mark_count = marks.len();
        let unseen = (candidates.into_iter())
            .filter(|&image| !std::mem::replace(&mut is_seen[image as usize], true));
        marks.extend(unseen.take(max_marks).map(|image| Mark {
            image,
            relevant: classes[image as usize] == classes[row],
        }));
        if marks.len() == previous_mark_count {
            break;
        }
        ranking = index.rank(query, &marks).order;
    }
    Ok(Search {
        query: row as u32,
        ranking,
        marked: marks.iter().map(|mark| mark.image).collect(),
    })
}

fn build_no_clusters_error() -> MethodError {
    MethodError::Unsuited(
        "`marks` is \"cluster\", but this method computes no clusters; set `marks` to a number"
            .into(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::retrieval::{Ranking, WholeCluster};

    /// Ranks by row, with the images marked as not relevant last.
    struct RowOrderIndex;

    impl Index for RowOrderIndex {
        fn rank(&self, _: Query<'_>, marks: &[Mark]) -> Ranking {
            let mut order: Vec<u32> = (0..6).collect();
            let relevant = false;
            order.sort_by_key(|&image| marks.contains(&Mark { image, relevant }));
            let scores = vec![0.0; 6];
            Ranking { order, scores }
        }
    }

    fn run_feedback(marks: Marks, rounds: usize) -> Result<Search, MethodError> {
        let feedback = Some(Feedback { marks, rounds });
        simulate_search(&RowOrderIndex, feedback, &[0, 1, 0, 1, 1, 0], 0)
    }

    #[test]
    fn each_round_marks_the_first_unseen_results() {
        let search = run_feedback(Marks::First(2), 2).unwrap();
        assert_eq!(search.marked, [0, 1, 2, 3]);
        assert_eq!(search.ranking, [0, 2, 4, 5, 1, 3]);
    }

    #[test]
    fn marking_stops_when_every_image_is_marked() {
        assert_eq!(
            run_feedback(Marks::First(4), usize::MAX)
                .unwrap()
                .marked
                .len(),
            6
        );
    }

    #[test]
    fn a_cluster_cannot_be_marked_without_clusters() {
        let result = run_feedback(Marks::Cluster(WholeCluster::Cluster), 1);
        assert_eq!(result, Err(build_no_clusters_error()));
    }
}
