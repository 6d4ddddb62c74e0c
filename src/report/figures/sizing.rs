//! Fits a figure to its printed `width` and `font_size`.
//!
//! The font size fixes the points per pixel, and so the width in pixels. The plot areas are then
//! resized until the figure has that width.

use super::chart::{PRINT_MARGIN, TICK_FONT};
use super::data::FigureData;
use super::render::Scene;
use crate::report::scores::Summary;
use crate::spec::views::{Figure, FigureKind};

const POINTS_PER_MILLIMETRE: f64 = 72.0 / 25.4;
/// The size of tick labels and legends in points, if a figure sets only `width`.
const DEFAULT_FONT_SIZE: f64 = 8.0;
/// The bounds of the factor on the plot areas' default size.
const PLOT_SCALE_RANGE: [f64; 2] = [0.2, 6.0];
/// Determines that factor to within 1%.
const BISECTION_STEPS: usize = 9;

fn get_font_size(figure: &Figure) -> f64 {
    figure.font_size.unwrap_or(DEFAULT_FONT_SIZE)
}

fn get_width_in_points(figure: &Figure) -> Option<f64> {
    Some(figure.width?.millimetres * POINTS_PER_MILLIMETRE)
}

/// Builds `figure` with the largest plot areas that fit its `width`. If the smallest do not fit and
/// `across` is not set, it has fewer panels in a row. `build_figure_data` takes the plot scale.
pub fn build_fitted_data(
    summary: &Summary<'_>,
    figure: &Figure,
    build_figure_data: fn(&Summary<'_>, &Figure, f64) -> anyhow::Result<FigureData>,
) -> anyhow::Result<FigureData> {
    let Some(points) = get_width_in_points(figure) else {
        return build_figure_data(summary, figure, 1.0);
    };
    let width = (points / get_font_size(figure) * TICK_FONT.size - 2.0 * PRINT_MARGIN).floor();
    let build = |across: Option<usize>, plot_scale: f64| {
        let figure = Figure {
            across,
            ..figure.clone()
        };
        let mut figure_data = build_figure_data(summary, &figure, plot_scale)?;
        figure_data.page.print_width = Some(width);
        anyhow::Ok(figure_data)
    };
    // Images have no plot area to resize.
    if matches!(figure.kind, FigureKind::Pages | FigureKind::Sheet) {
        return build(figure.across, 1.0);
    }
    let fits = |figure_data: &FigureData| figure_data.page.body.width() <= width;
    let ([mut low, mut high], mut across) = (PLOT_SCALE_RANGE, figure.across);
    let mut fitted = build(across, low)?;
    for column_count in [3, 2, 1] {
        if figure.across.is_none() && !fits(&fitted) {
            across = Some(column_count);
            fitted = build(across, low)?;
        }
    }
    for _ in 0..BISECTION_STEPS {
        let middle = (low * high).sqrt();
        match build(across, middle)? {
            candidate if fits(&candidate) => (low, fitted) = (middle, candidate),
            _ => high = middle,
        }
    }
    Ok(fitted)
}

/// Sets the printed scale of `scene` from the figure's `width` and `font_size`. Returns a note if
/// the width forces a smaller font.
pub fn set_print_scale(scene: &mut Scene, figure: &Figure) -> Option<String> {
    let Some(points) = get_width_in_points(figure) else {
        scene.points_per_pixel = figure.font_size.map(|size| size / TICK_FONT.size);
        return None;
    };
    let points_per_pixel = points / scene.width();
    scene.points_per_pixel = Some(points_per_pixel);
    let (actual, requested) = (points_per_pixel * TICK_FONT.size, get_font_size(figure));
    (actual < 0.97 * requested).then(|| {
        format!(
            "the figure `{}` is scaled down to fit `width`, so its font size is {actual:.1} pt, \
             not {requested} pt; increase `width`, or reduce `across` or the labels",
            figure.name
        )
    })
}
