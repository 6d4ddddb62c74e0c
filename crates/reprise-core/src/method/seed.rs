//! Random numbers that depend on the repeat, the data and the stage, and never on parameters.

use rand::SeedableRng;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The generator for all random choices. Its stream is identical on all platforms.
pub type Random = rand_chacha::ChaCha8Rng;

/// The root seed of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Seed(pub u64);

impl Seed {
    /// Derives an independent seed for `key`, such as the index of a start.
    pub fn derive(self, key: impl std::fmt::Display) -> Self {
        let digest = Sha256::digest(format!("{}/{key}", self.0));
        Self(u64::from_le_bytes(std::array::from_fn(|index| {
            digest[index]
        })))
    }

    /// Creates the generator for `stage`.
    pub fn random(self, stage: impl std::fmt::Display) -> Random {
        Random::seed_from_u64(self.derive(stage).0)
    }
}
