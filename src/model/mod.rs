//! Fits one clustering method without a spec, and labels new rows with the result.
//!
//! ```
//! use reprise::data::{Request, read_table};
//! use reprise::model::{Configuration, Model};
//! use reprise::{cluster::Items, method::Seed, registry::Registry};
//!
//! let typed = read_table("height\n1.5\n1.6\n9.1\n".into(), &Request::default())?.typed;
//! let settings = [("k".to_owned(), 2.into())].into_iter().collect();
//! let configuration = Configuration::new(&Registry::default(), "k-means", &settings)?;
//! let fit = configuration.fit(Items::Table(typed.table.into()), typed.schema, Seed(0))?;
//!
//! let model = Model::from_bytes(&fit.model.to_bytes()?)?;
//! let schema = Some(model.schema().clone());
//! let request = Request { schema, ..Request::default() };
//! let new_rows = read_table("height\n8\n2\n".into(), &request)?.typed.table;
//! assert_eq!(model.predict(&new_rows)?.labels, [Some(1), Some(0)]);
//! # anyhow::Ok(())
//! ```

mod configuration;
mod file;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::Context;
use serde::{Deserialize, Serialize};

pub use self::configuration::{Configuration, Fit, find_clusterer, list_representation_keys};
pub use crate::cluster::model::Prediction;
use crate::cluster::model::{Predictor, Training, align_columns};
use crate::data::typing::Schema;
use crate::data::{Column, Table, Values};
use crate::descriptor;

/// A fitted method. Its predictor is built on first use, and shared by its clones.
#[derive(Clone, Debug)]
pub struct Model {
    metadata: Metadata,
    /// `None` for a model that was read from a file, which has its predictor already.
    training: Option<Training>,
    /// Whether the method reported prototypes or components in this process.
    has_components: bool,
    predictor: Arc<OnceLock<Predictor>>,
}

/// The part of a model file that precedes the predictor.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Metadata {
    method_name: String,
    schema: Schema,
    is_distance_matrix: bool,
    /// The descriptor settings as JSON, if the rows describe photographs.
    descriptor: Option<String>,
}

impl Model {
    /// The name of the method that was fitted.
    pub fn method_name(&self) -> &str {
        &self.metadata.method_name
    }

    /// How the training columns were read. Pass it as `Request::schema` to read new rows.
    pub fn schema(&self) -> &Schema {
        &self.metadata.schema
    }

    /// Records that the rows are the features of photographs under `descriptor`.
    pub fn with_descriptor(
        mut self,
        descriptor: &descriptor::Representation,
    ) -> anyhow::Result<Self> {
        self.metadata.descriptor = Some(serde_json::to_string(descriptor)?);
        Ok(self)
    }

    /// Returns the descriptor settings, if the model was fitted to photographs.
    pub fn parse_descriptor(&self) -> anyhow::Result<Option<descriptor::Representation>> {
        let json = self.metadata.descriptor.as_deref();
        (json.map(serde_json::from_str).transpose())
            .context("the model's descriptor is unknown; upgrade reprise")
    }

    /// Labels the rows of `table`, whose columns are matched by name. Distances to the training
    /// rows are matched by position unless they have the names of the training columns.
    pub fn predict(&self, table: &Table) -> anyhow::Result<Prediction> {
        let sorted_table = self.sort_distance_columns(table);
        Ok((self.get_predictor()?).predict(sorted_table.as_ref().unwrap_or(table))?)
    }

    /// Returns a row for each cluster in the columns' own units, with the most frequent level of a
    /// category, if the method has prototypes or components.
    pub fn compute_centres(&self) -> Option<Table> {
        if self.training.is_some() && !self.has_components {
            return None;
        }
        self.get_predictor().ok()?.compute_centres()
    }

    /// Encodes the model file.
    pub fn to_bytes(&self) -> anyhow::Result<Vec<u8>> {
        file::encode_model(&self.metadata, self.get_predictor()?)
    }

    /// Reads the model file at `path`.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Self::from_bytes(&file::read_bytes(path)?)
    }

    /// Decodes a model file.
    pub fn from_bytes(bytes: &[u8]) -> anyhow::Result<Self> {
        let (metadata, predictor) = file::decode_model(bytes)?;
        Ok(Self {
            metadata,
            training: None,
            has_components: false,
            predictor: Arc::new(predictor.into()),
        })
    }

    fn get_predictor(&self) -> anyhow::Result<&Predictor> {
        // It is built outside the lock, where a waiting rayon thread could block its own work.
        if let (None, Some(training)) = (self.predictor.get(), &self.training) {
            _ = self.predictor.set(training.build_predictor()?);
        }
        Ok((self.predictor.get()).expect("a model has training rows or a predictor"))
    }

    /// Returns the columns of `table` in training order, if they are named distances.
    fn sort_distance_columns(&self, table: &Table) -> Option<Table> {
        let column_count = self.schema().iter_names().count();
        if !self.metadata.is_distance_matrix || column_count != table.columns().len() {
            return None;
        }
        let columns = self.schema().iter_names().map(|name| Column {
            name: name.to_owned(),
            values: Values::Numeric(Vec::new()),
        });
        Some(align_columns(&Vec::from_iter(columns), table).ok()?.0)
    }
}
