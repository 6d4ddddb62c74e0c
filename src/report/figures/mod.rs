//! Draws a spec's figures as SVG, PDF and PNG, with their data as CSV.
//!
//! The module of each figure kind selects data from the results, `chart` lays the data out as a
//! scene, and `render` converts a scene to file contents.

mod bars;
mod cells;
mod chart;
mod curves;
mod data;
mod defaults;
mod heatmap;
mod labels;
mod maps;
mod pages;
mod panels;
mod pictures;
mod plot;
mod ranks;
mod render;
mod sizing;
#[cfg(test)]
mod tests;

pub use pictures::render_contact_sheet;
pub use plot::{Format, Plot};

use anyhow::Context;
use rayon::prelude::*;

use super::grid::{Grid, format_figure_caption};
use super::scores::Summary;
use crate::files::{sanitize_file_name, write_atomically};
use crate::progress::Step;
use crate::spec::views::{Figure, FigureKind, NotePlacement, Views};
use data::FigureData;

/// A figure that was written.
#[derive(Clone, Debug)]
pub struct WrittenFigure {
    /// Its name in the spec.
    pub name: String,
    /// Its caption, which may be empty.
    pub title: String,
    /// The path of its files in the result directory, without an extension.
    pub stem: String,
    /// The SVG without its caption, for embedding in a page that has its own.
    pub svg: String,
    /// The plotted data, without the rows that no preview shows.
    pub table: Grid,
}

/// The result of [`draw_all`].
#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// In the order of the spec.
    pub written: Vec<WrittenFigure>,
    /// What could not be drawn, and why.
    pub notes: Vec<String>,
}

/// Writes the figures of `views` into `figures/` in the result directory. If `views` has no table
/// and no figure, each sweep gets a figure.
pub fn draw_all(summary: &Summary<'_>, views: &Views) -> anyhow::Result<Figures> {
    let figures = match views.table.is_empty() && views.figure.is_empty() {
        true => &defaults::build_sweep_figures(summary),
        false => &views.figure,
    };
    let step = Step::new("figures", figures.len());
    let write = |figure: &Figure| {
        summary
            .with_sweeps(&figure.list_sweep_axes(), |summary| {
                write_figure(summary, figure)
            })
            .with_context(|| format!("cannot draw the figure `{}`", figure.name))
    };
    let mut output = Figures::default();
    let results = figures.par_iter().map(write).inspect(|_| step.advance(1));
    for result in results.collect::<Vec<_>>() {
        let (drawn, notes) = result?;
        output.written.extend(drawn);
        output.notes.extend(notes);
    }
    Ok(output)
}

fn build_figure_data(
    summary: &Summary<'_>,
    figure: &Figure,
    plot_scale: f64,
) -> anyhow::Result<FigureData> {
    let mut figure_data = FigureData::default();
    figure_data.page.plot_scale = plot_scale;
    match figure.kind {
        FigureKind::Curve => curves::draw_curve(&mut figure_data, summary, figure),
        FigureKind::Versus => curves::draw_versus(&mut figure_data, summary, figure),
        FigureKind::Detail => curves::draw_detail(&mut figure_data, summary, figure)?,
        FigureKind::Heatmap => heatmap::draw(&mut figure_data, summary, figure),
        FigureKind::Bars => bars::draw(&mut figure_data, summary, figure),
        FigureKind::Ranks => ranks::draw(&mut figure_data, summary, figure),
        FigureKind::DecisionGraph => maps::draw_decision_graphs(&mut figure_data, summary, figure)?,
        FigureKind::Map => maps::draw_maps(&mut figure_data, summary, figure)?,
        FigureKind::Pages => pages::draw(&mut figure_data, summary, figure)?,
        FigureKind::Sheet => pictures::draw_sheets(&mut figure_data, summary, figure)?,
    }
    Ok(figure_data)
}

fn write_figure(
    summary: &Summary<'_>,
    figure: &Figure,
) -> anyhow::Result<(Option<WrittenFigure>, Vec<String>)> {
    let mut figure_data = sizing::build_fitted_data(summary, figure, build_figure_data)?;
    let name = &figure.name;
    if figure_data.page.body.width() == 0.0 {
        let reason = figure_data.omissions.first();
        let reason = reason.map_or("No result with a value is selected.", String::as_str);
        let note = format!("the figure `{name}` is not drawn. {reason}");
        return Ok((None, vec![note]));
    }
    let label = sanitize_file_name(name);
    let embedded_svg = render::render_svg(&figure_data.page.to_scene(""))?;
    let (mut title, mut files) = (figure.title.as_str(), Vec::new());
    files.push(("csv", figure_data.table.to_csv()?));
    figure_data.table.shrink_to_preview();
    if figure.notes == NotePlacement::Caption {
        let notes = std::mem::take(&mut figure_data.page.footnotes);
        let caption = format_figure_caption(std::mem::take(&mut title), &notes, &label);
        files.push(("tex", caption.into_bytes()));
    }
    let mut scene = figure_data.page.to_scene(title);
    let sizing_note = sizing::set_print_scale(&mut scene, figure);
    if let Some(character) = scene.find_missing_glyph() {
        let message = format!(
            "The font of the PNG and the PDF lacks characters such as {character}; the SVG has them."
        );
        figure_data.omissions.push(message);
    }
    let contains_rows =
        [FigureKind::Map, FigureKind::Pages, FigureKind::Sheet].contains(&figure.kind);
    let suffix = if contains_rows { ".rows" } else { "" };
    let stem = format!("figures/{label}{suffix}");
    let svg = render::render_svg(&scene)?;
    let dpi = scene
        .points_per_pixel
        .map_or(render::SCREEN_DPI, |_| render::PRINT_DPI);
    files.extend([
        ("png", render::render_png(&svg, dpi)?),
        ("pdf", render::render_pdf(&svg)?),
        ("svg", svg.into_bytes()),
    ]);
    for (extension, content) in files {
        let path = summary
            .results
            .directory
            .join(format!("{stem}.{extension}"));
        write_atomically(&path, &content)?;
    }
    let drawn = WrittenFigure {
        name: name.clone(),
        title: figure.title.clone(),
        stem,
        svg: embedded_svg,
        table: figure_data.table,
    };
    let format_note = |omission| format!("the figure `{name}` is incomplete. {omission}");
    Ok((
        Some(drawn),
        figure_data
            .omissions
            .iter()
            .map(format_note)
            .chain(sizing_note)
            .collect(),
    ))
}
