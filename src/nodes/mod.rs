//! The built-in nodes, and the default graph that joins them.

mod asset;
mod camera;
mod canvas;
mod compositor;
mod cull;
mod default_graph;
mod effect;
mod layers;
mod mesh;
mod module;
mod overlay;
mod paint;
mod shadow;

use bevy::{asset::embedded_asset, prelude::*, shader::load_shader_library};

pub use asset::{CameraGraph, GraphAsset, GraphFileError, NodeFile};
pub(crate) use asset::{NodeTypes, build as build_assets};
pub use camera::{CameraNode, CameraView, Target, TargetNode};
pub use canvas::{Canvas, CaptureNode, ClearNode};
pub use compositor::{CompositorNode, FlattenNode};
pub use cull::CullNode;
pub use default_graph::{DefaultGraph, Insertion};
pub(crate) use effect::register as register_effect;
pub use effect::{Effect, EffectKind, EffectLayer, EffectNode, EffectPlace, Reads};
pub use layers::{Layers, StyleNode};
pub use mesh::MeshNode;
pub use overlay::OverlayNode;
pub use shadow::{LightShadowsNode, ShadowMaps, ShadowNode};

pub use crate::stock::{MeshList, Stage};

pub(crate) fn build(app: &mut App) {
    load_shader_library!(app, "effect/effect.wgsl");
    embedded_asset!(app, "paint.wgsl");
    effect::build(app);
    paint::build(app);
}
