//! The shapes that the tracing cases time.

use std::fmt::Write;

use bevy::math::{Vec3, Vec4};

struct Random(u64);

impl Random {
    fn between(&mut self, low: f32, high: f32) -> f32 {
        self.0 = (self.0.wrapping_mul(6_364_136_223_846_793_005))
            .wrapping_add(1_442_695_040_888_963_407);
        low + (high - low) * (self.0 >> 40) as f32 / (1 << 24) as f32
    }

    fn vector(&mut self, low: f32, high: f32) -> Vec3 {
        Vec3::from([(); 3].map(|()| self.between(low, high)))
    }
}

fn tuple(vector: Vec3) -> String {
    format!("({}, {}, {})", vector.x, vector.y, vector.z)
}

pub struct RoundedBox {
    pub centre: Vec3,
    pub size: Vec3,
    pub phase: Vec3,
}

/// Rounded boxes at random in a cube, in one smooth union.
pub struct Boxes {
    pub boxes: Vec<RoundedBox>,
    pub rounding: f32,
    pub smooth: f32,
    /// How far each swings along each axis.
    pub swing: f32,
}

impl Boxes {
    pub fn new(count: usize, moving: bool) -> Self {
        let mut random = Random(count as u64);
        let side = 0.7 / (count as f32).cbrt();
        let place = |_| RoundedBox {
            centre: random.vector(-1.0, 1.0) * (1.0 - side),
            size: random.vector(0.5, 1.1) * side,
            phase: random.vector(0.0, std::f32::consts::TAU),
        };
        Self {
            boxes: (0..count).map(place).collect(),
            rounding: 0.12 * side,
            smooth: 0.35 * side,
            swing: if moving { 0.5 * side } else { 0.0 },
        }
    }

    pub fn source(&self) -> String {
        let mut source = String::from("render union(\n");
        for RoundedBox {
            centre,
            size,
            phase,
        } in &self.boxes
        {
            let (size, centre, phase) = (tuple(*size), tuple(*centre), tuple(*phase));
            let (rounding, swing) = (self.rounding, self.swing);
            _ = writeln!(
                source,
                "box({size}) - {rounding} |> translate({centre} + {swing} * sin(time + {phase})),"
            );
        }
        source + &format!("smooth: {})\n", self.smooth)
    }

    /// Each box's centre and half size at this time.
    pub fn table(&self, time: f32) -> Vec<[Vec4; 2]> {
        let row = |shape: &RoundedBox| {
            let centre = shape.centre + self.swing * (shape.phase + time).map(f32::sin);
            [centre.extend(0.0), (shape.size / 2.0).extend(0.0)]
        };
        self.boxes.iter().map(row).collect()
    }

    /// The same field as a loop over [`table`](Self::table).
    pub fn loop_wgsl(&self) -> String {
        format!(
            "fn sdf_distance(p: vec3f) -> f32 {{
                var nearest = 1e9f;
                for (var index = 0u; index < {count}u; index++) {{
                    let q = abs(p - table[2u * index].xyz) - table[2u * index + 1u].xyz;
                    let d = length(max(q, vec3f())) + min(max(q.x, max(q.y, q.z)), 0f) - {rounding}f;
                    let overlap = max({smooth}f - abs(d - nearest), 0f);
                    nearest = min(d, nearest) - overlap * overlap * (0.25f / {smooth}f);
                }}
                return nearest;
            }}",
            count = self.boxes.len(),
            rounding = self.rounding,
            smooth = self.smooth,
        )
    }
}

/// 200 operators: a slab and a union over 18 pieces of 11. Each piece is a twisted column, a ring
/// that ripples by its own angle, and a tray of repeated beads that differ by their cell.
pub fn warped() -> String {
    let mut random = Random(200);
    let mut source = String::new();
    let mut pieces = String::new();
    for index in 0..18 {
        let place = Vec3::new(
            (index % 3) as f32 - 1.0,
            (index / 9) as f32 - 0.5,
            (index / 3 % 3) as f32 - 1.0,
        );
        let place = tuple(place * Vec3::new(0.75, 0.9, 0.75) + random.vector(-0.05, 0.05));
        let (rate, ripple) = (random.between(3.0, 7.0), random.between(0.008, 0.016));
        _ = write!(
            source,
            "column{index} = box((0.2, 0.7, 0.1)) |> twist({rate})
             ring{index} = torus(0.22, wave(ring{index}.normangle, 0.125, {ripple}, 0.04))
             beads{index} = repeat(sphere(0.02 + 0.025 * hash(beads{index}.cell + {index})), (0.1, 0, 0.1))
             tray{index} = intersect(beads{index}, box((0.5, 0.2, 0.5))) |> translate((0, -0.33, 0))
             piece{index} = union(column{index}, ring{index}, tray{index}, smooth: 0.03) |> translate({place})\n"
        );
        _ = write!(pieces, "piece{index}, ");
    }
    source + &format!("render union({pieces}box((2.2, 0.04, 2.2)))\n")
}
