//! The nearest-neighbour graph of the images.

use pulp::Arch;
use rayon::prelude::*;

use super::Similarity;
use super::elastic::Edges;
use crate::descriptor::glyph::Extractor;
use crate::descriptor::glyph::Features;
use crate::distance::{Minkowski, Norm, find_neighbours};
use crate::images::GreyImages;
use crate::linalg::{Sparse, dot};
use crate::matrix::Matrix;
use crate::method::{MethodError, memory};
use crate::progress::Step;

/// Elastic matching chooses an image's neighbours from this many times as many candidates.
const CANDIDATE_RATIO: usize = 3;
/// The weight of a one-sided edge relative to a mutual one.
const ONE_SIDED_WEIGHT: f64 = 0.1;

/// The graph of each image's `count` nearest, in which near and mutual neighbours weigh most.
pub fn build(
    images: &GreyImages,
    likeness: Similarity,
    count: usize,
) -> Result<Sparse, MethodError> {
    let neighbours = match likeness {
        Similarity::Pixels => find_cosine_neighbours(images, Features::Pixels, count)?,
        Similarity::Deskewed => find_cosine_neighbours(images, Features::Deskewed, count)?,
        Similarity::Gradients => find_cosine_neighbours(images, Features::Gradients, count)?,
        Similarity::Elastic => {
            let candidates =
                find_cosine_neighbours(images, Features::Gradients, CANDIDATE_RATIO * count)?;
            rerank_by_elastic_distance(images, candidates, count)?
        }
    };
    let get_rank_weight = |rank: usize| ((rank + 1) as f64).sqrt().recip();
    let mut edges = Vec::new();
    for (image, image_neighbours) in neighbours.iter().enumerate() {
        for (rank, &other) in image_neighbours.iter().enumerate() {
            let reverse_rank = neighbours[other]
                .iter()
                .position(|&reverse_rank| reverse_rank == image);
            // Each end of a mutual edge adds half of the geometric mean.
            let mutual = reverse_rank.map_or(0.0, |reverse_rank| {
                (get_rank_weight(rank) * get_rank_weight(reverse_rank)).sqrt() / 2.0
            });
            edges.push((
                image,
                other,
                mutual + ONE_SIDED_WEIGHT * get_rank_weight(rank),
            ));
        }
    }
    Ok(Sparse::from_edges(images.count(), edges))
}

/// Finds each image's `count` nearest neighbours by the cosine of centred features.
fn find_cosine_neighbours(
    images: &GreyImages,
    features: Features,
    count: usize,
) -> Result<Vec<Vec<usize>>, MethodError> {
    let extractor = Extractor::new(features, images.width, images.height);
    let (rows, length) = (images.count(), extractor.length());
    memory::require::<f64>(
        rows,
        2 * length + 4 * count.min(rows),
        "the neighbour graph",
    )?;
    let mut points = Matrix::zeros(rows, length);
    let step = Step::new("image features", rows);
    points
        .values_mut()
        .par_chunks_mut(length)
        .enumerate()
        .for_each(|(image, point)| {
            for (out, value) in point
                .iter_mut()
                .zip(extractor.extract(images.image(image), None))
            {
                *out = value.into();
            }
            step.advance(1);
        });
    drop(step);
    let mut mean = vec![0.0; length];
    for point in points.iter_rows() {
        mean.iter_mut()
            .zip(point)
            .for_each(|(mean, value)| *mean += value / rows as f64);
    }
    for point in points.values_mut().chunks_mut(length) {
        point
            .iter_mut()
            .zip(&mean)
            .for_each(|(value, mean)| *value -= mean);
        normalise_length(point);
    }
    let actual = find_neighbours(&Minkowski::new(&points, Norm::L2), count);
    let list = |image| {
        actual
            .indices(image)
            .iter()
            .map(|&other| other as usize)
            .collect()
    };
    Ok((0..rows).map(list).collect())
}

/// Scales a vector to length 1, unless it is zero.
pub fn normalise_length(vector: &mut [f64]) {
    let length = dot(vector, vector).sqrt().max(f64::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
}

/// The best `count` of each image's `candidates`.
fn rerank_by_elastic_distance(
    images: &GreyImages,
    mut candidates: Vec<Vec<usize>>,
    count: usize,
) -> Result<Vec<Vec<usize>>, MethodError> {
    memory::require::<Edges>(images.count(), 1, "elastic matching")?;
    let (arch, extractor) = (Arch::new(), Edges::extractor(images.width, images.height));
    let step = Step::new("elastic matching", 2 * images.count());
    let edges = |image| {
        step.advance(1);
        Box::new(Edges::new(&extractor.extract(images.image(image), None)))
    };
    let edges: Vec<Box<Edges>> = (0..images.count()).into_par_iter().map(edges).collect();
    candidates
        .par_iter_mut()
        .zip(&edges)
        .for_each(|(candidates, query)| {
            // The bits of numbers that are not negative sort as the numbers do.
            candidates.sort_by_cached_key(|&other| query.distance(&edges[other], arch).to_bits());
            candidates.truncate(count);
            step.advance(1);
        });
    Ok(candidates)
}
