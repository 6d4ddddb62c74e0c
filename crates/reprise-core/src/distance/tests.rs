//! Compares the optimised distances and queries with brute force, at every SIMD level.

use std::sync::Arc;

use pulp::Arch;
use rand::RngExt;

use super::tree::{Neighbour, Tree, evaluate_gaussian};
use super::*;
use crate::matrix::Matrix;
use crate::method::Seed;
use crate::partition::{INVALID_INDEX, UnionFind};
use crate::simd::list_simd_levels;
use crate::table::{Levels, Table, Values};

/// Builds a table with every column type and few distinct values, so that ties and duplicate rows
/// are common. If `missing_rate` is not 0, that fraction of most columns is missing and two rows
/// are blank.
pub(crate) fn build_tied_table(rows: usize, missing_rate: f64, seed: u64) -> Table {
    let mut random = Seed(seed).random("table");
    let mut codes = |values: u32, rate: f64| -> Vec<u32> {
        let mut code = |row: usize| match random.random_range(0..values) {
            _ if missing_rate > 0.0 && (row == 3 || row == 40) => Levels::MISSING,
            _ if random.random_bool(rate) => Levels::MISSING,
            code => code,
        };
        let unique_codes: Vec<u32> = (0..rows).map(&mut code).collect();
        let source = |row: usize| if row % 5 == 4 { row / 10 } else { row };
        (0..rows).map(|row| unique_codes[source(row)]).collect()
    };
    let numbers = |codes: Vec<u32>, step: f64| {
        let number = |code| match code {
            Levels::MISSING => f64::NAN,
            code => f64::from(code) * step - 7.0,
        };
        Values::Numeric(codes.into_iter().map(number).collect())
    };
    Table::from_unnamed_columns([
        numbers(codes(9, missing_rate), -0.3),
        Values::Categorical(Levels::from_codes(&codes(3, missing_rate))),
        numbers(codes(1, missing_rate), 1.0),
        Values::Ordinal(Levels::from_codes(&codes(4, 0.0))),
        Values::Categorical(Levels::from_codes(&codes(2, 0.0))),
        numbers(codes(50, missing_rate), 1e30),
    ])
}

/// Equation 4, in double precision.
fn compute_mixed_reference(table: &Table, row: usize, other: usize) -> f64 {
    let difference = |values: &Values| match values {
        _ if values.is_missing(row) || values.is_missing(other) => None,
        Values::Numeric(x) => {
            let low = x.iter().copied().fold(f64::NAN, f64::min);
            let high = x.iter().copied().fold(f64::NAN, f64::max);
            Some((x[row] - x[other]).abs() / (high - low).max(f64::MIN_POSITIVE))
        }
        Values::Ordinal(x) => {
            Some(f64::from(x.codes[row].abs_diff(x.codes[other])) / (x.names.len() - 1) as f64)
        }
        Values::Categorical(x) => Some(f64::from(x.codes[row] != x.codes[other])),
    };
    let differences: Vec<f64> = table
        .columns()
        .iter()
        .filter_map(|c| difference(&c.values))
        .collect();
    match differences.len() {
        0 => f64::from(row != other),
        shared => differences.iter().sum::<f64>() / shared as f64,
    }
}

fn build_lattice(rows: usize, columns: usize, side: u32) -> Matrix {
    let mut random = Seed(1).random("lattice");
    Matrix::from_fn(rows, columns, |_, _| {
        f64::from(random.random_range(0..side)) * 0.1 - 1e3
    })
}

/// Builds two uniform clusters that are `offset` apart in each column. Every seventh row is a
/// duplicate.
pub(crate) fn build_offset_clusters(rows: usize, columns: usize, offset: f64) -> Matrix {
    let mut random = Seed(2).random("clusters");
    let points = Matrix::from_fn(rows, columns, |row, _| {
        random.random::<f64>() + offset * f64::from(row % 3 == 0)
    });
    let get_source = |row: usize| if row % 7 == 6 { row / 2 } else { row };
    Matrix::from_fn(rows, columns, |row, column| {
        points[(get_source(row), column)]
    })
}

