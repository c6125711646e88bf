//! Times whole frames of two apps, in turns, so that both meet the same machine.

use std::time::Duration;

use bevy::{
    log::LogPlugin,
    prelude::*,
    render::{
        pipelined_rendering::PipelinedRenderingPlugin,
        render_resource::PollType,
        renderer::{RenderAdapterInfo, RenderDevice},
    },
    time::TimeUpdateStrategy,
    winit::WinitPlugin,
};
use bevy_strata::{headless, prelude::*};

use crate::{
    Options, Outcome, gpu_clock,
    report::{Measurement, median, time},
};

/// What a scene is built from.
#[derive(Resource, Clone)]
pub struct Stage {
    pub target: Handle<Image>,
    pub size: UVec2,
    pub meshes: usize,
    pub file: Option<std::path::PathBuf>,
}

pub struct Timed {
    pub app: App,
    whole: Vec<f64>,
    cpu: Vec<f64>,
}

impl Timed {
    /// `setup` adds systems, which find the [`Stage`] as a resource.
    pub fn new(
        options: &Options,
        with_strata: bool,
        setup: impl FnOnce(&mut App),
    ) -> Result<Self, headless::HeadlessError> {
        let mut timed = Self::cold(options, with_strata, setup);
        if options.pipelined {
            (0..60).for_each(|_| timed.app.update());
        } else {
            headless::settle(&mut timed.app)?;
        }
        // Caches fill, and files load.
        (0..30).for_each(|_| timed.app.update());
        Ok(timed)
    }

    /// An app that has run no frame yet.
    pub fn cold(options: &Options, with_strata: bool, setup: impl FnOnce(&mut App)) -> Self {
        let plugins = DefaultPlugins
            .build()
            .disable::<WinitPlugin>()
            .disable::<LogPlugin>()
            .disable::<bevy::app::TerminalCtrlCHandlerPlugin>();
        let mut plugins = headless::plugins(plugins).set(AssetPlugin {
            watch_for_changes_override: Some(false),
            unapproved_path_mode: bevy::asset::UnapprovedPathMode::Allow,
            ..default()
        });
        if options.pipelined {
            plugins = plugins.enable::<PipelinedRenderingPlugin>();
        }
        let mut app = App::new();
        app.add_plugins(plugins)
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_micros(
                16_667,
            )));
        if with_strata {
            let cached = !options.uncached;
            app.add_plugins(StrataPlugin::default())
                .insert_resource(CacheSettings {
                    layers: cached,
                    shadows: cached,
                    ..default()
                });
        }
        let target = headless::target(app.world_mut(), options.size);
        app.insert_resource(Stage {
            target,
            size: options.size,
            meshes: options.meshes,
            file: options.file.clone(),
        });
        setup(&mut app);
        headless::start(&mut app);
        Self {
            app,
            whole: Vec::new(),
            cpu: Vec::new(),
        }
    }

    /// Runs a frame and waits for the GPU.
    pub fn frame(&mut self) -> f64 {
        let cpu = time(|| self.app.update());
        let whole = cpu + time(|| self.device().poll(PollType::wait_indefinitely()));
        self.cpu.push(cpu);
        self.whole.push(whole);
        whole
    }

    fn device(&self) -> &RenderDevice {
        self.app.world().resource()
    }

    /// Null where the back end keeps no account.
    fn gpu_mebibytes(&self) -> Option<f64> {
        Some(
            self.device()
                .wgpu_device()
                .generate_allocator_report()?
                .total_allocated_bytes as f64
                / f64::from(1 << 20),
        )
    }

    /// In frames of their own, since reading the clock costs time.
    fn gpu_ms(&mut self) -> Option<f64> {
        gpu_clock::time_frames(&mut self.app, self.whole.len()).map(|times| mean(&times))
    }

    pub fn picture(&self) -> Option<Image> {
        headless::read(&self.app, &self.app.world().resource::<Stage>().target).ok()
    }
}

fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

/// Times each app, and returns the means of whole frames and of their CPU part. A median would
/// hide the frames in which a cache is refilled.
pub fn race<const N: usize>(options: &Options, mut apps: [&mut Timed; N]) -> [(f64, f64); N] {
    const TURNS: usize = 5;
    let slowest = apps
        .iter_mut()
        .map(|app| median((0..5).map(|_| app.frame()).collect()))
        .fold(0.0, f64::max);
    let frames = options
        .frames
        .unwrap_or((1000.0 / slowest) as usize)
        .div_ceil(TURNS)
        .max(2);
    for app in &mut apps {
        (app.whole, app.cpu) = default();
    }
    for _ in 0..TURNS {
        for app in &mut apps {
            (0..frames).for_each(|_| _ = app.frame());
        }
    }
    apps.map(|app| (mean(&app.whole), mean(&app.cpu)))
}

/// Times a scene with the plugin and without. `ours` and `stock` add what differs between them.
pub fn against_stock(
    options: &Options,
    name: &str,
    ours: impl FnOnce(&mut App),
    stock: impl FnOnce(&mut App),
) -> Outcome {
    let (mut ours, mut stock) = (
        Timed::new(options, true, ours)?,
        Timed::new(options, false, stock)?,
    );
    let [(ms, cpu_ms), (stock_ms, stock_cpu_ms)] = race(options, [&mut ours, &mut stock]);
    if let Some(error) = ours.app.world().resource::<GraphStatus>().errors().pop() {
        return Err(error.into());
    }
    if let Some(folder) = &options.pictures {
        for (app, side) in [(&ours, "strata"), (&stock, "stock")] {
            let picture = app.picture().ok_or("there is no picture to write")?;
            picture
                .try_into_dynamic()?
                .save(folder.join(format!("{name}-{side}.png")))?;
        }
    }
    Ok(Measurement::new(ms, "stock Bevy", stock_ms)
        .with("cpu_ms", cpu_ms)
        .with("baseline_cpu_ms", stock_cpu_ms)
        .with("gpu_ms", ours.gpu_ms())
        .with("baseline_gpu_ms", stock.gpu_ms())
        .with("gpu_mib", ours.gpu_mebibytes().map(f64::round))
        .with("baseline_gpu_mib", stock.gpu_mebibytes().map(f64::round))
        .with(
            "adapter",
            ours.app
                .world()
                .resource::<RenderAdapterInfo>()
                .name
                .clone(),
        ))
}
