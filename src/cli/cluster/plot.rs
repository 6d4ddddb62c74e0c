//! `--plot`: the decision graph and a map of the clusters.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::cli::table_options::format_source;
use crate::cluster::fdca::{Fdca, Kernel};
use crate::cluster::{Clusterer, Clustering, Input, Reduction};
use crate::files::write_atomically;
use crate::method::{MethodError, Seed};
use crate::report::figures::{Format, Plot};
use crate::results::UMAP_AXES;
use crate::run::{project_by_umap, project_to_2d};

/// The maximum number of rows for which ρ and δ are computed only for the plot.
const MAX_SAMPLE_ROWS: usize = 3000;
/// Rodriguez and Laio's rule of thumb for the cutoff.
const NEIGHBOURS_PERCENT: f64 = 2.0;

/// The plot's output file and its format.
#[derive(Clone, Debug, PartialEq)]
pub struct PlotFile {
    pub path: PathBuf,
    pub format: Format,
}

impl PlotFile {
    /// Parses the flag's value, so that an unknown extension is refused before any work.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let format =
            Format::from_path(Path::new(text)).ok_or("the name must end in .svg, .pdf or .png")?;
        let path = text.into();
        Ok(Self { path, format })
    }

    /// Plots the `clustering` that `method` found in the rows of `file`, on a map projected by
    /// `reduce`.
    pub fn write_plot(
        &self,
        file: &Path,
        method: &str,
        input: &Input,
        clustering: &Clustering,
        reduce: Reduction,
    ) -> anyhow::Result<()> {
        let has_decision_graph = clustering.per_row.contains_key("delta");
        let (map, peaks) = rayon::join(
            || match reduce {
                Reduction::None => project_to_2d(input.unscaled_table()),
                Reduction::Umap => Ok((project_by_umap(input)?, UMAP_AXES.map(String::from))),
            },
            || {
                (!has_decision_graph)
                    .then(|| compute_decision_graph(input, clustering))
                    .transpose()
            },
        );
        let (map, axes) = map.context("--plot cannot draw the map")?;
        let (peaks, note) = match peaks {
            Ok(None) => (None, String::new()),
            Ok(Some(peaks)) => {
                let rows = match peaks.labels.len() < input.rows() {
                    true => format!("{MAX_SAMPLE_ROWS} random rows"),
                    false => "the rows".into(),
                };
                let note = format!(
                    "{method} does not use ρ and δ. They are those of {rows}, with a Gaussian \
                     kernel and {NEIGHBOURS_PERCENT}% of pairs as neighbours."
                );
                (Some(peaks), note)
            }
            Err(error) => (None, format!("There is no decision graph: {error}.")),
        };
        let plot = Plot {
            title: &format_title(file, method),
            clustering,
            map: &map,
            axes: axes.each_ref().map(String::as_str),
            decision_graph: peaks.as_ref().unwrap_or(clustering),
            note: &note,
        };
        Ok(write_atomically(&self.path, &plot.render(self.format)?)?)
    }
}

/// Formats the title of a figure of the file or directory `source`.
pub fn format_title(source: &Path, method: &str) -> String {
    let name = source.file_name().map_or(source, Path::new);
    format!("{}, clustered by {method}", format_source(name))
}

/// Computes ρ and δ for the cluster centres and a sample of the other rows, keeping their labels.
fn compute_decision_graph(
    input: &Input,
    clustering: &Clustering,
) -> Result<Clustering, MethodError> {
    let (row_count, random) = (input.rows(), &mut Seed(0).random("plot"));
    let mut rows =
        rand::seq::index::sample(random, row_count, row_count.min(MAX_SAMPLE_ROWS)).into_vec();
    rows.extend(clustering.centres.iter().take(MAX_SAMPLE_ROWS));
    rows.sort_unstable();
    rows.dedup();
    let sample = input.select_rows(&rows);
    let method = Fdca {
        k: Some(1),
        kernel: Kernel::Gaussian,
        dc_percent: Some(NEIGHBOURS_PERCENT),
        ..Fdca::default()
    };
    let Clustering {
        labels, centres, ..
    } = select_rows(clustering, &rows);
    Ok(Clustering {
        labels,
        centres,
        ..method.fit(&sample, Seed(0))?
    })
}

/// Restricts `clustering` to the ascending `rows`.
pub fn select_rows(clustering: &Clustering, rows: &[usize]) -> Clustering {
    let select_values = |(name, values): (&String, &Vec<f64>)| {
        (name.clone(), rows.iter().map(|&row| values[row]).collect())
    };
    let centres = clustering.centres.iter();
    Clustering {
        centres: centres
            .filter_map(|row| rows.binary_search(row).ok())
            .collect(),
        per_row: clustering.per_row.iter().map(select_values).collect(),
        details: clustering.details.clone(),
        ..Clustering::from_labels(rows.iter().map(|&row| clustering.labels[row]))
    }
}
