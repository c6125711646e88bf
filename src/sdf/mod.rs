//! Shapes defined by signed distance fields.

mod asset;
mod compiled;
pub mod ir;
mod lang;
mod mesh;
pub mod ops;
mod parameters;
mod picking;
mod prune;
mod query;
mod shape;
mod trace;
pub mod wgsl;

use bevy::prelude::*;

pub use self::{
    asset::{Sdf, SdfAssetPlugin},
    compiled::{Compiled, Parameter, ParameterValue},
    lang::{Diagnostic, Diagnostics, Location, Sources, compile, limits},
    mesh::{MeshError, MeshOptions},
    ops::Operators,
    parameters::{ParameterError, SdfClock, SdfParameters},
    query::{SdfHit, SdfQuery},
    shape::SdfShape,
    trace::{ProbeError, ProbeView, SdfLayer, SdfProbe},
};

/// Loads and draws shapes.
#[derive(Default)]
pub struct SdfPlugin;

impl Plugin for SdfPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins((SdfAssetPlugin, shape::build, picking::build, trace::build));
    }
}

/// Runs a step of a recursion that may be as deep as a file is long.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, step)
}
