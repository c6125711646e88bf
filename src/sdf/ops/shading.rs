//! Materials that are put together from shading elements, in place of Bevy's lighting.

use super::{geometry::*, *};
use crate::sdf::ir::Op;

const OCCLUSION_SAMPLES: u32 = 4;
const SHADOW_STEPS: u32 = 12;
const REFLECTION_STEPS: u32 = 16;

fn mirrored(direction: V3, normal: V3) -> V3 {
    normal * (normal.dot(direction) * 2.0) - direction
}

/// A shape's distance about the hit, in the entity's space.
#[derive(Clone, Copy)]
struct Surroundings {
    distance: Num,
    hit: V3,
    normal: V3,
    reach: Num,
}

impl Surroundings {
    /// The distance at `point`. Dividing by its slope at the hit undoes any scale or inversion
    /// between the shape and the entity.
    fn clearance(self) -> impl Fn(V3) -> Num {
        let rise = move |point| self.distance.at(point) - self.distance;
        let near = self.reach / 32.0;
        let slope = rise(self.hit + self.normal * near) / near;
        move |point| rise(point) / slope
    }

    fn openness(self) -> Num {
        let clearance = self.clearance();
        let sample = |index: u32| {
            let height = self.reach * index as f32 / OCCLUSION_SAMPLES as f32;
            (clearance(self.hit + self.normal * height) / height).saturate()
        };
        (1..=OCCLUSION_SAMPLES).fold(Num::ZERO, |sum, index| sum + sample(index))
            / OCCLUSION_SAMPLES as f32
    }

    /// Marches from just off the surface, to at most `end`. Gives where it stops, and the least
    /// ratio of clearance to distance on the way.
    fn march(self, direction: V3, steps: u32, end: Num) -> (V3, Num) {
        let (clearance, start) = (
            self.clearance(),
            self.hit + self.normal * (self.reach / 8.0),
        );
        let (mut along, mut narrowest) = (self.reach / 8.0, Num::ONE);
        for _ in 0..steps {
            let free = clearance(start + direction * along);
            narrowest = narrowest.min(free / along);
            along = (along + free.max(0.0)).min(end);
        }
        (start + direction * along, narrowest)
    }
}

