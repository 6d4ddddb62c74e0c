//! Scores labels and rankings. In every array of codes, a negative value is noise or an unknown
//! class.

use std::collections::HashMap;

use anyhow::{Context, anyhow, ensure};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use reprise::cluster::{Input, Representation};
use reprise::data::Levels;
use reprise::metrics::{
    AnyInput, ClusteringInput, NoisePolicy, SearchInput, Task, TestPredictions,
};

use crate::data::Data;
use crate::execution::run_detached;
use crate::registry::REGISTRY;
use crate::settings::{convert_settings, parse_fields};

type Codes<'py> = PyReadonlyArray1<'py, i64>;

fn convert_codes(codes: &Codes<'_>) -> Vec<u32> {
    let codes = codes.as_array().into_iter();
    codes
        .map(|&code| code.try_into().unwrap_or(Levels::MISSING))
        .collect()
}

/// Computes the metric `name`, or `None` where it is undefined. `test` holds the clusters and the
/// classes of a test set.
#[pyfunction]
#[pyo3(signature = (name, labels, noise_policy, *, classes = None, data = None, representation = None, test = None))]
pub fn score_clustering(
    name: &str,
    labels: Codes<'_>,
    noise_policy: &str,
    classes: Option<Codes<'_>>,
    data: Option<&Data>,
    representation: Option<&Bound<'_, PyDict>>,
    test: Option<(Codes<'_>, Codes<'_>)>,
) -> PyResult<Option<f64>> {
    let py = labels.py();
    let labels = Vec::from_iter(
        labels
            .as_array()
            .iter()
            .map(|&code| u32::try_from(code).ok()),
    );
    let classes = classes.as_ref().map(convert_codes);
    let test = test.map(|(clusters, classes)| (convert_codes(&clusters), convert_codes(&classes)));
    let representation = representation.map(convert_settings).transpose()?;
    run_detached(py, || {
        let metric = REGISTRY
            .find_metric(Task::Clustering, name)
            .map_err(|message| anyhow!(message))?;
        let noise_policy: NoisePolicy =
            serde_json::from_value(noise_policy.into()).context("`noise_policy`")?;
        let representation: Representation = parse_fields(&representation.unwrap_or_default())?;
        let rows = data.map(|data| Input::new(data.items.clone(), representation));
        ensure!(!labels.is_empty(), "there are no labels");
        for (count, noun) in [
            (classes.as_ref().map(Vec::len), "true labels"),
            (rows.as_ref().map(Input::rows), "rows"),
        ] {
            let count = count.unwrap_or(labels.len());
            ensure!(
                count == labels.len(),
                "there are {count} {noun} and {} cluster labels",
                labels.len()
            );
        }
        let test = test
            .map(|(clusters, classes)| build_test_predictions(clusters, classes))
            .transpose()?
            .map(Ok);
        let reduced_rows = rows.as_ref().map(Input::reduce).transpose()?.flatten();
        let mut input = ClusteringInput::new(&labels, classes.as_deref())
            .with_noise_policy(noise_policy)
            .with_test_predictions(test.as_ref());
        if let Some(rows) = reduced_rows.as_deref().or(rows.as_ref()) {
            input = input.with_data_source(rows);
        }
        metric
            .compute(AnyInput::Clustering(&input))
            .context(name.to_owned())
    })
}

/// Leaves out the rows of unknown class.
fn build_test_predictions(
    clusters: Vec<u32>,
    classes: Vec<u32>,
) -> anyhow::Result<TestPredictions> {
    ensure!(
        clusters.len() == classes.len(),
        "the test set has {} true labels and {} cluster labels",
        classes.len(),
        clusters.len()
    );
    let rows = clusters.into_iter().zip(classes);
    let (clusters, classes) = rows.filter(|&(_, class)| class != Levels::MISSING).unzip();
    Ok(TestPredictions { clusters, classes })
}

/// Computes the mean of the metric `name` over the `queries` that have a class and a value.
#[pyfunction]
pub fn score_rankings(
    py: Python<'_>,
    name: &str,
    classes: Codes<'_>,
    rankings: Vec<Codes<'_>>,
    queries: Codes<'_>,
    marked: Vec<Codes<'_>>,
) -> PyResult<Option<f64>> {
    let (classes, queries) = (convert_codes(&classes), convert_codes(&queries));
    let [rankings, marked] =
        [rankings, marked].map(|lists| Vec::from_iter(lists.iter().map(convert_codes)));
    run_detached(py, || {
        let metric = REGISTRY
            .find_metric(Task::Retrieval, name)
            .map_err(|message| anyhow!(message))?;
        ensure!(
            queries.len() == rankings.len() && marked.len() == rankings.len(),
            "`queries` and `marked` must have an entry for each of the {} rankings",
            rankings.len()
        );
        let mut rows = rankings.iter().chain(&marked).flatten().chain(&queries);
        ensure!(
            rows.all(|&row| (row as usize) < classes.len()),
            "`rankings`, `queries` and `marked` must hold indices into the {} true labels",
            classes.len()
        );
        let mut class_sizes: HashMap<u32, usize> = HashMap::new();
        classes
            .iter()
            .for_each(|&class| *class_sizes.entry(class).or_default() += 1);
        let mut scores = Vec::new();
        for ((&query, ranking), marked) in queries.iter().zip(&rankings).zip(&marked) {
            let class = classes[query as usize];
            if class != Levels::MISSING {
                let input = SearchInput {
                    query,
                    ranking,
                    marked,
                    classes: &classes,
                    class_size: class_sizes[&class],
                };
                scores.extend(metric.compute(AnyInput::Search(&input)).ok().flatten());
            }
        }
        Ok((!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64))
    })
}
