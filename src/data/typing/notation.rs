//! Detects whether each column's decimal separator is a point or a comma.

use rayon::prelude::*;

use crate::data::Decimal;
use crate::data::reader::{Cells, Format, Sheet};
use crate::data::value::number::{
    is_missing_number_marker, parse_quantity, split_bound, trim_cell,
};

/// The decimal separator of one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notation {
    Known(Decimal),
    /// The file does not determine the value of the cell in this row, such as `1,234`.
    Ambiguous(usize),
}

/// Counts of the cells of one column that parse with only one of the separators.
#[derive(Default)]
struct SeparatorCounts {
    point_count: usize,
    comma_count: usize,
    /// The first row that parses with both separators, to different values.
    ambiguous_row: Option<usize>,
}

impl SeparatorCounts {
    fn from_cells(cells: &Cells) -> Self {
        /// A later cell with the other separator is reported as a parse failure.
        const MAX_CELLS: usize = 200;
        let mut counts = Self::default();
        let mut non_number_count = 0;
        let cells = cells.iter().map(trim_cell).enumerate();
        for (row, cell) in cells.filter(|(_, cell)| cell.contains(['.', ','])) {
            let number = split_bound(cell).map_or(cell, |(_, limit)| limit);
            match (
                parse_quantity(number, Decimal::Point),
                parse_quantity(number, Decimal::Comma),
            ) {
                (Some(_), None) => counts.point_count += 1,
                (None, Some(_)) => counts.comma_count += 1,
                (Some(point), Some(comma)) if point != comma => {
                    counts.ambiguous_row.get_or_insert(row);
                }
                _ => non_number_count += usize::from(!is_missing_number_marker(cell)),
            }
            if non_number_count.max(counts.point_count + counts.comma_count) >= MAX_CELLS {
                break;
            }
        }
        if non_number_count > counts.point_count + counts.comma_count
            && counts.ambiguous_row.is_none()
        {
            return Self::default();
        }
        counts
    }

    fn find_majority(&self) -> Option<Decimal> {
        match (self.point_count, self.comma_count) {
            (0, 0) => None,
            (point_count, comma_count) if point_count >= comma_count => Some(Decimal::Point),
            _ => Some(Decimal::Comma),
        }
    }
}

/// Returns each column's notation, from its own cells or else from the other columns that
/// `may_be_numeric`, and whether some column is known to use a decimal point.
pub fn detect_notations(sheet: &Sheet, may_be_numeric: &[bool]) -> (Vec<Notation>, bool) {
    const POINT: Notation = Notation::Known(Decimal::Point);
    let has_semicolons = sheet.format == Format::Delimited(b';');
    let contains_comma = |cells: &Cells| cells.as_str().contains(',');
    let mut columns = sheet.columns.iter().zip(may_be_numeric);
    if !has_semicolons
        && !columns.any(|(cells, &is_candidate)| is_candidate && contains_comma(cells))
    {
        return (vec![POINT; sheet.columns.len()], false);
    }
    let count_separators = |(cells, &is_candidate): (&Cells, &bool)| match is_candidate {
        true => SeparatorCounts::from_cells(cells),
        false => SeparatorCounts::default(),
    };
    let columns = sheet.columns.par_iter().zip(may_be_numeric);
    let counts: Vec<SeparatorCounts> = columns.map(count_separators).collect();
    let is_used = |decimal| counts.iter().any(|it| it.find_majority() == Some(decimal));
    let (uses_point, uses_comma) = (is_used(Decimal::Point), is_used(Decimal::Comma));
    let choose_notation = |(counts, cells): (&SeparatorCounts, &Cells)| {
        match (counts.find_majority(), counts.ambiguous_row) {
            (Some(decimal), _) => Notation::Known(decimal),
            (None, None) => POINT,
            _ if uses_point && !uses_comma => POINT,
            _ if uses_comma && !uses_point => Notation::Known(Decimal::Comma),
            _ if !uses_comma && !has_semicolons && !contains_comma(cells) => POINT,
            // A workbook's numeric cells are formatted with a point, whatever its text cells use.
            _ if sheet.format == Format::Workbook && !contains_comma(cells) => POINT,
            (None, Some(row)) => Notation::Ambiguous(row),
        }
    };
    let notations = counts.iter().zip(&sheet.columns).map(choose_notation);
    (notations.collect(), uses_point)
}
