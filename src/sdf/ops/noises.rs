//! Noise. Each takes a position of one, two or three components, and the `size` of its features.

use super::*;
use crate::sdf::lang::seeded_hash;

/// Three independent numbers in `0..1`, from the three bytes of one hash.
fn three_hashes(at: V3, seed: Num) -> V3 {
    let hash = seeded_hash(at, seed);
    v3(hash, (hash * 256.0).fract(), (hash * 65536.0).fract())
}

/// Blends what `at_corner` gives for each corner of the cell that holds `p`. It gets the corner,
/// and the offset of `p` from it.
fn lattice(p: V3, at_corner: impl Fn(V3, V3) -> Num) -> Num {
    let (cell, inside) = (p.floor(), p.map(Num::fract));
    // This curve has no slope and no curvature at either end.
    let weights = inside.map(|t| (t.square() * t * (t * (t * 6.0 - 15.0) + 10.0)).saturate());
    let blend = |weight: Num, side: &dyn Fn(f32) -> Num| match weight.constant() {
        Some(0.0) => side(0.0),
        _ => side(0.0).mix(side(1.0), weight),
    };
    blend(weights.z, &|z| {
        blend(weights.y, &|y| {
            blend(weights.x, &|x| {
                at_corner(cell + [x, y, z], inside - [x, y, z])
            })
        })
    })
}

fn gradient_noise(p: V3, seed: Num) -> Num {
    let value = lattice(p, |corner, offset| {
        (three_hashes(corner, seed) - 0.5).dot(offset)
    });
    (value * 3.0).clamp(-1.0, 1.0)
}

/// The weighted mean of `shape` over finer and finer noise.
fn octaves_of(p: V3, octaves: u32, gain: Num, seed: Num, shape: fn(Num) -> Num) -> Num {
    let (mut sum, mut total, mut weight) = (Num::ZERO, Num::ZERO, Num::ONE);
    for octave in 0..octaves {
        let finer = p * 2_f32.powi(octave as i32);
        sum = sum + shape(gradient_noise(finer, seed + (octave * 17) as f32)) * weight;
        (total, weight) = (total + weight, weight * gain.saturate());
    }
    sum / total
}

operators! {
    pub(super) static NOISES;

    /// Smooth gradient noise, from -1 to 1.
    #[example = "noise(size: 0.3) * 0.5 + 0.5"]
    fn noise(cx; at: Any = p, size: Number = 1, seed: Number = 0) -> Number {
        gradient_noise(at.padded() / size, seed)
    }

    /// Smooth noise from -1 to 1 that is cheaper and blockier than `noise`.
    #[example = "value_noise(size: 0.25) * 0.5 + 0.5"]
    fn value_noise(cx; at: Any = p, size: Number = 1, seed: Number = 0) -> Number {
        lattice(at.padded() / size, |corner, _| seeded_hash(corner, seed)) * 2.0 - 1.0
    }

    /// Three independent `noise`s, as a vector: for warps.
    #[example = "vector_noise(size: 0.4) * 0.5 + 0.5"]
    fn vector_noise(cx; at: Any = p, size: Number = 1, seed: Number = 0) -> Vector3 {
        v3(0.0, 31.0, 59.0).map(|shift| gradient_noise(at.padded() / size, seed + shift))
    }

    /// Layers of `noise`, each half the size of the last and `gain` times as strong, from -1 to 1.
    #[example = "fractal_noise(size: 0.6) * 0.7 + 0.5"]
    fn fractal_noise(
        cx;
        at: Any = p,
        size: Number = 1,
        octaves: Count = 4 [within(1, 10)],
        gain: Number = 0.5,
        seed: Number = 0
    ) -> Number {
        octaves_of(at.padded() / size, octaves, gain, seed, |noise| noise)
    }

    /// As `fractal_noise`, folded into sharp crests, from 0 to 1: for mountains and veins.
    #[example = "ridged_noise(size: 0.7)"]
    fn ridged_noise(
        cx;
        at: Any = p,
        size: Number = 1,
        octaves: Count = 4 [within(1, 10)],
        gain: Number = 0.5,
        seed: Number = 0
    ) -> Number {
        octaves_of(at.padded() / size, octaves, gain, seed, |noise| (1.0 - noise.abs()).square())
    }

    /// Cells round scattered points, one to each cube of `size`. It gives the distance to the
    /// nearest point, how much further the second is (0 at an edge), or a number for the cell,
    /// each from 0 to 1.
    #[example = "worley(size: 0.35)"]
    fn worley(
        cx;
        at: Any = p,
        size: Number = 1,
        feature: Choice = "distance" [of("distance edge cell")],
        seed: Number = 0
    ) -> Number {
        let p = at.padded() / size;
        let used = V3::from([0, 1, 2].map(|axis| f32::from(axis < at.width())));
        let (mut nearest, mut second, mut identity) = (Num::from(9.0), Num::from(9.0), Num::ZERO);
        for neighbour in 0..3_i32.pow(at.width().into()) {
            let step = V3::from([1, 3, 9].map(|stride| (neighbour / stride % 3 - 1) as f32)) * used;
            let random = three_hashes(p.floor() + step, seed);
            let distance = (step + random * used - p.map(Num::fract)).length();
            identity = distance.less(nearest).choose((random.x * 4096.0).fract(), identity);
            (nearest, second) = (nearest.min(distance), second.min(nearest.max(distance)));
        }
        match feature {
            "edge" => (second - nearest).saturate(),
            "cell" => identity,
            _ => nearest.min(1.0),
        }
    }

    /// Three independent pseudo-random numbers from 0 to 1, fixed by `at`: a `hash` for vectors.
    #[example = "hash_vector(floor(p * 4))"]
    fn hash_vector(cx, at: Any; seed: Number = 0) -> Vector3 {
        v3(3.0, 31.0, 59.0).map(|shift| seeded_hash(at.padded(), seed + shift))
    }
}
