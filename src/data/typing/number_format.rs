//! The notation of a numeric training column, and the parser of new cells in that notation.
//!
//! The serialised layout of these types is part of the model file's format.

use serde::{Deserialize, Serialize};

use super::column_type::ColumnType;
use super::notation::Notation;
use super::numeric::impute_from_limit;
use super::source::ColumnContext;
use crate::data::message::format_excerpt;
use crate::data::parquet::StoredType;
use crate::data::reader::Format;
use crate::data::value::date;
use crate::data::value::duration::{self, TwoFieldFormat};
use crate::data::value::number::{Bound, parse_quantity, split_bound, trim_cell};
use crate::data::{DateOrder, Decimal};

/// The notation of a column of numbers. A field is `None` if the cells did not determine it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NumberFormat {
    pub kind: NumberKind,
    pub decimal: Option<Decimal>,
    /// The unit after or before every number, or the empty string.
    pub unit: String,
    /// The value of a censored cell that names its limit, such as `<LOD`.
    pub below_limit_value: Option<f64>,
    pub date_order: Option<DateOrder>,
    pub duration_format: Option<TwoFieldFormat>,
}

/// What the numbers of a column measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum NumberKind {
    #[default]
    Plain,
    Date,
    /// Times in days, from `start` up to `start + 1`.
    TimeOfDay {
        start: f64,
    },
    Duration,
}

impl NumberFormat {
    /// Finds the notation in which the column's cells were read as `values`.
    pub fn from_values(context: &ColumnContext, column_type: ColumnType, values: &[f64]) -> Self {
        let mut format = Self {
            kind: NumberKind::new(column_type, values),
            decimal: context.request.decimal,
            date_order: context.request.dates,
            ..Self::default()
        };
        if context
            .as_parquet()
            .is_some_and(|it| it.stored_type != StoredType::Text)
        {
            return format;
        }
        let cells = context
            .cells()
            .iter()
            .map(trim_cell)
            .zip(values.iter().copied());
        let mut cells = cells.filter(|(_, value)| !value.is_nan());
        match format.kind {
            NumberKind::Plain => {
                let (text, decimal) = (context.cells().as_str(), context.decimal());
                // A workbook's numeric cells have a point, whatever the user sees.
                let is_shown = decimal == Decimal::Comma || !is_workbook(context);
                if is_shown && memchr::memchr2(b'.', b',', text.as_bytes()).is_some() {
                    format.decimal = Some(decimal);
                }
                let mut nonzero_cells = cells.clone().filter(|(_, value)| *value != 0.0);
                let quantity = nonzero_cells.find_map(|(cell, _)| {
                    parse_quantity(split_bound(cell).map_or(cell, |it| it.1), decimal)
                });
                format.unit = quantity.map(|it| it.unit).unwrap_or_default();
                if text.contains('<') || !text.is_ascii() {
                    format.below_limit_value =
                        cells.find(|it| has_named_limit(it.0)).map(|it| it.1);
                }
            }
            NumberKind::Date => {
                format.date_order = format.date_order.or_else(|| {
                    cells.find_map(|(cell, days)| find_date_order(cell, |it| it == days))
                });
            }
            NumberKind::Duration => {
                format.duration_format = Some(TwoFieldFormat::detect(cells.map(|it| it.0)));
            }
            NumberKind::TimeOfDay { .. } => {}
        }
        format
    }

