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
        cx.shape_mapped(shape, identity(), -by)
    }

    /// Turns a shape, anticlockwise as seen from the tip of `axis`. In 2D there is no axis.
    #[example = "box((1.6, 0.4, 1)) |> rotate(axis: (0, 0, 1), degrees: 30)"]
    #[steady = true]
    fn rotate(cx, shape: Shape, axis: Maybe<Vector3> [in_3d()], degrees: Number) -> Shape {
        let axis = axis.map_or(v3(0.0, 0.0, 1.0), unit);
        let rows = unrotation(axis, turn(degrees));
        match degrees.is_uniform() && axis.sum().is_uniform() {
            true => cx.shape_mapped(shape, rows, V3::ZERO),
            false => cx.shape_turned(shape, times(rows, cx.p), ALL_AXES, cx.p.length()),
        }
    }

    /// Resizes a shape. A negative factor mirrors it, and 0 leaves nothing.
    #[example = "torus(1, 0.3) |> scale((1, 2, 0.6))"]
    #[steady = true]
    fn scale(cx, shape: Shape, by: Point) -> Shape {
        scaled(cx, shape, identity(), V3::ZERO, by)
    }

    /// Scales a shape, turns it by `rotate` degrees about X, then Y, then Z, and then moves it. In
    /// 2D only the turn about Z counts. An `amount` below 1 goes only that part of the way.
    #[example = "fan = instance(box((1, 0.1, 0.5)) |> transform((0, 1.2, 0), (0, 120, 0), 0.4, amount: fan.normindex), 8); render fan"]
    #[steady = true]
    fn transform(
        cx,
        shape: Shape;
        translate: Point = 0,
        rotate: Vector3 = 0,
        scale: Point = 1,
        amount: Number = 1
    ) -> Shape {
        let rows = euler_unrotation(cx, rotate * amount);
        scaled(cx, shape, rows, times(rows, -translate * amount), V3::from(1.0).mix(scale, amount))
    }

    /// Turns a shape by the shortest way until its Y axis points in `direction`.
    #[example = "cone(0.5, 1.8) |> aim((1, 1, 0))"]
    #[steady = true]
    fn aim(cx, shape: Shape, direction: Point) -> Shape {
        let direction = unit(direction);
        let across = v3(direction.z, 0.0, -direction.x);
        let axis = v3(0.0, 0.0, 1.0).unless(across.length(), across.normalize());
        cx.shape_mapped(shape, unrotation(axis, v2(direction.y, across.length())), V3::ZERO)
    }

    /// Leans a shape: each level moves by `by` times its height. `by.y` is ignored.
    #[example = "box((1, 1.4, 1)) |> shear((0.5, 0, 0))"]
    #[steady = true]
    fn shear(cx, shape: Shape, by: Point) -> Shape {
        let rows = [v3(1.0, -by.x, 0.0), v3(0.0, 1.0, 0.0), v3(0.0, -by.z, 1.0)];
        let half = by.xz().length() * 0.5;
        let stretch = half + v2(half, 1.0).length();
        cx.shape_mapped(shape, rows, V3::ZERO).map(|distance| distance / stretch)
    }

    /// Cuts a shape through its origin, pulls the parts `by` apart, and fills the gap.
    #[example = "torus(0.5, 0.15) |> elongate((0.9, 0.3, 0.2))"]
    #[steady = true]
    fn elongate(cx, shape: Shape, by: Point) -> Shape {
        let half = by.abs() * 0.5;
        cx.shape_at(shape, (cx.p - half).max(0.0) + (cx.p + half).min(0.0))
    }

    /// Replaces a shape, `iterations` times over, with itself transformed as by `transform` and
    /// then mirrored on every axis.
    #[example = "box(1) |> iterate_transform(3, (0.5, 0.45, 0.5), (0, 15, 10), 0.5)"]
    #[steady = true]
    #[provides(step: Number = "the iteration, from 0 at the outermost")]
    #[provides(normstep: Number = "0 at the outermost iteration to 1 at the innermost")]
    fn iterate_transform(
        cx,
        shape: Shape,
        iterations: Count [within(0, 24)];
        translate: Lazy<Point> = 0 [reads("step normstep"), times("iterations")],
        rotate: Lazy<Vector3> = 0 [reads("step normstep"), times("iterations")],
        scale: Lazy<Number> = 1 [reads("step normstep"), times("iterations")]
    ) -> Shape {
        let (mut q, mut size, mut moved) = (cx.p, Num::ONE, Num::ZERO);
        for step in passes(cx, iterations) {
            provide_step(cx, step, iterations);
            let (by, degrees, scale) = (cx.get(translate), cx.get(rotate), cx.get(scale));
            let scale = scale.abs().clamp(0.05, 20.0);
            // Working at the outer scale keeps the numbers small.
            q = times(euler_unrotation(cx, degrees), q.abs() - by * size);
            (moved, size) = (moved + by.length() * size, (size * scale).clamp(1e-6, 1e6));
        }
        cx.shape_turned(shape, q / size, ALL_AXES, (cx.p.length() - moved) / size).map(|distance| distance * size)
    }
}
