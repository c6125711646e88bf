//! Takes the casters that have changed lately out of each cascade, and queues them in a twin view.
//!
//! The split decides only what is cheap. Both lists are watched, and both are drawn.

use std::{any::TypeId, collections::HashMap};

use bevy::{
    camera::{primitives::Frustum, visibility::RenderLayers},
    ecs::entity::EntityHashMap,
    pbr::{
        ExtractedDirectionalLight, LightEntity, LightKeyCache, MeshPipelineKey, Shadow, ShadowView,
        SpecializedShadowMaterialPipelineCache, SpecializedShadowMaterialViewPipelineCache,
        prepare_lights,
    },
    prelude::*,
    render::{
        Render, RenderStartup, RenderSystems,
        batching::gpu_preprocessing::{GpuPreprocessingMode, GpuPreprocessingSupport},
        camera::ExtractedCamera,
        render_phase::{BinnedRenderPhase, ViewBinnedRenderPhases},
        sync_world::{MainEntity, MainEntityHashSet},
        view::{
            ExtractedView, NoIndirectDrawing, RenderExtractedShadowMapVisibleEntities,
            RenderShadowMapVisibleEntities, RenderVisibleEntities, RenderVisibleEntitiesClass,
            RetainedViewEntity, collect_visible_cpu_culled_entities,
        },
    },
};

use super::arrays::{Arrays, ClaimArrays};
use crate::{
    change::{Changes, StillNames},
    stock::{FilterLists, view::AdoptedViews},
};

/// A mover comes to rest at the end of the first whole epoch in which it has not changed. They do
/// so together, since each time the still casters must be drawn again.
const EPOCH_FRAMES: u32 = 64;
/// So many changes in one frame are more likely a scene that loads than one that moves.
const LOAD: usize = 256;
/// The frames in which a caster must change as part of a load before it counts as moving.
const STRIKES: u8 = 4;
/// For this long after it has turned, a sun is taken to be turning.
const TURNING_FRAMES: u32 = 8;
/// Added to a cascade's index to name its twin.
const TWIN_INDEX: u32 = 1 << 16;

#[derive(Clone, Copy, Default)]
struct Record {
    until_epoch: u32,
    strikes: u8,
}

/// Bevy forgets in each frame what it has queued for views that are not its own.
#[derive(Default)]
struct Queued {
    phase: Option<BinnedRenderPhase<Shadow>>,
    key: Option<MeshPipelineKey>,
    pipelines: Option<SpecializedShadowMaterialViewPipelineCache>,
}

#[derive(Default)]
pub(super) struct Twin {
    /// It has no `ShadowView`, so Bevy culls and batches for it, and leaves the drawing to us.
    pub view: Option<Entity>,
    pub casters: RenderVisibleEntitiesClass,
    queued: Queued,
}

#[derive(Resource, Default)]
pub(super) struct Movers {
    frame: u32,
    /// By entity index.
    records: Vec<Record>,
    until_epoch: u32,
    /// By render-world sun: where it points, and the frame from which it counts as still.
    suns: EntityHashMap<(Dir3, u32)>,
    /// By the cascade that each is the twin of.
    pub twins: HashMap<RetainedViewEntity, Twin>,
}

pub(super) fn build(render_app: &mut SubApp) {
    let has_twins = |movers: Res<Movers>| !movers.twins.is_empty();
    render_app
        .init_resource::<Movers>()
        .add_systems(RenderStartup, |world: &mut World| {
            let earlier = std::mem::take(&mut *world.resource_mut::<Movers>());
            for view in earlier.twins.values().filter_map(|twin| twin.view) {
                _ = world.try_despawn(view);
            }
        })
        .add_systems(
            Render,
            (
                split_lists
                    .after(FilterLists)
                    .after(ClaimArrays)
                    .before(collect_visible_cpu_culled_entities),
                set_queues_aside
                    .run_if(has_twins)
                    .after(split_lists)
                    .before(prepare_lights),
                place_twins
                    .run_if(has_twins)
                    .after(RenderSystems::CreateViews)
                    .before(RenderSystems::Specialize),
            ),
        );
}

pub(super) fn twin_of(cascade: RetainedViewEntity) -> RetainedViewEntity {
    RetainedViewEntity {
        subview_index: cascade.subview_index + TWIN_INDEX,
        ..cascade
    }
}

impl Movers {
    fn epoch(&self) -> u32 {
        self.frame / EPOCH_FRAMES
    }

    fn note(&mut self, changed: &[MainEntity]) {
        self.frame = self.frame.wrapping_add(1);
        let (epoch, strikes) = (self.epoch(), if changed.len() < LOAD { STRIKES } else { 1 });
        for entity in changed {
            let index = entity.index_u32() as usize;
            if self.records.len() <= index {
                self.records.resize(index + 1, default());
            }
            let record = &mut self.records[index];
            let earlier = if epoch < record.until_epoch {
                record.strikes
            } else {
                0
            };
            self.until_epoch = epoch + 2;
            *record = Record {
                until_epoch: self.until_epoch,
                strikes: earlier.saturating_add(strikes),
            };
        }
    }

    fn moves(&self, entity: MainEntity) -> bool {
        let record = self.records.get(entity.index_u32() as usize);
        record.is_some_and(|record| record.strikes >= STRIKES && self.epoch() < record.until_epoch)
    }

    pub fn is_turning(&self, sun: Entity) -> bool {
        self.suns.get(&sun).is_none_or(|sun| self.frame < sun.1)
    }
}

