//! Partitions of row indices: union-find, label renumbering and duplicate detection.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

/// The sentinel for an absent row, slot, node, rank or label.
pub const INVALID_INDEX: u32 = u32::MAX;

/// Disjoint sets that threads can merge concurrently.
pub struct UnionFind {
    parents: Vec<AtomicU32>,
}

impl UnionFind {
    /// Creates `count` singleton sets.
    pub fn new(count: usize) -> Self {
        let parents = (0..count as u32).map(AtomicU32::new).collect();
        Self { parents }
    }

    /// Returns the root of the set that contains `member`.
    #[inline]
    pub fn find_root(&self, mut member: u32) -> u32 {
        loop {
            let parent = self.parents[member as usize].load(Relaxed);
            let grandparent = self.parents[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent;
            }
            self.parents[member as usize].store(grandparent, Relaxed);
            member = grandparent;
        }
    }

    /// Merges the sets of `a` and `b` under the smaller root, so the result does not depend on the
    /// order of the calls. Returns whether the sets were distinct.
    pub fn union(&self, mut a: u32, mut b: u32) -> bool {
        loop {
            (a, b) = (self.find_root(a), self.find_root(b));
            if a == b {
                return false;
            }
            let (low, high) = (a.min(b), a.max(b));
            let parent = &self.parents[high as usize];
            if parent.compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return true;
            }
        }
    }

    /// Makes the root `child` a member of the set of `root`. No other thread may modify either set.
    #[inline]
    pub fn attach_root(&self, child: u32, root: u32) {
        self.parents[child as usize].store(root, Relaxed);
    }

    /// Returns each member's set, numbered from 0 in ascending order of the roots.
    pub fn to_labels(&self) -> Vec<u32> {
        let members = 0..self.parents.len() as u32;
        let is_root = |&member: &u32| self.find_root(member) == member;
        let roots: Vec<u32> = members.clone().filter(is_root).collect();
        let get_label = |member| {
            let member_root = self.find_root(member);
            roots.partition_point(|&root| root < member_root) as u32
        };
        members.map(get_label).collect()
    }
}

/// Renumbers `labels` from 0 in order of first occurrence. [`INVALID_INDEX`] is preserved.
pub fn renumber_labels(labels: &[u32]) -> Vec<u32> {
    let valid_labels = labels.iter().filter(|&&label| label != INVALID_INDEX);
    let label_count = valid_labels.max().map_or(0, |&max| max as usize + 1);
    let mut new_labels = vec![None; label_count];
    let mut unused_labels = 0..;
    let renumber = |&label: &u32| {
        let new_label = new_labels.get_mut(label as usize)?;
        *new_label = new_label.or_else(|| unused_labels.next());
        *new_label
    };
    let renumbered = labels.iter().map(renumber);
    renumbered
        .map(|label| label.unwrap_or(INVALID_INDEX))
        .collect()
}

/// Groups of equal rows, numbered in order of first occurrence.
pub struct DuplicateGroups {
    /// The first row of each group.
    pub first_rows: Vec<usize>,
    /// The group of each row.
    pub groups: Vec<u32>,
}

/// Groups the rows `0..row_count` whose `get_key` sequences are equal, in parallel.
pub fn group_duplicates<K: Iterator<Item = u64>>(
    row_count: usize,
    get_key: impl Fn(usize) -> K + Sync,
) -> DuplicateGroups {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |hash: u64, word: u64| {
        (hash.rotate_left(29) ^ word ^ (word >> 32)).wrapping_mul(GOLDEN_RATIO)
    };
    // The hash is in the high half and the row index in the low half.
    let hash_row = |row: usize| get_key(row).fold(0, mix) >> 32 << 32 | row as u64;
    let rows = (0..row_count).into_par_iter().with_min_len(1024);
    let mut entries: Vec<u64> = rows.map(hash_row).collect();
    entries.par_sort_unstable();

    let mut groups: Vec<u32> = (0..row_count as u32).collect();
    let mut distinct_rows = Vec::new();
    for bucket in entries.chunk_by(|a, b| a >> 32 == b >> 32) {
        distinct_rows.clear();
        for row in bucket.iter().map(|&entry| entry as u32 as usize) {
            let is_equal = |&&first_row: &&usize| get_key(first_row).eq(get_key(row));
            match distinct_rows.iter().find(is_equal) {
                Some(&first_row) => groups[row] = first_row as u32,
                None => distinct_rows.push(row),
            }
        }
    }
    let is_first = |&row: &usize| groups[row] as usize == row;
    DuplicateGroups {
        first_rows: (0..row_count).filter(is_first).collect(),
        groups: renumber_labels(&groups),
    }
}

/// Counts the distinct rows up to `limit`, reading only as long a prefix as that needs.
pub fn count_distinct_rows<K: Iterator<Item = u64>>(
    row_count: usize,
    limit: usize,
    get_key: impl Fn(usize) -> K + Sync,
) -> usize {
    let mut prefix_length = limit.max(1);
    loop {
        prefix_length = prefix_length.saturating_mul(4).min(row_count);
        let count = group_duplicates(prefix_length, &get_key).first_rows.len();
        if count >= limit || prefix_length == row_count {
            return count.min(limit);
        }
    }
}

/// Encodes `value` for [`group_duplicates`], so that −0 equals 0 and all NaNs are equal.
#[inline]
pub fn encode_key(value: f64) -> u64 {
    if value.is_nan() {
        u64::MAX
    } else {
        (value + 0.0).to_bits()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::method::Seed;

    #[test]
    fn duplicate_groups_match_a_linear_search() {
        let mut random = Seed(0).random("rows");
        let values = [0.0, -0.0, 1.0, f64::NAN, -f64::NAN];
        let mut draw_row = |_| [(); 4].map(|()| values[random.random_range(0..values.len())]);
        let rows: Vec<[f64; 4]> = (0..500).map(&mut draw_row).collect();
        let get_key = |row: usize| rows[row].into_iter().map(encode_key);
        let actual = group_duplicates(rows.len(), get_key);
        for (row, &group) in rows.iter().zip(&actual.groups) {
            let is_equal = |other: &[f64; 4]| {
                let mut pairs = row.iter().zip(other);
                pairs.all(|(a, b)| a == b || a.is_nan() && b.is_nan())
            };
            let expected = rows.iter().position(is_equal).unwrap();
            assert_eq!(actual.first_rows[group as usize], expected);
        }
        assert_eq!(count_distinct_rows(500, 7, get_key), 7);
        assert_eq!(
            count_distinct_rows(500, 400, get_key),
            actual.first_rows.len()
        );
    }

    #[test]
    fn labels_are_numbered_by_first_occurrence() {
        assert_eq!(
            renumber_labels(&[7, INVALID_INDEX, 2, 7]),
            [0, INVALID_INDEX, 1, 0]
        );
        let sets = UnionFind::new(5);
        assert!(sets.union(4, 1) && sets.union(3, 0) && !sets.union(1, 4));
        assert_eq!(sets.to_labels(), [0, 1, 2, 0, 1]);
    }
}
