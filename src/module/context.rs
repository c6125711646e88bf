//! What a module can reach.

use bevy::{
    prelude::*,
    render::{
        render_phase::TrackedRenderPass,
        render_resource::*,
        renderer::{RenderDevice, RenderQueue},
    },
};

use super::LAYER_FORMAT;
use crate::{
    gpu::NodeResult,
    runtime::{CameraInfo, GraphTexture, LazyEncoder, TextureShape},
};

/// A module's offscreen image.
#[derive(Default)]
pub(super) struct LayerTexture {
    pub texture: Option<GraphTexture>,
    /// Whether the last update of the layer drew anything.
    pub drawn: bool,
}

/// The render world, the camera and an encoder, for one call of a [`Module`](super::Module).
pub struct ModuleContext<'a> {
    pub(super) world: &'a World,
    pub(super) camera: &'a CameraInfo,
    pub(super) view: Entity,
    pub(super) encoder: &'a mut LazyEncoder,
    pub(super) layer: &'a mut LayerTexture,
}

impl<'a> ModuleContext<'a> {
    /// The render world.
    pub fn world(&self) -> &'a World {
        self.world
    }

    /// The module's camera.
    pub fn camera(&self) -> &'a CameraInfo {
        self.camera
    }

    /// The render-world view being drawn: the camera's, or in a shadow pass the shadow map's. Its
    /// components hold Bevy's attachments, uniforms and visible entities.
    pub fn view(&self) -> Entity {
        self.view
    }

    /// The device.
    pub fn device(&self) -> &'a RenderDevice {
        self.world.resource()
    }

    /// The queue. Its writes land before all of the frame's passes.
    pub fn queue(&self) -> &'a RenderQueue {
        self.world.resource()
    }

    /// The module's own encoder. What is recorded runs in the module's place in the plan, unless
    /// wgpu refuses it, which is reported as the module's error.
    pub fn encoder(&mut self) -> &mut CommandEncoder {
        self.encoder.get(self.world)
    }

    /// Begins a pass on the module's layer, which has [`LAYER_FORMAT`] and is the size of the
    /// camera's viewport. The first pass of an update clears it. An update that begins none leaves
    /// the layer empty, and a layer that is never drawn takes no memory.
    pub fn layer_pass(&mut self) -> NodeResult<TrackedRenderPass<'_>> {
        self.layer_pass_in(LAYER_FORMAT)
    }

    /// [`layer_pass`](Self::layer_pass), for a layer of another format.
    pub fn layer_pass_in(&mut self, format: TextureFormat) -> NodeResult<TrackedRenderPass<'_>> {
        let shape = TextureShape::new(self.camera.image_size, format);
        let usage = TextureUsages::RENDER_ATTACHMENT
            | TextureUsages::TEXTURE_BINDING
            | TextureUsages::COPY_SRC;
        let texture = GraphTexture::keep(
            &mut self.layer.texture,
            self.world,
            "strata module layer",
            &shape,
            usage,
        )?;
        let load = match std::mem::replace(&mut self.layer.drawn, true) {
            true => LoadOp::Load,
            false => LoadOp::Clear(wgpu::Color::TRANSPARENT),
        };
        let pass = crate::gpu::color_pass(
            self.encoder.get(self.world),
            "strata module",
            &texture.view,
            load,
        );
        let mut pass = TrackedRenderPass::new(self.world.resource(), pass);
        let size = self.camera.viewport.size().max(UVec2::ONE).as_vec2();
        pass.set_viewport(0.0, 0.0, size.x, size.y, 0.0, 1.0);
        Ok(pass)
    }
}
