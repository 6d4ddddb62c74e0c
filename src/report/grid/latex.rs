//! Tables as LaTeX that needs only `booktabs`, and compiles with pdfLaTeX.

use super::{Cell, Grid, needs_no_escaping, to_single_line};
use crate::report::formatting::terminate_sentence;

/// The letters from α to ω. Omicron has no command, being an o.
const GREEK: [&str; 25] = [
    "alpha",
    "beta",
    "gamma",
    "delta",
    "epsilon",
    "zeta",
    "eta",
    "theta",
    "iota",
    "kappa",
    "lambda",
    "mu",
    "nu",
    "xi",
    "mathit{o}",
    "pi",
    "rho",
    "varsigma",
    "sigma",
    "tau",
    "upsilon",
    "phi",
    "chi",
    "psi",
    "omega",
];

/// Letters of Latin-1 and Latin Extended-A that LaTeX's default font encoding lacks.
const NOT_IN_DEFAULT_FONT: &str = "ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ";

/// The approximate capacity of a page, in characters per line and in lines.
const PAGE_COLUMNS: usize = 96;
const PAGE_LINES: usize = 44;
/// The approximate width of a table's character, in millimetres.
const CHARACTER_WIDTH: f64 = 1.6;
/// A table that is wider than this many millimetres spans both columns of a two-column page.
const MAX_COLUMN_WIDTH: f64 = 100.0;

/// Formats the `\caption` and the `\label` of the figure `fig:LABEL`.
pub fn format_figure_caption(title: &str, notes: &[String], label: &str) -> String {
    let title = (!title.trim().is_empty()).then(|| terminate_sentence(&strip_number(title)));
    let notes = notes.iter().filter(|note| !note.is_empty()).cloned();
    let caption = escape(&Vec::from_iter(title.into_iter().chain(notes)).join(" "));
    format!("\\caption{{{caption}}}\\label{{fig:{label}}}\n")
}

/// Removes a leading "Table 6: " or "Fig. 6: " from `title`, since LaTeX numbers its floats.
fn strip_number(title: &str) -> String {
    let mut prefixes = ["Table ", "Fig. ", "Figure "].into_iter();
    let numbered = prefixes.find_map(|prefix| title.strip_prefix(prefix)?.split_once(": "));
    let Some((_, title)) = numbered.filter(|(number, _)| number.parse::<u32>().is_ok()) else {
        return title.into();
    };
    let (first, rest) = title.split_at(title.ceil_char_boundary(1));
    first.to_uppercase() + rest
}

impl Grid {
    /// Formats the table as a float labelled `tab:LABEL`. A wide table is split into blocks of
    /// columns, and a long one continues in further floats.
    pub fn to_latex(&self, label: &str) -> String {
        let width = self.print_width;
        let character_count =
            width.map_or(PAGE_COLUMNS, |width| (width / CHARACTER_WIDTH) as usize);
        let environment = if width > Some(MAX_COLUMN_WIDTH) {
            "table*"
        } else {
            "table"
        };
        let blocks = self.split_columns(character_count, 0.7);
        let mut floats: Vec<Vec<String>> = Vec::new();
        let mut free_lines = 0;
        for part in blocks.iter().flat_map(|block| block.split_rows()) {
            let height = part.iter_all_rows().count() + 3;
            if height > free_lines {
                floats.push(Vec::new());
                free_lines = PAGE_LINES + 3;
            }
            free_lines -= height;
            let float = floats.len() - 1;
            floats[float].extend(part.format_tabular());
        }
        let mut lines = Vec::new();
        let float_count = floats.len();
        for (index, float) in floats.into_iter().enumerate() {
            // LaTeX can defer only a few dozen floats.
            lines.extend((index > 0 && index % 8 == 0).then(|| r"\clearpage".to_owned()));
            lines.push(format!(r"\begin{{{environment}}}"));
            lines.push(r"\centering\footnotesize\setlength{\tabcolsep}{4pt}".into());
            lines.push(match index {
                0 => format!(
                    r"\caption{{{}}}\label{{tab:{label}}}",
                    escape(&strip_number(&self.title))
                ),
                _ => r"{\normalsize\tablename~\thetable, continued\par}".into(),
            });
            lines.extend(float);
            if index + 1 == float_count && !self.notes.is_empty() {
                let notes = escape(&self.notes.join(" "));
                lines.push(format!(
                    r"\smallskip\parbox{{\linewidth}}{{\scriptsize {notes}}}"
                ));
            }
            lines.push(format!(r"\end{{{environment}}}"));
        }
        lines.join("\n") + "\n"
    }

