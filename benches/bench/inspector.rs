//! What the inspector adds to the CPU time of a frame: on the demo, and with 500 nodes.

#[path = "../../examples/demo/hud.rs"]
mod hud;
#[path = "../../examples/demo/scene.rs"]
mod scene;

use std::{fs, sync::Arc};

use bevy::{camera::RenderTarget, prelude::*};
use bevy_strata::{
    headless,
    inspector::{Inspector, InspectorPlugin, Tab},
    prelude::*,
};

use crate::{
    Case, Options, Outcome,
    compile::add_passes,
    frames::{Stage, Timed},
    report::Measurement,
};

pub const CASES: &[Case] = &[
    Case::new("inspector", |options| run(options, demo)),
    Case::new("inspector-paused", |options| run(options, paused)),
    Case::new("inspector-500", |options| run(options, crowded)),
];

const TABS: [Tab; 7] = [
    Tab::Graph,
    Tab::Layers,
    Tab::Textures,
    Tab::Time,
    Tab::Probe,
    Tab::Sdf,
    Tab::Switches,
];

fn demo(app: &mut App) {
    app.add_plugins((scene::plugin, hud::plugin));
}

/// The demo with its layers cached, whose frames are short even on a software adapter.
fn paused(app: &mut App) {
    demo(app);
    app.world_mut().resource_mut::<Time<Virtual>>().pause();
}

struct Passes;

impl FrameGraph for Passes {
    fn on_active(&mut self, graph: &mut NodeGraph) -> Result<(), GraphError> {
        add_passes(graph, 500)
    }

    fn on_cameras_change(
        &mut self,
        _: &mut NodeGraph,
        _: &[Arc<CameraInfo>],
    ) -> Result<(), GraphError> {
        Ok(())
    }
}

fn crowded(app: &mut App) {
    app.world_mut().resource_mut::<ActiveGraph>().set(Passes);
    app.add_systems(Startup, |mut commands: Commands| {
        _ = commands.spawn(Camera2d)
    });
}

fn app(
    options: &Options,
    scene: fn(&mut App),
    has_inspector: bool,
) -> Result<Timed, headless::HeadlessError> {
    Timed::new(options, true, |app| {
        let target = RenderTarget::from(app.world().resource::<Stage>().target.clone());
        if has_inspector {
            let target = target.clone();
            let settings = Inspector {
                target,
                ..default()
            };
            app.add_plugins(InspectorPlugin { settings });
        }
        app.add_observer(move |added: On<Add, Camera>, mut commands: Commands| {
            commands.entity(added.entity).insert(target.clone());
        });
        scene(app);
    })
}

/// Milliseconds that the main thread and Bevy's task pools have run, where the system tells.
/// A software driver's threads are left out, and so is waiting for them.
fn busy_ms() -> Option<f64> {
    // The running thread's account is brought up to date when it yields.
    std::thread::yield_now();
    let mut nanoseconds = 0.0;
    for task in fs::read_dir("/proc/self/task").ok()?.flatten() {
        let read = |file| fs::read_to_string(task.path().join(file)).unwrap_or_default();
        if task.file_name() == *std::process::id().to_string() || read("comm").contains(" Task") {
            nanoseconds += read("schedstat").split(' ').next()?.parse::<f64>().ok()?;
        }
    }
    Some(nanoseconds / 1e6)
}

/// The mean CPU time of a frame of each app. They take turns, once the panel has settled.
/// `is_touched` has the panel built in every frame, as it is under a moving pointer.
fn cpu_ms(options: &Options, apps: [&mut Timed; 2], is_touched: bool) -> [f64; 2] {
    let [without, with] = apps;
    let mut frames = |count: usize| {
        let mut sums = [0.0; 2];
        for _ in 0..count {
            if is_touched {
                with.app
                    .world_mut()
                    .resource_mut::<Inspector>()
                    .set_changed();
            }
            for (timed, sum) in [&mut *without, &mut *with].into_iter().zip(&mut sums) {
                let before = busy_ms();
                let waited = timed.frame();
                *sum += (before.zip(busy_ms())).map_or(waited, |(start, end)| end - start);
            }
        }
        sums.map(|sum| sum / count as f64)
    };
    frames(if is_touched { 2 } else { 36 });
    frames(options.frames.unwrap_or(84))
}

/// `ms` is the CPU time of a frame with the dearest page open, and the other figures are what
/// each state adds to a frame without the plugin.
fn run(options: &Options, scene: fn(&mut App)) -> Outcome {
    let mut without = app(options, scene, false)?;
    let mut with = app(options, scene, true)?;
    let [baseline, closed] = cpu_ms(options, [&mut without, &mut with], false);
    let mut measurement =
        Measurement::new(0.0, "no inspector", baseline).with("closed_adds_ms", closed - baseline);
    for tab in TABS {
        let mut inspector = with.app.world_mut().resource_mut::<Inspector>();
        (inspector.open, inspector.tab) = (true, tab);
        let [open, touched] = [false, true].map(|is_touched| {
            let [without, with] = cpu_ms(options, [&mut without, &mut with], is_touched);
            with - without
        });
        let page = format!("{tab:?}").to_lowercase();
        measurement.ms = measurement.ms.max(baseline + open);
        measurement = measurement
            .with(&format!("{page}_adds_ms"), open)
            .with(&format!("{page}_touched_adds_ms"), touched);
    }
    Ok(measurement)
}
