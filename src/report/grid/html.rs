//! Tables as HTML. The report's style sheet and script depend on the class names.

use std::fmt::Write;

use minijinja::HtmlEscape;

use super::{Cell, Grid, to_single_line};

impl Grid {
    /// Returns the `<table>` element, without caption or notes.
    pub fn to_html(&self) -> String {
        let classes: Vec<&str> = (0..self.header.len())
            .map(|column| self.get_class_attribute(column))
            .collect();
        let mut html = String::from("<table><thead>");
        let header = self.build_header_rows();
        for (level, row) in header.iter().enumerate() {
            html += "<tr>";
            for (column, &(text, span)) in row.iter().enumerate() {
                let text = escape(text);
                html += &if level + 1 == header.len() {
                    let class = classes[column];
                    format!(r#"<th scope="col"{class}><button>{text}</button></th>"#)
                } else if text.is_empty() {
                    format!(r#"<td colspan="{span}"></td>"#)
                } else {
                    format!(r#"<th scope="colgroup" colspan="{span}"><span>{text}</span></th>"#)
                };
            }
            html += "</tr>";
        }
        html += "</thead>";
        let widths = self.measure_deviation_widths();
        for (tag, rows) in [("tbody", &self.rows), ("tfoot", &self.footer)] {
            html += &format!("<{tag}>");
            for (index, row) in rows.iter().enumerate() {
                html += if self.starts_group(rows, index) {
                    "\n<tr class=\"group\">"
                } else {
                    "\n<tr>"
                };
                for ((cell, class), &width) in row.iter().zip(&classes).zip(&widths) {
                    write_cell(&mut html, cell, class, width)
                        .expect("writing to a String cannot fail");
                }
                html += "</tr>";
            }
            html += &format!("</{tag}>");
        }
        html + "</table>"
    }

    fn get_class_attribute(&self, column: usize) -> &'static str {
        match (self.is_numeric(column), self.header[column].last()) {
            (true, Some(heading)) if heading == "Mean" => r#" class="numeric mean""#,
            (true, _) => r#" class="numeric""#,
            (false, _) => "",
        }
    }
}

/// Writes one `<td>`. Every deviation of a column has the same `width`, so that the means align.
fn write_cell(html: &mut String, cell: &Cell, class: &str, width: usize) -> std::fmt::Result {
    write!(html, "<td{class}")?;
    if let Some(value) = cell.value {
        write!(html, r#" data-value="{value}""#)?;
    }
    let text = escape(&cell.text);
    match (cell.bold, cell.is_missing()) {
        (true, _) => write!(html, "><b>{text}</b>")?,
        (_, true) => write!(html, "><i>{text}</i>")?,
        // The style sheet derives a minimum width from `--length`, so short labels do not wrap.
        _ if class.is_empty() => {
            let length = cell.text.chars().count();
            write!(html, r#"><span style="--length:{length}">{text}</span>"#)?;
        }
        _ => write!(html, ">{text}")?,
    }
    if let Some(verdict) = cell.verdict {
        let (name, symbol) = (verdict.name(), verdict.symbol());
        let class = name.replace(' ', "-");
        write!(
            html,
            r#" <abbr class="verdict-mark {class}" title="{name}">{symbol}</abbr>"#
        )?;
    }
    if width > 0 {
        let deviation = cell
            .deviation
            .as_deref()
            .map(|(text, _)| format!(" ± {text}"));
        let (width, deviation) = (width + 2, deviation.unwrap_or_default());
        write!(
            html,
            r#"<small style="width:{width}ch">{deviation}</small>"#
        )?;
    }
    write!(html, "</td>")
}

fn escape(text: &str) -> String {
    HtmlEscape(&to_single_line(text)).to_string()
}
