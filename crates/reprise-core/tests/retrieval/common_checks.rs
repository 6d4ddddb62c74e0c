//! Common checks that run on every method in `METHODS`.

use reprise_core::matrix::Matrix;
use reprise_core::method::{MethodError, Parameters, Seed};
use reprise_core::retrieval::{
    Graph, Index, Input, KpcaOcsvm, METHODS, Mark, Nearest, Oracle, Query, Retriever,
};
use serde_json::{Value, json};

use crate::{fit_index, generate_blobs};

/// Every registered method with its defaults, then variants that take other code paths.
fn list_configurations() -> Vec<(&'static str, Value)> {
    let names = METHODS.iter().map(|method| method.signature.info.name);
    let mut configurations: Vec<_> = names.map(|name| (name, json!({}))).collect();
    configurations.extend([
        (
            "kpca-ocsvm",
            json!({"kernel": "sigmoid", "dims": 3, "nu": 1, "outliers": 1}),
        ),
        (
            "kpca-ocsvm",
            json!({"kernel": "linear", "reduce": "lem", "cluster": false}),
        ),
    ]);
    let reductions = ["none", "pca", "kpca", "fa", "lem"];
    configurations
        .extend(reductions.map(|reduce| ("nearest", json!({"reduce": reduce, "dims": 2}))));
    configurations
}

/// Returns four sets of marks: none, all relevant, all non-relevant, and mixed.
fn build_mark_sets(image_count: usize) -> [Vec<Mark>; 4] {
    let build_marks = |relevant: fn(u32) -> bool| {
        let mark = |image| Mark {
            image,
            relevant: relevant(image),
        };
        (0..image_count.min(9) as u32).map(mark).collect()
    };
    [
        Vec::new(),
        build_marks(|_| true),
        build_marks(|_| false),
        build_marks(|image| image % 2 == 1),
    ]
}

fn assert_ranks_everything(index: &dyn Index, features: &Matrix, context: &str) {
    let image_count = features.rows();
    let near: Vec<f64> = features.row(0).iter().map(|x| x + 0.01).collect();
    let far = vec![1e6; features.columns()];
    for query in [
        Query::Member(image_count - 1),
        Query::Outside(&near),
        Query::Outside(&far),
    ] {
        for marks in build_mark_sets(image_count) {
            let mut ranking = index.rank(query, &marks);
            assert!(
                ranking.scores.iter().all(|score| score.is_finite()),
                "{context}"
            );
            assert!(ranking.scores.is_sorted_by(|a, b| a >= b), "{context}");
            if let Query::Member(row) = query {
                assert_eq!(ranking.order[0] as usize, row, "{context}");
            }
            ranking.order.sort_unstable();
            assert!(
                ranking.order.into_iter().eq(0..image_count as u32),
                "{context}"
            );
        }
    }
}

fn assert_every_method_ranks(features: &Matrix) {
    for (method, parameters) in list_configurations() {
        let context = format!("{method} {parameters} on {} images", features.rows());
        assert_ranks_everything(
            &*fit_index(method, &parameters, features),
            features,
            &context,
        );
    }
}

#[test]
fn tiny_databases_are_ranked() {
    for image_count in [1, 2, 3, 5] {
        assert_every_method_ranks(&generate_blobs(image_count, 4, 2, 0.3));
    }
}

#[test]
fn duplicates_and_constant_columns_are_ranked() {
    assert_every_method_ranks(&Matrix::from_fn(26, 3, |_, _| 0.7));
    assert_every_method_ranks(&Matrix::zeros(4, 1));
    assert_every_method_ranks(&generate_blobs(45, 3, 2, 0.0));
}

#[test]
fn features_of_any_magnitude_are_ranked() {
    for scale in [1e-20, 255.0, 1e20] {
        let mut features = generate_blobs(12, 3, 2, 0.3);
        features.values_mut().iter_mut().for_each(|x| *x *= scale);
        assert_every_method_ranks(&features);
    }
}

#[test]
fn an_external_query_ranks_like_an_equal_member_and_finds_its_class() {
    let features = generate_blobs(40, 5, 2, 0.05);
    let near: Vec<f64> = features.row(7).iter().map(|x| x + 1e-3).collect();
    for (method, parameters) in list_configurations() {
        let index = fit_index(method, &parameters, &features);
        for marks in build_mark_sets(40) {
            let external_ranking = index.rank(Query::Outside(features.row(7)), &marks);
            assert_eq!(
                external_ranking,
                index.rank(Query::Member(7), &marks),
                "{method} {parameters}"
            );
        }
        let page = &index.rank(Query::Outside(&near), &[]).order[..5];
        assert!(
            page.iter().all(|image| image % 2 == 1),
            "{method} {parameters}"
        );
    }
}

