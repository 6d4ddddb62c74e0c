//! Resolves a name on the command line to entries of a spec, for `--only` and `--set`.

use std::cmp::Reverse;

/// The top-level keys that hold lists of named entries.
pub const ENTRY_SECTIONS: [&str; 3] = ["dataset", "method", "metric"];

/// The qualifier that selects every entry with a name, even if one has it as its title.
pub const ALL_QUALIFIER: &str = "all";

/// A `[[dataset]]`, `[[method]]` or `[[metric]]`.
pub struct Candidate {
    /// The kind of entry, which is also the qualifier that restricts a reference to it.
    pub section: &'static str,
    pub title: String,
    pub name: String,
}

/// Returns the index of each candidate that `reference`, of the form `[QUALIFIER.]NAME.KEY`, refers
/// to, with its `KEY`. The longest `NAME` wins, and a title outranks a name.
pub fn resolve_reference<'r>(
    reference: &'r str,
    candidates: &[Candidate],
) -> Vec<(usize, &'r str)> {
    let strip_segment = |text: &'r str, name: &str| text.strip_prefix(name)?.strip_prefix('.');
    let search = |text: &'r str, qualifier: Option<&str>| {
        let is_all = qualifier == Some(ALL_QUALIFIER);
        let mut matches = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            if is_all || qualifier.is_none_or(|section| section == candidate.section) {
                let names = [(&candidate.title, !is_all), (&candidate.name, false)].into_iter();
                let ranked_matches = names.filter_map(|(name, is_title)| {
                    let key = strip_segment(text, name)?;
                    Some(((Reverse(key.len()), is_title), index, key))
                });
                matches.extend(ranked_matches.max());
            }
        }
        let best_rank = matches.iter().map(|it| it.0).max();
        matches.retain(|it| Some(it.0) == best_rank);
        Vec::from_iter(matches.into_iter().map(|(_, index, key)| (index, key)))
    };
    ENTRY_SECTIONS
        .into_iter()
        .chain([ALL_QUALIFIER])
        .find_map(|qualifier| {
            Some(search(
                strip_segment(reference, qualifier)?,
                Some(qualifier),
            ))
        })
        .filter(|matches| !matches.is_empty())
        .unwrap_or_else(|| search(reference, None))
}

/// Fails if `reference` matched entries of more than one of the `sections`.
pub fn ensure_one_section<'a>(
    reference: &str,
    mut sections: impl Iterator<Item = &'a str>,
) -> Result<(), String> {
    let first = sections.next().unwrap_or_default();
    match sections.find(|section| *section != first) {
        Some(second) => Err(format!(
            "`{reference}` refers to a [[{first}]] and to a [[{second}]]; write \
             `{first}.{reference}` or `{second}.{reference}`"
        )),
        None => Ok(()),
    }
}
