//! Minimises UMAP's loss by Adam, on a sample of each point's edges and non-edges per epoch.

use pulp::Arch;
use rand::RngExt;
use rayon::prelude::*;

use crate::linalg::{Sparse, Symmetric};
use crate::matrix::Matrix;
use crate::method::{Random, Seed};
use crate::progress::Step;
use crate::reduce::columns::{centre_columns, compute_column_means, orthonormalise_columns};
use crate::simd::run_vectorised;

/// The similarity at distance d is 1/(1 + a·d^2b). These are the authors' fit for `min_dist` 0.
const CURVE_A: f32 = 1.9328;
const CURVE_B: f32 = 0.7905;
/// The weight of a point's repulsion per unit of edge weight: the authors' `negative_sample_rate`.
const REPULSION_WEIGHT: f32 = 10.0;
/// These are added to squared distances, and bound the forces.
const ATTRACTION_EPSILON: f32 = 1e-3;
const REPULSION_EPSILON: f32 = 0.03;

const EPOCH_COUNT: usize = 100;
/// The decay rates of Adam's first and second moments.
const MOMENT_DECAYS: [f32; 2] = [0.5, 0.9];

/// The number of random-walk steps that approximate the spectral initialisation.
const DIFFUSION_STEPS: usize = 40;
const STEPS_PER_ORTHONORMALISATION: usize = 10;
/// The probability that a step of the walk leaves its node.
const STEP_PROBABILITY: f64 = 0.75;
const INITIAL_STANDARD_DEVIATION: f64 = 2.0;

/// The number of other points that are processed together. It fixes the order of the sums, and so
/// does not depend on the SIMD level.
const LANES: usize = 8;
/// Each epoch draws this many samples of `NEGATIVE_BLOCKS × LANES` points, and repels each point
/// from one sample.
const NEGATIVE_SAMPLE_COUNT: usize = 128;
const NEGATIVE_BLOCKS: usize = 2;
/// The number of points in a parallel task.
const TASK_SIZE: usize = 256;

type Lanes = [f32; LANES];

/// `LANES` edges of one point, padded with edges of weight 0.
#[derive(Clone, Copy, Default)]
struct EdgeBlock {
    others: [u32; LANES],
    weights: Lanes,
}

impl EdgeBlock {
    fn new<'a>(edges: impl Iterator<Item = &'a (usize, f64)>, multiplier: usize) -> Self {
        let mut block = Self::default();
        for (lane, &(other, weight)) in edges.enumerate() {
            block.others[lane] = other as u32;
            // An edge pulls on both of its ends, so it counts twice.
            block.weights[lane] = (2.0 * multiplier as f64 * weight) as f32;
        }
        block
    }
}

/// The edges of one point.
struct Adjacency {
    /// The strongest edges, which every epoch uses.
    strongest: EdgeBlock,
    /// The other edges, in at least one block. An epoch uses one block, so the weights are
    /// multiplied by the number of blocks.
    alternating: Vec<EdgeBlock>,
    /// The weight of each negative sample.
    repulsion_weight: f32,
}

impl Adjacency {
    fn new(graph: &Sparse, row: usize) -> Self {
        let mut edges: Vec<(usize, f64)> = graph.row(row).collect();
        edges.sort_by(|a, b| b.1.total_cmp(&a.1));
        let weak_edges = edges.split_off(LANES.min(edges.len()));
        let block_count = weak_edges.len().div_ceil(LANES).max(1);
        let build_block = |first: usize| {
            EdgeBlock::new(
                weak_edges.iter().skip(first).step_by(block_count),
                block_count,
            )
        };
        let degree = graph.row_sum(row, |_| 1.0) as f32;
        Self {
            strongest: EdgeBlock::new(edges.iter(), 1),
            alternating: (0..block_count).map(build_block).collect(),
            repulsion_weight: REPULSION_WEIGHT * degree / (NEGATIVE_BLOCKS * LANES) as f32,
        }
    }
}

