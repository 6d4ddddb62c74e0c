//! Spectral clustering: k-means on the leading eigenvectors of a nearest-neighbour graph.
//!
//! It works on any distance. Equal rows are one node, or they would fill each other's lists of
//! neighbours and cut themselves off.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::distinct::group_duplicate_rows;
use super::k_means::k_means;
use super::linkage::{AverageLinkage, TriangularMatrix, agglomerate};
use super::prototypes::default_usize;
use super::{Clusterer, Clustering, Input, require_distinct_rows};
use crate::distance::{Distance, find_neighbours};
use crate::linalg::Sparse;
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Seed, memory};

/// The parameters of spectral clustering.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spectral {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The nearest other rows that each row is joined to.
    #[serde(default = "default_usize::<10>")]
    #[schemars(range(min = 1))]
    pub neighbours: usize,
    /// Runs of k-means; the cheapest is kept.
    #[serde(default = "default_usize::<10>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
}

impl Method for Spectral {
    const INFO: Info = Info {
        name: "spectral",
        summary: "Normalised cuts of the nearest-neighbour graph, on any distance",
        source: "Shi and Malik 2000",
        reconstruction: false,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for Spectral {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        require_distinct_rows(input, self.k)?;
        let key = format!("spectral {}", self.neighbours);
        let graph = input
            .stages
            .get(&key, || Graph::new(input, self.neighbours))?;
        let component_count = graph.component_sizes.len();
        let labels = if component_count >= self.k {
            graph.merge_components(self.k)?
        } else {
            let embedding = input
                .stages
                .get(format!("{key} {}", self.k), || graph.embed(self.k))?;
            k_means(&embedding, self.k, self.starts, seed).labels
        };
        let labels: Vec<u32> = graph.row_nodes.iter().map(|&node| labels[node]).collect();
        let mut clustering = Clustering::from_renumbered_labels(&labels);
        if component_count > self.k {
            clustering.details.notes.push(format!(
                "the neighbour graph falls into {component_count} pieces, which were joined by distance; raise `neighbours` to connect it"
            ));
        }
        Ok(clustering)
    }
}

struct Graph {
    row_nodes: Vec<usize>,
    distance: Arc<dyn Distance>,
    /// An edge weighs 1 if each end is among the other's neighbours, and ½ if only one is.
    weights: Sparse,
    components: Vec<usize>,
    component_sizes: Vec<f64>,
}

impl Graph {
    fn new(input: &Input, neighbours: usize) -> Result<Self, MethodError> {
        let duplicates = group_duplicate_rows(input);
        let row_nodes = Vec::from_iter(duplicates.groups.iter().map(|&group| group as usize));
        let nodes = duplicates.first_rows.len();
        let distance = if nodes == input.rows() {
            input.distance()?
        } else {
            input.select_rows(&duplicates.first_rows).distance()?
        };
        let neighbours = neighbours.min(nodes - 1);
        memory::require::<[f64; 8]>(nodes, neighbours, "the neighbour graph")?;
        let lists = find_neighbours(&*distance, neighbours);
        let edges = (0..nodes).flat_map(|node| {
            lists
                .indices(node)
                .iter()
                .map(move |&other| (node, other as usize))
        });
        let weights = Sparse::from_edges(nodes, edges.map(|(a, b)| (a, b, 0.5)));
        let components = weights.find_components();
        let mut component_sizes = vec![0.0; components.iter().max().map_or(0, |&last| last + 1)];
        row_nodes
            .iter()
            .for_each(|&node| component_sizes[components[node]] += 1.0);
        Ok(Self {
            weights,
            row_nodes,
            distance,
            components,
            component_sizes,
        })
    }

    /// The leading eigenvectors of the random walk on the graph.
    fn embed(&self, count: usize) -> Result<Matrix, MethodError> {
        let vectors = self
            .weights
            .clone()
            .into_normalised()
            .compute_largest_eigenpairs(count)?
            .vectors;
        let degrees = self.weights.compute_degrees();
        Ok(Matrix::from_fn(degrees.len(), count, |node, index| {
            vectors[(node, index)] / degrees[node].sqrt()
        }))
    }

    /// Merges the components into `k` clusters by average linkage between their highest-degree
    /// nodes. No grouping of components cuts an edge, so the eigenvectors cannot decide.
    fn merge_components(&self, k: usize) -> Result<Vec<u32>, MethodError> {
        let component_count = self.component_sizes.len();
        let mut hubs = vec![(0, -1.0); component_count];
        for (node, (&component, degree)) in self
            .components
            .iter()
            .zip(self.weights.compute_degrees())
            .enumerate()
        {
            if degree > hubs[component].1 {
                hubs[component] = (node, degree);
            }
        }
        let mut distances = TriangularMatrix::filled(
            component_count,
            0.0,
            "the table of distances between the graph's components",
        )?;
        for (row, hub) in distances.rows_mut().into_iter().zip(&hubs) {
            for (distance, other) in row.iter_mut().zip(&hubs) {
                *distance = self.distance.between(hub.0, other.0).into();
            }
        }
        let joined = agglomerate(
            &mut AverageLinkage::new(distances, self.component_sizes.clone()),
            component_count,
            k,
        );
        Ok(self
            .components
            .iter()
            .map(|&component| joined[component])
            .collect())
    }
}
