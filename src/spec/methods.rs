//! Parses `[[method]]` entries.

use serde_json::Value;
use toml::Spanned;

use super::document::{Section, SpannedValue, read};
use super::error::SpecError;
use super::grid::{Axes, Axis, Grid};
use super::{DatasetSpec, K_CLASSES, MAX_CELLS, MethodSpec, Setting, StageKeys, TimeLimit};
use crate::method::{ParameterList, Parameters, Signature};
use crate::metrics::{Direction, NamedMetric, Task};
use crate::registry::Registry;
use crate::results::format_params;
use crate::text;

/// The keys of a `[[method]]` that are not parameters.
pub const RESERVED_KEYS: [&str; 7] = [
    "name", "title", "best", "datasets", "paired", "on", "timeout",
];

/// Parses a spec's methods in order, and counts their cells.
pub struct MethodReader<'a> {
    pub registry: &'a Registry,
    pub task: Task,
    pub stage_keys: &'a StageKeys,
    /// The data sets, each with the stage keys that it sets.
    pub datasets: &'a [(DatasetSpec, Axes)],
    pub seeds: u32,
    pub scores_recognition: bool,
    pub timeout: Option<TimeLimit>,
    /// The number of cells of the methods parsed so far.
    pub cell_count: f64,
}

impl MethodReader<'_> {
    /// Parses one method and validates each of its settings.
    pub fn read(&mut self, mut section: Section<'_>) -> Result<MethodSpec, SpecError> {
        let header_span = section.span.clone();
        let missing_name = SpecError::at(
            header_span.clone(),
            "a method needs a `name`; see `reprise list methods`",
        );
        let name = section.take_as::<String>("name")?.ok_or(missing_name)?;
        let entry = self.registry.find(self.task, name.get_ref());
        let entry = entry.map_err(|message| SpecError::at(name.span(), message))?;
        let title = section.take_as("title")?.unwrap_or(name).into_inner();
        let best = section
            .take_as("best")?
            .map(|best| self.read_best(&best))
            .transpose()?;
        let timeout = section
            .take_as("timeout")?
            .map(Spanned::into_inner)
            .or(self.timeout);
        let paired = section
            .take("paired")
            .as_ref()
            .map(read_paired)
            .transpose()?
            .unwrap_or_default();
        let selected_datasets = section
            .take("datasets")
            .map(|list| self.read_datasets(&list))
            .transpose()?;

        let list = entry.signature().parameters();
        let overrides = self.read_overrides(section.take("on"), &list)?;
        let method_values = self.read_axes(&section, &list)?;
        let mut settings = Vec::new();
        for (index, ((dataset, shared), dataset_overrides)) in
            self.datasets.iter().zip(overrides).enumerate()
        {
            if selected_datasets
                .as_ref()
                .is_some_and(|selected_datasets| !selected_datasets.contains(&index))
            {
                settings.push(Vec::new());
                continue;
            }
            let axes: Axes = shared
                .clone()
                .into_iter()
                .chain(method_values.clone())
                .chain(dataset_overrides)
                .collect();
            let grid = Grid::new(&axes, &paired)?;
            let to_error = |message| SpecError::at(header_span.clone(), message);
            let sweep = &dataset.sweep;
            let mut data_keys = sweep.variants[0].parameters.keys();
            if let Some((key, axis)) = data_keys.find_map(|key| axes.get_key_value(key)) {
                let message = format!(
                    "`{key}` is also a key of the data set `{}`; rename the parameter",
                    dataset.title
                );
                return Err(SpecError::at(axis.span.clone(), message));
            }
            self.add_cells(grid.count_combinations() * sweep.variants.len() as f64)
                .map_err(to_error)?;
            let trains_network = self.scores_recognition && dataset.test.is_some();
            let mut checked: Vec<Setting> = Vec::new();
            for assigned in grid.iter_combinations() {
                let setting =
                    self.build_setting(assigned, &entry.signature(), &list, trains_network);
                let mut setting = setting.map_err(to_error)?;
                if let Some(previous) = checked.last() {
                    setting.representation.share_with(&previous.representation);
                }
                checked.push(setting);
            }
            let checked = sweep.expand_settings(checked);
            let repeats = checked
                .iter()
                .map(|setting| f64::from(setting.count_repeats(self.seeds) - 1));
            self.add_cells(repeats.sum()).map_err(to_error)?;
            settings.push(checked);
        }
        Ok(MethodSpec {
            title,
            entry,
            best,
            timeout,
            settings,
        })
    }

    fn add_cells(&mut self, cell_count: f64) -> Result<(), String> {
        self.cell_count += cell_count;
        if self.cell_count > MAX_CELLS as f64 {
            return Err(format!(
                "this method brings the spec to {:.0} cells or more, and the limit is {MAX_CELLS}; \
                 sweep fewer values, pair them with `paired`, or lower `seeds`",
                self.cell_count
            ));
        }
        Ok(())
    }

    fn read_best(&self, name: &Spanned<String>) -> Result<NamedMetric, SpecError> {
        let to_error = |message| SpecError::at(name.span(), message);
        let metric = self
            .registry
            .find_metric(self.task, name.get_ref())
            .map_err(to_error)?;
        if metric.info.direction == Direction::Both {
            return Err(to_error(format!(
                "`{metric}` is better neither high nor low; choose another metric"
            )));
        }
        Ok(metric)
    }

    /// Returns the index of the data set called `title`, or else of those that it names as a group.
    fn find_dataset_indices(&self, title: &Spanned<String>) -> Result<Vec<usize>, SpecError> {
        let name = title.get_ref();
        let titles: Vec<&String> = self.datasets.iter().map(|(it, _)| &it.title).collect();
        if let Some(index) = titles.iter().position(|known| *known == name) {
            return Ok(vec![index]);
        }
        let is_member = |&index: &usize| self.datasets[index].0.group_names.contains(name);
        let members: Vec<usize> = (0..titles.len()).filter(is_member).collect();
        if members.is_empty() {
            let message = text::format_unknown_name("data set", name, &titles);
            return Err(SpecError::at(title.span(), message));
        }
        Ok(members)
    }

    fn read_datasets(&self, list: &SpannedValue<'_>) -> Result<Vec<usize>, SpecError> {
        let titles: Vec<Spanned<String>> = read(list)?;
        if titles.is_empty() {
            return Err(SpecError::at(
                list.span(),
                "name a data set here, or remove the method",
            ));
        }
        let indices = titles.iter().map(|title| self.find_dataset_indices(title));
        Ok(indices.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Parses the `on.TITLE` overrides of each data set.
    fn read_overrides(
        &self,
        on: Option<SpannedValue<'_>>,
        list: &ParameterList,
    ) -> Result<Vec<Axes>, SpecError> {
        const REMEDY: &str = "write on.DATASET.KEY = VALUE";
        let mut overrides = vec![Axes::new(); self.datasets.len()];
        let mut entries = Vec::new();
        let on = on.map(|on| Section::from_value(on, REMEDY)).transpose()?;
        for pair in on.iter().flat_map(Section::pairs) {
            let indices = self.find_dataset_indices(&pair.key)?;
            entries.push((
                indices,
                self.read_axes(&Section::from_value(pair.value, REMEDY)?, list)?,
            ));
        }
        // The overrides of a smaller group take precedence.
        entries.sort_by_key(|(indices, _)| std::cmp::Reverse(indices.len()));
        for (indices, axes) in entries {
            for index in indices {
                overrides[index].extend(axes.clone());
            }
        }
        Ok(overrides)
    }

    fn read_axes(&self, section: &Section<'_>, list: &ParameterList) -> Result<Axes, SpecError> {
        let mut axes = Axes::new();
        for pair in section.pairs() {
            let key = pair.key.get_ref();
            let field = list.get(key).or(self.stage_keys.get(key));
            let is_identifier = key
                .chars()
                .all(|character| character.is_alphanumeric() || "_-".contains(character))
                && key.starts_with(char::is_alphabetic);
            if field.is_none() && !(list.is_open && is_identifier) {
                let stage_keys = self.stage_keys.all().map(|field| field.name.as_str());
                let known: Vec<&str> = list
                    .names()
                    .into_iter()
                    .chain(stage_keys)
                    .chain(RESERVED_KEYS)
                    .collect();
                return Err(SpecError::at(
                    pair.key.span(),
                    text::format_unknown_name("parameter", key, &known),
                ));
            }
            axes.insert(key.clone(), Axis::read(&pair, field)?);
        }
        Ok(axes)
    }

    /// Splits the `assigned` keys among the stages, and validates their combination.
    fn build_setting(
        &self,
        assigned: Parameters,
        method: &Signature,
        list: &ParameterList,
        trains_network: bool,
    ) -> Result<Setting, String> {
        let StageKeys {
            representation,
            network,
            ..
        } = self.stage_keys;
        let resolve_subset = |list: &ParameterList, includes_key: &dyn Fn(&str) -> bool| {
            let pairs = assigned.iter().filter(|(key, _)| includes_key(key));
            list.resolve(
                &pairs
                    .map(|(key, value)| (key.clone(), value.clone()))
                    .collect(),
            )
        };
        let method_values = resolve_subset(list, &|key| {
            list.get(key).is_some() || self.stage_keys.get(key).is_none()
        });
        let representation =
            resolve_subset(representation, &|key| representation.get(key).is_some());
        let network =
            trains_network.then(|| resolve_subset(network, &|key| network.get(key).is_some()));

        if let Some(field) = list.find_missing_field(&method_values) {
            let or_classes = if field.name == "k" {
                format!(", or \"{K_CLASSES}\"")
            } else {
                String::new()
            };
            return Err(format!(
                "{} needs `{}`: {}{or_classes}",
                method.info.name,
                field.name,
                field.describe_allowed_values()
            ));
        }
        // The number of classes is unknown until the data are loaded, so validate with k = 2.
        let mut probe_parameters = method_values.clone();
        if let Some(k) = probe_parameters.get_mut("k").filter(|k| *k == K_CLASSES) {
            *k = Value::from(2);
        }
        let params = format_params(&assigned);
        let add_setting_context = |message| match params.as_str() {
            "" => message,
            params => format!("{message} (with {params})"),
        };
        self.stage_keys
            .check(&representation)
            .map_err(add_setting_context)?;
        let is_random = (method.check)(&probe_parameters).map_err(add_setting_context)?;
        Ok(Setting {
            params,
            method: method_values.into(),
            representation: representation.into(),
            network: network.map(Into::into),
            is_random,
            variant_index: 0,
            replicates: 1,
        })
    }
}

/// Parses `paired`: a list of names, or a list of such lists.
fn read_paired(value: &SpannedValue<'_>) -> Result<Vec<Vec<Spanned<String>>>, SpecError> {
    let first = value.get_ref().as_array().and_then(|list| list.first());
    if first.is_some_and(|first| first.get_ref().is_array()) {
        read(value)
    } else {
        Ok(vec![read(value)?])
    }
}
