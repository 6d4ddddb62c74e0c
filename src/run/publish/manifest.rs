//! Builds the manifest of a run.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::data::{Observations, Values, catalog};
use crate::results::{
    DatasetRecord, FORMAT, Machine, Manifest, MethodRecord, NoiseAdjustment, parse_params,
};
use crate::run::Plan;
use crate::run::plan::PlannedDataset;
use crate::spec::{DatasetSpec, MethodSpec};

/// Returns the manifest without its checksums, which are added when it is written.
pub fn build_manifest(plan: &Plan<'_>, noise_adjustments: Vec<NoiseAdjustment>) -> Manifest {
    let experiment = plan.experiment;
    let datasets = experiment.datasets.iter().zip(&plan.data);
    let describe_method = |method: &MethodSpec| MethodRecord {
        title: method.title.clone(),
        name: method.entry.name().to_owned(),
        reconstruction: method.entry.signature().info.reconstruction,
        best: method.best.as_ref().map(ToString::to_string),
        best_over: method.best.is_some().then(|| list_swept_parameters(method)),
    };
    Manifest {
        format: FORMAT,
        program: env!("CARGO_PKG_VERSION").into(),
        name: experiment.name.clone(),
        title: experiment.title.clone(),
        description: experiment.description.clone(),
        task: experiment.task,
        metrics: experiment.metrics.iter().map(ToString::to_string).collect(),
        noise_policy: experiment.noise_policy,
        timed_alone: experiment.timing,
        departures: plan.departures.clone(),
        left_out: list_omitted_pairs(plan),
        spec: experiment.text.clone(),
        machine: describe_machine(),
        datasets: datasets
            .filter_map(|(spec, loaded)| Some(describe_dataset(spec, loaded.as_ref()?)))
            .collect(),
        methods: experiment.methods.iter().map(describe_method).collect(),
        metric_records: (experiment.metrics.iter())
            .map(|metric| (metric.name.clone(), metric.info.into()))
            .collect(),
        noise_adjustments,
        checksums: BTreeMap::new(),
    }
}

/// Returns the parameters that have several values on one variant of some data set.
fn list_swept_parameters(method: &MethodSpec) -> Vec<String> {
    let mut keys = BTreeSet::new();
    for settings in &method.settings {
        let settings = settings.iter().filter(|setting| setting.variant_index == 0);
        let mut settings = settings.map(|setting| parse_params(&setting.params));
        let first = settings.next().unwrap_or_default();
        let changed = settings.flatten().filter(|pair| !first.contains(pair));
        keys.extend(changed.map(|(key, _)| key));
    }
    keys.into_iter().collect()
}

fn list_omitted_pairs(plan: &Plan<'_>) -> Vec<[String; 2]> {
    let planned_pairs: HashSet<_> = plan
        .cells
        .iter()
        .map(|cell| (&*cell.id.dataset, &*cell.id.method))
        .collect();
    let mut pairs = Vec::new();
    for (index, dataset) in plan.experiment.datasets.iter().enumerate() {
        for method in &plan.experiment.methods {
            if !method.settings[index].is_empty()
                && !planned_pairs.contains(&(&*dataset.title, &*method.title))
            {
                pairs.push([dataset.title.clone(), method.title.clone()]);
            }
        }
    }
    pairs
}

fn describe_machine() -> Machine {
    let processor = sysinfo::System::new().ok().and_then(|mut system| {
        system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
        Some(system.cpus().first()?.brand().to_owned())
    });
    Machine {
        platform: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
        processor: processor.unwrap_or_default(),
        threads: rayon::current_num_threads(),
    }
}

fn describe_dataset(spec: &DatasetSpec, loaded: &PlannedDataset) -> DatasetRecord {
    let data = &loaded.data;
    let name = spec
        .request
        .name
        .clone()
        .unwrap_or_else(|| spec.title.clone());
    let is_catalogue_data = spec.request.path.is_none() && spec.request.generate.is_none();
    let catalogue_entry = catalog::list_entries()
        .iter()
        .find(|entry| is_catalogue_data && entry.name == name);
    let columns = match &data.dataset.observations {
        Observations::Table(table) => table.columns(),
        Observations::Grey(_) | Observations::Photos(_) => &[],
    };
    let count_columns = |is_kind: fn(&Values) -> bool| {
        columns
            .iter()
            .filter(|column| is_kind(&column.values))
            .count()
    };
    let row_count = data.dataset.observations.row_count();
    DatasetRecord {
        title: spec.title.clone(),
        name,
        checksum: data.checksum.clone(),
        credit: catalogue_entry
            .map(|entry| entry.credit.to_string())
            .unwrap_or_default(),
        rows: row_count,
        numeric: count_columns(|values| matches!(values, Values::Numeric(_))),
        ordinal: count_columns(|values| matches!(values, Values::Ordinal(_))),
        categorical: count_columns(|values| matches!(values, Values::Categorical(_))),
        incomplete_rows: (0..row_count)
            .filter(|&row| columns.iter().any(|column| column.values.is_missing(row)))
            .count(),
        classes: data
            .dataset
            .classes
            .as_ref()
            .map(|classes| classes.names.clone())
            .unwrap_or_default(),
        caveats: loaded.caveats.clone(),
    }
}
