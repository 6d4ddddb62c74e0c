//! Demšar's critical-difference diagram.

use std::ops::RangeInclusive;

use super::{AXIS_COLOUR, COLOURS, LABEL_FONT, MUTED_COLOUR, SMALL_FONT, Scale, TICK_FONT};
use crate::report::figures::render::{Align, Scene};

/// Draws methods with their mean ranks, best first. A bar joins those within `critical_difference`.
pub fn draw(methods: &[(String, f64)], critical_difference: f64, plot_scale: f64) -> Scene {
    const MAX_NAME_WIDTH: f64 = 300.0;
    const CLIQUE_SPACING: f64 = 7.0;
    let width = 400.0 * plot_scale;
    // Names are wrapped in a narrowed diagram, but not within a word.
    let words = methods.iter().flat_map(|(name, _)| name.split(' '));
    let name_width = LABEL_FONT
        .measure_max_width(words)
        .max(MAX_NAME_WIDTH * plot_scale)
        .min(MAX_NAME_WIDTH);
    let max_lines = if plot_scale < 1.0 { 3 } else { 1 };
    let names = Vec::from_iter(
        methods
            .iter()
            .map(|(name, _)| LABEL_FONT.wrap_text(name, name_width, max_lines)),
    );
    let line_count = names.iter().map(Vec::len).fold(1, usize::max);
    let row_height = 19.0 + (line_count - 1) as f64 * LABEL_FONT.get_line_height();
    let (mut scene, last) = (Scene::default(), methods.len().max(2));
    let rank_width = width / (last - 1) as f64;
    let to_x = |rank: f64| (rank - 1.0) * rank_width;
    let centred = TICK_FONT.with_alignment(Align::Middle);

    scene.add_line(&[[0.0, 0.0], [width, 0.0]], 1.0, AXIS_COLOUR);
    let stride = Scale::from_categories(vec![String::new(); last], width).get_label_stride(19.0);
    for rank in (1..=last).step_by(stride) {
        let x = to_x(rank as f64);
        scene.add_line(&[[x, -5.0], [x, 0.0]], 1.0, AXIS_COLOUR);
        scene.add_text(&rank.to_string(), [x, -14.0], centred);
    }
    let heading = LABEL_FONT.with_alignment(Align::Middle);
    scene.add_text("Mean rank (1 is best)", [width / 2.0, -33.0], heading);
    let difference_width = (critical_difference * rank_width).min(width);
    super::lines::draw_error_bar(
        &mut scene,
        [[0.0, -52.0], [difference_width, -52.0]],
        3.5,
        AXIS_COLOUR,
    );
    let text = format!("Critical difference {critical_difference:.2}");
    scene.add_text(&text, [0.0, -65.0], TICK_FONT);

    let ranks: Vec<f64> = methods.iter().map(|(_, rank)| *rank).collect();
    let cliques = find_cliques(&ranks, critical_difference);
    let top = 20.0 + cliques.len() as f64 * CLIQUE_SPACING;
    for (index, (lines, rank)) in names.iter().zip(&ranks).enumerate() {
        let (row, edge, direction, align) = match index < methods.len().div_ceil(2) {
            true => (index, 0.0, -1.0, Align::End),
            false => (methods.len() - 1 - index, width, 1.0, Align::Start),
        };
        let ([x, y], end) = (
            [to_x(*rank), top + row as f64 * row_height],
            edge + direction * 36.0,
        );
        scene.add_line(&[[x, 0.0], [x, y], [end, y]], 1.0, AXIS_COLOUR);
        let font = SMALL_FONT
            .with_alignment(Align::Middle)
            .with_colour(MUTED_COLOUR);
        scene.add_text(
            &format!("{rank:.2}"),
            [edge + direction * 20.0, y - 7.0],
            font,
        );
        let text_top = y - lines.len() as f64 * LABEL_FONT.get_line_height() / 2.0;
        scene.add_text_lines(
            lines,
            [end + direction * 5.0, text_top],
            LABEL_FONT.with_alignment(align),
        );
    }
    for (index, clique) in cliques.into_iter().enumerate() {
        let y = 10.0 + index as f64 * CLIQUE_SPACING;
        let [from, to] = [*clique.start(), *clique.end()].map(|method| to_x(ranks[method]));
        scene.add_rectangle([from - 3.0, y - 1.75], [to + 3.0, y + 1.75], COLOURS[1]);
    }
    scene
}

/// Finds the maximal ranges of the ascending `ranks` that span at most `critical_difference`.
fn find_cliques(ranks: &[f64], critical_difference: f64) -> Vec<RangeInclusive<usize>> {
    let mut cliques: Vec<RangeInclusive<usize>> = Vec::new();
    for (first, rank) in ranks.iter().enumerate() {
        let last = ranks.partition_point(|other| other - rank <= critical_difference) - 1;
        if last > first && cliques.last().is_none_or(|clique| last > *clique.end()) {
            cliques.push(first..=last);
        }
    }
    cliques
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_maximal_cliques_are_returned() {
        let ranks = [1.0, 1.5, 2.0, 2.8, 5.0];
        assert_eq!(super::find_cliques(&ranks, 1.0), [0..=2, 2..=3]);
    }
}
