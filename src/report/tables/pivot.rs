//! Pivot tables of scores, with any row and column axes.

use std::collections::{BTreeMap, HashMap};

use anyhow::ensure;

use super::{number, published};
use crate::metrics::NOISE;
use crate::report::formatting;
use crate::report::grid::{BOLD_NOTE, Cell, Grid};
use crate::report::scores::{
    BestDisplay, Estimate, Point, Query, RECONSTRUCTION_NOTE, Selection, Summary, WHOLE_SET,
    describe_adjustments,
};
use crate::spec::views::{Axis, Table};

/// The maximum of rows × columns. Two sparsely populated axes could otherwise exhaust memory.
const MAX_CELLS: usize = 5_000_000;

/// A row's or a column's indices on its axes.
type Key = Vec<Option<u32>>;

/// The row axes and the column axes.
struct Layout {
    rows: Vec<Axis>,
    columns: Vec<Axis>,
}

/// A row or a column.
struct Line<'a> {
    points: Selection<'a>,
    /// Whether it holds means over the data sets.
    is_mean: bool,
}

/// The indices in the grid of the columns that show one column of points.
struct ColumnIndices<'t> {
    score: usize,
    published: Option<usize>,
    /// The column of each parameter in the table's `chosen`, which all metrics of a method share.
    chosen: Vec<(usize, &'t String)>,
}

pub fn build_grid(table: &Table, summary: &Summary, best: BestDisplay) -> anyhow::Result<Grid> {
    let placed = [&table.rows[..], &table.columns[..]].concat();
    let query = Query {
        metrics: &table.metric,
        filter: &table.filter,
        layout_axes: &placed,
        mean_over: &table.mean_over,
    };
    let scores = summary.select_with_best(&query, best);
    ensure!(!scores.is_empty(), "`where` matches no result");
    let layout = Layout::new(table, &scores);
    let mut means = Selection::default();
    if table.mean && scores.varies_along(&Axis::Dataset) {
        let mean_over = &[&table.mean_over[..], &[Axis::Dataset]].concat();
        means = summary.select(&Query { mean_over, ..query });
    }
    let rows = group_lines(&layout.rows, &scores, &means);
    let columns = group_lines(&layout.columns, &scores, &means);
    ensure!(
        rows.len() * columns.len() <= MAX_CELLS,
        "it would have {} rows and {} columns; move an axis from `columns` to `rows`",
        rows.len(),
        columns.len()
    );

    let points: Vec<&Point> = scores.points().chain(means.points()).collect();
    let format_cell = |point: &Point| match point.outcome() {
        // A mean over data sets is not itself skipped: one of its terms is missing.
        Err(missing)
            if !missing.status.is_failure() && point.get_index(&Axis::Dataset).is_none() =>
        {
            Cell::numeric_text(formatting::MISSING_PLACEHOLDER)
        }
        outcome => number::format_score(outcome, point.metric.value_kind, table.digits),
    };
    let mut is_bold = vec![false; points.len()];
    let adjustment_note = match table.bold {
        Some(false) => None,
        _ => mark_best_points(
            &mut is_bold,
            &points,
            &layout.list_comparison_axes(&scores),
            table.digits,
        ),
    };
    let is_any_bold = is_bold.contains(&true);

    let mut grid = layout.build_row_headers(&rows, &scores);
    let column_indices = layout.add_column_headers(&mut grid, table, &columns, &scores);
    let body_len = rows.values().filter(|row| !row.is_mean).count();
    let row_indices: HashMap<Key, usize> = rows.into_keys().zip(0..).collect();
    for row in &mut grid.rows {
        row.reserve_exact(grid.header.len() - row.len());
        row.resize(
            grid.header.len(),
            Cell::numeric_text(formatting::MISSING_PLACEHOLDER),
        );
    }
    for (point, bold) in points.iter().zip(is_bold) {
        let row = &mut grid.rows[row_indices[&compute_key(point, &layout.rows)]];
        let indices = &column_indices[&compute_key(point, &layout.columns)];
        row[indices.score] = Cell {
            bold,
            ..format_cell(point)
        };
        if let Some((index, cell)) = indices.published.zip(published::build_cell(table, point)) {
            row[index] = cell;
        }
        for &(index, key) in &indices.chosen {
            if let Some(text) = get_chosen_value(point, key) {
                row[index] = match text.parse() {
                    Ok(value) => Cell::number(value, text.into()),
                    Err(_) => Cell::text(text),
                };
            }
        }
    }
    if layout.rows.first() == Some(&Axis::Dataset) {
        grid.footer = grid.rows.split_off(body_len);
    }
    grid.notes = layout.build_notes(table, &scores, is_any_bold);
    grid.notes.extend(adjustment_note);
    published::summarise_verdicts(&mut grid, table, &points);
    let is_unchosen = |key: &&String| points.iter().all(|it| get_chosen_value(it, key).is_none());
    let unchosen_keys = table.chosen.iter().filter(is_unchosen);
    grid.notes.extend(unchosen_keys.map(|key| {
        format!("The column of {key} is omitted: no cell has a single value that `best` selected.")
    }));
    grid.notes.extend(
        summary
            .find_unmatched_value(&query)
            .map(|missing| format!("No result has {missing}.")),
    );
    Ok(grid)
}

