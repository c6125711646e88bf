//! Fractals. Their loops are unrolled, so each iteration adds to the shader.

use super::{geometry::*, *};

/// Cuts a hole through each cell of a grid three times finer at each step. `across` gives how far
/// a point is from the middle of the holes, from its distances to the middle of its cell.
fn perforated(
    cx: &mut Context,
    whole: Num,
    size: Num,
    iterations: u32,
    hole: Later<Number>,
    across: fn(V3) -> Num,
) -> Num {
    passes(cx, iterations).fold(whole, |distance, step| {
        provide_step(cx, step, iterations);
        let cell = size / 3_f32.powi(step as i32);
        let inside = cx.p.map(|x| from_multiple(x, cell));
        distance.max(cx.get(hole) * cell * 0.5 - across(inside))
    })
}

/// Estimates the distance to the points that `iterate` never takes further than `reach` from the
/// origin. It gives the next point and the next rate of stretching.
fn escape_time(
    p: V3,
    iterations: u32,
    reach: Num,
    mut iterate: impl FnMut(u32, V3, Num) -> (V3, Num),
) -> Num {
    // Points that have escaped stay as they are, and so does a far start, so nothing overflows.
    let (mut z, mut stretch) = (p, Num::ONE);
    for step in 0..iterations {
        let is_near = z.length().less(4.0);
        let (next, next_stretch) = iterate(step, z, stretch);
        z = z.unless(is_near, next);
        stretch = is_near.choose(next_stretch.clamp(1e-9, 1e18), stretch);
    }
    let estimate = z.length() * z.length().ln() * 0.5 / stretch;
    estimate.clamp(-0.25, 0.25).max(p.length() - reach)
}

