//! What a graph is told about each camera.

use std::{any::Any, sync::Arc};

use bevy::{
    camera::{CompositingSpace, NormalizedRenderTarget},
    core_pipeline::{Core2d, Core3d},
    ecs::schedule::{InternedScheduleLabel, ScheduleLabel},
    prelude::*,
    render::render_resource::{BlendState, TextureUsages},
};

use crate::{
    layer::{Layer, Redraw, RenderScale},
    stock::{Passes, view::TextureKey},
};

/// An active camera's configuration. A change in any of it fires
/// [`on_cameras_change`](super::FrameGraph::on_cameras_change); where the camera is and what it
/// looks at are not part of it.
#[derive(Clone, PartialEq)]
pub struct CameraInfo {
    /// The camera in the main world.
    pub entity: Entity,
    /// The camera in the render world.
    pub view: Entity,
    /// Whether and how a graph can draw it.
    pub kind: CameraKind,
    /// Its place among all active cameras, from 1, in the order in which Bevy draws them.
    pub rank: u32,
    /// [`Camera::order`].
    pub order: isize,
    /// The window or image that it draws to.
    pub target: NormalizedRenderTarget,
    /// The target's size in pixels.
    pub target_size: UVec2,
    /// The part of the target that it covers.
    pub viewport: URect,
    /// Whether it has `Hdr`.
    pub hdr: bool,
    /// Its multisampling.
    pub msaa: Msaa,
    /// The space that its picture is blended and stored in.
    pub space: CompositingSpace,
    /// Its [`Layer`], or the default.
    pub layer: Layer,
    /// Its [`RenderScale`], or the default.
    pub scale: RenderScale,
    /// Its [`Redraw`] policy, or the default.
    pub redraw: Redraw,
    /// Whether it writes to its target: it is not private and does not skip its output.
    pub shown: bool,
    /// Whether it has a [`PrivateLayer`](crate::layer::PrivateLayer).
    pub private: bool,
    /// False with [`NoScene`](crate::layer::NoScene).
    pub has_scene: bool,
    /// The blend state of its output mode.
    pub blend_state: Option<BlendState>,
    /// Where and over what its scene is drawn.
    pub canvas: CanvasLayout,
    /// The size to give images that hold the viewport. It is larger while the viewport is being
    /// resized, so that they are not made again in every frame.
    pub image_size: UVec2,
    pub(crate) usages: TextureUsages,
    pub(crate) passes: Passes,
    pub(crate) settings: Vec<Setting>,
}

/// Whether and how a graph can draw a camera.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CameraKind {
    /// With Bevy's 3D passes.
    ThreeD,
    /// With Bevy's 2D passes.
    TwoD,
    /// Not at all: it is opted out, or has a schedule or a kind of target of its own.
    Stock,
}

/// The textures that Bevy's passes draw a camera's scene into.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CanvasLayout {
    /// Their size.
    pub size: UVec2,
    /// The part of them that the camera draws.
    pub viewport: URect,
    /// What they hold at first.
    pub start: CanvasStart,
    /// The camera that uses the same textures just before this one.
    pub follows: Option<Entity>,
    /// Whether the picture replaces what is below it, where others are blended.
    pub replaces: bool,
    /// Whether the UI is drawn into the canvas, as in stock Bevy, and not into a layer of its own.
    pub holds_ui: bool,
    /// Whether other cameras, or the next frame, use what lies outside the viewport.
    pub(crate) shared: bool,
    /// None if any slot will do.
    pub(crate) key: Option<TextureKey>,
}

/// What a canvas holds before its camera draws.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CanvasStart {
    /// The camera's clear colour.
    #[default]
    ClearColor,
    /// Nothing, so that the layers below show through.
    Transparent,
    /// The picture of this camera.
    Over(Entity),
    /// The last frame's picture.
    LastFrame,
}

impl CameraInfo {
    /// The camera's value of a component that was registered with
    /// [`watch_camera_component`](crate::StrataApp::watch_camera_component).
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.all().next()
    }

    pub(crate) fn all<T: Any>(&self) -> impl Iterator<Item = &T> {
        self.settings
            .iter()
            .filter_map(|setting| setting.value.downcast_ref())
    }

    /// A name for one of this camera's nodes, which no other camera's node has.
    pub fn node_name(&self, role: &str) -> String {
        format!("{}/{role}", self.entity)
    }

    /// The order of its layer in the composite.
    pub fn layer_order(&self) -> isize {
        self.layer.order.unwrap_or(self.order)
    }

    /// Whether its layer hides all that lies below its viewport.
    pub fn is_opaque(&self) -> bool {
        let replaces = self
            .blend_state
            .map_or(self.canvas.replaces, |blend| blend == BlendState::REPLACE);
        replaces
            && self.shown
            && self.has_scene
            && self.kind != CameraKind::Stock
            && self.layer.is_plain()
    }

    pub(crate) fn schedule(&self) -> InternedScheduleLabel {
        match self.kind {
            CameraKind::TwoD => Core2d.intern(),
            CameraKind::ThreeD | CameraKind::Stock => Core3d.intern(),
        }
    }
}

/// A piece of configuration of any comparable type.
#[derive(Clone)]
pub(crate) struct Setting {
    value: Arc<dyn Any + Send + Sync>,
    equal: fn(&dyn Any, &dyn Any) -> bool,
}

impl Setting {
    pub fn new<T: Any + PartialEq + Send + Sync>(value: T) -> Self {
        Self {
            value: Arc::new(value),
            equal: |a, b| a.downcast_ref::<T>() == b.downcast_ref::<T>(),
        }
    }
}

impl PartialEq for Setting {
    fn eq(&self, other: &Self) -> bool {
        (self.equal)(&*self.value, &*other.value)
    }
}