/// Returns the key of `point` on `axes`. Means over data sets sort after the data sets.
fn compute_key(point: &Point, axes: &[Axis]) -> Key {
    let get_index = |axis| match (axis, point.get_index(axis)) {
        (&Axis::Dataset, None) => Some(u32::MAX),
        (_, index) => index,
    };
    axes.iter().map(get_index).collect()
}

fn group_lines<'a>(
    axes: &[Axis],
    scores: &Selection<'a>,
    means: &Selection<'a>,
) -> BTreeMap<Key, Line<'a>> {
    let mean_parts = match axes.contains(&Axis::Dataset) {
        true => means.split(axes),
        false => Vec::new(),
    };
    let parts = scores.split(axes).into_iter().map(|part| (part, false));
    let parts = parts.chain(mean_parts.into_iter().map(|part| (part, true)));
    let to_entry = |(points, is_mean): (Selection<'a>, bool)| {
        Some((compute_key(points.first()?, axes), Line { points, is_mean }))
    };
    parts.filter_map(to_entry).collect()
}

/// Returns the value of the parameter `key` that `best` selected for `point`, unless `point` is a
/// mean over settings that differ in it.
fn get_chosen_value<'a>(point: &Point<'a>, key: &String) -> Option<&'a str> {
    let mut values = point.settings.iter().map(|&setting| {
        let is_chosen = setting.is_best() && setting.best_over.contains(key);
        setting.parameter(key).filter(|_| is_chosen)
    });
    let first = values.next()?;
    first.filter(|_| values.all(|value| value == first))
}

/// Within each group of points that agree on `group_axes`, marks those with the best adjusted
/// score at the displayed precision. Returns a note if the displayed scores would suggest others.
fn mark_best_points(
    is_bold: &mut [bool],
    points: &[&Point],
    group_axes: &[Axis],
    digits: Option<usize>,
) -> Option<String> {
    let mut groups: BTreeMap<Key, Vec<usize>> = BTreeMap::new();
    for (index, point) in points
        .iter()
        .enumerate()
        .filter(|(_, it)| it.outcome().is_ok())
    {
        groups.entry(point.key(group_axes)).or_default().push(index);
    }
    let mut demoted_points = Vec::new();
    for group in groups.into_values() {
        let first = points[group[0]];
        // `noise` is shown to explain other scores, and a mean over metrics has no name.
        let is_ranked = first.value(&Axis::Metric).is_some_and(|name| name != NOISE);
        let Some(sign) = first.metric.direction.to_sign().filter(|_| is_ranked) else {
            continue;
        };
        // Each score as it would be displayed, oriented so that higher is better.
        let compute_merits = |get_value: fn(&Estimate) -> f64| {
            let compute_merit = |&index: &usize| {
                let outcome = points[index].outcome().map(|it| Estimate {
                    mean: get_value(&it),
                    ..it
                });
                let cell = number::format_score(outcome, first.metric.value_kind, digits);
                sign * cell.text.parse().unwrap_or(f64::NAN)
            };
            Vec::from_iter(group.iter().map(compute_merit))
        };
        let find_best = |merits: &[f64]| {
            let max_merit = merits.iter().copied().fold(f64::MIN, f64::max);
            Vec::from_iter((0..merits.len()).filter(|&member| merits[member] == max_merit))
        };
        let best_members = find_best(&compute_merits(|estimate| estimate.adjusted_mean));
        for &member in &best_members {
            is_bold[group[member]] = best_members.len() < group.len();
        }
        let displayed_merits = compute_merits(|estimate| estimate.mean);
        if best_members != find_best(&displayed_merits) {
            let best_merits = best_members.iter().map(|&member| displayed_merits[member]);
            let threshold = best_merits.fold(f64::MAX, f64::min);
            let members = group.iter().zip(displayed_merits);
            let contenders = members.filter(|(_, merit)| *merit >= threshold);
            demoted_points.extend(contenders.map(|(index, _)| points[*index]));
        }
    }
    describe_adjustments(demoted_points)
}

