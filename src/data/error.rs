//! The error type for loading data.

use std::fmt::Display;

/// A failure to load data. Its message names the file, the position and the remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct DataError {
    message: String,
    key: Option<&'static str>,
    is_unavailable: bool,
}

impl DataError {
    /// Whether catalogue data could be neither found nor downloaded.
    pub fn is_unavailable(&self) -> bool {
        self.is_unavailable
    }

    /// The [`Request`](super::Request) key that caused the error or would resolve it.
    pub fn key(&self) -> Option<&str> {
        self.key
    }

    pub(crate) fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            key: None,
            is_unavailable: false,
        }
    }

    pub(super) fn with_key(key: &'static str, message: impl Display) -> Self {
        Self {
            key: Some(key),
            ..Self::new(message)
        }
    }

    pub(super) fn new_unavailable(message: impl Display) -> Self {
        Self {
            is_unavailable: true,
            ..Self::with_key("name", message)
        }
    }

    /// Prefixes the message with `source`, the name of the file or data set.
    pub(super) fn with_source(self, source: impl Display) -> Self {
        Self {
            message: format!("{source}: {}", self.message),
            ..self
        }
    }
}
