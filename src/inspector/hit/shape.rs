//! Where a ray meets an SDF shape, and the operators there.

use std::sync::Arc;

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{Contact, Surface};
use crate::sdf::{Compiled, Sdf, SdfClock, SdfParameters, SdfQuery, SdfShape, ir};

/// A shape as one entity has it now.
pub struct Instance {
    pub compiled: Arc<Compiled>,
    pub transform: GlobalTransform,
    params: Vec<f32>,
    time: f32,
}

impl Instance {
    pub fn of(world: &World, entity: Entity) -> Option<Self> {
        let handle = world.get::<SdfShape>(entity)?;
        let compiled = world
            .resource::<Assets<Sdf>>()
            .get(&handle.0)?
            .compiled
            .clone();
        let set = world.get::<SdfParameters>(entity);
        let elapsed = world.get_resource::<Time>().map(Time::elapsed_secs_wrapped);
        let clock = world.get::<SdfClock>(entity).map(|clock| clock.seconds);
        Some(Self {
            transform: *world.get(entity)?,
            params: set.map_or_else(|| compiled.defaults(), |set| set.values(&compiled)),
            time: clock.or(elapsed).unwrap_or(0.0),
            compiled,
        })
    }

    pub fn uniforms(&self) -> ir::Uniforms<'_> {
        ir::Uniforms {
            params: &self.params,
            time: self.time,
        }
    }
}

#[derive(SystemParam)]
pub(super) struct Shapes<'w, 's> {
    world: &'w World,
    entities: Query<'w, 's, Entity, With<SdfShape>>,
    query: SdfQuery<'w, 's>,
}

impl Shapes<'_, '_> {
    pub fn contact(&self, ray: Ray3d, is_seen: impl Fn(Entity) -> bool) -> Option<Contact> {
        let cast = |entity| Some((entity, self.query.cast_ray_at(entity, ray, f32::INFINITY)?));
        let hits = self.entities.iter().filter(|&entity| is_seen(entity));
        let hits = hits.filter_map(cast);
        let (entity, hit) = hits.min_by(|a, b| a.1.distance.total_cmp(&b.1.distance))?;
        let instance = Instance::of(self.world, entity)?;
        let placement = instance.transform.affine();
        let at = ir::Hit {
            position: placement.inverse().transform_point3(hit.position),
            world_position: hit.position,
            normal: (placement.matrix3.transpose() * hit.normal).normalize_or_zero(),
            world_normal: hit.normal,
            to_eye: (placement.matrix3.inverse() * -*ray.direction).normalize_or_zero(),
        };
        let visits = instance.compiled.visits(&at, instance.uniforms());
        Some(Contact {
            entity,
            distance: hit.distance,
            normal: hit.normal,
            surface: Surface::Shape(hit.part, visits.unwrap_or_default()),
        })
    }
}
