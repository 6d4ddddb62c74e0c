//! Encodes tables for centroid-based methods: imputed, scaled and without constant columns.

mod column;

pub(super) use column::RankedColumn;

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::{DistanceKind, Input, Scaling, require_distinct_rows};
use crate::matrix::Matrix;
use crate::method::{MethodError, memory};
use crate::table::{Levels, Table, Values};
use column::NumericColumn;

/// The maximum number of levels per attribute that [`Encoded::pool_rare_levels`] retains.
pub(super) const MAX_LEVELS: usize = 128;

/// The number of rows transposed per chunk, chosen so that source and destination fit in cache.
const CHUNK_ROWS: usize = 256;

/// A table split into numeric and categorical attributes.
///
/// Each numeric column is scaled, then shifted so that its minimum is 0.
/// A missing number is its column's mean, a missing category is a level of its own, and ordinal
/// columns are categorical. The levels of all categorical attributes are numbered in one sequence.
#[derive(Clone, Debug)]
pub(super) struct Encoded {
    /// The numeric attributes.
    pub numbers: Matrix,
    /// The range of level indices of each categorical attribute.
    pub attributes: Vec<Range<usize>>,
    /// Whether each categorical attribute's last level represents a missing value.
    has_missing: Vec<bool>,
    codes: Arc<Vec<u32>>,
}

impl Encoded {
    /// Encodes a table.
    pub fn new(table: &Table, scaling: Scaling) -> Result<Self, MethodError> {
        let row_count = table.rows();
        let fit_column = |column| NumericColumn::new(column, scaling).transpose();
        let numeric: Vec<_> = table.columns().par_iter().filter_map(fit_column).collect();
        let numeric = numeric.into_iter().collect::<Result<Vec<_>, _>>()?;
        let numbers = collect_row_major(row_count, &numeric, NumericColumn::encode_rows);

        let mut attributes: Vec<Range<usize>> = Vec::new();
        let (mut categorical, mut has_missing) = (Vec::new(), Vec::new());
        for column in table.columns() {
            if let Values::Categorical(levels) | Values::Ordinal(levels) = &column.values {
                let count =
                    levels.names.len() + usize::from(levels.codes.contains(&Levels::MISSING));
                if count > 1 {
                    let start = attributes.last().map_or(0, |last| last.end);
                    attributes.push(start..start + count);
                    categorical.push(&levels.codes);
                    has_missing.push(count > levels.names.len());
                }
            }
        }
        let categorical: Vec<_> = categorical.into_iter().zip(&attributes).collect();
        let codes = collect_row_major(
            row_count,
            &categorical,
            |(codes, levels), first_row, out| {
                for (out, code) in out.iter_mut().zip(&codes[first_row..]) {
                    *out = levels.start as u32 + (*code).min(levels.len() as u32 - 1);
                }
            },
        );
        Ok(Self {
            numbers: Matrix::new(row_count, numeric.len(), numbers),
            attributes,
            has_missing,
            codes: Arc::new(codes),
        })
    }

    /// Encodes the input's rows with the representation's scaling. The result is a cached stage.
    pub fn from_input(input: &Input) -> Result<Arc<Self>, MethodError> {
        let scaling = input.representation().resolve_scaling();
        let table = get_attribute_table(input)?;
        input.stages.get("encoded", || Self::new(table, scaling))
    }

    /// Calls [`Encoded::from_input`] and checks that the input has `k` distinct rows and that `k`
    /// prototypes fit in memory.
    pub fn for_clusters(input: &Input, k: usize) -> Result<Arc<Self>, MethodError> {
        let data = Self::from_input(input)?;
        require_distinct_rows(input, k)?;
        memory::require::<[f64; 4]>(k, data.width(), "the prototype matrix")?;
        Ok(data)
    }

    /// Wraps a purely numeric matrix.
    pub fn from_numbers(numbers: Matrix) -> Self {
        Self {
            numbers,
            attributes: Vec::new(),
            has_missing: Vec::new(),
            codes: Arc::default(),
        }
    }

