//! The stored format of results: the interface between `run` and `report`.

mod adjustment_rows;
mod directory;
mod integrity;
mod manifest;
mod metric_records;
pub(crate) mod migration;
mod output_files;
mod outputs;
pub(crate) mod ownership;
mod params;
mod rows;
mod string_pool;

pub use directory::{
    Rendered, Results, is_result_directory, list_result_directories, require_result_directories,
    write_results,
};
pub use manifest::{DatasetRecord, FORMAT, Machine, Manifest, MethodRecord};
pub use metric_records::{MetricRecord, NoiseAdjustment};
pub use output_files::OutputIndex;
pub(crate) use output_files::write_outputs;
pub use outputs::{
    DatasetView, Excerpt, MAX_STORED_RANKS, Output, StoredImages, UMAP_AXES, ViewRequirements,
};
pub use params::{ParamsOrder, format_params, format_value, parse_params};
pub(crate) use rows::SIGNIFICANT_DIGITS;
pub use rows::{CellId, Score, Status, Timing, read_scores};
pub(crate) use string_pool::StringPool;
