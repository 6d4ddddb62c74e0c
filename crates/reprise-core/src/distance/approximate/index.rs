//! The inverted file: blocks of nearby points, and their centroids.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use pulp::Arch;
use rayon::prelude::*;

use super::PointSet;
use super::byte_codes::{ByteCodes, EncodedQuery, GROUP_SIZE};
use crate::distance::tiles::iter_lanes;
use crate::distance::tree::Neighbour;
use crate::distance::{Neighbours, Norm};
use crate::linalg::single_precision::{
    AbsoluteDifference, LANES, LeftFactor, SquaredDifference, sum_terms,
};
use crate::progress::Step;
use crate::simd::run_vectorised;

/// The mean number of points in a k-means cell is √n / 2, and at least this.
const MIN_CELL_SIZE: usize = 128;
/// A cell with this multiple of the mean size is split, which bounds the work on duplicates.
const MAX_BLOCK_RATIO: usize = 3;
/// k-means is fitted to a sample with about this many points per cell.
const SAMPLE_ROWS_PER_CELL: usize = 32;
const K_MEANS_ITERATIONS: usize = 2;
/// The number of points that a parallel task assigns to cells.
const BATCH_SIZE: usize = 256;

/// Points stored dimension after dimension, padded to whole vectors.
#[derive(Clone, Debug)]
struct Block {
    rows: Vec<usize>,
    values: Vec<f32>,
}

impl Block {
    fn new(points: &PointSet, rows: Vec<usize>) -> Self {
        let width = rows.len().next_multiple_of(LANES);
        let mut values = vec![f32::INFINITY; width * points.dims];
        for (lane, &row) in rows.iter().enumerate() {
            for (dim, &value) in points.row(row).iter().enumerate() {
                values[dim * width + lane] = value;
            }
        }
        Self { rows, values }
    }

    /// Builds the block of the centroids of the non-empty `groups` of `points`.
    fn from_centroids(points: &PointSet, groups: &[Vec<usize>]) -> Self {
        let compute_centroid = |rows: &Vec<usize>| {
            let mut sums = vec![0.0; points.dims];
            for &row in rows {
                (sums.iter_mut().zip(points.row(row))).for_each(|(sum, value)| *sum += value);
            }
            let row_count = rows.len() as f32;
            sums.into_iter().map(move |sum| sum / row_count)
        };
        let centroids = PointSet {
            values: groups.par_iter().flat_map_iter(compute_centroid).collect(),
            dims: points.dims,
        };
        Self::new(&centroids, (0..groups.len()).collect())
    }
}

/// Compares queries with a block.
#[derive(Clone, Copy, Debug)]
struct Kernel {
    norm: Norm,
    arch: Arch,
}

impl Kernel {
    /// Yields, for each of `queries`, its distances to the points of `block`: squared for L2, and
    /// infinite in the padding.
    fn compute_distances<'a>(
        self,
        queries: &PointSet,
        block: &Block,
        buffer: &'a mut Vec<f32>,
    ) -> impl Iterator<Item = &'a [f32]> + use<'a> {
        let width = block.values.len() / queries.dims;
        buffer.resize(queries.row_count() * width, 0.0);
        let sum = match self.norm {
            Norm::L1 => sum_terms::<AbsoluteDifference>,
            Norm::L2 => sum_terms::<SquaredDifference>,
        };
        let left = LeftFactor::rows(&queries.values, queries.dims);
        sum(self.arch, left, &block.values, width, buffer);
        buffer.chunks_exact(width)
    }

    /// Groups the rows of `points` by their nearest of `centroids`, and omits empty groups.
    fn assign_rows(self, points: &PointSet, centroids: &Block) -> Vec<Vec<usize>> {
        let step = Step::new("neighbour index", points.row_count());
        let label_batch = |buffer: &mut Vec<f32>, values: &[f32]| -> Vec<usize> {
            step.advance(values.len() / points.dims);
            let queries = PointSet {
                values: values.to_vec(),
                dims: points.dims,
            };
            let find_nearest = |distances: &[f32]| {
                let min_bits = distances.iter().map(|distance| distance.to_bits()).min()?;
                distances.iter().position(|x| x.to_bits() == min_bits)
            };
            let distances = self.compute_distances(&queries, centroids, buffer);
            distances.filter_map(find_nearest).collect()
        };
        let batches = points.values.par_chunks(BATCH_SIZE * points.dims);
        let labels: Vec<_> = batches.map_init(Vec::new, label_batch).collect();
        let mut groups = vec![Vec::new(); centroids.rows.len()];
        for (row, &label) in labels.iter().flatten().enumerate() {
            groups[label].push(row);
        }
        groups.retain(|rows| !rows.is_empty());
        groups
    }

    /// Partitions `points` into cells of about `cell_size` by k-means, started from evenly spaced
    /// rows.
    fn partition_rows(self, points: &PointSet, cell_size: usize) -> Vec<Vec<usize>> {
        // Unlike a fixed stride, this does not alias with classes that alternate by row.
        const GOLDEN_RATIO_FRACTION: f64 = 0.618_033_988_749_894_9;
        let stride = cell_size / SAMPLE_ROWS_PER_CELL;
        let get_row = |index: usize| {
            let offset = (index as f64 * GOLDEN_RATIO_FRACTION).fract() * stride as f64;
            index * stride + offset as usize
        };
        let sample_size = points.row_count() / stride;
        let sample = points.select_rows((0..sample_size).map(get_row));
        let seed_rows = (0..sample_size).step_by(cell_size / stride);
        let mut groups: Vec<Vec<usize>> = seed_rows.map(|row| vec![row]).collect();
        for _ in 0..K_MEANS_ITERATIONS {
            groups = self.assign_rows(&sample, &Block::from_centroids(&sample, &groups));
        }
        self.assign_rows(points, &Block::from_centroids(&sample, &groups))
    }
}

