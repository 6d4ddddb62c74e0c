//! Finds spec files, and reads each into an [`Experiment`].

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::document::{self, Section};
use super::error::SpecError;
use super::header::Header;
use super::methods::MethodReader;
use super::metrics::{add_companions, insert_metric, read_metric_commands, read_metrics};
use super::reference::ENTRY_SECTIONS;
use super::views::Views;
use super::{Assignment, Experiment, MethodSpec, StageKeys, data_checks, datasets, overrides};
use crate::method::{ParameterList, generate_schema};
use crate::registry::Registry;
use crate::text;

const MAX_SPEC_BYTES: u64 = 10_000_000;
const DEFAULT_QUERIES: usize = 1000;
const VIEW_KEYS: [&str; 4] = ["table", "figure", "claim", "gate"];

/// Returns the files among `paths` and the `.toml` files directly inside its directories, without
/// duplicates.
pub fn find_specs(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut specs: Vec<PathBuf> = Vec::new();
    for path in paths {
        let mut found = vec![path.clone()];
        if path.is_dir() {
            let entries = path
                .read_dir()
                .with_context(|| format!("cannot read {}", path.display()))?;
            found = entries
                .map(|entry| Ok(entry?.path()))
                .collect::<anyhow::Result<_>>()?;
            found.retain(|file| {
                let is_hidden = file
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with('.'));
                !is_hidden
                    && file
                        .extension()
                        .is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
            });
            found.sort();
            ensure!(
                !found.is_empty(),
                "{} holds no .toml spec; `reprise init` writes one",
                path.display()
            );
        }
        found.retain(|file| !specs.contains(file));
        specs.extend(found);
    }
    Ok(specs)
}

impl Experiment {
    /// Reads and validates the spec at `path`. The `changes` that apply to it are applied, and
    /// listed in [`Experiment::overrides`].
    pub fn load(path: &Path, changes: &[Assignment], registry: &Registry) -> anyhow::Result<Self> {
        let describe_read_error = || format!("cannot read the spec {}", path.display());
        let size = path.metadata().with_context(describe_read_error)?.len();
        let (found, limit) = (text::format_bytes(size), text::format_bytes(MAX_SPEC_BYTES));
        ensure!(
            size <= MAX_SPEC_BYTES,
            "{} has {found}, and a spec may have {limit}; is it a data file?",
            path.display()
        );
        let bytes = std::fs::read(path).with_context(describe_read_error)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;

        let to_file_error = |error: SpecError| anyhow!(error.render(path, &text, &[]));
        let Some((changed, departures)) =
            overrides::apply_assignments(&text, changes, registry).map_err(to_file_error)?
        else {
            return parse(path, &text, registry).map_err(to_file_error);
        };
        match parse(path, &changed, registry) {
            Ok(experiment) => Ok(Self {
                overrides: departures,
                ..experiment
            }),
            // An error that also occurs without `changes` is reported at its line in the file.
            Err(error) => match parse(path, &text, registry) {
                Err(original_error) if original_error.message == error.message => {
                    Err(to_file_error(original_error))
                }
                _ => {
                    let load = |text: &str| parse(path, text, registry).map(drop);
                    let error =
                        overrides::add_removal_remedy(error, &changed, changes, registry, load);
                    Err(anyhow!(error.render(path, &changed, &departures)))
                }
            },
        }
    }

    /// Returns this experiment with `text` in place of its spec.
    pub(crate) fn reload(&self, text: &str, registry: &Registry) -> anyhow::Result<Self> {
        let experiment = parse(&self.path, text, registry)
            .map_err(|error| anyhow!(error.render(&self.path, text, &self.overrides)))?;
        Ok(Self {
            overrides: self.overrides.clone(),
            ..experiment
        })
    }
}

