//! The rows of `adjustments.csv`, which stores the [`NoiseAdjustment`]s of a result.

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

use super::rows::{Row, deserialize_escaped, serialize_escaped};
use super::{CellId, NoiseAdjustment};

/// One adjusted score. A cell that has noise and no such score has one row without a metric.
#[derive(Serialize, Deserialize)]
pub(super) struct AdjustmentRow {
    #[serde(
        serialize_with = "serialize_escaped",
        deserialize_with = "deserialize_escaped"
    )]
    dataset: ArcStr,
    #[serde(
        serialize_with = "serialize_escaped",
        deserialize_with = "deserialize_escaped"
    )]
    method: ArcStr,
    params: ArcStr,
    seed: u32,
    noise_fraction: f64,
    metric: ArcStr,
    adjusted_value: Option<f64>,
}

impl Row for AdjustmentRow {
    const HEADER: &str = "dataset,method,params,seed,noise_fraction,metric,adjusted_value";

    fn iter_texts_mut(&mut self) -> impl IntoIterator<Item = &mut ArcStr> {
        [
            &mut self.dataset,
            &mut self.method,
            &mut self.params,
            &mut self.metric,
        ]
    }
}

/// Flattens `adjustments` to rows.
pub(super) fn build_rows(adjustments: &[NoiseAdjustment]) -> Vec<AdjustmentRow> {
    let mut rows = Vec::new();
    for NoiseAdjustment {
        cell,
        noise_fraction,
        scores,
    } in adjustments
    {
        let values = scores
            .iter()
            .map(|(metric, value)| (metric.clone(), Some(*value)));
        let values = values.chain(scores.is_empty().then(Default::default));
        rows.extend(values.map(|(metric, adjusted_value)| AdjustmentRow {
            dataset: cell.dataset.clone(),
            method: cell.method.clone(),
            params: cell.params.clone(),
            seed: cell.seed,
            noise_fraction: *noise_fraction,
            metric,
            adjusted_value,
        }));
    }
    rows
}

/// Reverses [`build_rows`].
pub(super) fn group_rows(rows: &[AdjustmentRow]) -> Vec<NoiseAdjustment> {
    let get_cell = |row: &AdjustmentRow| CellId {
        dataset: row.dataset.clone(),
        method: row.method.clone(),
        params: row.params.clone(),
        seed: row.seed,
    };
    let build_adjustment = |rows: &[AdjustmentRow]| NoiseAdjustment {
        cell: get_cell(&rows[0]),
        noise_fraction: rows[0].noise_fraction,
        scores: (rows.iter())
            .filter_map(|row| Some((row.metric.clone(), row.adjusted_value?)))
            .collect(),
    };
    let cells = rows.chunk_by(|a, b| get_cell(a) == get_cell(b));
    cells.map(build_adjustment).collect()
}
