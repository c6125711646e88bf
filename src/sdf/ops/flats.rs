//! 2D shapes.

use super::{geometry::*, *};

operators! {
    pub(super) static FLATS;

    /// A disc.
    #[example = "circle(1)"]
    #[steady = true]
    fn circle(cx, radius: Number) -> Flat {
        cx.p.length() - radius
    }

    /// A rectangle. Rounding the corners does not change its size.
    #[example = "rectangle((2, 1.2), corner_radius: 0.25)"]
    #[steady = true]
    fn rectangle(cx, size: Vec2; corner_radius: Number = 0) -> Flat {
        let radius = corner_radius.min(size.least() * 0.5).max(0.0);
        (cx.p.xy().abs() - size * 0.5 + radius).beyond_faces() - radius
    }

    /// A triangle of either winding.
    #[example = "triangle((-1, -0.6), (1, -0.8), (0.2, 1))"]
    #[steady = true]
    fn triangle(cx, a: Vec2, b: Vec2, c: Vec2) -> Flat {
        polygon_distance(cx.p.xy(), &[a, b, c])
    }
}
