//! Operators that bend space or move a surface.

use super::*;

operators! {
    pub(super) static WARPS;

    /// Turns a shape about Y by `rate * p.y` radians.
    #[example = "box((0.9, 2, 0.5)) |> twist(1.5)"]
    fn twist(cx, shape: Solid, rate: Number) -> Solid {
        let turned = cx.p.xz().turned(V2::from_angle(rate * cx.p.y));
        cx.shape_at(shape, v3(turned.x, cx.p.y, turned.y))
    }
}
