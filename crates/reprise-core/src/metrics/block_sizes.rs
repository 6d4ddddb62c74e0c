//! The sizes from which the pair-counting and entropy scores are computed.

/// The block sizes of the clusters, the classes and their intersections. Each row that a list does
/// not cover is a singleton block.
pub(super) struct BlockSizes {
    pub row_count: i64,
    pub clusters: Vec<i64>,
    pub classes: Vec<i64>,
    pub cells: Vec<i64>,
}

/// Counts of unordered pairs of rows, wide enough to be multiplied.
pub(super) struct PairCounts {
    pub total: i128,
    pub same_cluster: i128,
    pub same_class: i128,
    pub same_both: i128,
}

/// Entropies in nats.
pub(super) struct Entropies {
    pub clusters: f64,
    pub classes: f64,
    pub mutual_information: f64,
}

impl Entropies {
    /// Returns the mutual information divided by `entropy`; 1 if that is 0.
    pub fn normalise_information(&self, entropy: f64) -> f64 {
        match entropy {
            0.0 => 1.0,
            _ => (self.mutual_information / entropy).min(1.0),
        }
    }
}

impl BlockSizes {
    pub fn count_pairs(&self) -> PairCounts {
        let choose_two = |&size: &i64| i128::from(size) * i128::from(size - 1) / 2;
        PairCounts {
            total: choose_two(&self.row_count),
            same_cluster: self.clusters.iter().map(choose_two).sum(),
            same_class: self.classes.iter().map(choose_two).sum(),
            same_both: self.cells.iter().map(choose_two).sum(),
        }
    }

    pub fn compute_entropies(&self) -> Entropies {
        let [clusters, classes, joint] =
            [&self.clusters, &self.classes, &self.cells].map(|sizes| self.compute_entropy(sizes));
        Entropies {
            clusters,
            classes,
            mutual_information: (clusters + classes - joint).max(0.0),
        }
    }

    /// Returns the `sizes` above 1 in ascending order, and the number of singleton blocks. The
    /// fixed order makes a sum over them independent of the cluster numbering.
    pub fn split_singletons(&self, sizes: &[i64]) -> (Vec<i64>, i64) {
        let mut sizes: Vec<i64> = sizes.iter().copied().filter(|&size| size > 1).collect();
        sizes.sort_unstable();
        let singleton_count = self.row_count - sizes.iter().sum::<i64>();
        (sizes, singleton_count)
    }

    fn compute_entropy(&self, sizes: &[i64]) -> f64 {
        let compute_term = |size: i64| {
            let probability = size as f64 / self.row_count as f64;
            -probability * libm::log(probability)
        };
        let (sizes, singleton_count) = self.split_singletons(sizes);
        sizes.into_iter().map(compute_term).sum::<f64>() + singleton_count as f64 * compute_term(1)
    }
}
