//! Selects between the density and mixture strategies, and extends the sample's clusters to all
//! rows.

use rand::RngExt;
use rayon::prelude::*;

use super::attributes::{Attributes, Number, Rows};
use super::groups::Groups;
use super::isolated::find_isolated_groups;
use super::modes::Components;
use super::relevance::Relevance;
use super::sample::{sample_rows, split_equal_rows, thin_duplicates};
use super::shapes::{MAX_DENSITY_COLUMNS, MIN_POINTS, Shapes, Split};
use super::transfer::transfer_labels;
use super::weights::ColumnWeights;
use super::{MIN_ROWS_FOR_TESTS, Options, Step};
use crate::matrix::Matrix;
use crate::method::MethodError;
use crate::table::Table;

/// The maximum sample size for fitting, unless a given k needs more.
pub const MAX_FIT_ROWS: usize = 10_000;

/// The maximum sample size for selecting columns and the number of clusters.
pub const MAX_SELECTION_ROWS: usize = 2_000;

/// That sample shrinks, down to [`MIN_SELECTION_ROWS`], so that integrating out its missing values
/// takes at most this many operations per Gaussian.
const MAX_MISSING_VALUE_OPERATIONS: usize = 3_000_000;
const MIN_SELECTION_ROWS: usize = 500;

/// The maximum number of columns in which non-convex clusters are sought.
const MAX_MANIFOLD_COLUMNS: usize = 16;

/// The minimum jitter width, in standard deviations.
const MIN_JITTER: f64 = 1e-4;

/// The silhouettes that few unimodal samples of 20 to 50 rows exceed, with dependent columns and
/// without.
const MIN_SILHOUETTE_IF_DEPENDENT: f64 = 0.65;
const MIN_SILHOUETTE_IF_INDEPENDENT: f64 = 0.75;

/// What is added to the threshold of separation if no column is informative.
const MARGIN_IF_INDEPENDENT: f64 = 0.75;

/// With fewer rows, density in three columns misses sparse clusters that a mixture model finds.
const MIN_ROWS_FOR_3D_DENSITY: usize = 500;

/// The rows that are encoded and labelled at a time.
const BATCH_ROWS: usize = 1024;

/// The clusters that a strategy found.
pub struct Partition {
    /// The cluster of each row.
    pub labels: Vec<u32>,
    /// The score of each number of clusters, if one had to be chosen.
    pub scores: Vec<(f64, f64)>,
    /// The columns that decided, by which new rows are labelled.
    pub weights: ColumnWeights,
}

/// The samples and scaled columns of one table.
struct StrategySelector<'a> {
    table: &'a Table,
    large: Vec<usize>,
    small: Vec<usize>,
    attributes: Attributes<'a>,
    options: Options,
}

/// The outcome of the density strategy.
enum ShapeResult {
    Clusters(Partition),
    NoClusters,
    /// Density cannot rule clusters out: the rows are too few, or the columns too many.
    Inconclusive,
}

/// What the density strategy requires of its clusters.
#[derive(Clone, Copy, PartialEq)]
enum Requirement {
    /// Without a given k, a separation this far above chance.
    Margin(f64),
    /// A separation above chance even with a given k, since other columns can still be tried.
    Significant,
    /// A separation above chance, along borders that no Gaussian mixture can follow.
    Curved,
}

/// The evidence for clusters before a mixture is fitted.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    /// The columns are independent and have one mode each, or their plot has one peak.
    None,
    /// There are too few rows for the tests, so a wide silhouette suffices.
    Untested { is_dependent: bool },
    /// Numbers depend on each other, as they also do within one Gaussian.
    Some,
    /// One cluster cannot explain the data: it has several modes, or a category depends on another
    /// column or stands alone.
    Conclusive,
}

