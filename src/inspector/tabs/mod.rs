//! The panel's pages.

mod flashes;
mod graph;
#[cfg(feature = "sdf")]
mod heat;
mod layers;
mod lifetimes;
#[cfg(feature = "sdf")]
mod operators;
mod probe;
#[cfg(feature = "sdf")]
mod sdf;
mod switches;
mod textures;
mod time;

#[cfg(feature = "sdf")]
pub(super) use self::sdf::SdfTab;
pub(super) use self::{
    graph::GraphTab, layers::LayersTab, probe::ProbeTab, switches::switches, textures::TexturesTab,
    time::TimeTab,
};
