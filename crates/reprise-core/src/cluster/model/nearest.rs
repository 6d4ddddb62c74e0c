//! Labels a row by its nearest training row, given coordinates or precomputed distances.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Rule;
use super::space::{Metric, Space};
use crate::cluster::{DistanceKind, Input, MissingPolicy, Scaling};
use crate::distance::{Distance, find_nearest_references, find_neighbours};
use crate::method::MethodError;
use crate::partition::{encode_key, group_duplicates};
use crate::table::{Table, Values};
use crate::text;

/// The rank of the neighbour whose distance sets a cluster's radius.
const RADIUS_NEIGHBOUR_RANK: usize = 5;
/// Coordinates are clamped to this multiple of the widest axis or radius, beyond which rounding
/// would make all distances equal.
const MAX_COORDINATE_RATIO: f64 = 1e4;

/// What a training row passes to the new rows that it is nearest to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Reference {
    label: Option<u32>,
    /// A new row that is farther away than this is noise.
    radius: f32,
}

impl Reference {
    fn get_label(self, distance: f32) -> Option<u32> {
        self.label.filter(|_| distance <= self.radius)
    }
}

/// Distinct training rows as complete points, in the order of their labels so that a tie goes to
/// the cluster with the lower number.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct NearestRows {
    space: Space,
    references: Vec<Reference>,
    /// The coordinates, one reference after another.
    points: Vec<f64>,
}

impl NearestRows {
    /// Builds the references from `input`, which has no empty row. `uses_attributes` says that the
    /// method clustered the scaled columns, and not their distances.
    pub fn new(
        input: &Input,
        labels: &[Option<u32>],
        rule: &Rule,
        uses_attributes: bool,
    ) -> Result<Self, MethodError> {
        let (table, representation) = (input.unscaled_table(), input.representation());
        let scaling = representation.resolve_scaling();
        let mut space = match (rule, representation.distance) {
            (Rule::NearestWeightedRow(weights), _) => Space::from_weights(table, weights),
            (_, DistanceKind::Mixed) if !uses_attributes => {
                Space::new(table, Metric::Mixed, Scaling::MinMax)
            }
            (_, DistanceKind::Manhattan) => Space::new(table, Metric::Manhattan, scaling),
            (_, DistanceKind::Cosine) => Space::new(table, Metric::Cosine, scaling),
            _ => Space::new(table, Metric::Euclidean, scaling),
        };
        let factor = space.normalise();
        let points = space.encode_rows(&MissingPolicy::Nearest.apply(table), f64::MAX);

        let mut rows = find_candidate_rows(input, rule)?;
        rows.sort_by_key(|&row| labels[row].unwrap_or(u32::MAX));
        let get_key = |index: usize| points.row(rows[index]).iter().copied().map(encode_key);
        let distinct = group_duplicates(rows.len(), get_key).first_rows;
        let rows: Vec<usize> = distinct.into_iter().map(|index| rows[index]).collect();
        let points = points.select_rows(&rows);
        let labels: Vec<Option<u32>> = rows.iter().map(|&row| labels[row]).collect();
        let references = match rule {
            Rule::NearestCoreRow { eps, .. } => {
                let radius = (factor * space.convert_distance(*eps, table)) as f32;
                build_references(&labels, |_| radius)
            }
            Rule::NearestRowOrNoise => {
                let distance = space.build_distance(rows.len(), |row, axis| points[(row, axis)]);
                build_dense_references(&distance, &labels)
            }
            _ => build_references(&labels, |_| f32::INFINITY),
        };
        Ok(Self {
            space,
            references,
            points: points.values().to_vec(),
        })
    }

    /// Whether every index and length agrees with the others, and with `column_count`.
    pub fn is_valid(&self, column_count: usize) -> bool {
        let dimension_count = self.space.count_dimensions();
        self.space.is_valid(column_count)
            && self.references.len().checked_mul(dimension_count) == Some(self.points.len())
            && self.points.iter().all(|value| value.is_finite())
    }

