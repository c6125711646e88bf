//! Blends layers: into their target, or into a canvas for effects on the whole composite.

use bevy::{
    prelude::*,
    render::{render_resource::*, view::ViewTarget},
};

use super::{CameraView, Canvas, Layers, Target, layers::Blend, paint::Painter};
use crate::{
    gpu::{NodeError, NodeResult},
    graph::{Input, Output, Storage},
    layer::BlendMode,
    runtime::{GraphNode, NodeContext, NodePorts, Pool, TextureShape, Verdict},
    stock::{ScratchKey, ScratchTargets, view},
};

/// Blends layers into a target, lowest first, in one pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct CompositorNode;

impl CompositorNode {
    /// The target.
    pub const TARGET: Input<Self, Target> = Input::new("target");
    /// The layers, connected from the lowest up.
    pub const LAYERS: Input<Self, Layers> = Input::new("layers");
    /// The target, for a later compositor.
    pub const DRAWN: Output<Self, Target> = Output::new("drawn");
}

impl GraphNode for CompositorNode {
    type State = Painter;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.in_place(Self::TARGET, Self::DRAWN).many(Self::LAYERS);
    }

    fn decide(&self, _: &mut Self::State, _: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        Ok(Verdict::FollowsInputs)
    }

    fn execute(&self, painter: &mut Painter, cx: &mut NodeContext<Self>) -> NodeResult {
        let target = cx.input(Self::TARGET)?;
        let output = &target.attachment;
        if !output
            .view
            .texture()
            .usage()
            .contains(TextureUsages::RENDER_ATTACHMENT)
        {
            return Err(NodeError::failed(
                "the target image lacks `TextureUsages::RENDER_ATTACHMENT`",
            ));
        }
        let layers = Layers::gather(cx, Self::LAYERS);
        let (world, encoder) = cx.world_and_encoder();
        let whole = URect::from_corners(UVec2::ZERO, target.size());
        let result = painter.paint(
            world,
            encoder,
            output.get_attachment(target.clear_color),
            output.view_format,
            whole,
            &layers,
        );
        view::present(cx.world_mut(), &target.target);
        result
    }
}

/// Blends layers into a half-float canvas the size of their target, so that effects can work on
/// the composite. A [`CaptureNode`](super::CaptureNode) makes it a layer again.
#[derive(Clone, Copy, Debug)]
pub struct FlattenNode(pub Entity);

impl FlattenNode {
    /// The camera whose effects will be applied.
    pub const CAMERA: Input<Self, CameraView> = Input::new("camera");
    /// The target that the layers are meant for.
    pub const TARGET: Input<Self, Target> = Input::new("target");
    /// The layers, connected from the lowest up.
    pub const LAYERS: Input<Self, Layers> = Input::new("layers");
    /// The composite.
    pub const CANVAS: Output<Self, Canvas> = Output::new("canvas");

    const FORMAT: TextureFormat = TextureFormat::Rgba16Float;
}

impl GraphNode for FlattenNode {
    type State = Painter;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        let owner = self.0;
        let storage = Storage::derived(Self::TARGET, move |target: &TextureShape| TextureShape {
            pool: Pool::Reserved(owner),
            ..TextureShape::new(target.size, Self::FORMAT)
        });
        ports
            .input(Self::CAMERA)
            .input(Self::TARGET)
            .many(Self::LAYERS)
            .stored(Self::CANVAS, storage);
    }

    fn decide(&self, _: &mut Self::State, _: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        Ok(Verdict::FollowsInputs)
    }

    fn execute(&self, painter: &mut Painter, cx: &mut NodeContext<Self>) -> NodeResult {
        let (camera, target) = (cx.input(Self::CAMERA)?, cx.input(Self::TARGET)?);
        let key = ScratchKey {
            owner: Some(self.0),
            size: target.size(),
            format: Self::FORMAT,
            msaa: Msaa::Off,
            usages: TextureUsages::RENDER_ATTACHMENT
                | TextureUsages::TEXTURE_BINDING
                | TextureUsages::COPY_SRC,
        };
        let scratch = ScratchTargets::get(cx.world_mut(), key).ok_or(NodeError::NotReady)?;
        let layers = Layers::gather(cx, Self::LAYERS);
        let viewport = URect::from_corners(UVec2::ZERO, key.size);
        let (attachment, blend) = start_composite(&scratch, &target);
        let (world, encoder) = cx.world_and_encoder();
        let result = painter.paint(world, encoder, attachment, key.format, viewport, &layers);
        let composite = Some((scratch, blend));
        cx.set(
            Self::CANVAS,
            Canvas {
                camera,
                viewport,
                composite,
            },
        );
        result
    }
}

/// An attachment that clears `canvas` to what lies below the layers on `target`, and how the
/// result must then be blended. What another camera has drawn there cannot be read.
pub(super) fn start_composite<'a>(
    canvas: &'a ViewTarget,
    target: &Target,
) -> (RenderPassColorAttachment<'a>, Blend) {
    let backdrop = target.backdrop();
    let mut attachment = canvas.get_color_attachment();
    attachment.ops.load = LoadOp::Clear(backdrop.unwrap_or(LinearRgba::NONE).into());
    (
        attachment,
        backdrop.map_or(Blend::Mode(BlendMode::Normal), |_| Blend::Replace),
    )
}
