//! The clustering-feature tree, with scikit-learn's insertion and split rules.

use super::centroids::{Centroids, WideCentroids};
use crate::cluster::points::Points;
use crate::cluster::prototypes::find_argmin;
use crate::matrix::Matrix;
use crate::progress::Step;

/// From this many columns, [`WideCentroids`] is the faster layout.
const MIN_WIDE_COLUMNS: usize = 24;
/// The number of rows between progress reports.
const REPORT_INTERVAL: usize = 256;

/// The subclusters produced by one pass over the rows.
pub(super) struct Leaves {
    /// Each leaf's centroid.
    pub centroids: Matrix,
    /// The leaf into which each row was inserted.
    pub row_leaves: Vec<u32>,
}

impl Leaves {
    /// Inserts `rows` in order. Returns `None` as soon as there are more than `max_leaves` leaves.
    pub fn build(
        rows: &Matrix,
        threshold: f64,
        branching: usize,
        max_leaves: usize,
    ) -> Option<Self> {
        match rows.columns() < MIN_WIDE_COLUMNS {
            true => Self::build_with::<Points>(rows, threshold, branching, max_leaves),
            false => Self::build_with::<WideCentroids>(rows, threshold, branching, max_leaves),
        }
    }

    fn build_with<C: Centroids>(
        rows: &Matrix,
        threshold: f64,
        branching: usize,
        max_leaves: usize,
    ) -> Option<Self> {
        let step = Step::new("BIRCH tree", rows.rows());
        let mut tree = Tree {
            squared_threshold: threshold * threshold,
            branching,
            scatters: Vec::new(),
        };
        let mut root = Node::<C>::new(rows.columns());
        let mut row_leaves = Vec::with_capacity(rows.rows());
        for row in rows.iter_rows() {
            row_leaves.push(tree.insert(&mut root, row) as u32);
            if row_leaves.len().is_multiple_of(REPORT_INTERVAL) {
                step.advance(REPORT_INTERVAL);
            }
            if tree.scatters.len() > max_leaves {
                return None;
            }
            if root.entries.len() > branching {
                for half in std::mem::replace(&mut root, Node::new(rows.columns())).split() {
                    root.push_child(half);
                }
            }
        }
        let mut centroids = Matrix::zeros(tree.scatters.len(), rows.columns());
        root.copy_leaves(&mut centroids);
        Some(Self {
            centroids,
            row_leaves,
        })
    }

    /// Counts the rows in each leaf.
    pub fn count_rows(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.centroids.rows()];
        self.row_leaves
            .iter()
            .for_each(|&leaf| sizes[leaf as usize] += 1);
        sizes
    }

    /// Returns whether each of `rows` equals the centroid of its leaf.
    pub fn are_exact(&self, rows: &Matrix) -> bool {
        rows.iter_rows()
            .zip(&self.row_leaves)
            .all(|(row, &leaf)| row == self.centroids.row(leaf as usize))
    }
}

struct Tree {
    squared_threshold: f64,
    branching: usize,
    /// Each leaf's sum of squared distances from its centroid. Unlike a sum of squared norms, it
    /// has no catastrophic cancellation far from the origin.
    scatters: Vec<f64>,
}

struct Node<C> {
    centroids: C,
    entries: Vec<Entry<C>>,
}

struct Entry<C> {
    row_count: f64,
    target: EntryTarget<C>,
}

enum EntryTarget<C> {
    Leaf(usize),
    Child(Node<C>),
}

