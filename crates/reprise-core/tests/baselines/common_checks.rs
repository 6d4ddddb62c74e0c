//! Checks that every registered clusterer must pass.

use std::sync::Arc;

use rand::RngExt;
use reprise_core::cluster::*;
use reprise_core::images::GreyImages;
use reprise_core::method::{Info, Method, MethodError, Parameters, Seed, normalise_integer};
use reprise_core::table::{Levels, Table, Values};
use serde::Serialize;
use serde_json::{Value, json};

use crate::build_parameters;

const ROW_COUNT: usize = 36;
const CLUSTER_COUNT: usize = 3;

/// Returns three overlapping clusters in two numeric columns, the second multiplied by `unit`, and
/// one categorical column. The rows at `empty_rows` are inserted with no value.
fn generate_table(unit: f64, empty_rows: &[usize]) -> Table {
    let mut random = Seed(0).random("table");
    let mut columns = Vec::new();
    for unit in [1.0, unit] {
        let draw = |row| unit * ((row % CLUSTER_COUNT) as f64 + random.random_range(0.0..1.2));
        let mut numbers: Vec<f64> = (0..ROW_COUNT).map(draw).collect();
        empty_rows
            .iter()
            .for_each(|&row| numbers.insert(row, f64::NAN));
        columns.push(Values::Numeric(numbers));
    }
    let mut codes: Vec<u32> = (0..ROW_COUNT)
        .map(|row| u32::from(row % CLUSTER_COUNT == 0))
        .collect();
    empty_rows
        .iter()
        .for_each(|&row| codes.insert(row, Levels::MISSING));
    columns.push(Values::Categorical(Levels::from_codes(&codes)));
    Table::from_unnamed_columns(columns)
}

fn requires_images(entry: &Entry) -> bool {
    entry.signature.info.name == "glyphs"
}

/// Returns a new input, with no cached stages, of a kind that `entry` accepts.
fn create_input(entry: &Entry) -> Input {
    if !requires_images(entry) {
        return Input::from_table(generate_table(1.0, &[]), DistanceKind::Mixed);
    }
    let mut random = Seed(0).random("images");
    let images = GreyImages {
        width: 8,
        height: 8,
        pixels: (0..8 * 8 * 8).map(|_| random.random()).collect(),
    };
    Input::new(Items::Images(Arc::new(images)), Representation::default())
}

/// Yields each method with each of its minimal settings: with `k` and without it.
fn list_cases() -> impl Iterator<Item = (&'static Entry, Parameters)> {
    METHODS.iter().flat_map(|entry| {
        let settings = [Some(CLUSTER_COUNT), None].map(|k| build_parameters(entry, k));
        assert_ne!(settings, [None, None], "{}", entry.signature.info.name);
        settings
            .into_iter()
            .flatten()
            .map(move |parameters| (entry, parameters))
    })
}

fn fit(entry: &Entry, parameters: &Parameters, input: &Input, seed: u64) -> Clustering {
    (entry.fit)(parameters, input, Seed(seed))
        .unwrap_or_else(|error| panic!("{}: {error}", entry.signature.info.name))
}

#[test]
fn results_do_not_depend_on_thread_count_or_cached_stages() {
    let pools = [1, 3].map(|thread_count| {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(thread_count);
        builder.build().unwrap()
    });
    for (entry, parameters) in list_cases() {
        let name = entry.signature.info.name;
        let expected = pools[0].install(|| fit(entry, &parameters, &create_input(entry), 0));
        let input = create_input(entry);
        (entry.prepare)(&[&parameters], &input).unwrap();
        let [other_seed, same_seed] =
            [1, 0].map(|seed| pools[1].install(|| fit(entry, &parameters, &input, seed)));
        assert_eq!(same_seed, expected, "{name}");
        let is_random = (entry.signature.check)(&parameters).unwrap();
        assert!(is_random || other_seed == expected, "{name} uses its seed");
    }
}

