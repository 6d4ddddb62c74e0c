//! Text helpers for messages and CSV fields.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

pub use reprise_core::text::*;

/// Returns the last three lines of `log`, joined and prefixed with a colon to end a message.
/// Returns an empty string if there are none.
pub(crate) fn read_log_tail(log: &Path) -> String {
    const TAIL_BYTES: u64 = 400;
    let read = || {
        let mut file = File::open(log)?;
        let start = file.metadata()?.len().saturating_sub(TAIL_BYTES);
        file.seek(SeekFrom::Start(start))?;
        let mut tail = Vec::new();
        file.read_to_end(&mut tail).map(|_| tail)
    };
    let tail = read().unwrap_or_default();
    let tail = String::from_utf8_lossy(&tail);
    let lines: Vec<&str> = tail
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let joined = lines[lines.len().saturating_sub(3)..].join(" | ");
    if joined.is_empty() {
        joined
    } else {
        format!(": {joined}")
    }
}

/// Prefixes `text` with an apostrophe if a spreadsheet would evaluate it as a formula.
/// [`unescape_formula`] is the inverse.
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    if is_formula(text) {
        Cow::Owned(format!("'{text}"))
    } else {
        Cow::Borrowed(text)
    }
}

/// Returns the text that [`escape_formula`] converted to `field`.
pub fn unescape_formula(field: &str) -> &str {
    field
        .strip_prefix('\'')
        .filter(|text| is_formula(text))
        .unwrap_or(field)
}

/// Ignores leading apostrophes, so that escaping is reversible for every text.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(['\'', ' ']);
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.len() > 1 && !is_number
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formula_escaping_is_reversible() {
        assert_eq!(escape_formula("=1+1"), "'=1+1");
        assert_eq!(escape_formula("-1.5"), "-1.5");
        for text in ["=1+1", "'=1+1", "'tis", "+", "@SUM(A1)", "", "iris"] {
            assert_eq!(unescape_formula(&escape_formula(text)), text);
        }
    }
}
