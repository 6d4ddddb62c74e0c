//! The regions of a partition, their borders, and the separation of two adjacent regions.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::density::Density;
use super::graph::Graph;
use super::valley::compute_valley_statistic;
use crate::cluster::auto::{Options, Step};
use crate::matrix::Matrix;

/// The number of scales of density, in a geometric series from [`MIN_SCALE`] to all neighbours.
const SCALE_COUNT: usize = 4;
const MIN_SCALE: f64 = 5.0;

/// The index of the scale at which points climb to their peak and mean heights are compared.
const BASE_SCALE_INDEX: usize = 1;

/// Fewer points than this are outliers, however remote they are.
const MIN_CLUSTER_SIZE: usize = 3;

/// The constant added to a conductance before its logarithm.
const MIN_CONDUCTANCE: f64 = 1e-3;

/// The number of neighbours that are averaged into a point's anchor.
const ANCHOR_NEIGHBOURS: usize = 5;

/// The weights of the terms of a separation, relative to that of the valley.
const PROMINENCE_WEIGHT: f64 = 0.65;
const CONDUCTANCE_WEIGHT: f64 = 0.7;
const CONTRAST_WEIGHT: f64 = 0.5;
const SIZE_WEIGHT: f64 = 0.2;

/// A graph with its densities.
pub struct DensityGraph {
    pub graph: Graph,
    densities: Vec<Density>,
    /// The factor on the standard error of a density; it is below 1 for evenly spaced points.
    noise: f64,
    options: Options,
}

/// A partition of a graph's points, whose regions can be merged.
pub struct Regions<'a> {
    source: &'a DensityGraph,
    /// Each point averaged with its nearest neighbours in its initial region.
    anchors: Matrix,
    /// The region of each point.
    labels: Vec<u32>,
    regions: Vec<Region>,
}

#[derive(Clone, Default)]
struct Region {
    members: Vec<usize>,
    /// The total weight of the members' edges.
    volume: f64,
    /// The sum of the members' heights at the base scale.
    height_sum: f64,
    /// The maximum height of a member.
    peaks: MaxHeights,
    /// The border with each adjacent region.
    borders: BTreeMap<usize, Border>,
}

#[derive(Clone, Copy, Default)]
struct Border {
    /// The total weight of the edges that cross it.
    cut: f64,
    /// The maximum height of such an edge.
    saddles: MaxHeights,
}

/// A running maximum for each scale.
#[derive(Clone, Copy)]
struct MaxHeights([f64; SCALE_COUNT]);

impl Default for MaxHeights {
    fn default() -> Self {
        Self([f64::NEG_INFINITY; SCALE_COUNT])
    }
}

impl MaxHeights {
    fn include(&mut self, heights: impl IntoIterator<Item = f64>) {
        for (max, height) in self.0.iter_mut().zip(heights) {
            *max = max.max(height);
        }
    }
}

impl DensityGraph {
    pub fn new(graph: Graph, options: Options) -> Self {
        let build_density = |index: usize| {
            let index = match options.uses(Step::Scales) {
                true => index,
                false => BASE_SCALE_INDEX,
            };
            let exponent = index as f64 / (SCALE_COUNT - 1) as f64;
            let factor = libm::pow(graph.neighbour_count as f64 / MIN_SCALE, exponent);
            Density::new(&graph, (MIN_SCALE * factor).round() as usize)
        };
        let densities = (0..SCALE_COUNT)
            .into_par_iter()
            .map(build_density)
            .collect();
        Self {
            densities,
            noise: graph.estimate_roughness().sqrt(),
            graph,
            options,
        }
    }

    /// Returns the height of each point at the base scale.
    pub fn get_base_heights(&self) -> &[f64] {
        &self.densities[BASE_SCALE_INDEX].heights
    }
}

impl<'a> Regions<'a> {
    /// `labels` number the regions from 0, with none empty.
    pub fn new(source: &'a DensityGraph, labels: &[u32]) -> Self {
        let DensityGraph {
            graph, densities, ..
        } = source;
        let get_label = |point: usize| labels[point] as usize;
        let region_count = labels.iter().max().map_or(0, |&max| max as usize + 1);
        let mut regions = vec![Region::default(); region_count];
        let mut anchors = graph.points.clone();
        for point in 0..graph.count() {
            let region = &mut regions[get_label(point)];
            region.members.push(point);
            region.height_sum += source.get_base_heights()[point];
            let heights = densities.iter().map(|density| density.heights[point]);
            region.peaks.include(heights);
            let is_in_region = |&other: &usize| labels[other] == labels[point];
            let anchor = graph.compute_local_mean(point, ANCHOR_NEIGHBOURS, is_in_region);
            anchors.row_mut(point).copy_from_slice(&anchor);
        }
        for (point, coordinates) in graph.points.iter_rows().enumerate() {
            let region = &mut regions[get_label(point)];
            for &(other, length) in graph.get_edges(point) {
                let ends = [point, other as usize];
                let weight = graph.compute_edge_weight(ends, length);
                region.volume += weight;
                if labels[ends[1]] != labels[point] {
                    let pairs = coordinates.iter().zip(graph.points.row(ends[1]));
                    let midpoint: Vec<f64> = pairs.map(|(a, b)| (a + b) / 2.0).collect();
                    let heights = densities
                        .iter()
                        .map(|it| it.compute_edge_height(ends, &midpoint));
                    let border = region.borders.entry(get_label(ends[1])).or_default();
                    border.cut += weight;
                    border.saddles.include(heights);
                }
            }
        }
        Self {
            source,
            anchors,
            labels: labels.to_vec(),
            regions,
        }
    }

