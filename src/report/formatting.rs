//! Formats numbers, lists and statuses for reports.

use crate::metrics::NoisePolicy;
use crate::results::Status;
use crate::text::round_to_significant_digits;

/// The placeholder for a missing value.
pub const MISSING_PLACEHOLDER: &str = "–";

/// Returns the name of `status` in the result files.
pub fn format_status(status: Status) -> &'static str {
    match status {
        Status::Ok => "ok",
        Status::Failed => "failed",
        Status::Timeout => "timeout",
        Status::Skipped => "skipped",
    }
}

/// Joins `names` for a sentence, truncating a long list.
pub fn format_list(names: impl ExactSizeIterator<Item = String>) -> String {
    const MAX_LISTED_NAMES: usize = 12;
    let omitted_count = names.len().saturating_sub(MAX_LISTED_NAMES);
    let listed: Vec<String> = names.take(MAX_LISTED_NAMES).collect();
    let has_commas = listed.iter().any(|name| name.contains(','));
    let listed = listed.join(if has_commas { "; " } else { ", " });
    match omitted_count {
        0 => listed,
        _ => format!("{listed} and {omitted_count} more"),
    }
}

/// Formats `value` to `digits` significant digits, without trailing zeros. The integer part is
/// never rounded.
pub fn format_significant(value: f64, digits: usize) -> String {
    let integer_digits = value.abs().log10().max(0.0) as usize + 1;
    match round_to_significant_digits(value, digits.max(integer_digits)) + 0.0 {
        0.0 => "0".into(),
        value if (1e-5..1e15).contains(&value.abs()) => value.to_string(),
        value => format!("{value:e}"),
    }
}

/// Formats `value` to `decimal_places`. A value that rounds to zero has no sign.
pub fn format_fixed(value: f64, decimal_places: usize) -> String {
    let text = format!("{value:.decimal_places$}");
    match text.strip_prefix('-') {
        Some(magnitude) if magnitude.bytes().all(|digit| matches!(digit, b'0' | b'.')) => {
            magnitude.into()
        }
        _ => text,
    }
}

/// Explains the kinds of `label_use` in `uses`; `None` if all are `none`.
pub fn describe_label_uses(uses: &[&str]) -> Option<String> {
    const MEANINGS: [(&str, &str); 3] = [
        ("k", "the number of clusters was given"),
        ("feedback", "results were marked by their class"),
        (
            "tuned",
            "the setting was chosen by a score that uses the classes",
        ),
    ];
    let is_used = |kind: &str| uses.iter().any(|u| u.split('+').any(|part| part == kind));
    let meanings = MEANINGS.iter().filter(|(kind, _)| is_used(kind));
    let meanings: Vec<String> = meanings
        .map(|(kind, is)| format!("{kind} = {is}"))
        .collect();
    (!meanings.is_empty()).then(|| format!("Label use: {}.", meanings.join("; ")))
}

/// Explains how noise rows are scored; `None` for the default policy.
pub fn describe_noise_policy(policy: NoisePolicy) -> Option<&'static str> {
    match policy {
        NoisePolicy::Singletons => None,
        NoisePolicy::Cluster => Some("Noise rows are scored as one cluster."),
        NoisePolicy::Exclude => Some("Noise rows are excluded from the scores."),
    }
}

/// Terminates `clause` with a full stop. It is not capitalised, since it may begin with a name.
pub fn terminate_sentence(clause: &str) -> String {
    let clause = clause.trim();
    let stop = if clause.ends_with(['.', '?', '!']) {
        ""
    } else {
        "."
    };
    format!("{clause}{stop}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_formatted_without_trailing_zeros_or_negative_zero() {
        let formatted =
            [0.94961, 3.0, 48842.4, -0.0, 1.5e-9].map(|value| format_significant(value, 4));
        assert_eq!(formatted, ["0.9496", "3", "48842", "0", "1.5e-9"]);
        assert_eq!(
            [format_fixed(-0.0004, 3), format_fixed(-0.25, 2)],
            ["0.000", "-0.25"]
        );
    }
}
