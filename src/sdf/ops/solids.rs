//! 3D shapes.

use super::{geometry::*, *};

operators! {
    pub(super) static SOLIDS;

    /// A ball.
    #[example = "sphere(1)"]
    #[steady = true]
    fn sphere(cx, radius: Number) -> Solid {
        cx.p.length() - radius
    }

    /// A box. `rounding` takes off its edges without changing its size.
    #[example = "box((1.6, 1, 1.2), rounding: 0.1)"]
    #[steady = true]
    fn r#box(cx, size: Vec3; rounding: Number = 0) -> Solid {
        let rounding = rounding.min(size.least() * 0.5).max(0.0);
        (cx.p.abs() - size * 0.5 + rounding).beyond_faces() - rounding
    }

    /// Everything behind a plane that is `offset` from the origin along `normal`.
    #[example = "intersect(sphere(1), plane((1, 2, 0), offset: 0.2))"]
    #[steady = true]
    fn plane(cx, normal: Vec3; offset: Number = 0) -> Solid {
        cx.p.dot(unit(normal)) - offset
    }

    /// A ring about Y. `thickness` is the radius of the tube.
    #[example = "ring = torus(1, 0.2 + 0.1 * sin(ring.angle * 5)); render ring"]
    #[steady = true]
    #[provides(angle: Number = "`atan2(p.x, p.z)`")]
    #[provides(normangle: Number = "`angle / TAU + 0.5`")]
    fn torus(
        cx,
        radius: Lazy<Number> [reads("angle normangle")],
        thickness: Lazy<Number> [reads("angle normangle")]
    ) -> Solid {
        provide_angles(cx);
        (cx.p.lathed() - v2(cx.get(radius), 0.0)).length() - cx.get(thickness)
    }
}
