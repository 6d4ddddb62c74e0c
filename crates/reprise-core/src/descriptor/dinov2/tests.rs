//! Compares a tiny network of random weights with a naive `f64` implementation.

use std::collections::HashMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

use super::*;
use crate::simd::list_simd_levels;

/// Its panel counts are odd and even, and its token counts fill no whole tile.
const TINY: Architecture = Architecture {
    width: 32,
    mlp_width: 48,
    head_count: 2,
    block_count: 2,
    trained_grid_side: 4,
};

type Tensors = HashMap<String, Vec<f32>>;
type Rows = Vec<Vec<f64>>;

fn build_noise_image(width: u32, height: u32) -> RgbImage {
    let indices = 0..u64::from(3 * width * height);
    let bytes = indices.map(|index| (index * index * 7919 / 13) as u8);
    RgbImage::from_raw(width, height, bytes.collect()).unwrap()
}

fn generate_tensors(seed: u64) -> Tensors {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut tensors = Tensors::new();
    let mut insert = |name: String, length: usize, range: f32| {
        let values = (0..length).map(|_| random.random_range(-range..range));
        tensors.insert(name, values.collect());
    };
    let (width, mlp_width) = (TINY.width, TINY.mlp_width);
    insert("embeddings.cls_token".into(), width, 1.0);
    insert("embeddings.position_embeddings".into(), 17 * width, 1.0);
    let projection = "embeddings.patch_embeddings.projection".to_owned();
    let mut layers = vec![
        (projection, PATCH_LENGTH, width),
        ("layernorm".into(), 1, width),
    ];
    for block in 0..TINY.block_count {
        for (name, input_count, output_count) in [
            ("norm1", 1, width),
            ("attention.attention.query", width, width),
            ("attention.attention.key", width, width),
            ("attention.attention.value", width, width),
            ("attention.output.dense", width, width),
            ("norm2", 1, width),
            ("mlp.fc1", width, mlp_width),
            ("mlp.fc2", mlp_width, width),
        ] {
            layers.push((
                format!("encoder.layer.{block}.{name}"),
                input_count,
                output_count,
            ));
        }
        for index in [1, 2] {
            insert(
                format!("encoder.layer.{block}.layer_scale{index}.lambda1"),
                width,
                2.0,
            );
        }
    }
    for (name, input_count, output_count) in layers {
        let range = 2.0 / (input_count as f32).sqrt();
        insert(format!("{name}.weight"), input_count * output_count, range);
        insert(format!("{name}.bias"), output_count, 0.5);
    }
    tensors
}

fn load_tiny_network(tensors: &Tensors, grid_side: usize) -> Result<Dinov2, String> {
    weights::load_network(TINY, grid_side, &|name| tensors.get(name).cloned())
}

fn compute_dot(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(x, y)| x * y).sum()
}

fn compute_exact_gelu(x: f64) -> f64 {
    0.5 * x * (1.0 + libm::erf(x / 2_f64.sqrt()))
}

fn compute_naive_attention(queries: &Rows, keys: &Rows, values: &Rows) -> Rows {
    let head_width = TINY.width / TINY.head_count;
    let attend = |query: &[f64], column: usize| {
        let start = column / head_width * head_width;
        let (mut sum, mut total_weight) = (0.0, 0.0);
        for (key, value) in keys.iter().zip(values) {
            let score = compute_dot(&query[start..][..head_width], &key[start..]);
            let weight = (score / (head_width as f64).sqrt()).exp();
            sum += weight * value[column];
            total_weight += weight;
        }
        sum / total_weight
    };
    let attend_row = |query: &Vec<f64>| (0..TINY.width).map(|x| attend(query, x)).collect();
    queries.iter().map(attend_row).collect()
}

fn compute_naive_embedding(tensors: &Tensors, crop: &RgbImage) -> Vec<f64> {
    let get = |name: &str| -> Vec<f64> { tensors[name].iter().map(|&x| x.into()).collect() };
    let get_layer = |name: &str| (get(&format!("{name}.weight")), get(&format!("{name}.bias")));
    let apply_linear = |name: &str, rows: &Rows| -> Rows {
        let (weights, biases) = get_layer(name);
        let map_row = |row: &Vec<f64>| {
            let outputs = weights.chunks(row.len()).zip(&biases);
            outputs
                .map(|(weights, bias)| compute_dot(weights, row) + bias)
                .collect()
        };
        rows.iter().map(map_row).collect()
    };
    let normalise = |name: &str, rows: &Rows| -> Rows {
        let (gains, biases) = get_layer(name);
        let map_row = |row: &Vec<f64>| {
            let mean = row.iter().sum::<f64>() / row.len() as f64;
            let variance = compute_dot(row, row) / row.len() as f64 - mean * mean;
            let standardise = |index: usize| (row[index] - mean) / (variance + 1e-6).sqrt();
            (0..row.len())
                .map(|x| standardise(x) * gains[x] + biases[x])
                .collect()
        };
        rows.iter().map(map_row).collect()
    };
    let add_scaled = |tokens: &mut Rows, updates: Rows, name: &str| {
        for (token, update) in tokens.iter_mut().zip(updates) {
            for ((value, update), scale) in token.iter_mut().zip(update).zip(get(name)) {
                *value += scale * update;
            }
        }
    };

    let read_patch = |patch: u32| {
        let read_value = |index: u32| {
            let (x, y) = (
                patch % 4 * 14 + index % 14,
                patch / 4 * 14 + index / 14 % 14,
            );
            let channel = index as usize / 196;
            (f64::from(crop[(x, y)][channel]) / 255.0 - [0.485, 0.456, 0.406][channel])
                / [0.229, 0.224, 0.225][channel]
        };
        (0..588).map(read_value).collect()
    };
    let patches = (0..16).map(read_patch).collect();
    let mut tokens = apply_linear("embeddings.patch_embeddings.projection", &patches);
    tokens.insert(0, get("embeddings.cls_token"));
    let positions = get("embeddings.position_embeddings");
    for (value, position) in tokens.iter_mut().flatten().zip(positions) {
        *value += position;
    }
    for block in 0..TINY.block_count {
        let qualify = |name: &str| format!("encoder.layer.{block}.{name}");
        let input = normalise(&qualify("norm1"), &tokens);
        let [queries, keys, values] = ["query", "key", "value"]
            .map(|name| apply_linear(&qualify(&format!("attention.attention.{name}")), &input));
        let attention = compute_naive_attention(&queries, &keys, &values);
        let updates = apply_linear(&qualify("attention.output.dense"), &attention);
        add_scaled(&mut tokens, updates, &qualify("layer_scale1.lambda1"));
        let mut hidden = apply_linear(&qualify("mlp.fc1"), &normalise(&qualify("norm2"), &tokens));
        for value in hidden.iter_mut().flatten() {
            *value = compute_exact_gelu(*value);
        }
        let updates = apply_linear(&qualify("mlp.fc2"), &hidden);
        add_scaled(&mut tokens, updates, &qualify("layer_scale2.lambda1"));
    }
    let token = &normalise("layernorm", &tokens)[0];
    let norm = compute_dot(token, token).sqrt();
    token.iter().map(|value| value / norm).collect()
}

