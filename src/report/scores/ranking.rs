//! Methods ranked over data sets.

use std::collections::BTreeMap;

use super::{Query, Selection, Summary, describe_adjustments};
use crate::matrix::Matrix;
use crate::metrics::significance;
use crate::report::formatting;
use crate::spec::views::{Axis, Filter};

/// The methods that have a score on every data set, the best mean rank first.
#[derive(Debug)]
pub struct Ranking<'a> {
    /// The metric by which they are ranked.
    pub metric: String,
    /// Each method's points.
    pub methods: Vec<Selection<'a>>,
    /// Each method's mean rank, 1 being the best.
    pub mean_ranks: Vec<f64>,
    /// A row for each data set and a column for each method, negated if lower is better: the
    /// input of [`significance`]'s tests.
    pub oriented_scores: Matrix,
    /// The points of each method that lacks a score.
    pub excluded_methods: Vec<Selection<'a>>,
    /// Notes on excluded methods, noise adjustments and mixed `label_use`.
    pub notes: Vec<String>,
}

impl<'a> Summary<'a> {
    /// Ranks the methods that match `filter`, by the first of `metrics` or else of the spec's
    /// metrics.
    pub fn rank_methods(&'a self, metrics: &[String], filter: &Filter) -> Ranking<'a> {
        let all = self.select(&Query {
            metrics,
            filter,
            layout_axes: &[],
            mean_over: &[],
        });
        let selection = all.split(&[Axis::Metric]).into_iter().next();
        Ranking::new(&selection.unwrap_or_default())
    }
}

impl<'a> Ranking<'a> {
    /// Ranks the methods of a selection that holds one metric.
    pub fn new(selection: &Selection<'a>) -> Self {
        let metric = selection.label(&[Axis::Metric]);
        let block_axes = [Axis::Dataset, Axis::Group];
        let is_scored = |part: &Selection| part.points().any(|point| point.outcome().is_ok());
        let (blocks, unscored_blocks): (Vec<_>, Vec<_>) = selection
            .split(&block_axes)
            .into_iter()
            .partition(is_scored);
        let keys = blocks.iter().filter_map(|part| part.first());
        let keys: Vec<_> = keys.map(|point| point.key(&block_axes)).collect();

        let (mut ranked, mut left_out) = (Vec::new(), Vec::new());
        for method in selection.split(&[Axis::Method]) {
            let means = method
                .points()
                .map(|p| (p.key(&block_axes), p.adjusted_mean()));
            let means: BTreeMap<_, _> = means.collect();
            let means: Option<Vec<f64>> = keys.iter().map(|key| *means.get(key)?).collect();
            match means.filter(|means| !means.is_empty()) {
                Some(means) => ranked.push((method, means)),
                None => left_out.push(method),
            }
        }
        let sign = selection
            .first()
            .and_then(|point| point.metric.direction.to_sign());
        let sign = sign.unwrap_or(1.0);
        let merits = |order: &[usize]| {
            Matrix::from_fn(keys.len(), order.len(), |row, index| {
                sign * ranked[order[index]].1[row]
            })
        };
        let mut order: Vec<usize> = (0..ranked.len()).collect();
        let ranks = match ranked.is_empty() {
            true => Vec::new(),
            false => significance::mean_ranks(&merits(&order)),
        };
        order.sort_by(|&a, &b| ranks[a].total_cmp(&ranks[b]));
        let mut ranking = Self {
            metric,
            methods: order.iter().map(|&index| ranked[index].0.clone()).collect(),
            mean_ranks: order.iter().map(|&index| ranks[index]).collect(),
            oriented_scores: merits(&order),
            excluded_methods: left_out,
            notes: Vec::new(),
        };
        ranking.notes = ranking.build_notes(&unscored_blocks);
        ranking
    }

    fn build_notes(&self, unscored_blocks: &[Selection<'a>]) -> Vec<String> {
        let names = |parts: &[Selection], axis: Axis| {
            let axes = [axis];
            formatting::format_list(parts.iter().map(|part| part.label(&axes)))
        };
        let mut notes = Vec::new();
        if !unscored_blocks.is_empty() {
            let datasets = names(unscored_blocks, Axis::Dataset);
            notes.push(format!("Left out, as no method has a score: {datasets}."));
        }
        if !self.excluded_methods.is_empty() {
            let methods = names(&self.excluded_methods, Axis::Method);
            notes.push(format!(
                "Left out, for lack of a score on some data set: {methods}."
            ));
        }
        notes.extend(describe_adjustments(
            self.methods.iter().flat_map(Selection::points),
        ));
        let mut uses: Vec<&str> = self
            .methods
            .iter()
            .flat_map(Selection::label_uses)
            .collect();
        uses.sort_by_key(|name| super::query::get_label_use_order(name));
        uses.dedup();
        if uses.len() > 1 {
            notes.push(format!(
                "This ranking mixes kinds of label use ({}), so the methods did not know the same.",
                uses.join(", ")
            ));
        }
        notes
    }
}
