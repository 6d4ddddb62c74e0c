//! Variants of a summary with more or fewer of each sweep's settings.

use std::collections::HashSet;

use super::summary::{Setting, Summary};
use crate::spec::views::Axis;

impl Summary<'_> {
    /// Calls `build_view` with a summary that has every setting of each method whose `best` ranged
    /// over one of `axes`. Other methods keep their selected setting.
    pub(crate) fn with_sweeps<T>(
        &self,
        axes: &[Axis],
        build_view: impl FnOnce(&Summary<'_>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let is_axis = |key: &String| axes.contains(&Axis::Parameter(key.clone()));
        let swept = self
            .settings
            .iter()
            .filter(|it| it.best_over.iter().any(is_axis));
        let mut titles: HashSet<&str> = swept.map(|setting| setting.method).collect();
        // A result of format 1 has no sweep scores.
        let sweep_scores = &self.results.sweep_scores;
        titles.retain(|&title| sweep_scores.iter().any(|row| row.method == title));
        if titles.is_empty() {
            return build_view(self);
        }
        let mut results = self.results.clone();
        results.scores.retain(|row| !titles.contains(&*row.method));
        let rows = sweep_scores
            .iter()
            .filter(|row| titles.contains(&*row.method));
        results.scores.extend(rows.cloned());
        for method in &mut results.manifest.methods {
            method.best.take_if(|_| titles.contains(&*method.title));
        }
        build_view(&Summary::new(&results)?)
    }

    /// Returns the summary in which each method that was run with one of the `(key, value)` pairs
    /// on a data set has no other value of `key` there. A choice by `best` is retained.
    pub(crate) fn fix_parameters(&self, pairs: &[(&str, &str)]) -> Self {
        let mut settings: Vec<&Setting> = self.settings.iter().collect();
        for &(key, value) in pairs {
            let has_value = |setting: &Setting| setting.parameter(key) == Some(value);
            let matching = settings.iter().filter(|setting| has_value(setting));
            let fixed: HashSet<_> = matching.map(|it| (it.dataset, it.method)).collect();
            settings.retain(|setting| {
                has_value(setting)
                    || setting.best_over.iter().any(|name| name == key)
                    || !fixed.contains(&(setting.dataset, setting.method))
            });
        }
        Self {
            results: self.results,
            settings: settings.into_iter().cloned().collect(),
        }
    }
}
