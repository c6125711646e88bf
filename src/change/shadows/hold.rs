//! Holds the sun's cascades still while the camera moves inside them.
//!
//! Bevy centres each cascade on its slice of the view in every frame, but makes it as wide as the
//! slice's longest diagonal, so there is room to spare. A cascade that stays put until the slice
//! reaches its edge has the same texels on the same grid, and its map can be kept. One that has to
//! move goes where another camera's lies, if that has room, so that both can use one picture.

use std::collections::HashMap;

use bevy::{
    light::{CascadeShadowConfig, Cascades, SimulationLightSystems, cascade::Cascade},
    math::{Vec3A, bounding::Aabb3d},
    prelude::*,
};

use crate::{change::CacheSettings, layer::StockCamera};

/// Texels kept free at the edge, for the filter and the normal bias.
const MARGIN: f32 = 8.0;
/// Depth added at each end, as a share of the cascade's width.
const DEPTH_ROOM: f32 = 0.15;

struct Held {
    cascade: Cascade,
    /// Bevy's own for the frame in which it was made or last found to fit.
    made_from: Mat4,
}

pub(super) fn build(app: &mut App) {
    app.add_systems(
        PostUpdate,
        hold_cascades
            .after(SimulationLightSystems::UpdateDirectionalLightCascades)
            .before(SimulationLightSystems::UpdateLightFrusta),
    );
}

fn hold_cascades(
    settings: Res<CacheSettings>,
    mut held: Local<HashMap<(Entity, Entity, usize), Held>>,
    cameras: Query<(&GlobalTransform, &Projection), (With<Camera3d>, Without<StockCamera>)>,
    mut suns: Query<(
        Entity,
        &DirectionalLight,
        &CascadeShadowConfig,
        &mut Cascades,
    )>,
) {
    let mut earlier = std::mem::take(&mut *held);
    for (sun, _, config, mut cascades) in suns
        .iter_mut()
        .filter(|sun| settings.shadows && sun.1.shadow_maps_enabled)
    {
        for (&camera, cascades) in &mut cascades.cascades {
            let Ok((place, projection)) = cameras.get(camera) else {
                continue;
            };
            let mut near = config.minimum_distance;
            for (index, (cascade, &far)) in cascades.iter_mut().zip(&config.bounds).enumerate() {
                let slice = projection
                    .get_frustum_corners(-near, -far)
                    .map(|corner| place.affine().transform_point3a(corner));
                near = far * (1.0 - config.overlap_proportion);
                let made_from = cascade.clip_from_world;
                match earlier
                    .remove(&(sun, camera, index))
                    .filter(|held| has_same_texels(&held.cascade, cascade))
                {
                    Some(held) if held.made_from == made_from || holds(&held.cascade, &slice) => {
                        *cascade = held.cascade
                    }
                    Some(_) => {
                        let another = held.iter().chain(&earlier).filter(|&(key, other)| {
                            key.0 == sun
                                && has_same_texels(&other.cascade, cascade)
                                && holds(&other.cascade, &slice)
                        });
                        match another.min_by_key(|(key, _)| *key) {
                            Some((_, other)) => cascade.clone_from(&other.cascade),
                            None => deepen(cascade),
                        }
                    }
                    // Until the camera moves, the cascade is exactly Bevy's.
                    None => {}
                }
                held.insert(
                    (sun, camera, index),
                    Held {
                        cascade: cascade.clone(),
                        made_from,
                    },
                );
            }
        }
    }
}

fn has_same_texels(a: &Cascade, b: &Cascade) -> bool {
    a.texel_size == b.texel_size
        && a.clip_from_cascade.x_axis == b.clip_from_cascade.x_axis
        && Mat3::from_mat4(a.world_from_cascade) == Mat3::from_mat4(b.world_from_cascade)
}

fn holds(cascade: &Cascade, slice: &[Vec3A; 8]) -> bool {
    let in_clip = slice
        .iter()
        .map(|&corner| cascade.clip_from_world.transform_point3a(corner));
    let Aabb3d { min, max } = Aabb3d::from_point_cloud(Isometry3d::IDENTITY, in_clip);
    let edge = 1.0 - MARGIN * cascade.texel_size * cascade.clip_from_cascade.x_axis.x;
    min.cmpge(Vec3A::new(-edge, -edge, 0.0)).all() && max.cmple(Vec3A::new(edge, edge, 1.0)).all()
}

/// Bevy's cascade is exactly as deep as its slice, which leaves no room to move along the light.
fn deepen(cascade: &mut Cascade) {
    let room = DEPTH_ROOM * 2.0 / cascade.clip_from_cascade.x_axis.x;
    let depth = cascade.clip_from_cascade.z_axis.z.recip();
    let share = depth / (depth + 2.0 * room);
    // Only the depth row changes, so that texels fall exactly where Bevy puts them.
    let remap_depth = Mat4::from_translation(Vec3::Z * (1.0 - share) / 2.0)
        * Mat4::from_scale(Vec3::new(1.0, 1.0, share));
    cascade.clip_from_world = remap_depth * cascade.clip_from_world;
    cascade.clip_from_cascade.z_axis.z = share / depth;
    cascade.world_from_cascade.w_axis += cascade.world_from_cascade.z_axis * room;
}