fn split_lists(
    mut commands: Commands,
    mut movers: ResMut<Movers>,
    (changes, names, arrays, adopted): (
        Res<Changes>,
        Res<StillNames>,
        Res<Arrays>,
        Res<AdoptedViews>,
    ),
    cameras: Query<(Entity, &MainEntity), With<ExtractedCamera>>,
    mut suns: Query<(
        Entity,
        &ExtractedDirectionalLight,
        &mut RenderExtractedShadowMapVisibleEntities,
    )>,
) {
    movers.note(changes.drawables.entities());
    let drawn: MainEntityHashSet = cameras
        .iter()
        .filter(|&(view, _)| adopted.contains(view) && !adopted.is_parked(view))
        .map(|(_, &camera)| camera)
        .collect();
    let can_split = arrays.are_ours()
        && names.unproved_system().is_none()
        && movers.epoch() < movers.until_epoch;
    let (mut earlier, earlier_suns) = (
        std::mem::take(&mut movers.twins),
        std::mem::take(&mut movers.suns),
    );
    for (sun, light, mut cascades) in &mut suns {
        let direction = light.transform.forward();
        let still_from = match earlier_suns.get(&sun) {
            Some(&(before, _)) if before != direction => movers.frame.wrapping_add(TURNING_FRAMES),
            before => before.map_or(0, |before| before.1),
        };
        movers.suns.insert(sun, (direction, still_from));
        for (&id, lists) in &mut cascades.subviews {
            let mut moving = Vec::new();
            if let Some(meshes) = lists.classes.get_mut(&TypeId::of::<Mesh3d>())
                && can_split
                && !movers.is_turning(sun)
                && drawn.contains(&id.auxiliary_entity)
            {
                moving.extend(meshes.entities.extract_if(.., |mesh| movers.moves(mesh.1)));
                moving.sort_unstable_by_key(|mesh| mesh.1);
            }
            let had_movers = |twin: &Twin| !twin.casters.entities_cpu_culling.is_empty();
            if !moving.is_empty() || earlier.get(&id).is_some_and(had_movers) {
                let mut twin = earlier.remove(&id).unwrap_or_default();
                twin.casters.prepare_for_new_frame();
                twin.casters.update_cpu_culled_entities(&moving);
                movers.twins.insert(id, twin);
            }
        }
    }
    for view in earlier.values().filter_map(|twin| twin.view) {
        commands.entity(view).try_despawn();
    }
}

fn set_queues_aside(
    mut movers: ResMut<Movers>,
    mut phases: ResMut<ViewBinnedRenderPhases<Shadow>>,
    mut keys: ResMut<LightKeyCache>,
    mut pipelines: ResMut<SpecializedShadowMaterialPipelineCache>,
) {
    for (&cascade, twin) in &mut movers.twins {
        let id = twin_of(cascade);
        twin.queued = Queued {
            phase: phases.remove(&id),
            key: keys.remove(&id),
            pipelines: pipelines.remove(&id),
        };
    }
}

/// Gives each twin its cascade's place, and what it had queued.
fn place_twins(
    mut commands: Commands,
    mut movers: ResMut<Movers>,
    (mut phases, mut keys, mut pipelines): (
        ResMut<ViewBinnedRenderPhases<Shadow>>,
        ResMut<LightKeyCache>,
        ResMut<SpecializedShadowMaterialPipelineCache>,
    ),
    support: Res<GpuPreprocessingSupport>,
    cascades: Query<
        (
            &ExtractedView,
            &LightEntity,
            &Frustum,
            &RenderLayers,
            Has<NoIndirectDrawing>,
        ),
        With<ShadowView>,
    >,
    mut suns: Query<&mut RenderShadowMapVisibleEntities>,
) {
    let mut unplaced = std::mem::take(&mut movers.twins);
    for (cascade, light, &frustum, layers, is_direct) in &cascades {
        let &LightEntity::Directional {
            light_entity,
            cascade_index,
        } = light
        else {
            continue;
        };
        let Ok(mut lists) = suns.get_mut(light_entity) else {
            continue;
        };
        let Some(mut twin) = unplaced.remove(&cascade.retained_view_entity) else {
            continue;
        };
        let (id, queued) = (
            twin_of(cascade.retained_view_entity),
            std::mem::take(&mut twin.queued),
        );
        phases.extend(queued.phase.map(|phase| (id, phase)));
        keys.extend(queued.key.map(|key| (id, key)));
        pipelines.extend(queued.pipelines.map(|pipelines| (id, pipelines)));
        let mode = match is_direct {
            true => GpuPreprocessingMode::PreprocessingOnly,
            false => GpuPreprocessingMode::Culling,
        };
        phases.prepare_for_new_frame(id, support.min(mode));
        let classes = [(TypeId::of::<Mesh3d>(), twin.casters.clone())];
        let classes = classes.into_iter().collect();
        lists.subviews.insert(id, RenderVisibleEntities { classes });

        let view = *twin.view.get_or_insert_with(|| commands.spawn_empty().id());
        commands
            .entity(view)
            .insert((
                ExtractedView {
                    retained_view_entity: id,
                    color_grading: default(),
                    ..*cascade
                },
                LightEntity::Directional {
                    light_entity,
                    cascade_index,
                },
                frustum,
                layers.clone(),
            ))
            .insert_if(NoIndirectDrawing, || is_direct);
        movers.twins.insert(cascade.retained_view_entity, twin);
    }
    for view in unplaced.values().filter_map(|twin| twin.view) {
        commands.entity(view).try_despawn();
    }
}
