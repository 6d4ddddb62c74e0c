//! The input of a clustering method: unlabelled rows and their distances.

mod reduction;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::reduction::Reduction;
use super::Scaling;
use super::imputation::MissingPolicy;
use super::subset::Subset;
use crate::distance::tree::Tree;
use crate::distance::{
    Cosine, CwSsim, Dense, Distance, Minkowski, Mixed, Norm, Precomputed, Quantiles, Wavelets,
};
use crate::images::GreyImages;
use crate::method::{MethodError, Stages};
use crate::reduce::Umap;
use crate::table::{Column, Table, Values};

/// How rows are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DistanceKind {
    /// The mean over the attributes of their differences, each scaled to [0, 1].
    #[default]
    Mixed,
    /// Euclidean distance on the numeric columns, after `scaling`.
    Euclidean,
    /// The sum of the absolute differences in the numeric columns, after `scaling`.
    Manhattan,
    /// One minus the cosine of the angle between two rows, after `scaling`.
    Cosine,
    /// The table is a square matrix of the distances among its rows.
    Precomputed,
    /// One minus the complex-wavelet structural similarity of two grey images.
    CwSsim,
}

/// The complex wavelet transform of CW-SSIM.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Transform {
    /// Kingsbury's dual tree, which Chen et al. name; every level is compared.
    DualTree,
    /// The steerable pyramid of the index's authors; only its last level is compared.
    Steerable,
}

/// Data preprocessing options that apply to every method.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Representation {
    /// The distance between rows, for distance-based methods.
    pub distance: DistanceKind,
    /// How numeric columns are scaled for every method. Default: `"min-max"` with the mixed
    /// distance, otherwise `"none"`.
    pub scaling: Option<Scaling>,
    /// How the distance treats a missing cell.
    pub missing_policy: MissingPolicy,
    /// The reduction of the rows. Methods get its coordinates, under the Euclidean distance.
    pub reduce: Reduction,
    /// The number of dimensions after `reduce = "umap"`.
    #[schemars(range(min = 1, max = 100))]
    pub umap_dims: usize,
    /// The size of a row's neighbourhood in UMAP, itself included.
    #[schemars(range(min = 2, max = 200))]
    pub umap_neighbours: usize,
    /// The seed of UMAP's layout, which all methods and repeats share.
    pub umap_seed: u64,
    /// The wavelet transform of `cw-ssim`.
    pub transform: Transform,
    /// The number of transform levels. Default: 6, or the maximum that a small image's steerable
    /// pyramid allows.
    #[schemars(range(min = 1, max = 10))]
    pub wavelet_levels: Option<usize>,
    /// The number of orientations of the steerable pyramid; the dual tree always has six.
    #[schemars(range(min = 2, max = 16))]
    pub wavelet_orientations: usize,
    /// The stabilising constant K of `cw-ssim`, for pixels from 0 to 255. Higher values suppress
    /// noise in flat regions.
    #[schemars(range(min = 0, max = 1e12))]
    pub wavelet_constant: f64,
}

impl Default for Representation {
    fn default() -> Self {
        Self {
            distance: DistanceKind::default(),
            scaling: None,
            missing_policy: MissingPolicy::default(),
            reduce: Reduction::None,
            umap_dims: 8,
            umap_neighbours: Umap::DEFAULT_NEIGHBOURS,
            umap_seed: 0,
            transform: Transform::DualTree,
            wavelet_levels: None,
            wavelet_orientations: 8,
            wavelet_constant: 0.01,
        }
    }
}

impl Representation {
    /// Returns `scaling`, or the default for `distance` if it is unset. A distance matrix is never
    /// scaled.
    pub fn resolve_scaling(&self) -> Scaling {
        match (self.distance, self.scaling) {
            (DistanceKind::Mixed, None) => Scaling::MinMax,
            (DistanceKind::Precomputed, _) | (_, None) => Scaling::None,
            (_, Some(scaling)) => scaling,
        }
    }

    fn select_wavelets(&self, images: &GreyImages) -> Wavelets {
        const DEFAULT_DEPTH: usize = 6;
        let max_level = Wavelets::get_max_steerable_level(images.width, images.height);
        match self.transform {
            Transform::DualTree => Wavelets::DualTree {
                levels: self.wavelet_levels.unwrap_or(DEFAULT_DEPTH),
            },
            Transform::Steerable => Wavelets::Steerable {
                level: self.wavelet_levels.unwrap_or(DEFAULT_DEPTH.min(max_level)),
                orientations: self.wavelet_orientations,
            },
        }
    }
}

/// The observations to cluster.
#[derive(Clone, Debug)]
pub enum Items {
    /// Rows of attributes.
    Table(Arc<Table>),
    /// Grey images.
    Images(Arc<GreyImages>),
}

/// The input of a clustering method.
pub struct Input {
    items: Items,
    representation: Representation,
    pixels: OnceLock<Table>,
    scaled_table: OnceLock<Table>,
    nonempty_subset: OnceLock<Option<Box<Subset>>>,
    has_read_coordinates: AtomicBool,
    /// The cache of intermediate results shared by the cells on this input.
    pub stages: Stages,
}

