//! Helpers shared by the tests.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use flate2::{Compression, write::GzEncoder};
use reprise::data::typing::TypedTable;
use reprise::data::{DataError, Dataset, Observations, Table, read_table};
use tempfile::TempDir;

/// Returns the table of a tabular data set.
pub fn get_table(dataset: &Dataset) -> &Table {
    match &dataset.observations {
        Observations::Table(table) => table,
        _ => panic!("not a table"),
    }
}

/// Panics unless `text` contains each of `parts`.
#[track_caller]
pub fn assert_contains(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// A temporary working directory for the program. Its mirror is empty, so nothing is ever downloaded.
pub struct TestDirectory(TempDir);

/// A command's standard output and standard error.
pub struct CommandOutput {
    pub stdout: String,
    pub stderr: String,
}

impl TestDirectory {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        reprise::files::write_atomically(&self.get_path(name), content.as_ref()).unwrap();
        self
    }

    /// `arguments` are separated by blanks.
    pub fn build_command(&self, arguments: &str) -> assert_cmd::Command {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_reprise"));
        command
            .args(arguments.split(' '))
            .current_dir(self.0.path())
            .env("REPRISE_CACHE", self.get_path("cache"))
            .env("REPRISE_MIRROR", self.get_path("mirror"));
        command
    }

    #[track_caller]
    pub fn run_successfully(&self, arguments: &str) -> CommandOutput {
        run_expecting_status(&mut self.build_command(arguments), 0)
    }

    #[track_caller]
    pub fn run_expecting_error(&self, arguments: &str) -> CommandOutput {
        run_expecting_status(&mut self.build_command(arguments), 2)
    }
}

/// Runs a command that must end with `status`.
#[track_caller]
pub fn run_expecting_status(command: &mut assert_cmd::Command, status: i32) -> CommandOutput {
    let output = command.output().unwrap();
    let [out, notes] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!(output.status.code(), Some(status), "{notes}");
    CommandOutput {
        stdout: out,
        stderr: notes,
    }
}

/// Reads a file that `scripts/fixtures/tables.py` wrote.
pub fn read_fixture(name: &str) -> Vec<u8> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/tables");
    std::fs::read(directory.join(name)).unwrap()
}

/// Reads `content` with the `options` of a `[[dataset]]`.
pub fn try_read_table(content: impl AsRef<[u8]>, options: &str) -> Result<TypedTable, DataError> {
    let request = toml::from_str(options).unwrap();
    read_table(content.as_ref().to_vec(), &request).map(|file| file.typed)
}

#[track_caller]
pub fn read_with_defaults(content: impl AsRef<[u8]>) -> TypedTable {
    try_read_table(content, "").unwrap()
}

#[track_caller]
pub fn read_error(content: impl AsRef<[u8]>, options: &str) -> String {
    try_read_table(content, options)
        .map(drop)
        .unwrap_err()
        .to_string()
}

/// Returns a column's values, joined by `|`.
#[track_caller]
pub fn format_column(typed: &TypedTable, name: &str) -> String {
    let mut columns = typed.table.columns().iter();
    let values = &columns.find(|column| column.name == name).unwrap().values;
    let cells: Vec<String> = (0..values.rows())
        .map(|row| values.format_value(row))
        .collect();
    cells.join("|")
}

/// Returns the inferred column types, as `cluster` prints them.
pub fn describe_types(typed: &TypedTable) -> String {
    typed.describe_types(|_| true).join("; ")
}

/// Builds a text of `header` and `rows` lines.
pub fn build_lines(header: &str, rows: usize, line: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, row| text + &line(row) + "\n")
}

pub fn compress_gzip(content: &[u8]) -> Vec<u8> {
    let mut stream = GzEncoder::new(Vec::new(), Compression::fast());
    stream.write_all(content).unwrap();
    stream.finish().unwrap()
}

/// Builds an xlsx file whose sheets, `S0`, `S1`, …, each hold optional `<cols>`, `<row>` elements
/// and optional `<mergeCells>`. Style 1 is `00000` and style 2 is `[h]:mm`.
pub fn build_workbook(sheets: &[&str]) -> Vec<u8> {
    build_workbook_with_settings(sheets, "")
}

/// Like [`workbook`], with the XML `settings` after the list of sheets.
pub fn build_workbook_with_settings(sheets: &[&str], settings: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add_part = |name: &str, content: String| {
        let options = zip::write::SimpleFileOptions::default();
        archive.start_file(name, options).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    };
    let namespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let format_relationship = |id: &str, part: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{namespace}/{part}" Target="{target}"/>"#)
    };
    let (mut sheet_list, mut relationships) = (String::new(), String::new());
    for (index, rows) in sheets.iter().enumerate() {
        let target = format!("worksheets/{index}.xml");
        let (rows, merged) = rows.split_at(rows.find("<mergeCells>").unwrap_or(rows.len()));
        let (columns, rows) = rows.split_at(rows.find("<row").unwrap_or(0));
        let content =
            format!("<worksheet>{columns}<sheetData>{rows}</sheetData>{merged}</worksheet>");
        add_part(&format!("xl/{target}"), content);
        sheet_list += &format!(r#"<sheet name="S{index}" r:id="r{index}"/>"#);
        relationships += &format_relationship(&format!("r{index}"), "worksheet", &target);
    }
    let styles = r#"<styleSheet><numFmts>
        <numFmt numFmtId="164" formatCode="00000"/><numFmt numFmtId="165" formatCode="[h]:mm"/>
        </numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs>
        </styleSheet>"#;
    add_part("xl/styles.xml", styles.into());
    let root = format_relationship("r", "officeDocument", "xl/workbook.xml");
    for (name, relationships) in [
        ("_rels/.rels", root),
        ("xl/_rels/workbook.xml.rels", relationships),
    ] {
        add_part(
            name,
            format!("<Relationships>{relationships}</Relationships>"),
        );
    }
    let content = format!(
        r#"<workbook xmlns:r="{namespace}"><sheets>{sheet_list}</sheets>{settings}</workbook>"#
    );
    add_part("xl/workbook.xml", content);
    archive.finish().unwrap().into_inner()
}

/// Builds `<row>` elements from lines of `|`-separated cells. A cell that starts with `'` is text.
pub fn build_sheet_rows(lines: &str) -> String {
    let cell = |cell: &str| match cell.strip_prefix('\'') {
        Some(text) => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
        None => format!("<c><v>{cell}</v></c>"),
    };
    let row = |line: &str| {
        format!(
            "<row>{}</row>",
            line.split('|').map(cell).collect::<String>()
        )
    };
    lines.lines().map(row).collect()
}
