//! Checks the counts in a Parquet file's footer and page headers before polars reads them. polars
//! allocates by these counts, and a failed allocation aborts the process.

use std::collections::BTreeMap;

use polars::prelude::FileMetadata;

/// The integer fields of a Thrift struct, keyed by the path of field ids that leads to each.
type IntegerFields = BTreeMap<Vec<i64>, i64>;

/// A reader of Thrift's compact protocol. Every method returns `None` for malformed input.
struct ThriftReader<'a> {
    input: &'a [u8],
    path: Vec<i64>,
    fields: IntegerFields,
}

impl<'a> ThriftReader<'a> {
    /// Reads the struct at the start of `input`. Returns its integer fields and the remaining input.
    fn read_root(input: &'a [u8]) -> Option<(IntegerFields, &'a [u8])> {
        let mut reader = Self {
            input,
            path: Vec::new(),
            fields: IntegerFields::new(),
        };
        reader.read_struct()?;
        Some((reader.fields, reader.input))
    }

    fn read_varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.input.split_off_first()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Some(value);
            }
        }
        None
    }

    fn read_zigzag(&mut self) -> Option<i64> {
        let value = self.read_varint()?;
        Some((value >> 1) as i64 ^ -((value & 1) as i64))
    }

    fn read_struct(&mut self) -> Option<()> {
        let mut field_id = 0_i64;
        loop {
            let header = *self.input.split_off_first()?;
            field_id = match header >> 4 {
                _ if header == 0 => return Some(()),
                0 => self.read_zigzag()?,
                delta => field_id.checked_add(delta.into())?,
            };
            // A boolean field has its value in the type code.
            if !matches!(header & 0xf, 1 | 2) {
                self.read_value(field_id, header & 0xf)?;
            }
        }
    }

    fn read_value(&mut self, field_id: i64, type_code: u8) -> Option<()> {
        const MAX_DEPTH: usize = 32;
        const MAX_RECORDED_DEPTH: usize = 2;
        self.path.push(field_id);
        match type_code {
            _ if self.path.len() > MAX_DEPTH => return None,
            // bool, i8
            1..=3 => _ = self.input.split_off_first()?,
            // i16, i32, i64
            4..=6 => {
                let value = self.read_zigzag()?;
                if self.path.len() <= MAX_RECORDED_DEPTH {
                    self.fields.insert(self.path.clone(), value);
                }
            }
            // double
            7 => _ = self.input.split_off(..8)?,
            // binary
            8 => {
                let length: usize = self.read_varint()?.try_into().ok()?;
                self.input.split_off(..length)?;
            }
            // list, set
            9 | 10 => {
                let header = *self.input.split_off_first()?;
                let length = match header >> 4 {
                    15 => self.read_varint()?,
                    length => length.into(),
                };
                (0..length).try_for_each(|_| self.read_value(0, header & 0xf))?;
            }
            12 => self.read_struct()?,
            _ => return None,
        }
        self.path.pop().map(drop)
    }
}

/// Returns `None` unless every list in the footer of `content` has the length that it declares.
pub fn validate_footer(content: &[u8]) -> Option<()> {
    let (rest, length) = content.strip_suffix(b"PAR1")?.split_last_chunk()?;
    let start = rest
        .len()
        .checked_sub(u32::from_le_bytes(*length) as usize)?;
    ThriftReader::read_root(&rest[start..]).map(drop)
}

/// Returns `None` unless the sizes and value counts of all pages fit those of their column chunk.
pub fn validate_pages(content: &[u8], metadata: &FileMetadata) -> Option<()> {
    // Field paths in `PageHeader`.
    const UNCOMPRESSED_SIZE: &[i64] = &[2];
    const COMPRESSED_SIZE: &[i64] = &[3];
    const DICTIONARY_VALUE_COUNT: &[i64] = &[7, 1];
    const DATA_VALUE_COUNTS: [&[i64]; 2] = [&[5, 1], &[8, 1]];
    let groups = metadata.row_groups.iter();
    for chunk in groups.flat_map(|group| group.parquet_columns()) {
        let range = chunk.byte_range();
        let mut pages = content.get(range.start as usize..range.end as usize)?;
        let mut remaining_value_count = chunk.num_values();
        while remaining_value_count > 0 {
            let (fields, rest) = ThriftReader::read_root(pages)?;
            let get_bounded = |path: &[i64], max: i64| {
                let value = *fields.get(path)?;
                (0..=max).contains(&value).then_some(value)
            };
            let size = get_bounded(UNCOMPRESSED_SIZE, chunk.uncompressed_size())?;
            if fields.contains_key(DICTIONARY_VALUE_COUNT) {
                get_bounded(DICTIONARY_VALUE_COUNT, 8 * size)?;
            } else {
                let mut paths = DATA_VALUE_COUNTS.into_iter();
                let path = paths.find(|path| fields.contains_key(*path))?;
                remaining_value_count -= get_bounded(path, remaining_value_count)?;
            }
            pages = rest.get(get_bounded(COMPRESSED_SIZE, i64::MAX)? as usize..)?;
        }
    }
    Some(())
}
