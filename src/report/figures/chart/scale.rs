//! Maps values to pixel offsets along one axis, and chooses its ticks.

use super::TICK_FONT;
use crate::text::round_to_significant_digits;

/// The fraction of the range that is added at each end.
const PADDING: f64 = 0.04;
/// Values are clamped to this magnitude, so that their differences are finite.
const MAX_MAGNITUDE: f64 = 1e300;

/// A linear, logarithmic or categorical axis scale.
#[derive(Clone, Debug)]
pub struct Scale {
    /// The lower and upper bound; logarithms on a logarithmic scale.
    bounds: [f64; 2],
    pub log: bool,
    /// Whether every value is an integer, in which case ticks are integers too.
    is_integer: bool,
    /// The labels of the values 0, 1, …; empty on a numeric scale.
    pub categories: Vec<String>,
    /// In pixels.
    pub length: f64,
}

impl Scale {
    /// Creates a scale that contains every representable value of `values`.
    pub fn from_values(values: impl IntoIterator<Item = f64>, log: bool, length: f64) -> Self {
        let mut scale = Self {
            log,
            is_integer: true,
            ..Self::from_categories(Vec::new(), length)
        };
        let [mut low, mut high] = [f64::INFINITY, f64::NEG_INFINITY];
        for value in values {
            if scale.can_show(value) {
                scale.is_integer &= value.fract() == 0.0;
                [low, high] = [
                    low.min(scale.transform_value(value)),
                    high.max(scale.transform_value(value)),
                ];
            }
        }
        if low > high {
            [low, high] = [0.0, 1.0];
        }
        let magnitude = low.abs().max(high.abs());
        // Scores may all be 0 or 1 without being counts.
        scale.is_integer &= log || magnitude > 1.0;
        if high - low <= (magnitude * 1e-9).max(1.0 / MAX_MAGNITUDE) {
            let half_range = match log || magnitude < 1.0 / MAX_MAGNITUDE {
                true => 0.5,
                false => magnitude / 10.0,
            };
            [low, high] = [low - half_range, high + half_range];
        }
        scale.bounds = [low - (high - low) * PADDING, high + (high - low) * PADDING];
        scale
    }

