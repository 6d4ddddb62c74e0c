//! Deskewing and random distortion of greyscale images.

use rand::RngExt;

use crate::method::Random;

/// The knots of a distortion along each side.
const KNOTS: usize = 4;

/// A random deformation: the displacements of a grid of knots, as fractions of the image size.
#[derive(Clone, Debug)]
pub struct Distortion([[[f32; 2]; KNOTS]; KNOTS]);

impl Distortion {
    /// A shift, a linear map near the identity and a bend.
    pub fn sample(random: &mut Random) -> Self {
        const SHIFT: f32 = 0.03;
        const LINEAR: f32 = 0.12;
        const BEND: f32 = 0.07;
        let mut within = |bound: f32| random.random_range(-bound..bound);
        let affine = [(); 2].map(|()| [within(SHIFT), within(LINEAR), within(LINEAR)]);
        let position = |knot: usize| knot as f32 / (KNOTS - 1) as f32 - 0.5;
        Self(std::array::from_fn(|row| {
            std::array::from_fn(|column| {
                affine.map(|[shift, across, down]| {
                    shift + across * position(column) + down * position(row) + within(BEND)
                })
            })
        }))
    }
}

/// Brightness from 0 to 1, row after row.
pub fn to_brightness(pixels: &[u8]) -> Vec<f32> {
    pixels
        .iter()
        .map(|&pixel| f32::from(pixel) / 255.0)
        .collect()
}

/// Resamples an image: centred, upright and of standard size if `deskew`, and then distorted.
#[inline(always)]
pub fn warp(
    pixels: &[u8],
    width: usize,
    deskew: bool,
    distortion: Option<&Distortion>,
) -> Vec<f32> {
    let height = pixels.len() / width;
    let background = estimate_background(pixels, width);
    let middle = [(width - 1) as f32 / 2.0, (height - 1) as f32 / 2.0];
    let pose = match deskew {
        true => Pose::estimate(pixels, width, background),
        false => None,
    };
    let Pose {
        centre,
        slant,
        zoom,
    } = pose.unwrap_or(Pose {
        centre: middle,
        slant: 0.0,
        zoom: [1.0; 2],
    });
    let padded_image = PaddedImage::new(pixels, width, background);
    let across = compute_knot_weights(width);
    let down = compute_knot_weights(height);
    let columns: Vec<f32> = (0..width).map(|column| column as f32 - middle[0]).collect();
    let (mut xs, mut ys) = (columns.repeat(height), vec![0.0; pixels.len()]);
    for (row, (xs, ys)) in xs.chunks_mut(width).zip(ys.chunks_mut(width)).enumerate() {
        ys.fill(row as f32 - middle[1]);
        if let Some(Distortion(knots)) = distortion {
            for (knot, weights) in across.iter().enumerate() {
                let shifted = |axis: usize| -> f32 {
                    (0..KNOTS)
                        .map(|index| down[index][row] * knots[index][knot][axis])
                        .sum()
                };
                let (right, lower) = (shifted(0) * width as f32, shifted(1) * height as f32);
                for ((x, y), weight) in xs.iter_mut().zip(&mut *ys).zip(weights) {
                    *x += weight * right;
                    *y += weight * lower;
                }
            }
        }
        for (x, y) in xs.iter_mut().zip(ys) {
            *x = centre[0] + zoom[0] * *x + slant * (zoom[1] * *y);
            *y = centre[1] + zoom[1] * *y;
        }
    }
    padded_image.sample(xs, ys)
}

/// Returns each knot's interpolation weight at each of `length` pixels.
#[inline(always)]
fn compute_knot_weights(length: usize) -> [Vec<f32>; KNOTS] {
    let step = (KNOTS - 1) as f32 / length as f32;
    std::array::from_fn(|knot| {
        let tent = |pixel: usize| 1.0 - ((pixel as f32 + 0.5) * step - knot as f32).abs();
        (0..length).map(|pixel| tent(pixel).max(0.0)).collect()
    })
}

/// The median of the border, so that ink may be light on dark or dark on light.
fn estimate_background(pixels: &[u8], width: usize) -> u8 {
    let mut border = [&pixels[..width], &pixels[pixels.len() - width..]].concat();
    border.extend(
        pixels
            .chunks(width)
            .flat_map(|row| [row[0], row[width - 1]]),
    );
    let middle = border.len() / 2;
    *border.select_nth_unstable(middle).1
}

/// The centroid, slant and scale of an image's foreground.
struct Pose {
    centre: [f32; 2],
    /// Pixels across for each pixel down.
    slant: f32,
    /// The ink's width and height over the standard ones.
    zoom: [f32; 2],
}