    /// Labels the rows of `table`, whose columns are aligned with the training table's.
    pub fn assign_rows(&self, table: &Table) -> Vec<Option<u32>> {
        let radii = self.references.iter().map(|it| f64::from(it.radius));
        let extent = radii.filter(|it| it.is_finite()).fold(1.0, f64::max);
        let queries = self.space.encode_rows(table, MAX_COORDINATE_RATIO * extent);
        let count = self.references.len();
        let get_value = |row: usize, axis: usize| match row.checked_sub(count) {
            Some(query) => queries[(query, axis)],
            None => self.points[row * queries.columns() + axis],
        };
        let distance = self.space.build_distance(count + table.rows(), get_value);
        let get_label = |(row, nearest): (usize, Option<usize>)| match self.references[nearest?] {
            reference if reference.radius == f32::INFINITY => reference.label,
            reference => reference.get_label(distance.between(row, nearest?)),
        };
        let nearest = find_nearest_references(&distance, count);
        (count..).zip(nearest).map(get_label).collect()
    }
}

/// The training rows of a distance matrix, in their order. One with the radius 0 labels only its
/// own duplicates.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct NearestColumns(Vec<Reference>);

impl NearestColumns {
    pub fn new(input: &Input, labels: &[Option<u32>], rule: &Rule) -> Result<Self, MethodError> {
        Ok(Self(match rule {
            Rule::NearestCoreRow { eps, .. } => {
                let mut references = build_references(labels, |_| 0.0);
                for row in find_candidate_rows(input, rule)? {
                    references[row].radius = *eps;
                }
                references
            }
            Rule::NearestRowOrNoise => build_dense_references(&*input.distance()?, labels),
            _ => build_references(labels, |_| f32::INFINITY),
        }))
    }

    /// Labels the rows of `table`, whose cells are their distances to the training rows.
    pub fn assign_rows(&self, table: &Table) -> Result<Vec<Option<u32>>, MethodError> {
        /// A distance that was computed from dot products can be this far below 0.
        const ROUNDING_TOLERANCE: f64 = 1e-5;
        if table.columns().len() != self.0.len() {
            return Err(MethodError::Failed(format!(
                "the model was fitted to a distance matrix, so a new row needs its distance to each of the {}, but the table has {}",
                text::format_count(self.0.len(), "training row"),
                text::format_count(table.columns().len(), "column")
            )));
        }
        let mut nearest = vec![(f64::INFINITY, None); table.rows()];
        for (index, (column, reference)) in table.columns().iter().zip(&self.0).enumerate() {
            let distances = match &column.values {
                Values::Numeric(it) if !it.iter().any(|&x| x < -ROUNDING_TOLERANCE) => it,
                _ => {
                    return Err(MethodError::Failed(format!(
                        "column {} has a category or a negative number; every cell must be a distance to a training row",
                        index + 1
                    )));
                }
            };
            for (best, &distance) in nearest.iter_mut().zip(distances) {
                if distance < best.0 && (reference.radius > 0.0 || distance <= 0.0) {
                    *best = (distance, reference.get_label(distance as f32));
                }
            }
        }
        Ok(nearest.into_iter().map(|(_, label)| label).collect())
    }
}

/// Returns the rows that can label a new row: the core rows if `rule` has any, otherwise all.
fn find_candidate_rows(input: &Input, rule: &Rule) -> Result<Vec<usize>, MethodError> {
    let mut rows: Vec<usize> = (0..input.rows()).collect();
    if let &Rule::NearestCoreRow { eps, min_points } = rule {
        let tree = input.tree()?;
        let counts = &tree.count_within(&[eps.next_up()], min_points)[0];
        rows.retain(|&row| {
            tree.get_slot(row)
                .is_some_and(|it| counts[it] >= min_points)
        });
    }
    Ok(rows)
}

fn build_references(
    labels: &[Option<u32>],
    get_radius: impl Fn(Option<u32>) -> f32,
) -> Vec<Reference> {
    let build_reference = |&label: &Option<u32>| Reference {
        label,
        radius: get_radius(label),
    };
    labels.iter().map(build_reference).collect()
}

/// Gives each cluster the largest distance from one of its rows to the neighbour of
/// [`RADIUS_NEIGHBOUR_RANK`] as its radius.
fn build_dense_references(distance: &dyn Distance, labels: &[Option<u32>]) -> Vec<Reference> {
    let neighbours = find_neighbours(distance, RADIUS_NEIGHBOUR_RANK);
    let mut radii: HashMap<Option<u32>, f32> = HashMap::new();
    for (row, &label) in labels.iter().enumerate() {
        let radius = radii.entry(label).or_default();
        *radius = radius.max(*neighbours.distances(row).last().unwrap_or(&0.0));
    }
    build_references(labels, |label| radii[&label])
}