/// Clusters the rows of `table`, in which equal rows are adjacent. Returns `None` if there are no
/// clusters to find.
pub fn find_partition(table: &Table, options: Options) -> Result<Option<Partition>, MethodError> {
    let mut selector = StrategySelector::new(table, options);
    let (mut partition, mut groups) = selector.run_with_isolated_groups(options.k)?;
    if let Some(k) = options.k
        && !groups.is_empty()
    {
        // Isolated groups take only the clusters that the main structure does not need.
        let (unconstrained, isolated) = selector.run_with_isolated_groups(None)?;
        let main_count = unconstrained.map_or(1, |it| count_labels(&it.labels));
        groups = isolated;
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        groups.truncate(k.saturating_sub(main_count));
        partition = selector.run_with_isolated_groups(Some(k - groups.len()))?.0;
    }
    for group in groups {
        let Partition {
            labels, weights, ..
        } = partition.get_or_insert_with(|| Partition::from_row_count(table.rows()));
        weights.include_numbers(&selector.attributes.numbers);
        let label = labels.iter().max().map_or(0, |max| max + 1);
        group.into_iter().for_each(|row| labels[row] = label);
    }
    Ok(partition)
}

fn count_labels(labels: &[u32]) -> usize {
    labels
        .iter()
        .collect::<std::collections::HashSet<_>>()
        .len()
}

impl Partition {
    /// Creates the partition of `row_count` rows into one cluster.
    pub fn from_row_count(row_count: usize) -> Self {
        Self {
            labels: vec![0; row_count],
            scores: Vec::new(),
            weights: ColumnWeights::default(),
        }
    }
}

impl<'a> StrategySelector<'a> {
    fn new(table: &'a Table, options: Options) -> Self {
        let mut random = options.seed.random("sample");
        let needed = options.k.unwrap_or(0).saturating_mul(10);
        let rows: Vec<usize> = (0..table.rows()).collect();
        let mut large = thin_duplicates(
            table,
            &sample_rows(&rows, MAX_FIT_ROWS.max(needed), &mut random),
        );
        let attributes = Attributes::new(table, &large);
        attributes.sort_rows(&mut large);
        let affordable = MAX_MISSING_VALUE_OPERATIONS
            / (1 + attributes.estimate_missing_value_operations(&large));
        let selection_rows = affordable.clamp(MIN_SELECTION_ROWS, MAX_SELECTION_ROWS);
        Self {
            table,
            small: sample_rows(&large, selection_rows.max(needed), &mut random),
            attributes,
            large,
            options,
        }
    }

    /// Returns the `k` main clusters, and the rows of each isolated group within them.
    fn run_with_isolated_groups(
        &mut self,
        k: Option<usize>,
    ) -> Result<(Option<Partition>, Vec<Vec<usize>>), MethodError> {
        self.options.k = k;
        let partition = self.run()?;
        let one_cluster = Partition::from_row_count(self.table.rows());
        let labels = &partition.as_ref().unwrap_or(&one_cluster).labels;
        let groups = find_isolated_groups(&self.attributes.numbers, labels);
        Ok((partition, groups))
    }

