//! Whether a camera's scene would look different if it were drawn now.

use std::{ops::Range, sync::atomic::Ordering};

use bevy::{
    camera::visibility::RenderLayers,
    core_pipeline::prepass::MotionVectorPrepass,
    ecs::entity::EntityHashMap,
    light::{ShadowFilteringMethod, cluster::ClusterVisibilityClass},
    pbr::{ExtractedDirectionalLight, PendingMeshMaterialQueues, PendingPrepassMeshMaterialQueues},
    prelude::*,
    render::{
        Extract, RenderStartup,
        camera::{DirtySpecializations, ExtractedCamera, PendingQueues},
        render_asset::RenderAssetBytesPerFrameLimiter,
        sync_world::MainEntity,
        view::{ExtractedView, RenderVisibleEntities, RetainedViewEntity},
    },
    sprite_render::PendingMeshMaterial2dQueues,
};

use super::{Changes, Pace, Reason, ShadowCache, StillNames, Track};
use crate::{gpu::WaitingPipelines, layer::FreezeTemporal};

/// GPU light clustering sizes itself from a readback, which takes this many frames to come round twice.
const CLUSTER_FRAMES: u32 = 8;
/// Up to this many lights fit Bevy's default cluster lists whatever their place.
const LIGHTS_THAT_FIT: usize = 16;

#[derive(Default)]
struct Scene {
    lens: Option<(GlobalTransform, Mat4, bool, Option<Range<f32>>)>,
    /// This frame's answer, once it has been asked for.
    verdict: Option<Option<Reason>>,
    drawn_incomplete: bool,
    frames_to_settle: u32,
    has_settled_a_frame: bool,
}

/// By render-world view.
#[derive(Resource, Default)]
pub(crate) struct Scenes {
    views: EntityHashMap<Scene>,
    /// By main-world camera: an effect that changes with the frame number, and the frames after
    /// which it may be frozen.
    temporal: EntityHashMap<(&'static str, Option<u32>)>,
    pipelines: WaitingPipelines,
}

pub(super) fn build(render_app: &mut SubApp) {
    render_app
        .init_resource::<Scenes>()
        .add_systems(RenderStartup, |mut scenes: ResMut<Scenes>| {
            (scenes.views, scenes.pipelines) = default()
        })
        .add_systems(
            super::TrackChanges,
            find_temporal_effects.in_set(Track::Assets),
        );
}

fn find_temporal_effects(
    mut scenes: ResMut<Scenes>,
    cameras: Extract<Query<EntityRef, With<Camera>>>,
) {
    use bevy::{
        light::VolumetricFog, pbr, post_process::auto_exposure::AutoExposure,
        render::camera::TemporalJitter,
    };
    scenes.temporal.clear();
    for camera in &cameras {
        let effects = [
            ("TemporalJitter", camera.contains::<TemporalJitter>()),
            ("ContactShadows", camera.contains::<pbr::ContactShadows>()),
            (
                "ScreenSpaceReflections",
                camera.contains::<pbr::ScreenSpaceReflections>(),
            ),
            ("AutoExposure", camera.contains::<AutoExposure>()),
            (
                "VolumetricFog",
                camera
                    .get::<VolumetricFog>()
                    .is_some_and(|fog| fog.jitter != 0.0),
            ),
            (
                "ShadowFilteringMethod::Temporal",
                camera.get() == Some(&ShadowFilteringMethod::Temporal),
            ),
        ];
        if let Some((effect, _)) = effects.into_iter().find(|effect| effect.1) {
            let freeze = camera
                .get::<FreezeTemporal>()
                .map(|freeze| freeze.after_frames);
            scenes.temporal.insert(camera.id(), (effect, freeze));
        }
    }
}

/// Finishes this frame's changes, now that Bevy has queued and has compiled what it can.
pub(crate) fn begin_deciding(world: &mut World) {
    let pipelines =
        world.resource_scope(|world, mut scenes: Mut<Scenes>| scenes.pipelines.look(world));
    let is_rationing = world
        .get_resource::<RenderAssetBytesPerFrameLimiter>()
        .is_some_and(|limiter| {
            limiter.max_bytes.is_some() && limiter.bytes_written.load(Ordering::Relaxed) > 0
        });
    let unproved = world.resource::<StillNames>().unproved_system().cloned();
    let mut changes = world.resource_mut::<Changes>();
    changes.incomplete = pipelines.is_compiling || is_rationing;
    if is_rationing || pipelines.has_late_news {
        Reason::Incomplete.add_to(&mut changes.everything);
    }
    if let Some(system) = unproved {
        Reason::Unproved(system).add_to(&mut changes.everything);
    }
    if changes.incomplete {
        world.resource::<Pace>().ask_for_frame();
    }
    world.resource_mut::<Scenes>().views.retain(|_, scene| {
        scene.has_settled_a_frame = false;
        scene.verdict.take().is_some()
    });
    ShadowCache::begin_frame(world);
}

/// Whether an entity that waited for its material or mesh has now been queued.
pub(super) fn has_stopped_waiting(queues: &PendingQueues, view: RetainedViewEntity) -> bool {
    queues
        .get(&view)
        .is_some_and(|queue| !queue.prev_frame.is_subset(&queue.current_frame))
}

impl Scenes {
    /// Why the scene of `view` may look different from when this was last asked.
    pub fn change(world: &mut World, view: Entity) -> Option<Reason> {
        world.resource_scope(|world, mut scenes: Mut<Self>| {
            let Self {
                views, temporal, ..
            } = &mut *scenes;
            let scene = views.entry(view).or_default();
            if scene.verdict.is_none() {
                let in_cascades = ShadowCache::observe_cascades(world, view);
                scene.verdict = Some(scene.look(world, view, temporal, in_cascades));
            }
            scene.verdict.clone().flatten()
        })
    }

