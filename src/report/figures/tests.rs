//! Figures of synthetic results: their content, and that their labels do not overlap.

use super::chart::LegendSymbol;
use super::*;
use crate::cluster::Clustering;
use crate::data::{Classes, GreyImages};
use crate::method::Curve;
use crate::results::{
    DatasetView, Manifest, MethodRecord, Output, Results, Score, Status, StoredImages, Timing,
};
use crate::retrieval::{Retrieved, Search};

/// Results in a temporary directory.
struct Fixture {
    results: Results,
    _directory: tempfile::TempDir,
}

impl Fixture {
    /// Creates an accuracy for each data set, method, setting and seed, from their indices.
    fn new<S: AsRef<str>>(
        [datasets, methods, settings]: [&[S]; 3],
        value: impl Fn([usize; 4]) -> Option<f64>,
    ) -> Self {
        let mut scores = Vec::new();
        for (dataset_index, dataset) in datasets.iter().enumerate() {
            for (method_index, method) in methods.iter().enumerate() {
                for (setting_index, params) in settings.iter().enumerate() {
                    scores.extend((0..2).map(|seed| {
                        let value = value([dataset_index, method_index, setting_index, seed]);
                        Score {
                            dataset: dataset.as_ref().into(),
                            method: method.as_ref().into(),
                            params: params.as_ref().into(),
                            seed: seed as u32,
                            label_use: if method_index == 1 { "k" } else { "none" }.into(),
                            group: "".into(),
                            metric: "accuracy".into(),
                            value,
                            status: value.map_or(Status::Failed, |_| Status::Ok),
                            reason: "".into(),
                        }
                    }));
                }
            }
        }
        let build_method = |title: &S| MethodRecord {
            title: title.as_ref().into(),
            ..MethodRecord::default()
        };
        let build_timing = |score: &Score| {
            Some(Timing {
                dataset: score.dataset.clone(),
                method: score.method.clone(),
                params: score.params.clone(),
                seed: score.seed,
                seconds: score.value?,
            })
        };
        let directory = tempfile::tempdir().unwrap();
        let results = Results {
            directory: directory.path().into(),
            manifest: Manifest {
                metrics: vec!["accuracy".into()],
                methods: methods.iter().map(build_method).collect(),
                ..Manifest::default()
            },
            timings: scores.iter().filter_map(build_timing).collect(),
            scores,
            ..Results::default()
        };
        Self {
            results,
            _directory: directory,
        }
    }

    /// Creates one cell with `output`, on twelve small images of two classes.
    fn with_output(output: Output) -> Self {
        let fixture = Self::new([&["set"], &["method"], &[""]], |_| Some(0.5));
        let view = DatasetView {
            classes: Some(Classes {
                codes: (0..12).map(|row| row / 6).collect(),
                names: vec!["cats".into(), "dogs".into()],
            }),
            map: (0..12).map(|row| [row, row % 3].map(f64::from)).collect(),
            pictures: Some(StoredImages::Grey(GreyImages {
                width: 2,
                height: 2,
                pixels: (0..48).collect(),
            })),
            ..DatasetView::default()
        };
        let write = |file, json: serde_json::Result<Vec<u8>>| {
            write_atomically(&fixture.results.directory.join(file), &json.unwrap()).unwrap();
        };
        write(
            DatasetView::get_relative_path("set"),
            serde_json::to_vec(&view),
        );
        let cell = fixture.results.scores[0].to_cell_id();
        write(
            Output::get_relative_path(&cell),
            serde_json::to_vec(&output),
        );
        fixture
    }

    fn build_figure(&self, keys: &str) -> FigureData {
        let figure: Figure = toml::from_str(&format!("name = 'f'\n{keys}")).unwrap();
        let figure_data =
            build_figure_data(&Summary::new(&self.results).unwrap(), &figure, 1.0).unwrap();
        assert_eq!(
            figure_data.page.to_scene("A title").find_text_overlap(),
            None,
            "{keys}"
        );
        figure_data
    }