#[test]
fn the_forward_pass_matches_a_naive_implementation() {
    let image = build_noise_image(90, 70);
    for seed in 0..3 {
        let tensors = generate_tensors(seed);
        let actual = load_tiny_network(&tensors, 4)
            .unwrap()
            .compute_embedding(&image);
        let expected = compute_naive_embedding(&tensors, &preprocess::resize_and_crop(&image, 56));
        assert_eq!(actual.len(), expected.len());
        for (actual, expected) in actual.into_iter().zip(expected) {
            assert!(
                (f64::from(actual) - expected).abs() < 1e-3,
                "{actual} != {expected}"
            );
        }
    }
}

#[test]
fn every_kernel_and_simd_level_gives_the_same_bits() {
    let (tensors, image) = (generate_tensors(0), build_noise_image(40, 50));
    for grid_side in [2, 6] {
        let network = load_tiny_network(&tensors, grid_side).unwrap();
        let expected = network.compute_embedding(&image);
        for kernel in Kernel::list_supported() {
            for arch in list_simd_levels() {
                assert_eq!(
                    network.compute_embedding_with(&image, arch, kernel),
                    expected
                );
            }
        }
    }
}

#[test]
fn products_of_parallel_zero_and_outlier_vectors_do_not_overflow() {
    let mut vectors = [
        [1.0; 1536],
        [-3e6; 1536],
        [0.0; 1536],
        [1e-3; 1536],
        [0.0; 1536],
    ];
    vectors[3][7] = -900.0;
    vectors[4][..2].fill(5.0);
    let (mut rows, mut layer) = (QuantisedRows::default(), Linear::default());
    rows.set_rows(vectors.as_flattened(), 1536, 1536);
    layer.set_weight_rows(&rows);
    let vectors = vectors.map(|vector| vector.map(f64::from));
    for kernel in Kernel::list_supported() {
        let mut products = [[f32::NAN; LANES]; 5];
        layer.apply(
            kernel,
            &rows,
            Output::replace(products.as_flattened_mut(), LANES),
        );
        for (first, products) in vectors.iter().zip(products) {
            for (second, product) in vectors.iter().zip(products) {
                let norms = (compute_dot(first, first) * compute_dot(second, second)).sqrt();
                assert!((f64::from(product) - compute_dot(first, second)).abs() <= 2e-3 * norms);
            }
        }
    }
}

#[test]
fn gelu_and_softmax_match_their_definitions() {
    let inputs: Vec<f32> = (-800..800).map(|index| index as f32 / 40.0).collect();
    let (mut activations, mut probabilities) = (inputs.clone(), inputs.clone());
    vector::apply_gelu(&mut activations);
    vector::apply_softmax(&mut probabilities, 0.5);
    let compute_weight = |&input: &f32| (0.5 * f64::from(input)).exp();
    let total: f64 = inputs.iter().map(compute_weight).sum();
    for (index, input) in inputs.iter().enumerate() {
        let error = f64::from(activations[index]) - compute_exact_gelu((*input).into());
        assert!(error.abs() < 3e-6, "GELU at {input}");
        let ratio = f64::from(probabilities[index]) * total / compute_weight(input);
        assert!((ratio - 1.0).abs() < 1e-5, "softmax at {input}");
    }
}

#[test]
fn crops_equal_those_of_pillow() {
    let fixture = include_str!("../../../tests/fixtures/dinov2_crops.json");
    let cases: Vec<(u32, u32, Vec<u8>)> = serde_json::from_str(fixture).unwrap();
    assert_eq!(cases.len(), 8);
    for (width, height, checksum) in cases {
        let crop = preprocess::resize_and_crop(&build_noise_image(width, height), 28);
        assert_eq!(
            Sha256::digest(crop.as_raw())[..],
            checksum,
            "{width} × {height}"
        );
    }
}

#[test]
fn a_tensor_of_another_length_is_named() {
    let mut tensors = generate_tensors(0);
    tensors.insert("encoder.layer.1.mlp.fc1.bias".into(), vec![0.0; 47]);
    assert_eq!(
        load_tiny_network(&tensors, 4).unwrap_err(),
        "there is no tensor `encoder.layer.1.mlp.fc1.bias` of 48 values"
    );
}