impl Layout {
    /// Takes the table's axes, and assigns every other varying axis to the rows or columns.
    fn new(table: &Table, scores: &Selection) -> Self {
        let (mut rows, mut columns) = (table.rows.to_vec(), table.columns.to_vec());
        let mut remaining_axes = scores.list_remaining_axes(&[&rows[..], &columns[..]].concat());
        if columns.is_empty() {
            let column_candidates = [Axis::Metric, Axis::Dataset, Axis::Group];
            columns.extend(
                column_candidates
                    .into_iter()
                    .find(|axis| remaining_axes.contains(axis)),
            );
            remaining_axes.retain(|axis| !columns.contains(axis));
        }
        // The method axis is innermost, so that compared rows are adjacent.
        remaining_axes.sort_by_key(|axis| *axis == Axis::Method);
        rows.splice(..0, remaining_axes);
        if rows.is_empty() {
            let is_free = |axis: &Axis| !columns.contains(axis) && !table.mean_over.contains(axis);
            rows.extend([Axis::Method, Axis::Dataset].into_iter().find(is_free));
        }
        Self { rows, columns }
    }

    fn has_axis(&self, axis: &Axis) -> bool {
        self.rows.contains(axis) || self.columns.contains(axis)
    }

    /// Returns the axes on which two cells must agree to be compared for bold.
    fn list_comparison_axes(&self, scores: &Selection) -> Vec<Axis> {
        let is_choice =
            |axis: &Axis| matches!(axis, Axis::Method | Axis::LabelUse | Axis::Parameter(_));
        let compares_methods = scores.varies_along(&Axis::Method);
        let list_fixed_axes = |side: &Vec<Axis>| {
            let competes = !compares_methods || side.contains(&Axis::Method);
            let axes = side.iter().filter(|axis| !(competes && is_choice(axis)));
            axes.cloned().collect::<Vec<_>>()
        };
        [list_fixed_axes(&self.rows), list_fixed_axes(&self.columns)].concat()
    }

    /// Returns whether `label_use` needs a column: no axis shows it, and a note would not suffice.
    fn needs_label_use_column(&self, scores: &Selection) -> bool {
        let has_place = self.has_axis(&Axis::LabelUse) || self.columns.contains(&Axis::Method);
        !has_place && (self.rows.contains(&Axis::Method) || scores.label_uses().len() > 1)
    }

    /// Builds a grid that has only the row headers.
    fn build_row_headers(&self, rows: &BTreeMap<Key, Line>, scores: &Selection) -> Grid {
        let needs_label_use_column = self.needs_label_use_column(scores);
        let axes = self
            .rows
            .iter()
            .chain(needs_label_use_column.then_some(&Axis::LabelUse));
        let mut grid = Grid::with_header(axes.map(Axis::heading));
        grid.label_column_count = grid.header.len();
        for row in rows.values() {
            let name = |axis: &Axis| match row
                .points
                .first()
                .and_then(|point| point.get_tick_label(axis))
            {
                Some(tick) => Cell::text(tick),
                None if *axis == Axis::Dataset => Cell::text("Mean"),
                None => Cell::text(formatting::MISSING_PLACEHOLDER),
            };
            let uses =
                needs_label_use_column.then(|| Cell::text(row.points.label_uses().join(", ")));
            grid.rows
                .push(self.rows.iter().map(name).chain(uses).collect());
        }
        grid
    }

