//! bevy_ui as a layer.

use bevy::{
    prelude::*,
    render::{
        render_phase::{DrawError, SortedRenderPhase, TrackedRenderPass, ViewSortedRenderPhases},
        renderer::{RenderAdapter, RenderDevice},
        view::ExtractedView,
    },
    ui_render::{TransparentUi, UiCameraView},
};
use wgpu::{Features, TextureFormat, TextureFormatFeatureFlags};

use super::{LAYER_FORMAT, Module, ModuleContext, ModulePass};
use crate::{
    change::UiCache,
    gpu::{NodeError, NodeResult},
    layer::{Layer, UiLayer},
    runtime::CameraInfo,
};

#[derive(Default)]
pub(crate) struct UiModule {
    /// Whether the adapter can blend in `Rgba16Unorm`, once it has been asked.
    has_unorm: Option<bool>,
}

impl UiModule {
    /// Without HDR, stock Bevy clamps each colour before blending it, and gradients in Oklab leave
    /// the gamut. Only a normalised format does the same.
    fn format(&mut self, camera: &CameraInfo, world: &World) -> TextureFormat {
        let has_unorm = *self.has_unorm.get_or_insert_with(|| {
            let needed = Features::TEXTURE_FORMAT_16BIT_NORM
                | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;
            let format = world
                .resource::<RenderAdapter>()
                .get_texture_format_features(TextureFormat::Rgba16Unorm);
            world.resource::<RenderDevice>().features().contains(needed)
                && format.flags.contains(TextureFormatFeatureFlags::BLENDABLE)
        });
        if has_unorm && !camera.hdr {
            TextureFormat::Rgba16Unorm
        } else {
            LAYER_FORMAT
        }
    }
}

impl Module for UiModule {
    // Every camera has one, and unlike `Camera` it is not written again.
    type Settings = bevy::render::camera::CameraRenderGraph;

    const STACKING: i32 = 100;

    fn layer(camera: EntityRef) -> Layer {
        camera.get::<UiLayer>().cloned().unwrap_or_default().0
    }

    fn configure(&mut self, camera: &CameraInfo, world: &mut World) {
        let format = self.format(camera, world);
        retarget(world, camera.view, format);
    }

    fn has_pending_work(&mut self, cx: &ModuleContext) -> bool {
        UiCache::is_outdated(cx.world(), cx.camera().entity)
    }

    fn update(&mut self, _: ModulePass, cx: &mut ModuleContext) -> NodeResult {
        if !UiCache::begin_drawing(cx.world(), cx.camera().entity) {
            return Err(NodeError::NotReady);
        }
        if let Some(ui) = QueuedUi::of(cx.world(), cx.view()) {
            let format = self.format(cx.camera(), cx.world());
            ui.draw(&mut cx.layer_pass_in(format)?)?;
        }
        Ok(())
    }
}

/// Has the UI of `view` queued for an image of `format` that holds only its viewport.
fn retarget(world: &mut World, view: Entity, format: TextureFormat) {
    if let Some(&UiCameraView(ui_view)) = world.get(view)
        && let Some(mut ui_view) = world.get_mut::<ExtractedView>(ui_view)
    {
        ui_view.target_format = format;
        ui_view.viewport = ui_view.viewport.with_x(0).with_y(0);
    }
}

/// The UI that a camera has queued in this frame.
struct QueuedUi<'w> {
    world: &'w World,
    ui_view: Entity,
    phase: &'w SortedRenderPhase<TransparentUi>,
}

impl<'w> QueuedUi<'w> {
    /// None if the camera has no UI to draw.
    fn of(world: &'w World, view: Entity) -> Option<Self> {
        let &UiCameraView(ui_view) = world.get(view)?;
        let phases = world.get_resource::<ViewSortedRenderPhases<TransparentUi>>()?;
        let phase = phases.get(&world.get::<ExtractedView>(ui_view)?.retained_view_entity)?;
        (!phase.items.is_empty()).then_some(Self {
            world,
            ui_view,
            phase,
        })
    }

    fn draw(&self, pass: &mut TrackedRenderPass<'w>) -> Result<(), DrawError> {
        self.phase.render(pass, self.world, self.ui_view)
    }
}
