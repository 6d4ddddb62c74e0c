//! A value that a method reports about itself.

use super::{Direction, Metric, MetricInfo, MetricResult, ValueKind};
use crate::method::{Details, MethodError};

#[derive(Default)]
pub(super) struct Reported {
    key: String,
}

impl Metric for Reported {
    type Input<'a> = Details;

    const INFO: MetricInfo = MetricInfo {
        name: "reported.NAME",
        summary: "A number that the method reports, such as `reported.dc`",
        direction: Direction::Both,
        value_kind: ValueKind::Unbounded,
        needs_classes: false,
        ..MetricInfo::DEFAULT
    };

    fn from_name(name: &str) -> Option<Self> {
        let key = name.strip_prefix("reported.")?.to_owned();
        Some(Self { key })
    }

    fn compute(&self, details: &Details) -> MetricResult {
        let missing_key = || MethodError::Unsuited(format!("the method reports no `{}`", self.key));
        Ok(Some(
            *details.values.get(&self.key).ok_or_else(missing_key)?,
        ))
    }
}
