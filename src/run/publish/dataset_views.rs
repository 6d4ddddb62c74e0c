//! Stores the parts of each data set that tables and figures need.

use std::path::Path;

use crate::cluster::Reduction;
use crate::data::Observations;
use crate::files::write_atomically;
use crate::results::{DatasetView, Excerpt, StoredImages, ViewRequirements};
use crate::run::input_builder::InputBuilder;
use crate::run::job::{Failure, Job};
use crate::run::{Plan, project_by_umap, project_to_2d};

/// Writes the data that the views need of each data set, and returns a note for each failure.
pub fn write_dataset_views(plan: &Plan<'_>, directory: &Path) -> anyhow::Result<Vec<String>> {
    let outline = plan.experiment.build_outline();
    let mut notes = Vec::new();
    for (spec, loaded) in plan.experiment.datasets.iter().zip(&plan.data) {
        let Some(loaded) = loaded else { continue };
        let uses_dataset = |job: &&Job| {
            let dataset = plan.cells[plan.scorings[job.cells[0].index].cell].dataset;
            plan.experiment.datasets[dataset].source_index == spec.source_index
        };
        let Some(job) = plan.jobs.iter().find(uses_dataset) else {
            continue;
        };
        let requirements = plan
            .experiment
            .views
            .get_requirements(&outline, &spec.title);
        let mut view = DatasetView {
            classes: loaded.data.dataset.classes.clone(),
            ..DatasetView::default()
        };
        if let Err(failure) = fill_view(
            &mut view,
            &requirements,
            &InputBuilder::new(&loaded.data, &job.representation),
        ) {
            notes.push(format!("{}: {}", spec.title, failure.reason));
        }
        write_atomically(
            &directory.join(DatasetView::get_relative_path(&spec.title)),
            &serde_json::to_vec(&view)?,
        )?;
    }
    Ok(notes)
}

fn fill_view(
    view: &mut DatasetView,
    requirements: &ViewRequirements,
    inputs: &InputBuilder,
) -> Result<(), Failure> {
    view.pictures = match &inputs.data.dataset.observations {
        Observations::Grey(images) if requirements.pictures => {
            Some(StoredImages::Grey(images.clone()))
        }
        Observations::Photos(photos) if requirements.pictures => {
            Some(StoredImages::Photos(photos.clone()))
        }
        _ => None,
    };
    if requirements.map {
        (view.map, view.axes) = project_to_2d(inputs.get_clustering_input()?.unscaled_table())?;
        let input = inputs.get_clustering_input()?;
        view.is_reduced = input.representation().reduce == Reduction::Umap;
        if requirements.umap || view.is_reduced {
            view.umap = project_by_umap(input)?;
        }
    }
    if !requirements.excerpt.is_empty() {
        let input = inputs.get_clustering_input()?;
        let (columns, distance) = (input.unscaled_table().columns(), input.distance()?);
        let rows: Vec<usize> = requirements
            .excerpt
            .iter()
            .copied()
            .filter(|&row| row < input.rows())
            .collect();
        let compute_distances = |&row: &usize| {
            rows.iter()
                .map(|&other| f64::from(distance.between(row, other)))
                .collect()
        };
        view.excerpt = Excerpt {
            columns: columns.iter().map(|column| column.name.clone()).collect(),
            values: rows
                .iter()
                .map(|&row| {
                    columns
                        .iter()
                        .map(|column| column.values.format_value(row))
                        .collect()
                })
                .collect(),
            distances: rows.iter().map(compute_distances).collect(),
            rows,
        };
    }
    Ok(())
}
