//! Summarizes each cluster by the columns that distinguish it most.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::data::typing::ColumnType;
use crate::data::value::{format_date, format_duration};
use crate::data::{Levels, Table, Values, format_excerpt};
use crate::text;

const MAX_CLUSTERS: usize = 20;
const MAX_SUMMARIES_PER_CLUSTER: usize = 4;

/// Returns a line for each of the largest clusters. `labels` must be numbered by decreasing size.
pub fn describe_clusters(
    table: &Table,
    column_types: &[(String, ColumnType)],
    labels: &[Option<u32>],
) -> Vec<String> {
    let cluster_count = labels
        .iter()
        .flatten()
        .max()
        .map_or(0, |&last| last as usize + 1);
    let mut members = vec![Vec::new(); cluster_count.min(MAX_CLUSTERS)];
    for (row, label) in labels.iter().enumerate() {
        if let Some(rows) = label.and_then(|label| members.get_mut(label as usize)) {
            rows.push(row);
        }
    }
    let column_types: HashMap<&str, ColumnType> = column_types
        .iter()
        .map(|(name, column_type)| (name.as_str(), *column_type))
        .collect();
    let summaries_by_column: Vec<Vec<Option<ColumnSummary>>> = table
        .columns()
        .par_iter()
        .map(|column| match &column.values {
            Values::Numeric(numbers) => summarize_numbers(
                numbers,
                &members,
                column_types.get(column.name.as_str()).copied(),
            ),
            Values::Categorical(levels) | Values::Ordinal(levels) => {
                summarize_levels(levels, &members)
            }
        })
        .collect();

    let format_line = |(cluster, rows): (usize, &Vec<usize>)| {
        let summaries = table.columns().iter().zip(&summaries_by_column);
        let mut summaries: Vec<(&str, &ColumnSummary)> = summaries
            .filter_map(|(column, summaries)| {
                Some((column.name.as_str(), summaries[cluster].as_ref()?))
            })
            .collect();
        summaries.sort_by(|a, b| b.1.effect_size.total_cmp(&a.1.effect_size));
        let summaries: Vec<String> = summaries
            .iter()
            .take(MAX_SUMMARIES_PER_CLUSTER)
            .map(|(name, summary)| format!("{} {}", format_excerpt(name), summary.description))
            .collect();
        format!(
            "cluster {cluster}, {}: {}",
            text::format_count(rows.len(), "row"),
            summaries.join("; ")
        )
    };
    let mut lines: Vec<String> = members.iter().enumerate().map(format_line).collect();
    if cluster_count > members.len() {
        lines.push(format!(
            "and {}",
            text::format_count(cluster_count - members.len(), "smaller cluster")
        ));
    }
    lines
}

/// The statistics of one column within one cluster.
struct ColumnSummary {
    /// The difference between the cluster's mean and the overall mean, in standard deviations.
    effect_size: f64,
    description: String,
}

fn compute_median(numbers: &mut [f64]) -> Option<f64> {
    let (count, middle) = (numbers.len(), numbers.len().checked_sub(1)? / 2);
    let (_, &mut lower, above) = numbers.select_nth_unstable_by(middle, f64::total_cmp);
    match count % 2 {
        0 => Some(lower.midpoint(above.iter().copied().reduce(f64::min)?)),
        _ => Some(lower),
    }
}

fn compute_mean(numbers: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = numbers.len() as f64;
    numbers.map(|number| number / count).sum()
}

fn summarize_numbers(
    numbers: &[f64],
    members: &[Vec<usize>],
    column_type: Option<ColumnType>,
) -> Vec<Option<ColumnSummary>> {
    let format_number = |number: f64| match number.abs() {
        _ if column_type == Some(ColumnType::Date) => format_date(number),
        _ if column_type == Some(ColumnType::Duration) => format_duration(number),
        magnitude if magnitude != 0.0 && !(1e-6..1e15).contains(&magnitude) => {
            format!("{number:.3e}")
        }
        magnitude if magnitude >= 1e3 => number.round().to_string(),
        _ => text::round_to_significant_digits(number, 4).to_string(),
    };
    let mut all_values: Vec<f64> = numbers
        .iter()
        .copied()
        .filter(|number| !number.is_nan())
        .collect();
    let overall_mean = compute_mean(all_values.iter().copied());
    let standard_deviation = compute_mean(
        all_values
            .iter()
            .map(|number| (number - overall_mean).powi(2)),
    )
    .sqrt();
    let overall = compute_median(&mut all_values)
        .map(format_number)
        .unwrap_or_default();
    let summarize_cluster = |rows: &Vec<usize>| {
        let mut cluster_values: Vec<f64> = rows
            .iter()
            .map(|&row| numbers[row])
            .filter(|number| !number.is_nan())
            .collect();
        let cluster_mean = compute_mean(cluster_values.iter().copied());
        let effect_size = ((cluster_mean - overall_mean).abs() / standard_deviation).max(0.0);
        let cluster_median = format_number(compute_median(&mut cluster_values)?);
        let description = match rows.len() == numbers.len() {
            true => format!("median {cluster_median}"),
            // Equal medians are uninformative, and usual in a binary column.
            false if cluster_median == overall => {
                format!(
                    "mean {} (overall mean {})",
                    format_number(cluster_mean),
                    format_number(overall_mean)
                )
            }
            false => format!("median {cluster_median} (overall {overall})"),
        };
        Some(ColumnSummary {
            effect_size,
            description,
        })
    };
    members.iter().map(summarize_cluster).collect()
}

fn summarize_levels(levels: &Levels, members: &[Vec<usize>]) -> Vec<Option<ColumnSummary>> {
    let compute_frequencies = |codes: &mut dyn Iterator<Item = u32>| {
        let mut counts = vec![0.0; levels.names.len()];
        codes
            .filter(|&code| code != Levels::MISSING)
            .for_each(|code| counts[code as usize] += 1.0);
        let total: f64 = counts.iter().sum();
        (total > 0.0).then(|| {
            counts
                .iter()
                .map(|count| count / total)
                .collect::<Vec<f64>>()
        })
    };
    let overall = compute_frequencies(&mut levels.codes.iter().copied());
    let summarize_cluster = |rows: &Vec<usize>| {
        let cluster_values = compute_frequencies(&mut rows.iter().map(|&row| levels.codes[row]))?;
        let (mode, frequency) = cluster_values
            .iter()
            .enumerate()
            .rev()
            .max_by(|a, b| a.1.total_cmp(b.1))?;
        let overall_frequency = overall.as_ref()?[mode];
        let name = format_excerpt(&levels.names[mode]);
        let description = match rows.len() == levels.codes.len() {
            true => format!("{name} {:.0}%", 100.0 * frequency),
            false => format!(
                "{name} {:.0}% (overall {:.0}%)",
                100.0 * frequency,
                100.0 * overall_frequency
            ),
        };
        let effect_size = ((frequency - overall_frequency)
            / (overall_frequency * (1.0 - overall_frequency)).sqrt())
        .max(0.0);
        Some(ColumnSummary {
            effect_size,
            description,
        })
    };
    members.iter().map(summarize_cluster).collect()
}
