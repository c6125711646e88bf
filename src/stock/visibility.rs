//! Makes mesh lists decide what Bevy queues.
//!
//! Bevy's phases are retained, and updated from the difference between two frames' visible lists.
//! So a list must be applied before that difference is taken; at record time it is too late.

use std::{any::TypeId, sync::Arc};

use bevy::{
    camera::visibility::RenderLayers,
    core_pipeline::prepass::{AlphaMask3dPrepass, Opaque3dPrepass},
    ecs::entity::EntityHashMap,
    pbr::{RenderGpuCulledEntities, collect_gpu_culled_meshes, set_mesh_motion_vector_flags},
    prelude::*,
    render::{
        Render, RenderSystems,
        camera::{DirtySpecializations, ExtractedCamera},
        render_phase::ViewBinnedRenderPhases,
        sync_world::{MainEntity, MainEntityHashSet},
        view::{
            ExtractedView, RenderExtractedShadowMapVisibleEntities, RenderExtractedVisibleEntities,
            RenderShadowMapVisibleEntities, RenderVisibleEntities, RetainedViewEntity,
            collect_visible_cpu_culled_entities,
        },
    },
};

use super::ConfigureViews;

/// What a pass draws: everything that Bevy finds visible, less some entities.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MeshList(Option<Arc<MainEntityHashSet>>);

impl MeshList {
    /// Everything visible but these main-world entities.
    pub fn excluding(entities: impl IntoIterator<Item = Entity>) -> Self {
        let excluded: MainEntityHashSet = entities.into_iter().map(MainEntity::from).collect();
        Self((!excluded.is_empty()).then(|| Arc::new(excluded)))
    }

    /// Whether this main-world entity is drawn when it is visible.
    pub fn allows(&self, entity: Entity) -> bool {
        self.0
            .as_ref()
            .is_none_or(|excluded| !excluded.contains(&MainEntity::from(entity)))
    }

    /// Leaves out what `other` leaves out, too.
    pub fn narrow(&mut self, other: &Self) {
        match (&mut self.0, &other.0) {
            (Some(own), Some(other)) => Arc::make_mut(own).extend(other.iter()),
            (None, _) => self.clone_from(other),
            (_, None) => {}
        }
    }

    fn excluded(&self) -> impl Iterator<Item = MainEntity> {
        self.0.iter().flat_map(|excluded| excluded.iter().copied())
    }
}

#[derive(Default)]
pub(crate) struct Lists {
    pub forward: MeshList,
    pub prepass: MeshList,
    pub casters: MeshList,
}

/// The lists that nodes have set, by view, in this frame and the last.
#[derive(Resource, Default)]
pub(crate) struct ViewLists {
    now: EntityHashMap<Lists>,
    before: EntityHashMap<Lists>,
}

impl ViewLists {
    /// A view's lists in this frame, unless they leave nothing out.
    #[cfg(feature = "sdf")]
    pub fn of(&self, view: Entity) -> Option<&Lists> {
        self.now.get(&view)
    }

    /// Narrows one of a view's lists for this frame.
    pub fn narrow(
        &mut self,
        view: Entity,
        which: fn(&mut Lists) -> &mut MeshList,
        list: &MeshList,
    ) {
        if list.0.is_some() {
            which(self.now.entry(view).or_default()).narrow(list);
        }
    }
}

/// The part of `Render` in which the extracted visible lists are narrowed.
#[derive(SystemSet, Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct FilterLists;

pub(super) fn build(render_app: &mut SubApp) {
    render_app.configure_sets(
        Render,
        FilterLists
            .after(ConfigureViews)
            .in_set(RenderSystems::PrepareAssets)
            .before(collect_visible_cpu_culled_entities),
    );
    let in_use = |lists: Res<ViewLists>| !lists.now.is_empty() || !lists.before.is_empty();
    render_app.init_resource::<ViewLists>().add_systems(
        Render,
        (
            filter_cpu_culled.in_set(FilterLists),
            filter_gpu_culled
                .in_set(RenderSystems::PrepareMeshes)
                .after(collect_gpu_culled_meshes)
                .before(set_mesh_motion_vector_flags),
            filter_prepass.in_set(RenderSystems::QueueSweep),
            end_frame.in_set(RenderSystems::Cleanup),
        )
            .distributive_run_if(in_use),
    );
}

fn end_frame(mut lists: ResMut<ViewLists>) {
    lists.before = std::mem::take(&mut lists.now);
}

type Cameras3d<'w, 's> = Query<
    'w,
    's,
    (Entity, &'static MainEntity, Option<&'static RenderLayers>),
    (With<ExtractedCamera>, With<Camera3d>),
>;

