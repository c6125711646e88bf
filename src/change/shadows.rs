//! Keeps shadow maps until their light or a caster changes.
//!
//! Bevy clears a map in the first pass that draws into it, so one that is skipped keeps its picture.

use std::collections::HashMap;

use bevy::{
    core_pipeline::schedule::RootNonCameraView,
    ecs::entity::{EntityHashMap, EntityHashSet},
    pbr::{
        LightEntity, PendingShadowQueues, ShadowView, ViewLightEntities, ViewShadowBindings,
        prepare_lights,
    },
    prelude::*,
    render::{
        Render, RenderStartup, RenderSystems,
        camera::{DirtySpecializations, SortedCameras},
        occlusion_culling::OcclusionCulling,
        render_resource::*,
        renderer::RenderDevice,
        texture::DepthAttachment,
        view::{ExtractedView, RenderShadowMapVisibleEntities, RetainedViewEntity},
    },
};

use super::{Changes, Reason, Viewer, image_of, scene::has_stopped_waiting};
use crate::stock::view::AdoptedViews;

/// Where a map lies and what it looks at. If any of it changes, the map must be drawn again.
#[derive(PartialEq)]
struct Placement {
    texture: wgpu::Texture,
    /// Bevy's name for the pass holds the light's index, and spot lights' layers follow the cascades.
    layer: (String, usize),
    projection: Mat4,
    place: GlobalTransform,
}

struct Map {
    placement: Placement,
    is_fresh: bool,
    is_observed: bool,
}

/// One camera's sun shadow maps: the array, and a view of each layer.
struct OwnArray {
    texture: Texture,
    whole: TextureView,
    layers: Vec<TextureView>,
}

#[derive(Resource, Default)]
pub(crate) struct ShadowCache {
    maps: HashMap<RetainedViewEntity, Map>,
    arrays: EntityHashMap<OwnArray>,
    /// The cameras whose cascades no other camera overwrites.
    undisturbed: EntityHashSet,
    /// Point faces and spot lights.
    shared_views: Vec<Entity>,
    spot_count: usize,
    has_stock_reader: bool,
    /// How many modules draw into shadow maps, in this frame and the last.
    modules: [usize; 2],
}

pub(super) fn build(render_app: &mut SubApp) {
    render_app
        .add_systems(RenderStartup, |world: &mut World| {
            world.insert_resource(ShadowCache::default())
        })
        .add_systems(
            Render,
            give_arrays
                .after(prepare_lights)
                .in_set(RenderSystems::PrepareViews),
        );
}

