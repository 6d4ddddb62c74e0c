//! The drawing, data and notes of a figure under construction.

use super::chart::{Estimate, LegendSymbol, PageLayout, SeriesStyle};
use super::labels;
use crate::report::formatting;
use crate::report::grid::{Cell, Grid};
use crate::report::scores::{Point, RECONSTRUCTION_NOTE, Selection};
use crate::spec::views::{Axis, Figure};

/// The maximum number of panels in a figure.
pub const MAX_PANELS: usize = 48;

/// A figure's drawing and data. A figure with an empty body is not written.
#[derive(Debug, Default)]
pub struct FigureData {
    pub page: PageLayout,
    pub table: Grid,
    /// Sentences that describe what is not drawn.
    pub omissions: Vec<String>,
}

impl FigureData {
    /// Adds `sentence` to the footnotes, unless it is a duplicate.
    pub fn add_footnote(&mut self, sentence: impl Into<String>) {
        push_unique(&mut self.page.footnotes, sentence.into());
    }

    /// Reports something that is not drawn, both as a footnote and as a note of the run.
    pub fn add_omission(&mut self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        self.add_footnote(&sentence);
        push_unique(&mut self.omissions, sentence);
    }

    pub fn add_legend_entry(&mut self, symbol: LegendSymbol, text: impl Into<String>) {
        push_unique(&mut self.page.legend, (symbol, text.into()));
    }

    /// Truncates `items` to `max_count`, and reports the omission.
    pub fn truncate_items<T>(&mut self, items: &mut Vec<T>, max_count: usize, plural_noun: &str) {
        if items.len() > max_count {
            let count = items.len();
            self.add_omission(format!(
                "Only the first {max_count} of {count} {plural_noun} are drawn."
            ));
            items.truncate(max_count);
        }
    }

    /// Reports an omission if `log` is set and one of `values` is not positive.
    pub fn check_log_domain(&mut self, log: bool, values: impl IntoIterator<Item = f64>) {
        if log && values.into_iter().any(|value| value <= 0.0) {
            self.add_omission("Values of 0 or less are left off the logarithmic scale.");
        }
    }

    /// Adds the legend entry of `figure.published`, and returns that value.
    pub fn add_published_entry(&mut self, figure: &Figure) -> Option<f64> {
        let value = figure.published?;
        self.add_legend_entry(
            LegendSymbol::Line(SeriesStyle::PUBLISHED),
            format!("published, {value}"),
        );
        self.check_log_domain(figure.log_y, [value]);
        Some(value)
    }

    /// Adds footnotes for the constant axes outside `labelled_axes`, label use and reconstructions.
    pub fn describe_selection(&mut self, selection: &Selection<'_>, labelled_axes: &[Axis]) {
        for axis in [Axis::Dataset, Axis::Method, Axis::Group] {
            let axes = std::slice::from_ref(&axis);
            let is_all_classes = axis == Axis::Group && selection.label(axes) == "all";
            let is_set = selection
                .first()
                .is_some_and(|p| p.get_index(&axis).is_some());
            if is_set
                && !is_all_classes
                && !labelled_axes.contains(&axis)
                && !selection.varies_along(&axis)
            {
                self.add_footnote(format!(
                    "{}: {}.",
                    axis.heading(),
                    selection.format_legend(axes)
                ));
            }
        }
        self.add_footnote(labels::describe_label_use(&selection.label_uses()));
        if selection.has_reconstruction() {
            self.add_footnote(RECONSTRUCTION_NOTE);
        }
    }

    /// Extends [`Self::describe_selection`] with averaged axes and missing scores.
    pub fn describe_scores(
        &mut self,
        selection: &Selection<'_>,
        labelled_axes: &[Axis],
        figure: &Figure,
    ) {
        if !figure.mean_over.is_empty() {
            let axes = figure.mean_over.iter().map(labels::format_plural);
            self.add_footnote(format!("Mean over {}.", formatting::format_list(axes)));
        }
        self.describe_selection(selection, labelled_axes);
        if let Some(sentence) = selection.describe_noise() {
            self.add_footnote(sentence);
        }
        let missing = selection.filter(|point| point.outcome().is_err());
        let cell_axes = [Axis::Dataset, Axis::Method];
        let cells_without_score = missing.split(&cell_axes);
        let sentence = match cells_without_score.len() {
            0 => return,
            1..=3 => {
                let names = cells_without_score
                    .iter()
                    .map(|cell| cell.label(&cell_axes));
                format!("Scores are missing for {}.", formatting::format_list(names))
            }
            _ => format!("{} scores are missing.", missing.points().len()),
        };
        let is_failure = |point: &Point| point.outcome().is_err_and(|gap| gap.status.is_failure());
        match missing.points().any(is_failure) {
            true => self.add_omission(sentence),
            false => self.add_footnote(sentence),
        }
    }

    /// Adds a footnote on error bars and bands, if `selection` has any.
    pub fn describe_deviations(&mut self, selection: &Selection<'_>) {
        if selection
            .points()
            .any(|p| to_estimate(Some(p)).deviation > 0.0)
        {
            self.add_footnote("Mean ± standard deviation over seeds.");
        }
    }

    /// Sets `table` to one row per point: its values on `axes`, its label use and its score.
    pub fn tabulate_scores(&mut self, selection: &Selection<'_>, axes: &[Axis]) {
        let mut columns = vec![Axis::Dataset, Axis::Method];
        for axis in axes.iter().chain([&Axis::Metric]) {
            push_unique(&mut columns, axis.clone());
        }
        let is_set = |axis: &Axis| {
            selection
                .points()
                .any(|point| point.get_index(axis).is_some())
        };
        columns.retain(|axis| *axis != Axis::LabelUse && is_set(axis));
        let names = columns.iter().map(Axis::name);
        self.table = Grid::with_header(names.chain(["label_use", "value"]));
        for part in selection.split(&columns) {
            let label_uses = part.label_uses().join(", ");
            for point in part.points() {
                let values = columns
                    .iter()
                    .map(|axis| point.get_tick_label(axis).unwrap_or(""));
                let cells = values.chain([label_uses.as_str()]).map(Cell::text);
                self.table
                    .rows
                    .push(cells.chain([to_score_cell(point)]).collect());
            }
        }
    }
}

fn push_unique<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn to_score_cell(point: &Point<'_>) -> Cell {
    match point.outcome() {
        Ok(score) => Cell {
            deviation: score
                .deviation
                .map(|deviation| Box::new((to_number_cell(deviation).text.into(), deviation))),
            ..to_number_cell(score.mean)
        },
        Err(gap) => Cell::numeric_text(formatting::format_status(gap.status)),
    }
}

/// Creates a cell that displays four significant digits and is exact in CSV.
pub fn to_number_cell(value: f64) -> Cell {
    Cell::number(
        value,
        crate::text::round_to_significant_digits(value, 4).to_string(),
    )
}

/// Converts the score of `point` to the charts' representation.
pub fn to_estimate(point: Option<&Point<'_>>) -> Estimate {
    match point.map(|point| point.outcome()) {
        Some(Ok(score)) => Estimate {
            mean: score.mean,
            deviation: score.deviation.unwrap_or(0.0),
        },
        _ => Estimate::MISSING,
    }
}