    /// Returns this format with an open `date_order` set by the first of `cells` that shows one.
    pub fn with_date_order<'a>(&self, mut cells: impl Iterator<Item = &'a str>) -> Self {
        let mut format = self.clone();
        if self.kind == NumberKind::Date && self.date_order.is_none() {
            format.date_order = cells.find_map(|cell| find_date_order(cell, |_| true));
        }
        format
    }

    /// Parses a trimmed `cell` that is not missing. Without a `date_order`, a date must be the same
    /// in both orders, and without a known separator a number must be the same with both.
    pub fn parse_cell(&self, context: &ColumnContext, cell: &str) -> Option<f64> {
        match self.kind {
            NumberKind::Plain if has_named_limit(cell) => self.below_limit_value,
            NumberKind::Plain => match split_bound(cell) {
                Some((bound, limit)) => {
                    Some(impute_from_limit(bound, self.parse_number(context, limit)?))
                }
                None => self.parse_number(context, cell),
            },
            NumberKind::Duration => {
                let format = self.duration_format.unwrap_or(TwoFieldFormat::HoursMinutes);
                duration::parse_days(cell, format)
            }
            NumberKind::TimeOfDay { .. } => date::parse_days(cell, DateOrder::DayFirst)
                .filter(|&days| date::is_time_of_day(days)),
            NumberKind::Date => {
                let days = match self.date_order {
                    Some(order) => date::parse_days(cell, order),
                    None => get_agreed_value(DATE_ORDERS.map(|it| date::parse_days(cell, it))),
                };
                days.or_else(|| date::convert_compact_date(self.parse_number(context, cell)?))
            }
        }
    }

    fn parse_number(&self, context: &ColumnContext, text: &str) -> Option<f64> {
        let parse = |decimal| parse_quantity(text, decimal)?.get_value_in(&self.unit);
        let is_numeric_cell = context.source.as_sheet().is_some_and(|sheet| {
            is_workbook(context)
                && text.parse::<f64>().is_ok()
                && !sheet.text_numbers.contains(text)
        });
        match context.notation {
            _ if is_numeric_cell => parse(Decimal::Point),
            Notation::Known(decimal) => parse(decimal),
            Notation::Ambiguous(_) => get_agreed_value([Decimal::Point, Decimal::Comma].map(parse)),
        }
    }

    /// Describes the cells that [`Self::parse_cell`] accepts: "a number in `kg`".
    pub fn describe(&self, context: &ColumnContext) -> String {
        let unit = match self.unit.as_str() {
            "" => String::new(),
            unit => format!(" in `{}`", format_excerpt(unit)),
        };
        let separator = match (self.decimal, context.notation) {
            (Some(Decimal::Point), _) => " with a decimal point (see `--decimal`)",
            (Some(Decimal::Comma), _) => " with a decimal comma (see `--decimal`)",
            (None, Notation::Ambiguous(_)) => " with a known decimal separator (see `--decimal`)",
            (None, Notation::Known(_)) => "",
        };
        let order = match self.date_order {
            Some(DateOrder::DayFirst) => "the day first",
            Some(DateOrder::MonthFirst) => "the month first",
            None => "a known order of day and month",
        };
        match self.kind {
            NumberKind::Plain => format!("a number{unit}{separator}"),
            NumberKind::Date => format!("a date with {order} (see `--dates`)"),
            NumberKind::TimeOfDay { .. } => "a time of day".into(),
            NumberKind::Duration => "a duration".into(),
        }
    }
}

const DATE_ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

/// Returns the value of two readings of a cell, unless they give different values.
fn get_agreed_value([a, b]: [Option<f64>; 2]) -> Option<f64> {
    a.or(b)
        .filter(|&value| b.is_none_or(|other| other == value))
}

/// Returns the only order in which `cell` is a date that `accepts_days`.
fn find_date_order(cell: &str, accepts_days: impl Fn(f64) -> bool) -> Option<DateOrder> {
    // Only a date that has one or two digits before a slash or hyphen has an order.
    let start = cell.trim_start_matches(|it: char| !it.is_ascii_digit());
    let rest = start.trim_start_matches(|it: char| it.is_ascii_digit());
    let rest = rest
        .strip_prefix(['/', '-'])
        .filter(|_| start.len() - rest.len() <= 2)?;
    if !rest.starts_with(|it: char| it.is_ascii_digit()) {
        return None;
    }
    match DATE_ORDERS.map(|order| date::parse_days(cell, order).is_some_and(&accepts_days)) {
        [true, false] => Some(DateOrder::DayFirst),
        [false, true] => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

fn has_named_limit(cell: &str) -> bool {
    matches!(split_bound(cell), Some((Bound::Below, limit)) if limit.bytes().all(|it| it.is_ascii_alphabetic()))
}

fn is_workbook(context: &ColumnContext) -> bool {
    (context.source.as_sheet()).is_some_and(|sheet| sheet.format == Format::Workbook)
}

impl NumberKind {
    /// Classifies the `values` of a column. A day starts midway between the last time and the first.
    fn new(column_type: ColumnType, values: &[f64]) -> Self {
        match column_type {
            ColumnType::Date => {
                let min = values.iter().copied().fold(f64::INFINITY, f64::min);
                let max = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                match date::is_time_of_day(min) && date::is_time_of_day(max) {
                    true => Self::TimeOfDay {
                        start: (min + max - 1.0) / 2.0,
                    },
                    false => Self::Date,
                }
            }
            ColumnType::Duration => Self::Duration,
            _ => Self::Plain,
        }
    }

    pub(super) fn to_column_type(self) -> ColumnType {
        match self {
            Self::Plain => ColumnType::Numeric,
            Self::Date | Self::TimeOfDay { .. } => ColumnType::Date,
            Self::Duration => ColumnType::Duration,
        }
    }
}
