//! Self-contained renderers that plug into the default graph.

mod context;
mod host;
#[cfg(feature = "ui")]
mod ui;

use bevy::{
    prelude::*,
    render::render_resource::{DownlevelFlags, TextureFormat, WgpuFeatures},
};

pub use context::ModuleContext;
pub(crate) use host::{AnyModule, ModuleSlot, register};
#[cfg(feature = "ui")]
pub(crate) use ui::UiModule;

use crate::{gpu::NodeResult, layer::Layer, runtime::CameraInfo};

/// The format of a module's layer. Eight bits of alpha would show at the edges of dark text.
pub const LAYER_FORMAT: TextureFormat = TextureFormat::Rgba16Float;

/// A place in the frame where a module can draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModulePass {
    /// Before its camera's scene, into the module's own images and buffers.
    Compute,
    /// Into a shadow map, after Bevy's meshes: once for each of the camera's cascades. The first
    /// camera's module is also called for each point light face and spot light, before `Compute`.
    Shadow,
    /// Before Bevy's prepass, if the camera has one.
    Prepass,
    /// Into the scene's colour and depth, after deferred lighting and before opaque meshes.
    Opaque,
    /// Into the module's own premultiplied image, which the compositor blends.
    Layer,
}

/// What a module needs of the adapter. Without it the module is switched off, with one message.
#[derive(Clone, Copy, Debug)]
pub struct Requirements {
    /// Optional features.
    pub features: WgpuFeatures,
    /// Parts of WebGPU that older adapters lack, such as compute shaders.
    pub downlevel: DownlevelFlags,
}

impl Requirements {
    /// Runs anywhere.
    pub const NONE: Self = Self {
        features: WgpuFeatures::empty(),
        downlevel: DownlevelFlags::empty(),
    };
}

/// A renderer with its own pipelines, bindings, images and place in the composite. Register it with
/// [`add_module`](crate::StrataApp::add_module); each camera with a [`Settings`](Self::Settings)
/// then gets an instance.
///
/// An instance is [`prepare`](Self::prepare)d once, then told to
/// [`create_images`](Self::create_images) and [`create_pipelines`](Self::create_pipelines), and
/// from then on [`update`](Self::update)d. A step that returns an error is tried again in the next
/// frame. After a lost device the instance is made anew.
#[expect(unused_variables, reason = "the names document the methods")]
pub trait Module: Default + Send + Sync + 'static {
    /// The component that puts the module on a camera. When it changes, the module is dirty.
    type Settings: Component;

    /// Where the module draws.
    const PASSES: &'static [ModulePass] = &[ModulePass::Layer];

    /// What it needs of the adapter.
    const REQUIREMENTS: Requirements = Requirements::NONE;

    /// Among a camera's layers of equal order, higher ones are on top. The scene is 0, the UI 100.
    const STACKING: i32 = 50;

    /// How the module's layer is composited, given its main-world camera.
    fn layer(camera: EntityRef) -> Layer {
        Layer::default()
    }

    /// Reads what the module needs from the main world, in every frame.
    fn extract(&mut self, camera: EntityRef, main: &World) {}

    /// Changes the render world in every frame, before Bevy culls and queues.
    fn configure(&mut self, camera: &CameraInfo, world: &mut World) {}

    /// Makes what depends on neither size nor format.
    fn prepare(&mut self, cx: &mut ModuleContext) -> NodeResult {
        Ok(())
    }

    /// Makes what depends on the size. Called again, alone, after a resize.
    fn create_images(&mut self, cx: &mut ModuleContext) -> NodeResult {
        Ok(())
    }

    /// Makes pipelines. Called again when the camera's colour format or MSAA changes.
    fn create_pipelines(&mut self, cx: &mut ModuleContext) -> NodeResult {
        Ok(())
    }

    /// Whether the module would draw something else than last time. Asked once in each frame.
    /// While it is false and the module is not dirty, `Compute` and `Layer` are skipped, and the
    /// module does not keep its camera's scene from being cached.
    fn has_pending_work(&mut self, cx: &ModuleContext) -> bool {
        true
    }

    /// Whether that work would change the shadow map that [`ModuleContext::view`] names. Asked for
    /// each map that the camera reads, while the module has work.
    fn has_pending_shadow(&self, cx: &ModuleContext) -> bool {
        true
    }

    /// Records one of the module's [`PASSES`](Self::PASSES).
    fn update(&mut self, pass: ModulePass, cx: &mut ModuleContext) -> NodeResult;
}
