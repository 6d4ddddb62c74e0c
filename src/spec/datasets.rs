//! Parses `[[dataset]]` entries.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::Spanned;

use super::data_sweep::{DataSweep, list_perturbation_fields};
use super::document::{Section, SpannedValue, read};
use super::error::SpecError;
use super::file_glob::{GlobMatch, expand_glob};
use super::grid::{Axes, Axis};
use super::labellings::{LabellingRule, Labellings};
use super::{DatasetSpec, StageKeys};
use crate::data::{Request, catalog};
use crate::method::{ParameterList, generate_schema};
use crate::text;

/// The keys of a `[[dataset]]` that belong to neither [`Request`], a perturbation nor a stage.
const RESERVED_KEYS: [&str; 5] = ["title", "test", "suite", "labellings", "replicates"];

/// Returns every key that a `[[dataset]]` accepts.
pub fn list_keys(stage_keys: &StageKeys) -> Vec<String> {
    let request = ParameterList::from_schema(&generate_schema::<Request>());
    let perturbation = list_perturbation_fields();
    let fields = request.fields.iter().chain(&perturbation.fields);
    fields
        .chain(stage_keys.all())
        .map(|field| field.name.clone())
        .chain(RESERVED_KEYS.map(String::from))
        .collect()
}

/// Returns a data set's name in results.
pub fn resolve_title(
    explicit_title: Option<&str>,
    name: Option<&str>,
    path: Option<&Path>,
) -> String {
    let get_stem = || {
        path.and_then(Path::file_stem)
            .map(|stem| stem.to_string_lossy().into_owned())
    };
    explicit_title
        .or(name)
        .map(String::from)
        .or_else(get_stem)
        .unwrap_or_else(|| "data".into())
}

/// Parses the `[[dataset]]` entries. Each expands to one data set for every member of its suite or
/// match of its glob, and for every labelling that is scored separately. Each data set comes with
/// the stage keys that its entry sets.
pub fn read_datasets(
    sections: Vec<Section<'_>>,
    stage_keys: &StageKeys,
    directory: &Path,
) -> Result<Vec<(DatasetSpec, Axes)>, SpecError> {
    let mut datasets = Vec::new();
    for (entry_index, mut section) in sections.into_iter().enumerate() {
        let axes = read_stage_axes(&mut section, stage_keys)?;
        let title = section.take_as("title")?.map(Spanned::into_inner);
        let test = section.take("test").map(read_test).transpose()?;
        let suite = section.take_as("suite")?;
        let labellings = Labellings::read(&mut section, suite.is_some())?;
        let sweep = Arc::new(DataSweep::read(&mut section)?);
        let request = Request {
            generate: sweep.variants[0].generator.clone(),
            ..section.read()?
        };
        let group = title.clone().or_else(|| {
            let suite_name = suite.as_ref().map(|suite| String::clone(suite.get_ref()));
            suite_name.or(request.name.clone())
        });
        let members = match suite {
            Some(suite) => expand_suite(&suite, title.as_deref(), &request)?,
            None => expand_source(section, title.as_deref(), request, directory)?,
        };
        for member in members {
            let source_index = datasets.len();
            for (title, mut requests) in member.apply_labellings(&labellings) {
                let dataset = DatasetSpec {
                    title,
                    request: requests.remove(0),
                    test: test.clone(),
                    other_labellings: requests,
                    sweep: Arc::clone(&sweep),
                    group_names: [&member.title].into_iter().chain(&group).cloned().collect(),
                    entry_index,
                    source_index,
                };
                datasets.push((dataset, axes.clone()));
            }
        }
    }
    Ok(datasets)
}

/// Rejects unknown keys, and removes the stage keys from `section`.
fn read_stage_axes(section: &mut Section<'_>, stage_keys: &StageKeys) -> Result<Axes, SpecError> {
    let known_keys = list_keys(stage_keys);
    let mut axes = Axes::new();
    for pair in section.pairs() {
        let key = pair.key.get_ref();
        if !known_keys.contains(key) {
            return Err(SpecError::at(
                pair.key.span(),
                text::format_unknown_name("key", key, &known_keys),
            ));
        }
        if let Some(field) = stage_keys.get(key) {
            axes.insert(key.clone(), Axis::read(&pair, Some(field))?);
            section.take(key);
        }
    }
    Ok(axes)
}

/// One source of rows: a catalogue entry, a file or a generator.
struct Member {
    title: String,
    request: Request,
    /// For a match of a glob, the text that replaces `{name}` in `label_file`.
    glob_name: Option<String>,
}

