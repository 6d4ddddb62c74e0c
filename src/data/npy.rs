//! Reads NumPy arrays of features or of classes.

use npyz::half::f16;
use npyz::{DType, NpyFile, Order, TypeChar};

use super::{Classes, DataError, Levels, Table, Values, limits};

/// Whether `content` starts with the magic string of a `.npy` file.
pub fn has_signature(content: &[u8]) -> bool {
    content.starts_with(b"\x93NUMPY")
}

/// Fails if `content` is a zip archive whose first entry is a `.npy` file.
pub fn refuse_npz(content: &[u8]) -> Result<(), DataError> {
    let read_first_entry_name = || {
        let header = content.strip_prefix(b"PK\x03\x04")?;
        let length = u16::from_le_bytes(*header.get(22..)?.first_chunk()?);
        header.get(26..)?.get(..length.into())
    };
    match read_first_entry_name().is_some_and(|name| name.ends_with(b".npy")) {
        true => Err(DataError::new(
            "this is a NumPy .npz archive, which cannot be read; save one of its arrays as .npy, with `numpy.save(\"x.npy\", numpy.load(FILE)[NAME])`",
        )),
        false => Ok(()),
    }
}

fn build_decode_error(cause: impl std::fmt::Display) -> DataError {
    DataError::new(format!(
        "cannot read it as a NumPy array ({cause}); save it again with `numpy.save`"
    ))
}

pub fn build_infinity_error(row: usize, column: usize) -> DataError {
    DataError::new(format!(
        "the value at [{row}, {column}] is infinite; write NaN for a missing value"
    ))
}

/// Parses the header at the start of `content`, which may be a prefix of the file, and checks the
/// limits. Returns the file, its row count and its column count.
pub fn parse_header(content: &[u8]) -> Result<(NpyFile<&[u8]>, usize, usize), DataError> {
    /// NumPy's own limit.
    const MAX_HEADER_LEN: usize = 10_000;
    /// The length of the magic string, the version and the header length.
    const PREAMBLE_LEN: usize = 10;
    /// The product of numbers with this many digits in all fits in 64 bits.
    const MAX_SHAPE_DIGITS: usize = 18;
    let mut bytes = content.iter().skip(PREAMBLE_LEN).take(MAX_HEADER_LEN);
    let header_len = bytes.position(|&byte| byte == b'}');
    let header_len = header_len.ok_or_else(|| build_decode_error("its header does not end"))?;
    let header = &content[PREAMBLE_LEN..][..header_len];
    // Nested brackets would also overflow the stack of the header's recursive parser.
    if header.iter().filter(|byte| b"([{".contains(byte)).count() > 3 {
        return Err(build_decode_error("it holds records, not plain numbers"));
    }
    // The parser multiplies the dimensions without checking for overflow.
    let tokens = header.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    let numbers = tokens.filter(|token| token.first().is_some_and(u8::is_ascii_digit));
    if numbers.map(<[u8]>::len).sum::<usize>() > MAX_SHAPE_DIGITS {
        return Err(build_decode_error("its shape is impossibly large"));
    }
    let file = NpyFile::new(content).map_err(build_decode_error)?;
    let (row_count, column_count) = match *file.shape() {
        [row_count] => (row_count as usize, 1),
        [row_count, column_count] => (row_count as usize, column_count as usize),
        ref shape => {
            let message = format!(
                "the array has {} dimensions; reshape it to rows × features",
                shape.len()
            );
            return Err(DataError::new(message));
        }
    };
    limits::check_shape(row_count, column_count)?;
    Ok((file, row_count, column_count))
}

