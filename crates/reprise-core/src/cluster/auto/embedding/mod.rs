//! The strategy for wide numeric tables, such as embeddings and pixels.
//!
//! A sample is laid out by UMAP and divided into micro-clusters. The levels of their hierarchy and
//! HDBSCAN's partition are scored in the layout, in the data and on the graph. Each row then takes
//! the majority label of its nearest sample rows. `docs/embeddings.md` has the details.

mod features;
mod hierarchy;
mod quality;
mod selection;
mod structure;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use pulp::Arch;
use rayon::prelude::*;

use self::features::{BATCH_ROWS, Encoder, MIN_COLUMNS, select_features};
use self::hierarchy::count_clusters;
use self::selection::{Sample, supports_k};
use self::structure::has_local_structure;
use super::find_first_max;
use super::sample::sample_rows;
use crate::distance::{InvertedFile, Neighbours, Norm, PointSet};
use crate::method::{MethodError, Seed};
use crate::partition::{UnionFind, group_duplicates};
use crate::progress::Step;
use crate::reduce::{Umap, compute_memberships};
use crate::table::Table;

/// With fewer distinct rows, the test for local structure has no power.
const MIN_ROWS: usize = 8;
/// The maximum sample size for the layout, unless a given k needs more.
const MAX_FIT_ROWS: usize = 10_000;
const MIN_FIT_ROWS_PER_CLUSTER: usize = 10;
/// The maximum sample sizes for the subspace, and for the comparison with null models.
const MAX_SUBSPACE_ROWS: usize = 3_000;
const MAX_TEST_ROWS: usize = 1_200;

/// The number of candidates searched for each sample row's neighbours.
const GRAPH_CANDIDATE_COUNT: usize = 1_536;

const LAYOUT_DIMS: usize = 8;
/// A neighbourhood in the layout has √n rows, from this to UMAP's default.
const MIN_LAYOUT_NEIGHBOURS: usize = 4;

/// Without k, the layout must have a cut with this silhouette, which Kaufman and Rousseeuw call a
/// reasonable structure.
const MIN_SILHOUETTE: f64 = 0.5;
/// An edge with a lower weight does not connect two components.
const MIN_EDGE_WEIGHT: f32 = 1e-3;

/// The size of the neighbourhoods in the graph on which partitions are compared.
const GRAPH_NEIGHBOUR_COUNT: usize = 30;

/// The number of sample rows that vote on a row's label is a quarter of the mean cluster size, and
/// at most `MAX_VOTER_COUNT`.
const CLUSTER_ROWS_PER_VOTER: usize = 4;
const MAX_VOTER_COUNT: usize = 5;
/// The number of candidates searched for a row's voters.
const VOTER_CANDIDATE_COUNT: usize = 512;

/// The result of [`find_clusters`].
pub struct EmbeddingClusters {
    /// The cluster of each row. With a given k, it is below k, and a cluster may be empty.
    pub labels: Vec<u32>,
    /// The score of each number of clusters, if one had to be chosen.
    pub scores: Vec<(f64, f64)>,
}

