//! Makes picking follow the composite.

use std::sync::Arc;

use bevy::{
    ecs::message::MessageMutator,
    picking::{
        PickingSystems,
        backend::PointerHits,
        hover::generate_hovermap,
        pointer::{Location, PointerId, PointerLocation},
    },
    prelude::*,
};

use super::{CameraInfo, CameraKind};
use crate::layer::UiLayer;

/// What bevy_ui adds to its camera's order. egui adds a little more or less, and scenes nothing.
const UI_OFFSET: f32 = 0.5;

/// The cameras of the frame that is on the screen.
#[derive(Resource, Default)]
pub(super) struct ShownCameras(pub Vec<Arc<CameraInfo>>);

pub(crate) fn build(app: &mut App) {
    app.init_resource::<ShownCameras>().add_systems(
        PreUpdate,
        reorder_hits
            .in_set(PickingSystems::Hover)
            .before(generate_hovermap)
            .run_if(resource_exists::<Messages<PointerHits>>),
    );
}

fn reorder_hits(
    mut hits: MessageMutator<PointerHits>,
    shown: Res<ShownCameras>,
    cameras: Query<(&Camera, Option<&UiLayer>)>,
    pointers: Query<(&PointerId, &PointerLocation)>,
) {
    for hits in hits.read() {
        let hit_by = |info: &&Arc<CameraInfo>| {
            hits.picks
                .first()
                .is_some_and(|(_, hit)| hit.camera == info.entity)
        };
        let Some(info) = shown
            .0
            .iter()
            .find(hit_by)
            .filter(|info| info.kind != CameraKind::Stock)
        else {
            continue;
        };
        let offset = hits.order - info.order as f32;
        let Some((camera, ui)) = cameras
            .get(info.entity)
            .ok()
            .filter(|_| (0.0..1.0).contains(&offset))
        else {
            continue;
        };
        let is_ui = offset > UI_OFFSET / 2.0;
        let layer = if is_ui {
            ui.map(|ui| &ui.0)
        } else {
            Some(&info.layer)
        };
        let order = layer
            .and_then(|layer| layer.order)
            .unwrap_or(info.layer_order());
        hits.order = order as f32 + offset;

        let location = pointers
            .iter()
            .find(|(id, _)| **id == hits.pointer)
            .and_then(|(_, pointer)| pointer.location());
        let covers = |upper: &Arc<CameraInfo>, Location { target, position }: &Location| {
            let pixel = *position * camera.target_scaling_factor().unwrap_or(1.0);
            (upper.layer_order(), upper.rank) > (order, info.rank)
                && upper.is_opaque()
                && upper.target == *target
                && upper.viewport.as_rect().contains(pixel)
        };
        if info.private
            || (!is_ui && !info.has_scene)
            || (offset <= UI_OFFSET && layer.is_some_and(|layer| layer.opacity <= 0.0))
            || location.is_some_and(|location| shown.0.iter().any(|upper| covers(upper, location)))
        {
            hits.picks.clear();
        }
    }
}
