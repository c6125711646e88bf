//! Patterns of 0 and 1, for mixing colours or pressing into surfaces.

use super::{geometry::*, *};
use crate::sdf::lang::seeded_hash;

/// 1 where `distance` is negative, easing to 0 over `softness`.
fn inside(distance: Num, softness: Num) -> Num {
    1.0 - distance.smoothstep(softness * -0.5, softness * 0.5)
}

operators! {
    pub(super) static PATTERNS;

    /// Squares or cubes of `size`, 0 and 1 by turns.
    #[example = "checker(size: 0.3)"]
    fn checker(cx; at: Any = p, size: Number = 1) -> Number {
        ((at.padded() / size).floor().sum() * 0.5).fract() * 2.0
    }

    /// Bands of 1 that are centred on the multiples of `period`, and fill the part `fill` of it.
    #[example = "stripes(p.x + p.y, period: 0.4)"]
    fn stripes(cx, at: Number; period: Number = 1, fill: Number = 0.5, softness: Number = 0) -> Number {
        inside(from_multiple(at, period) - period.abs() * fill * 0.5, softness)
    }

    /// Lines or walls of 1 along the multiples of `size`.
    #[example = "grid_lines(p.xy, size: 0.4, width: 0.05)"]
    fn grid_lines(cx; at: Any = p, size: Number = 1, width: Number = 0.05, softness: Number = 0) -> Number {
        let across = |axis: u8| from_multiple(at.lane(axis.into()), size);
        inside((1..at.width()).map(across).fold(across(0), Num::min) - width * 0.5, softness)
    }

    /// Discs or balls of 1, `size` apart.
    #[example = "dots(size: 0.4, radius: 0.12)"]
    fn dots(cx; at: Any = p, size: Number = 1, radius: Number = 0.25, softness: Number = 0) -> Number {
        inside(at.padded().map(|x| from_multiple(x, size)).length() - radius, softness)
    }

    /// Bricks of 1, with joints of 0. Each course is moved by half a brick.
    #[example = "bricks(p.xy, size: (0.5, 0.25), joint: 0.04)"]
    fn bricks(cx, at: Vector2; size: Vector2 = (1, 0.5), joint: Number = 0.05, softness: Number = 0) -> Number {
        let shift = (at.y / size.y).floor() * size.x * 0.5;
        let to_joint = from_multiple(at.x + shift, size.x).min(from_multiple(at.y, size.y));
        inside(joint * 0.5 - to_joint, softness)
    }

    /// Hexagonal tiles of 1, `size` apart, with joints of 0.
    #[example = "hexagons(p.xy, size: 0.45, joint: 0.05)"]
    fn hexagons(cx, at: Vector2; size: Number = 1, joint: Number = 0.05, softness: Number = 0) -> Number {
        let local = honeycomb(at / size).1.abs();
        let to_joint = (0.5 - local.x.max(local.dot(turn(60.0)))) * size.abs();
        inside(joint * 0.5 - to_joint, softness)
    }

    /// Winding lines of 1, made of quarter circles on tiles that are turned at random.
    #[example = "truchet(p.xy, size: 0.3, width: 0.07)"]
    fn truchet(
        cx,
        at: Vector2;
        size: Number = 1,
        width: Number = 0.2,
        softness: Number = 0,
        seed: Number = 0
    ) -> Number {
        let q = at / size;
        let flip = (seeded_hash(q.floor().into(), seed) - 0.5).side();
        let local = (q.map(Num::fract) - 0.5) * v2(flip, 1.0);
        let [a, b] = [0.5, -0.5].map(|corner| ((local - corner).length() - 0.5).abs());
        inside(a.min(b) * size.abs() - width * 0.5, softness)
    }
}
