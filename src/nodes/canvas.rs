//! The textures that a scene is drawn into, from their clear to the layer taken from them.

use bevy::{
    camera::{CameraMainTextureUsages, CompositingSpace},
    image::ToExtents,
    prelude::*,
    render::{render_resource::*, view::ViewTarget},
};

use super::{
    CameraView, Layers,
    camera::resolve_clear_color,
    layers::{Blend, LayerImage, Region},
    paint::texels_from,
};
use crate::{
    change::{Changes, Pace, Reason},
    gpu::{NodeError, NodeResult, attachment_pass},
    graph::{Input, Output, Storage},
    layer::{BlendMode, Redraw},
    runtime::{
        CameraInfo, CanvasStart, GraphNode, GraphTexture, NodeContext, NodePorts, TextureShape,
        Verdict, fill_with_junk,
    },
    stock::view::{self, TextureKey},
};

/// A picture in the making, in one of Bevy's `ViewTarget`s. Nodes draw into it in place.
#[derive(Clone)]
pub struct Canvas {
    /// The camera whose passes draw into it.
    pub camera: CameraView,
    /// The part of the textures that holds the picture.
    pub viewport: URect,
    /// The textures of a canvas that holds the composite, and how it lies on its target.
    pub(super) composite: Option<(ViewTarget, Blend)>,
}

impl Canvas {
    /// Its textures, cleared if no pass has done that yet. Ask in
    /// [`execute`](crate::runtime::GraphNode::execute).
    pub fn target<N>(&self, cx: &mut NodeContext<N>) -> NodeResult<ViewTarget> {
        let target = match &self.composite {
            Some((target, _)) => target.clone(),
            None => cx
                .world()
                .get::<ViewTarget>(self.camera.view)
                .ok_or(NodeError::NotReady)?
                .clone(),
        };
        let attachment = target.get_color_attachment();
        if attachment.ops.load != LoadOp::Load {
            attachment_pass(cx.encoder(), "strata clear", attachment);
        }
        Ok(target)
    }
}

/// Gives a camera its canvas, and decides what that holds at first. The clear itself is folded
/// into the first pass that draws.
#[derive(Clone, Debug, Default)]
pub struct ClearNode {
    /// Clear to this colour, whatever the camera says.
    pub color: Option<Color>,
}

impl ClearNode {
    /// The camera.
    pub const CAMERA: Input<Self, CameraView> = Input::new("camera");
    /// The finished canvas of the camera that this one [follows](crate::runtime::CanvasLayout::follows).
    pub const EARLIER: Input<Self, Canvas> = Input::new("earlier");
    /// The canvas.
    pub const CANVAS: Output<Self, Canvas> = Output::new("canvas");

    fn color(&self, camera: &CameraInfo, world: &World) -> Option<Color> {
        let color = self.color.or_else(|| match camera.canvas.start {
            CanvasStart::ClearColor => {
                resolve_clear_color(world, view::clear_color(world, camera.view)?)
            }
            CanvasStart::Transparent => Some(Color::NONE),
            CanvasStart::Over(_) | CanvasStart::LastFrame => None,
        })?;
        let is_premultiplied = blend_of(camera) == Blend::Mode(BlendMode::Normal);
        let alpha = color.alpha();
        Some(match camera.space {
            _ if !is_premultiplied => color,
            CompositingSpace::Linear => (color.to_linear() * alpha).with_alpha(alpha).into(),
            CompositingSpace::Srgb => (color.to_srgba() * alpha).with_alpha(alpha).into(),
            CompositingSpace::Oklab => (Oklaba::from(color) * alpha).with_alpha(alpha).into(),
        })
    }
}

