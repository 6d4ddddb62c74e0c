//! Orders the levels of an ordinal column or of the label.

use foldhash::HashMap;

use super::categories::normalize_name;
use super::source::ColumnContext;
use crate::data::message::{format_excerpt, format_names};
use crate::data::value::number;
use crate::data::{DataError, Decimal, Levels};

/// Common scales, from lowest to highest, that need no `levels` in the request.
const SCALES: [&[&str]; 7] = [
    &[
        "none",
        "very low",
        "low",
        "med",
        "medium",
        "moderate",
        "normal",
        "high",
        "very high",
    ],
    &["none", "mild", "moderate", "severe"],
    &["small", "med", "medium", "large", "big"],
    &["xs", "s", "m", "l", "xl", "xxl"],
    &["poor", "fair", "good", "very good", "excellent"],
    &["never", "rarely", "sometimes", "often", "always"],
    &[
        "strongly disagree",
        "disagree",
        "neutral",
        "agree",
        "strongly agree",
    ],
];

/// Sorts `levels` by their `ranks`, and merges levels of equal rank.
fn sort_by_rank(levels: &Levels, ranks: &[f64]) -> Levels {
    let mut order: Vec<usize> = (0..ranks.len()).collect();
    order.sort_by(|&a, &b| ranks[a].total_cmp(&ranks[b]));
    let mut new_codes = vec![0; ranks.len()];
    let mut names = Vec::new();
    for ties in order.chunk_by(|&a, &b| ranks[a] == ranks[b]) {
        for &old_code in ties {
            new_codes[old_code] = names.len() as u32;
        }
        names.push(levels.names[ties[0]].clone());
    }
    let recode = |&code: &u32| *new_codes.get(code as usize).unwrap_or(&Levels::MISSING);
    Levels {
        codes: levels.codes.iter().map(recode).collect(),
        names,
    }
}

/// Returns the rank of each of `names` in `scale`, or the index of a name that is not in it.
fn find_ranks<S: AsRef<str>>(scale: &[S], names: &[String]) -> Result<Vec<f64>, usize> {
    let entries = scale.iter().map(AsRef::as_ref).zip(0_u32..);
    let exact_ranks: HashMap<&str, u32> = entries.clone().collect();
    let normalized_ranks: HashMap<String, u32> = entries
        .map(|(name, rank)| (normalize_name(name), rank))
        .collect();
    let find_rank = |(index, name): (usize, &String)| {
        exact_ranks
            .get(name.as_str())
            .or_else(|| normalized_ranks.get(&normalize_name(name)))
            .map(|&rank| f64::from(rank))
            .ok_or(index)
    };
    names.iter().enumerate().map(find_rank).collect()
}

/// Parses `names` as numbers that all have the same unit.
fn parse_names(names: &[String], decimal: Decimal) -> Option<Vec<f64>> {
    let quantities: Vec<_> = names
        .iter()
        .map(|name| number::parse_quantity(name, decimal))
        .collect::<Option<_>>()?;
    let has_one_unit = quantities.array_windows().all(|[a, b]| a.unit == b.unit);
    has_one_unit.then(|| quantities.iter().map(|quantity| quantity.value).collect())
}

/// Sorts `levels` as in `order`, or if that is empty as numbers or by one of the `SCALES`.
pub fn order_levels(
    context: &ColumnContext,
    levels: &Levels,
    order: &[String],
) -> Result<Levels, DataError> {
    let ranks = if order.is_empty() {
        let match_scale = |scale: &&[&str]| find_ranks(scale, &levels.names).ok();
        let ranks = parse_names(&levels.names, context.decimal())
            .or_else(|| SCALES.iter().find_map(match_scale));
        ranks.ok_or_else(|| {
            let (name, values) = (format_excerpt(context.name), format_names(&levels.names));
            let message = format!(
                "the order of `{name}` is not known; list its values ({values}) from lowest to highest with `--levels {name}=LOW,…,HIGH` (in a spec, `levels.{name} = […]`)"
            );
            DataError::with_key("ordinal", message)
        })?
    } else {
        find_ranks(order, &levels.names).map_err(|index| {
            let row = levels.codes.iter().position(|&code| code as usize == index);
            let message = format!(
                "{}: `{}` is not among the levels ({}); add it or correct the cell",
                context.format_position(row.unwrap_or(0)),
                format_excerpt(&levels.names[index]),
                format_names(order)
            );
            DataError::with_key("levels", message)
        })?
    };
    Ok(sort_by_rank(levels, &ranks))
}

/// Sorts classes numerically if their names are numbers, and otherwise by name.
pub fn sort_classes(context: &ColumnContext, levels: &Levels) -> Levels {
    let numbers = parse_names(&levels.names, context.decimal())
        .unwrap_or_else(|| vec![0.0; levels.names.len()]);
    let mut order: Vec<usize> = (0..numbers.len()).collect();
    order.sort_by(|&a, &b| {
        numbers[a]
            .total_cmp(&numbers[b])
            .then_with(|| levels.names[a].cmp(&levels.names[b]))
    });
    let mut ranks = vec![0.0; order.len()];
    for (rank, &code) in order.iter().enumerate() {
        ranks[code] = rank as f64;
    }
    sort_by_rank(levels, &ranks)
}
