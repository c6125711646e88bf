//! Skips bevy_ui's extraction while every UI layer is up to date.
//!
//! Its items last one frame, and the gate is one for all cameras.

use std::sync::{Mutex, PoisonError};

use bevy::{
    ecs::entity::EntityHashSet, prelude::*, render::Extract, ui::widget::ViewportNode,
    ui_render::RenderUiSystems,
};

use super::{Changes, Reason, Track, components::ComponentTracker};

/// Tells a module that draws bevy_ui whether its layer is up to date. It is in the render world.
#[derive(Resource, Default)]
pub struct UiCache {
    /// The main-world cameras whose UI layer is up to date: after this frame, and after the last.
    kept: Mutex<EntityHashSet>,
    was_kept: EntityHashSet,
    is_extracted: bool,
}

pub(super) fn build(render_app: &mut SubApp) {
    use RenderUiSystems::*;
    let gated = (
        (
            ExtractBoxShadows,
            ExtractBackgrounds,
            ExtractImages,
            ExtractTextureSlice,
            ExtractBorders,
            ExtractViewportNodes,
        ),
        (
            ExtractTextBackgrounds,
            ExtractTextShadows,
            ExtractText,
            ExtractCursor,
            ExtractDebug,
            ExtractGradient,
        ),
    );
    render_app
        .init_resource::<UiCache>()
        .add_systems(super::TrackChanges, find_images.in_set(Track::Assets))
        .add_systems(ExtractSchedule, decide.after(super::UpdateGraph))
        .configure_sets(
            ExtractSchedule,
            gated
                .after(decide)
                .run_if(|cache: Res<UiCache>| cache.is_extracted),
        );
}

fn find_images(
    mut changes: ResMut<Changes>,
    nodes: Extract<Query<(&ComputedUiTargetCamera, AnyOf<(&ImageNode, &ViewportNode)>)>>,
) {
    for (camera, (image, viewport)) in &nodes {
        let is_live = viewport.is_some()
            || image.is_some_and(|node| changes.image_viewers.contains_key(&node.image.id()));
        if let Some(camera) = camera.get().filter(|_| is_live) {
            Reason::Asset("Image".into()).add_to_entry(&mut changes.ui, camera);
        }
    }
}

fn decide(
    mut cache: ResMut<UiCache>,
    changes: Res<Changes>,
    tracker: Res<ComponentTracker>,
    still: Res<super::StillNames>,
) {
    cache.was_kept = std::mem::take(cache.kept.get_mut().unwrap_or_else(PoisonError::into_inner));
    let is_outdated =
        |&camera: &Entity| !cache.was_kept.contains(&camera) || changes.in_ui(camera).is_some();
    cache.is_extracted = changes.settings.verify
        || still.unproved_system().is_some()
        || tracker.ui_sizes.keys().any(is_outdated);
}

impl UiCache {
    /// Whether a camera's UI layer must be drawn again. If not, it stays up to date.
    pub fn is_outdated(world: &World, camera: Entity) -> bool {
        let cache = world.resource::<Self>();
        let is_outdated = !cache.was_kept.contains(&camera)
            || world.resource::<Changes>().in_ui(camera).is_some();
        if !is_outdated {
            cache.set_kept(camera, true);
        }
        is_outdated
    }

    /// Whether a camera's UI has been queued in this frame, and if so notes that it is being drawn.
    pub fn begin_drawing(world: &World, camera: Entity) -> bool {
        let cache = world.resource::<Self>();
        let is_queued = cache.is_extracted
            || !world
                .resource::<ComponentTracker>()
                .ui_sizes
                .contains_key(&camera);
        cache.set_kept(camera, is_queued && !world.resource::<Changes>().incomplete);
        is_queued
    }

    fn set_kept(&self, camera: Entity, is_kept: bool) {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        _ = if is_kept {
            kept.insert(camera)
        } else {
            kept.remove(&camera)
        };
    }
}
