//! `strata eval`.

use std::io::{self, BufRead, BufReader, BufWriter, Write};

use bevy::{math::Vec3, tasks::block_on};
use bevy_strata::sdf::{
    Compiled, GpuSampler,
    ir::{Evaluator, Uniforms},
};

use crate::{Error, Live, parse_point};

pub fn run(shape: &Compiled, on_gpu: bool, live: &Live) -> Result<(), Error> {
    let uniforms = Uniforms {
        params: &live.slots(shape)?,
        time: live.time.unwrap_or(0.0),
    };
    let mut input = Points {
        reader: BufReader::new(io::stdin()),
        line: 0,
    };
    let mut output = BufWriter::new(io::stdout().lock());
    if on_gpu {
        let points: Vec<_> = input.collect::<Result<_, _>>()?;
        let (device, queue) = device()?;
        for distance in GpuSampler::new(&device, &queue, shape).distances(&points, uniforms)? {
            writeln!(output, "{distance}")?;
        }
    } else {
        let mut evaluator = Evaluator::new(&shape.program, uniforms);
        while let Some(point) = input.next() {
            writeln!(output, "{}", evaluator.distance(point?))?;
            // A program that waits for each answer must get it.
            if input.reader.buffer().is_empty() {
                output.flush()?;
            }
        }
    }
    Ok(output.flush()?)
}

/// The points on standard input. Blank lines and comments are skipped.
struct Points {
    reader: BufReader<io::Stdin>,
    line: usize,
}

impl Iterator for Points {
    type Item = Result<Vec3, String>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.line += 1;
            let mut line = String::new();
            let read = self.reader.read_line(&mut line);
            let text = line.trim_start_matches('\u{feff}').trim();
            let point = match read {
                Ok(0) => return None,
                Ok(_) if text.is_empty() || text.starts_with('#') || text.starts_with("//") => {
                    continue;
                }
                Ok(_) => parse_point(text),
                Err(error) => Err(error.to_string()),
            };
            return Some(
                point.map_err(|cause| format!("line {} of the input: {cause}", self.line)),
            );
        }
    }
}

/// The fastest adapter, or an error that says what is missing.
pub fn adapter() -> Result<wgpu::Adapter, Error> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
        power_preference:
            wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance),
        ..Default::default()
    }));
    Ok(adapter.map_err(|error| {
        format!("this needs a GPU, or a software driver such as lavapipe: {error}")
    })?)
}

fn device() -> Result<(wgpu::Device, wgpu::Queue), Error> {
    let (device, queue) = block_on(adapter()?.request_device(&Default::default()))?;
    device.on_uncaptured_error(std::sync::Arc::new(|error| {
        eprintln!("error: the GPU could not run the shape: {error}");
        std::process::exit(1);
    }));
    Ok((device, queue))
}
