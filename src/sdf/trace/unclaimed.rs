//! Draws shapes from inside Bevy's own schedule, for the views that no module draws them in: those
//! of stock cameras, and of cameras in a graph that has no modules.

use bevy::{
    core_pipeline::{
        Core3d, Core3dSystems, core_3d::main_opaque_pass_3d, prepass::node::early_prepass,
    },
    ecs::entity::EntityHashSet,
    pbr::{ShadowView, ViewLightEntities},
    prelude::*,
    render::{
        Render, RenderSystems,
        camera::ExtractedCamera,
        renderer::{CurrentView, RenderContext},
    },
};

use super::{
    draw::Drawing,
    scene::{self, Scene},
    views::Request,
};
use crate::{
    change::{Changes, Pace, Reason},
    gpu::NodeResult,
    stock::view::AdoptedViews,
};

#[derive(Resource, Default)]
struct Unclaimed {
    cameras: EntityHashSet,
    /// Whether the point and spot shadow maps are, which any camera's module would draw into.
    shared_maps: bool,
}

pub(super) fn build(render_app: &mut SubApp) {
    render_app
        .init_resource::<Unclaimed>()
        .init_resource::<AdoptedViews>()
        .add_systems(
            Render,
            (
                request.before(scene::prepare),
                note_changes.after(scene::prepare).ambiguous_with_all(),
            )
                .in_set(RenderSystems::PrepareResources),
        )
        .add_systems(
            Core3d,
            (
                draw_depth
                    .before(early_prepass)
                    .in_set(Core3dSystems::Prepass),
                draw_lit
                    .before(main_opaque_pass_3d)
                    .in_set(Core3dSystems::MainPass),
            ),
        );
}

fn request(
    mut scene: ResMut<Scene>,
    mut unclaimed: ResMut<Unclaimed>,
    cameras: Query<Entity, (With<ExtractedCamera>, With<Camera3d>)>,
    adopted: Res<AdoptedViews>,
) {
    let drawn = cameras.iter().filter(|&view| !adopted.is_parked(view));
    (unclaimed.cameras, unclaimed.shared_maps) = (drawn.collect(), true);
    for request in &scene.requests {
        if let Request::Scene(view) = request {
            unclaimed.cameras.remove(view);
            unclaimed.shared_maps = false;
        }
    }
    (scene.requests).extend(unclaimed.cameras.iter().copied().map(Request::Scene));
}

/// With no module to say what is new, a graph would keep its pictures and its shadow maps.
fn note_changes(
    (scene, unclaimed, adopted): (Res<Scene>, Res<Unclaimed>, Res<AdoptedViews>),
    mut changes: If<ResMut<Changes>>,
    pace: If<Res<Pace>>,
) {
    let is_adopted = |&view: &Entity| adopted.contains(view);
    if !scene.changed.is_empty() && unclaimed.cameras.iter().any(is_adopted) {
        changes.mark_everything(Reason::Module("SdfShape".into()));
    }
    if scene.drawables.waiting && !unclaimed.cameras.is_empty() {
        pace.ask_for_frame();
    }
}

fn draw_depth(world: &World, view: Res<CurrentView>, mut context: RenderContext) {
    let (view, unclaimed) = (view.0, world.resource::<Unclaimed>());
    if unclaimed.cameras.contains(&view) {
        let cascades = world.get::<ViewLightEntities>(view);
        for &cascade in cascades.iter().flat_map(|cascades| &cascades.lights) {
            draw(Drawing::of_shadow(world, cascade), &mut context);
        }
        draw(Drawing::of_prepass(world, view), &mut context);
    } else if unclaimed.shared_maps && world.get::<ShadowView>(view).is_some() {
        draw(Drawing::of_shadow(world, view), &mut context);
    }
}

fn draw_lit(world: &World, view: Res<CurrentView>, mut context: RenderContext) {
    if world.resource::<Unclaimed>().cameras.contains(&view.0) {
        draw(Drawing::of_scene(world, view.0), &mut context);
    }
}

/// What is not ready is left out, as it is from Bevy's own passes.
fn draw(drawing: NodeResult<Option<Drawing>>, context: &mut RenderContext) {
    if let Ok(Some(drawing)) = drawing {
        _ = drawing.draw_in_scene(context.command_encoder());
    }
}