impl Pose {
    /// The pose by moments, unless the image is blank.
    #[inline(always)]
    fn estimate(pixels: &[u8], width: usize, background: u8) -> Option<Self> {
        /// The standard deviation of ink of standard size, as a share of the side.
        const STANDARD_SPREAD: f64 = 0.21;
        /// The variance within one pixel, which keeps a thin stroke from dividing by zero.
        const PIXEL_VARIANCE: f64 = 1.0 / 12.0;
        let [mut mass, mut x, mut y, mut xx, mut xy, mut yy] = [0.0_f64; 6];
        for (row, line) in pixels.chunks(width).enumerate() {
            let mut sums = [0; 3];
            for (column, pixel) in (0..).zip(line) {
                let ink = u64::from(pixel.abs_diff(background));
                sums = [
                    sums[0] + ink,
                    sums[1] + ink * column,
                    sums[2] + ink * column * column,
                ];
            }
            let (row, [ink, first, second]) = (row as f64, sums.map(|sum| sum as f64));
            mass += ink;
            x += first;
            y += ink * row;
            xx += second;
            xy += first * row;
            yy += ink * row * row;
        }
        if mass == 0.0 {
            return None;
        }
        let (x, y) = (x / mass, y / mass);
        let (xx, xy, yy) = (
            xx / mass - x * x + PIXEL_VARIANCE,
            xy / mass - x * y,
            yy / mass - y * y + PIXEL_VARIANCE,
        );
        let slant = (xy / yy).clamp(-1.0, 1.0);
        let horizontal_spread = (xx - 2.0 * slant * xy + slant * slant * yy).sqrt() / width as f64;
        let vertical_spread = yy.sqrt() / (pixels.len() / width) as f64;
        // The shorter side is stretched only half the way, so that a stroke stays a stroke.
        let zoom = [horizontal_spread, vertical_spread].map(|spread| {
            ((spread * horizontal_spread.max(vertical_spread)).sqrt() / STANDARD_SPREAD) as f32
        });
        Some(Self {
            centre: [x as f32, y as f32],
            slant: slant as f32,
            zoom,
        })
    }
}

/// An image padded with its background, for bilinear sampling.
struct PaddedImage {
    /// Each pixel with the three to its right and below, a byte each.
    squares: Vec<u32>,
    stride: usize,
    max_coordinates: [f32; 2],
}

impl PaddedImage {
    #[inline(always)]
    fn new(pixels: &[u8], width: usize, background: u8) -> Self {
        let (height, stride) = (pixels.len() / width, width + 3);
        let mut padded_image = vec![background; (height + 3) * stride];
        for (out, row) in padded_image[stride + 1..]
            .chunks_mut(stride)
            .zip(pixels.chunks(width))
        {
            out[..width].copy_from_slice(row);
        }
        let mut squares = vec![0; padded_image.len() - stride - 1];
        let (upper, lower) = (padded_image.windows(2), padded_image[stride..].windows(2));
        for ((square, upper), lower) in squares.iter_mut().zip(upper).zip(lower) {
            *square = u32::from_le_bytes([upper[0], upper[1], lower[0], lower[1]]);
        }
        Self {
            squares,
            stride,
            max_coordinates: [(width + 1) as f32, (height + 1) as f32],
        }
    }

    /// Interpolates bilinearly at each position, in three passes so that only the gathers are
    /// scalar.
    #[inline(always)]
    fn sample(&self, mut xs: Vec<f32>, mut ys: Vec<f32>) -> Vec<f32> {
        /// Adding this to a whole number below it leaves that number in the low bits.
        const SHIFT: f32 = (1 << 23) as f32;
        let split = |position: &mut f32, max_coordinates: f32| {
            let within = (*position + 1.0).max(0.0).min(max_coordinates);
            *position = within - within.floor();
            (within.floor() + SHIFT).to_bits() - SHIFT.to_bits()
        };
        let mut starts = vec![0; xs.len()];
        for ((start, x), y) in starts.iter_mut().zip(&mut xs).zip(&mut ys) {
            *start = split(y, self.max_coordinates[1]) * self.stride as u32
                + split(x, self.max_coordinates[0]);
        }
        let mut squares = vec![0; xs.len()];
        for (square, &start) in squares.iter_mut().zip(&starts) {
            *square = self.squares[start as usize];
        }
        for ((across, down), square) in xs.iter_mut().zip(&ys).zip(squares) {
            let corner = |index: u32| ((square >> (8 * index)) & 0xff) as f32;
            let upper = corner(0) + *across * (corner(1) - corner(0));
            let lower = corner(2) + *across * (corner(3) - corner(2));
            *across = (upper + down * (lower - upper)) / 255.0;
        }
        xs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A bar that leans to the right, off centre in a 40 × 30 image.
    fn draw_slanted_bar() -> Vec<u8> {
        let inked = |x: usize, y: usize| (3..17).contains(&y) && (8..14).contains(&(x + y / 2));
        (0..1200)
            .map(|index| 255 * u8::from(inked(index % 40, index / 40)))
            .collect()
    }

    #[test]
    fn the_identity_warp_preserves_the_image() {
        assert_eq!(
            warp(&draw_slanted_bar(), 40, false, None),
            to_brightness(&draw_slanted_bar())
        );
    }

    #[test]
    fn deskewed_ink_is_centred_upright_and_of_standard_height() {
        let warped = warp(&draw_slanted_bar(), 40, true, None);
        let pixels: Vec<u8> = warped
            .iter()
            .map(|value| (value * 255.0).round() as u8)
            .collect();
        let pose = Pose::estimate(&pixels, 40, 0).unwrap();
        assert!((pose.centre[0] - 19.5).abs() < 0.1 && (pose.centre[1] - 14.5).abs() < 0.1);
        assert!(pose.slant.abs() < 0.02);
        assert!((pose.zoom[1] - 1.0).abs() < 0.03);
    }

    #[test]
    fn dark_ink_is_warped_as_light_ink_is() {
        let dark: Vec<u8> = draw_slanted_bar().iter().map(|pixel| !pixel).collect();
        let light = warp(&draw_slanted_bar(), 40, true, None);
        for (dark, light) in warp(&dark, 40, true, None).iter().zip(light) {
            assert!((dark + light - 1.0).abs() < 1e-5);
        }
    }
}