/// Nearby points, in the form that suits the norm.
#[derive(Clone, Debug)]
enum Cell {
    L1(Vec<usize>, ByteCodes),
    L2(Block),
}

impl Cell {
    fn new(points: &PointSet, rows: Vec<usize>, norm: Norm) -> Self {
        match norm {
            Norm::L1 => {
                let codes = ByteCodes::new(points, &rows);
                Self::L1(rows, codes)
            }
            Norm::L2 => Self::L2(Block::new(points, rows)),
        }
    }

    fn rows(&self) -> &[usize] {
        match self {
            Self::L1(rows, _) | Self::L2(Block { rows, .. }) => rows,
        }
    }
}

/// An index for approximate neighbour queries.
#[derive(Clone, Debug)]
pub(crate) struct InvertedFile {
    points: Arc<PointSet>,
    cells: Vec<Cell>,
    centroids: Block,
    candidate_count: usize,
    kernel: Kernel,
}

impl InvertedFile {
    /// Indexes `points` for searches that compare a query with at least `candidate_count` of them.
    pub fn new(points: &Arc<PointSet>, norm: Norm, candidate_count: usize, arch: Arch) -> Self {
        let (kernel, row_count) = (Kernel { norm, arch }, points.row_count());
        let cell_size = MIN_CELL_SIZE.max(row_count.isqrt() / 2);
        let cells = match row_count <= candidate_count.max(cell_size) {
            true => vec![(0..row_count).collect()],
            false => kernel.partition_rows(points, cell_size),
        };
        let groups = (cells.iter()).flat_map(|rows| rows.chunks(MAX_BLOCK_RATIO * cell_size));
        let groups: Vec<Vec<usize>> = groups.map(<[usize]>::to_vec).collect();
        Self {
            centroids: Block::from_centroids(points, &groups),
            cells: (groups.into_par_iter())
                .map(|rows| Cell::new(points, rows, norm))
                .collect(),
            points: Arc::clone(points),
            candidate_count,
            kernel,
        }
    }

    /// Finds the `k` nearest other points of each indexed point, or all if there are fewer.
    pub fn find_neighbours(&self, k: usize) -> Neighbours {
        let k = k.min(self.points.row_count().saturating_sub(1));
        let step = Step::new("neighbours", self.points.row_count());
        // The points of one cell probe the same cells, which then stay in the CPU cache.
        let search_cell = |cell: &Cell| {
            step.advance(cell.rows().len());
            self.find_lists(&self.points.select_rows(cell.rows().iter().copied()), k + 1)
        };
        let batches: Vec<_> = self.cells.par_iter().map(search_cell).collect();
        let mut lists = vec![&[][..]; self.points.row_count()];
        for (cell, batch) in self.cells.iter().zip(&batches) {
            for (&row, list) in cell.rows().iter().zip(batch.chunks(k + 1)) {
                lists[row] = list;
            }
        }
        let others = lists.iter().zip(0..).flat_map(|(list, row)| {
            let others = list.iter().filter(move |other| other.id() != row);
            others.take(k).copied()
        });
        self.collect_neighbours(others, self.points.row_count(), k)
    }

    /// Finds the `k` nearest indexed points of each of `queries`, or all if there are fewer. Runs
    /// on one thread.
    pub fn search(&self, queries: &PointSet, k: usize) -> Neighbours {
        let k = k.min(self.points.row_count());
        let lists = self.find_lists(queries, k.max(1));
        let neighbours = lists.into_iter().take(queries.row_count() * k);
        self.collect_neighbours(neighbours, queries.row_count(), k)
    }

    /// Collects `list_count` lists of `k` `neighbours`, whose L2 distances are squared.
    fn collect_neighbours(
        &self,
        neighbours: impl Iterator<Item = Neighbour>,
        list_count: usize,
        k: usize,
    ) -> Neighbours {
        let mut indices = Vec::with_capacity(list_count * k);
        let mut distances = Vec::with_capacity(list_count * k);
        neighbours.for_each(|neighbour| {
            indices.push(neighbour.id());
            distances.push(match self.kernel.norm {
                Norm::L1 => neighbour.distance(),
                Norm::L2 => neighbour.distance().sqrt(),
            });
        });
        Neighbours {
            k,
            indices,
            distances,
        }
    }

