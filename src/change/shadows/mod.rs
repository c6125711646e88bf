//! Keeps shadow maps until their light or a caster changes.
//!
//! Bevy clears a map in the first pass that draws into it, so one that is skipped keeps its picture.

mod arrays;
mod cascades;
mod hold;
mod movers;
mod stills;

use std::collections::HashMap;

use bevy::{
    pbr::{LightEntity, PendingShadowQueues, ShadowView, ViewLightEntities},
    prelude::*,
    render::{
        RenderApp, RenderStartup,
        camera::{DirtySpecializations, SortedCameras},
        occlusion_culling::OcclusionCulling,
        view::{
            ExtractedView, RenderShadowMapVisibleEntities, RenderVisibleEntities,
            RenderVisibleEntitiesClass, RetainedViewEntity,
        },
    },
};

use super::{Changes, Reason, Viewer, image_of, scene::has_stopped_waiting, visibility_change};
use arrays::Arrays;
use movers::twin_of;
use stills::Stills;

/// What the shadow maps of the graph's cameras took in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShadowWork {
    /// The maps that were not kept as they were.
    pub maps: usize,
    /// Those of them whose still casters were copied, not drawn.
    pub copied_maps: usize,
    /// The meshes drawn, once for each map.
    pub casters: usize,
    /// How much of [`CacheSettings::shadow_budget`](super::CacheSettings::shadow_budget) is in use.
    pub bytes: u64,
}

/// Where a map lies and what it looks at. If any of it changes, the map must be drawn again.
#[derive(PartialEq)]
struct Placement {
    texture: wgpu::Texture,
    /// A point light's layer is known only from Bevy's name for the pass.
    layer: (String, Option<u32>),
    lens: (Mat4, GlobalTransform),
}

struct Map {
    /// In the render world.
    light: Entity,
    placement: Placement,
    is_fresh: bool,
    is_observed: bool,
    /// Whether the casters that are not in a twin have been drawn since they last changed.
    has_drawn_still_casters: bool,
    /// For how much longer a picture of those is worth its memory.
    wanted_frames: u32,
}

#[derive(Resource, Default)]
pub(crate) struct ShadowCache {
    maps: HashMap<RetainedViewEntity, Map>,
    stills: Stills,
    /// How many modules draw into shadow maps, in this frame and the last.
    modules: [usize; 2],
    work: ShadowWork,
}

pub(super) fn build(app: &mut App) {
    hold::build(app);
    let render_app = app.sub_app_mut(RenderApp);
    render_app.add_systems(RenderStartup, |world: &mut World| {
        world.insert_resource(ShadowCache::default())
    });
    arrays::build(render_app);
    movers::build(render_app);
}

fn casters_of(
    world: &World,
    light: Entity,
    map: RetainedViewEntity,
) -> Option<&RenderVisibleEntities> {
    let lists = world.get::<RenderShadowMapVisibleEntities>(light)?;
    lists.subviews.get(&map)
}

/// Whether all that has left each list has entered the other, and nothing else has.
fn have_only_traded(a: &RenderVisibleEntitiesClass, b: &RenderVisibleEntitiesClass) -> bool {
    a.added_entities == b.removed_entities && a.removed_entities == b.added_entities
}

/// Why a map's still casters have changed, and why its picture has.
fn caster_changes(world: &World, light: Entity, id: RetainedViewEntity) -> [Option<Reason>; 2] {
    let changes = world.resource::<Changes>();
    // What the last camera draws can reach a shadow only by feedback.
    let last_camera = world.resource::<SortedCameras>().0.last();
    let last_target = last_camera.and_then(|camera| image_of(camera.target.as_ref()));
    let queues = world.get_resource::<PendingShadowQueues>();
    let [still, moving] = [id, twin_of(id)].map(|id| {
        let list = casters_of(world, light, id);
        let has_caught_up = queues.is_some_and(|queues| has_stopped_waiting(queues, id));
        let change = has_caught_up
            .then_some(Reason::Incomplete)
            .or_else(|| changes.among(list?, world, last_target));
        (list, change, list.and_then(visibility_change))
    });
    let meshes = [still.0, moving.0].map(|list| list?.get::<Mesh3d>());
    let came_or_went = match meshes {
        [Some(still), Some(moving)] if have_only_traded(still, moving) => None,
        _ => still.2.clone().or(moving.2),
    };
    [
        still.1.clone().or(still.2),
        still.1.or(moving.1).or(came_or_went),
    ]
}