    /// Notes that the scene of `view` is being drawn.
    pub fn drawing(world: &mut World, view: Entity) {
        let incomplete = world.resource::<Changes>().incomplete;
        let has_motion = world.get::<MotionVectorPrepass>(view).is_some();
        let has_clusters =
            world.get::<Camera3d>(view).is_some() && clustered_lights(world, view) > 0;
        let camera = world.get::<MainEntity>(view).map(|camera| camera.id());
        let Self {
            views, temporal, ..
        } = world.resource_mut::<Self>().into_inner();
        let Some(scene) = views
            .get_mut(&view)
            .filter(|scene| !scene.has_settled_a_frame)
        else {
            return;
        };
        scene.has_settled_a_frame = true;
        let was_incomplete = std::mem::replace(&mut scene.drawn_incomplete, incomplete);
        let is_settling = match scene.verdict.as_ref().and_then(Option::as_ref) {
            None | Some(Reason::Settling) => true,
            Some(Reason::Incomplete) => !was_incomplete && scene.frames_to_settle > 0,
            Some(_) => false,
        };
        scene.frames_to_settle = match is_settling {
            true => scene.frames_to_settle.saturating_sub(1),
            false => {
                let to_freeze = camera
                    .and_then(|camera| temporal.get(&camera)?.1)
                    .unwrap_or(0);
                to_freeze.max(u32::from(has_motion)).max(if has_clusters {
                    CLUSTER_FRAMES
                } else {
                    0
                })
            }
        };
    }
}

fn clustered_lights(world: &World, view: Entity) -> usize {
    let lights = world
        .get::<RenderVisibleEntities>(view)
        .and_then(RenderVisibleEntities::get::<ClusterVisibilityClass>);
    let lights = lights
        .into_iter()
        .flat_map(|lights| &lights.entities_cpu_culling);
    lights
        .filter(|(light, _)| world.get::<ExtractedDirectionalLight>(*light).is_none())
        .count()
}

impl Scene {
    fn look(
        &mut self,
        world: &World,
        view: Entity,
        temporal: &EntityHashMap<(&'static str, Option<u32>)>,
        in_cascades: Option<Reason>,
    ) -> Option<Reason> {
        let changes = world.resource::<Changes>();
        let view = world.entity(view);
        let (Some(extracted), Some(camera), Some(visible)) = (
            view.get::<ExtractedView>(),
            view.get::<ExtractedCamera>(),
            view.get::<RenderVisibleEntities>(),
        ) else {
            return Some(Reason::Incomplete);
        };
        let (id, main) = (
            extracted.retained_view_entity,
            extracted.retained_view_entity.main_entity.id(),
        );
        let depth = camera
            .viewport
            .as_ref()
            .map(|viewport| viewport.depth.clone());
        let lens = Some((
            extracted.world_from_view,
            extracted.clip_from_view,
            extracted.invert_culling,
            depth,
        ));
        let moved = match std::mem::replace(&mut self.lens, lens) {
            None => Some(Reason::First),
            earlier if earlier == self.lens => None,
            Some((place, ..)) => Some(Reason::Component(
                main,
                if place == extracted.world_from_view {
                    "Projection"
                } else {
                    "GlobalTransform"
                }
                .into(),
            )),
        };

        let queues = [
            world
                .get_resource::<PendingMeshMaterialQueues>()
                .map(|queues| &queues.0),
            world
                .get_resource::<PendingPrepassMeshMaterialQueues>()
                .map(|queues| &queues.0),
            world
                .get_resource::<PendingMeshMaterial2dQueues>()
                .map(|queues| &queues.0),
        ];
        let is_incomplete = self.drawn_incomplete
            || queues
                .into_iter()
                .flatten()
                .any(|queues| has_stopped_waiting(queues, id));
        let layers = view.get::<RenderLayers>().unwrap_or_default();
        let unproved = match temporal.get(&main) {
            _ if !changes.settings.layers => Some(Reason::CachingOff),
            Some(&(effect, None)) => Some(Reason::Unproved(effect.into())),
            _ => world
                .resource::<DirtySpecializations>()
                .views
                .contains(&id)
                .then(|| Reason::Component(main, "Camera".into())),
        };
        let own_target = super::image_of(camera.target.as_ref());
        let change = Reason::weightiest([
            moved.as_ref(),
            is_incomplete.then_some(&Reason::Incomplete),
            changes.cameras.get(&main),
            changes.everything.as_ref(),
            changes.scenery.as_ref(),
            changes
                .render_layers
                .iter()
                .find(|(changed, _)| changed.intersects(layers))
                .map(|(_, reason)| reason),
            unproved.as_ref(),
            changes.in_list(visible, world, own_target).as_ref(),
            in_cascades.as_ref(),
        ]);

        match change {
            // An asset that arrives late must reach even a layer that is drawn on demand.
            Some(Reason::Asset(_)) if changes.assets_arrived => Some(Reason::Incomplete),
            None if self.frames_to_settle > 0 => {
                let clusters_may_overflow = clustered_lights(world, view.id()) > LIGHTS_THAT_FIT;
                Some(if clusters_may_overflow {
                    Reason::Incomplete
                } else {
                    Reason::Settling
                })
            }
            change => change,
        }
    }
}
