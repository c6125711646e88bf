//! Where the graph starts and ends: cameras and targets.

use std::sync::Arc;

use bevy::{
    camera::{CameraOutputMode, CompositingSpace, NormalizedRenderTarget},
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_resource::{TextureFormat, TextureViewId},
        texture::OutputColorAttachment,
        view::ViewTargetAttachments,
    },
};

use crate::{
    change::{Changes, Reason},
    gpu::{NodeError, NodeResult},
    graph::{Output, Storage},
    runtime::{
        CameraInfo, CameraKind, CanvasLayout, GraphNode, NodeContext, NodePorts, Pool,
        TextureShape, Verdict,
    },
    stock::view::TextureKey,
};

/// A camera, as it is configured in this frame.
#[derive(Clone, Deref)]
pub struct CameraView(pub Arc<CameraInfo>);

/// Takes a camera over from Bevy. What depends on this node runs in that camera's turn.
pub struct CameraNode(pub Arc<CameraInfo>);

impl CameraNode {
    /// The camera. Textures can be sized like it.
    pub const CAMERA: Output<Self, CameraView> = Output::new("camera");
}

impl GraphNode for CameraNode {
    type State = Option<(CanvasLayout, bool, Msaa, CompositingSpace)>;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        let camera = &self.0;
        let shape = TextureShape {
            size: camera.canvas.size,
            // Only as exact as is needed to tell which canvases can share.
            format: if camera.hdr {
                TextureFormat::Rgba16Float
            } else {
                TextureFormat::Rgba8UnormSrgb
            },
            samples: camera.msaa.samples(),
            pool: match camera.canvas.key {
                None | Some(TextureKey::Slot(_)) => Pool::Canvas(camera.target.clone()),
                Some(_) => Pool::Reserved(camera.entity),
            },
        };
        ports
            .rank(camera.rank)
            .stored(Self::CAMERA, Storage::Describes(shape));
    }

    fn extract(&self, _: &mut Self::State, cx: &mut NodeContext<Self>, _: &World) -> NodeResult {
        // Looked up again, as an old plan goes on running while the graph does not compile.
        let camera = cx.camera(self.0.entity).ok_or(NodeError::NotReady)?.clone();
        if camera.kind == CameraKind::Stock {
            return Err(NodeError::failed(
                "this camera stays with Bevy, so a graph cannot draw it",
            ));
        }
        cx.set(Self::CAMERA, CameraView(camera));
        Ok(())
    }

    fn decide(&self, last: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        let camera = cx.camera(self.0.entity).ok_or(NodeError::NotReady)?;
        Ok(Verdict::compare(
            last,
            (camera.canvas.clone(), camera.hdr, camera.msaa, camera.space),
        ))
    }

    fn adopts(&self) -> Option<Entity> {
        Some(self.0.entity)
    }
}

/// A window or an image, ready to be drawn into.
#[derive(Clone)]
pub struct Target {
    pub(super) target: NormalizedRenderTarget,
    /// This frame's texture. A screenshot swaps in another.
    pub attachment: OutputColorAttachment,
    /// What the first pass into it clears it to.
    pub clear_color: Option<LinearRgba>,
}

impl Target {
    /// Its size in pixels.
    pub fn size(&self) -> UVec2 {
        let texture = self.attachment.view.texture();
        UVec2::new(texture.width(), texture.height())
    }

    /// The colour that layers will lie on, unless something has been drawn already.
    pub(super) fn backdrop(&self) -> Option<LinearRgba> {
        self.clear_color
            .filter(|_| !self.attachment.needs_present())
    }
}

/// A camera's target, cleared as that camera's output mode says. A node that draws into it is an
/// output of the graph.
pub struct TargetNode(pub Arc<CameraInfo>);

impl TargetNode {
    /// The target.
    pub const TARGET: Output<Self, Target> = Output::new("target");
}

impl GraphNode for TargetNode {
    type State = Option<(TextureViewId, Option<LinearRgba>)>;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        let shape = TextureShape {
            pool: Pool::Target(self.0.target.clone()),
            ..TextureShape::new(self.0.target_size, TextureFormat::Rgba8UnormSrgb)
        };
        ports
            .rank(self.0.rank)
            .stored(Self::TARGET, Storage::Imported(shape));
    }

    fn decide(&self, last: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        let (world, target) = (cx.world(), self.0.target.clone());
        let attachment = world
            .resource::<ViewTargetAttachments>()
            .get(&target)
            .ok_or(NodeError::NotReady)?
            .clone();
        let clear_color = match world
            .get::<ExtractedCamera>(self.0.view)
            .map(|camera| camera.output_mode)
        {
            Some(CameraOutputMode::Write { clear_color, .. }) => clear_color,
            _ => ClearColorConfig::Default,
        };
        let clear_color = resolve_clear_color(world, clear_color).map(Into::into);
        let changes = world.resource::<Changes>();
        // Only an image that we alone draw to, and clear, still holds what we would draw again.
        let reason = match &target {
            NormalizedRenderTarget::Image(image)
                if changes.image_was_overwritten(image.handle.id()) =>
            {
                Some(Reason::Asset("Image".into()))
            }
            NormalizedRenderTarget::Image(_) if clear_color.is_some() => None,
            NormalizedRenderTarget::Image(_) => {
                Some(Reason::Unproved("a target that is never cleared".into()))
            }
            _ => Some(Reason::Unproved("a window".into())),
        };
        let verdict =
            Verdict::compare(last, (attachment.view.id(), clear_color)).or_changed(reason);
        cx.set(
            Self::TARGET,
            Target {
                target,
                attachment,
                clear_color,
            },
        );
        Ok(verdict)
    }
}

pub(super) fn resolve_clear_color(world: &World, config: ClearColorConfig) -> Option<Color> {
    match config {
        ClearColorConfig::Default => Some(
            world
                .get_resource::<ClearColor>()
                .cloned()
                .unwrap_or_default()
                .0,
        ),
        ClearColorConfig::Custom(color) => Some(color),
        ClearColorConfig::None => None,
    }
}
