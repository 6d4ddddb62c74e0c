//! Persists expensive stages of a method across runs.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Input;
use crate::method::MethodError;

/// Persistent storage for the stages of one database. It returns only what the same build saved for
/// the same features, and may evict entries.
pub trait StageCache: Send + Sync {
    /// Returns the content saved under `key`, if any.
    fn load(&self, key: &str) -> Option<Vec<u8>>;

    /// Saves `content` under `key`, ignoring write errors.
    fn save(&self, key: &str, content: &[u8]);
}

impl Input {
    /// Like [`crate::method::Stages::get`], but also loads and saves the stage in `stage_cache`.
    pub fn get_cached_stage<T: Serialize + DeserializeOwned + Send + Sync + 'static>(
        &self,
        key: String,
        compute: impl FnOnce() -> Result<T, MethodError>,
    ) -> Result<Arc<T>, MethodError> {
        self.stages.get(&key, || {
            let Some(stage_cache) = &self.stage_cache else {
                return compute();
            };
            let key = format!("{} {key}", std::any::type_name::<T>());
            let content = stage_cache.load(&key);
            if let Some(value) = content.and_then(|content| postcard::from_bytes(&content).ok()) {
                return Ok(value);
            }
            let value = compute()?;
            let content = postcard::to_vec(&value).expect("a stage is serialisable");
            stage_cache.save(&key, &content);
            Ok(value)
        })
    }
}
