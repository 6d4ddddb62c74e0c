//! Builds the tree: partitions the distinct rows into tiles of nearby rows.

use std::sync::{Arc, OnceLock};

use pulp::Arch;
use rayon::prelude::*;

use super::{Node, Tree};
use crate::distance::quantised::Quantised;
use crate::distance::tiles::LANES;
use crate::distance::{Distance, Geometry, Span};
use crate::partition::{INVALID_INDEX, encode_key, group_duplicates};

/// The number of rows sampled to choose the split column.
const SPLIT_SAMPLE_SIZE: usize = 48;
/// A cut is moved past ties only if both sides keep at least this many rows.
const MIN_LEAF_ROWS: usize = LANES / 3;
/// From this depth on, splits are balanced, which bounds the depth.
const MAX_UNBALANCED_DEPTH: usize = 64;
/// Fewer rows than this are split on one thread.
const MIN_PARALLEL_ROWS: usize = 2048;
/// For fewer distinct rows than this, quantising costs more than it saves.
const MIN_QUANTISED_ROWS: usize = 768;

/// A row, with its value in the column being split.
#[derive(Clone, Copy)]
struct Item {
    key: i64,
    row: u32,
}

enum Subtree {
    Leaf { rows: usize },
    Split(Box<(Subtree, Subtree)>),
}

/// Returns, for each row, the first row that equals it, or `INVALID_INDEX` if it is blank.
fn find_first_duplicates(distance: &dyn Distance) -> Vec<u32> {
    let duplicates = distance.geometry().map(|geometry| {
        group_duplicates(distance.rows(), |row| {
            (0..geometry.columns()).map(move |column| encode_key(geometry.value(row, column)))
        })
    });
    let get_first_row = |row: usize| match &duplicates {
        _ if distance.is_blank(row) => INVALID_INDEX,
        Some(duplicates) => duplicates.first_rows[duplicates.groups[row] as usize] as u32,
        None => row as u32,
    };
    (0..distance.rows()).map(get_first_row).collect()
}

impl<'a> Tree<'a> {
    /// Builds the tree in O(n log n) time.
    pub fn new(distance: Arc<dyn Distance + 'a>) -> Self {
        let first_rows = find_first_duplicates(&*distance);
        let distinct = (0..first_rows.len() as u32).filter(|&row| first_rows[row as usize] == row);
        let mut items: Vec<Item> = distinct.map(|row| Item { key: 0, row }).collect();
        let geometry = distance.geometry();
        let mut tree = Self {
            geometry: None,
            quantised: None,
            cached_lists: OnceLock::new(),
            nodes: Vec::new(),
            spans: Vec::new(),
            columns: geometry.map_or(0, Geometry::columns),
            leaves: Vec::new(),
            rows: Vec::with_capacity(items.len() + LANES),
            weights: Vec::new(),
            has_duplicates: false,
            slots: first_rows,
            arch: Arch::new(),
            distance: Arc::clone(&distance),
        };
        if !items.is_empty() {
            let subtree = split_items(geometry, &mut items, 0);
            tree.append_nodes(&subtree, INVALID_INDEX, &mut &items[..]);
        }
        tree.assign_slots();
        if let Some(geometry) = geometry {
            tree.compute_spans(geometry);
        }
        if items.len() >= MIN_QUANTISED_ROWS {
            tree.quantise();
        }
        tree
    }

    /// Quantises the rows if the distance allows it.
    pub(in crate::distance) fn quantise(&mut self) {
        self.quantised = (self.geometry.as_deref())
            .and_then(|geometry| Quantised::new(geometry, self.leaves.len(), self.spans(0)));
    }

    fn append_nodes(&mut self, subtree: &Subtree, parent: u32, items: &mut &[Item]) {
        let (index, first_tile) = (self.nodes.len(), self.leaves.len() as u32);
        self.nodes.push(Node {
            tiles: first_tile..first_tile,
            parent,
            second_child: INVALID_INDEX,
        });
        match subtree {
            Subtree::Leaf { rows } => {
                let (leaf_items, remaining) = items.split_at(*rows);
                *items = remaining;
                self.leaves.push(index as u32);
                self.rows.extend(leaf_items.iter().map(|item| item.row));
                self.rows.resize(self.leaves.len() * LANES, INVALID_INDEX);
            }
            Subtree::Split(children) => {
                self.append_nodes(&children.0, index as u32, items);
                self.nodes[index].second_child = self.nodes.len() as u32;
                self.append_nodes(&children.1, index as u32, items);
            }
        }
        self.nodes[index].tiles.end = self.leaves.len() as u32;
    }

    /// Replaces each row's first duplicate by its slot, and counts the rows in each slot.
    fn assign_slots(&mut self) {
        let mut slot_by_row = vec![INVALID_INDEX; self.slots.len()];
        self.weights = vec![0; self.rows.len()];
        for (slot, &row) in self.rows.iter().enumerate() {
            if row != INVALID_INDEX {
                slot_by_row[row as usize] = slot as u32;
            }
        }
        for slot in self
            .slots
            .iter_mut()
            .filter(|first| **first != INVALID_INDEX)
        {
            *slot = slot_by_row[*slot as usize];
            self.weights[*slot as usize] += 1;
        }
        self.has_duplicates = self.weights.iter().any(|&weight| weight > 1);
    }

