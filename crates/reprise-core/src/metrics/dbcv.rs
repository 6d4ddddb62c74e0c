//! Density-based clustering validation (Moulavi et al., 2014), on Euclidean distances.
//!
//! The core distances take O(m²) time for a cluster of m rows, and memory is linear. All distances
//! are kept squared until the final ratio.
//!
//! Most mutual reachabilities equal a core distance, so a cluster has many minimum spanning trees,
//! and the score depends on which is chosen. This is the tree of Prim's algorithm from the first
//! row, with ties going to the earlier row, as in the `hdbscan` package. The Borůvka search of
//! [`Tree`](crate::distance::tree::Tree) breaks ties by its spatial layout and gives other scores.

use pulp::Arch;
use rayon::prelude::*;

use super::{ClusteringInput, Metric, MetricInfo, MetricResult, NoisePolicy};
use crate::matrix::Matrix;
use crate::simd::run_vectorised;

/// The number of independent accumulators in a reduction. It is fixed, so that the result does not
/// depend on the SIMD level.
const LANES: usize = 16;

#[derive(Default)]
pub(super) struct Dbcv;

impl Metric for Dbcv {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "dbcv",
        summary: "Density-based validity: each cluster's separation against its sparsest part; a noise row or a singleton counts 0",
        needs_classes: false,
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        let mut points = input.collect_cluster_points(NoisePolicy::Exclude)?;
        points.retain(|cluster| cluster.rows() > 1);
        if points.len() < 2 {
            return Ok(None);
        }
        let arch = Arch::new();
        let clusters = points.par_iter().map(|points| Cluster::new(points, arch));
        let clusters: Vec<Cluster> = clusters.collect();
        let separations = compute_separations(&clusters, arch);
        let compute_term = |(cluster, separation): (&Cluster, f64)| {
            let (separation, sparseness) = (separation.sqrt(), cluster.sparseness.sqrt());
            match separation.max(sparseness) {
                0.0 => 0.0,
                scale => cluster.size as f64 * (separation - sparseness) / scale,
            }
        };
        let total: f64 = clusters.iter().zip(separations).map(compute_term).sum();
        Ok(Some(total / input.labels().len() as f64))
    }
}

struct Cluster {
    size: usize,
    /// The longest edge between internal nodes of the spanning tree, or else its longest edge.
    sparseness: f64,
    /// The nodes of degree above 1, or else the first row.
    internal_points: Matrix,
    internal_cores: Vec<f64>,
}

impl Cluster {
    fn new(points: &Matrix, arch: Arch) -> Self {
        let (size, columns) = (
            points.rows(),
            transpose(points.iter_rows(), points.columns()),
        );
        let compute_core = |buffers: &mut [Vec<f64>; 2], row: usize| {
            run_vectorised(
                arch,
                #[inline(always)]
                || compute_core_distance(&columns, points.row(row), buffers),
            )
        };
        let rows = (0..size).into_par_iter().with_min_len(64);
        let create_buffers = || [vec![0.0; size], vec![0.0; size]];
        let cores: Vec<f64> = rows.map_init(create_buffers, compute_core).collect();
        let edges = run_vectorised(
            arch,
            #[inline(always)]
            || run_prim(points, columns, &cores),
        );

        let mut degrees = vec![0_u32; size];
        for &row in edges.iter().flat_map(|(_, ends)| ends) {
            degrees[row] += 1;
        }
        let find_longest = |min_degree: u32| {
            let is_included = |ends: &[usize; 2]| ends.iter().all(|&it| degrees[it] >= min_degree);
            let included_edges = edges.iter().filter(|(_, ends)| is_included(ends));
            included_edges.map(|edge| edge.0).reduce(f64::max)
        };
        let mut internal_rows = Vec::from_iter((0..size).filter(|&row| degrees[row] > 1));
        internal_rows.extend(internal_rows.is_empty().then_some(0));
        Self {
            size,
            sparseness: (find_longest(2).or_else(|| find_longest(1))).expect("there are two rows"),
            internal_points: points.select_rows(&internal_rows),
            internal_cores: internal_rows.iter().map(|&row| cores[row]).collect(),
        }
    }
}

/// Returns the all-points core distance of `point`: the power mean of its distances with the
/// exponent −d, for d columns. Duplicates of `point` add nothing to the sum.
#[inline(always)]
fn compute_core_distance(columns: &[Vec<f64>], point: &[f64], buffers: &mut [Vec<f64>; 2]) -> f64 {
    let [ratios, powers] = buffers;
    fill_distances(columns, point, ratios);
    for distance in ratios.iter_mut() {
        *distance = if *distance > 0.0 {
            *distance
        } else {
            f64::INFINITY
        };
    }
    let nearest = find_minimum(ratios);
    if nearest.is_infinite() {
        return 0.0;
    }
    // Ratios to the nearest distance are at most 1, so no power overflows.
    ratios.iter_mut().for_each(|it| *it = nearest / *it);
    let dimension = point.len();
    match dimension % 2 {
        0 => powers.fill(1.0),
        _ => update_each(powers, ratios, |_, ratio| ratio.sqrt()),
    }
    let mut exponent = dimension / 2;
    while exponent > 0 {
        if exponent % 2 == 1 {
            update_each(powers, ratios, |power, ratio| power * ratio);
        }
        exponent /= 2;
        if exponent > 0 {
            ratios.iter_mut().for_each(|ratio| *ratio *= *ratio);
        }
    }
    let mean = reduce_in_lanes(powers, 0.0, |a, b| a + b) / (powers.len() - 1) as f64;
    nearest * libm::pow(mean, -2.0 / dimension as f64)
}

