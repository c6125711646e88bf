//! bevy_ui as a layer.

use bevy::prelude::*;

use super::{LAYER_FORMAT, Module, ModuleContext, ModulePass};
use crate::{
    gpu::NodeResult,
    layer::{Layer, UiLayer},
    runtime::CameraInfo,
    stock::ui::{QueuedUi, retarget},
};

#[derive(Default)]
pub(crate) struct UiModule;

impl Module for UiModule {
    type Settings = Camera;

    const STACKING: i32 = 100;

    fn layer(camera: EntityRef) -> Layer {
        camera.get::<UiLayer>().cloned().unwrap_or_default().0
    }

    fn configure(&mut self, camera: &CameraInfo, world: &mut World) {
        retarget(world, camera.view, LAYER_FORMAT);
    }

    fn update(&mut self, _: ModulePass, cx: &mut ModuleContext) -> NodeResult {
        if let Some(ui) = QueuedUi::of(cx.world(), cx.view()) {
            ui.draw(&mut cx.layer_pass()?)?;
        }
        Ok(())
    }
}
