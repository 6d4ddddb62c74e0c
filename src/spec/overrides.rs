//! Applies `--set` to a spec.

use std::path::Path;

use serde::Deserialize;
use toml::{Table, Value};

use super::error::SpecError;
use super::literal::restore_float_literals;
use super::reference::{Candidate, ENTRY_SECTIONS, ensure_one_section, resolve_reference};
use super::{Assignment, Experiment, StageKeys, datasets, load, methods};
use crate::data::quote_for_shell;
use crate::metrics::Task;
use crate::registry::Registry;

/// Returns the spec's text after `changes`, and those of them that applied; `None` if none did.
pub fn apply_assignments(
    text: &str,
    changes: &[Assignment],
    registry: &Registry,
) -> Result<Option<(String, Vec<String>)>, SpecError> {
    let mut spec: Table = text.parse()?;
    let mut applied = Vec::new();
    for change in changes {
        let to_error = |message| SpecError::without_span(format!("{change}: {message}"));
        if apply_assignment(&mut spec, change, registry).map_err(to_error)? {
            applied.push(change.to_string());
        }
    }
    if applied.is_empty() {
        return Ok(None);
    }
    let mut sources = vec![text.to_owned()];
    sources.extend(changes.iter().map(|change| change.source.clone()));
    let text = restore_float_literals(spec.to_string(), &sources);
    Ok(Some((text, applied)))
}

/// Adds a remedy to `error` if it names a key of the `changed` spec that conflicts with one of
/// `changes`. `load` validates a spec, and confirms that removing the key ends the conflict.
pub fn add_removal_remedy(
    mut error: SpecError,
    changed: &str,
    changes: &[Assignment],
    registry: &Registry,
    load: impl Fn(&str) -> Result<(), SpecError>,
) -> SpecError {
    let named_keys: Vec<&str> = error.message.split('`').skip(1).step_by(2).collect();
    let mut removals = Vec::new();
    for change in changes.iter().filter(|change| change.value.is_some()) {
        let changed_key = change.key.rsplit('.').next().unwrap_or_default();
        let scope = &change.key[..change.key.len() - changed_key.len()];
        if named_keys.contains(&changed_key) {
            let other_keys = named_keys.iter().filter(|key| **key != changed_key);
            removals.extend(other_keys.map(|key| format!("{scope}{key}=").parse::<Assignment>()));
        }
    }
    let ends_conflict = |removal: &Assignment| {
        let result = apply_assignments(changed, std::slice::from_ref(removal), registry);
        let has_conflict = |it: SpecError| {
            named_keys
                .iter()
                .all(|key| it.message.contains(&format!("`{key}`")))
        };
        matches!(result, Ok(Some((text, _))) if !load(&text).is_err_and(has_conflict))
    };
    if let Some(removal) = removals.into_iter().flatten().find(ends_conflict) {
        let argument = quote_for_shell(&format!("{}=", removal.key));
        error.message += &format!("; add `--set {argument}` to remove the spec's value");
    }
    error
}

