//! The components that configure a camera's part of the graph.

mod cull;
mod redraw;
mod style;
mod viewpoint;

use bevy::prelude::*;

pub use cull::{Cull, Filter, LightMode, Tag};
pub use redraw::{FreezeTemporal, Invalidate, Redraw};
pub use style::{BlendMode, Layer, LayerMask, RenderScale, ScaleFilter, UiLayer};
pub use viewpoint::ViewpointOf;

/// Keeps a camera out of the graph: Bevy draws it as it would without the plugin.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct StockCamera;

/// Keeps a camera's layer off its target. It is drawn only while a mask or an effect reads it, and
/// starts transparent unless the camera has a custom clear colour.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct PrivateLayer;

/// Makes a camera draw no scene, only the layers of its modules and its UI.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct NoScene;

/// Makes a camera that does not clear draw straight over the one below it, as in stock Bevy, so
/// that its effects apply to both. They must agree in HDR and MSAA.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct ShareLayer;

pub(crate) fn build(app: &mut App) {
    app.register_type::<StockCamera>()
        .register_type::<PrivateLayer>()
        .register_type::<NoScene>()
        .register_type::<ShareLayer>()
        .register_type::<Layer>()
        .register_type::<UiLayer>()
        .register_type::<RenderScale>()
        .register_type::<Redraw>()
        .register_type::<Invalidate>()
        .register_type::<FreezeTemporal>()
        .register_type::<Cull>();

    viewpoint::build(app);
}
