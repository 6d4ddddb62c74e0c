//! `reprise run --export`.

use crate::project::{DATASET, Project};

#[test]
fn the_file_has_the_input_as_written_and_a_column_for_each_cell() {
    let project = Project::new(
        "[[dataset]]\npath = 'six.csv'\nignore = ['id']\nlabel = 'kind'\n\
         [[method]]\nname = 'command'\ntitle = '=mine'\ncommand = ['sh', 'method.sh', '{n}']\nn = [1, 2]\n\
         [[method]]\nname = 'command'\ntitle = 'x'\ncommand = ['sh', 'method.sh', '{n}']\nn = [1, 2]\nbest = 'noise'\n",
    );
    project.write(
        "six.csv",
        "id,x,kind\n007,1.50,a\n\"b, \"\"c\"\"\",2,a\n009,9e0,b\n",
    );
    project.write(
        "method.sh",
        "printf '0\\n0\\n'; [ $1 = 1 ] && echo -1 || echo 1",
    );
    project.run(&["--export", "labels"]);
    assert_eq!(
        project.read("labels/study/six.csv"),
        "id,x,kind,'=mine n=1,'=mine n=2,x_2\n007,1.50,a,0,0,0\n\"b, \"\"c\"\"\",2,a,0,0,0\n009,9e0,b,,1,1\n"
    );
}

#[test]
fn catalogue_data_has_its_classes_and_a_column_for_each_seed() {
    let project = Project::new(
        "seeds = 2\n[[dataset]]\nname = 'iris'\n[[method]]\nname = 'k-means'\nk = 3\n",
    );
    project.run(&[]);
    project.run(&["--export", "labels"]);
    let text = project.read("labels/study/iris.csv");
    assert!(
        text.contains(",class,k-means seed=0,k-means seed=1\n5.1,3.5,1.4,0.2,"),
        "{text}"
    );
    assert_eq!(text.lines().count(), 151);
}

#[test]
fn text_of_another_format_does_not_become_a_formula() {
    let project =
        Project::new("[[dataset]]\npath = 'notes.arff'\n[[method]]\nname = 'pam'\nk = 1\n");
    project.write(
        "notes.arff",
        "@relation r\n@attribute x numeric\n@attribute note {'=1+1',b}\n@data\n-1,'=1+1'\n2,b\n4,b\n",
    );
    project.run(&["--export", "labels"]);
    assert_eq!(
        project.read("labels/study/notes.csv"),
        "x,note,pam\n-1,'=1+1,0\n2,b,0\n4,b,0\n"
    );
}

#[test]
fn an_input_is_never_overwritten() {
    let dataset = DATASET.replace("'six.csv'", "'study/six.csv'");
    let project = Project::new(&format!("{dataset}[[method]]\nname = 'pam'\nk = 2\n"));
    project.write("study/six.csv", &project.read("six.csv"));
    let stderr = project
        .expect_exit(2, &["run", "study.toml", "--export", "."])
        .stderr;
    assert!(stderr.contains("would overwrite the input"), "{stderr}");
    assert_eq!(project.read("study/six.csv"), project.read("six.csv"));
}
