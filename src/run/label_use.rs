//! Determines the `label_use` of a setting.

use serde_json::Value;

use crate::command::Command;
use crate::method::Method;
use crate::registry::Entry;
use crate::spec::{K_CLASSES, MethodSpec, Setting};

const TUNED: &str = "tuned";
const NO_LABEL_USE: &str = "none";

/// Whether `method` runs an external program.
pub fn is_command(method: &MethodSpec) -> bool {
    method.entry.name() == Command::INFO.name
}

/// Whether the parameter `key = value` is replaced by the data set's number of classes.
pub fn is_class_count(method: &MethodSpec, key: &str, value: &Value) -> bool {
    value == K_CLASSES && (key == "k" || is_command(method))
}

/// Whether the parameter `key = value` specifies the number of clusters.
fn specifies_cluster_count(method: &MethodSpec, key: &str, value: &Value) -> bool {
    // Its names in scikit-learn, R and similar libraries, without separators.
    const CLUSTER_COUNT_KEYS: [&str; 8] = [
        "clusters",
        "nclusters",
        "numclusters",
        "nclust",
        "centers",
        "centres",
        "nclasses",
        "numclasses",
    ];
    let is_cluster_count_key =
        || CLUSTER_COUNT_KEYS.contains(&&*key.to_lowercase().replace(['_', '-'], ""));
    key == "k"
        || is_class_count(method, key, value)
        || (is_command(method) && value.is_number() && is_cluster_count_key())
}

/// Returns the `label_use` of `setting`.
pub fn determine_label_use(method: &MethodSpec, setting: &Setting) -> String {
    let is_true_labels = matches!(method.entry, Entry::TrueLabels);
    let parameters = setting.method.to_parameters();
    let uses_feedback =
        matches!(method.entry, Entry::Retriever(entry) if (entry.feedback)(&parameters).is_some());
    let uses = [
        (
            "k",
            is_true_labels
                || parameters
                    .iter()
                    .any(|(key, value)| specifies_cluster_count(method, key, value)),
        ),
        ("feedback", is_true_labels || uses_feedback),
        (
            TUNED,
            method
                .best
                .as_ref()
                .is_some_and(|best| best.info.needs_classes),
        ),
    ];
    let uses: Vec<&str> = uses
        .into_iter()
        .filter_map(|(name, applies)| applies.then_some(name))
        .collect();
    if uses.is_empty() {
        NO_LABEL_USE.into()
    } else {
        uses.join("+")
    }
}

/// Returns the `label_use` that a setting has on its own, given the one that it has when `best`
/// selects it.
pub fn remove_tuning(label_use: &str) -> &str {
    match label_use {
        TUNED => NO_LABEL_USE,
        _ => label_use.trim_end_matches(TUNED).trim_end_matches('+'),
    }
}
