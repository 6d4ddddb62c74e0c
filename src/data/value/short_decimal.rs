//! Parses a number of up to eight bytes as one word, without a branch on its sign or its length.

/// Parses the first `length` bytes of `source`, if they are a number such as `-12.5` with the
/// decimal `separator`, and `source` has at least eight bytes. The digits and the power of ten are
/// exact, so their quotient is correctly rounded.
#[inline]
pub fn parse_word(source: &[u8], length: usize, separator: u8) -> Option<f64> {
    const POWERS_OF_TEN: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
    const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);
    let bytes: &[u8; 8] = source.first_chunk()?;
    if !bytes.get(length.wrapping_sub(1))?.is_ascii_digit() {
        return None;
    }
    let is_negative = bytes[0] == b'-';
    // Each digit becomes its value and the sign becomes 0. The last digit is the highest byte.
    let sign_mask = u64::from(is_negative) * u64::from(b'-' ^ b'0');
    let mut digits = (u64::from_le_bytes(*bytes) ^ (EACH_BYTE * u64::from(b'0')) ^ sign_mask)
        << (64 - 8 * length);
    // The high bit of each byte that exceeds 9. A carry comes only from such a byte.
    let others = (digits.wrapping_add(EACH_BYTE * 0x76) | digits) & (EACH_BYTE * 0x80);
    let mut fraction_length = 0;
    if others != 0 {
        let index = others.trailing_zeros() as usize / 8;
        if others & (others - 1) != 0 || (digits >> (8 * index)) as u8 != separator ^ b'0' {
            return None;
        }
        // The integer part moves up by one byte, over the separator.
        let integer_mask = others ^ (others - 1);
        digits = (digits & !integer_mask) | ((digits << 8) & integer_mask);
        fraction_length = 7 - index;
    }
    let pairs = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quadruples = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    let magnitude = (quadruples.wrapping_mul(1 + (10_000 << 32)) >> 32) as i32;
    let signed = magnitude * (1 - 2 * i32::from(is_negative));
    Some(f64::from(signed) / POWERS_OF_TEN[fraction_length])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(3000))]

        #[test]
        fn parse_word_agrees_with_the_standard_parser(
            cell in "-?[0-9]{0,5}[.]?[0-9./:é -]?[0-9]{0,4}",
            suffix in "[0-9.é-]{8}",
        ) {
            let is_supported = cell.len() <= 8 && cell.ends_with(|it: char| it.is_ascii_digit());
            let expected = cell.parse::<f64>().ok().filter(|_| is_supported);
            for separator in [".", ","] {
                let source = cell.replace('.', separator) + &suffix;
                let value = parse_word(source.as_bytes(), cell.len(), separator.as_bytes()[0]);
                prop_assert_eq!(value, expected);
            }
        }
    }
}
