//! A graph of your own, in place of the default one. It wires the first camera's nodes by hand, and
//! sets a global uniform that its effect reads.

use std::sync::Arc;

use bevy::prelude::*;
use bevy_strata::prelude::*;

#[cfg(not(test))]
mod common;

#[cfg(not(test))]
fn main() -> AppExit {
    common::run(plugin)
}

/// Grey to the left of a line that sweeps over the picture.
struct Wipe(Handle<Shader>);

impl FrameGraph for Wipe {
    fn on_cameras_change(
        &mut self,
        graph: &mut NodeGraph,
        cameras: &[Arc<CameraInfo>],
    ) -> Result<(), GraphError> {
        graph.rebuild(|graph| {
            let Some(info) = cameras.first() else {
                return Ok(());
            };
            let wipe = EffectNode::new(self.0.clone(), EffectKind::Fragment, Reads::COLOR);
            let camera = graph.ensure("camera", CameraNode(info.clone()));
            let target = graph.ensure("target", TargetNode(info.clone()));
            let clear = graph.ensure("clear", ClearNode::default());
            let mesh = graph.ensure("mesh", MeshNode::default());
            let wipe = graph.ensure("wipe", wipe);
            let capture = graph.ensure("capture", CaptureNode);
            let compositor = graph.ensure("compositor", CompositorNode);

            graph.connect(camera.output(CameraNode::CAMERA), clear, ClearNode::CAMERA)?;
            graph.connect(clear.output(ClearNode::CANVAS), mesh, MeshNode::CANVAS)?;
            graph.connect(mesh.output(MeshNode::DRAWN), wipe, EffectNode::CANVAS)?;
            graph.connect(wipe.output(EffectNode::DRAWN), capture, CaptureNode::CANVAS)?;
            let layer = capture.output(CaptureNode::LAYER);
            graph.connect(layer, compositor, CompositorNode::LAYERS)?;
            let target = target.output(TargetNode::TARGET);
            graph.connect(target, compositor, CompositorNode::TARGET)
        })
    }

    fn on_execute_begin(&mut self, frame: &mut FrameStart) -> Result<(), GraphError> {
        let seconds = frame.main.resource::<Time>().elapsed_secs();
        frame.set_globals(&(0.5 + 0.3 * seconds.sin()));
        Ok(())
    }
}

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn);
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>, mut graph: ResMut<ActiveGraph>) {
    graph.set(Wipe(assets.load("examples/wipe.wgsl")));
    let eye = Transform::from_xyz(0.0, 2.5, 5.0).looking_at(Vec3::Y * 0.5, Vec3::Y);
    commands.spawn((Camera3d::default(), eye));
}
