//! Discretises a numeric column by exact one-dimensional k-means.

use std::ops::Range;

use crate::cluster::encode::RankedColumn;
use crate::cluster::prototypes::{compute_calinski_harabasz, find_argmin};
use crate::progress::check_cancellation;
use crate::table::Values;

const MAX_CATEGORIES: usize = 20;
/// The radius of the moving average over the Calinski–Harabasz index.
const SMOOTHING_RADIUS: usize = 2;

/// Returns each row's category and the number of categories. Missing values stay missing.
///
/// A numeric column's category count is the first peak of the smoothed Calinski–Harabasz index.
pub(super) fn discretise_column(values: &Values) -> (Vec<u32>, usize) {
    let RankedColumn {
        mut codes,
        counts,
        numbers,
    } = RankedColumn::from_values(values);
    let Some(numbers) = numbers.filter(|numbers| numbers.len() > 2) else {
        return (codes, counts.len());
    };
    let segmentation = Segmentation::new(&numbers, &counts);
    let row_count = counts.iter().sum();
    let compute_index = |category_count: usize| {
        compute_calinski_harabasz(
            segmentation.costs[0],
            segmentation.costs[category_count - 1],
            row_count,
            category_count,
        )
    };
    let category_count = 2 + find_first_peak(
        &(2..=segmentation.costs.len())
            .map(compute_index)
            .collect::<Vec<_>>(),
    );
    let starts = segmentation.backtrack_starts(category_count);
    for code in codes
        .iter_mut()
        .filter(|code| (**code as usize) < numbers.len())
    {
        *code = starts.partition_point(|&start| start <= *code as usize) as u32 - 1;
    }
    (codes, category_count)
}

/// Returns the first index after which the moving average decreases, or the last index.
fn find_first_peak(values: &[f64]) -> usize {
    let last = values.len() - 1;
    let smooth_at = |index: usize| {
        let radius = SMOOTHING_RADIUS.min(index).min(last - index);
        values[index - radius..=index + radius].iter().sum::<f64>() / (2 * radius + 1) as f64
    };
    (0..last)
        .find(|&index| smooth_at(index) > smooth_at(index + 1))
        .unwrap_or(last)
}

/// The optimal partitions of ascending values into 1, 2, … segments, each found in O(u log u) time.
struct Segmentation {
    /// Prefix sums of the count, the value and its square.
    prefix_sums: Vec<[f64; 3]>,
    /// The minimum sum of squares for each segment count.
    costs: Vec<f64>,
    /// For each segment count and end index, the start of the last segment.
    last_starts: Vec<Vec<usize>>,
}

impl Segmentation {
    fn new(numbers: &[f64], counts: &[usize]) -> Self {
        let (distinct_count, median) = (numbers.len(), numbers[numbers.len() / 2]);
        let max_magnitude = numbers[0].abs().max(numbers[distinct_count - 1].abs());
        let mut prefix_sums = vec![[0.0; 3]];
        for (number, &count) in numbers.iter().zip(counts) {
            // Scaled and centred, so that the squares neither overflow nor cancel.
            let (x, count) = (
                number / max_magnitude - median / max_magnitude,
                count as f64,
            );
            let [row_count, sum, squares] = prefix_sums[prefix_sums.len() - 1];
            prefix_sums.push([row_count + count, sum + count * x, squares + count * x * x]);
        }
        let mut segmentation = Self {
            prefix_sums,
            costs: Vec::new(),
            last_starts: Vec::new(),
        };
        let mut previous_costs = vec![f64::INFINITY; distinct_count + 1];
        previous_costs[0] = 0.0;
        for segment_count in 1..=MAX_CATEGORIES.min(distinct_count) {
            check_cancellation();
            let mut best = vec![(f64::INFINITY, 0); distinct_count + 1];
            segmentation.solve_range(
                &previous_costs,
                segment_count..distinct_count + 1,
                segment_count - 1..distinct_count,
                &mut best,
            );
            let (costs, starts): (Vec<f64>, _) = best.into_iter().unzip();
            segmentation.costs.push(costs[distinct_count]);
            segmentation.last_starts.push(starts);
            previous_costs = costs;
        }
        segmentation
    }

