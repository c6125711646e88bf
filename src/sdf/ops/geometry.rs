//! Mathematics that several operators share.
//!
//! Many distances end in a `max` with the distance to a simpler shape around them. That moves no
//! surface, but lets interval arithmetic find bounds.

use std::f32::consts::{PI, TAU};

use super::{Body, Context, FAR, Num, V2, V3, v2, v3};

pub(super) const ALL_AXES: [bool; 3] = [true; 3];

pub(super) fn identity() -> [V3; 3] {
    [v3(1.0, 0.0, 0.0), v3(0.0, 1.0, 0.0), v3(0.0, 0.0, 1.0)]
}

/// The product of the matrix with these rows and a vector.
pub(super) fn times(rows: [V3; 3], vector: V3) -> V3 {
    rows.map(|row| row.dot(vector)).into()
}

/// The unit vector at an angle from X towards Y. Constant right angles come out exact.
pub(super) fn turn(degrees: impl Into<Num>) -> V2 {
    let degrees = degrees.into();
    let Some(degrees) = degrees.constant() else {
        return V2::from_angle(degrees * (PI / 180.0));
    };
    let (sin, cos) = f64::from(degrees % 360.0).to_radians().sin_cos();
    V2::from([cos, sin].map(|part| if part.abs() < 1e-12 { 0.0 } else { part as f32 }))
}

/// `direction` with length 1, or Y if it is zero.
pub(super) fn unit(direction: V3) -> V3 {
    v3(0.0, 1.0, 0.0).unless(direction.length(), direction.normalize())
}

/// The rows of the matrix that undoes a right-handed `turn` about the unit vector `axis`.
pub(super) fn unrotation(axis: V3, turn: V2) -> [V3; 3] {
    identity().map(|basis| {
        let along = axis * axis.dot(basis);
        along + (basis - along) * turn.x + axis.cross(basis) * turn.y
    })
}

/// The rows of the matrix that undoes turns about X, then Y, then Z. In 2D only the last counts.
pub(super) fn euler_unrotation(cx: &Context, degrees: V3) -> [V3; 3] {
    let degrees = if cx.is_flat() {
        v3(0.0, 0.0, degrees.z)
    } else {
        degrees
    };
    let turns = identity().into_iter().zip(degrees.to_array());
    turns.fold(identity(), |rows, (axis, degrees)| {
        let forward = unrotation(axis, turn(-degrees));
        rows.map(|row| times(forward, row))
    })
}

/// Provides `angle` and `normangle` for a direction, and returns the angle.
pub(super) fn provide_angles(cx: &mut Context, direction: V2) -> Num {
    let angle = direction.x.atan2(direction.y);
    cx.provide("angle", angle);
    cx.provide("normangle", angle / TAU + 0.5);
    angle
}

/// From 0 at the first of `count` things to 1 at the last.
pub(super) fn normalised(index: impl Into<Num>, count: u32) -> Num {
    index.into() / (count.max(2) - 1) as f32
}

/// The passes of a loop. If there are none, `step` and `normstep` are 0 for what reads them later.
pub(super) fn passes(cx: &mut Context, steps: u32) -> std::ops::Range<u32> {
    if steps == 0 {
        provide_step(cx, 0, 1);
    }
    0..steps
}

/// Provides `step` and `normstep` for one pass of a loop.
pub(super) fn provide_step(cx: &mut Context, step: u32, steps: u32) {
    cx.provide("step", step as f32);
    cx.provide("normstep", normalised(step as f32, steps));
}

/// Makes shapes one by one, and joins them from the left.
pub(super) fn fold<T>(
    cx: &mut Context,
    items: impl IntoIterator<Item = T>,
    mut make: impl FnMut(&mut Context, T) -> Body,
    mut join: impl FnMut(&mut Context, Body, Body) -> Body,
) -> Body {
    let mut whole = None;
    for item in items {
        let body = make(cx, item);
        whole = Some(whole.map_or(body, |whole| join(cx, whole, body)));
    }
    whole.unwrap_or(Num::from(FAR).into())
}

