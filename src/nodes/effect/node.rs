//! Runs an effect's shader over a canvas.

use bevy::{
    core_pipeline::prepass::ViewPrepassTextures,
    prelude::*,
    render::{
        render_resource::{encase::internal::WriteInto, *},
        texture::FallbackImageZero,
        view::{ExtractedView, ViewDepthTexture, ViewTarget},
    },
};

use super::{EffectKind, Reads, program::*};
use crate::{
    change::Reason,
    gpu::*,
    graph::{Input, Output},
    nodes::{
        Canvas, Layers, Stage,
        canvas::{copy_out, keep_copy_of},
        layers::{Blend, LayerImage, Region, origin_and_size},
        paint::{Painter, write_uniforms},
    },
    runtime::{
        CameraKind, GlobalUniforms, GraphNode, GraphTexture, NodeContext, NodePorts, Verdict,
    },
    stock::StockPasses,
};

/// Applies a shader to a canvas. An [`Effect`](super::Effect) component makes one of these.
///
/// It draws from one of the canvas's two textures into the other, so a chain needs no more; compute
/// effects share a third. A shader that fails to compile leaves its last good version running.
#[derive(Clone)]
pub struct EffectNode {
    shader: Handle<Shader>,
    kind: EffectKind,
    reads: Reads,
    uniform: Vec<u8>,
    component: Option<(Entity, ReadComponent)>,
}

type ReadComponent = fn(EntityRef) -> Option<Vec<u8>>;

impl PartialEq for EffectNode {
    fn eq(&self, other: &Self) -> bool {
        let options = |node: &Self| {
            (
                node.shader.id(),
                node.kind,
                node.reads,
                node.component.map(|(holder, _)| holder),
            )
        };
        options(self) == options(other) && self.uniform == other.uniform
    }
}

impl EffectNode {
    /// The canvas.
    pub const CANVAS: Input<Self, Canvas> = Input::new("canvas");
    /// What the shader's `layer_at(uv)` reads. Without it, transparent black.
    pub const LAYER: Input<Self, Layers> = Input::new("layer");
    /// The canvas, changed.
    pub const DRAWN: Output<Self, Canvas> = Output::new("drawn");

    const STORAGE: Output<Self, GraphTexture> = Output::new("storage");

    /// An effect whose uniform is all zeros.
    pub fn new(shader: Handle<Shader>, kind: EffectKind, reads: Reads) -> Self {
        Self {
            shader,
            kind,
            reads,
            uniform: Vec::new(),
            component: None,
        }
    }

    /// Sets the uniform at binding 0.
    pub fn with_uniform<T: ShaderType + WriteInto>(mut self, value: &T) -> Self {
        self.uniform = GlobalUniforms::encode(value);
        self
    }

    pub(super) fn reading(mut self, holder: Entity, read: ReadComponent) -> Self {
        self.component = Some((holder, read));
        self
    }
}

#[derive(Default)]
pub struct EffectState {
    program: Option<Program>,
    uniform: Vec<u8>,
    uniform_buffer: Option<(Buffer, Vec<u8>)>,
    frame_buffer: Option<(Buffer, Vec<u8>)>,
    groups: BindGroups,
    history: Option<GraphTexture>,
    /// The options, the uniform, and the revisions of the globals and the shaders, in the last frame.
    last_options: Option<EffectNode>,
    last_values: Option<(Vec<u8>, u64, u64)>,
    painter: Painter,
    sample_painter: Painter,
}