/// Reads a one- or two-dimensional array as a table of numeric columns.
pub fn read_array(content: &[u8]) -> Result<Table, DataError> {
    let (file, row_count, column_count) = parse_header(content)?;
    if row_count * column_count == 0 {
        return Err(DataError::new("the array is empty"));
    }
    let DType::Plain(element_type) = file.dtype() else {
        return Err(build_decode_error("it holds records, not plain numbers"));
    };
    if element_type
        .num_bytes()
        .is_some_and(|size| size.saturating_mul(row_count * column_count) > content.len())
    {
        return Err(build_decode_error("it is cut short"));
    }
    let columns = match (element_type.type_char(), element_type.size_field()) {
        (TypeChar::Float, 8) => read_columns::<f64>(file, row_count, column_count, |value| value),
        (TypeChar::Float, 4) => read_columns::<f32>(file, row_count, column_count, f64::from),
        (TypeChar::Float, 2) => read_columns::<f16>(file, row_count, column_count, f64::from),
        (TypeChar::Int, 8) => {
            read_columns::<i64>(file, row_count, column_count, |value| value as f64)
        }
        (TypeChar::Int, 4) => read_columns::<i32>(file, row_count, column_count, f64::from),
        (TypeChar::Int, 2) => read_columns::<i16>(file, row_count, column_count, f64::from),
        (TypeChar::Int, 1) => read_columns::<i8>(file, row_count, column_count, f64::from),
        (TypeChar::Uint, 8) => {
            read_columns::<u64>(file, row_count, column_count, |value| value as f64)
        }
        (TypeChar::Uint, 4) => read_columns::<u32>(file, row_count, column_count, f64::from),
        (TypeChar::Uint, 2) => read_columns::<u16>(file, row_count, column_count, f64::from),
        (TypeChar::Uint, 1) => read_columns::<u8>(file, row_count, column_count, f64::from),
        (TypeChar::Bool, 1) => read_columns::<bool>(file, row_count, column_count, f64::from),
        _ => Err(DataError::new(format!(
            "arrays of type `{element_type}` cannot be read; convert numbers with `astype(\"float32\")`, and save names as lines of text"
        ))),
    }?;
    Ok(Table::from_unnamed_columns(
        columns.into_iter().map(Values::Numeric),
    ))
}

fn read_columns<T: npyz::Deserialize>(
    file: NpyFile<&[u8]>,
    row_count: usize,
    column_count: usize,
    convert: fn(T) -> f64,
) -> Result<Vec<Vec<f64>>, DataError> {
    let is_row_major = file.order() == Order::C;
    let mut columns: Vec<Vec<f64>> = (0..column_count)
        .map(|_| Vec::with_capacity(row_count))
        .collect();
    for (index, value) in file.data::<T>().map_err(build_decode_error)?.enumerate() {
        let column = if is_row_major {
            index % column_count
        } else {
            index / row_count
        };
        let value = convert(value.map_err(build_decode_error)?);
        if value.is_infinite() {
            return Err(build_infinity_error(columns[column].len(), column));
        }
        columns[column].push(if value.is_nan() { f64::NAN } else { value });
    }
    Ok(columns)
}

/// Reads classes from an array with one number per row.
pub fn read_classes(content: &[u8]) -> Result<Classes, DataError> {
    let table = read_array(content)?;
    let [
        super::Column {
            values: Values::Numeric(numbers),
            ..
        },
    ] = table.columns()
    else {
        return Err(DataError::new(
            "the array of classes must have one number for each row",
        ));
    };
    let mut classes: Vec<f64> = numbers
        .iter()
        .copied()
        .filter(|number| !number.is_nan())
        .collect();
    classes.sort_unstable_by(f64::total_cmp);
    classes.dedup();
    let encode = |number: &f64| match number.is_nan() {
        true => Levels::MISSING,
        false => classes.partition_point(|class| class < number) as u32,
    };
    Ok(Levels {
        codes: numbers.iter().map(encode).collect(),
        names: classes.iter().map(f64::to_string).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_precision_is_read() {
        let header = b"{'descr': '<f2', 'fortran_order': False, 'shape': (2,), }\n";
        let start = [b"\x93NUMPY\x01\0".as_slice(), &[header.len() as u8, 0]].concat();
        let table = read_array(&[&start, &header[..], &[0x00, 0x3e, 0x00, 0xc0]].concat()).unwrap();
        assert_eq!(table.columns()[0].values, Values::Numeric(vec![1.5, -2.0]));
    }
}