/// Returns the coordinates of the nodes of `graph` in `dims` dimensions.
pub(super) fn compute_layout(graph: &Sparse, dims: usize, seed: Seed, arch: Arch) -> Matrix {
    let row_count = graph.order();
    if row_count < 2 {
        return Matrix::zeros(row_count, dims);
    }
    let mut random = seed.random("umap");
    let progress = Step::new("UMAP", DIFFUSION_STEPS + EPOCH_COUNT);
    let initial = compute_initial_layout(graph, dims, &mut random, &progress);
    let mut positions: Vec<f32> = initial.values().iter().map(|&x| x as f32).collect();
    let rows = (0..row_count).into_par_iter();
    let adjacencies: Vec<Adjacency> = rows.map(|row| Adjacency::new(graph, row)).collect();
    let mut gradients = vec![0.0; positions.len()];
    let (mut means, mut mean_squares) = (gradients.clone(), gradients.clone());
    let mut negatives = vec![[0.0; LANES]; NEGATIVE_SAMPLE_COUNT * NEGATIVE_BLOCKS * dims];
    for epoch in 0..EPOCH_COUNT {
        for block in negatives.chunks_exact_mut(dims) {
            let rows = std::array::from_fn(|_| random.random_range(0..row_count as u32));
            gather_points(&positions, &rows, block);
        }
        let tasks = gradients.par_chunks_mut(TASK_SIZE * dims).enumerate();
        tasks.for_each(|(task, gradients)| {
            let snapshot = Snapshot {
                positions: &positions,
                negatives: &negatives,
                adjacencies: &adjacencies,
                epoch,
            };
            // A constant `dims` lets the compiler keep a point in registers.
            run_vectorised(
                arch,
                #[inline(always)]
                || match dims {
                    2 => snapshot.compute_gradients(task * TASK_SIZE, 2, gradients),
                    8 => snapshot.compute_gradients(task * TASK_SIZE, 8, gradients),
                    _ => snapshot.compute_gradients(task * TASK_SIZE, dims, gradients),
                },
            );
        });
        progress.advance(1);
        let learning_rate = 1.0 - epoch as f32 / EPOCH_COUNT as f32;
        let moments = means.iter_mut().zip(&mut mean_squares);
        for ((position, gradient), (mean, mean_square)) in
            positions.iter_mut().zip(&gradients).zip(moments)
        {
            *mean += (1.0 - MOMENT_DECAYS[0]) * (gradient - *mean);
            *mean_square += (1.0 - MOMENT_DECAYS[1]) * (gradient * gradient - *mean_square);
            *position -= learning_rate * *mean / (mean_square.sqrt() + 1e-7);
        }
    }
    Matrix::new(
        row_count,
        dims,
        positions.into_iter().map(f64::from).collect(),
    )
}

/// Smooths random coordinates by a lazy random walk, which is subspace iteration toward the
/// Laplacian eigenmap. It needs no connected graph.
fn compute_initial_layout(
    graph: &Sparse,
    dims: usize,
    random: &mut Random,
    progress: &Step,
) -> Matrix {
    let (row_count, degrees) = (graph.order(), graph.compute_degrees());
    let mut layout = Matrix::from_fn(row_count, dims, |_, _| random.random_range(-1.0..1.0));
    let mut sums = Matrix::zeros(row_count, dims);
    for step in 1..=DIFFUSION_STEPS {
        graph.apply(&layout, &mut sums);
        progress.advance(1);
        for (row, degree) in degrees.iter().enumerate() {
            let scale = STEP_PROBABILITY / degree;
            for (value, sum) in layout.row_mut(row).iter_mut().zip(sums.row(row)) {
                *value = (1.0 - STEP_PROBABILITY) * *value + scale * sum;
            }
        }
        if step % STEPS_PER_ORTHONORMALISATION == 0 {
            layout =
                orthonormalise_columns(&centre_columns(&layout, &compute_column_means(&layout)));
        }
    }
    let scale = INITIAL_STANDARD_DEVIATION * (row_count as f64).sqrt();
    layout.values_mut().iter_mut().for_each(|x| *x *= scale);
    layout
}

/// The state that all points of an epoch read.
struct Snapshot<'a> {
    positions: &'a [f32],
    /// Blocks of random points, each stored dimension after dimension.
    negatives: &'a [Lanes],
    adjacencies: &'a [Adjacency],
    epoch: usize,
}

impl Snapshot<'_> {
    /// Writes the gradient of the loss at the points from `first_row` on.
    #[inline(always)]
    fn compute_gradients(&self, first_row: usize, dims: usize, gradients: &mut [f32]) {
        let mut sums = vec![[0.0; LANES]; dims];
        let get_position = |row: u32| &self.positions[row as usize * dims..][..dims];
        for (row, gradient) in (first_row..).zip(gradients.chunks_exact_mut(dims)) {
            let position = get_position(row as u32);
            let adjacency = &self.adjacencies[row];
            let alternating =
                &adjacency.alternating[(self.epoch + row) % adjacency.alternating.len()];
            let sample_length = NEGATIVE_BLOCKS * dims;
            let negatives =
                &self.negatives[row % NEGATIVE_SAMPLE_COUNT * sample_length..][..sample_length];

            let mut repulsions = [0.0; NEGATIVE_BLOCKS * LANES];
            compute_squared_distances(position, negatives, &mut repulsions);
            for coefficient in &mut repulsions {
                *coefficient = -adjacency.repulsion_weight * compute_repulsion(*coefficient);
            }
            sums.fill([0.0; LANES]);
            add_weighted_differences(position, negatives, &repulsions, &mut sums);
            for (gradient, &sums) in gradient.iter_mut().zip(&sums) {
                *gradient = sum_lanes(sums);
            }

            let others = [adjacency.strongest.others, alternating.others];
            let weights = [adjacency.strongest.weights, alternating.weights];
            let (others, mut attractions) = (others.as_flattened(), [0.0; 2 * LANES]);
            for (out, &other) in attractions.iter_mut().zip(others) {
                *out = compute_squared_distance(position, get_position(other));
            }
            for (coefficient, weight) in attractions.iter_mut().zip(weights.as_flattened()) {
                *coefficient = weight * compute_attraction(*coefficient);
            }
            for (chunk, gradient) in gradient.chunks_mut(LANES).enumerate() {
                // Unlike `gradient`, a local array cannot alias the positions, so it vectorises.
                let (first_dim, mut pulls) = (chunk * LANES, [0.0; LANES]);
                for (coefficient, &other) in attractions.iter().zip(others) {
                    let pairs = position[first_dim..]
                        .iter()
                        .zip(&get_position(other)[first_dim..]);
                    for (pull, (x, y)) in pulls.iter_mut().zip(pairs) {
                        *pull += coefficient * (x - y);
                    }
                }
                for (gradient, pull) in gradient.iter_mut().zip(pulls) {
                    *gradient += pull;
                }
            }
        }
    }
}

