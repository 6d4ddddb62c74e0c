//! Validates the views before any cell runs.

use std::collections::HashSet;

use super::{
    Axis, Claim, ClaimKind, Figure, FigureKind, Filter, Gate, Match, SECONDS, Scalar, Table,
    TableKind, Views,
};
use crate::metrics::Task;
use crate::results::MAX_STORED_RANKS;
use crate::spec::Literal;
use crate::text;

/// The maximum number of rows in `pick`.
const MAX_PICKED_ROWS: usize = 100;

/// The names that a spec defines, for its views to refer to.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// The kind of experiment.
    pub task: Task,
    /// The data sets' titles.
    pub datasets: Vec<String>,
    /// The methods' titles.
    pub methods: Vec<String>,
    /// The metrics' names.
    pub metrics: Vec<String>,
    /// Every key that occurs in some cell's `params`.
    pub parameters: Vec<String>,
}

/// An invalid view, with the location of the error.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ViewError {
    /// `table`, `figure`, `claim` or `gate`.
    pub section: &'static str,
    /// The index of the entry in its section.
    pub index: usize,
    /// The invalid or missing key.
    pub key: &'static str,
    /// The cause and its remedy.
    pub message: String,
}

/// The error holds a key and a message.
type CheckResult = Result<(), (&'static str, String)>;

fn require(condition: bool, key: &'static str, message: &str) -> CheckResult {
    condition
        .then_some(())
        .ok_or_else(|| (key, message.to_owned()))
}

impl Views {
    /// Rejects views that use an undefined name or cannot be rendered.
    pub fn check(&self, outline: &Outline) -> Result<(), ViewError> {
        let locate_error = |section, index, result: CheckResult| {
            result.map_err(|(key, message)| ViewError {
                section,
                index,
                key,
                message,
            })
        };
        let mut names = HashSet::new();
        for (index, table) in self.table.iter().enumerate() {
            locate_error("table", index, check_unique_name(&mut names, &table.name))?;
            locate_error("table", index, outline.check_table(table))?;
        }
        names.clear();
        for (index, figure) in self.figure.iter().enumerate() {
            locate_error("figure", index, check_unique_name(&mut names, &figure.name))?;
            locate_error("figure", index, outline.check_figure(figure))?;
        }
        for (index, claim) in self.claim.iter().enumerate() {
            locate_error("claim", index, outline.check_claim(claim))?;
        }
        locate_error("gate", 0, outline.check_gate(&self.gate))
    }
}

fn check_unique_name<'a>(names: &mut HashSet<&'a str>, name: &'a str) -> CheckResult {
    require(!name.is_empty(), "name", "`name` must not be empty")?;
    let message = format!("the name `{name}` is used twice; each names its own files");
    require(names.insert(name), "name", &message)
}

fn check_alpha(alpha: Option<f64>) -> CheckResult {
    let is_valid = alpha.is_none_or(|alpha| alpha > 0.0 && alpha < 1.0);
    require(is_valid, "alpha", "`alpha` must lie between 0 and 1")
}

fn check_sweep(is_set: bool, axes: &[Axis]) -> CheckResult {
    let has_parameter = axes.iter().any(|axis| matches!(axis, Axis::Parameter(_)));
    let message =
        "`sweep` has no effect unless a parameter is an axis, as in `x`, `columns` or `along`";
    require(has_parameter || !is_set, "sweep", message)
}

fn check_pick(rows: &[usize]) -> CheckResult {
    let is_valid = (1..=MAX_PICKED_ROWS).contains(&rows.len()) && !rows.contains(&0);
    let message = format!("`pick` must list 1 to {MAX_PICKED_ROWS} rows, counted from 1");
    require(is_valid, "pick", &message)
}

fn check_finite(key: &'static str, value: Option<f64>) -> CheckResult {
    let message = format!("`{key}` must be a finite number");
    require(value.is_none_or(f64::is_finite), key, &message)
}

fn get_value(literal: &Literal) -> f64 {
    literal.value
}

