//! Shapes defined by signed distance fields.
//!
//! Source, from a `.sdf` file or the [`builder`], is a graph of [operators](ops). [`compile`] and
//! [`Sources`] turn it into a [`Compiled`] shape: [instructions](ir) for the CPU, and [`wgsl`].
//! That is the asset [`Sdf`], which an [`SdfShape`] draws.

mod asset;
pub mod builder;
mod compiled;
pub mod ir;
mod lang;
mod mesh;
pub mod ops;
mod parameters;
mod picking;
mod prune;
mod query;
mod sample;
mod shape;
mod trace;
pub mod wgsl;

use bevy::prelude::*;

pub use self::{
    asset::{Sdf, SdfApp, SdfAssetPlugin, SdfErrors},
    compiled::{Compiled, Parameter, ParameterValue},
    lang::{Diagnostic, Diagnostics, Location, Sources, compile, explain, limits},
    mesh::{MeshError, MeshOptions},
    ops::Operators,
    parameters::{ParameterError, SdfClock, SdfParameters},
    query::{SdfHit, SdfQuery},
    sample::GpuSampler,
    shape::SdfShape,
    trace::{ProbeError, ProbeView, SdfCounts, SdfLayer, SdfProbe, SdfStats, Work},
};

/// Loads and draws shapes.
#[derive(Default)]
pub struct SdfPlugin;

impl Plugin for SdfPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins((
            SdfAssetPlugin,
            parameters::build,
            shape::build,
            picking::build,
            trace::build,
        ));
    }
}

/// Runs a step of a recursion that may be as deep as a file is long.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, step)
}
