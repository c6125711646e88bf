//! What the inspector adds to the CPU time of a frame: on the demo, and with 500 nodes.

#[path = "../../examples/demo/hud.rs"]
mod hud;
#[path = "../../examples/demo/scene.rs"]
mod scene;

use std::sync::Arc;

use bevy::{camera::RenderTarget, prelude::*};
use bevy_strata::{
    headless,
    inspector::{Inspector, InspectorPlugin, Tab},
    prelude::*,
};

use crate::{
    Case, Options, Outcome,
    compile::add_passes,
    frames::{Stage, Timed, race},
    report::Measurement,
};

pub const CASES: &[Case] = &[
    Case::new("inspector", |options| run(options, demo)),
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

/// With `open` unset, the app has no inspector at all.
fn app(
    options: &Options,
    scene: fn(&mut App),
    open: Option<bool>,
) -> Result<Timed, headless::HeadlessError> {
    Timed::new(options, true, |app| {
        let target = RenderTarget::from(app.world().resource::<Stage>().target.clone());
        if let Some(open) = open {
            let target = target.clone();
            let settings = Inspector {
                open,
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

/// `ms` is the CPU time of a frame with the dearest page open, and the other figures are what
/// each state adds to a frame without the plugin.
fn run(options: &Options, scene: fn(&mut App)) -> Outcome {
    let mut without = app(options, scene, None)?;
    let mut closed = app(options, scene, Some(false))?;
    let [(_, baseline), (_, closed)] = race(options, [&mut without, &mut closed]);
    let mut measurement =
        Measurement::new(0.0, "no inspector", baseline).with("closed_adds_ms", closed - baseline);
    let mut open = app(options, scene, Some(true))?;
    for tab in TABS {
        open.app.world_mut().resource_mut::<Inspector>().tab = tab;
        let [(_, without), (_, open)] = race(options, [&mut without, &mut open]);
        measurement.ms = measurement.ms.max(baseline + open - without);
        measurement = measurement.with(&format!("{tab:?}_adds_ms").to_lowercase(), open - without);
    }
    Ok(measurement)
}
