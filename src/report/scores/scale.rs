//! The values of one axis, in display order.

use std::collections::HashMap;

use crate::results::ParamsOrder;
use crate::spec::views::{Axis, Filter};

/// An axis and its values.
#[derive(Debug)]
pub(super) struct Scale {
    pub axis: Axis,
    pub values: Vec<Value>,
}

#[derive(Debug)]
pub(super) struct Value {
    /// The value as `where` spells it.
    pub text: String,
    /// The value as it is displayed.
    pub label: String,
}

/// An ordering of distinct names, with each name's index.
pub(super) struct Order<'n> {
    pub names: Vec<&'n str>,
    indices: HashMap<&'n str, u32>,
}

impl<'n> Order<'n> {
    /// Orders the distinct `names` as `filter` lists them, or else by first occurrence.
    pub fn from_input_order(
        axis: &Axis,
        names: impl IntoIterator<Item = &'n str>,
        filter: &Filter,
    ) -> Self {
        let mut order = Self::from_distinct(names);
        let listed = filter.get_listed_values(axis);
        if listed.len() > 1 {
            let get_position =
                |name: &&str| listed.iter().position(|value| value.matches_text(name));
            order.names.sort_by_cached_key(get_position);
            order = Self::from_distinct(order.names);
        }
        order
    }

    /// Orders the distinct `names` as `filter` lists them, or else numerically, then
    /// alphabetically.
    pub fn from_sorted(
        axis: &Axis,
        names: impl IntoIterator<Item = &'n str>,
        filter: &Filter,
    ) -> Self {
        let mut names = Self::from_distinct(names).names;
        names.sort_by_cached_key(|name| ParamsOrder::new(&format!("={name}")));
        Self::from_input_order(axis, names, filter)
    }

    fn from_distinct(all: impl IntoIterator<Item = &'n str>) -> Self {
        let (mut names, mut indices) = (Vec::new(), HashMap::new());
        for name in all {
            if names.last() != Some(&name) {
                indices.entry(name).or_insert_with(|| {
                    names.push(name);
                    names.len() as u32 - 1
                });
            }
        }
        Self { names, indices }
    }

    pub fn get_index(&self, name: &str) -> Option<u32> {
        self.indices.get(name).copied()
    }

    pub fn to_scale(&self, axis: Axis) -> Scale {
        let value = |&name: &&str| Value {
            text: name.to_owned(),
            label: match &axis {
                Axis::Parameter(key) => format!("{key}={name}"),
                Axis::Depth => format!("N={name}"),
                _ => name.to_owned(),
            },
        };
        Scale {
            values: self.names.iter().map(value).collect(),
            axis,
        }
    }
}
