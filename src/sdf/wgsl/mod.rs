//! Instructions to WGSL.
//!
//! A shape's module has no bindings and no imports. It defines:
//!
//! ```wgsl
//! fn sdf_distance(p: vec3f) -> f32
//! fn sdf_surface(p: vec3f, world_p: vec3f, normal: vec3f, world_normal: vec3f, to_eye: vec3f) -> SdfSurface
//! ```
//!
//! Whatever it is joined to supplies:
//!
//! ```wgsl
//! fn sdf_param(slot: u32) -> f32
//! fn sdf_time() -> f32
//! fn sdf_texture(index: u32, uv: vec2f) -> vec4f
//! ```
//!
//! Its other functions' names start with `sdf_` too.

mod block;
mod expression;
mod function;
mod outline;

use bevy::platform::collections::HashMap;
use naga::valid::{Capabilities, ValidationFlags, Validator};

pub use self::expression::{expression, helpers, literal};
use self::{block::Block, function::Signature, outline::outline};
use super::ir::{Id, Program};

/// The definition of what `sdf_surface` returns.
pub const SURFACE_STRUCT: &str = "struct SdfSurface {
    color: vec3f,
    metallic: f32,
    roughness: f32,
    emissive: vec3f,
    reflectance: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
}
";

/// The least that completes a module: the time and the parameters in one buffer, and white for
/// every image.
pub const BUFFER_HOST: &str = "struct SdfUniforms {
    time: f32,
    params: array<f32>,
}

@group(0) @binding(0) var<storage> sdf_uniforms: SdfUniforms;

fn sdf_param(slot: u32) -> f32 {
    return sdf_uniforms.params[slot];
}

fn sdf_time() -> f32 {
    return sdf_uniforms.time;
}

fn sdf_texture(index: u32, uv: vec2f) -> vec4f {
    return vec4f(1f);
}
";

/// Writes `let` lines for what `roots` need, and returns an expression for each root.
///
/// `spell` is asked once about each value that is reached. Text that it gives must be a name, a
/// literal, a call, or in brackets; it is used as it is, and that value's operands are not visited.
pub fn write_values(
    out: &mut String,
    program: &Program,
    roots: &[Id],
    spell: impl FnMut(Id) -> Option<String>,
) -> Vec<String> {
    let block = Block {
        insts: &program.insts,
        names: &program.names,
        calls: &HashMap::default(),
    };
    let body = block.write(roots, spell);
    out.push_str(&body.text);
    body.results
}

const DISTANCE: Signature = Signature {
    name: "sdf_distance",
    parameters: &["p"],
    result: "f32",
};
const SURFACE: Signature = Signature {
    name: "sdf_surface",
    parameters: &["p", "world_p", "normal", "world_normal", "to_eye"],
    result: "SdfSurface",
};

/// The module for a program.
pub fn module(program: &Program) -> String {
    let (distance, surface) = ([program.distance], program.surface.channels());
    let (mut code, calls) = outline(program, &[&distance[..], &surface].concat());
    let block = Block {
        insts: &program.insts,
        names: &program.names,
        calls: &calls,
    };
    let body = |roots: &[Id]| block.write(roots, |_| None);
    DISTANCE.write(&mut code, &program.insts, body(&distance), |results| {
        results.concat()
    });
    SURFACE.write(&mut code, &program.insts, body(&surface), |results| {
        let fields = [0..3, 3..5, 5..8, 8..11].map(|channels| results[channels].join(", "));
        let [color, finish, emissive, rest] = fields;
        format!("SdfSurface(vec3f({color}), {finish}, vec3f({emissive}), {rest})")
    });
    format!("{SURFACE_STRUCT}\n{}{}\n", helpers(&code), code.trim_end())
}

/// Has naga check a module.
pub(crate) fn validate(module: &str) -> Result<(), String> {
    let source = format!("{BUFFER_HOST}{module}");
    let module = naga::front::wgsl::parse_str(&source).map_err(|error| error.to_string())?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
    let validated = validator.validate(&module);
    validated
        .map(drop)
        .map_err(|error| format!("{:?}", error.as_inner()))
}
