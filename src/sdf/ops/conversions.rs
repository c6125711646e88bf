//! From 2D shapes to 3D ones, and between shapes and fields.

use super::{geometry::*, *};

operators! {
    pub(super) static CONVERSIONS;

    /// Gives a 2D shape height along Y, centred. The shape sees `(p.x, p.z)`. `rounding` takes the
    /// rim off without growing the solid.
    #[example = "bar = extrude(star(5, 1 - 0.4 * bar.normoffset, 0.4), 0.8, rounding: 0.03); render bar"]
    #[steady = true]
    #[provides(axispos: Number = "`p.y`")]
    #[provides(normoffset: Number = "0 at the bottom to 1 at the top")]
    fn extrude(
        cx,
        shape: Flat [reads("axispos normoffset")],
        height: Lazy<Number> [reads("axispos")];
        rounding: Lazy<Number> = 0 [reads("axispos")]
    ) -> Solid {
        let p = cx.p;
        cx.provide("axispos", p.y);
        let (height, rounding) = (cx.get(height), cx.get(rounding));
        cx.provide("normoffset", (p.y / height + 0.5).saturate());
        cx.shape_at(shape, p.xz()).map(|section| extruded(section, p.y, height, rounding))
    }

    /// Spins a 2D shape about Y. The shape sees `(length(p.xz) - radius, p.y)`.
    #[example = "band = revolve(rectangle((0.6, 0.2)) |> rotate(degrees(band.angle)), 0.8); render band"]
    #[steady = true]
    #[provides(angle: Number = "`atan2(p.x, p.z)`")]
    #[provides(normangle: Number = "`angle / TAU + 0.5`")]
    fn revolve(
        cx,
        shape: Flat [reads("angle normangle")];
        radius: Lazy<Number> = 0 [reads("angle normangle")]
    ) -> Solid {
        provide_angles(cx, cx.p.xz());
        let section = cx.p.lathed() - v2(cx.get(radius), 0.0);
        cx.shape_at(shape, section)
    }

    /// Runs `section` along the outline of `path`, which lies in the ground plane. The section sees
    /// `(distance to the outline, p.y)`, and may read the providers in the path.
    #[example = "sweep(ngon(5, 0.9), rhombus((0.35, 0.6)))"]
    #[steady = true]
    #[provides(pathsdf: Number = "the signed distance to the path")]
    #[provides(pathpos: Vector2 = "the position that the path sees, `p.xz`")]
    fn sweep(cx, path: Flat, section: Flat [reads("pathsdf pathpos"), after("path")]) -> Solid {
        let p = cx.p;
        let to_path = cx.shape_at(path, p.xz()).distance;
        cx.provide("pathsdf", to_path);
        cx.provide("pathpos", p.xz());
        cx.shape_at(section, v2(to_path, p.y))
    }

    /// Extrudes along Y a section that changes from `bottom` to `top`.
    #[example = "loft(star(6, 1, 0.55), circle(0.4), 1.5)"]
    #[provides(normoffset: Number = "0 at the bottom to 1 at the top")]
    fn loft(
        cx,
        bottom: Flat [reads("normoffset")],
        top: Flat [reads("normoffset")],
        height: Number;
        rounding: Number = 0
    ) -> Solid {
        let p = cx.p;
        let up = (p.y / height + 0.5).saturate();
        cx.provide("normoffset", up);
        let (bottom, top) = (cx.shape_at(bottom, p.xz()), cx.shape_at(top, p.xz()));
        cx.morph(bottom, top, up).map(|section| extruded(section, p.y, height, rounding))
    }

    /// The level slice of a 3D shape at `y = height`, laid out as `extrude` would take it.
    #[example = "cross_section(box_frame(1.7, 0.4) |> rotate((1, 0, 0), 8), height: 0.55)"]
    #[steady = true]
    fn cross_section(cx, shape: Solid; height: Number = 0) -> Flat {
        cx.shape_at(shape, v3(cx.p.x, height, cx.p.y))
    }

    /// Endless ground up to `height`, a field that sees `(p.x, 0, p.z)`.
    #[example = "intersect(heightfield(0.3 * noise(size: 0.6)), box((2, 1, 2)))"]
    fn heightfield(cx, height: Lazy<Number>) -> Solid {
        cx.p.y - cx.get_at(height, v3(cx.p.x, 0.0, cx.p.z))
    }

    /// The 3D shape that has this field as its distance.
    #[example = "solid(sqrt(length(p * p)) - 0.8)"]
    fn solid(cx, distance: Number) -> Solid {
        distance
    }

    /// The 2D shape that has this field as its distance.
    #[example = "flat(sqrt(length(p * p)) - 0.9)"]
    fn flat(cx, distance: Number) -> Flat {
        distance
    }

    /// A shape's signed distance, as a field. It is measured from `at`, or else from `p`.
    #[example = "fract(distance_to(star(5, 0.7, 0.3)) * 5)"]
    fn distance_to(cx, shape: Shape; at: Maybe<Point> = none) -> Number {
        cx.shape_at(shape, at.unwrap_or(cx.p)).distance
    }
}