    /// Creates a scale that includes the bars' baseline: 0, or a power of ten if `log`.
    pub fn for_bars(values: impl IntoIterator<Item = f64>, log: bool, length: f64) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        let visible_values = values.iter().filter(|&&value| !log || value > 0.0);
        let min_value = visible_values.fold(MAX_MAGNITUDE, |min_value, value| value.min(min_value));
        let baseline = match log {
            true => power_of_ten((libm::log10(min_value) - 0.1).floor() as i32),
            false => 0.0,
        };
        let mut scale = Self::from_values(values.into_iter().chain([baseline]), log, length);
        if min_value >= baseline {
            scale.bounds[0] = scale.transform_value(baseline);
        }
        scale
    }

    /// Creates a scale with one slot for each of `categories`.
    pub fn from_categories(categories: Vec<String>, length: f64) -> Self {
        Self {
            bounds: [-0.5, categories.len().max(1) as f64 - 0.5],
            log: false,
            is_integer: true,
            categories,
            length,
        }
    }

    /// Whether `value` is finite, and positive on a logarithmic scale.
    pub fn can_show(&self, value: f64) -> bool {
        value.is_finite() && (!self.log || value >= 1.0 / MAX_MAGNITUDE)
    }

    fn transform_value(&self, value: f64) -> f64 {
        let value = value.clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE);
        match self.log {
            true => libm::log10(value.max(1.0 / MAX_MAGNITUDE)),
            false => value,
        }
    }

    /// Returns the distance in pixels from the lower bound to `value`, clamped to the scale.
    pub fn to_offset(&self, value: f64) -> f64 {
        let [low, high] = self.bounds;
        ((self.transform_value(value) - low) / (high - low)).clamp(0.0, 1.0) * self.length
    }

    /// On a categorical scale, this is the inverse of the slot width.
    pub fn get_units_per_pixel(&self) -> f64 {
        (self.bounds[1] - self.bounds[0]) / self.length
    }

    /// Returns the step between labelled ticks if each label needs `spacing` pixels.
    pub fn get_label_stride(&self, spacing: f64) -> usize {
        match self.categories.is_empty() {
            true => 1,
            false => (spacing * self.get_units_per_pixel()).ceil().max(1.0) as usize,
        }
    }

    /// Resizes the range about its midpoint.
    pub fn set_units_per_pixel(&mut self, units_per_pixel: f64) {
        let middle = self.bounds[0].midpoint(self.bounds[1]);
        self.bounds = [-0.5, 0.5].map(|side| middle + side * units_per_pixel * self.length);
    }

    /// Formats `value` for a bar or a cell, with the precision that the scale's range needs.
    pub fn format_value(&self, value: f64) -> String {
        // Halved, so that scores up to 1 get two decimals.
        let magnitude = match self.log && self.can_show(value) {
            true => value,
            false if self.log => 1.0,
            false => self.bounds[0].abs().max(self.bounds[1].abs()) / 2.0,
        };
        let decimals = match self.is_integer {
            true => 0,
            false => 1 - libm::log10(magnitude).floor() as i32,
        };
        match magnitude < 1e6 && decimals < 7 {
            true => format!("{value:.*}", decimals.max(0) as usize).replace('-', "−"),
            false => format_scientific(round_to_significant_digits(value, 2)),
        }
    }

    /// Lists tick offsets and labels: every category, or the most round numbers that fit.
    pub fn list_ticks(&self, is_horizontal: bool) -> Vec<(f64, String)> {
        let to_tick = |(value, label)| (self.to_offset(value), label);
        if !self.categories.is_empty() {
            let values = (0..).map(f64::from);
            return values.zip(self.categories.clone()).map(to_tick).collect();
        }
        let get_spacing = |label: &str| match is_horizontal {
            true => TICK_FONT.measure_width(label) / 2.0 + 6.0,
            false => TICK_FONT.size,
        };
        let is_separated =
            |[a, b]: &[(f64, String); 2]| b.0 - a.0 >= get_spacing(&a.1) + get_spacing(&b.1);
        let max_ticks = (self.length / 38.0).clamp(6.0, 9.0) as usize;
        let candidates = self
            .list_log_tick_sets()
            .into_iter()
            .chain(self.list_linear_tick_sets());
        let candidates =
            Vec::from_iter(candidates.map(|ticks| Vec::from_iter(ticks.into_iter().map(to_tick))));
        let fits = |ticks: &Vec<(f64, String)>| {
            ticks.len() <= max_ticks && ticks.array_windows().all(is_separated)
        };
        // One tick gives no scale, so a short axis takes every other tick of a finer set instead.
        let thinned = candidates
            .iter()
            .map(|ticks| ticks.iter().step_by(2).cloned().collect());
        let mut fitting = candidates.iter().cloned().chain(thinned).filter(fits);
        let first = fitting.clone().next();
        fitting
            .find(|ticks| ticks.len() >= 2)
            .or(first)
            .unwrap_or_default()
    }

    /// Lists the offsets of 1 to 9 times each power of ten, if the scale is logarithmic and they
    /// fit.
    pub fn list_minor_ticks(&self) -> Vec<f64> {
        let has_space = self.log && self.get_units_per_pixel() < 1.0 / 25.0;
        let digits: &[i32] = if has_space {
            &[1, 2, 3, 4, 5, 6, 7, 8, 9]
        } else {
            &[]
        };
        let ticks = self.list_log_ticks(digits, 1).into_iter();
        ticks.map(|(value, _)| self.to_offset(value)).collect()
    }

    /// Lists candidate tick sets for a logarithmic scale, finest first.
    fn list_log_tick_sets(&self) -> Vec<Vec<(f64, String)>> {
        if !self.log {
            return Vec::new();
        }
        let subdivisions = [&[1, 2, 5][..], &[1, 3]].map(|digits| self.list_log_ticks(digits, 1));
        let decades = [1, 2, 3, 5, 10, 20, 50, 100, 200].map(|n| self.list_log_ticks(&[1], n));
        let sets = subdivisions.into_iter().chain(decades);
        sets.filter(|ticks| ticks.len() >= 2).collect()
    }

    fn list_log_ticks(&self, digits: &[i32], stride: i32) -> Vec<(f64, String)> {
        let [low, high] = self.bounds.map(|end| end.clamp(-300.0, 300.0));
        let is_positional = low > -4.0 && high < 5.0;
        let powers = (low.floor() as i32..=high as i32).filter(|power| power % stride == 0);
        let build_tick = |digit: i32, power| {
            let value = round_to_significant_digits(f64::from(digit) * power_of_ten(power), 1);
            let label = match is_positional {
                true => value.to_string(),
                false => format_scientific(value),
            };
            (value, label)
        };
        let ticks =
            powers.flat_map(|power| digits.iter().map(move |&digit| build_tick(digit, power)));
        ticks
            .filter(|(value, _)| self.contains_value(*value))
            .collect()
    }

    fn contains_value(&self, value: f64) -> bool {
        self.can_show(value)
            && (self.bounds[0]..=self.bounds[1]).contains(&self.transform_value(value))
    }

    /// Lists candidate sets of evenly spaced ticks, finest first.
    fn list_linear_tick_sets(&self) -> impl Iterator<Item = Vec<(f64, String)>> {
        let [low, high] = match self.log {
            true => self.bounds.map(|end| libm::exp10(end).min(MAX_MAGNITUDE)),
            false => self.bounds,
        };
        let min_power = libm::log10((high - low).max(1.0 / MAX_MAGNITUDE)).floor() as i32 - 1;
        let min_power = if self.is_integer {
            min_power.max(0)
        } else {
            min_power
        };
        let steps =
            (min_power..min_power + 3).flat_map(|power| [1.0, 2.0, 5.0].map(|n| (n, power)));
        steps.map(move |(digit, power)| {
            let step = digit * power_of_ten(power);
            let is_positional = power > -6 && low.abs().max(high.abs()) < 1e7;
            let build_tick = |multiple: i64| {
                let value = round_to_significant_digits(multiple as f64 * step, 12);
                let label = match is_positional {
                    true => format!("{value:.*}", (-power).max(0) as usize).replace('-', "−"),
                    false => format_scientific(value),
                };
                (value, label)
            };
            let multiples = (low / step).ceil() as i64..=(high / step).floor() as i64;
            multiples.map(build_tick).collect()
        })
    }
}

