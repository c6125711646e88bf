//! The built-in node types. Their options are part of the file format, so they are not the nodes'
//! own fields, which may change.

use std::path::Path;

use bevy::{camera::visibility::RenderLayers, prelude::*};
use serde::Deserialize;

use super::{NodeFile, NodeTypes};
use crate::{
    gpu::{NodeError, NodeResult},
    layer::{Filter, LightMode},
    nodes::*,
};

pub(super) fn register(app: &mut App) {
    NodeTypes::register(app, "capture", |(), _| Ok(CaptureNode));
    NodeTypes::register(app, "cull", cull);
    NodeTypes::register(app, "effect", effect);
    NodeTypes::register(app, "mesh", mesh);
    NodeTypes::register(app, "shadow", |(), _| Ok(ShadowNode));
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Cull {
    mode: LightMode,
    /// Not `usize`: a set of render layers takes memory up to its highest.
    layers: Option<Vec<u16>>,
    with: Vec<String>,
    without: Vec<String>,
}

fn cull(options: Cull, file: &mut NodeFile) -> NodeResult<CullNode> {
    let tags =
        |names: &[String]| -> NodeResult<_> { names.iter().map(|name| file.tag(name)).collect() };
    let layers = |layers: Vec<u16>| RenderLayers::from_iter(layers.into_iter().map(usize::from));
    let mut filter = Filter::default();
    filter.layers = options.layers.map(layers);
    (filter.with, filter.without) = (tags(&options.with)?, tags(&options.without)?);
    Ok(CullNode {
        mode: options.mode,
        filter: (!filter.keeps_everything()).then_some(filter),
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Effect {
    shader: String,
    #[serde(default)]
    kind: EffectKind,
    #[serde(default)]
    reads: Reads,
    #[serde(default)]
    uniform: Vec<f32>,
}

/// What a uniform buffer holds on every adapter.
const MAX_FLOATS: usize = 4096;

fn effect(options: Effect, file: &mut NodeFile) -> NodeResult<EffectNode> {
    let (shader, floats) = (&options.shader, options.uniform.len());
    if Path::new(shader).extension().is_none_or(|is| is != "wgsl") {
        return Err(NodeError::failed(format!(
            "`{shader}` is not a `.wgsl` file"
        )));
    }
    if floats > MAX_FLOATS {
        return Err(NodeError::failed(format!(
            "the uniform has {floats} numbers, and the limit is {MAX_FLOATS}"
        )));
    }
    file.reads_normals |= options.reads.normals;
    let node = EffectNode::new(file.load(shader)?, options.kind, options.reads);
    Ok(node.with_uniform(&options.uniform))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Mesh {
    until: Option<Stage>,
}

fn mesh(options: Mesh, _: &mut NodeFile) -> NodeResult<MeshNode> {
    match options.until.unwrap_or(Stage::Tonemapping) {
        until if until <= Stage::Tonemapping => Ok(MeshNode { until }),
        _ => Err(NodeError::failed("`until` is at most Tonemapping")),
    }
}
