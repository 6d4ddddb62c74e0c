//! Expands the settings of a plan into cells, and batches their method runs into jobs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::cache_key::{ResolvedSetting, resolve_setting};
use super::data::{LoadedDataset, compute_json_checksum};
use super::job::{Cell, Job, Step};
use super::label_use::{determine_label_use, is_command};
use super::metric_cache::describe_missing_depends;
use super::plan::{Plan, PlannedCell, Scoring};
use crate::command::Fingerprinter;
use crate::method::Seed;
use crate::registry::Entry;
use crate::results::{CellId, ParamsOrder, StringPool};
use crate::spec::{SerializedParameters, Setting};

/// A setting with the indices of its data set and method.
type IndexedSetting<'a> = (usize, usize, &'a Setting);

/// Identifies a job. Large data sort first, so that no long cell starts at the end of the run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct JobKey {
    row_count: Reverse<usize>,
    source_index: usize,
    data_key: String,
    representation: SerializedParameters,
    method: usize,
}

struct JobBuilder<'a, 'b> {
    plan: &'b mut Plan<'a>,
    cache_commands: bool,
    fingerprinter: Fingerprinter,
    pool: StringPool,
    jobs: BTreeMap<JobKey, Job>,
    /// The scoring that first needed each run, by source, method, `params`, repeat and step key.
    first_scorings: HashMap<(usize, usize, &'a str, u32, String), usize>,
}

/// Fills the cells, scorings and jobs of `plan`. Unless `cache_commands` is set, cells of `command`
/// methods bypass the cache.
pub fn build_jobs(plan: &mut Plan<'_>, cache_commands: bool) -> anyhow::Result<()> {
    let experiment = plan.experiment;
    let mut settings: Vec<IndexedSetting> = Vec::new();
    for dataset in (0..plan.data.len()).filter(|&dataset| plan.data[dataset].is_some()) {
        for (method, spec) in plan.iter_methods(dataset) {
            let method_settings = spec.settings[dataset].iter();
            settings.extend(method_settings.map(|setting| (dataset, method, setting)));
        }
    }
    settings.sort_by_cached_key(|&(dataset, method, setting)| {
        (
            &experiment.datasets[dataset].title,
            &experiment.methods[method].title,
            ParamsOrder::new(&setting.params),
        )
    });
    let mut builder = JobBuilder {
        plan,
        cache_commands,
        fingerprinter: Fingerprinter::default(),
        pool: StringPool::default(),
        jobs: BTreeMap::new(),
        first_scorings: HashMap::new(),
    };
    for setting in settings {
        builder.add_cells(setting)?;
    }
    builder.plan.jobs = builder.jobs.into_values().collect();
    Ok(())
}

impl<'a> JobBuilder<'a, '_> {
    /// Adds a cell for each repeat of a setting. Repeat `r` uses replicate `r` modulo their number.
    fn add_cells(&mut self, indexed: IndexedSetting<'a>) -> anyhow::Result<()> {
        let ((dataset, method, setting), experiment) = (indexed, self.plan.experiment);
        let (spec, replicate_count) = (&experiment.methods[method], setting.replicates as usize);
        let first_copy = setting.variant_index * replicate_count;
        let mut resolved_by_replicate = Vec::new();
        for copy in first_copy..first_copy + replicate_count {
            let labellings = self.plan.copies[dataset][copy].labellings.clone();
            let resolved = labellings.iter().map(|data| self.resolve(indexed, data));
            resolved_by_replicate.push(resolved.collect::<anyhow::Result<Vec<_>>>()?);
        }
        let label_use = self.pool.intern(&determine_label_use(spec, setting));
        for repeat in 0..setting.count_repeats(experiment.seeds) {
            let (cell, replicate) = (self.plan.cells.len(), repeat as usize % replicate_count);
            self.plan.cells.push(PlannedCell {
                id: CellId {
                    dataset: self.pool.intern(&experiment.datasets[dataset].title),
                    method: self.pool.intern(&spec.title),
                    params: self.pool.intern(&setting.params),
                    seed: repeat,
                },
                label_use: label_use.clone(),
                dataset,
                method,
                variant_index: setting.variant_index,
                copy_index: first_copy + replicate,
            });
            for (labelling, resolved) in resolved_by_replicate[replicate].iter().enumerate() {
                self.add_scoring(indexed, Scoring { cell, labelling }, resolved);
            }
        }
        Ok(())
    }