    fn draw_figures(&self, spec: &str) -> Figures {
        let views = toml::from_str(spec).unwrap();
        draw_all(&Summary::new(&self.results).unwrap(), &views).unwrap()
    }
}

fn format_csv(figure_data: &FigureData) -> String {
    String::from_utf8(figure_data.table.to_csv().unwrap()).unwrap()
}

fn join_column(figure_data: &FigureData, name: &str) -> String {
    let index = figure_data
        .table
        .iter_headings()
        .position(|heading| heading == name);
    let cells = figure_data
        .table
        .rows
        .iter()
        .map(|row| &*row[index.unwrap()].text);
    cells.collect::<Vec<_>>().join(" ")
}

fn generate_names(count: usize, pattern: &str) -> Vec<String> {
    let format_name = |index: usize| pattern.replace('#', &index.to_string());
    (1..=count).map(format_name).collect()
}

const SCORE_FIGURES: [&str; 8] = [
    "x = 'k'",
    "x = 'k'\nlog_x = true\nlog_y = true\npublished = 0.5",
    "x = 'dataset'\nmean_over = 'k'",
    "kind = 'versus'\nx = 'accuracy'\ny = 'accuracy'\nalong = 'k'",
    "kind = 'heatmap'\nx = 'method'\ny = 'k'",
    "kind = 'bars'\nwhere.k = 1",
    "kind = 'bars'\nx = 'k'\nlog_y = true\nwhere.k = [1, 2]",
    "kind = 'ranks'\nwhere.k = 1",
];

#[test]
fn a_curve_has_its_numbers_label_use_and_failures() {
    let fixture = Fixture::new(
        [&["iris"], &["a", "b"], &["k=2", "k=10"]],
        |[_, method_index, setting_index, _]| {
            (method_index + setting_index < 2)
                .then_some((1 + method_index + 2 * setting_index) as f64 / 4.0)
        },
    );
    let figure_data = fixture.build_figure("x = 'k'");
    assert_eq!(
        format_csv(&figure_data),
        "dataset,method,k,metric,label_use,value,value deviation\n\
         iris,a,2,accuracy,none,0.25,0\niris,a,10,accuracy,none,0.75,0\n\
         iris,b,2,accuracy,k,0.5,0\niris,b,10,accuracy,k,failed,\n"
    );
    let legend = figure_data.page.legend.iter().map(|(_, text)| text);
    assert_eq!(legend.collect::<Vec<_>>(), ["a", "b [k]"]);
    assert_eq!(figure_data.omissions, ["Scores are missing for iris, b."]);
}

#[test]
fn labels_do_not_overlap_at_any_count_or_length() {
    let long = "a name that goes on and on for far longer than any panel is wide, number #";
    for (datasets, methods, settings, name) in
        [(1, 2, 1, "m#"), (5, 4, 3, long), (2, 20, 30, "method #")]
    {
        let axes = [(datasets, name), (methods, name), (settings, "k=#")];
        let axes = axes.map(|(count, pattern)| generate_names(count, pattern));
        let fixture = Fixture::new(
            axes.each_ref().map(Vec::as_slice),
            |[dataset_index, method_index, setting_index, seed]| {
                Some(
                    ((dataset_index * 7 + method_index * 3 + setting_index * 5) % 11 + seed) as f64
                        / 12.0,
                )
            },
        );
        for keys in SCORE_FIGURES {
            assert!(fixture.build_figure(keys).page.body.width() > 0.0, "{keys}");
        }
    }
}

#[test]
fn extreme_values_are_drawn_or_reported() {
    for value in [0.0, -3.0, 1e-300, 1e300] {
        let fixture = Fixture::new([&["x", "y"], &["a", "b"], &["k=1", "k=2"]], |_| Some(value));
        for keys in SCORE_FIGURES {
            let figure_data = fixture.build_figure(keys);
            assert!(figure_data.page.body.width().is_normal(), "{keys}");
            let is_omitted = value <= 0.0 && keys.contains("log_y");
            assert_eq!(
                figure_data.omissions.len(),
                usize::from(is_omitted),
                "{keys}"
            );
        }
    }
}

