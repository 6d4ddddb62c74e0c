//! Formatting helpers for error messages.

/// Returns the candidate most similar to a misspelt `word`, if its Jaro–Winkler similarity is at
/// least 0.8.
pub fn find_most_similar<S: AsRef<str>>(word: &str, candidates: &[S]) -> Option<String> {
    let word = word.to_lowercase();
    candidates
        .iter()
        .map(|candidate| {
            let candidate = candidate.as_ref();
            (
                strsim::jaro_winkler(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(similarity, _)| *similarity >= 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate.to_owned())
}

/// Formats an error for an unknown `word` of this `kind`, with the most similar candidate or else
/// the list of `candidates`.
pub fn format_unknown_name<S: AsRef<str>>(kind: &str, word: &str, candidates: &[S]) -> String {
    const MAX_LISTED: usize = 40;
    if let Some(suggestion) = find_most_similar(word, candidates) {
        return format!("unknown {kind} `{word}`; did you mean `{suggestion}`?");
    }
    if candidates.is_empty() {
        return format!("unknown {kind} `{word}`; there are none to choose from");
    }
    let listed: Vec<&str> = candidates
        .iter()
        .take(MAX_LISTED)
        .map(AsRef::as_ref)
        .collect();
    let ellipsis = if candidates.len() > MAX_LISTED {
        ", …"
    } else {
        ""
    };
    format!(
        "unknown {kind} `{word}`; choose from {}{ellipsis}",
        listed.join(", ")
    )
}

/// Formats a count with its noun: "1 row", "2 rows".
pub fn format_count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Rounds `number` to `digits` significant decimal digits.
pub fn round_to_significant_digits(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1)
        .parse()
        .unwrap_or(number)
}

/// Formats a byte count in decimal units: "8.5 GB".
pub fn format_bytes(size: u64) -> String {
    match size as f64 {
        size if size >= 1e9 => format!("{:.1} GB", size / 1e9),
        size if size >= 1e6 => format!("{:.1} MB", size / 1e6),
        size => format!("{:.1} kB", size / 1e3),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_name_gets_a_suggestion_or_the_list_of_choices() {
        let methods = ["fdca", "k-means", "dbscan"];
        assert_eq!(
            format_unknown_name("method", "KMeans", &methods),
            "unknown method `KMeans`; did you mean `k-means`?"
        );
        assert_eq!(
            format_unknown_name("method", "zzz", &methods),
            "unknown method `zzz`; choose from fdca, k-means, dbscan"
        );
    }
}
