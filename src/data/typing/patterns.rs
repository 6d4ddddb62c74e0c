//! Detects categories that parse as numbers, dates or durations. Only the whole column shows the
//! difference.

use foldhash::HashSet;

use super::source::ColumnContext;
use crate::data::DataError;
use crate::data::message::{format_excerpt, format_list_option};
use crate::data::value::is_number;
use crate::data::value::number::trim_cell;

/// Whether the distinct `cells` of a column are seasons, percentage splits or dilutions.
pub fn are_date_like_categories<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    // A word such as `control` is no evidence either way.
    let cells = cells.filter(|cell| cell.starts_with(|character: char| character.is_ascii_digit()));
    let parse_pairs = |separator: char| {
        cells.clone().map(move |cell| {
            let (first, second) = cell.split_once(separator)?;
            Some((first.parse::<u32>().ok()?, second.parse::<u32>().ok()?))
        })
    };
    let all_pairs_match = |separator, predicate: &dyn Fn(u32, u32) -> bool| {
        parse_pairs(separator)
            .all(|pair| pair.is_some_and(|(first, second)| predicate(first, second)))
    };
    // 2003-04, 2012-13
    let are_seasons = || {
        all_pairs_match('-', &|year, next_year| {
            year >= 1000 && (year % 100 + 1) % 100 == next_year
        })
    };
    // 50:50, 70:30
    let are_splits =
        || all_pairs_match(':', &|first, second| first.checked_add(second) == Some(100));
    // 1:10, 1:20, 1:40
    let are_dilutions = || {
        let dilutions = parse_pairs(':').map_while(|pair| pair.filter(|&(first, _)| first == 1));
        let min_factor = dilutions.map(|(_, factor)| factor).min().unwrap_or(0);
        min_factor > 1
            && all_pairs_match(':', &|first, factor| first == 1 && factor % min_factor == 0)
    };
    cells.clone().next().is_some() && (are_seasons() || are_splits() || are_dilutions())
}

/// Parses a list of distinct option numbers from 1 to 99, such as `1,3` or `2; 4`.
fn parse_options(cell: &str) -> Option<Vec<u8>> {
    let mut options = Vec::new();
    for token in cell.split([',', ';', '|']).flat_map(str::split_whitespace) {
        let [b'1'..=b'9', ..] = token.as_bytes() else {
            return None;
        };
        let option = token.parse().ok().filter(|&option| option < 100);
        options.push(option.filter(|option| !options.contains(option))?);
    }
    (!options.is_empty()).then_some(options)
}

/// Detects the answers to a multi-select question, such as `2`, `1,2` and `2,3`, and returns a
/// note if the column holds them. Fails if they could equally be numbers with a decimal comma.
pub fn detect_multi_select(context: &ColumnContext) -> Result<Option<String>, DataError> {
    let mut answers = HashSet::default();
    let (mut leading, mut trailing) = (0_u128, 0_u128);
    let (mut first_list_row, mut is_ascending, mut has_non_number) = (None, true, false);
    for (row, cell) in context.cells().iter().map(trim_cell).enumerate() {
        if !answers.insert(cell) || context.is_missing_number(cell) {
            continue;
        }
        let Some(options) = parse_options(cell) else {
            return Ok(None);
        };
        leading |= 1 << options[0];
        trailing |= options[1..].iter().fold(0, |set, option| set | 1 << option);
        if options.len() > 1 {
            first_list_row.get_or_insert(row);
            is_ascending &= options.is_sorted();
            has_non_number |= !is_number(cell);
        }
    }
    // The options of a question occur in any position; the digits of measurements need not.
    let shared_count = (leading & trailing).count_ones();
    let Some(row) = first_list_row.filter(|_| shared_count > 0) else {
        return Ok(None);
    };
    let position = context.format_position(row);
    let cell = format_excerpt(context.cells().get(row));
    let is_repetitive = 2 * answers.len() <= context.source.row_count();
    let is_single_typo = || {
        let lists = context.cells().iter().filter_map(parse_options);
        lists.filter(|options| options.len() > 1).count() == 1
    };
    if (has_non_number || context.has_decimal_points) && !is_single_typo() {
        return Ok(Some(format!(
            "{position}: took `{cell}` for a list of selected options, so the column is categorical; if it is a number, pass {}",
            format_list_option("numeric", context.name)
        )));
    }
    // A single trailing digit is a step size, as in the ratings 1,5 and 2,5.
    let trailing_count = trailing.count_ones();
    if context.request.decimal.is_none()
        && is_ascending
        && is_repetitive
        && trailing_count > 1
        && 2 * shared_count >= trailing_count
    {
        return Err(DataError::new(format!(
            "{position}: `{cell}` could be a list of selected options or a number with a decimal comma; pass {}, or pass the column to `--numeric`",
            format_list_option("categorical", context.name)
        )));
    }
    Ok(None)
}
