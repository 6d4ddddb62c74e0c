//! Distance matrices and the cosine distance, in specs and in `reprise cluster`.

use reprise::results::Status;

use crate::project::Project;

/// Points on a line. Their first column of distances, 0 to 2 and on, resembles a row index.
const POSITIONS: [i32; 6] = [0, 1, 2, 20, 21, 23];
const CLASSES: &str = "a\na\na\nb\nb\nb\n";

/// Formats the distances among [`POSITIONS`] below `header`, with a prefix for each row.
fn format_matrix(header: &str, format_prefix: impl Fn(usize) -> String) -> String {
    let format_row = |(row, a): (usize, &i32)| {
        let cells = POSITIONS.map(|b| (a - b).abs().to_string());
        format!("{}{}\n", format_prefix(row), cells.join(","))
    };
    header.to_owned() + &String::from_iter(POSITIONS.iter().enumerate().map(format_row))
}

fn cluster_matrix(project: &Project, exit_code: i32, arguments: &str) -> String {
    let command = format!("cluster matrix.csv --set distance=precomputed {arguments}");
    let arguments: Vec<&str> = command.split_whitespace().collect();
    project.expect_exit(exit_code, &arguments).stderr
}

#[test]
fn a_matrix_is_read_with_or_without_a_header_and_row_names() {
    let project = Project::new("");
    project.write("classes.txt", CLASSES);
    for matrix in [
        format_matrix("", |_| String::new()),
        format_matrix("p0,p1,p2,p3,p4,p5\n", |_| String::new()),
        format_matrix("0,1,2,3,4,5\n", |_| String::new()),
        format_matrix("", |row| format!("p{row},")),
        format_matrix(",p0,p1,p2,p3,p4,p5\n", |row| format!("p{row},")),
        format_matrix(",0,1,2,3,4,5\n", |row| format!("{row},")),
        format_matrix("id,1,2,3,4,5,6\n", |row| format!("{},", row + 1)),
        // R's `write.table` omits the corner.
        format_matrix("\"1\",\"2\",\"3\",\"4\",\"5\",\"6\"\n", |row| {
            format!("\"{}\",", row + 1)
        }),
    ] {
        project.write("matrix.csv", &matrix);
        let stderr = cluster_matrix(&project, 0, "--method pam --k 2 --label-file classes.txt");
        assert!(
            stderr.contains("6 rows") && stderr.contains("ari 1.0000"),
            "{matrix}{stderr}"
        );
        assert!(!stderr.contains("looks like"), "{stderr}");
    }
}

#[test]
fn an_invalid_matrix_is_reported_with_its_file_and_cell() {
    let project = Project::new("");
    for (matrix, expected) in [
        ("a,b\n0,1\n1,0\n2,3\n4,5\n", "4 rows and 2 columns"),
        (
            "0,1,2\n1,0,3\n5,3,0\n",
            "row 3, column 1 is 5.0 and row 1, column 3 is 2.0",
        ),
        ("0,-1,2\n-1,0,3\n2,3,0\n", "non-negative"),
        ("1,0.5\n0.5,1\n", "convert similarities"),
        ("a,b,c\n0,,\n1,0,\n2,3,0\n", "row 1, column 2 is missing"),
    ] {
        project.write("matrix.csv", matrix);
        let stderr = cluster_matrix(&project, 2, "--method pam --k 2");
        assert!(
            stderr.contains("matrix.csv") && stderr.contains(expected),
            "{stderr}"
        );
    }
}

#[test]
fn cluster_names_the_remedies_for_a_matrix() {
    let project = Project::new("");
    project.write("matrix.csv", "a,b,c\n0,1.5,4\n1.5,0,3\n4,3,0\n");
    let stderr = project.expect_exit(0, &["cluster", "matrix.csv"]).stderr;
    assert!(stderr.contains("--set distance=precomputed"), "{stderr}");
    let stderr = cluster_matrix(&project, 2, "");
    assert!(
        stderr.contains("needs coordinates") && stderr.contains("`pam`"),
        "{stderr}"
    );
}

#[test]
fn methods_on_coordinates_skip_a_matrix_in_a_spec() {
    let format_spec = |dataset_key: &str, method_key: &str| {
        format!(
            "metrics = ['ari', 'inertia']\n[[dataset]]\npath = 'matrix.csv'\nlabel = 'kind'\nrows = 5\n{dataset_key}\n\
             [[method]]\nname = 'k-means'\nk = 2\n[[method]]\nname = 'pam'\nk = 2\n{method_key}"
        )
    };
    let project = Project::new(&format_spec(
        "distance = 'precomputed'\nscaling = 'z-score'",
        "",
    ));
    let format_prefix = |row: usize| format!("p{row},{},", row / 3);
    project.write(
        "matrix.csv",
        &format_matrix(",kind,a,b,c,d,e,f\n", format_prefix),
    );
    project.run(&[]);
    assert_eq!(
        project.read_statuses(),
        [
            Status::Skipped,
            Status::Skipped,
            Status::Ok,
            Status::Skipped
        ]
    );
    assert_eq!(project.read_scores()[2].value, Some(1.0));

    project.write("study.toml", &format_spec("", "distance = 'precomputed'"));
    let stderr = project.expect_exit(2, &["run", "study.toml"]).stderr;
    assert!(stderr.contains("in its [[dataset]]"), "{stderr}");
}

#[test]
fn cosine_groups_by_direction_and_manhattan_by_position() {
    let project = Project::new(
        "metrics = ['ari']\n[[dataset]]\npath = 'rays.csv'\nlabel = 'ray'\n\
         [[method]]\nname = 'pam'\nk = 2\ndistance = ['cosine', 'manhattan']",
    );
    project.write(
        "rays.csv",
        "x,y,ray\n1.5,1,a\n150,101,a\n1,1.5,b\n101,150,b\n",
    );
    project.run(&[]);
    let values = Vec::from_iter(project.read_scores().iter().map(|row| row.value));
    assert_eq!(values, [Some(1.0), Some(-0.5)]);
}
