//! The test accuracy of a classifier that was trained on cluster labels.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{ClusteringInput, Metric, MetricInfo, MetricResult};
use crate::table::Levels;

#[derive(Default)]
pub(super) struct Recognition;

impl Metric for Recognition {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "recognition",
        summary: "Accuracy on the data set's `test` images of a network trained on the clusters",
        needs_test_set: true,
        companions: &["clusters"],
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        let test = input.test_predictions()?;
        let (labels, classes) = (input.labels(), input.classes()?);
        Ok(Some(compute_recognition_rate(
            labels,
            classes,
            &test.clusters,
            &test.classes,
        )))
    }
}

/// Returns the fraction of test images whose `predicted` cluster maps to their class.
///
/// A cluster maps to the majority class of its training images, the lowest-numbered in a tie.
/// `train_classes` and `test_classes` must use the same numbering. Images of unknown class are
/// excluded, and the result is 0 if none remains.
fn compute_recognition_rate(
    train_labels: &[Option<u32>],
    train_classes: &[u32],
    predicted: &[u32],
    test_classes: &[u32],
) -> f64 {
    let mut votes: BTreeMap<u32, BTreeMap<u32, usize>> = BTreeMap::new();
    for (label, &class) in train_labels.iter().zip(train_classes) {
        if let Some(cluster) = label.filter(|_| class != Levels::MISSING) {
            *votes.entry(cluster).or_default().entry(class).or_default() += 1;
        }
    }
    let find_majority_class = |(cluster, votes): (u32, BTreeMap<u32, usize>)| {
        let majority = votes.into_iter().min_by_key(|&(_, count)| Reverse(count));
        majority.map(|(class, _)| (cluster, class))
    };
    let cluster_classes: BTreeMap<u32, u32> =
        votes.into_iter().filter_map(find_majority_class).collect();
    let labelled_images = test_classes
        .iter()
        .filter(|&&class| class != Levels::MISSING);
    let predictions = predicted.iter().zip(test_classes);
    let correct_predictions =
        predictions.filter(|&(cluster, class)| cluster_classes.get(cluster) == Some(class));
    correct_predictions.count() as f64 / labelled_images.count().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNKNOWN: u32 = Levels::MISSING;

    #[test]
    fn clusters_map_to_their_training_majority() {
        let labels = [Some(7), Some(7), Some(7), Some(2), None, None, Some(4)];
        let classes = [0, 0, 1, 1, 2, 2, 0];
        let rate = compute_recognition_rate(&labels, &classes, &[7, 7, 2, 4, 2], &[0, 1, 1, 0, 2]);
        assert_eq!(rate, 0.6);
    }

    #[test]
    fn a_tie_goes_to_the_lowest_class_regardless_of_the_test_images() {
        assert_eq!(
            compute_recognition_rate(&[Some(0); 2], &[5, 3], &[0; 4], &[5, 5, 5, 3]),
            0.25
        );
    }

    #[test]
    fn unknown_classes_neither_vote_nor_count() {
        let labels = [Some(0), Some(0), Some(0), Some(1)];
        let classes = [UNKNOWN, UNKNOWN, 1, UNKNOWN];
        assert_eq!(
            compute_recognition_rate(&labels, &classes, &[0, 1, 1], &[1, UNKNOWN, 1]),
            0.5
        );
    }
}
