//! The graph that the plugin starts with.

mod composite;
mod scene;

use std::sync::Arc;

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{CameraView, Canvas, Layers, Stage};
use crate::{
    graph::{GraphError, NodeId, Source},
    layer::Layer,
    runtime::{CameraInfo, FrameGraph, NodeGraph},
};

/// Draws every `Camera3d` and `Camera2d` on a window or an image. For each camera:
///
/// ```text
/// camera -> clear -> shadow -> mesh -> effects -> capture -> style --+
///    |                  ^        ^                                   |
///    +-----> cull ------+--------+                                   +-> overlay -> compositor
///    +-----> modules, such as the UI ----------------------> style --+
/// ```
///
/// Modules that draw into the scene, such as the SDF tracer, get nodes between the mesh stages.
#[derive(Default)]
pub struct DefaultGraph {
    extensions: Vec<(Stage, Extension)>,
}

type Extension =
    Box<dyn Fn(&mut NodeGraph, Insertion) -> Result<Source<Canvas>, GraphError> + Send + Sync>;

/// A place in one camera's chain where nodes can be put.
#[derive(Clone, Copy)]
pub struct Insertion<'a> {
    /// The camera's configuration.
    pub info: &'a CameraInfo,
    /// Its camera node's output.
    pub camera: Source<CameraView>,
    /// Its canvas so far.
    pub canvas: Source<Canvas>,
}

impl DefaultGraph {
    /// Adds nodes to every camera's chain, after `stage`, which is at most [`Stage::Tonemapping`].
    /// `extend` is called in each rebuild: it makes its nodes with [`ensure`](crate::graph::Graph::ensure),
    /// and returns the canvas to go on with.
    pub fn with(
        mut self,
        stage: Stage,
        extend: impl Fn(&mut NodeGraph, Insertion) -> Result<Source<Canvas>, GraphError>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.extensions.push((
            stage.clamp(Stage::Shadows, Stage::Tonemapping),
            Box::new(extend),
        ));
        self
    }
}

impl FrameGraph for DefaultGraph {
    fn on_cameras_change(
        &mut self,
        graph: &mut NodeGraph,
        cameras: &[Arc<CameraInfo>],
    ) -> Result<(), GraphError> {
        graph.rebuild(|graph| {
            let mut builder = Builder {
                graph,
                extensions: &self.extensions,
                built: default(),
                layer_readers: Vec::new(),
            };
            builder.scenes(cameras)?;
            builder.targets(cameras)?;
            builder.connect_layer_readers()
        })
    }
}

struct Builder<'a> {
    graph: &'a mut NodeGraph,
    extensions: &'a [(Stage, Extension)],
    built: EntityHashMap<BuiltCamera>,
    /// Inputs that want a camera's layer, which may not have been built yet.
    layer_readers: Vec<(Entity, NodeId, &'static str)>,
}

/// What one camera offers to its target.
#[derive(Clone)]
struct BuiltCamera {
    camera: Source<CameraView>,
    /// The finished canvas and the layer taken from it.
    scene: Option<(Source<Canvas>, Source<Layers>)>,
    module_layers: Vec<ModuleLayer>,
}

#[derive(Clone)]
struct ModuleLayer {
    name: String,
    layers: Source<Layers>,
    style: Layer,
    stacking: i32,
    is_ui: bool,
}

impl Builder<'_> {
    fn connect_layer_readers(&mut self) -> Result<(), GraphError> {
        for &(camera, reader, input) in &self.layer_readers {
            let layer = self.built.get(&camera).and_then(|built| {
                let scene = built.scene.map(|(_, layer)| layer);
                scene.or(built
                    .module_layers
                    .iter()
                    .min_by_key(|layer| layer.stacking)
                    .map(|layer| layer.layers))
            });
            if let Some(layer) = layer {
                self.graph
                    .connect_by_name(layer.node(), layer.port(), reader, input)?;
            }
        }
        Ok(())
    }
}