    /// Finds the optimal last segment for each of `ends` by divide and conquer: its start is
    /// monotonic in its end, so each result narrows `starts` for the others.
    fn solve_range(
        &self,
        previous_costs: &[f64],
        ends: Range<usize>,
        starts: Range<usize>,
        best: &mut [(f64, usize)],
    ) {
        if ends.is_empty() {
            return;
        }
        let end = ends.start + ends.len() / 2;
        let compute_cost = |start: usize| {
            let [row_count, sum, squares] = [0, 1, 2]
                .map(|index| self.prefix_sums[end][index] - self.prefix_sums[start][index]);
            previous_costs[start] + (squares - sum * sum / row_count).max(0.0)
        };
        let start =
            starts.start + find_argmin((starts.start..starts.end.min(end)).map(compute_cost));
        best[end] = (compute_cost(start), start);
        self.solve_range(
            previous_costs,
            ends.start..end,
            starts.start..start + 1,
            best,
        );
        self.solve_range(previous_costs, end + 1..ends.end, start..starts.end, best);
    }

    /// Returns the start of each segment in the optimal partition into `segment_count` segments.
    fn backtrack_starts(&self, segment_count: usize) -> Vec<usize> {
        let (mut starts, mut end) = (vec![0; segment_count], self.prefix_sums.len() - 1);
        for segment in (0..segment_count).rev() {
            end = self.last_starts[segment][end];
            starts[segment] = end;
        }
        starts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Levels;

    #[test]
    fn segmentation_matches_exhaustive_search() {
        let (numbers, counts) = (
            [-1.0, -0.9, -0.5, -0.1, 0.0, 0.3, 0.35, 0.8],
            [1, 3, 1, 2, 1, 1, 4, 2],
        );
        let compute_cost = |starts: &[usize]| -> f64 {
            let ends = starts[1..].iter().chain(&[8]);
            let compute_segment_cost = |(&start, &end): (&usize, &usize)| {
                let values: Vec<f64> = (start..end)
                    .flat_map(|index| vec![numbers[index]; counts[index]])
                    .collect();
                let mean = values.iter().sum::<f64>() / values.len() as f64;
                values
                    .iter()
                    .map(|value| (value - mean).powi(2))
                    .sum::<f64>()
            };
            starts.iter().zip(ends).map(compute_segment_cost).sum()
        };
        let segmentation = Segmentation::new(&numbers, &counts);
        for cuts in (1..256).step_by(2) {
            let starts: Vec<usize> = (0..8).filter(|index| cuts >> index & 1 == 1).collect();
            let best = segmentation.costs[starts.len() - 1];
            assert!(best <= compute_cost(&starts) + 1e-12);
            assert!(
                (compute_cost(&segmentation.backtrack_starts(starts.len())) - best).abs() < 1e-12
            );
        }
    }

    #[test]
    fn smoothing_suppresses_a_local_peak() {
        // The averages are 1, 2.3, 4.18, 5.58, 6.38, 6, ….
        assert_eq!(
            find_first_peak(&[1.0, 3.0, 2.9, 5.0, 9.0, 8.0, 7.0, 1.0, 0.0]),
            4
        );
        assert_eq!(find_first_peak(&[1.0, 2.0, 3.0]), 2);
    }

    #[test]
    fn few_distinct_values_and_missing_values_are_preserved() {
        let column = Values::Numeric(vec![5.0, f64::NAN, 1.0, 1.0, 9.0, 5.0]);
        assert_eq!(
            discretise_column(&column),
            (vec![1, Levels::MISSING, 0, 0, 2, 1], 3)
        );
    }
}
