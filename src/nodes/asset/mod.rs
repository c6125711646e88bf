//! Graphs as assets: a `.graph.ron` file is a piece of one camera's chain.

mod built_in;
mod check;
mod error;
mod format;
mod loader;
mod registry;
mod subgraph;
mod versions;

use std::sync::Arc;

use bevy::{prelude::*, shader::ShaderLoader};

pub use error::GraphFileError;
pub use registry::NodeFile;
pub(crate) use registry::NodeTypes;
pub(super) use versions::GraphSlot;

use subgraph::Subgraph;

/// A `.graph.ron` file that has passed the compiler's checks.
///
/// ```ron
/// (
///     version: 1,
///     nodes: [
///         (name: "grade", type: "effect", options: (shader: "grade.wgsl", uniform: [0.5])),
///     ],
///     edges: [
///         (from: "canvas", to: "grade.canvas"),
///     ],
///     output: "grade.drawn",
/// )
/// ```
#[derive(Asset, TypePath, Clone)]
pub struct GraphAsset(Arc<Subgraph>);

impl GraphAsset {
    /// The newest format version that this release reads. It reads all earlier ones too.
    pub const VERSION: u32 = 1;
    /// The most nodes in a file.
    pub const MAX_NODES: usize = 10_000;
    /// The most bytes in a file.
    pub const MAX_BYTES: usize = 16 << 20;
}

/// Has the [`DefaultGraph`](super::DefaultGraph) put the nodes of a file into this camera's chain.
/// They follow the file as it is saved. While it is broken, its last good version stays.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_strata::prelude::*;
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn((Camera3d::default(), CameraGraph(assets.load("noir.graph.ron"))));
/// }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Deref, DerefMut, Reflect)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
pub struct CameraGraph(pub Handle<GraphAsset>);

pub(crate) fn build(app: &mut App) {
    app.register_type::<CameraGraph>();
    built_in::register(app);
    if !app.world().contains_resource::<AssetServer>() {
        return;
    }
    // A server has no renderer to do this, and may load the same scenes as its clients.
    if !app.world().contains_resource::<Assets<Shader>>() {
        app.init_asset::<Shader>()
            .init_asset_loader::<ShaderLoader>();
    }
    app.init_asset::<GraphAsset>()
        .init_asset_loader::<loader::GraphLoader>();
    versions::build(app);
}
