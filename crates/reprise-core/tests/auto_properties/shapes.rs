//! Clusters in the plane: curved, or bridged and in noise.

use std::f64::consts::TAU;

use super::*;

/// Draws `size` points of each of `k` clusters from `draw_point(cluster, random)`.
fn draw_scene(
    k: u32,
    size: u32,
    random: &mut Random,
    draw_point: impl Fn(f64, &mut Random) -> [f64; 2],
) -> (Table, Vec<u32>) {
    let classes: Vec<u32> = (0..k * size).map(|row| row / size).collect();
    let points = classes.iter().map(|&it| draw_point(it.into(), random));
    let points = Matrix::from_rows(&points.collect::<Vec<_>>());
    (Table::from_matrix(&points), classes)
}

fn draw_polar(radius: f64, turns: f64, deviation: f64, random: &mut Random) -> [f64; 2] {
    let (sine, cosine) = (TAU * turns).sin_cos();
    [cosine, sine].map(|it| radius * it + deviation * draw_normal(random))
}

#[test]
fn a_spiral_is_not_cut_between_its_turns() {
    assert_recovers(3, |random| {
        draw_scene(2, 350, random, |arm, random| {
            let position: f64 = random.random();
            draw_polar(1.4 * (0.25 + position), position + arm / 2.0, 0.04, random)
        })
    });
}

#[test]
fn squares_in_noise_are_separated_across_a_dense_line() {
    for seed in 0..2 {
        // Three unit squares in a row; the fourth class is the line and the background.
        let random = &mut create_random(seed);
        let (table, classes) = draw_scene(4, 300, random, |cluster, random| {
            let [x, y]: [f64; 2] = random.random();
            match cluster == 3.0 {
                false => [1.6 * cluster + x, y],
                true if random.random_bool(0.5) => [4.2 * x, 0.5 + 0.06 * y],
                true => [5.2 * x - 0.5, 2.0 * y - 0.5],
            }
        });
        for k in [None, Some(3)] {
            let labels = Vec::from_iter(fit_auto(&table, k, 0).labels.into_iter().flatten());
            let ari = compute_ari(&labels[..900], &classes[..900]);
            assert!(ari > 0.9, "ARI {ari} for seed {seed} and k = {k:?}");
        }
    }
}