    /// Returns the number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.numbers.rows()
    }

    /// Returns the total number of levels of all categorical attributes.
    pub fn level_count(&self) -> usize {
        self.attributes.last().map_or(0, |last| last.end)
    }

    /// Returns the dimension of the one-hot space: numeric attributes plus levels.
    pub fn width(&self) -> usize {
        self.numbers.columns() + self.level_count()
    }

    /// Returns the level of `row` in each categorical attribute.
    #[inline]
    pub fn codes(&self, row: usize) -> &[u32] {
        &self.codes[row * self.attributes.len()..][..self.attributes.len()]
    }

    /// Counts the rows that have each level.
    pub fn count_levels(&self) -> Vec<usize> {
        let mut counts = vec![0; self.level_count()];
        self.codes
            .iter()
            .for_each(|&level| counts[level as usize] += 1);
        counts
    }

    /// Applies `process` to each chunk of `chunk_size` rows in parallel. The chunks do not depend
    /// on the thread count, so a sum over the results is deterministic.
    pub fn map_row_chunks<T: Send>(
        &self,
        chunk_size: usize,
        process: impl Fn(Range<usize>) -> T + Sync,
    ) -> Vec<T> {
        let chunks = (0..self.rows().div_ceil(chunk_size)).into_par_iter();
        chunks
            .map(|index| process(index * chunk_size..self.rows().min((index + 1) * chunk_size)))
            .collect()
    }

    /// Computes the mean of each numeric attribute.
    pub fn compute_means(&self) -> Vec<f64> {
        self.compute_column_means(&vec![0.0; self.numbers.columns()], |x| x)
    }

    /// Computes the population variance of each numeric attribute.
    pub fn compute_variances(&self) -> Vec<f64> {
        self.compute_column_means(&self.compute_means(), |offset| offset * offset)
    }

    /// Computes each numeric attribute's mean of `term(value - origin)`.
    fn compute_column_means(&self, origin: &[f64], term: impl Fn(f64) -> f64 + Sync) -> Vec<f64> {
        let partial_sums = self.map_row_chunks(16 * CHUNK_ROWS, |rows| {
            let mut sums = vec![0.0; origin.len()];
            for row in rows {
                for ((sum, x), origin) in sums.iter_mut().zip(self.numbers.row(row)).zip(origin) {
                    *sum += term(x - origin);
                }
            }
            sums
        });
        let mean =
            |index| partial_sums.iter().map(|sums| sums[index]).sum::<f64>() / self.rows() as f64;
        (0..origin.len()).map(mean).collect()
    }

    /// Computes each numeric attribute's maximum, which equals its range because its minimum is 0.
    pub fn compute_ranges(&self) -> Vec<f64> {
        let mut ranges = vec![0.0; self.numbers.columns()];
        for row in self.numbers.iter_rows() {
            ranges
                .iter_mut()
                .zip(row)
                .for_each(|(maximum, &x)| *maximum = x.max(*maximum));
        }
        ranges
    }

    /// Returns a copy in which each number is replaced by `transform(attribute, number)`.
    pub fn map_numbers(&self, transform: impl Fn(usize, f64) -> f64) -> Self {
        let mut copy = self.clone();
        for row in 0..self.rows() {
            for (attribute, number) in copy.numbers.row_mut(row).iter_mut().enumerate() {
                *number = transform(attribute, *number);
            }
        }
        copy
    }

    /// Returns a copy in which each numeric attribute spans [0, 1].
    pub fn scale_to_unit_range(&self) -> Self {
        let ranges = self.compute_ranges();
        self.map_numbers(|attribute, number| number / ranges[attribute])
    }

    /// Returns a copy in which each numeric attribute has variance 1.
    pub fn standardise(&self) -> Self {
        // Variances are computed in [0, 1], where no square underflows.
        let unit = self.scale_to_unit_range();
        let deviations: Vec<f64> = unit
            .compute_variances()
            .into_iter()
            .map(f64::sqrt)
            .collect();
        unit.map_numbers(|attribute, number| number / deviations[attribute])
    }

    /// Returns each categorical attribute's levels, excluding the level for missing values.
    pub fn observed_levels(&self) -> impl Iterator<Item = Range<usize>> {
        let attributes = self.attributes.iter().zip(&self.has_missing);
        attributes.map(|(levels, &has_missing_level)| {
            levels.start..levels.end - usize::from(has_missing_level)
        })
    }

    /// Returns a copy in which the rarest levels of any attribute with more than [`MAX_LEVELS`]
    /// levels are merged into one, for methods whose cost is superlinear in the level count. A
    /// missing value becomes an ordinary level.
    pub fn pool_rare_levels(&self) -> Self {
        let counts = self.count_levels();
        let mut pooled = self.clone();
        pooled.has_missing.fill(false);
        let (mut new_codes, mut next_level) = (Vec::with_capacity(counts.len()), 0);
        for levels in &mut pooled.attributes {
            let counts = &counts[levels.clone()];
            let mut sorted = counts.to_vec();
            sorted.sort_unstable_by(|a, b| b.cmp(a));
            // Levels with equal counts are treated equally, so the result does not depend on level
            // names.
            let max_pooled_count = sorted.get(MAX_LEVELS).copied().unwrap_or(0);
            let first_level = next_level;
            next_level += usize::from(max_pooled_count > 0);
            for &count in counts {
                new_codes.push(if count > max_pooled_count {
                    next_level
                } else {
                    first_level
                } as u32);
                next_level += usize::from(count > max_pooled_count);
            }
            *levels = first_level..next_level;
        }
        pooled.codes = Arc::new(
            self.codes
                .iter()
                .map(|&code| new_codes[code as usize])
                .collect(),
        );
        pooled
    }

    /// Returns the numeric attributes followed by one indicator column per level, whose non-zero
    /// entries are `indicator_value(level)`.
    pub fn with_indicators(
        &self,
        indicator_value: impl Fn(usize) -> f64,
    ) -> Result<Matrix, MethodError> {
        let width = self.width();
        memory::require::<f64>(self.rows(), width, "the one-hot table")?;
        let mut matrix = Matrix::zeros(self.rows(), width);
        for (row, numbers) in self.numbers.iter_rows().enumerate() {
            let (numeric_part, indicators) = matrix.row_mut(row).split_at_mut(numbers.len());
            numeric_part.copy_from_slice(numbers);
            for &level in self.codes(row) {
                indicators[level as usize] = indicator_value(level as usize);
            }
        }
        Ok(matrix)
    }

    /// Returns the numeric attributes followed by an indicator per [pooled](Self::pool_rare_levels)
    /// level, scaled so that a mismatch adds 1 to the squared distance.
    pub fn to_one_hot(&self) -> Result<Matrix, MethodError> {
        self.pool_rare_levels().with_indicators(|_| FRAC_1_SQRT_2)
    }
}

