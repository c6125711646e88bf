//! Times the plugin and a baseline in one run. The binary needs no files, so it can be copied to
//! another machine. Run it with `./dev bench`.

mod compile;
mod frames;
mod furniture;
mod gpu_clock;
#[cfg(feature = "inspector")]
mod inspector;
mod latency;
mod layers;
mod report;
mod scenes;
mod sdf_build;
mod tracing;

use std::{path::PathBuf, process::ExitCode};

use bevy::log::{Level, tracing_subscriber};
use clap::Parser;

use report::Measurement;

#[derive(Parser)]
#[command(about = "Times bevy_strata and a baseline in one run")]
struct Options {
    /// The cases to run. With none, all that need no file.
    cases: Vec<String>,
    /// Print a line of JSON for each case.
    #[arg(long)]
    json: bool,
    /// List the cases.
    #[arg(long)]
    list: bool,
    /// Frames to time. By default, as many as fit in about two seconds.
    #[arg(long)]
    frames: Option<usize>,
    /// The picture's size.
    #[arg(long, default_value = "1920x1080", value_parser = parse_size)]
    size: bevy::math::UVec2,
    /// Meshes in the scenes that have them.
    #[arg(long, default_value_t = 2500)]
    meshes: usize,
    /// Render on a thread of its own, as Bevy does by default.
    #[arg(long)]
    pipelined: bool,
    /// Switch the layer and shadow caches off.
    #[arg(long)]
    uncached: bool,
    /// The input of a case that takes one.
    #[arg(long)]
    file: Option<PathBuf>,
    /// Write the last pictures into this folder.
    #[arg(long)]
    pictures: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn parse_size(text: &str) -> Result<bevy::math::UVec2, String> {
    let parse = |(width, height): (&str, &str)| {
        Some(bevy::math::UVec2::new(
            width.parse().ok()?,
            height.parse().ok()?,
        ))
    };
    text.split_once('x')
        .and_then(parse)
        .filter(|size| size.min_element() > 0)
        .ok_or("expected WIDTHxHEIGHT".into())
}

type Outcome = Result<Measurement, Box<dyn std::error::Error>>;

struct Case {
    name: &'static str,
    /// Whether it takes `--file`.
    needs_file: bool,
    run: fn(&Options) -> Outcome,
}

impl Case {
    const fn new(name: &'static str, run: fn(&Options) -> Outcome) -> Self {
        Self {
            name,
            needs_file: false,
            run,
        }
    }
}

fn main() -> ExitCode {
    tracing_subscriber::fmt()
        .with_max_level(Level::ERROR)
        .with_writer(std::io::stderr)
        .init();
    let options = Options::parse();
    let all: Vec<&Case> = [
        scenes::CASES,
        layers::CASES,
        latency::CASES,
        compile::CASES,
        sdf_build::CASES,
        tracing::CASES,
        #[cfg(feature = "inspector")]
        inspector::CASES,
    ]
    .into_iter()
    .flatten()
    .collect();
    if options.list {
        all.iter().for_each(|case| println!("{}", case.name));
        return ExitCode::SUCCESS;
    }
    if let Some(unknown) = options
        .cases
        .iter()
        .find(|name| all.iter().all(|case| case.name != *name))
    {
        eprintln!("there is no case `{unknown}`; `--list` names them");
        return ExitCode::from(2);
    }
    let wanted = |case: &&Case| match options.cases.is_empty() {
        true => !case.needs_file || options.file.is_some(),
        false => options.cases.iter().any(|name| name == case.name),
    };
    let mut code = ExitCode::SUCCESS;
    for case in all.into_iter().filter(wanted) {
        match (case.run)(&options) {
            Ok(measurement) => measurement.print(case.name, options.json),
            Err(error) => {
                eprintln!("{}: {error}", case.name);
                code = ExitCode::FAILURE;
            }
        }
    }
    code
}
