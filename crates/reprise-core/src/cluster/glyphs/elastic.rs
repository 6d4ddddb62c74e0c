//! A distance between images that lets each small patch move on its own: the image distortion
//! model (Keysers, Deselaers, Gollan and Ney, 2007), on pooled edges.

use pulp::Arch;

use crate::descriptor::glyph::{DIRECTIONS, Extractor};
use crate::simd::run_vectorised;

/// The cells along each side of an image.
const GRID_SIZE: usize = 14;
/// A row of cells has a blank at each end, so that a move is one offset in a flat array.
const ROW_STRIDE: usize = GRID_SIZE + 2;
/// The blank rows above and below: for a patch's rim, a move, and a move past a row's end.
const MARGIN: usize = 3;
const PLANE_SIZE: usize = (GRID_SIZE + 2 * MARGIN) * ROW_STRIDE;
/// The cells that some patch covers.
const COVERED_CELL_COUNT: usize = (GRID_SIZE + 2) * ROW_STRIDE;

/// An image's edge strengths, a plane of cells for each direction.
pub struct Edges([[f32; PLANE_SIZE]; DIRECTIONS]);

impl Edges {
    /// The extractor whose features [`Edges::new`] takes.
    pub fn extractor(width: usize, height: usize) -> Extractor {
        Extractor::gradients(GRID_SIZE, width, height)
    }

    pub fn new(features: &[f32]) -> Self {
        let mut planes = [[0.0; PLANE_SIZE]; DIRECTIONS];
        for (line, cells) in features.chunks(GRID_SIZE).enumerate() {
            let start = (line / DIRECTIONS + MARGIN) * ROW_STRIDE + 1;
            planes[line % DIRECTIONS][start..start + GRID_SIZE].copy_from_slice(cells);
        }
        Self(planes)
    }

    /// Returns the sum of the two directed distances.
    pub fn distance(&self, other: &Self, arch: Arch) -> f32 {
        run_vectorised(
            arch,
            #[inline(always)]
            || self.compute_directed_distance(other) + other.compute_directed_distance(self),
        )
    }

    /// The sum over this image's 3 × 3 patches of the least squared difference from a patch of
    /// `other` that is at most one cell away.
    #[inline(always)]
    fn compute_directed_distance(&self, other: &Self) -> f32 {
        const FIRST: usize = (MARGIN - 1) * ROW_STRIDE;
        let mut minimum = [f32::MAX; GRID_SIZE * ROW_STRIDE];
        for step in 0..9 {
            let shifted = FIRST + step / 3 * ROW_STRIDE + step % 3 - (ROW_STRIDE + 1);
            let mut cells = [0.0; COVERED_CELL_COUNT + 2];
            for (query, other) in self.0.iter().zip(&other.0) {
                let (query, other) = (
                    &query[FIRST..][..COVERED_CELL_COUNT],
                    &other[shifted..][..COVERED_CELL_COUNT],
                );
                for index in 0..COVERED_CELL_COUNT {
                    cells[index] += (query[index] - other[index]) * (query[index] - other[index]);
                }
            }
            let mut columns = [0.0; GRID_SIZE * ROW_STRIDE + 2];
            for (index, column) in columns.iter_mut().enumerate() {
                *column = cells[index] + cells[index + ROW_STRIDE] + cells[index + 2 * ROW_STRIDE];
            }
            for (index, minimum) in minimum.iter_mut().enumerate() {
                *minimum = minimum.min(columns[index] + columns[index + 1] + columns[index + 2]);
            }
        }
        let mut totals = [0.0; ROW_STRIDE];
        for row in minimum.as_chunks::<ROW_STRIDE>().0 {
            totals
                .iter_mut()
                .zip(row)
                .for_each(|(total, minimum)| *total += minimum);
        }
        totals[..GRID_SIZE].iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::method::Seed;

    fn compute_reference_distance(query: &[f32], other: &[f32]) -> f32 {
        let cell = |features: &[f32], direction: usize, x: isize, y: isize| {
            let inside = [x, y]
                .iter()
                .all(|index| (0..GRID_SIZE as isize).contains(index));
            let index = || (y as usize * DIRECTIONS + direction) * GRID_SIZE + x as usize;
            if inside { features[index()] } else { 0.0 }
        };
        let around =
            |x: isize, y: isize| (0..9).map(move |index| (x + index % 3 - 1, y + index / 3 - 1));
        let patch = |x, y, (right, down): (isize, isize)| -> f32 {
            let cells = around(x, y)
                .flat_map(|(x, y)| (0..DIRECTIONS).map(move |direction| (direction, x, y)));
            cells
                .map(|(direction, x, y)| {
                    (cell(query, direction, x, y) - cell(other, direction, x + right, y + down))
                        .powi(2)
                })
                .sum()
        };
        let best = |x, y| {
            around(0, 0)
                .map(|step| patch(x, y, step))
                .fold(f32::MAX, f32::min)
        };
        let side = GRID_SIZE as isize;
        (0..side * side)
            .map(|index| best(index % side, index / side))
            .sum()
    }

    #[test]
    fn the_distance_matches_its_definition_at_every_simd_level() {
        let mut random = Seed(0).random("edges");
        let [one, other]: [Vec<f32>; 2] = [(); 2].map(|()| {
            (0..GRID_SIZE * GRID_SIZE * DIRECTIONS)
                .map(|_| random.random())
                .collect()
        });
        let compute_with = |arch| Edges::new(&one).distance(&Edges::new(&other), arch);
        let expected =
            compute_reference_distance(&one, &other) + compute_reference_distance(&other, &one);
        assert!((compute_with(Arch::Scalar) / expected - 1.0).abs() < 1e-5);
        for arch in crate::simd::list_simd_levels() {
            assert_eq!(compute_with(arch), compute_with(Arch::Scalar));
        }
    }
}
