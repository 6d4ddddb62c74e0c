//! Writes the input of a `command`, and parses its output.

use std::collections::HashMap;
use std::sync::Arc;

use tempfile::NamedTempFile;

use crate::cluster;
use crate::data::{Table, Values, format_excerpt};
use crate::method::MethodError;
use crate::text;

/// A temporary file that holds a table.
pub struct DataFile {
    /// CSV with a header. A missing value is empty, and an ordinal value is its rank from 1.
    pub file: NamedTempFile,
    /// A letter for each column: `n`umeric, `c`ategorical or `o`rdinal.
    pub types: String,
}

impl DataFile {
    /// Returns the file of the scaled columns of `input`, which all programs on it share.
    pub fn get_or_write(input: &cluster::Input) -> Result<Arc<Self>, MethodError> {
        input.stages.get("command", || Self::write(input.table()))
    }

    pub fn write(table: &Table) -> Result<Self, MethodError> {
        let write = || {
            let file = tempfile::Builder::new()
                .prefix("reprise-")
                .suffix(".csv")
                .tempfile()?;
            let mut writer = csv::Writer::from_writer(file.reopen()?);
            writer.write_record(table.columns().iter().map(|column| &column.name))?;
            for row in 0..table.rows() {
                writer.write_record(table.columns().iter().map(|column| match &column.values {
                    Values::Ordinal(levels) if !column.values.is_missing(row) => {
                        (levels.codes[row] + 1).to_string()
                    }
                    values => values.format_value(row),
                }))?;
            }
            writer.flush().map(|()| file)
        };
        let get_type_code = |values: &Values| match values {
            Values::Numeric(_) => 'n',
            Values::Categorical(_) => 'c',
            Values::Ordinal(_) => 'o',
        };
        let describe_error =
            |error| MethodError::Failed(format!("cannot write the data for the program: {error}"));
        Ok(Self {
            file: write().map_err(describe_error)?,
            types: table
                .columns()
                .iter()
                .map(|column| get_type_code(&column.values))
                .collect(),
        })
    }
}

/// Removes the line `fit_seconds=NUMBER` from `output`, and returns its number.
pub fn take_fit_seconds(output: &mut String) -> Result<Option<f64>, String> {
    const PREFIX: &str = "fit_seconds=";
    let mut starts = output.match_indices(PREFIX).map(|(start, _)| start);
    let Some(start) = starts.find(|&start| start == 0 || output[..start].ends_with('\n')) else {
        return Ok(None);
    };
    let end = (output[start..].find('\n')).map_or(output.len(), |length| start + length + 1);
    let line: String = output.drain(start..end).collect();
    match line[PREFIX.len()..].trim().parse::<f64>() {
        Ok(seconds) if seconds.is_finite() && seconds >= 0.0 => Ok(Some(seconds)),
        _ => Err(format!(
            "printed `{}`; the fit time is a number of seconds, 0 or more",
            format_excerpt(&line)
        )),
    }
}

/// Parses one label per line for `row_count` rows. `-1`, `NA` or an empty line is noise.
pub fn parse_labels(output: &str, row_count: usize) -> Result<Vec<Option<u32>>, String> {
    let mut lines: Vec<&str> = output.lines().map(str::trim).collect();
    while lines.len() > row_count
        && lines
            .last()
            .is_some_and(|line| strip_quotes(line).is_empty())
    {
        lines.pop();
    }
    let is_header =
        |line: &str| ["cluster", "label"].contains(&line.to_lowercase().trim_end_matches('s'));
    if lines
        .first()
        .is_some_and(|line| is_header(strip_quotes(line)))
    {
        lines.remove(0);
    }
    ensure_line_count(lines.len(), row_count, "label")?;
    let mut label_codes = HashMap::new();
    let parse_label = |(index, line): (usize, &&str)| {
        let is_quoted = line.len() != strip_quotes(line).len();
        let line = strip_quotes(line);
        let is_separator = |character: char| ",;|".contains(character) || character.is_whitespace();
        if !is_quoted && line.contains(is_separator) {
            return Err(format!(
                "printed several fields on line {}; print one label a line, in double quotes if it has spaces",
                index + 1
            ));
        }
        let number = line.parse::<f64>().ok();
        if number.is_some_and(|number| number.is_finite() && number.fract() != 0.0) {
            return Err(format!(
                "printed {line} on line {}; a label is a whole number or a word",
                index + 1
            ));
        }
        let is_noise =
            ["", "na", "nan", "none"].contains(&&*line.to_lowercase()) || number == Some(-1.0);
        let name = number.map_or_else(|| line.to_owned(), |number| number.to_string());
        let next_code = label_codes.len() as u32;
        Ok((!is_noise).then(|| *label_codes.entry(name).or_insert(next_code)))
    };
    lines.iter().enumerate().map(parse_label).collect()
}

