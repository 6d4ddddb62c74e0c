//! Compact storage for the late ranks of a long ranking.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Retrieved, Search};

/// The ranks that follow a truncated [`Search::ranking`], in about one bit each.
///
/// It preserves which ranks are relevant, and the ranks of the query and of the marked rows. So all
/// metrics of relevance keep their values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankingTail {
    length: usize,
    /// One bit for each rank, which is set if the row has the query's class.
    relevance_bits: Vec<u8>,
    /// The position in the tail and the row of the query and of each marked row, by position.
    seen_rows: Vec<(usize, u32)>,
}

impl RankingTail {
    /// Truncates the ranking of `search` to `depth` rows, and returns the rest.
    pub(super) fn split_off(search: &mut Search, depth: usize, classes: &[u32]) -> Self {
        let is_seen = flag_rows(search.marked.iter().chain([&search.query]), classes.len());
        let ranking = std::mem::take(&mut search.ranking);
        let (head, tail) = ranking.split_at(depth.min(ranking.len()));
        search.ranking = head.to_vec();
        let is_relevant = |row: u32| classes[row as usize] == classes[search.query as usize];
        let pack_bits = |rows: &[u32]| {
            (rows.iter().rev()).fold(0, |bits, &row| bits << 1 | u8::from(is_relevant(row)))
        };
        let entries = tail.iter().copied().enumerate();
        Self {
            length: tail.len(),
            relevance_bits: tail.chunks(8).map(pack_bits).collect(),
            seen_rows: entries.filter(|&(_, row)| is_seen[row as usize]).collect(),
        }
    }

    /// Appends this tail to the ranking of `search`. The unseen rows of equal relevance take their
    /// ranks in ascending order.
    fn restore_ranking(&self, search: &Search, classes: &[u32]) -> Vec<u32> {
        let seen_rows = self.seen_rows.iter().map(|(_, row)| row);
        let is_ranked = &flag_rows(search.ranking.iter().chain(seen_rows), classes.len());
        let query_class = classes[search.query as usize];
        let mut unranked_rows = [false, true].map(|is_relevant| {
            (0..classes.len() as u32).filter(move |&row| {
                !is_ranked[row as usize] && (classes[row as usize] == query_class) == is_relevant
            })
        });
        let mut seen_rows = self.seen_rows.iter().peekable();
        let tail = (0..self.length).filter_map(|position| {
            let bit = self.relevance_bits[position / 8] >> (position % 8) & 1;
            match seen_rows.next_if(|entry| entry.0 == position) {
                Some(&(_, row)) => Some(row),
                None => unranked_rows[usize::from(bit)].next(),
            }
        });
        search.ranking.iter().copied().chain(tail).collect()
    }
}

fn flag_rows<'a>(rows: impl Iterator<Item = &'a u32>, row_count: usize) -> Vec<bool> {
    let mut flags = vec![false; row_count];
    rows.for_each(|&row| flags[row as usize] = true);
    flags
}

impl Retrieved {
    /// Returns the ranking of the search at `index`, with its tail if it has one. `classes` are those
    /// that [`simulate_feedback`](super::simulate_feedback) got.
    pub fn restore_ranking(&self, index: usize, classes: &[u32]) -> Cow<'_, [u32]> {
        let search = &self.searches[index];
        match self.tails.get(index) {
            Some(tail) => Cow::Owned(tail.restore_ranking(search, classes)),
            None => Cow::Borrowed(&search.ranking),
        }
    }

    /// Discards all but the first `depth` ranks of each search.
    pub fn truncate_rankings(&mut self, depth: usize) {
        self.tails.clear();
        (self.searches.iter_mut()).for_each(|search| search.ranking.truncate(depth));
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::SliceRandom;

    use super::*;
    use crate::method::Seed;

    #[test]
    fn a_restored_ranking_has_the_same_head_relevance_and_seen_rows() {
        let classes = Vec::from_iter((0..101).map(|row| row % 3));
        let mut expected = Vec::from_iter(0..101);
        expected.shuffle(&mut Seed(0).random("ranking"));
        for depth in [0, 10, 101, 200] {
            let mut search = Search {
                query: 4,
                ranking: expected.clone(),
                marked: vec![0, 1, 2, 50],
            };
            let tail = RankingTail::split_off(&mut search, depth, &classes);
            let mut actual = tail.restore_ranking(&search, &classes);
            for (rank, (&actual, &expected)) in actual.iter().zip(&expected).enumerate() {
                assert_eq!(actual % 3 == 1, expected % 3 == 1);
                let is_preserved = rank < depth || [4, 0, 1, 2, 50].contains(&expected);
                assert!(!is_preserved || actual == expected, "rank {rank}");
            }
            actual.sort_unstable();
            assert_eq!(actual, Vec::from_iter(0..101));
        }
    }
}