#[test]
fn a_figure_without_values_is_a_note_and_no_file() {
    let fixture = Fixture::new([&["x"], &["a", "b"], &["k=1"]], |_| None);
    let output_figures = ["map", "decision-graph", "detail", "sheet", "pages"];
    let output_figures = output_figures.map(|kind| format!("kind = '{kind}'"));
    for keys in SCORE_FIGURES
        .map(String::from)
        .iter()
        .chain(&output_figures)
    {
        for filter in ["", "where.dataset = 'other'"] {
            let figures =
                fixture.draw_figures(&format!("[[figure]]\nname = 'f'\n{keys}\n{filter}"));
            assert!(figures.written.is_empty(), "{keys}");
            assert!(figures.notes[0].contains("`f` is not drawn"), "{keys}");
        }
    }
    assert!(!fixture.results.directory.join("figures").exists());
}

#[test]
fn excess_lines_are_omitted_but_tabulated() {
    let axes = [
        generate_names(1, "x"),
        generate_names(300, "m#"),
        generate_names(2, "k=#"),
    ];
    let fixture = Fixture::new(axes.each_ref().map(Vec::as_slice), |_| Some(0.5));
    let figure_data = fixture.build_figure("x = 'k'");
    assert_eq!(
        figure_data.omissions,
        ["Only the first 40 of 300 lines are drawn."]
    );
    assert_eq!(
        (figure_data.page.legend.len(), figure_data.table.rows.len()),
        (40, 600)
    );
}

#[test]
fn files_are_deterministic_and_names_are_escaped() {
    let name = "<script>\"&\u{1}=1";
    let fixture = Fixture::new([&["=1+1"], &[name], &["k=1", "k=2"]], |_| Some(0.5));
    let render_files = || {
        let figures = fixture.draw_figures("[[figure]]\nname = '../up'\nx = 'k'");
        let stem = fixture.results.directory.join(&figures.written[0].stem);
        assert_eq!(
            stem.parent().unwrap(),
            fixture.results.directory.join("figures")
        );
        ["svg", "png", "csv", "pdf"].map(|kind| std::fs::read(stem.with_extension(kind)).unwrap())
    };
    let first = render_files();
    assert!(first == render_files());
    let [svg, _, csv, _] = first.each_ref().map(|file| String::from_utf8_lossy(file));
    assert!(svg.contains("&lt;script&gt;&quot;&amp; =1") && !svg.contains("<script"));
    assert!(csv.contains("\n'=1+1,"));
    let png = image::load_from_memory(&first[1]).unwrap().into_rgb8();
    assert!(png.pixels().any(|pixel| pixel.0 == [0, 114, 178]));
}

#[test]
fn each_sweep_gets_a_curve_or_a_heat_map() {
    let list_kinds = |settings: &[&str]| {
        let fixture = Fixture::new([&["x"], &["a"], settings], |_| Some(0.5));
        let figures = defaults::build_sweep_figures(&Summary::new(&fixture.results).unwrap());
        let describe_figure = |figure: Figure| (figure.name, figure.kind, figure.log_x);
        figures.into_iter().map(describe_figure).collect::<Vec<_>>()
    };
    assert_eq!(list_kinds(&["k=1"]), []);
    let curve = |log| [("sweep-a".to_owned(), FigureKind::Curve, log)];
    assert_eq!(list_kinds(&["a=1;b=5", "a=2;b=6", "a=3;b=7"]), curve(false));
    assert_eq!(list_kinds(&["a=0.1", "a=1", "a=10"]), curve(true));
    assert_eq!(
        list_kinds(&["a=1;b=1", "a=1;b=2", "a=2;b=1", "a=2;b=2"]),
        [("sweep-a-b".to_owned(), FigureKind::Heatmap, false)]
    );
}

