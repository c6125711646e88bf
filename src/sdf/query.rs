//! Distances and rays against the scene's shapes, on the CPU.

use bevy::{
    ecs::system::SystemParam,
    math::{Affine3A, Vec3A, bounding::Aabb3d},
    prelude::*,
};

use super::{
    SdfShape,
    ir::{Evaluator, Program},
    prune::{Field, Side, narrowed},
    shape::CurrentField,
};

/// How far a ray follows an unbounded shape, in the shape's own units.
const REACH: f32 = 1e5;
/// How many stretches of one ray are examined before it gives up on a shape.
const MAX_STRETCHES: u32 = 20_000;

/// Where a ray meets a shape. Picking puts one in each hit's `HitData::extra`.
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct SdfHit {
    /// How far along the ray the hit is.
    pub distance: f32,
    /// Where it is in the world.
    pub position: Vec3,
    /// The surface's unit normal there, in the world.
    pub normal: Vec3,
    /// The name that the file gives to the innermost shape there, if it gives one.
    pub part: Option<String>,
}

/// Asks about [`SdfShape`]s as they were at the end of the last frame, visible or not. It needs no
/// GPU.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_strata::sdf::SdfQuery;
/// fn aim(shapes: SdfQuery) {
///     if let Some((entity, hit)) = shapes.cast_ray(Ray3d::new(Vec3::Y, Dir3::NEG_Z), 100.0) {
///         info!("{entity} was hit in its {:?}", hit.part);
///     }
/// }
/// ```
#[derive(SystemParam)]
pub struct SdfQuery<'w, 's> {
    shapes:
        Query<'w, 's, (Entity, &'static CurrentField, &'static GlobalTransform), With<SdfShape>>,
}

impl SdfQuery<'_, '_> {
    fn placed(&self, entity: Entity) -> Option<(&Field, Affine3A)> {
        let (_, field, transform) = self.shapes.get(entity).ok()?;
        field.placed(transform)
    }

    fn entities(&self) -> impl Iterator<Item = Entity> {
        self.shapes.iter().map(|(entity, ..)| entity)
    }

    /// The signed distance from a point in the world to one entity's shape, or `None` if it has no
    /// loaded shape. It is an estimate where the field is one, and low under an uneven scale.
    pub fn distance_to(&self, entity: Entity, point: Vec3) -> Option<f32> {
        let (field, transform) = self.placed(entity)?;
        let local = transform.inverse().transform_point3(point);
        let mut distance = Evaluator::new(field.tape.program(), field.uniforms()).distance(local);
        if field.tape.program().flat {
            distance = distance.max(0.0).hypot(local.z);
        }
        let axes = transform
            .matrix3
            .to_cols_array_2d()
            .map(|axis| Vec3::from(axis).length());
        Some(distance * Vec3::from(axes).min_element())
    }

