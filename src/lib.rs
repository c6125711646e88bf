//! One typed render graph for every Bevy camera.

#![deny(missing_docs)]
#![allow(
    clippy::type_complexity,
    reason = "Bevy's queries are written as types"
)]

pub mod change;
pub mod gpu;
pub mod graph;
pub mod headless;
pub mod layer;
pub mod module;
pub mod nodes;
mod plugin;
pub mod runtime;
#[cfg(feature = "sdf")]
pub mod sdf;
mod stock;

pub use plugin::{StrataApp, StrataPlugin};

/// What most apps need.
pub mod prelude {
    #[cfg(feature = "sdf")]
    pub use crate::sdf::{Sdf, SdfClock, SdfHit, SdfLayer, SdfParameters, SdfQuery, SdfShape};
    pub use crate::{
        StrataApp, StrataPlugin,
        change::{CacheSettings, Reason},
        gpu::{
            BindGroups, Binding, Bindings, Bound, LiveComputePipeline, LiveRenderPipeline,
            NodeError, NodeResult,
        },
        graph::{GraphError, Input, NodeHandle, Output, Source},
        layer::*,
        module::{Module, ModuleContext, ModulePass, Requirements},
        nodes::*,
        runtime::{
            ActiveGraph, CameraInfo, CameraKind, FrameGraph, FrameStart, GraphNode, GraphSettings,
            GraphStatus, GraphTexture, NodeContext, NodeGraph, NodePorts, Verdict,
        },
    };
}