/// Clusters the rows of `table`, into `k` clusters if it is given. Returns `None` unless the table
/// is wide and numeric, and its neighbour graph shows clusters.
pub fn find_clusters(
    table: &Table,
    k: Option<usize>,
    seed: Seed,
) -> Result<Option<EmbeddingClusters>, MethodError> {
    if table.columns().len() < MIN_COLUMNS || table.rows() < MIN_ROWS {
        return Ok(None);
    }
    let random = &mut seed.random("embedding");
    let sample_size = MAX_FIT_ROWS.max(MIN_FIT_ROWS_PER_CLUSTER.saturating_mul(k.unwrap_or(0)));
    let all_rows: Vec<usize> = (0..table.rows()).collect();
    let sample = sample_rows(&all_rows, sample_size, random);
    let Some(features) = select_features(table, &sample) else {
        return Ok(None);
    };
    let subspace_rows = sample_rows(&sample, MAX_SUBSPACE_ROWS, random);
    let encoder = Encoder::fit(features, &subspace_rows, random);
    let scores = encoder.project_rows(&sample);
    // Duplicates would fill each other's neighbourhoods.
    let get_key = |row: usize| scores.row(row).iter().map(|x| u64::from(x.to_bits()));
    let duplicates = group_duplicates(sample.len(), get_key);
    let distinct = duplicates.first_rows;
    if distinct.len() < MIN_ROWS || k.is_some_and(|k| !supports_k(distinct.len(), k)) {
        return Ok(None);
    }
    let points =
        Arc::new(encoder.convert_to_log_polar(&scores.select_rows(distinct.iter().copied())));
    let distinct_rows: Vec<usize> = distinct.iter().map(|&index| sample[index]).collect();
    let test_rows = sample_rows(&distinct_rows, MAX_TEST_ROWS, random);
    if !has_local_structure(&encoder, &test_rows, random)? {
        return Ok(None);
    }

    let neighbours = find_neighbours(&points, GRAPH_NEIGHBOUR_COUNT);
    let edges = list_edges(&neighbours, points.row_count());
    let umap = Umap {
        dims: LAYOUT_DIMS,
        neighbours: (distinct.len().isqrt()).clamp(MIN_LAYOUT_NEIGHBOURS, Umap::DEFAULT_NEIGHBOURS),
    };
    let laid_out = Sample {
        layout: &umap.embed_graph(points.row_count(), |_| neighbours.clone(), seed)?,
        data: &points.to_matrix(),
        edges: &edges,
    };
    let (labels, scores) = match k {
        Some(k) => (laid_out.partition_into(k, seed)?, Vec::new()),
        None => {
            let selection = laid_out.select_partition(seed)?;
            if selection.silhouette < MIN_SILHOUETTE {
                return Ok(None);
            }
            (
                split_by_component(&selection.labels, &edges),
                selection.scores,
            )
        }
    };
    let mean_cluster_size = labels.len() / count_clusters(&labels);
    let voter_count = (mean_cluster_size / CLUSTER_ROWS_PER_VOTER).clamp(1, MAX_VOTER_COUNT);
    let labels = match sample.len() == table.rows() {
        // The voters of every row are already known.
        true => Vec::from_iter(duplicates.groups.iter().map(|point| {
            let voters = std::iter::once(point).chain(neighbours.indices(*point as usize));
            find_majority(voters.take(voter_count), &labels)
        })),
        false => vote_on_labels(&encoder, (&points, &labels), voter_count, &all_rows),
    };
    Ok(Some(EmbeddingClusters { labels, scores }))
}

/// Lists the edge from each point to each of its `neighbours`, weighted by UMAP's membership.
fn list_edges(neighbours: &Neighbours, point_count: usize) -> Vec<(u32, u32, f32)> {
    let iter_edges = |point: usize| {
        let memberships = compute_memberships(neighbours.distances(point));
        let edges = neighbours.indices(point).iter().zip(memberships);
        edges.map(move |(&other, weight)| (point as u32, other, weight as f32))
    };
    (0..point_count)
        .into_par_iter()
        .flat_map_iter(iter_edges)
        .collect()
}

/// Splits the clusters of `labels` along the connected components of `edges`. A mean silhouette
/// hardly depends on whether a small, isolated group has its own cluster.
fn split_by_component(labels: &[u32], edges: &[(u32, u32, f32)]) -> Vec<u32> {
    let components = UnionFind::new(labels.len());
    for &(from, to, _) in edges.iter().filter(|edge| edge.2 >= MIN_EDGE_WEIGHT) {
        components.union(from, to);
    }
    let get_key = |node: usize| {
        [labels[node], components.find_root(node as u32)]
            .map(u64::from)
            .into_iter()
    };
    group_duplicates(labels.len(), get_key).groups
}

fn find_neighbours(points: &Arc<PointSet>, k: usize) -> Neighbours {
    InvertedFile::new(points, Norm::L2, GRAPH_CANDIDATE_COUNT, Arch::new()).find_neighbours(k)
}

/// Returns the most frequent of the `labels` of `voters`. Ties go to the earliest voter.
fn find_majority<'a>(voters: impl Iterator<Item = &'a u32> + Clone, labels: &[u32]) -> u32 {
    let votes = voters.map(|&voter| labels[voter as usize]);
    let count_votes = |label: &u32| votes.clone().filter(|vote| vote == label).count() as f64;
    find_first_max(votes.clone(), count_votes).expect("there is a voter")
}

/// Gives each of `rows` the most frequent of the `labels` of its `voter_count` nearest `points`.
fn vote_on_labels(
    encoder: &Encoder,
    (points, labels): (&Arc<PointSet>, &[u32]),
    voter_count: usize,
    rows: &[usize],
) -> Vec<u32> {
    let index = InvertedFile::new(points, Norm::L2, VOTER_CANDIDATE_COUNT, Arch::new());
    let step = Step::new("labels", rows.len());
    let label_batch = |rows: &[usize]| -> Vec<u32> {
        step.advance(rows.len());
        let queries = encoder.convert_to_log_polar(&encoder.project_rows(rows));
        let voters = index.search(&queries, voter_count);
        (0..rows.len())
            .map(|query| find_majority(voters.indices(query).iter(), labels))
            .collect()
    };
    rows.par_chunks(BATCH_ROWS)
        .flat_map_iter(label_batch)
        .collect()
}
