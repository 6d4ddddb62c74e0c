//! Reads a column whose cells are vectors of numbers.

use super::source::ColumnContext;
use crate::data::message::{format_excerpt, format_list_option};
use crate::data::parquet::StoredType;
use crate::data::value::number::{parse_quantity, trim_cell};
use crate::data::value::vector::{VectorSyntax, parse_vector};
use crate::data::{DataError, limits};
use crate::text;

/// Accumulates one vector per row, transposed into one column per component.
#[derive(Default)]
pub struct Vectors {
    components: Vec<Vec<f64>>,
    row_count: usize,
    /// The first row whose length differs from the rows above, and that length.
    length_mismatch: Option<(usize, usize)>,
}

impl Vectors {
    /// Appends a row. An empty `vector` is a missing value.
    fn push(&mut self, vector: &[f64], total_row_count: usize) -> Result<(), DataError> {
        if self.components.is_empty() && !vector.is_empty() {
            limits::check_shape(total_row_count, vector.len())?;
            self.components = vec![vec![f64::NAN; self.row_count]; vector.len()];
        }
        if !vector.is_empty() && vector.len() != self.components.len() {
            self.length_mismatch
                .get_or_insert((self.row_count, vector.len()));
        }
        for (index, component) in self.components.iter_mut().enumerate() {
            component.push(vector.get(index).copied().unwrap_or(f64::NAN));
        }
        self.row_count += 1;
        Ok(())
    }

    pub fn is_ragged(&self) -> bool {
        self.length_mismatch.is_some()
    }

    /// Returns one column per component, or an error if the vectors differ in length.
    pub fn into_components(self, context: &ColumnContext) -> Result<Vec<Vec<f64>>, DataError> {
        let Some((row, length)) = self.length_mismatch else {
            return Ok(self.components);
        };
        Err(DataError::new(format!(
            "{}: the vector has {}, but those above have {}; make the lengths equal, or pass {}",
            context.format_position(row),
            text::format_count(length, "element"),
            self.components.len(),
            format_list_option("ignore", context.name)
        )))
    }
}

/// Reads a Parquet list column, or a text column whose cells are vectors. Returns `None` for any
/// other column.
pub fn read_vectors(context: &ColumnContext) -> Result<Option<Vectors>, DataError> {
    let (row_count, mut vectors) = (context.source.row_count(), Vectors::default());
    match context.as_parquet() {
        Some(column) if column.stored_type == StoredType::Vector => {
            column.visit_vectors(|vector| vectors.push(vector, row_count))?;
            return Ok(Some(vectors));
        }
        Some(column) if column.stored_type != StoredType::Text => return Ok(None),
        _ => {}
    }
    let (mut vector, mut has_vector_syntax) = (Vec::new(), context.request.schema.is_some());
    for (row, cell) in context.cells().iter().map(trim_cell).enumerate() {
        vector.clear();
        if !context.is_missing_number(cell) {
            // `(12)` and `1 234.5` are numbers.
            let is_number = parse_quantity(cell, context.decimal()).is_some();
            match parse_vector(cell, &mut vector).filter(|_| !is_number) {
                Some(VectorSyntax::Bracketed) => has_vector_syntax = true,
                Some(VectorSyntax::Bare) => has_vector_syntax |= cell.contains('.'),
                Some(VectorSyntax::Abbreviated) => {
                    return Err(DataError::new(format!(
                        "{}: the vector was saved with `...` in place of some elements; save it in full (NumPy: `tolist()`) or as Parquet, or pass {}",
                        context.format_position(row),
                        format_list_option("ignore", context.name)
                    )));
                }
                None if has_vector_syntax
                    && vectors.components.len() > 1
                    && are_mostly_vectors(context) =>
                {
                    return Err(DataError::new(format!(
                        "{}: `{}` is not a vector of numbers like the others; correct it, or pass the column to `--categorical` or `--ignore`",
                        context.format_position(row),
                        format_excerpt(cell)
                    )));
                }
                None => return Ok(None),
            }
        }
        vectors.push(&vector, row_count)?;
    }
    Ok(has_vector_syntax.then_some(vectors))
}

/// Whether at least 90% of the cells that are present are bracketed vectors.
fn are_mostly_vectors(context: &ColumnContext) -> bool {
    let cells = context.cells().iter().map(trim_cell);
    let present = cells.filter(|cell| !context.is_missing_number(cell));
    let is_vector =
        |cell: &&str| parse_vector(cell, &mut Vec::new()) == Some(VectorSyntax::Bracketed);
    10 * present.clone().filter(is_vector).count() >= 9 * present.count()
}
