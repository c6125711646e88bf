//! The typed graph and its compiler. Nothing here knows of Bevy or a GPU.
//!
//! A [`Graph`] holds nodes. Each node declares its [`Ports`]; edges join an [`Output`] to an
//! [`Input`] of the same type, or only order two nodes. [`Graph::compile`] turns the graph into a
//! [`Plan`], and [`Graph::commit`] takes the nodes through their life cycle to match it.

mod compile;
mod edit;
mod error;
mod plan;
mod port;
mod print;
mod sort;
#[cfg(test)]
mod tests;
mod textures;

pub use compile::CompileOptions;
pub use edit::{Body, Graph, Holds, NodeHandle, NodeId, Source, Transition};
pub use error::GraphError;
pub use plan::{
    DroppedNode, KeepReason, Plan, PlannedInput, PlannedOutput, PlannedTexture, Slot, SlotReason,
    Step, TextureUse, ValueId,
};
pub use port::{Data, DataType, Declaration, Input, Output, Ports, Storage};
