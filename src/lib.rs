//! One typed render graph for every Bevy camera.

#[cfg(feature = "sdf")]
pub mod sdf;
