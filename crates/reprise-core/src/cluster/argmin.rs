//! The minimum of a row of distances from which entries are progressively excluded.

/// The number of entries that one vectorised reduction covers.
const CHUNK_LENGTH: usize = 256;

/// The mask of an entry that [`find_masked_minimum`] ignores. Every other entry has the mask 0.
pub(super) const EXCLUDED: u32 = u32::MAX;

/// Returns the index and value of the first minimum of the non-negative `distances` whose entry in
/// `masks` is 0. At least one mask must be 0.
///
/// Non-negative floats sort as their bits do, and an integer minimum vectorises.
#[inline(always)]
pub(super) fn find_masked_minimum(distances: &[f32], masks: &[u32]) -> (usize, f32) {
    let (mut minimum, mut first_index) = (EXCLUDED, 0);
    for start in (0..distances.len()).step_by(CHUNK_LENGTH) {
        let mut chunk_minimum = EXCLUDED;
        for index in start..distances.len().min(masks.len()).min(start + CHUNK_LENGTH) {
            chunk_minimum = chunk_minimum.min(distances[index].to_bits() | masks[index]);
        }
        if chunk_minimum < minimum {
            (minimum, first_index) = (chunk_minimum, start);
        }
    }
    while distances[first_index].to_bits() | masks[first_index] != minimum {
        first_index += 1;
    }
    (first_index, distances[first_index])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_exclusion_is_a_stable_sort() {
        let mut distances: Vec<f32> = (0..700).map(|index| (index * 37 % 101) as f32).collect();
        distances[300] = f32::INFINITY;
        let mut expected: Vec<usize> = (0..700).collect();
        expected.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        let mut masks = [0; 700];
        for index in expected {
            let actual = find_masked_minimum(&distances, &masks);
            assert_eq!(actual, (index, distances[index]));
            masks[index] = EXCLUDED;
        }
    }
}
