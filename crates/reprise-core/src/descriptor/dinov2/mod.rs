//! The forward pass of DINOv2 (Oquab et al., 2023), a vision transformer, as `transformers` defines it.
//!
//! Every matrix product is in 16-bit integers; the rest is in `f32`. One thread computes one image,
//! and the result has the same bits at every SIMD level.

mod kernel;
mod preprocess;
mod product;
#[cfg(test)]
mod tests;
mod vector;
mod weights;
#[cfg(target_arch = "x86_64")]
mod winograd;

pub use weights::TensorSource;

use image::RgbImage;
use pulp::Arch;

use crate::simd::run_vectorised;
use kernel::Kernel;
use product::{Linear, Output, QuantisedRows};
use vector::{LANES, LayerNorm};

/// The side of a patch in pixels.
const PATCH_SIDE: usize = 14;
const PATCH_LENGTH: usize = 3 * PATCH_SIDE * PATCH_SIDE;
/// ImageNet's mean and standard deviation of each channel.
const CHANNEL_STATISTICS: [(f32, f32); 3] = [(0.485, 0.229), (0.456, 0.224), (0.406, 0.225)];
/// The code of 1. As a power of ten, it lets every feature print exactly in four decimals.
const CODE_SCALE: f64 = 10_000.0;

/// The dimensions of a network. Each width, including a head's, is a multiple of [`LANES`].
#[derive(Clone, Copy)]
struct Architecture {
    width: usize,
    mlp_width: usize,
    head_count: usize,
    block_count: usize,
    /// The side of the checkpoint's grid of position embeddings.
    trained_grid_side: usize,
}

const SMALL: Architecture = Architecture {
    width: 384,
    mlp_width: 1536,
    head_count: 6,
    block_count: 12,
    trained_grid_side: 37,
};

/// A transformer block. Its layer scales are folded into the two output layers.
struct Block {
    attention_norm: LayerNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    mlp_norm: LayerNorm,
    mlp_input: Linear,
    mlp_output: Linear,
}

/// The network `facebook/dinov2-small`, prepared for one input size.
pub struct Dinov2 {
    architecture: Architecture,
    /// The number of patches along each side of the input.
    grid_side: usize,
    /// The class token and a zero for each patch, plus the position embeddings.
    initial_tokens: Vec<f32>,
    patch_projection: Linear,
    blocks: Vec<Block>,
    final_norm: LayerNorm,
}

impl std::fmt::Debug for Dinov2 {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Dinov2");
        (fields.field("grid_side", &self.grid_side)).finish_non_exhaustive()
    }
}

impl Dinov2 {
    /// The length of an embedding.
    pub const DIMENSION: usize = SMALL.width;

    /// Returns an error unless `input_size` is a whole number of patches, up to the trained size.
    pub fn check_input_size(input_size: usize) -> Result<(), String> {
        let (min, max) = (2 * PATCH_SIDE, SMALL.trained_grid_side * PATCH_SIDE);
        if input_size.is_multiple_of(PATCH_SIDE) && (min..=max).contains(&input_size) {
            return Ok(());
        }
        Err(format!(
            "`input_size` is {input_size}; it must be a multiple of {PATCH_SIDE} from {min} to {max}, such as 112 or 224"
        ))
    }

    /// Builds the network from the tensors in `source`, for crops of `input_size` pixels a side.
    pub fn from_tensors(source: TensorSource, input_size: usize) -> Result<Self, String> {
        Self::check_input_size(input_size)?;
        weights::load_network(SMALL, input_size / PATCH_SIDE, source)
    }

    /// Computes the final class token of `image`, scaled to unit length.
    ///
    /// Panics if `image` has no pixels.
    pub fn compute_embedding(&self, image: &RgbImage) -> Vec<f32> {
        self.compute_embedding_with(image, Arch::new(), Kernel::detect())
    }

    /// Computes the embedding of `image` in its stored form: little-endian `i16` fixed point.
    pub fn compute_codes(&self, image: &RgbImage) -> Vec<u8> {
        let encode = |value| ((f64::from(value) * CODE_SCALE).round() as i16).to_le_bytes();
        let embedding = self.compute_embedding(image);
        embedding.into_iter().flat_map(encode).collect()
    }

    /// Returns the element at `index` of the embedding that is stored as `codes`.
    pub(super) fn decode_feature(codes: &[u8], index: usize) -> f64 {
        f64::from(i16::from_le_bytes(codes.as_chunks().0[index])) / CODE_SCALE
    }

    fn compute_embedding_with(&self, image: &RgbImage, arch: Arch, kernel: Kernel) -> Vec<f32> {
        let crop = run_vectorised(
            arch,
            #[inline(always)]
            || preprocess::resize_and_crop(image, self.grid_side * PATCH_SIDE),
        );
        let mut pass = ForwardPass::new(self, kernel);
        run_vectorised(
            arch,
            #[inline(always)]
            || pass.run(&crop),
        )
    }
}

/// The state of one image in the network. Each buffer has a row for each token.
struct ForwardPass<'a> {
    network: &'a Dinov2,
    kernel: Kernel,
    /// The residual stream. The class token is first.
    tokens: Vec<f32>,
    /// The input of the next product.
    input: QuantisedRows,
    /// Each head's output replaces its queries.
    queries: Vec<f32>,
    keys: Vec<f32>,
    values: Vec<f32>,
    /// The attention scores of one head, or the MLP's hidden layer.
    hidden: Vec<f32>,
    /// The keys or the values of one head, as the weights of a product.
    head_weights: Linear,
}

