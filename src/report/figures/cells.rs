//! Loads method outputs for the figures that have one panel per cell.

use std::collections::HashMap;

use arcstr::ArcStr;

use super::chart::Layout;
use super::data::{FigureData, MAX_PANELS};
use super::panels;
use crate::cluster::Clustering;
use crate::data::Classes;
use crate::report::formatting;
use crate::report::grid;
use crate::report::scores::{Selection, Summary};
use crate::results::{CellId, DatasetView, Output};
use crate::spec::views::{Axis, Figure, Grouping};

/// `outputs/` is not kept in version control, so a checkout's results lack it.
const OUTPUTS_MISSING: &str = "It needs the folder outputs/; run the experiment again.";

/// The input of one panel.
pub struct Cell<T> {
    /// The first seed of a setting. `params` is empty unless it distinguishes panels.
    pub id: CellId,
    pub title: String,
    /// `None` if the cell has no output; `title` then includes its status.
    pub content: Option<T>,
}

impl<T> Cell<T> {
    /// Builds a data row: the data set, method and parameters, followed by `rest`.
    pub fn build_row(&self, rest: impl IntoIterator<Item = grid::Cell>) -> Vec<grid::Cell> {
        let names = [&self.id.dataset, &self.id.method, &self.id.params];
        names
            .into_iter()
            .map(grid::Cell::text)
            .chain(rest)
            .collect()
    }
}

/// The panels of a figure; empty unless at least one has content.
pub struct Cells<T> {
    pub cells: Vec<Cell<T>>,
    pub layout: Layout,
}

impl<T> Cells<T> {
    /// Applies `extract` to the output of each cell that `figure` selects. If it returns `None`,
    /// the method gets no panel, and a note names `description`.
    pub fn read(
        figure_data: &mut FigureData,
        summary: &Summary<'_>,
        figure: &Figure,
        description: &str,
        extract: impl Fn(Output) -> Option<T>,
    ) -> anyhow::Result<Self> {
        let all = summary.select_cells(&figure.filter);
        let (mut loaded, mut unsupported_methods) = (Vec::new(), Vec::new());
        for point in all.points() {
            if loaded.len() == MAX_PANELS {
                figure_data.add_omission(format!("Only the first {MAX_PANELS} panels are drawn."));
                break;
            }
            let setting = point.settings[0];
            let id = CellId {
                dataset: setting.dataset.into(),
                method: setting.method.into(),
                params: setting.params.into(),
                seed: setting.seeds.first().copied().unwrap_or(0),
            };
            match (
                summary.results.read_output(&id)?.map(&extract),
                point.outcome(),
            ) {
                (Some(Some(content)), _) => loaded.push((point, id, Ok(content))),
                (Some(None), _) => unsupported_methods.push(setting.method),
                (None, Err(gap)) => loaded.push((point, id, Err(gap.status))),
                (None, Ok(_)) => {
                    figure_data.add_omission(OUTPUTS_MISSING);
                    loaded.clear();
                    break;
                }
            }
        }
        if loaded.iter().all(|(.., content)| content.is_err()) {
            loaded.clear();
        }
        unsupported_methods.sort_unstable();
        unsupported_methods.dedup();
        if !unsupported_methods.is_empty()
            && (loaded.is_empty() || figure.filter.names(&Axis::Method))
        {
            let methods =
                formatting::format_list(unsupported_methods.into_iter().map(String::from));
            figure_data.add_omission(format!("No {description} comes from {methods}."));
        }

        let visible =
            all.filter(|point| loaded.iter().any(|(other, ..)| std::ptr::eq(*other, point)));
        let axes = visible.list_remaining_axes(&[]);
        figure_data.describe_selection(&visible, &axes);
        let layout = panels::choose_layout(&visible, &axes, loaded.len(), figure);
        let mut cells = Vec::new();
        for (point, id, content) in loaded {
            let mut title =
                panels::format_title(&visible.filter(|other| std::ptr::eq(other, point)), &axes);
            if let Err(status) = content {
                title += &format!("\n({})", formatting::format_status(status));
            }
            let content = content.ok();
            cells.push(Cell { id, title, content });
        }
        // Every data row repeats the cell's ID, so redundant parameters are dropped.
        let is_swept =
            |[a, b]: &[Cell<T>; 2]| a.id.dataset == b.id.dataset && a.id.method == b.id.method;
        if !cells.array_windows().any(is_swept) {
            cells
                .iter_mut()
                .for_each(|cell| cell.id.params = ArcStr::new());
        }
        Ok(Self { cells, layout })
    }

    /// Loads the stored view of each data set, by title. If one is missing, removes all panels.
    pub fn load_dataset_views(
        &mut self,
        figure_data: &mut FigureData,
        summary: &Summary<'_>,
    ) -> anyhow::Result<HashMap<ArcStr, DatasetView>> {
        let mut views = HashMap::new();
        for cells in self.cells.chunk_by(|a, b| a.id.dataset == b.id.dataset) {
            let title = &cells[0].id.dataset;
            views.extend(
                summary
                    .results
                    .read_dataset_view(title)?
                    .map(|view| (title.clone(), view)),
            );
        }
        if !self
            .cells
            .iter()
            .all(|cell| views.contains_key(&cell.id.dataset))
        {
            figure_data.add_omission(OUTPUTS_MISSING);
            self.cells.clear();
        }
        Ok(views)
    }
}

impl Cells<Clustering> {
    /// Reads each selected cell's clusters, or each data set's classes with `by = "class"`.
    pub fn read_groups(
        figure_data: &mut FigureData,
        summary: &Summary<'_>,
        figure: &Figure,
    ) -> anyhow::Result<(Self, HashMap<ArcStr, DatasetView>)> {
        let clustering = |output| match output {
            Output::Clustering(clustering) => Some(clustering),
            Output::Retrieval(_) => None,
        };
        if figure.by == Grouping::Cluster {
            let mut cells = Self::read(figure_data, summary, figure, "clustering", clustering)?;
            let views = cells.load_dataset_views(figure_data, summary)?;
            return Ok((cells, views));
        }
        let mut datasets = summary.select_cells(&figure.filter).split(&[Axis::Dataset]);
        figure_data.truncate_items(&mut datasets, MAX_PANELS, "panels");
        let build_cell = |dataset: &Selection| Cell {
            id: CellId {
                dataset: dataset.label(&[Axis::Dataset]).into(),
                method: ArcStr::new(),
                params: ArcStr::new(),
                seed: 0,
            },
            title: dataset.label(&[Axis::Dataset]),
            content: None,
        };
        let mut cells = Self {
            cells: datasets.iter().map(build_cell).collect(),
            layout: Layout::new(datasets.len(), figure.across),
        };
        let views = cells.load_dataset_views(figure_data, summary)?;
        cells.cells.retain_mut(|cell| {
            match &views[&cell.id.dataset].classes {
                Some(classes) => {
                    let to_label = |&code: &u32| (code != Classes::MISSING).then_some(code);
                    cell.content =
                        Some(Clustering::from_labels(classes.codes.iter().map(to_label)));
                }
                None => figure_data.add_omission(format!("{} has no classes.", cell.title)),
            }
            cell.content.is_some()
        });
        Ok((cells, views))
    }
}
