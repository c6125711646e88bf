//! 3D shapes.

use std::f32::consts::{GOLDEN_RATIO, TAU};

use super::{geometry::*, *};

/// A solid with the symmetry of an icosahedron, whose faces' normals are these, their mirror
/// images, and the same with their components rotated.
fn icosahedral(p: V3, radius: Num, normals: &[[f32; 3]]) -> Num {
    // The ratio of the inner radius to the outer is the same for both such solids.
    const INNER: f32 = 0.794_654_5;
    let rotations = normals
        .iter()
        .flat_map(|&[x, y, z]| [[x, y, z], [y, z, x], [z, x, y]]);
    rotations.fold(p.length() - radius, |distance, normal| {
        distance.max(p.abs().dot(V3::from(normal).normalize()) - radius * INNER)
    })
}

/// A wall where `surface`, whose slope is at most the root of 3 and whose period is `TAU`, is zero.
fn minimal_surface(p: V3, period: Num, thickness: Num, surface: fn(V3, V3) -> Num) -> Num {
    let phase = p / period * TAU;
    let value = surface(phase.map(Num::sin), phase.map(Num::cos));
    value.abs() * (period.abs() / (TAU * 3_f32.sqrt())) - thickness * 0.5
}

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
    fn r#box(cx, size: Vector3; rounding: Number = 0) -> Solid {
        let rounding = rounding.min(size.least() * 0.5).max(0.0);
        (cx.p.abs() - size * 0.5 + rounding).beyond_faces() - rounding
    }

    /// The twelve edges of a box, as square bars.
    #[example = "box_frame((1.6, 1.2, 1.2), 0.15)"]
    #[steady = true]
    fn box_frame(cx, size: Vector3, thickness: Number) -> Solid {
        let outer = cx.p.abs() - size * 0.5;
        let bar = outer.max(-outer - thickness);
        let bars = [v3(outer.x, bar.y, bar.z), v3(bar.x, outer.y, bar.z), v3(bar.x, bar.y, outer.z)];
        V3::from(bars.map(V3::beyond_faces)).least()
    }

    /// Everything behind a plane that is `offset` from the origin along `normal`.
    #[example = "intersect(sphere(1), plane((1, 2, 1), offset: 0.2))"]
    #[steady = true]
    fn plane(cx, normal: Vector3; offset: Number = 0) -> Solid {
        cx.p.dot(unit(normal)) - offset
    }

    /// An endless level sheet, centred on `y = 0`.
    #[example = "intersect(sphere(1), slab(0.4))"]
    #[steady = true]
    fn slab(cx, thickness: Number) -> Solid {
        cx.p.y.abs() - thickness * 0.5
    }

    /// A ring about Y. `thickness` is the radius of the tube.
    #[example = "ring = torus(1, 0.2 + 0.08 * sin(ring.angle * 5)); render ring"]
    #[steady = true]
    #[provides(angle: Number = "`atan2(p.x, p.z)`")]
    #[provides(normangle: Number = "`angle / TAU + 0.5`")]
    fn torus(
        cx,
        radius: Lazy<Number> [reads("angle normangle")],
        thickness: Lazy<Number> [reads("angle normangle")]
    ) -> Solid {
        provide_angles(cx, cx.p.xz());
        (cx.p.lathed() - v2(cx.get(radius), 0.0)).length() - cx.get(thickness)
    }

    /// Part of a ring about Y, with round ends and its middle on +Z. `thickness` is the radius of
    /// the tube.
    #[example = "horn = torus_arc(1, 0.35 * horn.normangle, 260); render horn"]
    #[steady = true]
    #[provides(angle: Number = "`atan2(p.x, p.z)`")]
    #[provides(normangle: Number = "`angle / TAU + 0.5`")]
    fn torus_arc(
        cx,
        radius: Lazy<Number> [reads("angle normangle")],
        thickness: Lazy<Number> [reads("angle normangle")],
        degrees: Number
    ) -> Solid {
        provide_angles(cx, cx.p.xz());
        v2(arc_distance(cx.p.xz(), cx.get(radius), degrees), cx.p.y).length() - cx.get(thickness)
    }

    /// A cylinder along Y, centred. `rounding` takes off its rims.
    #[example = "post = cylinder(0.6 + 0.03 * cos(post.angle * 14), 1.6, rounding: 0.05); render post"]
    #[steady = true]
    #[provides(angle: Number = "`atan2(p.x, p.z)`")]
    #[provides(normangle: Number = "`angle / TAU + 0.5`")]
    #[provides(normoffset: Number = "0 at the bottom to 1 at the top")]
    fn cylinder(
        cx,
        radius: Lazy<Number> [reads("angle normangle normoffset")],
        height: Lazy<Number> [reads("angle normangle")];
        rounding: Number = 0
    ) -> Solid {
        provide_angles(cx, cx.p.xz());
        let height = cx.get(height);
        cx.provide("normoffset", (cx.p.y / height + 0.5).saturate());
        extruded(cx.p.xz().length() - cx.get(radius), cx.p.y, height, rounding)
    }

    /// An endless cylinder along Y.
    #[example = "subtract(sphere(1), pillar(0.45))"]
    #[steady = true]
    fn pillar(cx, radius: Number) -> Solid {
        cx.p.xz().length() - radius
    }

    /// Everything within `radius` of a line segment.
    #[example = "capsule((-0.7, -0.4, 0), (0.7, 0.4, 0), 0.4)"]
    #[steady = true]
    #[provides(along: Number = "0 at `from` to 1 at `to`")]
    fn capsule(cx, from: Vector3, to: Vector3, radius: Lazy<Number> [reads("along")]) -> Solid {
        path_distance(cx, &[from, to]) - cx.get(radius)
    }

    /// A cone along Y, centred on half its height. With a `top_radius`, its tip is cut off.
    #[example = "cone(0.9, 1.6, top_radius: 0.2)"]
    #[steady = true]
    fn cone(cx, radius: Number, height: Number; top_radius: Number = 0) -> Solid {
        frustum(cx.p.lathed(), radius, top_radius, height)
    }

    /// The hull of two balls: a limb.
    #[example = "round_cone((-0.5, -0.3, 0), (0.8, 0.5, 0), 0.6, 0.2)"]
    #[steady = true]
    fn round_cone(cx, from: Vector3, to: Vector3, radius: Number, end_radius: Number) -> Solid {
        let (axis, q) = (unit(to - from), cx.p - from);
        let section = v2(q.cross(axis).length(), q.dot(axis));
        let around = (cx.p - (from + to) * 0.5).length() - (to - from).length() * 0.5;
        hull_distance(section, (to - from).length(), radius, end_radius).max(around - radius.max(end_radius))
    }

    /// A ball stretched to fill a box of `size`. Its distance is a lower bound.
    #[example = "ellipsoid((2, 1, 1.4))"]
    #[steady = true]
    fn ellipsoid(cx, size: Vector3) -> Solid {
        let radii = (size.abs() * 0.5).max(1e-6);
        oval_distance((cx.p / radii).length(), radii.least(), (cx.p.abs() - radii).beyond_faces())
    }

    /// The upper half of a ball.
    #[example = "dome(1)"]
    #[steady = true]
    fn dome(cx, radius: Number) -> Solid {
        let q = cx.p.lathed();
        let below = v2((q.x - radius).max(0.0), q.y).length();
        q.y.less(0.0).choose(below, (q.length() - radius).max(-q.y))
    }

    /// The lower part of a hollow ball, spanning `degrees` from rim to rim.
    #[example = "bowl(1, 0.1)"]
    #[steady = true]
    fn bowl(cx, radius: Number, thickness: Number; degrees: Number = 180) -> Solid {
        arc_distance(cx.p.lathed() * [1.0, -1.0], radius, degrees) - thickness * 0.5
    }

    /// A tetrahedron whose corners are `radius` from the centre, one of them towards `(1, 1, 1)`.
    #[example = "tetrahedron(1.3)"]
    #[steady = true]
    fn tetrahedron(cx, radius: Number) -> Solid {
        tetrahedron_distance(cx.p, radius)
    }

    /// An octahedron whose corners are on the axes, `radius` from the centre.
    #[example = "octahedron(1.2)"]
    #[steady = true]
    fn octahedron(cx, radius: Number) -> Solid {
        ((cx.p.abs().sum() - radius) / 3_f32.sqrt()).max(cx.p.length() - radius)
    }

    /// A dodecahedron whose corners are `radius` from the centre.
    #[example = "dodecahedron(1.1)"]
    #[steady = true]
    fn dodecahedron(cx, radius: Number) -> Solid {
        icosahedral(cx.p, radius, &[[0.0, 1.0, GOLDEN_RATIO]])
    }

    /// An icosahedron whose corners are `radius` from the centre.
    #[example = "icosahedron(1.1)"]
    #[steady = true]
    fn icosahedron(cx, radius: Number) -> Solid {
        icosahedral(cx.p, radius, &[[1.0; 3], [0.0, 1.0 / GOLDEN_RATIO, GOLDEN_RATIO]])
    }

    /// A pyramid on a square base, along Y, centred on half its height.
    #[example = "pyramid(1.7, 1.4)"]
    #[steady = true]
    fn pyramid(cx, width: Number, height: Number; top_width: Number = 0) -> Solid {
        frustum(v2(cx.p.xz().abs().greatest(), cx.p.y), width * 0.5, top_width * 0.5, height)
    }

    /// A prism along Y on a regular polygon, whose corners are `radius` from the axis.
    #[example = "prism(6, 1, 0.8, rounding: 0.04)"]
    #[steady = true]
    fn prism(cx, sides: Count [within(3, 4096)], radius: Number, height: Number; rounding: Number = 0) -> Solid {
        extruded(ngon_distance(cx.p.xz(), sides, radius), cx.p.y, height, rounding)
    }

    /// A link of a chain in the XY plane, with straight sides `length` long along Y. `thickness`
    /// is the radius of the wire.
    #[example = "link(0.9, 0.45, 0.15)"]
    #[steady = true]
    fn link(cx, length: Number, radius: Number, thickness: Number) -> Solid {
        let end = v2(cx.p.x, (cx.p.y.abs() - length * 0.5).max(0.0));
        v2(end.length() - radius, cx.p.z).length() - thickness
    }

    /// An endless right-handed coil about Y that rises by `pitch` each turn. `thickness` is the
    /// radius of the wire.
    #[example = "intersect(helix(0.7, 0.12, 0.45), slab(1.8))"]
    #[provides(turns: Number = "how many turns along the wire the nearest point is, from `y = 0`")]
    fn helix(cx, radius: Number, thickness: Lazy<Number> [reads("turns")], pitch: Number) -> Solid {
        let around = cx.p.x.atan2(cx.p.z) / TAU;
        cx.provide("turns", (cx.p.y / pitch - around).nearest() + around);
        let rise = from_multiple(cx.p.y - around * pitch, pitch);
        // Across the wire a rise counts for less, and on the axis every turn is as near.
        let out = cx.p.xz().length();
        let lean = v2(out * TAU, pitch).normalize().x;
        v2(out - radius, rise * lean).length() - cx.get(thickness)
    }

    /// An endless wall along the gyroid, a surface that winds in all three directions.
    #[example = "intersect(gyroid(0.9, 0.05), sphere(1))"]
    #[steady = true]
    fn gyroid(cx, period: Number, thickness: Number) -> Solid {
        minimal_surface(cx.p, period, thickness, |sin, cos| sin.dot(v3(cos.y, cos.z, cos.x)))
    }

    /// An endless wall along Schwarz's P surface: a lattice of joined pipes.
    #[example = "intersect(schwarz(0.8, 0.04), box(1.6))"]
    #[steady = true]
    fn schwarz(cx, period: Number, thickness: Number) -> Solid {
        minimal_surface(cx.p, period, thickness, |_, cos| cos.sum())
    }

    /// A tube along a quadratic Bézier curve, made of straight `segments`.
    #[example = "tail = bezier((-1, -0.6, 0), (0, 1.8, 0), (1, -0.6, 0), 0.3 - 0.2 * tail.along); render tail"]
    #[steady = true]
    #[provides(along: Number = "0 at `from` to 1 at `to`")]
    fn bezier(
        cx,
        from: Vector3,
        control: Vector3,
        to: Vector3,
        radius: Lazy<Number> [reads("along")];
        segments: Count = 16 [within(1, 256)]
    ) -> Solid {
        path_distance(cx, &bezier_points([from, control, to], segments)) - cx.get(radius)
    }

    /// A tube along straight lines through `points`.
    #[example = "tube([(-1, -0.6, 0), (-0.4, 0.7, 0), (0.3, -0.3, 0.5), (1, 0.6, 0)], 0.15)"]
    #[steady = true]
    #[provides(along: Number = "0 at the first point to 1 at the last, in equal steps")]
    fn tube(cx, points: List<Vector3> [within(2, u32::MAX)], radius: Lazy<Number> [reads("along")]) -> Solid {
        path_distance(cx, &points) - cx.get(radius)
    }
}
