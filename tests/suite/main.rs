//! The integration tests, in one binary so that Bevy is linked once.

mod caching;
mod cameras;
mod culling;
mod effects;
mod endurance;
mod examples;
mod faults;
mod graph_files;
mod graphs;
#[cfg(feature = "inspector")]
mod inspector;
#[cfg(all(feature = "inspector", feature = "sdf"))]
mod inspector_sdf;
mod modules;
mod parity;
mod rig;
mod saved;
#[cfg(feature = "sdf")]
mod sdf_assets;
#[cfg(feature = "sdf")]
mod sdf_builder;
#[cfg(feature = "cli")]
mod sdf_command;
#[cfg(feature = "sdf")]
mod sdf_errors;
#[cfg(feature = "sdf")]
mod sdf_fuzz;
#[cfg(feature = "sdf")]
mod sdf_language;
#[cfg(feature = "sdf")]
mod sdf_operators;
#[cfg(feature = "sdf")]
mod sdf_values;
mod shadows;
mod soundness;
mod stacking;
#[cfg(feature = "sdf")]
mod trace_faults;
#[cfg(feature = "sdf")]
mod trace_query;
#[cfg(feature = "sdf")]
mod trace_reference;
#[cfg(feature = "sdf")]
mod trace_scene;
