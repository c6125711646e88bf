//! The camera and the lights that `render` and `view` show a shape with.

use bevy::{
    light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap},
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};
use bevy_strata::sdf::{Compiled, ir::Uniforms};

use crate::Lens;

/// A camera that looks at a point.
#[derive(Component, Clone, Copy)]
pub struct Shot {
    pub eye: Vec3,
    pub target: Vec3,
    /// Vertical, in radians.
    pub fov: f32,
    /// The size of the shape.
    pub radius: f32,
}

impl Shot {
    /// What `lens` asks for, and for the rest what frames the shape.
    pub fn new(lens: Lens, shape: &Compiled, uniforms: Uniforms, aspect: f32) -> Self {
        let bounds = subject(shape, uniforms);
        let (centre, half) = (Vec3::from(bounds.center()), Vec3::from(bounds.half_size()));
        let (fov, radius) = (lens.fov.to_radians(), half.length().max(1e-4));
        let target = lens.look_at.unwrap_or(if lens.eye.is_some() {
            Vec3::ZERO
        } else {
            centre
        });
        let eye = lens.eye.unwrap_or_else(|| {
            let is_flat = half.z < 0.01 * radius;
            let back = if is_flat {
                Vec3::Z
            } else {
                Vec3::new(0.45, 0.42, 0.8).normalize()
            };
            let into_view = Transform::IDENTITY
                .looking_to(-back, Vec3::Y)
                .rotation
                .inverse();
            let slopes = Vec2::new(aspect, 1.0) * (fov / 2.0).tan();
            let fits = |corner: u32| {
                let sides = [0, 1, 2].map(|axis| if corner >> axis & 1 == 1 { 1.0 } else { -1.0 });
                let seen = into_view * (centre + half * Vec3::from(sides) - target);
                seen.z + (seen.xy().abs() / slopes).max_element() * if is_flat { 1.1 } else { 1.02 }
            };
            target + back * (0..8).map(fits).fold(radius * 1.05, f32::max)
        });
        Self {
            eye,
            target,
            fov,
            radius,
        }
    }

    pub fn transform(&self) -> Transform {
        let is_upright = (self.target - self.eye).normalize_or_zero().y.abs() > 0.999_999;
        Transform::from_translation(self.eye)
            .looking_at(self.target, if is_upright { Vec3::NEG_Z } else { Vec3::Y })
    }

    pub fn projection(&self, aspect_ratio: f32) -> Projection {
        Projection::Perspective(PerspectiveProjection {
            fov: self.fov,
            aspect_ratio,
            near: self.near(),
            far: 1e9,
            near_clip_plane: Vec4::new(0.0, 0.0, -1.0, -self.near()),
        })
    }

    fn near(&self) -> f32 {
        self.radius.min(self.eye.distance(self.target)).max(1e-4) * 1e-3
    }

    /// A light from over the camera's left shoulder, whose shadows cover the shape.
    pub fn sun(&self) -> impl Bundle + use<> {
        let distance = self.eye.distance(self.target);
        let cascades = CascadeShadowConfigBuilder {
            num_cascades: 1,
            minimum_distance: (distance - self.radius * 1.5).max(0.0),
            maximum_distance: distance + self.radius * 1.5,
            ..default()
        };
        let light = DirectionalLight {
            illuminance: 4500.0,
            shadow_maps_enabled: true,
            shadow_depth_bias: self.radius * 0.01,
            ..default()
        };
        let from = self.transform().rotation * Vec3::new(-0.6, 0.55, 0.6);
        (
            light,
            cascades.build(),
            Transform::IDENTITY.looking_to(-from, Vec3::Y),
        )
    }
}

/// The part of a shape that is worth framing. Endless parts count only if there are no others.
fn subject(shape: &Compiled, uniforms: Uniforms) -> Aabb3d {
    let program = &shape.program;
    let found = program
        .finite_bounds(uniforms)
        .or_else(|| program.bounds(uniforms));
    let Aabb3d { min, max } = found.unwrap_or(Aabb3d::new(Vec3::ZERO, Vec3::ONE));
    let sides = min.to_array().into_iter().chain(max.to_array());
    let reach = sides
        .filter(|side| side.is_finite())
        .fold(0.0, |reach, side| side.abs().max(reach));
    let open = if reach > 0.0 { reach * 3.0 } else { 3.0 };
    let open = Vec3A::new(open, open, if program.flat { 0.0 } else { open });
    Aabb3d::from_min_max(min.max(-open), max.min(open))
}

/// Sets the background and the shadows, and returns a sky for the camera, which metals need.
pub fn dress(world: &mut World) -> EnvironmentMapLight {
    world.insert_resource(ClearColor(Color::srgb(0.11, 0.12, 0.14)));
    world.insert_resource(GlobalAmbientLight::NONE);
    world.insert_resource(DirectionalLightShadowMap { size: 1024 });
    let [sky, horizon, ground] =
        [[0.85, 0.92, 1.0], [0.62, 0.6, 0.6], [0.25, 0.22, 0.2]].map(Color::srgb_from_array);
    let images = &mut world.resource_mut::<Assets<Image>>();
    EnvironmentMapLight {
        intensity: 600.0,
        ..EnvironmentMapLight::hemispherical_gradient(images, sky, horizon, ground)
    }
}