    /// Splits the rows into parts that each fit on a page.
    fn split_rows(&self) -> impl Iterator<Item = Self> {
        let rows: Vec<&Vec<Cell>> = self.iter_all_rows().collect();
        let height = rows
            .len()
            .div_ceil(rows.len().div_ceil(PAGE_LINES).max(1))
            .max(1);
        let part_count = rows.len().div_ceil(height);
        let build_part = move |index: usize| {
            let rows = rows[index * height..].iter().take(height);
            let mut rows: Vec<Vec<Cell>> = rows.map(|&row| row.clone()).collect();
            let body = self
                .rows
                .len()
                .saturating_sub(index * height)
                .min(rows.len());
            Self {
                header: self.header.clone(),
                label_column_count: self.label_column_count,
                footer: rows.split_off(body),
                rows,
                ..Self::default()
            }
        };
        (0..part_count).map(build_part)
    }

    fn format_tabular(&self) -> Vec<String> {
        let get_alignment = |index| if self.is_numeric(index) { 'r' } else { 'l' };
        let columns: String = (0..self.header.len()).map(get_alignment).collect();
        let join_cells = |cells: Vec<String>| cells.join(" & ") + r" \\";
        let mut lines = vec![
            format!(r"\smallskip\makebox[\linewidth]{{\begin{{tabular}}{{{columns}}}"),
            r"\toprule".into(),
        ];
        for row in self.build_header_rows() {
            let (mut cells, mut rules, mut first) = (Vec::new(), String::new(), 1);
            for (text, span) in row {
                if span > 1 && !text.is_empty() {
                    rules += &format!(r"\cmidrule(lr){{{first}-{}}}", first + span - 1);
                }
                cells.push(match span {
                    1 => escape(text),
                    _ => format!(r"\multicolumn{{{span}}}{{c}}{{{}}}", escape(text)),
                });
                first += span;
            }
            lines.push(join_cells(cells) + &rules);
        }
        let widths = self.measure_deviation_widths();
        for rows in [&self.rows, &self.footer] {
            lines.extend(rows.first().map(|_| r"\midrule".to_owned()));
            for (index, row) in rows.iter().enumerate() {
                lines.extend(
                    self.starts_group(rows, index)
                        .then(|| r"\addlinespace".to_owned()),
                );
                let mut cells: Vec<String> = row.iter().zip(&widths).map(format_cell).collect();
                cells[..self.count_repeated_cells(rows, index)].fill(String::new());
                lines.push(join_cells(cells));
            }
        }
        lines.extend([r"\bottomrule".into(), r"\end{tabular}}\par".into()]);
        lines
    }
}

/// A cell without a deviation is padded to its column's deviation `width`, so the means align.
fn format_cell((cell, &width): (&Cell, &usize)) -> String {
    let mut text = escape(&cell.text);
    if let Some(magnitude) = text.strip_prefix('-').filter(|_| cell.value.is_some()) {
        text = format!("$-${magnitude}");
    }
    if cell.bold {
        text = format!(r"\textbf{{{text}}}");
    }
    if let Some(verdict) = cell.verdict {
        let mark = escape(&verdict.symbol().to_string());
        text += &format!(r"\,\makebox[0.9em]{{{mark}}}");
    }
    match cell.deviation.as_deref() {
        Some((deviation, _)) => format!(r"{text}\,{{\tiny$\pm${deviation}}}"),
        None if width > 1 && cell.value.is_some() => {
            format!(r"{text}\,\phantom{{\tiny$\pm$.{}}}", "0".repeat(width - 1))
        }
        None => text,
    }
}

fn escape(text: &str) -> String {
    if needs_no_escaping(text) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in to_single_line(text).chars() {
        escaped += &match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!(r"\{character}"),
            // Without braces, these would be parsed as an argument of the preceding `\\`.
            '[' | ']' | '*' | '(' if escaped.is_empty() => format!("{{{character}}}"),
            '-' if escaped.ends_with('-') => "{}-".into(),
            '\\' => r"\textbackslash{}".into(),
            '~' => r"\textasciitilde{}".into(),
            '^' => r"\textasciicircum{}".into(),
            '`' => r"\textasciigrave{}".into(),
            '"' => r#"\texttt{\char34}"#.into(),
            '<' | '>' | '|' => format!("${character}$"),
            '±' => r"$\pm$".into(),
            '×' | '✗' => r"$\times$".into(),
            '✓' => r"$\surd$".into(),
            '·' => r"$\cdot$".into(),
            '−' => "$-$".into(),
            '≥' => r"$\geq$".into(),
            '≤' => r"$\leq$".into(),
            '→' => r"$\rightarrow$".into(),
            '†' => r"$^\dagger$".into(),
            '²' => "$^2$".into(),
            '–' => "--".into(),
            'α'..='ω' => format!(r"$\{}$", GREEK[character as usize - 'α' as usize]),
            ' '..='~' | '§' | '°' | 'µ' | '—' | '…' | '‘' | '’' | '“' | '”' => {
                character.into()
            }
            'À'..='ſ' if !NOT_IN_DEFAULT_FONT.contains(character) => character.into(),
            // pdfLaTeX fails on a character without a glyph; XeLaTeX and LuaLaTeX accept any.
            _ => format!(
                r"\ifx\Umathchar\undefined{{[U+{:04X}]}}\else{{{character}}}\fi{{}}",
                u32::from(character)
            ),
        };
    }
    escaped
}
