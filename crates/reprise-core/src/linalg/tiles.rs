//! A dense symmetric matrix, stored as the square tiles of its lower half.

use std::ops::Range;

use pulp::Arch;
use rayon::prelude::*;

use super::eigen::Symmetric;
use super::krylov::WIDTH;
use super::product::add_scaled;
use crate::matrix::Matrix;
use crate::method::{MethodError, memory};
use crate::simd::run_vectorised;

/// A tile of this size fits in the L2 cache.
const TILE_SIZE: usize = 128;

/// A symmetric matrix in half the memory.
pub struct Tiles {
    order: usize,
    /// Each band of rows, from the left up to and including the diagonal.
    bands: Vec<Vec<Matrix>>,
}

impl Tiles {
    /// Builds the matrix in parallel from `tile`, which gives the entries at a range of rows and
    /// a range of columns. `description` names the matrix if it does not fit in memory.
    pub fn new(
        order: usize,
        description: &str,
        tile: &(dyn Fn(Range<usize>, Range<usize>) -> Matrix + Sync),
    ) -> Result<Self, MethodError> {
        memory::require::<f64>(order, (order + TILE_SIZE) / 2, description)?;
        let span = |band: usize| band * TILE_SIZE..order.min((band + 1) * TILE_SIZE);
        let band = |row: usize| {
            let columns = (0..row + 1).into_par_iter();
            columns
                .map(|column| tile(span(row), span(column)))
                .collect()
        };
        let bands = (0..order.div_ceil(TILE_SIZE))
            .into_par_iter()
            .map(band)
            .collect();
        Ok(Self { order, bands })
    }
}

impl Symmetric for Tiles {
    fn order(&self) -> usize {
        self.order
    }

    fn apply(&self, block: &Matrix, out: &mut Matrix) {
        for first in (0..block.columns()).step_by(WIDTH) {
            let columns = first..block.columns().min(first + WIDTH);
            let mut vectors = vec![[0.0; WIDTH]; self.order];
            for (lanes, row) in vectors.iter_mut().zip(block.iter_rows()) {
                lanes[..columns.len()].copy_from_slice(&row[columns.clone()]);
            }
            let bands = self.bands.par_iter().rev().with_max_len(1);
            let partial_sums: Vec<_> = bands.map(|band| multiply_band(band, &vectors)).collect();
            let mut sums = vec![0.0; self.order * WIDTH];
            for partial_sum in partial_sums {
                add_scaled(&mut sums, 1.0, partial_sum.as_flattened());
            }
            for (row, sums) in sums.chunks(WIDTH).enumerate() {
                out.row_mut(row)[columns.clone()].copy_from_slice(&sums[..columns.len()]);
            }
        }
    }
}

/// One row of the vectors that are multiplied together.
type Lanes = [f64; WIDTH];

/// Returns the contribution of `band` and its transpose to the product, reading each entry once.
fn multiply_band(band: &[Matrix], vectors: &[Lanes]) -> Vec<Lanes> {
    let (start, height) = ((band.len() - 1) * TILE_SIZE, band[0].rows());
    let mut sums = vec![[0.0; WIDTH]; start + height];
    let (above, band_sums) = sums.split_at_mut(start);
    // The diagonal tile is its own transpose.
    let mut unused = [[0.0; WIDTH]; TILE_SIZE];
    let mirrored = above.chunks_mut(TILE_SIZE).chain([&mut unused[..]]);
    for ((tile, column_vectors), mirrored) in
        band.iter().zip(vectors.chunks(TILE_SIZE)).zip(mirrored)
    {
        run_vectorised(
            Arch::new(),
            #[inline(always)]
            || {
                let (row_vectors, aligned) = (&vectors[start..], height / 4 * 4);
                for row in (0..aligned).step_by(4) {
                    multiply::<4>(
                        tile,
                        row,
                        (column_vectors, row_vectors),
                        (band_sums, mirrored),
                    );
                }
                for row in aligned..height {
                    multiply::<1>(
                        tile,
                        row,
                        (column_vectors, row_vectors),
                        (band_sums, mirrored),
                    );
                }
            },
        );
    }
    sums
}

/// For `ROWS` rows of `tile`, adds tile·`column_vectors` to `band_sums` and tileᵀ·`row_vectors` to `mirrored`.
#[inline(always)]
fn multiply<const ROWS: usize>(
    tile: &Matrix,
    first: usize,
    (column_vectors, row_vectors): (&[Lanes], &[Lanes]),
    (band_sums, mirrored): (&mut [Lanes], &mut [Lanes]),
) {
    let columns = tile.columns();
    let (column_vectors, mirrored) = (&column_vectors[..columns], &mut mirrored[..columns]);
    // Slices of equal known length remove the bounds checks, so the sums stay in registers.
    let (mut entries, mut factors) = ([&[][..]; ROWS], [[0.0; WIDTH]; ROWS]);
    for row in 0..ROWS {
        entries[row] = &tile.row(first + row)[..columns];
        factors[row] = row_vectors[first + row];
    }
    let mut sums = [[0.0; WIDTH]; ROWS];
    for column in 0..columns {
        let (column_vectors, mut mirror) = (column_vectors[column], mirrored[column]);
        for row in 0..ROWS {
            let entry = entries[row][column];
            for lane in 0..WIDTH {
                sums[row][lane] += entry * column_vectors[lane];
                mirror[lane] += entry * factors[row][lane];
            }
        }
        mirrored[column] = mirror;
    }
    let band_sums = &mut band_sums[first..][..ROWS];
    for row in 0..ROWS {
        for lane in 0..WIDTH {
            band_sums[row][lane] += sums[row][lane];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::product;

    #[test]
    fn tiles_multiply_as_the_whole_matrix_does() {
        let order = 2 * TILE_SIZE + 5;
        let tile = |rows: Range<usize>, columns: Range<usize>| {
            Matrix::from_fn(rows.len(), columns.len(), |row, column| {
                ((rows.start + row) * (columns.start + column) % 7) as f64
            })
        };
        let (block, mut actual) = (tile(0..order, 1..7), tile(0..order, 2..8));
        let tiles = Tiles::new(order, "the matrix", &tile).unwrap();
        tiles.apply(&block, &mut actual);
        assert_eq!(
            actual,
            product(tile(0..order, 0..order).view(), block.view())
        );
    }
}
