//! Tables of mean ranks and significance tests.

use anyhow::ensure;

use super::number;
use crate::metrics::significance;
use crate::report::formatting;
use crate::report::grid::{Cell, Grid};
use crate::report::scores::{Estimate, Point, RECONSTRUCTION_NOTE, Ranking, Selection, Summary};
use crate::spec::views::{Axis, Table};
use crate::text::format_count;

const DEFAULT_ALPHA: f64 = 0.05;

/// The maximum number of methods in a pairwise table, whose size is quadratic in it.
const MAX_PAIRED_METHODS: usize = 200;

/// Builds the table of mean ranks, with the Friedman test.
pub fn build_ranks_grid(table: &Table, summary: &Summary) -> anyhow::Result<Grid> {
    let ranking = rank_methods(table, summary)?;
    let mean = format!("Mean {}", ranking.metric);
    let mut grid = Grid::with_header(["Method", "Label use", "Mean rank", &mean]);
    grid.label_column_count = 2;
    for (method, &rank) in ranking.methods.iter().zip(&ranking.mean_ranks) {
        let scores: Vec<f64> = method.points().filter_map(Point::mean).collect();
        let mean = Estimate::from_mean(scores.iter().sum::<f64>() / scores.len() as f64);
        let metric = method.first().map(|point| point.metric).unwrap_or_default();
        grid.rows.push(vec![
            Cell::text(method.label(&[Axis::Method])),
            Cell::text(method.label_uses().join(", ")),
            Cell {
                bold: table.bold != Some(false) && rank == ranking.mean_ranks[0],
                ..Cell::number(rank, formatting::format_fixed(rank, 2))
            },
            number::format_score(Ok(mean), metric.value_kind, table.digits),
        ]);
    }
    let (datasets, methods) = (ranking.oriented_scores.rows(), ranking.methods.len());
    let mut note = format!(
        "Ranks by {} on {}; 1 is the best.",
        ranking.metric,
        format_count(datasets, "data set")
    );
    if let Some(test) = significance::friedman(&ranking.oriented_scores) {
        let alpha = table.alpha.unwrap_or(DEFAULT_ALPHA);
        note += &format!(
            " Friedman's test: χ²({}) = {:.2}, p = {}, so the methods {} at α = {alpha}. \
             Nemenyi's critical difference is {:.2}.",
            methods - 1,
            test.statistic,
            formatting::format_significant(test.p_value, 2),
            if test.p_value <= alpha {
                "differ"
            } else {
                "are not shown to differ"
            },
            significance::critical_difference(methods, datasets, alpha),
        );
    }
    grid.notes = build_notes(note, &ranking);
    Ok(grid)
}

/// Builds the table of pairwise Wilcoxon tests with Holm's correction, the better-ranked method
/// first.
pub fn build_pairs_grid(table: &Table, summary: &Summary) -> anyhow::Result<Grid> {
    let ranking = rank_methods(table, summary)?;
    let methods = ranking.methods.len();
    ensure!(
        methods <= MAX_PAIRED_METHODS,
        "it would pair {methods} methods, and the most is {MAX_PAIRED_METHODS}; narrow `where`"
    );
    let merits: Vec<Vec<f64>> = (0..methods)
        .map(|index| ranking.oriented_scores.column(index).collect())
        .collect();
    let list_later_pairs = |first| (first + 1..methods).map(move |second| (first, second));
    let pairs: Vec<(usize, usize)> = (0..methods).flat_map(list_later_pairs).collect();
    let test = |&(a, b): &(usize, usize)| significance::wilcoxon(&merits[a], &merits[b]).p_value;
    let p_values: Vec<f64> = pairs.iter().map(test).collect();
    let adjusted = significance::holm(&p_values);

    let alpha = table.alpha.unwrap_or(DEFAULT_ALPHA);
    let mut grid = Grid::with_header([
        "Method", "Against", "Wins", "Ties", "Losses", "p", "Holm's p",
    ]);
    grid.label_column_count = 2;
    let name = |index: usize| Cell::text(ranking.methods[index].format_legend(&[Axis::Method]));
    let format_p_value = |p: f64| Cell::number(p, formatting::format_significant(p, 2));
    for ((&(a, b), &p), &holm) in pairs.iter().zip(&p_values).zip(&adjusted) {
        let count_datasets = |outcome: fn(&f64, &f64) -> bool| {
            let both = merits[a].iter().zip(&merits[b]);
            Cell::exact(both.filter(|(a, b)| outcome(a, b)).count() as f64)
        };
        let holm = Cell {
            bold: table.bold != Some(false) && holm <= alpha,
            ..format_p_value(holm)
        };
        grid.rows.push(vec![
            name(a),
            name(b),
            count_datasets(f64::gt),
            count_datasets(f64::eq),
            count_datasets(f64::lt),
            format_p_value(p),
            holm,
        ]);
    }
    let datasets = ranking.oriented_scores.rows();
    let mut note = format!(
        "Wilcoxon's two-sided signed-rank test of {} on {}. After Holm's correction, {} of {} differ at α = {alpha}.",
        ranking.metric,
        format_count(datasets, "data set"),
        adjusted.iter().filter(|&&p| p <= alpha).count(),
        format_count(pairs.len(), "pair"),
    );
    let min_p_value = 2.0 * 0.5_f64.powi(datasets as i32);
    if min_p_value * pairs.len() as f64 > alpha {
        note += " With so few data sets for so many pairs, none could.";
    }
    grid.notes = build_notes(note, &ranking);
    Ok(grid)
}

fn rank_methods<'a>(table: &Table, summary: &'a Summary<'a>) -> anyhow::Result<Ranking<'a>> {
    let ranking = summary.rank_methods(&table.metric, &table.filter);
    ensure!(
        ranking.methods.len() > 1,
        "fewer than two methods have a score on every data set"
    );
    Ok(ranking)
}

fn build_notes(first: String, ranking: &Ranking) -> Vec<String> {
    let uses: Vec<&str> = ranking
        .methods
        .iter()
        .flat_map(Selection::label_uses)
        .collect();
    let mut named = ranking.methods.iter().chain(&ranking.excluded_methods);
    let is_marked = named.any(Selection::has_reconstruction);
    let mut notes = vec![first];
    notes.extend(ranking.notes.iter().cloned());
    notes.extend(formatting::describe_label_uses(&uses));
    notes.extend(is_marked.then(|| RECONSTRUCTION_NOTE.into()));
    notes
}