    /// Copies the columns in the order of the slots, and finds each node's spans.
    fn compute_spans(&mut self, source: &dyn Geometry) {
        // An empty slot repeats its tile's first row, which widens no span.
        let get_source_row = |slot: usize| match self.rows[slot] {
            INVALID_INDEX => self.rows[slot - slot % LANES],
            row => row,
        };
        let geometry = source.select(
            &(0..self.slot_count())
                .map(get_source_row)
                .collect::<Vec<_>>(),
        );
        let columns = self.columns;
        let mut spans = vec![Span::EMPTY; self.nodes.len() * columns];
        let by_node = spans.par_chunks_mut(columns.max(1)).zip(&self.nodes);
        let leaves = by_node.with_min_len(64).filter(|(_, node)| node.is_leaf());
        leaves.for_each(|(spans, node)| {
            for (column, span) in spans.iter_mut().enumerate() {
                let values = geometry.read_column(node.tiles.start as usize, column);
                *span = values.into_iter().fold(Span::EMPTY, Span::include);
            }
        });
        for (index, node) in self.nodes.iter().enumerate().rev() {
            for column in (0..columns).filter(|_| !node.is_leaf()) {
                let get_span = |child: usize| spans[child * columns + column];
                spans[index * columns + column] =
                    get_span(index + 1).join(get_span(node.second_child as usize));
            }
        }
        (self.geometry, self.spans) = (Some(geometry), spans);
    }
}

/// Reorders `items` so that each leaf is contiguous. Without `geometry` the order is unchanged.
fn split_items(geometry: Option<&dyn Geometry>, items: &mut [Item], depth: usize) -> Subtree {
    let rows = items.len();
    if rows <= LANES {
        return Subtree::Leaf { rows };
    }
    let mut cut = rows.div_ceil(LANES) / 2 * LANES;
    if let Some(geometry) = geometry {
        let column = find_widest_column(geometry, items);
        for item in items.iter_mut() {
            item.key = to_sort_key(geometry.value(item.row as usize, column));
        }
        items.select_nth_unstable_by_key(cut, |item| item.key);
        if depth < MAX_UNBALANCED_DEPTH {
            cut = move_cut_past_ties(items, cut);
        }
    }
    let (first, second) = items.split_at_mut(cut);
    let split_child = |items| split_items(geometry, items, depth + 1);
    Subtree::Split(Box::new(if rows < MIN_PARALLEL_ROWS {
        (split_child(first), split_child(second))
    } else {
        rayon::join(|| split_child(first), || split_child(second))
    }))
}

/// Returns an integer that sorts as `value` does, with NaN last.
fn to_sort_key(value: f64) -> i64 {
    match value.to_bits() as i64 {
        _ if value.is_nan() => i64::MAX,
        bits if bits < 0 => bits ^ i64::MAX,
        bits => bits,
    }
}

/// Returns the column with the largest mean difference between sampled rows.
fn find_widest_column(geometry: &dyn Geometry, items: &[Item]) -> usize {
    let count = SPLIT_SAMPLE_SIZE.min(items.len());
    // Pairs are half the list apart, because adjacent rows are often similar.
    let row = |index: usize| items[index * items.len() / count].row as usize;
    let pairs: Vec<_> = (0..count / 2)
        .map(|index| (row(index), row(index + count / 2)))
        .collect();
    let spread = |column: usize| -> f64 {
        let difference = |&(a, b): &(usize, usize)| {
            let (x, y) = (geometry.value(a, column), geometry.value(b, column));
            match (x.is_nan(), y.is_nan()) {
                (true, true) => 0.0,
                (false, false) => geometry.scale_difference((x - y).abs()),
                _ => geometry.scale_difference(f64::INFINITY),
            }
        };
        pairs.iter().map(difference).sum()
    };
    let spreads = (0..geometry.columns()).map(|column| (spread(column), column));
    spreads
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0, |(_, column)| column)
}

/// Moves a `cut` that falls among equal keys to one end of their run, so that the children do not
/// overlap and a categorical column can prune a node.
fn move_cut_past_ties(items: &mut [Item], cut: usize) -> usize {
    let pivot = items[cut].key;
    let (mut start, mut end) = (cut, cut);
    for index in (0..cut).rev() {
        if items[index].key == pivot {
            start -= 1;
            items.swap(index, start);
        }
    }
    if start == cut {
        return cut;
    }
    for index in cut..items.len() {
        if items[index].key == pivot {
            items.swap(index, end);
            end += 1;
        }
    }
    let smaller_side = |cut: usize| cut.min(items.len() - cut);
    let best = std::cmp::max_by_key(start, end, |&cut| smaller_side(cut));
    if smaller_side(best) < MIN_LEAF_ROWS {
        cut
    } else {
        best
    }
}
