//! bevy_ui as a layer.

use bevy::{
    prelude::*,
    render::renderer::{RenderAdapter, RenderDevice},
};
use wgpu::{Features, TextureFormat, TextureFormatFeatureFlags};

use super::{LAYER_FORMAT, Module, ModuleContext, ModulePass};
use crate::{
    change::UiCache,
    gpu::{NodeError, NodeResult},
    layer::{Layer, UiLayer},
    runtime::CameraInfo,
    stock::ui::{QueuedUi, retarget},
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
