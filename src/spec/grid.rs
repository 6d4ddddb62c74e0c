//! Swept keys and their combinations.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use serde_json::Value;
use toml::Spanned;

use super::document::{Pair, read};
use super::error::SpecError;
use super::{K_CLASSES, sweep};
use crate::method::{Parameter, Parameters};
use crate::results::format_value;

/// The values that one key takes.
#[derive(Clone)]
pub struct Axis {
    /// The span of the values in the spec.
    pub span: Range<usize>,
    values: Vec<Value>,
}

/// The keys that are set, by name.
pub type Axes = BTreeMap<String, Axis>;

impl Axis {
    /// Parses the values of `pair`, and validates them against `field` if there is one.
    pub fn read(pair: &Pair<'_>, field: Option<&Parameter>) -> Result<Self, SpecError> {
        let span = pair.value.span();
        let to_error = |message| SpecError::at(span.clone(), message);
        let takes_list = field.is_some_and(Parameter::accepts_list);
        let values = sweep::expand_sweep(&read(&pair.value)?, takes_list).map_err(to_error)?;
        let is_k = pair.key.get_ref() == "k";
        for value in values.iter().filter(|&value| !(is_k && value == K_CLASSES)) {
            let add_hint = |message| match value.is_string() && is_k {
                true => format!("{message}; \"{K_CLASSES}\" gives the number of classes"),
                false => message,
            };
            field
                .map_or(Ok(()), |field| field.check(value))
                .map_err(add_hint)
                .map_err(to_error)?;
        }
        Ok(Self { span, values })
    }
}

/// Groups of axes: the axes of a group are zipped, and the groups form a Cartesian product.
pub struct Grid<'a> {
    groups: Vec<Vec<(&'a String, &'a Axis)>>,
}

impl<'a> Grid<'a> {
    /// The grid of `axes`, in which each list of `paired` names is one group.
    pub fn new(axes: &'a Axes, paired: &[Vec<Spanned<String>>]) -> Result<Self, SpecError> {
        let mut unpaired: BTreeMap<&String, &Axis> = axes.iter().collect();
        let mut groups = Vec::new();
        for names in paired.iter().filter(|names| !names.is_empty()) {
            let mut group: Vec<(&String, &Axis)> = Vec::new();
            for name in names {
                let unused: Vec<&&String> = unpaired.keys().collect();
                let unknown =
                    crate::text::format_unknown_name("parameter to pair", name.get_ref(), &unused);
                let (key, axis) = unpaired
                    .remove_entry(name.get_ref())
                    .ok_or(SpecError::at(name.span(), unknown))?;
                if let Some((first, other)) = group
                    .first()
                    .filter(|(_, a)| a.values.len() != axis.values.len())
                {
                    let (value_count, first_count) = (axis.values.len(), other.values.len());
                    let message = format!(
                        "paired parameters need equally many values, but `{first}` has {first_count} and `{key}` has {value_count}"
                    );
                    return Err(SpecError::at(axis.span.clone(), message));
                }
                group.push((key, axis));
            }
            groups.push(group);
        }
        groups.extend(unpaired.into_iter().map(|axis| vec![axis]));
        Ok(Self { groups })
    }

    /// Returns the number of combinations without building them.
    pub fn count_combinations(&self) -> f64 {
        self.groups
            .iter()
            .map(|group| group[0].1.values.len() as f64)
            .product()
    }

    /// Iterates over the distinct combinations.
    pub fn iter_combinations(&self) -> impl Iterator<Item = Parameters> {
        let mut combinations: Box<dyn Iterator<Item = Parameters>> =
            Box::new(std::iter::once(Parameters::new()));
        for group in &self.groups {
            let get_step_values = move |index: usize| {
                group
                    .iter()
                    .map(move |(key, axis)| (*key, &axis.values[index]))
            };
            let mut seen = HashSet::new();
            let is_new = |&index: &usize| {
                seen.insert(
                    get_step_values(index)
                        .map(|(_, v)| format_value(v))
                        .collect::<Vec<_>>(),
                )
            };
            let steps: Vec<usize> = (0..group[0].1.values.len()).filter(is_new).collect();
            let extend_combination = move |start: &Parameters, index| {
                let mut combination = start.clone();
                combination.extend(
                    get_step_values(index).map(|(key, value)| (key.clone(), value.clone())),
                );
                combination
            };
            combinations = Box::new(combinations.flat_map(move |start| {
                let steps = steps.clone().into_iter();
                steps.map(move |index| extend_combination(&start, index))
            }));
        }
        combinations
    }
}
