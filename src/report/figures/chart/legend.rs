//! The legend of a figure.

use plotters::style::RGBColor;

use super::{SeriesStyle, TICK_FONT, lines, scatter};
use crate::report::figures::render::Scene;

/// The symbol beside a legend entry's text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LegendSymbol {
    Line(SeriesStyle),
    Marker(SeriesStyle),
    Swatch(RGBColor),
    /// The marker of a cluster's centre.
    Centre,
}

/// Draws `entries` in as few rows as fit within `width`.
pub fn draw_legend(entries: &[(LegendSymbol, String)], width: f64) -> Scene {
    const COLUMN_SPACING: f64 = 16.0;
    let has_lines = entries
        .iter()
        .any(|(symbol, _)| matches!(symbol, LegendSymbol::Line(_)));
    let symbol_width = if has_lines { 28.0 } else { 12.0 };
    let indent = symbol_width + 6.0;
    let wrap_entry = |(symbol, text): &(LegendSymbol, String)| {
        (*symbol, TICK_FONT.wrap_text(text, width - indent, 3))
    };
    let entries: Vec<(LegendSymbol, Vec<String>)> = entries.iter().map(wrap_entry).collect();
    let measure_column = |column: &[(LegendSymbol, Vec<String>)]| {
        indent
            + TICK_FONT.measure_max_width(column.iter().flat_map(|(_, lines)| lines))
            + COLUMN_SPACING
    };
    let fits = |&row_count: &usize| {
        entries.chunks(row_count).map(measure_column).sum::<f64>() <= width + COLUMN_SPACING
    };
    let row_count = (1..entries.len()).find(fits).unwrap_or(entries.len());

    let (mut scene, mut left) = (Scene::default(), 0.0);
    for column in entries.chunks(row_count.max(1)) {
        let mut top = 0.0;
        for (symbol, lines) in column {
            let [x, y] = [
                left + symbol_width / 2.0,
                top + TICK_FONT.get_line_height() / 2.0,
            ];
            match symbol {
                LegendSymbol::Line(style) => {
                    style.draw_line(&mut scene, &[[left, y], [left + symbol_width, y]]);
                    style.draw_marker(&mut scene, [x, y], lines::MARKER_RADIUS);
                }
                LegendSymbol::Marker(style) => style.draw_marker(&mut scene, [x, y], 4.0),
                LegendSymbol::Swatch(colour) => {
                    scene.add_rectangle([x - 5.5, y - 5.5], [x + 5.5, y + 5.5], *colour);
                }
                LegendSymbol::Centre => scatter::draw_ring(&mut scene, [x, y], 3.0),
            }
            scene.add_text_lines(lines, [left + indent, top], TICK_FONT);
            top += lines.len().max(1) as f64 * TICK_FONT.get_line_height() + 3.0;
        }
        left += measure_column(column);
    }
    scene
}
