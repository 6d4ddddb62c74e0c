//! Labels new rows with the clusters of a fitted method.
//!
//! A method may attach a [`Rule`] to its result. [`Training`] keeps that rule and shares the rows,
//! and builds a [`Predictor`] only when one is needed.
//!
//! ```
//! use reprise_core::cluster::model::Training;
//! use reprise_core::cluster::{Clusterer, DistanceKind, Input, k_means::KMeans};
//! use reprise_core::{matrix::Matrix, method::Seed, table::Table};
//!
//! let to_table = |rows: &[[f64; 1]]| Table::from_matrix(&Matrix::from_rows(rows));
//! let input = Input::from_table(to_table(&[[1.0], [2.0], [9.0]]), DistanceKind::Mixed);
//! let clustering = KMeans::new(2).fit(&input, Seed(0))?;
//! let predictor = Training::new(&input, &clustering).build_predictor()?;
//! let prediction = predictor.predict(&to_table(&[[7.0], [f64::NAN], [0.0]]))?;
//! assert_eq!(prediction.labels, [Some(1), None, Some(0)]);
//! # Ok::<(), reprise_core::method::MethodError>(())
//! ```

mod columns;
mod components;
mod nearest;
mod rule;
mod space;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::columns::{align_columns, describe_absent_columns};
use self::columns::{get_number, select_cells};
use self::components::Components;
use self::nearest::{NearestColumns, NearestRows};
pub use self::rule::{ColumnWeight, Component, Rule};
use super::{Clustering, DistanceKind, Input, Items, Reduction, Representation};
use crate::method::MethodError;
use crate::partition::{encode_key, group_duplicates};
use crate::table::{Column, Levels, Table, Values};

/// The rows and the result of one fit.
#[derive(Clone, Debug)]
pub struct Training {
    items: Items,
    representation: Representation,
    labels: Vec<Option<u32>>,
    rule: Rule,
    uses_attributes: bool,
}

impl Training {
    /// Keeps what [`Self::build_predictor`] needs, without copying the rows. `clustering` must come
    /// from the only method that was fitted to `input`.
    pub fn new(input: &Input, clustering: &Clustering) -> Self {
        Self {
            items: input.items().clone(),
            representation: input.representation().clone(),
            labels: clustering.labels.clone(),
            rule: clustering.rule.clone(),
            uses_attributes: input.without_empty_rows().has_read_coordinates(),
        }
    }

    /// Returns the rule for the rows' own columns, given the `labels` of the non-empty rows. A
    /// method's rule does not apply to them if it clustered a UMAP layout or compared images.
    fn resolve_rule(&self, labels: &[Option<u32>]) -> &Rule {
        let has_own_space = self.representation.reduce != Reduction::None
            || self.representation.distance == DistanceKind::CwSsim;
        match &self.rule {
            rule @ (Rule::NearestRow | Rule::NearestRowOrNoise) if !labels.contains(&None) => rule,
            Rule::NearestRow | Rule::NearestRowOrNoise => &Rule::NearestRowOrNoise,
            rule if !has_own_space => rule,
            Rule::NearestCoreRow { .. } => &Rule::NearestRowOrNoise,
            Rule::NearestWeightedRow(_) | Rule::BestComponent(_) => &Rule::NearestRow,
        }
    }

    /// Builds the predictor. Images count as rows of pixels, under the Euclidean distance.
    pub fn build_predictor(&self) -> Result<Predictor, MethodError> {
        let full_input = Input::new(self.items.clone(), self.representation.clone());
        let input = full_input.without_empty_rows();
        let get_label = |row| self.labels[full_input.to_original_row(row)];
        let labels: Vec<Option<u32>> = (0..input.rows()).map(get_label).collect();
        let (table, rule) = (input.unscaled_table(), self.resolve_rule(&labels));
        let assigner = match rule {
            _ if input.is_distance_matrix() => {
                let columns = NearestColumns::new(input, &labels, rule)?;
                return Ok(Predictor(Kind::Distances(columns)));
            }
            Rule::BestComponent(components) => {
                let scaling = self.representation.resolve_scaling();
                Assigner::Components(Components::new(table, scaling, components, &labels)?)
            }
            _ => Assigner::Rows(NearestRows::new(
                input,
                &labels,
                rule,
                self.uses_attributes,
            )?),
        };
        let predicted = assigner.assign_rows(table);
        // Of equal rows that have different labels, the first decides.
        let mut rows =
            group_duplicates(table.rows(), |row| iter_keys(table.columns(), row)).first_rows;
        rows.retain(|&row| predicted[row] != labels[row]);
        let exceptions = Exceptions {
            columns: table
                .columns()
                .iter()
                .map(|it| select_cells(it, &rows))
                .collect(),
            labels: rows.iter().map(|&row| labels[row]).collect(),
        };
        Ok(Predictor(Kind::Features(assigner, exceptions)))
    }
}

