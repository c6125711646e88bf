//! A view, as far as tracing goes, and where shapes fall in it.

use bevy::math::{
    Affine3A, DAffine3, Mat4, URect, UVec2, Vec2, Vec3, Vec3A, Vec4, Vec4Swizzles, bounding::Aabb3d,
};
use bytemuck::{Pod, Zeroable};

/// Where an unbounded shape ends, for culling.
pub(crate) const HORIZON: f32 = 1e7;
/// How far towards the sun from its shadow map a shape still casts.
const SUN_REACH: f32 = 1e4;

/// What a view needs of its hits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Depth, normal and material, with this many samples where a pixel has an edge.
    Picture { samples: u32 },
    /// Depth alone. An orthographic shadow map also takes in what is behind its near plane.
    Shadow,
}

#[derive(Clone, Copy)]
pub(super) struct Eye {
    pub world_from_view: Affine3A,
    /// With reversed depth, as all of Bevy's projections have.
    pub clip_from_view: Mat4,
    /// Where the viewport is in its target.
    pub origin: UVec2,
    pub size: UVec2,
    pub purpose: Purpose,
}

/// The part of a view that a shape may show in.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    pub pixels: URect,
    /// Greater for a nearer shape.
    pub nearness: f32,
}

/// The twin of `Sight` in `hit.wgsl`, which describes the fields.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Sight {
    view_from_clip: Mat4,
    clip_from_view: Mat4,
    world_from_view: Mat4,
    size: Vec2,
    footprint: Vec2,
    first: UVec2,
    end: UVec2,
    origin: UVec2,
    samples: u32,
    capacity: u32,
    start: f32,
    depth_only: u32,
    tile_words: u32,
    padding: u32,
}

/// Whether a transform can be undone, which one with a NaN or a scale of 0 cannot.
pub(crate) fn is_invertible(transform: &Affine3A) -> bool {
    transform.is_finite() && transform.matrix3.determinant().abs() > 1e-30
}

impl Eye {
    pub fn is_usable(&self) -> bool {
        is_invertible(&self.world_from_view)
            && self.clip_from_view.inverse().is_finite()
            && self.size.min_element() > 0
    }

    pub fn samples(&self) -> u32 {
        match self.purpose {
            Purpose::Picture { samples } => samples,
            Purpose::Shadow => 1,
        }
    }

    fn sees_behind(&self) -> bool {
        self.purpose == Purpose::Shadow && self.clip_from_view.w_axis.w == 1.0
    }

    pub fn clip_from_world(&self) -> Mat4 {
        self.clip_from_view * self.world_from_view.inverse()
    }

    /// The pixels that a box may show in, or `None` if it is out of view.
    pub fn cover(&self, clip_from_object: Mat4, bounds: Aabb3d) -> Option<Cover> {
        let (low, high) = (
            bounds.min.max(Vec3A::splat(-HORIZON)),
            bounds.max.min(Vec3A::splat(HORIZON)),
        );
        let corners: [Vec4; 8] = std::array::from_fn(|corner| {
            let pick = |axis: usize| [low, high][corner >> axis & 1][axis];
            clip_from_object * Vec4::new(pick(0), pick(1), pick(2), 1.0)
        });
        let beyond = |plane: Vec4| corners.iter().all(|corner| corner.dot(plane) < 0.0);
        let sides = [Vec4::X, Vec4::NEG_X, Vec4::Y, Vec4::NEG_Y].map(|side| side + Vec4::W);
        if sides.into_iter().chain([Vec4::Z]).any(beyond)
            || !self.sees_behind() && beyond(Vec4::W - Vec4::Z)
        {
            return None;
        }

        let (mut least, mut most) = (Vec3::INFINITY, Vec3::NEG_INFINITY);
        for corner in corners {
            if corner.w < 1e-6 {
                (least, most) = (Vec3::NEG_ONE, Vec3::ONE);
                break;
            }
            (least, most) = (
                least.min(corner.xyz() / corner.w),
                most.max(corner.xyz() / corner.w),
            );
        }
        let pixel = |x: f32, y: f32| (Vec2::new(x, -y) * 0.5 + 0.5) * self.size.as_vec2();
        // With a border, in which the edges of the shape are found.
        let pixels = URect {
            min: (pixel(least.x, most.y) - 1.0).as_uvec2(),
            max: (pixel(most.x, least.y) + 2.0).as_uvec2().min(self.size),
        };
        (!pixels.is_empty()).then_some(Cover {
            pixels,
            nearness: most.z,
        })
    }

    /// The rows of the map to a shape's space from positions relative to the eye. Doubles keep it
    /// exact far from the world's origin.
    pub fn object_from_eye(&self, world_from_object: Affine3A) -> [[f32; 4]; 3] {
        let mut eye_from_object =
            DAffine3::from_cols_array(&world_from_object.to_cols_array().map(f64::from));
        eye_from_object.translation -= self.world_from_view.translation.as_dvec3();
        let columns = eye_from_object.inverse().to_cols_array_2d();
        std::array::from_fn(|row| columns.map(|column| column[row] as f32))
    }

    pub fn sight(&self, pixels: URect, capacity: u32, tile_words: u32) -> Sight {
        let view_from_clip = self.clip_from_view.inverse();
        let size = self.size.as_vec2();
        // The distance along the middle ray, and the width of a pixel there.
        let at = |depth: f32| {
            let point = |ndc: Vec2| view_from_clip.project_point3(ndc.extend(depth));
            let middle = point(Vec2::ZERO);
            let width = |axis: Vec2| point(axis * 2.0 / size).distance(middle);
            (middle, width(Vec2::X).min(width(Vec2::Y)))
        };
        let ((near, width), (further, wider)) = (at(1.0), at(0.5));
        let growth = match self.clip_from_view.w_axis.w {
            1.0 => 0.0,
            _ => ((wider - width) / further.distance(near)).max(0.0),
        };
        Sight {
            view_from_clip,
            clip_from_view: self.clip_from_view,
            world_from_view: self.world_from_view.into(),
            size,
            footprint: Vec2::new(width, growth),
            first: pixels.min,
            end: pixels.max,
            origin: self.origin,
            samples: self.samples(),
            capacity,
            start: if self.sees_behind() { -SUN_REACH } else { 0.0 },
            depth_only: u32::from(self.purpose == Purpose::Shadow),
            tile_words,
            padding: 0,
        }
    }
}
