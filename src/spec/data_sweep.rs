//! Parses the keys of a `[[dataset]]` that sweep over its data.

use serde::Deserialize;

use super::Setting;
use super::document::{Section, read};
use super::error::{SpecError, rewrite_serde_message};
use super::grid::{Axes, Axis, Grid};
use crate::data::{Generator, Perturbation};
use crate::method::{ParameterList, Parameters, generate_schema};
use crate::results::{format_params, parse_params};

/// The maximum of variants × replicates of one data set.
const MAX_COPIES: u32 = 10_000;

/// The variants of a data set, and the number of independent draws of each.
pub struct DataSweep {
    /// At least one; a data set without sweep keys has one that changes nothing.
    pub variants: Vec<DataVariant>,
    /// The number of independent draws of each variant.
    pub replicates: u32,
}

/// One point of a sweep over the data.
pub struct DataVariant {
    /// The keys that identify it in the `params` column.
    pub parameters: Parameters,
    /// The generator, if the data set is generated.
    pub generator: Option<Generator>,
    /// The sampling and noise to apply.
    pub perturbation: Perturbation,
}

/// Returns the keys of a [`Perturbation`].
pub(super) fn list_perturbation_fields() -> ParameterList {
    ParameterList::from_schema(&generate_schema::<Perturbation>())
}

impl DataSweep {
    /// Removes `generate`, `replicates` and the keys of a [`Perturbation`] from `section`.
    pub(super) fn read(section: &mut Section<'_>) -> Result<Self, SpecError> {
        let fields = list_perturbation_fields();
        let mut axes = Axes::new();
        for pair in section.pairs() {
            if let Some(field) = fields.get(pair.key.get_ref()) {
                axes.insert(field.name.clone(), Axis::read(&pair, Some(field))?);
                section.take(&field.name);
            }
        }
        let perturbation_keys: Vec<String> = axes.keys().cloned().collect();
        let generator = GeneratorTemplate::read(section, &mut axes)?;

        let mut replicates = 1;
        if let Some(value) = section.take_as::<std::num::NonZeroU32>("replicates")? {
            if generator.is_none() && axes.is_empty() {
                let message = format!(
                    "`replicates` would repeat identical data; add one of {}, or use `seeds` to repeat the methods",
                    fields.names().join(", ")
                );
                return Err(SpecError::at(value.span(), message));
            }
            replicates = value.get_ref().get();
        }
        let grid = Grid::new(&axes, &[])?;
        let copy_count = grid.count_combinations() * f64::from(replicates);
        if copy_count > f64::from(MAX_COPIES) {
            let message = format!(
                "this data set's sweeps and `replicates` make {copy_count:.0} copies of it, and the limit is {MAX_COPIES}; sweep fewer values"
            );
            return Err(SpecError::at(section.span.clone(), message));
        }

        let build_variant = |parameters: Parameters| {
            let (perturbation, generator_values): (Parameters, Parameters) = (parameters.clone())
                .into_iter()
                .partition(|(key, _)| perturbation_keys.contains(key));
            let to_error =
                |error: serde_json::Error| SpecError::at(section.span.clone(), error.to_string());
            Ok(DataVariant {
                parameters,
                generator: generator
                    .as_ref()
                    .map(|it| it.build(generator_values))
                    .transpose()?,
                perturbation: Perturbation::deserialize(&perturbation).map_err(to_error)?,
            })
        };
        let variants = grid.iter_combinations().map(build_variant);
        Ok(Self {
            variants: variants.collect::<Result<_, SpecError>>()?,
            replicates,
        })
    }

    /// Returns each of a method's `settings` on each variant, whose keys are added to `params`.
    pub(super) fn expand_settings(&self, settings: Vec<Setting>) -> Vec<Setting> {
        let mut expanded = Vec::with_capacity(settings.len() * self.variants.len());
        for setting in settings {
            let copies = std::iter::repeat_n(setting, self.variants.len());
            for (index, (mut setting, variant)) in copies.zip(&self.variants).enumerate() {
                if !variant.parameters.is_empty() {
                    let pairs = parse_params(&setting.params).into_iter();
                    let pairs = pairs.map(|(key, value)| (key, value.into()));
                    setting.params =
                        format_params(&pairs.chain(variant.parameters.clone()).collect());
                }
                (setting.variant_index, setting.replicates) = (index, self.replicates);
                expanded.push(setting);
            }
        }
        expanded
    }

    /// Returns the number of variants times the number of replicates.
    pub fn count_copies(&self) -> usize {
        self.variants.len() * self.replicates as usize
    }
}

/// The settings of `generate` that are not swept.
struct GeneratorTemplate {
    span: std::ops::Range<usize>,
    fixed_values: toml::Table,
}

impl GeneratorTemplate {
    /// Removes `generate` from `section`, and adds its lists and ranges to `axes`.
    fn read(section: &mut Section<'_>, axes: &mut Axes) -> Result<Option<Self>, SpecError> {
        let Some(value) = section.take("generate") else {
            return Ok(None);
        };
        let settings = Section::from_value(value, "write generate = { kind = \"blobs\" }")?;
        let mut fixed_values = toml::Table::new();
        for pair in settings.pairs() {
            let (key, value) = (pair.key.get_ref(), pair.value.get_ref());
            if !value.is_array() && !value.is_table() {
                fixed_values.insert(key.clone(), read(&pair.value)?);
            } else if axes.insert(key.clone(), Axis::read(&pair, None)?).is_some() {
                let message =
                    format!("`{key}` is set both inside and outside `generate`; keep one");
                return Err(SpecError::at(pair.key.span(), message));
            }
        }
        let span = settings.span;
        Ok(Some(Self { span, fixed_values }))
    }

    fn build(&self, swept_values: Parameters) -> Result<Generator, SpecError> {
        let to_error =
            |message: &str| SpecError::at(self.span.clone(), rewrite_serde_message(message));
        let mut values = self.fixed_values.clone();
        values.extend(
            toml::Table::try_from(swept_values).map_err(|error| to_error(&error.to_string()))?,
        );
        Generator::deserialize(values).map_err(|error| to_error(error.message()))
    }
}