impl Input {
    /// Creates an input of `items` under `representation`.
    pub fn new(items: Items, representation: Representation) -> Self {
        Self {
            items,
            representation,
            pixels: OnceLock::new(),
            scaled_table: OnceLock::new(),
            nonempty_subset: OnceLock::new(),
            has_read_coordinates: AtomicBool::new(false),
            stages: Stages::default(),
        }
    }

    /// Creates an input of a table's rows, with `distance` and its default scaling.
    pub fn from_table(table: Table, distance: DistanceKind) -> Self {
        let representation = Representation {
            distance,
            ..Representation::default()
        };
        Self::new(Items::Table(Arc::new(table)), representation)
    }

    /// Returns the rows or images.
    pub fn items(&self) -> &Items {
        &self.items
    }

    /// Returns the number of rows or images.
    pub fn rows(&self) -> usize {
        match &self.items {
            Items::Table(table) => table.rows(),
            Items::Images(images) => images.count(),
        }
    }

    /// Returns this input without its empty rows, which would otherwise form a cluster. If there
    /// are none, returns `self`, so cached stages are shared.
    pub fn without_empty_rows(&self) -> &Self {
        self.nonempty_subset().map_or(self, |usable| &usable.input)
    }

    /// Maps a row index of [`Self::without_empty_rows`] to its index in this input.
    pub fn to_original_row(&self, row: usize) -> usize {
        self.nonempty_subset()
            .map_or(row, |usable| usable.rows[row])
    }

    /// Expands `values`, one per row of [`Self::without_empty_rows`], to all rows, using `fill_value` for empty
    /// rows.
    pub fn expand_to_all_rows<T: Clone>(&self, values: Vec<T>, fill_value: T) -> Vec<T> {
        match self.nonempty_subset() {
            Some(subset) => subset.expand_values(values, fill_value),
            None => values,
        }
    }

    pub(super) fn nonempty_subset(&self) -> Option<&Subset> {
        let select = || Subset::select_nonempty_rows(self).map(Box::new);
        self.nonempty_subset.get_or_init(select).as_deref()
    }

