//! Puts the parts into an app.

use std::any::type_name;

use bevy::{asset::AsAssetId, prelude::*, render::RenderApp, sprite_render::Material2d};
use serde::de::DeserializeOwned;

use crate::{
    change::{self, StillNames},
    gpu::{self, NodeResult},
    layer,
    module::{self, Module},
    nodes::{self, DefaultGraph, Effect, NodeFile, NodeTypes},
    runtime::{self, ActiveGraph, CameraProbes, GraphNode, GraphSettings, GraphStatus},
    stock,
};

/// Draws every camera through one graph. Add it after `DefaultPlugins`.
///
/// In an app that does not render, such as a server, it adds only the components and assets.
#[derive(Clone, Debug, Default)]
pub struct StrataPlugin {
    /// The first value of the [`GraphSettings`] resource.
    pub settings: GraphSettings,
}

impl Plugin for StrataPlugin {
    fn build(&self, app: &mut App) {
        let status = GraphStatus::default();
        if !app.world().contains_resource::<ActiveGraph>() {
            app.world_mut()
                .get_resource_or_init::<ActiveGraph>()
                .set(DefaultGraph::default());
        }
        app.insert_resource(status.clone())
            .insert_resource(self.settings.clone());
        layer::build(app);
        nodes::build_assets(app);
        app.register_type::<nodes::EffectLayer>();
        change::build(app);
        runtime::picking::build(app);
        if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
            stock::build(render_app);
            gpu::build(render_app);
            runtime::build(render_app, status);
            runtime::guards::build(app);
            nodes::build(app);
        }
        #[cfg(feature = "ui")]
        app.add_module::<module::UiModule>();
        #[cfg(feature = "sdf")]
        app.add_plugins(crate::sdf::SdfPlugin);
    }
}

/// Adds your own parts to the default graph.
pub trait StrataApp {
    /// Runs `E` on each camera that has the component. Call it after adding `DefaultPlugins`.
    fn add_effect<E: Effect>(&mut self) -> &mut Self;

    /// Runs `M` on each camera that has its settings.
    fn add_module<M: Module>(&mut self) -> &mut Self;

    /// Lets `.graph.ron` files use `N` as node type `name`, with its fields as the options. A name
    /// that is taken, built in or not, passes to `N`.
    fn register_node<N: GraphNode + Clone + DeserializeOwned>(&mut self, name: &str) -> &mut Self {
        self.register_node_with(name, |node: N, _| Ok(node))
    }

    /// [`register_node`](Self::register_node) for a node that is made from its options, and may
    /// refuse them or load assets.
    fn register_node_with<O: DeserializeOwned, N: GraphNode + Clone>(
        &mut self,
        name: &str,
        make: impl Fn(O, &mut NodeFile) -> NodeResult<N> + Send + Sync + 'static,
    ) -> &mut Self;

    /// Makes `C` part of a camera's configuration, so that a graph is told when it changes and can
    /// read it with [`CameraInfo::get`](crate::runtime::CameraInfo::get).
    fn watch_camera_component<C: Component + Clone + PartialEq>(&mut self) -> &mut Self;

    /// Promises that a material's shaders read nothing that changes by itself, such as the time, so
    /// that layers which show it can be kept. Changes to the material and to images are noticed.
    fn declare_still_material<M: Material>(&mut self) -> &mut Self;

    /// [`declare_still_material`](Self::declare_still_material) for a 2D material.
    fn declare_still_material_2d<M: Material2d>(&mut self) -> &mut Self;

    /// Promises that the render systems and materials in a plugin's Rust module, and in the modules
    /// inside it, draw the same until a component, resource or asset changes that is Bevy's or is
    /// defined there.
    fn declare_still_plugin<P: Plugin>(&mut self) -> &mut Self;

    /// Promises that a system in the render app draws the same until something of Bevy's changes.
    fn declare_still_system<M>(&mut self, system: impl IntoSystem<(), (), M>) -> &mut Self;
}

fn declare_still(app: &mut App, declare: impl FnOnce(&mut StillNames)) -> &mut App {
    if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
        declare(&mut render_app.world_mut().get_resource_or_init());
    }
    app
}

fn declare_still_material<C: AsAssetId>(app: &mut App) -> &mut App {
    if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
        change::track_assets_of::<C>(render_app);
    }
    declare_still(app, |still| {
        still.items.push(type_name::<C::Asset>().to_owned())
    })
}

impl StrataApp for App {
    fn declare_still_material<M: Material>(&mut self) -> &mut Self {
        declare_still_material::<MeshMaterial3d<M>>(self)
    }

    fn declare_still_material_2d<M: Material2d>(&mut self) -> &mut Self {
        declare_still_material::<MeshMaterial2d<M>>(self)
    }

    fn declare_still_plugin<P: Plugin>(&mut self) -> &mut Self {
        let path = type_name::<P>().split('<').next().unwrap_or_default();
        let module = path.rsplit_once("::").map_or(path, |(module, _)| module);
        declare_still(self, |still| still.modules.push(format!("{module}::")))
    }

    fn declare_still_system<M>(&mut self, system: impl IntoSystem<(), (), M>) -> &mut Self {
        declare_still(self, |still| {
            still
                .items
                .push(IntoSystem::into_system(system).name().to_string())
        })
    }

    fn add_effect<E: Effect>(&mut self) -> &mut Self {
        nodes::register_effect::<E>(self);
        self
    }

    fn add_module<M: Module>(&mut self) -> &mut Self {
        module::register::<M>(self);
        self
    }

    fn register_node_with<O: DeserializeOwned, N: GraphNode + Clone>(
        &mut self,
        name: &str,
        make: impl Fn(O, &mut NodeFile) -> NodeResult<N> + Send + Sync + 'static,
    ) -> &mut Self {
        NodeTypes::register(self, name, make);
        self
    }

    fn watch_camera_component<C: Component + Clone + PartialEq>(&mut self) -> &mut Self {
        CameraProbes::add(self, |camera, _| camera.get::<C>().cloned());
        self
    }
}
