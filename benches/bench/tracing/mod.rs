//! The SDF tracer against a plain sphere tracer.

mod fidget;
mod plain;
mod scene;
mod scenes;

use std::{error::Error, path::PathBuf, sync::Arc};

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
    tasks::block_on,
};
use bevy_strata::sdf::{self, Compiled, ProbeView, SdfProbe, ir::Uniforms};

use crate::{
    Case, Options, Outcome,
    report::{Measurement, median, time},
};
use plain::Plain;
use scenes::Boxes;

const FOV: f32 = std::f32::consts::FRAC_PI_4;

pub const CASES: &[Case] = &[
    Case::new("sdf-12", |options| Rig::new(options)?.boxes(12, false)),
    Case::new("sdf-128", |options| Rig::new(options)?.boxes(128, false)),
    Case::new("sdf-1024", |options| Rig::new(options)?.boxes(1024, true)),
    Case::new("sdf-4096", |options| Rig::new(options)?.boxes(4096, true)),
    Case::new("sdf-warped", |options| {
        Rig::new(options)?.source("sdf-warped", &scenes::warped())
    }),
    Case {
        needs_file: true,
        ..Case::new("sdf-file", |options| {
            let path = options.file.as_ref().ok_or("this case needs `--file`")?;
            Rig::new(options)?.source("sdf-file", &std::fs::read_to_string(path)?)
        })
    },
    Case::new("sdf-entities", scene::entities),
    Case::new("sdf-reload", scene::reload),
];

/// A device with no app around it.
struct Rig {
    device: wgpu::Device,
    queue: wgpu::Queue,
    adapter: String,
    size: UVec2,
    frames: Option<usize>,
    /// Where to write each shape for Fidget.
    folder: Option<PathBuf>,
}