/// A distance that exposes no geometry but still reports blank rows.
struct Opaque(Mixed);

impl Distance for Opaque {
    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        self.0.fill(row, others, out);
    }

    fn is_blank(&self, row: usize) -> bool {
        self.0.is_blank(row)
    }
}

fn build_sample_distances(arch: Arch) -> Vec<Arc<dyn Distance>> {
    let mixed = |rows, missing_rate| {
        let mut distance = Mixed::new(&build_tied_table(rows, missing_rate, 0));
        distance.arch = arch;
        distance
    };
    let points = |points: Matrix, norm| {
        let mut distance = Minkowski::new(&points, norm);
        distance.arch = arch;
        distance
    };
    vec![
        Arc::new(mixed(150, 0.0)),
        Arc::new(mixed(170, 0.2)),
        Arc::new(Opaque(mixed(70, 0.2))),
        Arc::new(points(build_lattice(260, 2, 20), Norm::L2)),
        Arc::new(points(build_lattice(100, 5, 3), Norm::L1)),
        Arc::new(points(build_lattice(40, 1, 1), Norm::L2)),
        Arc::new(points(build_lattice(1, 2, 9), Norm::L2)),
        Arc::new(points(build_lattice(110, 13, 2), Norm::L2)),
        Arc::new(points(build_lattice(100, 12, 1000), Norm::L1)),
        Arc::new(points(build_offset_clusters(130, 12, 1e4), Norm::L2)),
    ]
}

/// Runs `check` on each sample's tree at each SIMD level, with the scalar distances as the
/// reference.
fn for_each_tree(check: impl Fn(&Tree, &Dense)) {
    let reference = build_sample_distances(Arch::Scalar).into_iter();
    let reference: Vec<Dense> = reference
        .map(|sample| Dense::from_distance(&*sample).unwrap())
        .collect();
    for arch in list_simd_levels() {
        for (sample, reference) in build_sample_distances(arch).into_iter().zip(&reference) {
            let mut tree = Tree::new(sample);
            tree.arch = arch;
            tree.quantise();
            check(&tree, reference);
        }
    }
}

/// The rows that are not blank, with their slots.
fn list_row_slots(tree: &Tree) -> Vec<(usize, usize)> {
    let rows = 0..tree.distance().rows();
    rows.filter_map(|row| Some((row, tree.get_slot(row)?)))
        .collect()
}

#[test]
fn the_mixed_distance_is_the_mean_over_shared_attributes() {
    let many: Vec<u32> = (0..300).map(|row| row % 280).collect();
    let wide = (0..300).map(|index| Values::Categorical(Levels::from_codes(&[0, 1, index % 2])));
    for table in [
        build_tied_table(45, 0.0, 1),
        build_tied_table(45, 0.3, 2),
        Table::from_unnamed_columns([Values::Categorical(Levels::from_codes(&many))]),
        Table::from_unnamed_columns(wide),
    ] {
        let actual = Dense::from_distance(&Mixed::new(&table)).unwrap();
        for row in 0..table.rows().min(45) {
            for other in 0..table.rows() {
                let distance_value = actual.between(row, other);
                assert!(
                    (f64::from(distance_value) - compute_mixed_reference(&table, row, other)).abs()
                        < 2e-7
                );
                assert_eq!(
                    distance_value.to_bits(),
                    actual.between(other, row).to_bits()
                );
            }
        }
    }
}

#[test]
fn an_overflowing_range_is_scaled_to_the_unit_interval() {
    let distance = Mixed::new(&Table::from_unnamed_columns([Values::Numeric(vec![
        -1e308, 0.0, 1e308,
    ])]));
    assert_eq!((distance.between(0, 1), distance.between(0, 2)), (0.5, 1.0));
}