fn parse(path: &Path, text: &str, registry: &Registry) -> Result<Experiment, SpecError> {
    let mut root = Section::parse(text)?;
    reject_unknown_keys(&root)?;
    let mut views = Views::parse(text)?;
    for key in VIEW_KEYS {
        root.take(key);
    }
    let (dataset_sections, method_sections) = (
        root.take_sections("dataset")?,
        root.take_sections("method")?,
    );
    let metric_sections = root
        .take_optional_sections("metric")
        .map_err(|error| SpecError {
            message: format!(
                "{}; to list built-in metrics, write `metrics`",
                error.message
            ),
            ..error
        })?;
    let header: Header = root.read()?;
    let (task, seeds) = (header.task, header.seeds.map_or(1, NonZeroU32::get));

    let spec_directory = Path::new(".").join(path).with_file_name("");
    let metric_commands =
        read_metric_commands(&metric_sections, &header, registry, &spec_directory)?;
    let command_metrics = || metric_commands.iter().map(|it| it.metric.clone());
    let registry = &registry.clone().with_named_metrics(command_metrics());

    let stage_keys = StageKeys::of(task);
    let datasets = datasets::read_datasets(dataset_sections, &stage_keys, &spec_directory)?;
    let titles = datasets.iter().map(|(it, _)| (it.entry_index, &it.title));
    reject_duplicate_titles(text, "dataset", titles)?;
    let mut metrics = read_metrics(
        &header,
        registry,
        path,
        datasets.iter().map(|(dataset, _)| dataset),
    )?;
    command_metrics().for_each(|metric| insert_metric(&mut metrics, metric));

    let mut reader = MethodReader {
        registry,
        task,
        stage_keys: &stage_keys,
        datasets: &datasets,
        seeds,
        scores_recognition: metrics.iter().any(|metric| metric.info.needs_test_set),
        timeout: header.timeout,
        cell_count: 0.0,
    };
    let methods = method_sections
        .into_iter()
        .map(|section| reader.read(section));
    let methods: Vec<MethodSpec> = methods.collect::<Result<_, _>>()?;
    reject_duplicate_titles(
        text,
        "method",
        methods.iter().map(|method| &method.title).enumerate(),
    )?;
    add_companions(&mut metrics, &methods, registry, task).map_err(SpecError::without_span)?;
    let directions = metrics
        .iter()
        .map(|metric| (metric.name.clone(), metric.info.direction));
    views.gate.metric_directions = directions.collect();

    let stem = || {
        path.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let name = header.name.unwrap_or_else(stem);
    let mut experiment = Experiment {
        path: path.to_owned(),
        text: text.to_owned(),
        overrides: Vec::new(),
        title: header.title.unwrap_or_else(|| name.clone()),
        name,
        description: header.description,
        task,
        seeds,
        metrics,
        metric_commands,
        noise_policy: header.noise_policy,
        timing: header.timing,
        queries: header.queries.map_or(DEFAULT_QUERIES, NonZeroUsize::get),
        per_class: header.per_class.unwrap_or(true),
        slurm: header.slurm,
        datasets: datasets.into_iter().map(|(dataset, _)| dataset).collect(),
        methods,
        views,
    };
    experiment
        .views
        .check(&experiment.build_outline())
        .map_err(|error| SpecError {
            span: document::find_span(text, error.section, error.index, error.key),
            message: error.message,
        })?;
    data_checks::resolve_datasets(&mut experiment)?;
    Ok(experiment)
}

/// Returns every top-level key that a spec accepts.
pub(super) fn list_top_level_keys() -> Vec<String> {
    let header = ParameterList::from_schema(&generate_schema::<Header>());
    header
        .names()
        .into_iter()
        .chain(ENTRY_SECTIONS)
        .chain(VIEW_KEYS)
        .map(String::from)
        .collect()
}

fn reject_unknown_keys(root: &Section<'_>) -> Result<(), SpecError> {
    let known_keys = list_top_level_keys();
    match root
        .pairs()
        .into_iter()
        .find(|pair| !known_keys.contains(pair.key.get_ref()))
    {
        Some(pair) => Err(SpecError::at(
            pair.key.span(),
            text::format_unknown_name("key", pair.key.get_ref(), &known_keys),
        )),
        None => Ok(()),
    }
}

fn reject_duplicate_titles<'a>(
    text: &str,
    section: &str,
    titles: impl Iterator<Item = (usize, &'a String)>,
) -> Result<(), SpecError> {
    let mut seen = std::collections::HashSet::new();
    for (index, title) in titles {
        let message = match seen.insert(title) {
            false => format!(
                "another [[{section}]] is called `{title}`; give this one a `title` of its own"
            ),
            true if title.trim().is_empty() => {
                format!("a [[{section}]] needs a title that is not blank")
            }
            true => continue,
        };
        return Err(SpecError {
            message,
            span: document::find_span(text, section, index, "title"),
        });
    }
    Ok(())
}
