//! The integration tests, in one binary so that Bevy is linked once.

mod cameras;
mod culling;
mod graphs;
mod parity;
mod rig;
#[cfg(feature = "sdf")]
mod sdf_assets;
#[cfg(feature = "sdf")]
mod sdf_builder;
#[cfg(feature = "cli")]
mod sdf_command;
#[cfg(feature = "sdf")]
mod sdf_errors;
#[cfg(feature = "sdf")]
mod sdf_language;
mod stacking;
#[cfg(feature = "sdf")]
mod sdf_operators;
#[cfg(feature = "sdf")]
mod trace_query;
#[cfg(feature = "sdf")]
mod trace_reference;
#[cfg(feature = "sdf")]
mod trace_scene;
