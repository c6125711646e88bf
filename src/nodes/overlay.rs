//! Passes that other plugins have ordered after the UI, or after the copy to the target.

use bevy::{
    prelude::*,
    render::{
        render_resource::TextureUsages,
        renderer::PendingCommandBuffers,
        view::{ExtractedView, ViewTarget},
    },
};

use super::{
    CameraView, Canvas, Layers, Stage, Target, canvas::copy_out, compositor::start_composite,
    layers::LayerImage, paint::Painter,
};
use crate::{
    change::Reason,
    gpu::{NodeError, NodeResult},
    graph::{Input, Output, Storage},
    runtime::{CameraInfo, GraphNode, GraphTexture, NodeContext, NodePorts, Verdict, contains},
    stock::{ScratchKey, ScratchTargets, Stages, StockPasses, view},
};

/// Runs a camera's [`Stage::Overlay`], such as egui, over the composite so far: at the target's
/// size, with the UI and every layer below it in view. If no pass draws, it costs no GPU time.
#[derive(Clone, Copy, Debug, Default)]
pub struct OverlayNode;

impl OverlayNode {
    /// The camera.
    pub const CAMERA: Input<Self, CameraView> = Input::new("camera");
    /// The target that the layers are meant for.
    pub const TARGET: Input<Self, Target> = Input::new("target");
    /// The layers below, connected from the lowest up.
    pub const BELOW: Input<Self, Layers> = Input::new("below");
    /// The camera's own canvas, to work in, if it has the target's size. Passes that bind its
    /// textures in advance need this.
    pub const CANVAS: Input<Self, Canvas> = Input::new("canvas");
    /// The layers below, and on top of them what the passes made.
    pub const LAYERS: Output<Self, Layers> = Output::new("layers");

    const USED_CANVAS: Output<Self, Canvas> = Output::new("used_canvas");
}

impl GraphNode for OverlayNode {
    /// The last of these is whether any pass could draw in the last frame.
    type State = (Painter, Option<GraphTexture>, bool);

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports
            .input(Self::CAMERA)
            .input(Self::TARGET)
            .many(Self::BELOW)
            .output(Self::LAYERS);
        ports.optional(Self::CANVAS).stored(
            Self::USED_CANVAS,
            Storage::InPlace(Self::CANVAS.name(), None),
        );
    }

    fn decide(
        &self,
        (.., could_draw): &mut Self::State,
        cx: &mut NodeContext<Self>,
    ) -> NodeResult<Verdict> {
        let camera = cx.input(Self::CAMERA)?;
        let may_draw = camera.passes.unknown_overlay || view::has_egui(cx.world(), camera.view);
        let differs = std::mem::replace(could_draw, may_draw) || may_draw;
        Ok(Verdict::FollowsInputs
            .or_changed(differs.then(|| Reason::Unproved("an overlay pass".into()))))
    }

    fn execute(
        &self,
        (painter, kept, _): &mut Self::State,
        cx: &mut NodeContext<Self>,
    ) -> NodeResult {
        let mut layers = Layers::gather(cx, Self::BELOW);
        cx.set(Self::LAYERS, Layers(layers.clone()));
        let (camera, target) = (cx.input(Self::CAMERA)?, cx.input(Self::TARGET)?);
        let area = camera
            .viewport
            .intersect(URect::from_corners(UVec2::ZERO, camera.target_size));
        let canvas = match cx.input(Self::CANVAS) {
            Ok(canvas) => canvas.target(cx)?,
            Err(_) => scratch(cx.world_mut(), &camera).ok_or(NodeError::NotReady)?,
        };

        // The passes are recorded first, to learn whether there are any, and queued second.
        let (attachment, blend) = start_composite(&canvas, &target);
        let passes = record(cx.world_mut(), &camera, &canvas)?;
        if passes.is_empty() || area.is_empty() {
            return Ok(());
        }
        let (world, encoder) = cx.world_and_encoder();
        let painted = painter.paint(
            world,
            encoder,
            attachment,
            canvas.main_texture_format(),
            area,
            &layers,
        );
        cx.world_mut()
            .resource_mut::<PendingCommandBuffers>()
            .push(passes);

        let result = copy_out(cx, kept, &canvas, area, camera.image_size)?;
        layers.retain(|layer| !contains(camera.viewport, layer.dest));
        layers.push(LayerImage::new(result, area, blend));
        cx.set(Self::LAYERS, Layers(layers));
        painted
    }
}

fn scratch(world: &mut World, camera: &CameraInfo) -> Option<ViewTarget> {
    let key = ScratchKey {
        owner: None,
        size: camera.target_size,
        format: world.get::<ExtractedView>(camera.view)?.target_format,
        msaa: if camera.passes.unknown_overlay {
            camera.msaa
        } else {
            Msaa::Off
        },
        usages: camera.usages | TextureUsages::COPY_SRC,
    };
    ScratchTargets::get(world, key)
}

/// Runs the overlay stage on `canvas`, and takes its commands back out of the queue.
fn record(
    world: &mut World,
    camera: &CameraInfo,
    canvas: &ViewTarget,
) -> NodeResult<Vec<wgpu::CommandBuffer>> {
    let own = world.get::<ViewTarget>(camera.view).cloned();
    world.entity_mut(camera.view).insert(canvas.clone());
    let queued = world.resource::<PendingCommandBuffers>().len();
    let ran = view::with_stock_framing(world, |world| {
        StockPasses::run(
            world,
            camera.view,
            camera.schedule(),
            Stages::only(Stage::Overlay),
        )
    });
    match own {
        Some(own) => world.entity_mut(camera.view).insert(own),
        None => world.entity_mut(camera.view).remove::<ViewTarget>(),
    };
    ran?;
    let mut pending = world.resource_mut::<PendingCommandBuffers>();
    let mut earlier = pending.take();
    let passes = earlier.split_off(queued.min(earlier.len()));
    pending.push(earlier);
    Ok(passes)
}

/// Runs a camera's [`Stage::Finish`] once its target has been drawn.
pub(super) struct FinishNode;

impl FinishNode {
    pub const CAMERA: Input<Self, CameraView> = Input::new("camera");
}

impl GraphNode for FinishNode {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.input(Self::CAMERA).always_runs();
    }

    fn execute(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        let camera = cx.input(Self::CAMERA)?;
        Ok(StockPasses::run(
            cx.world_mut(),
            camera.view,
            camera.schedule(),
            Stages::only(Stage::Finish),
        )?)
    }
}
