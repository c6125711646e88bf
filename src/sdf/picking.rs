//! A bevy_picking back end for shapes.

use std::any::TypeId;

use bevy::{
    camera::visibility::{RenderLayers, VisibleEntities},
    math::FloatOrd,
    picking::{
        PickingSystems,
        backend::{HitData, PointerHits, ray::RayMap},
    },
    prelude::*,
};

use super::{SdfLayer, SdfQuery, SdfShape};

/// Added to a camera's order for its layer of shapes: above its scene, and below its UI, at 0.5.
const LAYER_ORDER: f32 = 0.25;

pub(super) fn build(app: &mut App) {
    let can_pick = resource_exists::<RayMap>.and_then(any_with_component::<SdfShape>);
    app.add_systems(
        PreUpdate,
        pick.in_set(PickingSystems::Backend).run_if(can_pick),
    );
}

type Shown = (
    Entity,
    &'static InheritedVisibility,
    Option<&'static RenderLayers>,
);

fn pick(
    rays: Res<RayMap>,
    scenes: Query<(&Camera, &VisibleEntities), With<Camera3d>>,
    layers: Query<(&Camera, &SdfLayer)>,
    shown: Query<Shown, With<SdfShape>>,
    pickables: Query<&Pickable>,
    shapes: SdfQuery,
    mut output: MessageWriter<PointerHits>,
) {
    for (id, &ray) in rays.iter() {
        let pick = |entity: Entity| {
            let pickable = pickables.get(entity).cloned().unwrap_or_default();
            let counts = pickable.is_hoverable || pickable.should_block_lower;
            let hit = counts.then(|| shapes.cast_ray_at(entity, ray, f32::INFINITY))??;
            let (position, normal) = (Some(hit.position), Some(hit.normal));
            Some((
                entity,
                HitData::new_with_extra(id.camera, hit.distance, position, normal, hit),
            ))
        };
        let mut report = |mut picks: Vec<(Entity, HitData)>, order: f32| {
            picks.sort_by_key(|(_, hit)| FloatOrd(hit.depth));
            if !picks.is_empty() {
                output.write(PointerHits::new(id.pointer, picks, order));
            }
        };
        if let Ok((camera, visible)) = scenes.get(id.camera) {
            let visible = visible.iter(TypeId::of::<SdfShape>()).copied();
            report(visible.filter_map(pick).collect(), camera.order as f32);
        }
        if let Ok((camera, layer)) = layers.get(id.camera) {
            let in_layer = shown.iter().filter(|(_, visibility, layers)| {
                visibility.get() && layer.shapes.intersects(layers.unwrap_or_default())
            });
            let picks = in_layer.filter_map(|(entity, ..)| pick(entity));
            report(picks.collect(), camera.order as f32 + LAYER_ORDER);
        }
    }
}
