//! The contingency table of clusters and classes.

use super::NoisePolicy;
use super::block_sizes::BlockSizes;
use crate::table::Levels;

/// The number of rows that each cluster shares with each class.
///
/// A noise row is wrong in [`accuracy`](Self::accuracy) and [`purity`](Self::purity), and follows
/// the [`NoisePolicy`] in the pair-counting and entropy scores. A score is `None` where undefined.
///
/// ```
/// use reprise_core::metrics::Contingency;
///
/// let table = Contingency::new(&[Some(1), Some(1), Some(0), None], &[0, 0, 1, 1]);
/// assert_eq!(table.purity(), Some(0.75));
/// assert_eq!(table.macro_purity(), Some(1.0));
/// ```
#[derive(Clone, Debug)]
pub struct Contingency {
    /// For each cluster, its non-zero `(class, row count)` cells.
    pub(super) cells: Vec<Vec<(usize, i64)>>,
    pub(super) cluster_sizes: Vec<i64>,
    /// Includes noise rows.
    pub(super) class_sizes: Vec<i64>,
    /// Includes noise rows.
    pub(super) row_count: i64,
    noise_policy: NoisePolicy,
}

impl Contingency {
    /// Counts the rows whose class is not [`Levels::MISSING`]. Panics if `labels` and `classes`
    /// differ in length.
    pub fn new(labels: &[Option<u32>], classes: &[u32]) -> Self {
        assert_eq!(labels.len(), classes.len(), "each row needs a class");
        let classes = Levels::from_codes(classes);
        let mut class_sizes = vec![0; classes.names.len()];
        let mut keys = Vec::with_capacity(labels.len());
        for (label, &class) in labels.iter().zip(&classes.codes) {
            if class != Levels::MISSING {
                class_sizes[class as usize] += 1;
                keys.extend(label.map(|label| u64::from(label) << 32 | u64::from(class)));
            }
        }
        keys.sort_unstable();
        let to_cell = |run: &[u64]| (run[0] as u32 as usize, run.len() as i64);
        let (cells, cluster_sizes) = keys
            .chunk_by(|a, b| a >> 32 == b >> 32)
            .map(|cluster| {
                (
                    cluster.chunk_by(u64::eq).map(to_cell).collect(),
                    cluster.len() as i64,
                )
            })
            .unzip();
        Self {
            cells,
            cluster_sizes,
            row_count: class_sizes.iter().sum(),
            class_sizes,
            noise_policy: NoisePolicy::default(),
        }
    }

    /// Sets how noise rows count in the pair-counting and entropy scores.
    pub fn with_noise_policy(mut self, noise_policy: NoisePolicy) -> Self {
        self.noise_policy = noise_policy;
        self
    }

    /// Returns the block sizes under the noise policy; `None` if no row is scored.
    pub(super) fn compute_block_sizes(&self) -> Option<BlockSizes> {
        let mut sizes = BlockSizes {
            row_count: self.row_count,
            clusters: self.cluster_sizes.clone(),
            classes: self.class_sizes.clone(),
            cells: Vec::new(),
        };
        let mut noise_counts = self.class_sizes.clone();
        for &(class, size) in self.cells.iter().flatten() {
            sizes.cells.push(size);
            noise_counts[class] -= size;
        }
        match self.noise_policy {
            NoisePolicy::Singletons => {}
            NoisePolicy::Cluster => {
                sizes.clusters.push(noise_counts.iter().sum());
                sizes.cells.extend(noise_counts);
            }
            NoisePolicy::Exclude => {
                for (size, noise_count) in sizes.classes.iter_mut().zip(noise_counts) {
                    *size -= noise_count;
                    sizes.row_count -= noise_count;
                }
            }
        }
        (sizes.row_count > 0).then_some(sizes)
    }
}

pub(super) fn compute_ratio(numerator: i128, denominator: i128) -> Option<f64> {
    (denominator != 0).then(|| numerator as f64 / denominator as f64)
}