    pub fn count_members(&self, region: usize) -> usize {
        self.regions[region].members.len()
    }

    /// Iterates over the regions that are adjacent to `region`.
    pub fn iter_adjacent(&self, region: usize) -> impl Iterator<Item = usize> {
        self.regions[region].borders.keys().copied()
    }

    /// Returns each pair of adjacent regions once, with its separation.
    pub fn list_separations(&self) -> Vec<([usize; 2], f64)> {
        let mut pairs = Vec::new();
        for (index, region) in self.regions.iter().enumerate() {
            pairs.extend(region.borders.range(index..).map(|(&it, _)| [index, it]));
        }
        let measure_pair = |pair: [usize; 2]| (pair, self.compute_separation(pair));
        pairs.into_par_iter().map(measure_pair).collect()
    }

    /// Returns the evidence that the adjacent regions of `pair` are two clusters: a non-negative
    /// sum of logarithms of the valley statistic, the prominence of the lower peak, the inverse
    /// conductance of the border, the size of the smaller region, and the ratio of the regions' point spacings.
    pub fn compute_separation(&self, pair: [usize; 2]) -> f64 {
        let DensityGraph {
            graph,
            densities,
            noise,
            options,
        } = self.source;
        let [first, second] = pair.map(|index| &self.regions[index]);
        let border = first.borders[&pair[1]];
        let sides = [first.members.as_slice(), second.members.as_slice()];
        let min_size = sides[0].len().min(sides[1].len());
        if min_size < MIN_CLUSTER_SIZE {
            // Outliers merge first, each with the region that takes most of its edge weight.
            return 1.0 / (1.0 + border.cut);
        }
        let valley = match options.uses(Step::Gaps) {
            true => compute_valley_statistic(graph, &self.anchors, &self.labels, sides),
            false => 0.0,
        };
        let compute_prominence = |(index, density): (usize, &Density)| {
            let peak = first.peaks.0[index].min(second.peaks.0[index]);
            (peak - border.saddles.0[index]) * graph.dimension * (density.scale as f64).sqrt()
        };
        let prominences = densities.iter().enumerate().map(compute_prominence);
        let prominence = prominences.fold(0.0, f64::max);
        let volume = first.volume.min(second.volume).max(f64::MIN_POSITIVE);
        let conductance = (border.cut / volume + MIN_CONDUCTANCE).min(1.0);
        let [first_height, second_height] =
            [first, second].map(|it| it.height_sum / it.members.len() as f64);
        libm::log1p(valley / (noise * noise)) + PROMINENCE_WEIGHT * libm::log1p(prominence / noise)
            - CONDUCTANCE_WEIGHT * libm::log(conductance)
            + SIZE_WEIGHT * libm::log(min_size as f64)
            + CONTRAST_WEIGHT * (first_height - second_height).abs()
    }

    /// Moves the members and borders of region `source` to region `target`.
    pub fn merge(&mut self, target: usize, source: usize) {
        let absorbed = std::mem::take(&mut self.regions[source]);
        for &point in &absorbed.members {
            self.labels[point] = target as u32;
        }
        let region = &mut self.regions[target];
        region.members.extend(absorbed.members);
        region.volume += absorbed.volume;
        region.height_sum += absorbed.height_sum;
        region.peaks.include(absorbed.peaks.0);
        for (other, absorbed_border) in absorbed.borders {
            self.regions[other].borders.remove(&source);
            if other != target {
                for (from, to) in [(target, other), (other, target)] {
                    let border = self.regions[from].borders.entry(to).or_default();
                    border.cut += absorbed_border.cut;
                    border.saddles.include(absorbed_border.saddles.0);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::method::Seed;

    #[test]
    fn merged_regions_equal_those_built_from_the_merged_labels() {
        let (k, without, seed) = (None, None, Seed(0));
        let mut random = seed.random("points");
        let points = Matrix::from_fn(120, 2, |_, _| random.random());
        let get_quadrant = |it: &[f64]| 2 * u32::from(it[0] > 0.5) + u32::from(it[1] > 0.5);
        let labels: Vec<u32> = points.iter_rows().map(get_quadrant).collect();
        let source = DensityGraph::new(Graph::new(points), Options { k, without, seed });
        let mut actual = Regions::new(&source, &labels);
        actual.merge(2, 3);
        let expected = Regions::new(&source, &Vec::from_iter(labels.iter().map(|&it| it.min(2))));
        actual.anchors = expected.anchors.clone();
        let [actual, expected] = [actual, expected].map(|it| it.list_separations());
        assert_eq!(actual.len(), expected.len());
        for (actual, expected) in actual.iter().zip(&expected) {
            assert_eq!(actual.0, expected.0);
            assert!((actual.1 - expected.1).abs() < 1e-9);
        }
    }
}