/// A field for the plain tracer: its name, and its WGSL.
type Form = (&'static str, String);

/// A camera that circles a box, at this time.
fn orbit(bounds: Aabb3d, time: f32) -> Transform {
    let (centre, reach) = (
        Vec3::from(bounds.center()),
        bounds.half_size().max_element(),
    );
    let direction = Quat::from_rotation_y(0.5 + time) * Vec3::new(0.0, 0.35, 1.0).normalize();
    Transform::from_translation(centre + direction * 3.6 * reach).looking_at(centre, Vec3::Y)
}

impl Rig {
    fn new(options: &Options) -> Result<Self, Box<dyn Error>> {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..default()
        }))?;
        let (device, queue) = block_on(adapter.request_device(&default()))?;
        Ok(Self {
            device,
            queue,
            adapter: adapter.get_info().name,
            size: options.size,
            frames: options.frames,
            folder: options.pictures.clone(),
        })
    }

    fn pixel(&self) -> f32 {
        2.0 * (FOV / 2.0).tan() / self.size.y as f32
    }

    /// The time of a frame, its preparation on the CPU included: with frames submitted back to
    /// back, as a game does, and with a wait for the GPU after each. The last frame is at time 0.
    fn time(&self, mut frame: impl FnMut(f32)) -> [f64; 2] {
        let mut orbit = |frames: usize, in_flight: usize| {
            let turn = |index: usize| std::f32::consts::TAU * index as f32 / frames as f32;
            let times = Vec::from_iter((0..frames).rev().map(turn));
            let run = |times: &[f32]| {
                let whole = time(|| {
                    times.iter().copied().for_each(&mut frame);
                    self.device.poll(wgpu::PollType::wait_indefinitely())
                });
                whole / times.len() as f64
            };
            median(times.chunks(in_flight).map(run).collect())
        };
        orbit(1, 1);
        let frames = self
            .frames
            .unwrap_or(((400.0 / orbit(2, 1)) as usize).clamp(3, 1000));
        [orbit(frames, 25), orbit(frames, 1)]
    }

    /// The share of the pixels whose hits are more than eight pixels' widths apart.
    fn differing(&self, a: &[f32], b: &[f32]) -> f64 {
        let differs = |(a, b): &(&f32, &f32)| (*a - *b).abs() > 8.0 * self.pixel() * a.min(**b);
        a.iter().zip(b).filter(differs).count() as f64 / a.len() as f64
    }

    fn boxes(&self, count: usize, moving: bool) -> Outcome {
        let boxes = Boxes::new(count, moving);
        let shape = sdf::compile(&boxes.source())?;
        let corners = boxes
            .boxes
            .iter()
            .flat_map(|shape| [-0.5, 0.5].map(|side| shape.centre + side * shape.size));
        let margin = Vec3::splat(boxes.swing + boxes.rounding + boxes.smooth / 2.0);
        let bounds = Aabb3d::from_point_cloud(Isometry3d::IDENTITY, corners).grow(margin);
        let mut forms = vec![("plain loop", boxes.loop_wgsl())];
        // Beyond this the driver takes many seconds over it, and it runs slower than the loop.
        if count <= 128 {
            forms.push(("plain straight-line", shape.wgsl.clone()));
        }
        self.compare(&format!("sdf-{count}"), shape, bounds, &forms, &|time| {
            bytemuck::cast_slice(&boxes.table(time)).to_vec()
        })
    }

    fn source(&self, name: &str, source: &str) -> Outcome {
        let shape = sdf::compile(source)?;
        let params = shape.defaults();
        let bounds = shape.program.bounds(Uniforms {
            params: &params,
            time: 0.0,
        });
        let bounds = bounds.filter(|bounds| bounds.half_size().is_finite());
        let bounds = bounds.ok_or("the shape is empty or unbounded")?;
        let forms = [("plain straight-line", shape.wgsl.clone())];
        self.compare(name, shape, bounds, &forms, &|_| {
            bytemuck::cast_slice(&params).to_vec()
        })
    }

    /// Times the tracer, and the plain one on the fastest of `forms`, whose `table` depends on the time.
    fn compare(
        &self,
        name: &str,
        shape: Compiled,
        bounds: Aabb3d,
        forms: &[Form],
        table: &dyn Fn(f32) -> Vec<u8>,
    ) -> Outcome {
        if let Some(folder) = &self.folder
            && let Some(text) = fidget::text(&shape, bounds, self.size)
        {
            std::fs::write(folder.join(name).with_extension("vm"), text)?;
        }
        let (params, is_true) = (
            shape.defaults(),
            shape.program.is_steady(shape.program.distance),
        );
        let mut probe = SdfProbe::new(&self.device, &self.queue, Arc::new(shape))?;
        let aspect = self.size.x as f32 / self.size.y as f32;
        let [ms, waited_ms] = self.time(|time| {
            let view = ProbeView {
                transform: orbit(bounds, time),
                clip_from_view: Mat4::perspective_infinite_reverse_rh(FOV, aspect, 0.1),
                size: self.size,
            };
            probe
                .trace(
                    view,
                    Uniforms {
                        params: &params,
                        time,
                    },
                )
                .expect("a usable size");
        });
        let ours = probe.distances()?;

        let timings = forms.iter().map(|(form, field)| {
            let plain = Plain::new(
                &self.device,
                &self.queue,
                field,
                bounds,
                self.size,
                self.pixel(),
            );
            let trace = |time, caution| {
                plain.trace(orbit(bounds, time).to_matrix(), time, caution, &table(time))
            };
            let picture = |caution| {
                trace(0.0, caution);
                plain.distances()
            };
            // It gets the longest steps that leave it all but 0.1% of the picture of short ones.
            let mut caution = 1.0;
            if !is_true {
                let careful = picture(0.3);
                while caution > 0.35 && self.differing(&picture(caution), &careful) > 0.001 {
                    caution -= 0.1;
                }
            }
            let [plain_ms, plain_waited_ms] = self.time(|time| trace(time, caution));
            (Measurement::new(ms, form, plain_ms))
                .with("waited_ms", waited_ms)
                .with("baseline_waited_ms", plain_waited_ms)
                .with("baseline_step", f64::from(caution))
                .with("differing", self.differing(&ours, &plain.distances()))
        });
        let fastest = timings.min_by(|a, b| a.baseline_ms.total_cmp(&b.baseline_ms));
        let covered = ours.iter().filter(|t| t.is_finite()).count() as f64 / ours.len() as f64;
        Ok((fastest.ok_or("there is no baseline")?)
            .with("covered", covered)
            .with("gpu_mib", probe.bytes() as f64 / f64::from(1 << 20))
            .with("adapter", self.adapter.clone()))
    }
}
