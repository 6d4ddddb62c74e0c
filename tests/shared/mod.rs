//! Helpers that the `images` and `report` test targets share. Each target uses a subset.
#![allow(dead_code)]

pub mod process;
pub mod webdriver;
