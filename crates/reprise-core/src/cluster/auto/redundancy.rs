//! Removes columns that restate other columns, which would otherwise count as structure.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::attributes::{compute_mean_and_deviation, get_cell};
use crate::table::{Column, Levels, Table, Values};

/// The minimum absolute correlation between a number and the same number in other units.
const MIN_CORRELATION: f64 = 0.99;

/// A mapping between levels counts only with this many rows per level, so that it is not chance.
const MIN_ROWS_PER_LEVEL: usize = 4;

/// Two one-hot columns are complements, which the mapping between levels already covers.
const MIN_ONE_HOT_COLUMNS: usize = 3;

/// Joins the names of one-hot columns into the name of their category.
pub const NAME_SEPARATOR: &str = "\0";

/// The dense ranks of a column's values in a sample.
struct RankedColumn<'a> {
    column: Cow<'a, Column>,
    /// The rank at each sample position; `level_count` stands for a missing value.
    ranks: Vec<u32>,
    /// The sample positions that have a value, in ascending order of it.
    order: Vec<u32>,
    level_count: usize,
}

/// Returns `table` with each set of one-hot columns merged into one category, and without the
/// columns that restate another in the rows of `sample`, which must be distinct.
pub fn remove_redundant_columns<'a>(table: &'a Table, sample: &[usize]) -> Cow<'a, Table> {
    let rank_column = |column| RankedColumn::new(Cow::Borrowed(column), sample);
    let mut columns = merge_one_hot_sets(table.columns().iter().map(rank_column).collect(), sample);
    // Of two equivalent columns, the category or the more precise number is retained.
    columns.sort_by_key(|it| Reverse((it.level_count, it.is_categorical(), it.order.len())));
    let mut retained: Vec<RankedColumn> = Vec::new();
    for column in columns {
        let is_source = |source: &RankedColumn| match source.is_discrete() {
            true => column.is_recoding_of(source),
            false => column.is_conversion_of(source, sample),
        };
        if column.level_count < 2 || !retained.iter().any(is_source) {
            retained.push(column);
        }
    }
    if retained.len() == table.columns().len() {
        return Cow::Borrowed(table);
    }
    let columns = retained.into_iter().map(|it| it.column.into_owned());
    Cow::Owned(Table::new(columns.collect()))
}

/// Replaces each set of binary columns of which exactly one is high in every row with a category.
fn merge_one_hot_sets<'a>(
    columns: Vec<RankedColumn<'a>>,
    sample: &[usize],
) -> Vec<RankedColumn<'a>> {
    let (mut binary, mut merged): (Vec<_>, Vec<_>) =
        columns.into_iter().partition(|it| it.level_count == 2);
    // Rare levels are last, because they are often disjoint from another set by chance.
    binary.sort_by_cached_key(|it| it.get_high_positions().len());
    while let Some(first) = binary.pop() {
        let mut is_covered: Vec<bool> = first.ranks.iter().map(|&rank| rank != 0).collect();
        let mut is_member = vec![false; binary.len()];
        for (index, column) in binary.iter().enumerate().rev() {
            let positions = column.get_high_positions();
            if positions.iter().all(|&it| !is_covered[it as usize]) {
                positions
                    .iter()
                    .for_each(|&it| is_covered[it as usize] = true);
                is_member[index] = true;
            }
        }
        let member_count = 1 + is_member.iter().filter(|&&it| it).count();
        if member_count < MIN_ONE_HOT_COLUMNS || is_covered.contains(&false) {
            merged.push(first);
            continue;
        }
        let mut codes = vec![Levels::MISSING; first.column.values.rows()];
        let mut is_member = is_member.into_iter();
        let members = binary.extract_if(.., |_| is_member.next() == Some(true));
        let mut names = Vec::new();
        for (code, member) in (0..).zip(members.chain([first])) {
            names.push(member.column.name.clone());
            let values = &member.column.values;
            let high_value = get_cell(values, sample[member.get_high_positions()[0] as usize]);
            for row in (0..values.rows()).filter(|&row| get_cell(values, row) == high_value) {
                codes[row] = code;
            }
        }
        let name = names.join(NAME_SEPARATOR);
        let values = Values::Categorical(Levels::from_codes(&codes));
        merged.push(RankedColumn::new(
            Cow::Owned(Column { name, values }),
            sample,
        ));
    }
    merged
}

