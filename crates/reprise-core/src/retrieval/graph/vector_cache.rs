//! A lazily computed vector for each image.

use std::sync::OnceLock;

/// The largest database that is cached; its vectors take at most 32 MB.
const MAX_IMAGES: usize = 2048;

/// Shares per-image vectors among the queries of an experiment.
pub struct VectorCache(Vec<OnceLock<Vec<f64>>>);

impl VectorCache {
    /// Returns `None` if `image_count` exceeds [`MAX_IMAGES`].
    pub fn new(image_count: usize) -> Option<Self> {
        (image_count <= MAX_IMAGES).then(|| Self(vec![OnceLock::new(); image_count]))
    }

    pub fn get_or_compute(&self, image: usize, compute: impl FnOnce() -> Vec<f64>) -> &[f64] {
        let slot = &self.0[image];
        slot.get().unwrap_or_else(|| {
            // Computed outside `get_or_init`, which would deadlock if this thread stole another
            // query while waiting for parallel work.
            let vector = compute();
            slot.get_or_init(|| vector)
        })
    }
}
