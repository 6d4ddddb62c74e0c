//! Typed tables, images and labels, and the catalogue and readers that supply them.

pub mod catalog;
mod dataset;
mod error;
pub mod frame;
mod generate;
pub mod images;
pub mod limits;
mod load;
mod message;
mod npy;
pub(crate) mod parquet;
mod perturb;
pub mod reader;
mod request;
pub mod typing;
pub(crate) mod value;

pub use catalog::Store;
pub use dataset::{Classes, Dataset, Observations, Photo};
pub use error::DataError;
pub use generate::{Blobs, Generator, Mixed, Spirals};
pub(crate) use load::{RawTable, resolve_classes};
pub use load::{TableFile, load, read_table};
pub(crate) use message::quote_for_shell;
pub use message::{format_excerpt, sanitize_text};
pub use perturb::Perturbation;
pub use reprise_core::images::GreyImages;
pub use reprise_core::table::{Column, Levels, Table, Values};
pub use request::{DateOrder, Decimal, Request};