/// Labels new rows. A training row gets its own label, and no row's label depends on another row.
///
/// Its serialised layout, with that of every type in it, is part of the model file's format. Call
/// [`Self::is_valid`] after deserialising.
#[derive(Debug, Serialize, Deserialize)]
pub struct Predictor(Kind);

#[derive(Debug, Serialize, Deserialize)]
enum Kind {
    Features(Assigner, Exceptions),
    Distances(NearestColumns),
}

#[derive(Debug, Serialize, Deserialize)]
enum Assigner {
    Components(Components),
    Rows(NearestRows),
}

impl Assigner {
    fn assign_rows(&self, table: &Table) -> Vec<Option<u32>> {
        match self {
            Self::Components(components) => components.assign_rows(table),
            Self::Rows(rows) => rows.assign_rows(table),
        }
    }
}

/// The training rows to which the [`Assigner`] gives another label than the method did, such as a
/// border row between two clusters of DBSCAN.
#[derive(Debug, Serialize, Deserialize)]
struct Exceptions {
    /// Every training column, with all its levels.
    columns: Vec<Column>,
    labels: Vec<Option<u32>>,
}

impl Exceptions {
    /// Replaces the `labels` of the rows of the aligned `table` that equal an exception.
    fn override_labels(&self, table: &Table, labels: &mut [Option<u32>]) {
        let count = self.labels.len();
        if count == 0 {
            return;
        }
        let duplicates =
            group_duplicates(count + table.rows(), |row| match row.checked_sub(count) {
                Some(row) => iter_keys(table.columns(), row),
                None => iter_keys(&self.columns, row),
            });
        for (label, &group) in labels.iter_mut().zip(&duplicates.groups[count..]) {
            let first_row = duplicates.first_rows[group as usize];
            *label = *self.labels.get(first_row).unwrap_or(label);
        }
    }

    fn is_valid(&self) -> bool {
        let has_valid_codes = |values: &Values| match values {
            Values::Numeric(_) => true,
            Values::Categorical(levels) | Values::Ordinal(levels) => (levels.codes.iter())
                .all(|&code| code == Levels::MISSING || (code as usize) < levels.names.len()),
        };
        let mut columns = self.columns.iter().map(|column| &column.values);
        !self.columns.is_empty()
            && columns.all(|it| it.rows() == self.labels.len() && has_valid_codes(it))
    }
}

fn iter_keys(columns: &[Column], row: usize) -> impl Iterator<Item = u64> {
    let numbers = columns.iter().map(move |it| get_number(&it.values, row));
    numbers.map(encode_key)
}

/// The labels of new rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// Each row's cluster, or `None` for noise and for a row without any value.
    pub labels: Vec<Option<u32>>,
    /// Messages for the user, about categories that no training row had.
    pub notes: Vec<String>,
}

impl Predictor {
    /// Labels the rows of `table`, whose columns are matched by [`align_columns`]. If the training
    /// table was a distance matrix, column i holds the distances to training row i.
    pub fn predict(&self, table: &Table) -> Result<Prediction, MethodError> {
        let (assigner, exceptions) = match &self.0 {
            Kind::Features(assigner, exceptions) => (assigner, exceptions),
            Kind::Distances(columns) => {
                let (labels, notes) = (columns.assign_rows(table)?, Vec::new());
                return Ok(Prediction { labels, notes });
            }
        };
        let (table, notes) = align_columns(&exceptions.columns, table)?;
        let mut assigned = assigner.assign_rows(&table);
        exceptions.override_labels(&table, &mut assigned);
        let mut labels = vec![None; table.rows()];
        for row in table.find_nonempty_rows() {
            labels[row] = assigned[row];
        }
        Ok(Prediction { labels, notes })
    }

    /// Returns a row for each cluster with its means and most frequent levels, in the columns' own
    /// units, or `None` unless the rule is [`Rule::BestComponent`].
    pub fn compute_centres(&self) -> Option<Table> {
        match &self.0 {
            Kind::Features(Assigner::Components(components), exceptions) => {
                Some(components.compute_centres(&exceptions.columns))
            }
            _ => None,
        }
    }

    /// Whether every index and length is consistent, so that no method can panic.
    pub fn is_valid(&self) -> bool {
        let Kind::Features(assigner, exceptions) = &self.0 else {
            return true;
        };
        exceptions.is_valid()
            && match assigner {
                Assigner::Components(components) => components.is_valid(exceptions.columns.len()),
                Assigner::Rows(rows) => rows.is_valid(exceptions.columns.len()),
            }
    }
}
