//! The interface of clustering methods.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Input;
use super::model::Rule;
use super::subset::Subset;
use crate::method::{
    Curve, Details, Method, MethodError, Parameters, Seed, Signature, configure, validate,
    validate_fields,
};
use crate::partition::renumber_labels;
use crate::text;

/// A clustering method. Implement [`cluster`](Self::cluster) and call [`fit`](Self::fit).
pub trait Clusterer: Method {
    /// Whether [`fit`](Self::fit) sorts the rows and columns by content first, so that their order
    /// cannot affect the result.
    const SORTS_INPUT: bool = false;

    /// Overrides [`Self::SORTS_INPUT`] for one setting of the parameters.
    fn sorts_input(&self) -> bool {
        Self::SORTS_INPUT
    }

    /// Validates the parameters and the representation, then clusters the input's rows.
    ///
    /// A row without any value is labelled as noise.
    /// A method that does not derive `Serialize` is fitted through [`Entry`].
    ///
    /// ```
    /// use reprise_core::cluster::{Clusterer, DistanceKind, Input, k_means::KMeans};
    /// use reprise_core::{matrix::Matrix, method::Seed, table::Table};
    ///
    /// let points = Matrix::from_rows(&[[1.0], [2.0], [f64::NAN], [9.0]]);
    /// let input = Input::from_table(Table::from_matrix(&points), DistanceKind::Mixed);
    /// let clustering = KMeans::new(2).fit(&input, Seed(0))?;
    /// assert_eq!(clustering.labels, [Some(0), Some(0), None, Some(1)]);
    /// assert!(KMeans { starts: 0, ..KMeans::new(2) }.fit(&input, Seed(0)).is_err());
    /// # Ok::<(), reprise_core::method::MethodError>(())
    /// ```
    fn fit(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError>
    where
        Self: Serialize,
    {
        validate(self)?;
        fit_validated(self, input, seed)
    }

    /// The algorithm behind [`fit`](Self::fit), which every method implements. It may assume valid
    /// parameters, at least one row, and a value in every row.
    ///
    /// The deprecation warns callers only; implementing it raises no warning.
    #[deprecated = "implement `cluster`, but call `fit`, which validates parameters and handles empty rows"]
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError>;

    /// Precomputes stages for all the settings of a sweep in one pass. Results must not depend on
    /// whether this was called.
    fn prepare(_settings: &[Self], _input: &Input) -> Result<(), MethodError> {
        Ok(())
    }
}

/// The result of a clustering method.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clustering {
    /// Each row's cluster, numbered from 0, or `None` for noise.
    pub labels: Vec<Option<u32>>,
    /// The row at the centre of each cluster, for methods that have one.
    pub centres: Vec<usize>,
    /// Named finite values per row. `rho` and `delta` form a decision graph. `assigned` is a row's
    /// cluster before noise removal, or −1. A row withheld from the method has 0 in the other
    /// entries.
    pub per_row: BTreeMap<String, Vec<f64>>,
    /// Diagnostics.
    pub details: Details,
    /// How new rows are labelled. Stored results omit it.
    #[serde(skip)]
    pub rule: Rule,
}

