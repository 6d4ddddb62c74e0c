//! Labels a row by the prototype or mixture component with the least cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Component;
use super::columns::get_number;
use crate::cluster::prototypes::{find_argmin, squared_distance};
use crate::cluster::scaling::{ColumnScaler, Scaling};
use crate::linalg::dot;
use crate::method::MethodError;
use crate::progress::Step;
use crate::table::{Column, Levels, Table, Values};

/// Attributes are clamped to this multiple of the largest mean, beyond which rounding would make
/// all costs equal.
const MAX_ATTRIBUTE_RATIO: f64 = 1e6;
const ROWS_PER_TASK: usize = 256;

/// Components, with the encoding of the columns that `Encoded` gave the method.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Components {
    numbers: Vec<NumericAttribute>,
    categories: Vec<CategoricalAttribute>,
    components: Vec<Component>,
    /// The cluster of each component.
    labels: Vec<u32>,
    /// The index and value of each numeric column that was constant.
    constants: Vec<(usize, f64)>,
}

#[derive(Debug, Serialize, Deserialize)]
struct NumericAttribute {
    column: usize,
    scaler: ColumnScaler,
    /// The scaled training mean, which replaces a missing value.
    imputed_value: f64,
}

#[derive(Debug, Serialize, Deserialize)]
struct CategoricalAttribute {
    column: usize,
    /// The index of its first level in a component's `level_costs`.
    first_level: usize,
    level_count: usize,
    /// Whether one more level follows, for a missing value.
    has_missing: bool,
}

impl CategoricalAttribute {
    /// Returns the index of the cost of `code`, or `None` if no training row had it.
    fn find_level(&self, code: f64) -> Option<usize> {
        let level = match code.is_nan() {
            true => self.has_missing.then_some(self.level_count),
            false => Some(code as usize).filter(|&code| code < self.level_count),
        };
        Some(self.first_level + level?)
    }
}

impl Components {
    /// Gives each of `components` the most frequent of the `labels` of the rows of `table` that it
    /// wins, and drops those that win none.
    pub fn new(
        table: &Table,
        scaling: Scaling,
        components: &[Component],
        labels: &[Option<u32>],
    ) -> Result<Self, MethodError> {
        let mut model = Self {
            numbers: Vec::new(),
            categories: Vec::new(),
            components: components.to_vec(),
            labels: (0..components.len() as u32).collect(),
            constants: Vec::new(),
        };
        for (index, column) in table.columns().iter().enumerate() {
            model.add_attribute(index, &column.values, scaling);
        }
        if !model.is_valid(table.columns().len()) {
            let message = "the method's components do not match the table's attributes";
            return Err(MethodError::Failed(message.into()));
        }
        let mut votes = vec![BTreeMap::<u32, usize>::new(); components.len()];
        for (winner, label) in model.assign_rows(table).into_iter().zip(labels) {
            if let Some((winner, label)) = winner.zip(*label) {
                *votes[winner as usize].entry(label).or_default() += 1;
            }
        }
        let elect_label = |(component, votes): (Component, BTreeMap<u32, usize>)| {
            let (label, _) = votes.into_iter().min_by_key(|vote| Reverse(vote.1))?;
            Some((component, label))
        };
        let candidates = std::mem::take(&mut model.components).into_iter().zip(votes);
        (model.components, model.labels) = candidates.filter_map(elect_label).unzip();
        Ok(model)
    }

    /// Adds `column` to the attributes unless it is constant, as `Encoded::new` does.
    fn add_attribute(&mut self, column: usize, values: &Values, scaling: Scaling) {
        match values {
            Values::Numeric(numbers) => match ColumnScaler::fit(numbers, scaling) {
                scaler if scaler.range > 0.0 => self.numbers.push(NumericAttribute {
                    column,
                    imputed_value: scaler.compute_mean(numbers, |value| value),
                    scaler,
                }),
                scaler if scaler.range == 0.0 => self.constants.push((column, scaler.unscale(0.0))),
                _ => {}
            },
            Values::Categorical(levels) | Values::Ordinal(levels) => {
                let has_missing = levels.codes.contains(&Levels::MISSING);
                if levels.names.len() + usize::from(has_missing) > 1 {
                    self.categories.push(CategoricalAttribute {
                        column,
                        first_level: self.categories.last().map_or(0, get_level_end),
                        level_count: levels.names.len(),
                        has_missing,
                    });
                }
            }
        }
    }

