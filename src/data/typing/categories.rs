//! Reads a column as unordered categories.

use foldhash::HashMap;

use super::distinct::{DistinctValue, DistinctValues};
use super::source::ColumnContext;
use crate::data::Levels;
use crate::data::message::{format_excerpt, format_list_option, format_names};
use crate::data::parquet::StoredType;
use crate::data::value::number::{self, is_always_missing, trim_cell};

/// Removes the differences that typing introduces in a category's name: letter case, whitespace,
/// Unicode form, a trailing period, and the `.0` that a spreadsheet appends to an integer.
pub fn normalize_name(name: &str) -> String {
    let mut normalized = number::normalize_unicode(name).to_lowercase();
    if normalized.contains(char::is_whitespace) {
        normalized = normalized.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    match normalized.split_once('.') {
        Some((word, "")) if word.ends_with(char::is_alphabetic) => word.to_owned(),
        Some((integer, zeros))
            if integer.parse::<i64>().is_ok() && zeros.bytes().all(|digit| digit == b'0') =>
        {
            integer.to_owned()
        }
        _ => normalized,
    }
}

/// Returns the usual missing-value markers that are categories in this column, such as `NA` among
/// country codes.
fn find_markers_used_as_categories(
    context: &ColumnContext,
    distinct: &DistinctValues,
    notes: &mut Vec<String>,
) -> Vec<&'static str> {
    let contains = |text: &str| distinct.values.iter().any(|value| value.text == text);
    let is_undecided = |marker| contains(marker) && context.get_missing_override(marker).is_none();
    let is_majority = |predicate: &dyn Fn(&str) -> bool| {
        let present = distinct.values.iter();
        let present = present.filter(|value| !is_always_missing(value.text));
        let matching = present.clone().filter(|value| predicate(value.text));
        2 * matching.map(|value| value.count).sum::<usize>() > present.map(|it| it.count).sum()
    };
    let is_code = |text: &str| {
        (2..=5).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_uppercase())
            && !["YES", "TRUE", "FALSE", "MALE", "POS", "NEG", "LOW", "HIGH"].contains(&text)
    };
    let (name, mut categories) = (format_excerpt(context.name), Vec::new());
    if is_undecided("NA") && !contains("YES") && is_majority(&is_code) {
        categories.push("NA");
    }
    // Programs write `NA` and `NaN`. These spellings are also sodium, a first name and a party.
    for marker in ["Na", "Nan", "Nat"]
        .into_iter()
        .filter(|it| is_undecided(it))
    {
        let is_similar =
            |text: &str| text.len() <= marker.len() && text.starts_with(char::is_uppercase);
        if is_majority(&is_similar) && !["Yes", "No", "M"].into_iter().any(contains) {
            categories.push(marker);
        } else {
            notes.push(format!(
                "took `{marker}` in `{name}` for missing; if it is a category, pass `--not-missing {marker}` (in a spec, `not_missing = [{marker:?}]`)"
            ));
        }
    }
    notes.extend(categories.iter().map(|marker| {
        format!(
            "kept `{marker}` in `{name}` as a code like the others; if it means missing, pass {}",
            format_list_option("missing", marker)
        )
    }));
    categories.extend(contains("+").then_some("-"));
    categories
}

/// Returns the column's categories in order of first occurrence. If there are `declared_levels`,
/// or the column is a Parquet categorical, no spellings are merged.
pub fn read_levels(
    context: &ColumnContext,
    distinct: &DistinctValues,
    declared_levels: &[String],
    notes: &mut Vec<String>,
) -> Levels {
    let is_dictionary = context
        .as_parquet()
        .is_some_and(|column| matches!(column.stored_type, StoredType::Categorical(_)));
    let is_verbatim = is_dictionary || !declared_levels.is_empty();
    let non_missing_markers = match is_verbatim {
        true => declared_levels.iter().map(String::as_str).collect(),
        false => find_markers_used_as_categories(context, distinct, notes),
    };
    let is_missing = |text: &str| {
        let is_marker = || match is_dictionary {
            true => text.is_empty(),
            false => is_always_missing(text) && !non_missing_markers.contains(&text),
        };
        context.get_missing_override(text).unwrap_or_else(is_marker)
    };
    let values = distinct.values.iter().enumerate();
    let present: Vec<_> = values.filter(|(_, it)| !is_missing(it.text)).collect();
    let differs_only_by_case = present
        .array_windows()
        .all(|[(_, a), (_, b)]| a.text.eq_ignore_ascii_case(b.text));

    /// A spelling is compared with this many case variants at most, to keep the time linear.
    const MAX_CASE_VARIANTS: usize = 16;
    let mut codes_by_key: HashMap<String, Vec<usize>> = HashMap::default();
    // The most frequent spelling of each category.
    let mut spellings: Vec<&DistinctValue> = Vec::new();
    let mut merged_pairs = Vec::new();
    let mut codes = vec![Levels::MISSING; distinct.values.len()];
    for (index, value) in present {
        let key = match is_verbatim {
            true => value.text.to_owned(),
            false => normalize_name(value.text),
        };
        let variants = codes_by_key.entry(key).or_default();
        let mut candidates = variants.iter().copied().take(MAX_CASE_VARIANTS);
        let code = match candidates
            .find(|&code| !is_case_significant(spellings[code], value, differs_only_by_case))
        {
            Some(code) => {
                merged_pairs.push(format!("{} = {}", value.text, spellings[code].text));
                if value.count > spellings[code].count {
                    spellings[code] = value;
                }
                code
            }
            None => {
                variants.push(spellings.len());
                spellings.push(value);
                spellings.len() - 1
            }
        };
        codes[index] = code as u32;
    }
    if !merged_pairs.is_empty() {
        notes.push(format!(
            "merged spellings in `{}`: {}",
            format_excerpt(context.name),
            format_names(&merged_pairs)
        ));
    }
    Levels {
        codes: distinct.expand_to_rows(&codes),
        names: spellings.iter().map(|it| it.text.to_owned()).collect(),
    }
}