fn power_of_ten(power: i32) -> f64 {
    libm::exp10(power.into())
}

/// Formats `value` like `2.5×10⁻⁶` or `10⁸`.
fn format_scientific(value: f64) -> String {
    const SUPERSCRIPTS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let text = format!("{value:e}");
    let (digits, power) = text.split_once('e').unwrap_or((&text, ""));
    let to_superscript = |sign: char| {
        sign.to_digit(10)
            .map_or('⁻', |digit| SUPERSCRIPTS[digit as usize])
    };
    let power: String = power.chars().map(to_superscript).collect();
    match digits {
        "0" => "0".into(),
        "1" => format!("10{power}"),
        _ => format!("{}×10{power}", digits.replace('-', "−")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_labels(values: &[f64], log: bool) -> String {
        let ticks = Scale::from_values(values.to_vec(), log, 300.0).list_ticks(true);
        let labels: Vec<String> = ticks.into_iter().map(|(_, label)| label).collect();
        labels.join(" ")
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(format_labels(&[0.0, 1.0], false), "0.0 0.2 0.4 0.6 0.8 1.0");
        assert_eq!(format_labels(&[2.0, 3.0], false), "2 3");
        assert_eq!(
            format_labels(&[-0.1, 0.15], false),
            "−0.10 −0.05 0.00 0.05 0.10 0.15"
        );
        assert_eq!(format_labels(&[0.0, 0.1, 5.0], true), "0.1 0.2 0.5 1 2 5");
        assert_eq!(
            format_labels(&[1e-6, 1e-2], true),
            "10⁻⁶ 10⁻⁵ 10⁻⁴ 10⁻³ 10⁻²"
        );
        assert_eq!(format_labels(&[0.0, 3e8], false), "0 10⁸ 2×10⁸ 3×10⁸");
    }

    #[test]
    fn values_on_one_scale_have_one_precision() {
        let format_values = |values: [f64; 2], log| {
            let scale = Scale::from_values(values, log, 100.0);
            values.map(|value| scale.format_value(value))
        };
        assert_eq!(format_values([-0.065, 1.0], false), ["−0.07", "1.00"]);
        assert_eq!(format_values([3.0, 12.0], false), ["3", "12"]);
        assert_eq!(format_values([0.002, 31.4], true), ["0.0020", "31"]);
    }

    proptest::proptest! {
        #[test]
        fn any_values_lie_in_order_within_the_scale(
            values in proptest::collection::vec(proptest::num::f64::ANY, 0..4),
            log: bool,
        ) {
            for build_scale in [Scale::from_values, Scale::for_bars] {
                let scale = build_scale(values.clone(), log, 200.0);
                let mut visible_values: Vec<f64> = values.clone();
                visible_values.retain(|&value| scale.can_show(value));
                visible_values.sort_by(f64::total_cmp);
                let offsets: Vec<f64> = visible_values.iter().map(|&value| scale.to_offset(value)).collect();
                assert!(offsets.is_sorted() && offsets.iter().all(|offset| (0.0..=200.0).contains(offset)));
                assert!(scale.list_ticks(true).len() < 10 && scale.list_minor_ticks().len() < 100);
            }
        }
    }
}
