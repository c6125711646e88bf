//! A module's place in the graph: one node that owns it, and one for each pass that it draws in.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy::{
    core_pipeline::prepass::ViewPrepassTextures,
    pbr::ViewLightEntities,
    prelude::*,
    render::{renderer::PendingCommandBuffers, view::ViewTarget},
};

use super::{CameraView, Canvas, Layers, ShadowMaps};
use crate::{
    change::{Changes, Reason, ShadowCache},
    gpu::{NodeError, NodeResult, checked},
    graph::{Input, Output},
    module::{AnyModule, ModulePass},
    runtime::{CameraInfo, GraphNode, LazyEncoder, NodeContext, NodePorts, Verdict},
};

/// A module that is ready to draw.
#[derive(Clone)]
pub(super) struct ModuleRef {
    module: Arc<Mutex<Box<dyn AnyModule>>>,
    camera: Arc<CameraInfo>,
}

impl ModuleRef {
    fn lock(&self) -> MutexGuard<'_, Box<dyn AnyModule>> {
        self.module.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn show_layer(&self, cx: &mut NodeContext<ModulePassNode>) {
        if let Some(image) = self.lock().layer() {
            let dest = self.camera.viewport;
            cx.set(
                ModulePassNode::LAYER,
                Layers::image(image, URect::from_corners(UVec2::ZERO, dest.size()), dest),
            );
        }
    }

    fn update<N>(&self, cx: &mut NodeContext<N>, pass: ModulePass, views: &[Entity]) -> NodeResult {
        self.record(cx, |module, world, encoder| {
            let mut views = views.iter();
            views.try_for_each(|&view| module.update(pass, &self.camera, view, world, encoder))
        })
    }

    /// The module gets an encoder of its own, so that commands which wgpu refuses spoil no others.
    fn record<N, T>(
        &self,
        cx: &mut NodeContext<N>,
        work: impl FnOnce(&mut dyn AnyModule, &World, &mut LazyEncoder) -> NodeResult<T>,
    ) -> NodeResult<T> {
        let (mut module, mut encoder) = (self.lock(), LazyEncoder::default());
        let result = work(&mut **module, cx.world(), &mut encoder);
        let finished = checked(cx.world().resource(), || encoder.finish());
        if let Some(commands) = finished.inspect_err(|_| module.mark_dirty())? {
            let mut queued = cx.world_mut().resource_mut::<PendingCommandBuffers>();
            queued.push([commands]);
        }
        result
    }
}

/// Owns a module. It has no edge from its camera, so that it is ready for the shared shadow maps,
/// which are drawn before any camera's turn.
pub(super) struct ModuleNode {
    pub camera: Entity,
    pub create: fn() -> Box<dyn AnyModule>,
}

impl ModuleNode {
    pub const MODULE: Output<Self, ModuleRef> = Output::new("module");
}

impl GraphNode for ModuleNode {
    type State = Option<ModuleRef>;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.output(Self::MODULE);
    }

    fn extract(
        &self,
        state: &mut Self::State,
        cx: &mut NodeContext<Self>,
        main: &World,
    ) -> NodeResult {
        let camera = cx.camera(self.camera).ok_or(NodeError::NotReady)?.clone();
        let module = state.take().map_or_else(
            || Arc::new(Mutex::new((self.create)())),
            |earlier| earlier.module,
        );
        state
            .insert(ModuleRef { module, camera })
            .lock()
            .extract(main.get_entity(self.camera)?, main);
        Ok(())
    }

    fn prepare(&self, state: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult {
        let module = state.as_ref().ok_or(NodeError::NotReady)?;
        module.lock().configure(&module.camera, cx.world_mut());
        Ok(())
    }

    fn decide(&self, state: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        let module = state.clone().ok_or(NodeError::NotReady)?;
        let work = module.record(cx, |inner, world, encoder| {
            inner.begin_frame(&module.camera, world, encoder)
        })?;
        if let Some(outdated) = work.shadow_maps {
            ShadowCache::note_module(cx.world_mut(), outdated);
        }
        cx.set(Self::MODULE, module);
        Ok(Verdict::FollowsInputs.or_changed(work.reason))
    }
}

/// Has a module draw. The pass decides which ports the node has.
pub(super) enum ModulePassNode {
    /// `Compute` and `Layer` take the camera; the others take its canvas.
    Camera(ModulePass),
    /// Takes the shared shadow maps.
    LightShadows,
}

impl ModulePassNode {
    pub const MODULE: Input<Self, ModuleRef> = Input::new("module");
    pub const CAMERA: Input<Self, CameraView> = Input::new("camera");
    pub const CANVAS: Input<Self, Canvas> = Input::new("canvas");
    pub const MAPS: Input<Self, ShadowMaps> = Input::new("maps");
    pub const COMPUTED: Output<Self, ModuleRef> = Output::new("computed");
    pub const LAYER: Output<Self, Layers> = Output::new("layer");
    pub const DRAWN: Output<Self, Canvas> = Output::new("drawn");
    pub const DRAWN_MAPS: Output<Self, ShadowMaps> = Output::new("drawn_maps");
}

impl GraphNode for ModulePassNode {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        match self {
            Self::Camera(ModulePass::Compute) => ports
                .input(Self::CAMERA)
                .in_place(Self::MODULE, Self::COMPUTED),
            Self::Camera(ModulePass::Layer) => ports
                .input(Self::CAMERA)
                .input(Self::MODULE)
                .output(Self::LAYER),
            Self::Camera(_) => ports
                .input(Self::MODULE)
                .in_place(Self::CANVAS, Self::DRAWN),
            Self::LightShadows => ports
                .input(Self::MODULE)
                .in_place(Self::MAPS, Self::DRAWN_MAPS),
        };
    }

    fn decide(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        let module = cx.input(Self::MODULE)?;
        if !matches!(self, Self::Camera(ModulePass::Layer)) || !module.lock().layer_is_fresh() {
            return Ok(Verdict::FollowsInputs);
        }
        if cx.world().resource::<Changes>().settings.verify {
            return Ok(Verdict::Changed(Reason::Verifying));
        }
        module.show_layer(cx);
        Ok(Verdict::Kept)
    }

    fn execute(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        let module = cx.input(Self::MODULE)?;
        let &Self::Camera(pass) = self else {
            let maps = cx.input(Self::MAPS)?;
            return module.update(cx, ModulePass::Shadow, &maps.views);
        };
        let view = cx.world().get_entity(module.camera.view)?;
        let views = match pass {
            ModulePass::Compute | ModulePass::Layer => vec![view.id()],
            _ if !view.contains::<ViewTarget>() => return Err(NodeError::NotReady),
            ModulePass::Shadow => view
                .get::<ViewLightEntities>()
                .map(|cascades| cascades.lights.clone())
                .unwrap_or_default(),
            ModulePass::Prepass if !view.contains::<ViewPrepassTextures>() => Vec::new(),
            ModulePass::Prepass | ModulePass::Opaque => vec![view.id()],
        };
        if pass != ModulePass::Layer {
            return module.update(cx, pass, &views);
        }
        let kept = module.lock().take_fresh_layer();
        let result = cx.verify(kept, |cx| module.update(cx, pass, &views));
        module.show_layer(cx);
        result
    }
}