    /// Returns the main clusters, or `None` if there are none to find.
    fn run(&mut self) -> Result<Option<Partition>, MethodError> {
        if self.attributes.count() == 0 || self.large.len() < 3 || self.options.k == Some(1) {
            return Ok(None);
        }
        let mut encoded = self.attributes.rows(&self.small);
        let mut relevance = Relevance::new(&self.attributes, &self.small, &encoded);
        let is_small = self.large.len() < MIN_ROWS_FOR_TESTS;
        let number_count = self.attributes.numbers.len();
        let has_informative_category = relevance.informative[number_count..].contains(&true);
        if self.options.uses(Step::Weights)
            && !has_informative_category
            && (!is_small || relevance.is_multimodal)
            && !self.attributes.categories.is_empty()
            && (relevance.informative.contains(&true)
                || number_count > 0 && self.options.k.is_none())
        {
            // Unrelated categories would divide every cluster by their levels.
            self.attributes.categories.clear();
            encoded = self.attributes.rows(&self.small);
            relevance = Relevance::new(&self.attributes, &self.small, &encoded);
        }
        let numbers: Vec<&Number> = self.attributes.numbers.iter().collect();
        let informative_numbers: Vec<&Number> = (numbers.iter().zip(&relevance.informative))
            .filter_map(|(&number, &informative)| informative.then_some(number))
            .collect();
        let components = Components::new(&informative_numbers, &self.small, self.options.seed)?;
        let is_multimodal = relevance.is_multimodal || components.is_multimodal;
        let is_informative = relevance.informative.contains(&true);
        let mut evidence = if is_multimodal || components.is_split || has_informative_category {
            Evidence::Conclusive
        } else if is_small {
            Evidence::Untested {
                is_dependent: is_informative,
            }
        } else if number_count == 0 && self.attributes.count() == 1 {
            Evidence::Conclusive
        } else if is_informative {
            Evidence::Some
        } else {
            Evidence::None
        };

        // In many columns, the density along a dominant factor has peaks by chance.
        let is_dominated =
            components.has_dominant_factor && informative_numbers.len() > MAX_DENSITY_COLUMNS;
        if self.options.uses(Step::Shapes) && !has_informative_category && !is_dominated {
            match self.find_shapes_in_subsets(&numbers, &informative_numbers) {
                ShapeResult::Clusters(partition) => return Ok(Some(partition)),
                ShapeResult::NoClusters if !is_multimodal => evidence = Evidence::None,
                _ => {}
            }
        }
        self.fit_groups(
            &encoded,
            &relevance.weights,
            components.rescaled.as_ref(),
            evidence,
        )
    }

    /// Finds density peaks in all `numbers`, or in the `informative` ones among them.
    fn find_shapes_in_subsets(&self, numbers: &[&Number], informative: &[&Number]) -> ShapeResult {
        let is_low_dimensional =
            self.attributes.categories.is_empty() && numbers.len() <= MAX_DENSITY_COLUMNS;
        if self.large.len() < MIN_ROWS_FOR_TESTS {
            return match is_low_dimensional {
                true => self.find_shapes(numbers, &self.large, Requirement::Curved),
                false => ShapeResult::Inconclusive,
            };
        }
        let in_subset = match informative.len() {
            count if is_low_dimensional && count == numbers.len() => ShapeResult::Inconclusive,
            1..=MAX_DENSITY_COLUMNS => {
                let requirement = match is_low_dimensional {
                    true => Requirement::Significant,
                    false => Requirement::Margin(0.0),
                };
                self.find_shapes(informative, &self.large, requirement)
            }
            count if (1..=MAX_MANIFOLD_COLUMNS).contains(&count) => {
                self.find_shapes(informative, &self.small, Requirement::Curved)
            }
            _ => ShapeResult::Inconclusive,
        };
        match in_subset {
            ShapeResult::Clusters(_) => in_subset,
            _ if is_low_dimensional => {
                let margin = if informative.is_empty() {
                    MARGIN_IF_INDEPENDENT
                } else {
                    0.0
                };
                self.find_shapes(numbers, &self.large, Requirement::Margin(margin))
            }
            _ => ShapeResult::Inconclusive,
        }
    }

