//! Finds small groups far from every cluster, which a sample misses and a global score ignores.

use super::attributes::Number;
use crate::cluster::prototypes::squared_distance;
use crate::matrix::Matrix;

/// Fewer distinct rows than this are outliers, not a group.
const MIN_GROUP_SIZE: usize = 5;

/// A cluster's radius excludes one in this many of its rows, and a group has at most one in this
/// many of all rows.
const TAIL_DIVISOR: usize = 20;

/// A row is remote if it is this many radii from the centre of its cluster.
const MIN_REMOTENESS: f64 = 2.0;

/// The minimum distance from a group's central row to any other row, in radii of the group.
const MIN_SEPARATION_RATIO: f64 = 2.5;

/// The maximum number of remote rows that fail as the centre of a group before the search ends.
const MAX_FAILED_ATTEMPTS: usize = 32;

/// The maximum number of columns that are searched.
const MAX_COLUMNS: usize = 64;

/// Returns the rows of each isolated group, given the cluster of every row in `labels`.
pub fn find_isolated_groups(numbers: &[Number], labels: &[u32]) -> Vec<Vec<usize>> {
    // In a mostly constant column, every other value is many deviations away.
    let numbers: Vec<&Number> = numbers.iter().filter(|it| !it.is_mostly_constant).collect();
    let max_size = labels.len() / TAIL_DIVISOR;
    if max_size < MIN_GROUP_SIZE || !(1..=MAX_COLUMNS).contains(&numbers.len()) {
        return Vec::new();
    }
    let mut points = Matrix::from_fn(labels.len(), numbers.len(), |row, index| {
        numbers[index].standardised(row)
    });
    let mut remote_rows = find_remote_rows(&mut points, labels);
    // Among many scattered outliers, a few are close together by chance.
    let min_size = MIN_GROUP_SIZE.max(remote_rows.len() / TAIL_DIVISOR);
    let (mut groups, mut failure_count) = (Vec::<Vec<usize>>::new(), 0);
    while failure_count < MAX_FAILED_ATTEMPTS
        && let Some((centre, min_gap)) = remote_rows.pop()
    {
        let compute_distance = |point| squared_distance(point, points.row(centre)).sqrt();
        let mut nearest: Vec<(f64, usize)> =
            points.iter_rows().map(compute_distance).zip(0..).collect();
        nearest.select_nth_unstable_by(max_size, |a, b| a.0.total_cmp(&b.0));
        nearest.truncate(max_size + 1);
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        let size = nearest.array_windows().position(|[inner, outer]| {
            outer.0 > (MIN_SEPARATION_RATIO * inner.0).max(inner.0 + min_gap)
        });
        nearest.truncate(size.map_or(0, |position| position + 1));
        let group: Vec<usize> = nearest.iter().map(|it| it.1).collect();
        let is_new = |row: &usize| remote_rows.iter().any(|it| it.0 == *row) || *row == centre;
        if nearest.chunk_by(|a, b| a.0 == b.0).count() >= min_size && group.iter().all(is_new) {
            remote_rows.retain(|it| !group.contains(&it.0));
            groups.push(group);
        } else {
            failure_count += 1;
        }
    }
    groups
}

/// Replaces missing coordinates with the cluster's median. Returns each remote row with the radius
/// of its cluster, the most remote last.
fn find_remote_rows(points: &mut Matrix, labels: &[u32]) -> Vec<(usize, f64)> {
    let mut rows: Vec<usize> = (0..labels.len()).collect();
    rows.sort_by_key(|&row| labels[row]);
    let mut remote_rows = Vec::new();
    for members in rows.chunk_by(|&a, &b| labels[a] == labels[b]) {
        let compute_median = |axis: usize| {
            let values = members.iter().map(|&row| points[(row, axis)]);
            select_upper_quantile(values.filter(|x| !x.is_nan()).collect(), 2)
        };
        let centre: Vec<f64> = (0..points.columns()).map(compute_median).collect();
        let compute_distance = |&row: &usize| {
            let pairs = points.row_mut(row).iter_mut().zip(&centre);
            pairs
                .filter(|(x, _)| x.is_nan())
                .for_each(|(x, median)| *x = *median);
            squared_distance(points.row(row), &centre).sqrt()
        };
        let distances: Vec<f64> = members.iter().map(compute_distance).collect();
        let radius = select_upper_quantile(distances.clone(), TAIL_DIVISOR);
        let entries = members
            .iter()
            .zip(distances)
            .map(|(&row, distance)| (distance / radius, row, radius));
        remote_rows.extend(entries.filter(|it| it.0 > MIN_REMOTENESS));
    }
    remote_rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    remote_rows
        .into_iter()
        .map(|(_, row, radius)| (row, radius))
        .collect()
}

/// Returns the value that one in `divisor` of `values` exceed, or 0 if there are none.
fn select_upper_quantile(mut values: Vec<f64>, divisor: usize) -> f64 {
    match values.len() {
        0 => 0.0,
        count => {
            *values
                .select_nth_unstable_by(count / divisor, |a, b| b.total_cmp(a))
                .1
        }
    }
}