impl Clustering {
    /// Creates a result from labels alone: `u32`s, or `Option<u32>`s if there is noise.
    pub fn from_labels<L: Into<Option<u32>>>(labels: impl IntoIterator<Item = L>) -> Self {
        Self {
            labels: labels.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// Creates a result whose clusters are numbered consecutively in order of their first rows.
    pub fn from_renumbered_labels(labels: &[u32]) -> Self {
        Self::from_labels(renumber_labels(labels))
    }

    /// Adds `value`, if it is finite, as a diagnostic that a spec can score as `reported.NAME`.
    pub fn with_value(mut self, name: &str, value: f64) -> Self {
        if value.is_finite() {
            self.details.values.insert(name.to_owned(), value);
        }
        self
    }

    /// Sets the rule that labels new rows.
    pub fn with_rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    /// Adds a curve called `name` with the finite `values` at positions 0, 1, … on `axis`.
    pub fn with_curve(
        mut self,
        name: &str,
        axis: &str,
        values: impl IntoIterator<Item = f64>,
    ) -> Self {
        let points = (0..).map(f64::from).zip(values);
        let curve = Curve {
            axis: axis.to_owned(),
            points: points.filter(|point| point.1.is_finite()).collect(),
        };
        self.details.curves.insert(name.to_owned(), curve);
        self
    }

    /// Counts the non-empty clusters.
    pub fn count_clusters(&self) -> usize {
        self.labels.iter().flatten().collect::<HashSet<_>>().len()
    }
}

/// A type-erased clustering method, which a registry selects by name at run time.
#[derive(Clone, Copy)]
pub struct Entry {
    /// The method's name and parameters.
    pub signature: Signature,
    /// [`Clusterer::fit`] for one setting.
    pub fit: fn(&Parameters, &Input, Seed) -> Result<Clustering, MethodError>,
    /// [`Clusterer::prepare`] for several settings.
    pub prepare: fn(&[&Parameters], &Input) -> Result<(), MethodError>,
}

impl Entry {
    /// Creates the entry for the method `M`.
    pub const fn new<M: Clusterer>() -> Self {
        Self {
            signature: Signature::new::<M>(),
            fit: |parameters, input, seed| {
                let method = configure::<M>(parameters).map_err(MethodError::Failed)?;
                fit_validated(&method, input, seed)
            },
            prepare: |settings, input| {
                let methods = settings.iter().map(|parameters| configure(parameters));
                let methods = methods.collect::<Result<Vec<M>, _>>();
                let reduced = input.reduce()?;
                let input = reduced.as_deref().unwrap_or(input);
                let methods = methods.map_err(MethodError::Failed)?.into_iter();
                let groups: (Vec<M>, Vec<M>) = methods.partition(M::sorts_input);
                for group in [groups.0, groups.1]
                    .iter()
                    .filter(|group| !group.is_empty())
                {
                    let (nonempty_input, sorted_rows) = select_input(&group[0], input)?;
                    let sorted_input = sorted_rows.as_deref().map(|subset| &subset.input);
                    M::prepare(group, sorted_input.unwrap_or(nonempty_input))?;
                }
                Ok(())
            },
        }
    }
}

/// Runs a `method` with validated parameters on the non-empty rows of `input`, and extends the
/// result to all rows.
fn fit_validated<M: Clusterer>(
    method: &M,
    input: &Input,
    seed: Seed,
) -> Result<Clustering, MethodError> {
    let reduced = input.reduce()?;
    let input = reduced.as_deref().unwrap_or(input);
    let (nonempty_input, sorted_rows) = select_input(method, input)?;
    let sorted_rows = sorted_rows.as_deref();
    let selected_input = sorted_rows.map_or(nonempty_input, |subset| &subset.input);
    #[expect(deprecated, reason = "this is the validated call")]
    let clustering = method.cluster(selected_input, seed)?;
    if clustering.labels.len() != selected_input.rows() {
        return Err(MethodError::Failed(format!(
            "the method returned {} for {}",
            text::format_count(clustering.labels.len(), "label"),
            text::format_count(selected_input.rows(), "row")
        )));
    }
    let subsets = sorted_rows.into_iter().chain(input.nonempty_subset());
    Ok(subsets.fold(clustering, |clustering, subset| {
        subset.expand_clustering(clustering)
    }))
}

/// Validates the representation. Returns `input` without its empty rows and, if `method` needs it, the
/// same sorted by content.
pub(super) fn select_input<'a>(
    method: &impl Clusterer,
    input: &'a Input,
) -> Result<(&'a Input, Option<Arc<Subset>>), MethodError> {
    validate_fields(input.representation())?;
    let input = input.without_empty_rows();
    if input.rows() == 0 {
        return Err(MethodError::Unsuited("no row has a value".into()));
    }
    let sort = || {
        input
            .stages
            .get("sorted", || Ok(Subset::sort_by_content(input)))
    };
    Ok((input, method.sorts_input().then(sort).transpose()?))
}