    /// Finds clusters of any shape in the columns `numbers` of the rows of `sample`.
    fn find_shapes(
        &self,
        numbers: &[&Number],
        sample: &[usize],
        requirement: Requirement,
    ) -> ShapeResult {
        let is_complete = |row: &usize| {
            numbers
                .iter()
                .all(|number| !number.standardised(*row).is_nan())
        };
        let complete: Vec<usize> = sample.iter().copied().filter(is_complete).collect();
        let distinct = split_equal_rows(self.table, &complete).len();
        if distinct < MIN_POINTS.max(self.options.k.unwrap_or(0))
            || 2 * complete.len() < sample.len()
        {
            return ShapeResult::Inconclusive;
        }
        let is_sparse =
            numbers.len() >= MAX_DENSITY_COLUMNS && sample.len() < MIN_ROWS_FOR_3D_DENSITY;
        let requirement = if is_sparse {
            Requirement::Curved
        } else {
            requirement
        };
        let rejection = if requirement == Requirement::Curved {
            ShapeResult::Inconclusive
        } else {
            ShapeResult::NoClusters
        };
        // Jitter undoes the rounding, which would otherwise make a peak of every repeated value.
        let mut random = self.options.seed.random("jitter");
        let points = Matrix::from_fn(complete.len(), numbers.len(), |row, index| {
            let step = numbers[index].step.max(MIN_JITTER);
            numbers[index].standardised(complete[row]) + step * random.random_range(-0.5..0.5)
        });
        let shapes = Shapes::new(points.clone(), self.options);
        let split = match requirement {
            Requirement::Curved => shapes.find_curved_clusters(),
            Requirement::Significant if !shapes.is_significant() => None,
            Requirement::Significant => shapes.find_clusters(0.0),
            Requirement::Margin(margin) => shapes.find_clusters(margin),
        };
        let Some(Split { labels, scores }) = split else {
            return rejection;
        };
        let get_coordinate = |row: usize, axis: usize| numbers[axis].standardised(row);
        let labels = transfer_labels(&points, &labels, self.table.rows(), get_coordinate);
        let weights = ColumnWeights::from_numbers(numbers);
        ShapeResult::Clusters(Partition {
            labels,
            scores,
            weights,
        })
    }

    /// Fits a mixture. Without k, the test that it must pass depends on `evidence`.
    fn fit_groups(
        &self,
        encoded: &Rows,
        weights: &[f64],
        components: Option<&Matrix>,
        evidence: Evidence,
    ) -> Result<Option<Partition>, MethodError> {
        if evidence == Evidence::None && self.options.k.is_none() {
            return Ok(None);
        }
        let groups = Groups::new(encoded, weights, components, self.options)?;
        let (k, mut scores) = match self.options.k {
            Some(k) => (k.min(encoded.count()), Vec::new()),
            None => {
                let choice = groups.choose()?;
                let is_significant = match evidence {
                    Evidence::None => false,
                    Evidence::Untested { is_dependent: true } => {
                        choice.exceeds_single_gaussian
                            || choice.silhouette > MIN_SILHOUETTE_IF_DEPENDENT
                    }
                    Evidence::Untested {
                        is_dependent: false,
                    } => {
                        choice.exceeds_uniform || choice.silhouette > MIN_SILHOUETTE_IF_INDEPENDENT
                    }
                    Evidence::Some => choice.exceeds_single_gaussian,
                    Evidence::Conclusive => true,
                };
                if !is_significant {
                    return Ok(None);
                }
                (choice.k, choice.scores)
            }
        };
        let is_sparse_plot = self.options.uses(Step::Mixture)
            && self.attributes.categories.is_empty()
            && self.attributes.numbers.len() <= MAX_DENSITY_COLUMNS
            && (MIN_ROWS_FOR_TESTS..MIN_ROWS_FOR_3D_DENSITY).contains(&self.large.len());
        let mut fit = if is_sparse_plot {
            groups.fit_with_merges(k)
        } else {
            groups.fit(k)
        };
        let merged_count = fit.count_clusters_with(1) as f64;
        if merged_count < k as f64
            && let Some(&(_, best)) = scores.iter().find(|it| it.0 == k as f64)
        {
            // The remaining clusters take the score of those that they were merged from.
            scores.retain(|it| it.0 < merged_count);
            scores.push((merged_count, best));
        }
        if self.large.len() > self.small.len() {
            fit = groups.refit(&fit, k, &self.attributes.rows(&self.large));
        }
        let label = |batch: &[usize]| fit.mixture.labels(&self.attributes.rows(batch));
        let labels = Vec::from_iter(0..self.table.rows())
            .par_chunks(BATCH_ROWS)
            .flat_map_iter(label)
            .collect();
        let weights = ColumnWeights::from_attributes(&self.attributes, weights);
        Ok(Some(Partition {
            labels,
            scores,
            weights,
        }))
    }
}
