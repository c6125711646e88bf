//! One typed render graph for every Bevy camera.
//!
//! Add [`StrataPlugin`], and each `Camera3d` and `Camera2d` is drawn by Bevy's own passes into a
//! *layer*. A compositor blends the layers, and only those that have changed are drawn again.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_strata::prelude::*;
//!
//! App::new()
//!     .add_plugins((DefaultPlugins, StrataPlugin::default()))
//!     .add_systems(Startup, |mut commands: Commands| {
//!         commands.spawn((Camera3d::default(), RenderScale::nearest(0.25)));
//!         let overlay = Camera { order: 1, clear_color: ClearColorConfig::None, ..default() };
//!         commands.spawn((Camera2d, overlay, Layer { opacity: 0.5, ..default() }));
//!     })
//!     .run();
//! ```
//!
//! | to | see |
//! |---|---|
//! | order, blend, mask, scale or cull a camera's layer | [`layer`] |
//! | keep more, or learn why something is redrawn | [`layer::Redraw`], [`StrataApp`], [`runtime::GraphStatus`] |
//! | add a full-screen or compute pass | [`nodes::Effect`] |
//! | add a renderer of your own | [`module::Module`] |
//! | add nodes, or replace the graph | [`runtime::GraphNode`], [`nodes::DefaultGraph`], [`runtime::FrameGraph`] |
//! | draw signed distance fields | the `sdf` module |
//! | render without a window | [`headless`] |
//!
//! The features are `ui` and `sdf`, which are on by default, `inspector` and `cli`.

#![deny(missing_docs)]
#![allow(
    clippy::type_complexity,
    reason = "Bevy's queries are written as types"
)]

pub mod change;
pub mod gpu;
pub mod graph;
pub mod headless;
#[cfg(feature = "inspector")]
pub mod inspector;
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
