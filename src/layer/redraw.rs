//! When a layer is drawn again.

use std::time::Duration;

use bevy::prelude::*;

/// When a camera's scene is drawn again. Its UI is always drawn when it changes.
///
/// Under every policy, a layer is also drawn when it is resized or reconfigured, and until all that
/// it shows has compiled and loaded.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[reflect(Component, Default, PartialEq)]
pub enum Redraw {
    /// Whenever it might look different.
    #[default]
    OnChange,
    /// In every frame.
    Always,
    /// When [`Invalidate`] is inserted on the camera.
    OnDemand,
    /// When it might look different, but at most once in this much real time.
    Every(Duration),
}

/// Insert this to say that an entity looks different in a way that cannot be seen from outside.
/// On a camera, it has the layers drawn whatever their policy. Each insertion counts.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct Invalidate;

/// Lets a camera's layer be kept although it has effects that change with the frame number, such
/// as TAA. The picture then stops where they have got to.
#[derive(Component, Clone, Copy, Debug, Reflect)]
#[reflect(Component, Default)]
pub struct FreezeTemporal {
    /// Frames to go on drawing after the last change.
    pub after_frames: u32,
}

impl Default for FreezeTemporal {
    fn default() -> Self {
        Self { after_frames: 64 }
    }
}