impl ShadowCache {
    /// Looks at the point and spot maps. One that has changed counts as a change of its light, so
    /// the cameras that see the light are drawn again.
    pub(super) fn begin_frame(world: &mut World) {
        world.resource_scope(|world, cache: Mut<Self>| {
            let cache = cache.into_inner();
            cache.maps.retain(|_, map| {
                map.wanted_frames = map.wanted_frames.saturating_sub(1);
                std::mem::take(&mut map.is_observed)
            });
            cache.stills.trim(Self::budget_for_stills(world), |id| {
                cache.maps.get(id).is_some_and(|map| map.wanted_frames > 0)
            });
            cache.modules = [0, cache.modules[0]];
            cache.work = default();
            for view in world.resource::<Arrays>().lamp_views.clone() {
                if let Some((light, reason)) = cache.observe(world, view, false) {
                    world
                        .resource_mut::<Changes>()
                        .mark(Viewer::Drawable(light), reason);
                }
            }
        });
    }

    fn budget_for_stills(world: &World) -> u64 {
        let budget = world.resource::<Changes>().settings.shadow_budget;
        budget.saturating_sub(world.resource::<Arrays>().extra_bytes())
    }

    /// What the maps have taken in this frame.
    pub fn work(world: &World) -> ShadowWork {
        let cache = world.resource::<Self>();
        ShadowWork {
            bytes: cache.stills.bytes() + world.resource::<Arrays>().extra_bytes(),
            ..cache.work
        }
    }

    /// The meshes in a map's own list.
    fn count_casters(&self, world: &World, id: RetainedViewEntity) -> usize {
        let meshes =
            (self.maps.get(&id)).and_then(|map| casters_of(world, map.light, id)?.get::<Mesh3d>());
        meshes.map_or(0, |meshes| {
            meshes.entities_cpu_culling.len() + meshes.entities_gpu_culling.len()
        })
    }

    /// Why a camera's sun shadows may look different.
    pub(super) fn observe_cascades(world: &mut World, camera: Entity) -> Option<Reason> {
        world.resource_scope(|world, mut cache: Mut<Self>| {
            let cascades = &world.get::<ViewLightEntities>(camera)?.lights;
            let is_disturbed = world.resource::<Arrays>().disturbed.contains(&camera);
            cascades.iter().fold(None, |found, &view| {
                cache
                    .observe(world, view, is_disturbed)
                    .map(|(_, reason)| reason)
                    .or(found)
            })
        })
    }

