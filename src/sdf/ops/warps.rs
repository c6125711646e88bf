//! Operators that bend space or move a surface.

use std::f32::consts::TAU;

use super::{geometry::*, *};

/// Evaluates a shape that has been turned about Y by an angle that varies.
fn turned_about_y(cx: &mut Context, shape: Later<Body>, radians: Num) -> Body {
    let turned = cx.p.xz().turned(V2::from_angle(radians));
    cx.shape_turned(
        shape,
        v3(turned.x, cx.p.y, turned.y),
        [true, false, true],
        cx.p.xz().length(),
    )
}

operators! {
    pub(super) static WARPS;

    /// Turns a shape about Y by `rate * p.y` radians.
    #[example = "box((0.9, 2, 0.5)) |> twist(1.5)"]
    fn twist(cx, shape: Solid, rate: Number) -> Solid {
        turned_about_y(cx, shape, rate * cx.p.y)
    }

    /// Turns a shape about Y by `rate` radians for each unit of distance from that axis.
    #[example = "extrude(plus(2.2, 0.4), 0.3) |> swirl(1.2)"]
    fn swirl(cx, shape: Solid, rate: Number) -> Solid {
        turned_about_y(cx, shape, rate * cx.p.xz().length())
    }

    /// Curves a shape's X axis towards +Y, by `rate` radians for each unit of its length. What
    /// would go further than a full circle is lost.
    #[example = "box((3, 0.3, 0.8)) |> bend(1)"]
    fn bend(cx, shape: Shape, rate: Number) -> Shape {
        // Polar coordinates about (0, 1 / rate), written so that a rate near 0 loses no digits.
        let p = cx.p;
        let scaled = v2(p.x * rate, 1.0 - p.y * rate);
        let along = rate.choose(scaled.x.atan2(scaled.y) / rate, p.x);
        let up = (p.y * 2.0 - (p.x.square() + p.y.square()) * rate) / (scaled.length() + 1.0);
        // An arc is no shorter than its chord, and each of the two moves is at most the new length.
        let length = p.xy().length() * std::f32::consts::FRAC_1_SQRT_2;
        cx.shape_turned(shape, v3(along, up, p.z), [true, true, false], length)
    }

    /// Wraps a shape's X axis round a cylinder about Y, starting on +Z. Its +Z faces outwards.
    #[example = "box_frame((4, 0.9, 0.15), 0.15) |> wrap(0.9)"]
    #[provides(angle: Number = "`atan2(p.x, p.z)`")]
    #[provides(normangle: Number = "`angle / TAU + 0.5`")]
    fn wrap(cx, shape: Solid [reads("angle normangle")], radius: Number) -> Solid {
        let angle = provide_angles(cx, cx.p.xz());
        cx.shape_at(shape, v3(angle * radius, cx.p.y, cx.p.xz().length() - radius))
    }

    /// Scales each level of a shape about Y by `1 + rate * p.y`, or a hundredth if that is more.
    #[example = "box((1, 1.8, 1), 0.05) |> taper(-0.6)"]
    fn taper(cx, shape: Shape, rate: Number) -> Shape {
        let (p, size) = (cx.p, (rate * cx.p.y + 1.0).max(0.01));
        let body = cx.shape_at(shape, v3(p.x / size, p.y, p.z / size));
        body.map(|distance| distance * size.clamp(0.25, 1.0))
    }

    /// Moves each point by `amplitude` times a sine wave that runs along `direction`.
    #[example = "box((2, 0.15, 1.2)) |> wave_warp((0, 0.15, 0), period: 0.8)"]
    fn wave_warp(
        cx,
        shape: Shape,
        amplitude: Point;
        period: Number = 1,
        direction: Vector3 = (1, 0, 0),
        phase: Number = 0
    ) -> Shape {
        let wave = ((cx.p.dot(unit(direction)) / period + phase) * TAU).sin();
        cx.shape_at(shape, cx.p - amplitude * wave)
    }

    /// Evaluates a shape at the position `at`, in place of `p`: any warp at all.
    #[example = "sphere(0.8) |> warp(p + 0.12 * sin(p.yzx * 6))"]
    fn warp(cx, shape: Shape [after("at")], at: Point) -> Shape {
        cx.shape_at(shape, at)
    }

    /// Pushes a surface outwards by a field, which may read the providers in `shape`.
    #[example = "ring = torus(0.8, 0.25); render ring |> displace(0.04 * sin(ring.angle * 16))"]
    #[steady = true]
    #[provides(distance | sdf: Number = "the distance to `shape`")]
    fn displace(cx, shape: Shape, by: Lazy<Number> [reads("distance"), after("shape")]) -> Shape {
        let body = cx.shape(shape);
        cx.provide("distance", body.distance);
        let by = cx.get(by);
        body.map(|distance| distance - by)
    }

    /// Grows a shape by `radius` all round, which rounds its edges.
    #[example = "pyramid(1.3, 1.1) |> inflate(0.2)"]
    #[steady = true]
    fn inflate(cx, shape: Shape, radius: Number) -> Shape {
        cx.shape(shape).map(|distance| distance - radius)
    }

    /// Leaves a shell of `thickness`, centred on the surface. Further `layers` lie inside it, with
    /// gaps as wide as they are.
    #[example = "sphere(1) |> onion(0.1, layers: 3) |> knife((0, 1, 0.5))"]
    #[steady = true]
    fn onion(cx, shape: Shape, thickness: Number; layers: Count = 1 [within(1, 64)]) -> Shape {
        let period = thickness.abs() * 2.0;
        cx.shape(shape).map(|distance| {
            let beyond = distance.max(-distance - period * (layers - 1) as f32);
            let between = if layers > 1 { from_multiple(distance, period) } else { beyond };
            beyond.max(between) - thickness * 0.5
        })
    }

    /// Cuts off what is on the side of a plane that `normal` points to.
    #[example = "torus(0.8, 0.35) |> knife((1, 2, 0), smooth: 0.05)"]
    #[steady = true]
    fn knife(cx, shape: Shape, normal: Point; offset: Number = 0, smooth: Number = 0) -> Shape {
        let (body, blade) = (cx.shape(shape), offset - cx.p.dot(unit(normal)));
        cx.subtract(body, blade.into(), smooth)
    }

    /// Keeps what is within a sheet of `thickness` across `normal`.
    #[example = "box(1.5) |> slice(1, 0.2)"]
    #[steady = true]
    fn slice(cx, shape: Shape, normal: Point, thickness: Number; offset: Number = 0, smooth: Number = 0) -> Shape {
        let (body, height) = (cx.shape(shape), cx.p.dot(unit(normal)) - offset);
        cx.subtract(body, (thickness * 0.5 - height.abs()).into(), smooth)
    }

    /// Swaps inside and outside.
    #[example = "intersect(rectangle(2), invert(star(5, 0.9, 0.4)))"]
    #[steady = true]
    fn invert(cx, shape: Shape) -> Shape {
        cx.shape(shape).inverted()
    }
}