#[test]
fn a_clustering_has_a_map_a_decision_graph_a_sheet_and_its_curves() {
    let mut clustering = Clustering::from_labels((0..12).map(|row| (row != 1).then_some(row / 6)));
    clustering.centres = vec![4, 7];
    let build_column = |get_value: fn(u32) -> u32| (0..12).map(get_value).map(f64::from).collect();
    clustering.per_row = [
        ("rho".into(), build_column(|row| row)),
        ("delta".into(), build_column(|row| row % 2)),
        ("assigned".into(), build_column(|row| row / 6)),
    ]
    .into();
    let curve = Curve {
        axis: "k".into(),
        points: vec![(2.0, 0.5), (3.0, 0.25)],
    };
    clustering.details.curves.insert("width".into(), curve);
    let fixture = Fixture::with_output(Output::Clustering(clustering));

    let graph = fixture.build_figure("kind = 'decision-graph'");
    assert!(format_csv(&graph).contains("\nset,method,,8,7,1,1,true\n"));
    assert!(
        graph
            .page
            .legend
            .contains(&(LegendSymbol::Centre, "centre".into()))
    );
    let map = fixture.build_figure("kind = 'map'\nby = 'class'");
    assert!(format_csv(&map).ends_with("\nset,,,12,11,2,dogs,false\n"));
    let sheet = fixture.build_figure("kind = 'sheet'");
    assert_eq!(join_column(&sheet, "row"), "5 1 3 4 6 2 8 7 9 10 11 12");
    assert!(join_column(&sheet, "role").starts_with("centre member member member member dropped"));
    let detail = fixture.build_figure("kind = 'detail'\ncurve = 'width'");
    assert_eq!(join_column(&detail, "width"), "0.5 0.25");
    let unknown_curve = fixture.build_figure("kind = 'detail'\ncurve = 'depth'");
    assert_eq!(
        unknown_curve.omissions,
        ["No curve `depth` comes from method."]
    );

    let drawn = fixture.draw_figures("[[figure]]\nname = 'f'\nkind = 'sheet'\nimages = 2");
    assert_eq!(drawn.written[0].stem, "figures/f.rows");
    std::fs::remove_dir_all(fixture.results.directory.join("outputs")).unwrap();
    assert!(fixture.build_figure("kind = 'map'").omissions[0].contains("outputs/"));
}

#[test]
fn a_result_page_selects_its_query_by_the_rule() {
    let build_search = |(query, ranking): (u32, [u32; 3])| Search {
        query,
        ranking: ranking.into(),
        marked: Vec::new(),
    };
    let searches = [(0, [0, 1, 2]), (1, [1, 7, 8]), (2, [2, 9, 3])].map(build_search);
    let fixture = Fixture::with_output(Output::Retrieval(Retrieved {
        searches: searches.into(),
        ..Retrieved::default()
    }));
    for (rule, rows, hits) in [
        ("median", "3 10 4", "true false true"),
        ("best", "1 2 3", "true true true"),
        ("worst", "2 8 9", "true false false"),
    ] {
        let page = fixture.build_figure(&format!("kind = 'pages'\nrule = '{rule}'"));
        assert_eq!(
            [join_column(&page, "row"), join_column(&page, "relevant")],
            [rows, hits]
        );
        assert_eq!(page.omissions, ["set has no query of the class dogs."]);
    }
}

#[test]
fn a_thinned_map_keeps_isolated_rows_and_centres() {
    let mut points = vec![[0.0; 2]; 50_000];
    points[123] = [5.0, 5.0];
    let mut clustering = Clustering::from_labels(vec![0; points.len()]);
    clustering.centres = vec![40_000];
    let frame = maps::build_frame(&points, ["x", "y"], [200.0; 2], &Figure::default());
    let rows = chart::scatter::ScatterPlot::new(&points, &clustering).select_visible_rows(&frame);
    assert!(rows.len() <= 3 && rows.contains(&123) && rows.contains(&40_000));
}

