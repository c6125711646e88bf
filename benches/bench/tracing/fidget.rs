//! Writes a shape, at time 0, and some views of it, for the crate in `benches/fidget`.

use std::fmt::Write;

use bevy::{math::bounding::Aabb3d, prelude::*};
use bevy_strata::sdf::{Compiled, ir::Op};

use super::{FOV, orbit};

const VIEWS: u8 = 7;

/// Fidget's text format, or `None` if the shape has an instruction that is not translated.
pub fn text(shape: &Compiled, bounds: Aabb3d, size: UVec2) -> Option<String> {
    let mut text = format!("# size {} {}\n", size.x, size.y);
    for view in 0..VIEWS {
        let camera = orbit(
            bounds,
            std::f32::consts::TAU * f32::from(view) / f32::from(VIEWS),
        );
        let numbers = voxels_to_shape(camera, bounds)
            .to_cols_array()
            .map(|number| number.to_string());
        _ = writeln!(text, "# view {}", numbers.join(" "));
    }

    let (program, params) = (&shape.program, shape.defaults());
    text.push_str("zero const 0\nfour const 4\n");
    for id in program.cone(&[program.distance]) {
        let inst = program[id];
        let [a, b, c] = [0, 1, 2].map(|index| inst.args().get(index).map_or(0, |arg| arg.0));
        let v = id.0;
        let plain = |name: &str| format!("v{v} {name} v{a} v{b}");
        text += &match inst.op {
            Op::Const(bits) => format!("v{v} const {}", bits.get()),
            Op::Time => format!("v{v} const 0"),
            Op::Param(slot) => format!("v{v} const {}", params[slot as usize]),
            Op::Position(axis) => format!("v{v} var-{}", ['x', 'y', 'z'][axis as usize]),
            Op::Union if program[inst.args()[2]].constant() == Some(0.0) => plain("min"),
            Op::Union => format!(
                "a sub v{a} v{b}\na abs a\na sub v{c} a\na max a zero\na square a\n\
                 b mul four v{c}\na div a b\nb min v{a} v{b}\nv{v} sub b a"
            ),
            Op::Length => format!(
                "a square v{a}\nb square v{b}\na add a b\nb square v{c}\na add a b\nv{v} sqrt a"
            ),
            Op::Neg
            | Op::Abs
            | Op::Floor
            | Op::Square
            | Op::Sin
            | Op::Cos
            | Op::Add
            | Op::Sub
            | Op::Mul
            | Op::Div
            | Op::Min
            | Op::Max
            | Op::Atan2 => plain(&format!("{:?}", inst.op).to_lowercase()),
            _ => return None,
        };
        text.push('\n');
    }
    Some(text)
}

/// Maps Fidget's cube of voxels, with +z in front, onto the part of the frustum that holds `bounds`.
fn voxels_to_shape(camera: Transform, bounds: Aabb3d) -> Mat4 {
    let (centre, half) = (
        Vec3::from(bounds.min + bounds.max) / 2.0,
        Vec3::from(bounds.max - bounds.min) / 2.0,
    );
    let (middle, reach) = (
        camera.forward().dot(centre - camera.translation),
        camera.forward().abs().dot(half),
    );
    let (front, back) = (1.0 / (middle - reach), 1.0 / (middle + reach));
    let spread = (FOV / 2.0).tan();
    let depth = [
        Vec4::W * (front - back) / 2.0,
        Vec4::new(0.0, 0.0, -1.0, (front + back) / 2.0),
    ];
    camera.to_matrix() * Mat4::from_cols(Vec4::X * spread, Vec4::Y * spread, depth[0], depth[1])
}