/// Whether an entity casts into a shadow map. Cascades belong to one camera. Point and spot maps
/// serve all that see the light, so they keep whatever one of those keeps.
fn casts<'a>(
    lists: &'a ViewLists,
    cameras: &Cameras3d,
    map: &RetainedViewEntity,
    light_layers: Option<&RenderLayers>,
) -> impl Fn(MainEntity) -> bool + use<'a> {
    let shared = map.auxiliary_entity.id() == Entity::PLACEHOLDER;
    let readers: Vec<_> = cameras
        .iter()
        .filter(|(_, camera, layers)| match shared {
            true => layers
                .unwrap_or_default()
                .intersects(light_layers.unwrap_or_default()),
            false => **camera == map.auxiliary_entity,
        })
        .map(|(view, ..)| lists.now.get(&view))
        .collect();
    move |entity| {
        readers
            .iter()
            .any(|lists| lists.is_none_or(|lists| lists.casters.allows(entity.id())))
    }
}

fn filter_cpu_culled(
    lists: Res<ViewLists>,
    cameras: Cameras3d,
    mut views: Query<&mut RenderExtractedVisibleEntities>,
    mut lights: Query<(
        &mut RenderExtractedShadowMapVisibleEntities,
        Option<&RenderLayers>,
    )>,
    mut dirty: ResMut<DirtySpecializations>,
) {
    fn retain(visible: &mut RenderExtractedVisibleEntities, keep: impl Fn(MainEntity) -> bool) {
        // Lights shine whatever the lists say, and their list is how we learn that they are seen.
        let lights = TypeId::of::<bevy::light::cluster::ClusterVisibilityClass>();
        for (_, class) in visible.classes.iter_mut().filter(|(id, _)| **id != lights) {
            class.entities.retain(|&(_, entity)| keep(entity));
        }
    }
    for (&view, lists) in &lists.now {
        if let Ok(mut visible) = views.get_mut(view) {
            retain(&mut visible, |entity| lists.forward.allows(entity.id()));
        }
    }
    for (mut maps, layers) in &mut lights {
        for (map, visible) in &mut maps.subviews {
            retain(visible, casts(&lists, &cameras, map, layers));
        }
    }
    // What returns to the prepass has been visible all along, so only a change queues it again.
    for (view, before) in &lists.before {
        let returns = |entity: &MainEntity| {
            lists
                .now
                .get(view)
                .is_none_or(|now| now.prepass.allows(entity.id()))
        };
        dirty
            .changed_renderables
            .extend(before.prepass.excluded().filter(returns));
    }
}

/// `NoCpuCulling` meshes are in lists that Bevy edits and never refills, so we must put back what
/// we take out.
fn filter_gpu_culled(
    lists: Res<ViewLists>,
    cameras: Cameras3d,
    meshes: Option<Res<RenderGpuCulledEntities>>,
    mut views: Query<
        (Entity, &mut RenderVisibleEntities, Option<&RenderLayers>),
        With<ExtractedView>,
    >,
    mut lights: Query<(&mut RenderShadowMapVisibleEntities, Option<&RenderLayers>)>,
) {
    let Some(meshes) = meshes.filter(|meshes| !meshes.entities.is_empty()) else {
        return;
    };
    let update = |visible: &mut RenderVisibleEntities,
                  layers: Option<&RenderLayers>,
                  keep: &dyn Fn(MainEntity) -> bool| {
        let class = visible.classes.entry(TypeId::of::<Mesh3d>()).or_default();
        let mut removed = MainEntityHashSet::default();
        for (&entity, mesh_layers) in &meshes.entities {
            let pair = (Entity::PLACEHOLDER, entity);
            if !keep(entity) {
                if class.entities_gpu_culling.remove(&entity).is_some() {
                    class.removed_entities.push(pair);
                    removed.insert(entity);
                }
            } else if layers.is_none_or(|layers| layers.intersects(mesh_layers))
                && class.entities_gpu_culling.insert(entity, pair.0).is_none()
            {
                class.add_entity(pair);
            }
        }
        class
            .added_entities
            .retain(|(_, entity)| !removed.contains(entity));
        class.sort_added_entities();
    };
    for (view, mut visible, layers) in &mut views {
        let now = lists.now.get(&view);
        if now.is_some() || lists.before.contains_key(&view) {
            update(&mut visible, layers, &|entity| {
                now.is_none_or(|now| now.forward.allows(entity.id()))
            });
        }
    }
    for (mut maps, layers) in &mut lights {
        for (map, visible) in &mut maps.subviews {
            update(visible, layers, &casts(&lists, &cameras, map, layers));
        }
    }
}

/// The prepass is queued from the forward list, so its own list is applied to the phases.
fn filter_prepass(
    lists: Res<ViewLists>,
    views: Query<&ExtractedView>,
    mut opaque: ResMut<ViewBinnedRenderPhases<Opaque3dPrepass>>,
    mut masked: ResMut<ViewBinnedRenderPhases<AlphaMask3dPrepass>>,
) {
    for (&view, lists) in &lists.now {
        if let Ok(view) = views.get(view)
            && let Some(opaque) = opaque.get_mut(&view.retained_view_entity)
            && let Some(masked) = masked.get_mut(&view.retained_view_entity)
        {
            for entity in lists.prepass.excluded() {
                opaque.remove(entity);
                masked.remove(entity);
            }
        }
    }
}
