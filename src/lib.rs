//! One typed render graph for every Bevy camera.

pub mod graph;
#[cfg(feature = "sdf")]
pub mod sdf;