/// The distance from the nearest multiple of `period`.
pub(super) fn from_multiple(x: Num, period: Num) -> Num {
    ((x / period + 0.5).fract() - 0.5).abs() * period.abs()
}

/// The distance to a solid whose section is `section` away, and whose two faces are `height` apart.
/// `rounding` takes off the rim.
pub(super) fn extruded(section: Num, y: Num, height: Num, rounding: Num) -> Num {
    let rounding = rounding.max(0.0);
    (v2(section, y.abs() - height * 0.5) + rounding).beyond_faces() - rounding
}

/// The signed distance to a polygon of either winding.
pub(super) fn polygon_distance(p: V2, corners: &[V2]) -> Num {
    let closed: Vec<_> = corners.iter().chain(corners.first()).copied().collect();
    outline_distance(p, &closed, V2::min)
}

/// The signed distance to a polygon that is mirrored in the Y axis, given the corners of its right
/// half, from the axis round to the axis.
pub(super) fn mirrored_distance(p: V2, corners: &[V2]) -> Num {
    let corners: Vec<_> = corners
        .iter()
        .map(|corner| v2(corner.x.abs(), corner.y))
        .collect();
    outline_distance(v2(p.x.abs(), p.y), &corners, |low, corner| {
        low.min(v2(-corner.x, corner.y))
    })
}

/// `lower` extends the lower corner of the shape's box to a corner of the shape.
fn outline_distance(p: V2, corners: &[V2], lower: impl Fn(V2, V2) -> V2) -> Num {
    let (mut distance, mut side) = (None, Num::ONE);
    let (mut low, mut high) = (corners[0], corners[0]);
    for &[from, to] in corners.array_windows() {
        let to_edge = p.to_segment(from, to);
        distance = Some(distance.map_or(to_edge, |distance: Num| distance.min(to_edge)));
        // Each edge that a ray towards +X crosses swaps inside and outside.
        let upward = p.y.less(to.y) - p.y.less(from.y);
        let crosses = ((to - from).cross(p - from) * upward).greater(0.0);
        side = side * crosses.choose(-1.0, 1.0);
        (low, high) = (lower(lower(low, from), to), high.max(to));
    }
    (distance.unwrap_or(Num::ZERO) * side).max((low - p).max(p - high).greatest())
}

/// Folds the plane by mirrors into the first half of the first of `count` wedges, which starts
/// at +Y and opens towards +X.
pub(super) fn folded_wedge(p: V2, count: u32) -> V2 {
    let direction = V2::from_angle(from_multiple(p.x.atan2(p.y), (TAU / count as f32).into()));
    v2(direction.y, direction.x) * p.length()
}

/// The signed distance to a star with one point on +Y.
pub(super) fn star_distance(p: V2, points: u32, radius: Num, inner_radius: Num) -> Num {
    let (radius, inner_radius) = (radius.max(1e-6), inner_radius.max(1e-6));
    let half = turn(180.0 / points as f32);
    let (tip, notch) = (v2(0.0, radius), v2(half.y, half.x) * inner_radius);
    let q = folded_wedge(p, points);
    let distance = q.to_segment(tip, notch) * (notch - tip).cross(q - tip).side();
    distance.max(p.length() - radius.max(inner_radius))
}

/// The signed distance to a regular polygon with one corner on +Y.
pub(super) fn ngon_distance(p: V2, sides: u32, radius: Num) -> Num {
    star_distance(p, sides, radius, radius * (PI / sides as f32).cos())
}

/// For a wedge of `degrees` about +Y: the point mirrored to the right, the unit vector along the
/// wedge's edge, and 1 if the point is outside the wedge.
pub(super) fn wedge(p: V2, degrees: Num) -> (V2, V2, Num) {
    let half = turn(degrees.clamp(0.0, 360.0) * 0.5);
    let (q, edge) = (v2(p.x.abs(), p.y), v2(half.y, half.x));
    let is_outside = (edge.y * q.length() - q.y).greater(0.0);
    (q, edge, is_outside)
}

