//! `auto`: clusters any table without parameters, and says so when there are no clusters.
//!
//! Columns that restate others are removed (`redundancy`).
//! Columns that neither depend on others nor have modes of their own are noise (`relevance`).
//! If the rest are a few numbers, clusters are regions of density and may have any shape (`shapes`).
//! Otherwise they are the components of a mixture model (`groups`). Either is fitted to a sample,
//! so time is linear in the rows, and all rows are then searched for small remote groups
//! (`isolated`). `docs/auto.md` has the details.

mod attributes;
mod directions;
mod embedding;
mod gaussian;
mod groups;
mod isolated;
mod mixture;
mod modes;
mod redundancy;
mod relevance;
mod sample;
mod shapes;
mod strategy;
mod transfer;
mod weights;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::redundancy::remove_redundant_columns;
use self::sample::{sample_rows, split_equal_rows};
use self::strategy::{MAX_SELECTION_ROWS, Partition, find_partition};
use self::weights::ColumnWeights;
use super::{Clusterer, Clustering, Input, require_distinct_rows};
use crate::method::{Curve, Info, Method, MethodError, Seed};
use crate::partition::renumber_labels;

/// With fewer rows than this, the density and independence tests have too little power.
const MIN_ROWS_FOR_TESTS: usize = 50;

/// Another number of clusters is reported if its score is at least this fraction of the best.
const CLOSE_SCORE_RATIO: f64 = 0.8;

/// Above this number of clusters, restarts and iterations are reduced in proportion.
const MAX_CLUSTERS_AT_FULL_EFFORT: usize = 60;

/// The settings of `auto`; none is needed.
///
/// ```
/// use reprise_core::cluster::{Clusterer, DistanceKind, Input, auto::Auto};
/// use reprise_core::{table::Table, matrix::Matrix, method::Seed};
///
/// let points = Matrix::from_rows(&[[1.0], [1.2], [0.9], [8.0], [8.3], [7.9]]);
/// let input = Input::from_table(Table::from_matrix(&points), DistanceKind::Mixed);
/// assert_eq!(Auto::default().fit(&input, Seed(0))?.count_clusters(), 2);
/// # Ok::<(), reprise_core::method::MethodError>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Auto {
    /// The number of clusters; by default it is found.
    #[schemars(range(min = 1))]
    pub k: Option<usize>,
    /// A step to leave out, for ablations only.
    pub without: Option<Step>,
}

/// A step of `auto` that an ablation can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// Looking for peaks of density; without it every table gets a mixture.
    Shapes,
    /// Measuring density at many scales; without it only one counts.
    Scales,
    /// Judging columns; without it all count alike.
    Weights,
    /// Refining clusters with a mixture model.
    Mixture,
    /// Counting the likelihood toward the number of groups, beside the silhouette.
    Likelihood,
    /// Testing for a valley along the border of two regions of density.
    Gaps,
}

/// The parameters and seed of one run.
#[derive(Clone, Copy)]
struct Options {
    k: Option<usize>,
    without: Option<Step>,
    seed: Seed,
}

impl Options {
    fn uses(self, step: Step) -> bool {
        self.without != Some(step)
    }
}

impl Method for Auto {
    const INFO: Info = Info {
        name: "auto",
        summary: "Any table, no parameters: density peaks for shapes, a mixture model for the rest",
        source: "this project",
        reconstruction: false,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for Auto {
    const SORTS_INPUT: bool = true;

    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        if input.representation().distance == super::DistanceKind::Cosine {
            let clustering = self.fit(&directions::convert_to_directions(input)?, seed)?;
            return Ok(clustering.with_rule(super::model::Rule::NearestRow));
        }
        if let Some(k) = self.k {
            require_distinct_rows(input, k)?;
        }
        // Every column is standardised below, so the result is invariant to `scaling`.
        let table = match input.representation().distance {
            super::DistanceKind::CwSsim => input.unscaled_table(),
            _ => super::encode::get_attribute_table(input)?,
        };
        let rows: Vec<usize> = (0..table.rows()).collect();
        let runs = split_equal_rows(table, &rows);
        let Self { k, without } = *self;
        let partition = match k {
            Some(1) => None,
            _ if let Some(clusters) = embedding::find_clusters(table, k, seed)? => {
                Some(Partition {
                    labels: clusters.labels,
                    scores: clusters.scores,
                    weights: ColumnWeights::from_ranges(table),
                })
            }
            _ => {
                let distinct_rows: Vec<usize> = runs.iter().map(|run| run[0]).collect();
                let sample = sample_rows(
                    &distinct_rows,
                    MAX_SELECTION_ROWS,
                    &mut seed.random("redundancy"),
                );
                find_partition(
                    &remove_redundant_columns(table, &sample),
                    Options { k, without, seed },
                )?
            }
        };

        let mut notes = Vec::new();
        if partition.is_none() && k.is_none() {
            notes.push("no cluster structure was found, so the rows form one cluster; give k to split them anyway".to_owned());
        }
        let Partition {
            mut labels,
            scores,
            weights,
        } = partition.unwrap_or_else(|| Partition::from_row_count(rows.len()));
        if let Some(k) = k {
            split_until_k(k, runs, &mut labels);
        }
        let mut clustering =
            Clustering::from_renumbered_labels(&labels).with_rule(weights.into_rule());
        notes.extend(describe_close_scores(&scores, clustering.count_clusters()));
        if !scores.is_empty() {
            let curve = Curve {
                axis: "k".into(),
                points: scores,
            };
            clustering.details.curves.insert("score".into(), curve);
        }
        clustering.details.notes = notes;
        Ok(clustering)
    }
}

/// Returns a note if the second best of `scores` is close to the best. `cluster_count` includes any
/// isolated groups, which `scores` do not count.
fn describe_close_scores(scores: &[(f64, f64)], cluster_count: usize) -> Option<String> {
    let best = find_first_max(scores, |score| score.1)?;
    let second = find_first_max(scores.iter().filter(|score| score.0 != best.0), |score| {
        score.1
    })?;
    let alternative = cluster_count as f64 + second.0 - best.0;
    (second.1 >= CLOSE_SCORE_RATIO * best.1).then(|| {
        format!("{cluster_count} clusters were chosen, but {alternative} fit almost as well; give k to choose")
    })
}

/// Raises the cluster count to `k` by making the shortest `runs` of equal rows clusters of their
/// own.
fn split_until_k(k: usize, mut runs: Vec<&[usize]>, labels: &mut Vec<u32>) {
    *labels = renumber_labels(labels);
    let mut sizes = vec![0; k];
    labels.iter().for_each(|&label| sizes[label as usize] += 1);
    let mut unused: Vec<u32> = (0..k as u32)
        .filter(|&label| sizes[label as usize] == 0)
        .collect();
    runs.sort_by_key(|run| run.len());
    for run in runs {
        let size = &mut sizes[labels[run[0]] as usize];
        if *size > run.len()
            && let Some(label) = unused.pop()
        {
            *size -= run.len();
            run.iter().for_each(|&row| labels[row] = label);
        }
    }
}

/// Reduces `count` restarts or iterations for a large `k`, so that their total cost stays constant.
fn limit_repeats(count: usize, k: usize) -> usize {
    (count * MAX_CLUSTERS_AT_FULL_EFFORT / k).min(count).max(1)
}

/// Returns the first of `items` with the maximum `score`.
fn find_first_max<T>(items: impl IntoIterator<Item = T>, score: impl Fn(&T) -> f64) -> Option<T> {
    items
        .into_iter()
        .min_by(|a, b| score(b).total_cmp(&score(a)))
}