    /// Whether every index and length agrees with the others, and with `column_count`.
    pub fn is_valid(&self, column_count: usize) -> bool {
        let level_count = self.categories.iter().map(get_level_end).max().unwrap_or(0);
        let is_valid_component = |component: &Component| {
            let whitener = &component.whitener;
            component.mean.len() == self.numbers.len()
                && component.level_costs.len() == level_count
                && [0, self.numbers.len()].contains(&whitener.len())
                && whitener.iter().map(Vec::len).eq(1..=whitener.len())
        };
        self.components.len() == self.labels.len()
            && self.components.iter().all(is_valid_component)
            && self.numbers.iter().all(|it| it.column < column_count)
            && self.categories.iter().all(|it| it.column < column_count)
            && self.constants.iter().all(|it| it.0 < column_count)
    }

    /// Labels the rows of `table`, whose columns are aligned with the training table's.
    pub fn assign_rows(&self, table: &Table) -> Vec<Option<u32>> {
        let means = self.components.iter().flat_map(|it| &it.mean);
        let limit = MAX_ATTRIBUTE_RATIO * means.fold(0.0, |max, mean| mean.abs().max(max));
        let get_cell = |column: usize, row| get_number(&table.columns()[column].values, row);
        let (mut labels, step) = (
            vec![None; table.rows()],
            Step::new("predicting", table.rows()),
        );
        let tasks = labels.par_chunks_mut(ROWS_PER_TASK).enumerate();
        tasks.for_each(|(task, labels)| {
            let (mut point, mut levels, mut offsets) = (Vec::new(), Vec::new(), Vec::new());
            for (row, label) in (task * ROWS_PER_TASK..).zip(labels.iter_mut()) {
                let encode = |it: &NumericAttribute| match get_cell(it.column, row) {
                    value if value.is_nan() => it.imputed_value,
                    value => it.scaler.scale_from_minimum(value).clamp(-limit, limit),
                };
                point.clear();
                point.extend(self.numbers.iter().map(encode));
                let categories = self.categories.iter();
                levels.clear();
                levels.extend(categories.filter_map(|it| it.find_level(get_cell(it.column, row))));
                let components = self.components.iter();
                let costs = components.map(|it| compute_cost(it, &point, &levels, &mut offsets));
                *label = self.labels.get(find_argmin(costs)).copied();
            }
            step.advance(labels.len());
        });
        labels
    }

    /// Returns the means and the most likely levels in the units of the training `columns`, in the
    /// order of the clusters.
    pub fn compute_centres(&self, columns: &[Column]) -> Table {
        let mut order: Vec<usize> = (0..self.components.len()).collect();
        order.sort_by_key(|&index| self.labels[index]);
        let iter_components = || order.iter().map(|&index| &self.components[index]);
        let mut cells = vec![vec![f64::NAN; order.len()]; columns.len()];
        for &(column, value) in &self.constants {
            cells[column].fill(value);
        }
        for (index, it) in self.numbers.iter().enumerate() {
            let means = iter_components().map(|component| it.scaler.unscale(component.mean[index]));
            cells[it.column] = means.collect();
        }
        for it in &self.categories {
            let find_mode = |component: &Component| {
                let costs = &component.level_costs[it.first_level..][..it.level_count];
                find_argmin(costs.iter().copied()) as f64
            };
            cells[it.column] = iter_components().map(find_mode).collect();
        }
        let build_column = |(column, cells): (&Column, Vec<f64>)| {
            let mut column = column.clone();
            match &mut column.values {
                Values::Numeric(numbers) => *numbers = cells,
                Values::Categorical(levels) | Values::Ordinal(levels) => {
                    // NaN converts to 0, the only level of a constant column.
                    let is_level = |&code: &u32| (code as usize) < levels.names.len();
                    let codes = cells.iter().map(|&code| Some(code as u32).filter(is_level));
                    levels.codes = codes.map(|code| code.unwrap_or(Levels::MISSING)).collect();
                }
            }
            column
        };
        let centres = Table::new(columns.iter().zip(cells).map(build_column).collect());
        centres.select_rows(&Vec::from_iter(0..order.len()))
    }
}

fn get_level_end(attribute: &CategoricalAttribute) -> usize {
    let end = attribute.first_level.saturating_add(attribute.level_count);
    end.saturating_add(attribute.has_missing.into())
}

/// Returns the cost of a row with the numeric attributes `point`. `offsets` is a buffer.
fn compute_cost(
    component: &Component,
    point: &[f64],
    levels: &[usize],
    offsets: &mut Vec<f64>,
) -> f64 {
    let numeric_cost = if component.whitener.is_empty() {
        squared_distance(point, &component.mean)
    } else {
        offsets.clear();
        offsets.extend(point.iter().zip(&component.mean).map(|(x, mean)| x - mean));
        let rows = component.whitener.iter();
        let whitened = rows.map(|factors| dot(factors, &offsets[..factors.len()]));
        whitened.map(|value| value * value).sum()
    };
    let level_costs = levels.iter().map(|&level| component.level_costs[level]);
    level_costs.fold(numeric_cost, |sum, cost| sum + cost) + component.offset
}
