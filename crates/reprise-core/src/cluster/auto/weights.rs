//! The columns that decided a partition and their weights, by which new rows are labelled.

use std::collections::BTreeMap;

use super::attributes::{Attributes, Number};
use super::redundancy::NAME_SEPARATOR;
use crate::cluster::model::{ColumnWeight, Rule};
use crate::table::{Table, Values};

/// The squared distance of two categories: two equally common levels then have the variance of a
/// standardised number.
const MISMATCH_WEIGHT: f64 = 4.0;

/// The minimum weight of a number if there are isolated groups, which may be remote in any number.
const MIN_WEIGHT_WITH_ISOLATED_GROUPS: f64 = 0.01;

/// The weight of each column that counts, by name.
#[derive(Default)]
pub struct ColumnWeights(BTreeMap<String, ColumnWeight>);

impl ColumnWeights {
    /// Weights the standardised `numbers` equally.
    pub fn from_numbers(numbers: &[&Number]) -> Self {
        Self(numbers.iter().map(|it| weigh_number(it, 1.0)).collect())
    }

    /// Gives the numbers of `attributes`, and then its categories, their entries in `weights`.
    pub fn from_attributes(attributes: &Attributes, weights: &[f64]) -> Self {
        let numbers = attributes.numbers.iter().zip(weights);
        let mut columns: BTreeMap<_, _> = numbers
            .map(|(it, &weight)| weigh_number(it, weight))
            .collect();
        let category_weights = &weights[attributes.numbers.len()..];
        for (category, weight) in attributes.categories.iter().zip(category_weights) {
            // Two rows of different levels differ in two one-hot columns.
            let is_one_hot = category.name.contains(NAME_SEPARATOR);
            let weight = weight * MISMATCH_WEIGHT / if is_one_hot { 2.0 } else { 1.0 };
            for name in category.name.split(NAME_SEPARATOR) {
                columns.insert(name.to_owned(), ColumnWeight { weight, unit: None });
            }
        }
        Self(columns)
    }

    /// Weights the numeric columns of `table` equally, each divided by its range.
    pub fn from_ranges(table: &Table) -> Self {
        let (weight, unit) = (1.0, None);
        let columns = table.columns().iter();
        let numeric = columns.filter(|column| matches!(column.values, Values::Numeric(_)));
        Self(
            numeric
                .map(|it| (it.name.clone(), ColumnWeight { weight, unit }))
                .collect(),
        )
    }

    /// Raises each of `numbers` to at least [`MIN_WEIGHT_WITH_ISOLATED_GROUPS`].
    pub fn include_numbers(&mut self, numbers: &[Number]) {
        for number in numbers {
            let (name, minimum) = weigh_number(number, MIN_WEIGHT_WITH_ISOLATED_GROUPS);
            let column = self.0.entry(name).or_insert(minimum);
            column.weight = column.weight.max(minimum.weight);
        }
    }

    /// Converts to the rule for new rows. If no column decided, all count.
    pub fn into_rule(self) -> Rule {
        match self.0.is_empty() {
            true => Rule::NearestRow,
            false => Rule::NearestWeightedRow(self.0),
        }
    }
}

fn weigh_number(number: &Number, weight: f64) -> (String, ColumnWeight) {
    let unit = Some(number.compute_unit());
    (number.name.to_owned(), ColumnWeight { weight, unit })
}
