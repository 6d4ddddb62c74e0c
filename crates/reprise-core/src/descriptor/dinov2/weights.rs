//! Converts the tensors of a `transformers` checkpoint to the network's layers.

use rayon::prelude::*;

use super::preprocess::compute_cubic_weight;
use super::product::{Linear, QuantisedRows};
use super::vector::{LANES, LayerNorm};
use super::{Architecture, Block, Dinov2, PATCH_LENGTH};

/// Returns the values of the tensor with a name in row-major order, or `None` if it is absent.
pub type TensorSource<'a> = &'a (dyn Fn(&str) -> Option<Vec<f32>> + Sync);

struct Checkpoint<'a> {
    architecture: Architecture,
    source: TensorSource<'a>,
}

/// Builds the network of `architecture` for images of `grid_side` × `grid_side` patches.
pub fn load_network(
    architecture: Architecture,
    grid_side: usize,
    source: TensorSource,
) -> Result<Dinov2, String> {
    let checkpoint = Checkpoint {
        architecture,
        source,
    };
    let (width, trained_side) = (architecture.width, architecture.trained_grid_side);
    let positions = checkpoint.read_tensor(
        "embeddings.position_embeddings",
        (1 + trained_side * trained_side) * width,
    )?;
    let (class_position, grid) = positions.split_at(width);
    let class_token = checkpoint.read_tensor("embeddings.cls_token", width)?;
    let class_token = class_token.iter().zip(class_position).map(|(x, y)| x + y);
    let patch_positions = interpolate_grid(grid, trained_side, grid_side);
    let blocks = (0..architecture.block_count).into_par_iter();
    Ok(Dinov2 {
        architecture,
        grid_side,
        initial_tokens: class_token.chain(patch_positions).collect(),
        patch_projection: checkpoint.read_linear(
            "embeddings.patch_embeddings.projection",
            (PATCH_LENGTH, width),
        )?,
        blocks: blocks
            .map(|index| checkpoint.read_block(index))
            .collect::<Result<_, _>>()?,
        final_norm: checkpoint.read_norm("layernorm")?,
    })
}

impl Checkpoint<'_> {
    fn read_tensor(&self, name: &str, length: usize) -> Result<Vec<f32>, String> {
        (self.source)(name)
            .filter(|values| values.len() == length)
            .ok_or_else(|| format!("there is no tensor `{name}` of {length} values"))
    }

    fn read_norm(&self, name: &str) -> Result<LayerNorm, String> {
        Ok(LayerNorm {
            gain: self.read_tensor(&format!("{name}.weight"), self.architecture.width)?,
            bias: self.read_tensor(&format!("{name}.bias"), self.architecture.width)?,
        })
    }

    fn read_linear(
        &self,
        name: &str,
        (input_count, output_count): (usize, usize),
    ) -> Result<Linear, String> {
        let weights = self.read_tensor(&format!("{name}.weight"), input_count * output_count)?;
        let mut padded = vec![0.0; input_count.next_multiple_of(LANES)];
        let mut rows = QuantisedRows::default();
        for row in weights.chunks_exact(input_count) {
            padded[..input_count].copy_from_slice(row);
            rows.push(&padded);
        }
        let mut linear = Linear::default();
        linear.set_weight_rows(&rows);
        linear.biases = self.read_tensor(&format!("{name}.bias"), output_count)?;
        Ok(linear)
    }

    fn read_block(&self, index: usize) -> Result<Block, String> {
        let Architecture {
            width, mlp_width, ..
        } = self.architecture;
        let prefix = format!("encoder.layer.{index}");
        let read_linear = |name: &str, shape| self.read_linear(&format!("{prefix}.{name}"), shape);
        let read_scaled_linear = |name: &str, shape, scale_name: &str| {
            let factors = self.read_tensor(&format!("{prefix}.{scale_name}.lambda1"), width)?;
            read_linear(name, shape).map(|linear| linear.scale_outputs(&factors))
        };
        let square = (width, width);
        Ok(Block {
            attention_norm: self.read_norm(&format!("{prefix}.norm1"))?,
            query: read_linear("attention.attention.query", square)?,
            key: read_linear("attention.attention.key", square)?,
            value: read_linear("attention.attention.value", square)?,
            attention_output: read_scaled_linear("attention.output.dense", square, "layer_scale1")?,
            mlp_norm: self.read_norm(&format!("{prefix}.norm2"))?,
            mlp_input: read_linear("mlp.fc1", (width, mlp_width))?,
            mlp_output: read_scaled_linear("mlp.fc2", (mlp_width, width), "layer_scale2")?,
        })
    }
}

/// Resizes a square grid of vectors as PyTorch's bicubic `interpolate` does, with no antialiasing.
fn interpolate_grid(grid: &[f32], input_side: usize, output_side: usize) -> Vec<f32> {
    let width = grid.len() / (input_side * input_side);
    let list_taps = |output_index: usize| {
        let centre = (output_index as f64 + 0.5) * input_side as f64 / output_side as f64 - 0.5;
        [-1.0, 0.0, 1.0, 2.0].map(|offset| {
            let position = centre.floor() + offset;
            let weight = compute_cubic_weight(position - centre, -0.75) as f32;
            ((position as usize).min(input_side - 1), weight)
        })
    };
    let mut output = vec![0.0; output_side * output_side * width];
    for (index, vector) in output.chunks_exact_mut(width).enumerate() {
        for (y, row_weight) in list_taps(index / output_side) {
            for (x, column_weight) in list_taps(index % output_side) {
                for (sum, value) in vector.iter_mut().zip(&grid[(y * input_side + x) * width..]) {
                    *sum += row_weight * column_weight * value;
                }
            }
        }
    }
    output
}
