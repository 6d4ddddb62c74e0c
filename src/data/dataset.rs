//! A data set: the observations that methods see, and the classes that only scoring sees.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{GreyImages, Levels, Table, Values};
use crate::files;

/// Each row's true class, or [`Levels::MISSING`] where it is unknown.
pub type Classes = Levels;

/// A loaded data set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dataset {
    /// The input of methods.
    pub observations: Observations,
    /// The true classes, visible only to scoring and to the simulated user.
    pub classes: Option<Classes>,
    /// The reader's decisions and exclusions, as messages for the user.
    pub notes: Vec<String>,
}

/// The unlabelled content of a data set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Observations {
    /// Rows of features.
    Table(Table),
    /// Small images held in memory.
    Grey(GreyImages),
    /// Image files.
    Photos(Vec<Photo>),
}

/// An image file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Photo {
    /// The path relative to the collection, with `/` as the separator.
    pub name: String,
    /// The path to read it from.
    pub path: PathBuf,
    /// The SHA-256 of its bytes.
    pub checksum: String,
}

impl Observations {
    /// The number of rows or images.
    pub fn row_count(&self) -> usize {
        match self {
            Self::Table(table) => table.rows(),
            Self::Grey(images) => images.count(),
            Self::Photos(photos) => photos.len(),
        }
    }

    /// Computes a SHA-256 of the content that is independent of file, column and category names.
    pub fn checksum(&self) -> String {
        let mut hasher = Sha256::new();
        let mut add_field = |kind: &str, content: &[u8]| {
            hasher.update(format!("{kind} {}:", content.len()));
            hasher.update(content);
        };
        let encode_codes = |levels: &Levels| -> Vec<u8> {
            levels
                .codes
                .iter()
                .flat_map(|code| code.to_le_bytes())
                .collect()
        };
        match self {
            Self::Table(table) => {
                for column in table.columns() {
                    match &column.values {
                        Values::Numeric(numbers) => {
                            let bytes = numbers.iter().flat_map(|number| number.to_le_bytes());
                            add_field("numeric", &bytes.collect::<Vec<u8>>());
                        }
                        Values::Categorical(levels) => {
                            add_field("categorical", &encode_codes(levels))
                        }
                        Values::Ordinal(levels) => add_field("ordinal", &encode_codes(levels)),
                    }
                }
            }
            Self::Grey(images) => add_field(
                &format!("{}x{}", images.width, images.height),
                &images.pixels,
            ),
            Self::Photos(photos) => {
                photos
                    .iter()
                    .for_each(|photo| add_field("photo", photo.checksum.as_bytes()));
            }
        }
        files::encode_hex(&hasher.finalize())
    }
}
