//! The types that inference assigns to columns.

use std::fmt;

/// The type assigned to a column. The variants before `Label` are features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColumnType {
    /// Numbers.
    Numeric,
    /// Vectors of this dimension; each component becomes a numeric column.
    Vector(usize),
    /// Dates or times, in days.
    Date,
    /// Durations, in days.
    Duration,
    /// Unordered categories.
    Categorical,
    /// Ordered categories.
    Ordinal,
    /// The true classes.
    Label,
    /// Hidden from every method.
    Excluded(ExclusionReason),
}

/// Why a column is excluded. If no column is a feature, those with the last reason are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExclusionReason {
    /// The request lists it under `ignore`.
    Ignored,
    /// It holds the cluster numbers that `reprise cluster` appended.
    ClusterAssignment,
    /// It identifies the row.
    Identifier,
    /// It holds sentences.
    FreeText,
    /// Its Parquet type, such as binary or a list of strings, cannot be a feature.
    UnsupportedType,
    /// It has a single value.
    Constant,
    /// Every value is missing.
    Empty,
}

impl fmt::Display for ColumnType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Numeric => formatter.write_str("numeric"),
            Self::Vector(dimension) => write!(formatter, "vector of {dimension} (numeric)"),
            Self::Date => formatter.write_str("date (numeric)"),
            Self::Duration => formatter.write_str("duration (numeric)"),
            Self::Categorical => formatter.write_str("categorical"),
            Self::Ordinal => formatter.write_str("ordinal"),
            Self::Label => formatter.write_str("label"),
            Self::Excluded(reason) => formatter.write_str(match reason {
                ExclusionReason::Ignored => "ignored",
                ExclusionReason::ClusterAssignment => "left out (earlier clustering)",
                ExclusionReason::Identifier => "left out (identifier)",
                ExclusionReason::FreeText => "left out (free text)",
                ExclusionReason::UnsupportedType => "left out (unsupported type)",
                ExclusionReason::Constant => "left out (constant)",
                ExclusionReason::Empty => "left out (no values)",
            }),
        }
    }
}