    /// The map's main-world light, and why the map has changed in this frame, if it has.
    fn observe(
        &mut self,
        world: &World,
        view: Entity,
        is_disturbed: bool,
    ) -> Option<(Entity, Reason)> {
        let view = world.get_entity(view).ok()?;
        let (extracted, target) = (view.get::<ExtractedView>()?, view.get::<ShadowView>()?);
        let (LightEntity::Directional { light_entity, .. }
        | LightEntity::Point { light_entity, .. }
        | LightEntity::Spot { light_entity }) = *view.get()?;
        let id = extracted.retained_view_entity;
        let layer = world.resource::<Arrays>().layer_of.get(&view.id()).copied();
        let placement = Placement {
            texture: target.depth_attachment.view.texture().clone(),
            layer: (target.pass_name.clone(), layer),
            lens: (extracted.clip_from_view, extracted.world_from_view),
        };
        let earlier = self.maps.remove(&id);
        let wanted_frames = earlier.as_ref().map_or(0, |map| map.wanted_frames);
        let earlier = earlier.filter(|map| map.placement == placement);
        let of_all = match &earlier {
            None => Some(Reason::Component(id.main_entity.id(), "shadow map".into())),
            Some(_) if world.resource::<DirtySpecializations>().views.contains(&id) => {
                Some(Reason::Asset("Material".into()))
            }
            Some(_) => world.resource::<Changes>().everything.clone(),
        };
        let [of_still_casters, reason] = match of_all {
            Some(_) => [of_all.clone(), of_all],
            None => caster_changes(world, light_entity, id),
        };
        if of_still_casters.is_some() {
            self.stills.forget(id);
        }
        let can_last = !is_disturbed && !view.contains::<OcclusionCulling>();
        let map = Map {
            light: light_entity,
            placement,
            is_fresh: can_last
                && reason.is_none()
                && earlier.as_ref().is_some_and(|map| map.is_fresh),
            is_observed: true,
            has_drawn_still_casters: of_still_casters.is_none()
                && earlier.is_some_and(|map| map.has_drawn_still_casters),
            wanted_frames,
        };
        self.maps.insert(id, map);
        Some((id.main_entity.id(), reason?))
    }

    /// Whether a stock camera would read a point or spot map that is out of date.
    pub fn is_owed_to_stock(world: &World) -> bool {
        let mut shared = (world.resource::<Self>().maps.iter())
            .filter(|(id, _)| id.auxiliary_entity.id() == Entity::PLACEHOLDER);
        world.resource::<Arrays>().has_stock_reader && shared.any(|(_, map)| !map.is_fresh)
    }

    /// The views of the maps that a camera reads.
    pub fn maps_of(world: &World, camera: Entity) -> impl Iterator<Item = Entity> {
        let cascades = world
            .get::<ViewLightEntities>(camera)
            .into_iter()
            .flat_map(|cascades| &cascades.lights);
        cascades
            .chain(&world.resource::<Arrays>().lamp_views)
            .copied()
    }

    /// Says that a module draws into shadow maps, and would draw something new into `outdated`.
    pub fn note_module(world: &mut World, outdated: Vec<Entity>) {
        let ids: Vec<_> = outdated
            .iter()
            .filter_map(|&view| Some(world.get::<ExtractedView>(view)?.retained_view_entity))
            .collect();
        let mut cache = world.resource_mut::<Self>();
        cache.modules[0] += 1;
        for id in ids {
            cache.maps.entry(id).and_modify(|map| map.is_fresh = false);
        }
    }

    /// Forgets all maps if a module that draws into them has come or gone.
    pub fn end_deciding(&mut self) {
        if self.modules[0] != self.modules[1] {
            self.maps.values_mut().for_each(|map| map.is_fresh = false);
        }
    }

    /// Leaves only the point and spot maps that must be drawn in `views`, and takes those to be drawn.
    pub fn plan_lamps(world: &mut World, views: &mut Vec<Entity>) {
        Self::keep_outdated(world, views, true);
        let cache = world.resource::<Self>();
        let drawn = views
            .iter()
            .filter_map(|&view| world.get::<ExtractedView>(view));
        let casters = drawn.map(|map| cache.count_casters(world, map.retained_view_entity));
        let casters: usize = casters.sum();
        world.resource_mut::<Self>().work.casters += casters;
    }

    fn keep_outdated(world: &mut World, views: &mut Vec<Entity>, is_undisturbed: bool) {
        world.resource_scope(|world, mut cache: Mut<Self>| {
            let Changes {
                settings,
                incomplete,
                ..
            } = world.resource::<Changes>();
            let can_keep = is_undisturbed && settings.shadows;
            views.retain(|&view| {
                let map = world
                    .get::<ExtractedView>(view)
                    .and_then(|view| cache.maps.get_mut(&view.retained_view_entity));
                map.is_none_or(|map| {
                    let is_kept = map.is_fresh && can_keep && !settings.verify;
                    map.is_fresh = is_kept || (can_keep && !incomplete);
                    !is_kept
                })
            });
            cache.work.maps += views.len();
        });
    }
}
