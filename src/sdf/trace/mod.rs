//! Draws shapes: marches rays in compute, and lights the hits with Bevy's own functions.
//!
//! The [`Tracer`](tracer::Tracer) holds each shape's grid, which every view shares. Each camera and
//! shadow map has [`Hits`](hits::Hits) of its own, which one pipeline for each of Bevy's passes
//! then draws.

mod draw;
mod drawables;
mod extract;
mod eye;
mod gpu;
mod hits;
mod image;
mod kernels;
mod modules;
mod pipelines;
mod primitives;
mod probe;
mod scene;
mod stats;
mod store;
mod tracer;
mod unclaimed;
mod views;

use bevy::{
    prelude::*,
    render::{Render, RenderApp, RenderPlugin, RenderStartup, RenderSystems},
};

use crate::{StrataApp, runtime::GraphStatus, stock::ViewLists};

pub(super) use eye::{HORIZON, is_invertible};
pub use modules::SdfLayer;
pub use probe::{ProbeError, ProbeView, SdfProbe, Work};
pub use stats::{SdfCounts, SdfStats};

pub(super) fn build(app: &mut App) {
    let render_plugins = app.get_added_plugins::<RenderPlugin>();
    let synchronous = render_plugins
        .iter()
        .any(|plugin| plugin.synchronous_pipeline_compilation);
    if let Some(mut shaders) = app.world_mut().get_resource_mut::<Assets<Shader>>() {
        _ = shaders.insert(&pipelines::SHADER, pipelines::shader());
    }
    app.register_type::<SdfLayer>()
        .add_module::<modules::SdfModule>()
        .add_module::<modules::SdfLayerModule>();
    let stats = SdfStats::default();
    app.insert_resource(stats.clone());
    let status = app.world().get_resource::<GraphStatus>().cloned();
    let Some(render_app) = app.get_sub_app_mut(RenderApp) else {
        return;
    };
    let can_draw = resource_exists::<bevy::pbr::MeshPipeline>;
    let refuse = |mut scene: ResMut<scene::Scene>, extracted: Res<extract::ExtractedShapes>| {
        scene.requests.clear();
        if !extracted.shapes.is_empty() {
            warn_once!("SDF shapes are not drawn: they need Bevy's `PbrPlugin`");
        }
    };
    render_app
        .insert_resource(stats)
        .insert_resource(drawables::Setup {
            synchronous,
            status: status.unwrap_or_default(),
        })
        .init_resource::<ViewLists>()
        .init_resource::<extract::ExtractedShapes>()
        .init_resource::<scene::Scene>()
        .add_systems(RenderStartup, |mut scene: ResMut<scene::Scene>| {
            *scene = default()
        })
        .add_systems(
            Render,
            refuse
                .in_set(RenderSystems::PrepareResources)
                .run_if(not(can_draw))
                .ambiguous_with_all(),
        )
        .add_systems(ExtractSchedule, extract::extract)
        .add_systems(
            Render,
            scene::prepare
                .in_set(RenderSystems::PrepareResources)
                .run_if(can_draw),
        );
    unclaimed::build(render_app);
}