fn check_non_negative(key: &'static str, value: f64) -> CheckResult {
    let message = format!("`{key}` must be a finite number, 0 or more");
    require(value.is_finite() && value >= 0.0, key, &message)
}

/// Rejects the first key that is set in `keys` and is not among `accepted_keys`.
fn reject_unused_keys(
    kind: &str,
    accepted_keys: &[&str],
    keys: &[(&'static str, bool)],
) -> CheckResult {
    let unused_key = keys
        .iter()
        .find(|(key, keys)| *keys && !accepted_keys.contains(key));
    unused_key.map_or(Ok(()), |(key, _)| {
        let message = format!("`{key}` has no effect on this kind of {kind}; check `kind`");
        Err((*key, message))
    })
}

impl Outline {
    fn check_table(&self, table: &Table) -> CheckResult {
        let accepted_keys: &[&str] = match table.kind {
            TableKind::Scores => &[
                "metric",
                "rows",
                "columns",
                "mean_over",
                "mean",
                "published",
                "tolerance",
                "chosen",
                "sweep",
            ],
            TableKind::Datasets => &[],
            TableKind::Rows | TableKind::Distances => &["pick"],
            TableKind::Ranks | TableKind::Pairs => &["metric", "alpha"],
        };
        let keys = [
            ("metric", !table.metric.is_empty()),
            ("rows", !table.rows.is_empty()),
            ("columns", !table.columns.is_empty()),
            ("mean_over", !table.mean_over.is_empty()),
            ("mean", table.mean),
            ("published", !table.published.is_empty()),
            ("tolerance", table.tolerance.is_some()),
            ("chosen", !table.chosen.is_empty()),
            ("sweep", table.sweep),
            ("pick", !table.pick.is_empty()),
            ("alpha", table.alpha.is_some()),
        ];
        reject_unused_keys("table", accepted_keys, &keys)?;
        self.check_selection(&table.metric, &table.filter)?;
        self.check_axes(&[
            ("rows", &table.rows),
            ("columns", &table.columns),
            ("mean_over", &table.mean_over),
        ])?;
        check_non_negative("tolerance", table.tolerance.unwrap_or(0.0))?;
        check_sweep(table.sweep, &table.list_sweep_axes())?;
        for key in table.chosen.iter() {
            let message = text::format_unknown_name("parameter", key, &self.parameters);
            require(self.parameters.contains(key), "chosen", &message)?;
        }
        let digits = table.digits.unwrap_or(0);
        require(digits <= 12, "digits", "`digits` must be 12 or fewer")?;
        for published in &table.published {
            check_finite("published", published.value.as_ref().map(get_value))?;
            for (axis, value) in &published.at {
                self.check_axis("published", axis)?;
                self.check_value("published", axis, value)?;
            }
        }
        match table.kind {
            TableKind::Rows | TableKind::Distances => {
                check_pick(&table.pick).and(self.check_single_dataset(&table.filter))
            }
            TableKind::Ranks | TableKind::Pairs => self.check_ranking(&table.metric, table.alpha),
            TableKind::Scores | TableKind::Datasets => Ok(()),
        }
    }

    fn check_figure(&self, figure: &Figure) -> CheckResult {
        use FigureKind::*;
        let accepted_keys: &[&str] = match figure.kind {
            Curve | Bars => &["metric", "x", "series", "panels", "mean_over", "published"],
            Versus => &[
                "x",
                "y",
                "along",
                "series",
                "panels",
                "mean_over",
                "published",
            ],
            Heatmap => &["metric", "x", "y", "panels", "mean_over"],
            Ranks => &["metric", "alpha"],
            Detail => &["curve", "published"],
            DecisionGraph => &[],
            Map => &["reduce"],
            Pages => &["queries", "images"],
            Sheet => &["images"],
        };
        let keys = [
            ("metric", !figure.metric.is_empty()),
            ("x", figure.x.is_some()),
            ("y", figure.y.is_some()),
            ("along", figure.along.is_some()),
            ("series", !figure.series.is_empty()),
            ("panels", !figure.panels.is_empty()),
            ("mean_over", !figure.mean_over.is_empty()),
            ("published", figure.published.is_some()),
            ("curve", figure.curve.is_some()),
            ("reduce", figure.reduce.is_some()),
            ("queries", !figure.queries.is_empty()),
            ("images", figure.images.is_some()),
            ("alpha", figure.alpha.is_some()),
        ];
        reject_unused_keys("figure", accepted_keys, &keys)?;
        self.check_selection(&figure.metric, &figure.filter)?;
        let axis = |name: &Option<String>| {
            let name = name.clone().filter(|_| figure.kind != Versus);
            name.map(Axis::from)
        };
        self.check_axes(&[
            ("x", axis(&figure.x).as_slice()),
            ("y", axis(&figure.y).as_slice()),
            ("along", figure.along.as_slice()),
            ("series", &figure.series),
            ("panels", &figure.panels),
            ("mean_over", &figure.mean_over),
        ])?;
        check_finite("published", figure.published)?;
        check_sweep(figure.sweep == Some(true), &figure.list_sweep_axes())?;
        let is_legible = figure
            .font_size
            .is_none_or(|size| (4.0..=72.0).contains(&size));
        require(
            is_legible,
            "font_size",
            "`font_size` must be from 4 to 72 points",
        )?;
        let across = (1..=12).contains(&figure.across.unwrap_or(1));
        require(across, "across", "`across` must be from 1 to 12")?;
        let images = (1..=MAX_STORED_RANKS).contains(&figure.images.unwrap_or(1));
        let message = format!("`images` must be from 1 to {MAX_STORED_RANKS}");
        require(images, "images", &message)?;
        let [low, high] = figure.y_range.unwrap_or([1.0, 2.0]);
        let is_valid_range = low < high && (high - low).is_finite() && (low > 0.0 || !figure.log_y);
        let message = "`y_range` must be [low, high], both above 0 on a log scale";
        require(is_valid_range, "y_range", message)?;
        let require_key = |key, keys: &Option<String>, expected: &str| {
            let message = format!("this kind of figure needs `{key}`: {expected}");
            require(keys.is_some(), key, &message)
        };
        match figure.kind {
            Curve => require_key("x", &figure.x, "a parameter, or \"depth\""),
            Versus => {
                for (key, metric) in [("x", &figure.x), ("y", &figure.y)] {
                    require_key(key, metric, "a metric")?;
                    self.check_metric(key, metric.as_deref().unwrap_or_default())?;
                }
                Ok(())
            }
            Heatmap => {
                require_key("x", &figure.x, "an axis").and(require_key("y", &figure.y, "an axis"))
            }
            Ranks => self.check_ranking(&figure.metric, figure.alpha),
            Detail => require_key("curve", &figure.curve, "a name such as \"silhouette\""),
            DecisionGraph | Map => {
                let message = "this kind of figure needs task = \"clustering\"";
                require(self.task == Task::Clustering, "kind", message)
            }
            Pages => {
                let message = "this kind of figure needs task = \"retrieval\"";
                require(self.task == Task::Retrieval, "kind", message)
            }
            Bars | Sheet => Ok(()),
        }
    }

    fn check_claim(&self, claim: &Claim) -> CheckResult {
        use ClaimKind::*;
        let accepted_keys: &[&str] = match claim.kind {
            Value => &["metric", "fact", "published", "target", "tolerance"],
            AtLeast | AtMost => &[
                "metric",
                "fact",
                "published",
                "target",
                "tolerance",
                "adjust_for_noise",
            ],
            Higher | Lower => &["metric", "than", "margin", "tolerance", "adjust_for_noise"],
            RanksFirst => &["metric", "than"],
            Constant | Rises | Falls => &["metric", "along", "tolerance"],
            Closest | SameClass => &["pick", "pair"],
        };
        let keys = [
            ("metric", !claim.metric.is_empty()),
            ("fact", claim.fact.is_some()),
            ("than", !claim.than.0.is_empty()),
            ("along", claim.along.is_some()),
            ("published", claim.published.is_some()),
            ("target", claim.target.is_some()),
            ("tolerance", claim.tolerance.unwrap_or(0.0) != 0.0),
            ("margin", claim.margin != 0.0),
            ("adjust_for_noise", claim.adjust_for_noise.is_some()),
            ("pick", !claim.pick.is_empty()),
            ("pair", claim.pair.is_some()),
        ];
        reject_unused_keys("claim", accepted_keys, &keys)?;
        self.check_selection(&claim.metric, &claim.filter)?;
        self.check_filter("than", &claim.than)?;
        self.check_axes(&[
            ("along", claim.along.as_slice()),
            ("mean_over", &claim.mean_over),
            ("readings", &claim.readings),
        ])?;
        check_sweep(claim.sweep, &claim.list_sweep_axes())?;
        let is_about_data = claim.fact.is_some() || matches!(claim.kind, Closest | SameClass);
        let has_method_axis = claim.readings.iter().any(|axis| *axis != Axis::Dataset);
        let message = "a claim about the data can only have `readings = \"dataset\"`";
        require(!(is_about_data && has_method_axis), "readings", message)?;
        check_finite("published", claim.published.as_ref().map(get_value))?;
        check_finite("target", claim.target.as_ref().map(get_value))?;
        check_non_negative("tolerance", claim.resolve_tolerance())?;
        check_non_negative("margin", claim.margin)?;
        let has_both = claim.published.is_some() && claim.target.is_some();
        require(
            !has_both,
            "target",
            "give `published` or `target`, not both",
        )?;
        let has_metric = !claim.metric.is_empty() || claim.filter.names(&Axis::Metric);
        let has_both = has_metric && claim.fact.is_some();
        require(!has_both, "fact", "give `metric` or `fact`, not both")?;
        if matches!(claim.kind, Closest | SameClass) {
            check_pick(&claim.pick)?;
            if claim.readings.is_empty() {
                self.check_single_dataset(&claim.filter)?;
            }
            let is_valid_pair =
                |[a, b]: [usize; 2]| a != b && [a, b].iter().all(|r| claim.pick.contains(r));
            let message = "`pair` must be two of the rows in `pick`";
            return require(claim.pair.is_some_and(is_valid_pair), "pair", message);
        }
        let has_subject = has_metric || claim.fact.is_some() || claim.untestable.is_some();
        let message = "a claim needs a `metric` or a `fact`, or `untestable` with the reason";
        require(has_subject, "metric", message)?;
        match claim.kind {
            Constant | Rises | Falls => {
                let message = "this kind of claim needs `along`: a parameter, or \"depth\"";
                require(claim.along.is_some(), "along", message)
            }
            Higher | Lower | RanksFirst => {
                let has_rivals = claim.filter.names(&Axis::Method) || !claim.than.0.is_empty();
                let message = "name the method in `where`, or its rivals in `than`";
                require(has_rivals, "where", message)?;
                let is_single = claim.kind != RanksFirst
                    || claim.metric.len() <= 1
                    || claim.readings.contains(&Axis::Metric);
                require(is_single, "metric", "methods are ranked on one metric")
            }
            _ => Ok(()),
        }
    }

    fn check_gate(&self, gate: &Gate) -> CheckResult {
        check_non_negative("tolerance", gate.tolerance)?;
        for (metric, rule) in &gate.metric {
            require(metric != SECONDS, "metric", "times are outside the gate")?;
            self.check_metric("metric", metric)?;
            check_non_negative("metric", rule.tolerance.unwrap_or(0.0))
                .map_err(|(key, _)| (key, format!("`{metric}` needs a tolerance of 0 or more")))?;
        }
        Ok(())
    }

    fn check_ranking(&self, metrics: &[String], alpha: Option<f64>) -> CheckResult {
        let is_single = metrics.len() <= 1 && !metrics.iter().any(|metric| metric.ends_with("@N"));
        require(is_single, "metric", "methods are ranked on one metric")?;
        check_alpha(alpha)
    }

    fn check_single_dataset(&self, filter: &Filter) -> CheckResult {
        let is_selected = |title: &&String| filter.matches_value(&Axis::Dataset, title);
        let is_single = self.datasets.iter().filter(is_selected).count() == 1;
        require(
            is_single,
            "where",
            "rows come from one data set: name it in `where.dataset`",
        )
    }

    fn check_selection(&self, metrics: &[String], filter: &Filter) -> CheckResult {
        let is_duplicated = !metrics.is_empty() && filter.names(&Axis::Metric);
        require(
            !is_duplicated,
            "metric",
            "give `metric` or `where.metric`, not both",
        )?;
        for metric in metrics {
            self.check_metric("metric", metric)?;
        }
        self.check_filter("where", filter)
    }

    fn check_filter(&self, key: &'static str, filter: &Filter) -> CheckResult {
        for (axis, values) in &filter.0 {
            self.check_axis(key, axis)?;
            let is_empty = matches!(values, Match::Listed(values) if values.is_empty());
            let message = format!("the list for `{}` is empty", axis.name());
            require(!is_empty, key, &message)?;
            for value in values.list_named_values() {
                self.check_value(key, axis, value)?;
            }
        }
        Ok(())
    }

    fn check_axes(&self, assignments: &[(&'static str, &[Axis])]) -> CheckResult {
        let mut used_axes = HashSet::new();
        for &(key, axes) in assignments {
            for axis in axes {
                self.check_axis(key, axis)?;
                let message = format!("the axis `{}` is used twice", axis.name());
                require(used_axes.insert(axis), key, &message)?;
            }
        }
        Ok(())
    }

    fn check_axis(&self, key: &'static str, axis: &Axis) -> CheckResult {
        match axis {
            Axis::Parameter(name) if !self.parameters.contains(name) => {
                let mut known = self.parameters.clone();
                known.extend(Axis::FIXED.iter().map(|axis| axis.name().to_owned()));
                Err((
                    key,
                    text::format_unknown_name("axis or parameter", name, &known),
                ))
            }
            Axis::Depth => {
                let has_depth = self.metrics.iter().any(|metric| metric.contains('@'));
                require(has_depth, key, "`depth` needs metrics such as precision@10")
            }
            _ => Ok(()),
        }
    }

    fn check_value(&self, key: &'static str, axis: &Axis, value: &Scalar) -> CheckResult {
        let (kind, known) = match axis {
            Axis::Dataset => ("data set", &self.datasets),
            Axis::Method => ("method", &self.methods),
            Axis::Metric => return self.check_metric(key, &value.to_string()),
            Axis::LabelUse => return check_label_use(key, &value.to_string()),
            _ => return Ok(()),
        };
        let message = text::format_unknown_name(kind, &value.to_string(), known);
        require(
            known.iter().any(|name| value.matches_text(name)),
            key,
            &message,
        )
    }

    fn check_metric(&self, key: &'static str, name: &str) -> CheckResult {
        let requested = Scalar::Text(name.into());
        if name == SECONDS
            || self
                .metrics
                .iter()
                .any(|metric| requested.matches_text(metric))
        {
            return Ok(());
        }
        let mut known = self.metrics.clone();
        known.push(SECONDS.into());
        let unknown = text::format_unknown_name("metric", name, &known);
        Err((key, format!("{unknown} (a view takes those in `metrics`)")))
    }
}

fn check_label_use(key: &'static str, name: &str) -> CheckResult {
    const KINDS: [&str; 8] = [
        "none",
        "k",
        "feedback",
        "tuned",
        "k+feedback",
        "k+tuned",
        "feedback+tuned",
        "k+feedback+tuned",
    ];
    let message = text::format_unknown_name("label_use", name, &KINDS);
    require(KINDS.contains(&name), key, &message)
}
