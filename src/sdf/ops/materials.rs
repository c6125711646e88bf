//! Materials, and the fields that only they can read.

use std::f32::consts::{PI, TAU};

use super::{geometry::*, *};

operators! {
    pub(super) static MATERIALS;

    /// Sets what a shape is made of. The inputs mean what `StandardMaterial`'s do, and colours are
    /// linear RGB. Of each property, the innermost setting wins. The inputs may read any provider
    /// inside `shape`, and get the values of its occurrence nearest to the hit.
    #[example = "sphere(1) |> material(color: (0.9, 0.5, 0.1), metallic: 0.5, roughness: 0.3)"]
    #[steady = true]
    fn material(
        cx,
        shape: Shape;
        color: Maybe<Lazy<Vector3>> = none [paints("shape")],
        metallic: Maybe<Lazy<Number>> = none [paints("shape")],
        roughness: Maybe<Lazy<Number>> = none [paints("shape")],
        emissive: Maybe<Lazy<Vector3>> = none [paints("shape")],
        reflectance: Maybe<Lazy<Number>> = none [paints("shape")],
        clearcoat: Maybe<Lazy<Number>> = none [paints("shape")],
        clearcoat_roughness: Maybe<Lazy<Number>> = none [paints("shape")]
    ) -> Shape {
        let body = cx.shape(shape);
        let [color, emissive] = [color, emissive].map(|colour| {
            colour.map_or([None; 3], |colour| cx.get(colour).to_array().map(Some))
        });
        let mut number = |input: Option<Later<Number>>| input.map(|input| cx.get(input));
        let paint = Surface {
            color,
            metallic: number(metallic),
            roughness: number(roughness),
            emissive,
            reflectance: number(reflectance),
            clearcoat: number(clearcoat),
            clearcoat_roughness: number(clearcoat_roughness),
        };
        cx.paint(body, paint)
    }

    /// The colour of an image, which repeats every 1 in `uv`. The path is relative to this file.
    #[example = "sphere(1) |> material(color: texture(\"textures/tiles.png\", spherical_uv() * (4, 2)))"]
    fn texture(cx, image: ImagePath, uv: Vector2) -> Vector3 {
        image.color(uv)
    }

    /// An image, `size` wide, projected along each axis and blended by the normal. A greater
    /// `sharpness` narrows the blends.
    #[example = "box(1.5, 0.3) |> material(color: triplanar(\"textures/tiles.png\", size: 0.8))"]
    fn triplanar(
        cx,
        image: ImagePath;
        size: Number = 1,
        sharpness: Number = 4,
        at: Vector3 = object_p,
        normal: Vector3 = normal
    ) -> Vector3 {
        let q = at / size;
        let weights = unit(normal).abs().map(|part| part.pow(sharpness.clamp(0.0, 64.0)));
        let weights = weights / weights.sum();
        image.color(v2(q.z, -q.y)) * weights.x
            + image.color(q.xz()) * weights.y
            + image.color(v2(q.x, -q.y)) * weights.z
    }

    /// Longitude about Y, and latitude from the top, each from 0 to 1.
    #[example = "sphere(1) |> material(color: checker(spherical_uv() * (16, 8)))"]
    fn spherical_uv(cx; at: Vector3 = p) -> Vector2 {
        v2(at.x.atan2(at.z) / TAU + 0.5, at.xz().length().atan2(at.y) / PI)
    }

    /// The angle about Y from 0 to 1, and the depth below `y = 0`.
    #[example = "cylinder(0.8, 1.6) |> material(color: checker(cylindrical_uv() * (16, 3)))"]
    fn cylindrical_uv(cx; at: Vector3 = p) -> Vector2 {
        v2(at.x.atan2(at.z) / TAU + 0.5, -at.y)
    }

    /// 1 where the surface faces within `degrees` of `direction`, and 0 elsewhere, easing over
    /// `softness` degrees: for snow, dust and moss.
    #[example = "sphere(1) + 0.1 * noise(size: 0.4) |> material(color: mix((0.2, 0.15, 0.1), 1, facing((0, 1, 0))))"]
    fn facing(
        cx,
        direction: Vector3;
        degrees: Number = 45,
        softness: Number = 10,
        normal: Vector3 = normal
    ) -> Number {
        let away = unit(normal).dot(unit(direction)).acos() * (180.0 / PI);
        1.0 - away.smoothstep(degrees - softness * 0.5, degrees + softness * 0.5)
    }

    /// Makes a field a variable: it is evaluated here, once, and read anywhere in `shape`, whatever
    /// has happened to `p` on the way.
    #[example = "up = provide(repeat(sphere(0.12 + 0.06 * up.value), 0.4), p.y); render intersect(up, box(1.6) |> translate(0.2))"]
    #[steady = true]
    #[provides(value: Any = "the input `value`")]
    fn provide(cx, shape: Shape [reads("value"), after("value")], value: Any) -> Shape {
        cx.provide("value", value);
        cx.shape(shape)
    }

    /// Attaches a field, such as a colour or a texture coordinate, to a shape, for the materials
    /// around it to read. `value` may read the providers in `shape`.
    #[example = "tag = attribute(box(1.2), p.xz); render tag |> twist(1) |> material(color: checker(tag.value * 4))"]
    #[steady = true]
    #[provides(value: Any = "the input `value`")]
    #[provides(distance | sdf: Number = "the distance to `shape`")]
    #[provides(previous: Vector3 = "the value of the nearest `attribute` inside `shape`, or 0")]
    fn attribute(cx, shape: Shape, value: Lazy<Any> [reads("distance previous"), after("shape")]) -> Shape {
        let body = cx.shape(shape);
        cx.provide("distance", body.distance);
        cx.provide_with("previous", |cx| cx.attribute_of(body));
        let value = cx.get(value);
        cx.provide("value", value);
        cx.attach(body, value.widened(3).padded())
    }
}