impl GraphNode for EffectNode {
    type State = EffectState;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports
            .in_place(Self::CANVAS, Self::DRAWN)
            .optional(Self::LAYER);
        if self.kind == EffectKind::Compute {
            ports
                .texture(Self::STORAGE, Self::CANVAS, STORAGE_FORMAT)
                .usage(TextureUsages::STORAGE_BINDING);
        }
    }

    fn extract(
        &self,
        state: &mut EffectState,
        _: &mut NodeContext<Self>,
        main: &World,
    ) -> NodeResult {
        state.uniform = match self.component {
            Some((holder, read)) => main
                .get_entity(holder)
                .ok()
                .and_then(read)
                .ok_or(NodeError::NotReady)?,
            None => self.uniform.clone(),
        };
        state
            .uniform
            .resize(state.uniform.len().max(1).next_multiple_of(16), 0);
        Ok(())
    }

    fn prepare(&self, _: &mut EffectState, cx: &mut NodeContext<Self>) -> NodeResult {
        if self.reads.depth
            && let Ok(canvas) = cx.input(Self::CANVAS)
            && let Some(mut camera) = cx.world_mut().get_mut::<Camera3d>(canvas.camera.view)
        {
            camera.depth_texture_usages.0 |= TextureUsages::TEXTURE_BINDING.bits();
        }
        Ok(())
    }

    fn decide(&self, state: &mut EffectState, cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        let world = cx.world();
        let values = (
            state.uniform.clone(),
            world.resource::<GlobalUniforms>().revision(),
            world.resource::<crate::gpu::Shaders>().revision,
        );
        let has_new_values =
            Verdict::compare(&mut state.last_values, values) != Verdict::FollowsInputs;
        let holder = self.component.map(|(holder, _)| holder);
        let change = has_new_values.then(|| {
            holder.map_or(Reason::Resource("GlobalUniforms".into()), |holder| {
                Reason::Component(holder, "an effect".into())
            })
        });
        Ok(Verdict::compare(&mut state.last_options, self.clone())
            .or_changed(change)
            .or_changed(
                self.reads
                    .history
                    .then(|| Reason::Unproved("an effect that reads its history".into())),
            ))
    }

    fn execute(&self, state: &mut EffectState, cx: &mut NodeContext<Self>) -> NodeResult {
        let canvas = cx.input(Self::CANVAS)?;
        let reads_surface = self.reads.depth || self.reads.normals;
        if reads_surface && (canvas.composite.is_some() || canvas.camera.kind != CameraKind::ThreeD)
        {
            return Err(NodeError::failed(
                "only the layer of a 3D camera has depth and normals to read",
            ));
        }
        let target = canvas.target(cx)?;
        let storage = (self.kind == EffectKind::Compute)
            .then(|| cx.texture(Self::STORAGE))
            .transpose()?;
        let key = ProgramKey {
            shader: self.shader.clone(),
            kind: self.kind,
            reads: self.reads,
            format: target.main_texture_format(),
            multisampled: reads_surface && canvas.camera.msaa != Msaa::Off,
            uniform_size: state.uniform.len() as u64,
        };
        let program = (state.program.take())
            .filter(|program| program.key == key)
            .unwrap_or_else(|| {
                state.groups = default();
                Program::new(cx.world(), key)
            });
        let result = self.draw(state, cx, &canvas, &target, &program, storage);
        let health = state.program.insert(program).health();
        result?;
        refill_samples(&mut state.sample_painter, cx, &canvas, &target)?;
        if self.reads.history {
            copy_out(
                cx,
                &mut state.history,
                &target,
                canvas.viewport,
                canvas.viewport.size(),
            )?;
        }
        health
    }
}