    /// Returns the `k` nearest indexed points of each of `queries` in turn, nearest first, with L2
    /// distances squared. `k` is at least 1.
    fn find_lists(&self, queries: &PointSet, k: usize) -> Vec<Neighbour> {
        let mut lists = vec![Neighbour::NONE; queries.row_count() * k];
        let (kernel, mut buffer) = (self.kernel, Vec::new());
        for probe in self.select_probes(queries, self.candidate_count.max(k)) {
            let members = probe.queries.iter().copied();
            match probe.cell {
                Cell::L1(rows, codes) => run_vectorised(
                    kernel.arch,
                    #[inline(always)]
                    || {
                        let mut encoded = EncodedQuery::default();
                        for query in members {
                            codes.encode_query(queries.row(query), &mut encoded);
                            let list = &mut lists[query * k..][..k];
                            self.merge_by_bounds(
                                list,
                                (rows, codes),
                                (queries.row(query), &encoded),
                            );
                        }
                    },
                ),
                Cell::L2(block) => {
                    let selected = queries.select_rows(members.clone());
                    let distances = kernel.compute_distances(&selected, block, &mut buffer);
                    run_vectorised(
                        kernel.arch,
                        #[inline(always)]
                        || {
                            for (query, distances) in members.zip(distances) {
                                merge_candidates(
                                    &mut lists[query * k..][..k],
                                    &block.rows,
                                    distances,
                                );
                            }
                        },
                    );
                }
            }
        }
        lists
    }

    /// Merges `rows` into the sorted `list` of `query`, except those that their `codes` exclude.
    #[inline(always)]
    fn merge_by_bounds(
        &self,
        list: &mut [Neighbour],
        (rows, codes): (&[usize], &ByteCodes),
        (query, encoded): (&[f32], &EncodedQuery),
    ) {
        for (group, rows) in rows.chunks(GROUP_SIZE).enumerate() {
            let threshold = list[list.len() - 1].distance();
            let mask = codes.find_candidates(self.kernel.arch, encoded, group, threshold);
            for lane in iter_lanes(mask & ((1 << rows.len()) - 1)) {
                let distance = self.points.compute_l1_distance(rows[lane], query);
                insert_neighbour(list, Neighbour::new(distance, rows[lane] as u32));
            }
        }
    }

    /// Lists the cells that `queries` probe. A query probes its nearest cells until they hold
    /// `candidate_count` points. Near cells come first, so that most later candidates are rejected
    /// at once.
    fn select_probes(&self, queries: &PointSet, candidate_count: usize) -> Vec<Probe<'_>> {
        if self.cells.is_empty() {
            return Vec::new();
        }
        let mut probes = Vec::from_iter(self.cells.iter().map(|cell| Probe {
            cell,
            queries: Vec::new(),
            rank_sum: 0,
        }));
        let mut buffer = Vec::new();
        let distances = (self.kernel).compute_distances(queries, &self.centroids, &mut buffer);
        for (query, distances) in distances.enumerate() {
            let mut queue: BinaryHeap<_> = (0..self.cells.len())
                .map(|cell| Reverse(Neighbour::new(distances[cell], cell as u32)))
                .collect();
            let mut probed_count = 0;
            while probed_count < candidate_count
                && let Some(Reverse(nearest)) = queue.pop()
            {
                let probe = &mut probes[nearest.id() as usize];
                probe.queries.push(query);
                probe.rank_sum += probed_count;
                probed_count += probe.cell.rows().len();
            }
        }
        probes.retain(|probe| !probe.queries.is_empty());
        probes.sort_by_cached_key(|probe| probe.rank_sum / probe.queries.len());
        probes
    }
}

/// A cell, and the queries that are compared with it.
struct Probe<'a> {
    cell: &'a Cell,
    queries: Vec<usize>,
    /// The sum over `queries` of the number of points in nearer cells.
    rank_sum: usize,
}

/// Merges `rows`, which are at the padded `distances`, into the sorted `list`.
#[inline(always)]
fn merge_candidates(list: &mut [Neighbour], rows: &[usize], distances: &[f32]) {
    let last = list.len() - 1;
    for (distances, rows) in distances
        .as_chunks::<LANES>()
        .0
        .iter()
        .zip(rows.chunks(LANES))
    {
        let (threshold, mut mask) = (list[last].distance(), 0_u32);
        for (lane, &distance) in distances.iter().enumerate() {
            mask |= u32::from(distance <= threshold) << lane;
        }
        for lane in iter_lanes(mask & ((1 << rows.len()) - 1)) {
            insert_neighbour(list, Neighbour::new(distances[lane], rows[lane] as u32));
        }
    }
}

/// Inserts `candidate` into the sorted `list` and drops the farthest entry.
#[inline(always)]
fn insert_neighbour(list: &mut [Neighbour], candidate: Neighbour) {
    let mut position = list.len() - 1;
    if candidate < list[position] {
        while position > 0 && candidate < list[position - 1] {
            list[position] = list[position - 1];
            position -= 1;
        }
        list[position] = candidate;
    }
}
