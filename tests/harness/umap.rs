//! `reduce = "umap"` in specs, maps and `reprise cluster`, through the executable.

use crate::project::Project;

/// Creates a project whose `rings.csv` holds two concentric rings, which k-means cannot separate.
fn create_rings_project(spec: &str) -> Project {
    let format_row = |row: i32| {
        let (radius, angle) = (f64::from(1 + 3 * (row % 2)), f64::from(row));
        format!(
            "{},{},ring{}\n",
            radius * angle.cos(),
            radius * angle.sin(),
            row % 2
        )
    };
    let project = Project::new(spec);
    let rows: String = (0..160).map(format_row).collect();
    project.write("rings.csv", &format!("x,y,ring\n{rows}"));
    project
}

const DATASET: &str = "[[dataset]]\npath = 'rings.csv'\nlabel = 'ring'\n";

#[test]
fn reduce_sweeps_like_a_parameter_and_a_map_selects_its_own_projection() {
    let project = create_rings_project(&format!(
        "metrics = ['ari']\n{DATASET}\
         [[method]]\nname = 'k-means'\nk = 2\nreduce = ['none', 'umap']\numap_dims = 2\n\
         [[figure]]\nname = 'plain'\nkind = 'map'\nreduce = 'none'\n\
         [[figure]]\nname = 'layout'\nkind = 'map'\nreduce = 'umap'\n"
    ));
    project.run(&[]);
    let scores = project.read_scores();
    assert_eq!(scores.len(), 2);
    for score in scores {
        assert_eq!(
            score.value == Some(1.0),
            score.params.contains("reduce=umap"),
            "{score:?}"
        );
    }
    let [plain, layout] = ["plain", "layout"]
        .map(|name| project.read(&format!("results/study/figures/{name}.rows.svg")));
    assert!(layout.contains("UMAP 1"));
    assert!(plain.contains("<svg") && !plain.contains("UMAP 1"));
}

#[test]
fn a_plot_follows_reduce_or_its_own_flag() {
    let project = create_rings_project("");
    let run_cluster = |flags: &str| {
        let command =
            format!("cluster rings.csv --label ring --method k-means --k 2 --plot p.svg {flags}");
        let output = project.expect_exit(0, &command.split_whitespace().collect::<Vec<_>>());
        (output.stdout, project.read("p.svg").contains("UMAP 1"))
    };
    let (plain_rows, has_umap_axes) = run_cluster("");
    assert!(!has_umap_axes);
    assert_eq!(run_cluster("--plot-umap"), (plain_rows.clone(), true));
    let (reduced_rows, has_umap_axes) = run_cluster("--set reduce=umap --set umap_dims=2");
    assert!(has_umap_axes && reduced_rows != plain_rows);
}

#[test]
fn retrieval_ranks_in_the_layout() {
    let project = create_rings_project(&format!(
        "task = 'retrieval'\nmetrics = ['map']\n{DATASET}\
         [[method]]\nname = 'nearest'\nreduce = ['none', 'umap']\ndims = 2\n"
    ));
    project.run(&[]);
    let [plain, reduced] = ["none", "umap"].map(|reduce| {
        let mut scores = project.read_scores().into_iter();
        scores
            .find(|score| score.params.contains(reduce))
            .unwrap()
            .value
            .unwrap()
    });
    assert!(reduced > plain + 0.05, "{reduced} against {plain}");
}
