//! `--only`: filters data sets and methods.

use std::collections::{BTreeSet, HashSet};

use anyhow::{anyhow, bail};

use super::Experiment;
use super::reference::{ALL_QUALIFIER, Candidate, ensure_one_section, resolve_reference};
use crate::text;

/// The titles that `--only` selects. If it names no data set, all are selected; likewise for
/// methods.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// A note for each name whose title match hid other entries.
    pub notes: Vec<String>,
    names: Vec<String>,
    datasets: Option<HashSet<String>>,
    methods: Option<HashSet<String>>,
}

impl Selection {
    /// Resolves `names`, each a title or a name in one of `experiments`, to data sets and methods.
    pub fn new(names: &[String], experiments: &[Experiment]) -> anyhow::Result<Self> {
        let specs: Vec<Vec<Candidate>> = experiments.iter().map(list_candidates).collect();
        let mut selection = Self {
            names: names.to_vec(),
            ..Self::default()
        };
        for name in names {
            let find_matches = |reference: String| -> Vec<&Candidate> {
                let mut matches = Vec::new();
                for candidates in &specs {
                    let resolved = resolve_reference(&reference, candidates).into_iter();
                    matches.extend(
                        resolved
                            .filter(|it| it.1.is_empty())
                            .map(|it| &candidates[it.0]),
                    );
                }
                matches
            };
            let matches = find_matches(format!("{name}."));
            ensure_one_section(name, matches.iter().map(|it| it.section))
                .map_err(|message| anyhow!("--only: {message}"))?;
            let Some(first) = matches.first() else {
                let known_names = specs.iter().flatten().flat_map(|it| [&it.title, &it.name]);
                let known_names = Vec::from_iter(BTreeSet::from_iter(known_names));
                let message = text::format_unknown_name("data set or method", name, &known_names);
                bail!("--only: {message}");
            };
            let all_matches = find_matches(format!("{ALL_QUALIFIER}.{name}."));
            let is_omitted =
                |it: &&Candidate| !matches.iter().any(|found| std::ptr::eq(*found, *it));
            if let Some(omitted) = all_matches.into_iter().find(is_omitted) {
                let qualifier = if omitted.section == first.section {
                    ALL_QUALIFIER
                } else {
                    omitted.section
                };
                selection.notes.push(format!(
                    "--only {name} selects the title `{name}`; `--only {qualifier}.{name}` also \
                     selects `{}`, which has that name",
                    omitted.title
                ));
            }
            let titles = match first.section {
                "dataset" => &mut selection.datasets,
                _ => &mut selection.methods,
            };
            let matched_titles = matches.iter().map(|it| it.title.clone());
            titles.get_or_insert_default().extend(matched_titles);
        }
        Ok(selection)
    }

    /// Whether the method titled `method` runs on the data set titled `dataset`.
    pub fn includes(&self, dataset: &str, method: &str) -> bool {
        let includes_title = |titles: &Option<HashSet<String>>, title| {
            titles
                .as_ref()
                .is_none_or(|selected| selected.contains(title))
        };
        includes_title(&self.datasets, dataset) && includes_title(&self.methods, method)
    }
}

fn list_candidates(experiment: &Experiment) -> Vec<Candidate> {
    let datasets = experiment.datasets.iter().flat_map(|dataset| {
        let name = dataset.request.name.as_ref().unwrap_or(&dataset.title);
        let group_names = dataset
            .group_names
            .iter()
            .filter(|it| **it != dataset.title);
        BTreeSet::from_iter(group_names.chain([name]))
            .into_iter()
            .map(|name| Candidate {
                section: "dataset",
                title: dataset.title.clone(),
                name: name.clone(),
            })
    });
    let methods = experiment.methods.iter().map(|method| Candidate {
        section: "method",
        title: method.title.clone(),
        name: method.entry.name().to_owned(),
    });
    datasets.chain(methods).collect()
}

impl std::fmt::Display for Selection {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "--only {}", self.names.join(" --only "))
    }
}