#[inline(always)]
fn sum_lanes([a, b, c, d, e, f, g, h]: Lanes) -> f32 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

#[inline(always)]
fn compute_squared_distance(left: &[f32], right: &[f32]) -> f32 {
    let mut sums = [-0.0; LANES];
    for (left, right) in left.chunks(LANES).zip(right.chunks(LANES)) {
        for (sum, (x, y)) in sums.iter_mut().zip(left.iter().zip(right)) {
            *sum += (x - y) * (x - y);
        }
    }
    sum_lanes(sums)
}

/// Copies the positions of `rows` into `block`, one row per lane.
#[inline(always)]
fn gather_points(positions: &[f32], rows: &[u32; LANES], block: &mut [Lanes]) {
    let dims = block.len();
    for (lane, &row) in rows.iter().enumerate() {
        for (lanes, &value) in block
            .iter_mut()
            .zip(&positions[row as usize * dims..][..dims])
        {
            lanes[lane] = value;
        }
    }
}

/// Writes the squared distance from `position` to each point of `blocks`.
#[inline(always)]
fn compute_squared_distances(position: &[f32], blocks: &[Lanes], out: &mut [f32]) {
    for (block, out) in blocks
        .chunks_exact(position.len())
        .zip(out.as_chunks_mut::<LANES>().0)
    {
        let mut sums = [0.0; LANES];
        for (lanes, value) in block.iter().zip(position) {
            for lane in 0..LANES {
                sums[lane] += (value - lanes[lane]) * (value - lanes[lane]);
            }
        }
        *out = sums;
    }
}

/// Adds `weights` × (`position` − point) to `sums` for each point of `blocks`.
#[inline(always)]
fn add_weighted_differences(
    position: &[f32],
    blocks: &[Lanes],
    weights: &[f32],
    sums: &mut [Lanes],
) {
    for (block, &weights) in blocks
        .chunks_exact(position.len())
        .zip(weights.as_chunks::<LANES>().0)
    {
        for ((sums, &lanes), &value) in sums.iter_mut().zip(block).zip(position) {
            for lane in 0..LANES {
                sums[lane] += weights[lane] * (value - lanes[lane]);
            }
        }
    }
}

/// Computes the derivative of an edge's loss, −log similarity, divided by the distance.
#[inline(always)]
pub(super) fn compute_attraction(squared_distance: f32) -> f32 {
    let squared_distance = squared_distance + ATTRACTION_EPSILON;
    let power = CURVE_A * approximate_power(squared_distance, CURVE_B);
    2.0 * CURVE_B * power / (squared_distance * (1.0 + power))
}

/// Computes the derivative of a non-edge's log(1 − similarity), divided by the distance.
#[inline(always)]
fn compute_repulsion(squared_distance: f32) -> f32 {
    let squared_distance = squared_distance + REPULSION_EPSILON;
    let power = CURVE_A * approximate_power(squared_distance, CURVE_B);
    2.0 * CURVE_B / (squared_distance * (1.0 + power))
}

/// Approximates a positive `base` to an `exponent` in (0, 1) within 1%, in operations that
/// vectorise and are the same on all platforms.
#[inline(always)]
pub(super) fn approximate_power(base: f32, exponent: f32) -> f32 {
    const MANTISSA_MASK: u32 = (1 << 23) - 1;
    /// Adding 1.5·2²³ rounds to an integer, which is left in the low bits.
    const ROUNDING_OFFSET: f32 = 12_582_912.0;
    let bits = base.to_bits();
    let mantissa = f32::from_bits(bits & MANTISSA_MASK | 1.0_f32.to_bits()) - 1.0;
    let binary_exponent = ((bits >> 23) as i32 - 127) as f32;
    let logarithm = exponent * (binary_exponent + mantissa + 0.346 * mantissa * (1.0 - mantissa));
    let rounded = logarithm - 0.5 + ROUNDING_OFFSET;
    let fraction = logarithm - (rounded - ROUNDING_OFFSET);
    let scale = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    scale * (1.0 + fraction - 0.34 * fraction * (1.0 - fraction))
}
