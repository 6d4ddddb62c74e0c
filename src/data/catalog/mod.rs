//! The public data sets that specs can name, as listed in `datasets/*.toml`.

mod batteries;
mod digits;
mod download;
mod photos;
mod store;
mod tables;
mod weights;

pub use download::Downloader;
pub use store::{DOWNLOAD_DIRECTORY, Store};
pub use weights::WeightSource;

use std::sync::LazyLock;

use serde::Deserialize;

use super::{DataError, Dataset, Request};
use crate::{files, text};

/// A data set of the catalogue.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Its name in specs.
    pub name: String,
    /// A one-line description.
    pub summary: String,
    /// Its authors.
    pub credit: String,
    /// Its terms of use.
    pub licence: String,
    /// The number of rows or images.
    pub rows: usize,
    /// The benchmark battery that it belongs to, such as `fcps`.
    pub battery: Option<String>,
    #[serde(default)]
    files: Vec<RemoteFile>,
    /// The checksum of the values and classes, for files that have no checksum of their own.
    content: Option<String>,
    /// The columns' names, for a file with no header.
    #[serde(default)]
    columns: Vec<String>,
    #[serde(default)]
    table: Request,
    /// The table of which this is a sample.
    sample_of: Option<String>,
    digits: Option<digits::DigitSelection>,
    photos: Option<photos::PhotoCollection>,
}

/// A file that is not bundled.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct RemoteFile {
    /// Its path relative to a mirror or the download directory.
    path: String,
    /// Its URLs, in order of preference.
    urls: Vec<String>,
    sha256: Option<String>,
}

/// Returns every data set of the catalogue.
pub fn list_entries() -> &'static [Entry] {
    #[derive(Deserialize)]
    struct Catalog {
        dataset: Vec<Entry>,
    }
    static CATALOG: LazyLock<Vec<Entry>> = LazyLock::new(|| {
        let mut catalog: Catalog = toml::from_str(include_str!("../../../datasets/catalog.toml"))
            .expect("a test parses the catalogue");
        catalog.dataset.extend(batteries::build_entries());
        catalog.dataset
    });
    &CATALOG
}

/// Returns the data set called `name`.
pub fn find_entry(name: &str) -> Result<&'static Entry, DataError> {
    list_entries()
        .iter()
        .find(|entry| entry.name == name)
        .ok_or_else(|| {
            let names: Vec<&str> = list_entries()
                .iter()
                .map(|entry| entry.name.as_str())
                .collect();
            let message = text::format_unknown_name("data set", name, &names);
            DataError::with_key(
                "name",
                format!("{message} (for a file of your own, give its `path`)"),
            )
        })
}

impl Entry {
    /// Whether it is compiled into the program, and so needs no download.
    pub fn is_bundled(&self) -> bool {
        self.files.is_empty() && self.sample_of.is_none()
    }

    /// Returns the names of its reference labellings, if it belongs to a battery.
    pub fn list_labellings(&self) -> Vec<String> {
        let count = self.battery.as_ref().map_or(0, |_| self.files.len() - 1);
        batteries::list_labellings(count)
    }

    /// Loads the data set. The column types and label of `request` override the catalogue's.
    pub fn load(&self, request: &Request, store: &Store) -> Result<Dataset, DataError> {
        let load_dataset = || {
            if let Some(selection) = &self.digits {
                request.refuse_table_keys("images")?;
                selection.load(self, store)
            } else if let Some(collection) = &self.photos {
                request.refuse_table_keys("images")?;
                collection.load(self, store)
            } else {
                request.refuse_file_keys("a data set of the catalogue")?;
                let load_table = match self.battery {
                    Some(_) => batteries::load_table,
                    None => tables::load_table,
                };
                load_table(self, &request.for_data_file(), store)
            }
        };
        load_dataset().map_err(|error| error.with_source(&self.name))
    }
}

/// Computes the checksum of the values and classes, for comparison with `Entry::content`.
fn compute_content_checksum(dataset: &Dataset) -> String {
    let codes = dataset.classes.iter().flat_map(|classes| &classes.codes);
    let classes: Vec<u8> = codes.flat_map(|code| code.to_le_bytes()).collect();
    files::compute_checksum(&[dataset.observations.checksum().as_bytes(), &classes].concat())
}
