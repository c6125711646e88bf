//! Source to validated WGSL, against the share of that which is naga's.

use std::fmt::Write;

use bevy_strata::sdf::{compile, wgsl};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::{
    Case, Outcome,
    report::{Measurement, median, time},
};

pub const CASES: &[Case] = &[
    Case::new("build-1000", |_| build(1_000, 21)),
    Case::new("build-10000", |_| build(10_000, 5)),
    // Five operators a shape make this the largest that the limit allows.
    Case::new("build-20000", |_| build(20_000, 3)),
];

/// Shapes of four kinds, each turned, moved, coloured, and blended with those before it.
fn source(shapes: usize) -> String {
    let mut state = 1_u64;
    let mut number = move || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (1 + (state >> 33) % 9999) as f32 / 10_000.0
    };
    let mut source = String::new();
    for index in 0..shapes {
        let [size, axis, place, color] = [(); 4].map(|()| [(); 3].map(|()| number()));
        let vector = |[x, y, z]: [f32; 3]| format!("({x}, {y}, {z})");
        let [a, b, _] = size;
        let shape = match index % 4 {
            0 => format!("sphere({a})"),
            1 => format!("box({}, rounding: 0.01)", vector(size)),
            2 => format!("torus({a}, {b})"),
            _ => format!("cylinder({a}, {b})"),
        };
        let (axis, place, color) = (vector(axis), vector(place), vector(color));
        let degrees = (number() * 360.0).round();
        _ = write!(
            source,
            "n{index} = {shape} |> rotate({axis}, {degrees}) |> translate({place} * 20) |> material(color: {color})"
        );
        if index > 0 {
            _ = write!(source, " |> union(n{}, smooth: 0.1)", index - 1);
        }
        source.push('\n');
    }
    source + &format!("render n{}\n", shapes - 1)
}

fn build(shapes: usize, runs: usize) -> Outcome {
    let source = source(shapes);
    let shape = compile(&source)?;
    let ours = median((0..runs).map(|_| time(|| compile(&source))).collect());

    let module = format!("{}{}", wgsl::BUFFER_HOST, shape.wgsl);
    let validate = || -> Result<_, Box<dyn std::error::Error>> {
        let module = naga::front::wgsl::parse_str(&module)?;
        Ok(Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module)?)
    };
    validate()?;
    let baseline = median((0..runs).map(|_| time(validate)).collect());
    Ok(Measurement::new(ours, "naga alone on that WGSL", baseline)
        .with("instructions", shape.program.insts.len())
        .with("wgsl_bytes", shape.wgsl.len()))
}