#[test]
fn point_queries_match_row_distances() {
    let points = build_lattice(50, 3, 1000);
    for norm in [Norm::L1, Norm::L2] {
        let actual = Dense::from_distance(&Minkowski::new(&points, norm)).unwrap();
        assert_eq!(
            actual.row(37),
            norm.compute_distances(&points, points.row(37))
        );
    }
}

#[test]
fn bits_do_not_depend_on_the_block_or_the_instructions() {
    for_each_tree(|tree, reference| {
        let rows = reference.rows();
        for row in (0..rows).step_by(7) {
            let mut part = vec![0.0; rows - row / 2];
            tree.distance().fill(row, row / 2..rows, &mut part);
            assert_eq!(part, reference.row(row)[row / 2..]);
            let last = tree.distance().between(row, rows - 1);
            assert_eq!(last, reference.between(row, rows - 1));
        }
    });
}

#[test]
fn densities_match_brute_force() {
    for_each_tree(|tree, reference| {
        let quantiles = Quantiles::from_distance(reference);
        let cutoffs = [1.0, 20.0, 90.0].map(|percent| quantiles.get_quantile(percent).0);
        let counts = tree.count_within(&cutoffs, u32::MAX);
        let sums = tree.sum_gaussians(&cutoffs[..2]);
        let occupied = list_row_slots(tree);
        for &(row, slot) in &occupied {
            let iter_distances = || occupied.iter().map(|&(other, _)| reference.row(row)[other]);
            for (counts, cutoff) in counts.iter().zip(cutoffs) {
                let count = iter_distances()
                    .filter(|&distance_value| distance_value < cutoff)
                    .count();
                assert_eq!(counts[slot] as usize, count);
            }
            for (sums, cutoff) in sums.iter().zip(cutoffs).filter(|_| row % 4 == 0) {
                let sum: u32 = iter_distances()
                    .map(|distance_value| evaluate_gaussian(distance_value, cutoff))
                    .sum();
                assert_eq!(sums[slot], f64::from(sum) / f64::from(1 << 23));
            }
        }
    });
}

#[test]
fn the_gaussian_is_right_to_single_precision() {
    for step in 0..600 {
        let ratio = step as f32 / 100.0;
        let actual = f64::from(evaluate_gaussian(ratio, 1.0)) / f64::from(1 << 23);
        assert!((actual - (-f64::from(ratio).powi(2)).exp()).abs() < 3e-7);
    }
    assert_eq!(
        (evaluate_gaussian(0.0, 1.0), evaluate_gaussian(4.1, 1.0)),
        (1 << 23, 0)
    );
}

#[test]
fn nearest_outranking_matches_brute_force() {
    for_each_tree(|tree, reference| {
        let rank = |&row: &u32| {
            if row == INVALID_INDEX {
                row
            } else {
                row * 101 % 263
            }
        };
        let ranks: Vec<u32> = tree.rows().iter().map(rank).collect();
        let actual = tree.find_nearest_below(&ranks, &ranks);
        tree.cache_neighbour_lists();
        assert_eq!(tree.find_nearest_outranking(&ranks), actual);
        for slot in tree.iter_occupied() {
            let from = reference.row(tree.rows()[slot] as usize);
            let above = tree
                .iter_occupied()
                .filter(|&other| ranks[other] < ranks[slot]);
            let above =
                above.map(|index| Neighbour::new(from[tree.rows()[index] as usize], ranks[index]));
            assert_eq!(actual[slot], above.min().unwrap_or(Neighbour::NONE));
        }
    });
}