/// The distance to an arc of `degrees` whose middle is on +Y.
pub(super) fn arc_distance(p: V2, radius: Num, degrees: Num) -> Num {
    let (q, edge, is_outside) = wedge(p, degrees);
    let radius = radius.abs();
    is_outside.choose((q - edge * radius).length(), (q.length() - radius).abs())
}

/// The signed distance to the hull of two discs: one at the origin, and one `length` up Y.
pub(super) fn hull_distance(p: V2, length: Num, radius: Num, end_radius: Num) -> Num {
    let shrink = (radius - end_radius) / length;
    let nearest = (p.y - p.x.abs() * shrink / (1.0 - shrink.square()).sqrt()).clamp(0.0, length);
    let to_disc = |y: Num, radius: Num| (p - v2(0.0, y)).length() - radius;
    let ends = to_disc(Num::ZERO, radius).min(to_disc(length, end_radius));
    let sides = to_disc(nearest, radius - shrink * nearest);
    let to_axis = v2(p.x, (p.y - length).max(-p.y).max(0.0)).length();
    shrink
        .abs()
        .less(1.0)
        .choose(sides.min(ends), ends)
        .max(to_axis - radius.max(end_radius))
}

/// A lower bound on the distance to an ellipse or ellipsoid, given the length of `p / radii`.
pub(super) fn oval_distance(scaled_length: Num, least_radius: Num, to_box: Num) -> Num {
    ((scaled_length - 1.0) * least_radius).max(to_box)
}

/// The distance to a line through points. Provides `along`, which gives each segment an equal share.
pub(super) fn path_distance(cx: &mut Context, points: &[V3]) -> Num {
    let share = 1.0 / (points.len().max(2) - 1) as f32;
    let mut nearest: Option<(Num, Num)> = None;
    for (index, &[from, to]) in points.array_windows().enumerate() {
        let distance = cx.p.to_segment(from, to);
        let along = (cx.p.along_segment(from, to) + index as f32) * share;
        nearest = Some(nearest.map_or((distance, along), |(best, best_along)| {
            (
                best.min(distance),
                distance.less(best).choose(along, best_along),
            )
        }));
    }
    let (distance, along) = nearest.unwrap_or((FAR.into(), Num::ZERO));
    cx.provide("along", along);
    distance
}

/// The ends of `segments` equal steps along a quadratic Bézier curve.
pub(super) fn bezier_points([from, control, to]: [V3; 3], segments: u32) -> Vec<V3> {
    let at = |t: Num| from.mix(control, t).mix(control.mix(to, t), t);
    (0..=segments)
        .map(|step| at(normalised(step as f32, segments + 1)))
        .collect()
}

/// The signed distance to a tetrahedron with a corner towards `(1, 1, 1)`, or less near its edges.
pub(super) fn tetrahedron_distance(p: V3, radius: Num) -> Num {
    let faces = ((p.x + p.y).abs() - p.z).max((p.x - p.y).abs() + p.z);
    (faces / 3_f32.sqrt() - radius / 3.0).max(p.abs().greatest() - radius / 3_f32.sqrt())
}

/// The signed distance to a trapezoid that is symmetrical about Y, given its half widths.
pub(super) fn frustum(p: V2, radius: Num, top_radius: Num, height: Num) -> Num {
    let y = height * 0.5;
    mirrored_distance(
        p,
        &[v2(0.0, -y), v2(radius, -y), v2(top_radius, y), v2(0.0, y)],
    )
}

/// On a honeycomb whose cells are 1 apart along X: two whole numbers for the cell that holds `p`,
/// and the offset from its centre.
pub(super) fn honeycomb(p: V2) -> (V2, V2) {
    // The centres are those of two rectangular grids, one in the gaps of the other.
    let spacing = v2(1.0, 3_f32.sqrt());
    let [(a, to_a), (b, to_b)] = [0.0, 0.5].map(|shift| {
        let centre = (p / spacing - shift).map(Num::nearest) + shift;
        (
            centre * 2.0,
            (p - centre * spacing).max(-spacing).min(spacing),
        )
    });
    let b_wins = to_b.length().less(to_a.length());
    (a.unless(b_wins, b), to_a.unless(b_wins, to_b))
}
