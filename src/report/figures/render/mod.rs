//! A scene of shapes and text, and its rendering to SVG, PDF and PNG.

mod font;
mod palette;
mod pdf;
mod png;
mod scene;
mod svg;

pub use font::{Align, Font};
pub use pdf::render_pdf;
pub use png::{PRINT_DPI, SCREEN_DPI, render_png};
pub use scene::{Point, Scene};
pub use svg::render_svg;