impl GraphNode for ClearNode {
    type State = Option<Option<Color>>;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        let own = Storage::derived(Self::CAMERA, TextureShape::clone);
        let storage = Storage::InPlace(Self::EARLIER.name(), Some(Box::new(own)));
        ports
            .input(Self::CAMERA)
            .optional(Self::EARLIER)
            .stored(Self::CANVAS, storage);
    }

    fn prepare(&self, _: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult {
        let camera = cx.input(Self::CAMERA)?;
        let layout = &camera.canvas;
        let key = layout
            .key
            .unwrap_or(TextureKey::Slot(cx.slot(Self::CANVAS)?));
        let world = cx.world_mut();
        let color = self.color(&camera, world);
        view::place(
            world,
            camera.view,
            key,
            (layout.size, layout.viewport),
            color,
        );
        if let Some(mut usages) = world.get_mut::<CameraMainTextureUsages>(camera.view) {
            usages.0 |= TextureUsages::COPY_SRC;
        }
        let viewport = layout.viewport;
        cx.set(
            Self::CANVAS,
            Canvas {
                camera,
                viewport,
                composite: None,
            },
        );
        Ok(())
    }

    fn decide(&self, last: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        let camera = cx.input(Self::CAMERA)?;
        let color = self.color(&camera, cx.world());
        let reason = if camera.canvas.start == CanvasStart::LastFrame
            || camera.canvas.key == Some(TextureKey::Target)
        {
            // The next frame, or a stock camera, draws over what this frame leaves.
            Some(Reason::Policy)
        } else {
            last.replace(color)
                .filter(|&earlier| earlier != color)
                .map(|_| Reason::Component(camera.entity, "ClearColor".into()))
        };
        Ok(Verdict::FollowsInputs.or_changed(reason))
    }

    fn execute(&self, _: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult {
        let camera = cx.input(Self::CAMERA)?;
        if cx.settings().fill_with_junk && !camera.canvas.shared {
            let (world, encoder) = cx.world_and_encoder();
            let target = world
                .get::<ViewTarget>(camera.view)
                .ok_or(NodeError::NotReady)?;
            let both = [target.main_texture_view(), target.main_texture_other_view()];
            both.into_iter()
                .chain(target.sampled_main_texture_view())
                .for_each(|view| fill_with_junk(encoder, view));
        }
        Ok(())
    }
}

/// How a camera's picture meets what is below it, before its `Layer` has its say.
pub(super) fn blend_of(camera: &CameraInfo) -> Blend {
    let over = Blend::Mode(BlendMode::Normal);
    match camera.blend_state {
        // Stock Bevy's canvas would be opaque here, and ours is premultiplied.
        Some(BlendState::ALPHA_BLENDING) if camera.canvas.start == CanvasStart::Transparent => over,
        Some(BlendState::REPLACE) => Blend::Replace,
        Some(state) => Blend::Custom(state),
        None if camera.canvas.replaces => Blend::Replace,
        None => over,
    }
}

/// Turns a canvas into a layer the size of its viewport, which frees the canvas for other cameras.
/// The layer is kept until something before this node changes and the camera's [`Redraw`] policy agrees.
#[derive(Clone, Copy, Debug, Default)]
pub struct CaptureNode;

impl CaptureNode {
    /// The finished canvas.
    pub const CANVAS: Input<Self, Canvas> = Input::new("canvas");
    /// The layer.
    pub const LAYER: Output<Self, Layers> = Output::new("layer");
}

#[derive(Default)]
pub struct CaptureState {
    texture: Option<GraphTexture>,
    /// The part of the texture that holds a finished picture.
    picture: Option<Region>,
    /// A change that the picture does not show yet.
    owed: Option<Reason>,
    drawn_at: std::time::Duration,
}

fn scene_layer(source: Region, camera: &CameraInfo) -> Layers {
    Layers(vec![LayerImage {
        filter: camera.scale.filter,
        space: camera.space,
        ..LayerImage::new(source, camera.viewport, blend_of(camera))
    }])
}

impl GraphNode for CaptureNode {
    type State = CaptureState;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.input(Self::CANVAS).output(Self::LAYER);
    }

    fn decide(&self, state: &mut CaptureState, cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        // The composite has no canvas until it is drawn, and is not kept.
        let Ok(Canvas { camera, .. }) = cx.input(Self::CANVAS) else {
            return Ok(Verdict::FollowsInputs);
        };
        let changes = cx.world().resource::<Changes>();
        let change = cx
            .input_change()
            .filter(|reason| *reason != Reason::Verifying);
        let always = (camera.redraw == Redraw::Always).then_some(&Reason::Policy);
        state.owed = Reason::weightiest([change.as_ref(), state.owed.as_ref(), always]);
        let Some(picture) = state.picture.clone() else {
            return Ok(Verdict::Changed(Reason::First));
        };
        let is_due = match camera.redraw {
            Redraw::OnChange | Redraw::Always => true,
            Redraw::OnDemand => false,
            Redraw::Every(interval) => changes.now.saturating_sub(state.drawn_at) >= interval,
        };
        match &state.owed {
            Some(reason) if is_due || reason.overrides_policy() => {
                return Ok(Verdict::Changed(reason.clone()));
            }
            Some(_) if camera.redraw != Redraw::OnDemand => {
                cx.world().resource::<Pace>().ask_for_frame()
            }
            None if changes.settings.verify => return Ok(Verdict::Changed(Reason::Verifying)),
            _ => {}
        }
        cx.set(Self::LAYER, scene_layer(picture, &camera));
        Ok(Verdict::Kept)
    }

    fn execute(&self, state: &mut CaptureState, cx: &mut NodeContext<Self>) -> NodeResult {
        let had_picture = state.picture.take().is_some();
        let canvas = cx.input(Self::CANVAS)?;
        let (camera, target) = (&canvas.camera, canvas.target(cx)?);
        if let Some((_, blend)) = canvas.composite {
            let source = Region::new(target.main_texture_view(), canvas.viewport);
            cx.set(
                Self::LAYER,
                Layers(vec![LayerImage::new(source, canvas.viewport, blend)]),
            );
            return Ok(());
        }
        let is_resizing = camera.image_size != camera.viewport.size();
        let size = if is_resizing {
            camera.canvas.size
        } else {
            canvas.viewport.size()
        };
        let is_verifying = state.owed.take().is_none() && had_picture;
        let kept = state
            .texture
            .as_ref()
            .filter(|_| is_verifying)
            .map(|kept| (*kept.texture).clone());
        state.drawn_at = cx.world().resource::<Changes>().now;
        cx.verify(kept, |cx| {
            let picture = copy_out(cx, &mut state.texture, &target, canvas.viewport, size)?;
            cx.set(
                Self::LAYER,
                scene_layer(state.picture.insert(picture).clone(), camera),
            );
            Ok(())
        })
    }
}