#[test]
fn the_nearest_rows_are_the_first_of_a_stable_sort() {
    for sample in build_sample_distances(Arch::new()) {
        let reference = Dense::from_distance(&*sample).unwrap();
        let lists = [0, 1, 7, 45].map(|k| (k, find_neighbours(&*sample, k)));
        for row in 0..reference.rows() {
            let mut others: Vec<u32> = (0..reference.rows() as u32).collect();
            others.remove(row);
            others.sort_by_key(|&other| reference.row(row)[other as usize].to_bits());
            for (k, actual) in &lists {
                let first = &others[..others.len().min(*k)];
                assert_eq!(actual.indices(row), first);
                let distances = first
                    .iter()
                    .map(|&other| reference.row(row)[other as usize]);
                assert_eq!(actual.distances(row), distances.collect::<Vec<_>>());
            }
        }
    }
}

#[test]
fn neighbour_lists_match_brute_force() {
    for_each_tree(|tree, reference| {
        let lists = [1, 5, 40].map(|length| (length, tree.find_nearest(length)));
        for slot in tree.iter_occupied() {
            let distances = reference.row(tree.rows()[slot] as usize);
            let rows = tree.iter_occupied().map(|other| tree.rows()[other]);
            let mut expected: Vec<Neighbour> = rows
                .map(|row| Neighbour::new(distances[row as usize], row))
                .collect();
            expected.sort_unstable();
            for (length, actual) in &lists {
                assert_eq!(actual.get(slot), &expected[..expected.len().min(*length)]);
            }
        }
    });
}

#[test]
fn the_core_graph_matches_separate_queries() {
    for_each_tree(|tree, reference| {
        let quantiles = Quantiles::from_distance(reference);
        for (percent, min_points) in [(0.5, 1), (2.0, 4), (10.0, 12), (100.0, 5)] {
            let cutoff = quantiles.get_quantile(percent).0;
            let Some(graph) = tree.build_core_graph(cutoff, min_points) else {
                return;
            };
            let counts = &tree.count_within(&[cutoff], u32::MAX)[0];
            let is_core: Vec<bool> = counts.iter().map(|&count| count >= min_points).collect();
            assert_eq!(graph.components, tree.find_components(&is_core, cutoff));
            let slots = tree.iter_occupied();
            let expected: Vec<[u32; 2]> = (slots.clone())
                .flat_map(|core| slots.clone().map(move |border| [core, border]))
                .filter(|&[a, b]| is_core[a] && !is_core[b] && tree.between(a, b) < cutoff)
                .map(|pair| pair.map(|slot| slot as u32))
                .collect();
            let mut actual = graph.border_pairs;
            actual.sort_unstable();
            assert_eq!(actual, expected);
        }
    });
}

#[test]
fn connecting_edges_match_kruskal() {
    let distance = Minkowski::new(&build_offset_clusters(90, 3, 0.5), Norm::L2);
    let components: Vec<usize> = (0..90).map(|row| row * row / 7 % 41).collect();
    let mut pairs: Vec<(f32, [usize; 2])> = (0..90)
        .flat_map(|row| (0..row).map(move |other| [other, row]))
        .map(|[a, b]| (distance.between(a, b), [a, b]))
        .collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let select_lengths = |edges: &[(f32, [usize; 2])]| -> Vec<f32> {
        let sets = UnionFind::new(41);
        let connecting = (edges.iter())
            .filter(|(_, [a, b])| sets.union(components[*a] as u32, components[*b] as u32));
        connecting
            .map(|(_, [a, b])| distance.between(*a, *b))
            .collect()
    };
    let actual = find_connecting_edges(&distance, &components);
    assert_eq!(select_lengths(&actual), select_lengths(&pairs));
    assert_eq!(actual.len(), select_lengths(&pairs).len());
}