impl<'a> ForwardPass<'a> {
    fn new(network: &'a Dinov2, kernel: Kernel) -> Self {
        let tokens = network.initial_tokens.clone();
        let token_count = tokens.len() / network.architecture.width;
        let hidden_width = (network.architecture.mlp_width).max(token_count + LANES);
        Self {
            network,
            kernel,
            input: QuantisedRows::default(),
            queries: vec![0.0; tokens.len()],
            keys: vec![0.0; tokens.len()],
            values: vec![0.0; tokens.len()],
            hidden: vec![0.0; token_count * hidden_width],
            head_weights: Linear::default(),
            tokens,
        }
    }

    #[inline(always)]
    fn run(&mut self, crop: &RgbImage) -> Vec<f32> {
        let (network, width) = (self.network, self.network.architecture.width);
        self.add_patches(crop);
        for (index, block) in network.blocks.iter().enumerate() {
            self.normalise_tokens(&block.attention_norm);
            for (layer, output) in [
                (&block.key, &mut self.keys),
                (&block.value, &mut self.values),
            ] {
                layer.apply(self.kernel, &self.input, Output::replace(output, width));
            }
            // After the last block's keys and values, only the class token affects the result.
            if index + 1 == network.blocks.len() {
                self.tokens.truncate(width);
                self.queries.truncate(width);
                self.input.truncate(1);
            }
            self.add_attention(block);
            self.add_mlp(block);
        }
        let mut embedding = vec![0.0; width];
        network.final_norm.apply(&self.tokens, &mut embedding);
        let norm = vector::compute_squared_norm(&embedding).sqrt();
        embedding.iter().map(|value| value / norm).collect()
    }

    #[inline(always)]
    fn add_patches(&mut self, crop: &RgbImage) {
        let (side, width) = (self.network.grid_side, self.network.architecture.width);
        let pixels = crop.as_raw().as_chunks::<3>().0;
        let mut patch = [0.0; PATCH_LENGTH.next_multiple_of(LANES)];
        for index in 0..side * side {
            let (top, left) = (index / side * PATCH_SIDE, index % side * PATCH_SIDE);
            let rows = patch.as_chunks_mut::<PATCH_SIDE>().0;
            for (row_index, row) in rows.iter_mut().enumerate() {
                let (channel, y) = (row_index / PATCH_SIDE, top + row_index % PATCH_SIDE);
                let (mean, deviation) = CHANNEL_STATISTICS[channel];
                let pixels = &pixels[y * side * PATCH_SIDE + left..][..PATCH_SIDE];
                for (value, pixel) in row.iter_mut().zip(pixels) {
                    *value = (f32::from(pixel[channel]) / 255.0 - mean) / deviation;
                }
            }
            self.input.push(&patch);
        }
        let output = Output::add(&mut self.tokens[width..], width);
        (self.network.patch_projection).apply(self.kernel, &self.input, output);
    }

    /// Sets `input` to the normalised tokens.
    #[inline(always)]
    fn normalise_tokens(&mut self, norm: &LayerNorm) {
        let mut normalised = vec![0.0; self.network.architecture.width];
        self.input.clear();
        for token in self.tokens.chunks_exact(normalised.len()) {
            norm.apply(token, &mut normalised);
            self.input.push(&normalised);
        }
    }

    /// Adds the attention's output to the tokens, given their normalised form in `input`.
    #[inline(always)]
    fn add_attention(&mut self, block: &Block) {
        let (kernel, width) = (self.kernel, self.network.architecture.width);
        let head_width = width / self.network.architecture.head_count;
        let key_count = self.keys.len() / width;
        let stride = key_count.next_multiple_of(LANES);
        let scores = &mut self.hidden[..self.input.len() * stride];
        let (input, weights) = (&mut self.input, &mut self.head_weights);
        (block.query).apply(kernel, input, Output::replace(&mut self.queries, width));
        for start in (0..width).step_by(head_width) {
            input.set_rows(&self.keys[start..], width, head_width);
            weights.set_weight_rows(input);
            input.set_rows(&self.queries[start..], width, head_width);
            weights.apply(kernel, input, Output::replace(scores, stride));
            input.clear();
            for row in scores.chunks_exact_mut(stride) {
                row[key_count..].fill(f32::NEG_INFINITY);
                vector::apply_softmax(row, (head_width as f32).sqrt().recip());
                input.push(row);
            }
            weights.set_weight_columns(&self.values[start..], width, head_width);
            let output = Output::replace(&mut self.queries[start..], width);
            weights.apply(kernel, input, output);
        }
        input.set_rows(&self.queries, width, width);
        (block.attention_output).apply(kernel, input, Output::add(&mut self.tokens, width));
    }

    #[inline(always)]
    fn add_mlp(&mut self, block: &Block) {
        let Architecture {
            width, mlp_width, ..
        } = self.network.architecture;
        self.normalise_tokens(&block.mlp_norm);
        let (kernel, input) = (self.kernel, &mut self.input);
        let hidden = &mut self.hidden[..input.len() * mlp_width];
        (block.mlp_input).apply(kernel, input, Output::replace(hidden, mlp_width));
        input.clear();
        for row in hidden.chunks_exact_mut(mlp_width) {
            vector::apply_gelu(row);
            input.push(row);
        }
        (block.mlp_output).apply(kernel, input, Output::add(&mut self.tokens, width));
    }
}