/// Strips the quotes if `line` is a single quoted field.
fn strip_quotes(line: &str) -> &str {
    let inner = line
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|inner| !inner.contains('"')).unwrap_or(line)
}

/// Parses one ranking per line for `row_count` queries: zero-based row indices, best first.
pub fn parse_rankings(output: &str, row_count: usize) -> Result<Vec<Vec<u32>>, String> {
    let lines: Vec<&str> = output.trim_end().lines().collect();
    ensure_line_count(lines.len(), row_count, "ranking")?;
    let mut last_line_by_row = vec![0; row_count];
    let parse_ranking = |(line, line_number): (&str, usize)| {
        let fields = line
            .split([',', ' ', '\t'])
            .filter(|field| !field.is_empty());
        let parse_row = |field: &str| match field.parse::<usize>() {
            Ok(row)
                if row < row_count
                    && std::mem::replace(&mut last_line_by_row[row], line_number)
                        != line_number =>
            {
                Ok(row as u32)
            }
            _ => Err(format!(
                "printed `{field}` on line {line_number}; a ranking lists row numbers from 0 to {}, each at most once",
                row_count - 1
            )),
        };
        fields.map(parse_row).collect()
    };
    lines.into_iter().zip(1..).map(parse_ranking).collect()
}

fn ensure_line_count(line_count: usize, row_count: usize, item_name: &str) -> Result<(), String> {
    if line_count == row_count {
        return Ok(());
    }
    let (lines, rows) = (
        text::format_count(line_count, "line"),
        text::format_count(row_count, "row"),
    );
    Err(format!(
        "printed {lines} for {rows}; print one {item_name} a line, and anything else to standard error"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_read_as_numpy_pandas_and_r_print_them() {
        let expected = Ok(vec![Some(0), None, Some(1), Some(0)]);
        assert_eq!(parse_labels("7\n-1\n3\n7\n", 4), expected);
        assert_eq!(
            parse_labels("7.0e+00\r\n-1.0e+00\r\n3.0\r\n7\r\n\r\n", 4),
            expected
        );
        assert_eq!(
            parse_labels("\"cluster\"\n\"a\"\nNA\n\"b\"\n\"a\"\n", 4),
            expected
        );
    }

    #[test]
    fn a_row_index_or_a_probability_is_not_parsed_as_a_label() {
        for line in ["\"1\" 0", "\"1\" \"a\"", "0.2 0.8", "[1] 2", "0;1", "0.25"] {
            assert!(parse_labels(line, 1).is_err(), "{line}");
        }
        assert_eq!(
            parse_labels("\"Iris setosa\"\n\"\"", 2),
            Ok(vec![Some(0), None])
        );
    }

    #[test]
    fn output_with_the_wrong_shape_is_rejected() {
        assert!(
            parse_labels("fitting\n0\n1\n", 2)
                .unwrap_err()
                .contains("3 lines for 2 rows")
        );
        assert!(
            parse_labels("0,1\n1,1\n", 2)
                .unwrap_err()
                .contains("several fields")
        );
        assert_eq!(
            parse_rankings("0 1\n1,0\n", 2),
            Ok(vec![vec![0, 1], vec![1, 0]])
        );
        assert!(
            parse_rankings("0 0\n1\n", 2)
                .unwrap_err()
                .contains("line 1")
        );
        assert!(parse_rankings("0\n2\n", 2).unwrap_err().contains("line 2"));
    }
}
