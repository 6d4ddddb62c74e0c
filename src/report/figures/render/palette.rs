//! Quantizes a chart to 256 colours, which reduces its PNG to about a third of the size.

use std::cmp::Reverse;

use foldhash::HashMap;

type Rgb = [u8; 3];

const PALETTE_SIZE: usize = 256;
/// The number of most frequent colours that are represented exactly.
const EXACT_COLOUR_COUNT: usize = 128;

/// Returns a palette and the palette index of each RGBA pixel. Alpha is ignored.
pub fn quantize_colours(pixels: &[[u8; 4]]) -> (Vec<Rgb>, Vec<u8>) {
    let runs: Vec<(Rgb, usize)> = pixels
        .chunk_by(|a, b| a == b)
        .map(|run| ([run[0][0], run[0][1], run[0][2]], run.len()))
        .collect();
    let mut counts: HashMap<Rgb, usize> = HashMap::default();
    for &(colour, length) in &runs {
        *counts.entry(colour).or_default() += length;
    }
    let mut colours: Vec<Rgb> = counts.keys().copied().collect();
    colours.sort_by_cached_key(|colour| (Reverse(counts[colour]), *colour));

    // After the exact colours, each entry is the colour farthest from the palette so far.
    let mut palette = Vec::new();
    let mut nearest_entries = vec![(u32::MAX, 0); colours.len()];
    for entry in 0..colours.len().min(PALETTE_SIZE) {
        let farthest = (0..colours.len()).filter(|_| entry >= EXACT_COLOUR_COUNT);
        let farthest = farthest.min_by_key(|&index| Reverse(nearest_entries[index].0));
        let selected = colours[farthest.unwrap_or(entry)];
        for (nearest, &colour) in nearest_entries.iter_mut().zip(&colours) {
            *nearest = (compute_squared_distance(selected, colour), entry as u8).min(*nearest);
        }
        palette.push(selected);
    }

    let nearest_by_colour: HashMap<_, _> = colours.into_iter().zip(nearest_entries).collect();
    let mut indices = Vec::with_capacity(pixels.len());
    for (colour, length) in runs {
        indices.resize(indices.len() + length, nearest_by_colour[&colour].1);
    }
    (palette, indices)
}

fn compute_squared_distance(a: Rgb, b: Rgb) -> u32 {
    let square = |channel: usize| u32::from(a[channel].abs_diff(b[channel])).pow(2);
    square(0) + square(1) + square(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frequent_colours_are_exact_and_rare_ones_are_close() {
        let mut pixels = vec![[0, 114, 178, 255]; 50];
        pixels.extend((0..1000_u32).map(|index| [(index / 4) as u8, (index % 4) as u8, 0, 255]));
        let (palette, indices) = quantize_colours(&pixels);
        assert_eq!(palette.len(), 256);
        assert_eq!(palette[usize::from(indices[0])], [0, 114, 178]);
        for (index, [red, green, blue, _]) in indices.into_iter().zip(pixels) {
            assert!(compute_squared_distance(palette[usize::from(index)], [red, green, blue]) < 16);
        }
    }
}
