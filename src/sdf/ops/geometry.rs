//! Mathematics that several operators share.

use std::f32::consts::{PI, TAU};

use super::{Context, Num, V2, V3, v2, v3};

pub(super) const IDENTITY: [[f32; 3]; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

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
    IDENTITY.map(V3::from).map(|basis| {
        let along = axis * axis.dot(basis);
        along + (basis - along) * turn.x + axis.cross(basis) * turn.y
    })
}

/// Provides `angle` and `normangle`, about the Y axis.
pub(super) fn provide_angles(cx: &mut Context) {
    let angle = cx.p.x.atan2(cx.p.z);
    cx.provide("angle", angle);
    cx.provide("normangle", angle / TAU + 0.5);
}

/// The distance to a solid whose section is `section` away, and whose two faces are `height` apart.
/// `rounding` takes off the rim.
pub(super) fn extruded(section: Num, y: Num, height: Num, rounding: Num) -> Num {
    let rounding = rounding.max(0.0);
    (v2(section, y.abs() - height * 0.5) + rounding).beyond_faces() - rounding
}

/// The signed distance to a polygon of either winding.
pub(super) fn polygon_distance(p: V2, corners: &[V2]) -> Num {
    let (mut distance, mut side) = (None, Num::ONE);
    for (&from, &to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
        let to_edge = p.to_segment(from, to);
        distance = Some(distance.map_or(to_edge, |distance: Num| distance.min(to_edge)));
        // Each edge that a ray towards +X crosses swaps inside and outside.
        let upward = p.y.less(to.y) - p.y.less(from.y);
        let crosses = ((to - from).cross(p - from) * upward).greater(0.0);
        side = side * crosses.choose(-1.0, 1.0);
    }
    distance.unwrap_or(Num::ZERO) * side
}
