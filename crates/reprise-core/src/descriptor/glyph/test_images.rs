//! Synthetic glyphs for tests.

use rand::RngExt;

use crate::images::GreyImages;
use crate::method::Seed;

/// Draws rings, crosses and pairs of bars in turn, with random offset, size and slant. Returns the
/// images and their classes.
pub fn draw_glyphs(
    width: usize,
    height: usize,
    count: usize,
    seed: Seed,
) -> (GreyImages, Vec<u32>) {
    let mut random = seed.random("glyphs");
    let classes: Vec<u32> = (0..count as u32).map(|image| image % 3).collect();
    let mut pixels = Vec::new();
    for class in &classes {
        let [right, down, slant, growth] = [(); 4].map(|()| random.random_range(-1.0..1.0_f32));
        let size = 0.25 + 0.03 * growth;
        pixels.extend((0..width * height).map(|index| {
            let y = (((index / width) as f32 + 0.5) / height as f32 - 0.5 - 0.04 * down) / size;
            let x = (((index % width) as f32 + 0.5) / width as f32 - 0.5 - 0.04 * right) / size;
            let (x, y) = ((x + 0.2 * slant * y).abs(), y.abs());
            let from_stroke = match class {
                0 => (x.hypot(y) - 1.0).abs(),
                1 => x.min(y).max(x.max(y) - 1.0),
                _ => (y - 0.8).abs().max(x - 1.0),
            };
            (255.0 * (1.3 - 3.0 * from_stroke)) as u8
        }));
    }
    (
        GreyImages {
            width,
            height,
            pixels,
        },
        classes,
    )
}
