//! Builds rankings from scores, and normalises marks.

use super::{Mark, Query, Ranking};
use crate::matrix::Matrix;

impl Query<'_> {
    /// The query's row, if it is in the database.
    pub fn member(self) -> Option<usize> {
        match self {
            Self::Member(row) => Some(row),
            Self::Outside(_) => None,
        }
    }

    /// Converts an external query that equals a row of `database` to that member, so both rank
    /// identically.
    pub(super) fn resolve(self, database: &Matrix) -> Self {
        let Self::Outside(features) = self else {
            return self;
        };
        let equal_row = database.iter_rows().position(|row| row == features);
        equal_row.map_or(self, Self::Member)
    }
}

impl Ranking {
    /// Sorts by descending `scores`, then ascending `distances`. Remaining ties put the query first
    /// and are then broken by row.
    pub(super) fn from_scores(query: Query<'_>, scores: &[f64], distances: &[f32]) -> Self {
        let key = |image: usize| {
            let is_other = query.member() != Some(image);
            let distance_key = u64::from(distances[image].to_bits()) << 1 | u64::from(is_other);
            u128::from(compute_descending_key(scores[image])) << 64
                | u128::from(distance_key) << 32
                | image as u128
        };
        let mut keys: Vec<u128> = (0..scores.len()).map(key).collect();
        keys.sort_unstable();
        let order: Vec<u32> = keys.into_iter().map(|key| key as u32).collect();
        let scores = order.iter().map(|&image| scores[image as usize]).collect();
        Self { order, scores }
    }

    /// Ranks the `promoted` images before the others, each group by ascending distance. The score
    /// is 1/(1 + distance), plus 1 if promoted.
    pub(super) fn from_distances(query: Query<'_>, distances: &[f32], promoted: &[usize]) -> Self {
        let mut scores: Vec<f64> = distances.iter().copied().map(compute_closeness).collect();
        promoted.iter().for_each(|&image| scores[image] += 1.0);
        Self::from_scores(query, &scores, distances)
    }
}

/// Maps a distance of 0 to 1, decreasing toward 0.
pub(super) fn compute_closeness(distance: f32) -> f64 {
    (1.0 + f64::from(distance)).recip()
}

/// Returns an integer key that sorts `score` in descending order.
fn compute_descending_key(score: f64) -> u64 {
    // Adding 0 turns −0 into 0.
    let bits = (score + 0.0).to_bits();
    if bits >> 63 == 1 {
        bits
    } else {
        !bits & (u64::MAX >> 1)
    }
}

/// Returns `(row, is_relevant)` for each judged image, sorted by row.
///
/// The last mark on an image takes precedence, and the query is always relevant.
pub(super) fn resolve_marks(
    query: Query<'_>,
    marks: &[Mark],
    image_count: usize,
) -> Vec<(usize, bool)> {
    let query_judgement = query.member().map(|row| (row, true));
    let latest_first = marks
        .iter()
        .rev()
        .map(|mark| (mark.image as usize, mark.relevant));
    let mut judgements: Vec<_> = query_judgement.into_iter().chain(latest_first).collect();
    judgements.retain(|&(image, _)| image < image_count);
    judgements.sort_by_key(|&(image, _)| image);
    judgements.dedup_by_key(|&mut (image, _)| image);
    judgements
}

/// Returns the relevant rows in ascending order.
pub(super) fn list_relevant(query: Query<'_>, marks: &[Mark], image_count: usize) -> Vec<usize> {
    let judgements = resolve_marks(query, marks, image_count).into_iter();
    (judgements.filter_map(|(image, relevant)| relevant.then_some(image))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_are_broken_by_distance_then_query_then_row() {
        let scores = [-2.0, 0.0, -0.0, 0.0, 0.0, 3.0, -1.0];
        let distances = [0.0, 5.0, 1.0, 1.0, 1.0, 9.0, 0.0];
        let ranking = Ranking::from_scores(Query::Member(4), &scores, &distances);
        assert_eq!(ranking.order, [5, 4, 2, 3, 1, 6, 0]);
    }

    #[test]
    fn the_last_mark_takes_precedence_and_the_query_stays_relevant() {
        let marks = [(3, true), (1, false), (3, false), (9, true)];
        let marks = marks.map(|(image, relevant)| Mark { image, relevant });
        assert_eq!(
            resolve_marks(Query::Member(1), &marks, 5),
            [(1, true), (3, false)]
        );
    }
}