#[test]
fn the_oracle_puts_first_only_what_was_marked_relevant() {
    let oracle = fit_index("oracle", &json!({}), &generate_blobs(20, 3, 2, 0.05));
    let marks = [(5, true), (4, false)].map(|(image, relevant)| Mark { image, relevant });
    let order = oracle.rank(Query::Member(0), &marks).order;
    assert_eq!(order[..2], [0, 5]);
    assert!(order[2..11].iter().all(|image| image % 2 == 0));
    let even_rows: Vec<u32> = (0..20).step_by(2).collect();
    assert_eq!(oracle.cluster_of(Query::Member(0)), Some(even_rows));
}

#[test]
fn rankings_are_independent_of_the_thread_count() {
    let features = generate_blobs(140, 4, 3, 0.6);
    for (method, parameters) in list_configurations() {
        let rank_with_threads = |thread_count| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(thread_count)
                .build()
                .unwrap();
            let marks = &build_mark_sets(140)[3];
            pool.install(|| fit_index(method, &parameters, &features).rank(Query::Member(3), marks))
        };
        assert_eq!(rank_with_threads(1), rank_with_threads(3));
    }
}

#[test]
fn empty_and_non_finite_features_are_rejected() {
    let with_value = |value| Matrix::from_rows(&[[1.0, 2.0], [3.0, 4.0], [value, 6.0]]);
    for method in METHODS {
        for (features, expected) in [
            (Matrix::zeros(0, 3), "0 × 3"),
            (Matrix::zeros(3, 0), "3 × 0"),
            (with_value(f64::NAN), "row 3, column 1 is NaN"),
            (with_value(f64::INFINITY), "row 3, column 1 is inf"),
        ] {
            let result = (method.fit)(&Parameters::new(), &Input::new(features), Seed(0));
            assert_fails_with(result, expected);
        }
    }
}

#[test]
fn parameters_outside_their_schema_bounds_are_rejected() {
    let input = Input::new(generate_blobs(10, 3, 2, 0.3));
    for method in METHODS {
        for field in method.signature.parameters().fields {
            for (bound, offset) in [("minimum", -1), ("maximum", 1)] {
                if let Some(limit) = field.schema[bound].as_f64() {
                    let value = json!(limit as i64 + offset);
                    let parameters = Parameters::from_iter([(field.name.clone(), value)]);
                    assert_fails_with((method.fit)(&parameters, &input, Seed(0)), &field.name);
                }
            }
        }
    }
}

#[test]
fn fit_validates_methods_constructed_in_rust() {
    let (input, seed) = (Input::new(generate_blobs(10, 3, 2, 0.3)), Seed(0));
    let graph = Graph {
        neighbours: 0,
        ..Graph::default()
    };
    assert_fails_with(graph.fit(&input, seed), "`neighbours`");
    let graph = Graph {
        leak: f64::NAN,
        ..Graph::default()
    };
    assert_fails_with(graph.fit(&input, seed), "`leak`");
    let nearest = Nearest {
        dims: 0,
        ..Nearest::default()
    };
    assert_fails_with(nearest.fit(&input, seed), "`dims`");
    let pipeline = KpcaOcsvm {
        nu: 0.0,
        ..KpcaOcsvm::default()
    };
    assert_fails_with(pipeline.fit(&input, seed), "`nu`");
    let oracle = Oracle {
        k: Some(0),
        ..Oracle::default()
    };
    assert_fails_with(oracle.fit(&input, seed), "`k`");

    let ranking = Graph::default()
        .fit(&input, seed)
        .unwrap()
        .rank(Query::Member(2), &[]);
    let registered = fit_index("graph", &json!({}), &input.features);
    assert_eq!(ranking, registered.rank(Query::Member(2), &[]));
}

#[track_caller]
fn assert_fails_with(result: Result<Box<dyn Index>, MethodError>, expected: &str) {
    match result.err() {
        Some(MethodError::Failed(message)) => assert!(message.contains(expected), "{message}"),
        other => panic!("expected a failure that mentions {expected}, got {other:?}"),
    }
}