/// Bevy has one array of cascades, which each camera overwrites in its turn. So all cameras but
/// one get an array of their own, while the budget lasts.
fn give_arrays(
    mut cache: ResMut<ShadowCache>,
    (changes, device, sorted, adopted): (
        Res<Changes>,
        Res<RenderDevice>,
        Res<SortedCameras>,
        Res<AdoptedViews>,
    ),
    mut cameras: Query<(&ViewLightEntities, &mut ViewShadowBindings)>,
    views: Query<&ExtractedView>,
    mut maps: Query<(
        Entity,
        &mut ShadowView,
        &LightEntity,
        Has<OcclusionCulling>,
        Has<RootNonCameraView>,
    )>,
) {
    let cache = &mut *cache;
    cache.shared_views = maps.iter().filter(|map| map.4).map(|map| map.0).collect();
    cache.spot_count = maps
        .iter()
        .filter(|map| matches!(map.2, LightEntity::Spot { .. }))
        .count();
    // Spot lights' maps are in the same array, and occlusion culling holds views of it.
    let can_swap =
        changes.settings.shadows && cache.spot_count == 0 && maps.iter().all(|map| !map.3);

    cache.has_stock_reader = sorted
        .0
        .iter()
        .any(|camera| cameras.contains(camera.entity) && !adopted.contains(camera.entity));
    let has_cascades = |&view: &Entity| {
        !adopted.is_parked(view)
            && cameras
                .get(view)
                .is_ok_and(|(cascades, _)| !cascades.lights.is_empty())
    };
    let users: Vec<_> = sorted
        .0
        .iter()
        .map(|camera| camera.entity)
        .filter(has_cascades)
        .collect();
    let mut earlier = std::mem::take(&mut cache.arrays);
    let mut budget = changes.settings.shadow_budget;
    for &view in users
        .iter()
        .filter(|&&view| can_swap && adopted.contains(view))
        .take(users.len().saturating_sub(1))
    {
        let Ok((cascades, mut bindings)) = cameras.get_mut(view) else {
            continue;
        };
        let model = &bindings.directional_light_depth_texture;
        let bytes = 4
            * u64::from(model.width())
            * u64::from(model.height())
            * u64::from(model.depth_or_array_layers());
        let Some(rest) = budget.checked_sub(bytes) else {
            break;
        };
        budget = rest;
        let array = earlier
            .remove(&view)
            .filter(|array| array.texture.size() == model.size());
        let array = array.unwrap_or_else(|| OwnArray::like(model, &device));
        for (&cascade, layer) in cascades.lights.iter().zip(&array.layers) {
            if let Ok((_, mut map, ..)) = maps.get_mut(cascade) {
                map.depth_attachment = DepthAttachment::new(layer.clone(), Some(0.0));
            }
        }
        bindings.directional_light_depth_texture = array.texture.clone();
        bindings.directional_light_depth_texture_view = array.whole.clone();
        cache.arrays.insert(view, array);
    }
    let shares_bevys = users.len() - cache.arrays.len() > 1;
    let undisturbed = users
        .into_iter()
        .filter(|view| !shares_bevys || cache.arrays.contains_key(view));
    let earlier = std::mem::replace(&mut cache.undisturbed, undisturbed.collect());
    // A camera that is not being drawn would not learn that another had used its maps.
    for (cascades, _) in cameras.iter_many(earlier.difference(&cache.undisturbed)) {
        for map in views.iter_many(&cascades.lights) {
            cache
                .maps
                .entry(map.retained_view_entity)
                .and_modify(|map| map.is_fresh = false);
        }
    }
}

impl OwnArray {
    fn like(model: &Texture, device: &RenderDevice) -> Self {
        let texture = device.create_texture(&TextureDescriptor {
            label: Some("strata cascades"),
            size: model.size(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: TextureDimension::D2,
            format: model.format(),
            usage: model.usage(),
            view_formats: &[],
        });
        let view = |dimension, base_array_layer, array_layer_count| {
            texture.create_view(&TextureViewDescriptor {
                dimension: Some(dimension),
                base_array_layer,
                array_layer_count,
                ..default()
            })
        };
        Self {
            whole: view(TextureViewDimension::D2Array, 0, None),
            layers: (0..model.depth_or_array_layers())
                .map(|layer| view(TextureViewDimension::D2, layer, Some(1)))
                .collect(),
            texture,
        }
    }
}

impl ShadowCache {
    /// Looks at the point and spot maps. One that has changed counts as a change of its light, so
    /// the cameras that see the light are drawn again.
    pub(super) fn begin_frame(world: &mut World) {
        world.resource_scope(|world, mut cache: Mut<Self>| {
            cache
                .maps
                .retain(|_, map| std::mem::take(&mut map.is_observed));
            cache.modules = [0, cache.modules[0]];
            for view in cache.shared_views.clone() {
                if let Some((light, reason)) = cache.observe(world, view) {
                    world
                        .resource_mut::<Changes>()
                        .mark(Viewer::Drawable(light), reason);
                }
            }
        });
    }

    /// Why a camera's sun shadows may look different.
    pub(super) fn observe_cascades(world: &mut World, camera: Entity) -> Option<Reason> {
        world.resource_scope(|world, mut cache: Mut<Self>| {
            let cascades = &world.get::<ViewLightEntities>(camera)?.lights;
            cascades.iter().fold(None, |found, &view| {
                cache
                    .observe(world, view)
                    .map(|(_, reason)| reason)
                    .or(found)
            })
        })
    }