/// Returns whether `change` applied to `spec`.
fn apply_assignment(
    spec: &mut Table,
    change: &Assignment,
    registry: &Registry,
) -> Result<bool, String> {
    let (key, value) = (change.key.as_str(), change.value.as_ref());
    let first = key.split('.').next().unwrap_or(key);
    if !ENTRY_SECTIONS.contains(&first)
        && load::list_top_level_keys().iter().any(|top| top == first)
    {
        return Ok(set_dotted_key(spec, key, value));
    }
    let task = spec
        .get("task")
        .and_then(|task| Task::deserialize(task.clone()).ok())
        .unwrap_or_default();
    let is_stage_key = StageKeys::of(task).get(key).is_some();

    let candidates = iter_entries(spec).map(|(section, entry)| {
        let (title, name) = (get_string(entry, "title"), get_string(entry, "name"));
        let name = name.or(get_string(entry, "suite").filter(|_| section == "dataset"));
        let path = get_string(entry, "path").filter(|_| section == "dataset");
        let title = datasets::resolve_title(title, name, path.map(Path::new));
        Candidate {
            section,
            name: name.unwrap_or(&title).to_owned(),
            title,
        }
    });
    let candidates: Vec<Candidate> = candidates.collect();
    let matches = resolve_reference(key, &candidates);
    ensure_one_section(key, matches.iter().map(|it| candidates[it.0].section))?;

    let mut applied = false;
    for (index, (section, entry)) in iter_entries(spec).enumerate() {
        let takes_key = match section {
            "dataset" => is_stage_key,
            "method" => {
                let method = get_string(entry, "name").and_then(|it| registry.find(task, it).ok());
                is_stage_key
                    || (entry.contains_key(key) && !methods::RESERVED_KEYS.contains(&key))
                    || method.is_some_and(|it| it.signature().parameters().get(key).is_some())
            }
            _ => false,
        };
        let qualified_key = matches.iter().find(|it| it.0 == index).map(|it| it.1);
        let Some(key) = qualified_key.or(takes_key.then_some(key)) else {
            continue;
        };
        // The command line takes precedence over the spec's `on` overrides.
        let overrides = entry
            .get_mut("on")
            .and_then(Value::as_table_mut)
            .into_iter()
            .flatten();
        for table in overrides.filter_map(|(_, table)| table.as_table_mut()) {
            table.remove(key);
        }
        applied |= set_dotted_key(entry, key, value);
    }
    Ok(applied)
}

/// Iterates over the entries of the [`ENTRY_SECTIONS`], each with its section.
fn iter_entries(spec: &mut Table) -> impl Iterator<Item = (&'static str, &mut Table)> {
    let sections = spec.iter_mut().filter_map(|(key, value)| {
        let section = ENTRY_SECTIONS.into_iter().find(|section| section == key)?;
        let entries = value
            .as_array_mut()?
            .iter_mut()
            .filter_map(Value::as_table_mut);
        Some(entries.map(move |entry| (section, entry)))
    });
    sections.flatten()
}

fn get_string<'a>(table: &'a Table, key: &str) -> Option<&'a str> {
    table.get(key).and_then(Value::as_str)
}

/// Sets or removes a dotted key. Returns false if a prefix of `key` is not a table.
fn set_dotted_key(table: &mut Table, key: &str, value: Option<&Value>) -> bool {
    if let Some((first, rest)) = key.split_once('.') {
        let inner = table
            .entry(first)
            .or_insert(Table::new().into())
            .as_table_mut();
        return inner.is_some_and(|inner| set_dotted_key(inner, rest, value));
    }
    match value {
        Some(value) => table.insert(key.to_owned(), value.clone()),
        None => table.remove(key),
    };
    true
}

/// Returns an error if one of `changes` applied to none of `experiments`.
pub fn require_applied(changes: &[Assignment], experiments: &[Experiment]) -> anyhow::Result<()> {
    let is_applied = |change: &&Assignment| {
        experiments
            .iter()
            .any(|spec| spec.overrides.contains(&change.to_string()))
    };
    let Some(change) = changes.iter().find(|change| !is_applied(change)) else {
        return Ok(());
    };
    let mut known_keys = load::list_top_level_keys();
    for experiment in experiments {
        known_keys.extend(
            StageKeys::of(experiment.task)
                .all()
                .map(|field| field.name.clone()),
        );
        for method in &experiment.methods {
            for field in method.entry.signature().parameters().fields {
                known_keys.extend([format!("{}.{}", method.title, field.name), field.name]);
            }
        }
    }
    let hint = match crate::text::find_most_similar(&change.key, &known_keys) {
        Some(closest) => format!("did you mean `{closest}`?"),
        None => "give a top-level key, a parameter, METHOD.KEY or DATASET.KEY".into(),
    };
    anyhow::bail!("{change}: no spec takes `{}`; {hint}", change.key)
}
