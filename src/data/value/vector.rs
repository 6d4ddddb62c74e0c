//! Parses a vector of numbers that was written into a single cell.

use super::number::is_missing_number_marker;

/// How a vector is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VectorSyntax {
    /// In brackets, as JSON, Python, NumPy, PyTorch, R and PostgreSQL write it.
    Bracketed,
    /// As two or more numbers without brackets.
    Bare,
    /// In brackets, with `...` in place of some elements.
    Abbreviated,
}

/// Removes one pair of brackets and any constructor name, as in `[…]`, `c(…)` or `np.float64(…)`.
fn strip_brackets(text: &str) -> Option<&str> {
    let is_name = |character: char| character.is_ascii_alphanumeric() || character == '.';
    let call = text
        .starts_with(|character: char| character.is_ascii_alphabetic())
        .then(|| text.trim_start_matches(is_name))
        .filter(|rest| rest.starts_with('('));
    let text = call.unwrap_or(text);
    match text.as_bytes() {
        [b'[', .., b']'] | [b'(', .., b')'] | [b'{', .., b'}'] => {
            let inner = text[1..text.len() - 1].trim();
            // The outer parentheses of `f(1), f(2)` are not a pair.
            let first_parenthesis = inner.matches(['(', ')']).next();
            (first_parenthesis != Some(")")).then_some(inner)
        }
        _ => None,
    }
}

/// Parses the trimmed `cell` and appends its elements to `elements`, with NaN for a missing one.
pub fn parse_vector(cell: &str, elements: &mut Vec<f64>) -> Option<VectorSyntax> {
    let mut text = cell;
    while let Some(inner) = strip_brackets(text) {
        // Drops the keyword arguments of `array([…], dtype=float32)`.
        text = match inner.rfind(']') {
            Some(end) if inner.starts_with('[') && inner[end..].contains('=') => &inner[..=end],
            _ => inner,
        };
    }
    let is_bracketed = text.len() < cell.len();
    let mut is_abbreviated = false;
    let is_separator = |character: char| ",;|".contains(character) || character.is_whitespace();
    for token in text.split(is_separator).filter(|token| !token.is_empty()) {
        is_abbreviated |= token == "...";
        let number = token.parse().ok();
        let number = number.or_else(|| strip_brackets(token)?.parse().ok());
        elements.push(
            number.or_else(|| {
                (is_bracketed && is_missing_number_marker(token)).then_some(f64::NAN)
            })?,
        );
    }
    // `f(1)` and `A(2)` are codes, not vectors.
    let is_code = elements.len() < 2 && !cell.contains(['[', '{']);
    match (is_bracketed, is_abbreviated) {
        _ if is_code => None,
        (true, true) if elements.len() > 2 => Some(VectorSyntax::Abbreviated),
        (true, _) => Some(VectorSyntax::Bracketed),
        (false, _) => Some(VectorSyntax::Bare),
    }
}
