//! The ξ method: a cluster starts in a steep downward area of the reachability plot and ends in a
//! steep upward area (Ankerst et al. 1999, Definition 11 and Figure 19).

use std::ops::Range;

use super::ReachabilityPlot;

/// The direction of the plot from one position to the next.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Down,
    Up,
}

/// A maximal steep area, from position `first` to position `last` inclusive.
#[derive(Clone, Copy)]
struct SteepArea {
    first: usize,
    last: usize,
}

/// A plot and the parameters of the extraction.
pub(super) struct Extraction<'a> {
    pub plot: &'a ReachabilityPlot,
    /// 1 − ξ.
    pub ratio: f64,
    pub min_points: usize,
    pub min_cluster_size: usize,
}

impl Extraction<'_> {
    /// Returns the disjoint position ranges of the clusters that contain no other cluster.
    pub fn find_innermost_clusters(&self) -> Vec<Range<usize>> {
        let reachabilities = &self.plot.reachabilities;
        let mut clusters: Vec<Range<usize>> = Vec::new();
        // Each downward area that can still start a cluster, with the maximum reachability after it.
        let mut open_areas: Vec<(SteepArea, f64)> = Vec::new();
        let (mut position, mut maximum) = (0, 0.0_f64);
        while position < self.plot.rows.len() {
            maximum = maximum.max(reachabilities[position]);
            let Some((direction, true)) = self.classify_slope(position) else {
                position += 1;
                continue;
            };
            open_areas.retain_mut(|(area, interior_maximum)| {
                *interior_maximum = interior_maximum.max(maximum);
                maximum.is_finite() && maximum <= reachabilities[area.first] * self.ratio
            });
            let area = self.extend_area(position, direction);
            (position, maximum) = (area.last + 1, 0.0);
            if direction == Direction::Down {
                open_areas.push((area, 0.0));
                continue;
            }
            // Clusters that end in one area overlap, so only the innermost can be selected.
            let mut candidates = (open_areas.iter().rev())
                .filter(|open| open.1 <= reachabilities[position] * self.ratio)
                .filter_map(|open| self.delimit_cluster(open.0, area));
            let previous_end = clusters.last().map_or(0, |cluster| cluster.end);
            clusters.extend(candidates.next().filter(|next| next.start >= previous_end));
        }
        clusters
    }

    /// Returns the direction after `position` and whether it is steep, or `None` if it is level.
    fn classify_slope(&self, position: usize) -> Option<(Direction, bool)> {
        let reachabilities = &self.plot.reachabilities;
        match reachabilities[position] / reachabilities[position + 1] {
            quotient if quotient > 1.0 => Some((Direction::Down, quotient >= 1.0 / self.ratio)),
            quotient if quotient < 1.0 => Some((Direction::Up, quotient <= self.ratio)),
            _ => None,
        }
    }

    /// Extends an area from the steep position `first` until the plot reverses, or more than
    /// `min_points` consecutive positions are not steep.
    fn extend_area(&self, first: usize, direction: Direction) -> SteepArea {
        let mut last = first;
        for position in first + 1..self.plot.rows.len() {
            match self.classify_slope(position) {
                Some((other, _)) if other != direction => break,
                Some((_, true)) => last = position,
                _ if position - last > self.min_points => break,
                _ => {}
            }
        }
        SteepArea { first, last }
    }

    /// Returns the cluster between the areas `down` and `up`, with its higher side trimmed to the
    /// level of the lower side, or `None` if it is too small.
    fn delimit_cluster(&self, down: SteepArea, up: SteepArea) -> Option<Range<usize>> {
        let reachabilities = &self.plot.reachabilities;
        let (mut first, mut last) = (down.first, up.last);
        let (start_level, end_level) = (reachabilities[first], reachabilities[last + 1]);
        if start_level * self.ratio >= end_level {
            while first < down.last && reachabilities[first + 1] > end_level {
                first += 1;
            }
        } else if end_level * self.ratio >= start_level {
            while last > up.first && reachabilities[last - 1] > start_level {
                last -= 1;
            }
        }
        // Schubert and Gertz's correction drops final rows that were reached from outside.
        let last = (up.first..=last).rfind(|&position| {
            reachabilities[first] > reachabilities[position]
                || self.plot.predecessors[position].is_some_and(|other| other >= first)
        })?;
        Some(first..last + 1).filter(|cluster| cluster.len() >= self.min_cluster_size)
    }
}