#[test]
fn series_clusters_and_noise_never_share_a_marker() {
    let assert_distinct = |styles: Vec<chart::SeriesStyle>, expected_count: usize| {
        let drawings = styles
            .into_iter()
            .chain([chart::SeriesStyle::NOISE])
            .map(|style| {
                let mut scene = render::Scene::default();
                style
                    .with_colour(chart::COLOURS[0])
                    .draw_marker(&mut scene, [9.0, 9.0], 3.0);
                render::render_svg(&scene).unwrap()
            });
        assert_eq!(
            drawings.collect::<std::collections::HashSet<_>>().len(),
            expected_count + 1
        );
    };
    let axes = [
        generate_names(1, "x"),
        generate_names(40, "m#"),
        generate_names(2, "k=#"),
    ];
    let fixture = Fixture::new(axes.each_ref().map(Vec::as_slice), |_| Some(0.5));
    let legend = fixture.build_figure("x = 'k'").page.legend;
    let styles = legend.into_iter().filter_map(|(key, _)| match key {
        LegendSymbol::Line(style) => Some(style),
        _ => None,
    });
    assert_distinct(styles.collect(), 40);

    let points: Vec<_> = (0..40)
        .map(|row| [row * row % 17, row].map(f64::from))
        .collect();
    let clustering = Clustering::from_labels((0..40).map(Some));
    let styles = chart::scatter::ScatterPlot::new(&points, &clustering).assign_styles();
    assert_distinct(styles.into_values().collect(), 40);
}

#[test]
fn a_published_line_stays_inside_the_axes() {
    let fixture = Fixture::new([&["x", "y"], &["a", "b"], &["k=1", "k=2"]], |_| Some(0.5));
    for keys in [
        "x = 'k'\nwhere.dataset = 'x'",
        "kind = 'bars'\nwhere.k = 1",
        "kind = 'bars'\nwhere = { k = 1, dataset = 'x' }",
    ] {
        for published in [-2.0, 0.5, 7.0] {
            let body = fixture
                .build_figure(&format!("{keys}\npublished = {published}"))
                .page
                .body;
            let svg = render::render_svg(&body).unwrap();
            let list_points = |colour: &str| -> Vec<Vec<[i32; 2]>> {
                let lines = svg
                    .lines()
                    .filter(|line| line.contains(&format!("stroke=\"{colour}\"")));
                let parse_point = |text: &str| {
                    let (x, y) = text.split_once(',').unwrap();
                    [x, y].map(|coordinate| coordinate.parse().unwrap())
                };
                lines
                    .map(|line| {
                        line.split_once("points=\"")
                            .unwrap()
                            .1
                            .split('"')
                            .next()
                            .unwrap()
                    })
                    .map(|points| points.split_whitespace().map(parse_point).collect())
                    .collect()
            };
            // The axes are the only line of three points.
            let axes = list_points("#333333")
                .into_iter()
                .find(|line| line.len() == 3)
                .unwrap();
            let ([left, top], [right, bottom]) = (axes[0], axes[2]);
            let dashes = list_points("#000000").concat();
            let is_inside =
                |[x, y]: &[i32; 2]| (left..=right).contains(x) && (top..=bottom).contains(y);
            assert!(
                dashes.len() > 10 && dashes.iter().all(is_inside),
                "{keys}: {published}"
            );
        }
    }
}

#[test]
fn a_png_shows_regular_text_bold_text_and_images() {
    let count_dark_pixels = |draw: &dyn Fn(&mut render::Scene)| {
        let mut scene = render::Scene::default();
        draw(&mut scene);
        let png = render::render_png(
            &render::render_svg(&scene.with_margin(12.0)).unwrap(),
            render::SCREEN_DPI,
        )
        .unwrap();
        let image = image::load_from_memory(&png).unwrap().into_luma8();
        image.pixels().filter(|pixel| pixel[0] < 128).count()
    };
    let [regular, bold] = [chart::LABEL_FONT, chart::LABEL_FONT.bold()]
        .map(|font| count_dark_pixels(&|scene| scene.add_text("Ирис αβ", [0.0, 0.0], font)));
    assert!(200 < regular && regular < bold, "{regular} {bold}");
    let image = image::RgbImage::new(40, 20);
    assert_eq!(
        count_dark_pixels(&|scene| scene.add_image(image.clone(), [0.0, 0.0])),
        40 * 20
    );
}

#[test]
fn a_short_axis_has_at_least_two_ticks() {
    let scale = chart::Scale::from_values([0.08, 0.93], false, 80.0);
    assert!(scale.list_ticks(false).len() >= 2);
}