#[test]
fn labels_are_consecutive_and_centres_lie_in_their_clusters() {
    for (entry, parameters) in list_cases() {
        let (name, input) = (entry.signature.info.name, create_input(entry));
        let clustering = fit(entry, &parameters, &input, 0);
        let cluster_count = clustering.count_clusters();
        assert_eq!(clustering.labels.len(), input.rows(), "{name}");
        let mut labels = clustering.labels.iter().flatten();
        assert!(
            labels.all(|&label| (label as usize) < cluster_count),
            "{name}"
        );
        if parameters.contains_key("k") {
            assert_eq!(cluster_count, CLUSTER_COUNT, "{name}");
        }
        for (label, &row) in (0..).zip(&clustering.centres) {
            assert_eq!(clustering.labels[row], Some(label), "{name}");
        }
        let mut per_row = clustering.per_row.values();
        assert!(per_row.all(|values| values.len() == input.rows()), "{name}");
    }
}

#[test]
fn empty_rows_are_noise_and_change_no_other_label() {
    let empty_rows = [0, 17, ROW_COUNT + 2];
    let input = Input::from_table(generate_table(1.0, &empty_rows), DistanceKind::Mixed);
    for (entry, parameters) in list_cases().filter(|(entry, _)| !requires_images(entry)) {
        let mut expected = fit(entry, &parameters, &create_input(entry), 0).labels;
        empty_rows
            .iter()
            .for_each(|&row| expected.insert(row, None));
        let actual = fit(entry, &parameters, &input, 0).labels;
        assert_eq!(actual, expected, "{}", entry.signature.info.name);
    }
}

#[test]
fn scaling_equals_clustering_the_columns_that_a_user_method_receives() {
    let table = Table::new(generate_table(1e3, &[]).columns()[..2].to_vec());
    // Duplicate rows shift the moments, which a method must not refit on the distinct rows.
    let rows: Vec<usize> = (0..ROW_COUNT).chain([0; 9]).collect();
    for scaling in [Scaling::MinMax, Scaling::ZScore] {
        let representation = Representation {
            distance: DistanceKind::Euclidean,
            scaling: Some(scaling),
            ..Representation::default()
        };
        let input = Input::new(
            Items::Table(table.select_rows(&rows).into()),
            representation,
        );
        let prescaled_input = Input::from_table(input.table().clone(), DistanceKind::Euclidean);
        for (entry, parameters) in list_cases().filter(|(entry, _)| !requires_images(entry)) {
            let [actual, expected] =
                [&input, &prescaled_input].map(|input| fit(entry, &parameters, input, 0).labels);
            assert_eq!(
                actual, expected,
                "{} {scaling:?}",
                entry.signature.info.name
            );
        }
    }
}

/// Asserts that both `Clusterer::fit` and the registry entry reject a value beyond each bound in
/// the schema of `M`. Returns the method's name.
fn check_bounds<M: Clusterer + Serialize>() -> &'static str {
    let entry = Entry::new::<M>();
    let input = create_input(&entry);
    let valid_parameters = build_parameters(&entry, Some(CLUSTER_COUNT))
        .or_else(|| build_parameters(&entry, None))
        .unwrap();
    let mut rejection_count = 0;
    for field in entry.signature.parameters().fields {
        for (keyword, step) in [
            ("minimum", -1.0),
            ("exclusiveMinimum", 0.0),
            ("maximum", 1.0),
        ] {
            let Some(bound) = field.schema[keyword].as_f64() else {
                continue;
            };
            let mut value: Value = json!(bound + step * bound.abs().max(1.0));
            normalise_integer(&mut value);
            let mut parameters = valid_parameters.clone();
            parameters.insert(field.name.clone(), value);
            // A negative value of an unsigned field cannot be constructed in Rust.
            let typed_result =
                M::deserialize(&parameters).map(|method| method.fit(&input, Seed(0)));
            let registry_result = (entry.fit)(&parameters, &input, Seed(0));
            for result in typed_result.into_iter().chain([registry_result]) {
                let expected = format!("`{}` must be", field.name);
                assert!(
                    matches!(&result, Err(MethodError::Failed(message)) if message.contains(&expected)),
                    "{} with {parameters:?}: {result:?}",
                    M::INFO.name
                );
                rejection_count += 1;
            }
        }
    }
    assert!(rejection_count >= 2, "{}", M::INFO.name);
    M::INFO.name
}

