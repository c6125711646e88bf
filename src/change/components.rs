//! Scans the main world's change ticks and removals.

use bevy::{
    ecs::{
        archetype::Archetype,
        change_detection::Tick,
        component::{ComponentId, StorageType},
        entity::{EntityHashMap, EntityHashSet},
    },
    mesh::{
        morph::{MeshMorphWeights, MorphWeights},
        skinning::SkinnedMesh,
    },
    pbr::MeshesToReextractNextFrame,
    prelude::*,
    render::{Extract, MainWorld},
};

use super::{
    Changes, Reason, StillNames, Track, Viewer,
    kinds::{Described, Kind, Role},
};

#[derive(Resource, Default)]
pub(super) struct ComponentTracker {
    /// By component id.
    components: Vec<Described>,
    /// By archetype id.
    kinds: Vec<Kind>,
    last_scan: Option<Tick>,
    /// What entities were when last seen, for when they are gone.
    scenery: EntityHashSet,
    ui_cameras: EntityHashMap<Entity>,
    /// How many UI nodes each camera has.
    pub ui_sizes: EntityHashMap<usize>,
}

pub(super) fn build(render_app: &mut SubApp) {
    render_app.init_resource::<ComponentTracker>().add_systems(
        super::TrackChanges,
        (scan, follow_references).chain().in_set(Track::Components),
    );
}

fn scan(
    mut tracker: ResMut<ComponentTracker>,
    mut changes: ResMut<Changes>,
    still: Res<StillNames>,
    main: Res<MainWorld>,
    moved_cameras: Extract<Query<(), (With<Camera>, Changed<GlobalTransform>)>>,
) {
    let (tracker, changes, main) = (&mut *tracker, &mut *changes, &**main);
    tracker.learn(main, &still);
    let now = main.as_unsafe_world_cell_readonly().increment_change_tick();
    let last = tracker.last_scan.replace(now);
    let is_new = |tick: Tick| last.is_none_or(|last| tick.is_newer_than(last, now));

    let (mut found, mut changed) = (Vec::new(), Vec::new());
    for (archetype, kind) in main
        .archetypes()
        .iter()
        .zip(&tracker.kinds)
        .filter(|(archetype, _)| !archetype.is_empty())
    {
        let entities = || archetype.entities().iter().map(|entity| entity.id());
        let every_frame = match &kind.unproved_material {
            Some(material) => Some(Reason::Unproved(material.clone())),
            None => (kind.fades && !moved_cameras.is_empty())
                .then(|| Reason::Unproved("VisibilityRange".into())),
        };
        changes.has_fading_meshes |= kind.fades;
        let is_only_drawable = kind.drawable && !(kind.camera || kind.scenery || kind.ui);
        match every_frame {
            Some(reason) if is_only_drawable => changes.drawables.add(entities(), reason),
            Some(reason) => {
                found.extend(entities().map(|entity| (entity, Role::Watched, reason.clone())))
            }
            None => {}
        }
        if kind.may_hide_images && kind.drawable {
            changes
                .unlisted_viewers
                .extend(entities().map(bevy::render::sync_world::MainEntity::from));
        }
        for &id in &kind.scanned {
            let component = &tracker.components[id.index()];
            for_each_changed(main, archetype, id, is_new, |entity| changed.push(entity));
            if is_only_drawable && component.role == Role::Watched && !changed.is_empty() {
                changes
                    .drawables
                    .add(changed.drain(..), reason(Entity::PLACEHOLDER, component));
            }
            found.extend(
                changed
                    .drain(..)
                    .map(|entity| (entity, component.role, reason(entity, component))),
            );
        }
    }
    for (id, removals) in main.removed_components().iter() {
        let component = tracker
            .components
            .get(id.index())
            .filter(|component| ![Role::Ignored, Role::Request].contains(&component.role));
        for (component, removal) in component.iter().flat_map(|&component| {
            removals
                .iter_current_update_messages()
                .map(move |removal| (component, removal))
        }) {
            let entity = Entity::from(removal.clone());
            found.push((entity, component.role, reason(entity, component)));
        }
    }
    for (entity, role, reason) in found {
        match role {
            Role::SceneResource => reason.add_to(&mut changes.scenery),
            Role::UiResource => reason.add_to(&mut changes.all_ui),
            Role::Global => reason.add_to(&mut changes.everything),
            _ => tracker.attribute(entity, reason, main, changes),
        }
    }
}

fn reason(entity: Entity, component: &Described) -> Reason {
    let name = component.name.clone();
    match component.role {
        Role::Request => Reason::Requested,
        Role::SceneResource | Role::UiResource | Role::Global => Reason::Resource(name),
        _ => Reason::Component(entity, name),
    }
}

