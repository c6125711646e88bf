//! Moving, turning and resizing shapes.

use super::{geometry::*, *};

fn scaled(cx: &mut Context, shape: Later<Body>, rows: [V3; 3], offset: V3, by: V3) -> Body {
    let by = if cx.is_flat() {
        v3(by.x, by.y, by.x)
    } else {
        by
    };
    let [x, y, z] = [(rows[0], by.x), (rows[1], by.y), (rows[2], by.z)].map(|(row, by)| row / by);
    let least = by.abs().least();
    let body = cx.shape_mapped(shape, [x, y, z], offset / by);
    body.map(|distance| least.choose(distance * least, FAR))
}

operators! {
    pub(super) static TRANSFORMS;

    /// Moves a shape.
    #[example = "union(box(0.5), sphere(0.4) |> translate((0.8, 0.4, 0)))"]
    #[steady = true]
    fn translate(cx, shape: Shape, by: Point) -> Shape {
        cx.shape_mapped(shape, IDENTITY.map(V3::from), -by)
    }

    /// Turns a shape, anticlockwise as seen from the tip of `axis`. In 2D there is no axis.
    #[example = "box((1.6, 0.4, 1)) |> rotate(axis: (0, 0, 1), degrees: 30)"]
    #[steady = true]
    fn rotate(cx, shape: Shape, axis: Maybe<Vec3> [in_3d()], degrees: Number) -> Shape {
        let axis = axis.map_or(v3(0.0, 0.0, 1.0), unit);
        cx.shape_mapped(shape, unrotation(axis, turn(degrees)), V3::ZERO)
    }

    /// Resizes a shape. A negative factor mirrors it, and 0 leaves nothing.
    #[example = "torus(1, 0.3) |> scale((1, 2, 0.6))"]
    #[steady = true]
    fn scale(cx, shape: Shape, by: Point) -> Shape {
        scaled(cx, shape, IDENTITY.map(V3::from), V3::ZERO, by)
    }
}
