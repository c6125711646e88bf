//! The integration tests, in one binary so that Bevy is linked once.

mod parity;
mod rig;
#[cfg(feature = "sdf")]
mod sdf_language;
#[cfg(feature = "sdf")]
mod trace_reference;
#[cfg(feature = "sdf")]
mod trace_scene;