fn for_each_changed(
    main: &World,
    archetype: &Archetype,
    id: ComponentId,
    is_new: impl Fn(Tick) -> bool,
    mut found: impl FnMut(Entity),
) {
    if archetype.get_storage_type(id) == Some(StorageType::SparseSet) {
        let has_changed = |&entity: &Entity| {
            main.entity(entity)
                .get_change_ticks_by_id(id)
                .is_some_and(|ticks| is_new(ticks.changed))
        };
        return archetype
            .entities()
            .iter()
            .map(|entity| entity.id())
            .filter(has_changed)
            .for_each(found);
    }
    let table = main.storages().tables.get(archetype.table_id());
    let ticks = table
        .and_then(|table| table.get_changed_ticks_slice_for(id))
        .unwrap_or_default();
    for entity in archetype.entities() {
        // SAFETY: ticks are written only through mutable access to the world, and we share it.
        if is_new(unsafe { *ticks[entity.table_row().index()].get() }) {
            found(entity.id());
        }
    }
}

impl ComponentTracker {
    /// Describes the components and archetypes that are new. Their ids only ever count up.
    fn learn(&mut self, main: &World, still: &StillNames) {
        if self.kinds.len() == main.archetypes().len() {
            return;
        }
        let new = || main.archetypes().iter().skip(self.kinds.len());
        for &id in new().flat_map(Archetype::components) {
            while self.components.len() <= id.index() {
                self.components.push(default());
            }
            if let Some(info) = main
                .components()
                .get_info(id)
                .filter(|_| self.components[id.index()].name.is_empty())
            {
                self.components[id.index()] = Described::new(info, still);
            }
        }
        let kinds: Vec<_> = new()
            .map(|archetype| Kind::new(archetype, &self.components, main))
            .collect();
        self.kinds.extend(kinds);
    }

    /// Marks whatever shows `entity`, which may have been despawned.
    fn attribute(
        &mut self,
        mut entity: Entity,
        reason: Reason,
        main: &World,
        changes: &mut Changes,
    ) {
        let kind_of = |entity: Entity| {
            Some(&self.kinds[main.get_entity(entity).ok()?.archetype().id().index()])
        };
        // The bound ends the walk in a hierarchy that has been made circular.
        for _ in 0..4096 {
            match main.get::<ChildOf>(entity).filter(|_| {
                kind_of(entity).is_some_and(|kind| kind.span && !kind.ui && !kind.drawable)
            }) {
                Some(child) => entity = child.parent(),
                None => break,
            }
        }
        let gone = Kind::default();
        let kind = kind_of(entity).unwrap_or(&gone);
        if kind.drawable {
            changes.mark(Viewer::Drawable(entity), reason.clone());
        }
        if kind.camera {
            changes.mark(Viewer::Camera(entity), reason.clone());
            reason.clone().add_to_entry(&mut changes.ui, entity);
        }
        if (self.scenery.remove(&entity) | kind.scenery)
            || (reason == Reason::Requested && !kind.camera && !kind.drawable && !kind.ui)
        {
            changes.mark(Viewer::Scenery, reason.clone());
            self.scenery.extend(kind.scenery.then_some(entity));
        }

        let now = kind.ui.then(|| ui_camera(entity, main)).flatten();
        let before = match now {
            Some(camera) => self.ui_cameras.insert(entity, camera),
            None => self.ui_cameras.remove(&entity),
        };
        for (camera, step) in [(now, 1), (before, -1)] {
            if let Some(camera) = camera {
                reason.clone().add_to_entry(&mut changes.ui, camera);
                match self
                    .ui_sizes
                    .get(&camera)
                    .unwrap_or(&0)
                    .saturating_add_signed(step)
                {
                    0 => self.ui_sizes.remove(&camera),
                    size => self.ui_sizes.insert(camera, size),
                };
                // Without the `ui` feature we cannot ask which camera a node is on.
                if camera == Entity::PLACEHOLDER {
                    reason.clone().add_to(&mut changes.all_ui);
                }
            }
        }
    }
}

#[cfg(feature = "ui")]
fn ui_camera(node: Entity, main: &World) -> Option<Entity> {
    main.get::<ComputedUiTargetCamera>(node)?.get()
}

#[cfg(not(feature = "ui"))]
fn ui_camera(_: Entity, _: &World) -> Option<Entity> {
    Some(Entity::PLACEHOLDER)
}

/// A skinned or morphed mesh changes with other entities.
fn follow_references(
    mut changes: ResMut<Changes>,
    skins: Extract<Query<(Entity, &SkinnedMesh)>>,
    moved: Extract<Query<(), Changed<GlobalTransform>>>,
    morphs: Extract<Query<(Entity, &MeshMorphWeights)>>,
    reweighted: Extract<Query<(), Changed<MorphWeights>>>,
    unfinished: Option<Res<MeshesToReextractNextFrame>>,
) {
    for (mesh, skin) in &skins {
        if let Some(&joint) = skin.joints.iter().find(|&&joint| moved.contains(joint)) {
            changes.mark(
                Viewer::Drawable(mesh),
                Reason::Component(joint, "GlobalTransform".into()),
            );
        }
    }
    for (mesh, weights) in &morphs {
        if let &MeshMorphWeights::Reference(owner) = weights
            && reweighted.contains(owner)
        {
            changes.mark(
                Viewer::Drawable(mesh),
                Reason::Component(owner, "MorphWeights".into()),
            );
        }
    }
    for mesh in unfinished.iter().flat_map(|meshes| meshes.iter()) {
        changes.mark(Viewer::Drawable(mesh.id()), Reason::Incomplete);
    }
}
