//! Makes picking follow the composite.

use bevy::{
    ecs::{message::MessageMutator, resource::IsResource},
    picking::{PickingSystems, backend::PointerHits, hover::generate_hovermap},
    prelude::*,
};

use super::{Layer, NoScene, PrivateLayer, StockCamera, UiLayer};

/// What bevy_ui adds to its camera's order. egui adds a little more or less, and scenes nothing.
const UI_OFFSET: f32 = 0.5;

pub(super) fn build(app: &mut App) {
    app.add_systems(
        PreUpdate,
        reorder_hits
            .in_set(PickingSystems::Hover)
            .before(generate_hovermap)
            .run_if(resource_exists::<Messages<PointerHits>>),
    );
}

fn reorder_hits(
    mut hits: MessageMutator<PointerHits>,
    cameras: Query<EntityRef, (With<Camera>, Without<StockCamera>, Without<IsResource>)>,
) {
    for hits in hits.read() {
        let Some(entity) = hits
            .picks
            .first()
            .and_then(|(_, hit)| cameras.get(hit.camera).ok())
        else {
            continue;
        };
        let camera_order = entity.get::<Camera>().map_or(0, |camera| camera.order);
        let offset = hits.order - camera_order as f32;
        if !(0.0..1.0).contains(&offset) {
            continue;
        }
        let scene = entity.get::<Layer>();
        let is_ui = offset > UI_OFFSET / 2.0;
        let layer = if is_ui {
            entity.get::<UiLayer>().map(|ui| &ui.0)
        } else {
            scene
        };
        let order = layer
            .and_then(|layer| layer.order)
            .or(scene.and_then(|layer| layer.order));
        hits.order = order.unwrap_or(camera_order) as f32 + offset;
        let hidden = entity.contains::<PrivateLayer>()
            || (!is_ui && entity.contains::<NoScene>())
            || (offset <= UI_OFFSET && layer.is_some_and(|layer| layer.opacity <= 0.0));
        if hidden {
            hits.picks.clear();
        }
    }
}