/// Returns the edges of the minimum spanning tree under mutual reachability, as `(length, rows)`.
#[inline(always)]
fn run_prim(points: &Matrix, mut columns: Vec<Vec<f64>>, cores: &[f64]) -> Vec<(f64, [usize; 2])> {
    // These and `columns` hold the rows outside the tree, in ascending order.
    let mut rows = Vec::from_iter(0..cores.len());
    let mut outside_cores = cores.to_vec();
    let mut lengths = vec![f64::INFINITY; cores.len()];
    let mut parents = vec![0; cores.len()];

    let (mut distances, mut edges, mut index) = (lengths.clone(), Vec::new(), 0);
    while rows.len() > 1 {
        let row = rows.remove(index);
        parents.remove(index);
        for values in columns.iter_mut().chain([&mut outside_cores, &mut lengths]) {
            values.remove(index);
        }
        distances.pop();
        fill_distances(&columns, points.row(row), &mut distances);
        let (core, links) = (cores[row], lengths.iter_mut().zip(&mut parents));
        for ((length, parent), (&distance, &other_core)) in
            links.zip(distances.iter().zip(&outside_cores))
        {
            let candidate = select_max(select_max(distance, other_core), core);
            let is_better = (candidate < *length) | ((candidate == *length) & (row < *parent));
            *length = if is_better { candidate } else { *length };
            *parent = if is_better { row } else { *parent };
        }
        let shortest = find_minimum(&lengths);
        index = lengths.iter().position(|&it| it == shortest).unwrap_or(0);
        edges.push((shortest, [parents[index], rows[index]]));
    }
    edges
}

/// Returns each cluster's minimum mutual reachability from its internal nodes to another's.
fn compute_separations(clusters: &[Cluster], arch: Arch) -> Vec<f64> {
    let points = clusters
        .iter()
        .flat_map(|it| it.internal_points.iter_rows());
    let columns = transpose(points, clusters[0].internal_points.columns());
    let cores = Vec::from_iter(clusters.iter().flat_map(|it| &it.internal_cores).copied());
    let mut end = 0;
    let ranges = Vec::from_iter(clusters.iter().map(|cluster| {
        end += cluster.internal_cores.len();
        end - cluster.internal_cores.len()..end
    }));
    let compute_separation = |(cluster, range): (&Cluster, std::ops::Range<usize>)| {
        run_vectorised(
            arch,
            #[inline(always)]
            || {
                let (mut distances, mut separation) = (cores.clone(), f64::INFINITY);
                for (point, &core) in cluster
                    .internal_points
                    .iter_rows()
                    .zip(&cluster.internal_cores)
                {
                    if core < separation {
                        fill_distances(&columns, point, &mut distances);
                        update_each(&mut distances, &cores, select_max);
                        distances[range.clone()].fill(f64::INFINITY);
                        separation = separation.min(find_minimum(&distances).max(core));
                    }
                }
                separation
            },
        )
    };
    clusters
        .par_iter()
        .zip(ranges)
        .map(compute_separation)
        .collect()
}

fn transpose<'a>(points: impl Iterator<Item = &'a [f64]>, column_count: usize) -> Vec<Vec<f64>> {
    let mut columns = vec![Vec::new(); column_count];
    for point in points {
        for (column, &value) in columns.iter_mut().zip(point) {
            column.push(value);
        }
    }
    columns
}

/// Writes the squared distance from `point` to each row of `columns` into `distances`.
#[inline(always)]
fn fill_distances(columns: &[Vec<f64>], point: &[f64], distances: &mut [f64]) {
    distances.fill(0.0);
    for (column, &origin) in columns.iter().zip(point) {
        update_each(distances, column, |sum, value| {
            sum + (value - origin) * (value - origin)
        });
    }
}

#[inline(always)]
fn update_each(values: &mut [f64], operands: &[f64], update: impl Fn(f64, f64) -> f64) {
    for (value, &operand) in values.iter_mut().zip(operands) {
        *value = update(*value, operand);
    }
}

/// Unlike `f64::max`, this is a single SIMD instruction.
#[inline(always)]
fn select_max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn find_minimum(values: &[f64]) -> f64 {
    reduce_in_lanes(values, f64::INFINITY, |a, b| if a < b { a } else { b })
}

#[inline(always)]
fn reduce_in_lanes(values: &[f64], identity: f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, remainder) = values.as_chunks::<LANES>();
    let mut lanes = [identity; LANES];
    for chunk in chunks {
        update_each(&mut lanes, chunk, &combine);
    }
    lanes
        .iter()
        .chain(remainder)
        .fold(identity, |a, &b| combine(a, b))
}
