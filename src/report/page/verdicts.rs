//! Verdict counts, separately for publications' claims, their tables and a spec's own targets.

use serde::Serialize;

use crate::report::claims::{ClaimResult, Verdict, VerdictCounts, count_by_verdict};

/// The verdict counts of one origin, or of one table.
#[derive(Serialize)]
pub struct VerdictGroup {
    pub label: String,
    pub counts: VerdictCounts,
}

/// Counts the verdicts of `claims` by origin, and sums the counts of `tables`. Empty groups are
/// omitted.
pub fn count_verdicts<'a>(
    claims: impl IntoIterator<Item = &'a ClaimResult>,
    tables: impl Iterator<Item = &'a VerdictCounts> + Clone,
) -> Vec<VerdictGroup> {
    let (targets, published): (Vec<_>, Vec<_>) =
        claims.into_iter().cloned().partition(is_own_target);
    let sum_counts = |verdict| {
        let matching = tables
            .clone()
            .flatten()
            .filter(|(other, _)| *other == verdict);
        Some((
            verdict,
            matching
                .map(|&(_, count)| count)
                .reduce(usize::saturating_add)?,
        ))
    };
    let groups = [
        ("Published claims", count_by_verdict(&published)),
        (
            "Published table values",
            Verdict::ALL.into_iter().filter_map(sum_counts).collect(),
        ),
        ("Own targets", count_by_verdict(&targets)),
    ];
    let groups = groups.into_iter().filter(|(_, counts)| !counts.is_empty());
    groups
        .map(|(label, counts)| VerdictGroup {
            label: label.into(),
            counts,
        })
        .collect()
}

/// Whether `claim` has neither `published` nor `source`. A claim with a `source` is the
/// publication's, even if the spec supplies its threshold.
fn is_own_target(claim: &ClaimResult) -> bool {
    claim.published.is_none() && claim.source.is_empty()
}
