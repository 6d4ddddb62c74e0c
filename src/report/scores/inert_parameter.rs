//! Finds swept parameters that have no effect, which often indicates a mistake in the spec.

use std::collections::{BTreeMap, BTreeSet};

use super::summary::{Setting, Summary};
use crate::spec::views::SECONDS;

impl Summary<'_> {
    /// Returns a note for each parameter whose sweep changed no score of its method on any data
    /// set.
    pub fn describe_inert_parameters(&self) -> Vec<String> {
        let mut methods: BTreeMap<&str, Vec<&Setting>> = BTreeMap::new();
        for setting in &self.settings {
            methods.entry(setting.method).or_default().push(setting);
        }
        let mut notes = Vec::new();
        for (method, settings) in methods {
            let pairs = settings.iter().flat_map(|setting| &setting.parameters);
            let keys: BTreeSet<&str> = pairs.map(|(key, _)| key.as_str()).collect();
            let inert_keys = keys.into_iter().filter(|key| is_inert(&settings, key));
            notes.extend(inert_keys.map(|key| {
                format!(
                    "every value of `{key}` gives {method} the same scores; \
                     `reprise list methods` says when a parameter applies"
                )
            }));
        }
        notes
    }
}

/// Returns whether some settings differ in `key` alone, and all such settings have equal scores.
fn is_inert(settings: &[&Setting], key: &str) -> bool {
    let mut seen = BTreeMap::new();
    let mut was_compared = false;
    for &setting in settings {
        let others = setting.parameters.iter().filter(|(name, _)| name != key);
        let context = (setting.dataset, others.collect::<Vec<_>>());
        if let Some(other) = seen.insert(context, setting) {
            if !iter_scores(other).eq(iter_scores(setting)) {
                return false;
            }
            was_compared |= iter_scores(setting).any(|score| score.is_some());
        }
    }
    was_compared
}

fn iter_scores(setting: &Setting) -> impl Iterator<Item = Option<f64>> {
    let entries = setting.entries.iter().filter(|e| e.metric != SECONDS);
    entries.map(|entry| entry.outcome.unpack().ok().map(|estimate| estimate.mean))
}
