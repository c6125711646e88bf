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
        provide_angles(cx);
        let section = cx.p.lathed() - v2(cx.get(radius), 0.0);
        cx.shape_at(shape, section)
    }
}
