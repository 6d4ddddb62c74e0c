//! Benchmarks `describe` against only decoding the same JPEGs.
//!
//! `cargo bench --bench describe -- DIRECTORY`. Both sides read the files and use every core.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context;
use rayon::prelude::*;
use reprise::data::images::{Collection, Describer, decode_bytes};
use reprise::retrieval::{Descriptor, Representation};
use reprise::search::format_descriptors_csv;

const REPEAT_COUNT: usize = 7;

fn main() -> anyhow::Result<()> {
    let Some(directory) = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'))
    else {
        eprintln!("expected a directory of JPEGs: cargo bench --bench describe -- DIRECTORY");
        return Ok(());
    };
    let open_collection = |descriptor| {
        let representation = Representation {
            descriptor,
            ..Representation::default()
        };
        Collection::open(
            &PathBuf::from(&directory),
            &[],
            &Describer::from_env(representation)?,
            None,
        )
    };
    let photos = open_collection(Descriptor::ColourStructure)?.photos;
    let decode = || {
        photos.par_iter().try_for_each(|photo| {
            black_box(decode_bytes(&std::fs::read(&photo.path)?).context("cannot decode")?);
            Ok(())
        })
    };
    let describe = |descriptor| {
        black_box(format_descriptors_csv(&open_collection(descriptor)?)?);
        Ok(())
    };
    let cases: [(&str, &dyn Fn() -> anyhow::Result<()>); 3] = [
        ("decode", &decode),
        ("describe", &|| describe(Descriptor::ColourStructure)),
        ("describe --descriptor combined", &|| {
            describe(Descriptor::Combined)
        }),
    ];

    let mut min_time = [Duration::MAX; 3];
    for _ in 0..REPEAT_COUNT {
        for ((_, run_case), min_time) in cases.iter().zip(&mut min_time) {
            let start = Instant::now();
            run_case()?;
            *min_time = start.elapsed().min(*min_time);
        }
    }
    println!("work,seconds,times decoding");
    for ((name, _), time) in cases.iter().zip(min_time) {
        println!(
            "{name},{:.4},{:.2}",
            time.as_secs_f64(),
            time.div_duration_f64(min_time[0])
        );
    }
    Ok(())
}
