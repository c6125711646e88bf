//! Plugs the tracer into the graph: in each 3D scene, and as a layer of its own.

use bevy::{camera::visibility::RenderLayers, prelude::*};

use super::{
    draw::{self, Drawing},
    scene::Scene,
    views::{Request, ViewId},
};
use crate::{
    gpu::{NodeError, NodeResult},
    layer::Layer,
    module::{Module, ModuleContext, ModulePass},
    runtime::CameraInfo,
};

/// Gives a camera, 2D or 3D, a layer of [`SdfShape`](crate::sdf::SdfShape)s above its scene and
/// below its UI. They are unlit, in their colour plus what they emit, with smooth edges.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_strata::prelude::*;
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn((Camera2d, SdfLayer::default()));
///     commands.spawn((SdfShape(assets.load("badge.sdf")), Transform::from_scale(Vec3::splat(100.0))));
/// }
/// ```
#[derive(Component, Clone, Debug, Default, Reflect)]
#[reflect(Component, Clone, Debug, Default)]
pub struct SdfLayer {
    /// The render layers of the shapes that it shows. A 3D camera's scene also shows those that are
    /// on the camera's own render layers.
    pub shapes: RenderLayers,
    /// How it is composited.
    pub layer: Layer,
}

/// Remembers a wait, so that the frame after it is drawn too.
#[derive(Default)]
struct Progress {
    was_waiting: bool,
    /// Whether this frame or the last was spent waiting.
    has_waited: bool,
}

impl Progress {
    fn has_pending_work(&mut self, world: &World, views: impl Fn(ViewId) -> bool) -> bool {
        let scene = world.resource::<Scene>();
        let mut drawn = scene.views.keys().filter(|&&view| views(view));
        let waiting = scene.drawables.waiting || drawn.any(|&view| draw::is_compiling(world, view));
        self.has_waited = std::mem::replace(&mut self.was_waiting, waiting) || waiting;
        self.has_waited || scene.changed.iter().any(|&view| views(view))
    }
}

fn trace(view: ViewId, cx: &mut ModuleContext) -> NodeResult {
    let scene = cx.world().resource::<Scene>();
    if scene.views.contains_key(&view) {
        draw::trace(cx.world(), view, cx.encoder());
    }
    if scene.drawables.waiting {
        Err(NodeError::NotReady)
    } else {
        Ok(())
    }
}

/// Shapes among a camera's meshes.
#[derive(Default)]
pub(super) struct SdfModule(Progress);

impl Module for SdfModule {
    type Settings = Camera3d;

    const PASSES: &'static [ModulePass] = &[
        ModulePass::Compute,
        ModulePass::Shadow,
        ModulePass::Prepass,
        ModulePass::Opaque,
    ];

    fn configure(&mut self, camera: &CameraInfo, world: &mut World) {
        if camera.has_scene {
            (world.resource_mut::<Scene>().requests).push(Request::Scene(camera.view));
        }
    }

    fn has_pending_work(&mut self, cx: &ModuleContext) -> bool {
        let camera = cx.camera();
        self.0.has_pending_work(cx.world(), |view| match view {
            ViewId::Scene(view) | ViewId::Prepass(view) => view == camera.view,
            ViewId::Shadow(_, owner) => owner.is_none_or(|owner| owner == camera.entity),
            ViewId::Layer(_) => false,
        })
    }

    fn has_pending_shadow(&self, cx: &ModuleContext) -> bool {
        let changed = &cx.world().resource::<Scene>().changed;
        self.0.has_waited
            || changed
                .iter()
                .any(|view| matches!(view, ViewId::Shadow(map, _) if *map == cx.view()))
    }

    fn update(&mut self, pass: ModulePass, cx: &mut ModuleContext) -> NodeResult {
        let (world, view) = (cx.world(), cx.view());
        let drawing = match pass {
            ModulePass::Compute => return trace(ViewId::Scene(view), cx),
            ModulePass::Shadow => Drawing::of_shadow(world, view),
            ModulePass::Prepass => Drawing::of_prepass(world, view),
            _ => Drawing::of_scene(world, view),
        };
        drawing?.map_or(Ok(()), |drawing| drawing.draw_in_scene(cx.encoder()))
    }
}

/// Shapes in an [`SdfLayer`].
#[derive(Default)]
pub(super) struct SdfLayerModule {
    shapes: RenderLayers,
    progress: Progress,
}

impl Module for SdfLayerModule {
    type Settings = SdfLayer;

    const PASSES: &'static [ModulePass] = &[ModulePass::Compute, ModulePass::Layer];

    fn layer(camera: EntityRef) -> Layer {
        camera
            .get::<SdfLayer>()
            .map(|settings| settings.layer.clone())
            .unwrap_or_default()
    }

    fn extract(&mut self, camera: EntityRef, _: &World) {
        if let Some(settings) = camera.get::<SdfLayer>() {
            self.shapes.clone_from(&settings.shapes);
        }
    }

    fn configure(&mut self, camera: &CameraInfo, world: &mut World) {
        let request = Request::Layer(camera.view, camera.viewport.size(), self.shapes.clone());
        world.resource_mut::<Scene>().requests.push(request);
    }

    fn has_pending_work(&mut self, cx: &ModuleContext) -> bool {
        (self.progress).has_pending_work(cx.world(), |view| view == ViewId::Layer(cx.view()))
    }

    fn update(&mut self, pass: ModulePass, cx: &mut ModuleContext) -> NodeResult {
        if pass == ModulePass::Compute {
            return trace(ViewId::Layer(cx.view()), cx);
        }
        if let Some(drawing) = Drawing::of_layer(cx.world(), cx.view())? {
            drawing.trace(cx.encoder());
            drawing.draw(cx.layer_pass()?.wgpu_pass(), None);
        }
        Ok(())
    }
}
