//! Selects a view's scores from the summary, and assigns their indices on the axes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::scale::{Order, Scale, Value};
use super::selection::{Point, Selection};
use super::summary::{Setting, Summary, WHOLE_SET};
use crate::spec::views::{Axis, Filter, SECONDS, Scalar};

/// The scores that a view selects.
#[derive(Clone, Copy, Debug)]
pub struct Query<'q> {
    /// The view's `metric`. If it is empty and `filter` names none, all of the spec's metrics.
    pub metrics: &'q [String],
    /// The view's `where`.
    pub filter: &'q Filter,
    /// The axes that the view lays out: `rows`, `x`, `series` and so on. A swept parameter that is
    /// neither here nor in `mean_over` is appended to the method's name. With `depth` here, the
    /// metric of `precision@10` is `precision@N`.
    pub layout_axes: &'q [Axis],
    /// The axes to average over.
    pub mean_over: &'q [Axis],
}

/// The settings that a view shows of a method that has `best`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BestDisplay {
    /// The winner, under the method's title: one method on all data sets.
    Winner,
    /// The winner and the settings that failed, each named by its parameters.
    Settings,
}

impl Query<'_> {
    fn uses_axis(&self, axis: &Axis) -> bool {
        self.layout_axes.contains(axis) || self.mean_over.contains(axis)
    }

    fn list_parameters(&self) -> Vec<&str> {
        let axes = self.layout_axes.iter().chain(self.mean_over);
        let parameters = axes.filter(|axis| matches!(axis, Axis::Parameter(_)));
        parameters.map(Axis::name).collect()
    }

    fn matches_setting(&self, setting: &Setting) -> bool {
        self.matches_setting_ignoring(setting, &[])
    }

    /// Returns whether `setting` passes the filter, ignoring its conditions on `ignored_keys`.
    fn matches_setting_ignoring(&self, setting: &Setting, ignored_keys: &[String]) -> bool {
        self.filter.0.iter().all(|(axis, values)| match axis {
            Axis::Dataset => values.matches_value(setting.dataset),
            Axis::Method => values.matches_value(setting.method),
            Axis::LabelUse => values.matches_value(setting.label_use),
            Axis::Parameter(key) if ignored_keys.contains(key) => true,
            Axis::Parameter(key) => setting
                .parameter(key)
                .is_none_or(|v| values.matches_value(v)),
            Axis::Metric | Axis::Group | Axis::Depth => true,
        })
    }

    fn matches_group(&self, group: &str) -> bool {
        let is_whole = group == WHOLE_SET;
        if !self.uses_axis(&Axis::Group) && !self.filter.names(&Axis::Group) {
            return is_whole;
        }
        // The whole-set score is excluded from a mean over classes.
        let is_averaged = self.mean_over.contains(&Axis::Group);
        let is_unrestricted = self.filter.get_listed_values(&Axis::Group).is_empty();
        !(is_whole && is_averaged && is_unrestricted)
            && self.filter.matches_value(&Axis::Group, group)
    }
}

