//! Chart layout. Each panel is a scene whose origin is the upper left corner of its plot area.

pub mod bars;
mod frame;
pub mod heatmap;
mod layout;
mod legend;
pub mod lines;
mod marker;
pub mod ranks;
mod scale;
pub mod scatter;
mod style;

pub use frame::{PlotFrame, draw_title};
pub use layout::{Layout, PRINT_MARGIN, PageLayout};
pub use legend::{LegendSymbol, draw_legend};
pub use marker::MARKER_COUNT;
pub use scale::Scale;
pub use style::{COLOURS, SeriesStyle};

use plotters::style::RGBColor;

use super::render::Font;

const AXIS_COLOUR: RGBColor = RGBColor(51, 51, 51);
const MUTED_COLOUR: RGBColor = RGBColor(102, 102, 102);
const GRID_COLOUR: RGBColor = RGBColor(230, 230, 230);

pub const SMALL_FONT: Font = Font::new(10.0);
pub const TICK_FONT: Font = Font::new(11.0);
pub const LABEL_FONT: Font = Font::new(12.0);

/// A mean over seeds and its standard deviation. A missing mean is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub mean: f64,
    pub deviation: f64,
}

impl Estimate {
    pub const MISSING: Self = Self::exact(f64::NAN);

    pub const fn exact(mean: f64) -> Self {
        Self {
            mean,
            deviation: 0.0,
        }
    }

    /// Returns the values that a scale must include to show this estimate.
    pub fn get_extent(&self) -> [f64; 3] {
        let [low, high] = self.get_interval();
        [low, self.mean, high]
    }

    /// Returns the ends of the error bar.
    pub fn get_interval(&self) -> [f64; 2] {
        [self.mean - self.deviation, self.mean + self.deviation]
    }
}
