//! Scatter plots of rows, styled by group.

use std::collections::{BTreeMap, HashSet};

use plotters::style::{BLACK, WHITE};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::{COLOURS, PlotFrame, SeriesStyle};
use crate::cluster::Clustering;
use crate::report::figures::render::{Point, Scene};

/// Above this row count, at most one row is drawn in each cell of a fine grid.
const MAX_UNTHINNED_POINTS: usize = 10_000;

/// The coordinates and groups of rows.
#[derive(Clone, Copy, Debug)]
pub struct ScatterPlot<'a> {
    pub points: &'a [Point],
    /// `None` is noise.
    pub groups: &'a [Option<u32>],
    /// The rows that are circled as cluster centres.
    pub centres: &'a [usize],
    /// Whether only the centres use their groups' styles.
    pub is_monochrome: bool,
}

/// The style of each group.
pub type GroupStyles = BTreeMap<u32, SeriesStyle>;

impl<'a> ScatterPlot<'a> {
    /// Takes the rows that have both a point and a label.
    pub fn new(points: &'a [Point], clustering: &'a Clustering) -> Self {
        let rows = points.len().min(clustering.labels.len());
        Self {
            points: &points[..rows],
            groups: &clustering.labels[..rows],
            centres: &clustering.centres,
            is_monochrome: false,
        }
    }

    /// Gives each group the next marker, and the colour whose other groups are farthest from it.
    pub fn assign_styles(&self) -> GroupStyles {
        const MAX_OPTIMISED_GROUPS: usize = 500;
        let mut sums: BTreeMap<u32, [f64; 3]> = BTreeMap::new();
        for (&[x, y], group) in self.points.iter().zip(self.groups) {
            if let Some(sum) = group.map(|group| sums.entry(group).or_default()) {
                *sum = [sum[0] + x, sum[1] + y, sum[2] + 1.0];
            }
        }
        let mut centroids_by_colour: [Vec<Point>; COLOURS.len()] = Default::default();
        let assign_style = |(index, (group, [x, y, count])): (usize, (u32, [f64; 3]))| {
            let [x, y] = [x / count, y / count];
            let get_min_distance = |colour: &usize| {
                let distances = centroids_by_colour[*colour]
                    .iter()
                    .map(|[u, v]| libm::hypot(x - u, y - v));
                distances.fold(f64::INFINITY, f64::min)
            };
            let colours = (0..COLOURS.len())
                .rev()
                .filter(|_| index < MAX_OPTIMISED_GROUPS);
            let farthest_colour =
                colours.max_by(|a, b| get_min_distance(a).total_cmp(&get_min_distance(b)));
            let colour = farthest_colour.unwrap_or(index % COLOURS.len());
            let style = SeriesStyle::from_index(index).with_colour(COLOURS[colour]);
            centroids_by_colour[colour].push([x, y]);
            (group, style)
        };
        sums.into_iter().enumerate().map(assign_style).collect()
    }

    /// Whether there are too many rows to draw them all.
    pub fn is_thinned(&self) -> bool {
        self.points.len() > MAX_UNTHINNED_POINTS
    }

    /// Selects the rows to draw, shuffled so that no group covers another. Isolated rows and
    /// centres are always selected.
    pub fn select_visible_rows(&self, frame: &PlotFrame) -> Vec<usize> {
        const GRID_SIZE: usize = 128;
        let is_representable = |&row: &usize| {
            let [x, y] = self.points[row];
            frame.x.can_show(x) && frame.y.can_show(y)
        };
        let mut rows: Vec<usize> = (0..self.points.len()).filter(is_representable).collect();
        rows.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
        if self.is_thinned() {
            let mut is_occupied = vec![false; (GRID_SIZE + 1) * (GRID_SIZE + 1)];
            let mut centres = self.centres.to_vec();
            centres.sort_unstable();
            rows.retain(|&row| {
                let [x, y] = self.points[row];
                let x = (frame.x.to_offset(x) / frame.x.length * GRID_SIZE as f64) as usize;
                let y = (frame.y.to_offset(y) / frame.y.length * GRID_SIZE as f64) as usize;
                let is_free = !std::mem::replace(&mut is_occupied[y * (GRID_SIZE + 1) + x], true);
                is_free || centres.binary_search(&row).is_ok()
            });
        }
        rows
    }

    /// Draws `rows` in a panel.
    pub fn draw(&self, frame: &PlotFrame, rows: &[usize], styles: &GroupStyles) -> Scene {
        let mut scene = Scene::default();
        let point_spacing = (frame.x.length * frame.y.length / rows.len().max(1) as f64).sqrt();
        let radius = (point_spacing / 5.0).clamp(1.5, 3.0);
        let get_position = |row: usize| frame.to_point(self.points[row][0], self.points[row][1]);
        let get_style = |row: usize| self.groups[row].and_then(|group| styles.get(&group));
        let (noise, members): (Vec<usize>, _) =
            rows.iter().partition(|&&row| get_style(row).is_none());
        let mut drawn_pixels = HashSet::new();
        for row in noise.into_iter().chain(members) {
            let (style, group) = match get_style(row) {
                None => (&SeriesStyle::NOISE, None),
                Some(_) if self.is_monochrome => (&SeriesStyle::MEMBER, Some(0)),
                Some(style) => (style, self.groups[row]),
            };
            // A point on the same pixel as another of its group would only enlarge the file.
            if drawn_pixels.insert((get_position(row).map(|coordinate| coordinate as u32), group)) {
                style.draw_marker(&mut scene, get_position(row), radius);
            }
        }
        let visible_rows: HashSet<&usize> = rows.iter().collect();
        let radius = if self.is_monochrome {
            3.0
        } else {
            radius.max(1.8)
        };
        for &row in self.centres.iter().filter(|row| visible_rows.contains(row)) {
            draw_ring(&mut scene, get_position(row), radius);
            let style = get_style(row).unwrap_or(&SeriesStyle::NOISE);
            style.draw_marker(&mut scene, get_position(row), radius);
        }
        frame.draw_axes(scene)
    }
}

/// Draws the ring around a centre's marker of `radius`.
pub fn draw_ring(scene: &mut Scene, centre: Point, radius: f64) {
    scene.add_disc(centre, radius * 1.5 + 1.1, BLACK);
    scene.add_disc(centre, radius * 1.5, WHITE);
}
