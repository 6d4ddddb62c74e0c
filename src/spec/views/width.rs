//! The printed width of a table or a figure.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Scalar;

/// The widths of one and of two columns of a two-column page, in millimetres.
const COLUMN_WIDTHS: [f64; 2] = [85.0, 175.0];
const MIN_MILLIMETRES: f64 = 20.0;
const MAX_MILLIMETRES: f64 = 1000.0;

/// A width, written as `"1 column"`, `"2 columns"`, `"120 mm"` or a number of millimetres.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
#[schemars(with = "Scalar")]
pub struct Width {
    /// The width in millimetres.
    pub millimetres: f64,
}

impl TryFrom<Scalar> for Width {
    type Error = String;

    fn try_from(value: Scalar) -> Result<Self, String> {
        let millimetres = match value.to_string().replace(' ', "").as_str() {
            "1column" => Some(COLUMN_WIDTHS[0]),
            "2columns" => Some(COLUMN_WIDTHS[1]),
            text => text.strip_suffix("mm").unwrap_or(text).parse().ok(),
        };
        millimetres
            .filter(|length| (MIN_MILLIMETRES..=MAX_MILLIMETRES).contains(length))
            .map(|millimetres| Self { millimetres })
            .ok_or_else(|| {
                format!(
                    "`width` must be \"1 column\", \"2 columns\", or from \"{MIN_MILLIMETRES} mm\" \
                     to \"{MAX_MILLIMETRES} mm\", not `{value}`"
                )
            })
    }
}