/// Whether `a` and `b` differ by letter case in a way that carries meaning.
///
/// A word keeps its meaning in lower, upper and title case. Genotypes (`AABB`, `aabb`) do not, nor
/// do symbols: those with an inner capital (`MBps`) and those of one or two letters (`Mb`).
/// `is_whole_column` says that every value of the column is a case variant of the two.
fn is_case_significant(a: &DistinctValue, b: &DistinctValue, is_whole_column: bool) -> bool {
    const ABBREVIATED_WORDS: [&str; 8] = ["m", "f", "y", "n", "t", "x", "no", "ok"];
    if !a.text.eq_ignore_ascii_case(b.text) {
        return false;
    }
    let mut alleles: Vec<u8> = a.text.to_ascii_lowercase().into_bytes();
    alleles.retain(|byte| !b"/| ".contains(byte));
    if let (pairs, []) = alleles.as_chunks()
        && pairs.iter().all(|[x, y]| x == y && x.is_ascii_alphabetic())
    {
        return true;
    }
    let is_mixed_case =
        |text: &str| text.contains(char::is_lowercase) && text.contains(char::is_uppercase);
    let has_inner_capital = |text: &str| {
        let mut pairs = text.as_bytes().array_windows();
        is_mixed_case(text) && pairs.any(|[x, y]| x.is_ascii_alphabetic() && y.is_ascii_uppercase())
    };
    let is_short_code = a.text.len() <= 2
        && !ABBREVIATED_WORDS
            .iter()
            .any(|word| word.eq_ignore_ascii_case(a.text));
    let is_symbol = is_short_code || has_inner_capital(a.text) || has_inner_capital(b.text);
    // A rare all-lower-case or all-upper-case variant is a typo, as is any single occurrence.
    let (min_count, max_count) = (a.count.min(b.count), a.count.max(b.count));
    let is_deliberate = min_count > 1
        && (4 * min_count >= max_count || (is_mixed_case(a.text) && is_mixed_case(b.text)));
    is_symbol && (is_deliberate || is_whole_column)
}

/// Treats a column of one value and empty cells as a checkbox, and makes the empty cells a second
/// level. A value that is not a usual check mark needs at least 20% of the cells to be empty.
pub fn add_unchecked_level(context: &ColumnContext, levels: &mut Levels, notes: &mut Vec<String>) {
    const CHECK_MARKS: [&str; 10] = ["x", "✓", "✔", "☑", "1", "y", "yes", "true", "on", "checked"];
    let ([mark], None) = (levels.names.as_slice(), context.get_missing_override("")) else {
        return;
    };
    let is_empty = || {
        context
            .cells()
            .iter()
            .map(|cell| trim_cell(cell).is_empty())
    };
    let empty_count = is_empty().filter(|&is_empty| is_empty).count();
    let is_check_mark = CHECK_MARKS.contains(&normalize_name(mark).as_str());
    if empty_count == 0 || (!is_check_mark && 5 * empty_count < levels.codes.len()) {
        return;
    }
    notes.push(format!(
        "took `{}` for a checkbox, `{}` against blank; if blank means missing, pass {}",
        format_excerpt(context.name),
        format_excerpt(mark),
        format_list_option("ignore", context.name)
    ));
    for (code, is_empty) in levels.codes.iter_mut().zip(is_empty()) {
        if is_empty {
            *code = 1;
        }
    }
    levels.names.push("(blank)".into());
}
