//! Runs a graph in Bevy's render app: watches the cameras, compiles, and walks the plan.

mod camera;
mod context;
mod driver;
mod frame_graph;
mod globals;
pub(crate) mod guards;
mod node;
mod observer;
pub(crate) mod picking;
mod stacking;
mod status;
mod texture;
mod verdict;
mod watch;

pub use camera::{CameraInfo, CameraKind, CanvasLayout, CanvasStart};
pub(crate) use context::LazyEncoder;
pub use context::NodeContext;
pub(crate) use driver::{GraphPass, build};
pub use frame_graph::{ActiveGraph, FrameGraph, FrameStart, GraphSettings};
pub use globals::GlobalUniforms;
pub use node::{AnyNode, GraphNode, NodeGraph, NodePorts};
pub use observer::{FrameObserver, NextObserver, ObservedStep};
pub(crate) use stacking::contains;
pub use status::{FramePlan, GraphStatus, Outcome};
pub use texture::{GraphTexture, TextureShape};
pub(crate) use texture::{Pool, fill_with_junk};
pub use verdict::Verdict;
pub(crate) use watch::CameraProbes;