operators! {
    pub(super) static SHADING;

    /// Shows a shape in `color`, which Bevy's lights do not touch: a sum of elements such as
    /// `diffuse`, `specular` and `rim`, for cartoons and other looks. Its `light` is a point in the
    /// entity's space. `ao`, `shadedlevel` and `reflectcolor` see only `shape`, and evaluate it up
    /// to 18 more times each. `reach` is the size of the hollows that `ao` finds.
    #[example = "toy = shade(union(sphere(0.7), torus(0.9, 0.2)) |> material(color: (0.9, 0.3, 0.1)), toy.surfacecolor * (diffuse(toy.lightdir, bands: 3) * toy.shadedlevel + 0.2 * toy.ao) + specular(toy.lightdir) + rim((0.2, 0.4, 1))); render toy"]
    #[steady = true]
    #[provides(lightpos: Vector3 = "the input `light`")]
    #[provides(lightdir: Vector3 = "the unit vector from the hit to the light")]
    #[provides(lightcolor: Vector3 = "the input `light_color`")]
    #[provides(surfacecolor: Vector3 = "the colour that the materials in `shape` give it")]
    #[provides(surfaceuv: Vector2 = "`.xy` of the nearest `attribute` inside `shape`, or 0")]
    #[provides(normal: Vector3 = "the normal at the hit")]
    #[provides(distance | sdf: Number = "the distance to `shape`")]
    #[provides(ao: Number = "1 in the open, and less in hollows")]
    #[provides(shadedlevel: Number = "1 where the light arrives, and 0 in shadow")]
    #[provides(reflectcolor: Vector3 = "the `surfacecolor` that the surface mirrors, or 0")]
    fn shade(
        cx,
        shape: Shape,
        color: Lazy<Vector3> [
            paints("shape"),
            reads("lightpos lightdir lightcolor surfacecolor surfaceuv normal distance ao shadedlevel reflectcolor")
        ];
        light: Lazy<Vector3> = (4, 10, 8) [paints("shape")],
        light_color: Lazy<Vector3> = 1 [paints("shape")],
        reach: Lazy<Number> = 0.25 [paints("shape")]
    ) -> Shape {
        let body = cx.shape(shape);
        let (light, light_color, reach) = (cx.get(light), cx.get(light_color), cx.get(reach).abs());
        let (hit, normal) = (V3::input(Op::Position), V3::input(Op::Normal));
        let around = Surroundings { distance: body.distance, hit, normal, reach };
        let to_light = light - hit;
        cx.provide("lightpos", light);
        cx.provide("lightdir", unit(to_light));
        cx.provide("lightcolor", light_color);
        cx.provide("normal", normal);
        cx.provide("distance", body.distance);
        cx.provide_with("surfacecolor", |cx| V3::from(cx.surface_of(body).color));
        cx.provide_with("surfaceuv", |cx| cx.attribute_of(body).xy());
        cx.provide_with("ao", |_| around.openness());
        cx.provide_with("shadedlevel", |_| {
            let (_, narrowest) = around.march(unit(to_light), SHADOW_STEPS, to_light.length());
            narrowest.smoothstep(0.02, 0.15)
        });
        cx.provide_with("reflectcolor", |cx| {
            let direction = mirrored(V3::input(Op::ToEye), normal);
            let (end, narrowest) = around.march(direction, REFLECTION_STEPS, reach * 1e4);
            let color = V3::from(cx.surface_of(body).color).map(|part| part.at(end));
            color * (1.0 - narrowest.smoothstep(0.01, 0.03))
        });
        let emissive = cx.get(color).to_array();
        let plain = Surface::PLAIN.map(Num::from);
        cx.cover(body, Surface { color: [Num::ZERO; 3], reflectance: Num::ZERO, roughness: Num::ONE, emissive, ..plain })
    }

    /// `color` times the cosine between the normal and the direction `to_light`. With `bands`, that
    /// is rounded up to so many levels.
    #[example = "sphere(1) |> shade(diffuse((1, 2, 2), (0.2, 0.6, 0.9), bands: 4))"]
    fn diffuse(cx, to_light: Vector3; color: Vector3 = 1, bands: Number = 0, normal: Vector3 = normal) -> Vector3 {
        let cosine = unit(normal).dot(unit(to_light)).saturate();
        color * bands.choose(-(-cosine * bands).floor() / bands, cosine)
    }

    /// Blinn's highlight of a light in the direction `to_light`. More `shininess` makes it smaller.
    #[example = "sphere(1) |> shade(0.05 + specular((1, 2, 2), shininess: 20))"]
    fn specular(
        cx,
        to_light: Vector3;
        color: Vector3 = 1,
        shininess: Number = 60,
        normal: Vector3 = normal,
        to_eye: Vector3 = to_eye
    ) -> Vector3 {
        let halfway = (unit(to_light) + unit(to_eye)).normalize();
        let is_lit = unit(normal).dot(to_light).greater(0.0);
        color * (unit(normal).dot(halfway).saturate().pow(shininess.max(0.0)) * is_lit)
    }

    /// `color` where the surface turns away from the eye. A greater `power` makes it thinner. It
    /// suits a `material`'s `emissive` too.
    #[example = "torus(0.8, 0.35) |> shade(rim((0.3, 0.8, 1), power: 2))"]
    fn rim(cx; color: Vector3 = 1, power: Number = 4, normal: Vector3 = normal, to_eye: Vector3 = to_eye) -> Vector3 {
        color * (1.0 - unit(normal).dot(unit(to_eye))).saturate().pow(power.max(0.0))
    }

    /// The direction that the eye sees in the surface as a mirror, to look up a sky or an image with.
    #[example = "torus(0.8, 0.35) |> shade(color_ramp(reflected().y * 0.5 + 0.5, [(0.2, 0.1, 0), 0.02, 1, (0.1, 0.3, 0.9)]))"]
    fn reflected(cx; normal: Vector3 = normal, to_eye: Vector3 = to_eye) -> Vector3 {
        mirrored(unit(to_eye), unit(normal))
    }
}
