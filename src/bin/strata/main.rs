//! The `strata` command: checks, evaluates and draws `.sdf` files.

mod eval;
mod file;
mod reference;
mod render;
mod stage;
mod view;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use bevy::math::{UVec2, Vec3};
use bevy_strata::sdf::{Compiled, Diagnostics, ParameterValue, SdfParameters, wgsl};
use clap::{Args, Parser, Subcommand};

use crate::file::SdfFile;

type Error = Box<dyn std::error::Error>;

/// Checks, evaluates and draws .sdf files.
#[derive(Parser)]
#[command(
    name = "strata",
    version,
    after_help = "Exit status: 0 on success, 1 if a file or the input is wrong or the work fails, \
        2 if the command line is wrong."
)]
struct Options {
    /// The folder that paths in the file may not leave [default: the nearest one above the file
    /// that is called "assets", if any]
    #[arg(long, global = true, value_name = "FOLDER")]
    assets: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Reports every error in .sdf and .sdflib files. Prints nothing if there are none
    Check {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Prints the generated WGSL
    Wgsl { file: PathBuf },
    /// Reads "x y z" lines on standard input, and prints the signed distance at each
    Eval {
        file: PathBuf,
        /// Run the generated WGSL on the GPU
        #[arg(long)]
        gpu: bool,
        #[command(flatten)]
        live: Live,
    },
    /// Draws a picture, with no window
    Render {
        file: PathBuf,
        /// The PNG to write
        #[arg(long, value_name = "X.png")]
        out: PathBuf,
        /// Also write the distance from the eye at each pixel's centre: little-endian f32, rows
        /// from the top, infinity for a miss
        #[arg(long, value_name = "X.f32")]
        depth: Option<PathBuf>,
        /// The picture's size in pixels
        #[arg(long, value_name = "WxH", default_value = "800x600", value_parser = parse_size)]
        size: UVec2,
        #[command(flatten)]
        lens: Lens,
        #[command(flatten)]
        live: Live,
    },
    /// Opens a window that reloads on save. Drag to orbit, drag with the right button to pan,
    /// scroll to zoom, and press F to frame the shape
    View {
        file: PathBuf,
        #[command(flatten)]
        lens: Lens,
        #[command(flatten)]
        live: Live,
    },
    /// Prints the reference of the operators, as Markdown
    Operators {
        /// Instead, draw each operator's example into this folder
        #[arg(long, value_name = "FOLDER")]
        gallery: Option<PathBuf>,
        /// Only these operators
        names: Vec<String>,
    },
}

/// The values that can change without compiling again.
#[derive(Args, Default)]
struct Live {
    /// Set a parameter to a number, or to a vector as x,y,z. May be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_setting)]
    set: Vec<(String, ParameterValue)>,
    /// The value of `time`, in seconds [default: 0, or a running clock in a window]
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true, value_parser = parse_number)]
    time: Option<f32>,
}

impl Live {
    fn parameters(&self) -> SdfParameters {
        let settings = self.set.iter();
        settings.fold(SdfParameters::default(), |all, (name, value)| {
            all.with(name, *value)
        })
    }

    /// The number for each of a shape's slots, if everything that was set fits it.
    fn slots(&self, shape: &Compiled) -> Result<Vec<f32>, Error> {
        let parameters = self.parameters();
        match parameters.errors(shape).into_iter().next() {
            Some(error) => Err(error.into()),
            None => Ok(parameters.values(shape)),
        }
    }
}

/// Where the camera is.
#[derive(Args, Clone, Copy)]
struct Lens {
    /// The camera's position [default: one that frames the shape]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    eye: Option<Vec3>,
    /// The point in the middle of the picture [default: the origin, or with no --eye the shape's centre]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    look_at: Option<Vec3>,
    /// The vertical field of view
    #[arg(long, value_name = "DEGREES", default_value = "45", value_parser = parse_fov)]
    fov: f32,
}

fn parse_number(text: &str) -> Result<f32, String> {
    let number = text
        .trim()
        .parse()
        .ok()
        .filter(|number: &f32| number.is_finite());
    number.ok_or_else(|| format!("`{}` is not a finite number", text.escape_debug()))
}

/// Numbers with commas or spaces between them, and perhaps brackets round them.
fn parse_numbers(text: &str) -> Result<Vec<f32>, String> {
    let inner = text.trim().trim_start_matches('(').trim_end_matches(')');
    let parts = inner.split(|c: char| c == ',' || c.is_whitespace());
    parts
        .filter(|part| !part.is_empty())
        .map(parse_number)
        .collect()
}

fn parse_point(text: &str) -> Result<Vec3, String> {
    match parse_numbers(text)?[..] {
        [x, y, z] => Ok(Vec3::new(x, y, z)),
        ref other => Err(format!("expected 3 numbers, found {}", other.len())),
    }
}

fn parse_setting(text: &str) -> Result<(String, ParameterValue), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().into(), parse_numbers(value)?.try_into()?))
}

fn parse_size(text: &str) -> Result<UVec2, &'static str> {
    let parse =
        |(width, height): (&str, &str)| Some(UVec2::new(width.parse().ok()?, height.parse().ok()?));
    let size = text.split_once(['x', 'X']).and_then(parse);
    size.filter(|size| size.min_element() > 0)
        .ok_or("expected WIDTHxHEIGHT, each at least 1")
}

fn parse_fov(text: &str) -> Result<f32, String> {
    let degrees = Some(parse_number(text)?).filter(|degrees| (0.01..=179.0).contains(degrees));
    degrees.ok_or_else(|| "expected from 0.01 to 179 degrees".into())
}

fn run(Options { assets, command }: Options) -> Result<ExitCode, Error> {
    let open = |path: &PathBuf| SdfFile::open(path, assets.as_deref());
    match command {
        Command::Check { files } => {
            let errors = files
                .iter()
                .filter_map(|path| open(path).and_then(SdfFile::check).err());
            return Ok(errors.fold(ExitCode::SUCCESS, |_, error| report(&error)));
        }
        Command::Wgsl { file } => {
            let shape = open(&file)?.compile()?.0;
            write!(io::stdout(), "{}\n{}", wgsl::BUFFER_HOST, shape.wgsl)?;
        }
        Command::Eval { file, gpu, live } => eval::run(&open(&file)?.compile()?.0, gpu, &live)?,
        Command::Render {
            file,
            out,
            depth,
            size,
            lens,
            live,
        } => {
            let (shape, folder) = open(&file)?.compile()?;
            let job = render::Job {
                shape,
                size,
                lens,
                live,
            };
            render::to_files(job, &folder, &out, depth.as_deref())?;
        }
        Command::View { file, lens, live } => return view::run(open(&file)?, lens, &live),
        Command::Operators { gallery, names } => reference::run(&names, gallery.as_deref())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn report(error: &Error) -> ExitCode {
    // A reader such as `head` that has had enough is no failure.
    if error
        .downcast_ref()
        .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    _ = match error.is::<Diagnostics>() {
        true => writeln!(io::stderr(), "{error}\n"),
        false => writeln!(io::stderr(), "error: {error}"),
    };
    ExitCode::FAILURE
}

fn main() -> ExitCode {
    run(Options::parse()).unwrap_or_else(|error| report(&error))
}
