//! Properties specific to graph retrieval.

use std::f64::consts::TAU;

use reprise_core::matrix::Matrix;
use reprise_core::retrieval::{Mark, Query};
use serde_json::json;

use crate::{fit_index, generate_blobs};

#[test]
fn diffusion_stays_on_the_ring_of_the_query() {
    let rings = Matrix::from_fn(160, 2, |row, axis| {
        let (radius, angle) = ([1.0, 2.0][row % 2], TAU * row as f64 / 160.0);
        radius * [angle.cos(), angle.sin()][axis]
    });
    let count_inner_ring_results = |method, parameters, query| {
        let order = fit_index(method, &parameters, &rings)
            .rank(query, &[])
            .order;
        order[..60].iter().filter(|&image| image % 2 == 0).count()
    };
    for query in [Query::Member(0), Query::Outside(&[1.02, 0.03])] {
        assert_eq!(
            count_inner_ring_results("graph", json!({"neighbours": 8}), query),
            60
        );
        assert!(count_inner_ring_results("nearest", json!({}), query) < 45);
    }
}

#[test]
fn marks_raise_or_lower_their_neighbours() {
    let graph = fit_index("graph", &json!({}), &generate_blobs(120, 6, 4, 0.1));
    let rank = |marks: &[Mark]| graph.rank(Query::Member(0), marks).order;
    let unmarked = rank(&[]);
    let (next, last) = (unmarked[45], unmarked[119]);
    let mark = |image, relevant| Mark { image, relevant };

    let raised = rank(&[mark(last, true)]);
    assert_eq!(raised[..2], [0, last]);
    assert!(
        raised[..60]
            .iter()
            .all(|image| [0, last % 4].contains(&(image % 4)))
    );

    let lowered = rank(&[mark(next, false)]);
    assert_eq!(lowered[119], next);
    assert!(lowered[..60].iter().all(|image| image % 4 != next % 4));
}

#[test]
fn a_slightly_changed_copy_finds_its_original_first() {
    let features = generate_blobs(100, 8, 4, 0.7);
    let graph = fit_index("graph", &json!({}), &features);
    for row in 0..100 {
        let copy: Vec<f64> = features.row(row).iter().map(|x| x + 0.02).collect();
        assert_eq!(
            graph.rank(Query::Outside(&copy), &[]).order[0] as usize,
            row
        );
    }
}

#[test]
fn rankings_are_invariant_to_feature_scale() {
    let mut features = generate_blobs(60, 5, 3, 0.7);
    let rank = |features: &Matrix| {
        let (image, relevant) = (4, false);
        let graph = fit_index("graph", &json!({}), features);
        graph
            .rank(Query::Member(1), &[Mark { image, relevant }])
            .order
    };
    let expected = rank(&features);
    features.values_mut().iter_mut().for_each(|x| *x *= 256.0);
    assert_eq!(rank(&features), expected);
}

#[test]
fn external_queries_match_the_precision_of_members() {
    let all = generate_blobs(240, 12, 4, 1.0);
    let database = all.select_rows(&(0..200).collect::<Vec<_>>());
    let [full_index, database_index] =
        [&all, &database].map(|features| fit_index("graph", &json!({}), features));
    let (mut member_hits, mut external_hits) = (0, 0);
    for row in 200..240 {
        let count_hits = |order: Vec<u32>| {
            let page = order.into_iter().filter(|&image| image < 200).take(30);
            page.filter(|&image| image as usize % 4 == row % 4).count()
        };
        member_hits += count_hits(full_index.rank(Query::Member(row), &[]).order);
        external_hits += count_hits(database_index.rank(Query::Outside(all.row(row)), &[]).order);
    }
    assert!(member_hits > 40 * 20, "{member_hits}");
    assert!(
        external_hits * 100 > member_hits * 97,
        "{external_hits} against {member_hits}"
    );
}

#[test]
fn constant_columns_change_no_ranking() {
    let features = generate_blobs(60, 5, 3, 0.7);
    let padded = Matrix::from_fn(60, 40, |row, column| {
        features.row(row).get(column).map_or(0.5, |&x| x)
    });
    let rank = |features| {
        fit_index("graph", &json!({}), features)
            .rank(Query::Member(1), &[])
            .order
    };
    assert_eq!(rank(&padded), rank(&features));
}