impl Member {
    /// Returns the title of each resulting data set, with the request of each of its labellings.
    fn apply_labellings(&self, labellings: &Labellings) -> Vec<(String, Vec<Request>)> {
        let substitute_name = |mut request: Request| {
            if let (Some(name), Some(path)) = (&self.glob_name, &mut request.label_file) {
                *path = path.to_string_lossy().replace("{name}", name).into();
            }
            request
        };
        let expanded = labellings.expand(&self.request);
        let rule = labellings.rule.filter(|_| !expanded.is_empty());
        let expanded = (expanded.into_iter()).map(|(name, it)| (name, substitute_name(it)));
        let title = self.title.clone();
        match rule {
            None => vec![(title, vec![substitute_name(self.request.clone())])],
            Some(LabellingRule::Best) => vec![(title, expanded.map(|(_, it)| it).collect())],
            Some(LabellingRule::Each) => {
                let format_title =
                    |name: String| format!("{title}:{}", name.replace("{name}.", ""));
                expanded
                    .map(|(name, request)| (format_title(name), vec![request]))
                    .collect()
            }
        }
    }
}

/// Returns the data sets of a battery. `title` replaces the battery's name in theirs.
fn expand_suite(
    suite: &Spanned<String>,
    title: Option<&str>,
    request: &Request,
) -> Result<Vec<Member>, SpecError> {
    let to_error = |message| SpecError::at(suite.span(), message);
    if request.name.is_some() || request.path.is_some() || request.generate.is_some() {
        let message = "`suite` selects the data sets; remove `name`, `path` and `generate`";
        return Err(to_error(message.to_owned()));
    }
    let suite = suite.get_ref();
    let to_member = |entry: &catalog::Entry| {
        let set_name = entry.name.strip_prefix(suite)?.strip_prefix('/')?;
        Some(Member {
            title: format!("{}/{set_name}", title.unwrap_or(suite)),
            request: Request {
                name: Some(entry.name.clone()),
                ..request.clone()
            },
            glob_name: None,
        })
    };
    let members: Vec<Member> = catalog::list_entries()
        .iter()
        .filter_map(to_member)
        .collect();
    if members.is_empty() {
        return Err(to_error(text::format_unknown_name(
            "suite",
            suite,
            &list_suites(),
        )));
    }
    Ok(members)
}

/// Returns the names of the catalogue's batteries.
pub fn list_suites() -> Vec<&'static str> {
    let entries = catalog::list_entries().iter();
    let mut suites: Vec<&str> = entries.filter_map(|it| it.battery.as_deref()).collect();
    suites.dedup();
    suites
}

/// Returns the one data set that `request` names, or one for each match if its `path` is a glob.
fn expand_source(
    mut section: Section<'_>,
    title: Option<&str>,
    request: Request,
    directory: &Path,
) -> Result<Vec<Member>, SpecError> {
    require_source(&mut section, &request)?;
    let matches = match section.take_as::<PathBuf>("path")? {
        Some(path) => expand_glob(path.get_ref(), directory)
            .map_err(|message| SpecError::at(path.span(), message))?,
        None => None,
    };
    let Some(matches) = matches else {
        return Ok(vec![Member {
            title: resolve_title(title, request.name.as_deref(), request.path.as_deref()),
            request,
            glob_name: None,
        }]);
    };
    let prefix = title.or(request.name.as_deref());
    let to_member = |GlobMatch { name, path }| Member {
        title: prefix.map_or_else(|| name.clone(), |prefix| format!("{prefix}/{name}")),
        request: Request {
            path: Some(path),
            ..request.clone()
        },
        glob_name: Some(name),
    };
    Ok(matches.into_iter().map(to_member).collect())
}

fn read_test(value: SpannedValue<'_>) -> Result<Request, SpecError> {
    if !value.get_ref().is_str() {
        let remedy = "give a catalogue name, or { path = \"…\" }";
        let mut section = Section::from_value(value, remedy)?;
        let request = section.read()?;
        require_source(&mut section, &request)?;
        return Ok(request);
    }
    let name: String = read(&value)?;
    check_catalogue_name(&name).map_err(|message| SpecError::at(value.span(), message))?;
    Ok(Request::named(&name))
}

/// Fails unless `request` has a `path`, a generator or a name in the catalogue.
fn require_source(section: &mut Section<'_>, request: &Request) -> Result<(), SpecError> {
    if request.path.is_none() && request.generate.is_none() {
        let missing_key = "a data set needs a catalogue `name`, a `suite`, a `path` or `generate`";
        let name = section
            .take_as::<String>("name")?
            .ok_or(SpecError::at(section.span.clone(), missing_key))?;
        let to_error = |message| {
            SpecError::at(
                name.span(),
                format!("{message} (a file of your own needs `path`)"),
            )
        };
        check_catalogue_name(name.get_ref()).map_err(to_error)?;
    }
    Ok(())
}

fn check_catalogue_name(name: &str) -> Result<(), String> {
    let names: Vec<&str> = catalog::list_entries()
        .iter()
        .map(|entry| &*entry.name)
        .collect();
    if names.contains(&name) {
        Ok(())
    } else {
        Err(text::format_unknown_name("data set", name, &names))
    }
}