impl Tree {
    /// Inserts `row` under `node`, which may then exceed `branching` entries, and returns the row's
    /// leaf.
    fn insert<C: Centroids>(&mut self, node: &mut Node<C>, row: &[f64]) -> usize {
        let (index, squared_distance) = node.centroids.find_nearest(row);
        let Some(entry) = node.entries.get_mut(index) else {
            return self.create_leaf(node, row);
        };
        let row_count = entry.row_count + 1.0;
        let (leaf, overfull) = match &mut entry.target {
            EntryTarget::Leaf(leaf) => {
                let scatter = self.scatters[*leaf] + squared_distance * entry.row_count / row_count;
                if scatter > self.squared_threshold * row_count {
                    return self.create_leaf(node, row);
                }
                self.scatters[*leaf] = scatter;
                (*leaf, None)
            }
            EntryTarget::Child(child) => {
                let leaf = self.insert(child, row);
                let overfull = child.entries.len() > self.branching;
                (
                    leaf,
                    overfull.then(|| std::mem::replace(child, Node::new(0))),
                )
            }
        };
        match overfull.map(Node::split) {
            None => {
                entry.row_count = row_count;
                node.centroids.move_towards(index, row, 1.0 / row_count);
            }
            Some([first, second]) => {
                let centroid;
                (centroid, *entry) = first.into_entry();
                node.centroids.set(index, &centroid);
                node.push_child(second);
            }
        }
        leaf
    }

    fn create_leaf<C: Centroids>(&mut self, node: &mut Node<C>, row: &[f64]) -> usize {
        let leaf = self.scatters.len();
        self.scatters.push(0.0);
        node.push(
            row,
            Entry {
                row_count: 1.0,
                target: EntryTarget::Leaf(leaf),
            },
        );
        leaf
    }
}

impl<C: Centroids> Node<C> {
    fn new(width: usize) -> Self {
        Self {
            centroids: C::new(width),
            entries: Vec::new(),
        }
    }

    fn push(&mut self, centroid: &[f64], entry: Entry<C>) {
        self.centroids.push(centroid);
        self.entries.push(entry);
    }

    fn push_child(&mut self, child: Self) {
        let (centroid, entry) = child.into_entry();
        self.push(&centroid, entry);
    }

    /// Returns the centroid of all rows under this node, and the parent's entry for it.
    fn into_entry(self) -> (Vec<f64>, Entry<C>) {
        let (mut centroid, mut row_count) = (self.centroids.get(0), 0.0);
        for (index, entry) in self.entries.iter().enumerate() {
            row_count += entry.row_count;
            for (coordinate, value) in centroid.iter_mut().zip(self.centroids.get(index)) {
                *coordinate += entry.row_count / row_count * (value - *coordinate);
            }
        }
        (
            centroid,
            Entry {
                row_count,
                target: EntryTarget::Child(self),
            },
        )
    }

    /// Splits the node by assigning each entry to the nearer of the two farthest entries.
    fn split(self) -> [Self; 2] {
        let count = self.entries.len();
        let centroids: Vec<Vec<f64>> = (0..count).map(|index| self.centroids.get(index)).collect();
        let points = Points::from_matrix(&Matrix::from_rows(&centroids));
        let squared_distances: Vec<f64> = centroids
            .iter()
            .flat_map(|centroid| points.compute_squared_distances(centroid))
            .collect();
        let farthest = find_argmin(
            squared_distances
                .iter()
                .map(|squared_distance| -squared_distance),
        )
        .max(1);
        let (first, second) = (farthest / count, farthest % count);
        let mut halves = [0, 1].map(|_| Self::new(centroids[0].len()));
        for (index, entry) in self.entries.into_iter().enumerate() {
            let is_in_first_half = index == first
                || squared_distances[first * count + index]
                    < squared_distances[second * count + index];
            halves[usize::from(!is_in_first_half)].push(&centroids[index], entry);
        }
        halves
    }

    fn copy_leaves(&self, out: &mut Matrix) {
        for (index, entry) in self.entries.iter().enumerate() {
            match &entry.target {
                EntryTarget::Leaf(leaf) => out
                    .row_mut(*leaf)
                    .copy_from_slice(&self.centroids.get(index)),
                EntryTarget::Child(child) => child.copy_leaves(out),
            }
        }
    }
}