    /// Adds the header of each of `columns` to `grid`, and of its published and chosen values.
    fn add_column_headers<'t>(
        &self,
        grid: &mut Grid,
        table: &'t Table,
        columns: &BTreeMap<Key, Line>,
        scores: &Selection,
    ) -> HashMap<Key, ColumnIndices<'t>> {
        let mut add_header = |heading: &[String], level: Option<&str>| {
            grid.header.push(
                heading
                    .iter()
                    .cloned()
                    .chain(level.map(String::from))
                    .collect(),
            );
            grid.header.len() - 1
        };
        // Adjacent columns that differ only on the other axes are scores of the same setting.
        let is_setting_axis =
            |axis: &Axis| !matches!(axis, Axis::Metric | Axis::Depth | Axis::Group);
        let setting_levels = Vec::from_iter(
            (0..self.columns.len()).filter(|&level| is_setting_axis(&self.columns[level])),
        );
        let columns = Vec::from_iter(columns);
        let mut column_indices = HashMap::new();
        for group in
            columns.chunk_by(|a, b| setting_levels.iter().all(|&level| a.0[level] == b.0[level]))
        {
            let first = group[0].1;
            let is_chosen = |key: &&String| {
                !first.is_mean
                    && first
                        .points
                        .points()
                        .any(|point| get_chosen_value(point, key).is_some())
            };
            let chosen_keys = Vec::from_iter(table.chosen.iter().filter(is_chosen));
            let has_metric_heading =
                self.columns.is_empty() || setting_levels.len() < self.columns.len();
            let mut group_indices = Vec::new();
            for &(key, column) in group {
                let heading = self.build_heading(column, scores);
                let has_published = column
                    .points
                    .points()
                    .any(|point| published::build_cell(table, point).is_some());
                let level = match has_published {
                    true => Some("ours"),
                    false => (!chosen_keys.is_empty() && !has_metric_heading).then_some("score"),
                };
                let score = add_header(&heading, level);
                let published = has_published.then(|| add_header(&heading, Some("published")));
                group_indices.push((key.clone(), score, published));
            }
            let heading = self.build_heading(first, scores);
            let heading =
                Vec::from_iter(setting_levels.iter().map(|&level| heading[level].clone()));
            let chosen = Vec::from_iter(
                chosen_keys
                    .into_iter()
                    .map(|key| (add_header(&heading, Some(key)), key)),
            );
            for (key, score, published) in group_indices {
                column_indices.insert(
                    key,
                    ColumnIndices {
                        score,
                        published,
                        chosen: chosen.clone(),
                    },
                );
            }
        }
        column_indices
    }

    fn build_heading(&self, column: &Line, scores: &Selection) -> Vec<String> {
        if self.columns.is_empty() {
            let metric = Some(scores.label(&[Axis::Metric])).filter(|name| !name.is_empty());
            return vec![metric.unwrap_or_else(|| "Mean".into())];
        }
        let format_level = |axis: &Axis| {
            let axes = std::slice::from_ref(axis);
            let label = match axis {
                Axis::Dataset if column.is_mean => "Mean".into(),
                Axis::Method if !self.has_axis(&Axis::LabelUse) => {
                    column.points.format_legend(axes)
                }
                _ => column.points.label(axes),
            };
            if label.is_empty() {
                formatting::MISSING_PLACEHOLDER.into()
            } else {
                label
            }
        };
        self.columns.iter().map(format_level).collect()
    }

    /// Returns the notes for whatever the headers do not show.
    fn build_notes(&self, table: &Table, scores: &Selection, is_any_bold: bool) -> Vec<String> {
        let mut sentences = Vec::new();
        for axis in [Axis::Metric, Axis::Dataset, Axis::Method, Axis::Group] {
            let is_shown =
                self.has_axis(&axis) || (axis == Axis::Metric && self.columns.is_empty());
            let value = scores.first().and_then(|point| point.get_tick_label(&axis));
            let value =
                value.filter(|&value| !is_shown && (axis != Axis::Group || value != WHOLE_SET));
            sentences.extend(value.map(|value| format!("{}: {value}.", axis.heading())));
        }
        let uses = scores.label_uses();
        if self.columns.contains(&Axis::Method)
            && !self.has_axis(&Axis::LabelUse)
            && uses != ["none"]
        {
            sentences.push("A method's label use, if any, is in brackets.".into());
        } else if !self.has_axis(&Axis::LabelUse) && !self.needs_label_use_column(scores) {
            sentences.push(format!("Label use: {}.", uses.join(", ")));
        }
        if !table.mean_over.is_empty() {
            let axes: Vec<String> = table.mean_over.iter().map(Axis::format_plural).collect();
            sentences.push(format!("Means over {}.", axes.join(" and ")));
        }
        sentences.extend(scores.describe_noise());
        let has_deviation = |point: &Point| point.outcome().is_ok_and(|e| e.deviation > Some(0.0));
        if scores.points().any(has_deviation) {
            let seeds = scores.settings().map(|setting| setting.seeds.len()).max();
            sentences.push(format!(
                "± is the standard deviation over {} seeds, unless they all agree.",
                seeds.unwrap_or(0)
            ));
        }
        match (is_any_bold, uses.len()) {
            (false, _) => {}
            (true, 1) => sentences.push(format!("{BOLD_NOTE}.")),
            (true, _) => sentences.push(format!("{BOLD_NOTE}, whatever its label use.")),
        }
        let sentences = Some(sentences.join(" ")).filter(|sentences| !sentences.is_empty());
        let mark = scores
            .has_reconstruction()
            .then(|| RECONSTRUCTION_NOTE.into());
        [sentences, formatting::describe_label_uses(&uses), mark]
            .into_iter()
            .flatten()
            .collect()
    }
}