    fn resolve(
        &mut self,
        (_, method, setting): IndexedSetting<'a>,
        data: &LoadedDataset,
    ) -> anyhow::Result<ResolvedSetting> {
        let experiment = self.plan.experiment;
        let spec = &experiment.methods[method];
        let resolved = resolve_setting(experiment, spec, setting, data, &mut self.fingerprinter)
            .map_err(|error| {
                experiment.build_error_at("method", method, "command", &format!("{error:#}"))
            })?;
        if self.cache_commands && is_command(spec) && resolved.dependencies.is_none() {
            let note = describe_missing_depends(&spec.title);
            let notes = &mut self.plan.notes;
            notes.extend((!notes.contains(&note)).then_some(note));
        }
        Ok(resolved)
    }

    /// Adds `scoring`, and the run that it needs unless another labelling of the same rows has it.
    fn add_scoring(
        &mut self,
        (dataset, method, setting): IndexedSetting<'a>,
        scoring: Scoring,
        resolved: &ResolvedSetting,
    ) {
        let (experiment, plan) = (self.plan.experiment, &mut *self.plan);
        let index = plan.scorings.len();
        plan.scorings.push(scoring);
        let (spec, planned_cell) = (&experiment.methods[method], &plan.cells[scoring.cell]);
        let copy = &plan.copies[dataset][planned_cell.copy_index];
        let (data, repeat) = (&copy.labellings[scoring.labelling], planned_cell.id.seed);
        let test = plan.data[dataset].as_ref().and_then(|it| it.test.as_ref());

        let is_cacheable =
            !is_command(spec) || (self.cache_commands && resolved.dependencies.is_some());
        let make_step = |parameters: &SerializedParameters, repeat: u32, key: &str| Step {
            parameters: parameters.clone(),
            seed: Seed(repeat.into()).derive(&copy.seed_key),
            key: format!("{}-{repeat}", &key[..40]),
            is_cacheable,
            dependencies: resolved.dependencies.clone(),
        };
        // The cache key covers the data's checksum, from which the seed usually derives.
        let key = match copy.seed_key == data.checksum {
            true => resolved.key.clone(),
            false => compute_json_checksum(&(&resolved.key, &copy.seed_key)),
        };
        let method_repeat = if setting.is_random { repeat } else { 0 };
        let method_step = make_step(&resolved.parameters, method_repeat, &key);

        let source_index = experiment.datasets[dataset].source_index;
        let run_key = (source_index, method, &*setting.params, repeat, key);
        let first_index = *self.first_scorings.entry(run_key).or_insert(index);
        if first_index != index {
            return plan.shared_runs.entry(first_index).or_default().push(index);
        }
        let network = setting.network.as_ref().zip(test).map(|(network, test)| {
            let key = compute_json_checksum(&(&method_step.key, network, &test.checksum));
            make_step(network, repeat, &key).into()
        });
        let job_key = JobKey {
            row_count: Reverse(data.dataset.observations.row_count()),
            source_index,
            // A clusterer never sees the classes, so all labellings can share its stages.
            data_key: match spec.entry {
                Entry::Clusterer(_) => format!("{} {}", data.checksum, data.names_checksum),
                Entry::Retriever(_) | Entry::TrueLabels => data.id.clone(),
            },
            representation: setting.representation.clone(),
            method,
        };
        let job = self.jobs.entry(job_key).or_insert_with(|| Job {
            task: experiment.task,
            method: spec.entry.name().to_owned(),
            data_id: data.id.clone(),
            test_data_id: test.map(|test| test.id.clone()),
            representation: setting.representation.to_parameters(),
            max_queries: experiment.queries,
            timeout: spec.timeout.map(|timeout| timeout.0),
            cells: Vec::new(),
        });
        job.cells.push(Cell {
            index,
            method: method_step,
            network,
        });
    }
}
