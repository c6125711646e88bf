//! A bevy_picking back end for shapes.

use bevy::{
    camera::visibility::VisibleEntities,
    math::FloatOrd,
    picking::{
        PickingSystems,
        backend::{HitData, PointerHits, ray::RayMap},
    },
    prelude::*,
};

use super::{SdfQuery, SdfShape};

pub(super) fn build(app: &mut App) {
    let can_pick = resource_exists::<RayMap>.and_then(any_with_component::<SdfShape>);
    app.add_systems(
        PreUpdate,
        pick.in_set(PickingSystems::Backend).run_if(can_pick),
    );
}

fn pick(
    rays: Res<RayMap>,
    cameras: Query<(&Camera, &VisibleEntities), With<Camera3d>>,
    pickables: Query<&Pickable>,
    shapes: SdfQuery,
    mut output: MessageWriter<PointerHits>,
) {
    for (id, &ray) in rays.iter() {
        let Ok((camera, visible)) = cameras.get(id.camera) else {
            continue;
        };
        let pick = |&entity: &Entity| {
            let pickable = pickables.get(entity).cloned().unwrap_or_default();
            let counts = pickable.is_hoverable || pickable.should_block_lower;
            let hit = counts.then(|| shapes.cast_ray_at(entity, ray, f32::INFINITY))??;
            let (position, normal) = (Some(hit.position), Some(hit.normal));
            Some((
                entity,
                HitData::new_with_extra(id.camera, hit.distance, position, normal, hit),
            ))
        };
        let mut picks = Vec::from_iter(
            visible
                .iter(std::any::TypeId::of::<SdfShape>())
                .filter_map(pick),
        );
        picks.sort_by_key(|(_, hit)| FloatOrd(hit.depth));
        if !picks.is_empty() {
            output.write(PointerHits::new(id.pointer, picks, camera.order as f32));
        }
    }
}