/// Collects the cells of `columns` in row-major order. `fill(column, first_row, out)` writes a
/// column's cells from `first_row` on.
fn collect_row_major<C: Sync, T: Copy + Default + Send>(
    row_count: usize,
    columns: &[C],
    fill: impl Fn(&C, usize, &mut [T]) + Sync,
) -> Vec<T> {
    // This many columns fill one cache line of the destination.
    const GROUP_SIZE: usize = 8;
    let mut cells = vec![T::default(); row_count * columns.len()];
    let chunks = cells.par_chunks_mut(CHUNK_ROWS * columns.len().max(1));
    chunks
        .with_min_len(8)
        .enumerate()
        .for_each(|(chunk_index, cells)| {
            let mut buffers = [[T::default(); CHUNK_ROWS]; GROUP_SIZE];
            let length = cells.len() / columns.len();
            for (first, group) in (0..).step_by(GROUP_SIZE).zip(columns.chunks(GROUP_SIZE)) {
                for (column, buffer) in group.iter().zip(&mut buffers) {
                    fill(column, chunk_index * CHUNK_ROWS, &mut buffer[..length]);
                }
                for (row, cells) in (0..CHUNK_ROWS).zip(cells.chunks_exact_mut(columns.len())) {
                    for (out, buffer) in cells[first..].iter_mut().zip(&buffers) {
                        *out = buffer[row];
                    }
                }
            }
        });
    cells
}

/// Encodes `table` as a numeric matrix. Numeric columns are imputed and scaled to [0, 1], and each
/// category becomes an indicator, scaled so that a mismatch adds 1 to the squared distance.
pub fn encode_one_hot(table: &Table) -> Result<Matrix, MethodError> {
    Encoded::new(table, Scaling::MinMax)?.to_one_hot()
}

/// Returns the input's unscaled table, or `Unsuited` if its distance is not defined on attributes.
pub(super) fn get_attribute_table(input: &Input) -> Result<&Table, MethodError> {
    input.require_coordinates()?;
    if matches!(
        input.representation().distance,
        DistanceKind::Mixed | DistanceKind::Euclidean
    ) {
        return Ok(input.unscaled_table());
    }
    Err(MethodError::Unsuited(
        "the method uses attributes and does not support this `distance`; set `distance = \"euclidean\"`".into(),
    ))
}