/// Copies `area` of a target's picture into `kept`, which is made with `size` if need be.
pub(super) fn copy_out<N>(
    cx: &mut NodeContext<N>,
    kept: &mut Option<GraphTexture>,
    target: &ViewTarget,
    area: URect,
    size: UVec2,
) -> NodeResult<Region> {
    let (world, encoder) = cx.world_and_encoder();
    let copy = keep_copy_of(target, kept, world, size)?;
    encoder.copy_texture_to_texture(
        texels_from(target.main_texture(), area.min),
        copy.texture.as_image_copy(),
        area.size().to_extents(),
    );
    Ok(Region::new(
        &copy.view,
        URect::from_corners(UVec2::ZERO, area.size()),
    ))
}

/// The texture that [`copy_out`] copies into. A new one is transparent.
pub(super) fn keep_copy_of<'a>(
    target: &ViewTarget,
    kept: &'a mut Option<GraphTexture>,
    world: &World,
    size: UVec2,
) -> NodeResult<&'a GraphTexture> {
    let shape = TextureShape::new(size, target.main_texture_format());
    let usage = TextureUsages::COPY_DST | TextureUsages::COPY_SRC | TextureUsages::TEXTURE_BINDING;
    GraphTexture::keep(kept, world, "strata layer", &shape, usage)
}