operators! {
    pub(super) static FRACTALS;

    /// A cube with square holes through it, and through each of its thirds, and so on. `hole` is
    /// the width of a hole over that of its cell.
    #[example = "menger_sponge(1.6)"]
    #[steady = true]
    #[provides(step: Number = "the iteration, from 0")]
    #[provides(normstep: Number = "0 at the first iteration to 1 at the last")]
    fn menger_sponge(
        cx,
        size: Number;
        iterations: Count = 3 [within(0, 10)],
        hole: Lazy<Number> = 0.33333334 [reads("step normstep"), times("iterations")]
    ) -> Solid {
        let whole = (cx.p.abs() - size * 0.5).beyond_faces();
        perforated(cx, whole, size, iterations, hole, |q| q.max(v3(q.y, q.z, q.x)).least())
    }

    /// A square with a hole in it, and in each of its ninths, and so on. `hole` is the width of a
    /// hole over that of its cell.
    #[example = "sierpinski_carpet(2)"]
    #[steady = true]
    #[provides(step: Number = "the iteration, from 0")]
    #[provides(normstep: Number = "0 at the first iteration to 1 at the last")]
    fn sierpinski_carpet(
        cx,
        size: Number;
        iterations: Count = 3 [within(0, 10)],
        hole: Lazy<Number> = 0.33333334 [reads("step normstep"), times("iterations")]
    ) -> Flat {
        let whole = (cx.p.xy().abs() - size * 0.5).beyond_faces();
        perforated(cx, whole, size, iterations, hole, |q| q.xy().greatest())
    }

    /// A tetrahedron made of four of half the size, and so on.
    #[example = "sierpinski_tetrahedron(1.4, iterations: 3)"]
    #[steady = true]
    fn sierpinski_tetrahedron(cx, radius: Number; iterations: Count = 4 [within(0, 12)]) -> Solid {
        // Mirrors in the plane where the sum of two coordinates is zero.
        let fold = |a: Num, b: Num| (a.max(-b), b.max(-a));
        let smallest = (0..iterations).fold(cx.p, |q, _| {
            let (x, y) = fold(q.x, q.y);
            let (x, z) = fold(x, q.z);
            let (y, z) = fold(y, z);
            v3(x, y, z) * 2.0 - radius / 3_f32.sqrt()
        });
        let distance = tetrahedron_distance(smallest, radius) / 2_f32.powi(iterations as i32);
        distance.max(cx.p.length() - radius)
    }

    /// Koch's snowflake, whose points are `radius` from the centre.
    #[example = "koch_snowflake(1)"]
    fn koch_snowflake(cx, radius: Number; iterations: Count = 3 [within(0, 10)]) -> Flat {
        // Measured in thirds of one side of the triangle, from the middle of that side.
        let third = radius.max(1e-6) / 3_f32.sqrt();
        let mut q = (folded_wedge(cx.p.xy(), 3) - v2(0.0, radius * 0.5)) / third;
        let mirror = turn(-30.0);
        for _ in 0..iterations {
            q.x = q.x.abs() - 0.5;
            q = (q - mirror * (q.dot(mirror).min(0.0) * 2.0) - v2(0.5, 0.0)) * 3.0;
        }
        let distance = q.to_segment(v2(-1.5, 0.0), v2(1.5, 0.0)) * q.y.side();
        (distance * third / 3_f32.powi(iterations as i32)).max(cx.p.length() - radius)
    }

    /// The Mandelbrot set in spherical coordinates about Y, a little over 1 in radius. Its distance
    /// is an estimate.
    #[example = "mandelbulb(iterations: 4)"]
    #[provides(step: Number = "the iteration, from 0")]
    #[provides(normstep: Number = "0 at the first iteration to 1 at the last")]
    fn mandelbulb(
        cx;
        power: Number = 8,
        iterations: Count = 6 [within(1, 32)],
        phase: Lazy<Number> = 0 [reads("step normstep"), times("iterations")]
    ) -> Solid {
        let (p, power) = (cx.p, power.clamp(2.0, 24.0));
        escape_time(p, iterations, Num::from(2.0).pow(1.0 / (power - 1.0)), |step, z, stretch| {
            provide_step(cx, step, iterations);
            let polar = V2::from_angle(z.xz().length().atan2(z.y) * power + cx.get(phase));
            let around = V2::from_angle(z.x.atan2(z.z) * power);
            let growth = z.length().min(4.0).pow(power - 1.0);
            let direction = v3(polar.y * around.y, polar.x, polar.y * around.x);
            (direction * (growth * z.length()) + p, growth * power * stretch + 1.0)
        })
    }

    /// A slice of the quaternion Julia set of `seed`. Its distance is an estimate.
    #[example = "julia((-0.2, 0.6, 0.3), iterations: 6)"]
    fn julia(cx, seed: Vector3; iterations: Count = 8 [within(1, 32)]) -> Solid {
        let reach = (seed.length() + 0.25).sqrt() + 0.5;
        escape_time(cx.p, iterations, reach, |_, z, stretch| {
            let real = z.x.square() - z.y.square() - z.z.square();
            (v3(real, z.x * z.y * 2.0, z.x * z.z * 2.0) + seed, z.length() * stretch * 2.0)
        })
    }

    /// The Mandelbox, scaled to fill a cube of `size`. `factor` is from -3 to -1.2. Its distance
    /// is an estimate.
    #[example = "mandelbox(1.7, iterations: 7)"]
    fn mandelbox(cx, size: Number; factor: Number = (-2), iterations: Count = 10 [within(1, 20)]) -> Solid {
        let (unit, factor) = (size * 0.25, factor.clamp(-3.0, -1.2));
        let start = (cx.p / unit).max(-3.0).min(3.0);
        let (end, stretch) = (0..iterations).fold((start, Num::ONE), |(z, stretch), _| {
            let z = z.max(-1.0).min(1.0) * 2.0 - z;
            let gain = factor / z.dot(z).clamp(0.25, 1.0);
            (z * gain + start, stretch * gain.abs() + 1.0)
        });
        let estimate = (end.length() - 4.0) / stretch * unit;
        estimate.max((cx.p.abs() - size * 0.5).beyond_faces())
    }
}
