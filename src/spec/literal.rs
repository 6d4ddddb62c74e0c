//! Numbers as a spec writes them: `0.90` and `0.9` have the same value but not the same precision.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A number, whose written decimals give its precision.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "Spanned<f64>")]
#[schemars(with = "f64")]
pub struct Literal {
    /// The parsed value.
    pub value: f64,
    text: String,
    span: Range<usize>,
}

impl From<Spanned<f64>> for Literal {
    fn from(number: Spanned<f64>) -> Self {
        Self {
            value: *number.get_ref(),
            text: number.get_ref().to_string(),
            span: number.span(),
        }
    }
}

impl Literal {
    /// Copies the literal's text from `source`, the document that it was deserialised from.
    pub(super) fn capture_text(&mut self, source: &str) {
        self.text = source[self.span.clone()].replace(['_', '+'], "");
    }

    /// Returns half a unit of the last written decimal place, or 0 if there is no such place.
    pub fn compute_rounding_error(&self) -> f64 {
        let (mantissa, exponent) = self.split_exponent();
        let fraction = mantissa.split_once('.').map_or("", |parts| parts.1);
        match (fraction.len() as i64).saturating_sub(exponent) {
            ..=0 => 0.0,
            // Parsing gives the nearest `f64`, which `powi` does not.
            decimal_places => format!("0.5e-{decimal_places}").parse().unwrap_or(0.0),
        }
    }

    /// Returns the number of significant digits that are written.
    pub fn count_significant_digits(&self) -> usize {
        let digits = self.split_exponent().0.chars().filter(char::is_ascii_digit);
        digits.skip_while(|&digit| digit == '0').count()
    }

    fn split_exponent(&self) -> (&str, i64) {
        let (mantissa, exponent) = self.text.split_once(['e', 'E']).unwrap_or((&self.text, ""));
        (mantissa, exponent.parse().unwrap_or(0))
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// Undoes the normalisation of floats in the serialised document `output`.
///
/// Each float gets the text that it has, at the same key path and with the same value, in the
/// last of the `sources` that sets it.
pub(super) fn restore_float_literals(mut output: String, sources: &[String]) -> String {
    let mut literals = HashMap::new();
    for source in sources {
        let floats = find_floats(source).into_iter();
        literals.extend(floats.map(|(identity, span)| (identity, &source[span])));
    }
    let mut floats = find_floats(&output);
    floats.sort_by_key(|(_, span)| span.start);
    for (identity, span) in floats.into_iter().rev() {
        if let Some(literal) = literals.get(&identity) {
            output.replace_range(span, literal);
        }
    }
    output
}

/// Returns each float of `document`: a string of its key path and value, and its byte range.
fn find_floats(document: &str) -> Vec<(String, Range<usize>)> {
    let Ok(root) = DeTable::parse(document) else {
        return Vec::new();
    };
    let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
    let (mut floats, mut stack) = (Vec::new(), vec![(String::new(), &root)]);
    while let Some((path, node)) = stack.pop() {
        match node.get_ref() {
            DeValue::Float(float) => {
                let value = float.as_str().parse::<f64>();
                floats.push((format!("{path}={value:?}"), node.span()));
            }
            DeValue::Array(items) => {
                let items = items.iter().enumerate();
                stack.extend(items.map(|(index, item)| (format!("{path}[{index}]"), item)));
            }
            DeValue::Table(table) => {
                let entries = table.iter().map(|(key, value)| (key.get_ref(), value));
                stack.extend(entries.map(|(key, value)| (format!("{path}.{key:?}"), value)));
            }
            _ => {}
        }
    }
    floats
}