#[test]
fn fit_rejects_out_of_range_parameters() {
    let checked_names = [
        check_bounds::<auto::Auto>(),
        check_bounds::<fdca::Fdca>(),
        check_bounds::<dbscan::Dbscan>(),
        check_bounds::<hdbscan::Hdbscan>(),
        check_bounds::<fpc_mdacc::FpcMdacc>(),
        check_bounds::<k_means::KMeans>(),
        check_bounds::<k_prototypes::KPrototypes>(),
        check_bounds::<pam::Pam>(),
        check_bounds::<glyphs::Glyphs>(),
        check_bounds::<birch::Birch>(),
        check_bounds::<ekp::Ekp>(),
        check_bounds::<sbac::Sbac>(),
        check_bounds::<kl_fcm_gm::KlFcmGm>(),
        check_bounds::<iwkm::Iwkm>(),
        check_bounds::<wfk_prototypes::WfkPrototypes>(),
        check_bounds::<spectralcat::SpectralCat>(),
        check_bounds::<tgca::Tgca>(),
        check_bounds::<ocil::Ocil>(),
        check_bounds::<kamila::Kamila>(),
        check_bounds::<famd_k_means::FamdKMeans>(),
        check_bounds::<spectral::Spectral>(),
        check_bounds::<agglomerative::Agglomerative>(),
        check_bounds::<genie::Genie>(),
        check_bounds::<density_peaks::DensityPeaks>(),
        check_bounds::<optics::Optics>(),
        check_bounds::<gaussian_mixture::GaussianMixture>(),
        check_bounds::<mean_shift::MeanShift>(),
        check_bounds::<affinity_propagation::AffinityPropagation>(),
    ];
    let registered_names = METHODS.iter().map(|entry| entry.signature.info.name);
    assert_eq!(Vec::from_iter(registered_names), checked_names);
}

#[test]
fn fit_rejects_nan_conflicting_parameters_and_an_invalid_representation() {
    let input = Input::from_table(generate_table(1.0, &[]), DistanceKind::Mixed);
    let get_error = |dc, dc_percent, input: &Input| {
        let method = fdca::Fdca {
            dc,
            dc_percent,
            ..Default::default()
        };
        method.fit(input, Seed(0)).unwrap_err().to_string()
    };
    assert!(get_error(Some(f64::NAN), None, &input).contains("`dc` must be a finite number"));
    assert!(get_error(Some(0.1), Some(2.0), &input).contains("not both"));
    let representation = Representation {
        wavelet_levels: Some(0),
        ..Representation::default()
    };
    let input = Input::new(
        Items::Table(generate_table(1.0, &[]).into()),
        representation,
    );
    assert!(get_error(None, None, &input).contains("`wavelet_levels` must be"));
}

/// A user's method without `Serialize`. It fails on complete rows, and returns no labels otherwise.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct FaultyMethod {}

impl Method for FaultyMethod {
    const INFO: Info = <pam::Pam as Method>::INFO;
}

impl Clusterer for FaultyMethod {
    fn cluster(&self, input: &Input, _: Seed) -> Result<Clustering, MethodError> {
        match input.table().columns()[1].values.count_missing() {
            0 => Err(MethodError::Failed("failed on complete rows".into())),
            _ => Ok(Clustering::default()),
        }
    }
}

#[test]
fn method_errors_and_wrong_label_counts_are_reported() {
    let get_error = |sparse_row_count: usize| {
        let create_column = |column: usize| {
            let is_missing = |row| column > 0 && row < sparse_row_count;
            let get_value = |row| {
                if is_missing(row) {
                    f64::NAN
                } else {
                    row as f64
                }
            };
            Values::Numeric((0..40).map(get_value).collect())
        };
        let table = Table::from_unnamed_columns((0..4).map(create_column));
        let input = Input::from_table(table, DistanceKind::Mixed);
        let result = (Entry::new::<FaultyMethod>().fit)(&Parameters::new(), &input, Seed(0));
        result.unwrap_err().to_string()
    };
    assert_eq!(get_error(0), "failed on complete rows");
    assert_eq!(get_error(10), "the method returned 0 labels for 40 rows");
}
