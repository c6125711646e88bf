//! How a layer is blended.

use bevy::prelude::*;

/// How a camera's layer is blended into its target. Without it, the camera has the default.
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component, Default, PartialEq)]
pub struct Layer {
    /// Higher layers cover lower ones. The default is [`Camera::order`], which still decides when
    /// the layer is drawn.
    pub order: Option<isize>,
    /// From 0, invisible, to 1.
    pub opacity: f32,
    /// How the layer's colour meets the colour below.
    pub blend: BlendMode,
    /// Limits where the layer shows.
    pub mask: Option<LayerMask>,
}

impl Default for Layer {
    fn default() -> Self {
        Self {
            order: None,
            opacity: 1.0,
            blend: BlendMode::Normal,
            mask: None,
        }
    }
}

impl Layer {
    /// A plain layer at this order.
    pub fn at(order: isize) -> Self {
        Self {
            order: Some(order),
            ..default()
        }
    }

    /// Whether the layer is shown just as it was drawn.
    pub(crate) fn is_plain(&self) -> bool {
        self.opacity == 1.0 && self.blend == BlendMode::Normal && self.mask.is_none()
    }

    pub(crate) fn sanitized(mut self) -> Self {
        self.opacity = if self.opacity.is_nan() {
            1.0
        } else {
            self.opacity.clamp(0.0, 1.0)
        };
        self
    }
}

/// The [`Layer`] of a camera's UI. By default it lies just above the camera's own.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect, Deref, DerefMut)]
#[reflect(Component, Default, PartialEq)]
pub struct UiLayer(pub Layer);

/// A blend mode, on linear colour. All but `Add` follow the W3C's Compositing and Blending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
pub enum BlendMode {
    /// Covers what is below.
    #[default]
    Normal,
    /// Adds to it.
    Add,
    /// Darkens it.
    Multiply,
    /// Lightens it.
    Screen,
}

/// A picture that is stretched over a layer and scales its opacity.
#[derive(Clone, Debug, PartialEq, Reflect)]
pub enum LayerMask {
    /// An image's red channel times its alpha, so that grey and cut-out masks both work. The layer
    /// is hidden until the image has loaded.
    Image(Handle<Image>),
    /// The alpha of another camera's layer, usually a [`PrivateLayer`](super::PrivateLayer).
    Camera(Entity),
}

/// Draws a camera's scene at another resolution. Its UI stays sharp.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component, Default, PartialEq)]
pub struct RenderScale {
    /// Pixels drawn for each pixel of the viewport, along each axis. At most 2.
    pub scale: f32,
    /// How the picture is stretched to the viewport.
    pub filter: ScaleFilter,
}

impl Default for RenderScale {
    fn default() -> Self {
        Self::linear(1.0)
    }
}

impl RenderScale {
    /// A scale with smooth stretching.
    pub fn linear(scale: f32) -> Self {
        let filter = ScaleFilter::Linear;
        Self { scale, filter }
    }

    /// A scale with square pixels.
    pub fn nearest(scale: f32) -> Self {
        let filter = ScaleFilter::Nearest;
        Self { scale, filter }
    }

    /// Past 2, a linear filter would skip pixels.
    pub(crate) fn sanitized(mut self) -> Self {
        self.scale = if self.scale.is_nan() {
            1.0
        } else {
            self.scale.clamp(0.0, 2.0)
        };
        self
    }
}

/// How a scaled layer is stretched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
pub enum ScaleFilter {
    /// Blends the four nearest pixels.
    #[default]
    Linear,
    /// Takes the nearest pixel.
    Nearest,
}
