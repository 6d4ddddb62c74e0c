//! Tables as GitHub's Markdown.

use super::{Cell, Grid, needs_no_escaping, to_single_line};

impl Grid {
    /// Formats the caption, the table and the notes as Markdown.
    pub fn to_markdown(&self) -> String {
        let join_cells = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut blocks = Vec::new();
        if !self.title.is_empty() {
            blocks.push(format!("**{}**\n", escape(self.title.trim())));
        }
        if !self.header.is_empty() {
            let get_alignment =
                |index| if self.is_numeric(index) { "--:" } else { ":--" }.to_owned();
            let mut table = join_cells(self.iter_headings().map(|name| escape(&name)).collect());
            table += &join_cells((0..self.header.len()).map(get_alignment).collect());
            table.extend(
                self.iter_all_rows()
                    .map(|row| join_cells(row.iter().map(format_cell).collect())),
            );
            blocks.push(table);
        }
        blocks.extend(self.notes.iter().map(|note| format_paragraph(note)));
        blocks.join("\n")
    }
}

fn format_cell(cell: &Cell) -> String {
    let text = escape(&cell.format_with_deviation());
    if cell.bold {
        format!("**{text}**")
    } else {
        text
    }
}

fn format_paragraph(text: &str) -> String {
    let text = escape(text.trim());
    let starts_list = text.starts_with(['-', '+', '=']);
    format!("{}{text}\n", if starts_list { "\\" } else { "" })
}

/// Puts `text` on one line and escapes Markdown syntax.
pub fn escape(text: &str) -> String {
    if needs_no_escaping(text) {
        return text.into();
    }
    let characters: Vec<char> = to_single_line(text).chars().collect();
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let is_word = |index: usize| characters.get(index).is_some_and(|c| c.is_alphanumeric());
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // Within a word an underscore is plain text.
            '_' if is_word(index.wrapping_sub(1)) && is_word(index + 1) => escaped.push(character),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '$' | '~' => {
                escaped.extend(['\\', character]);
            }
            _ => escaped.push(character),
        }
    }
    escaped
}