impl<'a> Summary<'a> {
    /// Returns the scores that match `query`, sorted by the axes.
    pub fn select(&'a self, query: &Query<'_>) -> Selection<'a> {
        self.select_with_best(query, BestDisplay::Winner)
    }

    /// Like [`Self::select`], with a choice of the settings to show for `best`.
    pub fn select_with_best(&'a self, query: &Query<'_>, best: BestDisplay) -> Selection<'a> {
        let filter = query.filter.with_names(Axis::Metric, query.metrics);
        let query = &Query {
            filter: &filter,
            ..*query
        };
        let is_selected = |setting: &&Setting| {
            (setting.is_selected || best == BestDisplay::Settings) && query.matches_setting(setting)
        };
        let settings: Vec<&Setting> = self.settings.iter().filter(is_selected).collect();
        let (mut scales, setting_indices) = self.index_settings(&settings, query, best);
        let (metric_scales, metric_indices) = self.index_metrics(query);
        let groups = self.select_groups(query);
        let group_order =
            Order::from_input_order(&Axis::Group, groups.iter().map(|g| g.1), &filter);
        let group_indices = groups
            .iter()
            .map(|&(g, name)| (g, group_order.get_index(name)));
        let group_indices: HashMap<&str, Option<u32>> = group_indices.collect();
        scales.push(group_order.to_scale(Axis::Group));
        scales.extend(metric_scales);

        let scales: Arc<[Scale]> = scales.into();
        let mut points = Vec::new();
        for (&setting, indices) in settings.iter().zip(&setting_indices) {
            for entry in &setting.entries {
                if let Some(metric) = metric_indices.get(entry.metric)
                    && let Some(&group) = group_indices.get(entry.group)
                {
                    points.push(Point::new(
                        scales.clone(),
                        indices.iter().copied().chain([group]).chain(*metric),
                        setting,
                        self.get_metric_record(entry.metric),
                        entry.outcome.clone(),
                    ));
                }
            }
        }
        Selection::new(points, query.mean_over)
    }

    /// Returns one point for each setting that matches `filter`, for views of the methods' outputs.
    /// Its outcome is the time, or the reason why the cell has no output.
    pub fn select_cells(&'a self, filter: &Filter) -> Selection<'a> {
        let mut filter = filter.clone();
        filter.0.remove(&Axis::Group);
        self.select(&Query {
            metrics: &[SECONDS.into()],
            filter: &filter,
            layout_axes: &[],
            mean_over: &[],
        })
    }

    /// Returns a setting that `best` selected and the query's filter rejects. The scores that the
    /// filter asks for were discarded, so the selection lacks that method on that data set.
    pub(crate) fn find_rejected_best(&self, query: &Query<'_>) -> Option<&Setting<'a>> {
        self.settings.iter().find(|setting| {
            setting.is_selected
                && !query.matches_setting(setting)
                && query.matches_setting_ignoring(setting, &setting.best_over)
        })
    }

    /// Returns a value that the query lists and no result has, formatted as `group = afrika`.
    pub(crate) fn find_unmatched_value(&'a self, query: &Query<'_>) -> Option<String> {
        let filter = query.filter.with_names(Axis::Metric, query.metrics);
        let axes = filter.0.keys();
        let mut listed = axes.flat_map(|axis| {
            filter
                .get_listed_values(axis)
                .iter()
                .map(move |value| (axis, value))
        });
        let parts = std::cell::LazyCell::new(|| {
            self.select(&Query {
                mean_over: &[],
                ..*query
            })
        });
        let (axis, value) = listed.find(|(axis, value)| {
            // A filter on a parameter does not apply to methods that do not set it.
            let is_set = |key| {
                parts
                    .settings()
                    .any(|setting| setting.parameter(key).is_some())
            };
            let applies = !matches!(axis, Axis::Parameter(key) if !is_set(key));
            applies && !parts.is_empty() && !parts.points().any(|point| point.is_at(axis, value))
        })?;
        Some(format!("{} = {value}", axis.name()))
    }

    /// Returns the scales on which settings differ, and each setting's indices on them.
    fn index_settings(
        &self,
        settings: &[&'a Setting<'a>],
        query: &Query<'_>,
        best: BestDisplay,
    ) -> (Vec<Scale>, Vec<Vec<Option<u32>>>) {
        let manifest = &self.results.manifest;
        let titles = manifest.datasets.iter().map(|dataset| &*dataset.title);
        let titles = titles.chain(settings.iter().map(|setting| setting.dataset));
        let datasets = Order::from_input_order(&Axis::Dataset, titles, query.filter);
        let (methods, method_indices) = self.index_methods(settings, query, best);
        let mut scales = vec![datasets.to_scale(Axis::Dataset), methods];
        let to_indices = |(setting, method): (&&Setting, u32)| {
            vec![datasets.get_index(setting.dataset), Some(method)]
        };
        let mut indices: Vec<_> = settings
            .iter()
            .zip(method_indices)
            .map(to_indices)
            .collect();

        let mut add = |axis: Axis, values: Vec<Option<&str>>| {
            let mut names: Vec<&str> = values.iter().copied().flatten().collect();
            let order = if axis == Axis::LabelUse {
                names.sort_by_key(|&name| get_label_use_order(name));
                Order::from_input_order(&axis, names, query.filter)
            } else {
                Order::from_sorted(&axis, names, query.filter)
            };
            for (indices, value) in indices.iter_mut().zip(values) {
                indices.push(value.and_then(|value| order.get_index(value)));
            }
            scales.push(order.to_scale(axis));
        };
        if query.uses_axis(&Axis::LabelUse) {
            let uses = settings.iter().map(|setting| Some(setting.label_use));
            add(Axis::LabelUse, uses.collect());
        }
        for key in query.list_parameters() {
            let values = settings.iter().map(|setting| setting.parameter(key));
            add(Axis::Parameter(key.into()), values.collect());
        }
        (scales, indices)
    }

    /// Builds the method scale, which has a value for each setting of the sweeps that are not laid
    /// out.
    fn index_methods(
        &self,
        settings: &[&'a Setting<'a>],
        query: &Query<'_>,
        best: BestDisplay,
    ) -> (Scale, Vec<u32>) {
        let titles = self.results.manifest.methods.iter().map(|m| &*m.title);
        let titles = titles.chain(settings.iter().map(|setting| setting.method));
        let methods = Order::from_input_order(&Axis::Method, titles, query.filter);
        let mut swept_keys = find_swept_keys(settings, &query.list_parameters());
        for setting in settings.iter().filter(|_| best == BestDisplay::Settings) {
            let keys = setting.best_over.iter().map(String::as_str);
            swept_keys.entry(setting.method).or_default().extend(keys);
        }
        let order = |&key: &&'a str| {
            let values = settings.iter().filter_map(|setting| setting.parameter(key));
            (
                key,
                Order::from_sorted(&Axis::Parameter(key.into()), values, query.filter),
            )
        };
        let keys: BTreeSet<&str> = swept_keys.values().flatten().copied().collect();
        let orders: BTreeMap<&str, Order> = keys.iter().map(order).collect();
        let get_swept_keys =
            |setting: &Setting| swept_keys.get(setting.method).into_iter().flatten();
        let variant = |&setting: &&Setting| {
            let to_index = |key: &&str| orders[key].get_index(setting.parameter(key)?);
            let method = std::iter::once(methods.get_index(setting.method));
            method
                .chain(get_swept_keys(setting).map(to_index))
                .collect()
        };
        let variants: Vec<Vec<Option<u32>>> = settings.iter().map(variant).collect();
        let mut sorted: Vec<usize> = (0..settings.len()).collect();
        sorted.sort_by_key(|&index| &variants[index]);

        let (mut values, mut indices) = (Vec::new(), vec![0; settings.len()]);
        for same in sorted.chunk_by(|&a, &b| variants[a] == variants[b]) {
            same.iter()
                .for_each(|&index| indices[index] = values.len() as u32);
            let setting = settings[same[0]];
            let pair = |key: &&str| Some(format!(", {key}={}", setting.parameter(key)?));
            let sweep: String = get_swept_keys(setting).filter_map(pair).collect();
            let mark = if setting.reconstruction { "†" } else { "" };
            values.push(Value {
                text: setting.method.to_owned(),
                label: format!("{}{mark}{sweep}", setting.method),
            });
        }
        let axis = Axis::Method;
        (Scale { axis, values }, indices)
    }

    /// Returns the metric and depth scales, and each metric's indices on them.
    fn index_metrics(&self, query: &Query<'_>) -> ([Scale; 2], HashMap<&'a str, [Option<u32>; 2]>) {
        let filter = query.filter;
        let depth = |name: &'a str| Some(name.split_once('@')?.1);
        let is_timed = filter
            .get_listed_values(&Axis::Metric)
            .contains(&Scalar::Text(SECONDS.into()));
        let names = self.results.manifest.metrics.iter().map(String::as_str);
        let names = names.chain(is_timed.then_some(SECONDS)).filter(|name| {
            filter.matches_value(&Axis::Metric, name)
                && depth(name).is_none_or(|depth| filter.matches_value(&Axis::Depth, depth))
        });
        let names = Order::from_input_order(&Axis::Metric, names, filter).names;
        let parts = |&name: &&'a str| match name.split_once('@') {
            Some((stem, depth)) if query.uses_axis(&Axis::Depth) => {
                (format!("{stem}@N"), Some(depth))
            }
            _ => (name.to_owned(), None),
        };
        let parts: Vec<(String, Option<&str>)> = names.iter().map(parts).collect();
        let metrics = parts.iter().map(|(metric, _)| metric.as_str());
        let metrics = Order::from_input_order(&Axis::Metric, metrics, &Filter::default());
        let depths = Order::from_sorted(&Axis::Depth, parts.iter().filter_map(|p| p.1), filter);
        let indices = parts.iter().map(|(metric, depth)| {
            [
                metrics.get_index(metric),
                depth.and_then(|depth| depths.get_index(depth)),
            ]
        });
        (
            [metrics.to_scale(Axis::Metric), depths.to_scale(Axis::Depth)],
            names.into_iter().zip(indices).collect(),
        )
    }

    /// Returns the groups that `query` selects, each with its name in `scores.csv` and in views.
    fn select_groups(&self, query: &Query<'_>) -> Vec<(&'a str, &'a str)> {
        let datasets = &self.results.manifest.datasets;
        let classes = datasets.iter().flat_map(|dataset| &dataset.classes);
        let to_name_pair = |class: &'a String| match class.as_str() {
            WHOLE_SET => (WHOLE_SET, "all (class)"),
            class => (class, class),
        };
        let groups = classes.map(to_name_pair).chain([("", WHOLE_SET)]);
        groups
            .filter(|(_, name)| query.matches_group(name))
            .collect()
    }
}

/// Returns a key that sorts `label_use` values from the least label information to the most.
pub(super) fn get_label_use_order(label_use: &str) -> (bool, usize, &str) {
    (label_use != "none", label_use.len(), label_use)
}

/// Returns, for each method, the parameters that vary on one data set while `layout_keys` are
/// constant.
fn find_swept_keys<'a>(
    settings: &[&'a Setting<'a>],
    layout_keys: &[&str],
) -> HashMap<&'a str, BTreeSet<&'a str>> {
    let mut first_settings = HashMap::new();
    let mut swept_keys: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    for &setting in settings {
        let values: Vec<_> = layout_keys
            .iter()
            .map(|key| setting.parameter(key))
            .collect();
        let first = *first_settings
            .entry((setting.dataset, setting.method, values))
            .or_insert(setting);
        let keys = setting.parameters.iter().chain(&first.parameters);
        let keys = keys.map(|(key, _)| key.as_str());
        let varying = keys.filter(|key| setting.parameter(key) != first.parameter(key));
        swept_keys
            .entry(setting.method)
            .or_default()
            .extend(varying);
    }
    swept_keys
}