impl EffectNode {
    fn draw(
        &self,
        state: &mut EffectState,
        cx: &mut NodeContext<Self>,
        canvas: &Canvas,
        target: &ViewTarget,
        program: &Program,
        storage: Option<GraphTexture>,
    ) -> NodeResult {
        let layer = cx.input(Self::LAYER).ok().and_then(Layers::first);
        let (world, encoder) = cx.world_and_encoder();
        let group = self.bind(
            state,
            world,
            &program.bindings,
            (canvas, target),
            layer,
            storage.as_ref(),
        )?;
        let (area, format) = (canvas.viewport, target.main_texture_format());
        match (&program.pipeline, storage) {
            (EffectPipeline::Compute(pipeline), Some(storage)) => {
                let pipeline = pipeline.get(world)?;
                let mut pass = encoder.begin_compute_pass(&default());
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, &*group, &[]);
                pass.dispatch_workgroups(area.width().div_ceil(8), area.height().div_ceil(8), 1);
                drop(pass);
                let result =
                    Region::new(&storage.view, URect::from_corners(UVec2::ZERO, area.size()));
                let result = [LayerImage::new(result, area, Blend::Replace)];
                state.painter.paint(
                    world,
                    encoder,
                    target.get_unsampled_color_attachment(),
                    format,
                    area,
                    &result,
                )
            }
            (EffectPipeline::Compute(_), None) => Err(NodeError::NotReady),
            (EffectPipeline::Fragment(pipeline), _) => {
                let pipeline = pipeline.get(world)?;
                let source = target.post_process_write().source;
                let mut attachment = target.get_unsampled_color_attachment();
                let whole = URect::from_corners(UVec2::ZERO, canvas.camera.canvas.size);
                if canvas.composite.is_none() && canvas.camera.canvas.shared && area != whole {
                    let rest = [LayerImage::new(
                        Region::new(source, whole),
                        whole,
                        Blend::Replace,
                    )];
                    state.painter.paint(
                        world,
                        encoder,
                        attachment.clone(),
                        format,
                        whole,
                        &rest,
                    )?;
                } else {
                    attachment.ops.load = LoadOp::Clear(wgpu::Color::TRANSPARENT);
                }
                let mut pass = attachment_pass(encoder, "strata effect", attachment);
                let [x, y, width, height] = origin_and_size(area).to_array();
                pass.set_viewport(x, y, width, height, 0.0, 1.0);
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, &*group, &[]);
                pass.draw(0..3, 0..1);
                Ok(())
            }
        }
    }

    fn bind(
        &self,
        state: &mut EffectState,
        world: &World,
        bindings: &Bindings,
        (canvas, target): (&Canvas, &ViewTarget),
        layer: Option<Region>,
        storage: Option<&GraphTexture>,
    ) -> NodeResult<BindGroup> {
        let view = world.get_entity(canvas.camera.view)?;
        let nothing = &world.resource::<FallbackImageZero>().texture_view;
        let layer = layer.unwrap_or_else(|| Region::new(nothing, URect::new(0, 0, 1, 1)));
        let history = match self.reads.history {
            true => &keep_copy_of(target, &mut state.history, world, canvas.viewport.size())?.view,
            false => nothing,
        };
        let depth = match self.reads.depth {
            true => view
                .get::<ViewDepthTexture>()
                .ok_or(NodeError::NotReady)?
                .view(),
            false => nothing,
        };
        let normals = match self.reads.normals {
            true => view
                .get::<ViewPrepassTextures>()
                .and_then(ViewPrepassTextures::normal_view),
            false => Some(nothing),
        };
        let normals =
            normals.ok_or_else(|| NodeError::failed("the camera needs a `NormalPrepass`"))?;
        let frame = FrameUniforms {
            view_from_clip: view
                .get::<ExtractedView>()
                .ok_or(NodeError::NotReady)?
                .clip_from_view
                .inverse(),
            area: origin_and_size(canvas.viewport),
            color: SampleWindow::new(target.main_texture_view(), canvas.viewport),
            layer: SampleWindow::new(&layer.view, layer.area),
        };
        let frame = write_uniforms(
            &mut state.frame_buffer,
            world,
            bytemuck::bytes_of(&frame).to_vec(),
        );
        let uniform = write_uniforms(&mut state.uniform_buffer, world, state.uniform.clone());
        let buffers = [
            &uniform,
            world.resource::<GlobalUniforms>().buffer(),
            &frame,
        ]
        .map(Bound::Buffer);
        let textures = [
            target.main_texture_view(),
            &layer.view,
            history,
            depth,
            normals,
        ];
        let textures = textures
            .into_iter()
            .chain(storage.map(|storage| &storage.view))
            .map(Bound::Texture);
        let resources: Vec<_> = buffers
            .into_iter()
            .chain([Bound::Sampler(&world.resource::<SmoothSampler>().0)])
            .chain(textures)
            .collect();
        state.groups.bind(bindings, world, &resources)
    }
}

/// Meshes that are still to come draw over the multisampled texture and resolve it, which would
/// undo the effect.
fn refill_samples(
    painter: &mut Painter,
    cx: &mut NodeContext<EffectNode>,
    canvas: &Canvas,
    target: &ViewTarget,
) -> NodeResult {
    let passes = cx.world().resource::<StockPasses>();
    if target.sampled_main_texture().is_none()
        || passes.has_run(canvas.camera.view, Stage::Transparent)
    {
        return Ok(());
    }
    let attachment = RenderPassColorAttachment {
        resolve_target: None,
        ..target.get_color_attachment()
    };
    let (area, format) = (canvas.viewport, target.main_texture_format());
    let picture = Region::new(target.main_texture_view(), area);
    let picture = [LayerImage::new(picture, area, Blend::Replace)];
    let (world, encoder) = cx.world_and_encoder();
    painter.paint(world, encoder, attachment, format, area, &picture)
}
