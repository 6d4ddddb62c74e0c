//! Retrieval by diffusion over a neighbour graph, with positive and negative feedback.
//!
//! Each image is compared with a few thousand others to build the graph. Its memory and the time
//! of a search grow in proportion to the number of images.

mod neighbour_graph;
mod regression;
mod space;
mod vector_cache;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ranking::{compute_closeness, resolve_marks};
use super::{Feedback, Index, Input, Mark, Marks, Query, Ranking, Retriever};
use crate::linalg::add_scaled;
use crate::method::{Info, Method, MethodError, Seed, memory};
use neighbour_graph::NeighbourGraph;
use regression::Regression;
use space::GraphSpace;
use vector_cache::VectorCache;

/// The weight of the direct-distance term relative to diffusion.
const DIRECT_WEIGHT: f64 = 0.5;
/// Without marks, the direct term is exp(−`DECAY_RATE`) at the query's median neighbour.
const DECAY_RATE: f64 = 3.0;

/// The parameters of graph retrieval. None needs tuning; the boolean ones are for ablation.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Graph {
    /// The number of nearest neighbours connected to each image.
    #[schemars(range(min = 1, max = 1000))]
    pub neighbours: usize,
    /// The regularisation of scores toward 0; a lower value diffuses a query further.
    #[schemars(range(min = 0.001, max = 1000))]
    pub leak: f64,
    /// Whether the features are whitened by the covariance of neighbour differences.
    pub whiten: bool,
    /// Whether edges are reweighted by the neighbours that their endpoints share.
    pub shared: bool,
    /// Whether scores diffuse over the graph.
    pub diffusion: bool,
    /// Whether direct distances to the query and the marked images contribute.
    pub direct: bool,
    /// Whether images marked as not relevant lower the scores around them.
    pub negatives: bool,
    /// The number of results marked per round.
    pub marks: usize,
    /// The number of feedback rounds.
    pub rounds: usize,
}

impl Default for Graph {
    fn default() -> Self {
        Self {
            neighbours: 20,
            leak: 0.1,
            whiten: true,
            shared: true,
            diffusion: true,
            direct: true,
            negatives: true,
            marks: 0,
            rounds: 1,
        }
    }
}

impl Method for Graph {
    const INFO: Info = Info {
        name: "graph",
        summary: "Diffusion over a neighbour graph, learning from relevant and non-relevant marks",
        source: "reprise, after Zhu, Ghahramani and Lafferty 2003",
        reconstruction: false,
    };
}

impl Retriever for Graph {
    fn index(&self, input: &Input, _: Seed) -> Result<Box<dyn Index>, MethodError> {
        let (stages, space_key) = (&input.stages, format!("whiten {}", self.whiten));
        let space = stages.get(&space_key, || GraphSpace::fit(&input.features, self.whiten))?;
        let (image_count, neighbours) = (input.features.rows(), self.neighbours);
        let key = format!("{space_key} {neighbours} {}", self.shared);
        let graph = input.get_cached_stage(key.clone(), || {
            // Construction holds several copies of each edge.
            memory::require::<[u64; 8]>(image_count, neighbours, "the graph")?;
            Ok(NeighbourGraph::new(
                space.find_neighbours(neighbours),
                image_count,
                neighbours,
                self.shared,
            ))
        })?;
        Ok(Box::new(DiffusionIndex {
            parameters: self.clone(),
            impulse_responses: stages.get(format!("{key} {}", self.leak), || {
                Ok(VectorCache::new(image_count))
            })?,
            regression: stages.get(&space_key, || Ok(Regression::new(&*space)))?,
            space,
            graph,
        }))
    }

    fn feedback(&self) -> Option<Feedback> {
        let (marks, rounds) = (Marks::First(self.marks), self.rounds);
        Some(Feedback { marks, rounds })
    }
}

struct DiffusionIndex {
    parameters: Graph,
    space: Arc<GraphSpace>,
    graph: Arc<NeighbourGraph>,
    impulse_responses: Arc<Option<VectorCache>>,
    regression: Arc<Regression>,
}

impl DiffusionIndex {
    /// Estimates each image's relevance, from about 0 to about 1.
    fn estimate_relevance(
        &self,
        query: Query<'_>,
        distances: &[f32],
        judgements: &[(usize, bool)],
    ) -> Vec<f64> {
        let mut clamped: Vec<(usize, f64)> = (judgements.iter())
            .filter(|&&(_, relevant)| relevant || self.parameters.negatives)
            .map(|&(image, relevant)| (image, f64::from(relevant)))
            .collect();
        let mut examples = clamped.clone();
        examples.retain(|&(image, _)| query.member() != Some(image));
        let (local_scale, edges) = match query {
            Query::Member(row) => (self.graph.local_scales[row], Vec::new()),
            Query::Outside(_) => self.graph.attach_query(distances),
        };

        let mut values = vec![0.0; distances.len()];
        let mut query_value = 1.0;
        if self.parameters.direct {
            let decay =
                |&distance: &f32| libm::exp(-DECAY_RATE * f64::from(distance) / local_scale.scale);
            let direct: Vec<f64> = match examples.is_empty() {
                true => distances.iter().map(decay).collect(),
                false => (self.regression).predict(&*self.space, distances, &examples),
            };
            add_scaled(&mut values, DIRECT_WEIGHT, &direct);
            // Diffusion propagates the residual of the direct term.
            clamped
                .iter_mut()
                .for_each(|(image, value)| *value -= values[*image]);
            query_value -= DIRECT_WEIGHT;
        }
        if self.parameters.diffusion {
            let leak = self.parameters.leak;
            let impulse_responses = (*self.impulse_responses)
                .as_ref()
                .filter(|_| query.member().is_some());
            let diffused = (impulse_responses.and_then(|impulse_responses| {
                self.graph.superpose(impulse_responses, &clamped, leak)
            }))
            .unwrap_or_else(|| self.graph.diffuse(&clamped, &edges, query_value, leak));
            add_scaled(&mut values, 1.0, &diffused);
        }
        values
    }
}

impl Index for DiffusionIndex {
    /// Scores are above 1 for the query, its duplicates and relevant marks, below −1 for
    /// non-relevant marks, and between those bounds for all other images.
    fn rank(&self, query: Query<'_>, marks: &[Mark]) -> Ranking {
        let query = query.resolve(&self.space.features);
        let distances = self.space.compute_distances(query);
        let judgements = resolve_marks(query, marks, distances.len());
        let mut scores = self.estimate_relevance(query, &distances, &judgements);
        for (score, &distance) in scores.iter_mut().zip(&distances) {
            *score = if distance == 0.0 {
                2.0
            } else {
                *score / (1.0 + score.abs())
            };
        }
        for (image, relevant) in judgements {
            scores[image] = compute_closeness(distances[image]) + if relevant { 1.0 } else { -2.0 };
        }
        Ranking::from_scores(query, &scores, &distances)
    }
}
