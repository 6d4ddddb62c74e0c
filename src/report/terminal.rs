//! Formats a rendered result for the terminal.

use super::claims::{ClaimResult, Verdict, VerdictCounts, count_by_verdict};
use super::grid::to_single_line;
use super::tables::RenderedTable;
use crate::results::Manifest;
use crate::spec::views::TableKind;

const MAX_ROWS: usize = 60;

/// Formats the experiment's title, its first table of scores, and the verdicts.
pub fn format_summary(
    manifest: &Manifest,
    tables: &[RenderedTable],
    claims: &[ClaimResult],
) -> String {
    let mut parts = vec![format!("# {}\n", to_single_line(&manifest.title))];
    if let Some(main_table) = tables
        .iter()
        .min_by_key(|table| table.kind != TableKind::Scores)
    {
        let file = format!("{}.csv", main_table.stem);
        parts.push(main_table.grid.truncate_rows(MAX_ROWS, &file).to_text());
    }
    let compared = tables
        .iter()
        .map(|table| &table.grid)
        .filter(|grid| !grid.verdict_counts.is_empty());
    let lines: String = compared
        .map(|grid| {
            format!(
                "  {}: {}\n",
                to_single_line(&grid.title),
                format_counts(&grid.verdict_counts)
            )
        })
        .collect();
    if !lines.is_empty() {
        parts.push(format!("Published table values:\n{lines}"));
    }
    if !claims.is_empty() {
        let counts = format_counts(&count_by_verdict(claims));
        let lines: String = claims.iter().map(format_claim).collect();
        parts.push(format!("Claims: {counts}\n{lines}"));
    }
    parts.join("\n")
}

fn format_counts(counts: &VerdictCounts) -> String {
    let parts = counts
        .iter()
        .map(|(verdict, count)| format!("{count} {}", verdict.name()));
    Vec::from_iter(parts).join(", ")
}

fn format_claim(claim: &ClaimResult) -> String {
    let non_empty = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    let details = [
        non_empty(&claim.source),
        claim.published.map(|value| format!("published {value}")),
        claim.target.map(|value| format!("target {value}")),
        non_empty(&claim.measured).map(|value| format!("measured {value}")),
    ];
    let details: Vec<String> = details.into_iter().flatten().collect();
    let mut line = format!(
        "  {:16}{}",
        claim.verdict.name(),
        to_single_line(&claim.claim)
    );
    if !details.is_empty() {
        line += &format!(" ({})", to_single_line(&details.join("; ")));
    }
    // The cause may be a mistake in the spec, so it is shown here as well as in the report.
    if claim.verdict == Verdict::NotTestable && claim.measured.is_empty() {
        line += &format!("\n{:18}{}", "", to_single_line(&claim.note));
    }
    line + "\n"
}