    /// The map's main-world light, and why the map has changed in this frame, if it has.
    fn observe(&mut self, world: &World, view: Entity) -> Option<(Entity, Reason)> {
        let view = world.get_entity(view).ok()?;
        let (extracted, target, light) = (
            view.get::<ExtractedView>()?,
            view.get::<ShadowView>()?,
            view.get::<LightEntity>()?,
        );
        let (LightEntity::Directional { light_entity, .. }
        | LightEntity::Point { light_entity, .. }
        | LightEntity::Spot { light_entity }) = *light;
        let (id, changes) = (extracted.retained_view_entity, world.resource::<Changes>());
        let placement = Placement {
            texture: target.depth_attachment.view.texture().clone(),
            layer: (
                target.pass_name.clone(),
                if matches!(light, LightEntity::Spot { .. }) {
                    self.spot_count
                } else {
                    0
                },
            ),
            projection: extracted.clip_from_view,
            place: extracted.world_from_view,
        };
        let earlier = self
            .maps
            .remove(&id)
            .filter(|map| map.placement == placement);
        let in_list = || {
            let casters = world
                .get::<RenderShadowMapVisibleEntities>(light_entity)?
                .subviews
                .get(&id)?;
            // What the last camera draws can reach a shadow only by feedback.
            let last_target = world
                .resource::<SortedCameras>()
                .0
                .last()
                .and_then(|camera| image_of(camera.target.as_ref()));
            changes.in_list(casters, world, last_target)
        };
        let has_caught_up = world
            .get_resource::<PendingShadowQueues>()
            .is_some_and(|queues| has_stopped_waiting(queues, id));
        let reason = match &earlier {
            _ if has_caught_up => Some(Reason::Incomplete),
            None => Some(Reason::Component(id.main_entity.id(), "shadow map".into())),
            Some(_) if world.resource::<DirtySpecializations>().views.contains(&id) => {
                Some(Reason::Asset("Material".into()))
            }
            Some(_) => changes.everything.clone().or_else(in_list),
        };
        let is_fresh = reason.is_none()
            && earlier.is_some_and(|map| map.is_fresh)
            && !view.contains::<OcclusionCulling>();
        self.maps.insert(
            id,
            Map {
                placement,
                is_fresh,
                is_observed: true,
            },
        );
        Some((id.main_entity.id(), reason?))
    }

    /// Whether a stock camera would read a point or spot map that is out of date.
    pub fn is_owed_to_stock(world: &World) -> bool {
        let cache = world.resource::<Self>();
        let mut shared = cache
            .maps
            .iter()
            .filter(|(id, _)| id.auxiliary_entity.id() == Entity::PLACEHOLDER);
        cache.has_stock_reader && shared.any(|(_, map)| !map.is_fresh)
    }

    /// The views of the maps that a camera reads.
    pub fn maps_of(world: &World, camera: Entity) -> impl Iterator<Item = Entity> {
        let cascades = world
            .get::<ViewLightEntities>(camera)
            .into_iter()
            .flat_map(|cascades| &cascades.lights);
        cascades
            .chain(&world.resource::<Self>().shared_views)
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

    /// Leaves only the maps that must be drawn in `views`, and takes those to be drawn.
    pub fn keep_outdated(world: &mut World, views: &mut Vec<Entity>, is_undisturbed: bool) {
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
        });
    }

    /// Takes a camera's fresh cascades out of Bevy's list, which spares their GPU culling too.
    pub fn skip_fresh_cascades(world: &mut World, camera: Entity) {
        let Some(mut views) = world
            .get_mut::<ViewLightEntities>(camera)
            .map(|mut cascades| std::mem::take(&mut cascades.lights))
        else {
            return;
        };
        let is_undisturbed = world.resource::<Self>().undisturbed.contains(&camera);
        Self::keep_outdated(world, &mut views, is_undisturbed);
        world
            .entity_mut(camera)
            .insert(ViewLightEntities { lights: views });
    }
}