    /// Returns an input of `rows` alone. The scaling is not refitted, so Euclidean, Manhattan and
    /// cosine distances among them are unchanged. A distance matrix retains the same columns.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        let mut representation = self.representation.clone();
        let items = match &self.items {
            Items::Table(table)
                if self.is_distance_matrix() && table.columns().len() == table.rows() =>
            {
                Items::Table(Arc::new(table.select_submatrix(rows)))
            }
            _ if !matches!(
                representation.distance,
                DistanceKind::Mixed | DistanceKind::CwSsim
            ) && representation.resolve_scaling() != Scaling::None =>
            {
                representation.scaling = Some(Scaling::None);
                Items::Table(Arc::new(self.table().select_rows(rows)))
            }
            Items::Table(table) => Items::Table(Arc::new(table.select_rows(rows))),
            Items::Images(images) => Items::Images(Arc::new(images.select_images(rows))),
        };
        Self::new(items, representation)
    }

    /// Returns the columns that a method should cluster: [`Self::unscaled_table`] with the
    /// representation's `scaling` applied.
    pub fn table(&self) -> &Table {
        match self.representation.resolve_scaling() {
            Scaling::None => self.unscaled_table(),
            scaling => self
                .scaled_table
                .get_or_init(|| scaling.scale_table(self.unscaled_table())),
        }
    }

    /// Returns the rows in their original units, for display and for computations that are
    /// invariant to each column's scale. Images have one numeric column per pixel.
    pub fn unscaled_table(&self) -> &Table {
        match &self.items {
            Items::Table(table) => table,
            Items::Images(images) => self.pixels.get_or_init(|| {
                let pixel_count = images.width * images.height;
                let iterate_pixel = |index| {
                    images.pixels[index..]
                        .iter()
                        .step_by(pixel_count)
                        .map(|&v| f64::from(v))
                };
                Table::from_unnamed_columns(
                    (0..pixel_count).map(|index| Values::Numeric(iterate_pixel(index).collect())),
                )
            }),
        }
    }

    /// Returns the images, or `None` if the input is a table. `scaling` does not apply to them.
    pub fn images(&self) -> Option<&GreyImages> {
        match &self.items {
            Items::Table(_) => None,
            Items::Images(images) => Some(images),
        }
    }

    /// Returns the representation.
    pub fn representation(&self) -> &Representation {
        &self.representation
    }

    /// Returns whether the table holds the distances among the rows, and not their coordinates.
    pub fn is_distance_matrix(&self) -> bool {
        self.representation.distance == DistanceKind::Precomputed
    }

    /// Fails with [`MethodError::Unsuited`] if the table is a distance matrix. Call it before using
    /// the columns of [`Self::table`] as features.
    pub fn require_coordinates(&self) -> Result<(), MethodError> {
        self.has_read_coordinates.store(true, Relaxed);
        match self.is_distance_matrix() {
            true => Err(MethodError::Unsuited(
                "it needs coordinates, and `distance = \"precomputed\"` gives only distances, \
                 which `pam`, `hdbscan`, `fdca` and `silhouette`, for example, accept"
                    .into(),
            )),
            false => Ok(()),
        }
    }

    /// Returns whether a method has called [`Self::require_coordinates`], and so clusters the columns
    /// and not their distances.
    pub(super) fn has_read_coordinates(&self) -> bool {
        self.has_read_coordinates.load(Relaxed)
    }

    /// Returns the distance that the representation defines. The result is a cached stage.
    pub fn distance(&self) -> Result<Arc<dyn Distance>, MethodError> {
        let distance = self.stages.get("distance", || {
            let policy = self.representation.missing_policy;
            Ok::<Arc<dyn Distance>, _>(match self.representation.distance {
                DistanceKind::Mixed => Arc::new(Mixed::new(&policy.apply(self.unscaled_table()))),
                DistanceKind::Euclidean => self.build_minkowski_distance("Euclidean", Norm::L2)?,
                DistanceKind::Manhattan => self.build_minkowski_distance("Manhattan", Norm::L1)?,
                DistanceKind::Cosine => {
                    let table = policy.apply(self.table());
                    let columns = collect_numeric_columns(&table, "cosine")?;
                    let get_value = |row: usize, index: usize| columns[index][row];
                    Arc::new(Cosine::from_fn(self.rows(), columns.len(), get_value))
                }
                DistanceKind::Precomputed => {
                    let matrix = Precomputed::new(self.table()).map_err(MethodError::Failed)?;
                    Arc::new(Dense::from_distance(&matrix)?)
                }
                DistanceKind::CwSsim => self.build_cw_ssim_distance()?,
            })
        })?;
        Ok(Arc::clone(&*distance))
    }

    /// Returns a spatial index of the distinct rows. The result is a cached stage.
    pub(crate) fn tree(&self) -> Result<Arc<Tree<'static>>, MethodError> {
        self.stages.get("tree", || Ok(Tree::new(self.distance()?)))
    }

    /// Returns the quantiles of the pairwise distances. The result is a cached stage.
    pub fn quantiles(&self) -> Result<Arc<Quantiles>, MethodError> {
        let compute_quantiles = || Ok(Quantiles::from_distance(&*self.distance()?));
        self.stages.get("quantiles", compute_quantiles)
    }

    /// Precomputes all pairs if they fit in memory, because each takes thousands of operations.
    fn build_cw_ssim_distance(&self) -> Result<Arc<dyn Distance>, MethodError> {
        let images = self.images().ok_or_else(|| {
            MethodError::Unsuited(
                "cw-ssim compares grey images, and this is a table; use distance = \"mixed\""
                    .into(),
            )
        })?;
        let wavelets = self.representation.select_wavelets(images);
        let distance = CwSsim::new(images, wavelets, self.representation.wavelet_constant)?;
        Ok(match Dense::from_expensive_distance(&distance) {
            Ok(matrix) => Arc::new(matrix),
            Err(_) => Arc::new(distance),
        })
    }

    /// Builds the distance of `norm`, which error messages call `distance_name`.
    fn build_minkowski_distance(
        &self,
        distance_name: &str,
        norm: Norm,
    ) -> Result<Arc<dyn Distance>, MethodError> {
        let table = self.representation.missing_policy.apply(self.table());
        let columns = collect_numeric_columns(&table, distance_name)?;
        // Distances are stored in single precision.
        let compute_spread = |numbers: &&[f64]| {
            let differences = numbers.iter().map(|x| (x - numbers[0]).abs());
            differences.fold(0.0, f64::max)
        };
        let max_spread = columns.iter().map(compute_spread).fold(0.0, f64::max);
        if max_spread > 1e30 || (max_spread > 0.0 && max_spread < 1e-30) {
            return Err(MethodError::Unsuited(format!(
                "{distance_name} distance needs differences from 1e-30 to 1e30, and these reach \
                 {max_spread:.0e}; set scaling = \"min-max\" or use another unit"
            )));
        }
        let get_value = |row: usize, index: usize| columns[index][row];
        Ok(Arc::new(Minkowski::from_fn(
            self.rows(),
            columns.len(),
            norm,
            get_value,
        )))
    }
}

/// Rejects categorical columns, because any numeric code for them would have an arbitrary scale,
/// and missing values.
fn collect_numeric_columns<'a>(
    table: &'a Table,
    distance_name: &str,
) -> Result<Vec<&'a [f64]>, MethodError> {
    let get_numbers = |column: &'a Column| {
        let problem = match &column.values {
            Values::Numeric(numbers) if numbers.iter().all(|x| !x.is_nan()) => {
                return Ok(&numbers[..]);
            }
            Values::Numeric(_) => "has missing values",
            Values::Categorical(_) | Values::Ordinal(_) => "is categorical",
        };
        Err(MethodError::Unsuited(format!(
            "{distance_name} distance needs a number in every cell, and column `{}` {problem}; \
             use distance = \"mixed\" or ignore the column",
            column.name
        )))
    };
    table.columns().iter().map(get_numbers).collect()
}
