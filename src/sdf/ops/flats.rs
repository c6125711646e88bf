//! 2D shapes.

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use super::{geometry::*, *};

operators! {
    pub(super) static FLATS;

    /// A disc.
    #[example = "flower = circle(0.85 + 0.12 * cos(flower.angle * 7)); render flower"]
    #[steady = true]
    #[provides(angle: Number = "`atan2(p.x, p.y)`")]
    #[provides(normangle: Number = "`angle / TAU + 0.5`")]
    fn circle(cx, radius: Lazy<Number> [reads("angle normangle")]) -> Flat {
        provide_angles(cx, cx.p.xy());
        cx.p.length() - cx.get(radius)
    }

    /// A rectangle. Rounding the corners does not change its size.
    #[example = "rectangle((2, 1.2), corner_radius: 0.25)"]
    #[steady = true]
    fn rectangle(cx, size: Vector2; corner_radius: Number = 0) -> Flat {
        let radius = corner_radius.min(size.least() * 0.5).max(0.0);
        (cx.p.xy().abs() - size * 0.5 + radius).beyond_faces() - radius
    }

    /// A triangle of either winding.
    #[example = "triangle((-1, -0.6), (1, -0.8), (0.2, 1))"]
    #[steady = true]
    fn triangle(cx, a: Vector2, b: Vector2, c: Vector2) -> Flat {
        polygon_distance(cx.p.xy(), &[a, b, c])
    }

    /// A polygon of either winding. Where it crosses itself, the even-odd rule says what is inside.
    #[example = "polygon([(-1, -0.3), (0.2, -0.3), (0.2, -0.8), (1, 0), (0.2, 0.8), (0.2, 0.3), (-1, 0.3)])"]
    #[steady = true]
    fn polygon(cx, points: List<Vector2> [within(3, u32::MAX)]) -> Flat {
        polygon_distance(cx.p.xy(), &points)
    }

    /// A regular polygon whose corners are `radius` from the centre, one of them on +Y.
    #[example = "ngon(5, 1)"]
    #[steady = true]
    fn ngon(cx, sides: Count [within(3, 4096)], radius: Number) -> Flat {
        ngon_distance(cx.p.xy(), sides, radius)
    }

    /// A star with one of its points on +Y.
    #[example = "star(5, 1, 0.45)"]
    #[steady = true]
    fn star(cx, points: Count [within(2, 4096)], radius: Number, inner_radius: Number) -> Flat {
        star_distance(cx.p.xy(), points, radius, inner_radius)
    }

    /// A wheel with tapered teeth, which stand `depth` out from `radius`. One is on +Y.
    #[example = "subtract(gear(12, 0.8, 0.2), circle(0.3))"]
    #[steady = true]
    fn gear(cx, teeth: Count [within(4, 4096)], radius: Number, depth: Number) -> Flat {
        let (radius, depth) = (radius.max(0.0), depth.max(0.0));
        let pitch = radius * (TAU / teeth as f32);
        let (root, tip) = (radius * (TAU * 0.3 / teeth as f32).cos(), radius + depth);
        let outline = [v2(0.0, 0.0), v2(pitch * 0.28, root), v2(pitch * 0.16, tip), v2(0.0, tip)];
        let tooth = mirrored_distance(folded_wedge(cx.p.xy(), teeth), &outline);
        let out = cx.p.length();
        tooth.min(out - radius).max(out - v2(pitch * 0.16, tip).length())
    }

    /// A stroke from one point to another, with round ends.
    #[example = "segment((-0.8, -0.5), (0.8, 0.5), 0.4)"]
    #[steady = true]
    #[provides(along: Number = "0 at `from` to 1 at `to`")]
    fn segment(cx, from: Vector2, to: Vector2, width: Lazy<Number> [reads("along")]) -> Flat {
        path_distance(cx, &[from.into(), to.into()]) - cx.get(width) * 0.5
    }

    /// A stroke along straight lines through `points`.
    #[example = "polyline([(-1, -0.6), (-0.4, 0.7), (0.3, -0.5), (1, 0.6)], 0.2)"]
    #[steady = true]
    #[provides(along: Number = "0 at the first point to 1 at the last, in equal steps")]
    fn polyline(cx, points: List<Vector2> [within(2, u32::MAX)], width: Lazy<Number> [reads("along")]) -> Flat {
        let points: Vec<V3> = points.into_iter().map(V3::from).collect();
        path_distance(cx, &points) - cx.get(width) * 0.5
    }

    /// A stroke along a quadratic Bézier curve, made of straight `segments`.
    #[example = "brush = curve((-1, -0.6), (0, 1.8), (1, -0.6), 0.05 + 0.3 * brush.along); render brush"]
    #[steady = true]
    #[provides(along: Number = "0 at `from` to 1 at `to`")]
    fn curve(
        cx,
        from: Vector2,
        control: Vector2,
        to: Vector2,
        width: Lazy<Number> [reads("along")];
        segments: Count = 16 [within(1, 256)]
    ) -> Flat {
        let points = bezier_points([from, control, to].map(V3::from), segments);
        path_distance(cx, &points) - cx.get(width) * 0.5
    }

    /// A stroke along part of a circle, with round ends and its middle on +Y.
    #[example = "arc(0.85, 0.25, 250)"]
    #[steady = true]
    fn arc(cx, radius: Number, width: Number, degrees: Number) -> Flat {
        arc_distance(cx.p.xy(), radius, degrees) - width * 0.5
    }

    /// A stroke along a whole circle.
    #[example = "annulus(0.8, 0.3)"]
    #[steady = true]
    fn annulus(cx, radius: Number, width: Number) -> Flat {
        (cx.p.length() - radius).abs() - width * 0.5
    }

    /// A slice of a disc, with its middle on +Y.
    #[example = "pie(1, 290)"]
    #[steady = true]
    fn pie(cx, radius: Number, degrees: Number) -> Flat {
        let (q, edge, is_outside) = wedge(cx.p.xy(), degrees);
        let to_edge = q.to_segment(V2::ZERO, edge * radius.max(0.0));
        let to_rim = q.length() - radius;
        let whole = to_rim.max(to_edge * is_outside.choose(1.0, -1.0));
        degrees.less(360.0).choose(whole, to_rim)
    }

    /// An ellipse that fills a rectangle of `size`. Its distance is a lower bound.
    #[example = "ellipse((2, 1.2))"]
    #[steady = true]
    fn ellipse(cx, size: Vector2) -> Flat {
        let (p, radii) = (cx.p.xy(), (size.abs() * 0.5).max(1e-6));
        oval_distance((p / radii).length(), radii.least(), (p.abs() - radii).beyond_faces())
    }

    /// A diamond whose diagonals are `size`.
    #[example = "rhombus((2, 1.3))"]
    #[steady = true]
    fn rhombus(cx, size: Vector2) -> Flat {
        let half = size * 0.5;
        mirrored_distance(cx.p.xy(), &[v2(0.0, -half.y), v2(half.x, 0.0), v2(0.0, half.y)])
    }

    /// A trapezoid with level top and bottom, centred.
    #[example = "trapezoid(2, 0.9, 1.2)"]
    #[steady = true]
    fn trapezoid(cx, width: Number, top_width: Number, height: Number) -> Flat {
        frustum(cx.p.xy(), width * 0.5, top_width * 0.5, height)
    }

    /// Two bars of length `size` that cross at the origin.
    #[example = "plus(1.9, 0.6)"]
    #[steady = true]
    fn plus(cx, size: Number, width: Number) -> Flat {
        let q = cx.p.xy().abs();
        let (q, half) = (v2(q.greatest(), q.least()), width.min(size) * 0.5);
        // Inside, the nearest edge may be the corner between two bars.
        let to_corner = -(V2::from(half) - q).max(0.0).length();
        let to_bar = (q - v2(size * 0.5, half)).beyond_faces();
        q.y.less(half).choose(to_corner.max(q.x - size * 0.5), to_bar)
    }

    /// A heart that is `size` wide, point down.
    #[example = "heart(2)"]
    #[steady = true]
    fn heart(cx, size: Number) -> Flat {
        // A square on its corner, with a half disc on each upper side.
        let side = size.max(0.0) / (1.0 + FRAC_1_SQRT_2);
        let q = v2(cx.p.x.abs(), cx.p.y + side * 0.07).turned(turn(-45.0));
        let square = (q.abs() - side * 0.5).beyond_faces();
        let lobes = q.to_segment(V2::ZERO, v2(side * 0.5, 0.0)) - side * 0.5;
        square.min(lobes).max(cx.p.abs().greatest() - size.max(0.0) * 0.5)
    }

    /// A disc with a like one, `shift` along +X, taken out.
    #[example = "crescent(1, 0.6)"]
    #[steady = true]
    fn crescent(cx, radius: Number, shift: Number) -> Flat {
        let (p, shift) = (cx.p.xy(), shift.abs());
        (p.length() - radius).max(radius - (p - v2(shift, 0.0)).length())
    }

    /// A pointed oval of `size`, with its points on Y. It is no wider than it is tall.
    #[example = "vesica((1, 2))"]
    #[steady = true]
    fn vesica(cx, size: Vector2) -> Flat {
        let (q, tall) = (cx.p.xy().abs(), size.y.abs() * 0.5);
        let wide = (size.x.abs() * 0.5).clamp(tall * 0.01, tall);
        let shift = (tall.square() - wide.square()) / (wide * 2.0);
        let is_past_point = ((q.y - tall) * shift - q.x * tall).greater(0.0);
        let to_side = (q + v2(shift, 0.0)).length() - shift - wide;
        is_past_point.choose((q - v2(0.0, tall)).length(), to_side)
    }

    /// The hull of a disc at the origin and another `length` up Y.
    #[example = "teardrop(0.6, 1.2) |> translate((0, -0.3))"]
    #[steady = true]
    fn teardrop(cx, radius: Number, length: Number; tip_radius: Number = 0) -> Flat {
        hull_distance(cx.p.xy(), length.abs(), radius, tip_radius)
    }

    /// Everything behind a line that is `offset` from the origin along `normal`.
    #[example = "intersect(circle(1), half_plane((1, 2), offset: 0.3))"]
    #[steady = true]
    fn half_plane(cx, normal: Vector2; offset: Number = 0) -> Flat {
        cx.p.dot(unit(normal.into())) - offset
    }

    /// An endless stroke that winds outwards clockwise, with its turns `pitch` apart.
    #[example = "intersect(spiral(0.3, 0.12), circle(1))"]
    fn spiral(cx, pitch: Number, width: Number) -> Flat {
        let (out, around) = (cx.p.length(), cx.p.x.atan2(cx.p.y) / TAU);
        let lean = v2(out * TAU, pitch).normalize().x;
        from_multiple(out - around * pitch, pitch) * lean - width * 0.5
    }
}