#[test]
fn components_and_adjacent_labels_match_flood_fill() {
    for_each_tree(|tree, reference| {
        let selected: Vec<bool> = tree.rows().iter().map(|&row| row % 3 != 0).collect();
        let row = |slot: usize| tree.rows()[slot] as usize;
        for percent in [1.5, 6.0, 50.0] {
            let cutoff = Quantiles::from_distance(tree.distance())
                .get_quantile(percent)
                .0;
            let iter_neighbours = |slot: usize| {
                let from = reference.row(row(slot));
                tree.iter_occupied()
                    .filter(move |&index| from[row(index)] < cutoff)
            };
            let mut roots = vec![INVALID_INDEX; tree.slot_count()];
            for first in tree.iter_occupied() {
                let mut frontier = vec![first];
                while let Some(slot) = frontier.pop() {
                    if selected[slot] && roots[slot] == INVALID_INDEX {
                        roots[slot] = first as u32;
                        frontier.extend(iter_neighbours(slot));
                    }
                }
            }
            assert_eq!(tree.find_components(&selected, cutoff), roots);
            let labels: Vec<u32> = roots.iter().map(|&root| root.max(20)).collect();
            let actual = tree.find_label_within(&labels, cutoff, |_| true);
            for slot in tree.iter_occupied() {
                let others = iter_neighbours(slot).map(|index| labels[index]);
                let minimum = others.filter(|&label| label != labels[slot]).min();
                assert_eq!(actual[slot], minimum.unwrap_or(INVALID_INDEX));
            }
        }
    });
}

#[test]
fn the_spanning_tree_has_the_lengths_that_prim_finds() {
    for_each_tree(|tree, reference| {
        let occupied = list_row_slots(tree);
        let distance_value =
            |slot: usize, row: usize| reference.row(tree.rows()[slot] as usize)[row];
        for min_points in [1, 4, 35]
            .into_iter()
            .filter(|&minimum| minimum <= occupied.len())
        {
            let (cores, edges) = tree.build_spanning_tree(min_points as u32);
            for slot in tree.iter_occupied().step_by(5) {
                let mut all: Vec<f32> = occupied
                    .iter()
                    .map(|&(row, _)| distance_value(slot, row))
                    .collect();
                all.sort_by(f32::total_cmp);
                assert_eq!(cores[slot], all[min_points - 1]);
            }
            let compute_reachability = |a, b: usize| {
                distance_value(a, tree.rows()[b] as usize)
                    .max(cores[a])
                    .max(cores[b])
            };
            let mut outside: Vec<_> = tree.iter_occupied().map(|slot| (f32::MAX, slot)).collect();
            let mut lengths = Vec::new();
            while let Some((length, added)) = outside.pop() {
                lengths.push(length);
                for index in 0..outside.len() {
                    outside[index].0 = outside[index]
                        .0
                        .min(compute_reachability(added, outside[index].1));
                    if index > 0 && outside[index - 1].0 < outside[index].0 {
                        outside.swap(index - 1, index);
                    }
                }
            }
            let length = |ends: [u32; 2]| compute_reachability(ends[0] as usize, ends[1] as usize);
            assert!(edges.iter().all(|edge| edge.length == length(edge.ends)));
            let mut actual: Vec<f32> = edges.iter().map(|edge| edge.length).collect();
            actual.sort_by(f32::total_cmp);
            lengths[1..].sort_by(f32::total_cmp);
            assert_eq!(actual, lengths[1..]);
        }
    });
}

#[test]
fn percentages_are_of_the_pairs_that_differ() {
    let points = Matrix::from_rows(&[[0.0], [0.0], [0.0], [1.0], [3.0]]);
    let quantiles = Quantiles::from_distance(&Minkowski::new(&points, Norm::L2));
    let actual = [1.0, 50.0, 100.0].map(|percent| quantiles.get_quantile(percent).0);
    assert_eq!(actual, [1.0, 2.0, 3.0]);
}

#[test]
fn a_sample_of_pairs_finds_the_percentage_in_a_sorted_table() {
    let points = Matrix::from_fn(10_000, 1, |row, _| row as f64 / 1e4);
    let (actual, _) =
        Quantiles::from_distance(&Minkowski::new(&points, Norm::L1)).get_quantile(19.0);
    assert!((actual - 0.1).abs() < 0.005, "{actual}");
}
