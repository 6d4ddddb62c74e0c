//! `glyphs`: spectral clustering of small greyscale images, such as handwritten digits.
//!
//! Images are deskewed, compared by elastic matching of their edges, and linked to their nearest
//! neighbours. The largest eigengap of that graph gives k.

mod elastic;
mod graph;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::k_means::k_means;
use super::{Clusterer, Clustering, Input, require_distinct_rows};
use crate::images::GreyImages;
use crate::linalg::Eigenpairs;
use crate::matrix::Matrix;
use crate::method::{Curve, Info, Method, MethodError, Seed};
use crate::partition::{DuplicateGroups, group_duplicates};

/// The maximum number of clusters when `k` is not given.
const MAX_CLUSTERS: usize = 30;
/// The maximum number of neighbours when `neighbours` is not given.
const MAX_NEIGHBOURS: usize = 50;
const STARTS: usize = 10;

/// How two images are compared; each is a step beyond the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Similarity {
    /// By their pixels.
    Pixels,
    /// By their pixels, once the ink is centred, upright and of standard size.
    Deskewed,
    /// By the edges of those images, pooled on a coarse grid.
    Gradients,
    /// By finer edges, each patch of which may move a little to find its match.
    #[default]
    Elastic,
}

/// The parameters of `glyphs`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Glyphs {
    /// The number of clusters. Unless set, the widest gap in the spectrum gives it, up to 30.
    #[schemars(range(min = 1))]
    pub k: Option<usize>,
    /// How images are compared; the data set's `distance` plays no part.
    pub likeness: Similarity,
    /// Each image's neighbours. Unless set, the square root of the number of images, up to 50.
    #[schemars(range(min = 1, max = 1000))]
    pub neighbours: Option<usize>,
}

impl Method for Glyphs {
    const INFO: Info = Info {
        name: "glyphs",
        summary: "Spectral clustering of small grey images, such as digits, by elastic matching of their edges",
        source: "this project",
        reconstruction: false,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for Glyphs {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let images = input.images().ok_or_else(|| {
            MethodError::Unsuited(
                "glyphs clusters grey images, and this is a table; use `auto`".into(),
            )
        })?;
        require_distinct_rows(input, self.k.unwrap_or(1))?;
        let (distinct, distinct_indices) = deduplicate_images(images);
        let count = distinct.count();
        if count == 1 {
            return Ok(Clustering::from_labels(vec![0; distinct_indices.len()]));
        }
        let neighbours = self.neighbours.unwrap_or(count.isqrt().min(MAX_NEIGHBOURS));
        let pairs = self.k.unwrap_or(MAX_CLUSTERS.min(2 * count.isqrt()) + 1);
        let key = format!("glyphs {:?} {neighbours}", self.likeness);
        let graph = input.stages.get(&key, || {
            Ok(graph::build(&distinct, self.likeness, neighbours)?.into_normalised())
        })?;
        let spectrum = input.stages.get(format!("{key} {pairs}"), || {
            graph.compute_largest_eigenpairs(pairs)
        })?;
        let gaps = compute_eigengaps(&spectrum);
        let k = self.k.unwrap_or_else(|| find_largest_gap(&gaps));
        let mut points = Matrix::from_fn(count, k, |row, column| spectrum.vectors[(row, column)]);
        points
            .values_mut()
            .chunks_mut(k)
            .for_each(graph::normalise_length);
        let labels = k_means(&points, k, STARTS, seed).labels;
        let labels: Vec<u32> = distinct_indices
            .iter()
            .map(|&image| labels[image as usize])
            .collect();
        let mut clustering = Clustering::from_renumbered_labels(&labels);
        if self.k.is_none() {
            clustering.details.curves.insert("eigengap".into(), gaps);
        }
        Ok(clustering)
    }
}

/// Returns the distinct images, and the index of each input image among them. Duplicates would
/// fill one another's neighbour lists and form a component of their own.
fn deduplicate_images(images: &GreyImages) -> (GreyImages, Vec<u32>) {
    let get_key = |image| images.image(image).iter().map(|&pixel| u64::from(pixel));
    let DuplicateGroups { first_rows, groups } = group_duplicates(images.count(), get_key);
    let pixels = first_rows.iter().flat_map(|&image| images.image(image));
    let pixels = pixels.copied().collect();
    (GreyImages { pixels, ..*images }, groups)
}

/// Returns, for each k, the difference between the kth eigenvalue and the next.
fn compute_eigengaps(spectrum: &Eigenpairs) -> Curve {
    let differences = spectrum.values.windows(2).map(|pair| pair[0] - pair[1]);
    Curve {
        axis: "k".into(),
        points: (1..).map(f64::from).zip(differences).collect(),
    }
}

/// Returns the k with the largest gap; the smallest on a tie.
fn find_largest_gap(gaps: &Curve) -> usize {
    let widest = gaps
        .points
        .iter()
        .min_by(|one, other| other.1.total_cmp(&one.1));
    widest.map_or(1, |&(k, _)| k as usize)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::cluster::{Items, Representation};
    use crate::descriptor::glyph::test_images::draw_glyphs;

    fn cluster(images: GreyImages, k: Option<usize>) -> Result<Vec<u32>, MethodError> {
        let input = Input::new(Items::Images(Arc::new(images)), Representation::default());
        let clustering = Glyphs {
            k,
            ..Glyphs::default()
        }
        .fit(&input, Seed(0))?;
        Ok(clustering.labels.into_iter().flatten().collect())
    }

    #[test]
    fn three_glyphs_are_separated_and_counted_in_either_polarity() {
        let (mut images, classes) = draw_glyphs(18, 16, 18, Seed(3));
        assert_eq!(cluster(images.clone(), Some(3)).unwrap(), classes);
        images.pixels.iter_mut().for_each(|pixel| *pixel = !*pixel);
        assert_eq!(cluster(images, None).unwrap(), classes);
    }

    #[test]
    fn duplicates_do_not_change_the_clusters() {
        let (mut images, mut classes) = draw_glyphs(18, 16, 18, Seed(3));
        images.pixels.extend(images.image(1).repeat(30));
        classes.extend([1; 30]);
        assert_eq!(cluster(images, Some(3)).unwrap(), classes);
    }

    #[test]
    fn blank_images_are_clustered_or_refused() {
        let dots = |pixels: &[u8]| GreyImages {
            width: 1,
            height: 1,
            pixels: pixels.to_vec(),
        };
        assert_eq!(cluster(dots(&[9, 9, 9]), None).unwrap(), [0, 0, 0]);
        assert_eq!(cluster(dots(&[0, 9, 0]), None).unwrap(), [0, 0, 0]);
        assert_eq!(cluster(dots(&[0, 9, 0]), Some(2)).unwrap(), [0, 1, 0]);
        let error = cluster(dots(&[0, 9, 0]), Some(3)).unwrap_err();
        assert!(error.to_string().contains("2 distinct rows"));
    }
}
