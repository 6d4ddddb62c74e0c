//! Claims about a few rows of a data set.

use anyhow::Context;

use super::{TestResult, format_number};
use crate::report::picked::Picked;
use crate::results::Results;
use crate::spec::views::Claim;

/// Tests `closest`.
pub fn test_closest(claim: &Claim, results: &Results) -> anyhow::Result<TestResult> {
    let (picked, [first, second]) = read_pair(claim, results)?;
    let pair_distance = picked.distance(first, second);
    let pairs = claim
        .pick
        .iter()
        .flat_map(|&a| claim.pick.iter().map(move |&b| (a, b)));
    let others = pairs.filter(|&(a, b)| a < b && (a, b) != (first.min(second), first.max(second)));
    let others = others.map(|(a, b)| (picked.distance(a, b), a, b));
    let nearest = others.min_by(|a, b| a.0.total_cmp(&b.0));
    let (closest_distance, a, b) = nearest.context("`pick` has no third row")?;
    Ok(TestResult {
        holds: Some(pair_distance < closest_distance),
        shortfall: pair_distance - closest_distance,
        measured: format!(
            "{} (rows {first} and {second}) against {} (rows {a} and {b})",
            format_number(pair_distance),
            format_number(closest_distance)
        ),
        notes: vec![format!(
            "Of the other pairs, rows {a} and {b} are the closest."
        )],
    })
}

/// Tests `same-class`.
pub fn test_same_class(claim: &Claim, results: &Results) -> anyhow::Result<TestResult> {
    let (picked, pair) = read_pair(claim, results)?;
    let get_class = |row| {
        picked
            .class(row)
            .with_context(|| format!("row {row} has no class"))
    };
    let (first, second) = (get_class(pair[0])?, get_class(pair[1])?);
    Ok(TestResult {
        holds: Some(first == second),
        shortfall: 0.0,
        measured: format!("{first} and {second}"),
        notes: vec![format!("The classes of rows {} and {}.", pair[0], pair[1])],
    })
}

fn read_pair<'a>(claim: &Claim, results: &'a Results) -> anyhow::Result<(Picked<'a>, [usize; 2])> {
    let pair = claim.pair.context("the claim lacks `pair`")?;
    let rows = [&claim.pick[..], &pair].concat();
    Ok((Picked::read(results, &claim.filter, &rows)?, pair))
}
