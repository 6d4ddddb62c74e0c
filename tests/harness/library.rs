//! Methods and metrics registered through the library, run in this process.

use indicatif::ProgressBar;
use reprise::cluster::{Clusterer, Clustering, Input};
use reprise::data::Store;
use reprise::method::{Info, Method, MethodError, Seed};
use reprise::metrics::{
    ClusteringInput, Direction, Metric, MetricInfo, MetricResult, SearchInput, ValueKind,
};
use reprise::registry::Registry;
use reprise::results::{Score, Status};
use reprise::run::{Executor, Loader, Plan, Publisher, Runner};
use reprise::spec::{Experiment, Selection};

use crate::project::{DATASET, Project};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Blocks {
    /// The number of rows in each cluster.
    size: u32,
}

impl Method for Blocks {
    const INFO: Info = Info {
        name: "blocks",
        summary: "Consecutive rows go together",
        source: "",
        reconstruction: false,
    };
}

impl Clusterer for Blocks {
    fn cluster(&self, input: &Input, _: Seed) -> Result<Clustering, MethodError> {
        let rows = 0..input.rows() as u32;
        Ok(Clustering::from_labels(rows.map(|row| row / self.size)))
    }
}

/// The distance between the first two rows, times the number of clusters.
#[derive(Default)]
struct ClusterCost;

impl Metric for ClusterCost {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "cost",
        direction: Direction::Lower,
        value_kind: ValueKind::Unbounded,
        needs_classes: false,
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        let distance = f64::from(input.data()?.distance()?.between(0, 1));
        let last_cluster = input.labels().iter().flatten().max();
        Ok(last_cluster.map(|&last| f64::from(last + 1) * distance))
    }
}

/// The rank of the first result that is not relevant.
#[derive(Default)]
struct FirstMiss;

impl Metric for FirstMiss {
    type Input<'a> = SearchInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "first_miss",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &SearchInput<'_>) -> MetricResult {
        let index = input.iter_relevance().position(|is_relevant| !is_relevant);
        Ok(index.map(|index| index as f64 + 1.0))
    }
}

/// Runs the project's spec with this file's method and metrics, and writes `results/`.
fn run_in_process(project: &Project) -> Vec<Score> {
    let registry = Registry::default()
        .with_clusterer::<Blocks>()
        .with_metric::<ClusterCost>()
        .with_metric::<FirstMiss>();
    let experiments = [Experiment::load(&project.path("study.toml"), &[], &registry).unwrap()];
    let selection = Selection::new(&[], &experiments).unwrap();
    let mut loader = Loader::new(Store::from_env());
    let plan = Plan::new(&experiments[0], &selection, &mut loader, false).unwrap();
    let runner = Runner {
        registry: &registry,
        cache: None,
        worker_count: 1,
        executor: Executor::Local,
        fail_fast: false,
    };
    let publisher = Publisher {
        output_directory: &project.path("results"),
        render: reprise::report::render_new,
        write_index: reprise::report::write_index,
    };
    let finished = runner.run(&plan, Some(publisher), &ProgressBar::hidden());
    finished.unwrap().scores
}

#[test]
fn a_panic_fails_its_own_cell_only() {
    let project = Project::new(&format!(
        "metrics = ['ari']\n{DATASET}[[method]]\nname = 'blocks'\nsize = [0, 3]"
    ));
    let scores = run_in_process(&project);
    assert_eq!(scores[0].status, Status::Failed);
    assert!(scores[0].reason.contains("divide by zero"));
    assert_eq!(scores[1].value, Some(1.0));
}

#[test]
fn a_registered_clustering_metric_drives_best_and_renders_without_the_registry() {
    let project = Project::new(&format!(
        "metrics = ['cost']\n{DATASET}distance = 'euclidean'
         [[method]]\nname = 'blocks'\ntitle = 'tuned'\nsize = [1, 3, 2]\nbest = 'cost'
         [[method]]\nname = 'blocks'\ntitle = 'fixed'\nsize = 1
         [[table]]\nname = 'cost'"
    ));
    run_in_process(&project);
    std::fs::remove_dir_all(project.path("results/study/tables")).unwrap();
    project.expect_exit(0, &["report", "results/study"]);
    // The first two rows are sqrt(0.05) apart.
    let table = project.read("results/study/tables/cost.md");
    assert!(
        table.contains("| tuned | none | **0.447** |\n| fixed | none | 1.34 |"),
        "{table}"
    );
}

#[test]
fn a_registered_retrieval_metric_is_averaged_overall_and_per_class() {
    let spec = format!("metrics = ['first_miss']\n{DATASET}[[method]]\nname = 'nearest'");
    let project = Project::new(&format!("task = 'retrieval'\n{spec}"));
    project.write(
        "six.csv",
        "x,y,kind\n0.1,0.2,a\n0.3,0.1,a\n0.2,0.4,a\n9.1,9.2,b\n9.4,9.1,b\n",
    );
    let scores = run_in_process(&project);
    let scores = Vec::from_iter(scores.iter().map(|row| (&*row.group, row.value.unwrap())));
    assert_eq!(scores, [("", 3.6), ("a", 4.0), ("b", 3.0)]);

    let registry = Registry::default().with_metric::<FirstMiss>();
    project.write("study.toml", &spec);
    let error = Experiment::load(&project.path("study.toml"), &[], &registry)
        .err()
        .unwrap();
    assert!(error.to_string().contains("unknown metric `first_miss`"));
}
