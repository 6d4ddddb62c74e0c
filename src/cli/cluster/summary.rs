//! Prints the summary of a clustering or a prediction to standard error.

use std::collections::HashSet;

use super::profile;
use crate::cli::output;
use crate::cluster::{Clustering, Input, Representation, Scaling};
use crate::data::Classes;
use crate::data::typing::ColumnType;
use crate::metrics::Contingency;
use crate::model::Configuration;
use crate::text;

/// Prints the number of clusters, what distinguishes each in `input`, and the method's notes.
pub fn print_result(
    configuration: &Configuration,
    clustering: &Clustering,
    input: &Input,
    column_types: &[(String, ColumnType)],
) {
    let signature = configuration.method.signature;
    let counts = format_counts(&clustering.labels, 0);
    output::print_to_stderr(format_args!("{} found {counts}", signature.info.name));
    if !input.is_distance_matrix() && !column_types.is_empty() {
        let table = input.unscaled_table();
        for line in profile::describe_clusters(table, column_types, &clustering.labels) {
            output::print_to_stderr(format_args!("  {line}"));
        }
    }
    output::print_notes(&clustering.details.notes);
    if clustering.count_clusters() == 0 && signature.parameters().get("eps").is_some() {
        output::print_notes([explain_eps(input.representation())]);
    }
}

/// Formats the number of clusters and noise rows in `labels`, of which `empty_row_count` have no
/// label because they have no value.
pub fn format_counts(labels: &[Option<u32>], empty_row_count: usize) -> String {
    let cluster_count = labels.iter().flatten().collect::<HashSet<_>>().len();
    let clusters = text::format_count(cluster_count, "cluster");
    match labels.iter().filter(|label| label.is_none()).count() - empty_row_count {
        0 => clusters,
        noise_count => format!(
            "{clusters} and {} of noise",
            text::format_count(noise_count, "row")
        ),
    }
}

/// Prints a note if there are rows without any value.
pub fn print_empty_row_count(row_count: usize) {
    if row_count > 0 {
        let rows = text::format_count(row_count, "row");
        output::print_notes([format!("no cluster for {rows} without any value")]);
    }
}

/// Explains the unit of `eps`, for a result in which every row is noise.
fn explain_eps(representation: &Representation) -> String {
    const REMEDY: &str =
        "omit `eps` to have it chosen from the data, raise it, or lower `min_points`";
    let scale = match representation.resolve_scaling() {
        Scaling::MinMax => "scaled to [0, 1]",
        Scaling::ZScore => "scaled to a standard deviation of 1",
        Scaling::None => return format!("every row is noise; {REMEDY}"),
    };
    format!(
        "every row is noise. `eps` is a distance on columns {scale}; {REMEDY}. To give `eps` in the columns' own units, pass --set distance=euclidean --set scaling=none"
    )
}

/// Prints the agreement of `labels` with the true `classes`.
pub fn print_scores(labels: &[Option<u32>], classes: &Classes) {
    let contingency = Contingency::new(labels, &classes.codes);
    let scores = [
        ("accuracy", contingency.accuracy()),
        ("purity", contingency.purity()),
        ("ari", contingency.ari()),
        ("nmi", contingency.nmi()),
    ];
    let scores = scores.map(|(name, score)| match score {
        Some(score) => format!("{name} {score:.4}"),
        None => format!("{name} undefined"),
    });
    let count = classes.names.len();
    let noun = if count == 1 { "class" } else { "classes" };
    output::print_to_stderr(format_args!(
        "against {count} {noun}: {}",
        scores.join(", ")
    ));
    let unlabelled_count = classes
        .codes
        .iter()
        .filter(|&&code| code == Classes::MISSING)
        .count();
    if unlabelled_count > 0 {
        output::print_notes([format!(
            "the scores leave out {} without a label",
            text::format_count(unlabelled_count, "row")
        )]);
    }
}