    /// The shape with the least [distance](Self::distance_to) from a point, and that distance.
    pub fn nearest(&self, point: Vec3) -> Option<(Entity, f32)> {
        let distances = self
            .entities()
            .filter_map(|entity| Some((entity, self.distance_to(entity, point)?)));
        distances.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The first shape that a ray enters within `max_distance`.
    pub fn cast_ray(&self, ray: Ray3d, mut max_distance: f32) -> Option<(Entity, SdfHit)> {
        let nearer = |entity| {
            let hit = self.cast_ray_at(entity, ray, max_distance)?;
            max_distance = hit.distance;
            Some((entity, hit))
        };
        self.entities().filter_map(nearer).last()
    }

    /// Where a ray first enters one entity's shape. A ray that starts inside must leave it first.
    pub fn cast_ray_at(&self, entity: Entity, ray: Ray3d, max_distance: f32) -> Option<SdfHit> {
        let (field, transform) = self.placed(entity)?;
        let (program, bounds) = (field.tape.program(), field.envelope.bounds?);
        let inverse = transform.inverse();
        let (direction, stretch) = inverse
            .transform_vector3(*ray.direction)
            .normalize_and_length();
        let size = (field.envelope.core.max - field.envelope.core.min).max_element();
        let mut caster = Caster {
            field,
            origin: inverse.transform_point3(ray.origin),
            direction,
            fine: size / 256.0,
            buried: true,
            stretches: 0,
        };
        let margin = Vec3A::splat(caster.fine);
        let sides = [bounds.min - margin, bounds.max + margin]
            .map(|side| (Vec3::from(side) - caster.origin) / direction);
        let start = sides[0].min(sides[1]).max_element().max(0.0);
        let end = (sides[0].max(sides[1]).min_element())
            .min(max_distance * stretch)
            .min(start + REACH);
        if !(start <= end && caster.origin.is_finite()) {
            return None;
        }

        let t = match program.flat {
            true => Some(-caster.origin.z / direction.z).filter(|t| (start..=end).contains(t))?,
            false => caster.first_entry(program, start, end)?,
        };
        let point = caster.at(t);
        let mut evaluator = Evaluator::new(program, field.uniforms());
        let gradient = match program.flat {
            true if evaluator.distance(point) > 0.0 => return None,
            true => Vec3::Z * -direction.z,
            false => gradient(&mut evaluator, point, 2e-4 * size + 1e-4 * point.length()),
        };
        Some(SdfHit {
            distance: t / stretch,
            position: ray.get_point(t / stretch),
            normal: (inverse.matrix3.transpose() * gradient).normalize_or(-*ray.direction),
            part: (evaluator.part(point))
                .and_then(|part| field.tape.compiled.parts.get(part).cloned()),
        })
    }
}

/// The direction in which the distance grows, from samples `reach` away. It is not a unit vector.
pub(super) fn gradient(evaluator: &mut Evaluator, point: Vec3, reach: f32) -> Vec3 {
    let slope = |axis: Vec3| {
        evaluator.distance(point + axis * reach) - evaluator.distance(point - axis * reach)
    };
    Vec3::from(Vec3::AXES.map(slope)) / reach
}

/// Halves a ray, dropping the stretches that interval arithmetic shows to be clear. That holds for
/// any field, a true distance or not.
struct Caster<'a> {
    field: &'a Field,
    origin: Vec3,
    direction: Vec3,
    /// A stretch this short is stepped through.
    fine: f32,
    /// The ray has not been outside the shape yet.
    buried: bool,
    stretches: u32,
}

impl Caster<'_> {
    fn at(&self, t: f32) -> Vec3 {
        self.origin + self.direction * t
    }

    fn first_entry(&mut self, program: &Program, start: f32, end: f32) -> Option<f32> {
        self.stretches += 1;
        let (a, b) = (self.at(start), self.at(end));
        let region = Aabb3d {
            min: a.min(b).into(),
            max: a.max(b).into(),
        };
        let program = match narrowed(program, self.field.uniforms(), region) {
            Ok(program) if self.stretches < MAX_STRETCHES => program,
            Err(Side::Inside) if !self.buried => return Some(start),
            side => {
                self.buried &= side.err() != Some(Side::Outside);
                return None;
            }
        };
        if end - start <= self.fine.max(1e-3 * start) {
            return self.step_through(&program, start, end);
        }
        let middle = (start + end) / 2.0;
        (self.first_entry(&program, start, middle))
            .or_else(|| self.first_entry(&program, middle, end))
    }

    fn step_through(&mut self, program: &Program, start: f32, end: f32) -> Option<f32> {
        const STEPS: u8 = 16;
        let mut evaluator = Evaluator::new(program, self.field.uniforms());
        let mut before = start;
        for step in 0..=STEPS {
            let mut t = start.lerp(end, f32::from(step) / f32::from(STEPS));
            let inside = evaluator.distance(self.at(t)) <= 0.0;
            self.buried &= inside;
            if inside && !self.buried {
                for _ in 0..12 {
                    let middle = (before + t) / 2.0;
                    let inside = evaluator.distance(self.at(middle)) <= 0.0;
                    *(if inside { &mut t } else { &mut before }) = middle;
                }
                return Some(t);
            }
            before = t;
        }
        None
    }
}
