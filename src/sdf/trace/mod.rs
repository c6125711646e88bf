//! Draws shapes: marches rays in compute, and lights the hits with Bevy's own functions.
//!
//! The [`Tracer`](tracer::Tracer) holds each shape's grid, which every view shares. Each camera and
//! shadow map has [`Hits`](hits::Hits) of its own, which one pipeline for each of Bevy's passes
//! then draws.

mod draw;
mod extract;
mod eye;
mod gpu;
mod hits;
mod kernels;
mod pipelines;
mod probe;
mod scene;
mod store;
mod tracer;

use bevy::{
    prelude::*,
    render::{Render, RenderApp, RenderPlugin, RenderStartup, RenderSystems},
};

pub(super) use eye::{HORIZON, is_invertible};
pub use probe::{ProbeError, ProbeView, SdfProbe};

pub(super) fn build(app: &mut App) {
    let render_plugins = app.get_added_plugins::<RenderPlugin>();
    let synchronous = render_plugins
        .iter()
        .any(|plugin| plugin.synchronous_pipeline_compilation);
    if let Some(mut shaders) = app.world_mut().get_resource_mut::<Assets<Shader>>() {
        _ = shaders.insert(&pipelines::SHADER, pipelines::shader());
    }
    let Some(render_app) = app.get_sub_app_mut(RenderApp) else {
        return;
    };
    let can_draw = resource_exists::<bevy::pbr::MeshPipeline>;
    render_app
        .insert_resource(scene::Synchronous(synchronous))
        .init_resource::<extract::ExtractedShapes>()
        .init_resource::<scene::Scene>()
        .add_systems(RenderStartup, |mut scene: ResMut<scene::Scene>| {
            *scene = default()
        })
        .add_systems(ExtractSchedule, extract::extract)
        .add_systems(
            Render,
            scene::prepare
                .in_set(RenderSystems::PrepareResources)
                .run_if(can_draw),
        );

    use bevy::{
        core_pipeline::{
            Core3d, Core3dSystems, core_3d::main_opaque_pass_3d, prepass::node::early_prepass,
        },
        pbr::*,
        render::renderer::{CurrentView, RenderContext},
    };
    use pipelines::Pass;
    let pass = |wanted: fn(Pass) -> bool| {
        move |world: &World, mut context: RenderContext| {
            let view = world.resource::<CurrentView>().0;
            let cascades = world
                .get::<ViewLightEntities>(view)
                .into_iter()
                .flat_map(|views| &views.lights);
            for &view in cascades.chain([&view]) {
                draw::draw(world, view, wanted, context.command_encoder());
            }
        }
    };
    render_app.add_systems(
        Core3d,
        (
            pass(|pass| matches!(pass, Pass::Prepass { .. }))
                .in_set(Core3dSystems::Prepass)
                .before(early_prepass),
            pass(|pass| pass == Pass::Shadow)
                .after(per_view_shadow_pass::<true>)
                .after(shared_shadow_pass::<true>)
                .before(Core3dSystems::MainPass),
            pass(|pass| matches!(pass, Pass::Lit(_)))
                .in_set(Core3dSystems::MainPass)
                .before(main_opaque_pass_3d),
        ),
    );
}