impl<'a> RankedColumn<'a> {
    fn new(column: Cow<'a, Column>, sample: &[usize]) -> Self {
        let cells: Vec<f64> = sample
            .iter()
            .map(|&row| get_cell(&column.values, row))
            .collect();
        let get_value = |position: &u32| cells[*position as usize];
        let positions = 0..sample.len() as u32;
        let mut order: Vec<u32> = positions.filter(|it| !get_value(it).is_nan()).collect();
        order.sort_by(|a, b| get_value(a).total_cmp(&get_value(b)));
        let runs = order.chunk_by(|a, b| get_value(a) == get_value(b));
        let level_count = runs.clone().count();
        let mut ranks = vec![level_count as u32; sample.len()];
        for (rank, run) in (0..).zip(runs) {
            run.iter().for_each(|&it| ranks[it as usize] = rank);
        }
        Self {
            column,
            ranks,
            order,
            level_count,
        }
    }

    fn is_categorical(&self) -> bool {
        !matches!(self.column.values, Values::Numeric(_))
    }

    fn is_discrete(&self) -> bool {
        self.is_categorical() || self.level_count == 2
    }

    /// Returns the sample positions whose value is above the minimum.
    fn get_high_positions(&self) -> &[u32] {
        &self.order[self
            .order
            .partition_point(|&it| self.ranks[it as usize] == 0)..]
    }

    /// Whether the levels of `source` map one-to-one to this column's values, or this column
    /// indicates one of them.
    fn is_recoding_of(&self, source: &Self) -> bool {
        if ![2, source.level_count].contains(&self.level_count)
            || self.order.len() < MIN_ROWS_PER_LEVEL * source.level_count
        {
            return false;
        }
        let mut mapping = vec![None; source.level_count + 1];
        let mut pairs = source.ranks.iter().zip(&self.ranks);
        let is_function = pairs.all(|(&from, &to)| {
            to as usize == self.level_count || *mapping[from as usize].get_or_insert(to) == to
        });
        let count_sources = |to| {
            mapping[..source.level_count]
                .iter()
                .filter(|&&it| it == Some(to))
                .count()
        };
        is_function && (count_sources(0) == 1 || count_sources(1) == 1)
    }

    /// Whether this column is a linear function of `source` up to rounding: no two rows are in
    /// opposite order, and the correlation is at least [`MIN_CORRELATION`].
    fn is_conversion_of(&self, source: &Self, sample: &[usize]) -> bool {
        let get_rank = |position: &u32| i64::from(self.ranks[*position as usize]);
        let is_present = |position: &&u32| get_rank(position) < self.level_count as i64;
        let shared = source.order.iter().filter(is_present);
        let (Some(first), Some(last)) = (shared.clone().next(), shared.clone().next_back()) else {
            return false;
        };
        let direction = (get_rank(last) - get_rank(first)).signum();
        // The maximum rank before the current value of `source`, and up to the current row.
        let (mut source_rank, mut bound, mut maximum) = (0, i64::MIN, i64::MIN);
        let is_in_order = |position: &u32| {
            if source.ranks[*position as usize] != source_rank {
                (source_rank, bound) = (source.ranks[*position as usize], maximum);
            }
            maximum = maximum.max(direction * get_rank(position));
            direction * get_rank(position) >= bound
        };
        if direction == 0
            || self.level_count < 3
            || !shared.clone().all(is_in_order)
            || shared.clone().count() < self.order.len()
        {
            return false;
        }
        let standardise = |ranked: &Self| -> Vec<f64> {
            let get_value = |&it: &u32| get_cell(&ranked.column.values, sample[it as usize]);
            let magnitude = get_value(first).abs().max(get_value(last).abs());
            let values: Vec<f64> = shared.clone().map(|it| get_value(it) / magnitude).collect();
            let (mean, deviation) = compute_mean_and_deviation(&values);
            values.iter().map(|x| (x - mean) / deviation).collect()
        };
        let product = crate::linalg::dot(&standardise(self), &standardise(source));
        product.abs() >= MIN_CORRELATION * self.order.len() as f64
    }
}
